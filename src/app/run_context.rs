//! What the application does for a run.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::events::ChangedPart;
use super::fetch::FetchPurpose;
use super::{App, Event};
use crate::config::{FeatureSettings, review};
use crate::error::{Error, ErrorKind, Result};
use crate::features::{Report, ReviewInputs, file_ordering, review_ease};
use crate::model::{ProgressStep, ToolWorkspace};
use crate::pull::{PullSnapshot, Target};
use crate::runs::{AiOutput, RunHost, RunRequest, RunStatus};

#[async_trait]
impl RunHost for App {
    async fn fresh(&self, job: &RunRequest) -> Result<(PullSnapshot, Option<Error>)> {
        let (target, since) = (&job.target, job.since);
        let patience = if self.store.version(target).await?.is_some() {
            job.patience()
        } else {
            Duration::MAX
        };
        let reader = if job.settings.review.is_some() {
            FetchPurpose::DeepReview
        } else {
            FetchPurpose::Program
        };
        let too_slow = |_| {
            Err(Error::new(
                ErrorKind::Network,
                "GitHub did not answer in time",
                "check the network and run it again",
            ))
        };
        match tokio::time::timeout(patience, self.fetch_since(target, since, reader))
            .await
            .unwrap_or_else(too_slow)
        {
            Ok(fetched) => Ok((fetched.snapshot, None)),
            Err(error) => self
                .store
                .pull(target)
                .await?
                .map(|stored| (stored, Some(error.clone())))
                .ok_or(error),
        }
    }

    async fn settings_now(&self, job: &RunRequest) -> Option<FeatureSettings> {
        self.ensure_allowed(&job.target).await.ok()?;
        let settings = self.settings().config.ai.feature(job.feature.id())?.clone();
        (settings.automatic || settings.enabled && !job.trigger.is_automatic()).then_some(settings)
    }

    async fn prepare(
        &self,
        job: &RunRequest,
        snapshot: &PullSnapshot,
    ) -> Result<(Arc<dyn ToolWorkspace>, Option<ReviewInputs>)> {
        let repository = self.repository_at(&job.target, &snapshot.version.head_sha).await;
        let Some(settings) = &job.settings.review else { return Ok((Arc::new(repository), None)) };
        let dossier = self.review_inputs(job, settings, snapshot).await?;
        Ok((Arc::new(repository.with_clone(dossier.git.clone().ok())), Some(dossier)))
    }

    async fn present(&self, job: &RunRequest, stored: Report, is_pending: bool) -> Result<Report> {
        match &job.settings.review {
            Some(settings) => self.present_report(&job.target, settings, stored, is_pending).await,
            None => Ok(stored),
        }
    }

    fn progress(&self, target: &Target, feature: &str, step: ProgressStep) {
        self.tell(&Event::RunProgress {
            target: target.to_string(),
            feature: feature.into(),
            step,
        });
    }

    async fn finished(&self, target: &Target, output: AiOutput) {
        let (feature, head_sha) = (output.feature.clone(), output.current_sha.clone());
        let has_result = output.status == RunStatus::Success;
        if has_result
            && feature == review::FEATURE
            && let Err(error) = self.log_review(target, &output).await
        {
            tracing::warn!("{error}");
        }
        self.announce(Event::RunFinished {
            target: target.to_string(),
            feature: feature.clone(),
            output: Box::new(output),
        })
        .await;
        let applied =
            [(file_ordering::ID, ChangedPart::Order), (review_ease::ID, ChangedPart::Rating)];
        let changed = applied
            .into_iter()
            .filter(|(id, _)| has_result && *id == feature)
            .map(|(_, change)| change);
        self.announce_changes(target, &head_sha, changed.collect()).await;
        self.announce(Event::ReviewsUpdated {}).await;
    }
}
