//! What people said about a pull request.

use schemars::JsonSchema;
use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::rounds::REVIEWER;
use super::{PendingComment, PendingReview, RoundThreadFacts, footer};
use crate::diff::Side;
use crate::text;

/// A list that knows whether it was loaded whole, so that "not loaded" cannot pass for "empty".
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing<T> {
    pub(super) items: Vec<T>,
    gap: Option<String>,
}

/// The threads, conversation and reviews of a pull request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Discussion {
    pub threads: Listing<Thread>,
    pub conversation: Listing<Comment>,
    /// Submitted reviews, oldest first.
    pub reviews: Listing<Review>,
    #[serde(default)]
    pub(crate) pending: Option<PendingReview>,
}

/// The account that wrote a post or opened a pull request.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Author {
    /// The account's login. `None` for a deleted account. A bot's login has no `[bot]`.
    pub login: Option<String>,
    pub bot: bool,
}

/// A comment in a thread or in the conversation, or the body of a review.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Comment {
    pub id: String,
    pub(crate) node_id: String,
    pub author: Author,
    pub body: String,
    pub created_at: Timestamp,
    pub url: String,
    pub reactions: Vec<Reaction>,
    /// Whether the token's user wrote the comment.
    pub mine: bool,
    /// Whether the comment's author may write to the repository. GitHub is asked that for a comment
    /// that bears on a deep review. For any other it means an owner, a member or a collaborator.
    pub by_maintainer: bool,
    /// The time when the comment's text was last changed. Not known of a review's summary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) edited_at: Option<Timestamp>,
    /// The node id of the review that the comment came with.
    pub(crate) review_id: Option<String>,
}

/// The reactions to a comment with one emoji.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Reaction {
    /// The emoji itself, such as 👍.
    pub emoji: String,
    /// How many people reacted with it.
    pub count: u32,
    /// Whether I am one of them.
    pub mine: bool,
}

/// A review comment on a file or on some of its lines, with its replies.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Thread {
    pub id: String,
    pub path: String,
    pub side: Side,
    /// The thread's line in the current diff. `None` if the thread is outdated or about the whole
    /// file.
    pub line: Option<u32>,
    pub start_line: Option<u32>,
    /// The thread's line in the diff that was commented on. `None` if the thread is about the whole
    /// file.
    pub original_line: Option<u32>,
    /// The first line of a range in the diff that was commented on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) original_start_line: Option<u32>,
    /// Whether the thread is resolved. `None` if GitHub did not say.
    pub resolved: Option<bool>,
    pub resolved_by: Option<String>,
    pub outdated: bool,
    pub diff_hunk: String,
    pub root: Comment,
    pub replies: Vec<Comment>,
    /// The commit that GitHub has counted `line` in, if that may not be the head. It is set only
    /// between a fetch and its storing.
    #[serde(skip)]
    pub(crate) counted_at: Option<String>,
    /// `None` for a thread on GitHub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) local: Option<Box<RoundThreadFacts>>,
    /// For each reply in a round that was written after the thread's lines had changed, by its id, those lines.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) lines_at_replies: BTreeMap<String, String>,
}

/// A submitted review: its body, its state and the commit that it was given for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Review {
    pub comment: Comment,
    pub state: ReviewState,
    pub commit: Option<String>,
}

/// The state of a review on GitHub. An unknown one is read as `COMMENTED`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum ReviewState {
    Approved,
    ChangesRequested,
    Dismissed,
    Pending,
    #[serde(other)]
    Commented,
}

impl<T> Listing<T> {
    /// Makes a listing. `gap` says why there may be more than `items`.
    pub(crate) fn new(items: Vec<T>, gap: Option<String>) -> Self {
        Self { items, gap }
    }

    /// All the items, or `None` if some may be missing. Use this to make a decision.
    pub fn whole(&self) -> Option<&[T]> {
        self.gap.is_none().then_some(&self.items)
    }

    /// The items that are known. Use this for display, together with the reason in `gap`.
    pub fn known(&self) -> &[T] {
        &self.items
    }

    pub(crate) fn known_mut(&mut self) -> &mut Vec<T> {
        &mut self.items
    }

    pub fn gap(&self) -> Option<&str> {
        self.gap.as_deref()
    }

    fn fill_gap_from(&mut self, earlier: Self, id: impl Fn(&T) -> &String) {
        if self.gap.is_some() {
            let loaded: HashSet<String> = self.items.iter().map(&id).cloned().collect();
            self.items.extend(earlier.items.into_iter().filter(|item| !loaded.contains(id(item))));
        }
    }
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> From<Vec<T>> for Listing<T> {
    fn from(items: Vec<T>) -> Self {
        Self::new(items, None)
    }
}

impl Discussion {
    /// The comments that went out with a published review.
    pub(crate) fn comments_of_review(&self, review: &str) -> Vec<PendingComment> {
        self.threads.known().iter().flat_map(|thread| thread.written_for(review)).collect()
    }

    /// Each list that is not whole, with the reason.
    pub(crate) fn gaps(&self) -> Vec<(&'static str, &str)> {
        let lists = [
            ("review threads", self.threads.gap()),
            ("conversation comments", self.conversation.gap()),
            ("reviews", self.reviews.gap()),
        ];
        lists.into_iter().filter_map(|(what, why)| Some((what, why?))).collect()
    }

    /// Each reviewer's approval or change request that still stands, oldest first.
    pub fn standing_reviews(&self) -> Vec<&Review> {
        let mut standing: Vec<&Review> = Vec::new();
        for review in self.reviews.known().iter().filter(|r| r.state != ReviewState::Commented) {
            standing.retain(|earlier| !earlier.comment.author.is(&review.comment.author));
            if review.state != ReviewState::Dismissed {
                standing.push(review);
            }
        }
        standing
    }

    pub(crate) fn my_last_review(&self) -> Option<&Review> {
        self.my_readings().next_back()
    }

    /// My reviews that say what I have read, oldest first. A published deep review does not, and nor
    /// does the review that GitHub makes for a reply in a thread.
    pub(crate) fn my_readings(&self) -> impl DoubleEndedIterator<Item = &Review> {
        let opened_a_thread = |id: &String| {
            self.threads.known().iter().any(|thread| thread.root.review_id.as_ref() == Some(id))
        };
        self.my_reviews().filter(|review| !review.is_deep_review()).filter(move |review| {
            review.state != ReviewState::Commented
                || review.is_a_round()
                || !review.comment.body.trim().is_empty()
                || opened_a_thread(&review.comment.node_id)
        })
    }

    /// My submitted reviews, oldest first.
    pub(crate) fn my_reviews(&self) -> impl DoubleEndedIterator<Item = &Review> {
        self.reviews.known().iter().filter(|review| review.comment.mine)
    }

    pub(crate) fn open_thread_count(&self) -> usize {
        self.threads.known().iter().filter(|thread| thread.resolved != Some(true)).count()
    }

    pub(crate) fn thread(&self, id: &str) -> Option<&Thread> {
        self.threads.known().iter().find(|thread| thread.id == id)
    }

    /// The comment or review with this node id.
    pub(crate) fn post(&self, node_id: &str) -> Option<&Comment> {
        self.posts().find(|post| post.node_id == node_id)
    }

    /// Every comment and review.
    pub(crate) fn posts(&self) -> impl Iterator<Item = &Comment> {
        self.comments().chain(self.reviews.known().iter().map(|review| &review.comment))
    }

    /// Every comment and review.
    pub(crate) fn posts_mut(&mut self) -> impl Iterator<Item = &mut Comment> {
        let threads = self.threads.items.iter_mut();
        let in_threads = threads.flat_map(|t| std::iter::once(&mut t.root).chain(&mut t.replies));
        let reviews = self.reviews.items.iter_mut().map(|review| &mut review.comment);
        in_threads.chain(&mut self.conversation.items).chain(reviews)
    }

    /// Takes a comment out as GitHub does: a thread goes with its last comment.
    pub(crate) fn remove_comment(&mut self, node_id: &str) {
        self.conversation.items.retain(|comment| comment.node_id != node_id);
        self.threads.items.retain_mut(|thread| {
            thread.replies.retain(|reply| reply.node_id != node_id);
            if thread.root.node_id == node_id && !thread.replies.is_empty() {
                thread.root = thread.replies.remove(0);
            }
            thread.root.node_id != node_id
        });
    }

    pub(super) fn fill_gaps_from(&mut self, earlier: Self) {
        self.threads.fill_gap_from(earlier.threads, |thread| &thread.id);
        self.conversation.fill_gap_from(earlier.conversation, |comment| &comment.id);
        self.reviews.fill_gap_from(earlier.reviews, |review| &review.comment.id);
        self.reviews.items.sort_by_key(|review| review.comment.created_at);
    }

    /// Copies the reactions from `earlier`, after a fetch that did not ask for them.
    pub(crate) fn keep_reactions_of(&mut self, earlier: &Self) {
        let known: HashMap<&String, _> =
            earlier.comments().map(|c| (&c.id, &c.reactions)).collect();
        for comment in self.posts_mut() {
            comment.reactions =
                known.get(&comment.id).map_or_else(Vec::new, |known| known.to_vec());
        }
    }

    pub(crate) fn comments(&self) -> impl Iterator<Item = &Comment> {
        self.threads.known().iter().flat_map(Thread::comments).chain(self.conversation.known())
    }
}

impl Review {
    /// Whether this is a round of local work, which is on no server.
    pub(crate) fn is_a_round(&self) -> bool {
        self.comment.url.is_empty() && self.comment.author.has_login(REVIEWER)
    }

    /// Whether this is a deep review that crs has published, and so not a person's own.
    pub(crate) fn is_deep_review(&self) -> bool {
        footer::is_in(&self.comment.body)
    }
}

impl Comment {
    pub(crate) fn has_my_reaction(&self, emoji: &str) -> bool {
        self.reactions.iter().any(|reaction| reaction.mine && reaction.emoji == emoji)
    }

    pub(crate) fn set_my_reaction(&mut self, emoji: &str, is_on: bool) {
        if self.has_my_reaction(emoji) == is_on {
            return;
        }
        match self.reactions.iter_mut().find(|reaction| reaction.emoji == emoji) {
            Some(reaction) => {
                reaction.mine = is_on;
                reaction.count = reaction.count.saturating_add_signed(if is_on { 1 } else { -1 });
            }
            None => self.reactions.push(Reaction { emoji: emoji.into(), count: 1, mine: true }),
        }
        self.reactions.retain(|reaction| reaction.count > 0);
    }
}

impl Thread {
    pub fn comments(&self) -> impl Iterator<Item = &Comment> {
        std::iter::once(&self.root).chain(&self.replies)
    }

    /// The comments that came with one review, as they were while it was pending.
    pub(crate) fn written_for(&self, review: &str) -> Vec<PendingComment> {
        let of_review =
            self.comments().filter(|comment| comment.review_id.as_deref() == Some(review));
        let pending = |comment: &Comment| PendingComment {
            id: comment.node_id.clone(),
            thread_id: self.id.clone(),
            is_reply: comment.id != self.root.id,
            path: self.path.clone(),
            side: self.side,
            line: self.line,
            original_line: self.original_line,
            body: comment.body.clone(),
            edited: comment.edited_at.is_some(),
        };
        of_review.map(pending).collect()
    }

    /// The lines that the thread was begun on, without their markers. `None` if it is on a whole
    /// file, or its hunk does not have them all.
    pub(crate) fn commented_lines(&self) -> Option<String> {
        let (first, last) = match (self.original_start_line, self.start_line.zip(self.line)) {
            (None, Some(range)) => range,
            (first, _) => (first.or(self.original_line)?, self.original_line?),
        };
        let count = last.checked_sub(first)? as usize + 1;
        let other_side = if self.side == Side::Left { '+' } else { '-' };
        let rows = self.diff_hunk.lines().filter(|row| !row.starts_with([other_side, '@', '\\']));
        let lines: Vec<&str> = rows.map(|row| row.get(1..).unwrap_or_default()).collect();
        let commented = &lines[lines.len().checked_sub(count)?..];
        Some(text::from_lines(commented))
    }

    /// The lines that a suggestion in `comment` replaces.
    pub(crate) fn lines_for(&self, comment: &Comment) -> Option<String> {
        self.lines_at_replies.get(&comment.id).cloned().or_else(|| self.commented_lines())
    }

    /// The lines that have replaced those of a thread in a round, if any have.
    pub(crate) fn rewritten_lines(&self) -> Option<String> {
        let facts = self.local.as_ref().filter(|_| self.side == Side::Right)?;
        let is_rewritten = !facts.code_now.is_empty() && facts.code_now != facts.code_then;
        is_rewritten.then(|| facts.code_now.clone())
    }

    pub fn last(&self) -> &Comment {
        self.replies.last().unwrap_or(&self.root)
    }
}

impl Author {
    /// Reads `ann` or `renovate[bot]`.
    pub(crate) fn named(name: &str) -> Self {
        let login = name.strip_suffix("[bot]");
        Self { login: Some(login.unwrap_or(name).to_owned()), bot: login.is_some() }
    }

    /// Whether both are the same account. Two deleted accounts are never taken for the same person.
    pub fn is(&self, other: &Self) -> bool {
        self.bot == other.bot && other.login.as_deref().is_some_and(|login| self.has_login(login))
    }

    /// Whether this account's login is `name`. A bot matches with or without its `[bot]`.
    pub(crate) fn has_login(&self, name: &str) -> bool {
        let bare = name.trim_end_matches("[bot]").trim_start_matches("app/");
        self.login.as_deref().is_some_and(|login| login.eq_ignore_ascii_case(bare))
    }
}

impl std::fmt::Display for Author {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let suffix = if self.bot { "[bot]" } else { "" };
        write!(f, "{}{suffix}", self.login.as_deref().unwrap_or("ghost"))
    }
}
