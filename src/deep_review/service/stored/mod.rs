//! The stored deep reviews of each pull request, and the decisions that apply to them.

pub mod learning;
pub mod log;
mod other_targets;

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;

use crate::config::review::{FEATURE, ReviewSettings};
use crate::deep_review::history::current::{CurrentDeepReview, LiveState};
use crate::deep_review::history::replies;
use crate::deep_review::output::report;
use crate::deep_review::types::decisions::ReviewDecisions;
use crate::deep_review::types::finding::Finding;
use crate::deep_review::types::review::ReviewResult;
use crate::env::Environment;
use crate::error::Result;
use crate::pull::{Discussion, Metadata, Pull, QueuedReview, Target};
use crate::runs::{FeatureRunner, RunRequest, result_for_key};
use crate::services::base::ServiceBase;
use crate::services::config::LiveConfig;
use crate::services::events::{Event, Events};
use crate::services::outbox::PublicationSource;
use crate::services::remotes::Remotes;
use crate::services::repositories::Repositories;
use crate::store::{ResultSummary, Store, StoredDocument, StoredResult};

/// Reads stored deep reviews, and keeps what the user decided and what was learned from that.
pub struct StoredReviews {
    env: Environment,
    store: Store,
    events: Arc<Events>,
    config: Arc<LiveConfig>,
    remotes: Arc<Remotes>,
    repositories: Arc<Repositories>,
    runner: Arc<FeatureRunner>,
}

impl StoredDocument for ReviewDecisions {
    const KIND: &'static str = "decisions";
}

/// A stored review, with all that has happened since.
pub struct StoredReview {
    pub job: RunRequest,
    pub brief: ResultSummary,
    pub review: ReviewResult,
    pub metadata: Metadata,
    pub discussion: Discussion,
    pub decisions: ReviewDecisions,
    pub settings: ReviewSettings,
}

impl StoredReview {
    pub fn live_state(&self) -> LiveState<'_> {
        LiveState {
            metadata: &self.metadata,
            discussion: &self.discussion,
            decisions: &self.decisions,
            settings: &self.settings,
        }
    }

    pub fn current_review(&self) -> CurrentDeepReview {
        self.live_state().apply_to(self.review.clone())
    }
}

impl StoredReviews {
    pub fn new(
        base: &ServiceBase,
        remotes: &Arc<Remotes>,
        repositories: &Arc<Repositories>,
        runner: &Arc<FeatureRunner>,
    ) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            store: base.store.clone(),
            events: Arc::clone(&base.events),
            config: Arc::clone(&base.config),
            remotes: Arc::clone(remotes),
            repositories: Arc::clone(repositories),
            runner: Arc::clone(runner),
        })
    }

    /// Records the slash commands of a discussion that has changed, so that they outlive their
    /// comments. It then updates what is learned, and the review's brief.
    pub async fn record_commands(&self, target: &Target, pull: &Pull) -> Result<()> {
        let commands = replies::commands(&pull.discussion);
        if !commands.is_empty() {
            self.store
                .change(target.key(), move |decisions: &mut ReviewDecisions| {
                    decisions.apply_commands(&commands)
                })
                .await?;
        }
        let config = self.config.current();
        let Some(settings) =
            config.config.ai.feature(FEATURE).and_then(|feature| feature.review.as_ref())
        else {
            return Ok(());
        };
        let Some((brief, review)) = self.newest(target).await? else { return Ok(()) };
        let decisions = self.store.document(target.key()).await?;
        let current = LiveState {
            metadata: &pull.metadata,
            discussion: &pull.discussion,
            decisions: &decisions,
            settings,
        }
        .apply_to(review);
        self.learn_from_discussion(target, &current, &pull.discussion).await?;
        self.renew_brief(target, brief, &current).await
    }

    pub async fn renew_brief(
        &self,
        target: &Target,
        brief: ResultSummary,
        current: &CurrentDeepReview,
    ) -> Result<()> {
        if self
            .store
            .save_brief(target, FEATURE, ResultSummary { text: report::brief(current), ..brief })
            .await?
        {
            self.events.announce(Event::ReviewsUpdated {}).await;
        }
        Ok(())
    }

    /// The review that the job's client is shown.
    pub async fn shown_by(&self, job: &RunRequest) -> Result<Option<StoredReview>> {
        let Some(settings) = job.settings.review.clone() else { return Ok(None) };
        let history = self.store.feature_history(&job.target, FEATURE).await?;
        let key = job.current_key(&history);
        let shown =
            result_for_key(&history.results, key.as_ref(), |result| &result.brief).and_then(read);
        let (Some((brief, review)), Some((metadata, discussion))) =
            (shown, self.store.metadata_and_discussion(&job.target).await?)
        else {
            return Ok(None);
        };
        let decisions = self.store.document(job.target.key()).await?;
        Ok(Some(StoredReview {
            job: job.clone(),
            brief,
            review,
            metadata,
            discussion,
            decisions,
            settings,
        }))
    }

    pub async fn newest(&self, target: &Target) -> Result<Option<(ResultSummary, ReviewResult)>> {
        Ok(self.store.feature_history(target, FEATURE).await?.results.iter().find_map(read))
    }

    /// Removes each older review that lacks an open finding as the newest has it. It would be served
    /// again if the last change were undone, though that finding's code may be older than the change.
    pub async fn remove_superseded(&self, target: &Target) -> Result<()> {
        let results = self.store.feature_history(target, FEATURE).await?.results;
        let mut reviews = results.iter().filter_map(read);
        let Some((_, newest)) = reviews.next() else { return Ok(()) };
        for (summary, older) in reviews {
            let is_missed = |found: &Finding| {
                let is_the_same_filing = |known: &Finding| {
                    known.fingerprint == found.fingerprint
                        && known.trace.filed_at == found.trace.filed_at
                        && known.claim.priority <= found.claim.priority
                };
                found.counts() && !older.findings.iter().any(is_the_same_filing)
            };
            if newest.findings.iter().any(is_missed) {
                self.store.remove_result(target, FEATURE, summary.covers).await?;
            }
        }
        Ok(())
    }

    /// Forgets the deleted drafts of adopted findings, so that those findings can be published
    /// again.
    pub async fn release_adopted(&self, target: &Target, deleted: &[String]) -> Result<()> {
        let decisions: ReviewDecisions = self.store.document(target.key()).await?;
        let deleted = deleted.to_vec();
        let is_gone = move |draft: &String| deleted.contains(draft);
        if !decisions.findings.values().flat_map(|decision| &decision.draft).any(&is_gone) {
            return Ok(());
        }
        let release = move |decisions: &mut ReviewDecisions| {
            for decision in decisions.findings.values_mut() {
                decision.draft.take_if(|draft| is_gone(draft));
            }
        };
        self.store.change(target.key(), release).await
    }
}

#[async_trait]
impl PublicationSource for StoredReviews {
    async fn report_digest(&self, target: &Target) -> Result<Option<String>> {
        let config = self.config.current();
        let settings =
            config.config.ai.feature(FEATURE).and_then(|feature| feature.review.as_ref());
        let newest = self.newest(target).await?;
        let stored = self.store.metadata_and_discussion(target).await?;
        let (Some(settings), Some((_, review)), Some((metadata, discussion))) =
            (settings, newest, stored)
        else {
            return Ok(None);
        };
        let decisions = self.store.document(target.key()).await?;
        let live_state = LiveState {
            metadata: &metadata,
            discussion: &discussion,
            decisions: &decisions,
            settings,
        };
        Ok(Some(live_state.apply_to(review).digest()))
    }

    fn is_run_again(&self, target: &Target) -> bool {
        self.runner.is_pending(target, FEATURE)
    }

    async fn note_published(&self, target: &Target, review: &QueuedReview) -> Result<()> {
        self.log_publication(target, &review.head_sha, review.event).await
    }
}

/// Parses a stored result. `None` for a run that declined, and for a result that cannot be read,
/// which the review then does without.
fn read(result: &StoredResult) -> Option<(ResultSummary, ReviewResult)> {
    let data = result.content.get("data").filter(|data| !data.is_null())?;
    let review = ReviewResult::deserialize(data)
        .inspect_err(|why| tracing::warn!("An earlier deep review cannot be read: {why}"));
    Some((result.brief.clone(), review.ok()?))
}
