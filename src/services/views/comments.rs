//! Comments, threads and reviews.

use std::collections::HashSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diff::Side;
use crate::pull::{Comment, Pull, Reaction, Review, ReviewState, RoundThreadFacts, Target, Thread};
use crate::rich_text::{RichText, TextContext};
use crate::text;

/// A comment or a review that is on GitHub.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PostView {
    /// The id that `ReplyToID` and the `ID` of `EditComment`, `DeleteComment` and `SetReaction`
    /// take.
    id: String,
    /// The author's login, or `ghost` for a deleted account.
    pub author: String,
    /// The text, in markdown.
    pub body: String,
    /// The `body`, parsed.
    rendered: RichText,
    #[schemars(with = "crate::text::TimeText")]
    created_at: Timestamp,
    /// The post's web page.
    html_url: String,
    reactions: Vec<Reaction>,
    /// Whether the user is the author.
    mine: bool,
}

/// A comment with no more than its author and its text.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PlainComment {
    /// The author's login. In a round it is `reviewer` or `agent`.
    pub author: String,
    /// The text, in markdown.
    pub body: String,
}

/// The place and the state of a thread.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ThreadFacts {
    /// The file that the thread is on. Empty for a comment in the conversation.
    pub path: String,
    /// The side that `line` is counted on. Null for a comment in the conversation.
    side: Option<Side>,
    /// The line, or the last line of a range. Null if the thread is outdated or about the whole
    /// file. In a `thread` block, it is also null if the diff does not show the line. From
    /// `GetChangesSince`, an outdated thread has the last line of the code that replaced its own.
    pub line: Option<u32>,
    /// The first line of a range, or null.
    start_line: Option<u32>,
    /// The line in the diff that was commented on. Null if the thread is about the whole file.
    original_line: Option<u32>,
    /// Whether the thread is resolved. Null if GitHub did not say.
    pub resolved: Option<bool>,
    /// The login of whoever resolved the thread, or null.
    resolved_by: Option<String>,
    /// Whether GitHub no longer finds the thread's lines in the diff.
    pub outdated: bool,
    /// The part of the diff that was commented on, as it was then. In a `thread` block, it is empty
    /// if the thread is still on its `line`, or is about the whole file.
    diff_hunk: String,
    /// What has become of the code, for a thread of a round of local work. Absent for any other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    local: Option<Box<RoundThreadFacts>>,
}

/// A comment in a thread or in the conversation, with the place and the state of its thread.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CommentView {
    #[serde(flatten)]
    pub post: PostView,
    #[serde(flatten)]
    pub facts: ThreadFacts,
    /// The id of the thread's first comment. Null for that comment itself, and in the conversation.
    pub in_reply_to: Option<String>,
    /// The id of the comment's thread. Null in the conversation.
    thread_id: Option<String>,
}

/// A comment on a line or a file, with its replies.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ThreadView {
    /// The id that `ResolveThread` takes, and that `PRUpdated` names in `threads`.
    id: String,
    /// A hash that changes whenever the thread does.
    version: String,
    #[serde(flatten)]
    facts: ThreadFacts,
    /// Whether to show the thread folded at first, because it is resolved or only bots wrote in it.
    /// Among the changes since a review, a thread on none of their lines is folded too.
    /// From `GetChangesSince` it is false if somebody has replied since the review.
    folded: bool,
    /// The first comment, and then the replies.
    comments: Vec<PostView>,
}

/// A review that was submitted on GitHub.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ReviewView {
    #[serde(flatten)]
    pub post: PostView,
    state: ReviewState,
    /// The review's state, in words that can follow its author's name.
    pub action: PostAction,
    /// The commit that was reviewed, or null if GitHub did not say.
    commit_id: Option<String>,
    #[schemars(with = "crate::text::TimeText")]
    submitted_at: Timestamp,
}

/// A comment or a review in the conversation. A review with no verdict and no summary is left out.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConversationEntry {
    #[serde(flatten)]
    post: PostView,
    action: PostAction,
    /// Whether to show the entry folded at first, because a bot wrote it.
    folded: bool,
    /// Whether `EditComment` and `DeleteComment` take the entry: it is the user's own comment, and
    /// not a review.
    editable: bool,
}

/// What the author of a comment or a review did, in words that can follow their name. `commented`
/// is a comment in the conversation, and `reviewed` is a review with no verdict.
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

/// Makes the views of one pull request's threads.
#[derive(Clone)]
pub struct ThreadPresenter {
    pub target: Target,
    /// The ids of the threads to show open, since somebody has replied after my review.
    pub answered: HashSet<String>,
    /// Whether only some changes are shown, so that a thread on none of their lines is beside the point.
    pub folds_those_elsewhere: bool,
}

pub fn conversation(target: &Target, pull: &Pull) -> Vec<ConversationEntry> {
    let entry = |comment: &Comment, action| ConversationEntry {
        post: PostView::new(comment, TextContext::of(target)),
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
    fn in_thread(target: &Target, thread: &Thread, comment: &Comment) -> Self {
        let lines = thread.lines_for(comment);
        Self::new(comment, TextContext::of(target).on_lines(lines.as_deref()))
    }

    fn new(comment: &Comment, context: TextContext<'_>) -> Self {
        let Comment { id, author, body, created_at, url, reactions, mine, .. } = comment.clone();
        Self {
            id,
            author: author.to_string(),
            rendered: context.render(&body),
            body,
            created_at,
            html_url: url,
            reactions,
            mine,
        }
    }
}

impl PlainComment {
    pub fn new(comment: &Comment) -> Self {
        Self { author: comment.author.to_string(), body: comment.body.clone() }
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
            local: thread.local.clone(),
        }
    }
}

impl CommentView {
    pub fn in_conversation(target: &Target, comment: &Comment) -> Self {
        let facts = ThreadFacts { resolved: Some(false), ..ThreadFacts::default() };
        Self {
            post: PostView::new(comment, TextContext::of(target)),
            facts,
            in_reply_to: None,
            thread_id: None,
        }
    }

    pub fn of_thread(target: &Target, thread: &Thread) -> impl Iterator<Item = Self> {
        thread.comments().map(move |comment| Self {
            post: PostView::in_thread(target, thread, comment),
            facts: ThreadFacts::new(thread),
            in_reply_to: (comment.id != thread.root.id).then(|| thread.root.id.clone()),
            thread_id: Some(thread.id.clone()),
        })
    }
}

impl ThreadPresenter {
    /// The view of `thread`. If it is shown under its line, the old hunk is left out, since the diff
    /// shows that code. If it is shown anywhere else, its lines are left out.
    pub fn view(&self, thread: &Thread, is_at_line: bool) -> ThreadView {
        let mut facts = ThreadFacts::new(thread);
        if is_at_line && !thread.outdated || thread.original_line.is_none() {
            facts.diff_hunk.clear();
        }
        if !is_at_line {
            facts.line = None;
            facts.start_line = None;
        }
        let post = |comment| PostView::in_thread(&self.target, thread, comment);
        let comments: Vec<PostView> = thread.comments().map(post).collect();
        let is_settled =
            thread.resolved == Some(true) || thread.comments().all(|comment| comment.author.bot);
        // In a round, a thread whose code has not changed is the one to look at.
        let is_beside_the_point =
            self.folds_those_elsewhere && !is_at_line && thread.local.is_none();
        ThreadView {
            id: thread.id.clone(),
            version: text::digest(serde_json::to_vec(&(&facts, &comments)).unwrap_or_default(), 16),
            folded: (is_settled || is_beside_the_point) && !self.answered.contains(&thread.id),
            facts,
            comments,
        }
    }
}

impl ReviewView {
    pub fn new(target: &Target, review: &Review) -> Self {
        Self {
            post: PostView::new(&review.comment, TextContext::of(target)),
            state: review.state,
            action: action(review.state),
            commit_id: review.commit.clone(),
            submitted_at: review.comment.created_at,
        }
    }
}
