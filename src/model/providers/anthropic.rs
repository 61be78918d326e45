//! Anthropic's Messages API.

use std::sync::Arc;

use serde_json::{Value, json};

use super::endpoint::{ApiRequest, ModelEndpoint};
use super::hosted::{self, ApiFormat, RequestFeatures};
use super::stream_events::{append, copy_members, element, elements, index_in, member};
use super::{Completion, Provider, StopCause};
use crate::config::HostedModel;
use crate::env::Environment;
use crate::model::conversation::{Conversation, Message, NativeResult, TextBlock};
use crate::model::tools::ToolCall;
use crate::model::{Failure, TokenCounts, Tool};

const API_VERSION: &str = "2026-10-21";

/// The API requires a limit, and a model's thinking counts against it.
const DEFAULT_OUTPUT_TOKENS: usize = 32_000;

const INPUT_COUNTS: [&str; 3] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

struct MessagesFormat;

pub fn connect(model: &HostedModel, env: &Environment) -> Result<Arc<dyn Provider>, Failure> {
    let endpoint = ModelEndpoint::new(&model.url, "ANTHROPIC_API_KEY", env)
        .with_key("x-api-key", "")?
        .with_header("anthropic-version", API_VERSION)?;
    Ok(hosted::provider(MessagesFormat, model, endpoint))
}

impl ApiFormat for MessagesFormat {
    fn has_cache_marks(&self) -> bool {
        true
    }

    /// A long reply that is not streamed outlasts the API's idle connection.
    fn always_streams(&self) -> bool {
        true
    }

    fn request(
        &self,
        model: &HostedModel,
        conversation: &Conversation<'_>,
        features: RequestFeatures,
    ) -> ApiRequest {
        let mut body = json!({
            "model": model.name,
            "max_tokens": model.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS),
            "system": conversation.system,
            "messages": conversation.messages.iter().map(message).collect::<Value>(),
        });
        if features.native_tools {
            body["tools"] = conversation.tools.iter().map(declaration).collect();
            if !conversation.may_call_tools {
                body["tool_choice"] = json!({"type": "none"});
            }
        }
        if let Some(schema) = conversation.schema {
            body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
        }
        if features.streaming {
            body["stream"] = true.into();
        }
        ApiRequest { path: "messages".into(), body }
    }

    fn add_event(&self, reply: &mut Value, event: &Value) -> String {
        let delta = &event["delta"];
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => *reply = event["message"].clone(),
            "content_block_start" => *block_of(reply, event) = event["content_block"].clone(),
            "content_block_delta" => {
                let block = block_of(reply, event);
                for key in ["text", "thinking", "signature", "partial_json"] {
                    if delta[key].is_string() {
                        append(member(block, key), &delta[key]);
                    }
                }
                return delta["text"].as_str().unwrap_or_default().into();
            }
            "content_block_stop" => {
                let block = block_of(reply, event);
                let written =
                    block.as_object_mut().and_then(|block| block.shift_remove("partial_json"));
                if let Some(text) =
                    written.as_ref().and_then(Value::as_str).filter(|text| !text.is_empty())
                {
                    // Broken input is kept, since it may hold a finding, in an object as the API requires.
                    *member(block, "input") =
                        serde_json::from_str(text).unwrap_or_else(|_| json!({"unreadable": text}));
                }
            }
            "message_delta" => {
                copy_members(reply, delta, &["stop_reason", "stop_details"]);
                copy_members(member(reply, "usage"), &event["usage"], &INPUT_COUNTS);
                copy_members(member(reply, "usage"), &event["usage"], &["output_tokens"]);
            }
            _ => {}
        }
        String::new()
    }

    fn read(&self, reply: &Value) -> Completion {
        let blocks = |kind: &'static str| {
            elements(&reply["content"]).filter(move |block| block["type"] == kind)
        };
        let call =
            |block: &Value| ToolCall::native(block["id"].as_str(), &block["name"], &block["input"]);
        let calls: Vec<ToolCall> = blocks("tool_use").map(call).collect();
        Completion {
            text: blocks("text").filter_map(|block| block["text"].as_str()).collect(),
            stopped: stop_cause(reply, !calls.is_empty()),
            native: Some(json!({"role": "assistant", "content": reply["content"]})),
            tokens: tokens(&reply["usage"]),
            calls,
        }
    }
}

/// The counts in a `usage`, whose `input_tokens` is only the part that is in no cache.
pub fn tokens(usage: &Value) -> TokenCounts {
    TokenCounts {
        input: INPUT_COUNTS
            .iter()
            .filter_map(|name| usage[name].as_u64())
            .reduce(u64::saturating_add),
        cached: usage["cache_read_input_tokens"].as_u64(),
        output: usage["output_tokens"].as_u64(),
        cost: None,
    }
}

pub fn stop_cause(reply: &Value, has_calls: bool) -> Option<StopCause> {
    Some(match reply["stop_reason"].as_str() {
        Some("end_turn" | "stop_sequence") => return None,
        Some("tool_use") if has_calls => return None,
        Some("max_tokens" | "model_context_window_exceeded") => StopCause::OutputLimit,
        Some("refusal") => {
            let details =
                ["category", "explanation"].map(|key| reply["stop_details"][key].as_str());
            StopCause::Refused(
                ["refusal"]
                    .into_iter()
                    .chain(details.into_iter().flatten())
                    .collect::<Vec<_>>()
                    .join(", "),
            )
        }
        Some(reason) => StopCause::Other(reason.into()),
        None => StopCause::BrokenOff,
    })
}

fn block_of<'a>(reply: &'a mut Value, event: &Value) -> &'a mut Value {
    element(member(reply, "content"), index_in(event))
}

fn message(message: &Message<'_>) -> Value {
    match message {
        Message::User(user) => {
            let texts = user
                .blocks
                .iter()
                .map(|block| marked(json!({"type": "text", "text": block.text}), block));
            let content: Value = user.results.iter().map(tool_result).chain(texts).collect();
            json!({"role": "user", "content": content})
        }
        Message::Assistant(text) => json!({"role": "assistant", "content": text}),
        Message::NativeAssistant(message) => (*message).clone(),
    }
}

fn tool_result(NativeResult { id, is_error, content, .. }: &NativeResult<'_>) -> Value {
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": content.text, "is_error": is_error});
    marked(result, content)
}

fn marked(mut block: Value, text: &TextBlock) -> Value {
    if text.is_marked {
        block["cache_control"] = json!({"type": "ephemeral"});
    }
    block
}

fn declaration(tool: &Tool) -> Value {
    json!({"name": tool.name(), "description": tool.description(), "input_schema": tool.parameters()})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_anthropic_events() {
        let events = r#"{"type": "message_start", "message": {"usage": {"input_tokens": 9}}}
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hi"}}
            {"type": "content_block_start", "index": 1, "content_block": {"type": "tool_use", "name": "a"}}
            {"type": "content_block_delta", "index": 1, "delta": {"type": "input_json_delta", "partial_json": "{}"}}
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 2}}"#;
        super::super::hosted::fuzz_events(&MessagesFormat, events);
    }
}
