//! `[Review]`: the deep review's settings, and the words that they share with its findings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::raw::RawReview;
use super::read::ConfigReader;
use super::{CliOverrides, PathPatterns};
use crate::text::{Keyword, choose_keyword};

pub const FEATURE: &str = "deep-review";

/// The roles that can be given a provider of their own.
pub const ROLES: [&str; 8] =
    ["engineer", "qa", "architect", "security", "performance", "cross-cutting", "lead", "judge"];

/// The checked settings of the deep review.
#[derive(Debug, Clone)]
pub struct ReviewSettings {
    pub level: ReviewLevel,
    /// Whether the command line chose the level, so that a scope's level does not apply.
    pub level_is_forced: bool,
    pub concurrency: usize,
    pub max_files: usize,
    pub max_tokens: Option<usize>,
    pub request_changes_on: ReviewVerdict,
    pub quiet_approve: bool,
    pub minor_notes: bool,
    pub dismiss: DismissPolicy,
    pub protected: Vec<FindingCategory>,
    pub gated_axes: Vec<AxisName>,
    pub ignore: PathPatterns,
    /// What `--context-file` holds.
    pub context: Option<String>,
    /// Whether the review runs in a CI job, beside that job's secrets.
    pub is_unattended: bool,
}

/// How thorough a deep review is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReviewLevel {
    Light,
    Balanced,
    Thorough,
}

/// The verdict of a review, ordered from the mildest to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReviewVerdict {
    Ship,
    Hold,
    Block,
}

/// Whose reply can clear a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DismissPolicy {
    Never,
    Maintainers,
    Adjudicated,
}

/// The kind of problem that a finding reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FindingCategory {
    Correctness,
    Security,
    Secrets,
    Stability,
    Performance,
    Tests,
    Quality,
}

/// One of the aspects on which a review grades a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum AxisName {
    Correctness,
    Security,
    TestGap,
    ApiContract,
    Performance,
    Visual,
}

impl AxisName {
    /// The axes that can gate a review. The priorities of findings count already, and a test gap is
    /// a guess.
    pub const MEASURED: [Self; 3] = [Self::ApiContract, Self::Performance, Self::Visual];
}

impl ReviewSettings {
    pub(super) fn resolve(raw: &RawReview, reader: &mut ConfigReader<'_>) -> Self {
        let protected = raw.protected_categories.iter();
        Self {
            level: read_keyword(&raw.level, ReviewLevel::ALL, "Review.Level", reader)
                .unwrap_or(ReviewLevel::Balanced),
            level_is_forced: false,
            concurrency: raw.concurrency,
            max_files: raw.max_files,
            max_tokens: raw.max_tokens,
            request_changes_on: read_keyword(
                &raw.request_changes_on,
                &ReviewVerdict::ALL[1..],
                "Review.RequestChangesOn",
                reader,
            )
            .unwrap_or(ReviewVerdict::Block),
            quiet_approve: raw.quiet_approve,
            minor_notes: raw.minor_notes,
            dismiss: read_keyword(&raw.dismiss, DismissPolicy::ALL, "Review.Dismiss", reader)
                .unwrap_or(DismissPolicy::Never),
            protected: protected
                .filter_map(|name| {
                    read_keyword(name, FindingCategory::ALL, "Review.ProtectedCategories", reader)
                })
                .collect(),
            ignore: PathPatterns::read(&raw.ignore, "Review.Ignore", reader),
            context: None,
            is_unattended: false,
            gated_axes: raw
                .gated_axes
                .iter()
                .filter_map(|name| {
                    read_keyword(name, &AxisName::MEASURED, "Review.GatedAxes", reader)
                })
                .collect(),
        }
    }

    pub(super) fn overridden(self, overrides: &CliOverrides) -> Self {
        Self {
            level: overrides.level.unwrap_or(self.level),
            level_is_forced: overrides.level.is_some(),
            context: overrides.context.clone(),
            is_unattended: overrides.is_unattended,
            ..self
        }
    }

    /// The settings that change the reviewers' work. The others apply when a report is read.
    pub(super) fn affecting_results(&self) -> Value {
        json!([
            self.level,
            self.level_is_forced,
            self.max_tokens,
            self.ignore.patterns(),
            self.context
        ])
    }
}

#[cfg(test)]
impl Default for ReviewSettings {
    fn default() -> Self {
        Self::resolve(&RawReview::default(), &mut ConfigReader::new(std::path::Path::new(""), ""))
    }
}

/// Reads one of `choices` in any letter case. Anything else is a mistake at `place`.
pub(super) fn read_keyword<T: Keyword>(
    written: &str,
    choices: &[T],
    place: &str,
    reader: &mut ConfigReader<'_>,
) -> Option<T> {
    choose_keyword(written, choices).map_err(|why| reader.mistake(place, &why)).ok()
}
