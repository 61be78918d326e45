//! A pull request's repository, as a model's tools see it. The cause of a failure is only logged, since
//! it may name the user's folders, which the model must not see.

use std::sync::Arc;

use async_trait::async_trait;

use super::repositories::{Repositories, RepositoryAtCommit};
use crate::diff::{Diff, FileDiff, FileStatus, decode_text};
use crate::git::{Git, PathContent, UserClone};
use crate::model::ToolWorkspace;
use crate::pull::{DiffVersion, Target};
use crate::text::search::{CodeSearch, FoundLine};

/// The repository at the two ends of one diff.
pub struct PullWorkspace {
    repository: RepositoryAtCommit,
    head_sha: String,
    diff: Arc<Diff>,
}

impl PullWorkspace {
    /// Reads from `clone` if one is given, and else from the user's clone or from GitHub.
    pub async fn open(
        repositories: &Repositories,
        target: &Target,
        version: &DiffVersion,
        clone: Option<Git>,
    ) -> Self {
        Self {
            repository: repositories.at_commit(target, &version.head_sha).await.with_clone(clone),
            head_sha: version.head_sha.clone(),
            diff: version.diff.clone(),
        }
    }

    /// Reads a file at the head. `when` says for an error which side of the pull request was asked for.
    async fn read(&self, path: &str, when: &str) -> Result<Vec<u8>, String> {
        let entry = self.repository.entry(path).await;
        match entry.inspect_err(|error| tracing::warn!("read_file: {error}")) {
            Ok(PathContent::File(bytes)) => Ok(bytes),
            Ok(PathContent::Other) => {
                Err("that is a folder, a symlink or a submodule, not a file.".into())
            }
            Ok(PathContent::Absent) => {
                Err(format!("there is no such file {when} this pull request."))
            }
            Err(_) => {
                Err("the file could not be read. That says nothing of whether it exists.".into())
            }
        }
    }

    async fn git(&self) -> Result<&Git, String> {
        let clone = self.repository.clone_with(&self.head_sha).await;
        clone.map(UserClone::git).ok_or_else(|| {
            "the search could not run, because the local clone has not fetched this pull request's head.".into()
        })
    }
}

#[async_trait]
impl ToolWorkspace for PullWorkspace {
    fn can_search(&self) -> bool {
        self.repository.has_a_clone()
    }

    async fn read_file(&self, path: &str) -> Result<Vec<u8>, String> {
        self.read(path, "after").await
    }

    async fn read_base_file(&self, path: &str) -> Result<Vec<u8>, String> {
        // The base branch may have moved on, so the old side is the head with the diff undone.
        let files = &self.diff.files;
        let is_new =
            |file: &FileDiff| matches!(file.status, FileStatus::Added | FileStatus::Copied);
        let Some(file) = files.iter().find(|file| file.base_path() == path && !is_new(file)) else {
            if files.iter().any(|file| file.path == path) {
                return Err("there is no such file before this pull request.".into());
            }
            return self.read(path, "before").await;
        };
        let head = match file.status {
            FileStatus::Deleted => Vec::new(),
            _ => self.read(&file.path, "after").await?,
        };
        let base = file.base_text(&decode_text(&head));
        base.map(String::into_bytes)
            .ok_or_else(|| "its text before this pull request is not known.".into())
    }

    async fn search(&self, search: CodeSearch<'_>) -> Result<Vec<FoundLine>, String> {
        let found = self.git().await?.search(&self.head_sha, search).await;
        found
            .inspect_err(|error| tracing::warn!("search_code: {error}"))
            .map_err(|_| "the search could not run. Try a longer text, or give a path.".into())
    }

    async fn list_files(&self) -> Result<Vec<String>, String> {
        let files = self.git().await?.files(&self.head_sha).await;
        let files = files.inspect_err(|error| tracing::warn!("list_files: {error}"));
        Ok(files
            .map_err(|_| "the files could not be listed.")?
            .into_iter()
            .map(|file| file.path)
            .collect())
    }
}
