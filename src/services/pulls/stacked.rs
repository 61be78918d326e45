//! Finding the pull requests that are stacked on another.

use super::Pulls;
use crate::error::Result;
use crate::github::SearchTerms;
use crate::pull::{Metadata, Pull, PullRef, State};

/// The author's open pull requests that are looked through for stacked ones.
const STACK_SEARCHED: usize = 50;

const STACKED_READ: usize = 5;

impl Pulls {
    /// The author's open pull requests that build on this one, directly or through each other.
    pub async fn stacked_on(&self, pull: &PullRef, metadata: &Metadata) -> Result<Vec<Pull>> {
        // A fork's branch can have any name, such as that of everybody's base.
        let Some(author) = metadata.author.login.as_ref().filter(|_| !metadata.from_fork) else {
            return Ok(Vec::new());
        };
        let remote = self.remotes.for_host(&pull.repo.host)?;
        let terms =
            SearchTerms::parse(&format!("is:pr is:open repo:{} author:{author}", pull.repo));
        let mut open = remote.search(&terms, STACK_SEARCHED).await?.pulls;
        open.retain(|other| {
            other.metadata.author.is(&metadata.author)
                && other.metadata.state == State::Open
                && other.metadata.number != metadata.number
        });
        let (mut branches, mut stacked) = (vec![metadata.head_ref.clone()], Vec::new());
        while let Some(at) = open
            .iter()
            .position(|other| branches.contains(&other.metadata.base_ref))
            .filter(|_| stacked.len() < STACKED_READ)
        {
            let other = open.remove(at).metadata;
            stacked.push(
                remote.pull(&PullRef { number: other.number, ..pull.clone() }, None, false).await?,
            );
            branches.extend((!other.from_fork).then_some(other.head_ref));
        }
        Ok(stacked)
    }
}
