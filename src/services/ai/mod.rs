//! Starting, reading and cancelling the runs of AI features.

pub mod driver;
mod host;

use std::collections::BTreeMap;
use std::sync::Arc;

use driver::FeatureDriver;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::background::in_background;
use super::base::ServiceBase;
use super::catalog::{ConfiguredFeature, FeatureCatalog};
use super::config::LiveConfig;
use super::events::Events;
use super::pulls::{FetchPurpose, Pulls};
use super::repositories::Repositories;
use super::tidying::HomeTidier;
use crate::config::{CliOverrides, FeatureSettings};
use crate::error::{Error, ErrorKind, Result};
use crate::features::Feature;
use crate::pull::Target;
use crate::runs::{
    AiOutput, FeatureRunner, RequestOutcome, RunHost, RunRequest, RunStatus, RunTrigger,
    age_warning,
};
use crate::store::Store;

/// Turns requests for AI features into runs, and gives the runs what they need.
pub struct AiRuns {
    store: Store,
    events: Arc<Events>,
    config: Arc<LiveConfig>,
    runner: Arc<FeatureRunner>,
    repositories: Arc<Repositories>,
    catalog: Arc<FeatureCatalog>,
    pulls: Arc<Pulls>,
    tidier: Arc<HomeTidier>,
    drivers: Vec<Arc<dyn FeatureDriver>>,
}

/// What came of asking for a run of a feature.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RunReply {
    /// The pull request, in its canonical spelling.
    target: Target,
    /// True if the outcome is `started`, `up-to-date` or `already-running`.
    okay: bool,
    /// Whether a run has started, or why not.
    outcome: RequestOutcome,
    /// The outcome as a sentence, ready to show.
    message: String,
    /// The feature's output as it is now, or null for an unknown feature.
    output: Option<AiOutput>,
}

impl AiRuns {
    pub fn new(
        base: &ServiceBase,
        runner: &Arc<FeatureRunner>,
        repositories: &Arc<Repositories>,
        catalog: &Arc<FeatureCatalog>,
        pulls: &Arc<Pulls>,
        tidier: &Arc<HomeTidier>,
        drivers: Vec<Arc<dyn FeatureDriver>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: base.store.clone(),
            events: Arc::clone(&base.events),
            config: Arc::clone(&base.config),
            runner: Arc::clone(runner),
            repositories: Arc::clone(repositories),
            catalog: Arc::clone(catalog),
            pulls: Arc::clone(pulls),
            tidier: Arc::clone(tidier),
            drivers,
        })
    }

    /// Starts a run if one is due. Answers from the store, and leaves the fetching to the run.
    pub async fn request_run(
        self: &Arc<Self>,
        target: &Target,
        id: &str,
        force: bool,
    ) -> Result<RunReply> {
        let reply = |outcome, message, output| {
            let okay = matches!(
                outcome,
                RequestOutcome::Started | RequestOutcome::UpToDate | RequestOutcome::AlreadyRunning
            );
            Ok(RunReply { target: target.clone(), okay, outcome, message, output })
        };
        let job = match self.job_for(target, id, &CliOverrides::default()) {
            Ok(job) => job,
            Err(error) => return reply(RequestOutcome::UnknownFeature, error.to_string(), None),
        };
        let enabled = self.catalog.ensure_enabled(&job.settings);
        let allowed = self.catalog.ensure_allowed(target).await;
        let (outcome, message) = match enabled.and(allowed) {
            Err(refusal) => (RequestOutcome::Disabled, refusal.to_string()),
            Ok(()) => {
                let outcome = self.start_requested(job.clone(), force).await?;
                (outcome, outcome_message(outcome).into())
            }
        };
        reply(outcome, message, Some(self.output_of(&job).await?))
    }

    /// As [`Self::request_run`], for a caller to whom a run that cannot start is a failure.
    pub async fn start_or_say_why_not(self: &Arc<Self>, target: &Target, id: &str) -> Result<()> {
        let reply = self.request_run(target, id, false).await?;
        if reply.okay {
            Ok(())
        } else {
            Err(Error::from_sentence(ErrorKind::Config, &reply.message))
        }
    }

    pub async fn wait_for_end(&self, target: &Target, id: &str) {
        self.runner.wait_for_end(target, id).await;
    }

    /// Fetches the pull request, runs the feature and waits for its output. Also returns a warning
    /// if the result could be checked only against the stored copy, or local work was left out.
    pub async fn run_to_the_end(
        self: &Arc<Self>,
        target: &Target,
        id: &str,
        overrides: &CliOverrides,
        force: bool,
    ) -> Result<(AiOutput, Option<String>)> {
        let mut job = self.consented_job(target, id, overrides).await?;
        let (snapshot, fetch_error) = self.fetch_snapshot(&job).await?;
        job.trigger = self.trigger_for(&job, force).await?;
        // Another process's run may have read less than we have, so after it we ask again.
        let outcome = loop {
            let outcome = self.runner.request(job.clone()).await?;
            self.runner.wait_for_end(target, job.feature.id()).await;
            if outcome != RequestOutcome::AlreadyRunning {
                break outcome;
            }
        };
        if let Err(error) = self.tidier.tidy_if_due().await {
            tracing::warn!("{error}");
        }
        // A run that was offline puts the warning in its own report.
        let warning = match fetch_error {
            Some(error) if outcome == RequestOutcome::UpToDate => {
                Some(age_warning(&snapshot.pull, &error))
            }
            _ => Some(snapshot.pull.metadata.local_notes().join(" "))
                .filter(|notes| !notes.is_empty()),
        };
        Ok((self.runner.output(&job).await?, warning))
    }

    /// The job for a feature that was named on the command line. Naming a feature is consent to run
    /// it even if it is not enabled, but the user must also have chosen its provider.
    pub async fn consented_job(
        self: &Arc<Self>,
        target: &Target,
        id: &str,
        overrides: &CliOverrides,
    ) -> Result<RunRequest> {
        self.config.ensure_loaded()?;
        let job = self.job_for(target, id, overrides)?;
        self.catalog.ensure_provider_is_chosen(&job.settings)?;
        self.catalog.ensure_allowed(target).await?;
        Ok(job)
    }

    /// The job that a request for the feature `id` would run now.
    pub fn job_for(
        self: &Arc<Self>,
        target: &Target,
        id: &str,
        overrides: &CliOverrides,
    ) -> Result<RunRequest> {
        let (feature, settings) = self.catalog.feature(id)?;
        let settings = settings.overridden(overrides, &self.config.current().config.raw);
        Ok(self.job(target, (feature, settings), RunTrigger::Asked, Timestamp::now()))
    }

    async fn trigger_for(&self, job: &RunRequest, force: bool) -> Result<RunTrigger> {
        if force {
            return Ok(RunTrigger::Forced);
        }
        if let Some(driver) = self.driver_of(job)
            && driver.has_work_left(job).await?
        {
            return Ok(RunTrigger::Continued);
        }
        Ok(RunTrigger::Asked)
    }

    fn driver_of(&self, job: &RunRequest) -> Option<&dyn FeatureDriver> {
        self.drivers.iter().map(Arc::as_ref).find(|driver| driver.feature_id() == job.feature.id())
    }

    /// The output of the feature `id`, or else of every enabled feature.
    pub async fn outputs(
        self: &Arc<Self>,
        target: &Target,
        id: Option<&str>,
    ) -> Result<BTreeMap<&'static str, AiOutput>> {
        let features = match id {
            Some(id) => vec![self.catalog.feature(id)?],
            None => self.catalog.enabled(),
        };
        let mut outputs = BTreeMap::new();
        for feature in features {
            let job = self.job(target, feature, RunTrigger::Asked, Timestamp::now());
            outputs.insert(job.feature.id(), self.output_of(&job).await?);
        }
        Ok(outputs)
    }

    /// Cancels a run, and returns whether there was one. Waits for a run of this process to end;
    /// another process is only asked to cancel its run.
    pub async fn cancel(&self, target: &Target, id: &str) -> Result<bool> {
        let id = self.catalog.feature(id)?.0.id();
        if self.runner.cancel(&target.key(), id) {
            self.runner.wait_for_end(target, id).await;
            return Ok(true);
        }
        let is_in_another_process = self.runner.is_pending(target, id);
        if is_in_another_process {
            self.events.request_cancel(target, id).await;
        }
        Ok(is_in_another_process)
    }

    /// Starts each enabled feature for which `trigger` gives a reason, if a run is due.
    pub async fn start_unasked(
        self: &Arc<Self>,
        target: &Target,
        since: Timestamp,
        trigger: impl Fn(&dyn Feature, &FeatureSettings) -> Option<RunTrigger>,
    ) -> Result<()> {
        let job = |(feature, settings): ConfiguredFeature| {
            let trigger = trigger(feature.as_ref(), &settings)?;
            Some(self.job(target, (feature, settings), trigger, since))
        };
        let jobs: Vec<RunRequest> = self.catalog.enabled().into_iter().filter_map(job).collect();
        if !jobs.is_empty() && self.catalog.ensure_allowed(target).await.is_ok() {
            for job in jobs {
                self.runner.request(job).await?;
            }
        }
        Ok(())
    }

    async fn start_requested(
        self: &Arc<Self>,
        job: RunRequest,
        force: bool,
    ) -> Result<RequestOutcome> {
        let target = job.target.clone();
        let since = job.since;
        self.pulls.refresh_if_local(&target).await?;
        let trigger = self.trigger_for(&job, force).await?;
        let outcome = self.runner.request(RunRequest { trigger, ..job }).await?;
        if outcome == RequestOutcome::UpToDate {
            // Only the stored copy was checked. If GitHub has a newer one, this fetch notifies the
            // client.
            in_background(self, |service| async move {
                service.pulls.fetch_since(&target, since, FetchPurpose::Program).await.map(drop)
            });
        }
        Ok(outcome)
    }

    pub async fn output_of(&self, job: &RunRequest) -> Result<AiOutput> {
        let output = self.runner.output(job).await?;
        if output.status == RunStatus::Pending {
            self.runner.follow(job);
        }
        Ok(output)
    }

    fn job(
        self: &Arc<Self>,
        target: &Target,
        (feature, settings): ConfiguredFeature,
        trigger: RunTrigger,
        since: Timestamp,
    ) -> RunRequest {
        RunRequest {
            target: target.clone(),
            feature,
            settings,
            trigger,
            since,
            host: Arc::clone(self) as _,
        }
    }
}

fn outcome_message(outcome: RequestOutcome) -> &'static str {
    match outcome {
        RequestOutcome::Started => "The run has started.",
        RequestOutcome::UpToDate => "The stored result is up to date.",
        RequestOutcome::AlreadyRunning => "It is running already.",
        // The runner gives only the first of these. The others come with their error's sentence.
        RequestOutcome::Busy | RequestOutcome::Disabled | RequestOutcome::UnknownFeature => {
            "Eight reports are running; ask again when one has ended, or cancel one."
        }
    }
}
