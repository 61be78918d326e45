//! Running the test of a proven finding again for the thread that it was adopted into, so that an
//! agent's "done" stands beside that fact. It calls no model.

use std::sync::Arc;

use super::driver::DeepReviewDriver;
use super::stored::StoredReviews;
use crate::deep_review::types::decisions::ReviewDecisions;
use crate::env::Environment;
use crate::error::Result;
use crate::pull::rounds::{BranchRounds, RoundThread, ThreadRetest};
use crate::pull::{PullSnapshot, Target};
use crate::services::background::in_background;
use crate::services::base::ServiceBase;
use crate::services::config::LiveConfig;
use crate::services::drafts::view::draft_name;
use crate::services::locks::NamedLocks;
use crate::services::pulls::Pulls;
use crate::services::repositories::Repositories;
use crate::services::rounds::Rounds;
use crate::store::Store;
use crate::verify::{NewTest, RetestOutcome, SandboxedCheckout};

/// Runs the tests of the findings that were handed back in a round.
pub struct ThreadRetests {
    env: Environment,
    store: Store,
    locks: NamedLocks,
    config: Arc<LiveConfig>,
    repositories: Arc<Repositories>,
    pulls: Arc<Pulls>,
    rounds: Arc<Rounds>,
    stored_reviews: Arc<StoredReviews>,
    driver: Arc<DeepReviewDriver>,
}

impl ThreadRetests {
    pub fn new(
        base: &ServiceBase,
        repositories: &Arc<Repositories>,
        pulls: &Arc<Pulls>,
        rounds: &Arc<Rounds>,
        stored_reviews: &Arc<StoredReviews>,
        driver: &Arc<DeepReviewDriver>,
    ) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            store: base.store.clone(),
            locks: base.locks.clone(),
            config: Arc::clone(&base.config),
            repositories: Arc::clone(repositories),
            pulls: Arc::clone(pulls),
            rounds: Arc::clone(rounds),
            stored_reviews: Arc::clone(stored_reviews),
            driver: Arc::clone(driver),
        })
    }

    /// Starts the tests if the agent has asked for a review, or has made a claim and the files have
    /// come to rest. A save alone starts none.
    pub fn start_if_due(
        self: &Arc<Self>,
        target: &Target,
        before: Option<&PullSnapshot>,
        after: &PullSnapshot,
    ) {
        let Some(local) = &after.pull.metadata.local else { return };
        let threads = after.pull.discussion.threads.known().iter();
        let mut open = threads
            .filter(|thread| thread.resolved != Some(true))
            .filter_map(|thread| thread.local.as_ref());
        let is_at_rest =
            before.is_some_and(|before| before.version.head_sha == after.version.head_sha);
        if open.any(|facts| local.awaits_review || facts.claimed_done && is_at_rest) {
            let target = target.clone();
            in_background(self, |retests| async move { retests.run(&target).await });
        }
    }

    /// Runs the tests that have not run on the stored copy, after any that are running.
    pub async fn run(&self, target: &Target) -> Result<()> {
        let _lock = self.locks.retest(target).take().await?;
        let head = self.pulls.snapshot(target).await?.version.head_sha;
        let rounds = self.rounds.of(target).await?;
        let mut due = Vec::new();
        for thread in rounds.threads.iter().filter(|thread| is_untested_at(thread, &head)) {
            due.extend(self.test_of(thread, &rounds).await?.map(|test| (thread.id, test)));
        }
        if due.is_empty() {
            return Ok(());
        }
        let policy = self.driver.sandbox_policy(target).await;
        let Some(clone) =
            self.repositories.clone_of(target).await.filter(|_| policy.forbidden.is_none())
        else {
            return Ok(());
        };
        let cache = self.repositories.cache_folder(target);
        let checkout =
            SandboxedCheckout::open(clone.git(), &head, &policy.commands, &cache, &self.env).await;
        let mut results = Vec::new();
        for (thread, test) in due {
            let RetestOutcome { passes, clause } = match &checkout {
                Ok(checkout) => checkout.retest(&test).await,
                Err(why) => RetestOutcome::not_run(why),
            };
            let sentence = format!("The test that proved this {clause}.");
            results.push((thread, ThreadRetest { head_sha: head.clone(), passes, sentence }));
        }
        self.rounds
            .change(target, move |rounds, _| {
                for (id, retest) in results {
                    if let Some(thread) = rounds.threads.iter_mut().find(|thread| thread.id == id) {
                        thread.retest = Some(retest);
                    }
                }
                Ok(())
            })
            .await
    }

    /// The test of the finding that the thread was adopted from, if that was proven.
    async fn test_of(
        &self,
        thread: &RoundThread,
        rounds: &BranchRounds,
    ) -> Result<Option<NewTest>> {
        let round = rounds.rounds.iter().find(|round| round.id == thread.round);
        let Some(reviewed) = round.and_then(|round| self.config.target_of_key(&round.target))
        else {
            return Ok(None);
        };
        let decisions: ReviewDecisions = self.store.document(reviewed.key()).await?;
        let draft = Some(draft_name(thread.draft));
        let Some((fingerprint, _)) =
            decisions.findings.iter().find(|(_, decision)| decision.draft == draft)
        else {
            return Ok(None);
        };
        let Some((_, review)) = self.stored_reviews.newest(&reviewed).await? else {
            return Ok(None);
        };
        let findings = review.findings.iter().chain(&review.history.fixed);
        Ok(findings
            .filter(|finding| finding.fingerprint == *fingerprint)
            .find_map(|finding| finding.proving_test()))
    }
}

fn is_untested_at(thread: &RoundThread, head: &str) -> bool {
    let is_known = thread.retest.as_ref().is_some_and(|retest| retest.head_sha == head);
    !thread.is_resolved && !is_known && thread.origin.head_sha != head
}
