//! What the services ask of GitHub, as a trait, so that the demo can stand in for it.

use async_trait::async_trait;
use url::Url;

use super::{
    Download, Github, GithubWriteResult, MergeReadiness, Mutation, NameKind, OfferedName,
    PastComment, RateBudget, SearchMatches, SearchTerms,
};
use crate::diff::Diff;
use crate::error::{Error, Result};
use crate::git::PathContent;
use crate::pull::{FetchedPart, HeadChecks, Pull, PullPart, PullRef, RepoRef};

/// A source of pull requests that also takes writes. Each method means what [`Github`]'s of the same
/// name does.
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
    async fn checks(&self, pull: &PullRef) -> Result<HeadChecks>;
    async fn job_log(&self, repo: &RepoRef, job: &str) -> Result<Download>;
    async fn image(&self, repo: &RepoRef, url: Url) -> Result<Vec<u8>>;
    async fn names(&self, repo: &RepoRef, kind: NameKind, text: &str) -> Result<Vec<OfferedName>>;
    async fn merge_readiness(&self, pull: &PullRef) -> Result<MergeReadiness>;
    async fn write(&self, mutation: &Mutation<'_>) -> Result<GithubWriteResult>;
    async fn viewer(&self) -> Result<(String, &'static str)>;
    async fn token(&self) -> Result<String>;
    fn offer_token(&self, secret: String);
    fn budgets(&self) -> Vec<RateBudget>;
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

    async fn checks(&self, pull: &PullRef) -> Result<HeadChecks> {
        self.checks(pull).await
    }

    async fn job_log(&self, repo: &RepoRef, job: &str) -> Result<Download> {
        self.job_log(repo, job).await
    }

    async fn image(&self, repo: &RepoRef, url: Url) -> Result<Vec<u8>> {
        self.image(repo, url).await
    }

    async fn names(&self, repo: &RepoRef, kind: NameKind, text: &str) -> Result<Vec<OfferedName>> {
        self.names(repo, kind, text).await
    }

    async fn merge_readiness(&self, pull: &PullRef) -> Result<MergeReadiness> {
        self.merge_readiness(pull).await
    }

    async fn write(&self, mutation: &Mutation<'_>) -> Result<GithubWriteResult> {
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
