//! The samples, answering as GitHub would. Writes change them, and go nowhere else.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::diff::Diff;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Git, PathContent, UserClone};
use crate::github::{
    GithubWriteResult, Mutation, PastComment, RateBudget, Remote, SearchMatches, SearchTerms,
};
use crate::pull::{
    Commit, Discussion, FetchedPart, Metadata, Pull, PullPart, PullRef, PullSummary, RecentPost,
    RepoRef, ReviewState, State,
};

pub const VIEWER: &str = "you";

/// The samples as the demo's writes have left them.
#[derive(Serialize, Deserialize)]
pub struct DemoState {
    pub notice: String,
    pub pulls: Vec<RecordedPull>,
}

/// A pull request without its diff, which git has.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedPull {
    pub metadata: Metadata,
    pub commits: Vec<Commit>,
    pub discussion: Discussion,
}

/// Stands in for GitHub in the demo.
pub struct DemoRemote {
    /// The file that holds the [`DemoState`], so that it outlasts a daemon.
    pub file: PathBuf,
    pub git: Git,
    pub writing: Mutex<()>,
}

impl DemoRemote {
    pub fn load_state(&self) -> Result<DemoState> {
        let bytes = std::fs::read(&self.file).map_err(|why| Error::file(&self.file, why))?;
        serde_json::from_slice(&bytes).map_err(|why| Error::file(&self.file, why))
    }

    fn sample(&self, pull: &PullRef) -> Result<RecordedPull> {
        let mut samples = self.load_state()?.pulls.into_iter();
        samples.find(|sample| sample.metadata.url == pull.url()).ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("The demo has no {pull}"),
                "pick one from its list",
            )
        })
    }
}

#[async_trait]
impl Remote for DemoRemote {
    async fn pull(&self, pull: &PullRef, _: Option<&Pull>, _: bool) -> Result<Pull> {
        let fetched_at = Timestamp::now();
        let RecordedPull { mut metadata, commits, discussion } = self.sample(pull)?;
        metadata.viewer = VIEWER.into();
        let diff = Arc::new(self.git.diff(&metadata.base_sha, &metadata.head_sha).await?);
        Ok(Pull { metadata, commits: commits.into(), discussion, diff, fetched_at })
    }

    /// Returns the whole discussion, which costs no more here than a part of it.
    async fn part(&self, pull: &PullRef, _: PullPart<'_>) -> Result<FetchedPart> {
        let fetched_at = Timestamp::now();
        let RecordedPull { metadata, discussion, .. } = self.sample(pull)?;
        let Metadata { base_sha, head_sha, .. } = metadata;
        Ok(FetchedPart { viewer: VIEWER.into(), base_sha, head_sha, discussion, fetched_at })
    }

    /// Gives no answer, so that what the samples say of who is a maintainer stands.
    async fn may_write(&self, _: &RepoRef, _: &str) -> Result<Option<bool>> {
        Ok(None)
    }

    async fn earlier_diff(&self, _: &PullRef, base: &str, head: &str) -> Result<Diff> {
        self.git.diff(base, head).await
    }

    async fn file(&self, _: &RepoRef, sha: &str, path: &str) -> Result<PathContent> {
        UserClone::from(self.git.clone()).read(sha, path).await
    }

    /// Returns none, since the demo's repository has no earlier pull requests.
    async fn past_comments(&self, _: &RepoRef) -> Result<Vec<PastComment>> {
        Ok(Vec::new())
    }

    /// Every search finds every open sample, and the workflows' own rules sort them out.
    async fn search(&self, _: &SearchTerms, _: usize) -> Result<SearchMatches> {
        let pulls = self
            .load_state()?
            .pulls
            .iter()
            .filter(|pull| pull.metadata.state == State::Open)
            .map(RecordedPull::summary)
            .collect();
        Ok(SearchMatches { viewer: VIEWER.into(), pulls, ..SearchMatches::default() })
    }

    async fn unsearchable(&self, _: &[RepoRef]) -> Result<Vec<(RepoRef, Error)>> {
        Ok(Vec::new())
    }

    async fn write(&self, mutation: &Mutation<'_>) -> Result<GithubWriteResult> {
        let _writing = self.writing.lock();
        let mut state = self.load_state()?;
        let written = state.pulls.iter_mut().find_map(|pull| pull.apply(mutation));
        let written = written.ok_or_else(|| {
            Error::new(
                ErrorKind::Refused,
                "The sample is not in a state for that",
                "refresh it, or try another",
            )
        })?;
        let next = self.file.with_extension("new");
        super::write(&next, serde_json::json!(state).to_string().as_bytes())?;
        std::fs::rename(&next, &self.file).map_err(|why| Error::file(&self.file, why))?;
        Ok(written)
    }

    async fn viewer(&self) -> Result<(String, &'static str)> {
        Ok((VIEWER.into(), "the demo"))
    }

    /// Returns an empty token. The demo's clone has every commit, so git never needs one.
    async fn token(&self) -> Result<String> {
        Ok(String::new())
    }

    fn offer_token(&self, _: String) {}

    fn budgets(&self) -> Vec<RateBudget> {
        Vec::new()
    }
}

impl RecordedPull {
    fn summary(&self) -> PullSummary {
        let standing = self.discussion.standing_reviews();
        PullSummary {
            metadata: self.metadata.clone(),
            approvals: standing
                .iter()
                .filter(|review| review.state == ReviewState::Approved)
                .count(),
            comment_count: self.discussion.comments().count(),
            asks_a_team: self.metadata.requested_reviewers.iter().any(|name| name.contains('/')),
            remarks: RecentPost::deciding_in(&self.discussion),
            ..PullSummary::default()
        }
    }
}
