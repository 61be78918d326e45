//! A review after a push: what needs reading again, and what became of the earlier findings.

mod carry_over;
mod followed;
mod identity;
mod moved_files;
mod other_targets;

use followed::EarlierFinding;
pub use followed::FindingFollower;
pub use moved_files::follow_files;
use moved_files::{digest_of, renamed_file};
use serde_json::json;

use super::context::{ReviewContext, ReviewReason};
use super::prompt::RoundScope;
use crate::deep_review::code::anchor::LineIndex;
use crate::deep_review::code::follow;
use crate::deep_review::types::finding::Finding;
use crate::deep_review::types::review::ReviewResult;
use crate::diff::{Diff, FileDiff};
use crate::text;
use crate::verify::{NewTest, RetestOutcome};

const MAX_INCREMENTS: u32 = 5;
const PRIOR_SHOWN: usize = 40;
const FIXED_RETESTED: usize = 5;

/// The earlier review, with its findings moved to today's lines.
#[derive(Default)]
pub struct EarlierReview<'a> {
    review: Option<&'a ReviewResult>,
    findings: Vec<EarlierFinding>,
    /// Proven findings that stand only if their test fails today: the latest fixed ones, and those
    /// of other targets whose line has been edited.
    kept_if_failing: Vec<EarlierFinding>,
    /// Whether a test has come from another target, and so has not been run on this head.
    has_a_new_test: bool,
}

impl<'a> EarlierReview<'a> {
    /// `current_findings` has the earlier findings in their order, with today's decisions applied.
    pub fn new(
        review: Option<&'a ReviewResult>,
        context: &ReviewContext<'_>,
        lines: &LineIndex<'_>,
        since: &Diff,
        current_findings: &[Finding],
    ) -> Self {
        let Some(review) = review else { return Self::default() };
        let follower = FindingFollower { review, context, lines, since };
        let pairs = review.findings.iter().zip(current_findings);
        let findings = pairs.map(|(stored, current)| follower.follow(stored, current)).collect();
        let kept_if_failing = proven_and_fixed(review, context);
        Self { review: Some(review), findings, kept_if_failing, has_a_new_test: false }
    }

    pub fn round_scope<'c>(
        &self,
        context: &ReviewContext<'c>,
        current_findings: &[Finding],
    ) -> RoundScope<'c> {
        let built_on = self.review.filter(|review| can_build_on(review, context));
        let is_due = |file: &&FileDiff| {
            built_on
                .is_none_or(|review| review.history.files.get(&file.path) != Some(&digest_of(file)))
        };
        RoundScope {
            files: context.readable.iter().copied().filter(is_due).collect(),
            is_increment: built_on.is_some(),
            prior: prior_block(
                self.findings.iter().map(|moved| &moved.finding).zip(current_findings),
            ),
        }
    }

    /// The tests that proved earlier findings, if the code has changed since.
    pub fn tests_to_run_again(&self, context: &ReviewContext<'_>) -> Vec<NewTest> {
        let is_same_head =
            self.review.is_some_and(|review| review.head_sha == context.pull.metadata.head_sha);
        if is_same_head && !self.has_a_new_test || context.inputs.sandbox_policy.forbidden.is_some()
        {
            return Vec::new();
        }
        let earlier = self.findings.iter().chain(&self.kept_if_failing);
        earlier.filter_map(EarlierFinding::open_proof).collect()
    }

    /// Records what each of [`Self::tests_to_run_again`] did at `head_sha`.
    pub fn note_retests(&mut self, outcomes: Vec<RetestOutcome>, head_sha: &str) {
        let proven = self.findings.iter_mut().filter(|earlier| earlier.open_proof().is_some());
        let mut outcomes = outcomes.into_iter();
        for (earlier, outcome) in proven.zip(&mut outcomes) {
            earlier.note_retest(outcome, head_sha);
        }
        for (mut earlier, outcome) in self.kept_if_failing.drain(..).zip(outcomes) {
            if outcome.passes == Some(false) {
                earlier.note_retest(outcome, head_sha);
                self.findings.push(earlier);
            }
        }
    }
}

/// The latest fixed findings that have a proving test, and that nobody has closed.
fn proven_and_fixed(review: &ReviewResult, context: &ReviewContext<'_>) -> Vec<EarlierFinding> {
    let is_proven = |fixed: &&Finding| {
        fixed.proving_test().is_some()
            && fixed.duplicate_of.is_none()
            && review.findings.iter().all(|open| open.fingerprint != fixed.fingerprint)
    };
    let fixed = review.history.fixed.iter().filter(is_proven);
    let findings: Vec<Finding> = fixed.take(FIXED_RETESTED).cloned().collect();
    if findings.is_empty() {
        return Vec::new();
    }
    let of_the_fixed = ReviewResult { findings, ..review.clone() };
    let current = context.live_state().current_findings(&of_the_fixed);
    let pairs = of_the_fixed.findings.into_iter().zip(current);
    let live = pairs.filter(|(_, current)| current.state.is_live());
    let doubt = "It was fixed, and its test fails again, perhaps for another reason";
    live.map(|(fixed, _)| {
        EarlierFinding::on_no_line(Finding { demoted: Some(doubt.into()), ..fixed })
    })
    .collect()
}

/// The earlier review, with the fixed findings whose fix has been undone among its findings again. A
/// reviewer who misses one this time must not make the change look clean.
pub fn with_undone_fixes(
    mut review: ReviewResult,
    lines: &LineIndex<'_>,
    context: &ReviewContext<'_>,
) -> ReviewResult {
    for mut fixed in std::mem::take(&mut review.history.fixed) {
        if let Some(renamed) = renamed_file(&fixed, &review.history, lines, context) {
            fixed.claim.path = Some(renamed.path.clone());
        }
        let is_its_id_free =
            review.findings.iter().all(|finding| finding.fingerprint != fixed.fingerprint);
        match follow::with_its_code_back(&fixed, lines, &context.head) {
            Some(undone) if is_its_id_free => review.findings.push(undone),
            _ => review.history.fixed.push(fixed),
        }
    }
    review
}

fn can_build_on(review: &ReviewResult, context: &ReviewContext<'_>) -> bool {
    context.inputs.reason != ReviewReason::Forced
        && review.history.terms == context.inputs.settings_digest
        && review.history.increments < MAX_INCREMENTS
        && review.is_complete()
        && review.head_sha != context.pull.metadata.head_sha
        // Each snapshot of a working tree follows the one before, though none is a commit of the branch.
        && (context.pull.metadata.is_work_tree()
            || context.pull.commits.known().iter().any(|commit| commit.sha == review.head_sha))
}

/// Lists the earlier findings for a prompt, one on each line. Each pair is a finding at its current
/// line, and the same finding with its current status.
fn prior_block<'f>(findings: impl Iterator<Item = (&'f Finding, &'f Finding)>) -> String {
    let mut entries: Vec<_> =
        findings.filter(|(finding, _)| finding.duplicate_of.is_none()).collect();
    // Closed findings go first, so that they are not the ones left out.
    entries.sort_by_key(|(_, current)| current.state.is_live());
    let line = |(Finding { claim, .. }, current): &(&Finding, &Finding)| {
        let status = current.state.status().for_reviewers();
        let file = text::excerpt(claim.path(), 299);
        let title = text::excerpt(&claim.title, 199);
        format!(
            "{}\n",
            json!({"file": file, "line": claim.line, "priority": claim.priority, "category": claim.category, "title": title, "status": status})
        )
    };
    let more = entries.len().saturating_sub(PRIOR_SHOWN);
    entries
        .iter()
        .take(PRIOR_SHOWN)
        .map(line)
        .chain((more > 0).then(|| format!("{more} more are left out.\n")))
        .collect()
}
