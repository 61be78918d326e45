//! Where pull requests come from: a GitHub server, or the demo's samples.

use std::sync::Arc;

use async_trait::async_trait;

use super::App;
use crate::error::{Error, Result};
use crate::git::Entry;
use crate::github::{Found, Github};
use crate::locked;
use crate::pull::{Host, Pull, PullRef, RepoRef};

/// Each method means what [`Github`]'s of the same name does.
#[async_trait]
pub trait Remote: Send + Sync {
    async fn pull(&self, pull: &PullRef, known: Option<&Pull>, reactions: bool) -> Result<Pull>;

    async fn search(&self, terms: &str, limit: usize) -> Result<Found>;

    async fn unsearchable(&self, repos: &[RepoRef]) -> Result<Vec<(RepoRef, Error)>>;

    async fn file(&self, repo: &RepoRef, sha: &str, path: &str) -> Result<Entry>;

    async fn viewer(&self) -> Result<(String, &'static str)>;

    fn can_spare_requests(&self) -> bool;
}

impl App {
    /// Refuses while the config has never loaded, since then we cannot know whose token we hold.
    pub(super) fn remote(&self, host: &Host) -> Result<Arc<dyn Remote>> {
        self.ensure_configured()?;
        if let Some(stand_in) = &self.stand_in {
            return Ok(Arc::clone(&stand_in.remote));
        }
        let connect = || Arc::new(Github::new(host.clone(), &self.home, &self.env)) as _;
        Ok(Arc::clone(locked(&self.remotes).entry(host.clone()).or_insert_with(connect)))
    }
}

#[async_trait]
impl Remote for Github {
    async fn pull(&self, pull: &PullRef, known: Option<&Pull>, reactions: bool) -> Result<Pull> {
        self.pull(pull, known, reactions).await
    }

    async fn search(&self, terms: &str, limit: usize) -> Result<Found> {
        self.search(terms, limit).await
    }

    async fn unsearchable(&self, repos: &[RepoRef]) -> Result<Vec<(RepoRef, Error)>> {
        self.unsearchable(repos).await
    }

    async fn file(&self, repo: &RepoRef, sha: &str, path: &str) -> Result<Entry> {
        self.file(repo, sha, path).await
    }

    async fn viewer(&self) -> Result<(String, &'static str)> {
        self.viewer().await
    }

    fn can_spare_requests(&self) -> bool {
        self.can_spare_requests()
    }
}
