//! Asking a model, whichever provider serves it. Nothing here knows of pull requests.

mod agent;
pub(crate) mod answer;
mod authorship;
mod conversation;
mod failure;
mod live_text;
mod progress;
mod prompt;
pub(crate) mod providers;
mod run_state;
pub(crate) mod schema;
mod tool_session;
mod tools;
mod usage;

use std::sync::Arc;

pub use answer::Answer;
pub use failure::{Failure, Stage};
use live_text::LiveText;
pub(crate) use live_text::{AnswerProgress, AnswerWatcher};
use parking_lot::Mutex;
pub(crate) use progress::{ProgressCallback, ProgressState, ProgressStep, ProgressStream};
pub use prompt::Prompt;
pub(crate) use prompt::fenced;
use providers::{Completion, Provider, ProviderCall};
use run_state::SharedRunState;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tokio::time::Instant;
pub(crate) use tool_session::ToolWorkspace;
pub use tools::Tool;
use tools::ToolCall;
pub(crate) use usage::{BYTES_A_TOKEN, ModelUsage, TokenCounts};

use crate::config::{FeatureSettings, Mode};
use crate::env::Environment;

/// The user's model, as one run of one feature sees it.
pub struct Model {
    /// The provider, or why there is none. The error is kept until the model is needed, since a run
    /// may get by without it.
    provider: Result<Arc<dyn Provider>, Failure>,
    /// The value that a command gets in `CRS_ROLE`.
    role_name: Option<String>,
    tools: Option<(Arc<dyn ToolWorkspace>, &'static [Tool])>,
    deadline: Instant,
    stream: ProgressStream,
    watcher: Option<AnswerWatcher>,
    usage: Mutex<ModelUsage>,
    shared: Arc<SharedRunState>,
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

/// A whole reply that the model itself wrote.
struct ModelReply {
    text: String,
    calls: Vec<ToolCall>,
    /// The provider's own message, if the calls are native ones.
    native: Option<Value>,
}

impl Model {
    pub(crate) fn new(
        settings: &FeatureSettings,
        env: &Environment,
        deadline: Instant,
        progress: ProgressCallback,
    ) -> Self {
        let shared = Arc::<SharedRunState>::default();
        Self {
            provider: shared.provider(&settings.provider, env),
            role_name: None,
            tools: None,
            deadline,
            stream: ProgressStream::new(None, progress),
            watcher: None,
            usage: Mutex::default(),
            shared,
            allowance: None,
            settings: settings.clone(),
            env: env.clone(),
        }
    }

    /// The model for one conversation, with its own progress stream and count of usage.
    pub(crate) fn for_call(&self, spec: CallSpec) -> Self {
        Self {
            provider: self.shared.provider(self.settings.provider_of(spec.role), &self.env),
            role_name: Some(spec.role_name),
            tools: if spec.has_tools { self.tools.clone() } else { None },
            deadline: spec.deadline,
            stream: self.stream.branch(spec.name),
            watcher: None,
            usage: Mutex::default(),
            shared: Arc::clone(&self.shared),
            allowance: Some(spec.allowance),
            settings: self.settings.clone(),
            env: self.env.clone(),
        }
    }

    /// Makes every question a conversation in which the model can use these tools.
    pub(crate) fn give_tools(&mut self, workspace: Arc<dyn ToolWorkspace>, tools: &'static [Tool]) {
        self.tools = Some((workspace, tools));
    }

    pub(crate) fn has_tools(&self) -> bool {
        self.tools.is_some()
    }

    /// Has each answer streamed to `watcher` while it is written.
    pub(crate) fn watch_answers(&mut self, watcher: AnswerWatcher) {
        self.watcher = Some(watcher);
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
    pub(crate) async fn ask_once(&self, prompt: &mut Prompt) -> Result<Answer, Failure> {
        self.stream.report_message(format!("Asking {}", self.name().map_err(Clone::clone)?));
        prompt.may_call_tools = false;
        let reply = self.checked(self.complete(prompt).await?, prompt)?;
        agent::final_text(reply).map(Answer::new)
    }

    /// The summary for a report. `asked` is how many things the model was to judge; `failure` is
    /// why it did not.
    pub(crate) fn summary(&self, asked: usize, failure: Option<&Failure>) -> ModelSummary {
        let usage = self.usage();
        ModelSummary {
            consulted: usage.calls > 0,
            provider: self.settings.provider_name.clone(),
            model: self.name().unwrap_or_default(),
            mode: self.settings.mode,
            asked,
            turns: usage.calls,
            tool_calls: usage.tool_calls,
            note: failure.map(|failure| failure.message.clone()).unwrap_or_default(),
        }
    }

    /// The usage of the whole run.
    pub(crate) fn usage(&self) -> ModelUsage {
        self.shared.total.lock().clone()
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
        self.provider.as_ref().map(|provider| provider.model_name())
    }

    /// Makes one call, and counts its cost.
    async fn complete(&self, prompt: &Prompt) -> Result<Completion, Failure> {
        let provider = self.provider.as_ref().map_err(Clone::clone)?;
        let mut held_for_the_cache = None;
        if provider.caches_prompts()
            && let Some(digest) = prompt.shared_digest()
        {
            held_for_the_cache =
                self.shared.wait_for_the_cache(digest + &provider.model_name()).await;
        }
        let is_streamed = held_for_the_cache.is_some() || self.watcher.is_some();
        let held_for_the_cache = Mutex::new(held_for_the_cache);
        let live_text = Mutex::new(LiveText::default());
        let on_text = |piece: &str| {
            held_for_the_cache.lock().take();
            if self.watcher.is_some() {
                self.show_text(live_text.lock().push(piece, &self.env));
            }
        };
        self.spend(&ModelUsage { calls: 1, prompt_bytes: prompt.len(), ..ModelUsage::default() });
        let call = ProviderCall {
            prompt,
            feature: self.settings.id,
            role_name: self.role_name.as_deref(),
            deadline: self.deadline,
            on_text: is_streamed.then_some(&on_text),
            on_wait: &|message| self.report_activity(message),
        };
        let completion = provider.complete(&call).await;
        self.show_text(live_text.lock().finish(&self.env));
        let mut completion = completion?;
        completion.text = self.env.mask_secrets(&completion.text);
        let answer_bytes = completion.text.len();
        self.spend(&ModelUsage {
            answer_bytes,
            tokens: completion.tokens,
            ..ModelUsage::default()
        });
        self.stream.show("Replied", &completion.text);
        Ok(completion)
    }

    /// The reply in a completion, if it is whole and the model's own.
    fn checked(&self, completion: Completion, prompt: &Prompt) -> Result<ModelReply, Failure> {
        completion.ensure_whole().map_err(|failure| Failure {
            message: self.env.mask_secrets(&failure.message),
            ..failure
        })?;
        let Completion { text, calls, native, .. } = completion;
        if calls.is_empty() {
            let text = authorship::own_answer(&text, prompt)?;
            return Ok(ModelReply { calls: tools::calls_in(&text), text, native: None });
        }
        // A native call needs no words beside it.
        let text = authorship::own_answer(&text, prompt).unwrap_or_default();
        Ok(ModelReply { text, calls, native })
    }

    fn show_text(&self, text: String) {
        if let Some(watcher) = &self.watcher
            && !text.is_empty()
        {
            watcher(AnswerProgress::Text(text));
        }
    }

    fn report_activity(&self, message: String) {
        if let Some(watcher) = &self.watcher {
            watcher(AnswerProgress::Step(message.clone()));
        }
        self.stream.report_message(message);
    }

    fn spend(&self, more: &ModelUsage) {
        self.usage.lock().add(more);
        self.shared.total.lock().add(more);
    }
}
