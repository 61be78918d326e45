//! What came back from one call, and whether it is a whole answer to the whole prompt.

use serde_json::Value;

use crate::model::tools::ToolCall;
use crate::model::{Failure, Prompt, Stage, TokenCounts};
use crate::text;

/// A provider's reply, in terms that fit every provider.
#[derive(Default)]
pub struct Completion {
    pub text: String,
    /// The tool calls that were made through the provider's API.
    pub calls: Vec<ToolCall>,
    /// The provider's own message, to send back with the results of `calls`.
    pub native: Option<Value>,
    pub stopped: Option<StopCause>,
    pub tokens: TokenCounts,
}

/// Why a model did not finish.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StopCause {
    OutputLimit,
    /// The model tried to call a tool in a way that its provider could not read.
    BrokenToolCall,
    /// The reply ended with no word on why.
    BrokenOff,
    Refused(String),
    Other(String),
}

impl Completion {
    pub fn ensure_whole(&self) -> Result<(), Failure> {
        let is_empty = self.text.trim().is_empty();
        match &self.stopped {
            Some(cause) => {
                let stage = if is_empty { Stage::EmptyResponse } else { Stage::Decode };
                Err(Failure {
                    is_refusal: matches!(cause, StopCause::Refused(_)),
                    ..Failure::new(stage, cause.message())
                }
                .with_raw(&self.text))
            }
            None if is_empty && self.calls.is_empty() => Err(Failure::new(
                Stage::EmptyResponse,
                "The model answered nothing; run it again, or check that it works alone.",
            )),
            None => Ok(()),
        }
    }

    /// Fails if the count of input tokens shows that the server dropped part of the prompt.
    pub fn ensure_prompt_was_read(&self, prompt: &Prompt) -> Result<(), Failure> {
        let Some(read) = self.tokens.input.filter(|read| was_cut(&prompt.to_string(), *read))
        else {
            return Ok(());
        };
        let message = format!(
            "The server cut the prompt: it read {read} tokens of {} bytes; give the model a larger context \
             (for Ollama, set OLLAMA_CONTEXT_LENGTH).",
            prompt.len()
        );
        Err(Failure::new(Stage::Request, message).with_raw(&self.text))
    }
}

impl StopCause {
    fn message(&self) -> String {
        let reason = match self {
            Self::OutputLimit => {
                return "The model's answer was cut off at its token limit; raise MaxOutputTokens, or choose a model that can write more.".into();
            }
            Self::BrokenToolCall => "it made a tool call that could not be read".into(),
            Self::BrokenOff => "the reply broke off with no reason given".into(),
            Self::Refused(why) => format!("it was refused or blocked: {}", text::excerpt(why, 300)),
            Self::Other(why) => text::excerpt(why, 200),
        };
        format!(
            "The model did not finish its answer ({reason}); run it again, or choose another model."
        )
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
