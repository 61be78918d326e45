//! Storing every listed pull request, for working offline.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::ListSync;
use crate::error::Result;
use crate::pull::Target;
use crate::services::events::Event;

const FETCHES_AT_ONCE: usize = 3;

/// What came of storing every listed pull request for working offline.
#[derive(Debug, Serialize, JsonSchema)]
pub struct FetchedQueue {
    /// True if there were no errors.
    pub okay: bool,
    /// The number of pull requests that were stored.
    pub fetched: usize,
    /// The errors of the sync, and one for each pull request that could not be stored.
    pub errors: Vec<String>,
}

impl ListSync {
    /// Syncs, and stores all that reading the list's pull requests needs.
    pub async fn fetch_queue(&self) -> Result<FetchedQueue> {
        let since = Timestamp::now();
        let mut errors = self.sync_now().await?;
        let queue = self.list.targets().await?;
        let done = &AtomicUsize::new(0);
        let total = queue.len();
        let fetch = |target: Target| async move {
            let outcome = self.prefetcher.fetch_for_offline(&target, since).await;
            self.events.announce_here(Event::FetchProgress {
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
        self.tidier.tidy_if_due().await?;
        Ok(FetchedQueue { okay: errors.is_empty(), fetched, errors })
    }
}
