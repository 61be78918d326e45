//! Every key of the config file: its spelling, its shape, and the plain struct that it fills.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The kind of value that a key takes.
#[derive(Debug, Clone, Copy)]
pub enum ValueShape {
    Flag,
    /// A whole number from 1 up.
    Count,
    /// A whole number from 1 up to a number of tokens that nobody would pay for.
    Amount,
    Rank,
    Text,
    Texts,
    Table(KeyTable),
    Tables(KeyTable),
    /// A table whose keys the user chooses.
    Map(&'static ValueShape),
}

pub type KeyTable = &'static [(&'static str, ValueShape)];

use ValueShape::{Amount, Count, Flag, Map, Rank, Table, Tables, Text, Texts};

pub const ROOT: KeyTable = &[
    ("GithubURL", Text),
    ("GithubHosts", Texts),
    ("GithubUsername", Text),
    ("Repos", Texts),
    ("RepoLocation", Text),
    ("AutoWorktree", Flag),
    ("SleepDuration", Count),
    ("DesktopNotifications", Flag),
    ("SectionPriority", Map(&Rank)),
    ("SectionSorting", Map(&Text)),
    ("Workflows", Tables(WORKFLOW)),
    ("AI", Table(AI)),
    ("AIFeatures", Tables(FEATURE)),
    ("Review", Table(REVIEW)),
    ("RepoConfigs", Map(&Table(REPO))),
    ("Plugins", Tables(PLUGIN)),
    ("ExperimentalLLMFileOrdering", Flag),
    ("ExperimentalLLMReviewEase", Flag),
    ("ExperimentalLLMProvider", Text),
    ("ExperimentalLLMModel", Text),
];

const WORKFLOW: KeyTable = &[
    ("WorkflowType", Text),
    ("Name", Text),
    ("SectionTitle", Text),
    ("Host", Text),
    ("Repos", Texts),
    ("Repo", Text),
    ("Filters", Texts),
    ("Teams", Texts),
    ("PRState", Text),
    ("Query", Text),
];

const AI: KeyTable = &[
    ("DefaultProvider", Text),
    ("DefaultCommand", Text),
    ("DefaultModel", Text),
    ("MaxAutomaticRuns", Count),
    ("Repos", Texts),
    ("GeminiURL", Text),
    ("OpenRouterURL", Text),
    ("OpenAIURL", Text),
];

const FEATURE: KeyTable = &[
    ("ID", Text),
    ("Enabled", Flag),
    ("Automatic", Flag),
    ("Mode", Text),
    ("Provider", Text),
    ("Command", Text),
    ("Model", Text),
    ("TimeoutSeconds", Count),
];

const REVIEW: KeyTable = &[
    ("Level", Text),
    ("Concurrency", Count),
    ("MaxFiles", Count),
    ("MaxTokens", Amount),
    ("RequestChangesOn", Text),
    ("QuietApprove", Flag),
    ("Dismiss", Text),
    ("ProtectedCategories", Texts),
    ("GatedAxes", Texts),
    ("Ignore", Texts),
    ("Roles", Map(&Table(ROLE))),
];

const REPO: KeyTable = &[
    ("Verify", Flag),
    ("CheckCommand", Text),
    ("TestCommand", Text),
    ("BenchCommand", Text),
    ("SnapshotCommand", Text),
    ("ReadOnly", Texts),
];

const ROLE: KeyTable = &[("Provider", Text), ("Command", Text), ("Model", Text)];

const PLUGIN: KeyTable = &[
    ("Name", Text),
    ("Command", Text),
    ("IncludeDiff", Flag),
    ("IncludeHeaders", Flag),
    ("IncludeComments", Flag),
    ("IncludeBranch", Flag),
    ("OnlyOnDemand", Flag),
    ("Provider", Text),
    ("Model", Text),
];

pub fn find(keys: KeyTable, name: &str) -> Option<(&'static str, ValueShape)> {
    keys.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).copied()
}

/// The file as it was typed, with the keys' own spelling and the defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawConfig {
    #[serde(rename = "GithubURL")]
    pub github_url: String,
    pub github_hosts: Vec<String>,
    pub github_username: Option<String>,
    pub repos: Vec<String>,
    pub repo_location: Option<String>,
    pub auto_worktree: bool,
    pub sleep_duration: u32,
    pub desktop_notifications: bool,
    pub section_priority: BTreeMap<String, i64>,
    pub section_sorting: BTreeMap<String, String>,
    pub workflows: Vec<RawWorkflow>,
    #[serde(rename = "AI")]
    pub ai: RawAi,
    #[serde(rename = "AIFeatures")]
    pub features: Vec<RawFeature>,
    pub review: RawReview,
    pub repo_configs: BTreeMap<String, RawRepo>,
    pub plugins: Vec<RawPlugin>,
    #[serde(rename = "ExperimentalLLMFileOrdering")]
    pub older_file_ordering: bool,
    #[serde(rename = "ExperimentalLLMReviewEase")]
    pub older_review_ease: bool,
    #[serde(rename = "ExperimentalLLMProvider")]
    pub older_provider: Option<String>,
    #[serde(rename = "ExperimentalLLMModel")]
    pub older_model: Option<String>,
}

/// A `[[Workflows]]` entry as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawWorkflow {
    pub workflow_type: String,
    pub name: Option<String>,
    pub section_title: Option<String>,
    pub host: Option<String>,
    pub repos: Vec<String>,
    pub repo: Option<String>,
    pub filters: Vec<String>,
    pub teams: Vec<String>,
    #[serde(rename = "PRState")]
    pub pr_state: Option<String>,
    pub query: Option<String>,
}

/// The `[AI]` table as it was typed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawAi {
    pub default_provider: Option<String>,
    pub default_command: Option<String>,
    pub default_model: Option<String>,
    pub max_automatic_runs: usize,
    pub repos: Option<Vec<String>>,
    #[serde(rename = "GeminiURL")]
    pub gemini_url: String,
    #[serde(rename = "OpenRouterURL")]
    pub openrouter_url: String,
    #[serde(rename = "OpenAIURL")]
    pub openai_url: Option<String>,
}

/// An `[[AIFeatures]]` entry as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawFeature {
    #[serde(rename = "ID")]
    pub id: String,
    pub enabled: bool,
    pub automatic: bool,
    pub mode: Option<String>,
    pub provider: Option<String>,
    pub command: Option<String>,
    pub model: Option<String>,
    pub timeout_seconds: Option<u32>,
}

/// The `[Review]` table as it was typed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawReview {
    pub level: String,
    pub concurrency: usize,
    pub max_files: usize,
    pub max_tokens: Option<usize>,
    pub request_changes_on: String,
    pub quiet_approve: bool,
    pub dismiss: String,
    pub protected_categories: Vec<String>,
    pub gated_axes: Vec<String>,
    pub ignore: Vec<String>,
    pub roles: BTreeMap<String, RawRole>,
}

/// One repository's table in `[RepoConfigs]` as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawRepo {
    pub verify: Option<bool>,
    pub check_command: Option<String>,
    pub test_command: Option<String>,
    pub bench_command: Option<String>,
    pub snapshot_command: Option<String>,
    pub read_only: Vec<String>,
}

/// One role's table in `[Review.Roles]` as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawRole {
    pub provider: Option<String>,
    pub command: Option<String>,
    pub model: Option<String>,
}

/// A `[[Plugins]]` entry as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawPlugin {
    pub name: String,
    pub command: String,
    pub include_diff: bool,
    pub include_headers: bool,
    pub include_comments: bool,
    pub include_branch: bool,
    pub only_on_demand: bool,
    pub provider: Option<String>,
    pub model: Option<String>,
}

impl Default for RawConfig {
    fn default() -> Self {
        let workflow = |kind: &str, title: &str| RawWorkflow {
            workflow_type: kind.into(),
            name: Some(title.into()),
            section_title: Some(title.into()),
            ..RawWorkflow::default()
        };
        Self {
            github_url: "https://github.com".into(),
            github_hosts: Vec::new(),
            github_username: None,
            repos: Vec::new(),
            repo_location: None,
            auto_worktree: false,
            sleep_duration: 10,
            desktop_notifications: false,
            section_priority: BTreeMap::new(),
            section_sorting: BTreeMap::new(),
            workflows: vec![
                workflow("WaitingOnMeWorkflow", "Waiting On Me"),
                workflow("MyReviewRequestsWorkflow", "Review Requested"),
            ],
            ai: RawAi::default(),
            features: Vec::new(),
            review: RawReview::default(),
            repo_configs: BTreeMap::new(),
            plugins: Vec::new(),
            older_file_ordering: false,
            older_review_ease: false,
            older_provider: None,
            older_model: None,
        }
    }
}

impl Default for RawReview {
    fn default() -> Self {
        Self {
            level: "balanced".into(),
            concurrency: 4,
            max_files: 100,
            max_tokens: None,
            request_changes_on: "block".into(),
            quiet_approve: true,
            dismiss: "never".into(),
            protected_categories: Vec::new(),
            gated_axes: vec!["api-contract".into()],
            ignore: Vec::new(),
            roles: BTreeMap::new(),
        }
    }
}

impl Default for RawAi {
    fn default() -> Self {
        Self {
            default_provider: None,
            default_command: None,
            default_model: None,
            max_automatic_runs: 2,
            repos: None,
            gemini_url: "https://generativelanguage.googleapis.com/v1beta".into(),
            openrouter_url: "https://openrouter.ai/api/v1".into(),
            openai_url: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, to_value};

    use super::*;

    fn tables() -> [(KeyTable, Value); 8] {
        [
            (ROOT, to_value(RawConfig::default()).unwrap()),
            (WORKFLOW, to_value(RawWorkflow::default()).unwrap()),
            (AI, to_value(RawAi::default()).unwrap()),
            (FEATURE, to_value(RawFeature::default()).unwrap()),
            (REVIEW, to_value(RawReview::default()).unwrap()),
            (REPO, to_value(RawRepo::default()).unwrap()),
            (ROLE, to_value(RawRole::default()).unwrap()),
            (PLUGIN, to_value(RawPlugin::default()).unwrap()),
        ]
    }

    #[test]
    fn every_key_has_a_field() {
        for (keys, filled) in tables() {
            let fields: Vec<&str> =
                filled.as_object().unwrap().keys().map(String::as_str).collect();
            assert_eq!(keys.iter().map(|(name, _)| *name).collect::<Vec<_>>(), fields);
        }
    }

    #[test]
    fn every_key_is_in_the_manual() {
        let page = include_str!("../../docs/config.md");
        for (name, _) in tables().iter().flat_map(|(keys, _)| *keys) {
            assert!(
                [format!("{name}`"), format!("[{name}]"), format!("[{name}.")]
                    .iter()
                    .any(|spelling| page.contains(spelling)),
                "{name}"
            );
        }
    }
}
