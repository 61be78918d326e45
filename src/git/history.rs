//! What a branch's commits have touched. Only trees are read, so a partial clone fetches nothing.

use super::Git;
use crate::error::{Error, Result};

const LOG: [&str; 5] = ["log", "--no-merges", "--no-renames", "--no-show-signature", "--no-follow"];

impl Git {
    /// The files of each of the last commits, newest first.
    pub async fn files_by_commit(&self, sha: &str, commits: usize) -> Result<Vec<Vec<String>>> {
        let options = [
            "-z",
            "--name-only",
            "--format=%x00",
            "-n",
            &commits.to_string(),
            "--end-of-options",
            sha,
            "--",
        ];
        let log = self.run(&[&LOG[..], &options].concat()).await?;
        let files = |commit: &str| {
            commit.split('\0').filter(|path| !path.is_empty()).map(Into::into).collect()
        };
        Ok(String::from_utf8_lossy(&log).split("\0\0\n").skip(1).map(files).collect())
    }

    /// The date and subject of the last commits to these files in the past three months.
    pub async fn recent_changes(
        &self,
        sha: &str,
        paths: &[&str],
        commits: usize,
    ) -> Result<String> {
        let options = [
            "--since=90.days",
            "--format=%as %<(100,trunc)%s",
            "-n",
            &commits.to_string(),
            "--end-of-options",
            sha,
            "--",
        ];
        let log = self.run(&[&LOG[..], &options, paths].concat()).await?;
        Ok(String::from_utf8_lossy(&log).lines().flat_map(|line| [line.trim_end(), "\n"]).collect())
    }

    /// How many commits one of the two has and the other lacks.
    pub async fn commits_between(&self, a: &str, b: &str) -> Result<usize> {
        let count =
            self.line(&["rev-list", "--count", "--end-of-options", &format!("{a}...{b}")]).await?;
        count.parse().map_err(Error::internal)
    }
}
