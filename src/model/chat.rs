//! Chat completions, as OpenRouter and every OpenAI-compatible server speak them.

use serde_json::{Value, json};
use url::Url;

use super::hosted::ModelEndpoint;
use super::provider::{Completion, TokenCounts, cut_off, stopped_early};
use super::{Failure, Prompt};
use crate::env::Environment;

const PATH: &str = "chat/completions";

/// The reasons for stopping that mean a whole answer. Many servers pass on their model's own word.
const NORMAL_ENDS: [&str; 8] =
    ["stop", "eos", "eos_token", "end", "end_turn", "stop_sequence", "complete", "completed"];
const CUT_ENDS: [&str; 3] = ["length", "max_tokens", "model_length"];

pub fn openrouter(base: &Url, env: &Environment) -> Result<ModelEndpoint, Failure> {
    let endpoint = ModelEndpoint::new(base, PATH, "OPENROUTER_API_KEY", env)
        .with_key("authorization", "Bearer ")?;
    endpoint.with_header("x-title", "code-review-server")
}

/// The endpoint of an OpenAI-compatible server. The key is optional, since a server on one's own
/// machine usually needs none.
pub fn openai(base: &Url, env: &Environment) -> Result<ModelEndpoint, Failure> {
    const KEY: &str = "OPENAI_API_KEY";
    let endpoint = ModelEndpoint::new(base, PATH, KEY, env);
    if env.get(KEY).is_some() {
        endpoint.with_key("authorization", "Bearer ")
    } else {
        Ok(endpoint)
    }
}

/// The request's body. It sets no sampling and no token limit: servers disagree on their names and
/// refuse the wrong ones.
pub fn request(prompt: &Prompt, model: &str) -> Value {
    json!({
        "model": model,
        "messages": [
            {"role": "system", "content": prompt.instructions()},
            {"role": "user", "content": prompt.material()},
        ],
    })
}

pub fn read(reply: &Value) -> Completion {
    let choice = &reply["choices"][0];
    let usage = &reply["usage"];
    let refusal = choice["message"]["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    Completion {
        text: match &choice["message"]["content"] {
            Value::Array(parts) => parts
                .iter()
                .filter(|p| p["type"] == "text")
                .filter_map(|p| p["text"].as_str())
                .collect(),
            content => content.as_str().unwrap_or_default().to_owned(),
        },
        stopped: match (refusal, choice["finish_reason"].as_str()) {
            (None, Some(reason)) if is_among(reason, &NORMAL_ENDS) => None,
            (None, Some(reason)) if is_among(reason, &CUT_ENDS) => Some(cut_off()),
            (refusal, reason) => {
                Some(stopped_early(refusal.or(reason).unwrap_or("no reason given")))
            }
        },
        tokens: TokenCounts {
            input: usage["prompt_tokens"].as_u64(),
            cached: usage["prompt_tokens_details"]["cached_tokens"].as_u64(),
            output: usage["completion_tokens"].as_u64(),
            cost: usage["cost"].as_f64(),
        },
    }
}

fn is_among(reason: &str, known: &[&str]) -> bool {
    known.iter().any(|word| word.eq_ignore_ascii_case(reason))
}
