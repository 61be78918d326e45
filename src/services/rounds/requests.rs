//! An agent's request for a review, and its wait for the round.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, timeout_at};

use super::Rounds;
use crate::error::Result;
use crate::pull::rounds::{AgentRequest, BranchRounds, Round};
use crate::pull::{LocalFacts, Target};
use crate::services::client::Client;
use crate::services::events::Event;
use crate::{desktop, text};

impl Rounds {
    /// The target of the latest round of the branch that is checked out in `dir`, or else its
    /// working tree.
    pub async fn latest_target(&self, dir: Option<&Path>) -> Result<Target> {
        let work_tree = self.repositories.resolve_target(":work", dir).await?;
        let Target::Range(here) = &work_tree else { return Ok(work_tree) };
        let rounds = self.rounds_in(dir).await?;
        let latest =
            rounds.listed_target.as_ref().or(rounds.rounds.last().map(|round| &round.target));
        Ok(match latest.and_then(|key| self.config.target_of_key(key)) {
            // The branch may have moved to another linked worktree since.
            Some(Target::Range(mut range)) => {
                range.dir.clone_from(&here.dir);
                Target::Range(range)
            }
            _ => work_tree,
        })
    }

    /// The rounds of the branch that is checked out in `dir`. No snapshot is taken.
    pub async fn rounds_in(&self, dir: Option<&Path>) -> Result<BranchRounds> {
        let git = self.repositories.git_in(dir);
        let (folders, branch) = tokio::try_join!(git.folders(), git.checked_out_branch())?;
        let facts =
            LocalFacts { repository: folders.holding(&branch), branch, ..LocalFacts::default() };
        self.store.document(facts.rounds_key()).await
    }

    /// Puts the work in the user's list, and tells them.
    pub async fn request(&self, target: &Target, summary: String) -> Result<()> {
        let key = target.key();
        let headline = text::markdown::excerpt(summary.lines().next().unwrap_or_default(), 100);
        self.change(target, move |rounds, ids| {
            // Asking again before any round replaces the request.
            let replaced =
                if rounds.listed_target.is_some() { rounds.requests.pop() } else { None };
            let summary =
                replaced.filter(|_| summary.is_empty()).map_or(summary, |request| request.summary);
            rounds.requests.push(AgentRequest {
                id: ids.take(),
                target: key.clone(),
                summary,
                at: Timestamp::now(),
            });
            rounds.listed_target = Some(key);
            Ok(())
        })
        .await?;
        let (snapshot, facts) = self.pulls.local_snapshot(target).await?;
        let title =
            if headline.is_empty() { snapshot.pull.metadata.title.clone() } else { headline };
        self.events
            .announce(Event::ReviewRequested { target: target.to_string(), title: title.clone() })
            .await;
        if self.config.current().config.raw.desktop_notifications {
            desktop::notify(
                "An agent asks for your review",
                &format!("{}: {title}", facts.branch),
                &self.env,
            )
            .await;
        }
        Ok(())
    }

    /// Records that an agent has been given the rounds up to this one.
    pub async fn note_delivered(&self, target: &Target, round: u64) -> Result<()> {
        let (_, facts) = self.pulls.local_snapshot(target).await?;
        let note = move |rounds: &mut BranchRounds| {
            rounds.last_delivered = rounds.last_delivered.max(round)
        };
        self.store.change(facts.rounds_key(), note).await
    }

    /// The working tree of this folder on another branch, if a review of that is asked for or has yet to
    /// be fetched while none of this one is. The agent has then switched branches in the middle of a round.
    pub async fn round_left_behind(&self, target: &Target) -> Result<Option<Target>> {
        let Some(here) = target.as_work_tree() else { return Ok(None) };
        if self.of(target).await?.listed_target.is_some() {
            return Ok(None);
        }
        let folders = self.repositories.git_in(Some(&here.dir)).folders().await?;
        let all = self.store.rounds_of_repository(&folders.shared).await?;
        let unfinished = all.iter().filter_map(|rounds| {
            rounds
                .listed_target
                .as_ref()
                .or(rounds.undelivered_rounds().last().map(|round| &round.target))
        });
        let is_left_behind = |other: &Target| {
            other
                .as_work_tree()
                .is_some_and(|other| other.dir == here.dir && other.head != here.head)
        };
        Ok(unfinished.filter_map(|key| self.config.target_of_key(key)).find(is_left_behind))
    }

    /// Takes the work out of the list, with no round.
    pub async fn drop_request(&self, target: &Target) -> Result<()> {
        self.change(target, |rounds, _| {
            rounds.listed_target = None;
            Ok(())
        })
        .await
    }

    /// Waits for the rounds that were handed back since the last request. They are none if none came in
    /// time. Returns the target too, since its branch may be renamed meanwhile.
    pub async fn wait(
        &self,
        mut target: Target,
        timeout: Duration,
    ) -> Result<(Target, Vec<Round>)> {
        let deadline = Instant::now() + timeout;
        let mut events = self.events.subscribe(&Client::connect());
        loop {
            let is_over = Instant::now() >= deadline;
            let rounds = self.of(&target).await?.rounds_since_the_request().to_vec();
            if is_over || !rounds.is_empty() {
                return Ok((target, rounds));
            }
            // Any event may be the one, and the store is read once more when the time is up.
            timeout_at(deadline, events.next()).await.ok();
            target = self.pulls.under_its_present_name(target).await?;
        }
    }
}
