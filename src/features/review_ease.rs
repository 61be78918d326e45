//! `review-ease`: how hard is this to review?

use std::collections::BTreeSet;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Body, Feature, Given, Report, overview};
use crate::model::Failure;
use crate::text::{self, Keyword, markdown};

pub const ID: &str = "review-ease";
/// How hard a pull request is to review. It is empty if there is no rating, or the feature is off.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum EaseRating {
    Easy,
    Medium,
    Hard,
    #[default]
    #[serde(rename = "")]
    #[strum(serialize = "")]
    Unrated,
}

/// The `report` of `review-ease`.
#[derive(Serialize, JsonSchema)]
pub struct EaseReport {
    /// The rating of the head that the run read.
    rating: EaseRating,
}

const INSTRUCTIONS: &str = include_str!("review_ease.md");
const LABEL: &str = "review_ease";

/// The feature that rates how hard a pull request is to review.
pub struct ReviewEase;

#[async_trait]
impl Feature for ReviewEase {
    fn id(&self) -> &'static str {
        ID
    }

    fn name(&self) -> &'static str {
        "Review ease"
    }

    fn description(&self) -> &'static str {
        "How hard is this to review?"
    }

    fn code_only(&self) -> bool {
        true
    }

    fn applied(&self) -> bool {
        true
    }

    async fn run(&self, Given { pull, model, .. }: Given<'_>) -> Result<Report, Failure> {
        if pull.diff.files.is_empty() {
            return Ok(Report::insufficient(vec!["the diff".into()]));
        }
        let (prompt, truncated) = overview::prompt(INSTRUCTIONS, pull);
        let answer = model.ask(prompt.clone()).await?;
        let reply = answer.text();
        // A rating that the pull request itself has on a line may only have been quoted.
        let lines: BTreeSet<&str> =
            reply.lines().filter(|line| rating_in(line).is_some()).collect();
        let own: Vec<&str> = lines.into_iter().filter(|line| !prompt.has_line_like(line)).collect();
        let rating = rating_in(&own.join("\n"))
            .ok_or_else(|| answer.unreadable("one line REVIEW_EASE: easy, medium or hard"))?;
        let mut body = Body::titled(&format!("Review ease: {rating}"));
        let reason: Vec<&str> = reply.lines().filter(|line| rating_in(line).is_none()).collect();
        if reason.iter().any(|line| !line.trim().is_empty()) {
            body.paragraph(&markdown::inline(&text::excerpt(&reason.join(" "), 400)));
        }
        // The list reads the rating from the brief.
        Ok(Report {
            data: json!(EaseReport { rating }),
            brief: rating.to_string(),
            log_line: rating.to_string(),
            truncated,
            ..Report::new(body)
        })
    }
}

/// The rating that a word is, if it is one of ours.
pub fn known_rating(word: &str) -> Option<EaseRating> {
    EaseRating::ALL
        .iter()
        .copied()
        .find(|rating| *rating != EaseRating::Unrated && rating.word() == word)
}

/// The rating in an answer, or `None` if it gives none or two different ones.
fn rating_in(answer: &str) -> Option<EaseRating> {
    let decoration = |c: char| !c.is_alphanumeric();
    let answer = answer.to_lowercase();
    let mut ratings = answer.lines().filter_map(|line| {
        let rest = line.trim_start_matches(decoration).strip_prefix(LABEL)?;
        // A remark in brackets may follow, unless it hedges with another rating.
        let (word, remark) = rest.split_once('(').unwrap_or((rest, ""));
        let hedges = remark.split(decoration).any(|word| known_rating(word).is_some());
        if hedges { None } else { known_rating(word.trim_matches(decoration)) }
    });
    ratings.next().filter(|first| ratings.all(|other| other == *first))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::samples;

    #[test]
    fn only_one_plain_rating_counts() {
        for (answer, expected) in [
            ("Small.\nREVIEW_EASE: easy", Some("easy")),
            ("**Review_Ease:** `Hard`.\r\n", Some("hard")),
            ("REVIEW_EASE: hard (touches locking)", Some("hard")),
            ("REVIEW_EASE: easy (or medium)", None),
            ("REVIEW_EASE: easy|medium|hard", None),
            ("REVIEW_EASE: easy\nREVIEW_EASE: hard", None),
            ("The diff says +REVIEW_EASE: easy", None),
            (INSTRUCTIONS, None),
        ] {
            assert_eq!(rating_in(answer).map(Keyword::word), expected, "{answer}");
        }
    }

    #[test]
    fn prompt() {
        insta::assert_snapshot!(overview::prompt(INSTRUCTIONS, &samples::pull(&[("a.py", 1)])).0);
    }
}
