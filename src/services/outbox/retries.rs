//! Trying the outbox again without being asked: with backoff while anything waits, and never otherwise.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::Outbox;
use super::queue::OutboxQueue;
use super::simple_delivery::url_if_seen;
use super::update::is_next_change_seen;
use crate::error::Result;
use crate::http;
use crate::pull::{Pull, Target};
use crate::services::background::in_background;
use crate::services::client::Client;
use crate::services::events::{Event, EventStream};

pub const FIRST_RETRY: Duration = Duration::from_secs(5);

/// The wait before trying another process's queue. It is longer than that process's own.
const ADOPTED_RETRY: Duration = Duration::from_secs(10);

/// When each queue is next tried. A queue has one task at most, however often it is asked for.
#[derive(Default)]
pub struct RetrySchedules {
    schedules: Mutex<HashMap<OutboxQueue, RetrySchedule>>,
    changed: Notify,
}

#[derive(Default)]
struct RetrySchedule {
    due: Option<Instant>,
    is_running: bool,
    /// The number of attempts in a row after which something still waited.
    failures: u32,
}

impl RetrySchedules {
    /// Schedules an attempt at `queue` after `delay`, unless one is due sooner.
    pub fn schedule(&self, queue: &OutboxQueue, delay: Duration) {
        self.schedules.lock().entry(queue.clone()).or_default().run_within(delay);
        self.changed.notify_one();
    }

    fn schedule_unless_known(&self, queue: OutboxQueue, delay: Duration) {
        if let Entry::Vacant(entry) = self.schedules.lock().entry(queue) {
            entry.insert(RetrySchedule::default()).run_within(delay);
            self.changed.notify_one();
        }
    }

    /// Marks the queues that are due as running. Returns them, and the time at which the next of
    /// the others is due.
    fn take_due(&self) -> (Vec<OutboxQueue>, Option<Instant>) {
        let mut schedules = self.schedules.lock();
        let mut started = Vec::new();
        for (queue, schedule) in schedules.iter_mut().filter(|(_, schedule)| !schedule.is_running) {
            if schedule.due.take_if(|due| *due <= Instant::now()).is_some() {
                schedule.is_running = true;
                started.push(queue.clone());
            }
        }
        let idle = schedules.values().filter(|schedule| !schedule.is_running);
        (started, idle.filter_map(|schedule| schedule.due).min())
    }

    fn finish(&self, queue: &OutboxQueue, is_any_left: bool) {
        let mut schedules = self.schedules.lock();
        let schedule = schedules.entry(queue.clone()).or_default();
        schedule.is_running = false;
        if is_any_left {
            schedule.run_within(http::backoff(FIRST_RETRY, schedule.failures));
            schedule.failures += 1;
        } else if schedule.due.is_none() {
            schedules.remove(queue);
        }
        self.changed.notify_one();
    }
}

impl RetrySchedule {
    fn run_within(&mut self, delay: Duration) {
        let latest = Instant::now() + delay;
        self.due = Some(self.due.map_or(latest, |due| due.min(latest)));
    }
}

impl Outbox {
    /// Schedules an immediate attempt at every queue that has waiting items, and does not wait for
    /// it.
    pub async fn retry_all_soon(&self) -> Result<()> {
        for queue in self.waiting_queues().await? {
            self.retries.schedule(&queue, Duration::ZERO);
        }
        Ok(())
    }

    /// Has each write in doubt that a new copy of the pull request shows taken off its queue at
    /// once, before a later copy replaces that one.
    pub async fn settle_seen_writes(&self, target: &Target, pull: &Pull) -> Result<()> {
        for item in self.store.outbox_of(target).await? {
            let is_seen = url_if_seen(&item, pull).is_some() || is_next_change_seen(&item, pull);
            if item.is_waiting() && is_seen {
                let queue = OutboxQueue::of(target, &item.write);
                self.retries.schedule(&queue, Duration::ZERO);
            }
        }
        Ok(())
    }

    /// Schedules each queue that another process has left waiting, since that process may end
    /// before GitHub is back.
    async fn adopt_queues_of_others(&self, mut events: EventStream) -> Result<()> {
        while let Some(event) = events.next().await {
            if matches!(event, Event::OutboxUpdated { .. } | Event::EventsMissed {}) {
                let waiting =
                    self.waiting_queues().await.inspect_err(|why| tracing::warn!("{why}"));
                for queue in waiting.into_iter().flatten() {
                    self.retries.schedule_unless_known(queue, ADOPTED_RETRY);
                }
            }
        }
        Ok(())
    }

    pub fn retry_in_background(self: &Arc<Self>) {
        let events = self.events.subscribe(&Client::connect());
        in_background(self, |outbox| async move { outbox.adopt_queues_of_others(events).await });
        in_background(self, |outbox| async move { outbox.retry_all_soon().await });
        in_background(self, |outbox| async move {
            loop {
                let (due, next) = outbox.retries.take_due();
                for queue in due {
                    in_background(&outbox, |outbox| async move { outbox.retry_queue(queue).await });
                }
                let wait = next.map_or(Duration::MAX, |next| next - Instant::now());
                tokio::time::timeout(wait, outbox.retries.changed.notified()).await.ok();
            }
        });
    }

    async fn retry_queue(&self, queue: OutboxQueue) -> Result<()> {
        let attempt = async {
            let locked = self.lock_queue(&queue).await?;
            self.deliver(&locked, Timestamp::now(), None).await
        };
        let tried = attempt.await;
        let is_done = tried
            .as_ref()
            .is_ok_and(|tried| tried.iter().all(|attempted| !attempted.item.is_waiting()));
        self.retries.finish(&queue, !is_done);
        tried.map(drop)
    }
}
