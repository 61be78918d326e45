//! The config file as plain structs. Their fields are the file's keys.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::keys::KeyTable;

pub static CONFIG_KEYS: LazyLock<KeyTable> = LazyLock::new(KeyTable::of::<RawConfig>);

/// The file as it was typed, with the keys' own spelling and the defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    pub exclusive: bool,
}

/// The `[AI]` table as it was typed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawAi {
    pub default_provider: Option<String>,
    pub default_command: Option<String>,
    pub default_model: Option<String>,
    pub gemini_model: Option<String>,
    pub max_output_tokens: Option<usize>,
    pub extra_body: Option<Map<String, Value>>,
    pub max_automatic_runs: usize,
    pub repos: Option<Vec<String>>,
    #[serde(rename = "AnthropicURL")]
    pub anthropic_url: String,
    #[serde(rename = "GeminiURL")]
    pub gemini_url: String,
    #[serde(rename = "OpenRouterURL")]
    pub openrouter_url: String,
    #[serde(rename = "OpenAIURL")]
    pub openai_url: Option<String>,
}

/// An `[[AIFeatures]]` entry as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    pub gemini_model: Option<String>,
    pub max_output_tokens: Option<usize>,
    pub extra_body: Option<Map<String, Value>>,
    pub timeout_seconds: Option<u32>,
}

/// The `[Review]` table as it was typed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawReview {
    pub level: String,
    pub concurrency: usize,
    pub max_files: usize,
    #[schemars(range(max = 1_000_000_000))]
    pub max_tokens: Option<usize>,
    pub request_changes_on: String,
    pub quiet_approve: bool,
    pub minor_notes: bool,
    pub dismiss: String,
    pub protected_categories: Vec<String>,
    pub gated_axes: Vec<String>,
    pub ignore: Vec<String>,
    pub roles: BTreeMap<String, RawRole>,
}

/// One repository's table in `[RepoConfigs]` as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct RawRole {
    pub provider: Option<String>,
    pub command: Option<String>,
    pub model: Option<String>,
    pub gemini_model: Option<String>,
    pub max_output_tokens: Option<usize>,
    pub extra_body: Option<Map<String, Value>>,
}

/// A `[[Plugins]]` entry as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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

impl RawConfig {
    /// The features and the reviewers that name a provider or a command, and so do not use the default.
    pub fn parts_with_their_own_model(&self) -> Vec<String> {
        let features = self.features.iter();
        let features = features.filter(|entry| entry.provider.is_some() || entry.command.is_some());
        let mut names: Vec<String> = features.map(|entry| entry.id.clone()).collect();
        let roles = self.review.roles.iter();
        let roles = roles.filter(|(_, role)| role.provider.is_some() || role.command.is_some());
        names.extend(roles.map(|(name, _)| format!("the deep review's {name}")));
        names
    }
}

impl Default for RawConfig {
    fn default() -> Self {
        let workflow = |kind: &str, title: &str| RawWorkflow {
            workflow_type: kind.into(),
            name: Some(title.into()),
            section_title: Some(title.into()),
            exclusive: true,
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
                workflow("ListMyPRsWorkflow", "My Pull Requests"),
                workflow("WaitingOnAuthorWorkflow", "Waiting On Author"),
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
            minor_notes: false,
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
            gemini_model: None,
            max_output_tokens: None,
            extra_body: None,
            anthropic_url: "https://api.anthropic.com/v1".into(),
            max_automatic_runs: 2,
            repos: None,
            gemini_url: "https://generativelanguage.googleapis.com/v1beta".into(),
            openrouter_url: "https://openrouter.ai/api/v1".into(),
            openai_url: None,
        }
    }
}
