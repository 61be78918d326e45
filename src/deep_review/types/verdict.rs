//! Ship, hold or block: a rule over the findings, the gates and the gaps, which no model has a say in.

use schemars::JsonSchema;
use serde::Serialize;

use super::axes::{AxisResult, AxisResults};
use super::finding::SURE;
use super::finding::{Finding, Priority};
use super::review::CoverageGap;
use crate::config::review::ReviewVerdict;
use crate::features::report::tally;
use crate::text;

/// A review's verdict, and the reasons for it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct VerdictDecision {
    /// `ship`, `hold` or `block`.
    pub verdict: ReviewVerdict,
    /// The confidence in the verdict, from 0 to 1. Absent unless findings decide the verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// Sentences that say why the verdict is not `ship`. Empty if it is.
    pub reasons: Vec<String>,
}

/// Decides the verdict. Demoted findings count, and so do findings that nobody confirmed.
pub fn decide<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    coverage: &[CoverageGap],
    axes: &AxisResults,
) -> VerdictDecision {
    let live: Vec<&Finding> = findings.into_iter().filter(|finding| finding.counts()).collect();
    let has_gap = coverage.iter().any(|gap| gap.holds);
    let of_findings =
        live.iter().map(|finding| calls_for(finding)).max().unwrap_or(ReviewVerdict::Ship);
    let of_axes = axes.values().map(AxisResult::calls_for).max().unwrap_or(ReviewVerdict::Ship);
    let of_gaps = if has_gap { ReviewVerdict::Hold } else { ReviewVerdict::Ship };
    let verdict = of_findings.max(of_axes).max(of_gaps);
    let deciding: Vec<&Finding> = live
        .into_iter()
        .filter(|finding| verdict != ReviewVerdict::Ship && calls_for(finding) == verdict)
        .collect();
    let gap = has_gap.then(|| "Some of it was not read or not checked.".to_owned());
    let gates = axes.iter().filter(|(_, axis)| axis.calls_for() != ReviewVerdict::Ship);
    let gates = gates.map(|(name, axis)| format!("The gate {name} is at {}.", axis.verdict));
    VerdictDecision {
        verdict,
        confidence: confidence(&deciding),
        reasons: reason(&deciding).into_iter().chain(gates).chain(gap).collect(),
    }
}

fn calls_for(finding: &Finding) -> ReviewVerdict {
    match finding.claim.priority {
        Priority::P0 if finding.claim.confidence >= SURE => ReviewVerdict::Block,
        Priority::P0 | Priority::P1 => ReviewVerdict::Hold,
        Priority::P2 | Priority::P3 => ReviewVerdict::Ship,
    }
}

/// The mean of the findings' confidences less their standard deviation, so that reviewers who
/// differ make it lower.
fn confidence(deciding: &[&Finding]) -> Option<f64> {
    let mean = |of: &dyn Fn(f64) -> f64| {
        deciding.iter().map(|finding| of(finding.claim.confidence)).sum::<f64>()
            / deciding.len() as f64
    };
    let middle = mean(&|confidence| confidence);
    let spread = mean(&|confidence| (confidence - middle).powi(2)).sqrt();
    (!deciding.is_empty()).then(|| rounded((middle - spread).max(0.0)))
}

/// Rounds away the error of floating-point sums, which could fall just short of a threshold.
pub fn rounded(confidence: f64) -> f64 {
    (confidence * 1e9).round() / 1e9
}

/// Says in a sentence for each priority what the findings that decide the verdict would do, and how
/// sure that is.
fn reason(deciding: &[&Finding]) -> Option<String> {
    let sentence = |(priority, consequence): (Priority, &str)| {
        let of_it: Vec<&&Finding> =
            deciding.iter().filter(|finding| finding.claim.priority == priority).collect();
        let unconfirmed = of_it.iter().filter(|finding| !finding.is_confirmed()).count();
        let folded = of_it.iter().filter(|finding| finding.is_folded()).count();
        let doubts = tally(&[(unconfirmed, "not confirmed"), (folded, "folded below")]);
        let standing = match (of_it.len(), doubts.as_str()) {
            (0, _) => return None,
            (_, "") => "confirmed".into(),
            (1, _) => doubts.replace("1 ", ""),
            _ => doubts,
        };
        Some(format!(
            "{} that {consequence} ({priority}, {standing}).",
            text::count(of_it.len(), "finding")
        ))
    };
    let consequences = [
        (Priority::P0, "would break production, lose data or open a hole"),
        (Priority::P1, "would probably fail in real use"),
    ];
    let sentences: Vec<String> = consequences.into_iter().filter_map(sentence).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
