//! Six ways in which a change can be bad. Three are read off the findings. The others are measured
//! by code, and where one of those is gated no reviewer can outvote it.

mod contract;
mod visual;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

pub use visual::ImagePaths;

use super::case::ReviewInputs;
use super::finding::{Finding, Priority};
use super::panel::{ModelPool, ReviewPhase};
use super::present::LiveState;
use super::review::ReviewResult;
use super::verify::LazySandbox;
use super::{replies, wording};
use crate::config::review::{AxisName, FindingCategory, ReviewVerdict};
use crate::git::Git;
use crate::model::ModelUsage;
use crate::pull::Pull;
pub use crate::trial::AxisGrade;
use crate::trial::{self, BenchComparison};

const ITEMS_KEPT: usize = 50;

/// An axis with nothing to look at is absent.
pub type AxisResults = BTreeMap<AxisName, AxisResult>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AxisResult {
    pub verdict: AxisGrade,
    pub gated: bool,
    /// It failed, and the user has accepted that for this head.
    pub accepted: bool,
    /// One sentence, and the particulars. Both can quote the pull request.
    pub detail: String,
    pub items: Vec<String>,
    pub images: Vec<ImagePaths>,
}

/// The two commits that the diff lies between, in a clone that has them.
struct CommitPair<'a> {
    git: &'a Git,
    base: String,
    head: &'a str,
}

impl AxisResult {
    fn new(verdict: AxisGrade, detail: impl Into<String>, mut items: Vec<String>) -> Self {
        items.truncate(ITEMS_KEPT);
        Self {
            verdict,
            gated: false,
            accepted: false,
            detail: detail.into(),
            items,
            images: Vec::new(),
        }
    }

    fn unavailable(why: &str) -> Self {
        Self::new(
            AxisGrade::Unavailable,
            format!("Not checked: {}.", why.trim_end_matches('.')),
            Vec::new(),
        )
    }

    pub fn calls_for(&self) -> ReviewVerdict {
        match self.verdict {
            AxisGrade::Fail if self.gated => ReviewVerdict::Block,
            AxisGrade::Partial | AxisGrade::Unavailable if self.gated => ReviewVerdict::Hold,
            _ => ReviewVerdict::Ship,
        }
    }
}

/// The axes that need no model.
pub async fn measure(
    pull: &Pull,
    dossier: &ReviewInputs,
    bench: &LazySandbox<'_>,
    panel: &ModelPool<'_>,
) -> AxisResults {
    let began = Instant::now();
    let ends = ends(pull, dossier).await;
    let graded = |outcome: Result<Option<AxisResult>, String>| {
        outcome.unwrap_or_else(|why| Some(AxisResult::unavailable(&why)))
    };
    let api = graded(panel.in_time(contract::check(pull, &ends)).await);
    let looks = graded(panel.in_time(visual::check(pull, dossier, &ends, bench)).await);
    let speed = graded(panel.in_time(performance(dossier, &ends, bench)).await);
    let named =
        [(AxisName::ApiContract, api), (AxisName::Performance, speed), (AxisName::Visual, looks)];
    let axes: AxisResults =
        named.into_iter().filter_map(|(name, axis)| Some((name, axis?))).collect();
    if !axes.is_empty() {
        panel.record_usage(ReviewPhase::Axes, ModelUsage::default(), began);
    }
    axes
}

/// The base branch may have moved on, and what it has gained since is not what the change removed.
async fn ends<'a>(pull: &'a Pull, dossier: &'a ReviewInputs) -> Result<CommitPair<'a>, String> {
    let (git, about) = (dossier.git.as_ref().map_err(|_| "there is no clone")?, &pull.metadata);
    let base =
        git.merge_base(&about.base_sha, &about.head_sha).await.map_err(|error| error.cause)?;
    Ok(CommitPair { git, base, head: &about.head_sha })
}

async fn performance(
    dossier: &ReviewInputs,
    ends: &Result<CommitPair<'_>, String>,
    bench: &LazySandbox<'_>,
) -> Result<Option<AxisResult>, String> {
    if dossier.trials.commands.bench.is_none() {
        return Ok(None);
    }
    dossier.trials.may_measure()?;
    let BenchComparison { grade: verdict, detail, rows } =
        bench.lab().await?.compare_speed(&ends.as_ref()?.base).await;
    let value = |median: Option<f64>| {
        median.map_or("none".into(), |median| format!("{}", (median * 1000.0).round() / 1000.0))
    };
    let item = |row: &trial::BenchMeasurement| {
        let change = row.percent.map(|percent| format!(" ({percent:+.0}%)")).unwrap_or_default();
        format!("{}: {} → {}{change}", row.name, value(row.base), value(row.head))
    };
    Ok(Some(AxisResult::new(
        verdict,
        detail,
        rows.iter().filter(|row| row.grade != AxisGrade::Pass).map(item).collect(),
    )))
}

/// All six as they stand now. `review` has today's statuses.
pub fn standing(review: &ReviewResult, now: LiveState<'_>) -> AxisResults {
    let mut axes = review.axes.clone();
    for (name, axis) in &mut axes {
        axis.gated = now.settings.gated_axes.contains(name);
        axis.accepted = axis.verdict == AxisGrade::Fail
            && (now.decisions.accepted_axes.get(name) == Some(&review.head_sha)
                || replies::accepts(now.discussion, *name, &review.head_sha));
        if axis.accepted {
            axis.verdict = AxisGrade::Warn;
        }
    }
    let of = |categories: &[FindingCategory]| -> Vec<&Finding> {
        let weighs = |finding: &&Finding| finding.bears_on_the_verdict();
        review
            .findings
            .iter()
            .filter(weighs)
            .filter(|finding| categories.contains(&finding.claim.category))
            .collect()
    };
    let (bugs, holes) = (
        of(&[FindingCategory::Correctness, FindingCategory::Stability]),
        of(&[FindingCategory::Security, FindingCategory::Secrets]),
    );
    if !review.cohorts.is_empty() {
        axes.insert(AxisName::Correctness, from_findings(&bugs, review));
    }
    if review.security_was_read || !holes.is_empty() {
        axes.insert(AxisName::Security, from_findings(&holes, review));
    }
    axes.extend(
        test_gap(&of(&[FindingCategory::Tests]), review).map(|axis| (AxisName::TestGap, axis)),
    );
    axes
}

fn from_findings(findings: &[&Finding], review: &ReviewResult) -> AxisResult {
    match findings.iter().map(|finding| finding.claim.priority).min() {
        Some(worst) => {
            let verdict = if worst <= Priority::P1 { AxisGrade::Fail } else { AxisGrade::Warn };
            AxisResult::new(verdict, wording::counts(findings.iter().copied()) + ".", Vec::new())
        }
        None if review.is_complete() => AxisResult::new(AxisGrade::Pass, "No finding.", Vec::new()),
        None => AxisResult::new(AxisGrade::Partial, "No finding in what was read.", Vec::new()),
    }
}

/// It never fails: the graph cannot see a test that reaches code through injection or a subprocess.
fn test_gap(findings: &[&Finding], review: &ReviewResult) -> Option<AxisResult> {
    let indexed = || review.cohorts.iter().filter(|cohort| !cohort.by_path);
    let untested: Vec<String> = indexed()
        .filter(|cohort| !cohort.tested)
        .map(|cohort| format!("No test refers to {}", cohort.title))
        .collect();
    let detail = crate::features::report::tally(&[
        (findings.len(), "filed about tests"),
        (untested.len(), "of the cohorts without a test"),
    ]);
    match detail.as_str() {
        "" => indexed()
            .next()
            .map(|_| AxisResult::new(AxisGrade::Pass, "A test refers to each cohort.", Vec::new())),
        _ => Some(AxisResult::new(AxisGrade::Warn, detail + ".", untested)),
    }
}
