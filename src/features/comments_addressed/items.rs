//! The things that may need an answer, and what GitHub's state already says of them.

use jiff::Timestamp;
use serde::Serialize;

use super::asks::Ask;
use crate::diff::{Diff, Side};
use crate::pull::{Comment, Pull, ReviewState, Thread};
use crate::text;

pub const EXCERPT_CHARS: usize = 160;

#[derive(Debug, Clone, Serialize)]
pub struct Item<'a> {
    pub root_comment_id: String,
    pub thread_id: Option<&'a str>,
    pub kind: Kind,
    pub status: Status,
    pub source: Source,
    pub rationale: String,
    pub model_note: Option<String>,
    pub author: String,
    pub excerpt: String,
    pub path: &'a str,
    pub line: Option<u32>,
    pub side: Option<Side>,
    pub outdated: bool,
    resolved: bool,
    resolved_by: Option<&'a str>,
    replies: usize,
    last_author: String,
    last_activity: Timestamp,
    html_url: &'a str,
    /// Set for a thread that I opened.
    pub my_ask: Option<Ask>,
    /// The model's verdict stood.
    #[serde(skip)]
    pub by_model: bool,
    #[serde(skip)]
    pub root: &'a Comment,
    #[serde(skip)]
    pub thread: Option<&'a Thread>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Thread,
    Conversation,
    Review,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Addressed,
    Outstanding,
    Unclear,
}

/// Whose call it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Github,
    Model,
}

/// Every item, my own threads first, with those for the model still `unclear`. The error names what is missing.
pub fn gather(pull: &Pull) -> Result<Vec<Item<'_>>, Vec<String>> {
    let discussion = &pull.discussion;
    let (Some(threads), Some(conversation), Some(reviews)) =
        (discussion.threads.whole(), discussion.conversation.whole(), discussion.reviews.whole())
    else {
        return Err(discussion.gaps().iter().map(|(what, why)| format!("{what}: {why}")).collect());
    };
    if !threads.is_empty() && threads.iter().all(|thread| thread.resolved.is_none()) {
        return Err(vec!["thread states: GitHub did not say which threads are resolved.".into()]);
    }
    // After a rebase the author date is older than the push, which errs toward "outstanding".
    let latest_commit = pull
        .commits
        .whole()
        .and_then(|commits| commits.iter().map(|commit| commit.authored_at).max());
    let is_a_reviewers =
        |comment: &&Comment| !comment.author.bot && !comment.author.is(&pull.metadata.author);
    let remarks = reviews
        .iter()
        .filter(|review| review.state == ReviewState::Commented)
        .map(|review| &review.comment);
    let remarks = remarks.filter(|comment| !comment.body.trim().is_empty());
    let (mine, others): (Vec<&Thread>, Vec<&Thread>) =
        threads.iter().partition(|thread| thread.root.mine);
    Ok(mine
        .into_iter()
        .chain(others)
        .map(|thread| Item::of_thread(thread, latest_commit, &pull.diff))
        .chain(
            conversation
                .iter()
                .filter(is_a_reviewers)
                .map(|comment| Item::new(Kind::Conversation, comment)),
        )
        .chain(remarks.filter(is_a_reviewers).map(|comment| Item::new(Kind::Review, comment)))
        .collect())
}

impl<'a> Item<'a> {
    fn new(kind: Kind, root: &'a Comment) -> Self {
        Self {
            root_comment_id: root.id.clone(),
            thread_id: None,
            kind,
            status: Status::Unclear,
            source: Source::Model,
            rationale: "No model judged it.".into(),
            model_note: None,
            author: root.author.to_string(),
            excerpt: text::excerpt(&root.body, EXCERPT_CHARS),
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
            root,
            thread: None,
        }
    }

    fn of_thread(thread: &'a Thread, latest_commit: Option<Timestamp>, diff: &Diff) -> Self {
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
            my_ask: thread.root.mine.then(|| Ask::new(thread, diff)),
            ..Self::new(Kind::Thread, &thread.root)
        };
        match settled_by_github(thread, latest_commit) {
            Some((status, rationale)) => Self { status, rationale, source: Source::Github, ..item },
            None => item,
        }
    }

    pub fn is_for_the_model(&self) -> bool {
        self.source == Source::Model
    }

    pub fn accept(&mut self, status: Status, rationale: &str) {
        (self.status, self.by_model) = (status, true);
        self.rationale = if rationale.is_empty() { "It gave no reason." } else { rationale }.into();
    }
}

fn settled_by_github(
    thread: &Thread,
    latest_commit: Option<Timestamp>,
) -> Option<(Status, String)> {
    Some(match (thread.resolved, &thread.resolved_by) {
        (None, _) => (Status::Unclear, "GitHub did not say whether it is resolved.".into()),
        (Some(true), Some(who)) => (Status::Addressed, format!("Resolved by {who}.")),
        (Some(true), None) => (Status::Addressed, "Resolved.".into()),
        (Some(false), _) => {
            let latest_commit = latest_commit?;
            let newer =
                thread.comments().filter(|comment| comment.created_at > latest_commit).last()?;
            (
                Status::Outstanding,
                format!("Unresolved, and {} wrote after the latest commit.", newer.author),
            )
        }
    })
}

impl Status {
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
