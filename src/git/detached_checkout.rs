//! A detached checkout of a pull request, made without running anything of the pull request's.

use std::path::Path;

use super::Git;
use super::mirror::in_time;
use crate::error::{Error, Result};

/// What is checked out in a worktree.
pub struct WorktreeState {
    pub head_sha: String,
    /// Why `head_sha` is not the commit that was asked for.
    pub note: Option<String>,
}

impl Git {
    /// Makes a worktree of this repository at `dir`. The commit must be here.
    pub async fn add_worktree(&self, dir: &Path, sha: &str) -> Result<WorktreeState> {
        let parent = dir.parent().unwrap_or(dir);
        std::fs::create_dir_all(parent).map_err(|why| Error::file(parent, why))?;
        // Forced, because git remembers a worktree whose folder was deleted.
        let add =
            ["worktree", "add", "--quiet", "--force", "--detach", &dir.to_string_lossy(), sha];
        // A partial clone fetches the files now.
        in_time(self.for_a_checkout().await.run(&add)).await?;
        Ok(WorktreeState { head_sha: sha.into(), note: None })
    }

    /// Moves this worktree to another commit, unless that would cost the user any work.
    /// `fetched` is the outcome of making sure that the commit is here.
    pub async fn move_worktree(&self, sha: &str, fetched: Result<()>) -> Result<WorktreeState> {
        let git = self.for_a_checkout().await;
        let now = self.line(&["rev-parse", "HEAD"]).await?;
        let obstacle = match fetched {
            _ if now == sha => None,
            Err(error) => Some(error.to_string()),
            Ok(()) if git.has_work().await? => Some(
                "You have changed files there, or committed; undo that, and it will follow.".into(),
            ),
            Ok(()) => {
                let checkout = ["checkout", "--quiet", "--no-recurse-submodules", "--detach", sha];
                in_time(git.run(&checkout)).await.err().map(|error| error.to_string())
            }
        };
        Ok(match obstacle {
            Some(why) => WorktreeState {
                note: Some(format!("The worktree is still at {now:.7}. {why}")),
                head_sha: now,
            },
            None => WorktreeState { head_sha: sha.into(), note: None },
        })
    }

    /// Removes this worktree, unless the user has changed or added anything in it.
    pub async fn remove_worktree(&self) -> Result<()> {
        let git = self.for_a_checkout().await;
        // Git itself would delete ignored files, such as an `.env`.
        let added =
            git.run(&["status", "--porcelain", "--ignored", "--untracked-files=normal"]).await?;
        if added.is_empty() && !git.has_work().await? {
            git.run(&["worktree", "remove", &self.dir.to_string_lossy()]).await?;
        }
        Ok(())
    }

    /// Whether the worktree has changed files, is on a branch, or is at a commit that the user
    /// made.
    async fn has_work(&self) -> Result<bool> {
        let is_on_branch = self.line_if_any(&["symbolic-ref", "--quiet", "HEAD"]).await?.is_some();
        let changes = self
            .run(&["status", "--porcelain", "--untracked-files=no", "--ignore-submodules"])
            .await?;
        Ok(is_on_branch || !changes.is_empty() || self.is_at_a_commit_made_here().await?)
    }

    /// Whether the user made the commit at HEAD. We only ever check out, so anything else that led
    /// to it, such as a revert or a rebase, was the user.
    async fn is_at_a_commit_made_here(&self) -> Result<bool> {
        let head = self.line(&["rev-parse", "HEAD"]).await?;
        let log = self.run(&["reflog", "--format=%H %gs"]).await?;
        let log = String::from_utf8_lossy(&log);
        let mut moves = log.lines().filter_map(|line| Some(line.strip_prefix(&head)?.trim()));
        Ok(moves.any(|how| {
            !(matches!(how, "" | "reset: moving to HEAD") || how.starts_with("checkout: "))
        }))
    }

    /// A copy that checks out every file, and runs no filter.
    async fn for_a_checkout(&self) -> Self {
        self.without_filters().await.with_config([("core.sparseCheckout".into(), "false".into())])
    }
}
