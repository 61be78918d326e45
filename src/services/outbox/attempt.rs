//! What can come of one attempt to deliver a write.

use crate::error::{Error, ErrorKind};
use crate::pull::OutgoingWrite;

/// An item after a try.
pub struct TriedItem {
    pub item: OutgoingWrite,
    /// The address of what it made.
    pub url: String,
    /// Nothing was done, since GitHub may still apply an earlier request.
    pub was_too_early: bool,
}

/// How far one try of an item got.
pub enum AttemptOutcome {
    /// GitHub has it.
    Delivered(DeliveredWrite),
    /// GitHub does not have it, and will not.
    Dropped(DroppedReview),
    /// GitHub does not show it yet, and may still apply it.
    TooEarly,
}

/// What GitHub has made of a write.
#[derive(Default)]
pub struct DeliveredWrite {
    pub id: String,
    pub url: String,
    /// The drafts that it holds.
    pub drafts: Vec<i64>,
    /// The user submitted it in the browser, with another verdict or without some of it.
    pub is_altered: bool,
}

/// What is left on GitHub of a review that will not be sent.
#[derive(Default)]
pub struct DroppedReview {
    /// The drafts that GitHub has in some form, and that must not be sent again.
    pub replaced_drafts: Vec<i64>,
    /// It was begun under another account, whose pending review this token cannot see.
    pub is_out_of_sight: bool,
}

impl TriedItem {
    pub fn of(item: OutgoingWrite) -> Self {
        Self { item, url: String::new(), was_too_early: false }
    }
}

/// A refusal that stops a review, and gives its drafts back.
pub fn stop(cause: &str) -> Error {
    Error::new(ErrorKind::Refused, cause, "nothing is lost: look it over and send it again")
}
