//! Reading many files of one commit at once.

use super::Git;
use crate::error::Result;

/// A regular file at some commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TreeFile {
    pub path: String,
    pub blob: String,
    pub is_executable: bool,
}

impl Git {
    /// Every regular file, sorted by path. Symlinks and submodules are left out.
    pub async fn files(&self, sha: &str) -> Result<Vec<TreeFile>> {
        let listed =
            self.run(&["ls-tree", "-r", "-z", "--full-tree", "--end-of-options", sha]).await?;
        let file = |entry: &[u8]| {
            let (about, path) = std::str::from_utf8(entry).ok()?.split_once('\t')?;
            let (mode, blob) = about.split_once(" blob ")?;
            let is_executable = mode == "100755";
            mode.starts_with("100").then(|| TreeFile {
                path: path.into(),
                blob: blob.into(),
                is_executable,
            })
        };
        let mut files: Vec<TreeFile> = listed.split(|byte| *byte == 0).filter_map(file).collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// One regular file. `None` if there is none, and `Some(None)` if it is over `max_bytes`.
    pub async fn file(
        &self,
        sha: &str,
        path: &str,
        max_bytes: usize,
    ) -> Result<Option<Option<Vec<u8>>>> {
        let listed = self.line(&["ls-tree", "--full-tree", "--end-of-options", sha, path]).await?;
        match listed.split_whitespace().collect::<Vec<_>>()[..] {
            ["100644" | "100755", _, blob, ..] => Ok(self.blobs(&[blob], max_bytes).await?.pop()),
            _ => Ok(None),
        }
    }

    /// The text files that hold `text`, among `paths` if there are any.
    pub async fn files_holding(
        &self,
        sha: &str,
        text: &str,
        paths: &[&str],
    ) -> Result<Vec<String>> {
        let found = self.grep(sha, &["-l", "-z"], text, paths).await?;
        Ok(found
            .split('\0')
            .filter_map(|path| Some(path.strip_prefix(sha)?.strip_prefix(':')?.to_owned()))
            .collect())
    }

    /// Each result starts with `sha` and a colon.
    pub(super) async fn grep(
        &self,
        sha: &str,
        options: &[&str],
        text: &str,
        paths: &[&str],
    ) -> Result<String> {
        let fixed = [
            "grep",
            "--fixed-strings",
            "-I",
            "--no-color",
            "--no-column",
            "--no-textconv",
            "--no-recurse-submodules",
        ];
        let output =
            self.attempt(&[&fixed, options, &["-e", text, sha, "--"], paths].concat()).await?;
        // Git grep says "no match" with status 1 and no complaint.
        if !output.status.success()
            && (output.status.code() != Some(1) || !output.stderr.is_empty())
        {
            return Err(self.failed(&output));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// The contents of these blobs, in order. `None` for one that is missing or over `max_bytes`.
    pub async fn blobs(&self, ids: &[&str], max_bytes: usize) -> Result<Vec<Option<Vec<u8>>>> {
        let sizes = self
            .feed(&["cat-file", "--batch-check=%(objectsize)"], &one_a_line(ids.iter()))
            .await?;
        let sizes: Vec<Option<usize>> = String::from_utf8_lossy(&sizes)
            .lines()
            .map(|size| size.parse().ok().filter(|size| *size <= max_bytes))
            .collect();
        let wanted = ids.iter().zip(&sizes).filter_map(|(id, size)| size.map(|_| id));
        let contents = self.feed(&["cat-file", "--batch="], &one_a_line(wanted)).await?;
        // Each blob stands between an empty header line and a newline.
        let mut rest = contents.as_slice();
        let take = |size: &Option<usize>| {
            let (framed, after) = rest.split_at_checked((*size)? + 2)?;
            rest = after;
            Some(framed[1..framed.len() - 1].to_vec())
        };
        Ok(sizes.iter().map(take).collect())
    }
}

fn one_a_line<'a>(ids: impl Iterator<Item = &'a &'a str>) -> Vec<u8> {
    ids.flat_map(|id| id.bytes().chain([b'\n'])).collect()
}
