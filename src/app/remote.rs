//! Where pull requests come from and writes go: a GitHub server, or the demo's samples.

use std::sync::Arc;

use async_trait::async_trait;

use super::App;
use crate::diff::Diff;
use crate::error::{Error, Result};
use crate::git::Entry;
use crate::github::{Budget, Found, Github, Mutation, PastComment, Written};
use crate::locked;
use crate::pull::{Host, Pull, PullRef, RepoRef};

/// Each method means what [`Github`]'s of the same name does.
#[async_trait]
pub trait Remote: Send + Sync {
    async fn pull(&self, pull: &PullRef, known: Option<&Pull>, reactions: bool) -> Result<Pull>;
    async fn earlier_diff(&self, pull: &PullRef, base: &str, head: &str) -> Result<Diff>;
    async fn file(&self, repo: &RepoRef, sha: &str, path: &str) -> Result<Entry>;
    async fn past_comments(&self, repo: &RepoRef) -> Result<Vec<PastComment>>;
    async fn search(&self, terms: &str, limit: usize) -> Result<Found>;
    async fn unsearchable(&self, repos: &[RepoRef]) -> Result<Vec<(RepoRef, Error)>>;
    async fn write(&self, mutation: &Mutation<'_>) -> Result<Written>;
    async fn viewer(&self) -> Result<(String, &'static str)>;
    async fn token(&self) -> Result<String>;
    fn offer_token(&self, secret: String);
    fn budgets(&self) -> Vec<Budget>;
}

impl App {
    /// Refuses while the config has never loaded, since then we cannot know whose token we hold.
    pub(super) fn remote(&self, host: &Host) -> Result<Arc<dyn Remote>> {
        self.ensure_configured()?;
        if let Some(stand_in) = &self.stand_in {
            return Ok(Arc::clone(&stand_in.remote));
        }
        let connect = || {
            Arc::new(Github::new(
                host.clone(),
                &self.settings().config.hosts,
                &self.home,
                &self.env,
            )) as _
        };
        Ok(Arc::clone(locked(&self.remotes).entry(host.clone()).or_insert_with(connect)))
    }
}

#[async_trait]
impl Remote for Github {
    async fn pull(&self, pull: &PullRef, known: Option<&Pull>, reactions: bool) -> Result<Pull> {
        self.pull(pull, known, reactions).await
    }

    async fn earlier_diff(&self, pull: &PullRef, base: &str, head: &str) -> Result<Diff> {
        self.earlier_diff(pull, base, head).await
    }

    async fn file(&self, repo: &RepoRef, sha: &str, path: &str) -> Result<Entry> {
        self.file(repo, sha, path).await
    }

    async fn past_comments(&self, repo: &RepoRef) -> Result<Vec<PastComment>> {
        self.past_comments(repo).await
    }

    async fn search(&self, terms: &str, limit: usize) -> Result<Found> {
        self.search(terms, limit).await
    }

    async fn unsearchable(&self, repos: &[RepoRef]) -> Result<Vec<(RepoRef, Error)>> {
        self.unsearchable(repos).await
    }

    async fn write(&self, mutation: &Mutation<'_>) -> Result<Written> {
        self.write(mutation).await
    }

    async fn viewer(&self) -> Result<(String, &'static str)> {
        self.viewer().await
    }

    async fn token(&self) -> Result<String> {
        self.token().await
    }

    fn offer_token(&self, secret: String) {
        self.offer_token(secret);
    }

    fn budgets(&self) -> Vec<Budget> {
        self.budgets()
    }
}
