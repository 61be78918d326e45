//! One plain "review this" of a case, to show what the deep review adds.

use serde_json::Value;

use crate::config::review::FindingCategory;
use crate::deep_review::code::listing;
use crate::deep_review::output::score::ScoredFinding;
use crate::deep_review::types::finding::{FindingClaim, FindingKind, Priority};
use crate::diff::Side;
use crate::model::{Failure, Model, Prompt};
use crate::pull::Pull;

const DIFF_BYTES: usize = 240_000;

pub async fn review(model: &Model, pull: &Pull) -> Result<Vec<ScoredFinding>, Failure> {
    let mut prompt = Prompt::new(include_str!("baseline.md"));
    prompt.quote("title", &pull.metadata.title);
    prompt.quote_if_any("description", &pull.metadata.body);
    prompt.quote("diff", &listing::diff_within(&pull.diff.files, DIFF_BYTES));
    Ok(model.ask(prompt).await?.list("findings")?.iter().map(finding).collect())
}

/// A plain prompt grades nothing, so only the place and the words are the model's.
fn finding(said: &Value) -> ScoredFinding {
    let text = |key: &str| said[key].as_str().unwrap_or_default().to_owned();
    let line = said["line"].as_u64().and_then(|line| line.try_into().ok());
    let claim = FindingClaim {
        path: Some(text("path")),
        line,
        end_line: line,
        side: Side::Right,
        title: text("title"),
        body: text("body"),
        reasoning: String::new(),
        evidence: String::new(),
        kind: FindingKind::Bug,
        priority: Priority::P2,
        category: FindingCategory::Correctness,
        confidence: 1.0,
        effort: None,
        fix: None,
        test: None,
    };
    ScoredFinding { claim, roles: Vec::new(), is_shown: true, would_be_published: true }
}
