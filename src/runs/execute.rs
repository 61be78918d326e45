//! One run, from the queue to its notification.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::Instant;

use super::call_log::CallLogEntry;
use super::output::CANCELLED;
use super::slots::SlotTicket;
use super::{AiOutput, FeatureRunner, RunControl, RunRequest, RunTrigger, cache, lock_name, take};
use crate::config::Mode;
use crate::error::{Error, Result};
use crate::features::{Given, Report, ReportCompleteness};
use crate::home::FileLockGuard;
use crate::model::{Failure, Model, ProgressState, Stage};
use crate::pull::{Pull, PullVersion};
use crate::store::{FeatureHistory, ResultQuality, ResultSummary, StoredFailure, StoredResult};
use crate::text;

/// A run that has waited in the queue fetches again if the stored copy is older than this.
const FRESH_ENOUGH: SignedDuration = SignedDuration::from_secs(60);

impl FeatureRunner {
    pub(super) async fn conduct(
        self: Arc<Self>,
        mut job: RunRequest,
        mut held: Option<FileLockGuard>,
        mut orders: watch::Receiver<RunControl>,
    ) {
        let name = lock_name(&job.target.key(), job.feature.id());
        let mut slot = None;
        if held.is_none() {
            slot = self.queue(&mut job, &name, &mut orders).await;
            if let Some(settings) = job.host.settings_now(&job).await {
                job.settings = settings;
                match take(&self.home.lock(&name)) {
                    Ok(lock) => held = lock,
                    Err(error) => tracing::warn!("An automatic run could not start: {error}"),
                }
            }
        }
        let unsaved =
            if held.is_some() { self.run_and_record(&job, &mut orders).await.err() } else { None };

        let _deciding = self.deciding.lock().await;
        let has_run = held.map(FileLockGuard::finish).is_some();
        let mut missed = None;
        self.active.send_modify(|active| {
            missed = active.remove(&name).and_then(|run| run.missed.lock().take())
        });
        drop(slot);
        // Another process got there first, and our client will hear from that one.
        if !has_run && self.is_pending(&job.target, job.feature.id()) {
            return self.follow(&job);
        }
        let output = self.output(&job).await;
        let failure = unsaved.or(output.as_ref().err().cloned());
        let output = output.unwrap_or_else(|_| {
            AiOutput::new(
                &job,
                &FeatureHistory::default(),
                Report::default(),
                false,
                Timestamp::now(),
            )
        });
        let output =
            failure.into_iter().fold(output, |output, error| output.failed(error.to_string()));
        // A sync knows its head, and the cache will say whether that is new.
        let is_due =
            |job: &RunRequest| output.stale || matches!(job.trigger, RunTrigger::Synced(_));
        if let Some(job) =
            missed.filter(|job| is_due(job) && *orders.borrow() != RunControl::ShutDown)
        {
            self.request_later(job);
        }
        job.host.finished(&job, output).await;
    }

    /// Waits for a slot, unless someone takes the run over or stops it.
    async fn queue(
        &self,
        job: &mut RunRequest,
        name: &str,
        orders: &mut watch::Receiver<RunControl>,
    ) -> Option<SlotTicket> {
        let ticket = self.slots.ticket();
        if ticket.is_waiting() {
            job.say("Queued", ProgressState::Waiting);
        }
        tokio::select! {
            () = ticket.called() => {}
            _ = orders.wait_for(|order| *order != RunControl::Wait) => {}
        }
        // Leaving the queue is the same step as being taken over, so only one of them happens.
        if let Some(active) = self.active.borrow().get(name) {
            active.leave_queue(&job.trigger);
        }
        let now = Timestamp::now();
        match &*orders.borrow() {
            RunControl::Go(trigger) if !trigger.is_automatic() => {
                (job.trigger, job.since) = (trigger.clone(), now)
            }
            _ => job.since = job.since.max(now - FRESH_ENOUGH),
        }
        job.trigger.is_automatic().then_some(ticket)
    }

    async fn run_and_record(
        &self,
        job: &RunRequest,
        orders: &mut watch::Receiver<RunControl>,
    ) -> Result<()> {
        let timeout = job.timeout();
        let deadline = Instant::now() + timeout;
        let mut entry = CallLogEntry::new(job);
        let (host, target, id) = (Arc::clone(&job.host), job.target.clone(), job.feature.id());
        let progress = Arc::new(move |step| host.progress(&target, id, step));
        let mut model = Model::new(&job.settings, &self.env, deadline, progress);
        let mut key = None;
        let ending = tokio::select! {
            biased;
            _ = orders.wait_for(|order| matches!(order, RunControl::Cancel | RunControl::ShutDown)) => {
                Err(Failure::new(Stage::Cancelled, CANCELLED))
            }
            () = tokio::time::sleep_until(deadline) => Err(timed_out(timeout)),
            ending = AssertUnwindSafe(self.run(job, &mut model, &mut key, &mut entry)).catch_unwind() => {
                ending.unwrap_or_else(|_| Err(Failure::new(Stage::Feature, Error::internal("the feature panicked").to_string())))
            }
        };
        let is_shutting_down = *orders.borrow() == RunControl::ShutDown;
        let saved = match &ending {
            Ok(report) => self.save(job, key.unwrap_or_default(), report).await,
            // That says nothing of these inputs, so an automatic run must be free to come again.
            Err(_) if is_shutting_down => Ok(()),
            Err(failure) => self.save_failure(job, key, failure).await,
        };
        let (home, text) =
            (self.home.clone(), self.env.mask_secrets(&entry.finish(&model, &ending)));
        let logged = tokio::task::spawn_blocking(move || {
            home.append_to_log(&home.call_log(), text.as_bytes())
        })
        .await;
        if let Ok(Err(error)) = logged {
            tracing::error!("{error}");
        }
        saved
    }

    /// Sets `key` as soon as the inputs are known, since a deadline can end this at any point.
    async fn run(
        &self,
        job: &RunRequest,
        model: &mut Model,
        key: &mut Option<PullVersion>,
        entry: &mut CallLogEntry,
    ) -> Result<Report, Failure> {
        let no_input = |error: Error| Failure::new(Stage::Input, error.to_string());
        job.say("Started", ProgressState::Running);
        let (snapshot, unfetched) = job.host.fresh(job).await.map_err(no_input)?;
        let key = key.insert(job.key(&snapshot.version));
        entry.note_inputs(&snapshot.pull, key);
        let age_warning = unfetched.map(|error| age_warning(&snapshot.pull, &error));
        let attempts =
            self.store.feature_history(&job.target, job.feature.id()).await.map_err(no_input)?;
        if let Some(report) = cache::reusable(&attempts, key, job)
            .and_then(|result| Report::deserialize(&result.content).ok())
        {
            return Ok(Report {
                log_line: "the inputs are those of a stored result, which was kept".into(),
                age_warning,
                ..report
            });
        }
        if let Some(failure) =
            attempts.failure.filter(|failure| job.trigger.is_automatic() && failure.covers == *key)
        {
            return Err(Failure::new(Stage::Input, failure.message));
        }
        let (workspace, inputs) = job.host.prepare(job, &snapshot).await.map_err(no_input)?;
        if job.settings.mode == Mode::Agent {
            model.give_tools(workspace, job.feature.tools());
        }
        let given = Given { pull: &snapshot.pull, model, inputs };
        job.feature.run(given).await.map(|report| Report { age_warning, ..report })
    }

    async fn save(&self, job: &RunRequest, covers: PullVersion, report: &Report) -> Result<()> {
        if let ReportCompleteness::Partial(failure) = &report.outcome
            && !job.host.builds_on_earlier_results(job)
        {
            let results = self.store.feature_history(&job.target, job.feature.id()).await?.results;
            // A report that had to do without its model is no successor to one that did not.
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
            .await
    }

    async fn save_failure(
        &self,
        job: &RunRequest,
        key: Option<PullVersion>,
        failure: &Failure,
    ) -> Result<()> {
        let attempts = self.store.feature_history(&job.target, job.feature.id()).await?;
        let stored_key = attempts.current.map(|version| job.key(&version));
        let covers = key.or(stored_key).unwrap_or_default();
        // Cancelling a second run leaves the first as good as it was.
        if failure.stage == Stage::Cancelled
            && attempts.results.iter().any(|result| result.brief.covers == covers)
        {
            return Ok(());
        }
        let message = self.env.mask_secrets(&failure.message);
        self.store
            .save_failure(&job.target, job.feature.id(), StoredFailure { covers, message })
            .await
    }
}

fn timed_out(timeout: Duration) -> Failure {
    let message = format!(
        "The run took more than {} s; run it again, or raise its TimeoutSeconds.",
        timeout.as_secs()
    );
    Failure::new(Stage::Timeout, message)
}

pub fn age_warning(pull: &Pull, error: &Error) -> String {
    let (at, age) =
        (pull.fetched_at.strftime("%F %R UTC"), text::age(pull.fetched_at, Timestamp::now()));
    format!(
        "This run read the stored copy, fetched {age} ago at {at}, and may miss what came since. {error}"
    )
}
