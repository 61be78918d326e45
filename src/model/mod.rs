//! Asking a model, whichever provider serves it. Nothing here knows of pull requests.

mod agent;
pub(crate) mod answer;
mod chat;
pub(crate) mod command;
mod gemini;
mod hosted;
mod prompt;
mod provider;

use std::fmt;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use tokio::time::Instant;

pub use agent::Tool;
pub(crate) use agent::Workspace;
pub use answer::Answer;
pub use prompt::Prompt;
pub(crate) use provider::{Provider, Tokens};

use crate::config::{FeatureSettings, Mode};
use crate::env::Environment;
use crate::locked;

/// The user's model, as one run of one feature sees it.
pub struct Model {
    /// An error is kept until the model is needed, since a run may get by without it.
    provider: Result<Provider, Failure>,
    provider_name: String,
    mode: Mode,
    tools: Option<(Arc<dyn Workspace>, &'static [Tool])>,
    deadline: Instant,
    progress: Progress,
    usage: Mutex<Usage>,
}

pub(crate) type Progress = Arc<dyn Fn(String) + Send + Sync>;

/// What a run has spent so far.
#[derive(Debug, Clone, Default)]
pub(crate) struct Usage {
    pub calls: usize,
    pub tool_calls: usize,
    pub prompt_bytes: usize,
    pub tokens: Tokens,
}

/// What a report says of the model behind it.
#[derive(Debug, Clone, Serialize)]
pub struct Account {
    consulted: bool,
    provider: String,
    model: String,
    mode: Mode,
    asked: usize,
    turns: usize,
    tool_calls: usize,
    note: String,
}

/// Why a run, or its model call, did not give an answer.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Failure {
    pub stage: Stage,
    /// The cause and the fix.
    pub message: String,
    /// What the model said, for the call log.
    pub raw: Option<String>,
}

/// How far a failed run got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    Input,
    Feature,
    ClientInit,
    Request,
    HttpStatus,
    Decode,
    EmptyResponse,
    Parse,
    ExitStatus,
    Timeout,
    Cancelled,
}

impl Model {
    pub(crate) fn new(
        settings: &FeatureSettings,
        env: &Environment,
        deadline: Instant,
        progress: Progress,
    ) -> Self {
        Self {
            provider: Provider::new(settings, env),
            provider_name: settings.provider_name.clone(),
            mode: settings.mode,
            tools: None,
            deadline,
            progress,
            usage: Mutex::default(),
        }
    }

    /// Makes every question a conversation in which the model can use these tools.
    pub(crate) fn give_tools(&mut self, workspace: Arc<dyn Workspace>, tools: &'static [Tool]) {
        self.tools = Some((workspace, tools));
    }

    /// One call, or in agent mode up to six.
    pub async fn ask(&self, prompt: Prompt) -> Result<Answer, Failure> {
        let provider = self.provider.as_ref().map_err(Clone::clone)?;
        match &self.tools {
            Some((workspace, tools)) => {
                agent::converse(self, prompt, workspace.as_ref(), tools).await
            }
            None => {
                (self.progress)(format!("Asking {}", provider.model_name()));
                self.call(&prompt).await.map(Answer::new)
            }
        }
    }

    /// `asked` is how many things the model was to judge; `failure` is why it did not.
    pub fn account(&self, asked: usize, failure: Option<&Failure>) -> Account {
        let usage = self.usage();
        Account {
            consulted: usage.calls > 0,
            provider: self.provider_name.clone(),
            model: self.provider.as_ref().map(Provider::model_name).unwrap_or_default(),
            mode: self.mode,
            asked,
            turns: usage.calls,
            tool_calls: usage.tool_calls,
            note: failure.map(|failure| failure.message.clone()).unwrap_or_default(),
        }
    }

    pub(crate) fn usage(&self) -> Usage {
        locked(&self.usage).clone()
    }

    /// The model's name, or why there is none.
    pub(crate) fn name(&self) -> Result<String, &Failure> {
        self.provider.as_ref().map(Provider::model_name)
    }

    async fn call(&self, prompt: &Prompt) -> Result<String, Failure> {
        let provider = self.provider.as_ref().map_err(Clone::clone)?;
        {
            let mut usage = locked(&self.usage);
            usage.calls += 1;
            usage.prompt_bytes += prompt.len();
        }
        let completion = provider.complete(prompt, self.deadline, &self.progress).await?;
        locked(&self.usage).tokens.add(completion.tokens);
        completion.into_text(prompt)
    }
}

impl Failure {
    pub fn new(stage: Stage, message: impl Into<String>) -> Self {
        Self { stage, message: message.into(), raw: None }
    }

    pub(crate) fn with_raw(self, raw: &str) -> Self {
        Self { raw: Some(raw.to_owned()), ..self }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Input => "input",
            Self::Feature => "feature",
            Self::ClientInit => "client-init",
            Self::Request => "request",
            Self::HttpStatus => "http-status",
            Self::Decode => "decode",
            Self::EmptyResponse => "empty-response",
            Self::Parse => "parse",
            Self::ExitStatus => "exit-status",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
        })
    }
}
