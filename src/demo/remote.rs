//! The samples, answering as GitHub would.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::app::Remote;
use crate::error::{Error, Kind, Result};
use crate::git::{Checkout, Entry, Git};
use crate::github::Found;
use crate::pull::{Commit, Discussion, Metadata, Pull, PullRef, RepoRef, ReviewState, Summary};

const VIEWER: &str = "you";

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
    pub pulls: Vec<Recorded>,
    pub git: Git,
}

#[async_trait]
impl Remote for Samples {
    async fn pull(&self, pull: &PullRef, _: Option<&Pull>, _: bool) -> Result<Pull> {
        let fetched_at = Timestamp::now();
        let found = self.pulls.iter().find(|recorded| recorded.metadata.url == pull.url()).cloned();
        let unknown = || {
            Error::new(Kind::NotFound, format!("The demo has no {pull}"), "pick one from its list")
        };
        let Recorded { metadata, commits, discussion } = found.ok_or_else(unknown)?;
        let diff = Arc::new(self.git.diff(&metadata.base_sha, &metadata.head_sha).await?);
        Ok(Pull { metadata, commits: commits.into(), discussion, diff, fetched_at })
    }

    /// Every sample asks for the viewer's review, and the viewer has spoken in none.
    async fn search(&self, terms: &str, _: usize) -> Result<Found> {
        let pulls = self
            .pulls
            .iter()
            .filter(|_| terms.contains("review-requested:"))
            .map(Recorded::summary)
            .collect();
        Ok(Found { viewer: VIEWER.into(), pulls, gap: None })
    }

    async fn unsearchable(&self, _: &[RepoRef]) -> Result<Vec<(RepoRef, Error)>> {
        Ok(Vec::new())
    }

    async fn file(&self, _: &RepoRef, sha: &str, path: &str) -> Result<Entry> {
        Checkout::from(self.git.clone()).read(sha, path).await
    }

    async fn viewer(&self) -> Result<(String, &'static str)> {
        Ok((VIEWER.into(), "the demo"))
    }

    fn can_spare_requests(&self) -> bool {
        true
    }
}

impl Recorded {
    fn summary(&self) -> Summary {
        let standing = self.discussion.standing_reviews();
        Summary {
            metadata: self.metadata.clone(),
            approvals: standing
                .iter()
                .filter(|review| review.state == ReviewState::Approved)
                .count(),
            comment_count: self.discussion.comments().count(),
            ..Summary::default()
        }
    }
}
