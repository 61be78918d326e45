//! A pull request's header.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::features::review_ease::EaseRating;
use crate::pull::{
    Ci, LocalFacts, Pull, PullRef, ReviewDecision, ReviewState, StackLayer, State, Target,
};
use crate::rich_text::{RichText, TextContext};

/// The facts about a pull request or a local range that a client shows above its diff.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MetadataView {
    pub title: String,
    /// The author's login, or `ghost` for a deleted account. For a local range, the author of its
    /// last commit.
    pub author: String,
    /// The description, in markdown.
    pub body: String,
    /// The `body`, parsed.
    rendered: RichText,
    /// The pull request's state, or `local` for a local range.
    pub state: State,
    /// Whether the pull request is a draft in GitHub's sense: not ready for review.
    pub draft: bool,
    /// The repository's owner. Empty for a local range.
    pub owner: String,
    /// The repository's name, without its owner. Empty for a local range.
    pub repo: String,
    /// The pull request's number, or 0 for a local range.
    pub number: u32,
    /// The pull request's web page. Empty for a local range.
    pub url: String,
    /// The latest commit.
    pub head_sha: String,
    /// The commit of the base.
    base_sha: String,
    /// The branch to merge into. For a local range, its first revision.
    pub base_ref: String,
    /// The branch with the changes. For a local range, its second revision.
    pub head_ref: String,
    /// The number of added lines.
    pub additions: usize,
    /// The number of deleted lines.
    pub deletions: usize,
    /// The number of changed files.
    pub changed_files: usize,
    labels: Vec<String>,
    /// The logins of those that it is assigned to.
    assignees: Vec<String>,
    /// The logins and teams whose review is requested now.
    requested_reviewers: Vec<String>,
    /// What the base branch's rules make of the reviews. Null if they demand none.
    decision: Option<ReviewDecision>,
    /// The open pull requests that it builds on, bottom first, then itself, then those that build on
    /// it. Empty if it stands alone.
    stack: Vec<StackLayerView>,
    /// Whether GitHub says that the head conflicts with the base.
    pub merge_conflicts: bool,
    /// The combined state of the head's checks.
    pub ci: Ci,
    /// The names of the checks that fail.
    failing_checks: Vec<String>,
    /// Everyone who has reviewed or is asked to, each once.
    reviewers: Vec<ReviewerView>,
    /// The rating by `review-ease`, or empty if there is none.
    pub review_ease: EaseRating,
    /// The folder of the worktree. Empty until there is one.
    worktree_path: PathBuf,
    /// Whether the user is the author.
    mine: bool,
    /// Those of `MERGE`, `SQUASH` and `REBASE` that the repository allows. `MergePR` takes one as
    /// `Method`.
    merge_methods: Vec<String>,
    /// When the pull request was opened. For a local range, when its first commit was authored.
    #[schemars(with = "crate::text::TimeText")]
    created_at: Timestamp,
    /// When the pull request last changed. For a local range, when its last commit was authored.
    #[schemars(with = "crate::text::TimeText")]
    updated_at: Timestamp,
    /// What only local work has. Null for a pull request.
    #[serde(default)]
    local: Option<LocalWorkView>,
}

/// The branch that local work is on, and how its review stands.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct LocalWorkView {
    /// The top of the user's working tree.
    dir: PathBuf,
    /// The branch that the rounds belong to, which is `HEAD` while the head is detached.
    branch: String,
    /// Whether the head is a snapshot of the files on disk.
    is_work_tree: bool,
    /// How many rounds have been handed back since earlier work on the branch was approved.
    rounds: usize,
    /// Whether an agent has asked for a review since the last round.
    awaits_review: bool,
}

/// One pull request of a stack.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct StackLayerView {
    /// The canonical target.
    target: String,
    number: u32,
    title: String,
}

/// A person or a team that has reviewed a pull request, or is asked to.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct ReviewerView {
    /// The person's login, or the team's name.
    name: String,
    state: ReviewerStance,
}

/// Where one reviewer stands. If several states apply, a verdict is given before `requested`, and
/// `requested` before `commented`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum ReviewerStance {
    Requested,
    Approved,
    ChangesRequested,
    Commented,
}

impl MetadataView {
    pub fn new(
        target: &Target,
        pull: &Pull,
        review_ease: EaseRating,
        worktree_path: PathBuf,
    ) -> Self {
        let metadata = pull.metadata.clone();
        let layer = |StackLayer { number, title, .. }| {
            let Target::Pull(own) = target else { return None };
            Some(StackLayerView {
                target: PullRef { number, ..own.clone() }.to_string(),
                number,
                title,
            })
        };
        let local = match (target, metadata.local) {
            (
                Target::Range(range),
                Some(LocalFacts { branch, is_work_tree, rounds, awaits_review, .. }),
            ) => Some(LocalWorkView {
                dir: range.dir.clone(),
                branch,
                is_work_tree,
                rounds,
                awaits_review,
            }),
            _ => None,
        };
        Self {
            local,
            rendered: TextContext::of(target).render(&metadata.body),
            assignees: metadata.assignees,
            requested_reviewers: metadata.requested_reviewers,
            decision: metadata.decision,
            stack: metadata.stack.into_iter().filter_map(layer).collect(),
            reviewers: reviewers(pull),
            author: metadata.author.to_string(),
            title: metadata.title,
            body: metadata.body,
            state: metadata.state,
            draft: metadata.draft,
            owner: metadata.owner,
            repo: metadata.repo,
            number: metadata.number,
            url: metadata.url,
            head_sha: metadata.head_sha,
            base_sha: metadata.base_sha,
            base_ref: metadata.base_ref,
            head_ref: metadata.head_ref,
            additions: metadata.additions,
            deletions: metadata.deletions,
            changed_files: metadata.changed_files,
            labels: metadata.labels,
            merge_conflicts: metadata.merge_conflicts,
            ci: metadata.ci,
            failing_checks: metadata.failing_checks,
            review_ease,
            worktree_path,
            mine: metadata.mine,
            merge_methods: metadata.merge_methods,
            created_at: metadata.created_at,
            updated_at: metadata.updated_at,
        }
    }
}

/// The reviewers of `pull`, each once. A verdict takes precedence over a request, and a request
/// over a comment.
fn reviewers(pull: &Pull) -> Vec<ReviewerView> {
    let verdicts = pull.discussion.standing_reviews().into_iter().map(|review| {
        let state = if review.state == ReviewState::Approved {
            ReviewerStance::Approved
        } else {
            ReviewerStance::ChangesRequested
        };
        (review.comment.author.to_string(), state)
    });
    let requested = pull
        .metadata
        .requested_reviewers
        .iter()
        .map(|name| (name.clone(), ReviewerStance::Requested));
    let authors = pull.discussion.reviews.known().iter().map(|review| &review.comment.author);
    let commented = authors
        .filter(|author| !author.is(&pull.metadata.author))
        .map(|author| (author.to_string(), ReviewerStance::Commented));
    let mut reviewers: Vec<ReviewerView> = Vec::new();
    for (name, state) in verdicts.chain(requested).chain(commented) {
        if reviewers.iter().all(|known| known.name != name) {
            reviewers.push(ReviewerView { name, state });
        }
    }
    reviewers
}
