//! What a hosted model's error means: its cause, its fix, and whether asking again can help.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::stream_events::elements;
use crate::env::Environment;
use crate::model::{Failure, Stage};
use crate::{http, text};

const QUOTA_WORDS: [&str; 4] =
    ["PerDay", "insufficient_quota", "enforced_spend_limit_reached", "credit balance"];
const TOO_LONG_WORDS: [&str; 5] =
    ["context size", "context length", "context_length", "prompt is too long", "input token count"];

/// How OpenAI and others say that one request is more than a minute's allowance.
const OVER_THE_RATE_WORDS: &str = "Request too large";

/// A request that got no usable reply.
pub struct FailedRequest {
    pub failure: Failure,
    pub retry: RetryAdvice,
    /// What the server said, if a plainer request might pass.
    pub complaint: Option<String>,
    /// Whether the status says that the request's body is at fault.
    pub is_about_the_request: bool,
}

/// Whether and when to send the same request again.
#[derive(Clone, Copy)]
pub enum RetryAdvice {
    Never,
    Briefly,
    Patiently,
    After(Duration),
}

/// An error that a server has answered with.
pub struct ServerRefusal<'a> {
    status: StatusCode,
    headers: &'a HeaderMap,
    error: &'a Value,
    /// The whole error as text, to look for words in.
    details: String,
}

impl FailedRequest {
    pub fn new(failure: Failure, retry: RetryAdvice) -> Self {
        Self { failure, retry, complaint: None, is_about_the_request: false }
    }

    /// Makes the failure final if some of the answer has come, since a reader has seen that already.
    pub fn after_text(self, text: &str) -> Self {
        if text.is_empty() {
            self
        } else {
            Self::new(self.failure.with_raw(text), RetryAdvice::Never)
        }
    }
}

impl<'a> ServerRefusal<'a> {
    /// The error in a reply or in an event of a stream. One can also come under a successful status.
    pub fn in_reply(status: StatusCode, headers: &'a HeaderMap, reply: &'a Value) -> Option<Self> {
        let error = [&reply["error"], &reply["choices"][0]["error"]]
            .into_iter()
            .find(|error| !error.is_null());
        let status =
            if status.is_success() { status_within(error?).unwrap_or(status) } else { status };
        let error = error.unwrap_or(reply);
        Some(Self { status, headers, error, details: error.to_string() })
    }

    pub fn explain(&self, server: &str, key_variable: &str, env: &Environment) -> FailedRequest {
        let said = text::excerpt(env.mask_secrets(&self.cause()).trim_end_matches('.'), 400);
        let code = self.status.as_u16();
        let status =
            self.status.canonical_reason().map_or(code.to_string(), |_| self.status.to_string());
        let message = format!("{server} answered {status} ({said}); {}.", self.fix(key_variable));
        let has_another_cause = self.is_bad_key() || self.is_quota_spent() || self.is_too_long();
        // OpenRouter answers 404 when no host of a model takes the request's parameters, and
        // llama.cpp answers 500 to tools that it was not started for.
        let may_be_a_feature = matches!(code, 400 | 404 | 422 | 500 | 501) && !has_another_cause;
        let is_about_the_request =
            matches!(code, 400 | 422) || code == 404 && self.details.contains("parameters");
        FailedRequest {
            failure: Failure::new(Stage::HttpStatus, message),
            retry: self.retry(),
            complaint: may_be_a_feature.then(|| self.details.clone()),
            is_about_the_request,
        }
    }

    /// The server's words. OpenRouter's own are often vague, and its `metadata` has those of the
    /// provider behind it.
    fn cause(&self) -> String {
        let metadata = &self.error["metadata"];
        let parts = [
            self.error,
            &self.error["message"],
            &metadata["error_type"],
            &metadata["provider_code"],
            &metadata["raw"],
        ];
        let mut said: Vec<String> = Vec::new();
        for part in parts {
            match part {
                Value::String(words) if !words.is_empty() => said.push(words.clone()),
                Value::Number(code) => said.push(code.to_string()),
                _ => {}
            }
        }
        if said.is_empty() { "no reason given".into() } else { said.join(": ") }
    }

    fn fix(&self, key_variable: &str) -> String {
        match self.status.as_u16() {
            _ if self.is_bad_key() => return format!("check {key_variable}"),
            402 if self.details.contains("max_tokens") => "add credit, or lower MaxOutputTokens",
            code if code == 402 || self.is_quota_spent() => "add credit, or wait for the quota to renew",
            _ if self.details.contains(OVER_THE_RATE_WORDS) => "raise the key's limit of tokens a minute, or lower MaxOutputTokens or Review.MaxTokens",
            code if code == 413 || self.is_too_long() => "give the model a larger context, or choose one that has it",
            200 | 408 | 429 | 500.. => "run it again later",
            403 => "check that the key may use this model, and the provider's content rules",
            _ if self.details.contains("max_tokens") => "set MaxOutputTokens to what the model allows",
            _ => "check the model's name, the provider's URL and ExtraBody",
        }
        .into()
    }

    fn retry(&self) -> RetryAdvice {
        let should_retry = http::header(self.headers, "x-should-retry");
        let can_never_pass = self.is_quota_spent()
            || self.is_too_long()
            || self.details.contains(OVER_THE_RATE_WORDS);
        match (self.status.as_u16(), self.hinted_wait()) {
            _ if can_never_pass || should_retry == Some("false") => RetryAdvice::Never,
            (402 | 408 | 429 | 500.., Some(hint)) => RetryAdvice::After(hint),
            (500, None) if self.details.contains("tool") => RetryAdvice::Never,
            (500 | 501, None) => RetryAdvice::Briefly,
            (408 | 429 | 502.., None) => RetryAdvice::Patiently,
            _ if should_retry == Some("true") => RetryAdvice::Briefly,
            _ => RetryAdvice::Never,
        }
    }

    /// The wait that the server asks for: in a header, or as Gemini's `"retryDelay": "34s"`.
    fn hinted_wait(&self) -> Option<Duration> {
        let milliseconds =
            http::header(self.headers, "retry-after-ms").and_then(|ms| ms.parse().ok());
        let of_gemini = || {
            let delay = elements(&self.error["details"])
                .find_map(|detail| detail["retryDelay"].as_str())?;
            Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
        };
        milliseconds
            .map(Duration::from_millis)
            .or_else(|| http::retry_after(self.headers))
            .or_else(of_gemini)
    }

    fn is_bad_key(&self) -> bool {
        self.status == StatusCode::UNAUTHORIZED || self.details.contains("API_KEY_INVALID")
    }

    fn is_quota_spent(&self) -> bool {
        QUOTA_WORDS.iter().any(|words| self.details.contains(words))
    }

    fn is_too_long(&self) -> bool {
        TOO_LONG_WORDS.iter().any(|words| self.details.contains(words))
    }
}

/// The status that an error stands for: OpenRouter's `code`, or that of Anthropic's `type`.
fn status_within(error: &Value) -> Option<StatusCode> {
    let code = match error["type"].as_str() {
        Some("overloaded_error") => 529,
        Some("rate_limit_error") => 429,
        Some("api_error") => 500,
        _ => error["code"].as_u64()?.try_into().ok()?,
    };
    StatusCode::from_u16(code).ok()
}
