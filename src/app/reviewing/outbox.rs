//! The outbox as clients use it: adding to it, listing it, retrying it and taking from it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::Notify;

use crate::app::App;
use crate::error::{Error, Kind, Result};
use crate::home::Lock;
use crate::http;
use crate::pull::{Delivery, Outgoing, Target, Write};

const FIRST_RETRY: Duration = Duration::from_secs(5);

/// When the outbox is next tried without being asked.
#[derive(Default)]
pub struct Retries {
    wake: Notify,
}

impl Retries {
    pub(super) fn schedule(&self) {
        self.wake.notify_one();
    }
}

#[derive(Debug, Serialize)]
pub struct WriteReply {
    /// GitHub has it.
    pub okay: bool,
    state: Delivery,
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
    state: Delivery,
    message: String,
    created_at: Timestamp,
}

#[derive(Debug, Serialize)]
pub struct TakenBack {
    okay: bool,
    message: &'static str,
    body: String,
}

impl App {
    /// What waits or was stopped.
    pub async fn outbox(&self) -> Result<Vec<OutboxItem>> {
        let items = self
            .store
            .outbox()
            .await?
            .into_iter()
            .filter(|item| item.state != Delivery::Sent && item.is_shown());
        Ok(items
            .filter_map(|item| Some(OutboxItem::new(self.target_of_key(&item.target)?, item)))
            .collect())
    }

    /// Tries everything that waits. Returns whether anything still does.
    pub async fn retry_outbox(&self) -> Result<bool> {
        let waiting: HashSet<String> = self
            .store
            .outbox()
            .await?
            .into_iter()
            .filter(Outgoing::is_waiting)
            .map(|item| item.target)
            .collect();
        let mut is_any_left = false;
        for target in waiting.iter().filter_map(|key| self.target_of_key(key)) {
            let _held = self.outbox_lock(&target).take().await?;
            is_any_left |= self
                .deliver(&target, Timestamp::now(), None)
                .await?
                .iter()
                .any(|(item, _)| item.is_waiting());
        }
        Ok(is_any_left)
    }

    pub async fn cancel_outgoing(&self, id: &str) -> Result<TakenBack> {
        let too_late = TakenBack {
            okay: false,
            message: "It is no longer in the outbox: GitHub has it, unless you took it back before.",
            body: String::new(),
        };
        let find = async || {
            Ok::<_, Error>(
                self.store
                    .outbox()
                    .await?
                    .into_iter()
                    .find(|item| item.id.to_string() == id && item.state != Delivery::Sent),
            )
        };
        let Some(target) = find().await?.and_then(|item| self.target_of_key(&item.target)) else {
            return Ok(too_late);
        };
        let _held = self.outbox_lock(&target).take().await?;
        // It may have gone while we waited for the lock.
        let Some(mut item) = find().await? else { return Ok(too_late) };
        let taken = |message| TakenBack { okay: true, message, body: item.write.body().into() };
        let (done, waits) = (
            taken("Taken back."),
            taken("It will not be sent again. It goes once GitHub can be asked what it has."),
        );
        if item.state == Delivery::Stopped {
            self.store.remove_outgoing(item.id).await?;
            return self.tell_all(&target).await.map(|()| done);
        }
        (item.state, item.refusal) = (Delivery::Withdrawing, None);
        self.store.save_outgoing(&item).await?;
        Ok(match self.try_item(&target, item, Timestamp::now(), false).await?.0.state {
            Delivery::Sent => too_late,
            Delivery::Withdrawing => waits,
            _ => done,
        })
    }

    /// Tries everything that waits, behind the reply.
    pub(in crate::app) fn retry_soon(self: &Arc<Self>) {
        self.in_background(|app| async move { app.retry_outbox().await.map(drop) });
    }

    /// Retries with backoff while anything waits, and sleeps while nothing does.
    pub(in crate::app) fn retry_in_background(self: &Arc<Self>) {
        self.in_background(|app| async move {
            let mut attempt = 0;
            loop {
                let tried =
                    app.retry_outbox().await.inspect_err(|error| tracing::warn!("Outbox: {error}"));
                let wait = if tried == Ok(false) {
                    Duration::MAX
                } else {
                    http::backoff(FIRST_RETRY, attempt)
                };
                attempt += 1;
                // Something new has failed, and deserves the short waits.
                if tokio::time::timeout(wait, app.retries.wake.notified()).await.is_ok() {
                    tokio::time::sleep(FIRST_RETRY).await;
                    attempt = 1;
                }
            }
        });
    }

    /// One process at a time delivers a pull request's items.
    pub(in crate::app) fn outbox_lock(&self, target: &Target) -> Lock {
        self.home.lock(&format!("outbox {}", target.key()))
    }

    /// Queues a write and tries it. Asking again for one that waits only tries it again.
    pub(super) async fn send(&self, target: &Target, write: Write) -> Result<WriteReply> {
        let _held = self.outbox_lock(target).take().await?;
        let last = self
            .store
            .outbox()
            .await?
            .into_iter()
            .rfind(|item| item.target == target.key() && item.is_waiting() && item.is_shown());
        let item = match last
            .filter(|last| last.state == Delivery::Queued && last.write.is_same_as(&write))
        {
            Some(waiting) => Some(waiting),
            None => self.store.enqueue(target, write, Vec::new()).await?,
        };
        self.deliver_and_report(target, item.map_or(0, |item| item.id), Timestamp::now()).await
    }

    /// For a client that is waiting on this item.
    pub(in crate::app) async fn deliver_and_report(
        &self,
        target: &Target,
        id: i64,
        since: Timestamp,
    ) -> Result<WriteReply> {
        let tried = self
            .deliver(target, since, Some(id))
            .await?
            .into_iter()
            .find(|(item, _)| item.id == id);
        let (item, url) =
            tried.ok_or_else(|| Error::internal("a write left the outbox untried"))?;
        if item.state == Delivery::Stopped {
            let (cause, hint) = item
                .message
                .trim_end_matches('.')
                .rsplit_once("; ")
                .unwrap_or((&item.message, "try again"));
            return Err(Error::new(Kind::Refused, cause, hint));
        }
        Ok(WriteReply { url, ..WriteReply::of(&item) })
    }
}

impl WriteReply {
    pub(super) fn of(item: &Outgoing) -> Self {
        let url =
            if let Write::Review(order) = &item.write { order.url.clone() } else { String::new() };
        Self {
            okay: item.state == Delivery::Sent,
            state: item.state,
            url,
            message: item.message.clone(),
        }
    }
}

impl OutboxItem {
    fn new(target: Target, item: Outgoing) -> Self {
        let Outgoing { id, state, message, write, created_at, .. } = item;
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
