//! The reviewer's side: drafting, sending, marking, and coming back.

mod courier;
mod delivery;
mod doubt;
mod draft_notes;
mod drafts;
mod files;
mod locate;
mod marks;
mod outbox;
mod retries;
mod simple_delivery;
mod since;
mod state;
mod submit;
mod worktree;
mod writes;

pub(super) use delivery::has_pending_review;
pub use drafts::CommentPlace;
pub(super) use outbox::{LockedQueue, OutboxQueue, WriteReply};
pub(super) use retries::RetrySchedules;
pub(super) use since::{ChangesSinceReview, ReviewBaseline};
pub(super) use state::{DraftView, ReviewerState};
pub use submit::{DiffRef, ReviewSubmission};
pub(super) use submit::{another_review_waits, changed_meanwhile, still_stands};
pub use worktree::TrustScope;

use super::App;
use super::events::{ChangedPart, Event, JournalEntry};
use crate::error::{Error, ErrorKind, Result};
use crate::locked;
use crate::pull::{DiffVersion, PullRef, Target};
use crate::store::DiffQuery;

impl App {
    /// The diff that a client's line numbers are counted in: the one it names, or the last shown.
    async fn shown_diff(&self, target: &Target, diff_id: Option<String>) -> Result<DiffVersion> {
        self.seen_diff(target, DiffRef { diff_id, head_sha: None }).await
    }

    /// Records the diff that this process's client now counts lines in. If the disk fails us the
    /// pull request can still be read, and after a push a line in this diff is refused.
    pub(super) async fn note_shown(&self, target: &Target, reading: DiffVersion) {
        let seen = DiffRef {
            head_sha: Some(reading.head_sha.clone()),
            diff_id: Some(reading.diff_id.clone()),
        };
        if let Err(error) = self.store.note_shown(target, reading).await {
            tracing::warn!("{error}");
        }
        locked(&self.last_shown).insert(target.clone(), seen);
    }

    async fn seen_diff(&self, target: &Target, seen: DiffRef) -> Result<DiffVersion> {
        // Another Emacs on this home may have been shown a later one since.
        let ours = locked(&self.last_shown)
            .get(target)
            .filter(|_| seen.head_sha.is_none() && seen.diff_id.is_none())
            .cloned();
        let DiffRef { head_sha, diff_id } = ours.unwrap_or(seen);
        let which =
            DiffQuery { head_sha: head_sha.clone(), diff_id: diff_id.clone(), review: None };
        if let Some(reading) = self.store.seen_diff(target, which).await? {
            return Ok(reading);
        }
        let current = self.snapshot(target).await?.diff_version();
        if head_sha.is_none_or(|sha| sha == current.head_sha)
            && diff_id.is_none_or(|id| id == current.diff_id)
        {
            self.note_shown(target, current.clone()).await;
            return Ok(current);
        }
        Err(Error::new(
            ErrorKind::Expired,
            format!("The head of {target} has moved, and the version that you read is not kept"),
            "open it again",
        ))
    }

    /// For a change that our own client made, and has the reply to.
    async fn tell_others(&self, target: &Target) -> Result<()> {
        self.signal(&JournalEntry::Event(self.reviewer_event(target).await?)).await;
        self.announce(Event::ReviewsUpdated {}).await;
        Ok(())
    }

    pub(super) async fn tell_all(&self, target: &Target) -> Result<()> {
        self.tell(&self.reviewer_event(target).await?);
        self.tell_others(target).await
    }

    async fn reviewer_event(&self, target: &Target) -> Result<Event> {
        let head_sha = self.store.version(target).await?.unwrap_or_default().head_sha;
        Ok(Event::PullUpdated {
            target: target.to_string(),
            head_sha,
            changed: vec![ChangedPart::Reviewer],
            threads: Some(Vec::new()),
        })
    }
}

pub(super) fn on_github(target: &Target) -> Result<&PullRef> {
    match target {
        Target::Pull(pull) => Ok(pull),
        Target::Range(_) => {
            Err(Error::usage("A local range is not on GitHub", "open a pull request for it first"))
        }
    }
}
