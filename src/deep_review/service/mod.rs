//! The deep review's use cases: running it, acting on its findings, publishing it, and CI.

pub mod ci;
mod ci_state;
pub mod driver;
pub mod findings;
pub mod publish;
pub mod retests;
pub mod stored;
mod unchecked;

use std::sync::Arc;

use serde_json::Value;
use stored::{StoredReview, StoredReviews};

use super::output::comment::SecretMasker;
use super::output::sarif;
use crate::config::CliOverrides;
use crate::config::review::FEATURE;
use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::Target;
use crate::runs::{AiOutput, RunRequest};
use crate::services::ai::AiRuns;
use crate::services::base::ServiceBase;
use crate::services::drafts::Drafts;
use crate::services::events::{Event, Events};
use crate::services::list::PullList;
use crate::services::locks::NamedLocks;
use crate::services::outbox::Outbox;
use crate::services::pulls::Pulls;
use crate::store::Store;

/// What a user or a CI job can do with a finished deep review.
pub struct DeepReviews {
    env: Environment,
    store: Store,
    locks: NamedLocks,
    events: Arc<Events>,
    pulls: Arc<Pulls>,
    drafts: Arc<Drafts>,
    list: Arc<PullList>,
    stored_reviews: Arc<StoredReviews>,
    outbox: Arc<Outbox>,
    ai: Arc<AiRuns>,
}

impl DeepReviews {
    pub fn new(
        base: &ServiceBase,
        pulls: &Arc<Pulls>,
        drafts: &Arc<Drafts>,
        list: &Arc<PullList>,
        stored_reviews: &Arc<StoredReviews>,
        outbox: &Arc<Outbox>,
        ai: &Arc<AiRuns>,
    ) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            store: base.store.clone(),
            locks: base.locks.clone(),
            events: Arc::clone(&base.events),
            pulls: Arc::clone(pulls),
            drafts: Arc::clone(drafts),
            list: Arc::clone(list),
            stored_reviews: Arc::clone(stored_reviews),
            outbox: Arc::clone(outbox),
            ai: Arc::clone(ai),
        })
    }

    pub async fn review_as_sarif(
        &self,
        target: &Target,
        overrides: &CliOverrides,
    ) -> Result<Value> {
        let current = self.required_review(target, overrides).await?.current_review();
        Ok(sarif::log(&current, &SecretMasker::new(&current.review.findings, &self.env)))
    }

    pub async fn review_output(
        &self,
        target: &Target,
        overrides: &CliOverrides,
    ) -> Result<AiOutput> {
        self.ai.output_of(&self.ai.job_for(target, FEATURE, overrides)?).await
    }

    /// Tells every client of a report that has changed with no run.
    async fn announce_review(&self, job: &RunRequest) -> Result<AiOutput> {
        if let Some(stored_review) = self.stored_reviews.shown_by(job).await? {
            self.stored_reviews
                .renew_brief(
                    &job.target,
                    stored_review.brief.clone(),
                    &stored_review.current_review(),
                )
                .await?;
        }
        let output = self.ai.output_of(job).await?;
        self.events
            .announce(Event::OutputChanged {
                target: job.target.to_string(),
                feature: FEATURE.into(),
                output: output.clone().into(),
            })
            .await;
        Ok(output)
    }

    async fn required_review(
        &self,
        target: &Target,
        overrides: &CliOverrides,
    ) -> Result<StoredReview> {
        let none = || {
            Error::new(ErrorKind::NotFound, format!("{target} has no deep review"), "run one first")
        };
        self.stored_reviews
            .shown_by(&self.ai.job_for(target, FEATURE, overrides)?)
            .await?
            .ok_or_else(none)
    }
}
