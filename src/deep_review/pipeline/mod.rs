//! One run of the deep review, from the diff to the stored result.
//!
//! Models propose and code decides. What failed or was cut is shown, and holds the verdict. Nothing
//! that was filed is deleted, and running publishes nothing.

mod axes;
mod checks;
pub mod context;
mod duplicates;
mod earlier;
mod judge;
mod lead;
mod model_pool;
mod parsed_findings;
mod peers;
mod plan;
pub mod profile;
mod prompt;
mod reviewers;
mod risk;
#[cfg(test)]
mod tests;
mod triage;
mod verify;

use std::time::Duration;

use async_trait::async_trait;
use context::{ReviewContext, ReviewInputs, RunReason};
use earlier::EarlierReview;
use model_pool::{ModelPool, ReviewPhase};
use reviewers::ReviewerResults;
use serde_json::{Value, json};
use tokio::time::Instant;
use verify::LazySandbox;

use super::code::anchor::LineIndex;
use super::output::report;
use super::types::axes::AxisResults;
use super::types::finding;
use super::types::finding::Finding;
use super::types::review::{CoverageGap, ReviewHistory, ReviewOverview, ReviewResult};
use super::types::usage::ReviewUsage;
use crate::config::Mode;
use crate::config::review::FEATURE;
use crate::features::{Body, Feature, Given, Report};
use crate::model::{Failure, Model, ModelUsage, Tool};
use crate::text::markdown;
use crate::{model, text};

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
        &[Tool::ReadFile, Tool::SearchCode]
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
        model.stream().say("Gathering the context");
        let mut context = ReviewContext::open(pull, &inputs).await;
        if let Some(why) =
            plan::too_many_files(&context).filter(|_| inputs.reason == RunReason::Automatic)
        {
            return Ok(declined(why));
        }
        let pool =
            ModelPool::new(model, inputs.settings.concurrency, plan::budget(&context), began);
        let (mut review, failure) =
            match inputs.earlier.clone().filter(|_| inputs.reason == RunReason::Rebuttals) {
                Some(current) => (current, None),
                None => {
                    let bench = LazySandbox::new(&inputs, &pull.metadata.head_sha);
                    let measured = async { Ok(axes::measure(pull, &inputs, &bench, &pool).await) };
                    let ((review, failure), axes) = tokio::try_join!(
                        conduct(&mut context, &pool, &bench, model, began),
                        measured
                    )?;
                    (ReviewResult { axes, ..review }, failure)
                }
            };
        judge_rebuttals(&mut review, &context, &pool).await;
        review.streams.extend(pool.transcripts());
        review.usage.add(pool.usage());
        let presented = context.live_state().present(review.clone());
        let log_line = format!(
            "{}, {}",
            presented.outcome.verdict,
            text::count(review.findings.len(), "finding")
        );
        Ok(Report {
            data: json!(review),
            brief: report::brief(&presented),
            log_line,
            ..Report::default()
        }
        .despite(failure))
    }
}

/// The phases, in order. The failure is that of the first reviewer that failed.
async fn conduct(
    context: &mut ReviewContext<'_>,
    pool: &ModelPool<'_>,
    bench: &LazySandbox<'_>,
    model: &Model,
    began: Instant,
) -> Result<(ReviewResult, Option<Failure>), Failure> {
    let (pull, inputs) = (context.pull, context.inputs);
    let lines = LineIndex::new(&pull.diff);
    let standing = inputs
        .earlier
        .as_ref()
        .map(|earlier| context.live_state().current_findings(earlier))
        .unwrap_or_default();
    context.head.load(&standing.iter().map(|then| then.claim.path()).collect::<Vec<_>>()).await;
    let past = EarlierReview::new(context, &lines, &standing);
    let assignment = past.assignment(context, &standing);
    let plan = plan::plan(context, &assignment).await;
    pool.record_usage(ReviewPhase::Context, ModelUsage::default(), began);

    let asked = plan.tasks.len();
    let security_was_read =
        plan.tasks.iter().any(|task| task.role == finding::ReviewerRole::Security)
            || assignment.is_increment
                && inputs.earlier.as_ref().is_some_and(|earlier| earlier.security_was_read);
    pool.announce(format!("Reviewing {}", text::count(assignment.files.len(), "file")));
    let ReviewerResults { claims, gaps, failure } = reviewers::review(pool, plan.tasks).await?;
    let mut coverage = [context.set_aside.clone(), plan.gaps, gaps].concat();
    context.head.load(&claims.iter().map(|(_, claim)| claim.path()).collect::<Vec<_>>()).await;
    let mut findings = check(context, &lines, &past, claims);
    let overview = match &inputs.earlier {
        _ if asked > 0 => {
            deliberate(context, &past, pool, bench, &mut findings, &mut coverage).await
        }
        Some(earlier) if assignment.is_increment => earlier.overview.clone(),
        _ => ReviewOverview::default(),
    };

    let history = past.carry_over(&mut findings, context, &assignment, &coverage);
    finding::sort(&mut findings);
    findings
        .iter_mut()
        .for_each(|finding| finding.cohort = context.cohort_of(finding.claim.path()));
    let review = ReviewResult {
        security_was_read,
        notes: [context.notes(), plan.notes].concat(),
        model: json!(model.summary(asked, failure.as_ref())),
        overview,
        findings,
        coverage,
        history,
        ..empty_review(context)
    };
    Ok((review, failure))
}

fn check(
    context: &ReviewContext<'_>,
    lines: &LineIndex<'_>,
    past: &EarlierReview<'_>,
    claims: Vec<(finding::ReviewerRole, finding::FindingClaim)>,
) -> Vec<Finding> {
    let mut findings: Vec<Finding> = claims
        .into_iter()
        .map(|(role, claim)| checks::admit(context, lines, role, claim))
        .collect();
    finding::sort(&mut findings);
    past.identify(&mut findings, context);
    for finding in &mut findings {
        context.inputs.feedback.weigh(finding, context.settings());
    }
    finding::sort(&mut findings);
    duplicates::merge(&mut findings, &|first, second| past.lets_merge(first, second, context));
    checks::demote(&mut findings);
    findings
}

/// The peers, the lead and the sandbox together, since none needs what another says.
async fn deliberate(
    context: &ReviewContext<'_>,
    past: &EarlierReview<'_>,
    pool: &ModelPool<'_>,
    bench: &LazySandbox<'_>,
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
        verify::try_fixes(bench, pool, context, findings)
    );
    for (finding, verification) in findings.iter_mut().zip(verifications) {
        verify::record(finding, verification, context.settings());
    }
    poll.count(findings);
    coverage.extend(poll.gaps);
    let missed = |failure: Failure| {
        coverage.push(CoverageGap::harmless(
            Vec::new(),
            format!("The lead wrote no summary. {}", failure.message),
        ))
    };
    let lead = lead.map_err(missed).unwrap_or_default();
    duplicates::merge_pairs(findings, &lead.duplicates, &|first, second| {
        past.lets_merge(first, second, context)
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

/// What is known before any model is asked.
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
