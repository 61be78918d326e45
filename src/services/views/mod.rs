//! Joining a stored pull request with all else that the store has of it, in the shapes that clients get.

pub mod blocks;
pub mod comments;
pub mod file;
pub mod metadata;
mod narrowing;
pub mod pull;
pub mod reviewer;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use comments::{ThreadPresenter, ThreadView};
use pull::{PullOutline, PullView, WholePull};
use schemars::JsonSchema;
use serde::Serialize;

use super::applied_results::AppliedResults;
use super::base::ServiceBase;
use super::client::Client;
use super::config::LiveConfig;
use super::drafts::Drafts;
use super::outbox::Outbox;
use super::plugin_output::{AnnotationView, annotation_views};
use super::pulls::Pulls;
use super::watches::WorkTreeWatches;
use super::worktrees::Worktrees;
use crate::config::PluginConfig;
use crate::error::{Error, ErrorKind, Result};
use crate::features::file_ordering;
use crate::plugins::PluginResult;
use crate::pull::{DiffScope, PullNews, PullSnapshot, PullVersion, Target};
use crate::store::Store;
use crate::text;

/// The service that builds what a client shows of one pull request.
pub struct PullViews {
    store: Store,
    config: Arc<LiveConfig>,
    applied_results: Arc<AppliedResults>,
    pulls: Arc<Pulls>,
    worktrees: Arc<Worktrees>,
    drafts: Arc<Drafts>,
    outbox: Arc<Outbox>,
    watches: Arc<WorkTreeWatches>,
}

/// A pull request's outline as it is stored now, with its threads.
#[derive(Debug, Serialize, JsonSchema)]
pub struct OutlineWithThreads {
    #[serde(flatten)]
    outline: PullOutline,
    /// The threads on files of the diff, in the shape of `thread` blocks. With `Threads`, only
    /// those of them that were named.
    threads: Vec<ThreadView>,
}

impl PullViews {
    pub fn new(
        base: &ServiceBase,
        applied_results: &Arc<AppliedResults>,
        pulls: &Arc<Pulls>,
        worktrees: &Arc<Worktrees>,
        drafts: &Arc<Drafts>,
        outbox: &Arc<Outbox>,
        watches: &Arc<WorkTreeWatches>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: base.store.clone(),
            config: Arc::clone(&base.config),
            applied_results: Arc::clone(applied_results),
            pulls: Arc::clone(pulls),
            worktrees: Arc::clone(worktrees),
            drafts: Arc::clone(drafts),
            outbox: Arc::clone(outbox),
            watches: Arc::clone(watches),
        })
    }

    /// Joins `snapshot` with the reviewer's state and with what applied features and plugins have
    /// stored.
    pub async fn pull_view(&self, target: &Target, snapshot: PullSnapshot) -> Result<PullView> {
        let diff = &snapshot.pull.diff;
        let stored_order = self
            .applied_results
            .file_order(target, &snapshot)
            .await?
            .map(|stored_order| file_ordering::reading_order(diff, Some(&stored_order)));
        let order = stored_order.filter(|order| *order != file_ordering::reading_order(diff, None));
        let seen = self.store.visits(target).await?.seen_before;
        Ok(PullView {
            target: target.clone(),
            order_id: text::digest(format!("{order:?}"), 16),
            order: order.map(Into::into).unwrap_or_default(),
            rating: self.applied_results.stored_rating(target, &snapshot.version.head_sha).await?,
            annotations: self.plugin_annotations(target, &snapshot.version).await?,
            refresh_error: self.pulls.refresh_error(target),
            reviewer: self.reviewer_state(target, &snapshot, &snapshot.diff_version()).await?,
            worktree: match target.as_work_tree() {
                Some(range) => Some(range.dir.clone()),
                None => self.worktrees.path_if_checked_out(target),
            },
            since: None,
            scope: None,
            threads: ThreadPresenter {
                target: target.clone(),
                answered: HashSet::new(),
                folds_those_elsewhere: false,
            },
            unresolved: snapshot.pull.discussion.open_thread_count(),
            news: seen.map(|seen| PullNews::of(&snapshot.pull, &seen)).unwrap_or_default(),
            cohorts: None,
            caveats: self.watches.problem(target).into_iter().collect(),
            snapshot,
        })
    }

    pub async fn whole(&self, target: &Target, snapshot: PullSnapshot) -> Result<WholePull> {
        Ok(self.pull_view(target, snapshot).await?.whole())
    }

    /// The stored outline and threads. With `threads`, it has only those threads and no files, for
    /// a client that has the rest already. Lines are those of the partial diff `diff_id`, if it names
    /// one, or of the changes since my review.
    pub async fn outline(
        &self,
        client: &Client,
        target: &Target,
        threads: Option<&[String]>,
        diff_id: Option<&str>,
        is_since: bool,
    ) -> Result<OutlineWithThreads> {
        let not_stored =
            || Error::new(ErrorKind::NotFound, format!("{target} is not stored"), "open it first");
        let snapshot = self.store.pull(target).await?.ok_or_else(not_stored)?;
        client.note_served(target, &snapshot.pull);
        let mut view = self.pull_view(target, snapshot).await?;
        if let Some(id) = diff_id.filter(|id| DiffScope::is_id_of_a_partial_diff(id)) {
            self.narrow_to_partial(&mut view, self.pulls.partial_diff_named(target, id).await?)
                .await?;
        } else if is_since {
            self.narrow_to_changes_since_review(&mut view).await?;
        }
        let outline = if threads.is_some() { view.outline_without_files() } else { view.outline() };
        Ok(OutlineWithThreads { outline, threads: view.threads(threads) })
    }

    pub async fn plugin_annotations(
        &self,
        target: &Target,
        version: &PullVersion,
    ) -> Result<Vec<AnnotationView>> {
        let mut results: HashMap<String, PluginResult> =
            self.store.plugin_results(target, version).await?;
        let annotations_of = |plugin: &PluginConfig| {
            annotation_views(plugin, results.remove(plugin.name()).unwrap_or_default().annotations)
        };
        Ok(self.config.current().config.plugins.iter().flat_map(annotations_of).collect())
    }
}
