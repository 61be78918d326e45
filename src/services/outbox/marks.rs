//! Reviewed marks, kept by content so that a rebase reopens only what changed.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Outbox;
use super::queue::OutboxQueue;
use crate::diff::{Diff, FileDiff};
use crate::error::{Error, Result};
use crate::pull::{GithubWrite, OutboxLane, Target, WriteBasis};
use crate::services::client::Client;

/// How much of a diff is marked as reviewed. A file that has no hunks counts as one hunk.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ViewedProgress {
    /// The number of hunks that are marked.
    pub(super) viewed: usize,
    /// The number of hunks in the diff.
    pub(super) total: usize,
}

/// The outcome of setting or clearing reviewed marks.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ViewedMarks {
    /// The keys whose marks were set or cleared, including all those of `Filename`.
    keys: Vec<String>,
    /// How much of the diff is marked now.
    progress: ViewedProgress,
}

impl Outbox {
    /// Sets or clears the marks of `keys` and of all hunks of `path`. GitHub marks only whole
    /// files, and is told of those after the reply.
    pub async fn set_viewed(
        &self,
        client: &Client,
        target: &Target,
        mut keys: Vec<String>,
        path: Option<&str>,
        viewed: bool,
        diff_id: Option<String>,
    ) -> Result<ViewedMarks> {
        let shown = self.pulls.shown_diff(client, target, diff_id).await?;
        let diff = Arc::clone(&shown.diff);
        keys.extend(path.into_iter().flat_map(|path| keys_of(&diff, path)));
        if keys.iter().all(|key| diff.files_keyed(key).next().is_none()) {
            return Err(Error::usage(
                "That is no hunk or file of the diff",
                "give Keys or a Filename from it",
            ));
        }
        let [before, after] = self.store.set_marks(target, keys.clone(), viewed).await?;
        let marks = if viewed { &after } else { &before };
        // GitHub's mark is for all of the pull request's changes to a file, not for one commit's.
        let whole = if shown.is_partial() {
            self.pulls.snapshot(target).await?.diff_version()
        } else {
            shown
        };
        let files = keys.iter().flat_map(|key| whole.diff.files_keyed(key));
        let touched = files.map(|file| file.path.as_str()).collect();
        self.queue_whole_files(target, &whole.diff, touched, marks, viewed).await?;
        self.pulls.announce_reviewer_change(target, Some(client)).await?;
        Ok(ViewedMarks { progress: ViewedProgress::new(&diff, &after), keys })
    }

    /// Queues GitHub's mark again for each changed file whose hunks are all still marked. GitHub
    /// drops its mark whenever a file changes, even if no hunk of the pull request did.
    pub async fn mark_again(&self, target: &Target, before: &Diff, now: &Diff) -> Result<()> {
        let marks = self.store.marks(target).await?;
        if marks.is_empty() {
            return Ok(());
        }
        let has_changed = |file: &&FileDiff| {
            before
                .files_at(&file.path)
                .all(|(_, then)| then.path != file.path || then.index != file.index)
        };
        let changed = now.files.iter().filter(has_changed).map(|file| file.path.as_str()).collect();
        self.queue_whole_files(target, now, changed, &marks, true).await
    }

    /// Queues GitHub's mark for each of `paths` that `marks` cover whole.
    async fn queue_whole_files(
        &self,
        target: &Target,
        diff: &Diff,
        paths: BTreeSet<&str>,
        marks: &HashSet<String>,
        viewed: bool,
    ) -> Result<()> {
        let Target::Pull(_) = target else { return Ok(()) };
        for path in paths {
            let keys = keys_of(diff, path);
            if !keys.iter().all(|key| marks.contains(key)) {
                continue;
            }
            let Some(stored) = self.pulls.stored(target).await? else { continue };
            let write = GithubWrite::View { path: path.into(), viewed, keys };
            let basis = WriteBasis::of(&write, &stored.pull, &[]);
            self.store.enqueue(target, write, basis, Vec::new()).await?;
            let queue = OutboxQueue { target: target.clone(), lane: OutboxLane::Marks };
            self.retries.schedule(&queue, Duration::ZERO);
        }
        Ok(())
    }
}

pub fn keys_of(diff: &Diff, path: &str) -> Vec<String> {
    diff.files_at(path)
        .filter(|(_, file)| file.path == path)
        .flat_map(|(at, _)| diff.keys_at(at).to_vec())
        .collect()
}

impl ViewedProgress {
    pub fn new(diff: &Diff, marks: &HashSet<String>) -> Self {
        Self {
            viewed: marks.iter().map(|key| diff.files_keyed(key).count()).sum(),
            total: diff.files.iter().map(|file| file.hunks().len().max(1)).sum(),
        }
    }
}
