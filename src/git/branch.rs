//! The user's branches: what they were called before, and checking one out, which only they can ask for.

use super::Git;
use crate::error::{Error, ErrorKind, Result};

/// A name that a branch had until `git branch --move`.
pub struct BranchRename {
    pub from: String,
    /// When it was renamed, in seconds since 1970.
    pub at: i64,
    /// Whether another branch has that name now.
    pub is_name_taken: bool,
}

impl Git {
    pub async fn renames_of(&self, branch: &str) -> Vec<BranchRename> {
        let reference = format!("refs/heads/{branch}");
        let only_renames = "--grep-reflog=^Branch: renamed ";
        let asked = [
            "log",
            "--walk-reflogs",
            "--date=unix",
            "--format=%gd %gs",
            only_renames,
            &reference,
            "--",
        ];
        // A branch with no commit has no log.
        let log = self.run(&asked).await.unwrap_or_default();
        let mut renames = Vec::new();
        for (from, at) in String::from_utf8_lossy(&log).lines().filter_map(old_name_and_time) {
            if from != branch {
                let namesake = self.commit(&format!("refs/heads/{from}")).await;
                renames.push(BranchRename {
                    from: from.into(),
                    at,
                    is_name_taken: !matches!(namesake, Ok(None)),
                });
            }
        }
        renames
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
        let exists = self.commit(&format!("refs/heads/{branch}")).await?.is_some();
        let switch = ["switch", "--quiet", "--no-guess", "--no-overwrite-ignore"];
        let destination: &[&str] = if exists { &[branch] } else { &["--create", branch, head] };
        let output = self.try_run(&[&switch, destination].concat()).await?;
        if !output.status.success() {
            let why = crate::text::excerpt(&output.stderr, 400);
            let cause = format!(
                "Git did not switch {} to {branch}, and changed nothing ({why})",
                self.dir.display()
            );
            return Err(Error::new(
                ErrorKind::Git,
                cause,
                "commit or stash your changes, and try again",
            ));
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

/// Reads `new@{1700000000} Branch: renamed refs/heads/old to refs/heads/new`.
fn old_name_and_time(entry: &str) -> Option<(&str, i64)> {
    let (selector, message) = entry.split_once("} Branch: renamed refs/heads/")?;
    let (_, time) = selector.rsplit_once("@{")?;
    Some((message.split(' ').next()?, time.parse().ok()?))
}
