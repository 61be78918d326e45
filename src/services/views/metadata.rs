//! A pull request's header.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::features::review_ease::EaseRating;
use crate::pull::{Ci, Pull, ReviewState, State};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MetadataView {
    pub title: String,
    pub author: String,
    pub body: String,
    pub state: State,
    pub draft: bool,
    pub owner: String,
    pub repo: String,
    pub number: u32,
    pub url: String,
    pub head_sha: String,
    base_sha: String,
    pub base_ref: String,
    pub head_ref: String,
    pub additions: usize,
    pub deletions: usize,
    pub changed_files: usize,
    labels: Vec<String>,
    pub merge_conflicts: bool,
    pub ci: Ci,
    failing_checks: Vec<String>,
    reviewers: Vec<ReviewerView>,
    pub review_ease: EaseRating,
    worktree_path: PathBuf,
    mine: bool,
    merge_methods: Vec<String>,
    #[schemars(with = "crate::text::TimeText")]
    created_at: Timestamp,
    #[schemars(with = "crate::text::TimeText")]
    updated_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct ReviewerView {
    name: String,
    state: ReviewerStance,
}

/// The most that one reviewer has said.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum ReviewerStance {
    Requested,
    Approved,
    ChangesRequested,
    Commented,
}

impl MetadataView {
    pub fn new(pull: &Pull, review_ease: EaseRating, worktree_path: PathBuf) -> Self {
        let metadata = pull.metadata.clone();
        Self {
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

/// Each reviewer once. A verdict says more than a request, and that more than having commented.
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
