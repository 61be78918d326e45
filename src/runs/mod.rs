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
pub use cache::{covering, key_of};
pub use execute::age_warning;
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
use crate::store::Store;

/// Reports that were asked for and are running, past which another is `busy`.
const MAX_REPORTS: usize = 8;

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
    /// The pull request as it was at the job's `since` or later. If that fails or outlasts its
    /// patience, the stored one, and why.
    async fn fresh(&self, job: &RunRequest) -> Result<(PullSnapshot, Option<Error>)>;

    /// Today's settings for a job that has waited in the queue. `None` if it may no longer run.
    async fn settings_now(&self, job: &RunRequest) -> Option<FeatureSettings>;

    /// The repository for the model's tools, and whatever else the feature needs of it.
    async fn prepare(
        &self,
        job: &RunRequest,
        snapshot: &PullSnapshot,
    ) -> Result<(Arc<dyn ToolWorkspace>, Option<ExtraInputs>)>;

    /// A stored report with what has happened to it since its run.
    async fn present(&self, job: &RunRequest, stored: Report, is_pending: bool) -> Result<Report>;

    fn progress(&self, target: &Target, feature: &str, step: ProgressStep);

    /// Whether a result carries the last one's findings along, so that even a partial one replaces it.
    fn builds_on_earlier_results(&self, job: &RunRequest) -> bool;

    async fn finished(&self, job: &RunRequest, output: AiOutput);
}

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RequestOutcome {
    Started,
    UpToDate,
    AlreadyRunning,
    Disabled,
    UnknownFeature,
    Busy,
}

struct ActiveRun {
    order: watch::Sender<RunControl>,
    is_report: bool,
    /// A hook that came while it ran, perhaps for a push that it will not have seen.
    missed: Mutex<Option<RunRequest>>,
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
            let is_taken_over = !job.trigger.is_automatic() && active.leave_queue(&job.trigger);
            if !is_taken_over
                && !matches!(
                    job.trigger,
                    RunTrigger::Asked | RunTrigger::Forced | RunTrigger::Continued
                )
            {
                *active.missed.lock() = Some(job);
            }
            return Ok(if is_taken_over {
                RequestOutcome::Started
            } else {
                RequestOutcome::AlreadyRunning
            });
        }
        let lock = self.home.lock(&name);
        if lock.is_held() {
            return Ok(RequestOutcome::AlreadyRunning);
        }
        if !cache::is_due(&self.store.feature_history(&job.target, job.feature.id()).await?, &job) {
            return Ok(RequestOutcome::UpToDate);
        }
        let is_report = !job.trigger.is_automatic() && !job.feature.applied();
        if is_report
            && self.active.borrow().values().filter(|run| run.is_report).count() >= MAX_REPORTS
        {
            return Ok(RequestOutcome::Busy);
        }
        // A queued run takes its lock only when its turn comes: a long queue would use up our files.
        let held = if job.trigger.is_automatic() { None } else { take(&lock)? };
        if held.is_none() && !job.trigger.is_automatic() {
            return Ok(RequestOutcome::AlreadyRunning);
        }
        let (order, orders) = watch::channel(if held.is_some() {
            RunControl::Go(job.trigger.clone())
        } else {
            RunControl::Wait
        });
        self.active.send_modify(|active| {
            drop(active.insert(name, ActiveRun { order, is_report, missed: Mutex::default() }))
        });
        tokio::spawn(Arc::clone(self).conduct(job, held, orders));
        Ok(RequestOutcome::Started)
    }

    /// In a task of its own, since the run that asks for it still holds `deciding`.
    fn request_later(self: &Arc<Self>, job: RunRequest) {
        let runner = Arc::clone(self);
        tokio::spawn(async move {
            runner.request(job).await.inspect_err(|error| tracing::warn!("{error}"))
        });
    }

    /// What is stored, and whether a run is pending.
    pub async fn output(&self, job: &RunRequest) -> Result<AiOutput> {
        // In this order: a run stores its result before it stops being pending.
        let serial = Timestamp::now();
        let is_pending = self.is_pending(&job.target, job.feature.id());
        let attempts = self.store.feature_history(&job.target, job.feature.id()).await?;
        let stored = output::stored_report(job, &attempts);
        let report = job.host.present(job, stored, is_pending).await?;
        Ok(AiOutput::new(job, &attempts, report, is_pending, serial))
    }

    /// Whether this process has the run, and it still waits for a slot.
    pub fn is_queued(&self, target: &Target, feature: &str) -> bool {
        let active = self.active.borrow();
        active
            .get(&lock_name(&target.key(), feature))
            .is_some_and(|run| *run.order.borrow() == RunControl::Wait)
    }

    pub fn is_pending(&self, target: &Target, feature: &str) -> bool {
        let name = lock_name(&target.key(), feature);
        self.active.borrow().contains_key(&name) || self.home.lock(&name).is_held()
    }

    /// Cancels a run of this process. Returns whether there was one.
    pub fn cancel(&self, target_key: &str, feature: &str) -> bool {
        let active = self.active.borrow();
        active
            .get(&lock_name(target_key, feature))
            .map(|run| run.order.send_replace(RunControl::Cancel))
            .is_some()
    }

    /// Returns when no process is running this, saying false if the one that was has died.
    pub async fn ended(&self, target: &Target, feature: &str) -> bool {
        let name = lock_name(&target.key(), feature);
        self.active.subscribe().wait_for(|active| !active.contains_key(&name)).await.ok();
        self.home.lock(&name).released().await
    }

    /// If another process has this run and dies at it, tells our own client, who would wait for ever.
    pub fn follow(self: &Arc<Self>, job: &RunRequest) {
        let name = lock_name(&job.target.key(), job.feature.id());
        if self.active.borrow().contains_key(&name) || !self.followed.lock().insert(name.clone()) {
            return;
        }
        let (runner, job) = (Arc::clone(self), job.clone());
        tokio::spawn(async move {
            let has_finished = runner.ended(&job.target, job.feature.id()).await;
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
            self.active
                .borrow()
                .values()
                .for_each(|run| drop(run.order.send_replace(RunControl::ShutDown)));
            drop(deciding);
            changes.changed().await.ok();
        }
    }
}

impl ActiveRun {
    /// Returns false if it had left already.
    fn leave_queue(&self, trigger: &RunTrigger) -> bool {
        self.order.send_if_modified(|order| {
            let is_queued = *order == RunControl::Wait;
            if is_queued {
                *order = RunControl::Go(trigger.clone());
            }
            is_queued
        })
    }
}

impl RunRequest {
    /// What its result must cover to answer for a pull request at this version.
    pub fn key(&self, version: &PullVersion) -> PullVersion {
        key_of(self.feature.as_ref(), &self.settings, &self.target, version)
    }

    fn say(&self, message: &str, state: ProgressState) {
        self.host.progress(&self.target, self.feature.id(), ProgressStep::new(message, state));
    }

    fn timeout(&self) -> Duration {
        self.settings.timeout.unwrap_or(self.feature.timeout())
    }

    /// How long a fetch may take before the stored copy will do.
    pub fn patience(&self) -> Duration {
        self.timeout() / 3
    }
}

impl RunTrigger {
    pub fn is_automatic(&self) -> bool {
        matches!(self, Self::Opened | Self::Synced(_))
    }
}

fn lock_name(target_key: &str, feature: &str) -> String {
    format!("{feature} {target_key}")
}

fn take(lock: &FileLock) -> Result<Option<FileLockGuard>> {
    Ok(lock.try_take()?.inspect(FileLockGuard::begin))
}
