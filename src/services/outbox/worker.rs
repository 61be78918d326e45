//! Taking the items of a queue from one state to the next.

use std::cmp::Ordering;
use std::time::Duration;

use jiff::Timestamp;

use super::Outbox;
use super::attempt::{AttemptOutcome, DeliveredWrite, DroppedWrite, TriedItem};
use super::doubt::{limit_doubt, time_until_certain};
use super::queue::{LockedQueue, OutboxQueue};
use super::retries::FIRST_RETRY;
use super::review_delivery::ReviewAttempt;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{
    CurrentFacts, DeliveryState, Discussion, GithubWrite, OutgoingWrite, PullVersion, Target,
    WriteBasis,
};
use crate::services::events::Event;
use crate::services::pulls::FetchPurpose;

const ALTERED_MESSAGE: &str = "It was submitted on GitHub meanwhile, with another verdict or without some of it; what \
    did not go out is kept here, to send if you still want to.";

const IN_DOUBT_MESSAGE: &str =
    "GitHub has not said what came of it; it is looked for again in a few seconds.";

impl Outbox {
    /// Tries a queue's waiting items in order, or only the `awaited` one and those that it must
    /// follow. If the awaited one is refused, its client gets that as the reply, so it is neither
    /// kept nor announced.
    pub async fn deliver(
        &self,
        LockedQueue { queue, .. }: &LockedQueue,
        mut since: Timestamp,
        awaited: Option<i64>,
    ) -> Result<Vec<TriedItem>> {
        let waiting = self.waiting_in(queue).await?;
        let awaited_item = waiting.iter().find(|item| Some(item.id) == awaited).cloned();
        let is_due = |item: &OutgoingWrite| match &awaited_item {
            Some(last) => {
                // Taking an item back must not cause those ahead of it to be sent.
                let is_ahead = last.state == DeliveryState::Queued
                    && item.id < last.id
                    && last.must_follow(item);
                item.id == last.id || is_ahead
            }
            None => awaited.is_none(),
        };
        let mut tried = Vec::new();
        let mut still_waiting: Vec<OutgoingWrite> = Vec::new();
        for mut item in waiting {
            if !is_due(&item) {
                still_waiting.push(item);
                continue;
            }
            let blocker = still_waiting.iter().find(|earlier| item.must_follow(earlier));
            let outcome = match blocker {
                Some(blocker) if item.state == DeliveryState::Queued => {
                    let has_changed = item.message != blocker.message;
                    item.message = blocker.message.clone();
                    self.keep_waiting(queue, item, has_changed).await?
                }
                _ => {
                    let is_awaited = awaited == Some(item.id);
                    let outcome = self.try_item(queue, item, since, is_awaited).await?;
                    // Whatever was fetched before now lacks what that item did.
                    since = Timestamp::now();
                    outcome
                }
            };
            if outcome.item.is_waiting() {
                still_waiting.push(outcome.item.clone());
            }
            tried.push(outcome);
        }
        Ok(tried)
    }

    /// Fails if the write no longer means what the user meant. Every send of any kind of write
    /// comes after this. `version` is `None` if only a part of the pull request was fetched.
    pub async fn ensure_still_meant(
        &self,
        target: &Target,
        item: &OutgoingWrite,
        account: &str,
        discussion: &Discussion,
        version: Option<&PullVersion>,
    ) -> Result<()> {
        let report = match &item.write {
            GithubWrite::Review(review) if review.prepared.is_some() => {
                self.publications.report_digest(target).await?
            }
            _ => None,
        };
        let mut sent_reviews = Vec::new();
        let mut earlier_texts = Vec::new();
        let mut later_texts = Vec::new();
        if item.is_shown() {
            let items = self.store.outbox_of(target).await?;
            let reviews = items.iter().filter_map(|item| match &item.write {
                GithubWrite::Review(review) => review.review_id(),
                _ => None,
            });
            sent_reviews.extend(reviews.cloned());
            for other in items.iter().filter(|other| other.state != DeliveryState::Stopped) {
                match other.id.cmp(&item.id) {
                    Ordering::Less => earlier_texts.push(other.write.body().to_owned()),
                    Ordering::Greater if other.write.is_a_remark() => {
                        later_texts.push(other.write.body().to_owned())
                    }
                    _ => {}
                }
            }
        }
        let mut unsent_drafts = Vec::new();
        if matches!(item.write, GithubWrite::Review(_)) {
            for draft in self.store.drafts(target).await? {
                match draft.queued_in {
                    None => later_texts.push(draft.body),
                    Some(id) if id == item.id && !item.has_begun() => unsent_drafts.push(draft),
                    Some(_) => {}
                }
            }
            later_texts.push(self.store.feedback(target).await?);
        }
        item.ensure_still_meant(&CurrentFacts {
            account,
            discussion,
            version,
            report,
            is_report_run_again: self.publications.is_run_again(target),
            sent_reviews,
            earlier_texts,
            later_texts,
            unsent_drafts,
        })
    }

    async fn try_item(
        &self,
        queue: &OutboxQueue,
        mut item: OutgoingWrite,
        since: Timestamp,
        is_awaited: bool,
    ) -> Result<TriedItem> {
        let target = &queue.target;
        let before = item.clone();
        limit_doubt(&mut item);
        let mut outcome = self.advance(target, &mut item, since).await;
        if let Err(refusal) = outcome.as_ref().map_err(Clone::clone)
            && item.state == DeliveryState::Queued
            && is_final(&refusal, &item)
        {
            outcome = self.give_up(target, &mut item, &refusal).await;
        }
        let was_too_early = matches!(outcome, Ok(AttemptOutcome::TooEarly));
        match outcome {
            Ok(AttemptOutcome::Delivered(delivered)) if delivered.is_altered => {
                item.refusal = Some(ALTERED_MESSAGE.into());
                return self.finish_dropped(target, item, delivered.drafts, is_awaited).await;
            }
            Ok(AttemptOutcome::Delivered(delivered)) => {
                return self.finish_delivered(target, item, delivered).await;
            }
            Ok(AttemptOutcome::Dropped(DroppedWrite { replaced_drafts, is_out_of_sight })) => {
                if is_out_of_sight {
                    self.store.keep_as_leftover(&item).await?;
                }
                return self.finish_dropped(target, item, replaced_drafts, is_awaited).await;
            }
            // Nothing more can be done about it on GitHub.
            Err(error) if is_final(&error, &item) => {
                return self.finish_dropped(target, item, Vec::new(), is_awaited).await;
            }
            Ok(AttemptOutcome::TooEarly) => {
                self.retries.schedule(queue, time_until_certain(&item));
                if item.message.is_empty() {
                    item.message = IN_DOUBT_MESSAGE.into();
                }
            }
            // The usual hint, to try again, would have the user do what the outbox does anyway.
            Err(error) if error.kind == ErrorKind::Github => {
                item.message = Error { hint: "crs will try again".into(), ..error }.to_string();
            }
            Err(error) => item.message = error.to_string(),
        }
        let has_changed = (item.state, &item.message) != (before.state, &before.message)
            || is_awaited && item.state == DeliveryState::Withdrawing;
        if !has_changed && item.has_begun() {
            self.store.save_outgoing(&item).await?;
        }
        Ok(TriedItem { was_too_early, ..self.keep_waiting(queue, item, has_changed).await? })
    }

    /// Sends or withdraws an item.
    async fn advance(
        &self,
        target: &Target,
        item: &mut OutgoingWrite,
        since: Timestamp,
    ) -> Result<AttemptOutcome> {
        if is_unsent_withdrawal(item) {
            return Ok(AttemptOutcome::Dropped(DroppedWrite::default()));
        }
        match item.write {
            GithubWrite::Review(_) => {}
            GithubWrite::Update { .. } => return self.advance_update(target, item).await,
            _ => return self.advance_simple(target, item).await,
        }
        let is_withdrawing = item.state == DeliveryState::Withdrawing;
        let attempt = ReviewAttempt::begin(self, target, item, since).await?;
        if is_withdrawing { attempt.withdraw().await } else { attempt.send().await }
    }

    async fn give_up(
        &self,
        target: &Target,
        item: &mut OutgoingWrite,
        refusal: &Error,
    ) -> Result<AttemptOutcome> {
        item.state = DeliveryState::Withdrawing;
        item.refusal = Some(refusal.to_string());
        self.store.save_outgoing(item).await?;
        self.advance(target, item, Timestamp::now()).await
    }

    async fn keep_waiting(
        &self,
        queue: &OutboxQueue,
        item: OutgoingWrite,
        has_changed: bool,
    ) -> Result<TriedItem> {
        if has_changed {
            self.retries.schedule(queue, FIRST_RETRY);
            self.store.save_outgoing(&item).await?;
            self.announce_item(&queue.target, &item).await?;
        }
        Ok(TriedItem::of(item))
    }

    async fn finish_delivered(
        &self,
        target: &Target,
        mut item: OutgoingWrite,
        delivered: DeliveredWrite,
    ) -> Result<TriedItem> {
        item.note_any_wait();
        if let GithubWrite::Reply { thread, resolve: true, .. } = &item.write
            && item.state == DeliveryState::Queued
        {
            self.queue_resolve(target, thread, WriteBasis::after_reply(&item)).await?;
        }
        item.state = DeliveryState::Sent;
        item.message.clear();
        if let GithubWrite::Review(review) = &mut item.write {
            review.url = delivered.url.clone();
            review.sent_at = Some(Timestamp::now());
            if let Some(plan) = &mut review.plan {
                plan.review_id = Some(delivered.id.clone());
            }
            self.follow_up_review(target, &item, delivered.id).await?;
        }
        self.store.settle(&item, delivered.drafts).await?;
        if matches!(item.write, GithubWrite::Review(_)) {
            // The review is sent even if this fetch fails, and a failure is shown with the pull request.
            self.pulls.fetch(target).await.ok();
        }
        self.announce_item(target, &item).await?;
        Ok(TriedItem { url: delivered.url, ..TriedItem::of(item) })
    }

    /// Does what follows from a sent review. For my own, records its diff as the one that I last
    /// reviewed. For a publication, queues the resolves that go with it.
    async fn follow_up_review(
        &self,
        target: &Target,
        sent: &OutgoingWrite,
        review_id: String,
    ) -> Result<()> {
        let Some(review) = sent.sent_review() else { return Ok(()) };
        self.list.note_my_review(target, sent).await?;
        let Some(prepared) = &review.prepared else {
            let Some(read) = self.diff_read_for(target, review).await? else { return Ok(()) };
            return self.store.replace_reviewed(target, read, review_id).await;
        };
        if let Err(error) = self.publications.note_published(target, review).await {
            tracing::warn!("The publication is missing from the log of reviews: {error}");
        }
        for thread in &prepared.resolves {
            // The resolves were decided on with the publication.
            let basis = match &sent.basis {
                Some(basis) => basis.clone(),
                None => WriteBasis::of(
                    &resolve_of(thread),
                    &self.pulls.snapshot(target).await?.pull,
                    &[],
                ),
            };
            self.queue_resolve(target, thread, basis).await?;
        }
        Ok(())
    }

    async fn queue_resolve(&self, target: &Target, thread: &str, basis: WriteBasis) -> Result<()> {
        let resolve = resolve_of(thread);
        let queue = OutboxQueue::of(target, &resolve);
        self.store.enqueue(target, resolve, basis, Vec::new()).await?;
        self.retries.schedule(&queue, Duration::ZERO);
        Ok(())
    }

    async fn finish_dropped(
        &self,
        target: &Target,
        mut item: OutgoingWrite,
        delivered_drafts: Vec<i64>,
        is_awaited: bool,
    ) -> Result<TriedItem> {
        let refusal = if item.is_shown() { item.refusal.clone() } else { None };
        item.state =
            if refusal.is_some() { DeliveryState::Stopped } else { DeliveryState::Cancelled };
        item.message = refusal.unwrap_or_default();
        self.store.settle(&item, delivered_drafts).await?;
        let is_review = matches!(item.write, GithubWrite::Review(_));
        // The stored copy may show a pending review that we have taken back, or lack what stopped a write.
        if is_review && item.has_begun() || !is_review && item.state == DeliveryState::Stopped {
            self.pulls.fetch_since(target, Timestamp::now(), FetchPurpose::Program).await.ok();
        }
        if is_awaited && item.state == DeliveryState::Stopped {
            self.store.remove_outgoing(item.id).await?;
            self.pulls.announce_reviewer_change(target, None).await?;
        } else {
            self.announce_item(target, &item).await?;
        }
        Ok(TriedItem::of(item))
    }

    async fn announce_item(&self, target: &Target, item: &OutgoingWrite) -> Result<()> {
        if !item.is_shown() {
            return Ok(());
        }
        self.events
            .announce(Event::OutboxUpdated {
                target: target.to_string(),
                id: item.id.to_string(),
                state: item.state,
                summary: item.write.summary(),
                message: item.message.clone(),
            })
            .await;
        self.pulls.announce_reviewer_change(target, None).await
    }
}

fn resolve_of(thread: &str) -> GithubWrite {
    GithubWrite::Resolve { thread: thread.into(), resolved: true }
}

/// Whether the item was taken back before GitHub heard of it, so that it can go with no network.
fn is_unsent_withdrawal(item: &OutgoingWrite) -> bool {
    item.state == DeliveryState::Withdrawing && !item.has_begun()
}

/// Whether trying again cannot help.
fn is_final(error: &Error, item: &OutgoingWrite) -> bool {
    // A pull request that we cannot see may still have our write. Only the user lets that go.
    let is_taken_back = item.state == DeliveryState::Withdrawing && item.refusal.is_none();
    error.kind == ErrorKind::Refused
        || error.kind == ErrorKind::NotFound && (is_taken_back || !item.has_begun())
}
