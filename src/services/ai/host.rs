//! What the application does for a run.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::AiRuns;
use super::driver::{FeatureDriver, GatheredInputs};
use crate::config::FeatureSettings;
use crate::error::{Error, ErrorKind, Result};
use crate::features::{ExtraInputs, Report, file_ordering, review_ease};
use crate::model::{ProgressStep, ToolWorkspace};
use crate::pull::{PullSnapshot, Target};
use crate::runs::{AiOutput, RunHost, RunRequest, RunStatus};
use crate::services::events::{ChangedPart, Event};
use crate::services::pulls::FetchPurpose;
use crate::services::workspace::PullWorkspace;

#[async_trait]
impl RunHost for AiRuns {
    async fn fetch_snapshot(&self, job: &RunRequest) -> Result<(PullSnapshot, Option<Error>)> {
        let target = &job.target;
        let since = job.since;
        let timeout = if self.store.version(target).await?.is_some() {
            job.fetch_timeout()
        } else {
            Duration::MAX
        };
        let purpose =
            self.driver_of(job).map_or(FetchPurpose::Program, FeatureDriver::fetch_purpose);
        let too_slow = |_| {
            Err(Error::new(
                ErrorKind::Network,
                "GitHub did not answer in time",
                "check the network and run it again",
            ))
        };
        let fetch = self.pulls.fetch_since(target, since, purpose);
        let fetched = tokio::time::timeout(timeout, fetch).await.unwrap_or_else(too_slow);
        match fetched {
            Ok(_) if target.is_local() && !job.feature.code_only() => {
                Ok((self.pulls.with_all_thread_facts(target).await?, None))
            }
            Ok(fetched) => Ok((fetched.snapshot, None)),
            Err(error) => match self.store.pull(target).await? {
                Some(stored) => Ok((stored, Some(error))),
                None => Err(error),
            },
        }
    }

    async fn current_settings(&self, job: &RunRequest) -> Option<FeatureSettings> {
        self.catalog.ensure_allowed(&job.target).await.ok()?;
        let settings = self.config.current().config.ai.feature(job.feature.id())?.clone();
        let may_run = settings.automatic || (settings.enabled && !job.trigger.is_automatic());
        may_run.then_some(settings)
    }

    async fn prepare(
        &self,
        job: &RunRequest,
        snapshot: &PullSnapshot,
    ) -> Result<(Arc<dyn ToolWorkspace>, Option<ExtraInputs>)> {
        let (inputs, clone) = match self.driver_of(job) {
            Some(driver) => {
                let GatheredInputs { inputs, clone } = driver.gather_inputs(job, snapshot).await?;
                (Some(inputs), clone)
            }
            None => (None, None),
        };
        let workspace =
            PullWorkspace::open(&self.repositories, &job.target, &snapshot.diff_version(), clone)
                .await;
        Ok((Arc::new(workspace), inputs))
    }

    async fn current_report(
        &self,
        job: &RunRequest,
        stored: Report,
        is_pending: bool,
    ) -> Result<Report> {
        match self.driver_of(job) {
            Some(driver) => driver.current_report(job, stored, is_pending).await,
            None => Ok(stored),
        }
    }

    fn progress(&self, target: &Target, feature: &str, step: ProgressStep) {
        self.events.announce_here(Event::RunProgress {
            target: target.to_string(),
            feature: feature.into(),
            step,
        });
    }

    fn builds_on_earlier_results(&self, job: &RunRequest) -> bool {
        self.driver_of(job).is_some_and(FeatureDriver::builds_on_earlier_results)
    }

    async fn remove_superseded_results(&self, job: &RunRequest) -> Result<()> {
        let Some(driver) = self.driver_of(job) else { return Ok(()) };
        driver.remove_superseded_results(job).await
    }

    async fn finished(&self, job: &RunRequest, output: AiOutput) {
        let target = &job.target;
        let feature = output.feature.clone();
        let head_sha = output.current_sha.clone();
        let has_result = output.status == RunStatus::Success;
        if has_result
            && let Some(driver) = self.driver_of(job)
            && let Err(error) = driver.note_result(job).await
        {
            tracing::warn!("{error}");
        }
        self.events
            .announce(Event::RunFinished {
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
        self.pulls.announce_changes(target, &head_sha, changed.collect()).await;
        self.events.announce(Event::ReviewsUpdated {}).await;
    }
}
