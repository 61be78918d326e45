//! The earlier findings that nobody filed again: which still stand, and which are fixed.

use std::collections::HashSet;

use super::EarlierReview;
use super::followed::EarlierFinding;
use super::moved_files::digest_of;
use crate::deep_review::pipeline::context::ReviewContext;
use crate::deep_review::pipeline::prompt::RoundScope;
use crate::deep_review::pipeline::{checks, duplicates};
use crate::deep_review::types::finding::{Finding, FindingRound, Priority, ProposedTest};
use crate::deep_review::types::review::{CoverageGap, ReviewHistory, ReviewResult};
use crate::verify::{NewTest, Verification, VerificationStatus};

const FIXED_KEPT: usize = 200;

impl EarlierReview<'_> {
    /// Adds the earlier findings that nobody filed again, and returns the new history. Such a
    /// finding counts as fixed only if its code has changed and was read, and no test still proves it.
    pub fn carry_over(
        mut self,
        findings: &mut Vec<Finding>,
        context: &ReviewContext<'_>,
        round_scope: &RoundScope<'_>,
        gaps: &[CoverageGap],
    ) -> ReviewHistory {
        self.inherit_fingerprints(findings, context);
        let filed: HashSet<String> =
            findings.iter().map(|finding| finding.fingerprint.clone()).collect();
        for earlier in &mut self.findings {
            if !filed.contains(&earlier.finding.fingerprint) {
                earlier.go_to_its_copy(findings);
            }
        }
        let before = self.review.map(|review| &review.history);
        let was_read = |path: &str| {
            let has_left_the_diff = before.is_some_and(|history| history.files.contains_key(path))
                && !context.pull.diff.paths().contains(&path);
            let was_due =
                !round_scope.is_increment || round_scope.files.iter().any(|file| file.path == path);
            (was_due || has_left_the_diff) && !gaps.iter().any(|gap| may_hide(gap, path))
        };
        let mut fixed = Vec::new();
        let mut newly_fixed = 0;
        let (primaries, merged): (Vec<_>, Vec<_>) =
            self.findings.into_iter().partition(|earlier| earlier.finding.duplicate_of.is_none());
        let mut standing = Vec::new();
        for earlier in primaries {
            if filed.contains(&earlier.finding.fingerprint) && !earlier.outranks(findings) {
                earlier.pass_on_its_proof(findings);
                standing.extend(earlier.as_a_duplicate_of_its_refiling());
                continue;
            }
            let EarlierFinding {
                mut finding,
                is_unchanged,
                is_closed,
                is_settled,
                is_not_cleared,
                ..
            } = earlier;
            if is_unchanged || is_settled || is_not_cleared || !was_read(finding.claim.path()) {
                finding.round = FindingRound::StillOpen;
                note_trial_head(&mut finding, &context.pull.metadata.head_sha);
                duplicates::merge_into(finding, findings);
            } else if is_closed {
                fixed.push(finding);
            } else {
                fixed.insert(newly_fixed, finding);
                newly_fixed += 1;
            }
        }
        let unchanged = merged.into_iter().filter(|duplicate| duplicate.is_unchanged);
        standing.extend(unchanged.map(|duplicate| duplicate.finding));
        duplicates::carry_over(standing, &fixed[..newly_fixed], findings);
        let is_still_fixed = |earlier: &&Finding| {
            !filed.contains(&earlier.fingerprint)
                && findings.iter().all(|open| open.fingerprint != earlier.fingerprint)
        };
        fixed.extend(
            before.iter().flat_map(|history| &history.fixed).filter(is_still_fixed).cloned(),
        );
        fixed.truncate(FIXED_KEPT);
        let history = next_history(self.review, context, round_scope);
        ReviewHistory { fixed, newly_fixed, ..history }
    }
}

impl EarlierFinding {
    /// Moves the finding to the new copy of its code, so that this is not taken to be fixed. That is
    /// needless if its test keeps it open where it was, or a reviewer has filed the copy.
    fn go_to_its_copy(&mut self, filed: &[Finding]) {
        let Some(copy) = self.on_a_copy.take() else { return };
        let covers_the_copy = |filed: &Finding| {
            filed.claim.priority <= copy.claim.priority
                && filed.claim.overlaps(&copy.claim)
                && filed.claim.is_same_defect_as(&copy.claim)
        };
        if !self.is_not_cleared && !filed.iter().any(covers_the_copy) {
            self.finding = copy;
            self.is_unchanged = true;
        }
    }

    /// Whether to keep this earlier finding: its code is unchanged, and it was filed again only at
    /// a lower priority, or with nothing gained on other lines. Not filing it at all would have kept
    /// it too, and its thread and the user's edit belong to its own lines.
    fn outranks(&self, filed: &[Finding]) -> bool {
        let earlier = &self.finding;
        let has_only_moved = |filed: &Finding| {
            earlier.claim.line.is_some()
                && earlier.demoted.is_none()
                && earlier.is_confirmed() >= filed.is_confirmed()
                && earlier.claim.priority == filed.claim.priority
                && !duplicates::is_on_the_code_of(filed, earlier)
        };
        let takes_its_place = |filed: &Finding| {
            filed.fingerprint == earlier.fingerprint
                && filed.claim.priority <= earlier.claim.priority
                && !has_only_moved(filed)
        };
        self.is_unchanged && !self.is_closed && !filed.iter().any(takes_its_place)
    }

    /// Gives the test that proved this finding to its refiling, unless that test passes now. The
    /// reviewer need not have written one again, and its word does not outweigh a failing test.
    fn pass_on_its_proof(&self, filed: &mut [Finding]) {
        let earlier = &self.finding;
        let passes = earlier.verification.reproduced == Some(false);
        let Some(NewTest { path, content }) = self.open_proof().filter(|_| !passes) else { return };
        for refiling in filed.iter_mut().filter(|filed| filed.fingerprint == earlier.fingerprint) {
            let is_proven = refiling.verification.status == VerificationStatus::Proven;
            // A test that can no longer run gives way to a new one.
            if is_proven && earlier.verification.reproduced.is_none() {
                continue;
            }
            refiling.earlier_proof =
                Some(ProposedTest { path: path.clone(), content: content.clone() });
            if earlier.claim.priority < refiling.claim.priority {
                refiling.claim.priority = earlier.claim.priority;
                refiling.demoted = earlier.demoted.clone();
            }
            refiling.claim.confidence = refiling.claim.confidence.max(earlier.claim.confidence);
            if !is_proven {
                let verification = std::mem::take(&mut refiling.verification);
                refiling.verification = Verification {
                    reproduced: earlier.verification.reproduced,
                    ..verification
                        .noting("an earlier review's test proved it, and has not passed since")
                };
            }
        }
    }

    /// This finding as a duplicate of the one that has taken its id, if it is grave and its code is
    /// still there. That one may be on other lines, whose fix is then no fix of this.
    fn as_a_duplicate_of_its_refiling(&self) -> Option<Finding> {
        let earlier = &self.finding;
        let is_at_stake =
            self.is_unchanged && !self.is_closed && earlier.claim.priority <= Priority::P1;
        is_at_stake.then(|| Finding {
            fingerprint: checks::further_fingerprint(&earlier.claim, &earlier.fingerprint),
            duplicate_of: Some(earlier.fingerprint.clone()),
            demoted: Some("An earlier wording of another finding".into()),
            ..earlier.clone()
        })
    }
}

/// What the next review must know of this one, apart from its fixed findings.
fn next_history(
    earlier: Option<&ReviewResult>,
    context: &ReviewContext<'_>,
    round_scope: &RoundScope<'_>,
) -> ReviewHistory {
    let files = context.pull.diff.files.iter();
    ReviewHistory {
        terms: context.inputs.settings_digest.clone(),
        base_sha: context.pull.metadata.base_sha.clone(),
        files: files.map(|file| (file.path.clone(), digest_of(file))).collect(),
        since: earlier.map(|review| review.head_sha.clone()),
        increments: match earlier {
            Some(review) if round_scope.is_increment => review.history.increments + 1,
            _ => 0,
        },
        rulings: match earlier {
            Some(review) if review.head_sha == context.pull.metadata.head_sha => {
                review.history.rulings.clone()
            }
            _ => Vec::new(),
        },
        ..ReviewHistory::default()
    }
}

/// Notes at which head a carried finding's fix was tried, since it is not tried again.
fn note_trial_head(Finding { verification, trace, .. }: &mut Finding, head_sha: &str) {
    let note = format!("this was tried at {:.7}", trace.filed_at);
    if verification.command.is_some()
        && trace.filed_at != head_sha
        && !verification.detail.contains(&note)
    {
        *verification = std::mem::take(verification).noting(&format!("{note}, on earlier code"));
    }
}

fn may_hide(gap: &CoverageGap, path: &str) -> bool {
    gap.paths.iter().any(|named| named == path) || gap.holds && gap.paths.is_empty()
}
