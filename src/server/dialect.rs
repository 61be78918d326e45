//! Reading JSON-RPC requests and writing their replies, in the standard dialect and the older one.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use serde::Serialize;
use serde_json::{Value, json};

use super::framing::Frame;
use crate::error::{Error, ErrorData, ErrorKind};
use crate::keyed_semaphore::{KeyedPermit, KeyedSemaphore};
use crate::protocol::{MethodCall, MethodTable};
use crate::services::events::Event;
use crate::text;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
const CALL_FAILED: i32 = -32000;

const MAX_BATCH: usize = 100;

/// A parsed value takes many times the room of its text.
const MAX_VALUES: usize = 200_000;

/// A reply can be megabytes, so a flood of one request must not have all its replies in memory at once.
const ALIKE_AT_ONCE: usize = 4;

/// Decides which requests a client may make.
#[async_trait]
pub trait RequestGuard: Send + Sync {
    async fn check(&self, method: &str, params: &Value) -> Result<(), Error>;
}

/// Answers the messages of one client.
pub struct RequestDispatcher {
    methods: Arc<MethodTable>,
    call: MethodCall,
    guard: Option<Arc<dyn RequestGuard>>,
    /// A queue for the requests that have the same method and the same target. Batches share one.
    turns: KeyedSemaphore<String, ALIKE_AT_ONCE>,
}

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

#[derive(Serialize)]
struct ErrorObject {
    code: i32,
    message: String,
    data: ErrorData,
}

/// The result as JSON text, since it can be megabytes that need no second parse.
type Outcome = Result<String, ErrorObject>;

impl RequestDispatcher {
    pub fn new(
        methods: Arc<MethodTable>,
        call: MethodCall,
        guard: Option<Arc<dyn RequestGuard>>,
    ) -> Self {
        Self { methods, call, guard, turns: KeyedSemaphore::default() }
    }

    /// The reply to a message or a batch. A notification has none.
    pub async fn answer(&self, frame: Frame) -> Option<OutboundMessage> {
        let message = parse(&frame);
        let turn = self.turns.take(message.as_ref().map(queue_of).unwrap_or_default()).await;
        let text = self.reply_to(message).await?;
        Some(OutboundMessage { text, _turn: Some(turn) })
    }

    async fn reply_to(&self, message: Result<Value, String>) -> Option<String> {
        match message {
            Err(why) => Some(Dialect::Standard.reply(&Value::Null, refusal(PARSE_ERROR, &why))),
            Ok(Value::Array(batch)) if batch.len() > MAX_BATCH => {
                let why = "The batch has over 100 requests; send smaller ones.";
                Some(Dialect::Standard.reply(&Value::Null, refusal(INVALID_REQUEST, why)))
            }
            Ok(Value::Array(batch)) if !batch.is_empty() => {
                let replies = join_all(batch.iter().map(|message| self.answer_one(message))).await;
                let replies: Vec<String> = replies.into_iter().flatten().collect();
                (!replies.is_empty()).then(|| format!("[{}]", replies.join(",")))
            }
            Ok(message) => self.answer_one(&message).await,
        }
    }

    async fn answer_one(&self, message: &Value) -> Option<String> {
        let dialect = Dialect::of(message);
        let id = message.get("id");
        let not_a_request = || {
            refusal(
                INVALID_REQUEST,
                "That is not a request; send an object with a method, params and an id.",
            )
        };
        if !id.is_none_or(|id| id.is_string() || id.is_number() || id.is_null()) {
            return Some(dialect.reply(&Value::Null, not_a_request()));
        }
        let Some(method) = message["method"].as_str() else {
            return Some(dialect.reply(id.unwrap_or(&Value::Null), not_a_request()));
        };
        let params = params_of(message).cloned().unwrap_or_else(|| json!({}));
        let outcome = self.call(method.strip_prefix("RPCHandler.").unwrap_or(method), params).await;
        id.map(|id| dialect.reply(id, outcome))
    }

    async fn call(&self, name: &str, params: Value) -> Outcome {
        let Some(method) = self.methods.find(name) else {
            let names = self.methods.methods().iter().map(|method| method.name.as_ref());
            let nearest = text::nearest(name, names).unwrap_or_default();
            let name = text::excerpt(name, 60);
            return refusal(
                METHOD_NOT_FOUND,
                &format!("There is no method {name}; the nearest is {nearest}."),
            );
        };
        tracing::debug!("{name}");
        if let Some(guard) = &self.guard {
            guard.check(name, &params).await?;
        }
        let work = self.methods.prepare(method, self.call.clone(), params)?;
        // In a task of its own, so that a panic still gets a reply.
        Ok(tokio::spawn(work).await.map_err(Error::internal)??)
    }
}

impl OutboundMessage {
    pub fn notification(event: &Event) -> Self {
        let mut message = json!(event);
        message["jsonrpc"] = "2.0".into();
        Self { text: message.to_string(), _turn: None }
    }
}

impl From<Error> for ErrorObject {
    fn from(error: Error) -> Self {
        let code = match error.kind {
            ErrorKind::Usage => INVALID_PARAMS,
            ErrorKind::Internal => INTERNAL_ERROR,
            _ => CALL_FAILED,
        };
        Self {
            code,
            message: error.to_string(),
            data: ErrorData { kind: error.kind, hint: Some(error.hint) },
        }
    }
}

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
                json!({"id": id, "result": null, "error": error.message}).to_string()
            }
        }
    }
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

fn parse(frame: &Frame) -> Result<Value, String> {
    let message = frame.as_ref().map_err(|why| *why)?;
    if message.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() > MAX_VALUES {
        return Err("The message has over 200,000 commas and brackets; send smaller ones.".into());
    }
    serde_json::from_slice(message)
        .map_err(|why| format!("The message is not JSON ({why}); send one object."))
}

fn refusal(code: i32, message: &str) -> Outcome {
    Err(ErrorObject {
        code,
        message: message.into(),
        data: ErrorData { kind: ErrorKind::Usage, hint: None },
    })
}
