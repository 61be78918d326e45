//! The samples, answering as GitHub would. Writes change them, and go nowhere else.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::app::Remote;
use crate::diff::Diff;
use crate::error::{Error, Kind, Result};
use crate::git::{Checkout, Entry, Git};
use crate::github::{Budget, Found, Mutation, PastComment, Written};
use crate::locked;
use crate::pull::{
    Commit, Discussion, Metadata, Pull, PullRef, Remark, RepoRef, ReviewState, State, Summary,
};

pub const VIEWER: &str = "you";

#[derive(Serialize, Deserialize)]
pub struct World {
    pub notice: String,
    pub pulls: Vec<Recorded>,
}

/// A pull request without its diff, which git has.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recorded {
    pub metadata: Metadata,
    pub commits: Vec<Commit>,
    pub discussion: Discussion,
}

pub struct Samples {
    /// The world is kept in this file, so that it outlasts a daemon.
    pub file: PathBuf,
    pub git: Git,
    pub writing: Mutex<()>,
}

impl Samples {
    pub fn world(&self) -> Result<World> {
        let bytes = std::fs::read(&self.file).map_err(|why| Error::file(&self.file, why))?;
        serde_json::from_slice(&bytes).map_err(|why| Error::file(&self.file, why))
    }
}

#[async_trait]
impl Remote for Samples {
    async fn pull(&self, pull: &PullRef, _: Option<&Pull>, _: bool) -> Result<Pull> {
        let fetched_at = Timestamp::now();
        let found =
            self.world()?.pulls.into_iter().find(|recorded| recorded.metadata.url == pull.url());
        let unknown = || {
            Error::new(Kind::NotFound, format!("The demo has no {pull}"), "pick one from its list")
        };
        let Recorded { metadata, commits, discussion } = found.ok_or_else(unknown)?;
        let diff = Arc::new(self.git.diff(&metadata.base_sha, &metadata.head_sha).await?);
        Ok(Pull { metadata, commits: commits.into(), discussion, diff, fetched_at })
    }

    async fn earlier_diff(&self, _: &PullRef, base: &str, head: &str) -> Result<Diff> {
        self.git.diff(base, head).await
    }

    async fn file(&self, _: &RepoRef, sha: &str, path: &str) -> Result<Entry> {
        Checkout::from(self.git.clone()).read(sha, path).await
    }

    /// The shop has no past.
    async fn past_comments(&self, _: &RepoRef) -> Result<Vec<PastComment>> {
        Ok(Vec::new())
    }

    /// Every search finds every open sample, and the workflows' own rules sort them out.
    async fn search(&self, _: &str, _: usize) -> Result<Found> {
        let pulls = self
            .world()?
            .pulls
            .iter()
            .filter(|pull| pull.metadata.state == State::Open)
            .map(Recorded::summary)
            .collect();
        Ok(Found { viewer: VIEWER.into(), pulls, ..Found::default() })
    }

    async fn unsearchable(&self, _: &[RepoRef]) -> Result<Vec<(RepoRef, Error)>> {
        Ok(Vec::new())
    }

    async fn write(&self, mutation: &Mutation<'_>) -> Result<Written> {
        let _writing = locked(&self.writing);
        let mut world = self.world()?;
        let written = world.pulls.iter_mut().find_map(|pull| pull.apply(mutation));
        let written = written.ok_or_else(|| {
            Error::new(
                Kind::Refused,
                "The sample is not in a state for that",
                "refresh it, or try another",
            )
        })?;
        let next = self.file.with_extension("new");
        super::write(&next, serde_json::json!(world).to_string().as_bytes())?;
        std::fs::rename(&next, &self.file)
            .map(|()| written)
            .map_err(|why| Error::file(&self.file, why))
    }

    async fn viewer(&self) -> Result<(String, &'static str)> {
        Ok((VIEWER.into(), "the demo"))
    }

    /// The demo's clone has every commit, so git never needs one.
    async fn token(&self) -> Result<String> {
        Ok(String::new())
    }

    fn offer_token(&self, _: String) {}

    fn budgets(&self) -> Vec<Budget> {
        Vec::new()
    }
}

impl Recorded {
    fn summary(&self) -> Summary {
        let standing = self.discussion.standing_reviews();
        let reviews = self.discussion.reviews.known().iter();
        Summary {
            metadata: self.metadata.clone(),
            approvals: standing
                .iter()
                .filter(|review| review.state == ReviewState::Approved)
                .count(),
            comment_count: self.discussion.comments().count(),
            asks_a_team: self.metadata.requested_reviewers.iter().any(|name| name.contains('/')),
            remarks: reviews
                .map(|r| Remark {
                    id: r.comment.node_id.clone(),
                    author: r.comment.author.clone(),
                    at: r.comment.created_at,
                    state: r.state,
                    commit: r.commit.clone(),
                })
                .collect(),
            ..Summary::default()
        }
    }
}
