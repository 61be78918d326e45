//! Working through the list: the next pull request, and all of them offline.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use jiff::Timestamp;
use serde::Serialize;

use super::fetch::FetchPurpose;
use super::{App, Event};
use crate::diff::{FileDiff, Side};
use crate::error::Result;
use crate::pull::Target;

const FETCHES_AT_ONCE: usize = 3;

/// For more context while offline. Each costs a request.
const FILES_FOR_OFFLINE: usize = 30;

#[derive(Debug, Serialize)]
pub struct FetchedQueue {
    pub okay: bool,
    pub fetched: usize,
    pub errors: Vec<String>,
}

impl App {
    /// The pull request after, or before, this one in the list, and its title.
    pub async fn adjacent(
        &self,
        target: &Target,
        is_previous: bool,
    ) -> Result<Option<(Target, String)>> {
        let mut queue = self.queue().await?;
        let Some(at) = queue.iter().position(|(listed, _)| listed == target) else {
            return Ok(queue.into_iter().next());
        };
        let wanted = if is_previous { at.checked_sub(1) } else { Some(at + 1) };
        Ok(wanted.filter(|index| *index < queue.len()).map(|index| queue.swap_remove(index)))
    }

    /// Syncs, and stores all that reading the list's pull requests needs.
    pub async fn fetch_queue(&self) -> Result<FetchedQueue> {
        let (since, mut errors) = (Timestamp::now(), self.sync().await?);
        let (queue, done) = (self.queue().await?, &AtomicUsize::new(0));
        let total = queue.len();
        let fetch = |(target, _): (Target, String)| async move {
            let outcome = self.fetch_for_offline(&target, since).await;
            self.tell(&Event::FetchProgress {
                done: done.fetch_add(1, Ordering::SeqCst) + 1,
                total,
            });
            outcome.err().map(|error| format!("{target}: {error}"))
        };
        let failures: Vec<Option<String>> = futures_util::stream::iter(queue)
            .map(fetch)
            .buffer_unordered(FETCHES_AT_ONCE)
            .collect()
            .await;
        let fetched = failures.iter().filter(|failure| failure.is_none()).count();
        errors.extend(failures.into_iter().flatten());
        self.tidy_if_due().await?;
        Ok(FetchedQueue { okay: errors.is_empty(), fetched, errors })
    }

    /// Each listed pull request once, with its title.
    async fn queue(&self) -> Result<Vec<(Target, String)>> {
        let mut seen = HashSet::new();
        let items = self.list().await?.rows.items;
        Ok(items
            .iter()
            .filter(|item| seen.insert(&item.target))
            .map(|item| (item.target.clone(), item.title.clone()))
            .collect())
    }

    async fn fetch_for_offline(&self, target: &Target, since: Timestamp) -> Result<()> {
        let snapshot = self.fetch_since(target, since, FetchPurpose::Person).await?.snapshot;
        // The rest only makes reading better, so a failure in it is none of the whole.
        self.since(target, &snapshot, &snapshot.diff_version()).await.ok();
        let has_more_text =
            |file: &&FileDiff| !file.hunks().is_empty() && file.whole_text(Side::Right).is_none();
        for file in snapshot.pull.diff.files.iter().filter(has_more_text).take(FILES_FOR_OFFLINE) {
            if matches!(target, Target::Pull(pull) if self.can_spare_requests(&pull.repo.host)) {
                self.head_text(target, &snapshot.version.head_sha, &file.path).await.ok();
            }
        }
        Ok(())
    }
}
