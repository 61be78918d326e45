//! Finding the pull requests that are stacked on another.

use super::Pulls;
use crate::error::Result;
use crate::github::SearchTerms;
use crate::pull::{Metadata, Pull, PullRef, State};

/// How many of the author's open pull requests are searched for stacked ones.
const MAX_SEARCHED: usize = 50;

/// The most stacked pull requests that are fetched.
const MAX_STACKED: usize = 5;

impl Pulls {
    /// The author's open pull requests that build on this one, directly or through each other.
    pub async fn stacked_on(&self, pull: &PullRef, metadata: &Metadata) -> Result<Vec<Pull>> {
        // A fork's branch can have any name, such as that of everybody's base.
        if metadata.from_fork {
            return Ok(Vec::new());
        }
        let Some(author) = &metadata.author.login else { return Ok(Vec::new()) };
        let remote = self.remotes.for_host(&pull.repo.host)?;
        let terms =
            SearchTerms::parse(&format!("is:pr is:open repo:{} author:{author}", pull.repo));
        let mut open = remote.search(&terms, MAX_SEARCHED).await?.pulls;
        open.retain(|other| {
            other.metadata.author.is(&metadata.author)
                && other.metadata.state == State::Open
                && other.metadata.number != metadata.number
        });
        let mut branches = vec![metadata.head_ref.clone()];
        let mut stacked = Vec::new();
        while stacked.len() < MAX_STACKED
            && let Some(at) =
                open.iter().position(|other| branches.contains(&other.metadata.base_ref))
        {
            let other = open.remove(at).metadata;
            let other_ref = PullRef { number: other.number, ..pull.clone() };
            stacked.push(remote.pull(&other_ref, None, false).await?);
            if !other.from_fork {
                branches.push(other.head_ref);
            }
        }
        Ok(stacked)
    }
}
