//! The services and programs that answer a prompt, with a file for each.

mod anthropic;
pub mod command;
mod completion;
mod endpoint;
mod gemini;
mod hosted;
mod openai;
mod openrouter;
mod refusal;
mod stream_events;

use std::sync::Arc;

use async_trait::async_trait;
pub(super) use completion::{Completion, StopCause};
pub(super) use hosted::RequestFeatures;
use tokio::time::Instant;

use super::{Failure, Prompt, Stage};
use crate::config::{HostedApi, ProviderChoice};
use crate::env::Environment;

/// The limit on an answer's size: far above any real answer, and small enough to keep in memory
/// many times over.
const MAX_ANSWER_BYTES: usize = 4 * 1024 * 1024;

/// A service or program that answers a prompt.
#[async_trait]
pub(super) trait Provider: Send + Sync {
    fn model_name(&self) -> String;

    /// Whether a request is cheaper after one with the same start.
    fn caches_prompts(&self) -> bool;

    async fn complete(&self, call: &ProviderCall<'_>) -> Result<Completion, Failure>;
}

/// One turn of a conversation.
pub(super) struct ProviderCall<'a> {
    pub prompt: &'a Prompt,
    pub feature: &'static str,
    pub role_name: Option<&'a str>,
    pub deadline: Instant,
    /// Asks for the reply to be streamed, and gets each piece. An empty one says that it has begun.
    pub on_text: Option<&'a (dyn Fn(&str) + Sync)>,
    /// Is told why the call has to wait or to start again.
    pub on_wait: &'a (dyn Fn(String) + Sync),
}

/// Sets up the chosen provider. An API key is read only here, after its provider was chosen.
pub(super) fn connect(
    choice: &ProviderChoice,
    env: &Environment,
) -> Result<Arc<dyn Provider>, Failure> {
    match choice {
        ProviderChoice::Command { words } => Ok(Arc::new(command::ModelProgram::find(words, env)?)),
        ProviderChoice::Hosted(model) => match model.api {
            HostedApi::Anthropic => anthropic::connect(model, env),
            HostedApi::Gemini => gemini::connect(model, env),
            HostedApi::OpenAi => openai::connect(model, env),
            HostedApi::OpenRouter => openrouter::connect(model, env),
        },
    }
}

/// Fails if the provider cannot be set up, as when its key is missing. Uses no network.
pub fn check(choice: &Result<ProviderChoice, String>, env: &Environment) -> Result<(), Failure> {
    connect(choice.as_ref().map_err(|why| misconfigured(why))?, env).map(drop)
}

pub(super) fn misconfigured(why: &str) -> Failure {
    Failure::new(Stage::ClientInit, format!("{why}."))
}
