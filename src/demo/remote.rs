//! The samples, answering as GitHub would. Writes change them, and go nowhere else.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use url::Url;

use super::FIXTURES;
use crate::diff::Diff;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Git, PathContent, UserClone};
use crate::github::{
    Download, GithubWriteResult, MergeReadiness, Mutation, NameKind, OfferedName, PastComment,
    RateBudget, Remote, SearchMatches, SearchTerms,
};
use crate::pull::{
    CheckState, Commit, Discussion, FetchedPart, HeadCheck, HeadChecks, Metadata, Pull, PullPart,
    PullRef, PullSummary, RecentPost, RepoRef, ReviewState, StackLayer, State,
};

pub const VIEWER: &str = "you";

const LABELS: [&str; 4] = ["bug", "docs", "payments", "warehouse"];
const PEOPLE: [&str; 5] = ["ann", "bob", "kim", "mia", VIEWER];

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
    pub checks: Vec<HeadCheck>,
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
        let RecordedPull { mut metadata, commits, discussion, .. } = self.sample(pull)?;
        let others = self
            .load_state()?
            .pulls
            .into_iter()
            .filter(|other| other.metadata.state == State::Open);
        metadata.find_stack(others.map(|other| StackLayer::of(&other.metadata)).collect(), "main");
        metadata.viewer = VIEWER.into();
        let diff = Arc::new(self.git.diff(&metadata.base_sha, &metadata.head_sha).await?);
        Ok(Pull { metadata, commits: commits.into(), discussion, diff, fetched_at })
    }

    /// Returns the whole discussion, which costs no more here than a part of it.
    async fn part(&self, pull: &PullRef, _: PullPart<'_>) -> Result<FetchedPart> {
        let fetched_at = Timestamp::now();
        let RecordedPull { metadata, discussion, .. } = self.sample(pull)?;
        let Metadata { base_sha, head_sha, .. } = metadata.clone();
        Ok(FetchedPart {
            viewer: VIEWER.into(),
            base_sha,
            head_sha,
            metadata: Some(metadata),
            discussion,
            fetched_at,
        })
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

    /// Of a search's terms, only plain words and `head:` count here. The workflows' own rules sort out
    /// the rest.
    async fn search(&self, terms: &SearchTerms, _: usize) -> Result<SearchMatches> {
        let query = terms.plain().to_lowercase().replace('"', "");
        let is_found = |pull: &&RecordedPull| {
            let metadata = &pull.metadata;
            let holds = |term: &str| match term.split_once(':') {
                Some(("head", branch)) => metadata.head_ref == branch,
                Some(_) => true,
                None => metadata.title.to_lowercase().contains(term),
            };
            metadata.state == State::Open && query.split_whitespace().all(holds)
        };
        let pulls =
            self.load_state()?.pulls.iter().filter(is_found).map(RecordedPull::summary).collect();
        Ok(SearchMatches { viewer: VIEWER.into(), pulls, ..SearchMatches::default() })
    }

    async fn checks(&self, pull: &PullRef) -> Result<HeadChecks> {
        let RecordedPull { metadata, checks, .. } = self.sample(pull)?;
        Ok(HeadChecks { head_sha: metadata.head_sha, checks, missing: Vec::new() })
    }

    async fn job_log(&self, _: &RepoRef, job: &str) -> Result<Download> {
        Ok(Download {
            status: StatusCode::OK,
            bytes: sample_file(&format!("{job}.log"))?,
            is_cut: false,
        })
    }

    async fn image(&self, _: &RepoRef, url: Url) -> Result<Vec<u8>> {
        sample_file(url.path().rsplit('/').next().unwrap_or_default())
    }

    async fn names(&self, _: &RepoRef, kind: NameKind, text: &str) -> Result<Vec<OfferedName>> {
        let plain = |value: &&str| OfferedName { value: (*value).into(), detail: String::new() };
        let issue = |pull: RecordedPull| OfferedName {
            value: pull.metadata.number.to_string(),
            detail: pull.metadata.title,
        };
        let mut names: Vec<OfferedName> = match kind {
            NameKind::Issue => self.load_state()?.pulls.into_iter().map(issue).collect(),
            NameKind::Label => LABELS.iter().map(plain).collect(),
            NameKind::Mention | NameKind::Reviewer | NameKind::Assignee => {
                PEOPLE.iter().map(plain).collect()
            }
        };
        names.retain(|name| name.matches(text));
        Ok(names)
    }

    async fn merge_readiness(&self, pull: &PullRef) -> Result<MergeReadiness> {
        Ok(MergeReadiness {
            is_blocked: self.sample(pull)?.is_blocked(),
            ..MergeReadiness::default()
        })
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

/// A log or an image of the samples.
fn sample_file(name: &str) -> Result<Vec<u8>> {
    let file = FIXTURES.get_file(format!("attachments/{name}"));
    file.map(|file| file.contents().to_vec()).ok_or_else(|| {
        Error::new(
            ErrorKind::NotFound,
            "The demo does not have that file",
            "try those of acme/shop#106",
        )
    })
}

impl RecordedPull {
    /// Whether a required check has yet to pass.
    pub(super) fn is_blocked(&self) -> bool {
        self.checks.iter().any(|check| check.required && check.state != CheckState::Passing)
    }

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
