//! The things that a user can send to GitHub.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::draft::PendingReview;
use super::update::is_same_body;
use super::{DeliveryPlan, Discussion, PlannedComment, PullChange, ReviewState};
use crate::text;

/// One change that the user asks GitHub to make.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::EnumDiscriminants)]
#[serde(rename_all = "kebab-case")]
#[strum_discriminants(
    name(WriteKind),
    derive(Serialize, Deserialize, schemars::JsonSchema),
    serde(rename_all = "kebab-case"),
    doc = "What kind of write an outbox item is."
)]
pub enum GithubWrite {
    Review(Box<QueuedReview>),
    Comment {
        body: String,
        /// The ids of my comments that were there before this one. `None` until it is first sent.
        earlier: Option<Vec<String>>,
    },
    Edit {
        comment: PostedComment,
        body: String,
    },
    Delete {
        comment: PostedComment,
    },
    Resolve {
        thread: String,
        resolved: bool,
    },
    React {
        comment: PostedComment,
        emoji: String,
        on: bool,
    },
    /// A file's viewed mark.
    View {
        path: String,
        viewed: bool,
        /// The keys of the file's hunks as they were read.
        keys: Vec<String>,
    },
    /// A reply that goes at once, with no review around it.
    Reply {
        thread: String,
        body: String,
        /// Whether the thread is resolved once the reply is there.
        resolve: bool,
        /// The ids of my comments that were there before this one. `None` until it is first sent.
        earlier: Option<Vec<String>>,
    },
    /// Changes to the pull request's own fields.
    Update {
        changes: Vec<PullChange>,
        /// The number of changes that GitHub has taken.
        done: usize,
    },
}

/// A comment that is on GitHub.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PostedComment {
    pub node_id: String,
    pub in_thread: bool,
}

/// The verdict that a review is submitted with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReviewEvent {
    Approve,
    RequestChanges,
    Comment,
}

/// A review in the outbox, with the progress of its delivery.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueuedReview {
    pub event: ReviewEvent,
    pub body: String,
    /// The head and the diff that the reviewer read.
    pub head_sha: String,
    pub diff_id: String,
    /// The pending review as the reviewer was shown it. No more than that may go out with ours.
    pub seen: Option<PendingReview>,
    /// The plan of delivery. It is stored before the first write, so its presence means that GitHub
    /// may have something.
    pub plan: Option<DeliveryPlan>,
    /// The generated content, if this is a deep review and not made of the user's drafts.
    pub prepared: Option<GeneratedReview>,
    pub url: String,
    pub sent_at: Option<Timestamp>,
}

/// The comments of a review that the user has seen whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GeneratedReview {
    /// The comments to post. Their lines are counted in the [`QueuedReview`]'s head.
    pub notes: Vec<PlannedComment>,
    /// The body to send with no notes, if GitHub refuses the place of one.
    pub whole_body: String,
    /// Our own threads that are resolved once the review is sent.
    pub resolves: Vec<String>,
}

impl GithubWrite {
    /// Whether this write takes the user's drafts and summary with it.
    pub fn is_users_review(&self) -> bool {
        matches!(self, Self::Review(review) if review.prepared.is_none())
    }

    /// The text that the user wrote for this write.
    pub fn body(&self) -> &str {
        match self {
            Self::Review(review) => &review.body,
            Self::Comment { body, .. } | Self::Reply { body, .. } | Self::Edit { body, .. } => body,
            Self::Update { changes, .. } => match changes.first() {
                Some(PullChange::Body { new, .. }) => new,
                _ => "",
            },
            _ => "",
        }
    }

    /// The ids of my comments that were there when this new comment or reply was last sent.
    pub fn earlier_comments(&self) -> Option<&Vec<String>> {
        match self {
            Self::Comment { earlier, .. } | Self::Reply { earlier, .. } => earlier.as_ref(),
            _ => None,
        }
    }

    /// The changes of an update. Any other write has none.
    pub fn changes_of_fields(&self) -> &[PullChange] {
        match self {
            Self::Update { changes, .. } => changes,
            _ => &[],
        }
    }

    /// Whether this posts a comment, or gives one another text.
    pub fn is_a_remark(&self) -> bool {
        self.adds_a_comment() || matches!(self, Self::Edit { .. })
    }

    /// Whether sending this twice would post its text twice.
    pub fn adds_a_comment(&self) -> bool {
        matches!(self, Self::Comment { .. } | Self::Reply { .. })
    }

    pub fn summary(&self) -> String {
        let what = match self {
            Self::Review(review) if review.prepared.is_some() => return "Deep review".into(),
            Self::Review(review) if review.event == ReviewEvent::Approve => "Approval",
            Self::Review(review) if review.event == ReviewEvent::RequestChanges => "Change request",
            Self::Review(_) => "Review",
            Self::Comment { .. } => "Comment",
            Self::Edit { .. } => "Edit of a comment",
            Self::Delete { .. } => "Deletion of a comment",
            Self::Resolve { resolved: true, .. } => "Resolving a thread",
            Self::Resolve { .. } => "Reopening a thread",
            Self::React { .. } => "Reaction",
            Self::View { .. } => "Viewed mark",
            Self::Reply { resolve: true, .. } => "Reply that resolves",
            Self::Reply { .. } => "Reply",
            Self::Update { changes, .. } => {
                let changes: Vec<String> = changes.iter().map(PullChange::summary).collect();
                return format!("Update: {}", text::excerpt(&changes.join(", "), 200));
            }
        };
        match text::excerpt(self.body(), 60) {
            start if start.is_empty() => what.into(),
            start => format!("{what}: {start}"),
        }
    }

    /// The node id of the comment or thread that this write changes.
    pub fn changed_post(&self) -> Option<&str> {
        match self {
            Self::Edit { comment, .. } | Self::Delete { comment } | Self::React { comment, .. } => {
                Some(&comment.node_id)
            }
            Self::Resolve { thread, .. } | Self::Reply { thread, .. } => Some(thread),
            Self::Review(_) | Self::Comment { .. } | Self::View { .. } | Self::Update { .. } => {
                None
            }
        }
    }

    /// Whether this write changes a post, and the discussion shows that change already.
    pub fn is_in_effect(&self, discussion: &Discussion) -> bool {
        let post = |posted: &PostedComment| discussion.post(&posted.node_id);
        match self {
            Self::Edit { comment, body } => {
                post(comment).is_some_and(|comment| is_same_body(&comment.body, body))
            }
            Self::Delete { comment } => post(comment).is_none(),
            Self::Resolve { thread, resolved } => {
                discussion.thread(thread).is_some_and(|thread| thread.resolved == Some(*resolved))
            }
            Self::React { comment, emoji, on } => {
                post(comment).is_some_and(|comment| comment.has_my_reaction(emoji) == *on)
            }
            Self::Review(_)
            | Self::Comment { .. }
            | Self::View { .. }
            | Self::Reply { .. }
            | Self::Update { .. } => false,
        }
    }

    /// Makes this write's change to a post, if it has one, in a copy of the discussion.
    pub fn apply_to(&self, discussion: &mut Discussion, me: &str) {
        let is_changed = |id: &String| Some(id.as_str()) == self.changed_post();
        match self {
            Self::Edit { body, .. } => {
                for post in discussion.posts_mut().filter(|post| is_changed(&post.node_id)) {
                    post.body = body.clone();
                }
            }
            Self::React { emoji, on, .. } => {
                for post in discussion.posts_mut().filter(|post| is_changed(&post.node_id)) {
                    post.set_my_reaction(emoji, *on);
                }
            }
            Self::Delete { comment } => discussion.remove_comment(&comment.node_id),
            Self::Resolve { resolved, .. } => {
                let threads = discussion.threads.known_mut().iter_mut();
                for thread in threads.filter(|thread| is_changed(&thread.id)) {
                    thread.resolved = Some(*resolved);
                    thread.resolved_by = resolved.then(|| me.to_owned());
                }
            }
            Self::Review(_)
            | Self::Comment { .. }
            | Self::View { .. }
            | Self::Reply { .. }
            | Self::Update { .. } => {}
        }
    }

    /// Whether this write asks for the same as `other`, however far its delivery has got.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Comment { body, .. }, Self::Comment { body: other, .. }) => body == other,
            (
                Self::Reply { thread, body, resolve, .. },
                Self::Reply {
                    thread: other_thread, body: other_body, resolve: other_resolve, ..
                },
            ) => (thread, body, resolve) == (other_thread, other_body, other_resolve),
            (Self::Update { changes, .. }, Self::Update { changes: other, .. }) => changes == other,
            _ => self == other,
        }
    }
}

impl QueuedReview {
    /// The node id of this review on GitHub, once we know that there is one.
    pub fn review_id(&self) -> Option<&String> {
        self.plan.as_ref()?.review_id.as_ref()
    }
}

impl ReviewEvent {
    /// The state of a review that was submitted with this event.
    pub fn state(self) -> ReviewState {
        match self {
            Self::Approve => ReviewState::Approved,
            Self::RequestChanges => ReviewState::ChangesRequested,
            Self::Comment => ReviewState::Commented,
        }
    }
}
