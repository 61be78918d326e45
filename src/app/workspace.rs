//! The repository at a pull request's head, from the user's clone or else from GitHub.

use std::sync::Arc;

use async_trait::async_trait;

use super::{App, Remote};
use crate::error::{self, Error, ErrorKind};
use crate::git::{Git, PathContent, UserClone};
use crate::model::ToolWorkspace;
use crate::pull::{RepoRef, Target};

pub struct RepositoryAtCommit {
    head: String,
    checkout: Option<UserClone>,
    remote: Option<(Arc<dyn Remote>, RepoRef)>,
}

impl App {
    pub(super) async fn repository_at(&self, target: &Target, head: &str) -> RepositoryAtCommit {
        let (checkout, remote) = match target {
            Target::Range(range) => (Some(UserClone::at(&range.dir, &self.env)), None),
            Target::Pull(pull) => {
                let checkout = self.users_clone(&pull.repo).await;
                (
                    checkout,
                    self.remote(&pull.repo.host).ok().map(|remote| (remote, pull.repo.clone())),
                )
            }
        };
        RepositoryAtCommit { head: head.into(), checkout, remote }
    }

    pub(super) async fn users_clone(&self, repo: &RepoRef) -> Option<UserClone> {
        UserClone::find(self.settings().config.repo_location.as_ref()?, repo, &self.env).await
    }
}

impl RepositoryAtCommit {
    /// Reads from this clone, if there is one, which has the head.
    pub fn with_clone(self, git: Option<Git>) -> Self {
        Self { checkout: git.map(UserClone::from).or(self.checkout), ..self }
    }

    pub async fn entry(&self, path: &str) -> error::Result<PathContent> {
        match (self.checkout_with_head().await, &self.remote) {
            (Some(checkout), _) => checkout.read(&self.head, path).await,
            (None, Some((remote, repo))) => remote.file(repo, &self.head, path).await,
            (None, None) => Err(Error::new(
                ErrorKind::Git,
                format!("Commit {:.7} cannot be read", self.head),
                "refresh, and check the config",
            )),
        }
    }

    async fn checkout_with_head(&self) -> Option<&UserClone> {
        let checkout = self.checkout.as_ref()?;
        checkout.has_commit(&self.head).await.then_some(checkout)
    }
}

#[async_trait]
impl ToolWorkspace for RepositoryAtCommit {
    fn can_search(&self) -> bool {
        self.checkout.is_some()
    }

    async fn read_file(&self, path: &str) -> Result<Vec<u8>, String> {
        // The cause may name the user's folders, which are none of the model's business.
        match self.entry(path).await.inspect_err(|error| tracing::warn!("read_file: {error}")) {
            Ok(PathContent::File(bytes)) => Ok(bytes),
            Ok(PathContent::Other) => {
                Err("that is a folder, a symlink or a submodule, not a file.".into())
            }
            Ok(PathContent::Absent) => Err("there is no such file after this pull request.".into()),
            Err(_) => {
                Err("the file could not be read. That says nothing of whether it exists.".into())
            }
        }
    }

    async fn search(&self, text: &str) -> Result<Vec<String>, String> {
        let unfetched = "the search could not run, because the local clone has not fetched this pull request's head.";
        let found =
            self.checkout_with_head().await.ok_or(unfetched)?.search(&self.head, text).await;
        found
            .inspect_err(|error| tracing::warn!("search_code: {error}"))
            .map_err(|_| "the search could not run.".into())
    }
}
