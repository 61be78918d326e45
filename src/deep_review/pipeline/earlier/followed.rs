//! Following one finding of the earlier review to today's code.

use super::moved_files::{self, renamed_file};
use crate::deep_review::code::anchor::LineIndex;
use crate::deep_review::code::{follow, neighbors};
use crate::deep_review::pipeline::committed;
use crate::deep_review::pipeline::context::ReviewContext;
use crate::deep_review::types::finding::{Finding, FindingClaim, FindingStatus, Priority};
use crate::deep_review::types::review::{ReviewHistory, ReviewResult};
use crate::diff::{Diff, Side};
use crate::verify::{NewTest, RetestOutcome};

/// A finding of the earlier review, and what has become of its code and status.
pub struct EarlierFinding {
    pub finding: Finding,
    /// The finding's code is still in the diff.
    pub is_unchanged: bool,
    /// The finding is dismissed, resolved or answered.
    pub is_closed: bool,
    /// The finding is dismissed or answered, and its code is still there for a reviewer to find
    /// again.
    pub is_settled: bool,
    /// The user has reworded the finding, or made a comment of it.
    pub is_the_users: bool,
    /// The finding is grave and closed, and its file cannot be told from a look-alike.
    pub has_lost_its_file: bool,
    /// The finding's first line at the earlier head.
    pub was_at: Option<u32>,
    /// The test that proved the finding fails on today's code too, or could not show that it passes.
    pub is_not_cleared: bool,
    /// The finding in its old place, if it is proven and only other functions have its code now.
    before_its_move: Option<Finding>,
    /// The finding on a new copy of its code, if its own function has been edited. It goes there
    /// only if nothing else keeps that code open.
    pub on_a_copy: Option<Finding>,
}

/// What an earlier review's findings are followed through.
pub struct FindingFollower<'a> {
    pub review: &'a ReviewResult,
    pub context: &'a ReviewContext<'a>,
    pub lines: &'a LineIndex<'a>,
    /// The diff between the two heads. It is empty if no file can have moved.
    pub since: &'a Diff,
}

impl FindingFollower<'_> {
    /// `current` is the `stored` finding with today's decisions applied.
    pub(super) fn follow(&self, stored: &Finding, current: &Finding) -> EarlierFinding {
        let Self { review, context, lines, since } = *self;
        let mut unmoved = stored.clone();
        if let Some(renamed) = renamed_file(stored, &review.history, lines, context) {
            unmoved.claim.path = Some(renamed.path.clone());
        }
        let is_closed = !current.state.is_live();
        let (mut finding, is_unchanged) = self.find_its_code(&unmoved, is_closed);
        let has_lost_its_file = is_closed
            && is_grave(&unmoved, context)
            && (moved_files::may_have_another_name(&unmoved, &review.history, lines, context)
                || moved_files::may_have_taken_in_a_copy(&unmoved, since));
        if has_lost_its_file || is_closed && is_another_use_of(&unmoved, &finding.claim, context) {
            // Its decision must not pass to the code that looks like its own.
            return EarlierFinding {
                is_closed,
                has_lost_its_file,
                ..EarlierFinding::on_no_line(unmoved)
            };
        }
        // The code may have been moved or its function renamed, or it may be a new use that is
        // right. It still counts, but no comment goes out on it unless a reviewer files it there.
        let is_elsewhere = is_in_another_function(&unmoved, &finding.claim, context);
        if is_elsewhere {
            finding.demoted.get_or_insert("Its code is in another function now".into());
            // It was written for the function that had the code.
            finding.claim.fix = None;
        }
        self.renew_trace(&mut finding);
        let is_settled = current.state.status().for_reviewers() != FindingStatus::Open
            && follow::is_in(finding.claim.path(), &finding, lines);
        let is_the_users = current.edited || current.adopted;
        let is_proven = !is_closed && finding.proving_test().is_some();
        // On the same code the test is not run again, so its last result stands.
        let is_not_cleared = is_proven
            && review.head_sha == context.pull.metadata.head_sha
            && finding.verification.reproduced != Some(false);
        if is_elsewhere
            && !is_closed
            && follow::is_apart_from_its_function(&finding.claim, &unmoved, &context.head)
        {
            let on_a_copy = Some(finding);
            return EarlierFinding {
                is_the_users,
                is_not_cleared,
                on_a_copy,
                ..EarlierFinding::on_no_line(unmoved)
            };
        }
        let has_moved = is_proven && follow::has_left_its_function(&unmoved, lines, &context.head);
        EarlierFinding {
            finding,
            is_unchanged,
            is_closed,
            is_settled,
            is_the_users,
            has_lost_its_file,
            was_at: stored.claim.line,
            is_not_cleared,
            before_its_move: has_moved.then_some(unmoved),
            on_a_copy: None,
        }
    }

    /// The finding on today's lines, and whether its code is still in the diff.
    fn find_its_code(&self, unmoved: &Finding, is_closed: bool) -> (Finding, bool) {
        let Self { review, context, lines, .. } = *self;
        let mut finding = unmoved.clone();
        let is_unchanged = follow::follow(&mut finding, lines, &context.head)
            || !is_closed
                && (is_still_deleted(unmoved, context)
                    || committed::still_holds(unmoved, review, context)
                    || no_edit_shows_a_fix_of(&finding, &review.history, context));
        let look_alikes = moved_files::look_alikes(unmoved, &review.history, lines, context);
        if !is_closed
            && !is_unchanged
            && let Some(moved) =
                moved_files::moved_into(&look_alikes, unmoved, &review.history, lines, context)
        {
            return (moved, true);
        }
        if !look_alikes.is_empty() {
            // The fix may have been written for the file that has another name now.
            finding.claim.fix = None;
        }
        (finding, is_unchanged)
    }

    /// Records what is around the finding today, which the next review compares with.
    fn renew_trace(&self, Finding { claim, trace, .. }: &mut Finding) {
        let head = &self.context.head;
        if let Some(sections) = follow::sections_of(claim, head) {
            trace.sections = sections;
            trace.neighbors = neighbors::nearest(claim, self.lines.diff, head);
        }
        if let Some(enclosure) = follow::enclosure_of(claim, head)
            && trace.enclosure.is_some()
        {
            trace.enclosure = Some(enclosure);
            trace.signature = follow::signature_of(claim, head);
        }
    }
}

impl EarlierFinding {
    /// An open finding whose code is gone.
    pub fn on_no_line(mut finding: Finding) -> Self {
        let was_at = finding.claim.line.take();
        finding.claim.end_line = None;
        // It was written for code that has changed since.
        finding.claim.fix = None;
        Self {
            finding,
            is_unchanged: false,
            is_closed: false,
            is_the_users: false,
            is_settled: false,
            has_lost_its_file: false,
            was_at,
            is_not_cleared: false,
            before_its_move: None,
            on_a_copy: None,
        }
    }

    pub fn open_proof(&self) -> Option<NewTest> {
        self.finding
            .proving_test()
            .filter(|_| !self.is_closed && self.finding.duplicate_of.is_none())
    }

    /// Records what the test of [`Self::open_proof`] did at `head_sha`.
    pub fn note_retest(&mut self, RetestOutcome { passes, clause }: RetestOutcome, head_sha: &str) {
        const RUN_AGAIN: &str = "on the";
        // The test shows that the function was mended, so the same lines elsewhere are other code.
        if passes == Some(true) {
            self.on_a_copy = None;
            if let Some(unmoved) = self.before_its_move.take() {
                self.finding = unmoved;
                self.is_unchanged = false;
            }
        }
        let mut verification = std::mem::take(&mut self.finding.verification);
        if let Some((first_trial, _)) = verification.detail.split_once(&format!("; {RUN_AGAIN} ")) {
            verification.detail = format!("{first_trial}.");
        }
        verification.reproduced = passes.map(|passes| !passes);
        self.finding.verification =
            verification.noting(&format!("{RUN_AGAIN} code of {head_sha:.7} the test {clause}"));
        self.is_not_cleared = passes != Some(true);
    }
}

/// Whether a grave finding is on lines that a file of the diff still lacks in their place.
fn is_still_deleted(finding: &Finding, context: &ReviewContext<'_>) -> bool {
    finding.claim.priority <= Priority::P1
        && context.pull.diff.files_at(finding.claim.path()).next().is_some()
        && neighbors::still_lacks_the_deleted_lines(finding, &context.head)
}

/// Whether a protected finding names no code. Any edit would pass for its fix, which is too little to
/// clear it, unless its file has left the diff and no new one can have taken its place.
fn no_edit_shows_a_fix_of(
    finding: &Finding,
    history: &ReviewHistory,
    context: &ReviewContext<'_>,
) -> bool {
    let paths = context.pull.diff.paths();
    let path = finding.claim.path();
    let has_no_quote = finding.claim.evidence.trim().is_empty() || finding.evidence_is_missing;
    let is_its_file_gone = history.files.contains_key(path)
        && !paths.contains(&path)
        && paths.iter().all(|path| history.files.contains_key(*path));
    finding.is_protected(context.settings())
        && finding.trace.code.is_empty()
        && has_no_quote
        && !is_its_file_gone
}

/// Whether `claim` is in another function, branch, record or table than a grave finding was. What was
/// harmless there need not be here, so no dismissal may cover it. A renamed function cannot be told from a new one.
pub fn is_another_use_of(
    earlier: &Finding,
    claim: &FindingClaim,
    context: &ReviewContext<'_>,
) -> bool {
    let has_left_a_section = || {
        let now = follow::sections_of(claim, &context.head);
        now.is_some_and(|now| !earlier.trace.sections.iter().all(|then| now.contains(then)))
    };
    let has_left_its_neighbors = || {
        let then = earlier.trace.neighbors.as_ref();
        then.is_some_and(|then| {
            let source = context.head.text(claim.path()).filter(|_| claim.side == Side::Right);
            neighbors::has_moved_past(then, claim, &context.pull.diff, &context.head)
                || claim.line.zip(source).is_some_and(|(line, source)| {
                    neighbors::handles_another_step(then, line, source)
                })
        })
    };
    is_grave(earlier, context)
        && (is_in_another_function(earlier, claim, context)
            || has_left_a_section()
            || has_left_its_neighbors())
}

pub fn is_grave(finding: &Finding, context: &ReviewContext<'_>) -> bool {
    finding.is_protected(context.settings()) || finding.claim.priority <= Priority::P1
}

/// A function is still the same one after it, or the code in it, has been wrapped or unwrapped.
pub fn is_in_another_function(
    earlier: &Finding,
    claim: &FindingClaim,
    context: &ReviewContext<'_>,
) -> bool {
    // A finding has the new name of a renamed file already.
    if claim.path != earlier.claim.path {
        return true;
    }
    let now = follow::enclosure_of(claim, &context.head);
    let Some((now, then)) = now.as_ref().zip(earlier.trace.enclosure.as_ref()) else {
        return false;
    };
    let is_within = |inner: &[String], outer: &[String]| {
        !outer.is_empty() && outer.iter().all(|name| inner.contains(name))
    };
    follow::is_in_an_overload(&earlier.trace, claim, &context.head)
        || now != then && !is_within(now, then) && !is_within(then, now)
}
