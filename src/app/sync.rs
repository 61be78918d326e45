//! Syncing the list, and fetching ahead what is on it.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::fetch::FetchPurpose;
use super::searches::{FetchedRemarks, SearchResults};
use super::{App, Event};
use crate::error::Result;
use crate::pull::{Metadata, PullSummary, ReviewRequestKind, State, Target};
use crate::store::ListRow;
use crate::{desktop, locked, text};

/// More new requests than this are announced as one.
const MAX_NOTIFICATIONS: usize = 3;

const SYNC_STATE: &str = "sync";
const FETCHES_AHEAD_AT_ONCE: usize = 3;

/// In one sync. While a search is incomplete, only a fetch tells that one of its rows has closed.
const DOUBTFUL_ROWS_FETCHED: usize = 10;

/// Past these GitHub refuses the diff, and getting it may mean a clone: too much to do unasked.
const AHEAD_MAX_FILES: usize = 300;
const AHEAD_MAX_LINES: usize = 20_000;

#[derive(Default)]
pub(super) struct Syncs {
    turn: tokio::sync::Mutex<()>,
    /// Running or waiting for their turn.
    count: Arc<AtomicUsize>,
    fetching_ahead: tokio::sync::Mutex<()>,
    /// Pull requests that may have closed, and still have a worktree or a row.
    departed: Mutex<HashSet<Target>>,
    pub remarks: FetchedRemarks,
}

/// Counts a sync from when it is decided on, so that an empty list can say that one is coming.
struct SyncInProgress(Arc<AtomicUsize>);

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SyncState {
    /// The last sync that had no error.
    pub synced_at: Option<Timestamp>,
    tried_at: Option<Timestamp>,
    pub errors: Vec<String>,
}

impl App {
    /// Syncs the list and returns what went wrong. Rows that could not be renewed are kept.
    pub async fn sync(&self) -> Result<Vec<String>> {
        self.sync_counted(self.syncs.count_one()).await
    }

    /// Also starts, behind the reply, the fetches and automatic runs that the new list calls for.
    pub async fn sync_and_fetch_ahead(self: &Arc<Self>) -> Result<Vec<String>> {
        let since = Timestamp::now();
        let errors = self.sync().await?;
        self.in_background(|app| async move { app.fetch_ahead(since).await });
        self.retry_all_soon().await?;
        Ok(errors)
    }

    pub(super) fn is_syncing(&self) -> bool {
        self.syncs.count.load(Ordering::SeqCst) > 0
    }

    pub(super) async fn sync_state(&self) -> Result<SyncState> {
        Ok(self.store.setting(SYNC_STATE).await?.unwrap_or_default())
    }

    pub(super) fn sync_on_a_timer(self: &Arc<Self>) {
        let (since, first) = (Timestamp::now(), self.syncs.count_one());
        self.in_background(|app| async move {
            app.sync_counted(first).await?;
            app.fetch_ahead(since).await
        });
        self.in_background(|app| async move {
            let (mut settings, mut last) = (app.settings.subscribe(), Instant::now());
            loop {
                let interval = settings.borrow_and_update().config.sync_interval;
                if tokio::time::timeout_at(last + interval, settings.changed()).await.is_err() {
                    last = Instant::now();
                    app.in_background(|app| async move { app.timed_sync(interval).await });
                }
            }
        });
    }

    /// Of several daemons on one home, whichever timer rings first does the syncing.
    async fn timed_sync(self: &Arc<Self>, interval: std::time::Duration) -> Result<()> {
        let age = self
            .sync_state()
            .await?
            .tried_at
            .map(|at| Timestamp::now().duration_since(at).unsigned_abs());
        if age.is_none_or(|age| age > interval.mul_f64(0.9)) {
            self.sync_and_fetch_ahead().await?;
        } else {
            self.tell(&Event::ReviewsUpdated {});
        }
        self.refresh_recently_opened().await;
        Ok(())
    }

    async fn sync_counted(&self, counted: SyncInProgress) -> Result<Vec<String>> {
        let _turn = self.syncs.turn.lock().await;
        let outcome = match self.ensure_configured() {
            Ok(()) => self.renew_list().await,
            Err(error) => Ok((vec![error.to_string()], false)),
        };
        drop(counted);
        match outcome {
            Ok((_, true)) => self.announce(Event::ReviewsUpdated {}).await,
            _ => self.tell(&Event::ReviewsUpdated {}),
        }
        outcome.map(|(errors, _)| errors)
    }

    /// The errors, and whether there is news in them or in the rows.
    async fn renew_list(&self) -> Result<(Vec<String>, bool)> {
        let (began, settings) = (Timestamp::now(), self.settings());
        let searches = SearchResults::run(self, &settings.config).await?;
        let old_rows = self.store.list().await?;
        let (mut rows, mut errors) = (Vec::new(), Vec::new());
        for workflow in &settings.config.workflows {
            let (found, failures) = searches.rows(workflow, &old_rows);
            rows.extend(found);
            errors.extend(failures.iter().map(ToString::to_string));
        }
        self.note_departures(&old_rows, &rows);
        let doubtful =
            fastrand::choose_multiple(searches.unconfirmed(&rows), DOUBTFUL_ROWS_FETCHED);
        locked(&self.syncs.departed)
            .extend(doubtful.iter().filter_map(|row| self.target_of_key(&row.target)));
        let (mut seen_rows, mut seen_errors) = (HashSet::new(), HashSet::new());
        rows.retain(|row| seen_rows.insert((row.workflow.clone(), row.target.clone())));
        errors.retain(|error| seen_errors.insert(error.clone()));
        errors.iter().for_each(|error| tracing::warn!("Sync: {error}"));
        let before = self.sync_state().await?;
        let has_news = self.store.save_list(rows.clone()).await? || errors != before.errors;
        let synced_at = if errors.is_empty() { Some(began) } else { before.synced_at };
        self.store
            .set_setting(
                SYNC_STATE,
                SyncState { synced_at, tried_at: Some(began), errors: errors.clone() },
            )
            .await?;
        // The first list is not news.
        if settings.config.raw.desktop_notifications && before.synced_at.is_some() {
            self.announce_requests(&old_rows, &rows).await;
        }
        Ok((errors, has_news))
    }

    /// Stores what is on the list, so that opening it waits for nothing, then calls the hook.
    async fn fetch_ahead(self: &Arc<Self>, since: Timestamp) -> Result<()> {
        let _turn = self.syncs.fetching_ahead.lock().await;
        let (mut rows, stored) = (self.store.list().await?, self.store.listed_versions().await?);
        let mut seen = HashSet::new();
        rows.retain(|row| {
            row.summary.metadata.state == State::Open && seen.insert(row.target.clone())
        });
        let with_discussion_report = self.targets_with_a_report_on_the_discussion().await?;
        let prepare = |row: ListRow| {
            let about = row.summary.metadata;
            let stored = stored.get(&row.target);
            let has_its_diff = stored.is_some_and(|stored| stored.has_the_diff_of(&about));
            // Resolving a thread changes nothing that a search shows, and can make such a report stale.
            let is_current = has_its_diff
                && stored.is_some_and(|stored| stored.updated_at >= about.updated_at)
                && !with_discussion_report.contains(&row.target);
            let (app, target) = (Arc::clone(self), self.target_of_key(&row.target));
            async move {
                let Some(target) = target else { return };
                let is_cheap = has_its_diff || is_small_enough_to_fetch_ahead(&about);
                if !is_current && is_cheap && app.can_spare_requests_for(&target) {
                    app.fetch_since(&target, since, FetchPurpose::Program)
                        .await
                        .inspect_err(|error| tracing::info!("Fetching ahead: {error}"))
                        .ok();
                }
                app.start_after_sync(&target, &about.head_sha, since)
                    .await
                    .inspect_err(|error| tracing::warn!("{error}"))
                    .ok();
            }
        };
        futures_util::stream::iter(rows).for_each_concurrent(FETCHES_AHEAD_AT_ONCE, prepare).await;
        // A fetch that finds one closed removes its worktree and its rows.
        let departed = std::mem::take(&mut *locked(&self.syncs.departed));
        for target in departed {
            self.fetch_since(&target, since, FetchPurpose::Program).await.ok();
        }
        self.tidy_if_due().await
    }

    fn note_departures(&self, before: &[ListRow], after: &[ListRow]) {
        let open: HashSet<&String> = after
            .iter()
            .filter(|row| row.summary.metadata.state == State::Open)
            .map(|row| &row.target)
            .collect();
        let gone = before
            .iter()
            .filter(|row| row.summary.metadata.state == State::Open && !open.contains(&row.target));
        let targets = gone.filter_map(|row| self.target_of_key(&row.target));
        locked(&self.syncs.departed)
            .extend(targets.filter(|target| self.existing_worktree(target).is_some()));
    }

    fn can_spare_requests_for(&self, target: &Target) -> bool {
        matches!(target, Target::Pull(pull) if self.can_spare_requests(&pull.repo.host))
    }

    /// The keys of the listed pull requests whose badge depends on their discussion.
    async fn targets_with_a_report_on_the_discussion(&self) -> Result<HashSet<String>> {
        let mut features = self.enabled();
        features.retain(|(feature, _)| !feature.code_only());
        let reported = self.store.listed_briefs().await?.into_keys();
        let on_discussion =
            reported.filter(|(_, id)| features.iter().any(|(feature, _)| feature.id() == id));
        Ok(on_discussion.map(|(target, _)| target).collect())
    }

    /// `None` for a row from a server that is no longer in the config.
    pub(super) fn target_of_key(&self, key: &str) -> Option<Target> {
        Target::parse(key, std::path::PathBuf::new(), &self.settings().config.hosts).ok()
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
        for PullSummary { metadata: about, asked, .. } in new {
            let title = if *asked == Some(ReviewRequestKind::Me) {
                "Review requested"
            } else {
                "Review requested of your team"
            };
            desktop::notify(
                title,
                &format!(
                    "{}/{}#{} by {}: {}",
                    about.owner, about.repo, about.number, about.author, about.title
                ),
                &self.env,
            )
            .await;
        }
    }
}

fn is_small_enough_to_fetch_ahead(about: &Metadata) -> bool {
    about.changed_files <= AHEAD_MAX_FILES && about.additions + about.deletions <= AHEAD_MAX_LINES
}

impl Syncs {
    fn count_one(&self) -> SyncInProgress {
        self.count.fetch_add(1, Ordering::SeqCst);
        SyncInProgress(Arc::clone(&self.count))
    }
}

impl Drop for SyncInProgress {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
