//! Getting one review to GitHub exactly once: a pending review, then its contents, then the submit.
//!
//! Any step can fail after GitHub has applied it. So each attempt starts by reading what GitHub
//! has, and takes only the steps that are still missing.

use std::sync::Arc;

use jiff::Timestamp;

use super::Outbox;
use super::attempt::{AttemptOutcome, DeliveredWrite, DroppedReview, stop};
use super::draft_notes::DraftNotes;
use super::submission::has_pending_review;
use crate::diff::Side;
use crate::error::{Error, ErrorKind, Result};
use crate::github::{Mutation, MutationResult, Remote, is_barred_from_approving};
use crate::pull::draft::is_same_text;
use crate::pull::{
    Comment, CommentDestination, DeliveryPlan, Discussion, GeneratedReview, GithubWrite,
    OutgoingWrite, PendingComment, PendingReview, PlannedComment, PostedComment, PullSnapshot,
    QueuedReview, Review, ReviewEvent, ReviewState, Target,
};
use crate::services::pulls::{FetchPurpose, on_github};
use crate::text;

/// One attempt at one review, with the pull request as GitHub has just given it.
pub struct ReviewAttempt<'a> {
    outbox: &'a Outbox,
    target: &'a Target,
    remote: Arc<dyn Remote>,
    snapshot: PullSnapshot,
    item: &'a mut OutgoingWrite,
    order: QueuedReview,
}

impl<'a> ReviewAttempt<'a> {
    /// Begins with the pull request as a fetch from `since` on has it.
    pub async fn begin(
        outbox: &'a Outbox,
        target: &'a Target,
        item: &'a mut OutgoingWrite,
        since: Timestamp,
    ) -> Result<Self> {
        let GithubWrite::Review(order) = item.write.clone() else {
            return Err(Error::internal("a write was taken for a review"));
        };
        let mut attempt = Self {
            remote: outbox.remotes.for_host(&on_github(target)?.repo.host)?,
            snapshot: whole_snapshot(outbox, target, since).await?,
            outbox,
            target,
            item,
            order: *order,
        };
        attempt.recognise_our_review();
        Ok(attempt)
    }

    pub async fn send(mut self) -> Result<AttemptOutcome> {
        loop {
            if let Some(published) = self.published() {
                return Ok(AttemptOutcome::Delivered(published));
            }
            if self.is_a_step_in_doubt() {
                return Ok(AttemptOutcome::TooEarly);
            }
            let pending = self.check().await?;
            let refusal = match self.take_the_missing_steps(pending).await {
                Err(refusal)
                    if refusal.kind == ErrorKind::Refused && self.order.prepared.is_some() =>
                {
                    refusal
                }
                outcome => return outcome.map(AttemptOutcome::Delivered),
            };
            // Each way back can be taken only once, so this ends.
            self.look_again().await?;
            if self.order.event == ReviewEvent::Approve && is_barred_from_approving(&refusal) {
                if let Some(earlier) = self.comment_instead_of_approving().await? {
                    return Ok(AttemptOutcome::Delivered(earlier));
                }
            } else if !self.fall_back_on_the_body().await? {
                return Err(refusal);
            }
        }
    }

    /// Takes off GitHub what we put there, and nothing else. Says so if it is too late for that.
    pub async fn withdraw(mut self) -> Result<AttemptOutcome> {
        let viewer = &self.snapshot.pull.metadata.viewer;
        let is_out_of_sight =
            self.item.basis.as_ref().is_some_and(|basis| basis.is_for_another_account_than(viewer));
        if self.published().is_none() && is_out_of_sight {
            return Ok(AttemptOutcome::Dropped(DroppedReview {
                is_out_of_sight,
                ..DroppedReview::default()
            }));
        }
        if self.published().is_none() && (self.is_a_step_in_doubt() || self.may_yet_be_submitted())
        {
            return Ok(AttemptOutcome::TooEarly);
        }
        if let (Some(plan), Some(pending)) = (self.order.plan.clone(), self.our_pending().cloned())
        {
            match self.take_back(&plan, &pending).await {
                // It may have been submitted since we looked.
                Err(refusal) if refusal.kind == ErrorKind::Refused => self.look_again().await?,
                outcome => drop(outcome?),
            }
        }
        let replaced_drafts = self.our_pending().map(|ours| self.reworded_drafts(&ours.comments));
        let dropped =
            DroppedReview { replaced_drafts: replaced_drafts.unwrap_or_default(), is_out_of_sight };
        Ok(self.published().map_or(AttemptOutcome::Dropped(dropped), AttemptOutcome::Delivered))
    }

    /// The drafts whose comments, among those of our review, the user has edited in the browser.
    fn reworded_drafts(&self, comments: &[PendingComment]) -> Vec<i64> {
        let joined =
            self.order.seen.as_ref().filter(|seen| Some(&seen.id) == self.order.review_id());
        let notes = self.order.plan.iter().flat_map(|plan| plan.reworded_in(comments, joined));
        notes.filter_map(|note| note.draft).collect()
    }

    async fn take_the_missing_steps(
        &mut self,
        pending: Option<PendingReview>,
    ) -> Result<DeliveredWrite> {
        let (plan, pending) = self.plan(pending).await?;
        let (review, missing) = self.pending_review(&plan, pending.as_ref()).await?;
        self.add_notes(&review, &plan, &missing).await?;
        let has_written = pending.is_none() || !missing.is_empty();
        // A verdict depends on what has happened meanwhile, and GitHub can accept a thread that then
        // never shows.
        if !missing.is_empty() || has_written && self.order.event != ReviewEvent::Comment {
            self.look_again().await?;
            if let Some(published) = self.published() {
                return Ok(published);
            }
            self.ensure_it_holds(&plan).await?;
        }
        self.update_plan(|plan| plan.is_filled = true);
        let body = joined(pending.as_ref().map_or("", |pending| &pending.body), &self.order.body);
        let submit =
            Mutation::SubmitReview { review: &review, event: self.order.event, body: &body };
        let submitted = self.write(&submit, plan.notes.len()).await?;
        Ok(DeliveredWrite {
            id: review,
            url: submitted.url,
            drafts: plan.notes.iter().filter_map(|note| note.draft).collect(),
            is_altered: false,
        })
    }

    async fn look_again(&mut self) -> Result<()> {
        self.snapshot = whole_snapshot(self.outbox, self.target, Timestamp::now()).await?;
        Ok(())
    }

    /// Whether GitHub may still begin the review or add a note, which it does not show yet.
    fn is_a_step_in_doubt(&self) -> bool {
        let Some(plan) = &self.order.plan else { return false };
        let expected = plan.notes_sent.unwrap_or(plan.notes.len());
        let has_landed = self.our_pending().is_some_and(|ours| plan.notes_in(ours) >= expected);
        !has_landed && self.item.may_land_after(self.snapshot.pull.fetched_at)
    }

    /// Whether a submit may still land on a pending review that we cannot discard to prevent that.
    fn may_yet_be_submitted(&self) -> bool {
        let (Some(plan), Some(pending)) = (&self.order.plan, self.our_pending()) else {
            return false;
        };
        plan.is_filled
            && !self.is_ours_alone(plan, pending)
            && self.item.may_land_after(self.snapshot.pull.fetched_at)
    }

    /// Turns a published approval into a comment. If an earlier job has had to do the same, takes it
    /// back and returns that job's review.
    async fn comment_instead_of_approving(&mut self) -> Result<Option<DeliveredWrite>> {
        self.order.event = ReviewEvent::Comment;
        self.save().await?;
        let says_the_same = |review: &&Review| {
            review.commit.as_ref() == Some(&self.order.head_sha)
                && is_same_text(&review.comment.body, &self.order.body)
        };
        let earlier = self.snapshot.pull.discussion.my_reviews().next_back().filter(says_the_same);
        let (Some(earlier), Some(plan), Some(ours)) =
            (earlier, &self.order.plan, self.our_pending())
        else {
            return Ok(None);
        };
        self.take_back(plan, ours).await?;
        let Comment { node_id, url, .. } = earlier.comment.clone();
        Ok(Some(DeliveredWrite { id: node_id, url, ..DeliveredWrite::default() }))
    }

    /// After a refusal, makes a prepared review say everything in its body, with nothing of the
    /// first try left on GitHub. False if it says so already, or is no longer ours alone.
    async fn fall_back_on_the_body(&mut self) -> Result<bool> {
        let has_notes =
            self.order.prepared.as_ref().is_some_and(|prepared| !prepared.notes.is_empty());
        let Some(plan) = self.order.plan.clone().filter(|_| has_notes) else { return Ok(false) };
        match self.our_pending().cloned() {
            Some(ours) if self.is_ours_alone(&plan, &ours) => {
                self.forget_review().await?;
                self.take_back(&plan, &ours).await?;
                self.look_again().await?;
            }
            None if plan.review_id.is_none() => {}
            // The user has written in it, submitted it or discarded it.
            _ => return Ok(false),
        }
        self.move_notes_into_the_body();
        self.update_plan(|plan| plan.notes.clear());
        self.save().await.map(|()| true)
    }

    fn move_notes_into_the_body(&mut self) {
        if let Some(GeneratedReview { notes, whole_body, .. }) = &mut self.order.prepared {
            notes.clear();
            self.order.body = whole_body.clone();
        }
    }

    /// If the reply that named our new review was lost, it is the one that holds our notes.
    fn recognise_our_review(&mut self) {
        let Some(plan) = self.order.plan.as_mut().filter(|plan| plan.review_id.is_none()) else {
            return;
        };
        let discussion = &self.snapshot.pull.discussion;
        // The user may have added to it in the browser. With none of our notes, only an empty one is ours.
        let is_ours = |pending: &&PendingReview| {
            let is_empty = pending.body.is_empty() && pending.comments.is_empty();
            pending.commit.as_ref() == Some(&plan.commit)
                && (is_empty || plan.notes_in(pending) > 0)
        };
        // The user may have found it in the browser, and submitted it there.
        let was_ours = |review: &&Comment| {
            !plan.earlier_reviews.contains(&review.node_id)
                && !plan.delivered_in(&review.node_id, discussion).is_empty()
        };
        let published = discussion.my_reviews().map(|review| &review.comment).rfind(was_ours);
        let pending = discussion.pending.as_ref().filter(is_ours);
        plan.review_id = published
            .map(|review| review.node_id.clone())
            .or(pending.map(|pending| pending.id.clone()));
    }

    fn our_pending(&self) -> Option<&PendingReview> {
        let id = self.order.review_id()?;
        self.snapshot.pull.discussion.pending.as_ref().filter(|pending| pending.id == *id)
    }

    fn published(&self) -> Option<DeliveredWrite> {
        let (plan, discussion) = (self.order.plan.as_ref()?, &self.snapshot.pull.discussion);
        let id = plan.review_id.as_ref()?;
        let review =
            discussion.reviews.known().iter().find(|review| review.comment.node_id == *id)?;
        // The user may have submitted it in the browser, with only some of the drafts in it.
        let mut drafts = self.reworded_drafts(&discussion.comments_of_review(id));
        drafts.extend(plan.delivered_in(id, discussion).iter().filter_map(|note| note.draft));
        let has_verdict =
            [self.order.event.state(), ReviewState::Dismissed].contains(&review.state);
        let has_summary =
            text::one_line(&review.comment.body).contains(&text::one_line(&self.order.body));
        let is_altered = self.order.prepared.is_none()
            && !(has_verdict && has_summary && drafts.len() == plan.notes.len());
        Some(DeliveredWrite { id: id.clone(), url: review.comment.url.clone(), drafts, is_altered })
    }

    async fn ensure_still_meant(&self) -> Result<()> {
        let PullSnapshot { pull, version } = &self.snapshot;
        let account = &pull.metadata.viewer;
        self.outbox
            .ensure_still_meant(self.target, self.item, account, &pull.discussion, Some(version))
            .await
    }

    /// The pending review to go on with, if it is still right to send this one.
    async fn check(&self) -> Result<Option<PendingReview>> {
        self.ensure_still_meant().await?;
        if self.order.review_id().is_some() && self.our_pending().is_none() {
            return Err(stop(
                "Your pending review was discarded on GitHub while this one was on its way",
            ));
        }
        let Some(pending) = &self.snapshot.pull.discussion.pending else { return Ok(None) };
        if self.order.prepared.is_some() && self.our_pending().is_none() {
            return Err(Error { kind: ErrorKind::Refused, ..has_pending_review() });
        }
        let seen = self.order.seen.clone().unwrap_or_default();
        let others = self.order.plan.as_ref().map_or_else(
            || pending.comments.iter().collect(),
            |plan| plan.find(&pending.comments).1,
        );
        let was_seen = |comment: &&PendingComment| {
            seen.comments.iter().any(|then| then.id == comment.id && then.body == comment.body)
        };
        if !others.iter().all(was_seen) || pending.body != seen.body && !pending.body.is_empty() {
            return Err(stop(
                "You have since written more in a pending review on GitHub, which would go out with this one",
            ));
        }
        let lost_a_note = |plan: &DeliveryPlan| plan.is_filled && plan.lacks_a_note_in(pending);
        if self.order.plan.as_ref().is_some_and(lost_a_note) {
            return Err(stop("One of its comments has since been deleted on GitHub"));
        }
        Ok(Some(pending.clone()))
    }

    /// The plan to follow, and the pending review that it goes into.
    async fn plan(
        &mut self,
        mut pending: Option<PendingReview>,
    ) -> Result<(DeliveryPlan, Option<PendingReview>)> {
        if let (Some(plan), Some(ours)) = (self.order.plan.clone(), self.our_pending().cloned()) {
            // Lines that were counted before a push or a new base must not be sent after it.
            let now = &self.snapshot.version;
            let is_same_code = plan.head_sha == now.head_sha
                && plan.diff_id.as_ref().is_none_or(|id| *id == now.diff_id);
            if is_same_code || !plan.lacks_a_note_in(&ours) {
                return Ok((plan, pending));
            }
            if self.is_ours_alone(&plan, &ours) {
                self.forget_review().await?;
            }
            pending = self.take_back(&plan, &ours).await?;
        }
        if self.has_notes_on_another_base() {
            self.move_notes_into_the_body();
        }
        let (commit, notes) = match &self.order.prepared {
            Some(prepared) => (self.order.head_sha.clone(), prepared.notes.clone()),
            None => {
                let Self { outbox, target, snapshot, order, .. } = &*self;
                DraftNotes::of(outbox, target, snapshot, self.item.id)
                    .await?
                    .place(order, pending.as_ref())
                    .await?
            }
        };
        let my_reviews = self.snapshot.pull.discussion.my_reviews();
        let plan = DeliveryPlan {
            commit,
            notes,
            earlier_reviews: my_reviews.map(|review| review.comment.node_id.clone()).collect(),
            notes_sent: None,
            is_filled: false,
            head_sha: self.snapshot.version.head_sha.clone(),
            diff_id: Some(self.snapshot.version.diff_id.clone()),
            review_id: pending.as_ref().map(|pending| pending.id.clone()),
        };
        self.order.plan = Some(plan.clone());
        Ok((plan, pending))
    }

    /// Whether a prepared note is on deleted lines, whose numbers a new base may have changed.
    fn has_notes_on_another_base(&self) -> bool {
        let base_sha = &self.snapshot.pull.metadata.base_sha;
        let has_new_base =
            self.item.basis.as_ref().is_some_and(|basis| basis.base_sha != *base_sha)
                && self.order.diff_id != self.snapshot.version.diff_id;
        let notes = self.order.prepared.iter().flat_map(|prepared| &prepared.notes);
        let mut spans = notes.filter_map(|note| note.on_lines()?.span());
        has_new_base && spans.any(|span| !span.is_all_on(Side::Right))
    }

    /// The id of the pending review, begun if need be, and the notes that it still lacks.
    async fn pending_review<'p>(
        &mut self,
        plan: &'p DeliveryPlan,
        pending: Option<&PendingReview>,
    ) -> Result<(String, Vec<&'p PlannedComment>)> {
        if let Some(pending) = pending {
            let missing =
                plan.find(&pending.comments).0.into_iter().filter(|(_, comment)| comment.is_none());
            return Ok((pending.id.clone(), missing.map(|(note, _)| note).collect()));
        }
        let threads: Vec<_> = plan
            .notes
            .iter()
            .filter_map(|note| Some((note.on_lines()?, note.body.as_str())))
            .collect();
        let expected = threads.len();
        let pull = self.snapshot.pull.metadata.node_id.clone();
        let begin = Mutation::BeginReview { pull: &pull, commit: &plan.commit, threads };
        let begun = self.write(&begin, expected).await?;
        self.update_plan(|plan| plan.review_id = Some(begun.id.clone()));
        self.save().await?;
        if begun.comments < expected {
            return Err(dropped());
        }
        Ok((begun.id, plan.notes.iter().filter(|note| note.on_lines().is_none()).collect()))
    }

    async fn add_notes(
        &mut self,
        review: &str,
        plan: &DeliveryPlan,
        missing: &[&PlannedComment],
    ) -> Result<()> {
        let mut notes_sent = plan.notes.len() - missing.len();
        for PlannedComment { body, to, .. } in missing {
            let mutation = match to {
                CommentDestination::Code(anchor) => Mutation::AddThread { review, anchor, body },
                CommentDestination::Thread(thread) => Mutation::Reply { review, thread, body },
            };
            notes_sent += 1;
            self.write(&mutation, notes_sent).await?;
        }
        Ok(())
    }

    /// The last check before the submit, on a look that was taken after every other step.
    async fn ensure_it_holds(&mut self, plan: &DeliveryPlan) -> Result<()> {
        // A server's replicas may not show the pending review yet. The submit fails if it is gone.
        let Some(pending) = &self.snapshot.pull.discussion.pending else {
            return self.ensure_still_meant().await;
        };
        let is_as_we_made_it = self.order.seen.is_none()
            && pending.body.is_empty()
            && pending.comments.len() == plan.notes.len();
        if is_as_we_made_it {
            return self.ensure_still_meant().await;
        }
        if plan.lacks_a_note_in(pending) {
            return Err(dropped());
        }
        self.check().await.map(drop)
    }

    /// Returns what is left of the pending review. One that the user began is never discarded.
    async fn take_back(
        &self,
        plan: &DeliveryPlan,
        pending: &PendingReview,
    ) -> Result<Option<PendingReview>> {
        if self.is_ours_alone(plan, pending) {
            return self
                .remote
                .write(&Mutation::DiscardReview { review: &pending.id })
                .await
                .map(|_| None);
        }
        let (pairs, seen) = (plan.find(&pending.comments).0, self.order.seen.as_ref());
        let was_there = |comment: &PendingComment| {
            seen.is_some_and(|seen| seen.comments.iter().any(|then| then.id == comment.id))
        };
        let mut left = pending.clone();
        for comment in pairs
            .into_iter()
            .filter_map(|(_, comment)| comment)
            .filter(|comment| !was_there(comment))
        {
            self.remote
                .write(&Mutation::Delete {
                    comment: &PostedComment { node_id: comment.id.clone(), in_thread: true },
                })
                .await?;
            left.comments.retain(|other| other.id != comment.id);
        }
        Ok(Some(left))
    }

    fn is_ours_alone(&self, plan: &DeliveryPlan, pending: &PendingReview) -> bool {
        let was_seen = self.order.seen.as_ref().is_some_and(|seen| seen.id == pending.id);
        !was_seen && pending.body.is_empty() && plan.find(&pending.comments).1.is_empty()
    }

    /// Stores the plan, and then sends one step, after which the review holds `notes_sent` notes.
    async fn write(
        &mut self,
        mutation: &Mutation<'_>,
        notes_sent: usize,
    ) -> Result<MutationResult> {
        self.update_plan(|plan| plan.notes_sent = Some(notes_sent));
        self.item.write = GithubWrite::Review(self.order.clone().into());
        self.outbox.write_on_record(self.item, self.remote.as_ref(), mutation).await
    }

    /// Comes before we discard our pending review, so that finding it gone will not look like the
    /// user's doing.
    async fn forget_review(&mut self) -> Result<()> {
        self.update_plan(|plan| {
            plan.review_id = None;
            plan.is_filled = false;
        });
        self.save().await
    }

    fn update_plan(&mut self, update: impl FnOnce(&mut DeliveryPlan)) {
        if let Some(plan) = &mut self.order.plan {
            update(plan);
        }
    }

    async fn save(&mut self) -> Result<()> {
        self.item.write = GithubWrite::Review(self.order.clone().into());
        self.outbox.store.save_outgoing(self.item).await
    }
}

/// The pull request with all its reviews and threads, since a gap could hide what we have sent.
async fn whole_snapshot(
    outbox: &Outbox,
    target: &Target,
    since: Timestamp,
) -> Result<PullSnapshot> {
    let snapshot = outbox.pulls.fetch_since(target, since, FetchPurpose::Program).await?.snapshot;
    let Discussion { reviews, threads, .. } = &snapshot.pull.discussion;
    let Some(why) = reviews.gap().or(threads.gap()) else { return Ok(snapshot) };
    let cause = format!("GitHub did not say what it has already ({})", why.trim_end_matches('.'));
    Err(Error::new(ErrorKind::Github, cause, "it will be asked again"))
}

/// The summary that was begun in the browser, then ours.
fn joined(theirs: &str, ours: &str) -> String {
    if ours.contains(theirs.trim()) {
        ours.into()
    } else {
        format!("{}\n\n{ours}", theirs.trim()).trim_end().into()
    }
}

fn dropped() -> Error {
    stop("GitHub dropped one of the comments")
}
