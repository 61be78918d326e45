//! Listing, starting, reading and cancelling AI features.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::App;
use super::events::JournalEntry;
use super::fetch::FetchPurpose;
use crate::config::{CliOverrides, FeatureSettings, Mode};
use crate::error::{Error, ErrorKind, Result};
use crate::features::Feature;
use crate::git::UserClone;
use crate::pull::Target;
use crate::runs::{
    AiOutput, RequestOutcome, RunHost, RunRequest, RunStatus, RunTrigger, age_warning,
};
use crate::text;

#[derive(Debug, Serialize)]
pub struct FeatureView {
    id: &'static str,
    name: &'static str,
    description: &'static str,
    enabled: bool,
    automatic: bool,
    mode: Mode,
    modes: &'static [Mode],
    provider: String,
    applied: bool,
    costly: bool,
}

#[derive(Debug, Serialize)]
pub struct RunReply {
    target: Target,
    okay: bool,
    outcome: RequestOutcome,
    message: String,
    output: Option<AiOutput>,
}

/// A feature with what the config says of it.
type ConfiguredFeature = (Arc<dyn Feature>, FeatureSettings);

impl App {
    pub fn features(&self) -> Vec<FeatureView> {
        let view = |(feature, settings): ConfiguredFeature| FeatureView {
            id: feature.id(),
            name: feature.name(),
            description: feature.description(),
            enabled: settings.enabled,
            automatic: settings.automatic,
            mode: settings.mode,
            modes: feature.modes(),
            provider: settings.provider_name,
            applied: feature.applied(),
            costly: feature.costly(),
        };
        self.configured().into_iter().map(view).collect()
    }

    /// Starts a run if one is due. Answers from the store, and leaves the fetching to the run.
    pub async fn run_feature(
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
        let (outcome, message) =
            match self.ensure_enabled(&job.settings).and(self.ensure_allowed(target).await) {
                Err(refusal) => (RequestOutcome::Disabled, refusal.to_string()),
                Ok(()) => {
                    let outcome = self.start_asked_for(job.clone(), force).await?;
                    (outcome, explain(outcome).into())
                }
            };
        reply(outcome, message, Some(self.output_of(&job).await?))
    }

    /// Fetches, runs and waits. Naming a feature is consent to run it, but not to pick its provider.
    /// Also returns a warning if the result could be checked only against the stored copy.
    pub async fn run_to_the_end(
        self: &Arc<Self>,
        target: &Target,
        id: &str,
        overrides: &CliOverrides,
        force: bool,
    ) -> Result<(AiOutput, Option<String>)> {
        let mut job = self.consented_job(target, id, overrides).await?;
        let (snapshot, unfetched) = self.fresh(&job).await?;
        job.trigger = self.trigger_for(&job, force).await?;
        // Another process's run may have read less than we have, so after it we ask again.
        let outcome = loop {
            let outcome = self.runner.request(job.clone()).await?;
            self.runner.ended(target, job.feature.id()).await;
            if outcome != RequestOutcome::AlreadyRunning {
                break outcome;
            }
        };
        self.tidy_if_due().await.inspect_err(|error| tracing::warn!("{error}")).ok();
        // A run says for itself that it was offline.
        let warning = unfetched
            .filter(|_| outcome == RequestOutcome::UpToDate)
            .map(|error| age_warning(&snapshot.pull, &error));
        Ok((self.runner.output(&job).await?, warning))
    }

    /// A job for a feature that was named on the command line, with what that says of it.
    pub(super) async fn consented_job(
        self: &Arc<Self>,
        target: &Target,
        id: &str,
        overrides: &CliOverrides,
    ) -> Result<RunRequest> {
        self.ensure_configured()?;
        let job = self.job_for(target, id, overrides)?;
        if !job.settings.provider_is_named {
            let hint = "pass --provider or --command, or set AI.DefaultProvider in the config";
            return Err(Error::new(
                ErrorKind::Config,
                format!("No provider is chosen for {}", job.feature.id()),
                hint,
            ));
        }
        self.ensure_allowed(target).await.map(|()| job)
    }

    /// The job that asking for this feature now would be.
    pub(super) fn job_for(
        self: &Arc<Self>,
        target: &Target,
        id: &str,
        overrides: &CliOverrides,
    ) -> Result<RunRequest> {
        let (feature, settings) = self.feature(id)?;
        let settings = settings.overridden(overrides, &self.settings().config.raw);
        Ok(self.job(target, (feature, settings), RunTrigger::Asked, Timestamp::now()))
    }

    async fn trigger_for(&self, job: &RunRequest, force: bool) -> Result<RunTrigger> {
        Ok(match force {
            true => RunTrigger::Forced,
            false if self.awaits_ruling(job).await? => RunTrigger::Continued,
            false => RunTrigger::Asked,
        })
    }

    /// Of one feature, or else of all that are enabled.
    pub async fn outputs(
        self: &Arc<Self>,
        target: &Target,
        id: Option<&str>,
    ) -> Result<BTreeMap<&'static str, AiOutput>> {
        let features = match id {
            Some(id) => vec![self.feature(id)?],
            None => self.enabled(),
        };
        let mut outputs = BTreeMap::new();
        for feature in features {
            let job = self.job(target, feature, RunTrigger::Asked, Timestamp::now());
            outputs.insert(job.feature.id(), self.output_of(&job).await?);
        }
        Ok(outputs)
    }

    /// Returns once the run has ended, or false at once if there was none.
    pub async fn cancel(&self, target: &Target, id: &str) -> Result<bool> {
        let id = self.feature(id)?.0.id();
        if self.runner.cancel(&target.key(), id) {
            self.runner.ended(target, id).await;
            return Ok(true);
        }
        let is_elsewhere = self.runner.is_pending(target, id);
        if is_elsewhere {
            self.signal(&JournalEntry::Cancel { target_key: target.key(), feature: id.into() })
                .await;
        }
        Ok(is_elsewhere)
    }

    /// The hook for a pull request that was opened: its worktree, its features and its plugins.
    pub(super) async fn start_on_opening(
        self: &Arc<Self>,
        target: &Target,
        since: Timestamp,
    ) -> Result<()> {
        self.prepare_worktree(target);
        self.start_unasked(target, since, |feature, settings| {
            match (feature.applied(), settings.automatic) {
                (true, _) => Some(RunTrigger::Applied),
                (false, true) => Some(RunTrigger::Opened),
                (false, false) => None,
            }
        })
        .await
    }

    /// The hook for a pull request that a sync found with this head.
    pub(super) async fn start_after_sync(
        self: &Arc<Self>,
        target: &Target,
        head: &str,
        since: Timestamp,
    ) -> Result<()> {
        self.start_unasked(target, since, |_, settings| {
            settings.automatic.then(|| RunTrigger::Synced(head.into()))
        })
        .await
    }

    async fn start_unasked(
        self: &Arc<Self>,
        target: &Target,
        since: Timestamp,
        trigger: impl Fn(&dyn Feature, &FeatureSettings) -> Option<RunTrigger>,
    ) -> Result<()> {
        let job = |(feature, settings): ConfiguredFeature| {
            let trigger = trigger(feature.as_ref(), &settings)?;
            Some(self.job(target, (feature, settings), trigger, since))
        };
        let jobs: Vec<RunRequest> = self.enabled().into_iter().filter_map(job).collect();
        if !jobs.is_empty() && self.ensure_allowed(target).await.is_ok() {
            for job in jobs {
                self.runner.request(job).await?;
            }
        }
        self.start_due_plugins(target).await
    }

    async fn start_asked_for(
        self: &Arc<Self>,
        job: RunRequest,
        force: bool,
    ) -> Result<RequestOutcome> {
        let (target, since) = (job.target.clone(), job.since);
        self.refresh_if_local(&target).await?;
        let trigger = self.trigger_for(&job, force).await?;
        let outcome = self.runner.request(RunRequest { trigger, ..job }).await?;
        if outcome == RequestOutcome::UpToDate {
            // That is true of the store. If it is not of GitHub, the client will hear so.
            self.in_background(|app| async move {
                app.fetch_since(&target, since, FetchPurpose::Program).await.map(drop)
            });
        }
        Ok(outcome)
    }

    pub(super) async fn output_of(&self, job: &RunRequest) -> Result<AiOutput> {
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
            context: Arc::clone(self) as _,
        }
    }

    fn configured(&self) -> Vec<ConfiguredFeature> {
        let settings = self.settings();
        let pair = |feature: &Arc<dyn Feature>| {
            Some((Arc::clone(feature), settings.config.ai.feature(feature.id())?.clone()))
        };
        self.registry.all().iter().filter_map(pair).collect()
    }

    pub(super) fn enabled(&self) -> Vec<ConfiguredFeature> {
        self.configured().into_iter().filter(|(_, settings)| settings.enabled).collect()
    }

    fn feature(&self, id: &str) -> Result<ConfiguredFeature> {
        self.configured()
            .into_iter()
            .find(|(feature, _)| feature.id().eq_ignore_ascii_case(id))
            .ok_or_else(|| {
                let ids: Vec<&str> =
                    self.registry.all().iter().map(|feature| feature.id()).collect();
                let cause = format!("There is no feature \"{}\"", text::excerpt(id, 60));
                Error::usage(cause, format!("choose from {}", ids.join(", ")))
            })
    }

    fn ensure_enabled(&self, settings: &FeatureSettings) -> Result<()> {
        self.ensure_configured()?;
        let (id, file) = (settings.id, self.config_file.path.display());
        let hint = || format!("add [[AIFeatures]] with ID = \"{id}\" and Enabled = true to {file}");
        if settings.enabled {
            Ok(())
        } else {
            Err(Error::new(ErrorKind::Config, format!("{id} is not enabled"), hint()))
        }
    }

    /// Whether `AI.Repos` lets this code go to a model. A local range goes by its remotes.
    pub(super) async fn ensure_allowed(&self, target: &Target) -> Result<()> {
        let settings = self.settings();
        let names = match target {
            _ if !settings.config.ai.limits_repos() => return Ok(()),
            Target::Pull(pull) => vec![pull.repo.to_string()],
            Target::Range(range) => {
                let remotes = UserClone::at(&range.dir, &self.env).remotes().await;
                let folder = range.dir.file_name().unwrap_or_default().to_string_lossy();
                let local = remotes.is_empty().then(|| format!("local/{folder}"));
                remotes.into_iter().map(|(_, name)| name).chain(local).collect()
            }
        };
        // A private fork of an allowed repository has that one as a remote too.
        let Some(name) = names.iter().find(|name| !settings.config.ai.allows(name)) else {
            return Ok(());
        };
        Err(Error::new(
            ErrorKind::Config,
            format!("AI.Repos does not let the code of {name} go to a model"),
            "add it there to allow that",
        ))
    }
}

fn explain(outcome: RequestOutcome) -> &'static str {
    match outcome {
        RequestOutcome::Started => "The run has started.",
        RequestOutcome::UpToDate => "The stored result is up to date.",
        RequestOutcome::AlreadyRunning => "It is running already.",
        RequestOutcome::Busy | RequestOutcome::Disabled | RequestOutcome::UnknownFeature => {
            "Eight reports are running; ask again when one has ended, or cancel one."
        }
    }
}
