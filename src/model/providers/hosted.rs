//! What is the same for every hosted provider: asking with all that its API offers, and again with
//! less if a server refuses some of that.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::endpoint::{ApiRequest, ModelEndpoint};
use super::refusal::FailedRequest;
use super::stream_events::member;
use super::{Completion, Provider, ProviderCall};
use crate::config::HostedModel;
use crate::model::Failure;
use crate::model::conversation::Conversation;

/// How often a model may be asked to go on with one answer.
const MAX_CONTINUATIONS: usize = 8;

/// How one vendor's API spells a request and a reply.
pub trait ApiFormat: Send + Sync + 'static {
    /// Whether the API takes marks that say what to cache.
    fn has_cache_marks(&self) -> bool;

    /// Whether a request is cheaper after one with the same start, with marks or without.
    fn caches_prompts(&self) -> bool {
        self.has_cache_marks()
    }

    /// Whether to stream even a reply that nobody watches.
    fn always_streams(&self) -> bool {
        false
    }

    fn request(
        &self,
        model: &HostedModel,
        conversation: &Conversation<'_>,
        features: RequestFeatures,
    ) -> ApiRequest;

    /// Adds an event to `reply`, which ends in the shape of an unstreamed one. Returns the new text.
    fn add_event(&self, reply: &mut Value, event: &Value) -> String;

    fn read(&self, reply: &Value) -> Completion;

    /// What to add to the request so that the model goes on, if the reply asks for that.
    fn continuation(&self, _reply: &Value) -> Option<Map<String, Value>> {
        None
    }
}

/// Reads damaged copies of `events`, one JSON value a line, as the stream of a reply.
#[cfg(test)]
pub fn fuzz_events(format: &impl ApiFormat, events: &str) {
    crate::fuzz::fuzz_text(&[events], |stream| {
        let mut reply = Value::Null;
        for event in stream.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            format.add_event(&mut reply, &event);
        }
        assert!(format.read(&reply).text.len() <= stream.len());
    });
}

/// The parts of a request that some servers refuse, each of which has a way to do without.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RequestFeatures {
    pub native_tools: bool,
    pub schema: bool,
    pub cache_marks: bool,
    pub streaming: bool,
    /// Whether the limit on output may be called `max_tokens`.
    pub older_limit_name: bool,
}

struct HostedProvider<F> {
    format: F,
    model: HostedModel,
    endpoint: ModelEndpoint,
    /// What the server has not refused so far.
    accepted: Mutex<RequestFeatures>,
}

pub fn provider(
    format: impl ApiFormat,
    model: &HostedModel,
    endpoint: ModelEndpoint,
) -> Arc<dyn Provider> {
    let accepted = Mutex::new(RequestFeatures {
        native_tools: true,
        schema: true,
        cache_marks: format.has_cache_marks(),
        streaming: true,
        older_limit_name: true,
    });
    Arc::new(HostedProvider { format, model: model.clone(), endpoint, accepted })
}

#[async_trait]
impl<F: ApiFormat> Provider for HostedProvider<F> {
    fn model_name(&self) -> String {
        self.model.name.clone()
    }

    fn caches_prompts(&self) -> bool {
        self.format.caches_prompts()
    }

    async fn complete(&self, call: &ProviderCall<'_>) -> Result<Completion, Failure> {
        // Each round does without at least one more feature, so this ends.
        loop {
            let mut features = *self.accepted.lock();
            features.streaming &= call.on_text.is_some() || self.format.always_streams();
            let conversation = Conversation::of(call.prompt, features);
            let used = RequestFeatures {
                native_tools: !conversation.tools.is_empty(),
                schema: conversation.schema.is_some(),
                cache_marks: conversation.cache_key.is_some(),
                ..features
            };
            let failed = match self.ask(&conversation, used, call).await {
                Ok(completion) => {
                    return completion.ensure_prompt_was_read(call.prompt).map(|()| completion);
                }
                Err(failed) => failed,
            };
            let Some(what) = self.accepted.lock().give_up_one_of(used, &failed) else {
                return Err(failed.failure);
            };
            (call.on_wait)(format!("The server refused {what}; asking again without"));
        }
    }
}

impl<F: ApiFormat> HostedProvider<F> {
    async fn ask(
        &self,
        conversation: &Conversation<'_>,
        features: RequestFeatures,
        call: &ProviderCall<'_>,
    ) -> Result<Completion, FailedRequest> {
        let mut request = self.format.request(&self.model, conversation, features);
        merge(&mut request.body, &self.model.extra_body);
        let mut so_far = Completion::default();
        for _ in 0..MAX_CONTINUATIONS {
            let reply = self.endpoint.post(&request, &self.format, call).await?;
            let mut completion = self.format.read(&reply);
            completion.text.insert_str(0, &so_far.text);
            completion.tokens.add(so_far.tokens);
            so_far = completion;
            let Some(continuation) = self.format.continuation(&reply) else { break };
            merge(&mut request.body, &continuation);
        }
        Ok(so_far)
    }
}

impl RequestFeatures {
    /// Turns off the feature of `used` that the server's complaint names. If it names none, turns off
    /// all that could be the cause. Returns what that was, or `None` if doing without cannot help.
    fn give_up_one_of(&mut self, used: Self, failed: &FailedRequest) -> Option<&'static str> {
        let complaint = failed.complaint.as_deref()?.to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        if used.older_limit_name && names(&["max_completion_tokens"]) {
            self.older_limit_name = false;
            Some("max_tokens")
        } else if used.schema
            && names(&["schema", "response_format", "output_config", "mime", "grammar"])
        {
            self.schema = false;
            Some("the answer's schema")
        } else if used.cache_marks && names(&["cache", "session_id"]) {
            self.cache_marks = false;
            Some("cache marks")
        } else if used.native_tools && names(&["tool", "function"]) {
            self.native_tools = false;
            Some("native tools")
        } else if used.streaming && names(&["stream"]) {
            self.streaming = false;
            Some("streaming")
        } else if failed.is_about_the_request
            && (used.schema || used.cache_marks || used.native_tools)
        {
            self.schema &= !used.schema;
            self.cache_marks &= !used.cache_marks;
            self.native_tools &= !used.native_tools;
            Some("the request's optional parts")
        } else if failed.is_about_the_request && used.streaming {
            self.streaming = false;
            Some("streaming")
        } else {
            None
        }
    }
}

/// Puts `extra` into `body`. Tables merge at any depth, and anything else replaces what was there.
fn merge(body: &mut Value, extra: &Map<String, Value>) {
    for (key, value) in extra {
        match (member(body, key), value) {
            (inner @ Value::Object(_), Value::Object(extra)) => merge(inner, extra),
            (inner, _) => *inner = value.clone(),
        }
    }
}
