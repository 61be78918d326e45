//! Opening a pull request: the stored copy is served at once, and refreshed in the background.

mod cohorts;
mod commits;
pub mod screens;
pub mod visits;

use std::num::NonZeroUsize;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use lru::LruCache;
use parking_lot::Mutex;
use screens::OpenLayouts;
use visits::VisitKind;

use super::automatic_work::AutomaticWork;
use super::background::in_background;
use super::base::ServiceBase;
use super::client::Client;
use super::config::LiveConfig;
use super::events::Events;
use super::pulls::{FetchPurpose, Pulls};
use super::repositories::Repositories;
use super::views::PullViews;
use super::views::pull::WholePull;
use super::watches::WorkTreeWatches;
use super::worktrees::Worktrees;
use crate::error::Result;
use crate::pull::{PullSnapshot, Target};
use crate::store::Store;

/// How long after it was opened a pull request is still refreshed with each timed sync.
const REFRESH_AFTER_OPENING: SignedDuration = SignedDuration::from_hours(2);
const COMMITS_REMEMBERED: NonZeroUsize = NonZeroUsize::new(1000).unwrap();
const RECENT_KEPT: NonZeroUsize = NonZeroUsize::new(10).unwrap();

/// Serves a pull request to a client, whole or in parts, and keeps it fresh while it is read.
pub struct PullOpener {
    store: Store,
    events: Arc<Events>,
    config: Arc<LiveConfig>,
    repositories: Arc<Repositories>,
    pulls: Arc<Pulls>,
    worktrees: Arc<Worktrees>,
    views: Arc<PullViews>,
    automatic_work: Arc<AutomaticWork>,
    watches: Arc<WorkTreeWatches>,
    /// When each of the last pull requests was opened.
    opened: Mutex<LruCache<Target, Timestamp>>,
    layouts: OpenLayouts,
    /// The layouts of partial diffs, apart so that stepping through commits pushes out no other.
    partial_layouts: OpenLayouts,
    /// The commits that are being fetched ahead, or have been.
    commits_ahead: Mutex<LruCache<(Target, String), ()>>,
}

impl PullOpener {
    pub fn new(
        base: &ServiceBase,
        repositories: &Arc<Repositories>,
        pulls: &Arc<Pulls>,
        worktrees: &Arc<Worktrees>,
        views: &Arc<PullViews>,
        automatic_work: &Arc<AutomaticWork>,
        watches: &Arc<WorkTreeWatches>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: base.store.clone(),
            config: Arc::clone(&base.config),
            repositories: Arc::clone(repositories),
            pulls: Arc::clone(pulls),
            worktrees: Arc::clone(worktrees),
            views: Arc::clone(views),
            automatic_work: Arc::clone(automatic_work),
            watches: Arc::clone(watches),
            opened: Mutex::new(LruCache::new(RECENT_KEPT)),
            layouts: OpenLayouts::default(),
            partial_layouts: OpenLayouts::default(),
            commits_ahead: Mutex::new(LruCache::new(COMMITS_REMEMBERED)),
            events: Arc::clone(&base.events),
        })
    }

    pub async fn open_whole(
        self: &Arc<Self>,
        client: &Client,
        target: &Target,
    ) -> Result<WholePull> {
        let asked_at = Timestamp::now();
        self.pulls.refresh_if_local(target).await?;
        let snapshot = self.open(target, asked_at, VisitKind::New).await?;
        self.show_whole(client, target, snapshot).await
    }

    /// Returns the whole pull request, and records that the client's line numbers are from now on
    /// counted in its diff.
    pub async fn show_whole(
        &self,
        client: &Client,
        target: &Target,
        snapshot: PullSnapshot,
    ) -> Result<WholePull> {
        self.note_visit(target, &snapshot.pull, VisitKind::Continued).await;
        self.watches.watch_for(client, target);
        client.note_served(target, &snapshot.pull);
        self.pulls.note_shown(client, target, snapshot.diff_version()).await;
        self.views.whole(target, snapshot).await
    }

    /// Fetches unless the stored copy is younger than `max_age`, and says whether anything changed.
    pub async fn refresh(
        self: &Arc<Self>,
        target: &Target,
        max_age: SignedDuration,
    ) -> Result<(PullSnapshot, bool)> {
        let since = Timestamp::now().checked_sub(max_age).unwrap_or(Timestamp::MIN);
        let before = self.store.version(target).await?;
        let fetched = self.pulls.fetch_since(target, since, FetchPurpose::Person).await?;
        // Another fetch may have stored the change while we waited for our turn.
        let updated = fetched.updated || before.as_ref() != Some(&fetched.snapshot.version);
        if updated {
            self.automatic_work.start_on_opening(target, since).await?;
        }
        Ok((fetched.snapshot, updated))
    }

    /// Fetches the pull requests that were opened recently. A sync cannot tell whether they need
    /// it, since resolving a thread changes nothing in the list.
    pub async fn refresh_recently_opened(&self) {
        let now = Timestamp::now();
        let recent = self.opened.lock().clone();
        // A working tree is watched instead.
        let is_due = |(target, at): &(&Target, &Timestamp)| {
            target.as_work_tree().is_none() && now.duration_since(**at) < REFRESH_AFTER_OPENING
        };
        for (target, _) in recent.iter().filter(is_due) {
            // A failure is kept, and shown with the pull request.
            self.pulls.fetch_since(target, now, FetchPurpose::Program).await.ok();
        }
    }

    /// Returns the stored copy and refreshes it in the background, or fetches if there is none.
    /// Also starts the work that is due on opening.
    async fn open(
        self: &Arc<Self>,
        target: &Target,
        asked_at: Timestamp,
        visit: VisitKind,
    ) -> Result<PullSnapshot> {
        self.store.keep_cached(target);
        let snapshot = self.pulls.snapshot(target).await?;
        self.note_visit(target, &snapshot.pull, visit).await;
        if snapshot.pull.fetched_at.as_microsecond() < asked_at.as_microsecond() {
            self.refresh_in_background(target, asked_at);
        }
        self.opened.lock().put(target.clone(), asked_at);
        self.automatic_work.start_on_opening(target, asked_at).await?;
        Ok(snapshot)
    }

    fn refresh_in_background(self: &Arc<Self>, target: &Target, since: Timestamp) {
        let target = target.clone();
        in_background(self, |service| async move {
            let before = service.store.version(&target).await?;
            let fetched = service.pulls.fetch_since(&target, since, FetchPurpose::Person).await?;
            service.note_refresh(&target, &fetched.snapshot.pull, since).await;
            if before == Some(fetched.snapshot.version) {
                return Ok(());
            }
            service.automatic_work.start_on_opening(&target, since).await
        });
    }
}
