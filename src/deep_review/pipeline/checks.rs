//! What code decides about a claim before any other model sees it.

use std::collections::HashMap;

use super::context::ReviewContext;
use crate::deep_review::code::anchor;
use crate::deep_review::code::anchor::{LineIndex, MIN_EVIDENCE_CHARS};
use crate::deep_review::types::finding::status::FindingState;
use crate::deep_review::types::finding::{
    Finding, FindingClaim, FindingRound, ProposedFix, ReviewerRole,
};
use crate::deep_review::types::trace::FindingTrace;
use crate::pull::footer::FINGERPRINT_DIGITS;
use crate::text;
use crate::verify::Verification;

pub fn admit(
    context: &ReviewContext<'_>,
    lines: &LineIndex<'_>,
    role: ReviewerRole,
    mut claim: FindingClaim,
) -> Finding {
    let is_found = lines.place(&mut claim, &context.head);
    let file = context.pull.diff.files.iter().find(|file| file.path == claim.path());
    let origin = file.map_or(claim.path(), |file| file.base_path()).to_owned();
    let scope = context.scope_of(claim.path()).map(|scope| scope.name.clone());
    let trace =
        FindingTrace::new(&claim, lines, &context.head, origin, &context.pull.metadata.head_sha);
    claim.fix = claim.fix.take().and_then(|fix| effective(fix, &trace.code));
    if let (Some(fix), Some(file)) = (&mut claim.fix, file) {
        fix.exact &= !fix.replacement.iter().any(|code| file.would_be_garbled_by(code));
    }
    Finding {
        fingerprint: fingerprint(&claim, &trace.origin, scope.as_deref()),
        role,
        scope,
        level: context.level_of(claim.path()),
        state: FindingState::default(),
        votes: Vec::new(),
        demoted: None,
        duplicate_of: None,
        round: FindingRound::New,
        verification: Verification::default(),
        withdrawn_fix: None,
        cohort: None,
        supplied_by: None,
        evidence_is_missing: !is_found,
        earlier_proof: None,
        trace,
        pinned: false,
        adopted: false,
        published: false,
        edited: false,
        also_at: Vec::new(),
        claim,
    }
}

/// A claim's fingerprint. No line, priority or role goes into it, so it outlasts a rewording and a
/// rebase.
pub fn fingerprint(claim: &FindingClaim, origin: &str, scope: Option<&str>) -> String {
    let is_telling = text::one_line(&claim.evidence).chars().count() >= MIN_EVIDENCE_CHARS;
    let quote = if is_telling { anchor::spellings(&claim.evidence).pop() } else { None };
    let identity = quote.unwrap_or_else(|| anchor::squeeze(&claim.title.to_lowercase()));
    text::digest(
        serde_json::json!([origin, claim.category, identity, scope]).to_string(),
        FINGERPRINT_DIGITS,
    )
}

/// The fingerprint of a claim whose plain one belongs to another defect on the same code.
pub fn further_fingerprint(claim: &FindingClaim, taken: &str) -> String {
    let title = anchor::squeeze(&claim.title.to_lowercase());
    text::digest(serde_json::json!([taken, title]).to_string(), FINGERPRINT_DIGITS)
}

/// The fix without the parts that change nothing. `None` if no part is left.
fn effective(mut fix: ProposedFix, code: &str) -> Option<ProposedFix> {
    fix.replacement
        .take_if(|replacement| replacement.trim_end().lines().eq(code.trim_end().lines()));
    fix.diff.take_if(|diff| {
        let side = |marker: char, header: &str| {
            let lines = diff.lines().filter(|line| !line.starts_with(header));
            lines
                .filter_map(|line| line.strip_prefix(marker))
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        side('-', "--- ") == side('+', "+++ ")
    });
    fix.exact &= fix.replacement.is_some();
    (fix != ProposedFix::default()).then_some(fix)
}

/// Folds away what should not bother the reader. `findings` are sorted.
pub fn demote(findings: &mut [Finding]) {
    let mut shown: HashMap<ReviewerRole, usize> = HashMap::new();
    for finding in findings {
        finding.demote_if_weak();
        let count = shown.entry(finding.role).or_default();
        *count += usize::from(finding.demoted.is_none());
        finding.demote_if_late_in_its_role(*count);
    }
}

/// Weighs the findings again after the votes, since a confirmed one needs less confidence.
pub fn demote_after_votes(findings: &mut [Finding]) {
    findings.iter_mut().for_each(Finding::forget_low_confidence);
    demote(findings);
}
