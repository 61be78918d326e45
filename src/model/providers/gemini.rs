//! The Gemini API.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::endpoint::{ApiRequest, ModelEndpoint};
use super::hosted::{self, ApiFormat, RequestFeatures};
use super::stream_events::{copy_members, element, elements, member, push};
use super::{Completion, Provider, StopCause};
use crate::config::HostedModel;
use crate::env::Environment;
use crate::model::conversation::{Conversation, Message, NativeResult};
use crate::model::tools::ToolCall;
use crate::model::{Failure, TokenCounts, Tool};
use crate::text::{self, WordList};

const BLOCKS: WordList = WordList("SAFETY RECITATION BLOCKLIST PROHIBITED_CONTENT SPII");

struct GeminiFormat;

pub fn connect(model: &HostedModel, env: &Environment) -> Result<Arc<dyn Provider>, Failure> {
    let endpoint =
        ModelEndpoint::new(&model.url, "GEMINI_API_KEY", env).with_key("x-goog-api-key", "")?;
    Ok(hosted::provider(GeminiFormat, model, endpoint))
}

impl ApiFormat for GeminiFormat {
    fn has_cache_marks(&self) -> bool {
        false
    }

    fn caches_prompts(&self) -> bool {
        true
    }

    fn request(
        &self,
        model: &HostedModel,
        conversation: &Conversation<'_>,
        features: RequestFeatures,
    ) -> ApiRequest {
        let mut body = json!({
            "systemInstruction": {"parts": [{"text": conversation.system}]},
            "contents": conversation.messages.iter().map(content).collect::<Value>(),
        });
        if features.native_tools {
            let declarations: Value = conversation.tools.iter().map(declaration).collect();
            body["tools"] = json!([{"functionDeclarations": declarations}]);
            if !conversation.may_call_tools {
                body["toolConfig"] = json!({"functionCallingConfig": {"mode": "NONE"}});
            }
        }
        if let Some(schema) = conversation.schema {
            body["generationConfig"] =
                json!({"responseMimeType": "application/json", "responseJsonSchema": schema});
        }
        if let Some(limit) = model.max_output_tokens {
            body["generationConfig"]["maxOutputTokens"] = limit.into();
        }
        let method =
            if features.streaming { "streamGenerateContent?alt=sse" } else { "generateContent" };
        let name = text::url_path(model.name.trim_start_matches("models/"));
        ApiRequest { path: format!("models/{name}:{method}"), body }
    }

    fn add_event(&self, reply: &mut Value, event: &Value) -> String {
        copy_members(reply, event, &["usageMetadata", "promptFeedback"]);
        let new = &event["candidates"][0];
        let candidate = element(member(reply, "candidates"), 0);
        copy_members(candidate, new, &["finishReason", "continuationToken"]);
        for part in elements(&new["content"]["parts"]) {
            push(member(member(candidate, "content"), "parts"), part.clone());
        }
        text_of(new)
    }

    fn read(&self, reply: &Value) -> Completion {
        let candidate = &reply["candidates"][0];
        let parts = &candidate["content"]["parts"];
        let calls =
            elements(parts).map(|part| &part["functionCall"]).filter(|call| call.is_object());
        let count = |name: &str| reply["usageMetadata"][name].as_u64();
        let written = count("candidatesTokenCount").into_iter().chain(count("thoughtsTokenCount"));
        let stopped = stop_cause(reply);
        let mut text = text_of(candidate);
        // What the model wrote in a call that could not be read is only here.
        if stopped == Some(StopCause::BrokenToolCall) {
            text += candidate["finishMessage"].as_str().unwrap_or_default();
        }
        Completion {
            text,
            calls: calls
                .map(|call| ToolCall::native(call["id"].as_str(), &call["name"], &call["args"]))
                .collect(),
            native: Some(json!({"role": "model", "parts": parts})),
            stopped,
            tokens: TokenCounts {
                input: count("promptTokenCount"),
                cached: count("cachedContentTokenCount"),
                output: written.reduce(u64::saturating_add),
                cost: None,
            },
        }
    }

    fn continuation(&self, reply: &Value) -> Option<Map<String, Value>> {
        let candidate = &reply["candidates"][0];
        let token = candidate.get("continuationToken")?.clone();
        (candidate["finishReason"] == "CONTINUATION")
            .then(|| Map::from_iter([("continuationToken".into(), token)]))
    }
}

fn stop_cause(reply: &Value) -> Option<StopCause> {
    if let Some(block) = reply["promptFeedback"]["blockReason"].as_str() {
        return Some(StopCause::Refused(format!("the prompt, for {block}")));
    }
    Some(match reply["candidates"][0]["finishReason"].as_str() {
        Some("STOP") => return None,
        Some("MAX_TOKENS" | "CONTINUATION") => StopCause::OutputLimit,
        Some("UNEXPECTED_TOOL_CALL" | "MALFORMED_FUNCTION_CALL") => StopCause::BrokenToolCall,
        Some(block) if BLOCKS.has(block) => StopCause::Refused(block.into()),
        Some(reason) => StopCause::Other(reason.into()),
        None => StopCause::BrokenOff,
    })
}

fn text_of(candidate: &Value) -> String {
    let spoken = elements(&candidate["content"]["parts"]).filter(|part| part["thought"] != true);
    spoken.filter_map(|part| part["text"].as_str()).collect()
}

fn content(message: &Message<'_>) -> Value {
    match message {
        Message::User(user) => {
            let texts = user.blocks.iter().map(|block| json!({"text": block.text}));
            let parts: Value = user.results.iter().map(function_response).chain(texts).collect();
            json!({"role": "user", "parts": parts})
        }
        Message::Assistant(text) => json!({"role": "model", "parts": [{"text": text}]}),
        Message::NativeAssistant(content) => (*content).clone(),
    }
}

fn function_response(result: &NativeResult<'_>) -> Value {
    let key = if result.is_error { "error" } else { "output" };
    let mut response = json!({"name": result.tool_name, "response": {key: result.content.text}});
    if let Some(id) = result.id {
        response["id"] = id.into();
    }
    json!({"functionResponse": response})
}

fn declaration(tool: &Tool) -> Value {
    json!({"name": tool.name(), "description": tool.description(), "parametersJsonSchema": tool.parameters()})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_gemini_events() {
        let events = r#"{"candidates": [{"content": {"parts": [{"text": "Hi"}, {"functionCall": {"name": "a", "args": {}}}]}}]}
            {"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 9, "thoughtsTokenCount": 2}}"#;
        super::super::hosted::fuzz_events(&GeminiFormat, events);
    }
}
