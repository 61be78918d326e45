//! The log of a repository's reviews.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::StoredReviews;
use crate::deep_review::history::current::CurrentDeepReview;
use crate::deep_review::types::usage::ReviewUsage;
use crate::error::Result;
use crate::pull::{ReviewEvent, Target};
use crate::store::StoredDocument;

const LOG_ROWS_KEPT: usize = 500;

/// One deep review in a repository's log.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReviewLogRow {
    /// When the review finished.
    #[schemars(with = "crate::text::TimeText")]
    pub at: Timestamp,
    /// The pull request or local range that was reviewed.
    pub target: String,
    /// `full` or `incremental`.
    pub kind: String,
    /// The head that was reviewed.
    pub head_sha: String,
    /// The head of the review before, or null if there was none.
    pub since: Option<String>,
    /// The verdict when the review finished: `ship`, `hold` or `block`.
    pub verdict: String,
    /// The risk score.
    risk: usize,
    /// The number of findings of each priority that occurs.
    counts: BTreeMap<String, usize>,
    /// The number of findings with each verification status that occurs.
    verifications: BTreeMap<String, usize>,
    /// What the review was published as. Null until it is published.
    pub event: Option<ReviewEvent>,
    /// What the review cost.
    usage: ReviewUsage,
}

/// The log of one repository's reviews, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct ReviewLog(pub Vec<ReviewLogRow>);

impl StoredDocument for ReviewLog {
    const KIND: &'static str = "log";
}

impl StoredReviews {
    /// Adds a row for a review. A run that kept a stored result leaves no second row.
    pub async fn log_review(&self, target: &Target, current: &CurrentDeepReview) -> Result<()> {
        let review = &current.review;
        let findings = &review.findings;
        let row = ReviewLogRow {
            at: Timestamp::now(),
            target: target.to_string(),
            kind: if review.history.increments == 0 { "full" } else { "incremental" }.into(),
            head_sha: review.head_sha.clone(),
            since: review.history.since.clone(),
            verdict: current.outcome.verdict.to_string(),
            risk: review.risk.score,
            counts: tally(findings.iter().map(|finding| finding.claim.priority)),
            verifications: tally(findings.iter().map(|finding| finding.verification.status)),
            event: None,
            usage: review.usage.clone(),
        };
        let append = move |ReviewLog(rows): &mut ReviewLog| {
            if !rows.iter().any(|known| known.is_same_run_as(&row)) {
                rows.push(row);
            }
            rows.drain(..rows.len().saturating_sub(LOG_ROWS_KEPT));
        };
        self.store.change(target.repository(), append).await
    }

    pub async fn log_publication(
        &self,
        target: &Target,
        head: &str,
        event: ReviewEvent,
    ) -> Result<()> {
        let name = target.to_string();
        let head = head.to_owned();
        let mark = move |ReviewLog(rows): &mut ReviewLog| {
            if let Some(row) =
                rows.iter_mut().rfind(|row| row.target == name && row.head_sha == head)
            {
                row.event = Some(event);
            }
        };
        self.store.change(target.repository(), mark).await
    }
}

impl ReviewLogRow {
    fn is_same_run_as(&self, other: &Self) -> bool {
        self.target == other.target && self.head_sha == other.head_sha && self.usage == other.usage
    }
}

fn tally(values: impl Iterator<Item = impl ToString>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for value in values {
        *counts.entry(value.to_string()).or_default() += 1;
    }
    counts
}
