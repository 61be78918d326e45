//! What clients are told of a write.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::pull::{DeliveryState, GithubWrite, OutgoingWrite, Target, WriteKind};
use crate::rich_text::{RichText, TextContext};

/// The outcome of a write that was put in the outbox and tried at once.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WriteReply {
    /// Whether GitHub has the write or, for local work, it is stored.
    pub okay: bool,
    /// `sent`, or `queued` if the write has to wait.
    pub state: DeliveryState,
    /// The web page of the review or the comment that was made, or empty.
    pub url: String,
    /// Why the write waits, why the resolve that follows a reply is not done, or why an agent may miss
    /// a round. Otherwise empty.
    pub message: String,
}

/// A write that waits in the outbox, or that was stopped.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OutboxItem {
    /// The id that `CancelOutbox` takes.
    id: String,
    /// The canonical target.
    pub target: String,
    kind: WriteKind,
    /// The write in one line, ready to show.
    summary: String,
    /// The text that the write carries, or empty.
    body: String,
    /// The `body`, parsed.
    rendered: RichText,
    /// The thread that a `reply` is for. Null for any other kind.
    thread_id: Option<String>,
    /// `queued`, `withdrawing` or `stopped`.
    state: DeliveryState,
    /// Why the write waits or was stopped, or empty.
    message: String,
    /// When the write was put in the outbox.
    #[schemars(with = "crate::text::TimeText")]
    created_at: Timestamp,
}

impl WriteReply {
    /// The reply to a write about local work, which is done once it is stored.
    pub fn stored() -> Self {
        Self { okay: true, state: DeliveryState::Sent, url: String::new(), message: String::new() }
    }

    pub fn of(item: &OutgoingWrite) -> Self {
        let url = if let GithubWrite::Review(review) = &item.write {
            review.url.clone()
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
            thread_id: match &write {
                GithubWrite::Reply { thread, .. } => Some(thread.clone()),
                _ => None,
            },
            body: write.body().into(),
            rendered: TextContext::of(target).render(write.body()),
            state,
            message,
            created_at,
        }
    }
}
