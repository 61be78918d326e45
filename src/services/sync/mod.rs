//! Syncing the review list: on request, and on a timer.

pub mod ahead;
pub mod offline;
mod searches;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ahead::Prefetcher;
use jiff::Timestamp;
use schemars::JsonSchema;
use searches::{FetchedRemarks, SearchResults};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::background::in_background;
use super::base::ServiceBase;
use super::config::LiveConfig;
use super::events::{Event, Events};
use super::list::{PullList, RenderedList};
use super::opening::PullOpener;
use super::outbox::Outbox;
use super::remotes::Remotes;
use super::tidying::HomeTidier;
use crate::env::Environment;
use crate::error::Result;
use crate::pull::{PullSummary, ReviewRequestKind};
use crate::store::{ListRow, Store};
use crate::{desktop, text};

/// The most desktop notifications after one sync. More new requests are announced as one.
const MAX_NOTIFICATIONS: usize = 3;

/// The name under which the store keeps the [`SyncState`].
const SYNC_STATE: &str = "sync";

/// Keeps the review list up to date with GitHub.
pub struct ListSync {
    env: Environment,
    store: Store,
    events: Arc<Events>,
    config: Arc<LiveConfig>,
    remotes: Arc<Remotes>,
    list: Arc<PullList>,
    tidier: Arc<HomeTidier>,
    outbox: Arc<Outbox>,
    opener: Arc<PullOpener>,
    prefetcher: Arc<Prefetcher>,
    /// What became of a damaged database, for the list to show.
    store_recovery: Option<String>,
    turn: tokio::sync::Mutex<()>,
    /// The syncs that are running or waiting for their turn.
    syncs_in_progress: Arc<AtomicUsize>,
    remarks: FetchedRemarks,
}

/// The review list, with how its last sync went.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ReviewList {
    #[serde(flatten)]
    pub rows: RenderedList,
    /// When the last sync that had no error began, or null if there was none.
    #[schemars(with = "Option<crate::text::TimeText>")]
    pub synced_at: Option<Timestamp>,
    /// Whether a sync is running, or about to.
    syncing: bool,
    /// Why the last sync failed, or why the config does not load. The rows are then the last good
    /// ones.
    pub errors: Vec<String>,
    /// Says that the database was damaged, that the rate limit is low, or both. Null if all is well.
    pub warning: Option<String>,
    /// The number of writes in the outbox.
    outbox_count: usize,
}

/// Counts a sync from when it is decided on, so that an empty list can say that one is coming.
struct SyncInProgress(Arc<AtomicUsize>);

/// How the last sync went, as the store keeps it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SyncState {
    /// When the last sync that had no error began.
    pub synced_at: Option<Timestamp>,
    tried_at: Option<Timestamp>,
    pub errors: Vec<String>,
}

impl ListSync {
    pub fn new(
        base: &ServiceBase,
        remotes: &Arc<Remotes>,
        list: &Arc<PullList>,
        tidier: &Arc<HomeTidier>,
        outbox: &Arc<Outbox>,
        opener: &Arc<PullOpener>,
        prefetcher: &Arc<Prefetcher>,
    ) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            store: base.store.clone(),
            events: Arc::clone(&base.events),
            config: Arc::clone(&base.config),
            remotes: Arc::clone(remotes),
            list: Arc::clone(list),
            tidier: Arc::clone(tidier),
            outbox: Arc::clone(outbox),
            opener: Arc::clone(opener),
            prefetcher: Arc::clone(prefetcher),
            store_recovery: base.store_recovery.clone(),
            turn: tokio::sync::Mutex::default(),
            syncs_in_progress: Arc::default(),
            remarks: FetchedRemarks::default(),
        })
    }

    pub async fn review_list(&self) -> Result<ReviewList> {
        // This is read before the rows, so that rows from before a sync never come with "not
        // syncing".
        let syncing = self.is_syncing();
        let settings = self.config.current();
        let state = self.sync_state().await?;
        Ok(ReviewList {
            rows: self.list.rendered().await?,
            synced_at: state.synced_at,
            syncing,
            warning: self.warning(),
            outbox_count: self.outbox.items().await?.len(),
            errors: settings
                .load_error
                .as_ref()
                .map_or(state.errors, |error| vec![error.to_string()]),
        })
    }

    fn warning(&self) -> Option<String> {
        let warnings = [self.store_recovery.clone(), self.remotes.rate_limits().warning];
        warnings.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
    }

    /// Syncs the list and returns what went wrong. Rows that could not be renewed are kept.
    pub async fn sync_now(&self) -> Result<Vec<String>> {
        self.run_sync(self.begin_sync()).await
    }

    /// Syncs the list, and starts in the background the fetches and automatic runs that the new
    /// list calls for.
    pub async fn sync_and_fetch_ahead(self: &Arc<Self>) -> Result<Vec<String>> {
        let since = Timestamp::now();
        let errors = self.sync_now().await?;
        in_background(self, |service| async move { service.fetch_ahead(since).await });
        self.outbox.retry_all_soon().await?;
        Ok(errors)
    }

    /// Runs [`Self::sync_and_fetch_ahead`] without waiting for it.
    pub fn sync_in_background(self: &Arc<Self>) {
        in_background(
            self,
            |service| async move { service.sync_and_fetch_ahead().await.map(drop) },
        );
    }

    pub fn is_syncing(&self) -> bool {
        self.syncs_in_progress.load(Ordering::SeqCst) > 0
    }

    pub async fn sync_state(&self) -> Result<SyncState> {
        Ok(self.store.setting(SYNC_STATE).await?.unwrap_or_default())
    }

    pub fn sync_on_a_timer(self: &Arc<Self>) {
        let since = Timestamp::now();
        let first = self.begin_sync();
        in_background(self, |service| async move {
            service.run_sync(first).await?;
            service.fetch_ahead(since).await
        });
        in_background(self, |service| async move {
            let mut settings = service.config.changes();
            let mut last = Instant::now();
            loop {
                let interval = settings.borrow_and_update().config.sync_interval;
                if tokio::time::timeout_at(last + interval, settings.changed()).await.is_err() {
                    last = Instant::now();
                    in_background(
                        &service,
                        |service| async move { service.timed_sync(interval).await },
                    );
                }
            }
        });
    }

    /// Syncs unless that was tried within about `interval`, so that several daemons on one home do
    /// not each sync.
    async fn timed_sync(self: &Arc<Self>, interval: std::time::Duration) -> Result<()> {
        let age = self
            .sync_state()
            .await?
            .tried_at
            .map(|at| Timestamp::now().duration_since(at).unsigned_abs());
        if age.is_none_or(|age| age > interval.mul_f64(0.9)) {
            self.sync_and_fetch_ahead().await?;
        } else {
            self.events.announce_here(Event::ReviewsUpdated {});
        }
        self.opener.refresh_recently_opened().await;
        Ok(())
    }

    async fn run_sync(&self, in_progress: SyncInProgress) -> Result<Vec<String>> {
        let _turn = self.turn.lock().await;
        let outcome = match self.config.ensure_loaded() {
            Ok(()) => self.renew_list().await,
            Err(error) => Ok((vec![error.to_string()], false)),
        };
        drop(in_progress);
        match outcome {
            Ok((_, true)) => self.events.announce(Event::ReviewsUpdated {}).await,
            _ => self.events.announce_here(Event::ReviewsUpdated {}),
        }
        outcome.map(|(errors, _)| errors)
    }

    /// Runs the searches and stores the list. Returns the errors, and whether they or the rows have
    /// changed.
    async fn renew_list(&self) -> Result<(Vec<String>, bool)> {
        let began = Timestamp::now();
        let settings = self.config.current();
        let searches =
            SearchResults::run(&self.store, &self.remotes, &self.remarks, &settings.config).await?;
        let old_rows = self.store.list().await?;
        let mut rows = Vec::new();
        let mut errors = Vec::new();
        for workflow in &settings.config.workflows {
            let (found, failures) = searches.rows(workflow, &old_rows);
            rows.extend(found);
            errors.extend(failures.iter().map(ToString::to_string));
        }
        self.prefetcher.note_departures(&old_rows, &rows);
        self.prefetcher.note_unconfirmed(searches.unconfirmed(&rows));
        let mut seen_rows = HashSet::new();
        let mut seen_errors = HashSet::new();
        rows.retain(|row| seen_rows.insert((row.workflow.clone(), row.target.clone())));
        errors.retain(|error| seen_errors.insert(error.clone()));
        for error in &errors {
            tracing::warn!("Sync: {error}");
        }
        let before = self.sync_state().await?;
        let has_changed = self.store.save_list(rows.clone()).await? || errors != before.errors;
        self.list.wake_those_with_news(&rows).await?;
        let synced_at = if errors.is_empty() { Some(began) } else { before.synced_at };
        let state = SyncState { synced_at, tried_at: Some(began), errors: errors.clone() };
        self.store.set_setting(SYNC_STATE, state).await?;
        // At the first sync every request would look new.
        if settings.config.raw.desktop_notifications && before.synced_at.is_some() {
            self.announce_requests(&old_rows, &rows).await;
        }
        Ok((errors, has_changed))
    }

    /// Announces pull requests that ask for my review and did not at the last sync.
    async fn announce_requests(&self, before: &[ListRow], now: &[ListRow]) {
        let mut known: HashSet<&String> = before
            .iter()
            .filter(|row| row.summary.asked.is_some())
            .map(|row| &row.target)
            .collect();
        let new: Vec<&PullSummary> = now
            .iter()
            .filter(|row| row.summary.asked.is_some() && known.insert(&row.target))
            .map(|row| &row.summary)
            .collect();
        if new.len() > MAX_NOTIFICATIONS {
            return desktop::notify(
                "Reviews requested",
                &text::count(new.len(), "new pull request"),
                &self.env,
            )
            .await;
        }
        for PullSummary { metadata, asked, .. } in new {
            let title = if *asked == Some(ReviewRequestKind::Me) {
                "Review requested"
            } else {
                "Review requested of your team"
            };
            desktop::notify(
                title,
                &format!(
                    "{}/{}#{} by {}: {}",
                    metadata.owner, metadata.repo, metadata.number, metadata.author, metadata.title
                ),
                &self.env,
            )
            .await;
        }
    }

    fn begin_sync(&self) -> SyncInProgress {
        self.syncs_in_progress.fetch_add(1, Ordering::SeqCst);
        SyncInProgress(Arc::clone(&self.syncs_in_progress))
    }

    async fn fetch_ahead(&self, since: Timestamp) -> Result<()> {
        self.prefetcher.fetch_ahead(since).await?;
        self.tidier.tidy_if_due().await
    }
}

impl Drop for SyncInProgress {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
