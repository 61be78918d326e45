//! Telling which of this round's findings an earlier review had already. Such a finding keeps its
//! fingerprint, and with it its thread and whatever the user decided about it.

use std::collections::HashMap;

use super::EarlierReview;
use super::followed::{EarlierFinding, is_another_use_of, is_grave, is_in_another_function};
use crate::deep_review::code::follow;
use crate::deep_review::pipeline::checks;
use crate::deep_review::pipeline::context::ReviewContext;
use crate::deep_review::types::finding::{Finding, FindingClaim, FindingRound, Priority};

/// How many lines a finding may lie from where it was, and still be the same one in other words.
const DRIFT: u32 = 3;

impl EarlierReview<'_> {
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
            earlier.can_stand_for(finding, context)
                && !earlier.may_be_a_twin_of(claim)
                && !earlier.was_edited_apart_from(claim, context)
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
                && is_sure_enough(earlier, new, context)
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
    pub fn inherit_fingerprints(&self, findings: &mut [Finding], context: &ReviewContext<'_>) {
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
}

impl EarlierFinding {
    /// Whether `filed` may be taken for this finding. A more severe claim must not inherit the
    /// dismissal of a lesser one, nor may a claim about another value.
    fn can_stand_for(&self, filed: &Finding, context: &ReviewContext<'_>) -> bool {
        let earlier = &self.finding;
        if !self.is_closed {
            return !self.would_play_down(filed);
        }
        !self.has_lost_its_file
            && is_sure_enough(earlier, filed, context)
            && filed.claim.priority >= earlier.claim.priority
            && filed.is_protected(context.settings()) <= earlier.is_protected(context.settings())
            && !filed.claim.blames_another_name_than(&earlier.claim)
            && !is_another_use_of(earlier, &filed.claim, context)
    }

    /// Whether this is a lesser finding, whose thread or whose wording by the user would make light
    /// of `filed`.
    fn would_play_down(&self, filed: &Finding) -> bool {
        let (earlier, later) = (self.finding.claim.priority, filed.claim.priority);
        if later >= earlier || later > Priority::P1 {
            return false;
        }
        let is_only_regraded =
            later == Priority::P1 && self.finding.claim.title == filed.claim.title;
        self.is_the_users || earlier >= Priority::P2 && !is_only_regraded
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
        // A decision on a grave finding must not pass to a copy that has come right beside it.
        let is_in_its_place = if self.is_closed && filed.priority <= Priority::P1 {
            self.was_at == filed.line
        } else {
            self.was_near(filed)
        };
        are_twins(claim, filed)
            || is_a_sibling
            || is_in_several_places && !(is_in_its_place && claim.title == filed.title)
    }

    /// Whether this finding's code has changed within its function, and `filed` is in another one.
    /// That is then a defect of its own, however alike the two are told.
    fn was_edited_apart_from(&self, filed: &FindingClaim, context: &ReviewContext<'_>) -> bool {
        let earlier = &self.finding;
        !self.is_unchanged
            && earlier.trace.enclosure.as_ref().is_some_and(|names| !names.is_empty())
            && is_in_another_function(earlier, filed, context)
            && follow::still_has_its_function(earlier, &context.head)
    }

    fn was_near(&self, filed: &FindingClaim) -> bool {
        self.was_at.zip(filed.line).is_some_and(|(was, is)| was.abs_diff(is) <= DRIFT)
    }

    /// Whether another finding may come to share this one's id, and with it whatever closed it.
    fn can_pass_to(&self, other: &Finding, context: &ReviewContext<'_>) -> bool {
        self.can_stand_for(other, context)
            && (!self.is_closed || self.finding.claim.is_same_defect_as(&other.claim))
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

/// Whether the wording of `filed` lets it have the id of `earlier`, and so any dismissal of that.
/// Reviewers are told to leave a dismissed finding alone, so what they file on its line in other
/// words is likely another defect. For a grave finding, that doubt must not clear the verdict.
fn is_sure_enough(earlier: &Finding, filed: &Finding, context: &ReviewContext<'_>) -> bool {
    !is_grave(filed, context)
        || earlier.claim.is_surely_the_same_as(&filed.claim)
        || !earlier.claim.has_the_title_of(&filed.claim)
            && earlier.trace.has_merged_the_title_of(filed)
}

/// Whether two claims are too far apart to be one, or each on a copy of the same line. The same mistake in two places is two defects:
/// one can be fixed or dismissed without the other.
fn are_twins(first: &FindingClaim, second: &FindingClaim) -> bool {
    let quote = first.evidence.trim();
    let quote_the_same = !quote.is_empty() && quote == second.evidence.trim();
    first.lines_apart(second).is_some_and(|apart| apart > DRIFT || apart > 0 && quote_the_same)
}
