//! Asking a model, whichever provider serves it. Nothing here knows of pull requests.

mod agent;
pub(crate) mod answer;
mod authorship;
mod chat;
pub(crate) mod command;
mod gemini;
mod hosted;
mod prompt;
mod provider;
mod stream;

use std::fmt;
use std::sync::Arc;

pub use agent::Tool;
pub(crate) use agent::ToolWorkspace;
pub use answer::Answer;
use parking_lot::Mutex;
pub use prompt::Prompt;
pub(crate) use provider::{Provider, TokenCounts};
use schemars::JsonSchema;
use serde::Serialize;
pub(crate) use stream::{ProgressCallback, ProgressState, ProgressStep, ProgressStream};
use tokio::time::Instant;

use crate::config::{FeatureSettings, Mode};
use crate::env::Environment;

/// The user's model, as one run of one feature sees it.
pub struct Model {
    /// The provider, or why there is none. The error is kept until the model is needed, since a run
    /// may get by without it.
    provider: Result<Provider, Failure>,
    provider_name: String,
    mode: Mode,
    tools: Option<(Arc<dyn ToolWorkspace>, &'static [Tool])>,
    deadline: Instant,
    stream: ProgressStream,
    usage: Mutex<ModelUsage>,
    /// The usage of the whole run, shared by the models of all its roles.
    total: Arc<Mutex<ModelUsage>>,
    allowance: Option<TokenAllowance>,
    settings: FeatureSettings,
    env: Environment,
}

/// One conversation among the several of a run.
pub(crate) struct CallSpec {
    /// The role whose provider answers, by the name that the config gives it.
    pub role: &'static str,
    /// The value that a command gets in `CRS_ROLE`.
    pub role_name: String,
    /// The name of the conversation's progress stream.
    pub name: String,
    pub has_tools: bool,
    pub deadline: Instant,
    pub allowance: TokenAllowance,
}

/// The token limits at which an agent must stop using tools and answer.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TokenAllowance {
    pub tokens_a_call: usize,
    pub tokens_a_run: usize,
}

/// The estimated size of a token, for budgets and for a provider that counts no tokens.
pub(crate) const BYTES_A_TOKEN: usize = 4;

/// What a run has spent so far.
#[derive(Debug, Clone, Default)]
pub(crate) struct ModelUsage {
    pub calls: usize,
    pub tool_calls: usize,
    pub prompt_bytes: usize,
    pub answer_bytes: usize,
    pub tokens: TokenCounts,
}

/// What a report says of the model behind it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct ModelSummary {
    /// Whether the model was called at all.
    consulted: bool,
    /// The provider's name, such as `gemini` or `command`.
    provider: String,
    /// The model's name, or empty if none is known.
    model: String,
    /// Whether the model could use tools.
    mode: Mode,
    /// How many things the model was asked to judge.
    asked: usize,
    /// The number of calls to the model.
    turns: usize,
    /// The number of tool calls that the model made.
    tool_calls: usize,
    /// Why the model gave no usable answer, or empty. In a deep review it is set if a reviewer
    /// failed.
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
    pub(crate) raw: Option<String>,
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
        progress: ProgressCallback,
    ) -> Self {
        Self {
            provider: Provider::new(&settings.provider, settings.id, None, env),
            provider_name: settings.provider_name.clone(),
            mode: settings.mode,
            tools: None,
            deadline,
            stream: ProgressStream::new(None, progress),
            usage: Mutex::default(),
            total: Arc::default(),
            allowance: None,
            settings: settings.clone(),
            env: env.clone(),
        }
    }

    /// The model for one conversation, with its own progress stream and count of usage.
    pub(crate) fn for_call(&self, spec: CallSpec) -> Self {
        let choice = self.settings.provider_of(spec.role);
        let tools = if spec.has_tools { self.tools.clone() } else { None };
        Self {
            provider: Provider::new(choice, self.settings.id, Some(spec.role_name), &self.env),
            provider_name: self.provider_name.clone(),
            mode: self.mode,
            tools,
            deadline: spec.deadline,
            stream: self.stream.branch(spec.name),
            usage: Mutex::default(),
            total: Arc::clone(&self.total),
            allowance: Some(spec.allowance),
            settings: self.settings.clone(),
            env: self.env.clone(),
        }
    }

    /// Makes every question a conversation in which the model can use these tools.
    pub(crate) fn give_tools(&mut self, workspace: Arc<dyn ToolWorkspace>, tools: &'static [Tool]) {
        self.tools = Some((workspace, tools));
    }

    /// Asks the model, with one call, or in agent mode with up to six.
    pub async fn ask(&self, mut prompt: Prompt) -> Result<Answer, Failure> {
        self.converse(&mut prompt).await
    }

    /// Asks the model, and leaves in `prompt` what the tools showed, so that the conversation can
    /// go on.
    pub(crate) async fn converse(&self, prompt: &mut Prompt) -> Result<Answer, Failure> {
        self.provider.as_ref().map_err(Clone::clone)?;
        match &self.tools {
            Some((workspace, tools)) => {
                agent::converse(self, prompt, workspace.as_ref(), tools).await
            }
            None => self.ask_once(prompt).await,
        }
    }

    /// Asks the model with one call and no tools, whatever the mode.
    pub(crate) async fn ask_once(&self, prompt: &Prompt) -> Result<Answer, Failure> {
        self.stream.report_message(format!("Asking {}", self.name().map_err(Clone::clone)?));
        agent::ensure_final(Answer::new(self.call(prompt).await?))
    }

    /// The summary for a report. `asked` is how many things the model was to judge; `failure` is
    /// why it did not.
    pub(crate) fn summary(&self, asked: usize, failure: Option<&Failure>) -> ModelSummary {
        let usage = self.usage();
        ModelSummary {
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

    /// The usage of the whole run.
    pub(crate) fn usage(&self) -> ModelUsage {
        self.total.lock().clone()
    }

    /// The usage of this conversation alone.
    pub(crate) fn own_usage(&self) -> ModelUsage {
        self.usage.lock().clone()
    }

    pub(crate) fn stream(&self) -> &ProgressStream {
        &self.stream
    }

    pub(crate) fn deadline(&self) -> Instant {
        self.deadline
    }

    /// The model's name, or why there is none.
    pub(crate) fn name(&self) -> Result<String, &Failure> {
        self.provider.as_ref().map(Provider::model_name)
    }

    async fn call(&self, prompt: &Prompt) -> Result<String, Failure> {
        let provider = self.provider.as_ref().map_err(Clone::clone)?;
        self.spend(&ModelUsage { calls: 1, prompt_bytes: prompt.len(), ..ModelUsage::default() });
        let mut completion = provider.complete(prompt, self.deadline, &self.stream).await?;
        completion.text = self.env.mask_secrets(&completion.text);
        completion.stopped = completion.stopped.map(|why| self.env.mask_secrets(&why));
        let answer_bytes = completion.text.len();
        self.spend(&ModelUsage {
            answer_bytes,
            tokens: completion.tokens,
            ..ModelUsage::default()
        });
        self.stream.show("Replied", &completion.text);
        authorship::own_answer(&completion.into_text(prompt, provider)?, prompt)
    }

    fn spend(&self, more: &ModelUsage) {
        self.usage.lock().add(more);
        self.total.lock().add(more);
    }
}

impl ModelUsage {
    pub fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.tool_calls += more.tool_calls;
        self.prompt_bytes += more.prompt_bytes;
        self.answer_bytes += more.answer_bytes;
        self.tokens.add(more.tokens);
    }

    fn estimated_tokens(&self) -> usize {
        (self.prompt_bytes + self.answer_bytes) / BYTES_A_TOKEN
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
