//! Where the reviewers differ, which is where a person's judgment is needed first.

use schemars::JsonSchema;
use serde::Serialize;

use super::finding::{Finding, FindingKind, VoteChoice};
use crate::text::Keyword;

/// How many of the most severe findings are compared. This bounds the number of pairs.
const COMPARED: usize = 200;
const LISTED: usize = 20;

/// A point on which the reviewers differ.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Disagreement {
    /// `refuted` if a reviewer voted against a finding. For two findings on the same lines,
    /// `priority` if they are two or more priorities apart, or `kind` if one is a bug and the other
    /// a suggestion.
    kind: &'static str,
    /// The fingerprints of the findings concerned. The first is the one to act on.
    pub findings: Vec<String>,
    /// Who says what, in sentences.
    pub detail: String,
}

pub fn among(findings: &[Finding]) -> Vec<Disagreement> {
    let live: Vec<&Finding> =
        findings.iter().filter(|finding| finding.state.is_live()).take(COMPARED).collect();
    let refutations = live.iter().filter_map(|finding| {
        let against = finding.votes.iter().filter(|vote| vote.vote == VoteChoice::Refute);
        let detail = against
            .map(|vote| format!("{} refutes it: {}", vote.role, vote.reason))
            .collect::<Vec<_>>()
            .join("\n\n");
        (!detail.is_empty()).then(|| Disagreement {
            kind: "refuted",
            findings: vec![finding.fingerprint.clone()],
            detail,
        })
    });
    let pairs = live
        .iter()
        .enumerate()
        .flat_map(|(at, a)| live[at + 1..].iter().filter_map(|b| between(a, b)));
    refutations.chain(pairs.take(LISTED)).collect()
}

fn between(a: &Finding, b: &Finding) -> Option<Disagreement> {
    let kinds = [a.claim.kind, b.claim.kind];
    let (kind, ours, theirs) = if !a.claim.overlaps(&b.claim) {
        return None;
    } else if a.claim.priority.distance(b.claim.priority) >= 2 {
        ("priority", a.claim.priority.word(), b.claim.priority.word())
    } else if kinds.contains(&FindingKind::Bug) && kinds.contains(&FindingKind::Suggestion) {
        ("kind", a.claim.kind.word(), b.claim.kind.word())
    } else {
        return None;
    };
    let detail = format!(
        "{} calls it a {ours}. On the same line, {} sees a {theirs}: {}",
        a.role, b.role, b.claim.title
    );
    Some(Disagreement {
        kind,
        findings: vec![a.fingerprint.clone(), b.fingerprint.clone()],
        detail,
    })
}
