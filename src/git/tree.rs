//! Reading many files of one commit at once.

use std::collections::{HashMap, HashSet};

use super::Git;
use super::mirror::{FETCH, in_time};
use crate::diff::decode_text;
use crate::error::Result;
use crate::text::search::{CodeSearch, FoundLine, SearchKind};

/// One path in a commit's tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TreeEntry {
    pub path: String,
    pub kind: EntryKind,
    pub blob: String,
    /// The size of the blob. Zero unless sizes were asked for.
    pub bytes: usize,
}

/// A file at some commit.
#[derive(Debug, Clone)]
pub struct FileAtCommit {
    pub blob: String,
    /// `None` if the file is too large, or is not text.
    pub text: Option<String>,
}

/// What a tree entry is, according to its mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Executable,
    Symlink,
    Submodule,
    Folder,
}

impl TreeEntry {
    pub fn is_file(&self) -> bool {
        matches!(self.kind, EntryKind::File | EntryKind::Executable)
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let (attributes, path) = std::str::from_utf8(line).ok()?.split_once('\t')?;
        let mut words = attributes.split_whitespace();
        let kind = match words.next()? {
            "100755" => EntryKind::Executable,
            "120000" => EntryKind::Symlink,
            "160000" => EntryKind::Submodule,
            "040000" => EntryKind::Folder,
            _ => EntryKind::File,
        };
        let blob = words.nth(1)?.into();
        let bytes = words.next().and_then(|size| size.parse().ok()).unwrap_or(0);
        Some(Self { path: path.into(), kind, blob, bytes })
    }
}

impl Git {
    /// Every regular file, sorted by path.
    pub async fn files(&self, sha: &str) -> Result<Vec<TreeEntry>> {
        let mut files = self.list(&["-r"], &[sha]).await?;
        files.retain(TreeEntry::is_file);
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// Every entry but the folders, with its size. To give sizes, a partial clone must have every
    /// blob.
    pub async fn sized_entries(&self, sha: &str) -> Result<Vec<TreeEntry>> {
        self.list(&["-r", "-l"], &[sha]).await
    }

    pub(super) async fn entry(&self, sha: &str, path: &str) -> Result<Option<TreeEntry>> {
        Ok(self.list(&[], &[sha, path]).await?.into_iter().next())
    }

    /// The content of one regular file. `None` if there is none, and `Some(None)` if it is over
    /// `max_bytes`.
    pub async fn file(
        &self,
        sha: &str,
        path: &str,
        max_bytes: usize,
    ) -> Result<Option<Option<Vec<u8>>>> {
        match self.entry(sha, path).await?.filter(TreeEntry::is_file) {
            Some(file) => Ok(self.blobs(&[&file.blob], max_bytes).await?.pop()),
            None => Ok(None),
        }
    }

    /// Those of `paths` that the commit has, by their path.
    pub async fn files_at(
        &self,
        sha: &str,
        paths: &[&str],
        max_bytes: usize,
    ) -> Result<HashMap<String, FileAtCommit>> {
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let entries = self.list(&[], &[&[sha], paths].concat()).await?;
        let ids: Vec<&str> = entries.iter().map(|entry| entry.blob.as_str()).collect();
        let contents = self.blobs(&ids, max_bytes).await?;
        let file = |(entry, content): (TreeEntry, Option<Vec<u8>>)| {
            let text =
                content.filter(|bytes| entry.kind != EntryKind::Folder && !bytes.contains(&0));
            (entry.path, FileAtCommit { blob: entry.blob, text: text.as_deref().map(decode_text) })
        };
        Ok(entries.into_iter().zip(contents).map(file).collect())
    }

    async fn list(&self, options: &[&str], operands: &[&str]) -> Result<Vec<TreeEntry>> {
        let args = [&["ls-tree", "-z", "--full-tree"], options, &["--end-of-options"], operands];
        let listed = self.run(&args.concat()).await?;
        Ok(listed.split(|byte| *byte == 0).filter_map(TreeEntry::parse).collect())
    }

    /// The text files that hold `text`.
    pub async fn files_holding(&self, sha: &str, text: &str) -> Result<Vec<String>> {
        let found = self.grep(sha, &["-l", "-z"], text, None).await?;
        Ok(found
            .split('\0')
            .filter_map(|path| Some(path.strip_prefix(sha)?.strip_prefix(':')?.to_owned()))
            .collect())
    }

    /// The lines at a commit that match, with those that are shown beside them.
    pub async fn search(&self, sha: &str, search: CodeSearch<'_>) -> Result<Vec<FoundLine>> {
        let options: &[&str] = match search.kind {
            SearchKind::Text => &["-z", "--line-number", "--context=2"],
            SearchKind::Name => &["-z", "--line-number", "--word-regexp", "--show-function"],
        };
        let found = self.grep(sha, options, search.text, search.path).await?;
        let read = |row: &str| {
            let (path, rest) = row.strip_prefix(sha)?.strip_prefix(':')?.split_once('\0')?;
            let (number, text) = rest.split_once('\0')?;
            let is_match = search.matches(text);
            Some(FoundLine {
                path: path.into(),
                number: number.parse().ok()?,
                text: text.into(),
                is_match,
            })
        };
        Ok(found.lines().filter_map(read).collect())
    }

    /// Runs `git grep` for `text` at a commit. Each result starts with `sha` and a colon.
    async fn grep(
        &self,
        sha: &str,
        options: &[&str],
        text: &str,
        path: Option<&str>,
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
        let args = [&fixed, options, &["-e", text, sha, "--"], path.as_slice()].concat();
        let output = self.try_run_without_attributes(&args, sha).await?;
        // Git grep says "no match" with status 1 and no complaint.
        if !output.status.success()
            && (output.status.code() != Some(1) || !output.stderr.is_empty())
        {
            return Err(self.failed(&output));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Fetches in one request the files of a commit that a partial clone lacks, or those of them that
    /// `is_wanted` accepts by their ids. Git itself would make a request for each as it is read.
    pub async fn fetch_missing_blobs(
        &self,
        sha: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let Some(remote) = self.promisor().await? else { return Ok(()) };
        let tree = format!("{sha}^{{tree}}");
        let listing = ["rev-list", "--objects", "--missing=print", "--quiet", &tree];
        let objects = String::from_utf8_lossy(&self.run(&listing).await?).into_owned();
        let missing = objects.lines().filter_map(|line| line.strip_prefix('?'));
        let wanted: HashSet<&str> = missing.filter(|id| is_wanted(id)).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let options = ["--filter=blob:none", "--stdin", "--end-of-options", &remote];
        let fetch = [&["-c", "fetch.negotiationAlgorithm=noop"], &FETCH[..], &options].concat();
        in_time(self.run_with_input(&fetch, &one_per_line(wanted.iter()))).await.map(drop)
    }

    /// The contents of these blobs, in order. `None` for one that is missing or over `max_bytes`.
    pub async fn blobs(&self, ids: &[&str], max_bytes: usize) -> Result<Vec<Option<Vec<u8>>>> {
        let sizes = self
            .run_with_input(&["cat-file", "--batch-check=%(objectsize)"], &one_per_line(ids.iter()))
            .await?;
        let sizes: Vec<Option<usize>> = String::from_utf8_lossy(&sizes)
            .lines()
            .map(|size| size.parse().ok().filter(|size| *size <= max_bytes))
            .collect();
        let wanted = ids.iter().zip(&sizes).filter_map(|(id, size)| size.map(|_| id));
        let contents =
            self.run_with_input(&["cat-file", "--batch="], &one_per_line(wanted)).await?;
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

fn one_per_line<'a>(ids: impl Iterator<Item = &'a &'a str>) -> Vec<u8> {
    ids.flat_map(|id| id.bytes().chain([b'\n'])).collect()
}
