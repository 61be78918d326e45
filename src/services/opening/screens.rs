//! A pull request in parts: a first screen at once, whatever its size, and the rest on request.

use std::num::NonZeroUsize;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use jiff::Timestamp;
use lru::LruCache;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::PullOpener;
use super::visits::VisitKind;
use crate::blocking::blocking;
use crate::diff::Diff;
use crate::error::{Error, ErrorKind, Result};
use crate::features::{file_ordering, review_ease};
use crate::pull::{DiffScope, Metadata, PullNews, Target};
use crate::services::background::in_background;
use crate::services::client::{Client, ServedTexts};
use crate::services::views::blocks::{DiffBlock, DiffLayout};
use crate::services::views::pull::{PullOutline, PullView};
use crate::store::CachedFirstScreen;

pub const FIRST_SCREEN_LINES: usize = 100;
const VIEWS_KEPT: NonZeroUsize = NonZeroUsize::new(8).unwrap();

/// The number of changed lines from which a first screen is stored, because loading the pull
/// request then takes longer than drawing that screen.
const LARGE_PULL_LINES: usize = 1000;

/// The layouts of which a client has yet to fetch the last part, by id.
pub struct OpenLayouts(Mutex<LruCache<String, PendingLayout>>);

/// A layout that may still be in the making. It yields `None` if the pull request changed after its
/// first screen was sent.
type PendingLayout = Shared<BoxFuture<'static, Option<Arc<DiffLayout>>>>;

/// What to leave out of the diff, and how to order it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ViewOptions {
    pub since_my_review: bool,
    pub ignore_whitespace: bool,
    pub by_cohort: bool,
    pub visit: VisitKind,
}

/// The outline of a pull request, and the start of its diff.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct FirstScreen {
    #[serde(flatten)]
    outline: PullOutline,
    #[serde(flatten)]
    part: DiffPart,
}

/// The outline of a pull request and the first blocks of its diff.
#[derive(Debug, Serialize, JsonSchema)]
pub struct OpenedPull {
    #[serde(flatten)]
    screen: FirstScreen,
    /// The id to give `GetPRPart` for the rest of the diff. The last eight unfinished views of a
    /// whole diff are kept, and as many of a commit or two versions. An older one gives the error kind `expired`.
    view: String,
}

/// Some consecutive blocks of a diff.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DiffPart {
    /// The blocks, in the order in which they are shown.
    blocks: Vec<DiffBlock>,
    /// The `Cursor` to give `GetPRPart` for the blocks that follow, or null if these are the last.
    next: Option<usize>,
}

/// What a layout is made from.
struct LayoutInputs {
    pull_view: PullView,
    /// The diff that reviewed marks are kept for, or `None` if the blocks are to have no keys.
    diff_for_marks: Option<Arc<Diff>>,
}

impl PullOpener {
    /// Opens a pull request, and returns its outline, about `lines` lines of the diff, and the id
    /// of the view that has the rest.
    pub async fn open_first_screen(
        self: &Arc<Self>,
        client: &Arc<Client>,
        target: &Target,
        lines: usize,
        options: ViewOptions,
    ) -> Result<OpenedPull> {
        let asked_at = Timestamp::now();
        self.pulls.refresh_if_local(target).await?;
        let is_default_view = options == ViewOptions::default() && lines == FIRST_SCREEN_LINES;
        if is_default_view
            && let Some(CachedFirstScreen { stamp, fetched_at, screen: Some(mut screen) }) =
                self.cached_first_screen(target).await?
        {
            screen.outline.header.fetched_at = fetched_at;
            // Until the store has recorded this diff, a line number from this client must be
            // counted in it or refused, never in another diff.
            client.note_shown(target, screen.outline.diff_ref());
            let metadata = &screen.outline.header.metadata;
            let served = ServedTexts {
                title: metadata.title.clone(),
                description: metadata.body.clone(),
                base_branch: metadata.base_ref.clone(),
                ..ServedTexts::default()
            };
            client.note_served_texts(target, served);
            let rest = Arc::clone(self).finish_opening(
                Arc::clone(client),
                target.clone(),
                stamp,
                asked_at,
            );
            return Ok(self.layouts.start_view(screen, rest));
        }
        let snapshot = self.open(target, asked_at, options.visit).await?;
        self.watches.watch_for(client, target);
        client.note_served(target, &snapshot.pull);
        let full_diff = snapshot.diff_version();
        let mut pull_view = self.views.pull_view(target, snapshot).await?;
        if options.by_cohort {
            let (cohorts, caveat) = self.cohorts(target, &pull_view.snapshot.pull).await?;
            pull_view.group_by(cohorts, caveat);
        }
        if options.since_my_review {
            self.views.narrow_to_changes_since_review(&mut pull_view).await?;
        }
        if options.ignore_whitespace {
            pull_view.ignore_whitespace();
        }
        let inputs = LayoutInputs {
            pull_view,
            diff_for_marks: (!options.since_my_review).then(|| Arc::clone(&full_diff.diff)),
        };
        self.pulls.note_shown(client, target, full_diff).await;
        if is_default_view {
            self.keep_first_screen_soon(target);
        }
        Ok(self.layouts.start_view(inputs.first_screen(lines), inputs.whole()))
    }

    /// Opens one commit, or the changes between two versions, as [`Self::open_first_screen`] opens
    /// the whole diff. It starts no refresh, so that stepping through commits needs no network.
    pub async fn open_partial(
        self: &Arc<Self>,
        client: &Client,
        target: &Target,
        scope: &DiffScope,
        lines: usize,
        options: ViewOptions,
    ) -> Result<OpenedPull> {
        self.store.keep_cached(target);
        let snapshot = self.pulls.snapshot(target).await?;
        if client.last_shown(target).is_none() {
            // This pins the whole diff that a review would be of, so that a push cannot change it.
            self.pulls.shown_diff(client, target, None).await?;
        }
        client.note_served(target, &snapshot.pull);
        let partial = self.pulls.partial_diff(target, &snapshot, scope).await?;
        if let DiffScope::Commit(sha) = &partial.scope {
            self.fetch_commits_around(target, &snapshot, sha);
        }
        let diff_for_marks = Some(Arc::clone(&partial.version.diff));
        let mut pull_view = self.views.pull_view(target, snapshot).await?;
        self.views.narrow_to_partial(&mut pull_view, partial).await?;
        if options.ignore_whitespace {
            pull_view.ignore_whitespace();
        }
        let inputs = LayoutInputs { pull_view, diff_for_marks };
        Ok(self.partial_layouts.start_view(inputs.first_screen(lines), inputs.whole()))
    }

    pub async fn part(&self, view: &str, cursor: usize, lines: usize) -> Result<DiffPart> {
        let is_partial = self.partial_layouts.0.lock().contains(view);
        let layouts = if is_partial { &self.partial_layouts } else { &self.layouts };
        let pending = layouts.0.lock().peek(view).cloned();
        let gone = || {
            Error::new(ErrorKind::Expired, "That view of the pull request is gone", "open it again")
        };
        let pending = pending.ok_or_else(gone)?;
        let layout = pending.await.ok_or_else(gone)?;
        let (blocks, next) = layout.blocks(cursor, lines);
        if next.is_none() {
            layouts.0.lock().pop(view);
        }
        Ok(DiffPart { blocks, next })
    }

    /// Stores the first screen of a large pull request, unless the stored one still holds.
    pub async fn keep_first_screen(&self, target: &Target, metadata: &Metadata) -> Result<()> {
        // A working tree is read whole at each opening, so a stored screen would save nothing.
        if metadata.additions + metadata.deletions < LARGE_PULL_LINES || metadata.is_work_tree() {
            return Ok(());
        }
        // The stamp is read first, so that after a change from here on the stored screen no longer
        // matches and is not served.
        let Some(CachedFirstScreen { stamp, screen: None, .. }) =
            self.cached_first_screen(target).await?
        else {
            return Ok(());
        };
        let screen = self.default_layout_inputs(target).await?.first_screen(FIRST_SCREEN_LINES);
        self.store.save_first_screen(target, stamp, screen).await
    }

    /// A visit ends the news that the stored first screen shows, and the daemon may not live to store it
    /// anew when it stops.
    fn keep_first_screen_soon(self: &Arc<Self>, target: &Target) {
        let target = target.clone();
        in_background(self, |opener| async move {
            let snapshot = opener.pulls.snapshot(&target).await?;
            opener.keep_first_screen(&target, &snapshot.pull.metadata).await
        });
    }

    /// Stores anew the first screens of the pull requests in memory, since drafts and marks may
    /// have outdated them.
    pub async fn keep_first_screens(&self) -> Result<()> {
        for target in
            self.store.cached_targets().iter().filter_map(|key| self.config.target_of_key(key))
        {
            let snapshot = self.pulls.snapshot(&target).await?;
            self.keep_first_screen(&target, &snapshot.pull.metadata).await?;
        }
        Ok(())
    }

    async fn cached_first_screen(
        &self,
        target: &Target,
    ) -> Result<Option<CachedFirstScreen<FirstScreen>>> {
        let other_inputs = json!([
            env!("CARGO_PKG_VERSION"),
            self.config.current().config.raw,
            target,
            self.worktrees.path_if_checked_out(target),
            self.pulls.refresh_error(target),
            self.store.visits(target).await?.seen
        ]);
        self.store
            .first_screen(target, &[file_ordering::ID, review_ease::ID], other_inputs.to_string())
            .await
    }

    /// The stored pull request as it is shown with the default view options.
    async fn default_layout_inputs(&self, target: &Target) -> Result<LayoutInputs> {
        let gone =
            || Error::new(ErrorKind::NotFound, format!("{target} is not stored"), "open it again");
        let snapshot = self.store.pull(target).await?.ok_or_else(gone)?;
        let mut pull_view = self.views.pull_view(target, snapshot).await?;
        // This is for a visit that has yet to begin.
        let seen = self.store.visits(target).await?.seen;
        pull_view.news =
            seen.map(|seen| PullNews::of(&pull_view.snapshot.pull, &seen)).unwrap_or_default();
        Ok(LayoutInputs {
            diff_for_marks: Some(Arc::clone(&pull_view.snapshot.pull.diff)),
            pull_view,
        })
    }

    /// Does the rest of opening after a stored first screen was sent. Returns `None` if that fails,
    /// or if the pull request no longer matches that screen.
    async fn finish_opening(
        self: Arc<Self>,
        client: Arc<Client>,
        target: Target,
        stamp: String,
        asked_at: Timestamp,
    ) -> Option<Arc<DiffLayout>> {
        let prepare = async {
            self.store.keep_cached(&target);
            let inputs = self.default_layout_inputs(&target).await?;
            let matches_sent_screen =
                self.cached_first_screen(&target).await?.is_some_and(|now| now.stamp == stamp);
            // A visit to a pull request that has changed meanwhile is noted when it is opened again.
            if matches_sent_screen {
                self.open(&target, asked_at, VisitKind::New).await?;
                self.pulls
                    .note_shown(&client, &target, inputs.pull_view.snapshot.diff_version())
                    .await;
                self.keep_first_screen_soon(&target);
            } else {
                self.refresh_in_background(&target, asked_at);
            }
            Ok::<_, Error>(matches_sent_screen.then_some(inputs))
        };
        let prepared = prepare.await.inspect_err(|error| tracing::warn!("{error}"));
        let inputs = prepared.ok().flatten()?;
        inputs.whole().await
    }
}

impl LayoutInputs {
    fn first_screen(&self, lines: usize) -> FirstScreen {
        let (blocks, next) = self.layout(lines).blocks(0, lines);
        FirstScreen { outline: self.pull_view.outline(), part: DiffPart { blocks, next } }
    }

    fn layout(&self, lines: usize) -> DiffLayout {
        DiffLayout::new(
            &self.pull_view.snapshot.pull,
            self.pull_view.threads.clone(),
            self.pull_view.order(),
            self.diff_for_marks.clone(),
            lines,
        )
    }

    async fn whole(self) -> Option<Arc<DiffLayout>> {
        let lay_out = move || {
            let layout = Arc::new(self.layout(usize::MAX));
            tokio::task::spawn_blocking(move || {
                self.diff_for_marks.inspect(|diff| diff.prepare_lookups())
            });
            layout
        };
        blocking(lay_out).await.ok()
    }
}

impl Default for OpenLayouts {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(VIEWS_KEPT)))
    }
}

impl OpenLayouts {
    /// Starts laying out the rest of the diff, and returns `screen` with the id to fetch it by.
    fn start_view(
        &self,
        screen: FirstScreen,
        rest: impl Future<Output = Option<Arc<DiffLayout>>> + Send + 'static,
    ) -> OpenedPull {
        let id = format!("{:016x}", fastrand::u64(..));
        let rest = tokio::spawn(rest);
        if screen.part.next.is_some() {
            self.0.lock().put(id.clone(), rest.map(|made| made.ok().flatten()).boxed().shared());
        }
        OpenedPull { screen, view: id }
    }
}
