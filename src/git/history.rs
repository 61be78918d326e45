//! What a branch's commits have touched.

use super::Git;
use crate::error::{Error, Result};

const LOG: [&str; 5] = ["log", "--no-merges", "--no-renames", "--no-show-signature", "--no-follow"];

/// The commit that wrote a line, with the line's path and number in that commit.
pub struct LineOrigin {
    pub commit: String,
    pub path: String,
    pub line: u32,
}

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

    /// The id and subject of the last commits, newest first.
    pub async fn subjects(&self, revision: &str, commits: usize) -> Result<Vec<(String, String)>> {
        let options =
            ["--format=%H %s", "-n", &commits.to_string(), "--end-of-options", revision, "--"];
        let log = self.run(&[&LOG[..], &options].concat()).await?;
        Ok(String::from_utf8_lossy(&log)
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(id, subject)| (id.into(), subject.into()))
            .collect())
    }

    /// Finds where each of `lines` was last changed by more than white space. This reads file
    /// contents.
    pub async fn blame(
        &self,
        revision: &str,
        path: &str,
        lines: &[u32],
    ) -> Result<Vec<LineOrigin>> {
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        let ranges: Vec<String> = lines.iter().map(|line| format!("-L{line},{line}")).collect();
        let mut args =
            vec!["blame", "--line-porcelain", "--no-textconv", "--no-ignore-revs-file", "-w"];
        args.extend(ranges.iter().map(String::as_str));
        args.extend([revision, "--", path]);
        let blame = self.run(&args).await?;
        let text = String::from_utf8_lossy(&blame);
        let mut origins = Vec::new();
        let lines: Vec<&str> = text.split('\n').collect();
        // An entry is a line with the commit and the line's number there, some headers, and the line itself.
        for entry in lines.split_inclusive(|line| line.starts_with('\t')) {
            let mut first = entry[0].split(' ');
            let path = entry.iter().find_map(|line| line.strip_prefix("filename "));
            if let (Some(commit), Some(Ok(line)), Some(path)) =
                (first.next(), first.next().map(str::parse), path)
            {
                origins.push(LineOrigin { commit: commit.into(), path: path.into(), line });
            }
        }
        Ok(origins)
    }

    pub async fn merge_base(&self, a: &str, b: &str) -> Result<String> {
        self.line(&["merge-base", "--end-of-options", a, b]).await
    }

    /// How many commits one of the two has and the other lacks.
    pub async fn commits_between(&self, a: &str, b: &str) -> Result<usize> {
        let count =
            self.line(&["rev-list", "--count", "--end-of-options", &format!("{a}...{b}")]).await?;
        count.parse().map_err(Error::internal)
    }
}
