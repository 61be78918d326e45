//! Merging findings that say the same. The most severe stands for them all, and filing the same
//! thing confirms nothing.

use std::collections::{HashMap, HashSet};

use super::checks;
use crate::deep_review::code::anchor::squeeze;
use crate::deep_review::types::finding::{Finding, FindingClaim, FindingRound};
use crate::deep_review::types::trace::MergedDuplicate;
use crate::text;
use crate::text::similarity::WordStems;

/// How much of a duplicate's wording is kept, which is enough to recognise it.
const WORDING_CHARS: usize = 300;

/// How many findings in one file are compared by their words. Beyond that only equal fingerprints
/// are noticed, which bounds the time that very many findings take.
const COMPARED_IN_A_FILE: usize = 200;

/// Whether the first of two findings may stand for the second.
type MayMerge<'a> = &'a dyn Fn(&Finding, &Finding) -> bool;

/// Merges each duplicate into the first finding that says the same. `findings` must be sorted.
pub fn merge(findings: &mut [Finding], may_merge: MayMerge<'_>) {
    let mut by_fingerprint: HashMap<String, usize> = HashMap::new();
    let mut by_path: HashMap<String, Vec<(usize, WordStems)>> = HashMap::new();
    for at in 0..findings.len() {
        let finding = &findings[at];
        let words = findings[at].claim.words();
        let neighbours = by_path.entry(finding.claim.path().into()).or_default();
        let is_reworded = |(first, theirs): &&(usize, WordStems)| {
            let first = &findings[*first];
            first.role != finding.role
                && first.claim.overlaps(&finding.claim)
                && words.says_the_same(theirs)
                && first.repeats(finding)
                && may_merge(first, finding)
        };
        let first = by_fingerprint
            .get(&finding.fingerprint)
            .or_else(|| neighbours.iter().find(is_reworded).map(|(first, _)| first))
            .copied();
        by_fingerprint.entry(finding.fingerprint.clone()).or_insert(first.unwrap_or(at));
        match first {
            Some(first) => fold_into(findings, first, at),
            None if neighbours.len() < COMPARED_IN_A_FILE => neighbours.push((at, words)),
            None => {}
        }
    }
}

/// Acts on the pairs of positions that the lead calls duplicates. The second is merged if every
/// fix of the first changes its code too. Otherwise it is only linked, and shown as a part of the
/// first for as long as both stand.
pub fn merge_pairs(findings: &mut [Finding], pairs: &[(usize, usize)], may_merge: MayMerge<'_>) {
    for &(a, b) in pairs {
        let first = a.min(b);
        let second = a.max(b);
        let stand_alone = [first, second].iter().all(|at| findings[*at].duplicate_of.is_none());
        // A finding that would be published must not merge into one that would not.
        let loses_a_vote = findings[second].is_confirmed() && !findings[first].is_confirmed();
        let would_be_folded =
            findings[second].demoted.is_none() && findings[first].demoted.is_some();
        if first == second
            || !stand_alone
            || loses_a_vote
            || would_be_folded
            || !may_merge(&findings[first], &findings[second])
        {
            continue;
        }
        let (kept, other) = (&findings[first].claim, &findings[second].claim);
        if kept.overlaps(other) && kept.is_a_grave_defect_apart_from(other) {
            continue;
        }
        if covers(other, kept) {
            let merged = Some(findings[second].fingerprint.clone());
            let its_duplicates: Vec<usize> =
                (0..findings.len()).filter(|at| findings[*at].duplicate_of == merged).collect();
            for at in its_duplicates.into_iter().chain([second]) {
                fold_into(findings, first, at);
            }
        // The comment on a finding of an earlier round may be out already, and would lack the new
        // text.
        } else if findings[first].round <= findings[second].round {
            let Finding { trace, fingerprint, .. } = &findings[first];
            findings[second].trace.same_cause_as =
                Some(trace.same_cause_as.as_ref().unwrap_or(fingerprint).clone());
        }
    }
}

/// Whether `outer` is on all the lines of `inner`. False if either is on no line.
fn covers(outer: &FindingClaim, inner: &FindingClaim) -> bool {
    let Some((around, within)) = outer.lines().zip(inner.lines()) else { return false };
    outer.overlaps(inner) && around.0 <= within.0 && within.1 <= around.1
}

/// Adds a finding of an earlier round, to stand for those that have its fingerprint.
pub fn merge_into(earlier: Finding, findings: &mut Vec<Finding>) {
    let first = findings.len();
    findings.push(earlier);
    for at in 0..first {
        if findings[at].fingerprint == findings[first].fingerprint {
            fold_into(findings, first, at);
            // With an id of its own, it is kept for as long as its own code stands.
            if !is_on_the_code_of(&findings[at], &findings[first]) {
                let Finding { claim, fingerprint, .. } = &mut findings[at];
                *fingerprint = checks::further_fingerprint(claim, fingerprint);
            }
        }
    }
}

/// Adds the earlier duplicates that nobody filed again and whose own code is still there, since the
/// fix of one finding need not be theirs. If `newly_fixed` has the finding that they were merged
/// into, the gravest stands for the rest.
pub fn carry_over(
    mut standing: Vec<Finding>,
    newly_fixed: &[Finding],
    findings: &mut Vec<Finding>,
) {
    let mut known: HashSet<String> =
        findings.iter().chain(newly_fixed).map(|finding| finding.fingerprint.clone()).collect();
    let mut successors: HashMap<String, String> = HashMap::new();
    standing.sort_by_key(|duplicate| duplicate.claim.priority);
    for mut duplicate in standing {
        let Some(merged_into) = duplicate.duplicate_of.take() else { continue };
        if !known.insert(duplicate.fingerprint.clone()) {
            continue;
        }
        duplicate.round = FindingRound::StillOpen;
        let wanted = successors.get(&merged_into).unwrap_or(&merged_into);
        if let Some(first) = findings.iter().find(|first| first.fingerprint == *wanted) {
            if !is_on_the_code_of(&duplicate, first) {
                duplicate.duplicate_of =
                    Some(first.duplicate_of.as_ref().unwrap_or(wanted).clone());
                findings.push(duplicate);
            }
        } else if newly_fixed.iter().any(|fixed| fixed.fingerprint == merged_into) {
            duplicate.demoted = None;
            duplicate.demote_if_weak();
            successors.insert(merged_into, duplicate.fingerprint.clone());
            findings.push(duplicate);
        }
    }
}

/// Whether two findings are on the same code, however it is indented.
pub fn is_on_the_code_of(finding: &Finding, other: &Finding) -> bool {
    squeeze(&finding.trace.code) == squeeze(&other.trace.code)
        || finding.claim.line.is_some() && finding.claim.span() == other.claim.span()
}

fn fold_into(findings: &mut [Finding], first: usize, second: usize) {
    let fingerprint = findings[first].fingerprint.clone();
    let role = findings[first].role;
    let priority = findings[first].claim.priority;
    findings[second].demoted = Some(format!("A duplicate of the {priority} by {role}"));
    findings[second].duplicate_of = Some(fingerprint);
    let Finding { fingerprint, claim, trace, .. } = &findings[second];
    let itself = MergedDuplicate {
        fingerprint: fingerprint.clone(),
        category: claim.category,
        wording: text::excerpt(&claim.wording(), WORDING_CHARS),
    };
    let merged = [trace.merged.clone(), vec![itself]].concat();
    findings[first].trace.absorb(merged);
}
