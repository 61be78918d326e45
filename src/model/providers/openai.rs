//! Chat completions, as OpenAI and every server that is compatible with it speak them.

use std::sync::Arc;

use serde_json::{Value, json};

use super::endpoint::{ApiRequest, ModelEndpoint};
use super::hosted::{self, ApiFormat, RequestFeatures};
use super::stream_events::{append, copy_members, element, elements, index_in, member, push};
use super::{Completion, Provider, StopCause};
use crate::config::HostedModel;
use crate::env::Environment;
use crate::model::conversation::{Conversation, Message, TextBlock};
use crate::model::tools::ToolCall;
use crate::model::{Failure, TokenCounts, Tool};
use crate::text::WordList;

const KEY_VARIABLE: &str = "OPENAI_API_KEY";

/// The reasons for stopping that mean a whole answer. Many servers pass on their model's own word.
const NORMAL_ENDS: WordList =
    WordList("stop eos eos_token end end_turn stop_sequence complete completed");
const CUT_ENDS: WordList = WordList("length max_tokens model_length");

struct ChatFormat {
    /// Whether the server is OpenAI's own. Another may refuse the fields that only OpenAI has.
    is_openai: bool,
}

/// A member to add to a text part, which asks for the request to be cached up to there.
pub type CacheMark = (&'static str, Value);

/// The key is optional, since a server on one's own machine usually needs none.
pub fn connect(model: &HostedModel, env: &Environment) -> Result<Arc<dyn Provider>, Failure> {
    let mut endpoint = ModelEndpoint::new(&model.url, KEY_VARIABLE, env);
    if env.get(KEY_VARIABLE).is_some() {
        endpoint = endpoint.with_key("authorization", "Bearer ")?;
    }
    let is_openai = model.url.domain().is_some_and(|host| host.ends_with("api.openai.com"));
    Ok(hosted::provider(ChatFormat { is_openai }, model, endpoint))
}

impl ApiFormat for ChatFormat {
    fn has_cache_marks(&self) -> bool {
        self.is_openai
    }

    fn request(
        &self,
        model: &HostedModel,
        conversation: &Conversation<'_>,
        features: RequestFeatures,
    ) -> ApiRequest {
        let mark = ("prompt_cache_breakpoint", json!({"mode": "explicit"}));
        let mut request = request(model, conversation, features, &mark);
        let body = &mut request.body;
        if let Some(limit) = model.max_output_tokens {
            let is_older = features.older_limit_name && !self.is_openai;
            body[if is_older { "max_tokens" } else { "max_completion_tokens" }] = limit.into();
        }
        if let Some(key) = &conversation.cache_key {
            body["prompt_cache_key"] = json!(key);
            body["prompt_cache_options"] = json!({"mode": "explicit"});
        }
        if self.is_openai {
            // Without this, the project's setting decides whether OpenAI keeps the code.
            body["store"] = false.into();
        }
        request
    }

    fn add_event(&self, reply: &mut Value, event: &Value) -> String {
        add_event(reply, event)
    }

    fn read(&self, reply: &Value) -> Completion {
        read(reply)
    }
}

/// What every server takes. It sets no sampling, which some models refuse.
pub fn request(
    model: &HostedModel,
    conversation: &Conversation<'_>,
    features: RequestFeatures,
    mark: &CacheMark,
) -> ApiRequest {
    let system = json!({"role": "system", "content": conversation.system});
    let turns = conversation.messages.iter().flat_map(|message| messages(message, mark));
    let messages: Value = [system].into_iter().chain(turns).collect();
    let mut body = json!({"model": model.name, "messages": messages});
    if features.native_tools {
        body["tools"] = conversation.tools.iter().map(declaration).collect();
        if !conversation.may_call_tools {
            body["tool_choice"] = "none".into();
        }
    }
    if let Some(schema) = conversation.schema {
        let json_schema = json!({"name": "answer", "strict": true, "schema": schema});
        body["response_format"] = json!({"type": "json_schema", "json_schema": json_schema});
    }
    if features.streaming {
        body["stream"] = true.into();
        body["stream_options"] = json!({"include_usage": true});
    }
    ApiRequest { path: "chat/completions".into(), body }
}

pub fn add_event(reply: &mut Value, event: &Value) -> String {
    copy_members(reply, event, &["usage"]);
    let delta = &event["choices"][0]["delta"];
    let choice = element(member(reply, "choices"), 0);
    copy_members(choice, &event["choices"][0], &["finish_reason"]);
    let message = member(choice, "message");
    *member(message, "role") = "assistant".into();
    for key in ["content", "refusal", "reasoning_content"] {
        if delta[key].is_string() {
            append(member(message, key), &delta[key]);
        }
    }
    for detail in elements(&delta["reasoning_details"]) {
        push(member(message, "reasoning_details"), detail.clone());
    }
    for piece in elements(&delta["tool_calls"]) {
        let calls = member(message, "tool_calls");
        let call = element(calls, position_of(piece, calls));
        *member(call, "type") = "function".into();
        if piece["id"].as_str().is_some_and(|id| !id.is_empty()) {
            copy_members(call, piece, &["id", "extra_content"]);
        }
        for key in ["name", "arguments"] {
            append(member(member(call, "function"), key), &piece["function"][key]);
        }
    }
    delta["content"].as_str().unwrap_or_default().into()
}

/// Where among `calls` a streamed piece of one belongs. Some servers give every call the index 0, and
/// tell them apart only by a new id that comes with a name.
fn position_of(piece: &Value, calls: &Value) -> usize {
    let is_given = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
    let known =
        elements(calls).position(|call| is_given(&piece["id"]) && call["id"] == piece["id"]);
    let begins_a_call = is_given(&piece["id"]) && is_given(&piece["function"]["name"]);
    known.unwrap_or(if begins_a_call { elements(calls).count() } else { index_in(piece) })
}

pub fn read(reply: &Value) -> Completion {
    let choice = &reply["choices"][0];
    let message = &choice["message"];
    let usage = &reply["usage"];
    let calls: Vec<ToolCall> = elements(&message["tool_calls"]).map(tool_call).collect();
    Completion {
        text: match &message["content"] {
            Value::Array(parts) => {
                let spoken = parts.iter().filter(|part| part["type"] == "text");
                spoken.filter_map(|part| part["text"].as_str()).collect()
            }
            content => content.as_str().unwrap_or_default().to_owned(),
        },
        stopped: stop_cause(choice, !calls.is_empty()),
        native: Some(message.clone()),
        tokens: TokenCounts {
            input: usage["prompt_tokens"].as_u64(),
            cached: usage["prompt_tokens_details"]["cached_tokens"].as_u64(),
            output: usage["completion_tokens"].as_u64(),
            cost: usage["cost"].as_f64(),
        },
        calls,
    }
}

fn stop_cause(choice: &Value, has_calls: bool) -> Option<StopCause> {
    if let Some(refusal) =
        choice["message"]["refusal"].as_str().filter(|refusal| !refusal.is_empty())
    {
        return Some(StopCause::Refused(refusal.into()));
    }
    Some(match choice["finish_reason"].as_str() {
        Some(reason) if NORMAL_ENDS.has_in_any_case(reason) => return None,
        Some("tool_calls") if has_calls => return None,
        Some("tool_calls") => StopCause::BrokenToolCall,
        Some(reason) if CUT_ENDS.has_in_any_case(reason) => StopCause::OutputLimit,
        Some(reason @ "content_filter") => StopCause::Refused(reason.into()),
        Some(reason) => StopCause::Other(reason.into()),
        None => StopCause::BrokenOff,
    })
}

fn tool_call(call: &Value) -> ToolCall {
    let function = &call["function"];
    // The arguments are JSON inside a string.
    let parsed: Option<Value> =
        function["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok());
    ToolCall::native(
        call["id"].as_str(),
        &function["name"],
        parsed.as_ref().unwrap_or(&function["arguments"]),
    )
}

fn messages(message: &Message<'_>, mark: &CacheMark) -> Vec<Value> {
    match message {
        Message::User(user) => {
            let results = user.results.iter().map(|result| {
                let content = content(std::slice::from_ref(&result.content), mark);
                json!({"role": "tool", "tool_call_id": result.id.unwrap_or_default(), "content": content})
            });
            let has_text = !user.blocks.is_empty();
            let text =
                has_text.then(|| json!({"role": "user", "content": content(&user.blocks, mark)}));
            results.chain(text).collect()
        }
        Message::Assistant(text) => vec![json!({"role": "assistant", "content": text})],
        Message::NativeAssistant(message) => vec![(*message).clone()],
    }
}

/// One string, which every server takes, unless a mark needs a list of parts.
fn content(blocks: &[TextBlock], (mark_key, mark): &CacheMark) -> Value {
    if blocks.iter().all(|block| !block.is_marked) {
        return blocks.iter().map(|block| block.text.as_str()).collect::<String>().into();
    }
    let part = |block: &TextBlock| {
        let mut part = json!({"type": "text", "text": block.text});
        if block.is_marked {
            part[mark_key] = mark.clone();
        }
        part
    };
    blocks.iter().map(part).collect()
}

fn declaration(tool: &Tool) -> Value {
    let function = json!({"name": tool.name(), "description": tool.description(), "parameters": tool.parameters()});
    json!({"type": "function", "function": function})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::HostedApi;
    use crate::model::Prompt;

    #[test]
    fn only_openai_gets_the_fields_that_only_it_has() {
        let mut prompt = Prompt::new("Review it.");
        prompt.quote("diff", "1 +a");
        prompt.end_shared_part();
        prompt.remark("You are QA.");
        let model = HostedModel {
            api: HostedApi::OpenAi,
            url: "https://example.invalid".parse().unwrap(),
            name: "m".into(),
            max_output_tokens: Some(9),
            extra_body: Default::default(),
        };
        let keys = |is_openai| {
            let features = RequestFeatures {
                native_tools: false,
                schema: false,
                cache_marks: is_openai,
                streaming: false,
                older_limit_name: true,
            };
            let body = ChatFormat { is_openai }
                .request(&model, &Conversation::of(&prompt, features), features)
                .body;
            let is_marked =
                body["messages"][1]["content"][0]["prompt_cache_breakpoint"]["mode"] == "explicit";
            assert_eq!(is_marked, is_openai);
            body.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
        };
        assert_eq!(keys(false), "model messages max_tokens");
        assert_eq!(
            keys(true),
            "model messages max_completion_tokens prompt_cache_key prompt_cache_options store"
        );
    }

    #[test]
    fn fuzz_openai_events() {
        let events = r#"{"choices": [{"index": 0, "delta": {"content": "Hi"}}]}
            {"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "1", "function": {"name": "a", "arguments": "{}"}}]}}]}
            {"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}"#;
        super::super::hosted::fuzz_events(&ChatFormat { is_openai: true }, events);
    }
}
