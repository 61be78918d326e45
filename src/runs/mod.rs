//! Running features: one run at a time for a pull request and feature, a queue for the automatic
//! ones, and a stored result for every end. Nothing here knows any particular feature.

mod cache;
mod call_log;
mod execute;
mod output;
mod slots;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use cache::{cache_key, result_for_key};
pub use call_log::RunLogEntry;
pub use execute::{age_warning, timed_out};
use jiff::Timestamp;
pub use output::{AiOutput, MarkdownBody, RunStatus};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
pub use slots::RunSlots;
use tokio::sync::watch;

use crate::config::FeatureSettings;
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::features::{ExtraInputs, Feature, Report};
use crate::home::{FileLock, FileLockGuard, HomeFolder};
use crate::model::{ProgressState, ProgressStep, ToolWorkspace};
use crate::pull::{PullSnapshot, PullVersion, Target};
use crate::store::{FeatureHistory, Store};

/// The most requested reports that run at once. A request for another gets the outcome `busy`.
const MAX_REPORTS: usize = 8;

/// Starts, queues and stops the runs of features, and stores their results.
pub struct FeatureRunner {
    store: Store,
    home: HomeFolder,
    env: Environment,
    pub slots: RunSlots,
    /// The runs of this process, queued ones too, by lock name.
    active: watch::Sender<HashMap<String, ActiveRun>>,
    /// Held while deciding whether to start a run, and while one hands over its result.
    deciding: tokio::sync::Mutex<()>,
    /// Lock names of other processes' runs that we are waiting on.
    followed: Mutex<std::collections::HashSet<String>>,
}

/// What a run needs from the application.
#[async_trait]
pub trait RunHost: Send + Sync {
    /// The pull request as it was at the job's `since` or later. If the fetch fails or takes too
    /// long, returns the stored copy with the error.
    async fn fetch_snapshot(&self, job: &RunRequest) -> Result<(PullSnapshot, Option<Error>)>;

    /// The current settings for a job that has waited in the queue, or `None` if it may no longer
    /// run.
    async fn current_settings(&self, job: &RunRequest) -> Option<FeatureSettings>;

    /// The repository for the model's tools, and whatever else the feature needs of it.
    async fn prepare(
        &self,
        job: &RunRequest,
        snapshot: &PullSnapshot,
    ) -> Result<(Arc<dyn ToolWorkspace>, Option<ExtraInputs>)>;

    /// A stored report with what has happened to it since its run.
    async fn current_report(
        &self,
        job: &RunRequest,
        stored: Report,
        is_pending: bool,
    ) -> Result<Report>;

    fn progress(&self, target: &Target, feature: &str, step: ProgressStep);

    /// Whether a result includes what the last one found, so that even a partial one replaces it.
    fn builds_on_earlier_results(&self, job: &RunRequest) -> bool;

    /// Called when the job's result has been saved, before anything reads it.
    async fn remove_superseded_results(&self, job: &RunRequest) -> Result<()>;

    async fn finished(&self, job: &RunRequest, output: AiOutput);
}

/// A job: one feature to run on one pull request.
#[derive(Clone)]
pub struct RunRequest {
    pub target: Target,
    pub feature: Arc<dyn Feature>,
    pub settings: FeatureSettings,
    pub trigger: RunTrigger,
    /// A fetch that began at this time or later is fresh enough.
    pub since: Timestamp,
    pub host: Arc<dyn RunHost>,
}

/// Why a run is requested.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RunTrigger {
    Asked,
    /// Asked for, whatever is stored.
    Forced,
    /// Asked for, when the stored result is current and yet has something left to do.
    Continued,
    /// An applied feature on a pull request that was opened. It runs as if asked for.
    Applied,
    /// An automatic feature on a pull request that was opened.
    Opened,
    /// An automatic feature on a listed pull request, which has this head.
    Synced(String),
}

/// Whether a request started a run, or why it did not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RequestOutcome {
    /// A run has started. `AIRunFinished` follows when it ends.
    Started,
    /// The stored result covers the stored pull request, so no run is needed.
    UpToDate,
    /// A run is under way, in this or another process. `AIRunFinished` follows when it ends.
    AlreadyRunning,
    /// The config does not load, does not enable the feature, or does not let this repository's
    /// code go to a model.
    Disabled,
    /// There is no feature with that id.
    UnknownFeature,
    /// Eight reports are running. Ask again when one has ended, or cancel one.
    Busy,
}

/// A run of this process that is queued or running.
struct ActiveRun {
    control: watch::Sender<RunControl>,
    /// Whether the run counts towards [`MAX_REPORTS`]: it was asked for, and is no applied
    /// feature's.
    is_requested_report: bool,
    /// The last request that an opening or a sync made during the run, perhaps for a push that the
    /// run has not seen.
    missed_request: Mutex<Option<RunRequest>>,
}

/// What a run has been told.
#[derive(Debug, Clone, PartialEq, Eq)]
enum RunControl {
    Wait,
    Go(RunTrigger),
    Cancel,
    ShutDown,
}

impl FeatureRunner {
    pub fn new(store: &Store, home: &HomeFolder, env: &Environment, slots: usize) -> Self {
        Self {
            store: store.clone(),
            home: home.clone(),
            env: env.clone(),
            slots: RunSlots::new(slots),
            active: watch::Sender::default(),
            deciding: tokio::sync::Mutex::default(),
            followed: Mutex::default(),
        }
    }

    /// Starts the job if it is due. Never waits for the network.
    pub async fn request(self: &Arc<Self>, job: RunRequest) -> Result<RequestOutcome> {
        let _deciding = self.deciding.lock().await;
        let name = lock_name(&job.target.key(), job.feature.id());
        if let Some(active) = self.active.borrow().get(&name) {
            // Someone who asks does not wait in the queue.
            if !job.trigger.is_automatic() && active.leave_queue(&job.trigger) {
                return Ok(RequestOutcome::Started);
            }
            if !job.trigger.is_asked_for() {
                *active.missed_request.lock() = Some(job);
            }
            return Ok(RequestOutcome::AlreadyRunning);
        }
        let lock = self.home.lock(&name);
        if lock.is_held() {
            return Ok(RequestOutcome::AlreadyRunning);
        }
        let history = self.store.feature_history(&job.target, job.feature.id()).await?;
        if !cache::is_due(&history, &job) {
            return Ok(RequestOutcome::UpToDate);
        }
        let is_requested_report = !job.trigger.is_automatic() && !job.feature.applied();
        if is_requested_report
            && self.active.borrow().values().filter(|run| run.is_requested_report).count()
                >= MAX_REPORTS
        {
            return Ok(RequestOutcome::Busy);
        }
        // A queued run takes its lock only when its turn comes, since a long queue would use up our
        // file descriptors.
        let held_lock = if job.trigger.is_automatic() { None } else { try_begin_run(&lock)? };
        if held_lock.is_none() && !job.trigger.is_automatic() {
            return Ok(RequestOutcome::AlreadyRunning);
        }
        let state = if held_lock.is_some() {
            RunControl::Go(job.trigger.clone())
        } else {
            RunControl::Wait
        };
        let (control, receiver) = watch::channel(state);
        self.active.send_modify(|active| {
            active.insert(
                name,
                ActiveRun { control, is_requested_report, missed_request: Mutex::default() },
            );
        });
        tokio::spawn(Arc::clone(self).execute(job, held_lock, receiver));
        Ok(RequestOutcome::Started)
    }

    /// Requests the job in a task of its own, since the caller still holds `deciding`.
    fn request_later(self: &Arc<Self>, job: RunRequest) {
        let runner = Arc::clone(self);
        tokio::spawn(async move {
            runner.request(job).await.inspect_err(|error| tracing::warn!("{error}"))
        });
    }

    /// The feature's stored output, which also says whether a run is pending.
    pub async fn output(&self, job: &RunRequest) -> Result<AiOutput> {
        // The store is read last, since a run stores its result before it stops being pending.
        let serial = Timestamp::now();
        let is_pending = self.is_pending(&job.target, job.feature.id());
        let history = self.store.feature_history(&job.target, job.feature.id()).await?;
        let stored = output::stored_report(job, &history);
        let report = job.host.current_report(job, stored, is_pending).await?;
        Ok(AiOutput::new(job, &history, report, is_pending, serial))
    }

    /// Whether this process has the run, and it still waits for a slot.
    pub fn is_queued(&self, target: &Target, feature: &str) -> bool {
        let active = self.active.borrow();
        active
            .get(&lock_name(&target.key(), feature))
            .is_some_and(|run| *run.control.borrow() == RunControl::Wait)
    }

    pub fn is_pending(&self, target: &Target, feature: &str) -> bool {
        let name = lock_name(&target.key(), feature);
        self.active.borrow().contains_key(&name) || self.home.lock(&name).is_held()
    }

    /// Cancels a run of this process. Returns whether there was one.
    pub fn cancel(&self, target_key: &str, feature: &str) -> bool {
        let active = self.active.borrow();
        let Some(run) = active.get(&lock_name(target_key, feature)) else { return false };
        run.control.send_replace(RunControl::Cancel);
        true
    }

    /// Waits until no process has this run. Returns false if the process that had it died.
    pub async fn wait_for_end(&self, target: &Target, feature: &str) -> bool {
        let name = lock_name(&target.key(), feature);
        self.active.subscribe().wait_for(|active| !active.contains_key(&name)).await.ok();
        self.home.lock(&name).released().await
    }

    /// Watches another process's run, and announces its end if that process dies. Our client would
    /// otherwise wait for ever.
    pub fn follow(self: &Arc<Self>, job: &RunRequest) {
        let name = lock_name(&job.target.key(), job.feature.id());
        if self.active.borrow().contains_key(&name) || !self.followed.lock().insert(name.clone()) {
            return;
        }
        let runner = Arc::clone(self);
        let job = job.clone();
        tokio::spawn(async move {
            let has_finished = runner.wait_for_end(&job.target, job.feature.id()).await;
            runner.followed.lock().remove(&name);
            if !has_finished && let Ok(output) = runner.output(&job).await {
                job.host.finished(&job, output).await;
            }
        });
    }

    /// Stops every run, and waits until each has had its entry in the call log.
    pub async fn shut_down(&self) {
        loop {
            let deciding = self.deciding.lock().await;
            if self.active.borrow().is_empty() {
                return;
            }
            let mut changes = self.active.subscribe();
            for run in self.active.borrow().values() {
                run.control.send_replace(RunControl::ShutDown);
            }
            drop(deciding);
            changes.changed().await.ok();
        }
    }
}

impl ActiveRun {
    /// Lets a queued run start. Returns false if it had left the queue already.
    fn leave_queue(&self, trigger: &RunTrigger) -> bool {
        self.control.send_if_modified(|state| {
            let is_queued = *state == RunControl::Wait;
            if is_queued {
                *state = RunControl::Go(trigger.clone());
            }
            is_queued
        })
    }
}

impl RunRequest {
    /// The part of `version` that a result of this job must cover to be up to date.
    pub fn key(&self, version: &PullVersion) -> PullVersion {
        cache_key(self.feature.as_ref(), &self.settings, &self.target, version)
    }

    /// The key of the pull request as the store has it, or `None` if it is not stored.
    pub fn current_key(&self, history: &FeatureHistory) -> Option<PullVersion> {
        history.current.as_ref().map(|version| self.key(version))
    }

    fn report_progress(&self, message: &str, state: ProgressState) {
        self.host.progress(&self.target, self.feature.id(), ProgressStep::new(message, state));
    }

    fn timeout(&self) -> Duration {
        self.settings.timeout.unwrap_or(self.feature.timeout())
    }

    /// How long a fetch may take before the run uses the stored copy instead.
    pub fn fetch_timeout(&self) -> Duration {
        self.timeout() / 3
    }
}

impl RunTrigger {
    pub fn is_automatic(&self) -> bool {
        matches!(self, Self::Opened | Self::Synced(_))
    }

    fn is_asked_for(&self) -> bool {
        matches!(self, Self::Asked | Self::Forced | Self::Continued)
    }
}

fn lock_name(target_key: &str, feature: &str) -> String {
    format!("{feature} {target_key}")
}

/// Takes a run's lock and marks the run as begun, or returns `None` if the lock is held.
fn try_begin_run(lock: &FileLock) -> Result<Option<FileLockGuard>> {
    let guard = lock.try_take()?;
    if let Some(guard) = &guard {
        guard.begin();
    }
    Ok(guard)
}
