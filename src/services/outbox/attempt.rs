//! What can come of one attempt to deliver a write.

use crate::error::{Error, ErrorKind};
use crate::pull::{OutgoingWrite, SEND_AGAIN};

/// An outbox item after one attempt to deliver it.
pub struct TriedItem {
    pub item: OutgoingWrite,
    /// The web page of what the write made, or empty.
    pub url: String,
    /// Whether the attempt did nothing, because GitHub may still apply an earlier request.
    pub was_too_early: bool,
}

/// How far one attempt to deliver a write got.
pub enum AttemptOutcome {
    /// GitHub has the write.
    Delivered(DeliveredWrite),
    /// GitHub does not have the write, and will not get it.
    Dropped(DroppedWrite),
    /// GitHub does not show the write yet, and may still apply it.
    TooEarly,
}

/// What GitHub has made of a write.
#[derive(Default)]
pub struct DeliveredWrite {
    pub id: String,
    pub url: String,
    /// The ids of the drafts that the review holds.
    pub drafts: Vec<i64>,
    /// Whether the user submitted the review in the browser, with another verdict or without some
    /// of its contents.
    pub is_altered: bool,
}

/// What is left on GitHub of a write that will not be sent. Only a review can leave anything.
#[derive(Default)]
pub struct DroppedWrite {
    /// The drafts that GitHub has in some form, and that must not be sent again.
    pub replaced_drafts: Vec<i64>,
    /// Whether the review was begun under another account, whose pending review this token cannot
    /// see.
    pub is_out_of_sight: bool,
}

impl TriedItem {
    pub fn of(item: OutgoingWrite) -> Self {
        Self { item, url: String::new(), was_too_early: false }
    }
}

/// A refusal that stops a review, and gives its drafts back.
pub fn stop(cause: &str) -> Error {
    Error::new(ErrorKind::Refused, cause, SEND_AGAIN)
}
