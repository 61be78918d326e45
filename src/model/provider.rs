//! The providers behind one call, and the checks that every answer must pass.

use tokio::time::Instant;

use super::command::ModelProgram;
use super::hosted::ModelEndpoint;
use super::{Failure, ProgressStream, Prompt, Stage, chat, gemini};
use crate::config::ProviderChoice;
use crate::env::Environment;

/// The limit on an answer's size: far above any real answer, and small enough to keep in memory
/// many times over.
pub const MAX_ANSWER_BYTES: usize = 4 * 1024 * 1024;

/// The service or program that answers a prompt.
pub enum Provider {
    Gemini(ModelEndpoint),
    Chat { endpoint: ModelEndpoint, model: String },
    Command(ModelProgram),
}

/// What came back from one call.
pub struct Completion {
    pub text: String,
    /// Why the model did not finish, if it did not.
    pub stopped: Option<String>,
    pub tokens: TokenCounts,
}

/// The tokens and cost of model calls. Each field is `None` where the provider does not report it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TokenCounts {
    pub input: Option<u64>,
    pub cached: Option<u64>,
    pub output: Option<u64>,
    /// The cost in US dollars.
    pub cost: Option<f64>,
}

impl Provider {
    /// Sets up the chosen provider. An API key is read only here, after its provider was chosen.
    pub fn new(
        choice: &Result<ProviderChoice, String>,
        feature: &'static str,
        role_name: Option<String>,
        env: &Environment,
    ) -> Result<Self, Failure> {
        let misconfigured = |why: &String| Failure::new(Stage::ClientInit, format!("{why}."));
        Ok(match choice.as_ref().map_err(misconfigured)? {
            ProviderChoice::Gemini { url } => Self::Gemini(gemini::endpoint(url, env)?),
            ProviderChoice::OpenRouter { url, model } => {
                Self::Chat { endpoint: chat::openrouter(url, env)?, model: model.clone() }
            }
            ProviderChoice::OpenAi { url, model } => {
                Self::Chat { endpoint: chat::openai(url, env)?, model: model.clone() }
            }
            ProviderChoice::Command { words } => {
                Self::Command(ModelProgram::find(words, feature, role_name, env)?)
            }
        })
    }

    pub fn model_name(&self) -> String {
        match self {
            Self::Gemini(_) => gemini::MODEL.into(),
            Self::Chat { model, .. } => model.clone(),
            Self::Command(program) => program.name(),
        }
    }

    pub(super) async fn complete(
        &self,
        prompt: &Prompt,
        deadline: Instant,
        stream: &ProgressStream,
    ) -> Result<Completion, Failure> {
        match self {
            Self::Gemini(endpoint) => {
                let reply = endpoint.post(&gemini::request(prompt), deadline, stream).await?;
                Ok(gemini::read(&reply))
            }
            Self::Chat { endpoint, model } => {
                let reply = endpoint.post(&chat::request(prompt, model), deadline, stream).await?;
                Ok(chat::read(&reply))
            }
            Self::Command(program) => program.complete(prompt).await,
        }
    }

    /// Whether the provider's count of input tokens is that of our prompt, and so can show that the
    /// prompt was cut.
    fn counts_the_prompt(&self) -> bool {
        !matches!(self, Self::Command(_))
    }
}

impl Completion {
    /// The text, if it is a whole answer to the whole prompt.
    pub(super) fn into_text(self, prompt: &Prompt, provider: &Provider) -> Result<String, Failure> {
        if let Some(why) = self.stopped {
            let stage =
                if self.text.trim().is_empty() { Stage::EmptyResponse } else { Stage::Decode };
            return Err(Failure::new(stage, why).with_raw(&self.text));
        }
        if let Some(read) = self.tokens.input
            && provider.counts_the_prompt()
            && was_cut(&prompt.to_string(), read)
        {
            let message = format!(
                "The server cut the prompt: it read {read} tokens of {} bytes; give the model a larger context \
                 (for Ollama, set OLLAMA_CONTEXT_LENGTH).",
                prompt.len()
            );
            return Err(Failure::new(Stage::Request, message).with_raw(&self.text));
        }
        if self.text.trim().is_empty() {
            return Err(Failure::new(
                Stage::EmptyResponse,
                "The model answered nothing; run it again, or check that it works alone.",
            ));
        }
        Ok(self.text)
    }
}

/// Whether `tokens` is too few for this prompt, as when a server silently drops what does not fit.
fn was_cut(prompt: &str, tokens: u64) -> bool {
    let Ok(tokens @ 1..) = usize::try_from(tokens) else { return false };
    // No tokenizer joins words, and none averages six bytes a token on code.
    let words = prompt.split_whitespace();
    // Minified code has few words, and is dense all the same.
    let fewest =
        words.clone().count().min(prompt.len() / 6).max(words.map(str::len).sum::<usize>() / 10);
    // A smaller cut shows as a count that stops just at a context size.
    let fills_context =
        tokens >= 1000 && tokens.checked_next_power_of_two().is_some_and(|size| size - tokens <= 4);
    tokens < fewest || fills_context && prompt.len() / 4 > tokens + 4
}

impl TokenCounts {
    pub(super) fn add(&mut self, more: Self) {
        let sum =
            |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        self.input = sum(self.input, more.input);
        self.cached = sum(self.cached, more.cached);
        self.output = sum(self.output, more.output);
        self.cost = self.cost.into_iter().chain(more.cost).reduce(|a, b| a + b);
    }
}

pub(super) fn cut_off() -> String {
    "The model's answer was cut off at its token limit; choose a model that can write more.".into()
}

pub(super) fn stopped_early(reason: &str) -> String {
    format!(
        "The model did not finish its answer ({}); run it again, or choose another model.",
        crate::text::excerpt(reason, 200)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_count_that_is_too_small_means_a_cut() {
        let prompt = "+    let total = price * count;\n".repeat(640);
        for (tokens, expected) in
            [(0, false), (512, true), (4096, true), (4500, false), (8192, false)]
        {
            assert_eq!(was_cut(&prompt, tokens), expected, "{tokens}");
        }
    }
}
