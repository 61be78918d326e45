//! Reading local work, with its branch's rounds as its discussion.

use std::sync::Arc;

use super::Pulls;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::pull::rounds::{AGENT, AgentRequest, BranchRounds, REVIEWER, Round};
use crate::pull::{
    Author, DETACHED_BRANCH, Discussion, LocalFacts, LocalRange, Pull, PullSnapshot, RangeHead,
    Target,
};
use crate::text;

const MAX_TITLE_CHARS: usize = 100;

impl Pulls {
    /// The stored copy of local work, with the facts that name its branch.
    pub async fn local_snapshot(
        self: &Arc<Self>,
        target: &Target,
    ) -> Result<(PullSnapshot, LocalFacts)> {
        if !target.is_local() {
            let cause = format!("{target} is a pull request, and only local work has rounds");
            return Err(Error::usage(cause, "name :work, or a range such as main..topic"));
        }
        let mut snapshot = self.snapshot(target).await?;
        // A range that crs 0.1.0 stored has no local facts.
        if snapshot.pull.metadata.local.is_none() {
            snapshot = self.fetch(target).await?.snapshot;
        }
        let facts = snapshot.pull.metadata.local.clone();
        Ok((snapshot, facts.ok_or_else(|| Error::internal("local work has no branch"))?))
    }

    /// The stored copy of local work, once the tests of its threads have run on it.
    pub async fn with_all_thread_facts(self: &Arc<Self>, target: &Target) -> Result<PullSnapshot> {
        if let Some(follow_ups) = self.follow_ups.upgrade() {
            follow_ups.complete_thread_facts(target).await?;
        }
        self.snapshot(target).await
    }

    /// Shows a change to the rounds in the stored copy, without reading the working tree again.
    pub async fn reload_rounds(&self, target: &Target) -> Result<()> {
        let Target::Range(range) = target else { return Ok(()) };
        let _fetch_turn = self.fetch_turns.take(target.clone()).await;
        let _lock = self.locks.local_copy(target).take().await?;
        let _save_turn = self.save_turns.take(target.clone()).await;
        let Some(known) = self.store.pull(target).await? else { return Ok(()) };
        let pull = self.with_rounds(range, Pull::clone(&known.pull)).await?;
        self.commit(target, Some(&known), pull, false).await.map(drop)
    }

    pub(super) async fn read_local(
        &self,
        range: &LocalRange,
        known: Option<&Pull>,
    ) -> Result<Pull> {
        let git = Git::new(&range.dir, &self.env);
        let base = range.base.as_deref();
        let pull = match &range.head {
            RangeHead::Revision(head) => {
                let pull = git.read_range(base.unwrap_or("HEAD"), head, known).await?;
                if let Some(facts) = &pull.metadata.local {
                    self.follow_renames(&git, facts, git.events_of_branch(&facts.branch).await)
                        .await?;
                }
                pull
            }
            RangeHead::WorkTree { branch } => {
                let branch = branch.as_deref().unwrap_or(DETACHED_BRANCH);
                let folder = self.repositories.snapshot_folder(range);
                let read = git.read_work_tree(base, branch, &folder, known);
                let (pull, events) = tokio::join!(read, git.events_of_branch(branch));
                let pull = pull?;
                if let Some(facts) = &pull.metadata.local {
                    self.follow_renames(&git, facts, events).await?;
                    self.take_over_from_other_worktrees(range, facts, known).await?;
                }
                pull
            }
        };
        self.with_rounds(range, pull).await
    }

    async fn with_rounds(&self, range: &LocalRange, mut pull: Pull) -> Result<Pull> {
        let Some(local) = &mut pull.metadata.local else { return Ok(pull) };
        let rounds: BranchRounds = self.store.document(local.rounds_key()).await?;
        local.rounds = rounds.current_rounds().count();
        local.awaits_review = rounds.listed_target.is_some();
        pull.metadata.viewer = REVIEWER.into();

        let mut summaries: Vec<&AgentRequest> = rounds.current_requests().collect();
        if range.is_work_tree() && !summaries.is_empty() {
            pull.metadata.author = Author::named(AGENT);
        }
        summaries.retain(|request| !request.summary.is_empty());
        // The first summary says what the work is, and later ones what was done about the comments.
        let first_round = rounds.current_rounds().next().map_or(u64::MAX, |round| round.id);
        if let Some(first) =
            summaries.first().filter(|first| range.is_work_tree() && first.id < first_round)
        {
            let headline = first.summary.lines().next().unwrap_or_default();
            pull.metadata.title = text::markdown::excerpt(headline, MAX_TITLE_CHARS);
        }
        pull.discussion = Discussion {
            threads: self.round_threads(range, &pull, &rounds).await?.into(),
            conversation: summaries
                .into_iter()
                .map(AgentRequest::as_comment)
                .collect::<Vec<_>>()
                .into(),
            reviews: rounds.current_rounds().map(Round::as_review).collect::<Vec<_>>().into(),
            pending: None,
        };
        Ok(pull)
    }
}
