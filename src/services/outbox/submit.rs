//! Previewing and submitting a review, so that asking twice sends it once.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::Outbox;
use super::item::WriteReply;
use super::queue::{LockedQueue, OutboxQueue};
use super::submission::{
    ReviewSubmission, SubmissionInputs, another_review_waits, changed_meanwhile,
};
use crate::error::{Error, Result};
use crate::github::Mutation;
use crate::pull::draft::is_same_text;
use crate::pull::{
    DeliveryState, DiffVersion, Discussion, GithubWrite, OutboxLane, OutgoingWrite, PendingReview,
    Pull, QueuedReview, ReviewEvent, ReviewState, Target, WriteBasis,
};
use crate::rich_text::{RichText, TextContext};
use crate::services::client::{Client, DiffRef};
use crate::services::drafts::locate::DraftLocation;
use crate::services::drafts::view::DraftView;
use crate::services::pulls::{FetchPurpose, require_github_pull};
use crate::text;

/// The longest that GitHub may take to show a review that it has accepted.
const MAX_SHOW_DELAY: SignedDuration = SignedDuration::from_secs(30);

/// All that `SubmitReview` would send now.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ReviewPreview {
    pub target: Target,
    /// The head that the user read.
    pub head_sha: String,
    /// The head that the pull request has now, or the stored one if it could not be fetched.
    pub current_sha: String,
    /// The verdicts that the user can give. The author can only comment, and nobody can approve
    /// code that has changed since it was read.
    pub events: Vec<ReviewEvent>,
    /// The drafts, with their lines counted in the current diff.
    pub drafts: Vec<DraftView>,
    /// The review's summary so far, or empty.
    pub feedback: String,
    /// The `feedback`, parsed.
    pub rendered_feedback: RichText,
    /// The user's unsubmitted review on GitHub, which would go out with this one, or null.
    pub pending_review: Option<PendingReview>,
    /// The parsed body of the `pending_review` and of each of its comments, by `id`.
    pub rendered_pending: BTreeMap<String, RichText>,
    /// Sentences to show before asking, such as that the head has moved, drafts are orphaned or
    /// there is no network. If `Event` is `APPROVE`, the `approval_warnings` are among them.
    pub warnings: Vec<String>,
    /// Sentences to show before an approval: failing checks, others' change requests, and hunks that
    /// are not marked if any are.
    pub approval_warnings: Vec<String>,
    /// A hash of the heads, the diff, the drafts and the pending review. Pass it to `SubmitReview`
    /// as `Preview`.
    pub preview: String,
}

impl Outbox {
    pub async fn preview_review(
        &self,
        client: &Client,
        target: &Target,
        seen: DiffRef,
        event: Option<ReviewEvent>,
    ) -> Result<ReviewPreview> {
        require_github_pull(target)?;
        let read = self.pulls.seen_diff(client, target, seen).await?;
        let mut inputs = self.submission_inputs(target, read.clone()).await?;
        if !self.leftovers(target, &inputs).await?.is_empty() {
            let locked = self.lock_reviews(target).await?;
            self.withdraw_leftovers(&locked, &inputs).await?;
            drop(locked);
            inputs = self.submission_inputs(target, read).await?;
        }
        let drafts =
            self.drafts.views(target, &inputs.snapshot, &inputs.snapshot.diff_version()).await?;
        let feedback = self.store.feedback(target).await?;
        let pending_review = inputs.pending().cloned();
        let events = [ReviewEvent::Comment, ReviewEvent::Approve, ReviewEvent::RequestChanges];
        let approval_warnings = self.reasons_not_to_approve(target, &inputs.snapshot.pull).await?;
        let mut warnings = inputs.warnings();
        if event == Some(ReviewEvent::Approve) {
            warnings.extend(approval_warnings.clone());
        }
        Ok(ReviewPreview {
            rendered_feedback: TextContext::of(target).render(&feedback),
            rendered_pending: TextContext::of(target).render_pending(pending_review.as_ref()),
            target: target.clone(),
            events: events.into_iter().filter(|event| inputs.check_event(*event).is_ok()).collect(),
            warnings,
            approval_warnings,
            preview: inputs.hash(),
            current_sha: inputs.snapshot.version.head_sha,
            head_sha: inputs.read.head_sha,
            drafts,
            feedback,
            pending_review,
        })
    }

    pub async fn submit_review(
        &self,
        client: &Client,
        target: &Target,
        submission: ReviewSubmission,
    ) -> Result<WriteReply> {
        require_github_pull(target)?;
        let body = submission.body.clone();
        let locked = self.lock_reviews(target).await?;
        let reply = self.submit_holding_the_lock(client, locked, target, submission).await;
        if let (Err(_), Some(body)) = (&reply, body) {
            self.store.keep_as_feedback(target, body).await?;
            self.pulls.announce_reviewer_change(target, None).await?;
        }
        reply
    }

    pub async fn lock_reviews(&self, target: &Target) -> Result<LockedQueue> {
        self.lock_queue(&OutboxQueue { target: target.clone(), lane: OutboxLane::Reviews }).await
    }

    /// Discards a pending review that no item of the outbox is using.
    pub async fn discard_pending_review(&self, target: &Target, review: &str) -> Result<()> {
        let remote = self.remotes.for_host(&require_github_pull(target)?.repo.host)?;
        remote.write(&Mutation::DiscardReview { review }).await.map(drop)
    }

    async fn submit_holding_the_lock(
        &self,
        client: &Client,
        locked: LockedQueue,
        target: &Target,
        mut submission: ReviewSubmission,
    ) -> Result<WriteReply> {
        let read = self.pulls.seen_diff(client, target, submission.seen.clone()).await?;
        if let Some(waiting) = self.waiting_in(&locked.queue).await?.pop() {
            if waiting.state != DeliveryState::Queued
                || !self.repeats(target, &submission, &read, &waiting).await?
            {
                return Err(another_review_waits());
            }
            if waiting.has_begun() || !self.has_new_drafts(target, &submission).await? {
                return self.deliver_and_report(locked, waiting.id, Timestamp::now()).await;
            }
            // Nothing of the waiting review was sent, so the same one with more drafts replaces it.
            submission.body = Some(waiting.write.body().into());
            let cancelled = OutgoingWrite { state: DeliveryState::Cancelled, ..waiting };
            self.store.settle(&cancelled, Vec::new()).await?;
        }
        let since = Timestamp::now();
        let mut inputs = self.submission_inputs(target, read.clone()).await?;
        if !self.leftovers(target, &inputs).await?.is_empty() {
            self.withdraw_leftovers(&locked, &inputs).await?;
            inputs = self.submission_inputs(target, read.clone()).await?;
        }
        if let Some(sent) = self.sent_already(target, &submission, &inputs).await? {
            return Ok(WriteReply::of(&sent));
        }
        let body = match submission.body.clone() {
            Some(body) => body,
            None => self.store.feedback(target).await?,
        };
        let write = GithubWrite::Review(inputs.queued_review(&submission, body)?.into());
        let basis = WriteBasis::of(&write, &inputs.snapshot.pull, &[]);
        let included_drafts = inputs
            .drafts
            .into_iter()
            .filter(|(_, is_orphaned)| !is_orphaned)
            .map(|(draft, _)| draft)
            .collect();
        let item = self
            .store
            .enqueue(target, write, basis, included_drafts)
            .await?
            .ok_or_else(changed_meanwhile)?;
        self.deliver_and_report(locked, item.id, since).await
    }

    /// The reviews that this account had begun on GitHub before the token changed to another
    /// account's.
    async fn leftovers(
        &self,
        target: &Target,
        inputs: &SubmissionInputs,
    ) -> Result<Vec<OutgoingWrite>> {
        let viewer = &inputs.snapshot.pull.metadata.viewer;
        let mut items = self.reviews_in(target, &[DeliveryState::Leftover]).await?;
        items.retain(|item| {
            !item.basis.iter().any(|basis| basis.is_for_another_account_than(viewer))
        });
        Ok(items)
    }

    async fn withdraw_leftovers(
        &self,
        locked: &LockedQueue,
        inputs: &SubmissionInputs,
    ) -> Result<()> {
        for leftover in self.leftovers(&locked.queue.target, inputs).await? {
            let id = leftover.id;
            self.store.withdraw_leftover(leftover).await?;
            let tried = self.deliver(locked, Timestamp::now(), Some(id)).await?;
            if tried.iter().any(|attempted| attempted.item.is_waiting()) {
                return Err(another_review_waits());
            }
        }
        Ok(())
    }

    /// The sent review that `submission` repeats, if GitHub still has it as it was sent. Reviews
    /// from before a different verdict do not count, since the same verdict then has to be sent
    /// again.
    async fn sent_already(
        &self,
        target: &Target,
        submission: &ReviewSubmission,
        inputs: &SubmissionInputs,
    ) -> Result<Option<OutgoingWrite>> {
        let changes_verdict = |item: &OutgoingWrite| match &item.write {
            GithubWrite::Review(queued_review) => {
                queued_review.event != ReviewEvent::Comment
                    && queued_review.event != submission.event
            }
            _ => false,
        };
        let sent_reviews = self.reviews_in(target, &[DeliveryState::Sent]).await?;
        for sent in sent_reviews.into_iter().rev().take_while(|sent| !changes_verdict(sent)) {
            if !self.repeats(target, submission, &inputs.read, &sent).await? {
                continue;
            }
            if self.has_new_drafts(target, submission).await? {
                return Ok(None);
            }
            if let Some(error) = &inputs.unfetched {
                let cause = format!(
                    "This review was sent before, and GitHub cannot be asked whether it stands ({})",
                    error.cause
                );
                return Err(Error { cause, ..error.clone() });
            }
            let pull = &inputs.snapshot.pull;
            let is_redundant =
                still_stands(&sent, &pull.discussion) && !is_asked_again(&sent, pull);
            return Ok(is_redundant.then_some(sent));
        }
        Ok(None)
    }

    pub async fn reviews_in(
        &self,
        target: &Target,
        states: &[DeliveryState],
    ) -> Result<Vec<OutgoingWrite>> {
        let is_wanted = |item: &OutgoingWrite| {
            states.contains(&item.state) && matches!(item.write, GithubWrite::Review(_))
        };
        Ok(self.store.outbox_of(target).await?.into_iter().filter(is_wanted).collect())
    }

    /// Whether a submission has the event, the body and the code of an earlier one.
    async fn repeats(
        &self,
        target: &Target,
        submission: &ReviewSubmission,
        read: &DiffVersion,
        earlier: &OutgoingWrite,
    ) -> Result<bool> {
        let GithubWrite::Review(queued_review) = &earlier.write else { return Ok(false) };
        let is_same_body = match &submission.body {
            Some(body) => is_same_text(body, &queued_review.body),
            // The feedback may be empty because it went with the earlier review.
            None => {
                let summary = self.store.feedback(target).await?;
                summary.trim().is_empty() || is_same_text(&summary, &queued_review.body)
            }
        };
        if !is_same_body
            || submission.event != queued_review.event
            || queued_review.prepared.is_some()
        {
            return Ok(false);
        }

        let is_same_diff =
            read.diff_id == queued_review.diff_id || queued_review.event != ReviewEvent::Approve;
        Ok(read.head_sha == queued_review.head_sha && is_same_diff)
    }

    async fn has_new_drafts(&self, target: &Target, submission: &ReviewSubmission) -> Result<bool> {
        let snapshot = self.pulls.snapshot(target).await?;
        let drafts = self.drafts.views(target, &snapshot, &snapshot.diff_version()).await?;
        let is_new = |draft: &DraftView| {
            !draft.queued && (!draft.orphaned || submission.keep_orphans != Some(true))
        };
        Ok(drafts.iter().any(is_new)
            || submission.preview.is_some() && snapshot.pull.discussion.pending.is_some())
    }

    async fn submission_inputs(
        &self,
        target: &Target,
        read: DiffVersion,
    ) -> Result<SubmissionInputs> {
        let (snapshot, unfetched) =
            match self.pulls.fetch_since(target, Timestamp::now(), FetchPurpose::Program).await {
                Ok(fetched) => (fetched.snapshot, None),
                Err(error) => (self.pulls.snapshot(target).await?, Some(error)),
            };
        let drafts = self.store.drafts(target).await?;
        let places = self
            .drafts
            .locate(target, &drafts, &snapshot.diff_version(), &snapshot.pull.discussion)
            .await?;
        let drafts = drafts
            .into_iter()
            .zip(places)
            .map(|(draft, place)| (draft, matches!(place, DraftLocation::Orphaned)))
            .collect();
        Ok(SubmissionInputs { read, snapshot, unfetched, drafts })
    }
}

/// Whether my review has been requested again since `sent`. GitHub removes a request when it
/// accepts a review, so a request that it shows together with that review is a new one.
fn is_asked_again(sent: &OutgoingWrite, Pull { metadata, discussion, .. }: &Pull) -> bool {
    let id = sent.sent_review().and_then(QueuedReview::review_id);
    metadata.requests_review_of(&metadata.viewer)
        && discussion.my_reviews().any(|review| Some(&review.comment.node_id) == id)
}

/// Whether sending a review again would add nothing to what GitHub has now.
pub fn still_stands(sent: &OutgoingWrite, discussion: &Discussion) -> bool {
    let Some(queued_review) = sent.sent_review() else { return false };
    let id = queued_review.review_id();
    if discussion.pending.as_ref().is_some_and(|pending| Some(&pending.id) != id) {
        return false;
    }
    let mut since =
        discussion.my_reviews().skip_while(|review| Some(&review.comment.node_id) != id).peekable();
    let Some(shown) = since.peek() else {
        let age = queued_review.sent_at.map(|at| Timestamp::now().duration_since(at).abs());
        return discussion.reviews.gap().is_some() || age.is_some_and(|age| age < MAX_SHOW_DELAY);
    };
    let has_its_summary =
        text::one_line(&shown.comment.body).contains(&text::one_line(&queued_review.body));
    // A verdict can be dismissed, or replaced by one that I gave elsewhere.
    let last_verdict = since.filter(|review| review.state != ReviewState::Commented).last();
    let has_its_verdict = queued_review.event == ReviewEvent::Comment
        || last_verdict.is_some_and(|review| review.state == queued_review.event.state());
    has_its_summary && has_its_verdict
}
