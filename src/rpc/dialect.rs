//! Between what clients send and the strict JSON-RPC 2.0 that jsonrpsee takes.

use std::sync::Arc;

use futures_util::future::join_all;
use jsonrpsee::Methods;
use jsonrpsee::types::error::{
    INTERNAL_ERROR_CODE, INVALID_REQUEST_CODE, METHOD_NOT_FOUND_CODE, PARSE_ERROR_CODE,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::framing::Frame;
use crate::app::Event;
use crate::error::Error;
use crate::text;
use crate::turns::{KeyedPermit, KeyedSemaphore};

const MAX_BATCH: usize = 100;

/// A parsed value takes many times the room of its text.
const MAX_VALUES: usize = 200_000;

/// A reply can be megabytes, so a flood of one request must not have all its replies in memory at once.
const ALIKE_AT_ONCE: usize = 4;

/// The queues of requests that have the same method and the same target. Batches share one queue.
pub type RequestTurns = KeyedSemaphore<String, ALIKE_AT_ONCE>;

/// A message for the client. A reply keeps its request's turn until it has been written.
pub struct OutboundMessage {
    pub text: String,
    _turn: Option<KeyedPermit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Standard,
    /// That of Go's `net/rpc/jsonrpc`, which the program `code-review-server` speaks.
    Older,
}

/// Kept as text, since a result can be megabytes that need no second parse.
#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Value>,
}

/// The result as JSON text, or an error object.
type Outcome = Result<String, Value>;

impl Dialect {
    pub fn is_spoken_in(self, frame: &Frame) -> bool {
        parse(frame).is_ok_and(|message| Self::of(message.get(0).unwrap_or(&message)) == self)
    }

    fn of(message: &Value) -> Self {
        if message["method"].is_string() && message.get("jsonrpc").is_none() {
            Self::Older
        } else {
            Self::Standard
        }
    }

    fn reply(self, id: &Value, outcome: Outcome) -> String {
        match (self, outcome) {
            (Self::Standard, Ok(result)) => {
                format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
            }
            (Self::Standard, Err(error)) => {
                json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string()
            }
            (Self::Older, Ok(result)) => format!(r#"{{"id":{id},"result":{result},"error":null}}"#),
            (Self::Older, Err(error)) => {
                json!({"id": id, "result": null, "error": error["message"]}).to_string()
            }
        }
    }
}

pub fn notification(event: &Event) -> OutboundMessage {
    let mut message = json!(event);
    message["jsonrpc"] = "2.0".into();
    OutboundMessage { text: message.to_string(), _turn: None }
}

/// The reply to a message or a batch. A notification has none.
pub async fn answer(
    methods: Arc<Methods>,
    turns: &RequestTurns,
    frame: Frame,
) -> Option<OutboundMessage> {
    let message = parse(&frame);
    let turn = turns.take(message.as_ref().map(queue_of).unwrap_or_default()).await;
    let text = reply_to(methods, message).await?;
    Some(OutboundMessage { text, _turn: Some(turn) })
}

fn queue_of(message: &Value) -> String {
    let params = params_of(message).unwrap_or(&Value::Null);
    let target = ["Target", "Owner", "Repo", "Number"].map(|name| &params[name]);
    json!([message["method"], target]).to_string()
}

fn params_of(message: &Value) -> Option<&Value> {
    let params = match &message["params"] {
        Value::Array(params) if params.len() <= 1 => params.first(),
        params => Some(params),
    };
    params.filter(|params| !params.is_null())
}

async fn reply_to(methods: Arc<Methods>, message: Result<Value, String>) -> Option<String> {
    match message {
        Err(why) => Some(Dialect::Standard.reply(&Value::Null, refusal(PARSE_ERROR_CODE, &why))),
        Ok(Value::Array(batch)) if batch.len() > MAX_BATCH => Some(Dialect::Standard.reply(
            &Value::Null,
            refusal(INVALID_REQUEST_CODE, "The batch has over 100 requests; send smaller ones."),
        )),
        Ok(Value::Array(batch)) if !batch.is_empty() => {
            let replies = join_all(
                batch.into_iter().map(|message| answer_one(Arc::clone(&methods), message)),
            )
            .await;
            let replies: Vec<String> = replies.into_iter().flatten().collect();
            (!replies.is_empty()).then(|| format!("[{}]", replies.join(",")))
        }
        Ok(message) => answer_one(methods, message).await,
    }
}

fn parse(frame: &Frame) -> Result<Value, String> {
    let message = frame.as_ref().map_err(|why| *why)?;
    if message.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() > MAX_VALUES {
        return Err("The message has over 200,000 commas and brackets; send smaller ones.".into());
    }
    serde_json::from_slice(message)
        .map_err(|why| format!("The message is not JSON ({why}); send one object."))
}

async fn answer_one(methods: Arc<Methods>, message: Value) -> Option<String> {
    let dialect = Dialect::of(&message);
    let id = message.get("id");
    let has_valid_id = id.is_none_or(|id| id.is_string() || id.is_number() || id.is_null());
    let Some(method) = message["method"].as_str().filter(|_| has_valid_id) else {
        let why = "That is not a request; send an object with a method, params and an id.";
        return Some(dialect.reply(
            id.filter(|_| has_valid_id).unwrap_or(&Value::Null),
            refusal(INVALID_REQUEST_CODE, why),
        ));
    };
    let params = params_of(&message).cloned().unwrap_or_else(|| json!({}));
    let outcome = call(methods, method.strip_prefix("RPCHandler.").unwrap_or(method), params).await;
    id.map(|id| dialect.reply(id, outcome))
}

async fn call(methods: Arc<Methods>, method: &str, params: Value) -> Outcome {
    if methods.method(method).is_none() {
        let nearest = text::nearest(method, methods.method_names()).unwrap_or_default();
        return refusal(
            METHOD_NOT_FOUND_CODE,
            &format!("There is no method {}; the nearest is {nearest}.", text::excerpt(method, 60)),
        );
    }
    tracing::debug!("{method}");
    // With an id of ours, since jsonrpsee refuses notifications and some valid ids.
    let request =
        json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}).to_string();
    // In a task of its own, so that a panic still gets a reply.
    let handled = tokio::spawn(async move {
        methods.raw_json_request(&request, 1).await.map(|(response, _)| response)
    })
    .await;
    let internal = |why: String| json!({"code": INTERNAL_ERROR_CODE, "message": Error::internal(why).to_string(), "data": {"kind": "internal"}});
    let response = handled
        .map_err(|why| internal(why.to_string()))?
        .map_err(|why| internal(why.to_string()))?;
    let Response { result, error } =
        serde_json::from_str(response.get()).map_err(|why| internal(why.to_string()))?;
    error.map_or_else(|| Ok(result.map_or("null", RawValue::get).to_owned()), Err)
}

fn refusal(code: i32, message: &str) -> Outcome {
    Err(json!({"code": code, "message": message, "data": {"kind": "usage"}}))
}
