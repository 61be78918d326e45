//! One run, from the queue to its notification.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::Instant;

use super::call_log::RunLogEntry;
use super::output::CANCELLED;
use super::slots::SlotTicket;
use super::{
    AiOutput, FeatureRunner, RunControl, RunRequest, RunTrigger, cache, lock_name, try_begin_run,
};
use crate::config::Mode;
use crate::error::{Error, Result};
use crate::features::{Given, Report, ReportCompleteness};
use crate::home::FileLockGuard;
use crate::model::{Failure, Model, ProgressState, Stage};
use crate::pull::{Pull, PullVersion};
use crate::store::{FeatureHistory, ResultQuality, ResultSummary, StoredResult, StoredRunFailure};
use crate::text;

/// The greatest age of a stored copy that a run uses after it has waited in the queue. With an
/// older one, it fetches again.
const MAX_AGE_AFTER_QUEUE: SignedDuration = SignedDuration::from_secs(60);

impl FeatureRunner {
    /// Takes a job through the queue, runs it and reports its end. `held_lock` is the run's lock,
    /// which an automatic job takes only when its turn comes.
    pub(super) async fn execute(
        self: Arc<Self>,
        mut job: RunRequest,
        mut held_lock: Option<FileLockGuard>,
        mut control: watch::Receiver<RunControl>,
    ) {
        let name = lock_name(&job.target.key(), job.feature.id());
        let mut slot = None;
        if held_lock.is_none() {
            slot = self.wait_in_queue(&mut job, &name, &mut control).await;
            if let Some(settings) = job.host.current_settings(&job).await {
                job.settings = settings;
                match try_begin_run(&self.home.lock(&name)) {
                    Ok(lock) => held_lock = lock,
                    Err(error) => tracing::warn!("An automatic run could not start: {error}"),
                }
            }
        }
        let save_error = if held_lock.is_some() {
            self.run_and_record(&job, &mut control).await.err()
        } else {
            None
        };

        let _deciding = self.deciding.lock().await;
        let has_run = held_lock.is_some();
        if let Some(lock) = held_lock {
            lock.finish();
        }
        let mut missed_request = None;
        self.active.send_modify(|active| {
            missed_request = active.remove(&name).and_then(|run| run.missed_request.lock().take())
        });
        drop(slot);
        // Another process got there first, and our client will hear from that one.
        if !has_run && self.is_pending(&job.target, job.feature.id()) {
            return self.follow(&job);
        }
        let output = self.output(&job).await;
        let failure = save_error.or(output.as_ref().err().cloned());
        let output = output.unwrap_or_else(|_| {
            AiOutput::new(
                &job,
                &FeatureHistory::default(),
                Report::default(),
                false,
                Timestamp::now(),
            )
        });
        let output = match failure {
            Some(error) => output.failed(error.to_string()),
            None => output,
        };
        // A request that came during the run is made again if the result is stale. One from a sync
        // always is, since it names a head and the cache can tell whether that is new.
        let is_due =
            |job: &RunRequest| output.stale || matches!(job.trigger, RunTrigger::Synced(_));
        let is_shutting_down = *control.borrow() == RunControl::ShutDown;
        if let Some(job) = missed_request
            && is_due(&job)
            && !is_shutting_down
        {
            self.request_later(job);
        }
        job.host.finished(&job, output).await;
    }

    /// Waits for a slot, unless someone takes the run over or stops it.
    async fn wait_in_queue(
        &self,
        job: &mut RunRequest,
        name: &str,
        control: &mut watch::Receiver<RunControl>,
    ) -> Option<SlotTicket> {
        let ticket = self.slots.ticket();
        if ticket.is_waiting() {
            job.report_progress("Queued", ProgressState::Waiting);
        }
        tokio::select! {
            () = ticket.wait_for_slot() => {}
            _ = control.wait_for(|state| *state != RunControl::Wait) => {}
        }
        // Leaving the queue is the same step as being taken over, so only one of them happens.
        if let Some(active) = self.active.borrow().get(name) {
            active.leave_queue(&job.trigger);
        }
        let now = Timestamp::now();
        match &*control.borrow() {
            RunControl::Go(trigger) if !trigger.is_automatic() => {
                job.trigger = trigger.clone();
                job.since = now;
            }
            _ => job.since = job.since.max(now - MAX_AGE_AFTER_QUEUE),
        }
        job.trigger.is_automatic().then_some(ticket)
    }

    async fn run_and_record(
        &self,
        job: &RunRequest,
        control: &mut watch::Receiver<RunControl>,
    ) -> Result<()> {
        let timeout = job.timeout();
        let deadline = Instant::now() + timeout;
        let mut entry = RunLogEntry::of_run(job);
        let host = Arc::clone(&job.host);
        let target = job.target.clone();
        let id = job.feature.id();
        let progress = Arc::new(move |step| host.progress(&target, id, step));
        let mut model = Model::new(&job.settings, &self.env, deadline, progress);
        let mut key = None;
        let result = tokio::select! {
            biased;
            _ = control.wait_for(|state| matches!(state, RunControl::Cancel | RunControl::ShutDown)) => {
                Err(Failure::new(Stage::Cancelled, CANCELLED))
            }
            () = tokio::time::sleep_until(deadline) => Err(timed_out(timeout)),
            result = AssertUnwindSafe(self.run(job, &mut model, &mut key, &mut entry)).catch_unwind() => {
                result.unwrap_or_else(|_| Err(Failure::new(Stage::Feature, Error::internal("the feature panicked").to_string())))
            }
        };
        let is_shutting_down = *control.borrow() == RunControl::ShutDown;
        let saved = match &result {
            Ok(report) => self.save(job, key.unwrap_or_default(), report).await,
            // A shutdown says nothing of these inputs, so no failure is stored that would keep an
            // automatic run from starting again.
            Err(_) if is_shutting_down => Ok(()),
            Err(failure) => self.save_failure(job, key, failure).await,
        };
        entry.finish(&model, &result, &self.home, &self.env).await;
        saved
    }

    /// Fetches the inputs and runs the feature, unless a stored result can be reused. Sets `key` as
    /// soon as the inputs are known, since a deadline can end this at any point.
    async fn run(
        &self,
        job: &RunRequest,
        model: &mut Model,
        key: &mut Option<PullVersion>,
        entry: &mut RunLogEntry,
    ) -> Result<Report, Failure> {
        let no_input = |error: Error| Failure::new(Stage::Input, error.to_string());
        job.report_progress("Started", ProgressState::Running);
        let (snapshot, fetch_error) = job.host.fetch_snapshot(job).await.map_err(no_input)?;
        let key = key.insert(job.key(&snapshot.version));
        entry.note_inputs(&snapshot.pull, key);
        let age_warning = fetch_error.map(|error| age_warning(&snapshot.pull, &error));
        let history =
            self.store.feature_history(&job.target, job.feature.id()).await.map_err(no_input)?;
        if let Some(report) = cache::reusable(&history, key, job)
            .and_then(|result| Report::deserialize(&result.content).ok())
        {
            return Ok(Report {
                log_line: "the inputs are those of a stored result, which was kept".into(),
                age_warning,
                ..report
            });
        }
        if job.trigger.is_automatic()
            && let Some(failure) = history.failure
            && failure.covers == *key
        {
            return Err(Failure::new(Stage::Input, failure.message));
        }
        let (workspace, inputs) = job.host.prepare(job, &snapshot).await.map_err(no_input)?;
        if job.settings.mode == Mode::Agent {
            model.give_tools(workspace, job.feature.tools());
        }
        let given = Given { pull: &snapshot.pull, model, inputs };
        let report = job.feature.run(given).await?;
        Ok(Report { age_warning, ..report })
    }

    async fn save(&self, job: &RunRequest, covers: PullVersion, report: &Report) -> Result<()> {
        if let ReportCompleteness::Partial(failure) = &report.outcome
            && !job.host.builds_on_earlier_results(job)
        {
            let results = self.store.feature_history(&job.target, job.feature.id()).await?.results;
            // A partial report must not replace a whole one for the same inputs.
            if results.iter().any(|result| {
                result.brief.covers == covers && result.brief.quality == ResultQuality::Whole
            }) {
                return self.save_failure(job, Some(covers), failure).await;
            }
        }
        let quality = match report.outcome {
            ReportCompleteness::Whole => ResultQuality::Whole,
            ReportCompleteness::Partial(_) => ResultQuality::Partial,
            ReportCompleteness::Insufficient(_) => ResultQuality::InsufficientInput,
        };
        let brief = ResultSummary { covers, quality, text: text::excerpt(&report.brief, 40) };
        let content = serde_json::to_value(report).map_err(Error::internal)?;
        self.store
            .save_result(
                &job.target,
                job.feature.id(),
                StoredResult { brief, updated_at: Timestamp::now(), content },
            )
            .await?;
        job.host.remove_superseded_results(job).await
    }

    async fn save_failure(
        &self,
        job: &RunRequest,
        key: Option<PullVersion>,
        failure: &Failure,
    ) -> Result<()> {
        let history = self.store.feature_history(&job.target, job.feature.id()).await?;
        let stored_key = job.current_key(&history);
        let covers = key.or(stored_key).unwrap_or_default();
        // A cancelled rerun is not recorded, since the earlier result still holds.
        if failure.stage == Stage::Cancelled
            && history.results.iter().any(|result| result.brief.covers == covers)
        {
            return Ok(());
        }
        let message = self.env.mask_secrets(&failure.message);
        self.store
            .save_failure(&job.target, job.feature.id(), StoredRunFailure { covers, message })
            .await
    }
}

pub fn timed_out(timeout: Duration) -> Failure {
    let message = format!(
        "The run took more than {} s; run it again, or raise its TimeoutSeconds.",
        timeout.as_secs()
    );
    Failure::new(Stage::Timeout, message)
}

/// The warning for a run that read the stored copy because the fetch failed with `error`.
pub fn age_warning(pull: &Pull, error: &Error) -> String {
    let at = pull.fetched_at.strftime("%F %R UTC");
    let age = text::age(pull.fetched_at, Timestamp::now());
    format!(
        "This run read the stored copy, fetched {age} ago at {at}, and may miss what came since. {error}"
    )
}
