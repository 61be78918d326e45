//! What waits in the outbox, with enough of its progress to resume it without repeating a step.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::draft::{PendingComment, PendingReview, is_same_text};
use super::{Discussion, ReviewState};
use crate::diff::Anchor;
use crate::text;

#[derive(Debug, Clone, PartialEq)]
pub struct Outgoing {
    pub id: i64,
    /// The target's key.
    pub target: String,
    pub state: Delivery,
    /// Why it waits, or was stopped.
    pub message: String,
    /// Set when it is withdrawn because GitHub or we refused it, and not by the user.
    pub refusal: Option<String>,
    pub write: Write,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    Queued,
    /// Taken back or refused half-way. GitHub must be asked what it has before we let go.
    Withdrawing,
    Stopped,
    Sent,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Write {
    Review(Box<ReviewOrder>),
    Comment {
        body: String,
        /// My comments with this text that were there before ours. `None` until it is first sent.
        earlier: Option<Vec<String>>,
        /// When it was last sent. For a while after, it may still be on its way.
        tried_at: Option<Timestamp>,
    },
    Edit {
        comment: Posted,
        body: String,
    },
    Delete {
        comment: Posted,
    },
    Resolve {
        thread: String,
        resolved: bool,
    },
    React {
        comment: Posted,
        emoji: String,
        on: bool,
    },
    /// `keys` are those of the file's hunks as they were read.
    View {
        path: String,
        viewed: bool,
        keys: Vec<String>,
    },
}

/// A comment that is on GitHub.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Posted {
    pub node_id: String,
    pub in_thread: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReviewEvent {
    Approve,
    RequestChanges,
    Comment,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReviewOrder {
    pub event: ReviewEvent,
    pub body: String,
    /// The head and the diff that the reviewer read.
    pub head_sha: String,
    pub diff_id: String,
    /// The pending review as the reviewer was shown it. No more than that may go out with ours.
    pub seen: Option<PendingReview>,
    /// Stored before the first write, so its presence means that GitHub may have something.
    pub plan: Option<Plan>,
    /// Set if it is a deep review's, and not made of the user's drafts.
    pub prepared: Option<Prepared>,
    pub url: String,
    pub sent_at: Option<Timestamp>,
}

/// The comments of a review that the user has seen whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prepared {
    /// Their lines are those of the order's head.
    pub notes: Vec<Note>,
    /// The body to send with no notes, if GitHub refuses the place of one.
    pub whole_body: String,
    /// Our own threads that are resolved once it is sent.
    pub resolves: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// What the notes' lines are counted in.
    pub commit: String,
    /// The pull request's head when the plan was made.
    pub head_sha: String,
    pub notes: Vec<Note>,
    /// The node ids of my reviews from before this one.
    pub earlier_reviews: Vec<String>,
    /// `None` until we know that the pending review exists.
    pub review_id: Option<String>,
    /// When a note was last added to it. For a while after, that may still be on its way.
    pub tried_at: Option<Timestamp>,
    /// It has held every note, so one that is missing was deleted by the user.
    pub is_filled: bool,
}

/// A comment with its place in the commit that it is sent for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub draft: Option<i64>,
    pub body: String,
    pub to: Destination,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Destination {
    Code(Anchor),
    Thread(String),
}

impl Outgoing {
    pub fn sent_review(&self) -> Option<&ReviewOrder> {
        match &self.write {
            Write::Review(order) if self.state == Delivery::Sent => Some(order),
            _ => None,
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.state, Delivery::Queued | Delivery::Withdrawing)
    }

    /// Viewed marks wait too, but they are nobody's words.
    pub fn is_shown(&self) -> bool {
        !matches!(self.write, Write::View { .. })
    }
}

impl Write {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Review(_) => "review",
            Self::Comment { .. } => "comment",
            Self::Edit { .. } => "edit",
            Self::Delete { .. } => "delete",
            Self::Resolve { .. } => "resolve",
            Self::React { .. } => "react",
            Self::View { .. } => "view",
        }
    }

    /// A write can be applied after the error that we got for it, so the doubt starts again.
    /// Returns whether there is any.
    pub fn note_failure(&mut self) -> bool {
        let tried_at = match self {
            Self::Comment { tried_at, .. } => tried_at.as_mut(),
            Self::Review(order) => order.plan.as_mut().and_then(|plan| plan.tried_at.as_mut()),
            _ => None,
        };
        tried_at.map(|at| *at = Timestamp::now()).is_some()
    }

    /// Whether it takes the user's drafts and summary with it.
    pub fn is_users_review(&self) -> bool {
        matches!(self, Self::Review(order) if order.prepared.is_none())
    }

    /// The text that the user wrote for it.
    pub fn body(&self) -> &str {
        match self {
            Self::Review(order) => &order.body,
            Self::Comment { body, .. } | Self::Edit { body, .. } => body,
            _ => "",
        }
    }

    pub fn summary(&self) -> String {
        let what = match self {
            Self::Review(order) if order.prepared.is_some() => return "Deep review".into(),
            Self::Review(order) if order.event == ReviewEvent::Approve => "Approval",
            Self::Review(order) if order.event == ReviewEvent::RequestChanges => "Change request",
            Self::Review(_) => "Review",
            Self::Comment { .. } => "Comment",
            Self::Edit { .. } => "Edit of a comment",
            Self::Delete { .. } => "Deletion of a comment",
            Self::Resolve { resolved: true, .. } => "Resolving a thread",
            Self::Resolve { .. } => "Reopening a thread",
            Self::React { .. } => "Reaction",
            Self::View { .. } => "Viewed mark",
        };
        match text::excerpt(self.body(), 60) {
            start if start.is_empty() => what.into(),
            start => format!("{what}: {start}"),
        }
    }

    /// Whether sending it twice does no harm, so that no try of it is recorded.
    pub fn is_repeatable(&self) -> bool {
        !matches!(self, Self::Review(_) | Self::Comment { .. })
    }

    /// For one that is repeatable: whether the discussion shows what it would bring about.
    pub fn is_in_effect(&self, discussion: &Discussion) -> bool {
        let reviews = || discussion.reviews.known().iter().map(|review| &review.comment);
        let find = |posted: &Posted| {
            discussion.comments().chain(reviews()).find(|comment| comment.node_id == posted.node_id)
        };
        match self {
            Self::Edit { comment, body } => {
                find(comment).is_some_and(|comment| is_same_text(&comment.body, body))
            }
            Self::Delete { comment } => discussion.gaps().is_empty() && find(comment).is_none(),
            Self::Resolve { thread, resolved } => discussion
                .threads
                .known()
                .iter()
                .any(|known| known.id == *thread && known.resolved == Some(*resolved)),
            Self::React { comment, emoji, on } => find(comment).is_some_and(|comment| {
                comment.reactions.iter().any(|given| given.mine && given.emoji == *emoji) == *on
            }),
            Self::Review(_) | Self::Comment { .. } | Self::View { .. } => false,
        }
    }

    /// Whether it asks for the same, however far it has got.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Comment { body, .. }, Self::Comment { body: other, .. }) => body == other,
            _ => self == other,
        }
    }

    /// Whether GitHub may hold something of it that sending or dropping it must reckon with.
    pub fn has_begun(&self) -> bool {
        match self {
            Self::Review(order) => order.plan.is_some(),
            Self::Comment { earlier, .. } => earlier.is_some(),
            _ => false,
        }
    }
}

impl ReviewOrder {
    /// The node id of its review on GitHub, once we know that there is one.
    pub fn review_id(&self) -> Option<&String> {
        self.plan.as_ref()?.review_id.as_ref()
    }
}

impl ReviewEvent {
    /// The state of a review that was submitted with it.
    pub fn state(self) -> ReviewState {
        match self {
            Self::Approve => ReviewState::Approved,
            Self::RequestChanges => ReviewState::ChangesRequested,
            Self::Comment => ReviewState::Commented,
        }
    }
}

impl Note {
    /// Its anchor, unless it is a reply or about a whole file.
    pub fn on_lines(&self) -> Option<&Anchor> {
        match &self.to {
            Destination::Code(anchor) => anchor.span().map(|_| anchor),
            Destination::Thread(_) => None,
        }
    }
}

impl Plan {
    /// The notes that a published review holds.
    pub fn delivered_in(&self, review: &str, discussion: &Discussion) -> Vec<&Note> {
        let comments: Vec<PendingComment> = discussion
            .threads
            .known()
            .iter()
            .flat_map(|thread| thread.written_for(review))
            .collect();
        self.find(&comments)
            .0
            .into_iter()
            .filter_map(|(note, comment)| comment.map(|_| note))
            .collect()
    }

    pub fn lacks_a_note_in(&self, pending: &PendingReview) -> bool {
        self.find(&pending.comments).0.iter().any(|(_, comment)| comment.is_none())
    }

    /// Pairs each note with the comment that it became, if any, and returns the other comments.
    pub fn find<'a>(
        &self,
        comments: &'a [PendingComment],
    ) -> (Vec<(&Note, Option<&'a PendingComment>)>, Vec<&'a PendingComment>) {
        let mut others: Vec<&PendingComment> = comments.iter().collect();
        let pair = |note| {
            (
                note,
                others
                    .iter()
                    .position(|comment| is_made_of(comment, note))
                    .map(|index| others.remove(index)),
            )
        };
        (self.notes.iter().map(pair).collect(), others)
    }
}

fn is_made_of(comment: &PendingComment, note: &Note) -> bool {
    is_same_text(&comment.body, &note.body)
        && match &note.to {
            Destination::Thread(id) => comment.is_reply && comment.thread_id == *id,
            Destination::Code(anchor) => {
                let at = comment.original_line.map(|line| (comment.side, line));
                !comment.is_reply
                    && comment.path == anchor.path()
                    && at == anchor.span().map(|span| (span.end.side, span.end.line))
            }
        }
}
