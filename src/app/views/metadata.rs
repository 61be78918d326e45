//! A pull request's header.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use crate::pull::{Ci, Pull, ReviewState, State};

#[derive(Debug, Serialize)]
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
    head_sha: String,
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
    pub review_ease: &'static str,
    worktree_path: PathBuf,
    mine: bool,
    merge_methods: Vec<String>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Debug, Serialize)]
struct ReviewerView {
    name: String,
    state: &'static str,
}

impl MetadataView {
    pub(super) fn new(pull: &Pull, review_ease: &'static str, worktree_path: PathBuf) -> Self {
        let about = pull.metadata.clone();
        Self {
            reviewers: reviewers(pull),
            author: about.author.to_string(),
            title: about.title,
            body: about.body,
            state: about.state,
            draft: about.draft,
            owner: about.owner,
            repo: about.repo,
            number: about.number,
            url: about.url,
            head_sha: about.head_sha,
            base_sha: about.base_sha,
            base_ref: about.base_ref,
            head_ref: about.head_ref,
            additions: about.additions,
            deletions: about.deletions,
            changed_files: about.changed_files,
            labels: about.labels,
            merge_conflicts: about.merge_conflicts,
            ci: about.ci,
            failing_checks: about.failing_checks,
            review_ease,
            worktree_path,
            mine: about.mine,
            merge_methods: about.merge_methods,
            created_at: about.created_at,
            updated_at: about.updated_at,
        }
    }
}

/// Each reviewer once. A verdict says more than a request, and that more than having commented.
fn reviewers(pull: &Pull) -> Vec<ReviewerView> {
    let verdicts = pull.discussion.standing_reviews().into_iter().map(|review| {
        let state =
            if review.state == ReviewState::Approved { "approved" } else { "changes-requested" };
        (review.comment.author.to_string(), state)
    });
    let requested =
        pull.metadata.requested_reviewers.iter().map(|name| (name.clone(), "requested"));
    let authors = pull.discussion.reviews.known().iter().map(|review| &review.comment.author);
    let commented = authors
        .filter(|author| !author.is(&pull.metadata.author))
        .map(|author| (author.to_string(), "commented"));
    let mut reviewers: Vec<ReviewerView> = Vec::new();
    for (name, state) in verdicts.chain(requested).chain(commented) {
        if reviewers.iter().all(|known| known.name != name) {
            reviewers.push(ReviewerView { name, state });
        }
    }
    reviewers
}
