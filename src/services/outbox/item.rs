//! What clients are told of a write.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::pull::{DeliveryState, GithubWrite, OutgoingWrite, Target, WriteKind};

#[derive(Debug, Serialize, JsonSchema)]
pub struct WriteReply {
    /// GitHub has it.
    pub okay: bool,
    pub state: DeliveryState,
    pub url: String,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OutboxItem {
    id: String,
    pub target: String,
    kind: WriteKind,
    summary: String,
    body: String,
    state: DeliveryState,
    message: String,
    #[schemars(with = "crate::text::TimeText")]
    created_at: Timestamp,
}

impl WriteReply {
    pub fn of(item: &OutgoingWrite) -> Self {
        let url = if let GithubWrite::Review(order) = &item.write {
            order.url.clone()
        } else {
            String::new()
        };
        Self {
            okay: item.state == DeliveryState::Sent,
            state: item.state,
            url,
            message: item.message.clone(),
        }
    }
}

impl OutboxItem {
    pub fn new(target: &Target, item: OutgoingWrite) -> Self {
        let OutgoingWrite { id, state, message, write, created_at, .. } = item;
        Self {
            id: id.to_string(),
            target: target.to_string(),
            kind: WriteKind::from(&write),
            summary: write.summary(),
            body: write.body().into(),
            state,
            message,
            created_at,
        }
    }
}
