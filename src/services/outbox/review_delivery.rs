//! Getting one review to GitHub exactly once: a pending review, then its contents, then the submit.
//!
//! Any step can fail after GitHub has applied it. So each attempt starts by reading what GitHub
//! has, and takes only the steps that are still missing.

use std::sync::Arc;

use jiff::Timestamp;

use super::Outbox;
use super::attempt::{AttemptOutcome, DeliveredWrite, DroppedWrite, stop};
use super::draft_notes::DraftNotes;
use super::submission::has_pending_review;
use crate::diff::Side;
use crate::error::{Error, ErrorKind, Result};
use crate::github::{GithubWriteResult, Mutation, Remote, is_barred_from_approving};
use crate::pull::draft::is_same_text;
use crate::pull::{
    Comment, CommentDestination, DeliveryPlan, Discussion, GeneratedReview, GithubWrite,
    OutgoingWrite, PendingComment, PendingReview, PlannedComment, PostedComment, PullSnapshot,
    QueuedReview, Review, ReviewEvent, ReviewState, Target,
};
use crate::services::pulls::{FetchPurpose, require_github_pull};
use crate::text;

/// One attempt at one review, with the pull request as GitHub has just given it.
pub struct ReviewAttempt<'a> {
    outbox: &'a Outbox,
    target: &'a Target,
    remote: Arc<dyn Remote>,
    snapshot: PullSnapshot,
    item: &'a mut OutgoingWrite,
    queued: QueuedReview,
}

impl<'a> ReviewAttempt<'a> {
    /// Begins an attempt, with the pull request as it was fetched at `since` or later.
    pub async fn begin(
        outbox: &'a Outbox,
        target: &'a Target,
        item: &'a mut OutgoingWrite,
        since: Timestamp,
    ) -> Result<Self> {
        let GithubWrite::Review(queued) = item.write.clone() else {
            return Err(Error::internal("a write was taken for a review"));
        };
        let mut attempt = Self {
            remote: outbox.remotes.for_host(&require_github_pull(target)?.repo.host)?,
            snapshot: whole_snapshot(outbox, target, since).await?,
            outbox,
            target,
            item,
            queued: *queued,
        };
        attempt.recognise_our_review();
        Ok(attempt)
    }

    pub async fn send(mut self) -> Result<AttemptOutcome> {
        loop {
            if let Some(delivered) = self.submitted_review() {
                return Ok(AttemptOutcome::Delivered(delivered));
            }
            if self.is_a_step_in_doubt() {
                return Ok(AttemptOutcome::TooEarly);
            }
            let pending = self.check_sendable().await?;
            let refusal = match self.take_the_missing_steps(pending).await {
                Err(refusal)
                    if refusal.kind == ErrorKind::Refused && self.queued.prepared.is_some() =>
                {
                    refusal
                }
                outcome => return outcome.map(AttemptOutcome::Delivered),
            };
            // Each fallback can be used only once, so the loop ends.
            self.refetch().await?;
            if self.queued.event == ReviewEvent::Approve && is_barred_from_approving(&refusal) {
                if let Some(earlier) = self.comment_instead_of_approving().await? {
                    return Ok(AttemptOutcome::Delivered(earlier));
                }
            } else if !self.fall_back_on_the_body().await? {
                return Err(refusal);
            }
        }
    }

    /// Removes from GitHub what we put there, and nothing else. The outcome is `Delivered` if the
    /// review has been submitted already.
    pub async fn withdraw(mut self) -> Result<AttemptOutcome> {
        let viewer = &self.snapshot.pull.metadata.viewer;
        let is_out_of_sight =
            self.item.basis.as_ref().is_some_and(|basis| basis.is_for_another_account_than(viewer));
        if self.submitted_review().is_none() && is_out_of_sight {
            return Ok(AttemptOutcome::Dropped(DroppedWrite {
                is_out_of_sight,
                ..DroppedWrite::default()
            }));
        }
        if self.submitted_review().is_none()
            && (self.is_a_step_in_doubt() || self.may_yet_be_submitted())
        {
            return Ok(AttemptOutcome::TooEarly);
        }
        if let Some(plan) = self.queued.plan.clone()
            && let Some(pending) = self.our_pending().cloned()
        {
            match self.take_back(&plan, &pending).await {
                // It may have been submitted since we looked.
                Err(refusal) if refusal.kind == ErrorKind::Refused => self.refetch().await?,
                outcome => drop(outcome?),
            }
        }
        let replaced_drafts = self.our_pending().map(|ours| self.reworded_drafts(&ours.comments));
        let dropped =
            DroppedWrite { replaced_drafts: replaced_drafts.unwrap_or_default(), is_out_of_sight };
        Ok(self
            .submitted_review()
            .map_or(AttemptOutcome::Dropped(dropped), AttemptOutcome::Delivered))
    }

    /// The drafts whose comments, among those of our review, the user has edited in the browser.
    fn reworded_drafts(&self, comments: &[PendingComment]) -> Vec<i64> {
        let joined =
            self.queued.seen.as_ref().filter(|seen| Some(&seen.id) == self.queued.review_id());
        let notes = self.queued.plan.iter().flat_map(|plan| plan.reworded_in(comments, joined));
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
        if !missing.is_empty() || has_written && self.queued.event != ReviewEvent::Comment {
            self.refetch().await?;
            if let Some(delivered) = self.submitted_review() {
                return Ok(delivered);
            }
            self.ensure_ready_to_submit(&plan).await?;
        }
        self.update_plan(|plan| plan.is_filled = true);
        let body =
            join_summaries(pending.as_ref().map_or("", |pending| &pending.body), &self.queued.body);
        let submit =
            Mutation::SubmitReview { review: &review, event: self.queued.event, body: &body };
        let submitted = self.write(&submit, plan.notes.len()).await?;
        Ok(DeliveredWrite {
            id: review,
            url: submitted.url,
            drafts: plan.notes.iter().filter_map(|note| note.draft).collect(),
            is_altered: false,
        })
    }

    async fn refetch(&mut self) -> Result<()> {
        self.snapshot = whole_snapshot(self.outbox, self.target, Timestamp::now()).await?;
        Ok(())
    }

    /// Whether GitHub may still begin the review or add a note, which it does not show yet.
    fn is_a_step_in_doubt(&self) -> bool {
        let Some(plan) = &self.queued.plan else { return false };
        let expected = plan.notes_sent.unwrap_or(plan.notes.len());
        let has_landed = self.our_pending().is_some_and(|ours| plan.notes_in(ours) >= expected);
        !has_landed && self.item.may_land_after(self.snapshot.pull.fetched_at)
    }

    /// Whether a submit may still land on a pending review that we cannot discard to prevent that.
    fn may_yet_be_submitted(&self) -> bool {
        let (Some(plan), Some(pending)) = (&self.queued.plan, self.our_pending()) else {
            return false;
        };
        plan.is_filled
            && !self.is_ours_alone(plan, pending)
            && self.item.may_land_after(self.snapshot.pull.fetched_at)
    }

    /// Turns a publication's approval into a comment. If an earlier CI job has sent the same
    /// comment, discards our pending review and returns that job's review.
    async fn comment_instead_of_approving(&mut self) -> Result<Option<DeliveredWrite>> {
        self.queued.event = ReviewEvent::Comment;
        self.save().await?;
        let says_the_same = |review: &&Review| {
            review.commit.as_ref() == Some(&self.queued.head_sha)
                && is_same_text(&review.comment.body, &self.queued.body)
        };
        let earlier = self.snapshot.pull.discussion.my_reviews().next_back().filter(says_the_same);
        let (Some(earlier), Some(plan), Some(ours)) =
            (earlier, self.queued.plan.clone(), self.our_pending().cloned())
        else {
            return Ok(None);
        };
        let Comment { node_id, url, .. } = earlier.comment.clone();
        self.take_back(&plan, &ours).await?;
        Ok(Some(DeliveredWrite { id: node_id, url, ..DeliveredWrite::default() }))
    }

    /// Moves a refused publication's comments into its body, and removes what the first attempt
    /// left on GitHub. Returns false if it has no comments, or the user has changed its pending
    /// review.
    async fn fall_back_on_the_body(&mut self) -> Result<bool> {
        let has_notes =
            self.queued.prepared.as_ref().is_some_and(|prepared| !prepared.notes.is_empty());
        if !has_notes {
            return Ok(false);
        }
        let Some(plan) = self.queued.plan.clone() else { return Ok(false) };
        match self.our_pending().cloned() {
            Some(ours) if self.is_ours_alone(&plan, &ours) => {
                self.forget_review().await?;
                self.take_back(&plan, &ours).await?;
                self.refetch().await?;
            }
            None if plan.review_id.is_none() => {}
            // The user has written in it, submitted it or discarded it.
            _ => return Ok(false),
        }
        self.move_notes_into_the_body();
        self.update_plan(|plan| plan.notes.clear());
        self.save().await?;
        Ok(true)
    }

    fn move_notes_into_the_body(&mut self) {
        if let Some(GeneratedReview { notes, whole_body, .. }) = &mut self.queued.prepared {
            notes.clear();
            self.queued.body = whole_body.clone();
        }
    }

    /// Finds the id of the review that we began, if the reply that named it was lost. It is the
    /// review that holds our notes.
    fn recognise_our_review(&mut self) {
        let Some(plan) = self.queued.plan.as_mut().filter(|plan| plan.review_id.is_none()) else {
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
        let submitted = discussion.my_reviews().map(|review| &review.comment).rfind(was_ours);
        let pending = discussion.pending.as_ref().filter(is_ours);
        plan.review_id = submitted
            .map(|review| review.node_id.clone())
            .or(pending.map(|pending| pending.id.clone()));
    }

    fn our_pending(&self) -> Option<&PendingReview> {
        let id = self.queued.review_id()?;
        self.snapshot.pull.discussion.pending.as_ref().filter(|pending| pending.id == *id)
    }

    fn submitted_review(&self) -> Option<DeliveredWrite> {
        let plan = self.queued.plan.as_ref()?;
        let discussion = &self.snapshot.pull.discussion;
        let id = plan.review_id.as_ref()?;
        let review =
            discussion.reviews.known().iter().find(|review| review.comment.node_id == *id)?;
        // The user may have submitted it in the browser, with only some of the drafts in it.
        let mut drafts = self.reworded_drafts(&discussion.comments_of_review(id));
        drafts.extend(plan.delivered_in(id, discussion).iter().filter_map(|note| note.draft));
        let has_verdict =
            [self.queued.event.state(), ReviewState::Dismissed].contains(&review.state);
        let has_summary =
            text::one_line(&review.comment.body).contains(&text::one_line(&self.queued.body));
        let is_altered = self.queued.prepared.is_none()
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

    /// Fails if it is no longer right to send the review. Returns the pending review to go on with,
    /// if GitHub has one.
    async fn check_sendable(&self) -> Result<Option<PendingReview>> {
        self.ensure_still_meant().await?;
        if self.queued.review_id().is_some() && self.our_pending().is_none() {
            return Err(stop(
                "Your pending review was discarded on GitHub while this one was on its way",
            ));
        }
        let Some(pending) = &self.snapshot.pull.discussion.pending else { return Ok(None) };
        if self.queued.prepared.is_some() && self.our_pending().is_none() {
            return Err(Error { kind: ErrorKind::Refused, ..has_pending_review() });
        }
        let seen = self.queued.seen.clone().unwrap_or_default();
        let others = self.queued.plan.as_ref().map_or_else(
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
        if self.queued.plan.as_ref().is_some_and(lost_a_note) {
            return Err(stop("One of its comments has since been deleted on GitHub"));
        }
        Ok(Some(pending.clone()))
    }

    /// The plan to follow, and the pending review that it goes into.
    async fn plan(
        &mut self,
        mut pending: Option<PendingReview>,
    ) -> Result<(DeliveryPlan, Option<PendingReview>)> {
        if let Some(plan) = self.queued.plan.clone()
            && let Some(ours) = self.our_pending().cloned()
        {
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
        let (commit, notes) = match &self.queued.prepared {
            Some(prepared) => (self.queued.head_sha.clone(), prepared.notes.clone()),
            None => {
                let Self { outbox, target, snapshot, queued, .. } = &*self;
                let drafts = DraftNotes::of(outbox, target, snapshot, self.item.id).await?;
                drafts.place(queued, pending.as_ref()).await?
            }
        };
        let my_reviews = self.snapshot.pull.discussion.my_reviews();
        let plan = DeliveryPlan {
            commit,
            notes,
            earlier_reviews: my_reviews.map(|review| review.comment.node_id.clone()).collect(),
            notes_sent: None,
            is_filled: false,
            withdrawn_drafts: Vec::new(),
            head_sha: self.snapshot.version.head_sha.clone(),
            diff_id: Some(self.snapshot.version.diff_id.clone()),
            review_id: pending.as_ref().map(|pending| pending.id.clone()),
        };
        self.queued.plan = Some(plan.clone());
        Ok((plan, pending))
    }

    /// Whether a prepared note is on deleted lines, whose numbers a new base may have changed.
    fn has_notes_on_another_base(&self) -> bool {
        let base_sha = &self.snapshot.pull.metadata.base_sha;
        let has_new_base =
            self.item.basis.as_ref().is_some_and(|basis| basis.base_sha != *base_sha)
                && self.queued.diff_id != self.snapshot.version.diff_id;
        let notes = self.queued.prepared.iter().flat_map(|prepared| &prepared.notes);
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
            return Err(lost_comment_error());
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

    /// Fails if the pending review lacks a note, or should no longer be sent. This is the last
    /// check before the submit, on a fetch made after every other step.
    async fn ensure_ready_to_submit(&mut self, plan: &DeliveryPlan) -> Result<()> {
        // A server's replicas may not show the pending review yet. The submit fails if it is gone.
        let Some(pending) = &self.snapshot.pull.discussion.pending else {
            return self.ensure_still_meant().await;
        };
        let is_as_we_made_it = self.queued.seen.is_none()
            && pending.body.is_empty()
            && pending.comments.len() == plan.notes.len();
        if is_as_we_made_it {
            return self.ensure_still_meant().await;
        }
        if plan.lacks_a_note_in(pending) {
            return Err(lost_comment_error());
        }
        self.check_sendable().await.map(drop)
    }

    /// Removes our notes from the pending review, and returns what is left of it. The review itself
    /// is discarded only if the user has neither begun it nor written in it.
    async fn take_back(
        &mut self,
        plan: &DeliveryPlan,
        pending: &PendingReview,
    ) -> Result<Option<PendingReview>> {
        if self.is_ours_alone(plan, pending) {
            self.remote.write(&Mutation::DiscardReview { review: &pending.id }).await?;
            return Ok(None);
        }
        let (pairs, _) = plan.find(&pending.comments);
        let seen = self.queued.seen.as_ref();
        let was_there = |comment: &PendingComment| {
            seen.is_some_and(|seen| seen.comments.iter().any(|then| then.id == comment.id))
        };
        let ours: Vec<_> = pairs
            .into_iter()
            .filter_map(|(note, comment)| Some((note, comment?)))
            .filter(|(_, comment)| !was_there(comment))
            .collect();
        let drafts = ours.iter().filter_map(|(note, _)| note.draft);
        self.update_plan(|plan| plan.withdrawn_drafts.extend(drafts));
        self.save().await?;
        let mut left = pending.clone();
        for (_, comment) in ours {
            let posted = PostedComment { node_id: comment.id.clone(), in_thread: true };
            self.remote.write(&Mutation::Delete { comment: &posted }).await?;
            left.comments.retain(|other| other.id != comment.id);
        }
        Ok(Some(left))
    }

    fn is_ours_alone(&self, plan: &DeliveryPlan, pending: &PendingReview) -> bool {
        let was_seen = self.queued.seen.as_ref().is_some_and(|seen| seen.id == pending.id);
        !was_seen && pending.body.is_empty() && plan.find(&pending.comments).1.is_empty()
    }

    /// Stores the plan, and then sends one step, after which the review holds `notes_sent` notes.
    async fn write(
        &mut self,
        mutation: &Mutation<'_>,
        notes_sent: usize,
    ) -> Result<GithubWriteResult> {
        self.update_plan(|plan| plan.notes_sent = Some(notes_sent));
        self.item.write = GithubWrite::Review(self.queued.clone().into());
        self.outbox.write_on_record(self.item, self.remote.as_ref(), mutation).await
    }

    /// Forgets the id of our pending review. Call it before discarding that review, so that a later
    /// attempt does not conclude that the user discarded it.
    async fn forget_review(&mut self) -> Result<()> {
        self.update_plan(|plan| {
            plan.review_id = None;
            plan.is_filled = false;
        });
        self.save().await
    }

    fn update_plan(&mut self, update: impl FnOnce(&mut DeliveryPlan)) {
        if let Some(plan) = &mut self.queued.plan {
            update(plan);
        }
    }

    async fn save(&mut self) -> Result<()> {
        self.item.write = GithubWrite::Review(self.queued.clone().into());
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

/// The summary that was begun in the browser, followed by ours. It is only ours if that contains
/// the other.
fn join_summaries(theirs: &str, ours: &str) -> String {
    if ours.contains(theirs.trim()) {
        ours.into()
    } else {
        format!("{}\n\n{ours}", theirs.trim()).trim_end().into()
    }
}

fn lost_comment_error() -> Error {
    stop("GitHub dropped one of the comments")
}
