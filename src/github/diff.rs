//! A pull request's diff: in one piece if GitHub gives it, else file by file, else from git.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::Github;
use super::transport::{HttpReply, JSON};
use crate::blocking::blocking;
use crate::diff::{self, Content, Diff, FileDiff, FileStatus};
use crate::error::{ErrorKind, Result};
use crate::git::MirrorClone;
use crate::pull::{Metadata, PullRef};

/// The most pages of files to fetch. GitHub's list ends at 3,000 files.
const MAX_PAGES: usize = 30;

#[derive(Deserialize)]
struct ListedFile {
    filename: String,
    previous_filename: Option<String>,
    status: String,
    patch: Option<String>,
}

impl Github {
    /// Fetches the diff. `None` if the head moved meanwhile. Parts that cannot be fetched are
    /// marked in the diff.
    pub(super) async fn diff(&self, pull: &PullRef, metadata: &Metadata) -> Result<Option<Diff>> {
        if let Some(diff) = self.whole_diff(pull, metadata).await? {
            return Ok(Some(diff));
        }
        let listed = match self.listed_files(pull, metadata).await {
            Ok(Some(listed)) => listed,
            Ok(None) => return Ok(None),
            Err(error) if matches!(error.kind, ErrorKind::Network | ErrorKind::RateLimit) => {
                return Err(error);
            }
            Err(error) => Diff::new(Vec::new(), Some(error.to_string())),
        };
        // GitHub may count no files in a diff that it cannot make, and then its list proves nothing.
        Ok(Some(if listed.is_whole() && metadata.changed_files > 0 {
            listed
        } else {
            self.completed_by_git(pull, metadata, listed).await?
        }))
    }

    /// Fetches the diff in one piece. It is asked for by its two commits, so it cannot belong to
    /// another head than the threads do.
    async fn whole_diff(&self, pull: &PullRef, metadata: &Metadata) -> Result<Option<Diff>> {
        let reply = self.compare(pull, &metadata.base_sha, &metadata.head_sha).await?;
        if !reply.status.is_success() {
            return Ok(None);
        }
        let diff = blocking(move || Diff::parse(&reply.body)).await?;
        let is_complete = diff.is_whole() && diff.paths().len() == metadata.changed_files;
        Ok(is_complete.then_some(diff))
    }

    /// The diff that a pull request had at an earlier head, if GitHub still has that commit.
    pub async fn earlier_diff(&self, pull: &PullRef, base: &str, head: &str) -> Result<Diff> {
        let reply = self.compare(pull, base, head).await?;
        match reply.status.as_u16() {
            200 => blocking(move || Diff::parse(&reply.body)).await,
            406 | 422 | 500.. => self.mirror(pull).await?.diff(pull.number, base, head).await,
            _ => Err(self.transport.refusal(&reply, &format!("commit {head:.7}"))),
        }
    }

    async fn compare(&self, pull: &PullRef, base: &str, head: &str) -> Result<HttpReply> {
        self.transport
            .get(
                &format!("/repos/{}/compare/{base}...{head}", pull.repo),
                "application/vnd.github.diff",
            )
            .await
    }

    async fn mirror(&self, pull: &PullRef) -> Result<MirrorClone> {
        Ok(MirrorClone::new(&pull.repo, &self.token().await?, &self.home, &self.transport.env))
    }

    async fn listed_files(&self, pull: &PullRef, metadata: &Metadata) -> Result<Option<Diff>> {
        let path = format!("/repos/{}/pulls/{}", pull.repo, pull.number);
        let subject = format!("the files of {pull}");
        let mut files = Vec::new();
        for page in 1..=MAX_PAGES {
            let reply =
                self.transport.get(&format!("{path}/files?per_page=100&page={page}"), JSON).await?;
            let listed: Vec<ListedFile> = self.transport.json(&reply, &subject)?;
            files.extend(listed.into_iter().map(ListedFile::convert));
            if !reply.has_next_page() {
                break;
            }
        }
        // GitHub lists the files of the current head, so check that the head has not moved.
        let reply = self.transport.get(&path, JSON).await?;
        let current: Value = self.transport.json(&reply, &subject)?;
        let gap = (files.len() < metadata.changed_files)
            .then(|| format!("GitHub lists only {} of {}.", files.len(), metadata.changed_files));
        Ok((current["head"]["sha"] == metadata.head_sha).then_some(Diff::new(files, gap)))
    }

    async fn completed_by_git(
        &self,
        pull: &PullRef,
        metadata: &Metadata,
        mut listed: Diff,
    ) -> Result<Diff> {
        let mirror = self.mirror(pull).await?;
        match mirror.diff(pull.number, &metadata.base_sha, &metadata.head_sha).await {
            Ok(local) => Ok(with_hunks_of(listed, local)),
            Err(error) => {
                tracing::warn!("Part of the diff of {pull} is missing: {error}");
                if metadata.changed_files == 0 {
                    let why = format!("GitHub counts none, and {}.", error.cause);
                    listed.gap.get_or_insert(why);
                }
                for file in listed.files.iter_mut().filter(|file| file.is_missing()) {
                    file.content =
                        Content::Missing(format!("GitHub withholds it, and {}", error.cause));
                }
                Ok(listed)
            }
        }
    }
}

/// Git's diff with GitHub's hunks wherever it gave some, since comments must lie in those.
fn with_hunks_of(listed: Diff, mut local: Diff) -> Diff {
    let given = listed.files.into_iter().filter(|file| !file.is_missing());
    let mut given: HashMap<String, FileDiff> =
        given.map(|file| (file.path.clone(), file)).collect();
    // GitHub's JSON has lost any bytes that were not UTF-8.
    for file in local.files.iter_mut().filter(|file| !file.escaped) {
        if let Some(theirs) = given.remove(&file.path)
            && theirs.status == file.status
            && theirs.old_path == file.old_path
        {
            file.content = theirs.content;
        }
    }
    local
}

impl ListedFile {
    fn convert(self) -> FileDiff {
        let status = match self.status.as_str() {
            "added" => FileStatus::Added,
            "removed" => FileStatus::Deleted,
            "renamed" => FileStatus::Renamed,
            "copied" => FileStatus::Copied,
            _ => FileStatus::Modified,
        };
        // With no patch it may be binary, empty, only renamed or too large: git can tell.
        let hunks = self.patch.and_then(|patch| diff::parse_hunks(&patch).ok());
        let content =
            hunks.map_or_else(|| Content::Missing("GitHub withholds it".into()), Content::Text);
        FileDiff {
            old_path: self.previous_filename,
            ..FileDiff::new(self.filename, status, content)
        }
    }
}
