//! The outbox: trying what waits, retrying it, and taking it back.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::Notify;

use super::delivery::{Attempt, Published};
use crate::app::fetch::Reader;
use crate::app::{App, Event};
use crate::error::{Error, Kind, Result};
use crate::home::Lock;
use crate::http;
use crate::pull::{Delivery, Outgoing, Target, Write};
use crate::store::Which;

/// Long enough for a write whose reply was lost to have landed, if it is going to.
const FIRST_RETRY: Duration = Duration::from_secs(5);

/// Wakes the task that retries.
#[derive(Default)]
pub struct Retries(Notify);

#[derive(Debug, Serialize)]
pub struct WriteReply {
    /// GitHub has it.
    pub okay: bool,
    state: Delivery,
    url: String,
    message: String,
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

/// An item after a try, with the address of what it made.
type Tried = (Outgoing, String);

impl App {
    /// What waits or was stopped. Viewed marks wait too, but they are nobody's words.
    pub async fn outbox(&self) -> Result<Vec<OutboxItem>> {
        let items = self
            .store
            .outbox()
            .await?
            .into_iter()
            .filter(|item| item.state != Delivery::Sent && is_shown(item));
        Ok(items
            .filter_map(|item| Some(OutboxItem::new(self.listed_target(&item.target)?, item)))
            .collect())
    }

    /// Tries everything that waits. Returns whether anything still does.
    pub async fn retry_outbox(&self) -> Result<bool> {
        let waiting: HashSet<String> = self
            .store
            .outbox()
            .await?
            .into_iter()
            .filter(is_waiting)
            .map(|item| item.target)
            .collect();
        let mut is_any_left = false;
        for target in waiting.iter().filter_map(|key| self.listed_target(key)) {
            let _held = self.outbox_lock(&target).take().await?;
            is_any_left |= self
                .deliver(&target, Timestamp::now(), None)
                .await?
                .iter()
                .any(|(item, _)| is_waiting(item));
        }
        Ok(is_any_left)
    }

    pub async fn cancel_outgoing(&self, id: &str) -> Result<TakenBack> {
        let too_late = TakenBack {
            okay: false,
            message: "It is no longer in the outbox: GitHub has it.",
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
        let Some(target) = find().await?.and_then(|item| self.listed_target(&item.target)) else {
            return Ok(too_late);
        };
        let _held = self.outbox_lock(&target).take().await?;
        // It may have gone while we waited for the lock.
        let Some(mut item) = find().await? else { return Ok(too_late) };
        let taken = |message| TakenBack { okay: true, message, body: item.write.body().into() };
        let (done, waits) = (
            taken("Taken back."),
            taken("It was on its way. It will be taken back once GitHub can be asked what it has."),
        );
        if item.state == Delivery::Stopped {
            self.store.remove_outgoing(item.id).await?;
            return self.tell_all(&target).await.map(|()| done);
        }
        item.state = Delivery::Withdrawing;
        self.store.save_outgoing(&item).await?;
        Ok(match self.try_item(&target, item, Timestamp::now(), false).await?.0.state {
            Delivery::Sent => too_late,
            Delivery::Withdrawing => waits,
            _ => done,
        })
    }

    /// Retries with backoff while anything waits, and sleeps while nothing does.
    pub(in crate::app) fn retry_in_background(self: &Arc<Self>) {
        self.in_background(|app| async move {
            loop {
                let mut attempt = 0;
                while app
                    .retry_outbox()
                    .await
                    .inspect_err(|error| tracing::warn!("Outbox: {error}"))
                    .unwrap_or(true)
                {
                    tokio::time::sleep(http::backoff(FIRST_RETRY, attempt)).await;
                    attempt += 1;
                }
                app.retries.0.notified().await;
                tokio::time::sleep(FIRST_RETRY).await;
            }
        });
    }

    /// One process at a time delivers a pull request's items.
    pub(super) fn outbox_lock(&self, target: &Target) -> Lock {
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
            .rfind(|item| item.target == target.key() && is_waiting(item) && is_shown(item));
        let item = match last
            .filter(|last| last.state == Delivery::Queued && last.write.is_same_as(&write))
        {
            Some(waiting) => Some(waiting),
            None => self.store.enqueue(target, write, Vec::new()).await?,
        };
        self.deliver_and_report(target, item.map_or(0, |item| item.id), Timestamp::now()).await
    }

    /// For a client that is waiting on this item.
    pub(super) async fn deliver_and_report(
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

    /// Tries the waiting items in order. One that must wait holds up those behind it.
    /// A refusal of the `awaited` one is its client's answer, and is neither kept nor announced.
    async fn deliver(
        &self,
        target: &Target,
        mut since: Timestamp,
        awaited: Option<i64>,
    ) -> Result<Vec<Tried>> {
        let mut tried: Vec<Tried> = Vec::new();
        for mut item in self
            .store
            .outbox()
            .await?
            .into_iter()
            .filter(|item| item.target == target.key() && is_waiting(item))
        {
            if let Some((blocker, _)) = tried.last().filter(|(last, _)| is_waiting(last)) {
                let is_news = item.message != blocker.message;
                item.message = blocker.message.clone();
                tried.push((self.keep_waiting(target, item, is_news).await?, String::new()));
            } else {
                let is_awaited = awaited == Some(item.id);
                tried.push(self.try_item(target, item, since, is_awaited).await?);
                // Whatever was fetched before now lacks what that item did.
                since = Timestamp::now();
            }
        }
        Ok(tried)
    }

    async fn try_item(
        &self,
        target: &Target,
        mut item: Outgoing,
        since: Timestamp,
        is_awaited: bool,
    ) -> Result<Tried> {
        let before = item.clone();
        let mut outcome = self.advance(target, &mut item, since).await;
        if let Err(refusal) = outcome.as_ref().map_err(Clone::clone)
            && item.state == Delivery::Queued
            && matches!(refusal.kind, Kind::Refused | Kind::NotFound)
        {
            outcome = self.give_up(target, &mut item, &refusal).await;
        }
        match outcome {
            Ok(Some(published)) => self.delivered(target, item, published).await,
            Ok(None) => self.dropped(target, item, is_awaited).await,
            // Nothing more can be done about it on GitHub.
            Err(error) if matches!(error.kind, Kind::Refused | Kind::NotFound) => {
                self.dropped(target, item, is_awaited).await
            }
            Err(error) => {
                item.message = error.to_string();
                let is_news = (item.state, &item.message) != (before.state, &before.message)
                    || item.state == Delivery::Withdrawing;
                Ok((self.keep_waiting(target, item, is_news).await?, String::new()))
            }
        }
    }

    /// Sends or withdraws an item. `None` means that GitHub does not have it, and will not.
    async fn advance(
        &self,
        target: &Target,
        item: &mut Outgoing,
        since: Timestamp,
    ) -> Result<Option<Published>> {
        let is_withdrawing = item.state == Delivery::Withdrawing;
        if is_withdrawing && !item.write.has_begun() {
            return Ok(None);
        }
        let Write::Review(order) = item.write.clone() else {
            return self.advance_simple(target, item, since).await;
        };
        let snapshot = self.fetch_since(target, since, Reader::Program).await?.snapshot;
        let attempt = Attempt::new(self, target, snapshot, item, *order)?;
        if is_withdrawing { attempt.withdraw().await } else { attempt.send().await.map(Some) }
    }

    async fn give_up(
        &self,
        target: &Target,
        item: &mut Outgoing,
        refusal: &Error,
    ) -> Result<Option<Published>> {
        (item.state, item.refusal) = (Delivery::Withdrawing, Some(refusal.to_string()));
        self.store.save_outgoing(item).await?;
        self.advance(target, item, Timestamp::now()).await
    }

    async fn keep_waiting(
        &self,
        target: &Target,
        item: Outgoing,
        is_news: bool,
    ) -> Result<Outgoing> {
        self.retries.0.notify_one();
        if is_news {
            self.store.save_outgoing(&item).await?;
            self.report(target, &item).await?;
        }
        Ok(item)
    }

    async fn delivered(
        &self,
        target: &Target,
        mut item: Outgoing,
        published: Published,
    ) -> Result<Tried> {
        (item.state, item.message) = (Delivery::Sent, String::new());
        if let Write::Review(order) = &mut item.write {
            order.url = published.url.clone();
            let which = Which {
                head_sha: Some(order.head_sha.clone()),
                diff_id: Some(order.diff_id.clone()),
                review: None,
            };
            if let Some(read) = self.store.reading(target, which).await? {
                self.store.note_reviewed(target, read, published.id).await?;
            }
            self.note_my_review_in_the_list(target, order).await?;
        }
        self.store.settle(&item, published.drafts).await?;
        if is_shown(&item) {
            // It is sent whether or not this works, and a failure is shown with the pull request.
            self.fetch(target).await.ok();
        }
        self.report(target, &item).await.map(|()| (item, published.url))
    }

    async fn dropped(
        &self,
        target: &Target,
        mut item: Outgoing,
        is_awaited: bool,
    ) -> Result<Tried> {
        let refusal = item.refusal.clone().filter(|_| is_shown(&item));
        item.state = if refusal.is_some() { Delivery::Stopped } else { Delivery::Cancelled };
        item.message = refusal.unwrap_or_default();
        self.store.settle(&item, Vec::new()).await?;
        if item.write.has_begun() {
            // The stored copy may show the pending review that we have just taken back.
            self.fetch_since(target, Timestamp::now(), Reader::Program).await.ok();
        }
        if is_awaited && item.state == Delivery::Stopped {
            self.store.remove_outgoing(item.id).await?;
            self.tell_all(target).await?;
        } else {
            self.report(target, &item).await?;
        }
        Ok((item, String::new()))
    }

    async fn report(&self, target: &Target, item: &Outgoing) -> Result<()> {
        if !is_shown(item) {
            return Ok(());
        }
        let (id, summary, message) =
            (item.id.to_string(), item.write.summary(), item.message.clone());
        self.announce(Event::OutboxUpdated {
            target: target.to_string(),
            id,
            state: item.state,
            summary,
            message,
        })
        .await;
        self.tell_all(target).await
    }
}

fn is_waiting(item: &Outgoing) -> bool {
    matches!(item.state, Delivery::Queued | Delivery::Withdrawing)
}

fn is_shown(item: &Outgoing) -> bool {
    !matches!(item.write, Write::View { .. })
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
