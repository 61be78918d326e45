//! The Gemini API.

use serde_json::{Value, json};
use url::Url;

use super::hosted::ModelEndpoint;
use super::provider::{Completion, TokenCounts, cut_off, stopped_early};
use super::{Failure, Prompt};
use crate::env::Environment;

pub const MODEL: &str = "gemini-flash-latest";

pub fn endpoint(base: &Url, env: &Environment) -> Result<ModelEndpoint, Failure> {
    ModelEndpoint::new(base, &format!("models/{MODEL}:generateContent"), "GEMINI_API_KEY", env)
        .with_key("x-goog-api-key", "")
}

pub fn request(prompt: &Prompt) -> Value {
    json!({
        "systemInstruction": {"parts": [{"text": prompt.instructions()}]},
        "contents": [{"role": "user", "parts": [{"text": prompt.material()}]}],
    })
}

pub fn read(reply: &Value) -> Completion {
    let candidate = &reply["candidates"][0];
    let parts = candidate["content"]["parts"].as_array().into_iter().flatten();
    let count = |name: &str| reply["usageMetadata"][name].as_u64();
    let written = count("candidatesTokenCount").into_iter().chain(count("thoughtsTokenCount"));
    Completion {
        text: parts
            .filter(|part| part["thought"] != true)
            .filter_map(|part| part["text"].as_str())
            .collect(),
        stopped: match (
            reply["promptFeedback"]["blockReason"].as_str(),
            candidate["finishReason"].as_str(),
        ) {
            (Some(block), _) => Some(stopped_early(&format!("the prompt was blocked: {block}"))),
            (None, Some("STOP")) => None,
            (None, Some("MAX_TOKENS" | "CONTINUATION")) => Some(cut_off()),
            (None, reason) => Some(stopped_early(reason.unwrap_or("no reason given"))),
        },
        tokens: TokenCounts {
            input: count("promptTokenCount"),
            cached: count("cachedContentTokenCount"),
            output: written.reduce(u64::saturating_add),
            cost: None,
        },
    }
}
