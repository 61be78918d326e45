//! Fetching what is on the list before anybody asks for it.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::StreamExt;
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::diff::{FileDiff, Side};
use crate::error::Result;
use crate::pull::{Metadata, State, Target};
use crate::services::automatic_work::AutomaticWork;
use crate::services::base::ServiceBase;
use crate::services::catalog::FeatureCatalog;
use crate::services::config::LiveConfig;
use crate::services::pulls::{FetchPurpose, Pulls};
use crate::services::remotes::Remotes;
use crate::services::worktrees::Worktrees;
use crate::store::{ListRow, Store};

const FETCHES_AHEAD_AT_ONCE: usize = 3;

/// The most unconfirmed rows that one sync fetches. While a search is incomplete, only a fetch
/// tells that one of its rows has closed.
const MAX_UNCONFIRMED_FETCHED: usize = 10;

/// The most files of a pull request that is fetched ahead. With more, GitHub refuses the diff, and
/// getting it may need a clone, which is too much to do unasked.
const AHEAD_MAX_FILES: usize = 300;

/// The most changed lines of a pull request that is fetched ahead, for the same reason.
const AHEAD_MAX_LINES: usize = 20_000;

/// The most whole files of a pull request that are stored, to show more context offline. Each costs
/// a request.
const FILES_FOR_OFFLINE: usize = 30;

/// Stores the listed pull requests, as far as the rate limit can spare the requests.
pub struct Prefetcher {
    store: Store,
    config: Arc<LiveConfig>,
    remotes: Arc<Remotes>,
    catalog: Arc<FeatureCatalog>,
    pulls: Arc<Pulls>,
    worktrees: Arc<Worktrees>,
    automatic_work: Arc<AutomaticWork>,
    fetching_ahead: tokio::sync::Mutex<()>,
    /// Pull requests that may have closed, and still have a worktree or a row.
    possibly_closed: Mutex<HashSet<Target>>,
}

impl Prefetcher {
    pub fn new(
        base: &ServiceBase,
        remotes: &Arc<Remotes>,
        catalog: &Arc<FeatureCatalog>,
        pulls: &Arc<Pulls>,
        worktrees: &Arc<Worktrees>,
        automatic_work: &Arc<AutomaticWork>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: base.store.clone(),
            config: Arc::clone(&base.config),
            remotes: Arc::clone(remotes),
            catalog: Arc::clone(catalog),
            pulls: Arc::clone(pulls),
            worktrees: Arc::clone(worktrees),
            automatic_work: Arc::clone(automatic_work),
            fetching_ahead: tokio::sync::Mutex::default(),
            possibly_closed: Mutex::default(),
        })
    }

    /// Remembers some of the rows that an incomplete search could not confirm, to be fetched next.
    pub fn note_unconfirmed(&self, rows: Vec<&ListRow>) {
        let sample = fastrand::choose_multiple(rows, MAX_UNCONFIRMED_FETCHED);
        let targets = sample.iter().filter_map(|row| self.config.target_of_key(&row.target));
        self.possibly_closed.lock().extend(targets);
    }

    /// Stores all that reading a pull request needs.
    pub async fn fetch_for_offline(&self, target: &Target, since: Timestamp) -> Result<()> {
        let snapshot = self.pulls.fetch_since(target, since, FetchPurpose::Person).await?.snapshot;
        // The pull request can be read without the rest, so failures from here on are ignored.
        self.pulls.changes_since_review(target, &snapshot, &snapshot.diff_version()).await.ok();
        let has_more_text =
            |file: &&FileDiff| !file.hunks().is_empty() && file.whole_text(Side::Right).is_none();
        for file in snapshot.pull.diff.files.iter().filter(has_more_text).take(FILES_FOR_OFFLINE) {
            if self.can_spare_requests_for(target) {
                self.pulls.head_text(target, &snapshot.version.head_sha, &file.path).await.ok();
            }
        }
        Ok(())
    }

    /// Stores what is on the list, so that opening it waits for nothing, and starts its automatic work.
    pub async fn fetch_ahead(self: &Arc<Self>, since: Timestamp) -> Result<()> {
        let _turn = self.fetching_ahead.lock().await;
        let mut rows = self.store.list().await?;
        let stored = self.store.listed_versions().await?;
        let mut seen = HashSet::new();
        rows.retain(|row| {
            row.summary.metadata.state == State::Open && seen.insert(row.target.clone())
        });
        let with_discussion_report = self.targets_with_a_report_on_the_discussion().await?;
        let prepare = |row: ListRow| {
            let metadata = row.summary.metadata;
            let stored = stored.get(&row.target);
            let has_its_diff = stored.is_some_and(|stored| stored.has_the_diff_of(&metadata));
            // Resolving a thread changes nothing that a search shows, and can make such a report stale.
            let is_current = has_its_diff
                && stored.is_some_and(|stored| stored.updated_at >= metadata.updated_at)
                && !with_discussion_report.contains(&row.target);
            let service = Arc::clone(self);
            let target = self.config.target_of_key(&row.target);
            async move {
                let Some(target) = target else { return };
                let is_cheap = has_its_diff || is_small_enough_to_fetch_ahead(&metadata);
                if !is_current && is_cheap && service.can_spare_requests_for(&target) {
                    let fetched =
                        service.pulls.fetch_since(&target, since, FetchPurpose::Program).await;
                    if let Err(error) = fetched {
                        tracing::info!("Fetching ahead: {error}");
                    }
                }
                let started = service
                    .automatic_work
                    .start_after_sync(&target, &metadata.head_sha, since)
                    .await;
                if let Err(error) = started {
                    tracing::warn!("{error}");
                }
            }
        };
        futures_util::stream::iter(rows).for_each_concurrent(FETCHES_AHEAD_AT_ONCE, prepare).await;
        // A fetch that finds one closed removes its worktree and its rows.
        let possibly_closed = std::mem::take(&mut *self.possibly_closed.lock());
        // A later sync may have noted them, so a copy from after `since` can still be too old.
        let now = Timestamp::now();
        for target in possibly_closed {
            self.pulls.fetch_since(&target, now, FetchPurpose::Program).await.ok();
        }
        Ok(())
    }

    /// Remembers the pull requests that have left the list and still have a worktree.
    pub fn note_departures(&self, before: &[ListRow], after: &[ListRow]) {
        let open: HashSet<&String> = after
            .iter()
            .filter(|row| row.summary.metadata.state == State::Open)
            .map(|row| &row.target)
            .collect();
        let gone = before
            .iter()
            .filter(|row| row.summary.metadata.state == State::Open && !open.contains(&row.target));
        let targets = gone.filter_map(|row| self.config.target_of_key(&row.target));
        self.possibly_closed
            .lock()
            .extend(targets.filter(|target| self.worktrees.path_if_checked_out(target).is_some()));
    }

    fn can_spare_requests_for(&self, target: &Target) -> bool {
        matches!(target, Target::Pull(pull) if self.remotes.can_spare_requests(&pull.repo.host))
    }

    /// The keys of the listed pull requests whose badge depends on their discussion.
    async fn targets_with_a_report_on_the_discussion(&self) -> Result<HashSet<String>> {
        let mut features = self.catalog.enabled();
        features.retain(|(feature, _)| !feature.code_only());
        let reported = self.store.listed_briefs().await?.into_keys();
        let on_discussion =
            reported.filter(|(_, id)| features.iter().any(|(feature, _)| feature.id() == id));
        Ok(on_discussion.map(|(target, _)| target).collect())
    }
}

fn is_small_enough_to_fetch_ahead(metadata: &Metadata) -> bool {
    metadata.changed_files <= AHEAD_MAX_FILES
        && metadata.additions + metadata.deletions <= AHEAD_MAX_LINES
}
