//! The outbox as clients use it: adding to it, listing it, retrying it and taking from it.

mod attempt;
mod doubt;
mod draft_notes;
pub mod item;
pub mod marks;
pub mod merge;
pub mod queue;
mod retries;
mod review_delivery;
mod simple_delivery;
pub mod submission;
pub mod submit;
pub mod update;
mod warnings;
mod worker;
mod writes;

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use attempt::TriedItem;
use doubt::time_until_certain;
use futures_util::future::join_all;
use item::{OutboxItem, WriteReply};
use jiff::Timestamp;
use queue::{LockedQueue, OutboxQueue};
use retries::RetrySchedules;
use schemars::JsonSchema;
use serde::Serialize;

use super::base::ServiceBase;
use super::config::LiveConfig;
use super::drafts::Drafts;
use super::events::Events;
use super::list::PullList;
use super::locks::NamedLocks;
use super::pulls::Pulls;
use super::remotes::Remotes;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{
    DeliveryState, DiffVersion, GithubWrite, OutboxLane, OutgoingWrite, QueuedReview, Target,
    WriteBasis, WriteKind,
};
use crate::store::{DiffQuery, Store};

/// The service that records each write to GitHub, and delivers it exactly once.
pub struct Outbox {
    store: Store,
    locks: NamedLocks,
    events: Arc<Events>,
    config: Arc<LiveConfig>,
    remotes: Arc<Remotes>,
    pulls: Arc<Pulls>,
    drafts: Arc<Drafts>,
    list: Arc<PullList>,
    publications: Arc<dyn PublicationSource>,
    retries: RetrySchedules,
}

/// The source of publications: reviews that a model wrote and the user published.
#[async_trait]
pub trait PublicationSource: Send + Sync {
    /// A digest of what the report says now. A waiting publication is stopped if it has changed.
    async fn report_digest(&self, target: &Target) -> Result<Option<String>>;

    /// Whether a new report is being made. A waiting approval is then stopped.
    fn is_run_again(&self, target: &Target) -> bool;

    /// Records that GitHub has the publication. It is called by whichever attempt delivered it.
    async fn note_published(&self, target: &Target, review: &QueuedReview) -> Result<()>;
}

/// The outcome of taking a write back from the outbox.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CancelOutcome {
    /// Whether the write was taken back. False if GitHub had it already, or it is not in the
    /// outbox.
    okay: bool,
    /// A sentence that says what happened, ready to show.
    message: &'static str,
    /// The text that was taken back, or empty.
    body: String,
}

impl Outbox {
    pub fn new(
        base: &ServiceBase,
        remotes: &Arc<Remotes>,
        pulls: &Arc<Pulls>,
        drafts: &Arc<Drafts>,
        list: &Arc<PullList>,
        publications: Arc<dyn PublicationSource>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: base.store.clone(),
            locks: base.locks.clone(),
            events: Arc::clone(&base.events),
            config: Arc::clone(&base.config),
            remotes: Arc::clone(remotes),
            pulls: Arc::clone(pulls),
            drafts: Arc::clone(drafts),
            list: Arc::clone(list),
            publications,
            retries: RetrySchedules::default(),
        })
    }

    /// The items that wait or were stopped, as clients are shown them.
    pub async fn items(&self) -> Result<Vec<OutboxItem>> {
        let items = self.store.unsent().await?.into_iter().filter(OutgoingWrite::is_shown);
        Ok(items
            .filter_map(|item| {
                Some(OutboxItem::new(&self.config.target_of_key(&item.target)?, item))
            })
            .collect())
    }

    /// Tries everything that waits. Returns whether anything still does.
    pub async fn retry_all(&self) -> Result<bool> {
        let retry = async |queue: OutboxQueue| {
            let locked = self.lock_queue(&queue).await?;
            self.deliver_and_recheck(locked, Timestamp::now(), None).await
        };
        let outcomes = join_all(self.waiting_queues().await?.into_iter().map(retry)).await;
        let tried = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(tried.iter().flatten().any(|attempted| attempted.item.is_waiting()))
    }

    pub async fn cancel(&self, id: &str) -> Result<CancelOutcome> {
        let too_late = CancelOutcome {
            okay: false,
            message: "It is no longer in the outbox: GitHub has it, unless you took it back before.",
            body: String::new(),
        };
        let find_item = async || {
            let unsent = self.store.unsent().await?;
            Ok::<_, Error>(unsent.into_iter().find(|item| item.id.to_string() == id))
        };
        let Some(queue) = find_item().await?.and_then(|item| self.queue_of(&item)) else {
            return Ok(too_late);
        };
        let locked = self.lock_queue(&queue).await?;
        // The item may have been sent or taken back while we waited for the lock.
        let Some(mut item) = find_item().await? else { return Ok(too_late) };
        let body = item.write.body().to_owned();
        let taken = |message| CancelOutcome { okay: true, message, body };
        if item.state == DeliveryState::Stopped {
            self.store.remove_outgoing(item.id).await?;
            self.pulls.announce_reviewer_change(&queue.target, None).await?;
            return Ok(taken("Taken back."));
        }
        item.state = DeliveryState::Withdrawing;
        item.refusal = None;
        self.store.save_outgoing(&item).await?;
        let tried = self.deliver_item(locked, item.id, Timestamp::now()).await?;
        Ok(match tried.map(|tried| tried.item.state) {
            Some(DeliveryState::Sent) => too_late,
            Some(DeliveryState::Withdrawing) => {
                taken("It will not be sent again. It goes once GitHub can be asked what it has.")
            }
            _ => taken("Taken back."),
        })
    }

    pub async fn lock_queue(&self, queue: &OutboxQueue) -> Result<LockedQueue> {
        LockedQueue::take(&self.locks, queue).await
    }

    pub async fn waiting_queues(&self) -> Result<HashSet<OutboxQueue>> {
        let waiting = self.store.unsent().await?.into_iter().filter(OutgoingWrite::is_waiting);
        Ok(waiting.filter_map(|item| self.queue_of(&item)).collect())
    }

    /// The items of a queue that wait, oldest first.
    pub async fn waiting_in(&self, queue: &OutboxQueue) -> Result<Vec<OutgoingWrite>> {
        let mut items = self.store.outbox_of(&queue.target).await?;
        items.retain(|item| item.is_waiting() && OutboxLane::of(&item.write) == queue.lane);
        Ok(items)
    }

    /// The diff that the user read before writing `review`, if it is still kept.
    async fn diff_read_for(
        &self,
        target: &Target,
        review: &QueuedReview,
    ) -> Result<Option<DiffVersion>> {
        let query = DiffQuery {
            head_sha: Some(review.head_sha.clone()),
            diff_id: Some(review.diff_id.clone()),
            review: None,
        };
        self.store.seen_diff(target, query).await
    }

    fn queue_of(&self, item: &OutgoingWrite) -> Option<OutboxQueue> {
        Some(OutboxQueue {
            target: self.config.target_of_key(&item.target)?,
            lane: OutboxLane::of(&item.write),
        })
    }

    /// Queues any write but a review, and tries it. Asking again for one that waits only tries it again.
    pub async fn send(&self, target: &Target, write: GithubWrite) -> Result<WriteReply> {
        let queue = OutboxQueue::of(target, &write);
        let stored = self.pulls.snapshot(target).await;
        let locked = self.lock_queue(&queue).await?;
        let waiting = self.waiting_in(&queue).await?;
        // Only the last change to a thing can be repeated. After another change, this one is needed again.
        let last_alike = waiting.iter().rfind(|item| match write.changed_post() {
            Some(post) => item.write.changed_post() == Some(post),
            None => WriteKind::from(&item.write) == WriteKind::from(&write),
        });
        let repeated = last_alike
            .filter(|item| item.state == DeliveryState::Queued && item.write.is_same_as(&write));
        let id = match repeated {
            Some(item) => item.id,
            None => {
                // A write that went out while we waited for the lock is in the stored copy by now.
                let stored = self.pulls.stored(target).await?.or(stored.ok());
                // A comment can be written with no network on a pull request that was never fetched.
                let basis = stored.map(|stored| WriteBasis::of(&write, &stored.pull, &waiting));
                let item = self.store.enqueue(target, write, basis.unwrap_or_default(), Vec::new());
                item.await?.map_or(0, |item| item.id)
            }
        };
        self.deliver_and_report(locked, id, Timestamp::now()).await
    }

    /// Delivers the item `id` for a client that waits for the outcome. A fetch made at `since` or
    /// later is recent enough to be reused.
    pub async fn deliver_and_report(
        &self,
        locked: LockedQueue,
        id: i64,
        since: Timestamp,
    ) -> Result<WriteReply> {
        let taken_back =
            || Error::new(ErrorKind::Refused, "It was taken back meanwhile", "send it again");
        let TriedItem { item, url, .. } =
            self.deliver_item(locked, id, since).await?.ok_or_else(taken_back)?;
        if item.state == DeliveryState::Stopped {
            return Err(Error::from_sentence(ErrorKind::Refused, &item.message));
        }
        let reply = WriteReply::of(&item);
        Ok(if url.is_empty() { reply } else { WriteReply { url, ..reply } })
    }

    /// Tries the item `id`, and returns it as it is afterwards. `None` if somebody else has taken
    /// it back.
    async fn deliver_item(
        &self,
        locked: LockedQueue,
        id: i64,
        since: Timestamp,
    ) -> Result<Option<TriedItem>> {
        let target = locked.queue.target.clone();
        let tried = self.deliver_and_recheck(locked, since, Some(id)).await?;
        if let Some(own) = tried.into_iter().find(|attempted| attempted.item.id == id) {
            return Ok(Some(own));
        }
        // Another task has tried the item while we waited.
        let items = self.store.outbox_of(&target).await?;
        Ok(items.into_iter().find(|item| item.id == id).map(TriedItem::of))
    }

    /// Delivers the queue. If it is too early to tell what came of an earlier attempt, waits and
    /// delivers again. The lock is released during the wait, so that other tasks are not held up.
    async fn deliver_and_recheck(
        &self,
        locked: LockedQueue,
        since: Timestamp,
        awaited: Option<i64>,
    ) -> Result<Vec<TriedItem>> {
        let tried = self.deliver(&locked, since, awaited).await?;
        let is_awaited_done = tried
            .iter()
            .any(|attempted| Some(attempted.item.id) == awaited && !attempted.item.is_waiting());
        let too_early =
            tried.iter().filter(|attempted| attempted.was_too_early && !is_awaited_done);
        let Some(wait) = too_early.map(|attempted| time_until_certain(&attempted.item)).max()
        else {
            return Ok(tried);
        };
        let queue = locked.queue.clone();
        drop(locked);
        tokio::time::sleep(wait).await;
        let locked = self.lock_queue(&queue).await?;
        self.deliver(&locked, Timestamp::now(), awaited).await
    }
}
