//! A review after a push: what needs reading again, and what became of the earlier findings.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::json;

use super::context::{ReviewContext, ReviewReason};
use super::moved_files::{self, digest_of, renamed_file};
use super::prompt::RoundScope;
use super::{checks, committed, duplicates};
use crate::deep_review::code::anchor::LineIndex;
use crate::deep_review::code::{follow, neighbors};
use crate::deep_review::types::finding::{
    Finding, FindingClaim, FindingRound, FindingStatus, Priority,
};
use crate::deep_review::types::review::{CoverageGap, ReviewHistory, ReviewResult};
use crate::diff::{FileDiff, Side};
use crate::text;
use crate::verify::{NewTest, RetestOutcome};

const MAX_INCREMENTS: u32 = 5;
const PRIOR_SHOWN: usize = 40;
const FIXED_KEPT: usize = 200;

/// How many lines a finding may lie from where it was, and still be the same one in other words.
const DRIFT: u32 = 3;

/// The earlier review, with its findings moved to today's lines.
#[derive(Default)]
pub struct EarlierReview<'a> {
    review: Option<&'a ReviewResult>,
    findings: Vec<EarlierFinding>,
}

/// A finding of the earlier review, and what has become of its code and status.
struct EarlierFinding {
    finding: Finding,
    /// The finding's code is still in the diff.
    is_unchanged: bool,
    /// The finding is dismissed, resolved or answered.
    is_closed: bool,
    /// The finding is dismissed or answered, and its code is still there for a reviewer to find
    /// again.
    is_settled: bool,
    /// The finding is grave and closed, and its file cannot be told from a look-alike.
    has_lost_its_file: bool,
    /// The finding's first line at the earlier head.
    was_at: Option<u32>,
    /// The test that proved the finding fails on today's code too, or could not show that it passes.
    is_not_cleared: bool,
}

impl<'a> EarlierReview<'a> {
    /// `current_findings` has the earlier findings in their order, with today's decisions applied.
    pub fn new(
        review: Option<&'a ReviewResult>,
        context: &ReviewContext<'_>,
        lines: &LineIndex<'_>,
        current_findings: &[Finding],
    ) -> Self {
        let Some(review) = review else { return Self::default() };
        let follow = |(finding, current): (&Finding, &Finding)| {
            let was_at = finding.claim.line;
            let mut finding = finding.clone();
            if let Some(renamed) = renamed_file(&finding, &review.history, lines) {
                finding.claim.path = Some(renamed.path.clone());
            }
            let unmoved = finding.clone();
            let is_closed = !current.state.is_live();
            let look_alikes = moved_files::look_alikes(&unmoved, &review.history, lines, context);
            let mut is_unchanged = follow::follow(&mut finding, lines, &context.head)
                || !is_closed && is_still_deleted(&unmoved, context)
                || !is_closed && committed::still_holds(&unmoved, review, context)
                || !is_closed && no_edit_shows_a_fix_of(&finding, &review.history, context);
            if !is_closed
                && !is_unchanged
                && let Some(moved) =
                    moved_files::moved_into(&look_alikes, &unmoved, &review.history, lines, context)
            {
                finding = moved;
                is_unchanged = true;
            } else if !look_alikes.is_empty() {
                // The fix may have been written for the file that has another name now.
                finding.claim.fix = None;
            }
            let has_lost_its_file =
                is_closed && is_grave(&unmoved, context) && !look_alikes.is_empty();
            if has_lost_its_file
                || is_closed && is_another_use_of(&unmoved, &finding.claim, context)
            {
                let claim = FindingClaim { line: None, end_line: None, ..unmoved.claim.clone() };
                return EarlierFinding {
                    finding: Finding { claim, ..unmoved },
                    was_at,
                    is_closed,
                    is_unchanged: false,
                    is_settled: false,
                    has_lost_its_file,
                    is_not_cleared: false,
                };
            }
            // The code may have been moved or its function renamed, or it may be a new use that is right. It still counts, but no
            // comment goes out on it unless a reviewer files it there.
            if is_in_another_function(&unmoved, &finding.claim, context) {
                finding.demoted.get_or_insert("Its code is in another function now".into());
                // It was written for the function that had the code.
                finding.claim.fix = None;
            }
            if let Some(sections) = follow::sections_of(&finding.claim, &context.head) {
                finding.trace.sections = sections;
                finding.trace.neighbors =
                    neighbors::nearest(&finding.claim, lines.diff, &context.head);
            }
            if let Some(enclosure) = follow::enclosure_of(&finding.claim, &context.head)
                && finding.trace.enclosure.is_some()
            {
                finding.trace.enclosure = Some(enclosure);
                finding.trace.signature = follow::signature_of(&finding.claim, &context.head);
            }
            let is_settled = current.state.status().for_reviewers() != FindingStatus::Open
                && follow::is_in(finding.claim.path(), &finding, lines);
            // On the same code the test is not run again, so its last result stands.
            let is_not_cleared = review.head_sha == context.pull.metadata.head_sha
                && !is_closed
                && finding.proving_test().is_some()
                && finding.verification.reproduced != Some(false);
            EarlierFinding {
                finding,
                was_at,
                is_unchanged,
                is_settled,
                is_closed,
                has_lost_its_file,
                is_not_cleared,
            }
        };
        Self {
            review: Some(review),
            findings: review.findings.iter().zip(current_findings).map(follow).collect(),
        }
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

    /// The tests that proved the findings which are still open, if the code has changed since.
    pub fn tests_to_run_again(&self, context: &ReviewContext<'_>) -> Vec<NewTest> {
        let is_same_head =
            self.review.is_some_and(|review| review.head_sha == context.pull.metadata.head_sha);
        if is_same_head || context.inputs.sandbox_policy.forbidden.is_some() {
            return Vec::new();
        }
        self.findings.iter().filter_map(EarlierFinding::open_proof).collect()
    }

    /// Records what each of [`Self::tests_to_run_again`] did at `head_sha`.
    pub fn note_retests(&mut self, outcomes: Vec<RetestOutcome>, head_sha: &str) {
        const RUN_AGAIN: &str = "on the later code of";
        let proven = self.findings.iter_mut().filter(|earlier| earlier.open_proof().is_some());
        for (earlier, RetestOutcome { passes, clause }) in proven.zip(outcomes) {
            let mut verification = std::mem::take(&mut earlier.finding.verification);
            if let Some((first_trial, _)) =
                verification.detail.split_once(&format!("; {RUN_AGAIN}"))
            {
                verification.detail = format!("{first_trial}.");
            }
            verification.reproduced = passes.map(|passes| !passes);
            earlier.finding.verification =
                verification.noting(&format!("{RUN_AGAIN} {head_sha:.7} the test {clause}"));
            earlier.is_not_cleared = passes != Some(true);
        }
    }

    /// Gives each finding a fingerprint that no other defect has. A finding of an earlier round
    /// keeps the one that it had, which is what makes a dismissal stick. `findings` must be sorted.
    pub fn identify(&self, findings: &mut [Finding], context: &ReviewContext<'_>) {
        let mut named: HashMap<String, usize> = HashMap::new();
        for at in 0..findings.len() {
            let (before, [finding, ..]) = findings.split_at_mut(at) else { break };
            self.recognise(finding, context);
            let is_taken_in_this_round = |finding: &Finding| {
                let first = named.get(&finding.fingerprint).map(|first| &before[*first]);
                first.is_some_and(|first| {
                    !first.repeats(finding) || are_twins(&first.claim, &finding.claim)
                })
            };
            let first = named.get(&finding.fingerprint).map(|first| &before[*first]);
            let is_filed_apart =
                |first: &Finding| first.role == finding.role && !first.repeats(finding);
            if first.is_some_and(|first| {
                is_filed_apart(first) || are_twins(&first.claim, &finding.claim)
            }) {
                finding.round = FindingRound::New;
            }
            let is_anothers = |finding: &Finding| {
                is_taken_in_this_round(finding) || self.had_another_defect_as(finding, context)
            };
            while finding.round == FindingRound::New && is_anothers(finding) {
                finding.fingerprint =
                    checks::further_fingerprint(&finding.claim, &finding.fingerprint);
            }
            named.entry(finding.fingerprint.clone()).or_insert(at);
        }
    }

    /// Looks for the same finding in the earlier review, also after a rename or in other words, and
    /// gives `finding` its fingerprint.
    fn recognise(&self, finding: &mut Finding, context: &ReviewContext<'_>) {
        let claim = &finding.claim;
        let paths = context.pull.diff.paths();
        let has_its_quote = |EarlierFinding { finding: earlier, .. }: &&EarlierFinding| {
            let fingerprint_as_before =
                |claim| checks::fingerprint(claim, &earlier.trace.origin, earlier.scope.as_deref());
            let is_in_its_file =
                earlier.claim.path == claim.path || !paths.contains(&earlier.claim.path());
            earlier.fingerprint == finding.fingerprint
                || is_in_its_file
                    && [earlier.fingerprint.clone(), fingerprint_as_before(&earlier.claim)]
                        .contains(&fingerprint_as_before(claim))
        };
        let may_be_it = |earlier: &&EarlierFinding| {
            earlier.can_stand_for(finding, context) && !earlier.may_be_a_twin_of(claim)
        };
        let covering = || self.findings.iter().filter(may_be_it);
        let alike = || covering().filter(|earlier| earlier.finding.claim.is_same_defect_as(claim));
        let known = alike()
            .find(|earlier| earlier.finding.claim.title == claim.title && has_its_quote(earlier))
            .or_else(|| alike().find(has_its_quote))
            .or_else(|| covering().find(|earlier| earlier.finding.trace.stands_for(finding)))
            .or_else(|| alike().find(|earlier| earlier.is_near(finding, context)));
        if let Some(EarlierFinding { finding: earlier, .. }) = known {
            finding.trace.absorb(earlier.trace.merged.clone());
            finding.fingerprint =
                earlier.duplicate_of.clone().unwrap_or_else(|| earlier.fingerprint.clone());
            finding.trace.origin = earlier.trace.origin.clone();
            finding.trace.same_cause_as = earlier.trace.same_cause_as.clone();
            finding.round = FindingRound::StillOpen;
        }
    }

    /// Whether an earlier round gave a new finding's fingerprint to something else. The same defect,
    /// back after it was fixed and no graver, has its old one again.
    fn had_another_defect_as(&self, new: &Finding, context: &ReviewContext<'_>) -> bool {
        let has_its_fingerprint = |earlier: &&Finding| earlier.fingerprint == new.fingerprint;
        let has_returned = |earlier: &Finding| {
            earlier.claim.priority <= new.claim.priority
                && earlier.claim.is_same_defect_as(&new.claim)
                && !is_another_use_of(earlier, &new.claim, context)
        };
        let fixed = self.review.iter().flat_map(|review| &review.history.fixed);
        let fixed: Vec<&Finding> = fixed.filter(has_its_fingerprint).collect();
        self.findings.iter().any(|earlier| has_its_fingerprint(&&earlier.finding))
            || !fixed.iter().all(|earlier| has_returned(earlier))
            || fixed.is_empty() && context.live_state().answers_an_unknown_finding(new)
    }

    /// Whether `second` may merge into `first`. A finding must not be set aside through a closed
    /// one that is another defect or a lesser one, nor a protected finding through one that is
    /// demoted.
    pub fn lets_merge(
        &self,
        first: &Finding,
        second: &Finding,
        context: &ReviewContext<'_>,
    ) -> bool {
        let is_first = |earlier: &&EarlierFinding| {
            earlier.finding.duplicate_of.is_none()
                && earlier.finding.fingerprint == first.fingerprint
        };
        let would_hide_it = second.is_protected(context.settings())
            && first.demoted.is_some()
            && !first.is_protected(context.settings());
        !would_hide_it
            && self
                .findings
                .iter()
                .filter(is_first)
                .all(|earlier| earlier.can_pass_to(second, context))
    }

    /// Gives a new finding the fingerprint, and so the thread, of an earlier one that was merged
    /// into it.
    fn inherit_fingerprints(&self, findings: &mut [Finding], context: &ReviewContext<'_>) {
        for earlier in self.findings.iter().filter(|earlier| earlier.finding.duplicate_of.is_none())
        {
            let known = &earlier.finding.fingerprint;
            let heir = findings
                .iter()
                .find(|filed| filed.fingerprint == *known)
                .and_then(|filed| filed.duplicate_of.clone());
            let is_heir = |first: &&mut Finding| {
                Some(&first.fingerprint) == heir.as_ref()
                    && first.duplicate_of.is_none()
                    && first.round == FindingRound::New
                    && earlier.can_pass_to(first, context)
            };
            let Some(first) = findings.iter_mut().find(is_heir) else { continue };
            first.fingerprint = known.clone();
            first.round = FindingRound::StillOpen;
            for merged in findings.iter_mut().filter(|filed| filed.duplicate_of == heir) {
                merged.duplicate_of = Some(known.clone());
            }
        }
    }

    /// Adds the earlier findings that nobody filed again, and returns the new history. Such a
    /// finding counts as fixed only if its code has changed and was read, and no test still proves it.
    pub fn carry_over(
        self,
        findings: &mut Vec<Finding>,
        context: &ReviewContext<'_>,
        round_scope: &RoundScope<'_>,
        gaps: &[CoverageGap],
    ) -> ReviewHistory {
        self.inherit_fingerprints(findings, context);
        let filed: HashSet<String> =
            findings.iter().map(|finding| finding.fingerprint.clone()).collect();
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
        fixed.extend(
            before
                .iter()
                .flat_map(|history| &history.fixed)
                .filter(|earlier| !filed.contains(&earlier.fingerprint))
                .cloned(),
        );
        fixed.truncate(FIXED_KEPT);
        let is_same_head =
            self.review.is_some_and(|review| review.head_sha == context.pull.metadata.head_sha);
        ReviewHistory {
            terms: context.inputs.settings_digest.clone(),
            base_sha: context.pull.metadata.base_sha.clone(),
            files: context
                .pull
                .diff
                .files
                .iter()
                .map(|file| (file.path.clone(), digest_of(file)))
                .collect::<BTreeMap<_, _>>(),
            since: self.review.map(|review| review.head_sha.clone()),
            increments: match before {
                Some(history) if round_scope.is_increment => history.increments + 1,
                _ => 0,
            },
            rulings: match before {
                Some(history) if is_same_head => history.rulings.clone(),
                _ => Vec::new(),
            },
            fixed,
            newly_fixed,
        }
    }
}

impl EarlierFinding {
    fn open_proof(&self) -> Option<NewTest> {
        self.finding
            .proving_test()
            .filter(|_| !self.is_closed && self.finding.duplicate_of.is_none())
    }

    /// Whether `filed` may be taken for this finding. A more severe claim must not inherit the
    /// dismissal of a lesser one, nor may a claim about another value.
    fn can_stand_for(&self, filed: &Finding, context: &ReviewContext<'_>) -> bool {
        let earlier = &self.finding;
        !self.is_closed
            || !self.has_lost_its_file
                && filed.claim.priority >= earlier.claim.priority
                && filed.is_protected(context.settings())
                    <= earlier.is_protected(context.settings())
                && !filed.claim.blames_another_name_than(&earlier.claim)
                && !is_another_use_of(earlier, &filed.claim, context)
    }

    /// Whether `filed` may be the same mistake in another place. If this finding's code is in
    /// several places, only a claim with its title and line is known to be the same finding.
    fn may_be_a_twin_of(&self, filed: &FindingClaim) -> bool {
        let Finding { claim, trace, .. } = &self.finding;
        let is_in_several_places =
            self.is_unchanged && claim.line.is_none() && !trace.code.is_empty();
        let is_beside_it = claim.lines_apart(filed).is_some_and(|apart| apart > 0);
        let is_a_sibling = self.is_unchanged
            && is_beside_it
            && !claim.evidence.trim().is_empty()
            && filed.quotes_an_edit_of(claim)
            && !filed.points_at_an_input_of(claim);
        are_twins(claim, filed)
            || is_a_sibling
            || is_in_several_places && !(self.was_near(filed) && claim.title == filed.title)
    }

    fn was_near(&self, filed: &FindingClaim) -> bool {
        self.was_at.zip(filed.line).is_some_and(|(was, is)| was.abs_diff(is) <= DRIFT)
    }

    /// Whether another finding may come to share this one's id, and with it whatever closed it.
    fn can_pass_to(&self, other: &Finding, context: &ReviewContext<'_>) -> bool {
        !self.is_closed
            || self.can_stand_for(other, context)
                && self.finding.claim.is_same_defect_as(&other.claim)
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

    /// Whether `filed` is in this finding's place. A finding that has lost its line is matched by
    /// its code, by where that was, or by its title.
    fn is_near(&self, filed: &Finding, context: &ReviewContext<'_>) -> bool {
        let earlier = &self.finding;
        let apart = earlier.claim.lines_apart(&filed.claim);
        let is_in_its_place = earlier.claim.line.is_none()
            && (self.was_near(&filed.claim)
                || !self.is_unchanged && earlier.claim.title == filed.claim.title);
        let has_its_code = earlier.trace.code.trim() == filed.trace.code.trim();
        // Two holes of one kind are told in much the same words, so only the code tells them apart.
        if self.is_closed && filed.is_protected(context.settings()) {
            return apart.map_or(earlier.claim.path == filed.claim.path && has_its_code, |apart| {
                apart == 0
            });
        }
        if self.is_closed && apart.is_some_and(|apart| apart > 0) {
            return apart <= Some(DRIFT) && filed.claim.points_at_an_input_of(&earlier.claim);
        }
        // With its own code gone, what stands close by may have been there all along.
        if self.is_closed && apart.is_none() && !has_its_code {
            return earlier.claim.path == filed.claim.path
                && is_in_its_place
                && filed.claim.quotes_an_edit_of(&earlier.claim);
        }
        apart.map_or(
            earlier.claim.path == filed.claim.path && (has_its_code || is_in_its_place),
            |apart| apart <= DRIFT,
        )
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

/// The earlier review, with the fixed findings whose fix has been undone among its findings again. A
/// reviewer who misses one this time must not make the change look clean.
pub fn with_undone_fixes(
    review: &ReviewResult,
    lines: &LineIndex<'_>,
    context: &ReviewContext<'_>,
) -> ReviewResult {
    let mut review = review.clone();
    for mut fixed in std::mem::take(&mut review.history.fixed) {
        if let Some(renamed) = renamed_file(&fixed, &review.history, lines) {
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

/// Whether `claim` is in another function, branch, record or table than a grave finding was. What was
/// harmless there need not be here, so no dismissal may cover it. A renamed function cannot be told from a new one.
fn is_another_use_of(earlier: &Finding, claim: &FindingClaim, context: &ReviewContext<'_>) -> bool {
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

fn is_grave(finding: &Finding, context: &ReviewContext<'_>) -> bool {
    finding.is_protected(context.settings()) || finding.claim.priority <= Priority::P1
}

/// A function is still the same one after it, or the code in it, has been wrapped or unwrapped.
fn is_in_another_function(
    earlier: &Finding,
    claim: &FindingClaim,
    context: &ReviewContext<'_>,
) -> bool {
    let now = follow::enclosure_of(claim, &context.head);
    let Some((now, then)) = now.as_ref().zip(earlier.trace.enclosure.as_ref()) else {
        return false;
    };
    let is_within = |inner: &[String], outer: &[String]| {
        !outer.is_empty() && outer.iter().all(|name| inner.contains(name))
    };
    let is_in_another_file =
        claim.path != earlier.claim.path && context.head.file(earlier.claim.path()).is_some();
    is_in_another_file
        || follow::is_in_an_overload(&earlier.trace, claim, &context.head)
        || now != then && !is_within(now, then) && !is_within(then, now)
}

/// Whether two claims are too far apart to be one, or each on a copy of the same line. The same mistake in two places is two defects:
/// one can be fixed or dismissed without the other.
fn are_twins(first: &FindingClaim, second: &FindingClaim) -> bool {
    let quote = first.evidence.trim();
    let quote_the_same = !quote.is_empty() && quote == second.evidence.trim();
    first.lines_apart(second).is_some_and(|apart| apart > DRIFT || apart > 0 && quote_the_same)
}

/// Notes at which head a carried finding's fix was tried, since it is not tried again.
fn note_trial_head(Finding { verification, trace, .. }: &mut Finding, head_sha: &str) {
    let note = format!("this was tried at {:.7}, before the last push", trace.filed_at);
    if verification.command.is_some()
        && trace.filed_at != head_sha
        && !verification.detail.contains(&note)
    {
        *verification = std::mem::take(verification).noting(&note);
    }
}

fn may_hide(gap: &CoverageGap, path: &str) -> bool {
    gap.paths.iter().any(|named| named == path) || gap.holds && gap.paths.is_empty()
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
