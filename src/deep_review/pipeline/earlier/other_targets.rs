//! Grave findings that a review of the same branch has left open under another target. A change
//! must not look clean only because it is now read as `main..topic` and not as `:work`.

use std::collections::HashSet;

use super::EarlierReview;
use super::followed::{EarlierFinding, FindingFollower};
use crate::deep_review::code::follow;
use crate::deep_review::pipeline::checks;
use crate::deep_review::types::finding::Finding;

const CONFIDENCE_IN_A_BORROWED_TEST: f64 = 0.5;

impl EarlierReview<'_> {
    /// Adds each such finding whose code is in this diff too, unless this target knows it already.
    /// If the code of a proven one has been edited, its test decides.
    pub fn add_those_of_another_target(&mut self, follower: &FindingFollower<'_>) {
        let FindingFollower { review, context, lines, .. } = *follower;
        let has_its_file =
            |finding: &Finding| context.pull.diff.files_at(finding.claim.path()).next().is_some();
        let mut edited = review.history.fixed.clone();
        for open in &review.findings {
            let mut followed = follower.follow(open, open);
            if let Some(copy) = followed.on_a_copy.take() {
                followed.finding = copy;
                followed.is_unchanged = true;
            }
            let finding = &mut followed.finding;
            let is_in_this_diff = followed.is_unchanged
                && has_its_file(finding)
                && follow::is_in(finding.claim.path(), finding, lines);
            if !is_in_this_diff {
                edited.push(followed.finding);
            } else if !self.knows(open) && !self.knows(finding) {
                self.give_an_unused_id(finding);
                self.findings.push(followed);
            }
        }
        for finding in edited {
            if has_its_file(&finding) || context.head.file(finding.claim.path()).is_none() {
                self.borrow_the_test_of(finding);
            }
        }
    }

    /// Has a proven finding stand if its test fails here, though with too little confidence to block.
    /// This target may be older than the proof, and fail for lack of other work.
    fn borrow_the_test_of(&mut self, mut finding: Finding) {
        if finding.proving_test().is_none() || self.has_its_test_or_a_decision(&finding) {
            return;
        }
        self.give_an_unused_id(&mut finding);
        finding.demote(
            "Its code has changed, and its test fails here too, perhaps for another reason",
        );
        finding.claim.confidence = finding.claim.confidence.min(CONFIDENCE_IN_A_BORROWED_TEST);
        self.kept_if_failing.push(EarlierFinding::on_no_line(finding));
        self.has_a_new_test = true;
    }

    fn has_its_test_or_a_decision(&self, other: &Finding) -> bool {
        self.findings.iter().chain(&self.kept_if_failing).any(|known| {
            known.finding.proving_test() == other.proving_test()
                || known.is_closed && known.finding.covers(other)
        })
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

    /// Each target has ids of its own, and its decisions go by them.
    fn give_an_unused_id(&self, finding: &mut Finding) {
        let fixed = self.review.iter().flat_map(|review| &review.history.fixed);
        let earlier = self.findings.iter().chain(&self.kept_if_failing);
        let known = earlier.map(|earlier| &earlier.finding).chain(fixed);
        let used: HashSet<&str> = known.map(|known| known.fingerprint.as_str()).collect();
        while used.contains(finding.fingerprint.as_str()) {
            finding.fingerprint = checks::further_fingerprint(&finding.claim, &finding.fingerprint);
        }
    }
}
