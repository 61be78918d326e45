//! Asking all reviewers at once. A reviewer that fails leaves a gap in the coverage.

use futures_util::future::join_all;

use super::model_pool::{CallRequest, CallResult, ModelPool, ParsedAnswer, ReviewPhase};
use super::parsed_findings::{MalformedFinding, ParsedFindings};
use super::plan::ReviewerTask;
use crate::deep_review::types::finding::{FindingClaim, ReviewerRole};
use crate::deep_review::types::review::CoverageGap;
use crate::model::{Answer, Failure};
use crate::text;
use crate::text::Keyword;

const MALFORMED_NAMED: usize = 10;

/// What the reviewers filed, and what they left unread.
#[derive(Default)]
pub struct ReviewerResults {
    pub claims: Vec<(ReviewerRole, FindingClaim)>,
    pub gaps: Vec<CoverageGap>,
    /// The first failure, if any reviewer failed.
    pub failure: Option<Failure>,
}

/// Runs every task, and tells `on_filed` of each one's claims as it ends. It fails only if every
/// reviewer does.
pub async fn review(
    pool: &ModelPool<'_>,
    tasks: Vec<ReviewerTask>,
    on_filed: &(dyn Fn(ReviewerRole, &[FindingClaim]) + Sync),
) -> Result<ReviewerResults, Failure> {
    let ask = |ReviewerTask { role, name, prompt, paths, max_tokens }| async move {
        let request = CallRequest {
            phase: ReviewPhase::Reviewers,
            role: role.word(),
            name: name.clone(),
            prompt,
            max_tokens,
        };
        let result = pool.ask::<ParsedFindings>(request).await;
        if let Some(parsed) = &result.reply {
            on_filed(role, &parsed.claims);
        }
        (role, name, paths, result)
    };
    let mut results = ReviewerResults::default();
    let mut has_an_answer = false;
    for (role, name, paths, CallResult { reply, failure }) in
        join_all(tasks.into_iter().map(ask)).await
    {
        has_an_answer |=
            failure.is_none() || reply.as_ref().is_some_and(|parsed| !parsed.claims.is_empty());
        if let Some(failure) = failure {
            let message = format!("{name} failed. {}", failure.message);
            results.gaps.push(CoverageGap::holding(paths, message.clone()));
            results.failure.get_or_insert(Failure { message, ..failure });
        }
        let ParsedFindings { claims, malformed, .. } = reply.unwrap_or_default();
        results.claims.extend(claims.into_iter().map(|claim| (role, claim)));
        results.gaps.extend(gaps_for_malformed(&name, malformed));
    }
    if !has_an_answer && let Some(failure) = results.failure.take() {
        return Err(Failure {
            message: format!("Every reviewer failed; {}", failure.message),
            ..failure
        });
    }
    Ok(results)
}

/// A gap for each of the first few malformed findings of the reviewer `name`, those that may be
/// grave first, and one gap for all the rest.
fn gaps_for_malformed(name: &str, mut malformed: Vec<MalformedFinding>) -> Vec<CoverageGap> {
    malformed.sort_by_key(MalformedFinding::is_minor);
    let unnamed = malformed.split_off(malformed.len().min(MALFORMED_NAMED));
    let dropped = |what: &str, is_minor: bool| CoverageGap {
        paths: Vec::new(),
        why: format!("Dropped from {name}: {what}"),
        holds: !is_minor,
    };
    let mut gaps = Vec::new();
    for one in &malformed {
        gaps.push(dropped(&format!("malformed {}", one.fault), one.is_minor()));
    }
    if let Some(worst) = unnamed.first() {
        gaps.push(dropped(&text::count(unnamed.len(), "more malformed finding"), worst.is_minor()));
    }
    gaps
}

impl ParsedAnswer for ParsedFindings {
    const IS_REPAIRED: bool = true;

    fn read(answer: &Answer) -> Result<Self, Failure> {
        Self::read(answer)
    }

    fn faults(&self) -> Vec<String> {
        let mut faults: Vec<String> = self.malformed.iter().map(|one| one.fault.clone()).collect();
        if self.has_an_afterthought {
            faults.push("Text follows the empty list. File any defect that it names.".into());
        }
        faults
    }

    fn after_repair(self, first_text: &str, first: Option<Self>) -> Self {
        self.checked_against_first_answer(first_text, first)
    }

    fn in_brief(&self) -> String {
        match self.claims.len() {
            0 => "Found nothing".into(),
            count => format!("Filed {}", text::count(count, "finding")),
        }
    }
}
