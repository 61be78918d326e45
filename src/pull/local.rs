//! Local work: how it is named, and what is known of it that a pull request does not have.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const WORK_TREE: &str = ":work";

/// The name that stands for the branch while the head is detached. Git allows no branch to have it.
pub const DETACHED_BRANCH: &str = "HEAD";

/// What `head` has changed since its merge base with `base`, in the repository at `dir`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct LocalRange {
    pub dir: PathBuf,
    /// `None` stands for the trunk, which only a working tree can be compared with unnamed.
    pub base: Option<String>,
    pub head: RangeHead,
}

/// The end of a local range.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum RangeHead {
    Revision(String),
    /// The files on disk while this branch is checked out. It is `None` only until the target is
    /// resolved, so that nothing written on one branch can land on another.
    WorkTree {
        branch: Option<String>,
    },
}

/// What is known of a local target that a pull request does not have.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LocalFacts {
    /// The git folder that the repository's linked worktrees share, or for a detached head its own.
    pub repository: PathBuf,
    /// The branch that the rounds belong to. For a range whose head is no branch, that revision.
    pub branch: String,
    pub is_work_tree: bool,
    /// Whether it is a range whose branch is checked out, with changes that are not committed.
    pub leaves_changes_out: bool,
    /// How many rounds have been handed back.
    pub rounds: usize,
    /// Whether an agent has asked for a review since the last round.
    pub awaits_review: bool,
    /// Sentences on what the diff leaves out, or on the state that the repository is in.
    pub notes: Vec<String>,
}

/// What has become of the code that a thread of a round is about.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RoundThreadFacts {
    /// The round that the thread was handed back in, counted from 1. It is 0 for one that was left
    /// open when earlier work on the branch was approved.
    pub round: usize,
    /// The line of the file that the thread stands by now, also if the diff does not show it. Null
    /// if the thread is about the whole file, or the file is gone.
    pub line: Option<u32>,
    /// The lines that were commented on.
    pub code_then: String,
    /// The lines that stand in their place now. Empty if nothing does.
    pub code_now: String,
    /// If the lines are the same and the definition around them is not, its changed lines with a
    /// little context, each after a diff's marker. Otherwise empty.
    pub changes_around: String,
    /// Whether those lines, or the definition around them, differ from the round's. For a claim
    /// that follows a later reply of the user's, they must also have changed since that reply.
    pub code_changed: bool,
    /// Whether the agent has said that it is done, and the user has not written since.
    pub claimed_done: bool,
    /// What to point out beside the thread.
    pub remarks: Vec<ThreadRemark>,
    /// Whether the lines or their definition have changed since the user last wrote in the thread, other
    /// than back to what they were at first.
    pub changed_since_my_comment: bool,
    /// Whether anything at all has changed since then, in any file.
    pub head_moved_since_my_comment: bool,
    /// Whether the test that proved the thread's finding passes now. Null if it has none, or has
    /// not given a result on this code.
    pub test_passes: Option<bool>,
    /// A digest of the lines and their definition as they are now.
    pub code_digest: String,
}

/// A fact to show beside a thread.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ThreadRemark {
    /// One sentence of plain text.
    pub text: String,
    /// Whether it speaks against the thread's being done.
    pub is_warning: bool,
}

impl RoundThreadFacts {
    pub fn is_place_in_doubt(&self) -> bool {
        self.remarks.contains(&ThreadRemark::of_a_place_in_doubt())
    }
}

impl ThreadRemark {
    pub fn of_a_place_in_doubt() -> Self {
        let text = "The code here has changed so that its place is in doubt. \
            The comment may have been written on other lines like these.";
        Self { text: text.into(), is_warning: false }
    }
}

impl LocalRange {
    pub(super) fn may_be_named_by(text: &str) -> bool {
        text.contains("..") || split_at_work_tree(text).is_some()
    }

    /// Reads `[FOLDER:]BASE..HEAD` or `[FOLDER:][BASE..]:work[@BRANCH]`. With no folder it is in `dir`.
    pub(super) fn parse(text: &str, dir: PathBuf) -> Option<Self> {
        let Some((start, branch)) = split_at_work_tree(text) else {
            let (dir, range) = split_folder(text, dir);
            let (base, head) = range.split_once("...").or_else(|| range.split_once(".."))?;
            let head = RangeHead::Revision(revision(head)?);
            return Some(Self { dir, base: Some(revision(base)?), head });
        };
        let head = RangeHead::WorkTree { branch: branch.map(Into::into) };
        if start.starts_with('/') && !start.ends_with([':', '.']) {
            return Some(Self { dir: start.into(), base: None, head });
        }
        let (dir, range) = split_folder(start, dir);
        if range.is_empty() {
            return Some(Self { dir, base: None, head });
        }
        let base = range.strip_suffix("...").or_else(|| range.strip_suffix(".."))?;
        Some(Self { dir, base: Some(revision(base)?), head })
    }

    /// The range as it is named inside its repository.
    pub fn without_its_folder(&self) -> String {
        let base = self.base.as_ref().map(|base| format!("{base}..")).unwrap_or_default();
        match &self.head {
            RangeHead::Revision(head) => format!("{base}{head}"),
            RangeHead::WorkTree { branch: Some(branch) } => format!("{base}{WORK_TREE}@{branch}"),
            RangeHead::WorkTree { branch: None } => format!("{base}{WORK_TREE}"),
        }
    }

    pub fn is_work_tree(&self) -> bool {
        matches!(self.head, RangeHead::WorkTree { .. })
    }
}

impl LocalFacts {
    /// The key that the store keeps the branch's rounds under.
    pub fn rounds_key(&self) -> String {
        format!("{}:{}", self.repository.display(), self.branch)
    }
}

/// The text before `:work`, and the branch that is named after it.
fn split_at_work_tree(text: &str) -> Option<(&str, Option<&str>)> {
    let (start, end) = text.rsplit_once(WORK_TREE)?;
    if end.is_empty() {
        return Some((start, None));
    }
    let branch = end.strip_prefix('@')?;
    let is_a_branch = !branch.is_empty()
        && !branch.contains("..")
        && !branch.contains(|c: char| c == ':' || c.is_control());
    is_a_branch.then_some((start, Some(branch)))
}

fn split_folder(text: &str, default: PathBuf) -> (PathBuf, &str) {
    match text.rsplit_once(':') {
        Some((named, range)) if named.starts_with('/') => (named.into(), range),
        _ => (default, text),
    }
}

/// The name, if git cannot take it for an option or a range. An empty one is `HEAD`, as it is to git.
fn revision(name: &str) -> Option<String> {
    let is_unsafe = name.starts_with(['-', '.'])
        || name.ends_with('.')
        || name.contains("..")
        || name.contains(|c: char| c == ':' || c.is_control());
    if is_unsafe {
        return None;
    }
    Some(if name.is_empty() { "HEAD" } else { name }.to_owned())
}

impl fmt::Display for LocalRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.dir.display(), self.without_its_folder())
    }
}
