//! A pull request in parts: a first screen at once, whatever its size, and the rest on request.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::blocks::{DiffBlock, DiffLayout};
use super::views::{PullOutline, PullView};
use super::{App, DiffRef};
use crate::diff::Diff;
use crate::error::{Error, ErrorKind, Result};
use crate::features::{file_ordering, review_ease};
use crate::locked;
use crate::pull::{Metadata, Target};
use crate::store::CachedFirstScreen;

pub const FIRST_SCREEN_LINES: usize = 100;
const VIEWS_KEPT: usize = 8;

/// From this many changed lines, loading a pull request takes longer than drawing its first screen.
const LARGE: usize = 1000;

/// The layouts of which a client has yet to fetch the last part, by id.
#[derive(Default)]
pub(super) struct OpenLayouts(Mutex<VecDeque<(String, PendingLayout)>>);

/// `None` if the pull request changed before it could be laid out as its first screen was.
type PendingLayout = Shared<BoxFuture<'static, Option<Arc<DiffLayout>>>>;

/// What to leave out of the diff, and how to order it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ViewOptions {
    pub since_my_review: bool,
    pub ignore_whitespace: bool,
    pub by_cohort: bool,
}

#[derive(Debug, Serialize)]
struct FirstScreen {
    #[serde(flatten)]
    outline: PullOutline,
    #[serde(flatten)]
    part: DiffPart,
}

#[derive(Debug, Serialize)]
pub struct DiffPart {
    blocks: Vec<DiffBlock>,
    next: Option<usize>,
}

/// What a layout is made from. `keyed` is the diff that marks are kept for.
struct LayoutSource {
    presented: PullView,
    keyed: Option<Arc<Diff>>,
}

impl App {
    /// The outline, about `lines` lines of the diff, and the `view` that has the rest.
    pub async fn open_first_screen(
        self: &Arc<Self>,
        target: &Target,
        lines: usize,
        viewing: ViewOptions,
    ) -> Result<Value> {
        let asked_at = Timestamp::now();
        self.refresh_if_local(target).await?;
        let is_usual = viewing == ViewOptions::default() && lines == FIRST_SCREEN_LINES;
        if is_usual
            && let Some(CachedFirstScreen { stamp, fetched_at, screen: Some(mut screen) }) =
                self.opening(target).await?
        {
            screen["fetched_at"] = json!(fetched_at);
            self.note_shown_soon(target, &screen);
            let rest = Arc::clone(self).lay_out_behind(target.clone(), stamp, asked_at);
            return Ok(self.views.promise(screen, rest));
        }
        let snapshot = self.open(target, asked_at).await?;
        let (real, mut presented) =
            (snapshot.diff_version(), self.present(target, snapshot).await?);
        if viewing.by_cohort {
            let (cohorts, caveat) = self.cohorts(target, &presented.snapshot.pull).await?;
            presented.group_by(cohorts, caveat);
        }
        if viewing.since_my_review {
            presented.narrow_to(self.since(target, &presented.snapshot, &real).await?);
        }
        if viewing.ignore_whitespace {
            presented.ignore_whitespace();
        }
        let shown = LayoutSource {
            presented,
            keyed: (!viewing.since_my_review).then(|| Arc::clone(&real.diff)),
        };
        self.note_shown(target, real).await;
        Ok(self.views.promise(shown.first_screen(lines), shown.whole()))
    }

    pub async fn part(&self, view: &str, cursor: usize, lines: usize) -> Result<DiffPart> {
        let coming = locked(&self.views.0)
            .iter()
            .find(|(id, _)| id == view)
            .map(|(_, layout)| layout.clone());
        let gone = || {
            Error::new(ErrorKind::Expired, "That view of the pull request is gone", "open it again")
        };
        let (blocks, next) = coming.ok_or_else(gone)?.await.ok_or_else(gone)?.blocks(cursor, lines);
        if next.is_none() {
            locked(&self.views.0).retain(|(id, _)| id != view);
        }
        Ok(DiffPart { blocks, next })
    }

    /// Stores the first screen of a large pull request, unless the stored one still holds.
    pub(super) async fn keep_first_screen(&self, target: &Target, about: &Metadata) -> Result<()> {
        if about.additions + about.deletions < LARGE {
            return Ok(());
        }
        // The stamp is read first, so a change from here on only makes what is kept useless.
        let Some(CachedFirstScreen { stamp, screen: None, .. }) = self.opening(target).await?
        else {
            return Ok(());
        };
        let screen = self.as_usual(target).await?.first_screen(FIRST_SCREEN_LINES);
        self.store.save_first_screen(target, stamp, screen).await
    }

    /// Drafts and marks have outdated the screens of what was being read.
    pub(super) async fn keep_first_screens(&self) -> Result<()> {
        for target in self.store.cached_targets().iter().filter_map(|key| self.target_of_key(key)) {
            self.keep_first_screen(&target, &self.snapshot(&target).await?.pull.metadata).await?;
        }
        Ok(())
    }

    async fn opening(&self, target: &Target) -> Result<Option<CachedFirstScreen>> {
        let more = json!([
            env!("CARGO_PKG_VERSION"),
            self.settings().config.raw,
            target,
            self.existing_worktree(target),
            self.refresh_error(target)
        ]);
        self.store
            .first_screen(target, &[file_ordering::ID, review_ease::ID], more.to_string())
            .await
    }

    async fn as_usual(&self, target: &Target) -> Result<LayoutSource> {
        let gone =
            || Error::new(ErrorKind::NotFound, format!("{target} is not stored"), "open it again");
        let presented =
            self.present(target, self.store.pull(target).await?.ok_or_else(gone)?).await?;
        Ok(LayoutSource { keyed: Some(Arc::clone(&presented.snapshot.pull.diff)), presented })
    }

    /// Until the store has it, a line from this client is counted in this diff or refused.
    fn note_shown_soon(&self, target: &Target, screen: &Value) {
        let text = |value: &Value| value.as_str().map(Into::into);
        let seen = DiffRef {
            head_sha: text(&screen["metadata"]["head_sha"]),
            diff_id: text(&screen["diff_id"]),
        };
        locked(&self.last_shown).insert(target.clone(), seen);
    }

    /// All that opening does besides the first screen, after a kept one was sent.
    async fn lay_out_behind(
        self: Arc<Self>,
        target: Target,
        stamp: String,
        asked_at: Timestamp,
    ) -> Option<Arc<DiffLayout>> {
        let prepare = async {
            self.store.keep_cached(&target);
            let shown = self.as_usual(&target).await?;
            let is_as_sent = self.opening(&target).await?.is_some_and(|now| now.stamp == stamp);
            if is_as_sent {
                self.note_shown(&target, shown.presented.snapshot.diff_version()).await;
            }
            self.open(&target, asked_at).await.map(|_| is_as_sent.then_some(shown))
        };
        prepare.await.inspect_err(|error| tracing::warn!("{error}")).ok()??.whole().await
    }
}

impl LayoutSource {
    fn first_screen(&self, lines: usize) -> Value {
        let (blocks, next) = self.layout(lines).blocks(0, lines);
        json!(FirstScreen { outline: self.presented.outline(), part: DiffPart { blocks, next } })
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
        tokio::task::spawn_blocking(lay_out).await.ok()
    }
}

impl OpenLayouts {
    /// Starts on the rest, and names it in the screen.
    fn promise(
        &self,
        mut screen: Value,
        rest: impl Future<Output = Option<Arc<DiffLayout>>> + Send + 'static,
    ) -> Value {
        let (id, rest) = (format!("{:016x}", fastrand::u64(..)), tokio::spawn(rest));
        if !screen["next"].is_null() {
            let mut views = locked(&self.0);
            views.push_front((id.clone(), rest.map(|made| made.ok().flatten()).boxed().shared()));
            views.truncate(VIEWS_KEPT);
        }
        screen["view"] = id.into();
        screen
    }
}
