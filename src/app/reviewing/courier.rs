//! Taking outbox items from one state to the next. The caller holds the pull request's outbox lock.

use std::time::Duration;

use jiff::Timestamp;

use super::delivery::{Attempt, Published};
use crate::app::fetch::Reader;
use crate::app::{App, Event};
use crate::error::{Error, Kind, Result};
use crate::pull::{Delivery, Outgoing, Plan, Target, Write};
use crate::store::Which;

/// An item after a try, with the address of what it made.
type Tried = (Outgoing, String);

/// Long enough for a write whose reply was lost to have landed, if it is going to.
const LANDING: Duration = Duration::from_secs(5);

const ALTERED: &str = "It was submitted on GitHub meanwhile, with another verdict or summary; what \
    did not go out is kept here, to send if you still want to.";

/// How much longer a write may land, after a look at GitHub that did not find it.
pub(super) fn doubt(tried_at: Option<Timestamp>, looked_at: Timestamp) -> Option<Duration> {
    LANDING.checked_sub(looked_at.duration_since(tried_at?).unsigned_abs())
}

impl App {
    /// Tries the waiting items in order. One that must wait holds up those behind it.
    /// A refusal of the `awaited` one is its client's answer, and is neither kept nor announced.
    pub(in crate::app) async fn deliver(
        &self,
        target: &Target,
        mut since: Timestamp,
        awaited: Option<i64>,
    ) -> Result<Vec<Tried>> {
        let mut tried: Vec<Tried> = Vec::new();
        let waiting = self.store.outbox().await?.into_iter().filter(Outgoing::is_waiting);
        for mut item in waiting.filter(|item| item.target == target.key()) {
            // A viewed mark that waits holds up only other marks.
            let blocks = |earlier: &&Outgoing| {
                earlier.is_waiting() && (earlier.is_shown() || !item.is_shown())
            };
            if let Some(blocker) = tried.iter().map(|(earlier, _)| earlier).find(blocks) {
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

    pub(super) async fn try_item(
        &self,
        target: &Target,
        mut item: Outgoing,
        since: Timestamp,
        is_awaited: bool,
    ) -> Result<Tried> {
        let before = item.clone();
        let mut outcome = self.advance(target, &mut item, since).await;
        let is_final = |error: &Error, item: &Outgoing| {
            // A pull request that we cannot see may still have our write. Only the user lets that go.
            let is_taken_back = item.state == Delivery::Withdrawing && item.refusal.is_none();
            error.kind == Kind::Refused
                || error.kind == Kind::NotFound && (is_taken_back || !item.write.has_begun())
        };
        if let Err(refusal) = outcome.as_ref().map_err(Clone::clone)
            && item.state == Delivery::Queued
            && is_final(&refusal, &item)
        {
            outcome = self.give_up(target, &mut item, &refusal).await;
        }
        match outcome {
            Ok(Some(published)) if published.is_altered => {
                item.refusal = Some(ALTERED.into());
                self.dropped(target, item, published.drafts, is_awaited).await
            }
            Ok(Some(published)) => self.delivered(target, item, published).await,
            Ok(None) => self.dropped(target, item, Vec::new(), is_awaited).await,
            // Nothing more can be done about it on GitHub.
            Err(error) if is_final(&error, &item) => {
                self.dropped(target, item, Vec::new(), is_awaited).await
            }
            Err(error) => {
                if item.write.note_failure() {
                    self.store.save_outgoing(&item).await?;
                }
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
        if is_withdrawing
            && !item.write.has_begun()
            && (item.refusal.is_some() || !item.write.is_repeatable())
        {
            return Ok(None);
        }
        if !matches!(item.write, Write::Review(_)) {
            return self.advance_simple(target, item, since).await;
        }
        let attempt = self.attempt(target, item, since).await?;
        if is_withdrawing {
            return attempt.withdraw().await;
        }
        match attempt.send().await {
            Err(refusal) if refusal.kind == Kind::Refused && !item.write.is_users_review() => {
                if !self.attempt(target, item, Timestamp::now()).await?.fall_back().await? {
                    return Err(refusal);
                }
                self.attempt(target, item, Timestamp::now()).await?.send().await.map(Some)
            }
            sent => sent.map(Some),
        }
    }

    async fn attempt<'a>(
        &'a self,
        target: &'a Target,
        item: &'a mut Outgoing,
        since: Timestamp,
    ) -> Result<Attempt<'a>> {
        let Write::Review(order) = item.write.clone() else {
            return Err(Error::internal("a write was taken for a review"));
        };
        let mut snapshot = self.fetch_since(target, since, Reader::Program).await?.snapshot;
        let lacks_a_note = |plan: &&Plan| {
            let pending = snapshot.pull.discussion.pending.as_ref();
            pending.is_some_and(|pending| plan.lacks_a_note_in(pending))
        };
        let tried_at = order.plan.as_ref().filter(lacks_a_note).and_then(|plan| plan.tried_at);
        if let Some(doubt) = doubt(tried_at, since).filter(|_| item.refusal.is_none()) {
            tokio::time::sleep(doubt).await;
            snapshot = self.fetch_since(target, Timestamp::now(), Reader::Program).await?.snapshot;
        }
        Attempt::new(self, target, snapshot, item, *order)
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
        if is_news {
            self.retries.schedule();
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
            (order.url, order.sent_at) = (published.url.clone(), Some(Timestamp::now()));
            order.plan.iter_mut().for_each(|plan| plan.review_id = Some(published.id.clone()));
            let which = Which {
                head_sha: Some(order.head_sha.clone()),
                diff_id: Some(order.diff_id.clone()),
                review: None,
            };
            if let Some(read) = self.store.reading(target, which).await? {
                self.store.replace_reviewed(target, read, published.id).await?;
            }
            self.note_my_review_in_the_list(target, order).await?;
            for thread in order.prepared.iter().flat_map(|prepared| &prepared.resolves) {
                let resolve = Write::Resolve { thread: thread.clone(), resolved: true };
                self.store.enqueue(target, resolve, Vec::new()).await?;
                self.retries.schedule();
            }
        }
        self.store.settle(&item, published.drafts).await?;
        if item.is_shown() {
            // It is sent whether or not this works, and a failure is shown with the pull request.
            self.fetch(target).await.ok();
        }
        self.report(target, &item).await.map(|()| (item, published.url))
    }

    async fn dropped(
        &self,
        target: &Target,
        mut item: Outgoing,
        delivered_drafts: Vec<i64>,
        is_awaited: bool,
    ) -> Result<Tried> {
        let refusal = item.refusal.clone().filter(|_| item.is_shown());
        item.state = if refusal.is_some() { Delivery::Stopped } else { Delivery::Cancelled };
        item.message = refusal.unwrap_or_default();
        self.store.settle(&item, delivered_drafts).await?;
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
        if !item.is_shown() {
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
