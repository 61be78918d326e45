//! Comparing a benchmark at the base and the head, without taking noise for a regression.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::copy::CommitCopy;
use super::{SandboxedCheckout, counts};
use crate::sandbox::{FinishedCommand, StopReason};
use crate::text;

/// How often each side is run. By chance, all seven runs of one side are slower than all of the
/// other once in 3,432 times.
const ROUNDS: usize = 7;
/// The fewest rounds that decide anything. With five, chance makes all runs of one side slower once
/// in 252 times.
const FEWEST_ROUNDS: usize = 5;
/// The time after which no new round begins.
const TIME: Duration = Duration::from_secs(360);
const FAIL_PERCENT: f64 = 10.0;
const WARN_PERCENT: f64 = 5.0;
const MAX_NAMES: usize = 200;

/// The grade of one axis of a review, from the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, schemars::JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum AxisGrade {
    Pass,
    Warn,
    Partial,
    Fail,
    Unavailable,
}

/// How the benchmarks at the head compare with those at the base.
#[derive(Debug, Clone, PartialEq)]
pub struct BenchComparison {
    pub grade: AxisGrade,
    /// The result in one sentence. It can quote the pull request's output, so it is not trusted
    /// text.
    pub detail: String,
    /// One row for each benchmark, the worst first.
    pub rows: Vec<BenchMeasurement>,
}

/// One benchmark's values at the base and at the head.
#[derive(Debug, Clone, PartialEq)]
pub struct BenchMeasurement {
    pub name: String,
    /// The median at the base, or `None` if the base never printed the name.
    pub base: Option<f64>,
    /// The median at the head, or `None` if the head never printed the name.
    pub head: Option<f64>,
    /// The change in percent, above zero if the head is slower. `None` without both medians, or if
    /// the base's is zero.
    pub percent: Option<f64>,
    pub grade: AxisGrade,
}

/// Each benchmark's values at the base and at the head, by its name.
type BenchSamples = BTreeMap<String, [Vec<f64>; 2]>;

impl BenchComparison {
    /// A comparison that could not be made. `why` is a clause, such as the error of
    /// [`SandboxedCheckout::open`].
    pub fn unavailable(why: impl AsRef<str>) -> Self {
        let detail = format!("Not measured: {}.", why.as_ref().trim_end_matches('.'));
        Self { grade: AxisGrade::Unavailable, detail, rows: Vec::new() }
    }
}

impl SandboxedCheckout {
    pub async fn compare_speed(&self, base_sha: &str) -> BenchComparison {
        let _lock = super::checkout::TURN.lock().await;
        match self.sample(base_sha).await {
            Ok((samples, rounds)) => compare(&samples, rounds),
            Err(why) => BenchComparison::unavailable(why),
        }
    }

    async fn sample(&self, base_sha: &str) -> Result<(BenchSamples, usize), String> {
        let command = self.commands.bench.as_deref().ok_or("no BenchCommand is set")?;
        let base = self.other_copy(base_sha).await?;
        let sides: [(&str, &CommitCopy); 2] =
            [("base", base.as_ref().unwrap_or(&self.head)), ("head", &self.head)];
        // The first run of each side builds, and is not counted.
        for (side, copy) in sides {
            values(side, self.warm(copy, command).await)?;
        }
        let mut samples = BenchSamples::new();
        let mut rounds = 0;
        let start = Instant::now();
        while rounds < ROUNDS && start.elapsed() < TIME {
            // Taking turns to go first spreads a drift of the machine over both sides.
            for index in [rounds % 2, 1 - rounds % 2] {
                let (side, copy) = sides[index];
                for (name, value) in values(side, self.run(copy, None, command, None).await)? {
                    samples.entry(name).or_default()[index].push(value);
                }
            }
            rounds += 1;
        }
        Ok((samples, rounds))
    }
}

fn values(
    side: &str,
    ran: Result<FinishedCommand, StopReason>,
) -> Result<BTreeMap<String, f64>, String> {
    let problem = |what: &str| format!("at the {side}, BenchCommand {what}");
    let ran = ran.map_err(|stop| problem(&stop.to_string()))?;
    if ran.code != 0 {
        return Err(problem(&format!("failed ({})", counts::complaint(&ran.output, ran.code))));
    }
    let value = |line: &str| {
        let [name, value] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let value = value.parse().ok().filter(|value: &f64| value.is_finite())?;
        Some((text::excerpt(name, 120), value))
    };
    match ran.output.lines().filter_map(value).collect::<BTreeMap<_, _>>() {
        values if values.is_empty() => Err(problem("printed no `name value` line")),
        values if values.len() > MAX_NAMES => {
            Err(problem(&format!("printed over {MAX_NAMES} names")))
        }
        values => Ok(values),
    }
}

fn compare(samples: &BenchSamples, rounds: usize) -> BenchComparison {
    let mut rows: Vec<BenchMeasurement> =
        samples.iter().map(|(name, [base, head])| measure(name, base, head)).collect();
    let change = |row: &BenchMeasurement| row.percent.unwrap_or(0.0);
    rows.sort_by(|a, b| b.grade.cmp(&a.grade).then(change(b).total_cmp(&change(a))));
    let Some(worst) = rows.first() else {
        return BenchComparison::unavailable("nothing was printed");
    };
    let compared = rows.iter().filter(|row| row.base.is_some() && row.head.is_some()).count();
    let name = &worst.name;
    let runs = format!("{} of each", text::count(rounds, "run"));
    let slower = worst.percent.map_or("slower".into(), |percent| format!("{percent:.0}% slower"));
    let detail = match worst.grade {
        AxisGrade::Pass => {
            format!("No slowdown beyond noise in {} ({runs}).", text::count(compared, "benchmark"))
        }
        AxisGrade::Warn => {
            format!("{name} is {slower}, too little or too noisy to call a regression ({runs}).")
        }
        AxisGrade::Fail => {
            format!("{name} is {slower}, and every run was slower than any at the base ({runs}).")
        }
        _ if rounds < FEWEST_ROUNDS => {
            format!("There was time for only {runs}, too few to tell; make BenchCommand quicker.")
        }
        _ => format!("{name} was not printed by enough runs to compare it ({runs})."),
    };
    BenchComparison { grade: worst.grade, detail, rows }
}

fn measure(name: &str, base: &[f64], head: &[f64]) -> BenchMeasurement {
    let before = median(base);
    let after = median(head);
    let percent = before.zip(after).map(|(before, after)| (after - before) / before.abs() * 100.0);
    let is_over = |limit: f64| percent.is_some_and(|percent| percent > limit);
    let is_always_slower = head.iter().all(|slow| base.iter().all(|fast| slow > fast));
    let grade = if base.is_empty() {
        // A new benchmark has nothing to be slower than.
        AxisGrade::Pass
    } else if base.len().min(head.len()) < FEWEST_ROUNDS {
        AxisGrade::Partial
    } else if is_always_slower && is_over(FAIL_PERCENT) {
        AxisGrade::Fail
    } else if (is_always_slower && is_over(WARN_PERCENT)) || is_over(FAIL_PERCENT) {
        AxisGrade::Warn
    } else {
        AxisGrade::Pass
    };
    let percent = percent.filter(|percent| percent.is_finite());
    BenchMeasurement { name: name.into(), base: before, head: after, percent, grade }
}

fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_and_large_slowdown_fails() {
        let base = [100.0, 101.0, 99.0, 100.0, 102.0];
        for (head, grade) in [
            (&[101.0, 100.0, 300.0, 98.0, 102.0][..], AxisGrade::Pass),
            (&[50.0; 5], AxisGrade::Pass),
            (&[103.0; 5], AxisGrade::Pass),
            (&[107.0; 5], AxisGrade::Warn),
            (&[150.0, 150.0, 150.0, 150.0, 100.0], AxisGrade::Warn),
            (&[115.0; 5], AxisGrade::Fail),
            (&[200.0; 4], AxisGrade::Partial),
            (&[], AxisGrade::Partial),
        ] {
            assert_eq!(measure("a", &base, head).grade, grade, "{head:?}");
        }
        assert_eq!(measure("a", &[0.0; 5], &[0.0; 5]).grade, AxisGrade::Pass);
        assert_eq!(measure("a", &[0.0; 5], &[1.0; 5]).grade, AxisGrade::Fail);
    }
}
