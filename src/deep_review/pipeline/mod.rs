//! One run of the deep review, from the diff to the stored result.
//!
//! Models propose and code decides. What failed or was cut is shown, and holds the verdict. Nothing
//! that was filed is deleted, and running publishes nothing.

mod answer_prose;
mod axes;
mod checks;
mod chunk;
mod committed;
pub mod context;
mod duplicates;
mod earlier;
mod fixes;
mod guides;
mod judge;
mod lead;
mod model_pool;
mod parsed_findings;
mod peers;
mod plan;
pub mod profile;
mod prompt;
mod related;
mod reviewers;
mod risk;
#[cfg(test)]
mod tests;
mod triage;

use std::time::Duration;

use async_trait::async_trait;
use context::{ReviewContext, ReviewInputs, ReviewReason};
use earlier::{EarlierReview, FindingFollower};
use fixes::LazySandbox;
use model_pool::{ModelPool, ReviewPhase};
use reviewers::ReviewerResults;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::code::anchor::LineIndex;
use super::output::report;
use super::types::axes::AxisResults;
use super::types::finding;
use super::types::finding::Finding;
use super::types::review::{CoverageGap, ReviewHistory, ReviewOverview, ReviewResult};
use super::types::unchecked::UncheckedFinding;
use super::types::usage::ReviewUsage;
use crate::config::Mode;
use crate::config::review::FEATURE;
use crate::diff::Diff;
use crate::features::{Body, Feature, Given, Report};
use crate::model::{Failure, Model, ModelUsage, Tool};
use crate::text::markdown;
use crate::{model, text};

/// The feature `deep-review`.
pub struct DeepReview;

#[async_trait]
impl Feature for DeepReview {
    fn id(&self) -> &'static str {
        FEATURE
    }

    fn name(&self) -> &'static str {
        "Deep review"
    }

    fn description(&self) -> &'static str {
        "What is wrong with this pull request?"
    }

    fn modes(&self) -> &'static [Mode] {
        &[Mode::Agent, Mode::Oneshot]
    }

    fn tools(&self) -> &'static [Tool] {
        &Tool::ALL
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(20 * 60)
    }

    fn code_only(&self) -> bool {
        true
    }

    fn costly(&self) -> bool {
        true
    }

    async fn run(&self, Given { pull, model, inputs }: Given<'_>) -> Result<Report, Failure> {
        let Some(inputs) = inputs.and_then(|inputs| inputs.downcast::<ReviewInputs>().ok()) else {
            return Err(Failure::new(
                model::Stage::Input,
                "The deep review was given no repository.",
            ));
        };
        if pull.diff.files.is_empty() {
            return Ok(Report::insufficient(vec![
                pull.diff.gap.clone().unwrap_or_else(|| "A diff: no file is changed.".into()),
            ]));
        }
        let began = Instant::now();
        model.stream().report_message("Gathering the context");
        let mut context = ReviewContext::open(pull, &inputs).await;
        if inputs.reason == ReviewReason::Automatic
            && let Some(why) = plan::too_many_files(&context)
        {
            return Ok(declined(why));
        }
        let pool =
            ModelPool::new(model, inputs.settings.concurrency, plan::budget(&context), began);
        let (mut review, failure) = match &inputs.earlier {
            Some(earlier) if inputs.reason == ReviewReason::Rebuttals => (earlier.clone(), None),
            _ => {
                let sandbox = LazySandbox::new(&inputs, &pull.metadata.head_sha);
                let measured = async { Ok(axes::measure(pull, &inputs, &sandbox, &pool).await) };
                let ((mut review, failure), axes) = tokio::try_join!(
                    run_phases(&mut context, &pool, &sandbox, model, began),
                    measured
                )?;
                let failure = failure.or_else(|| axes.failure(&inputs.settings));
                review.axes = axes.results;
                review.note_merge_base(axes.merge_base, inputs.earlier.as_ref());
                (review, failure)
            }
        };
        judge_rebuttals(&mut review, &context, &pool).await;
        review.streams.extend(pool.transcripts());
        review.usage.add(pool.usage());
        let current = context.live_state().apply_to(review.clone());
        let log_line = format!(
            "{}, {}",
            current.outcome.verdict,
            text::count(review.findings.len(), "finding")
        );
        Ok(Report {
            data: json!(review),
            brief: report::brief(&current),
            log_line,
            ..Report::default()
        }
        .despite(failure))
    }
}

/// Loads the files of some findings, and the other changed files, to which their code may have moved or
/// which may have a twin of it.
async fn load_for_findings(context: &mut ReviewContext<'_>, paths: Vec<&str>) {
    if !paths.is_empty() {
        let pull = context.pull;
        context.head.load(&[paths, pull.diff.paths()].concat()).await;
    }
}

/// An earlier review with each finding in the file that has its code now, and with its undone fixes
/// open again. Also returns the diff since its head, as far as that was needed.
async fn in_todays_files(
    earlier: &ReviewResult,
    context: &mut ReviewContext<'_>,
    lines: &LineIndex<'_>,
) -> (ReviewResult, Diff) {
    let mut earlier = earlier.clone();
    let since = earlier::follow_files(&mut earlier, context).await;
    let findings = earlier.findings.iter().chain(&earlier.history.fixed);
    load_for_findings(context, findings.map(|finding| finding.claim.path()).collect()).await;
    (earlier::with_undone_fixes(earlier, lines, context), since)
}

/// Runs the phases in order. Also returns the failure of the first reviewer that failed.
async fn run_phases(
    context: &mut ReviewContext<'_>,
    pool: &ModelPool<'_>,
    sandbox: &LazySandbox<'_>,
    model: &Model,
    began: Instant,
) -> Result<(ReviewResult, Option<Failure>), Failure> {
    let pull = context.pull;
    let inputs = context.inputs;
    let lines = LineIndex::new(&pull.diff);
    let (earlier, since) = match &inputs.earlier {
        Some(review) => {
            let (review, since) = in_todays_files(review, context, &lines).await;
            (Some(review), since)
        }
        None => (None, Diff::default()),
    };
    let earlier_findings = earlier
        .as_ref()
        .map(|earlier| context.live_state().current_findings(earlier))
        .unwrap_or_default();
    let mut earlier_review =
        EarlierReview::new(earlier.as_ref(), context, &lines, &since, &earlier_findings);
    for review in &inputs.of_other_targets {
        let (review, since) = in_todays_files(review, context, &lines).await;
        let follower = FindingFollower { review: &review, context, lines: &lines, since: &since };
        earlier_review.add_those_of_another_target(&follower);
    }
    let round_scope = earlier_review.round_scope(context, &earlier_findings);
    let plan = plan::plan(context, &round_scope).await;
    pool.record_usage(ReviewPhase::Context, ModelUsage::default(), began);

    let task_count = plan.tasks.len();
    let security_was_read =
        plan.tasks.iter().any(|task| task.role == finding::ReviewerRole::Security)
            || round_scope.is_increment
                && inputs.earlier.as_ref().is_some_and(|earlier| earlier.security_was_read);
    pool.announce(format!("Reviewing {}", text::count(round_scope.files.len(), "file")));
    let show_unchecked = |role, claims: &[finding::FindingClaim]| {
        let placed = claims.iter().map(|claim| checks::admit(context, &lines, role, claim.clone()));
        (inputs.on_filed)(placed.map(UncheckedFinding::from).collect());
    };
    let tests = earlier_review.tests_to_run_again(context);
    let (reviewed, retests) = tokio::join!(
        reviewers::review(pool, plan.tasks, &show_unchecked),
        fixes::retest(sandbox, pool, &tests)
    );
    let ReviewerResults { claims, gaps, failure } = reviewed?;
    earlier_review.note_retests(retests, &pull.metadata.head_sha);
    let mut coverage = [context.set_aside.clone(), plan.gaps, gaps].concat();
    load_for_findings(context, claims.iter().map(|(_, claim)| claim.path()).collect()).await;
    let mut findings = check(context, &lines, &earlier_review, claims);
    let overview = match &inputs.earlier {
        _ if task_count > 0 => {
            deliberate(context, &earlier_review, pool, sandbox, &mut findings, &mut coverage).await
        }
        Some(earlier) if round_scope.is_increment => earlier.overview.clone(),
        _ => ReviewOverview::default(),
    };

    let history = earlier_review.carry_over(&mut findings, context, &round_scope, &coverage);
    finding::sort(&mut findings);
    for finding in &mut findings {
        finding.cohort = context.cohort_of(finding.claim.path());
    }
    let review = ReviewResult {
        security_was_read,
        notes: [context.notes(), plan.notes].concat(),
        model: json!(model.summary(task_count, failure.as_ref())),
        overview,
        findings,
        coverage,
        history,
        ..empty_review(context)
    };
    Ok((review, failure))
}

/// Turns the reviewers' claims into findings: places, identifies, weighs, merges and demotes them.
fn check(
    context: &ReviewContext<'_>,
    lines: &LineIndex<'_>,
    earlier_review: &EarlierReview<'_>,
    claims: Vec<(finding::ReviewerRole, finding::FindingClaim)>,
) -> Vec<Finding> {
    let mut findings: Vec<Finding> = claims
        .into_iter()
        .map(|(role, claim)| checks::admit(context, lines, role, claim))
        .collect();
    finding::sort(&mut findings);
    earlier_review.identify(&mut findings, context);
    for finding in &mut findings {
        context.inputs.feedback.weigh(finding, context.settings());
    }
    finding::sort(&mut findings);
    duplicates::merge(&mut findings, &|first, second| {
        earlier_review.lets_merge(first, second, context)
    });
    checks::demote(&mut findings);
    findings
}

/// Runs the peers, the lead and the sandbox at the same time, since none needs another's result.
async fn deliberate(
    context: &ReviewContext<'_>,
    earlier_review: &EarlierReview<'_>,
    pool: &ModelPool<'_>,
    sandbox: &LazySandbox<'_>,
    findings: &mut [Finding],
    coverage: &mut Vec<CoverageGap>,
) -> ReviewOverview {
    pool.announce(if findings.is_empty() {
        "Summing up".into()
    } else {
        format!("Checking {}", text::count(findings.len(), "finding"))
    });
    let (poll, lead, verifications) = tokio::join!(
        peers::poll(pool, context, findings),
        lead::lead(pool, context, findings),
        fixes::try_fixes(sandbox, pool, context, findings)
    );
    poll.count(findings);
    checks::demote_after_votes(findings);
    for (finding, verification) in findings.iter_mut().zip(verifications) {
        fixes::record(finding, verification, context.settings());
    }
    coverage.extend(poll.gaps);
    let lead = match lead {
        Ok(lead) => lead,
        Err(failure) => {
            let why = format!("The lead wrote no summary. {}", failure.message);
            coverage.push(CoverageGap::harmless(Vec::new(), why));
            lead::LeadAnswer::default()
        }
    };
    duplicates::merge_pairs(findings, &lead.duplicates, &|first, second| {
        earlier_review.lets_merge(first, second, context)
    });
    lead.overview
}

async fn judge_rebuttals(
    review: &mut ReviewResult,
    context: &ReviewContext<'_>,
    pool: &ModelPool<'_>,
) {
    let rebuttals = context.live_state().rebuttals(review);
    let rulings = judge::rule(
        pool,
        context,
        rebuttals.iter().map(|(finding, reply)| (finding, *reply)).collect(),
    )
    .await;
    review.history.rulings.extend(rulings);
}

fn declined(why: String) -> Report {
    let mut body = Body::titled("Not started");
    body.paragraph(&markdown::literal(&why));
    Report { body, brief: "too large".into(), ..Report::insufficient(vec![why]) }
}

/// A result with only what is known before any model is asked.
fn empty_review(context: &ReviewContext<'_>) -> ReviewResult {
    ReviewResult {
        head_sha: context.pull.metadata.head_sha.clone(),
        level: context.settings().level,
        risk: context.risk.clone(),
        size: context.size(),
        cohorts: context.cohorts.clone(),
        overview: ReviewOverview::default(),
        axes: AxisResults::new(),
        security_was_read: false,
        findings: Vec::new(),
        coverage: Vec::new(),
        notes: Vec::new(),
        streams: Vec::new(),
        usage: ReviewUsage::default(),
        model: Value::Null,
        history: ReviewHistory::default(),
    }
}
