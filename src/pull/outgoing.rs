//! What waits in the outbox, with enough of its progress to resume it without repeating a step.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::draft::is_same_text;
use super::{GithubWrite, PullChange, QueuedReview, WriteBasis};

/// One item of the outbox: a write, and how far its delivery has got.
#[derive(Debug, Clone, PartialEq)]
pub struct OutgoingWrite {
    pub id: i64,
    /// The target's key.
    pub target: String,
    pub state: DeliveryState,
    /// The reason why the write waits, or was stopped.
    pub message: String,
    /// The refusal, if the write is withdrawn because GitHub or we refused it, and not by the user.
    pub refusal: Option<String>,
    pub write: GithubWrite,
    /// What the write was decided on. `None` if crs 0.1.0 queued it.
    pub basis: Option<WriteBasis>,
    /// The time until which GitHub may still apply the last request. Set while its outcome is
    /// unknown.
    pub may_land_until: Option<Timestamp>,
    pub created_at: Timestamp,
}

/// The stage that an outbox item is at.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DeliveryState {
    /// The write waits. It is tried again with backoff, after each sync, and when a daemon starts.
    Queued,
    /// The write was taken back or refused half-way. It goes when GitHub can be asked what it has.
    Withdrawing,
    /// The write will not be sent, for the reason in `message`. `CancelOutbox` clears it.
    Stopped,
    /// GitHub has the write.
    Sent,
    /// The write was taken back.
    Cancelled,
    /// The record of a review that ended under another account than it was begun with. Clients
    /// never see it. It is withdrawn before that account's next review, which would take its
    /// comments along.
    Leftover,
}

/// A pull request's writes of one kind. Each lane has its own lock, so none waits for another.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum OutboxLane {
    Reviews,
    Comments,
    /// The writes that change the comment or the thread that has this node id.
    Post(String),
    Marks,
    Updates,
}

impl OutboxLane {
    pub fn of(write: &GithubWrite) -> Self {
        match write {
            GithubWrite::Review(_) => Self::Reviews,
            GithubWrite::Comment { .. } => Self::Comments,
            GithubWrite::View { .. } => Self::Marks,
            GithubWrite::Edit { comment, .. }
            | GithubWrite::Delete { comment }
            | GithubWrite::React { comment, .. } => Self::Post(comment.node_id.clone()),
            GithubWrite::Update { .. } => Self::Updates,
            GithubWrite::Resolve { thread, .. } | GithubWrite::Reply { thread, .. } => {
                Self::Post(thread.clone())
            }
        }
    }
}

impl OutgoingWrite {
    pub fn sent_review(&self) -> Option<&QueuedReview> {
        match &self.write {
            GithubWrite::Review(review) if self.state == DeliveryState::Sent => Some(review),
            _ => None,
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.state, DeliveryState::Queued | DeliveryState::Withdrawing)
    }

    /// Whether the item is shown to the user. Viewed marks wait in the outbox too, but are not
    /// shown, since they hold no text that anybody wrote.
    pub fn is_shown(&self) -> bool {
        !matches!(self.write, GithubWrite::View { .. })
    }

    /// Whether GitHub may hold a part of this write that sending or dropping it must reckon with.
    pub fn has_begun(&self) -> bool {
        match &self.write {
            GithubWrite::Review(review) => review.plan.is_some(),
            GithubWrite::Comment { earlier, .. } | GithubWrite::Reply { earlier, .. } => {
                earlier.is_some()
            }
            GithubWrite::View { .. } => false,
            // Nothing says whether crs 0.1.0, which recorded no basis, has tried it.
            _ => self.may_land_until.is_some() || self.basis.is_none(),
        }
    }

    /// Whether a fetch that began at `fetched_at` was too early to show the last request's effect.
    pub fn may_land_after(&self, fetched_at: Timestamp) -> bool {
        self.may_land_until.is_some_and(|until| until > fetched_at)
    }

    /// Whether this item has to wait for an earlier item of its lane that has not gone yet.
    pub fn must_follow(&self, earlier: &Self) -> bool {
        match (&self.write, &earlier.write) {
            // Comments go in their order, but one that GitHub has failed on holds up only a comment
            // with the same text, which could be taken for it.
            (GithubWrite::Comment { body, .. }, GithubWrite::Comment { body: other, .. }) => {
                !earlier.has_begun() || is_same_text(body, other)
            }
            (GithubWrite::Update { changes, .. }, GithubWrite::Update { changes: others, .. }) => {
                let is_contested = |change: &PullChange| {
                    others.iter().any(|other| change.is_of_the_same_field_as(other))
                };
                !earlier.has_begun() || changes.iter().any(is_contested)
            }
            (GithubWrite::View { path, .. }, GithubWrite::View { path: other, .. }) => {
                path == other
            }
            _ => true,
        }
    }
}
