//! `[Review]`: the deep review's settings, and the words that they share with its findings.

use serde_json::{Value, json};

use super::read::{ConfigReader, choose};
use super::schema::RawReview;
use super::{CliOverrides, PathPatterns};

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
    pub dismiss: DismissPolicy,
    pub protected: Vec<FindingCategory>,
    pub gated_axes: Vec<AxisName>,
    pub ignore: PathPatterns,
    /// What `--context-file` holds.
    pub context: Option<String>,
    /// Whether the review runs in a CI job, beside that job's secrets.
    pub is_unattended: bool,
}

/// An enum whose values have one spelling, in the config, a model's answer and a report alike.
macro_rules! words {
    ($(#[$attribute:meta])* $name:ident { $($value:ident = $word:literal),+ $(,)? }) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $value),+
        }

        impl $name {
            pub const WORDS: &[(&str, Self)] = &[$(($word, Self::$value)),+];

            pub fn word(self) -> &'static str {
                Self::WORDS[self as usize].0
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                $crate::config::choose(word.trim(), Self::WORDS)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }
    };
}
pub(crate) use words;

words!(
    /// How thorough a deep review is.
    ReviewLevel { Light = "light", Balanced = "balanced", Thorough = "thorough" }
);

words!(
    /// The verdict of a review, ordered from the mildest to the worst.
    ReviewVerdict { Ship = "ship", Hold = "hold", Block = "block" }
);

words!(
    /// Whose reply can clear a finding.
    DismissPolicy { Never = "never", Maintainers = "maintainers", Adjudicated = "adjudicated" }
);

words!(
    /// The kind of problem that a finding reports.
    FindingCategory {
        Correctness = "correctness",
        Security = "security",
        Secrets = "secrets",
        Stability = "stability",
        Performance = "performance",
        Tests = "tests",
        Quality = "quality",
    }
);

words!(
    /// One of the aspects on which a review grades a change.
    AxisName {
        Correctness = "correctness",
        Security = "security",
        TestGap = "test-gap",
        ApiContract = "api-contract",
        Performance = "performance",
        Visual = "visual",
    }
);

impl AxisName {
    /// The axes that can gate a review. The priorities of findings count already, and a test gap is
    /// a guess.
    pub const MEASURED: [Self; 3] = [Self::ApiContract, Self::Performance, Self::Visual];
}

impl ReviewSettings {
    pub(super) fn resolve(raw: &RawReview, reader: &mut ConfigReader<'_>) -> Self {
        let gates = AxisName::MEASURED.map(|name| (name.word(), name));
        let protected = raw.protected_categories.iter();
        Self {
            level: word(&raw.level, ReviewLevel::WORDS, "Review.Level", reader)
                .unwrap_or(ReviewLevel::Balanced),
            level_is_forced: false,
            concurrency: raw.concurrency,
            max_files: raw.max_files,
            max_tokens: raw.max_tokens,
            request_changes_on: word(
                &raw.request_changes_on,
                &ReviewVerdict::WORDS[1..],
                "Review.RequestChangesOn",
                reader,
            )
            .unwrap_or(ReviewVerdict::Block),
            quiet_approve: raw.quiet_approve,
            dismiss: word(&raw.dismiss, DismissPolicy::WORDS, "Review.Dismiss", reader)
                .unwrap_or(DismissPolicy::Never),
            protected: protected
                .filter_map(|name| {
                    word(name, FindingCategory::WORDS, "Review.ProtectedCategories", reader)
                })
                .collect(),
            ignore: PathPatterns::read(&raw.ignore, "Review.Ignore", reader),
            context: None,
            is_unattended: false,
            gated_axes: raw
                .gated_axes
                .iter()
                .filter_map(|name| word(name, &gates, "Review.GatedAxes", reader))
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
    pub(super) fn terms(&self) -> Value {
        json!([
            self.level,
            self.level_is_forced,
            self.max_tokens,
            self.ignore.patterns(),
            self.context
        ])
    }
}

pub(super) fn word<T: Copy>(
    text: &str,
    words: &[(&str, T)],
    place: &str,
    reader: &mut ConfigReader<'_>,
) -> Option<T> {
    choose(text, words).map_err(|why| reader.mistake(place, &why)).ok()
}

#[cfg(test)]
impl Default for ReviewSettings {
    fn default() -> Self {
        Self::resolve(&RawReview::default(), &mut ConfigReader::new(std::path::Path::new(""), ""))
    }
}
