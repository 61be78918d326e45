//! Opening a pull request, and adding to it what else the store has.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::App;
use super::fetch::FetchPurpose;
use super::views::{PullOutline, PullView, ThreadView, WholePull};
use crate::error::{Error, ErrorKind, Result};
use crate::features::{file_ordering, review_ease};
use crate::locked;
use crate::pull::{PullSnapshot, Target};
use crate::store::{ResultQuality, ResultSummary};
use crate::text;

/// What was opened this recently is refreshed with each timed sync.
const STILL_READING: SignedDuration = SignedDuration::from_hours(2);
const RECENT_KEPT: usize = 10;

#[derive(Default)]
pub(super) struct RecentlyOpened {
    recent: Mutex<VecDeque<(Target, Timestamp)>>,
}

#[derive(Debug, Serialize)]
pub struct OutlineWithThreads {
    #[serde(flatten)]
    outline: PullOutline,
    threads: Vec<ThreadView>,
}

impl App {
    pub async fn open_whole(self: &Arc<Self>, target: &Target) -> Result<WholePull> {
        let asked_at = Timestamp::now();
        self.refresh_if_local(target).await?;
        let snapshot = self.open(target, asked_at).await?;
        self.show_whole(target, snapshot).await
    }

    /// The whole pull request, for a reader whose line numbers are from now on counted in it.
    pub async fn show_whole(&self, target: &Target, snapshot: PullSnapshot) -> Result<WholePull> {
        self.note_shown(target, snapshot.diff_version()).await;
        self.whole(target, snapshot).await
    }

    /// With `threads`, for a client that has the diff and all threads but these.
    pub async fn outline(
        &self,
        target: &Target,
        threads: Option<&[String]>,
    ) -> Result<OutlineWithThreads> {
        let not_stored =
            || Error::new(ErrorKind::NotFound, format!("{target} is not stored"), "open it first");
        let presented =
            self.present(target, self.store.pull(target).await?.ok_or_else(not_stored)?).await?;
        let outline =
            if threads.is_some() { presented.outline_without_files() } else { presented.outline() };
        Ok(OutlineWithThreads { outline, threads: presented.threads(threads) })
    }

    /// Fetches unless the stored copy is younger than `max_age`, and says whether anything changed.
    pub async fn refresh(
        self: &Arc<Self>,
        target: &Target,
        max_age: SignedDuration,
    ) -> Result<(PullSnapshot, bool)> {
        let (since, before) = (
            Timestamp::now().checked_sub(max_age).unwrap_or(Timestamp::MIN),
            self.store.version(target).await?,
        );
        let fetched = self.fetch_since(target, since, FetchPurpose::Person).await?;
        // A fetch that we waited behind may have brought the news.
        let updated = fetched.updated || before.as_ref() != Some(&fetched.snapshot.version);
        if updated {
            self.start_on_opening(target, since).await?;
        }
        Ok((fetched.snapshot, updated))
    }

    pub async fn whole(&self, target: &Target, snapshot: PullSnapshot) -> Result<WholePull> {
        Ok(self.present(target, snapshot).await?.whole())
    }

    /// Resolving a thread does not show in the list, so what is being read is fetched itself.
    pub(super) async fn refresh_recently_opened(&self) {
        let now = Timestamp::now();
        let recent = locked(&self.opened.recent).clone();
        for (target, _) in recent.iter().filter(|(_, at)| now.duration_since(*at) < STILL_READING) {
            // A failure is kept, and shown with the pull request.
            self.fetch_since(target, now, FetchPurpose::Program).await.ok();
        }
    }

    /// From the store if it is there, with a refresh behind the reply.
    pub(super) async fn open(
        self: &Arc<Self>,
        target: &Target,
        asked_at: Timestamp,
    ) -> Result<PullSnapshot> {
        self.store.keep_cached(target);
        let snapshot = self.snapshot(target).await?;
        if snapshot.pull.fetched_at.as_microsecond() < asked_at.as_microsecond() {
            self.refresh_behind(target, asked_at);
        }
        self.opened.note(target, asked_at);
        self.start_on_opening(target, asked_at).await?;
        Ok(snapshot)
    }

    fn refresh_behind(self: &Arc<Self>, target: &Target, since: Timestamp) {
        let target = target.clone();
        self.in_background(|app| async move {
            let before = app.store.version(&target).await?;
            let after =
                app.fetch_since(&target, since, FetchPurpose::Person).await?.snapshot.version;
            if before == Some(after) { Ok(()) } else { app.start_on_opening(&target, since).await }
        });
    }

    /// Adds what applied features and plugins have stored.
    pub(super) async fn present(
        &self,
        target: &Target,
        snapshot: PullSnapshot,
    ) -> Result<PullView> {
        let diff = &snapshot.pull.diff;
        let written = self
            .stored_order(target, &snapshot)
            .await?
            .map(|written| file_ordering::reading_order(diff, Some(&written)));
        let order = written.filter(|order| *order != file_ordering::reading_order(diff, None));
        Ok(PullView {
            target: target.clone(),
            order_id: text::digest(format!("{order:?}"), 16),
            order: order.map(Into::into).unwrap_or_default(),
            rating: self.stored_rating(target, &snapshot.version.head_sha).await?,
            annotations: self.plugin_annotations(target, &snapshot.version).await?,
            refresh_error: self.refresh_error(target),
            reviewer: self.reviewer_state(target, &snapshot, &snapshot.diff_version()).await?,
            worktree: self.existing_worktree(target),
            since: None,
            cohorts: None,
            caveats: Vec::new(),
            snapshot,
        })
    }

    async fn stored_order(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
    ) -> Result<Option<Vec<String>>> {
        if !self.settings().config.ai.is_enabled(file_ordering::ID) {
            return Ok(None);
        }
        let results = self.store.feature_history(target, file_ordering::ID).await?.results;
        // An order is as good for an amended head as for the one that it was made for.
        let ours = results.iter().find(|result| {
            result.brief.quality == ResultQuality::Whole
                && result.brief.covers.diff_id == snapshot.version.diff_id
        });
        Ok(match ours {
            Some(result) => file_ordering::stored_paths(&result.content["data"]),
            None => self.older().await.order(target, &snapshot.version.head_sha),
        })
    }

    async fn stored_rating(&self, target: &Target, head: &str) -> Result<&'static str> {
        let results = self.store.feature_history(target, review_ease::ID).await?.results;
        Ok(self
            .rating(
                target,
                head,
                &results.into_iter().map(|result| result.brief).collect::<Vec<_>>(),
            )
            .await)
    }

    /// The rating of this head, or else the newest. Empty if there is none, or the feature is off.
    pub(super) async fn rating(
        &self,
        target: &Target,
        head: &str,
        briefs: &[ResultSummary],
    ) -> &'static str {
        if !self.settings().config.ai.is_enabled(review_ease::ID) {
            return "";
        }
        let of_head = briefs.iter().filter(|brief| brief.covers.head_sha == head);
        match of_head.chain(briefs).find_map(|brief| review_ease::known_rating(&brief.text)) {
            Some(rating) => rating,
            None => self
                .older()
                .await
                .rating(target)
                .and_then(review_ease::known_rating)
                .unwrap_or_default(),
        }
    }
}

impl RecentlyOpened {
    fn note(&self, target: &Target, at: Timestamp) {
        let mut recent = locked(&self.recent);
        recent.retain(|(known, _)| known != target);
        recent.push_front((target.clone(), at));
        recent.truncate(RECENT_KEPT);
    }
}
