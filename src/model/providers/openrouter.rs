//! OpenRouter: chat completions, with its own marks for caching and its own routing.

use std::sync::Arc;

use serde_json::{Value, json};

use super::endpoint::{ApiRequest, ModelEndpoint};
use super::hosted::{self, ApiFormat, RequestFeatures};
use super::{Completion, Provider, openai};
use crate::config::HostedModel;
use crate::env::Environment;
use crate::model::Failure;
use crate::model::conversation::Conversation;

/// With no limit, OpenRouter checks the balance against the most that the model could write, and
/// refuses a user who has little.
const DEFAULT_OUTPUT_TOKENS: usize = 24_000;

struct OpenRouterFormat;

pub fn connect(model: &HostedModel, env: &Environment) -> Result<Arc<dyn Provider>, Failure> {
    let endpoint = ModelEndpoint::new(&model.url, "OPENROUTER_API_KEY", env)
        .with_key("authorization", "Bearer ")?
        .with_header("x-title", "code-review-server")?;
    Ok(hosted::provider(OpenRouterFormat, model, endpoint))
}

impl ApiFormat for OpenRouterFormat {
    fn has_cache_marks(&self) -> bool {
        true
    }

    fn request(
        &self,
        model: &HostedModel,
        conversation: &Conversation<'_>,
        features: RequestFeatures,
    ) -> ApiRequest {
        let mark = ("cache_control", json!({"type": "ephemeral"}));
        let mut request = openai::request(model, conversation, features, &mark);
        let body = &mut request.body;
        let limit_name =
            if features.older_limit_name { "max_tokens" } else { "max_completion_tokens" };
        body[limit_name] = model.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS).into();
        if let Some(key) = &conversation.cache_key {
            // A cache belongs to one host of the model, and this keeps the requests on it.
            body["session_id"] = json!(key);
        }
        if conversation.schema.is_some() {
            body["provider"] = json!({"require_parameters": true});
        }
        request
    }

    fn add_event(&self, reply: &mut Value, event: &Value) -> String {
        openai::add_event(reply, event)
    }

    fn read(&self, reply: &Value) -> Completion {
        openai::read(reply)
    }
}
