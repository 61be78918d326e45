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
use crate::blocking::blocking;
use crate::diff::Diff;
use crate::error::{Error, ErrorKind, Result};
use crate::features::{file_ordering, review_ease};
use crate::pull::{Metadata, Target};
use crate::services::client::Client;
use crate::services::views::blocks::{DiffBlock, DiffLayout};
use crate::services::views::pull::{PullOutline, PullView};
use crate::store::CachedFirstScreen;

pub const FIRST_SCREEN_LINES: usize = 100;
const VIEWS_KEPT: NonZeroUsize = NonZeroUsize::new(8).unwrap();

/// From this many changed lines, loading a pull request takes longer than drawing its first screen.
const LARGE: usize = 1000;

/// The layouts of which a client has yet to fetch the last part, by id.
pub struct OpenLayouts(Mutex<LruCache<String, PendingLayout>>);

/// `None` if the pull request changed before it could be laid out as its first screen was.
type PendingLayout = Shared<BoxFuture<'static, Option<Arc<DiffLayout>>>>;

/// What to leave out of the diff, and how to order it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ViewOptions {
    pub since_my_review: bool,
    pub ignore_whitespace: bool,
    pub by_cohort: bool,
}

/// The outline of a pull request, and the start of its diff.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct FirstScreen {
    #[serde(flatten)]
    outline: PullOutline,
    #[serde(flatten)]
    part: DiffPart,
}

/// A pull request's first screen, and the way to the rest.
#[derive(Debug, Serialize, JsonSchema)]
pub struct OpenedPull {
    #[serde(flatten)]
    screen: FirstScreen,
    /// The id to give `GetPRPart` for the rest of the diff.
    view: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DiffPart {
    blocks: Vec<DiffBlock>,
    next: Option<usize>,
}

/// What a layout is made from. `keyed` is the diff that marks are kept for.
struct LayoutSource {
    presented: PullView,
    keyed: Option<Arc<Diff>>,
}

impl PullOpener {
    /// The outline, about `lines` lines of the diff, and the `view` that has the rest.
    pub async fn open_first_screen(
        self: &Arc<Self>,
        client: &Arc<Client>,
        target: &Target,
        lines: usize,
        viewing: ViewOptions,
    ) -> Result<OpenedPull> {
        let asked_at = Timestamp::now();
        self.pulls.refresh_if_local(target).await?;
        let is_usual = viewing == ViewOptions::default() && lines == FIRST_SCREEN_LINES;
        if is_usual
            && let Some(CachedFirstScreen { stamp, fetched_at, screen: Some(mut screen) }) =
                self.cached_first_screen(target).await?
        {
            screen.outline.header.fetched_at = fetched_at;
            // Until the store has this diff, a line from this client is counted in it or refused.
            client.note_shown(target, screen.outline.diff_ref());
            let rest = Arc::clone(self).lay_out_behind(
                Arc::clone(client),
                target.clone(),
                stamp,
                asked_at,
            );
            return Ok(self.layouts.promise(screen, rest));
        }
        let snapshot = self.open(target, asked_at).await?;
        let (real, mut presented) =
            (snapshot.diff_version(), self.views.present(target, snapshot).await?);
        if viewing.by_cohort {
            let (cohorts, caveat) = self.cohorts(target, &presented.snapshot.pull).await?;
            presented.group_by(cohorts, caveat);
        }
        if viewing.since_my_review {
            presented.narrow_to(
                self.pulls.changes_since_review(target, &presented.snapshot, &real).await?,
            );
        }
        if viewing.ignore_whitespace {
            presented.ignore_whitespace();
        }
        let shown = LayoutSource {
            presented,
            keyed: (!viewing.since_my_review).then(|| Arc::clone(&real.diff)),
        };
        self.pulls.note_shown(client, target, real).await;
        Ok(self.layouts.promise(shown.first_screen(lines), shown.whole()))
    }

    pub async fn part(&self, view: &str, cursor: usize, lines: usize) -> Result<DiffPart> {
        let coming = self.layouts.0.lock().peek(view).cloned();
        let gone = || {
            Error::new(ErrorKind::Expired, "That view of the pull request is gone", "open it again")
        };
        let (blocks, next) = coming.ok_or_else(gone)?.await.ok_or_else(gone)?.blocks(cursor, lines);
        if next.is_none() {
            self.layouts.0.lock().pop(view);
        }
        Ok(DiffPart { blocks, next })
    }

    /// Stores the first screen of a large pull request, unless the stored one still holds.
    pub async fn keep_first_screen(&self, target: &Target, metadata: &Metadata) -> Result<()> {
        if metadata.additions + metadata.deletions < LARGE {
            return Ok(());
        }
        // The stamp is read first, so a change from here on only makes what is kept useless.
        let Some(CachedFirstScreen { stamp, screen: None, .. }) =
            self.cached_first_screen(target).await?
        else {
            return Ok(());
        };
        let screen = self.as_usual(target).await?.first_screen(FIRST_SCREEN_LINES);
        self.store.save_first_screen(target, stamp, screen).await
    }

    /// Drafts and marks have outdated the screens of what was being read.
    pub async fn keep_first_screens(&self) -> Result<()> {
        for target in
            self.store.cached_targets().iter().filter_map(|key| self.config.target_of_key(key))
        {
            self.keep_first_screen(&target, &self.pulls.snapshot(&target).await?.pull.metadata)
                .await?;
        }
        Ok(())
    }

    async fn cached_first_screen(
        &self,
        target: &Target,
    ) -> Result<Option<CachedFirstScreen<FirstScreen>>> {
        let more = json!([
            env!("CARGO_PKG_VERSION"),
            self.config.current().config.raw,
            target,
            self.worktrees.existing(target),
            self.pulls.refresh_error(target)
        ]);
        self.store
            .first_screen(target, &[file_ordering::ID, review_ease::ID], more.to_string())
            .await
    }

    async fn as_usual(&self, target: &Target) -> Result<LayoutSource> {
        let gone =
            || Error::new(ErrorKind::NotFound, format!("{target} is not stored"), "open it again");
        let presented =
            self.views.present(target, self.store.pull(target).await?.ok_or_else(gone)?).await?;
        Ok(LayoutSource { keyed: Some(Arc::clone(&presented.snapshot.pull.diff)), presented })
    }

    /// All that opening does besides the first screen, after a kept one was sent.
    async fn lay_out_behind(
        self: Arc<Self>,
        client: Arc<Client>,
        target: Target,
        stamp: String,
        asked_at: Timestamp,
    ) -> Option<Arc<DiffLayout>> {
        let prepare = async {
            self.store.keep_cached(&target);
            let shown = self.as_usual(&target).await?;
            let is_as_sent =
                self.cached_first_screen(&target).await?.is_some_and(|now| now.stamp == stamp);
            if is_as_sent {
                self.pulls
                    .note_shown(&client, &target, shown.presented.snapshot.diff_version())
                    .await;
            }
            self.open(&target, asked_at).await.map(|_| is_as_sent.then_some(shown))
        };
        prepare.await.inspect_err(|error| tracing::warn!("{error}")).ok()??.whole().await
    }
}

impl LayoutSource {
    fn first_screen(&self, lines: usize) -> FirstScreen {
        let (blocks, next) = self.layout(lines).blocks(0, lines);
        FirstScreen { outline: self.presented.outline(), part: DiffPart { blocks, next } }
    }

    fn layout(&self, lines: usize) -> DiffLayout {
        DiffLayout::new(
            &self.presented.snapshot.pull,
            self.presented.order(),
            self.keyed.clone(),
            lines,
        )
    }

    async fn whole(self) -> Option<Arc<DiffLayout>> {
        let lay_out = move || {
            let layout = Arc::new(self.layout(usize::MAX));
            tokio::task::spawn_blocking(move || self.keyed.inspect(|diff| diff.prepare_lookups()));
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
    /// Starts on the rest, and names it in the screen.
    fn promise(
        &self,
        screen: FirstScreen,
        rest: impl Future<Output = Option<Arc<DiffLayout>>> + Send + 'static,
    ) -> OpenedPull {
        let (id, rest) = (format!("{:016x}", fastrand::u64(..)), tokio::spawn(rest));
        if screen.part.next.is_some() {
            self.0.lock().put(id.clone(), rest.map(|made| made.ok().flatten()).boxed().shared());
        }
        OpenedPull { screen, view: id }
    }
}
