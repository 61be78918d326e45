//! The things that may need an answer, and what GitHub's state already says of them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::asks::MyThread;
use super::last_push::LastPush;
use crate::diff::Side;
use crate::pull::{Comment, Pull, Review, ReviewState, Thread};
use crate::text::{self, stance};

pub const EXCERPT_CHARS: usize = 160;

/// A thread, a comment or a review that may need an answer, with its status.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CommentItem<'a> {
    /// The id of the comment or review, or of a thread's first comment.
    pub root_comment_id: String,
    /// The thread's id, or null if the item is no thread.
    pub thread_id: Option<&'a str>,
    /// Where the item was written.
    pub kind: CommentKind,
    /// Whether what the item asks for has been done.
    pub status: AddressedStatus,
    /// Whose call the status is, GitHub's or the model's.
    pub source: StatusSource,
    /// Why the item has this status.
    pub rationale: String,
    /// The model's opinion where that did not decide the status, or else null.
    pub model_note: Option<String>,
    /// The login of whoever wrote the first comment.
    pub author: String,
    /// The start of the first comment.
    pub excerpt: String,
    /// The thread's file, or empty if the item is no thread.
    pub path: &'a str,
    /// The thread's line, or null if it has none in this diff or the item is no thread.
    pub line: Option<u32>,
    /// The side of the diff that `line` is counted on. Null when `line` is.
    pub side: Option<Side>,
    /// Whether GitHub calls the thread outdated.
    pub outdated: bool,
    /// Whether GitHub says that the thread is resolved.
    resolved: bool,
    /// The login of whoever resolved the thread, or null.
    resolved_by: Option<&'a str>,
    /// The number of replies in the thread.
    replies: usize,
    /// The login of whoever wrote the last comment.
    last_author: String,
    /// When the last comment was written.
    #[schemars(with = "crate::text::TimeText")]
    last_activity: Timestamp,
    /// The first comment's address on GitHub.
    html_url: &'a str,
    /// The code and the last reply if this is a thread that I opened, or else null.
    pub my_ask: Option<MyThread>,
    /// Whether the model's verdict stood.
    #[serde(skip)]
    pub by_model: bool,
    /// Why the model's word is not enough to call the item addressed, if it is not.
    #[serde(skip)]
    pub reason_to_doubt: Option<&'static str>,
    #[serde(skip)]
    pub root: &'a Comment,
    #[serde(skip)]
    pub thread: Option<&'a Thread>,
}

/// Where on the pull request an item was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CommentKind {
    Thread,
    Conversation,
    Review,
}

/// Whether what an item asks for has been done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AddressedStatus {
    Addressed,
    Outstanding,
    Unclear,
}

/// Whether GitHub's state or the model decides an item's status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StatusSource {
    Github,
    Model,
}

/// Every item, my own threads first, with those for the model still `unclear`. The error names what
/// is missing.
pub fn gather(pull: &Pull) -> Result<Vec<CommentItem<'_>>, Vec<String>> {
    let discussion = &pull.discussion;
    let (Some(threads), Some(conversation), Some(reviews)) =
        (discussion.threads.whole(), discussion.conversation.whole(), discussion.reviews.whole())
    else {
        return Err(discussion.gaps().iter().map(|(what, why)| format!("{what}: {why}")).collect());
    };
    if !threads.is_empty() && threads.iter().all(|thread| thread.resolved.is_none()) {
        return Err(vec!["thread states: GitHub did not say which threads are resolved.".into()]);
    }
    let last_push = LastPush::of(pull);
    let is_by_a_reviewer = |comment: &&Comment| match pull.metadata.local {
        Some(_) => comment.mine,
        None => !comment.author.bot && !comment.author.is(&pull.metadata.author),
    };
    let remarks = reviews.iter().filter(|review| {
        is_a_remark(review, pull)
            && !review.comment.body.trim().is_empty()
            && is_by_a_reviewer(&&review.comment)
    });
    let (mine, others): (Vec<&Thread>, Vec<&Thread>) =
        threads.iter().partition(|thread| thread.root.mine);
    let mut items = Vec::new();
    for thread in mine.into_iter().chain(others) {
        items.push(CommentItem::of_thread(thread, &last_push, pull));
    }
    for comment in conversation.iter().filter(is_by_a_reviewer) {
        items.push(CommentItem::new(CommentKind::Conversation, comment));
    }
    for review in remarks {
        items.push(CommentItem {
            reason_to_doubt: reason_to_doubt_a_review(review, pull),
            ..CommentItem::new(CommentKind::Review, &review.comment)
        });
    }
    Ok(items)
}

/// Whether a review's text is a comment to address. A change request on GitHub is listed apart.
fn is_a_remark(review: &Review, pull: &Pull) -> bool {
    match review.state {
        ReviewState::Commented | ReviewState::Approved => true,
        // A push can dismiss an approval by itself, with nobody having weighed what it asked for.
        ReviewState::Dismissed => review.commit.as_ref() != Some(&pull.metadata.head_sha),
        ReviewState::ChangesRequested => review.is_a_round(),
        ReviewState::Pending => false,
    }
}

fn reason_to_doubt_a_thread(thread: &Thread) -> Option<&'static str> {
    if thread.local.as_ref()?.changed_since_my_comment {
        return None;
    }
    Some("Neither its lines nor the definition around them has changed, so see for yourself.")
}

fn reason_to_doubt_a_review(review: &Review, pull: &Pull) -> Option<&'static str> {
    if review.commit.as_ref() != Some(&pull.metadata.head_sha) {
        None
    } else if review.is_a_round() {
        Some("Nothing has changed since this round.")
    } else {
        is_an_unanswered_condition(review, pull)
            .then_some("Nothing has been pushed or said since this approval.")
    }
}

/// Whether an approval asks for something, and no person has written since.
fn is_an_unanswered_condition(review: &Review, pull: &Pull) -> bool {
    let is_later =
        |comment: &Comment| comment.created_at > review.comment.created_at && !comment.author.bot;
    review.state == ReviewState::Approved
        && stance::asks_for_something(&review.comment.body)
        && !pull.discussion.conversation.known().iter().any(is_later)
}

impl<'a> CommentItem<'a> {
    fn new(kind: CommentKind, root: &'a Comment) -> Self {
        Self {
            root_comment_id: root.id.clone(),
            thread_id: None,
            kind,
            status: AddressedStatus::Unclear,
            source: StatusSource::Model,
            rationale: "No model judged it.".into(),
            model_note: None,
            author: root.author.to_string(),
            excerpt: text::markdown::excerpt(&root.body, EXCERPT_CHARS),
            path: "",
            line: None,
            side: None,
            outdated: false,
            resolved: false,
            resolved_by: None,
            replies: 0,
            last_author: root.author.to_string(),
            last_activity: root.created_at,
            html_url: &root.url,
            my_ask: None,
            by_model: false,
            reason_to_doubt: None,
            root,
            thread: None,
        }
    }

    fn of_thread(thread: &'a Thread, last_push: &LastPush<'_>, pull: &Pull) -> Self {
        let item = Self {
            thread_id: Some(&thread.id),
            path: &thread.path,
            line: thread.line,
            side: thread.line.map(|_| thread.side),
            outdated: thread.outdated,
            resolved: thread.resolved == Some(true),
            resolved_by: thread.resolved_by.as_deref(),
            replies: thread.replies.len(),
            last_author: thread.last().author.to_string(),
            last_activity: thread.last().created_at,
            thread: Some(thread),
            reason_to_doubt: reason_to_doubt_a_thread(thread),
            my_ask: thread.root.mine.then(|| MyThread::new(thread, &pull.diff)),
            ..Self::new(CommentKind::Thread, &thread.root)
        };
        match settled_by_github(thread, last_push, pull) {
            Some((status, rationale)) => {
                Self { status, rationale, source: StatusSource::Github, ..item }
            }
            None => item,
        }
    }

    pub fn is_for_the_model(&self) -> bool {
        self.source == StatusSource::Model
    }

    pub fn accept(&mut self, status: AddressedStatus, rationale: &str) {
        self.status = status;
        self.by_model = true;
        self.rationale = if rationale.is_empty() { "It gave no reason." } else { rationale }.into();
    }
}

fn settled_by_github(
    thread: &Thread,
    last_push: &LastPush<'_>,
    pull: &Pull,
) -> Option<(AddressedStatus, String)> {
    let me = &pull.metadata.viewer;
    Some(match (thread.resolved, &thread.resolved_by) {
        (None, _) => {
            (AddressedStatus::Unclear, "GitHub did not say whether it is resolved.".into())
        }
        (Some(true), Some(who)) if let Some(objection) = standing_objection(thread, who, pull) => {
            let StandingObjection { reply, is_answered } = objection;
            let is_for_the_model =
                stance::seems_to_agree(&reply.body) || is_answered && !last_push.is_before(reply);
            if is_for_the_model {
                return None;
            }
            let words = text::markdown::excerpt(&reply.body, EXCERPT_CHARS);
            let why = format!("Resolved by {who}, but {} wrote: {words}", reply.author);
            (AddressedStatus::Unclear, why)
        }
        (Some(true), Some(who)) if who == me => {
            (AddressedStatus::Addressed, "Resolved by you.".into())
        }
        (Some(true), Some(who)) => (AddressedStatus::Addressed, format!("Resolved by {who}.")),
        (Some(true), None) => (AddressedStatus::Addressed, "Resolved.".into()),
        (Some(false), _) if let Some(facts) = &thread.local => {
            let why = if facts.test_passes == Some(false) {
                "The test that proved it still fails."
            } else if facts.head_moved_since_my_comment {
                return None;
            } else {
                "Unresolved, and nothing has changed since you wrote."
            };
            (AddressedStatus::Outstanding, why.into())
        }
        (Some(false), _) => {
            let newer = thread.comments().filter(|comment| last_push.is_before(comment)).last()?;
            let who = if newer.mine { "you".into() } else { newer.author.to_string() };
            (
                AddressedStatus::Outstanding,
                format!("Unresolved, and {who} wrote after the latest commit."),
            )
        }
    })
}

/// A reply in a resolved thread, by a reviewer who does not agree and has not come round. A reply
/// does not reopen a thread, and GitHub does not say which of the two came first.
struct StandingObjection<'a> {
    reply: &'a Comment,
    /// Whether the author, or whoever resolved the thread, has written since.
    is_answered: bool,
}

fn standing_objection<'a>(
    thread: &'a Thread,
    resolver: &str,
    pull: &Pull,
) -> Option<StandingObjection<'a>> {
    if thread.local.is_some() {
        return None;
    }
    let is_an_answer = |reply: &Comment| {
        reply.author.has_login(resolver) || reply.author.is(&pull.metadata.author)
    };
    let disagrees = |reply: &Comment| {
        !reply.author.bot && !is_an_answer(reply) && !stance::only_agrees(&reply.body)
    };
    let at = thread.replies.iter().rposition(disagrees)?;
    let (reply, later) = thread.replies[at..].split_first()?;
    let Some(answered_at) = later.iter().position(is_an_answer) else {
        return Some(StandingObjection { reply, is_answered: false });
    };
    let last_answer = later.iter().rfind(|later| is_an_answer(later));
    // Thanks for a promise do not say that it was kept.
    let is_only_promised =
        last_answer.is_some_and(|answer| stance::promises_a_change(&answer.body));
    let has_come_round = !is_only_promised
        && later[answered_at..].iter().any(|later| later.author.is(&reply.author));
    let stands = (stance::may_object(&reply.body) || is_only_promised) && !has_come_round;
    stands.then_some(StandingObjection { reply, is_answered: true })
}

impl AddressedStatus {
    pub fn label(self) -> &'static str {
        match self {
            Self::Addressed => "Addressed",
            Self::Outstanding => "Outstanding",
            Self::Unclear => "Unclear",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "addressed" => Some(Self::Addressed),
            "outstanding" => Some(Self::Outstanding),
            "unclear" => Some(Self::Unclear),
            _ => None,
        }
    }
}
