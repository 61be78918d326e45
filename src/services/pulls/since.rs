//! The changes since my last review.

use std::sync::Arc;

use futures_util::future::join_all;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Pulls;
use crate::diff::{Diff, FileDiff, RevisedFile};
use crate::error::{Error, Result};
use crate::pull::{DiffVersion, PullSnapshot, Target};
use crate::store::DiffQuery;

const NEW_BASE: &str = "The base has moved since then. What has reached it is left out here, also if it was pushed \
    from this branch.";

/// What the author has changed since my last submitted review.
pub struct ChangesSinceReview {
    pub baseline: ReviewBaseline,
    pub diff: Diff,
    /// A sentence for each file that shows more than the author's changes.
    pub caveats: Vec<String>,
}

/// The user's last submitted review, from which the changes are shown.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReviewBaseline {
    /// The head commit that was reviewed.
    pub sha: String,
    /// When the review was submitted.
    #[schemars(with = "crate::text::TimeText")]
    pub at: Timestamp,
}

impl Pulls {
    /// What the author changed between my last submitted review and `now`.
    pub async fn changes_since_review(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
        now: &DiffVersion,
    ) -> Result<ChangesSinceReview> {
        let (reviewed, at) = self.last_reviewed_diff(target, snapshot).await?;
        let (diff, caveats) = self.changes_between(target, &reviewed, now).await;
        Ok(ChangesSinceReview {
            baseline: ReviewBaseline { sha: reviewed.head_sha, at },
            diff,
            caveats,
        })
    }

    pub async fn diff_since_review(
        self: &Arc<Self>,
        target: &Target,
        now: &DiffVersion,
    ) -> Result<Diff> {
        Ok(self.changes_since_review(target, &self.snapshot(target).await?, now).await?.diff)
    }

    /// What the author changed between two versions of the whole diff, and a sentence for each file
    /// that shows more than that.
    pub(super) async fn changes_between(
        &self,
        target: &Target,
        earlier: &DiffVersion,
        now: &DiffVersion,
    ) -> (Diff, Vec<String>) {
        // What was committed in between has left this diff, and is a change all the same.
        if let Some(range) = target.as_work_tree()
            && let Ok(Some(snapshot)) = self.store.pull(target).await
            && snapshot.pull.metadata.shows_only_uncommitted_work()
            && let Ok(diff) = self
                .repositories
                .git_with_snapshots(range)
                .diff_of_trees(&earlier.head_sha, &now.head_sha)
                .await
        {
            return (diff, Vec::new());
        }
        let compare = |file| self.changes_of(target, now, file);
        let revised = now.diff.revised_since(&earlier.diff);
        let compared = join_all(revised.into_iter().map(compare)).await;
        let (files, caveats): (Vec<_>, Vec<_>) = compared.into_iter().unzip();
        let gap = now.diff.gap.clone().or(earlier.diff.gap.clone());
        let has_a_new_base = target.is_local() && earlier.base_sha != now.base_sha;
        let left_out = has_a_new_base.then(|| NEW_BASE.to_owned());
        (
            Diff::new(files.into_iter().flatten().collect(), gap),
            caveats.into_iter().flatten().chain(left_out).collect(),
        )
    }

    /// Keeps the diff of a review that I submitted elsewhere, while we still have it.
    pub async fn keep_reviewed_diff(
        &self,
        target: &Target,
        now: &PullSnapshot,
        before: Option<&PullSnapshot>,
    ) -> Result<()> {
        let Some(review) = now.pull.discussion.my_last_review() else { return Ok(()) };
        let reviewed = before
            .into_iter()
            .chain([now])
            .find(|snapshot| review.commit.as_ref() == Some(&snapshot.version.head_sha));
        let Some(reviewed) = reviewed else { return Ok(()) };
        self.store
            .note_reviewed(target, reviewed.diff_version(), review.comment.node_id.clone())
            .await
    }

    /// The diff at one of the pull request's heads: the one that we kept, or else a new one against today's
    /// base.
    pub async fn diff_at(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
        head: &str,
    ) -> Result<DiffVersion> {
        let query = DiffQuery { head_sha: Some(head.into()), ..DiffQuery::default() };
        if let Some(kept) = self.store.seen_diff(target, query).await? {
            return Ok(kept);
        }
        if head == snapshot.version.head_sha {
            return Ok(snapshot.diff_version());
        }
        let base = &snapshot.pull.metadata.base_sha;
        let diff = self.diff_between(target, base, head).await?;
        Ok(DiffVersion {
            head_sha: head.into(),
            base_sha: base.clone(),
            diff_id: diff.id(),
            diff: Arc::new(diff),
        })
    }

    /// The diff that my last submitted review was of, and the time of that review.
    async fn last_reviewed_diff(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
    ) -> Result<(DiffVersion, Timestamp)> {
        let no_review = || {
            let cause = if target.is_local() {
                "You have handed back no round of this work"
            } else {
                "You have submitted no review of this pull request"
            };
            Error::usage(cause, "read the whole diff")
        };
        let review = snapshot.pull.discussion.my_last_review().ok_or_else(no_review)?;
        let id = review.comment.node_id.clone();
        let at = review.comment.created_at;
        let query = DiffQuery { review: Some(id.clone()), ..DiffQuery::default() };
        if let Some(kept) = self.store.seen_diff(target, query).await? {
            return Ok((kept, at));
        }
        let gone = || {
            Error::usage("GitHub no longer has the commit that you reviewed", "read the whole diff")
        };
        let commit = review.commit.as_ref().ok_or_else(gone)?;
        let reviewed = self.diff_at(target, snapshot, commit).await?;
        self.store.note_reviewed(target, reviewed.clone(), id).await?;
        Ok((reviewed, at))
    }

    /// The changes to one file since the review, and a caveat if they show more than that.
    async fn changes_of(
        &self,
        target: &Target,
        now: &DiffVersion,
        file: RevisedFile<'_>,
    ) -> (Option<FileDiff>, Option<String>) {
        let path = file.path();
        let text: Result<_, Error> = if file.needs_text() {
            self.head_text(target, &now.head_sha, path).await
        } else {
            Ok(None)
        };
        match text.map(|text| file.changes(text.as_deref())) {
            Ok((changes, true)) => (changes, None),
            Ok((changes, false)) => (
                changes,
                Some(format!(
                    "Part of the earlier change to {path} no longer fits its new base, so that part is shown as it is now."
                )),
            ),
            Err(error) => (
                Some(file.in_full()),
                Some(format!("All changes to {path} are shown, not only the new ones. {error}")),
            ),
        }
    }
}
