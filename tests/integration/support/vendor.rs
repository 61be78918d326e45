//! A hosted model on loopback, in each vendor's shapes. Like the real ones, it refuses a conversation
//! that is out of order, leaves a tool call unanswered or has lost a signature.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::{Reply, Request, Server, World};

pub const VENDORS: [&str; 4] = ["anthropic", "gemini", "openai", "openrouter"];

/// What the model does in one turn.
#[derive(Clone)]
pub enum Turn {
    Says(String),
    /// Native calls, each a tool's name and its arguments.
    Calls(Vec<(&'static str, Value)>),
    Refuses,
    /// Streams this text, and ends with no reason for stopping.
    BreaksOff(String),
    Answers(Reply),
}

pub fn says(text: impl ToString) -> Turn {
    Turn::Says(text.to_string())
}

impl World {
    /// Enables `feature` on a vendor whose model does what `script` says. `more` adds keys to its entry.
    pub fn host(
        &mut self,
        vendor: &'static str,
        feature: &str,
        more: &str,
        script: impl Fn(&Request) -> Turn + Send + Sync + 'static,
    ) -> Server {
        let server = Server::start(move |request| match fault_in(vendor, &request.json()) {
            Some(fault) => Reply::new(418, json!({"error": {"message": fault}})),
            None => reply(vendor, request, script(request)),
        });
        self.env.extend(
            ["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"]
                .map(|name| (name, "sk-0123456789".to_owned())),
        );
        let urls = ["Anthropic", "Gemini", "OpenRouter", "OpenAI"]
            .map(|name| format!("{name}URL = '{}/v1'\n", server.url))
            .concat();
        self.configure(&format!(
            "Workflows = []\nRepoLocation = '~/src'\n[AI]\n{urls}DefaultProvider = '{vendor}'\nDefaultModel = 'm'\nGeminiModel = 'g'\n\
             [[AIFeatures]]\nID = '{feature}'\nEnabled = true\n{more}"
        ));
        server
    }
}

/// A script that takes these turns in order, and the last one from then on.
pub fn in_turn(turns: Vec<Turn>) -> impl Fn(&Request) -> Turn + Send + Sync {
    let turns = Mutex::new(turns);
    move |_| {
        let mut turns = turns.lock().unwrap();
        if turns.len() > 1 { turns.remove(0) } else { turns[0].clone() }
    }
}

fn fault_in(vendor: &str, body: &Value) -> Option<&'static str> {
    let messages =
        body[if vendor == "gemini" { "contents" } else { "messages" }].as_array().unwrap();
    let text = Value::from(messages.clone()).to_string();
    let count = |word: &str| text.matches(&format!("\"{word}\"")).count();
    let (calls, results) = match vendor {
        "anthropic" => (count("tool_use"), count("tool_result")),
        "gemini" => (count("functionCall"), count("functionResponse")),
        _ => (count("arguments"), count("tool_call_id")),
    };
    let is_the_models =
        |message: &Value| message["role"] == "assistant" || message["role"] == "model";
    let faults = [
        (is_the_models(messages.last().unwrap()), "it ends with the model's turn"),
        (
            messages
                .windows(2)
                .any(|pair| pair[0]["role"] == pair[1]["role"] && pair[0]["role"] != "tool"),
            "a side speaks twice",
        ),
        (calls != results, "a call has no result"),
        (calls > 0 && body["tools"].is_null(), "a call has no declaration"),
        (calls > 0 && count("signed") == 0, "the signature is missing"),
        (count("cache_control") > 4, "too many marks"),
        (matches!(vendor, "gemini" | "openai") && text.contains("\"cache_"), "unknown field"),
        (vendor == "anthropic" && !body["max_tokens"].is_u64(), "max_tokens is required"),
    ];
    faults.into_iter().find(|(is_there, _)| *is_there).map(|(_, fault)| fault)
}

fn reply(vendor: &str, request: &Request, turn: Turn) -> Reply {
    if let Turn::Answers(reply) = turn {
        return reply;
    }
    let is_streamed =
        request.json()["stream"] == true || request.url.ends_with(":streamGenerateContent?alt=sse");
    let (whole, mut events) = match vendor {
        "anthropic" => anthropic(&turn),
        "gemini" => gemini(&turn),
        _ => chat_completion(&turn),
    };
    if !is_streamed {
        return Reply::new(200, whole);
    }
    if matches!(turn, Turn::BreaksOff(_)) {
        events.pop();
    }
    let stream: String =
        events.iter().map(|event| format!(": a comment\r\ndata: {event}\r\n\r\n")).collect();
    Reply::new(200, stream).with("Content-Type", "text/event-stream; charset=utf-8")
}

impl Turn {
    fn text(&self) -> &str {
        if let Self::Says(text) | Self::BreaksOff(text) = self { text } else { "" }
    }

    fn calls(&self) -> &[(&'static str, Value)] {
        if let Self::Calls(calls) = self { calls } else { &[] }
    }
}

/// A text in pieces of seven characters.
fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(7).map(String::from_iter).collect()
}

/// The whole reply, and the events of its stream, the last of which says why it stopped.
type ReplyForms = (Value, Vec<Value>);

fn anthropic(turn: &Turn) -> ReplyForms {
    let usage = json!({"input_tokens": 5, "cache_creation_input_tokens": null, "cache_read_input_tokens": 90_000});
    let mut events = vec![
        json!({"type": "message_start", "message": {"content": [], "usage": usage}}),
        json!({"type": "ping"}),
    ];
    let mut content = Vec::new();
    let mut add = |start: Value, key: &str, text: &str, whole: Value| {
        let index = content.len();
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.extend(pieces(text).iter().map(
            |piece| json!({"type": "content_block_delta", "index": index, "delta": {key: piece}}),
        ));
        events.push(json!({"type": "content_block_stop", "index": index}));
        content.push(whole);
    };
    let thinking =
        |signature| json!({"type": "thinking", "thinking": "Hm.", "signature": signature});
    add(thinking(""), "signature", "signed", thinking("signed"));
    if !turn.text().is_empty() {
        add(
            json!({"type": "text", "text": ""}),
            "text",
            turn.text(),
            json!({"type": "text", "text": turn.text()}),
        );
    }
    for (number, (name, arguments)) in turn.calls().iter().enumerate() {
        let call = |input: &Value| json!({"type": "tool_use", "id": format!("call{number}"), "name": name, "input": input});
        add(call(&json!({})), "partial_json", &arguments.to_string(), call(arguments));
    }
    let mut end = match turn {
        Turn::Calls(_) => json!({"stop_reason": "tool_use"}),
        Turn::Refuses => {
            json!({"stop_reason": "refusal", "stop_details": {"category": "cyber", "explanation": "Declined"}})
        }
        _ => json!({"stop_reason": "end_turn"}),
    };
    events.push(json!({"type": "message_delta", "delta": end, "usage": {"output_tokens": 9}}));
    end["content"] = content.into();
    (end, events)
}

fn gemini(turn: &Turn) -> ReplyForms {
    let mut parts = vec![json!({"text": "Hm.", "thought": true})];
    parts.extend(pieces(turn.text()).iter().map(|piece| json!({"text": piece})));
    let call = |(name, arguments): &(&str, Value)| json!({"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "signed"});
    parts.extend(turn.calls().iter().map(call));
    let finish = if matches!(turn, Turn::Refuses) { "PROHIBITED_CONTENT" } else { "STOP" };
    let usage = json!({"promptTokenCount": 90_005, "cachedContentTokenCount": 90_000, "candidatesTokenCount": 9});
    let reply = |parts: &[Value], finish: Option<&str>| json!({"candidates": [{"content": {"parts": parts}, "finishReason": finish}], "usageMetadata": usage});
    let events =
        parts.chunks(1).map(|part| reply(part, None)).chain([reply(&[], Some(finish))]).collect();
    (reply(&parts, Some(finish)), events)
}

fn chat_completion(turn: &Turn) -> ReplyForms {
    let details = json!([{"type": "reasoning.encrypted", "data": "signed"}]);
    let refusal = matches!(turn, Turn::Refuses).then_some("Declined");
    let mut deltas = vec![
        json!({"role": "assistant", "content": null, "refusal": refusal, "reasoning_details": details}),
    ];
    deltas.extend(pieces(turn.text()).iter().map(|piece| json!({"content": piece})));
    let mut calls = Vec::new();
    for (index, (name, arguments)) in turn.calls().iter().enumerate() {
        let call = |arguments: &str| json!({"index": index, "id": format!("call{index}"), "function": {"name": name, "arguments": arguments}});
        deltas.push(json!({"tool_calls": [call("")]}));
        let more = |piece: &String| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]});
        deltas.extend(pieces(&arguments.to_string()).iter().map(more));
        calls.push(call(&arguments.to_string()));
    }
    let finish = if calls.is_empty() { "stop" } else { "tool_calls" };
    let usage = json!({"prompt_tokens": 90_005, "prompt_tokens_details": {"cached_tokens": 90_000}, "completion_tokens": 9});
    let mut events: Vec<Value> =
        deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    events.push(json!({"choices": [{"delta": {}, "finish_reason": finish}], "usage": usage}));
    let message = json!({"role": "assistant", "content": turn.text(), "refusal": refusal, "reasoning_details": details, "tool_calls": calls});
    (json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage}), events)
}
