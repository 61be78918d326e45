//! The outbox as clients use it: adding to it, listing it, retrying it and taking from it.

use std::collections::HashSet;

use futures_util::future::join_all;
use jiff::Timestamp;
use serde::Serialize;

use super::courier::TriedItem;
use super::doubt::time_until_certain;
use crate::app::App;
use crate::error::{Error, ErrorKind, Result};
use crate::home::FileLockGuard;
use crate::pull::{DeliveryState, GithubWrite, OutboxLane, OutgoingWrite, Target, WriteBasis};

/// One lane of one pull request's outbox.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct OutboxQueue {
    pub target: Target,
    pub lane: OutboxLane,
}

/// The right to deliver a queue's items, which one task of one process has at a time.
pub struct LockedQueue {
    pub queue: OutboxQueue,
    _held: FileLockGuard,
}

#[derive(Debug, Serialize)]
pub struct WriteReply {
    /// GitHub has it.
    pub okay: bool,
    state: DeliveryState,
    pub url: String,
    pub message: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct OutboxItem {
    id: String,
    pub target: Target,
    kind: &'static str,
    summary: String,
    body: String,
    state: DeliveryState,
    message: String,
    created_at: Timestamp,
}

#[derive(Debug, Serialize)]
pub struct CancelOutcome {
    okay: bool,
    message: &'static str,
    body: String,
}

impl App {
    /// What waits or was stopped.
    pub async fn outbox(&self) -> Result<Vec<OutboxItem>> {
        let items = self.store.unsent().await?.into_iter().filter(OutgoingWrite::is_shown);
        Ok(items
            .filter_map(|item| Some(OutboxItem::new(self.target_of_key(&item.target)?, item)))
            .collect())
    }

    /// Tries everything that waits. Returns whether anything still does.
    pub async fn retry_outbox(&self) -> Result<bool> {
        let retry = async |queue: OutboxQueue| {
            self.deliver_patiently(self.lock_queue(&queue).await?, Timestamp::now(), None).await
        };
        let outcomes = join_all(self.waiting_queues().await?.into_iter().map(retry)).await;
        let tried = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(tried.iter().flatten().any(|one| one.item.is_waiting()))
    }

    pub async fn cancel_outgoing(&self, id: &str) -> Result<CancelOutcome> {
        let too_late = CancelOutcome {
            okay: false,
            message: "It is no longer in the outbox: GitHub has it, unless you took it back before.",
            body: String::new(),
        };
        let find = async || {
            let unsent = self.store.unsent().await?;
            Ok::<_, Error>(unsent.into_iter().find(|item| item.id.to_string() == id))
        };
        let Some(queue) = find().await?.and_then(|item| self.queue_of(&item)) else {
            return Ok(too_late);
        };
        let locked = self.lock_queue(&queue).await?;
        // It may have gone while we waited for the lock.
        let Some(mut item) = find().await? else { return Ok(too_late) };
        let body = item.write.body().to_owned();
        let taken = |message| CancelOutcome { okay: true, message, body };
        if item.state == DeliveryState::Stopped {
            self.store.remove_outgoing(item.id).await?;
            self.tell_all(&queue.target).await?;
            return Ok(taken("Taken back."));
        }
        item.state = DeliveryState::Withdrawing;
        item.refusal = None;
        self.store.save_outgoing(&item).await?;
        Ok(
            match self.outcome_of(locked, item.id, Timestamp::now()).await?.map(|it| it.item.state)
            {
                Some(DeliveryState::Sent) => too_late,
                Some(DeliveryState::Withdrawing) => taken(
                    "It will not be sent again. It goes once GitHub can be asked what it has.",
                ),
                _ => taken("Taken back."),
            },
        )
    }

    pub(in crate::app) async fn lock_queue(&self, queue: &OutboxQueue) -> Result<LockedQueue> {
        let name = format!("outbox {:?} {}", queue.lane, queue.target.key());
        let held = self.home.lock(&name).take().await?;
        Ok(LockedQueue { queue: queue.clone(), _held: held })
    }

    pub(super) async fn waiting_queues(&self) -> Result<HashSet<OutboxQueue>> {
        let waiting = self.store.unsent().await?.into_iter().filter(OutgoingWrite::is_waiting);
        Ok(waiting.filter_map(|item| self.queue_of(&item)).collect())
    }

    /// The items of a queue that wait, oldest first.
    pub(super) async fn waiting_in(&self, queue: &OutboxQueue) -> Result<Vec<OutgoingWrite>> {
        let mut items = self.store.outbox_of(&queue.target).await?;
        items.retain(|item| item.is_waiting() && OutboxLane::of(&item.write) == queue.lane);
        Ok(items)
    }

    fn queue_of(&self, item: &OutgoingWrite) -> Option<OutboxQueue> {
        Some(OutboxQueue {
            target: self.target_of_key(&item.target)?,
            lane: OutboxLane::of(&item.write),
        })
    }

    /// Queues any write but a review, and tries it. Asking again for one that waits only tries it again.
    pub(super) async fn send(&self, target: &Target, write: GithubWrite) -> Result<WriteReply> {
        let queue = OutboxQueue { target: target.clone(), lane: OutboxLane::of(&write) };
        let stored = self.snapshot(target).await;
        let locked = self.lock_queue(&queue).await?;
        let waiting = self.waiting_in(&queue).await?;
        // A later change to the same post would make this one news again.
        let last_alike = waiting.iter().rfind(|item| match write.changed_post() {
            Some(post) => item.write.changed_post() == Some(post),
            None => item.write.is_same_as(&write),
        });
        let repeated = last_alike
            .filter(|item| item.state == DeliveryState::Queued && item.write.is_same_as(&write));
        let id = match repeated {
            Some(item) => item.id,
            None => {
                // A write that went out while we waited for the lock is in the stored copy by now.
                let stored = self.stored(target).await?.or(stored.ok());
                // A comment can be written with no network on a pull request that was never fetched.
                let basis = stored.map(|stored| WriteBasis::of(&write, &stored.pull, &waiting));
                let item = self.store.enqueue(target, write, basis.unwrap_or_default(), Vec::new());
                item.await?.map_or(0, |item| item.id)
            }
        };
        self.deliver_and_report(locked, id, Timestamp::now()).await
    }

    /// Delivers an item for a client that waits for the outcome. A fetch from `since` on is fresh enough.
    pub(in crate::app) async fn deliver_and_report(
        &self,
        locked: LockedQueue,
        id: i64,
        since: Timestamp,
    ) -> Result<WriteReply> {
        let taken_back =
            || Error::new(ErrorKind::Refused, "It was taken back meanwhile", "send it again");
        let TriedItem { item, url, .. } =
            self.outcome_of(locked, id, since).await?.ok_or_else(taken_back)?;
        if item.state == DeliveryState::Stopped {
            let (cause, hint) = item
                .message
                .trim_end_matches('.')
                .rsplit_once("; ")
                .unwrap_or((&item.message, "try again"));
            return Err(Error::new(ErrorKind::Refused, cause, hint));
        }
        let reply = WriteReply::of(&item);
        Ok(if url.is_empty() { reply } else { WriteReply { url, ..reply } })
    }

    /// Tries one item. `None` if somebody else has taken it back.
    async fn outcome_of(
        &self,
        locked: LockedQueue,
        id: i64,
        since: Timestamp,
    ) -> Result<Option<TriedItem>> {
        let target = locked.queue.target.clone();
        let tried = self.deliver_patiently(locked, since, Some(id)).await?;
        if let Some(own) = tried.into_iter().find(|one| one.item.id == id) {
            return Ok(Some(own));
        }
        // Another task has seen to it while we waited.
        let items = self.store.outbox_of(&target).await?;
        Ok(items.into_iter().find(|item| item.id == id).map(TriedItem::of))
    }

    /// Delivers, and if it is too early to tell what came of an earlier try, waits and delivers again.
    /// The lock is free meanwhile, so that nothing else waits too.
    async fn deliver_patiently(
        &self,
        locked: LockedQueue,
        since: Timestamp,
        awaited: Option<i64>,
    ) -> Result<Vec<TriedItem>> {
        let tried = self.deliver(&locked, since, awaited).await?;
        let is_over =
            tried.iter().any(|one| Some(one.item.id) == awaited && !one.item.is_waiting());
        let too_early = tried.iter().filter(|one| one.was_too_early && !is_over);
        let Some(wait) = too_early.map(|one| time_until_certain(&one.item)).max() else {
            return Ok(tried);
        };
        let queue = locked.queue.clone();
        drop(locked);
        tokio::time::sleep(wait).await;
        self.deliver(&self.lock_queue(&queue).await?, Timestamp::now(), awaited).await
    }
}

impl WriteReply {
    pub(super) fn of(item: &OutgoingWrite) -> Self {
        let url = if let GithubWrite::Review(order) = &item.write {
            order.url.clone()
        } else {
            String::new()
        };
        Self {
            okay: item.state == DeliveryState::Sent,
            state: item.state,
            url,
            message: item.message.clone(),
        }
    }
}

impl OutboxItem {
    fn new(target: Target, item: OutgoingWrite) -> Self {
        let OutgoingWrite { id, state, message, write, created_at, .. } = item;
        Self {
            id: id.to_string(),
            target,
            kind: write.kind(),
            summary: write.summary(),
            body: write.body().into(),
            state,
            message,
            created_at,
        }
    }
}
