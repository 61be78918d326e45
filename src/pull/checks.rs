//! The checks of a pull request's head.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The checks of one head.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HeadChecks {
    /// The head that was checked. The annotations' lines are those of its files.
    pub head_sha: String,
    /// The checks, failures first.
    pub checks: Vec<HeadCheck>,
    /// A sentence for each reason why the list may be incomplete or old.
    pub missing: Vec<String>,
}

/// A check run or a commit status.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HeadCheck {
    /// The id to give as `Check`. A job that is run again gets a new one.
    pub id: String,
    pub name: String,
    pub state: CheckState,
    /// Whether the base branch's rules demand that it passes.
    pub required: bool,
    /// The check's web page, or empty.
    pub url: String,
    /// What the check says of its result, in markdown. It is often empty.
    pub summary: String,
    /// The check's first 50 notes on lines of files.
    pub annotations: Vec<CheckAnnotation>,
    /// The run of GitHub Actions that the check is a job of. Null for any other check, which has no
    /// log and cannot be run again from here.
    pub run: Option<WorkflowRun>,
}

/// How one check stands.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CheckState {
    Failing,
    #[default]
    Pending,
    Passing,
    Skipped,
}

/// A check's note on one line.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CheckAnnotation {
    pub path: String,
    /// The line in the new file.
    pub line: u32,
    /// The note, in plain text.
    pub message: String,
    /// `failure`, `warning` or `notice`.
    pub level: String,
}

/// One run of a workflow of GitHub Actions.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct WorkflowRun {
    /// The run's number, as text.
    pub id: String,
    /// The workflow's name.
    pub workflow: String,
}

impl CheckState {
    /// The state for a check run's conclusion or a commit status's state, as GitHub spells it.
    pub fn of(conclusion: &str) -> Self {
        match conclusion {
            "FAILURE" | "ERROR" | "TIMED_OUT" | "CANCELLED" | "ACTION_REQUIRED"
            | "STARTUP_FAILURE" => Self::Failing,
            "SUCCESS" => Self::Passing,
            "SKIPPED" | "NEUTRAL" => Self::Skipped,
            _ => Self::Pending,
        }
    }
}
