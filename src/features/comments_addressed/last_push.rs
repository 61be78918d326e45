//! Telling whether a comment was written or edited after the last push, which nothing can have addressed yet.
//!
//! GitHub does not say when a commit was pushed, and a commit's date is from its author's clock.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::pull::{Comment, Commit, Pull};

/// What is known of when the head was pushed.
pub struct LastPush<'a> {
    /// The node ids of the reviews that were given for the head.
    reviews_of_the_head: HashSet<&'a str>,
    /// The latest date of a commit that can be believed. `None` if not all commits are known.
    not_before: Option<Timestamp>,
}

impl<'a> LastPush<'a> {
    pub fn of(pull: &'a Pull) -> Self {
        let reviews = pull.discussion.reviews.known();
        let reviews_of = |sha: &'a str| {
            reviews
                .iter()
                .filter(move |review| review.commit.as_deref() == Some(sha))
                .map(|review| &review.comment)
        };
        // By GitHub's clock, a commit is older than the last update and than any review of it. One
        // that says otherwise counts as old, which errs toward "outstanding", as a rebase does.
        let believable_date = |commit: &'a Commit| {
            let reviewed_at = reviews_of(&commit.sha).map(|review| review.created_at);
            let is_possible =
                reviewed_at.chain([pull.metadata.updated_at]).all(|at| commit.authored_at <= at);
            if is_possible { commit.authored_at } else { Timestamp::MIN }
        };
        Self {
            reviews_of_the_head: reviews_of(&pull.metadata.head_sha)
                .map(|review| review.node_id.as_str())
                .collect(),
            not_before: pull
                .commits
                .whole()
                .and_then(|commits| commits.iter().map(believable_date).max()),
        }
    }

    pub fn is_before(&self, comment: &Comment) -> bool {
        // A bot edits its comment after a push to say that it has been addressed.
        let written_at = match comment.edited_at {
            Some(edited_at) if !comment.author.bot => edited_at,
            _ => comment.created_at,
        };
        comment.review_id.as_deref().is_some_and(|id| self.reviews_of_the_head.contains(id))
            || self.not_before.is_some_and(|pushed| pushed < written_at)
    }
}
