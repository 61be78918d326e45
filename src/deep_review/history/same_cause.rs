//! Showing findings that have one cause as one. They are stored apart and joined at each reading, so
//! that one of them still stands when only the other's code is fixed.

use crate::config::review::ReviewSettings;
use crate::deep_review::types::finding::{Finding, FindingStatus, OtherPlace, SURE};

/// Makes each linked finding a duplicate of the graver one, which then gives its text and place too.
pub fn join(findings: &mut [Finding], settings: &ReviewSettings) {
    for second in 0..findings.len() {
        let Some(wanted) = &findings[second].trace.same_cause_as else { continue };
        let is_wanted =
            |finding: &Finding| finding.fingerprint == *wanted && finding.duplicate_of.is_none();
        let Some(first) = findings.iter().position(is_wanted) else { continue };
        if first == second || !can_stand_for(&findings[first], &findings[second], settings) {
            continue;
        }
        let Finding { claim, fingerprint, .. } = findings[second].clone();
        let is_publishable = findings[second].is_confirmed() && claim.confidence >= SURE;
        let first_fingerprint = findings[first].fingerprint.clone();
        findings[second].demoted =
            Some(format!("It has the same cause as: {}", findings[first].claim.title));
        for finding in findings.iter_mut().filter(|finding| {
            *finding.duplicate_of.as_ref().unwrap_or(&finding.fingerprint) == fingerprint
        }) {
            finding.duplicate_of = Some(first_fingerprint.clone());
        }
        let other = OtherPlace {
            path: claim.path,
            line: claim.line,
            title: claim.title,
            body: claim.body,
            is_publishable,
        };
        findings[first].also_at.push(other);
    }
}

/// Whether nothing would be hidden or lost by showing `second` only as a part of `first`.
fn can_stand_for(first: &Finding, second: &Finding, settings: &ReviewSettings) -> bool {
    let has_votes = |finding: &Finding| !finding.state.confirmed_by().is_empty();
    let stands_by_itself = second.published || second.adopted || second.pinned || second.edited;
    second.counts()
        && second.also_at.is_empty()
        && !stands_by_itself
        && first.supplied_by.is_none()
        && first.state.status() != FindingStatus::Resolved
        && first.claim.priority <= second.claim.priority
        && (first.demoted.is_none() || second.demoted.is_some())
        && (has_votes(first) || !has_votes(second))
        && (first.is_protected(settings) || !second.is_protected(settings))
}
