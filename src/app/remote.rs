//! Where pull requests come from and writes go: a GitHub server with its token and limits, or the
//! demo's samples.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Serialize;

use super::App;
use crate::diff::Diff;
use crate::error::{Error, Result};
use crate::git::PathContent;
use crate::github::{
    Github, Mutation, MutationResult, PastComment, RateBudget, SearchMatches, SearchTerms,
};
use crate::pull::{FetchedPart, GithubHost, Pull, PullPart, PullRef, RepoRef};
use crate::{locked, text};

/// Each method means what [`Github`]'s of the same name does.
#[async_trait]
pub trait Remote: Send + Sync {
    async fn pull(&self, pull: &PullRef, known: Option<&Pull>, reactions: bool) -> Result<Pull>;
    async fn part(&self, pull: &PullRef, part: PullPart<'_>) -> Result<FetchedPart>;
    async fn may_write(&self, repo: &RepoRef, login: &str) -> Result<Option<bool>>;
    async fn earlier_diff(&self, pull: &PullRef, base: &str, head: &str) -> Result<Diff>;
    async fn file(&self, repo: &RepoRef, sha: &str, path: &str) -> Result<PathContent>;
    async fn past_comments(&self, repo: &RepoRef) -> Result<Vec<PastComment>>;
    async fn search(&self, terms: &SearchTerms, limit: usize) -> Result<SearchMatches>;
    async fn unsearchable(&self, repos: &[RepoRef]) -> Result<Vec<(RepoRef, Error)>>;
    async fn write(&self, mutation: &Mutation<'_>) -> Result<MutationResult>;
    async fn viewer(&self) -> Result<(String, &'static str)>;
    async fn token(&self) -> Result<String>;
    fn offer_token(&self, secret: String);
    fn budgets(&self) -> Vec<RateBudget>;
}

#[derive(Debug, Serialize)]
pub struct RateLimits {
    budgets: Vec<RateBudget>,
    pub warning: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct HostView {
    name: String,
    api: String,
    has_token: bool,
}

impl App {
    /// Refuses while the config has never loaded, since then we cannot know whose token we hold.
    pub(super) fn remote(&self, host: &GithubHost) -> Result<Arc<dyn Remote>> {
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

    pub fn rate_limits(&self) -> RateLimits {
        let budgets: Vec<RateBudget> =
            locked(&self.remotes).values().flat_map(|remote| remote.budgets()).collect();
        let warning = budgets
            .iter()
            .filter(|budget| budget.remaining * 10 < budget.limit)
            .min_by_key(|budget| budget.remaining)
            .map(|low| {
                let (left, wait) = (low.remaining, text::age(Timestamp::now(), low.resets_at));
                format!("The rate limit on {} is low: {left} left for the next {wait}.", low.host)
            });
        RateLimits { budgets, warning }
    }

    /// Whether enough of each limit is left to spend some on what nobody asked for.
    pub(super) fn can_spare_requests(&self, host: &GithubHost) -> bool {
        self.remote(host).is_ok_and(|remote| {
            remote.budgets().iter().all(|budget| budget.remaining * 2 > budget.limit)
        })
    }

    pub async fn hosts(&self) -> Result<Vec<HostView>> {
        let mut hosts = Vec::new();
        for host in self.settings().config.hosts.iter().filter(|_| self.ensure_configured().is_ok())
        {
            let api =
                if host.is_cloud() { format!("api.{}", host.name()) } else { host.name().into() };
            hosts.push(HostView {
                name: host.name().into(),
                api,
                has_token: self.remote(host)?.token().await.is_ok(),
            });
        }
        Ok(hosts)
    }

    pub fn offer_token(self: &Arc<Self>, name: &str, token: String) -> Result<()> {
        let settings = self.settings();
        let unknown =
            || Error::usage("That server is not in the config", "give a name from ListHosts");
        self.remote(
            settings.config.hosts.iter().find(|host| host.name() == name).ok_or_else(unknown)?,
        )?
        .offer_token(token);
        self.in_background(|app| async move { app.sync_and_fetch_ahead().await.map(drop) });
        Ok(())
    }
}

#[async_trait]
impl Remote for Github {
    async fn pull(&self, pull: &PullRef, known: Option<&Pull>, reactions: bool) -> Result<Pull> {
        self.pull(pull, known, reactions).await
    }

    async fn part(&self, pull: &PullRef, part: PullPart<'_>) -> Result<FetchedPart> {
        self.part(pull, part).await
    }

    async fn may_write(&self, repo: &RepoRef, login: &str) -> Result<Option<bool>> {
        self.may_write(repo, login).await
    }

    async fn earlier_diff(&self, pull: &PullRef, base: &str, head: &str) -> Result<Diff> {
        self.earlier_diff(pull, base, head).await
    }

    async fn file(&self, repo: &RepoRef, sha: &str, path: &str) -> Result<PathContent> {
        self.file(repo, sha, path).await
    }

    async fn past_comments(&self, repo: &RepoRef) -> Result<Vec<PastComment>> {
        self.past_comments(repo).await
    }

    async fn search(&self, terms: &SearchTerms, limit: usize) -> Result<SearchMatches> {
        self.search(terms, limit).await
    }

    async fn unsearchable(&self, repos: &[RepoRef]) -> Result<Vec<(RepoRef, Error)>> {
        self.unsearchable(repos).await
    }

    async fn write(&self, mutation: &Mutation<'_>) -> Result<MutationResult> {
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

    fn budgets(&self) -> Vec<RateBudget> {
        self.budgets()
    }
}
