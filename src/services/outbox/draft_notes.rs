//! Giving the drafts of a review their places in the commit that the review is sent for.

use super::Outbox;
use super::attempt::stop;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{
    CommentDestination, DiffVersion, Draft, DraftSubject, PendingReview, PlannedComment,
    PullSnapshot, QueuedReview, Target,
};
use crate::services::drafts::locate::DraftLocation;

/// The drafts of one outbox item, with the pull request as GitHub has just given it.
pub struct DraftNotes<'a> {
    outbox: &'a Outbox,
    target: &'a Target,
    snapshot: &'a PullSnapshot,
    drafts: Vec<Draft>,
}

impl<'a> DraftNotes<'a> {
    pub async fn of(
        outbox: &'a Outbox,
        target: &'a Target,
        snapshot: &'a PullSnapshot,
        item: i64,
    ) -> Result<Self> {
        let mut drafts = outbox.store.drafts(target).await?;
        drafts.retain(|draft| draft.queued_in == Some(item));
        Ok(Self { outbox, target, snapshot, drafts })
    }

    /// The commit to send the drafts for, and a planned comment for each, with its lines counted in
    /// that commit.
    pub async fn place(
        &self,
        review: &QueuedReview,
        pending: Option<&PendingReview>,
    ) -> Result<(String, Vec<PlannedComment>)> {
        match pending {
            Some(pending) => self.notes_for_joining(pending).await,
            None => self.notes_for_a_new_review(review).await,
        }
    }

    /// Places the drafts in the commit that was read, or in the head if that cannot be used, as
    /// after a force-push.
    async fn notes_for_a_new_review(
        &self,
        review: &QueuedReview,
    ) -> Result<(String, Vec<PlannedComment>)> {
        let current = self.snapshot.diff_version();
        let pull = &self.snapshot.pull;
        let is_usable = |read: &DiffVersion| {
            read.base_sha == current.base_sha
                && pull.commits.known().iter().any(|commit| commit.sha == read.head_sha)
        };
        let read = self.outbox.diff_read_for(self.target, review).await?.filter(is_usable);
        for version in read.iter().chain([&current]) {
            if let Some(notes) = self.notes(version).await? {
                return Ok((version.head_sha.clone(), notes));
            }
        }
        Err(orphaned_draft_error())
    }

    /// Places the drafts for adding them to a pending review. GitHub does not say whether it counts
    /// an added comment's line in the review's commit or in the head, so the two must agree.
    async fn notes_for_joining(
        &self,
        pending: &PendingReview,
    ) -> Result<(String, Vec<PlannedComment>)> {
        let current = self.snapshot.diff_version();
        let notes = self.notes(&current).await?.ok_or_else(orphaned_draft_error)?;
        let has_notes_on_code =
            notes.iter().any(|note| matches!(note.to, CommentDestination::Code(_)));
        if has_notes_on_code
            && let Some(commit) = &pending.commit
            && *commit != current.head_sha
        {
            let older_version =
                match self.outbox.pulls.diff_at(self.target, self.snapshot, commit).await {
                    Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
                    older_version => older_version.ok(),
                };
            let older_notes = match older_version {
                Some(older_version) => self.notes(&older_version).await?,
                None => None,
            };
            if older_notes.as_ref() != Some(&notes) {
                let cause = "Your pending review on GitHub is of an older commit, where these drafts' lines are elsewhere";
                return Err(Error::new(
                    ErrorKind::Refused,
                    cause,
                    "submit or discard it there, then submit these",
                ));
            }
        }
        Ok((current.head_sha, notes))
    }

    /// A planned comment for each draft. `None` if one of the drafts has no place in `version`.
    async fn notes(&self, version: &DiffVersion) -> Result<Option<Vec<PlannedComment>>> {
        let drafts = &self.drafts;
        let places = self
            .outbox
            .drafts
            .locate(self.target, drafts, version, &self.snapshot.pull.discussion)
            .await?;
        let note = |(draft, place): (&Draft, DraftLocation<'_>)| {
            let to = match (place, &draft.subject) {
                (DraftLocation::At(anchor), _) => CommentDestination::Code(anchor),
                (DraftLocation::Reply(_), DraftSubject::Thread { id, .. }) => {
                    CommentDestination::Thread(id.clone())
                }
                _ => return None,
            };
            Some(PlannedComment { draft: Some(draft.id), body: draft.body.clone(), to })
        };
        Ok(drafts.iter().zip(places).map(note).collect())
    }
}

fn orphaned_draft_error() -> Error {
    stop("The code or the thread that one of the drafts was on is gone")
}
