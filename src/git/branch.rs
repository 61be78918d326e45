//! The user's branches: what they were called before, and checking one out, which only they can ask for.

use super::Git;
use crate::error::{Error, ErrorKind, Result};

const RENAMED: &str = "--grep-reflog=^Branch: renamed ";

/// A `git branch --move`.
pub struct BranchRename {
    /// What the branch is called now, after any later renames.
    pub branch: String,
    pub from: String,
    /// The time and the message of the entry in the branch's log, which tell it from any other.
    pub event: String,
}

impl Git {
    /// The time and the message of each entry with which `branch` was made or renamed.
    pub async fn events_of_branch(&self, branch: &str) -> Vec<String> {
        let asked = [
            RENAMED,
            "--grep-reflog=^branch: Created ",
            "--grep-reflog=: storing ",
            &format!("refs/heads/{branch}"),
        ];
        self.branch_log(&asked).await.into_iter().map(|(_, event)| event).collect()
    }

    /// The renames of all branches. Those of one branch come newest first.
    pub async fn branch_renames(&self) -> Vec<BranchRename> {
        let rename = |(branch, event): (String, String)| {
            let (_, names) = event.split_once("Branch: renamed refs/heads/")?;
            let from = names.split(' ').next()?.into();
            Some(BranchRename { branch, from, event })
        };
        self.branch_log(&[RENAMED, "--branches"]).await.into_iter().filter_map(rename).collect()
    }

    /// What `branch` is called now, if it has been renamed and no other has taken its name.
    pub async fn new_name_of(&self, branch: &str) -> Option<String> {
        if self.has_branch(branch).await.unwrap_or(true) {
            return None;
        }
        let mut renames = self.branch_renames().await.into_iter();
        renames.find(|rename| rename.from == branch).map(|rename| rename.branch)
    }

    /// The branch of each entry that `asked` selects, with the entry's time and message.
    async fn branch_log(&self, asked: &[&str]) -> Vec<(String, String)> {
        let command = ["log", "--walk-reflogs", "--date=unix", "--format=%gD %gs"];
        // A branch with no commit has no log.
        let log = self.run(&[&command, asked, &["--"]].concat()).await.unwrap_or_default();
        let entry = |line: &str| {
            let (branch, event) = line.split_once("@{")?;
            Some((branch.strip_prefix("refs/heads/").unwrap_or(branch).into(), event.into()))
        };
        String::from_utf8_lossy(&log).lines().filter_map(entry).collect()
    }

    pub async fn has_branch(&self, branch: &str) -> Result<bool> {
        Ok(self.commit(&format!("refs/heads/{branch}")).await?.is_some())
    }

    /// Switches to `branch`. If the clone has none of that name, it is made at `head`, and tracks
    /// `remote` if one is given. Git refuses rather than overwrite any file of the user's.
    pub async fn switch_to(&self, branch: &str, head: &str, remote: Option<&str>) -> Result<()> {
        if branch.starts_with('-') {
            return Err(Error::usage(
                format!("Git cannot name a branch {branch}"),
                "check it out under another name",
            ));
        }
        if self.has_commits_on_no_ref().await? {
            return Err(Error::usage(
                format!(
                    "{} is on a detached head, with commits that no branch has",
                    self.dir.display()
                ),
                "keep them with `git branch NAME`, and try again",
            ));
        }
        let exists = self.has_branch(branch).await?;
        let switch = ["switch", "--quiet", "--no-guess", "--no-overwrite-ignore"];
        let destination: &[&str] = if exists { &[branch] } else { &["--create", branch, head] };
        let output = self.try_run(&[&switch, destination].concat()).await?;
        if !output.status.success() {
            let why = crate::text::excerpt(&output.stderr, 400);
            let cause = format!(
                "Git did not switch {} to {branch}, and changed nothing ({why})",
                self.dir.display()
            );
            let hint = if why.contains("already") {
                "go to the worktree that has the branch"
            } else {
                "commit or stash your changes, and try again"
            };
            return Err(Error::new(ErrorKind::Git, cause, hint));
        }
        if let Some(remote) = remote.filter(|_| !exists) {
            self.run(&["config", &format!("branch.{branch}.remote"), remote]).await?;
            self.run(&[
                "config",
                &format!("branch.{branch}.merge"),
                &format!("refs/heads/{branch}"),
            ])
            .await?;
        }
        Ok(())
    }

    async fn has_commits_on_no_ref(&self) -> Result<bool> {
        let unreachable = [
            "rev-list",
            "--max-count=1",
            "--ignore-missing",
            "HEAD",
            "--not",
            "--glob=refs/*",
            "--",
        ];
        Ok(!self.run(&unreachable).await?.is_empty())
    }
}
