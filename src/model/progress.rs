//! What a model conversation does, told as it happens and kept for reading later.

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text;

const MAX_DETAIL_CHARS: usize = 4000;

pub type ProgressCallback = Arc<dyn Fn(ProgressStep) + Send + Sync>;

/// One thing that a run or a conversation did, as a client is told of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProgressStep {
    /// The name of one model conversation of a deep review, such as `reviewer:qa`, `reviewer:qa
    /// (part 2)`, `peer:qa` or `lead`. Null for a step of the whole run.
    pub stream: Option<String>,
    /// The step in a few words, ready to show.
    pub message: String,
    /// The text of a model's reply or of a tool's result, or empty.
    pub detail: String,
    /// The state of the conversation, or of the run if `stream` is null.
    pub state: ProgressState,
}

/// The state of a run or a conversation at one step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProgressState {
    Waiting,
    Running,
    Done,
    Failed,
}

/// Passes each step of a run or a conversation to a callback, and keeps it.
pub struct ProgressStream {
    name: Option<String>,
    progress: ProgressCallback,
    steps: Mutex<Vec<ProgressStep>>,
}

impl ProgressStep {
    pub fn new(message: impl Into<String>, state: ProgressState) -> Self {
        Self { stream: None, message: message.into(), detail: String::new(), state }
    }
}

impl ProgressStream {
    pub(super) fn new(name: Option<String>, progress: ProgressCallback) -> Self {
        Self { name, progress, steps: Mutex::default() }
    }

    pub(super) fn branch(&self, name: String) -> Self {
        Self::new(Some(name), Arc::clone(&self.progress))
    }

    pub fn report_message(&self, message: impl Into<String>) {
        self.report_step(ProgressStep::new(message, ProgressState::Running));
    }

    /// Reports a step with its text. Only a named stream can be opened, so any other reports
    /// nothing.
    pub(super) fn show(&self, message: &str, detail: &str) {
        if self.name.is_some() {
            let detail = text::printable(&text::shortened(detail, MAX_DETAIL_CHARS));
            self.report_step(ProgressStep {
                detail,
                ..ProgressStep::new(message, ProgressState::Running)
            });
        }
    }

    pub fn report_step(&self, step: ProgressStep) {
        let step = ProgressStep { stream: self.name.clone(), ..step };
        self.steps.lock().push(step.clone());
        (self.progress)(step);
    }

    pub fn steps(&self) -> Vec<ProgressStep> {
        self.steps.lock().clone()
    }
}
