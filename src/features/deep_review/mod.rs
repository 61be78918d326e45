//! `deep-review`: what is wrong with this pull request?
//!
//! Models propose and code decides. What failed or was cut is shown, and holds the verdict. Nothing
//! that was filed is deleted, and running publishes nothing.

mod anchor;
mod axes;
pub mod board;
mod case;
pub mod catalogue;
mod checks;
pub mod comment;
mod context;
pub mod decisions;
mod disagreements;
mod duplicates;
mod earlier;
mod filing;
pub mod finding;
mod judge;
mod lead;
mod listing;
mod panel;
mod peers;
mod plan;
mod present;
mod profile;
pub mod publication;
mod render;
pub mod replies;
mod review;
mod reviewers;
mod risk;
mod same_code;
pub mod sarif;
pub mod score;
mod sections;
mod shown;
mod source;
pub mod stacked;
mod status;
#[cfg(test)]
mod tests;
mod trace;
mod triage;
mod verdict;
mod verify;
mod wording;

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use tokio::time::Instant;

pub(crate) use crate::pull::footer;
pub use axes::{AxisGrade, ImagePaths};
pub use case::{ReviewInputs, RunReason};
pub use panel::UsageTotals;
pub use present::{CurrentReview, LiveState, ReviewStage};
pub use profile::RepositoryProfile;
pub use render::{brief, report};
pub use review::ReviewResult;

use super::{Body, Feature, Given, Report};
use crate::config::Mode;
use crate::config::review::FEATURE;
use crate::model::{self, Failure, Model, ModelUsage, Tool};
use crate::text::{self, markdown};
use anchor::LineIndex;
use case::ReviewContext;
use earlier::EarlierReview;
use finding::Finding;
use lead::ReviewOverview;
use panel::{ModelPool, ReviewPhase};
use review::CoverageGap;
use reviewers::ReviewerResults;
use verify::LazySandbox;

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

    async fn run(&self, Given { pull, model, dossier }: Given<'_>) -> Result<Report, Failure> {
        let dossier = dossier.ok_or_else(|| {
            Failure::new(model::Stage::Input, "The deep review was given no repository.")
        })?;
        if pull.diff.files.is_empty() {
            return Ok(Report::insufficient(vec![
                pull.diff.gap.clone().unwrap_or_else(|| "A diff: no file is changed.".into()),
            ]));
        }
        let began = Instant::now();
        model.stream().say("Gathering the context");
        let mut case = ReviewContext::open(pull, &dossier).await;
        if let Some(why) =
            plan::too_many_files(&case).filter(|_| dossier.occasion == RunReason::Automatic)
        {
            return Ok(declined(why));
        }
        let panel = ModelPool::new(model, dossier.settings.concurrency, plan::budget(&case), began);
        let (mut review, failure) = match dossier
            .earlier
            .clone()
            .filter(|_| dossier.occasion == RunReason::Rebuttals)
        {
            Some(current) => (current, None),
            None => {
                let bench = LazySandbox::new(&dossier, &pull.metadata.head_sha);
                let measured = async { Ok(axes::measure(pull, &dossier, &bench, &panel).await) };
                let ((review, failure), axes) =
                    tokio::try_join!(conduct(&mut case, &panel, &bench, model, began), measured)?;
                (ReviewResult { axes, ..review }, failure)
            }
        };
        hear_rebuttals(&mut review, &case, &panel).await;
        review.streams.extend(panel.transcripts());
        review.usage.add(panel.usage());
        let presented = case.now().present(review.clone());
        let log_line = format!(
            "{}, {}",
            presented.outcome.verdict,
            text::count(review.findings.len(), "finding")
        );
        Ok(Report { data: json!(review), brief: brief(&presented), log_line, ..Report::default() }
            .despite(failure))
    }
}

/// The phases, in order. The failure is that of the first reviewer that failed.
async fn conduct(
    case: &mut ReviewContext<'_>,
    panel: &ModelPool<'_>,
    bench: &LazySandbox<'_>,
    model: &Model,
    began: Instant,
) -> Result<(ReviewResult, Option<Failure>), Failure> {
    let (pull, dossier) = (case.pull, case.dossier);
    let lines = LineIndex::new(&pull.diff);
    let standing = dossier
        .earlier
        .as_ref()
        .map(|earlier| case.now().current_findings(earlier))
        .unwrap_or_default();
    case.head.load(&standing.iter().map(|then| then.claim.path()).collect::<Vec<_>>()).await;
    let past = EarlierReview::new(case, &lines, &standing);
    let assignment = past.assignment(case, &standing);
    let plan = plan::plan(case, &assignment).await;
    panel.record_usage(ReviewPhase::Context, ModelUsage::default(), began);

    let asked = plan.tasks.len();
    let security_was_read =
        plan.tasks.iter().any(|task| task.role == finding::ReviewerRole::Security)
            || assignment.is_increment
                && dossier.earlier.as_ref().is_some_and(|earlier| earlier.security_was_read);
    panel.announce(format!("Reviewing {}", text::count(assignment.files.len(), "file")));
    let ReviewerResults { claims, gaps, failure } = reviewers::review(panel, plan.tasks).await?;
    let mut coverage = [case.set_aside.clone(), plan.gaps, gaps].concat();
    case.head.load(&claims.iter().map(|(_, claim)| claim.path()).collect::<Vec<_>>()).await;
    let mut findings = check(case, &lines, &past, claims);
    let overview = match &dossier.earlier {
        _ if asked > 0 => deliberate(case, &past, panel, bench, &mut findings, &mut coverage).await,
        Some(earlier) if assignment.is_increment => earlier.overview.clone(),
        _ => ReviewOverview::default(),
    };

    let history = past.carry_over(&mut findings, case, &assignment, &coverage);
    finding::sort(&mut findings);
    findings.iter_mut().for_each(|finding| finding.cohort = case.cohort_of(finding.claim.path()));
    let review = ReviewResult {
        security_was_read,
        notes: [case.notes(), plan.notes].concat(),
        model: json!(model.summary(asked, failure.as_ref())),
        overview,
        findings,
        coverage,
        history,
        ..ReviewResult::begun(case)
    };
    Ok((review, failure))
}

fn check(
    case: &ReviewContext<'_>,
    lines: &LineIndex<'_>,
    past: &EarlierReview<'_>,
    claims: Vec<(finding::ReviewerRole, finding::FindingClaim)>,
) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        claims.into_iter().map(|(role, claim)| checks::admit(case, lines, role, claim)).collect();
    finding::sort(&mut findings);
    past.identify(&mut findings, case);
    for finding in &mut findings {
        case.dossier.catalogue.weigh(finding, case.settings());
    }
    finding::sort(&mut findings);
    duplicates::merge(&mut findings, &|first, second| past.lets_merge(first, second, case));
    checks::demote(&mut findings);
    findings
}

/// The peers, the lead and the sandbox together, since none needs what another says.
async fn deliberate(
    case: &ReviewContext<'_>,
    past: &EarlierReview<'_>,
    panel: &ModelPool<'_>,
    bench: &LazySandbox<'_>,
    findings: &mut [Finding],
    coverage: &mut Vec<CoverageGap>,
) -> ReviewOverview {
    panel.announce(if findings.is_empty() {
        "Summing up".into()
    } else {
        format!("Checking {}", text::count(findings.len(), "finding"))
    });
    let (poll, lead, verifications) = tokio::join!(
        peers::poll(panel, case, findings),
        lead::lead(panel, case, findings),
        verify::try_fixes(bench, panel, case, findings)
    );
    for (finding, verification) in findings.iter_mut().zip(verifications) {
        verify::record(finding, verification, case.settings());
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
        past.lets_merge(first, second, case)
    });
    lead.overview
}

async fn hear_rebuttals(
    review: &mut ReviewResult,
    case: &ReviewContext<'_>,
    panel: &ModelPool<'_>,
) {
    let rebuttals = case.now().rebuttals(review);
    let rulings = judge::rule(
        panel,
        case,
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
