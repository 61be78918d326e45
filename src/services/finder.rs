//! Finding pull requests that need not be in the list: by a search, by their branch, or among those
//! that are stored.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::base::ServiceBase;
use super::config::LiveConfig;
use super::list::{PullList, RenderedList};
use super::remotes::Remotes;
use super::repositories::Repositories;
use crate::error::{Error, ErrorKind, Result};
use crate::git::UserClone;
use crate::github::SearchTerms;
use crate::pull::{GithubHost, PullRef, PullSummary, RepoRef, ReviewRequestKind, State, Target};
use crate::store::{ListRow, Store};
use crate::text;

const MAX_RESULTS: usize = 100;

/// Finds pull requests for a user who knows something other than their target.
pub struct PullFinder {
    store: Store,
    config: Arc<LiveConfig>,
    remotes: Arc<Remotes>,
    repositories: Arc<Repositories>,
    list: Arc<PullList>,
}

/// What a search has found, in the shape of the list, with one section that is named by the query.
#[derive(Debug, Serialize, JsonSchema)]
pub struct FoundPulls {
    #[serde(flatten)]
    rows: RenderedList,
    /// Says why more pull requests may match, or is null.
    warning: Option<String>,
}

/// A pull request that is listed or stored.
#[derive(Debug, Serialize, JsonSchema)]
pub struct KnownPull {
    pub target: Target,
    title: String,
}

impl PullFinder {
    pub fn new(
        base: &ServiceBase,
        remotes: &Arc<Remotes>,
        repositories: &Arc<Repositories>,
        list: &Arc<PullList>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: base.store.clone(),
            config: Arc::clone(&base.config),
            remotes: Arc::clone(remotes),
            repositories: Arc::clone(repositories),
            list: Arc::clone(list),
        })
    }

    /// Runs a search in GitHub's syntax on the server `host`, or on the default one.
    pub async fn search(&self, query: &str, host: Option<&str>) -> Result<FoundPulls> {
        if query.trim().is_empty() {
            return Err(Error::usage(
                "The search is empty",
                "give words or terms, such as author:@me",
            ));
        }
        let settings = self.config.current();
        let host = &self.remotes.configured_host(host)?;
        let mut terms = SearchTerms::parse(query);
        terms.require("is:pr");
        if !terms.names(&["sort:"]) {
            terms.require("sort:updated-desc");
        }
        let found = self.remotes.for_host(host)?.search(&terms, MAX_RESULTS).await?;
        let me = settings.config.username.clone().unwrap_or(found.viewer);
        let section = text::excerpt(query, 200);
        let is_full = found.pulls.len() >= MAX_RESULTS;
        let row = |summary: PullSummary| {
            let is_asked = summary.metadata.requests_review_of(&me);
            Some(ListRow {
                workflow: String::new(),
                section: section.clone(),
                target: Target::Pull(summary.pull_ref(host)?).key(),
                summary: PullSummary {
                    me: me.clone(),
                    asked: is_asked.then_some(ReviewRequestKind::Me),
                    ..summary
                },
            })
        };
        let rows: Vec<ListRow> = found.pulls.into_iter().filter_map(row).collect();
        let more = is_full.then(|| {
            format!("Only the first {} are shown; narrow the search for others.", rows.len())
        });
        Ok(FoundPulls {
            warning: found.gap.map(|gap| gap.to_string()).or(more),
            rows: self.list.render_found(section, &rows).await?,
        })
    }

    /// The listed pull requests in their order, and then the other stored ones, latest first.
    pub async fn known(&self) -> Result<Vec<KnownPull>> {
        let items = self.list.rendered().await?.items;
        let listed = items.iter().map(|item| (item.target.clone(), item.title.clone()));
        let stored = self.store.titles().await?.into_iter();
        let stored =
            stored.filter_map(|(key, title)| Some((self.config.target_of_key(&key)?, title)));
        let mut seen = HashSet::new();
        let known = listed.chain(stored).filter(|(target, _)| seen.insert(target.clone()));
        Ok(known.map(|(target, title)| KnownPull { target, title }).collect())
    }

    /// The pull request of the branch that is checked out in `dir`.
    pub async fn of_current_branch(&self, dir: Option<&Path>) -> Result<KnownPull> {
        let clone = self.repositories.clone_in(dir);
        let repos = self.repositories.github_repos_of(&clone).await?;
        let branch = clone.current_branch().await.ok_or_else(|| {
            Error::usage(
                format!("No branch is checked out in {}", clone.dir().display()),
                "switch to one, or name the pull request",
            )
        })?;
        let tracked_in = |repo: &RepoRef| {
            Some(PullRef { repo: repo.clone(), number: branch.pull_number_in(repo)? })
        };
        if let Some(pull) = repos.iter().find_map(tracked_in) {
            return Ok(KnownPull { target: Target::Pull(pull), title: String::new() });
        }
        for repo in repos {
            for name in &branch.names {
                let mut terms = SearchTerms::parse(&format!("is:pr sort:updated-desc repo:{repo}"));
                terms.require(&format!("head:\"{}\"", name.replace('"', "")));
                let mut found =
                    self.remotes.for_host(&repo.host)?.search(&terms, MAX_RESULTS).await?.pulls;
                found.retain(|pull| pull.metadata.head_ref == *name);
                if let Some(known) = best_match(found, &clone, &repo.host).await {
                    return Ok(known);
                }
            }
        }
        let cause = format!("The branch {} has no pull request", branch.names[0]);
        Err(Error::new(
            ErrorKind::NotFound,
            cause,
            "push it and open one, or review it as a local range",
        ))
    }
}

/// The pull request that is the clone's branch, an open one before others. Any number of forks have a
/// branch of the same name, so a stranger's counts only if the clone has its head.
async fn best_match(
    mut found: Vec<PullSummary>,
    clone: &UserClone,
    host: &GithubHost,
) -> Option<KnownPull> {
    found.sort_by_key(|pull| pull.metadata.state != State::Open);
    for pull in found {
        let metadata = &pull.metadata;
        if !metadata.is_from_a_strangers_fork() || clone.has_commit(&metadata.head_sha).await {
            return Some(KnownPull {
                target: Target::Pull(pull.pull_ref(host)?),
                title: pull.metadata.title,
            });
        }
    }
    None
}
