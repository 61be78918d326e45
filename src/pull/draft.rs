//! What the reviewer has written and not yet sent, and what GitHub holds of a review in the making.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diff::{Anchor, Side};
use crate::error::{Error, ErrorKind, Result};

const MAX_BODY_CHARS: usize = 65_536;

/// The most diffs in which a draft remembers its place, for a client that still shows an older one.
const MAX_ANCHORS: usize = 8;

/// A comment that the reviewer has written and not yet sent.
#[derive(Debug, Clone, PartialEq)]
pub struct Draft {
    pub id: i64,
    pub body: String,
    pub subject: DraftSubject,
    /// The outbox item that the draft is part of.
    pub queued_in: Option<i64>,
}

/// What a draft is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DraftSubject {
    Code {
        /// The place where the draft was written, then each place that it was followed to.
        spots: Vec<DraftAnchor>,
        /// The lines that the draft was written on.
        code: String,
        /// Whether some diff since its latest place has lacked its code.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        was_orphaned: bool,
    },
    Thread {
        id: String,
        root_comment_id: String,
        path: String,
        /// In a round, the lines that had replaced the thread's own when the user read it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lines: Option<String>,
    },
}

/// The place of a draft in one version of the diff.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DraftAnchor {
    pub diff_id: String,
    /// A head that has that diff. crs 0.1.0 did not store it.
    #[serde(default)]
    pub head_sha: Option<String>,
    pub anchor: Anchor,
}

/// My unsubmitted review on GitHub, which nobody else can see.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PendingReview {
    /// The review's id on GitHub.
    pub id: String,
    /// The commit that the review was begun on, or null if GitHub did not say.
    pub commit: Option<String>,
    /// The review's summary, or empty.
    pub body: String,
    /// The comments that the review has so far.
    pub comments: Vec<PendingComment>,
}

/// A comment in a pending review on GitHub.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PendingComment {
    /// The comment's node id on GitHub.
    pub id: String,
    /// The thread that the comment opens or replies in.
    pub thread_id: String,
    /// False if the comment opens its thread.
    pub is_reply: bool,
    /// The file that the comment is on.
    pub path: String,
    /// The side of the diff that `line` is counted on.
    pub side: Side,
    /// The line in the stored diff. Null in any other diff, and for a comment that has no line
    /// there.
    pub line: Option<u32>,
    /// The line that the comment was written on, or null if it had none.
    pub original_line: Option<u32>,
    /// The text, in markdown.
    pub body: String,
    /// Whether GitHub says that the text has been edited.
    #[serde(default)]
    pub edited: bool,
}

impl DraftSubject {
    /// The lines that a reply was written for, where they are not those that its thread was begun on.
    pub fn lines_of_a_reply(&self) -> Option<String> {
        match self {
            Self::Thread { lines, .. } => lines.clone(),
            Self::Code { .. } => None,
        }
    }

    pub fn latest_anchor(&self) -> Option<&DraftAnchor> {
        match self {
            Self::Code { spots, .. } => spots.last(),
            Self::Thread { .. } => None,
        }
    }

    /// The same subject, known to be at `anchor` as well.
    pub fn followed_to(mut self, anchor: DraftAnchor) -> Self {
        if let Self::Code { spots, was_orphaned, .. } = &mut self {
            *was_orphaned = false;
            spots.retain(|known| known.diff_id != anchor.diff_id);
            spots.push(anchor);
            spots.drain(..spots.len().saturating_sub(MAX_ANCHORS));
        }
        self
    }

    /// The same subject, known to have lost its code.
    pub fn orphaned(mut self) -> Self {
        if let Self::Code { was_orphaned, .. } = &mut self {
            *was_orphaned = true;
        }
        self
    }

    pub fn was_orphaned(&self) -> bool {
        matches!(self, Self::Code { was_orphaned: true, .. })
    }
}

/// Refuses a comment's text if GitHub would.
pub fn check_body(body: &str) -> Result<()> {
    if body.trim().is_empty() {
        return Err(Error::usage("The comment is empty", "write something, or delete it"));
    }
    check_length(body)
}

pub fn check_length(body: &str) -> Result<()> {
    match body.chars().count() {
        ..=MAX_BODY_CHARS => Ok(()),
        length => Err(Error::usage(
            format!("The text has {length} characters, and GitHub takes 65,536"),
            "shorten or split it",
        )),
    }
}

/// Whether the text has a block that GitHub would offer to apply.
pub fn has_suggestion(body: &str) -> bool {
    Parser::new(body).any(|event| match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
            info.split_whitespace().next() == Some("suggestion")
        }
        _ => false,
    })
}

/// Refuses to replace `current` with `new` if the user has read another text.
pub fn ensure_is_as_read(current: &str, read: &str, new: &str) -> Result<()> {
    if is_same_text(current, read) || is_same_text(current, new) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Refused,
        "The text has been edited elsewhere since you read it",
        "nothing was changed: read it as it is now, and keep what is to stay",
    ))
}

/// Whether two bodies are the same text, given that GitHub trims a body and may change its line
/// ends.
pub fn is_same_text(a: &str, b: &str) -> bool {
    a.trim().lines().eq(b.trim().lines())
}
