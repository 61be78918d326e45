//! What a change in a low service sets off in those above it.

use std::sync::Arc;

use async_trait::async_trait;

use super::App;
use crate::error::Result;
use crate::pull::{PullSnapshot, State, Target};
use crate::services::background::in_background;
use crate::services::pulls::PullFollowUps;

#[async_trait]
impl PullFollowUps for App {
    /// Updates all that depends on the stored copy. A step that fails does not stop the others, and
    /// none waits for a checkout.
    async fn pull_saved(
        &self,
        target: &Target,
        before: Option<&PullSnapshot>,
        after: &PullSnapshot,
    ) {
        let log_failure = |step: &str, outcome: Result<()>| {
            if let Err(error) = outcome {
                tracing::warn!("{step} of {target}: {error}");
            }
        };
        log_failure(
            "The reviewed diff",
            self.pulls.keep_reviewed_diff(target, after, before).await,
        );
        if before.is_none_or(|before| before.version.digest != after.version.digest) {
            log_failure(
                "The commands",
                self.stored_reviews.record_commands(target, &after.pull).await,
            );
        }
        log_failure("The outbox", self.outbox.settle_seen_writes(target, &after.pull).await);
        if before.is_none_or(is_open) && !is_open(after) {
            self.worktrees.remove_without_waiting(target).await;
        }
        // A sync that was under way when it closed may have put its row back.
        if !is_open(after) && !target.is_local() {
            log_failure("The row", self.list.note_closed(target, after.pull.metadata.state).await);
        }
        if before.is_some_and(|before| before.pull.metadata.ci != after.pull.metadata.ci) {
            log_failure(
                "The row's checks",
                self.list.note_ci(target, after.pull.metadata.ci).await,
            );
        }
        if let Some(before) = before
            && before.version.head_sha != after.version.head_sha
        {
            log_failure(
                "The marks",
                self.outbox.mark_again(target, &before.pull.diff, &after.pull.diff).await,
            );
        }
        if before.is_none_or(|before| before.version.diff_id != after.version.diff_id) {
            log_failure("The drafts", self.drafts.follow(target, after).await);
        }
        // Only a daemon watches files. Any other process would end before the tests do.
        if self.watches.is_on() {
            self.retests.start_if_due(target, before, after);
        }
        log_failure(
            "The first screen",
            self.opener.keep_first_screen(target, &after.pull.metadata).await,
        );
    }

    async fn complete_thread_facts(&self, target: &Target) -> Result<()> {
        self.retests.run(target).await
    }
}

impl App {
    /// Resizes the queue of automatic runs, and syncs if the list's inputs have changed.
    pub(super) fn follow_config_changes(self: &Arc<Self>) {
        let mut changes = self.config.changes();
        let mut before = self.config.current();
        in_background(self, |app| async move {
            while changes.changed().await.is_ok() {
                let after = app.config.current();
                app.runner.slots.resize(after.config.ai.max_automatic_runs);
                if after.config.workflows != before.config.workflows
                    || after.config.username != before.config.username
                {
                    app.sync.sync_in_background();
                }
                before = after;
            }
            Ok(())
        });
    }
}

fn is_open(snapshot: &PullSnapshot) -> bool {
    snapshot.pull.metadata.state == State::Open
}
