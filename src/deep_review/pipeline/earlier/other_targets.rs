//! Grave findings that a review of the same branch has left open under another target. A change
//! must not look clean only because it is now read as `main..topic` and not as `:work`.

use super::EarlierReview;
use super::followed::FindingFollower;
use crate::deep_review::code::anchor::LineIndex;
use crate::deep_review::code::follow;
use crate::deep_review::pipeline::checks;
use crate::deep_review::pipeline::context::ReviewContext;
use crate::deep_review::types::finding::Finding;
use crate::diff::Diff;

impl EarlierReview<'_> {
    /// Adds each such finding whose code is in this diff too, unless this target knows it already.
    pub fn add_those_of_other_targets(
        &mut self,
        context: &ReviewContext<'_>,
        lines: &LineIndex<'_>,
    ) {
        let since = &Diff::default();
        for review in &context.inputs.of_other_targets {
            let follower = FindingFollower { review, context, lines, since };
            for open in &review.findings {
                let mut followed = follower.follow(open, open);
                let finding = &mut followed.finding;
                let is_in_this_diff = followed.is_unchanged
                    && finding.demoted == open.demoted
                    && context.pull.diff.files_at(finding.claim.path()).next().is_some()
                    && follow::is_in(finding.claim.path(), finding, lines);
                if !is_in_this_diff || self.knows(finding) {
                    continue;
                }
                // Each target has ids of its own, and its decisions go by them.
                while self.open_and_fixed().any(|known| known.fingerprint == finding.fingerprint) {
                    finding.fingerprint =
                        checks::further_fingerprint(&finding.claim, &finding.fingerprint);
                }
                self.findings.push(followed);
            }
        }
    }

    /// Whether this target has had the same defect there, no less grave, whatever became of it.
    fn knows(&self, other: &Finding) -> bool {
        self.open_and_fixed().any(|known| {
            let is_in_its_place = known.claim.overlaps(&other.claim)
                || known.claim.path == other.claim.path
                    && known.trace.code == other.trace.code
                    && known.trace.enclosure == other.trace.enclosure;
            is_in_its_place
                && known.claim.priority <= other.claim.priority
                && known.claim.is_same_defect_as(&other.claim)
        })
    }

    fn open_and_fixed(&self) -> impl Iterator<Item = &Finding> {
        let fixed = self.review.iter().flat_map(|review| &review.history.fixed);
        self.findings.iter().map(|earlier| &earlier.finding).chain(fixed)
    }
}
