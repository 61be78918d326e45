//! A review as SARIF 2.1.0, for code scanning and editors.

use serde_json::{Map, Value, json};

use super::comment::SecretMasker;
use crate::config::review::FindingCategory;
use crate::deep_review::history::current::CurrentDeepReview;
use crate::deep_review::types::finding::{Finding, Priority};
use crate::deep_review::types::wording;
use crate::diff::Side;
use crate::text::Keyword;

/// The review as a SARIF log. It has only open findings, since code scanning opens an alert for
/// every result, even a suppressed one.
/// A demoted finding is left out unless it is a P0 or a P1.
pub fn log(
    CurrentDeepReview { review, outcome, .. }: &CurrentDeepReview,
    masker: &SecretMasker<'_>,
) -> Value {
    let rule = |category: &FindingCategory| {
        let word = category.word();
        json!({
            "id": word,
            "shortDescription": {"text": format!("A finding about {word}")},
            "fullDescription": {"text": format!("A model that reviewed the change found a problem of {word}.")},
            "help": {"text": "Check the claim against the code. If it is wrong, dismiss the finding in crs."},
        })
    };
    let findings = review.findings.iter().filter(|finding| finding.bears_on_the_verdict());
    let read_files = review.cohorts.iter().flat_map(|cohort| &cohort.files);
    let any_file = read_files.chain(review.history.files.keys()).next().map_or("", String::as_str);
    let notifications = review.coverage.iter().map(|gap| {
        json!({"level": if gap.holds { "error" } else { "note" }, "message": {"text": masker.text(&gap.why)}, "properties": {"paths": gap.paths}})
    });
    let axes = review.axes.iter().map(|(name, axis)| (name.to_string(), json!(axis.verdict)));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "crs", "version": env!("CARGO_PKG_VERSION"), "rules": FindingCategory::ALL.iter().map(rule).collect::<Vec<_>>()}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications.collect::<Vec<_>>()}],
            "results": findings.map(|finding| result(&masker.finding(finding), any_file)).collect::<Vec<_>>(),
            "properties": {"verdict": outcome.verdict, "commit": review.head_sha, "level": review.level, "axes": axes.collect::<Map<_, _>>()},
        }],
    })
}

/// One finding as a SARIF result. A result with no location makes GitHub reject the whole file, so
/// a finding on no file is put on `any_file`, and one on no line on the first.
fn result(finding: &Finding, any_file: &str) -> Value {
    let claim = &finding.claim;
    let level = match claim.priority {
        Priority::P0 | Priority::P1 => "error",
        Priority::P2 => "warning",
        Priority::P3 => "note",
    };
    let mut result = json!({
        "ruleId": claim.category,
        "ruleIndex": claim.category as usize,
        "level": level,
        "message": {"text": plain(&format!("{}\n\n{}\n\n{}", claim.title, claim.body, wording::verification(finding).unwrap_or_default()))},
        "partialFingerprints": {"crs/v1": finding.fingerprint, "primaryLocationLineHash": format!("{}:1", finding.fingerprint)},
        "suppressions": [],
        "properties": {
            "priority": claim.priority, "kind": claim.kind, "confidence": claim.confidence, "role": finding.role,
            "status": finding.state.status(), "confirmedBy": finding.state.confirmed_by(),
            "verification": finding.verification,
        },
    });
    let path = crate::text::inside_repository(claim.path()).unwrap_or(any_file);
    let file = json!({"uri": crate::text::url_path(path), "uriBaseId": "%SRCROOT%"});
    // A deleted line has no place in the file as it is now.
    let lines = if claim.side == Side::Right { claim.lines() } else { None };
    let (first, last) = lines.unwrap_or((1, 1));
    let region = json!({"startLine": first, "endLine": last});
    result["locations"] =
        json!([{"physicalLocation": {"artifactLocation": file, "region": region}}]);
    if let Some(new) = claim.replacement().filter(|new| !new.contains(crate::text::secrets::MASK)) {
        let replacement = json!({"deletedRegion": region, "insertedContent": {"text": new.trim_end_matches('\n')}});
        result["fixes"] = json!([{"artifactChanges": [{"artifactLocation": file, "replacements": [replacement]}]}]);
    }
    result
}

/// Breaks up the brackets that would make a link in a message.
fn plain(text: &str) -> String {
    text.trim_end().replace("](", "] (")
}
