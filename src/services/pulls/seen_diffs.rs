//! Which diff a client means: the store may be ahead of its screen.

use std::sync::Arc;

use super::Pulls;
use crate::diff::Diff;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{DiffScope, DiffVersion, PullSnapshot, Target, Thread};
use crate::services::client::{Client, DiffRef};
use crate::store::DiffQuery;

impl Pulls {
    /// The diff that a client's line numbers are counted in: the one it names, or the last shown.
    pub async fn shown_diff(
        self: &Arc<Self>,
        client: &Client,
        target: &Target,
        diff_id: Option<String>,
    ) -> Result<DiffVersion> {
        if let Some(id) = diff_id.as_ref().filter(|id| DiffScope::is_id_of_a_partial_diff(id)) {
            return Ok(self.partial_diff_named(target, id).await?.version);
        }
        self.seen_diff(client, target, DiffRef { diff_id, head_sha: None }).await
    }

    /// The lines that have replaced those of a thread in a round, if the client's diff has that file as
    /// `snapshot` does. An agent may have edited it since, and the user has then not read them.
    pub async fn rewritten_lines_as_shown(
        self: &Arc<Self>,
        client: &Client,
        target: &Target,
        diff_id: Option<String>,
        snapshot: &PullSnapshot,
        thread: &Thread,
    ) -> Option<String> {
        let lines = thread.rewritten_lines()?;
        let shown = self.shown_diff(client, target, diff_id).await.ok()?;
        let changes_in = |diff: &Diff| -> Vec<String> {
            diff.files_at(&thread.path).map(|(_, file)| file.to_string()).collect()
        };
        (changes_in(&shown.diff) == changes_in(&snapshot.pull.diff)).then_some(lines)
    }

    /// Records the diff that a client counts lines in from now on. A failure to store it is only
    /// logged: the pull request can still be read, but after a push a line in this diff is refused.
    pub async fn note_shown(&self, client: &Client, target: &Target, shown: DiffVersion) {
        let diff_ref = DiffRef {
            head_sha: Some(shown.head_sha.clone()),
            diff_id: Some(shown.diff_id.clone()),
        };
        if let Err(error) = self.store.note_shown(target, shown).await {
            tracing::warn!("{error}");
        }
        client.note_shown(target, diff_ref);
    }

    /// The whole diff that `seen` names, or else the one that this client was last shown.
    pub async fn seen_diff(
        self: &Arc<Self>,
        client: &Client,
        target: &Target,
        mut seen: DiffRef,
    ) -> Result<DiffVersion> {
        // A review is of the whole diff, whichever part of it is on screen.
        seen.diff_id.take_if(|id| DiffScope::is_id_of_a_partial_diff(id));
        // The client's own record comes first, since the store's last diff may have been shown to
        // another client.
        if seen.head_sha.is_none() && seen.diff_id.is_none() {
            seen = client.last_shown(target).unwrap_or_default();
        }
        let DiffRef { head_sha, diff_id } = seen;
        let query =
            DiffQuery { head_sha: head_sha.clone(), diff_id: diff_id.clone(), review: None };
        if let Some(kept) = self.store.seen_diff(target, query).await? {
            return Ok(kept);
        }
        let current = self.snapshot(target).await?.diff_version();
        if head_sha.is_none_or(|sha| sha == current.head_sha)
            && diff_id.is_none_or(|id| id == current.diff_id)
        {
            self.note_shown(client, target, current.clone()).await;
            return Ok(current);
        }
        Err(Error::new(
            ErrorKind::Expired,
            format!("The head of {target} has moved, and the version that you read is not kept"),
            "open it again",
        ))
    }
}
