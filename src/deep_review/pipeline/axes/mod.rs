//! Measuring the axes that need no model. Where one of them is gated, no reviewer can outvote it.

mod contract;
mod visual;

use tokio::time::Instant;

use super::context::ReviewInputs;
use super::fixes::LazySandbox;
use super::model_pool::{ModelPool, ReviewPhase};
use crate::config::review::{AxisName, ReviewSettings};
use crate::deep_review::types::axes::{AxisResult, AxisResults};
use crate::git::Git;
use crate::model::{Failure, ModelUsage, Stage};
use crate::pull::Pull;
use crate::verify;
use crate::verify::{AxisGrade, BenchComparison};

/// The two commits that the diff lies between, in a clone that has them.
struct CommitPair<'a> {
    git: &'a Git,
    base: String,
    head: &'a str,
}

/// The results of the axes that need no model.
pub struct MeasuredAxes {
    pub results: AxisResults,
    /// `None` without a clone.
    pub merge_base: Option<String>,
}

impl MeasuredAxes {
    /// Why `api-contract` holds the verdict, if it was not compared at all. That is most often a
    /// fetch that failed, so the review must not be reused when it is asked for again.
    pub fn failure(&self, settings: &ReviewSettings) -> Option<Failure> {
        let contract = self.results.get(&AxisName::ApiContract)?;
        let holds = contract.verdict == AxisGrade::Unavailable
            && settings.gated_axes.contains(&AxisName::ApiContract);
        holds.then(|| Failure::new(Stage::Input, &contract.detail))
    }
}

/// Measures the axes that need no model.
pub async fn measure(
    pull: &Pull,
    inputs: &ReviewInputs,
    sandbox: &LazySandbox<'_>,
    pool: &ModelPool<'_>,
) -> MeasuredAxes {
    let began = Instant::now();
    let commits = commit_pair(pull, inputs).await;
    let graded = |outcome: Result<Option<AxisResult>, String>| {
        outcome.unwrap_or_else(|why| Some(AxisResult::unavailable(&why)))
    };
    let api = graded(pool.in_time(contract::check(pull, &commits)).await);
    let looks = graded(pool.in_time(visual::check(pull, inputs, &commits, sandbox)).await);
    let speed = graded(pool.in_time(performance(inputs, &commits, sandbox)).await);
    let named =
        [(AxisName::ApiContract, api), (AxisName::Performance, speed), (AxisName::Visual, looks)];
    let results: AxisResults =
        named.into_iter().filter_map(|(name, axis)| Some((name, axis?))).collect();
    if !results.is_empty() {
        pool.record_usage(ReviewPhase::Axes, ModelUsage::default(), began);
    }
    MeasuredAxes { results, merge_base: commits.ok().map(|commits| commits.base) }
}

/// Finds the merge base and the head. The base branch may have moved on, and what it has gained
/// since is not what the change removed.
async fn commit_pair<'a>(
    pull: &'a Pull,
    inputs: &'a ReviewInputs,
) -> Result<CommitPair<'a>, String> {
    let git = inputs.git.as_ref().map_err(|_| "there is no clone")?;
    let metadata = &pull.metadata;
    let base = git
        .merge_base(&metadata.base_sha, &metadata.head_sha)
        .await
        .map_err(|error| error.cause)?;
    Ok(CommitPair { git, base, head: &metadata.head_sha })
}

async fn performance(
    inputs: &ReviewInputs,
    commits: &Result<CommitPair<'_>, String>,
    sandbox: &LazySandbox<'_>,
) -> Result<Option<AxisResult>, String> {
    if inputs.sandbox_policy.commands.bench.is_none() {
        return Ok(None);
    }
    inputs.sandbox_policy.may_measure()?;
    let BenchComparison { grade: verdict, detail, rows } =
        sandbox.checkout().await?.compare_speed(&commits.as_ref()?.base).await;
    let value = |median: Option<f64>| {
        median.map_or("none".into(), |median| format!("{}", (median * 1000.0).round() / 1000.0))
    };
    let item = |row: &verify::BenchMeasurement| {
        let change = row.percent.map(|percent| format!(" ({percent:+.0}%)")).unwrap_or_default();
        format!("{}: {} → {}{change}", row.name, value(row.base), value(row.head))
    };
    Ok(Some(AxisResult::new(
        verdict,
        detail,
        rows.iter().filter(|row| row.grade != AxisGrade::Pass).map(item).collect(),
    )))
}
