//! A review as SARIF 2.1.0, for code scanning and editors.

use serde_json::{Map, Value, json};

use super::comment::Masker;
use super::finding::{Finding, Priority};
use super::present::Presented;
use super::wording;
use crate::config::review::Category;
use crate::diff::Side;

/// Duplicates are left out. What is demoted or closed is there, as suppressed.
pub fn log(Presented { review, outcome, .. }: &Presented, masker: &Masker<'_>) -> Value {
    let rule = |(word, _): &(&str, Category)| json!({"id": word, "shortDescription": {"text": format!("A finding about {word}")}});
    let findings = review.findings.iter().filter(|finding| finding.duplicate_of.is_none());
    let notifications = review.coverage.iter().map(|gap| {
        json!({"level": if gap.holds { "error" } else { "note" }, "message": {"text": masker.text(&gap.why)}, "properties": {"paths": gap.paths}})
    });
    let axes = review.axes.iter().map(|(name, axis)| (name.to_string(), json!(axis.verdict)));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "crs", "version": env!("CARGO_PKG_VERSION"), "rules": Category::WORDS.iter().map(rule).collect::<Vec<_>>()}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications.collect::<Vec<_>>()}],
            "results": findings.map(|finding| result(&masker.finding(finding))).collect::<Vec<_>>(),
            "properties": {"verdict": outcome.verdict, "commit": review.head_sha, "level": review.level, "axes": axes.collect::<Map<_, _>>()},
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let claim = &finding.claim;
    let level = match claim.priority {
        Priority::P0 | Priority::P1 => "error",
        Priority::P2 => "warning",
        Priority::P3 => "note",
    };
    let why_aside = wording::why_aside(finding);
    let mut result = json!({
        "ruleId": claim.category,
        "ruleIndex": claim.category as usize,
        "level": level,
        "message": {"text": plain(&format!("{}\n\n{}\n\n{}", claim.title, claim.body, wording::verification(finding).unwrap_or_default()))},
        "partialFingerprints": {"crs/v1": finding.fingerprint},
        "suppressions": why_aside.map(|why| json!({"kind": "external", "justification": why})).into_iter().collect::<Vec<_>>(),
        "properties": {
            "priority": claim.priority, "kind": claim.kind, "confidence": claim.confidence, "role": finding.role,
            "status": finding.standing.status(), "confirmedBy": finding.standing.confirmed_by(),
            "verification": finding.verification,
        },
    });
    let Some(path) = crate::text::inside_repository(claim.path()) else { return result };
    let file = json!({"uri": crate::text::url_path(path), "uriBaseId": "%SRCROOT%"});
    result["locations"] = json!([{"physicalLocation": {"artifactLocation": file}}]);
    // A deleted line has no place in the file as it is now.
    let Some((first, last)) = claim.lines().filter(|_| claim.side == Side::Right) else {
        return result;
    };
    let region = json!({"startLine": first, "endLine": last});
    result["locations"][0]["physicalLocation"]["region"] = region.clone();
    if let Some(new) = claim.replacement().filter(|new| !new.contains(crate::text::secrets::MASK)) {
        let replacement = json!({"deletedRegion": region, "insertedContent": {"text": new.trim_end_matches('\n')}});
        result["fixes"] = json!([{"artifactChanges": [{"artifactLocation": file, "replacements": [replacement]}]}]);
    }
    result
}

/// In a message, brackets would make a link.
fn plain(text: &str) -> String {
    text.trim_end().replace("](", "] (")
}
