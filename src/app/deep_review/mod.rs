//! The deep review's use cases beyond running it: its memory, acting on findings, and publishing.

mod ci;
mod dossier;
mod findings;
mod learning;
mod log;
mod maintainers;
mod publish;
mod state;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

pub use ci::CiOutcome;
pub use findings::FindingUpdate;
pub use learning::LearnedFeedback;
pub use publish::{PublishOptions, PublishReply, PublishState};

use super::{App, Event};
use crate::config::CliOverrides;
use crate::config::review::{FEATURE, ReviewSettings};
use crate::error::{Error, ErrorKind, Result};
use crate::features::Report;
use crate::features::deep_review::comment::SecretMasker;
use crate::features::deep_review::decisions::ReviewDecisions;
use crate::features::deep_review::{
    self, CurrentReview, LiveState, ReviewResult, ReviewStage, replies, sarif,
};
use crate::pull::{Discussion, Metadata, Pull, Target};
use crate::runs::{AiOutput, RunRequest, covering};
use crate::store::{ResultSummary, StoredDocument, StoredResult};

impl StoredDocument for ReviewDecisions {
    const KIND: &'static str = "decisions";
}

/// A stored review, with all that has happened since.
struct StoredReview {
    job: RunRequest,
    brief: ResultSummary,
    review: ReviewResult,
    about: Metadata,
    discussion: Discussion,
    decisions: ReviewDecisions,
    settings: ReviewSettings,
}

impl StoredReview {
    fn live_state(&self) -> LiveState<'_> {
        LiveState {
            about: &self.about,
            discussion: &self.discussion,
            decisions: &self.decisions,
            settings: &self.settings,
        }
    }

    fn present(&self) -> CurrentReview {
        self.live_state().present(self.review.clone())
    }
}

impl App {
    pub async fn review_as_sarif(
        self: &Arc<Self>,
        target: &Target,
        overrides: &CliOverrides,
    ) -> Result<Value> {
        let presented = self.required_review(target, overrides).await?.present();
        Ok(sarif::log(&presented, &SecretMasker::new(&presented.review.findings, &self.env)))
    }

    pub async fn review_output(
        self: &Arc<Self>,
        target: &Target,
        overrides: &CliOverrides,
    ) -> Result<AiOutput> {
        self.output_of(&self.job_for(target, FEATURE, overrides)?).await
    }

    /// What a client is shown in place of the stored report.
    pub(super) async fn present_report(
        &self,
        target: &Target,
        settings: &ReviewSettings,
        stored: Report,
        is_pending: bool,
    ) -> Result<Report> {
        let running = is_pending.then(|| {
            if self.runner.is_queued(target, FEATURE) {
                ReviewStage::Requested
            } else {
                ReviewStage::InProgress
            }
        });
        let (Ok(review), Some((about, discussion))) = (
            ReviewResult::deserialize(&stored.data),
            self.store.metadata_and_discussion(target).await?,
        ) else {
            return Ok(Report {
                data: running.map_or(Value::Null, |stage| json!({"stage": stage})),
                ..stored
            });
        };
        let decisions = self.store.document(target.key()).await?;
        let mut presented =
            LiveState { about: &about, discussion: &discussion, decisions: &decisions, settings }
                .present(review);
        presented.stage = running.unwrap_or(presented.stage);
        Ok(Report { age_warning: stored.age_warning, ..deep_review::report(&presented) })
    }

    /// Whether the job's stored review is current, and the author has disputed a finding since.
    pub(super) async fn awaits_ruling(&self, job: &RunRequest) -> Result<bool> {
        let Some(standing) = self.stored_review(job).await? else { return Ok(false) };
        let is_current = self
            .store
            .version(&job.target)
            .await?
            .is_some_and(|version| job.key(&version) == standing.brief.covers);
        Ok(is_current
            && standing.brief.is_whole()
            && !standing.live_state().rebuttals(&standing.review).is_empty())
    }

    /// For a discussion that has changed. An order is recorded, so that it outlives its comment.
    pub(super) async fn record_commands(&self, target: &Target, pull: &Pull) -> Result<()> {
        let orders = replies::commands(&pull.discussion);
        if !orders.is_empty() {
            self.store
                .change(target.key(), move |decisions: &mut ReviewDecisions| {
                    decisions.apply_commands(&orders)
                })
                .await?;
        }
        let config = self.settings();
        let Some(settings) =
            config.config.ai.feature(FEATURE).and_then(|feature| feature.review.as_ref())
        else {
            return Ok(());
        };
        let Some((brief, review)) = self.newest_review(target).await? else { return Ok(()) };
        let decisions = self.store.document(target.key()).await?;
        let presented = LiveState {
            about: &pull.metadata,
            discussion: &pull.discussion,
            decisions: &decisions,
            settings,
        }
        .present(review);
        self.learn_from_discussion(target, &presented, &pull.discussion).await?;
        self.renew_brief(target, brief, &presented).await
    }

    /// A digest of what the newest deep review says now, by which a waiting publication is checked.
    pub(super) async fn report_digest(&self, target: &Target) -> Result<Option<String>> {
        let config = self.settings();
        let settings =
            config.config.ai.feature(FEATURE).and_then(|feature| feature.review.as_ref());
        let newest = self.newest_review(target).await?;
        let stored = self.store.metadata_and_discussion(target).await?;
        let (Some(settings), Some((_, review)), Some((about, discussion))) =
            (settings, newest, stored)
        else {
            return Ok(None);
        };
        let decisions = self.store.document(target.key()).await?;
        let now =
            LiveState { about: &about, discussion: &discussion, decisions: &decisions, settings };
        Ok(Some(now.present(review).digest()))
    }

    /// Tells every client of a report that has changed with no run.
    async fn announce_review(&self, job: &RunRequest) -> Result<AiOutput> {
        if let Some(standing) = self.stored_review(job).await? {
            self.renew_brief(&job.target, standing.brief.clone(), &standing.present()).await?;
        }
        let output = self.output_of(job).await?;
        self.announce(Event::OutputChanged {
            target: job.target.to_string(),
            feature: FEATURE.into(),
            output: output.clone().into(),
        })
        .await;
        Ok(output)
    }

    async fn renew_brief(
        &self,
        target: &Target,
        brief: ResultSummary,
        presented: &CurrentReview,
    ) -> Result<()> {
        if self
            .store
            .save_brief(
                target,
                FEATURE,
                ResultSummary { text: deep_review::brief(presented), ..brief },
            )
            .await?
        {
            self.announce(Event::ReviewsUpdated {}).await;
        }
        Ok(())
    }

    async fn required_review(
        self: &Arc<Self>,
        target: &Target,
        overrides: &CliOverrides,
    ) -> Result<StoredReview> {
        let none = || {
            Error::new(ErrorKind::NotFound, format!("{target} has no deep review"), "run one first")
        };
        self.stored_review(&self.job_for(target, FEATURE, overrides)?).await?.ok_or_else(none)
    }

    /// The review that the job's client is shown.
    async fn stored_review(&self, job: &RunRequest) -> Result<Option<StoredReview>> {
        let Some(settings) = job.settings.review.clone() else { return Ok(None) };
        let attempts = self.store.feature_history(&job.target, FEATURE).await?;
        let key = attempts.current.as_ref().map(|version| job.key(version));
        let shown =
            covering(&attempts.results, key.as_ref(), |result| &result.brief).and_then(read);
        let (Some((brief, review)), Some((about, discussion))) =
            (shown, self.store.metadata_and_discussion(&job.target).await?)
        else {
            return Ok(None);
        };
        let decisions = self.store.document(job.target.key()).await?;
        Ok(Some(StoredReview {
            job: job.clone(),
            brief,
            review,
            about,
            discussion,
            decisions,
            settings,
        }))
    }

    async fn newest_review(
        &self,
        target: &Target,
    ) -> Result<Option<(ResultSummary, ReviewResult)>> {
        Ok(self.store.feature_history(target, FEATURE).await?.results.iter().find_map(read))
    }
}

/// `None` for a run that declined, and for what cannot be read, which the review then does without.
fn read(result: &StoredResult) -> Option<(ResultSummary, ReviewResult)> {
    let data = result.content.get("data").filter(|data| !data.is_null())?;
    let review = ReviewResult::deserialize(data)
        .inspect_err(|why| tracing::warn!("An earlier deep review cannot be read: {why}"));
    Some((result.brief.clone(), review.ok()?))
}
