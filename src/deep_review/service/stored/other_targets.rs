//! What the reviews of one local branch owe each other, when it is read under several targets.

use super::{StoredReview, StoredReviews, read};
use crate::config::review::{FEATURE, ReviewSettings};
use crate::deep_review::history::current::LiveState;
use crate::deep_review::types::finding::{Finding, Priority};
use crate::deep_review::types::review::ReviewResult;
use crate::error::Result;
use crate::pull::{Metadata, Pull, Target};

impl StoredReviews {
    /// The newest review of each other target on the branch of `pull`, cut down to the P0s and P1s
    /// that nobody has closed. Fixed ones are kept too, since this diff may not have the fix.
    pub async fn open_under_other_targets(
        &self,
        target: &Target,
        pull: &Pull,
        settings: &ReviewSettings,
    ) -> Result<Vec<ReviewResult>> {
        let mut reviews = Vec::new();
        for other in self.other_targets(target, &pull.metadata).await? {
            let Some((_, mut review)) = self.newest(&other).await? else { continue };
            let decisions = self.store.document(other.key()).await?;
            let live_state = LiveState {
                metadata: &pull.metadata,
                discussion: &pull.discussion,
                decisions: &decisions,
                settings,
            };
            let findings = std::mem::take(&mut review.history.fixed);
            let of_the_fixed = ReviewResult { findings, ..review.clone() };
            review.history.fixed = open_and_grave(&of_the_fixed, live_state);
            review.findings = open_and_grave(&review, live_state);
            reviews.push(review);
        }
        Ok(reviews)
    }

    /// Makes stale each review of another target that lacks a grave finding which `stored` has just
    /// filed in one of its files. It would otherwise be served as if nothing were known against it.
    pub async fn outdate_other_targets(&self, stored: &StoredReview) -> Result<()> {
        let mut filed = open_and_grave(&stored.review, stored.live_state());
        filed.retain(|finding| finding.trace.filed_at == stored.review.head_sha);
        if filed.is_empty() {
            return Ok(());
        }
        for other in self.other_targets(&stored.job.target, &stored.metadata).await? {
            let results = self.store.feature_history(&other, FEATURE).await?.results;
            for (summary, review) in results.iter().filter_map(read) {
                let is_missed = |finding: &Finding| {
                    review.history.files.contains_key(finding.claim.path())
                        && !review.findings.iter().any(|known| known.covers(finding))
                };
                if filed.iter().any(is_missed) {
                    self.store.outdate_result(&other, FEATURE, summary.covers).await?;
                }
            }
        }
        Ok(())
    }

    /// There are none for a pull request.
    async fn other_targets(&self, target: &Target, metadata: &Metadata) -> Result<Vec<Target>> {
        let Some(local) = &metadata.local else { return Ok(Vec::new()) };
        let keys = self.store.targets_with_rounds(local.rounds_key()).await?;
        let targets = keys.iter().filter_map(|key| self.config.target_of_key(key));
        Ok(targets.filter(|other| other != target).collect())
    }
}

/// The review's P0s and P1s that count today, as they were stored.
fn open_and_grave(review: &ReviewResult, live_state: LiveState<'_>) -> Vec<Finding> {
    let with_their_status = review.findings.iter().zip(live_state.current_findings(review));
    with_their_status
        .filter(|(_, current)| current.counts() && current.claim.priority <= Priority::P1)
        .map(|(stored, _)| stored.clone())
        .collect()
}
