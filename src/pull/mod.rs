//! A pull request as plain data.

mod basis;
mod checks;
mod digest;
mod discussion;
pub(crate) mod draft;
pub(crate) mod footer;
mod local;
pub(crate) mod markers;
mod news;
mod outgoing;
pub(crate) mod paths;
mod plan;
pub(crate) mod rounds;
mod scope;
mod stack;
mod summary;
mod target;
mod timeline;
mod update;
mod write;

use schemars::JsonSchema;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use basis::SEND_AGAIN;
pub use basis::{CurrentFacts, WriteBasis};
pub use checks::{CheckAnnotation, CheckState, HeadCheck, HeadChecks, WorkflowRun};
pub use discussion::{Author, Comment, Discussion, Listing, Reaction, Review, ReviewState, Thread};
pub use draft::{Draft, DraftAnchor, DraftSubject, PendingComment, PendingReview};
pub use local::{
    DETACHED_BRANCH, LocalFacts, LocalRange, RangeHead, RoundThreadFacts, ThreadRemark,
};
pub use news::{NewsKind, PullNews, SeenState};
pub use outgoing::{DeliveryState, OutboxLane, OutgoingWrite};
pub use plan::{CommentDestination, DeliveryPlan, PlannedComment};
pub use scope::{DiffScope, PartialDiff};
pub use stack::StackLayer;
pub use summary::{PullSummary, RecentPost, ReviewRequestKind};
pub use target::{GithubHost, PullRef, RepoRef, Target};
pub use timeline::{ForcePush, PushedHead, ReviewRequest, Timeline};
pub use update::{NameList, PullChange, PullField};
pub use write::{
    GeneratedReview, GithubWrite, PostedComment, QueuedReview, ReviewEvent, WriteKind,
};

use crate::diff::{Anchor, Content, Diff, FileDiff};

const UNREAD_FILES_NAMED: usize = 5;

/// One consistent snapshot: its head, diff and threads belong together.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Pull {
    pub metadata: Metadata,
    pub commits: Listing<Commit>,
    pub discussion: Discussion,
    pub diff: Arc<Diff>,
    /// When the fetch began. Nothing that happened before then is missing.
    pub fetched_at: Timestamp,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metadata {
    pub(crate) node_id: String,
    /// As GitHub spells it. Empty for a local range, like `repo`, `number` and `url`.
    pub owner: String,
    pub repo: String,
    pub number: u32,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: Author,
    pub state: State,
    pub draft: bool,
    /// The token's user wrote it.
    pub mine: bool,
    /// The login of the token's user when it was fetched. Empty if that is not known.
    pub(crate) viewer: String,
    /// Its branch is in another repository.
    pub from_fork: bool,
    /// Of `MERGE`, `SQUASH` and `REBASE`, those that the repository allows.
    pub(crate) merge_methods: Vec<String>,
    pub base_ref: String,
    pub base_sha: String,
    pub head_ref: String,
    pub head_sha: String,
    pub additions: usize,
    pub deletions: usize,
    pub changed_files: usize,
    pub labels: Vec<String>,
    pub merge_conflicts: bool,
    pub ci: Ci,
    pub failing_checks: Vec<String>,
    /// Logins, and teams as `org/slug`.
    pub requested_reviewers: Vec<String>,
    pub(crate) assignees: Vec<String>,
    pub(crate) decision: Option<ReviewDecision>,
    /// Whether its base is the repository's default branch, so that it is stacked on nothing.
    pub(crate) is_on_trunk: bool,
    /// The number of the open pull request whose branch is its base, if GitHub has named one.
    pub(crate) parent_number: Option<u32>,
    /// The open pull requests that it builds on, itself, and those that build on it. Empty if it stands
    /// alone.
    pub(crate) stack: Vec<StackLayer>,
    pub(crate) timeline: Timeline,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// Loaded only once a deep review has needed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rules: Option<RulesFile>,
    /// `None` for a pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) local: Option<LocalFacts>,
}

/// The repository's `.crs.toml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RulesFile {
    /// The base that it was read at. Another than today's means that it could not be read there.
    pub base_sha: String,
    /// Empty if there is no such file.
    pub text: String,
}

/// Whether a pull request is open, closed or merged. A local range is `local`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum State {
    #[default]
    Open,
    Closed,
    Merged,
    Local,
}

/// How the checks of the head stand. It is `none` if there are no checks, and `unknown` if GitHub
/// did not say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Ci {
    Passing,
    Failing,
    Pending,
    #[default]
    None,
    Unknown,
}

/// What the base branch's rules make of the reviews so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewDecision {
    Approved,
    ChangesRequested,
    ReviewRequired,
}

/// A commit of a pull request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Commit {
    /// The commit's full hash.
    pub sha: String,
    /// The first line of the commit's message.
    pub subject: String,
    /// The rest of the commit's message, as plain text.
    #[serde(default)]
    pub body: String,
    /// The full hashes of its first two parents. A merge has two.
    #[serde(default)]
    pub(crate) parents: Vec<String>,
    /// The author's login, or else the name that git has.
    pub author: String,
    /// The commit's author date.
    #[schemars(with = "crate::text::TimeText")]
    pub authored_at: Timestamp,
}

/// A part of a pull request that can be asked for alone, at a cost that does not grow with the rest.
#[derive(Debug, Clone, Copy)]
pub enum PullPart<'a> {
    /// Only the token's user and the two commits, which come with every part.
    Commits,
    Conversation,
    ConversationAndReviews,
    /// A thread, a comment or a review, by its node id.
    Post(&'a str),
}

/// A part of a pull request as GitHub has just given it.
#[derive(Debug, Clone)]
pub struct FetchedPart {
    pub viewer: String,
    pub base_sha: String,
    pub head_sha: String,
    /// The pull request's own fields, without its checks. Not fetched with a single post.
    pub metadata: Option<Metadata>,
    /// It has the part that was asked for, if that still exists, and says nothing of the rest.
    pub discussion: Discussion,
    /// When the fetch began.
    pub fetched_at: Timestamp,
}

/// What a result depends on, small enough to compare without loading the pull request.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullVersion {
    pub head_sha: String,
    pub digest: String,
    pub diff_id: String,
    /// A digest of the title, the description and the repository's rules.
    pub terms: String,
}

/// A pull request with its version worked out.
#[derive(Debug, Clone)]
pub struct PullSnapshot {
    pub pull: Arc<Pull>,
    pub version: PullVersion,
}

/// A diff with its two ends, as it was shown to the reviewer.
#[derive(Debug, Clone)]
pub struct DiffVersion {
    pub head_sha: String,
    pub base_sha: String,
    pub diff_id: String,
    pub diff: Arc<Diff>,
}

impl DiffVersion {
    pub fn draft_anchor(&self, anchor: Anchor) -> DraftAnchor {
        DraftAnchor { diff_id: self.diff_id.clone(), head_sha: Some(self.head_sha.clone()), anchor }
    }
}

impl PullSnapshot {
    pub fn diff_version(&self) -> DiffVersion {
        DiffVersion {
            head_sha: self.version.head_sha.clone(),
            base_sha: self.pull.metadata.base_sha.clone(),
            diff_id: self.version.diff_id.clone(),
            diff: Arc::clone(&self.pull.diff),
        }
    }
}

impl From<Pull> for PullSnapshot {
    fn from(pull: Pull) -> Self {
        let head_sha = pull.metadata.head_sha.clone();
        let digest = pull.discussion.digest();
        let diff_id = pull.diff.id();
        let version = PullVersion { head_sha, digest, diff_id, terms: pull.metadata.terms() };
        Self { pull: Arc::new(pull), version }
    }
}

impl Metadata {
    /// Whether the head is a snapshot of the working tree, and so among none of the commits.
    pub(crate) fn is_work_tree(&self) -> bool {
        self.local.as_ref().is_some_and(|local| local.is_work_tree)
    }

    /// Whether the review of `login` is requested by name. A request of their team does not count.
    pub(crate) fn requests_review_of(&self, login: &str) -> bool {
        self.requested_reviewers.iter().any(|name| name.eq_ignore_ascii_case(login))
    }

    /// Whether the head is in another person's fork, so that a branch of the user's may have its
    /// name and be other work.
    pub(crate) fn is_from_a_strangers_fork(&self) -> bool {
        self.from_fork && !self.mine
    }

    pub(crate) fn has_current_rules(&self) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.base_sha == self.base_sha)
    }

    /// Sentences on what a local diff leaves out, or on the state that its repository is in.
    pub(crate) fn local_notes(&self) -> &[String] {
        self.local.as_ref().map_or(&[], |local| &local.notes)
    }

    /// Whether this is a working tree whose base moves with each commit, so that committed work leaves
    /// the diff. So it is also on a trunk that has no remote.
    pub(crate) fn shows_only_uncommitted_work(&self) -> bool {
        self.local.as_ref().is_some_and(|local| local.is_work_tree)
            && ["HEAD", "@", &self.head_ref].contains(&self.base_ref.as_str())
    }

    fn terms(&self) -> String {
        let rules = self
            .rules
            .as_ref()
            .map_or(Some(""), |rules| self.has_current_rules().then_some(&rules.text));
        crate::text::digest(serde_json::json!([self.title, self.body, rules]).to_string(), 32)
    }
}

impl Pull {
    /// A sentence for each thing that could not be loaded.
    pub fn missing(&self) -> Vec<String> {
        let commits = self.commits.gap().map(|why| ("commits", why));
        let diff = self.diff.gap.as_deref().map(|why| ("files", why));
        let lists = self.discussion.gaps().into_iter().chain(commits).chain(diff);
        let mut missing: Vec<String> =
            lists.map(|(what, why)| format!("Not all {what} could be loaded: {why}")).collect();
        let files: Vec<_> = self.diff.files.iter().filter(|file| file.is_missing()).collect();
        if self.metadata.is_work_tree() {
            let reason = |file: &&FileDiff| match &file.content {
                Content::Missing(why) => Some(format!("{} was not read: {why}", file.path)),
                _ => None,
            };
            missing.extend(files.iter().take(UNREAD_FILES_NAMED).filter_map(reason));
            if files.len() > UNREAD_FILES_NAMED {
                missing.push(format!("In all, {} files were not read.", files.len()));
            }
        } else if let Some(first) = files.first() {
            let others = match files.len() - 1 {
                0 => String::new(),
                more => format!(" and {}", crate::text::count(more, "other file")),
            };
            missing.push(format!("The changes to {}{others} could not be loaded.", first.path));
        }
        missing
    }

    /// Keeps from an earlier snapshot what this fetch could not load. It stays marked as not whole.
    pub(crate) fn fill_gaps_from(&mut self, earlier: &Self) {
        let mut known = earlier.discussion.clone();
        if earlier.metadata.head_sha != self.metadata.head_sha {
            // Their lines were counted in another diff.
            for thread in &mut known.threads.items {
                thread.line = None;
                thread.start_line = None;
            }
        }
        self.discussion.fill_gaps_from(known);
    }
}

impl Ci {
    pub(crate) fn mark(self) -> Option<&'static str> {
        match self {
            Self::Passing => Some("CI ✓"),
            Self::Failing => Some("CI ✗"),
            Self::Pending => Some("CI …"),
            Self::Unknown => Some("CI ?"),
            Self::None => None,
        }
    }
}
