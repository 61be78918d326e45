//! Grave findings that a review of the same branch has left open under another target. A change
//! must not look clean only because it is now read as `main..topic` and not as `:work`.

use super::EarlierReview;
use super::followed::{EarlierFinding, FindingFollower};
use crate::deep_review::code::follow;
use crate::deep_review::pipeline::checks;
use crate::deep_review::types::finding::Finding;

impl EarlierReview<'_> {
    /// Adds each such finding whose code is in this diff too, unless this target knows it already.
    pub fn add_those_of_another_target(&mut self, follower: &FindingFollower<'_>) {
        let FindingFollower { review, context, lines, .. } = *follower;
        for open in &review.findings {
            let mut followed = follower.follow(open, open);
            if let Some(copy) = followed.on_a_copy.take() {
                followed.finding = copy;
                followed.is_unchanged = true;
            }
            let finding = &mut followed.finding;
            let is_in_this_diff = followed.is_unchanged
                && context.pull.diff.files_at(finding.claim.path()).next().is_some()
                && follow::is_in(finding.claim.path(), finding, lines);
            if !is_in_this_diff || self.knows(open) || self.knows(finding) {
                continue;
            }
            // Each target has ids of its own, and its decisions go by them.
            while self.has_used(&finding.fingerprint) {
                finding.fingerprint =
                    checks::further_fingerprint(&finding.claim, &finding.fingerprint);
            }
            self.findings.push(followed);
        }
    }

    /// Whether this target has had the same defect there, no less grave, whatever became of it.
    fn knows(&self, other: &Finding) -> bool {
        let mut fixed = self.review.iter().flat_map(|review| &review.history.fixed);
        let is_it = |known: &EarlierFinding| {
            known.finding.covers(other)
                && (!known.is_closed || known.finding.claim.is_surely_the_same_as(&other.claim))
        };
        self.findings.iter().any(is_it) || fixed.any(|known| known.covers(other))
    }

    fn has_used(&self, fingerprint: &str) -> bool {
        let fixed = self.review.iter().flat_map(|review| &review.history.fixed);
        let mut known = self.findings.iter().map(|earlier| &earlier.finding).chain(fixed);
        known.any(|finding| finding.fingerprint == fingerprint)
    }
}
