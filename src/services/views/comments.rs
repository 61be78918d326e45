//! Comments, threads and reviews.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diff::Side;
use crate::pull::{Comment, Pull, Reaction, Review, ReviewState, Thread};
use crate::text;

/// What every kind of comment has.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PostView {
    id: String,
    pub author: String,
    pub body: String,
    #[schemars(with = "crate::text::TimeText")]
    created_at: Timestamp,
    html_url: String,
    reactions: Vec<Reaction>,
    mine: bool,
}

/// Where a thread is, and how it stands.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ThreadFacts {
    pub path: String,
    side: Option<Side>,
    pub line: Option<u32>,
    start_line: Option<u32>,
    original_line: Option<u32>,
    pub resolved: Option<bool>,
    resolved_by: Option<String>,
    pub outdated: bool,
    diff_hunk: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CommentView {
    #[serde(flatten)]
    pub post: PostView,
    #[serde(flatten)]
    pub facts: ThreadFacts,
    pub in_reply_to: Option<String>,
    thread_id: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ThreadView {
    id: String,
    version: String,
    #[serde(flatten)]
    facts: ThreadFacts,
    folded: bool,
    comments: Vec<PostView>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ReviewView {
    #[serde(flatten)]
    pub post: PostView,
    state: ReviewState,
    pub action: PostAction,
    commit_id: Option<String>,
    #[schemars(with = "crate::text::TimeText")]
    submitted_at: Timestamp,
}

/// A comment or a review in the conversation.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConversationEntry {
    #[serde(flatten)]
    post: PostView,
    action: PostAction,
    folded: bool,
    editable: bool,
}

/// What the author of a post did, in words that can follow their name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PostAction {
    Commented,
    Approved,
    #[serde(rename = "requested changes")]
    #[strum(serialize = "requested changes")]
    RequestedChanges,
    Reviewed,
    #[serde(rename = "reviewed (dismissed)")]
    #[strum(serialize = "reviewed (dismissed)")]
    Dismissed,
}

pub fn conversation(pull: &Pull) -> Vec<ConversationEntry> {
    let entry = |comment: &Comment, action| ConversationEntry {
        post: PostView::new(comment),
        action,
        folded: comment.author.bot,
        editable: comment.mine && action == PostAction::Commented,
    };
    let comments = pull
        .discussion
        .conversation
        .known()
        .iter()
        .map(|comment| entry(comment, PostAction::Commented));
    // Every reply in a thread makes an empty review.
    let says_something = |review: &&Review| {
        review.state != ReviewState::Commented || !review.comment.body.trim().is_empty()
    };
    let reviews = pull.discussion.reviews.known().iter().filter(says_something);
    let mut entries: Vec<ConversationEntry> = comments
        .chain(reviews.map(|review| entry(&review.comment, action(review.state))))
        .collect();
    entries.sort_by_key(|entry| entry.post.created_at);
    entries
}

fn action(state: ReviewState) -> PostAction {
    match state {
        ReviewState::Approved => PostAction::Approved,
        ReviewState::ChangesRequested => PostAction::RequestedChanges,
        ReviewState::Dismissed => PostAction::Dismissed,
        ReviewState::Commented | ReviewState::Pending => PostAction::Reviewed,
    }
}

impl PostView {
    fn new(comment: &Comment) -> Self {
        let Comment { id, author, body, created_at, url, reactions, mine, .. } = comment.clone();
        Self { id, author: author.to_string(), body, created_at, html_url: url, reactions, mine }
    }
}

impl ThreadFacts {
    fn new(thread: &Thread) -> Self {
        Self {
            path: thread.path.clone(),
            side: Some(thread.side),
            line: thread.line,
            start_line: thread.start_line,
            original_line: thread.original_line,
            resolved: thread.resolved,
            resolved_by: thread.resolved_by.clone(),
            outdated: thread.outdated,
            diff_hunk: thread.diff_hunk.clone(),
        }
    }
}

impl CommentView {
    pub fn in_conversation(comment: &Comment) -> Self {
        let facts = ThreadFacts { resolved: Some(false), ..ThreadFacts::default() };
        Self { post: PostView::new(comment), facts, in_reply_to: None, thread_id: None }
    }

    pub fn of_thread(thread: &Thread) -> impl Iterator<Item = Self> {
        thread.comments().map(|comment| Self {
            post: PostView::new(comment),
            facts: ThreadFacts::new(thread),
            in_reply_to: (comment.id != thread.root.id).then(|| thread.root.id.clone()),
            thread_id: Some(thread.id.clone()),
        })
    }
}

impl ThreadView {
    /// Under its line a thread needs no old hunk. Anywhere else it must not claim a line.
    pub fn new(thread: &Thread, is_at_line: bool) -> Self {
        let mut facts = ThreadFacts::new(thread);
        if is_at_line || thread.original_line.is_none() {
            facts.diff_hunk.clear();
        }
        if !is_at_line {
            (facts.line, facts.start_line) = (None, None);
        }
        let comments: Vec<PostView> = thread.comments().map(PostView::new).collect();
        Self {
            id: thread.id.clone(),
            version: text::digest(serde_json::to_vec(&(&facts, &comments)).unwrap_or_default(), 16),
            folded: thread.resolved == Some(true)
                || thread.comments().all(|comment| comment.author.bot),
            facts,
            comments,
        }
    }
}

impl ReviewView {
    pub fn new(review: &Review) -> Self {
        Self {
            post: PostView::new(&review.comment),
            state: review.state,
            action: action(review.state),
            commit_id: review.commit.clone(),
            submitted_at: review.comment.created_at,
        }
    }
}
