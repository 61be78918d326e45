//! A pull request's repository, as a model's tools see it. The cause of a failure is only logged, since
//! it may name the user's folders, which the model must not see.

use async_trait::async_trait;

use super::repositories::{Repositories, RepositoryAtCommit};
use crate::git::{Git, PathContent, UserClone};
use crate::model::ToolWorkspace;
use crate::pull::{DiffVersion, Target};
use crate::text::search::{CodeSearch, FoundLine};

/// The repository at the two ends of one diff.
pub struct PullWorkspace {
    repository: RepositoryAtCommit,
    head_sha: String,
    base_sha: String,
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
            base_sha: version.base_sha.clone(),
        }
    }

    /// Reads a file. `when` says for an error which side of the pull request `commit` is.
    async fn read(&self, commit: &str, path: &str, when: &str) -> Result<Vec<u8>, String> {
        let entry = self.repository.entry_at(commit, path).await;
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
        self.read(&self.head_sha, path, "after").await
    }

    async fn read_base_file(&self, path: &str) -> Result<Vec<u8>, String> {
        // The base branch may have moved on since the diff's old side.
        let merge_base = match self.git().await {
            Ok(git) => git.merge_base(&self.base_sha, &self.head_sha).await.ok(),
            Err(_) => None,
        };
        self.read(merge_base.as_ref().unwrap_or(&self.base_sha), path, "before").await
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
