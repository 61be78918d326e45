//! Getting the next commits ready while the user reads one.

use std::sync::Arc;

use futures_util::StreamExt;

use super::PullOpener;
use crate::error::Result;
use crate::pull::{DiffScope, PullSnapshot, Target};
use crate::services::background::in_background;

/// The most commits that one step fetches ahead, and how many of them at once.
const COMMITS_AHEAD: usize = 30;
const FETCHES_AT_ONCE: usize = 3;

impl PullOpener {
    /// Stores the diffs of the commits after `sha` and then of those before it, with the files that
    /// place their threads. A local range is as fast without.
    pub(super) fn fetch_commits_around(
        self: &Arc<Self>,
        target: &Target,
        snapshot: &PullSnapshot,
        sha: &str,
    ) {
        let commits = snapshot.pull.commits.known();
        let Some(at) = commits.iter().position(|commit| commit.sha == sha) else { return };
        let Target::Pull(_) = target else { return };
        let around = commits[at + 1..].iter().chain(commits[..at].iter().rev()).take(COMMITS_AHEAD);
        let mut shas: Vec<String> = around.map(|commit| commit.sha.clone()).collect();
        shas.retain(|sha| {
            self.commits_ahead.lock().put((target.clone(), sha.clone()), ()).is_none()
        });
        let target = target.clone();
        let snapshot = snapshot.clone();
        in_background(self, |service| async move {
            let prepare = async |sha: String| {
                if service.prepare_commit(&target, &snapshot, &sha).await.is_err() {
                    service.commits_ahead.lock().pop(&(target.clone(), sha));
                }
            };
            futures_util::stream::iter(shas).for_each_concurrent(FETCHES_AT_ONCE, prepare).await;
            Ok(())
        });
    }

    async fn prepare_commit(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
        sha: &str,
    ) -> Result<()> {
        let partial =
            self.pulls.partial_diff(target, snapshot, &DiffScope::Commit(sha.into())).await?;
        let threads = snapshot.pull.discussion.threads.known();
        self.views.threads_in(target, threads, &snapshot.diff_version(), &partial.version).await;
        Ok(())
    }
}
