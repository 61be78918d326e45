//! Getting one review to GitHub exactly once: a pending review, then its contents, then the submit.
//!
//! Any step can fail after GitHub has applied it. So each attempt starts by reading what GitHub
//! has, and takes only the steps that are still missing.

use std::sync::Arc;

use jiff::Timestamp;

use super::on_github;
use super::state::Whereabouts;
use super::submit::head_moved;
use crate::app::fetch::Reader;
use crate::app::{App, Remote};
use crate::error::{Error, Kind, Result};
use crate::github::Mutation;
use crate::pull::{
    Comment, Destination, Discussion, Draft, Note, Outgoing, PendingComment, PendingReview, Plan,
    Posted, Prepared, Reading, ReviewEvent, ReviewOrder, ReviewState, Snapshot, Subject, Target,
    Write,
};
use crate::store::Which;
use crate::text;

/// One attempt at one review, with the pull request as GitHub has just given it.
pub struct Attempt<'a> {
    app: &'a App,
    target: &'a Target,
    remote: Arc<dyn Remote>,
    snapshot: Snapshot,
    item: &'a mut Outgoing,
    order: ReviewOrder,
}

/// A review that GitHub has published.
pub struct Published {
    pub id: String,
    pub url: String,
    /// The drafts that it holds.
    pub drafts: Vec<i64>,
    /// The user submitted it in the browser, with another verdict or without the summary.
    pub is_altered: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(
        app: &'a App,
        target: &'a Target,
        snapshot: Snapshot,
        item: &'a mut Outgoing,
        order: ReviewOrder,
    ) -> Result<Self> {
        ensure_whole(&snapshot.pull.discussion)?;
        let mut attempt = Self {
            remote: app.remote(&on_github(target)?.repo.host)?,
            app,
            target,
            snapshot,
            item,
            order,
        };
        attempt.recognise_our_review();
        Ok(attempt)
    }

    pub async fn send(mut self) -> Result<Published> {
        if let Some(published) = self.published() {
            return Ok(published);
        }
        let pending = self.check()?;
        let (plan, pending) = self.plan(pending).await?;
        let (review, missing) = self.pending_review(&plan, pending.as_ref()).await?;
        self.add_notes(&review, &missing).await?;
        // GitHub can accept a thread that then never shows.
        if missing.iter().any(|note| matches!(note.to, Destination::Code(_))) {
            self.ensure_it_holds(
                pending.as_ref().map_or(plan.notes.len(), |it| it.comments.len() + missing.len()),
            )
            .await?;
        }
        if let Some(plan) = self.order.plan.clone() {
            self.save(Plan { is_filled: true, ..plan }).await?;
        }
        let body = joined(pending.as_ref().map_or("", |pending| &pending.body), &self.order.body);
        let submitted = self
            .remote
            .write(&Mutation::SubmitReview {
                review: &review,
                event: self.order.event,
                body: &body,
            })
            .await?;
        Ok(Published {
            id: review,
            url: submitted.url,
            drafts: plan.notes.iter().filter_map(|note| note.draft).collect(),
            is_altered: false,
        })
    }

    /// Takes off GitHub what we put there, and nothing else. Says so if it is too late for that.
    pub async fn withdraw(self) -> Result<Option<Published>> {
        if let (Some(plan), Some(pending)) = (&self.order.plan, self.our_pending()) {
            self.take_back(plan, pending).await?;
        }
        Ok(self.published())
    }

    /// After a refusal, makes a prepared review say everything in its body, with nothing of the
    /// first try left on GitHub. False if it is not such a review, or says so already.
    pub async fn fall_back(mut self) -> Result<bool> {
        let has_notes = |prepared: &Prepared| !prepared.notes.is_empty();
        let (Some(prepared), Some(plan)) =
            (self.order.prepared.clone().filter(has_notes), self.order.plan.clone())
        else {
            return Ok(false);
        };
        match self.our_pending().cloned() {
            Some(ours) if self.is_ours_alone(&plan, &ours) => {
                self.save(Plan { review_id: None, is_filled: false, ..plan.clone() }).await?;
                self.take_back(&plan, &ours).await?;
            }
            None if plan.review_id.is_none() => {}
            // The user has written in it, submitted it or discarded it.
            _ => return Ok(false),
        }
        self.order.body = prepared.whole_body.clone();
        self.order.prepared = Some(Prepared { notes: Vec::new(), ..prepared });
        self.save(Plan { notes: Vec::new(), review_id: None, ..plan }).await.map(|_| true)
    }

    /// If the reply that named our new review was lost, it is the one that holds our notes.
    fn recognise_our_review(&mut self) {
        let Some(plan) = self.order.plan.as_mut().filter(|plan| plan.review_id.is_none()) else {
            return;
        };
        let discussion = &self.snapshot.pull.discussion;
        let is_ours = |pending: &&PendingReview| {
            pending.commit.as_ref() == Some(&plan.commit)
                && pending.body.is_empty()
                && plan.find(&pending.comments).1.is_empty()
        };
        // The user may have found it in the browser, and submitted it there.
        let was_ours = |review: &&Comment| {
            review.mine
                && !plan.earlier_reviews.contains(&review.node_id)
                && !plan.delivered_in(&review.node_id, discussion).is_empty()
        };
        let published =
            discussion.reviews.known().iter().map(|review| &review.comment).rfind(was_ours);
        let pending = discussion.pending.as_ref().filter(is_ours);
        plan.review_id = published
            .map(|review| review.node_id.clone())
            .or(pending.map(|pending| pending.id.clone()));
    }

    fn our_pending(&self) -> Option<&PendingReview> {
        let id = self.order.review_id()?;
        self.snapshot.pull.discussion.pending.as_ref().filter(|pending| pending.id == *id)
    }

    fn published(&self) -> Option<Published> {
        let (plan, discussion) = (self.order.plan.as_ref()?, &self.snapshot.pull.discussion);
        let id = plan.review_id.as_ref()?;
        let review =
            discussion.reviews.known().iter().find(|review| review.comment.node_id == *id)?;
        // The user may have submitted it in the browser, with only some of the drafts in it.
        let drafts =
            plan.delivered_in(id, discussion).iter().filter_map(|note| note.draft).collect();
        let has_verdict =
            [self.order.event.state(), ReviewState::Dismissed].contains(&review.state);
        let has_summary =
            text::one_line(&review.comment.body).contains(&text::one_line(&self.order.body));
        let is_altered = self.order.prepared.is_none() && !(has_verdict && has_summary);
        Some(Published { id: id.clone(), url: review.comment.url.clone(), drafts, is_altered })
    }

    /// The pending review to go on with, if it is still right to send this one.
    fn check(&self) -> Result<Option<PendingReview>> {
        let head = &self.snapshot.version.head_sha;
        if self.order.event == ReviewEvent::Approve && *head != self.order.head_sha {
            return Err(Error { kind: Kind::Refused, ..head_moved(&self.order.head_sha, head) });
        }
        if self.order.review_id().is_some() && self.our_pending().is_none() {
            return Err(stop(
                "Your pending review was discarded on GitHub while this one was on its way",
            ));
        }
        let Some(pending) = &self.snapshot.pull.discussion.pending else { return Ok(None) };
        if self.order.prepared.is_some() && self.our_pending().is_none() {
            return Err(Error { kind: Kind::Refused, ..has_pending_review() });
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
        let lost_a_note = |plan: &Plan| plan.is_filled && plan.lacks_a_note_in(pending);
        if self.order.plan.as_ref().is_some_and(lost_a_note) {
            return Err(stop("One of its comments has since been deleted on GitHub"));
        }
        Ok(Some(pending.clone()))
    }

    /// The plan to follow, stored before anything is sent, and the pending review that it goes into.
    async fn plan(
        &mut self,
        mut pending: Option<PendingReview>,
    ) -> Result<(Plan, Option<PendingReview>)> {
        if let (Some(plan), Some(ours)) = (self.order.plan.clone(), self.our_pending().cloned()) {
            // Lines that were counted before a push must not be sent after it.
            if plan.head_sha == self.snapshot.version.head_sha || !plan.lacks_a_note_in(&ours) {
                return self.save(plan).await.map(|plan| (plan, pending));
            }
            if self.is_ours_alone(&plan, &ours) {
                // With no id in the plan, finding it gone will not look like the user's doing.
                self.save(Plan { review_id: None, ..plan.clone() }).await?;
            }
            pending = self.take_back(&plan, &ours).await?;
        }
        let drafts = self.app.store.drafts(self.target).await?;
        let drafts: Vec<Draft> =
            drafts.into_iter().filter(|draft| draft.queued_in == Some(self.item.id)).collect();
        let (commit, notes) = match (&self.order.prepared, &pending) {
            (Some(prepared), _) => (self.order.head_sha.clone(), prepared.notes.clone()),
            (None, Some(pending)) => self.notes_for_joining(&drafts, pending).await?,
            (None, None) => self.notes_for_a_new_review(&drafts).await?,
        };
        let reviews =
            self.snapshot.pull.discussion.reviews.known().iter().map(|review| &review.comment);
        let earlier_reviews =
            reviews.filter(|review| review.mine).map(|review| review.node_id.clone()).collect();
        let plan = Plan {
            commit,
            notes,
            earlier_reviews,
            tried_at: None,
            is_filled: false,
            head_sha: self.snapshot.version.head_sha.clone(),
            review_id: pending.as_ref().map(|pending| pending.id.clone()),
        };
        self.save(plan).await.map(|plan| (plan, pending))
    }

    /// For the commit that was read, or after a force-push for the head.
    async fn notes_for_a_new_review(&self, drafts: &[Draft]) -> Result<(String, Vec<Note>)> {
        let (current, pull) = (self.snapshot.reading(), &self.snapshot.pull);
        let which = Which {
            head_sha: Some(self.order.head_sha.clone()),
            diff_id: Some(self.order.diff_id.clone()),
            review: None,
        };
        let is_usable = |read: &Reading| {
            read.base_sha == current.base_sha
                && pull.commits.known().iter().any(|commit| commit.sha == read.head_sha)
        };
        let read = self.app.store.reading(self.target, which).await?.filter(is_usable);
        for reading in read.iter().chain([&current]) {
            if let Some(notes) = self.notes(drafts, reading).await? {
                return Ok((reading.head_sha.clone(), notes));
            }
        }
        Err(orphaned())
    }

    /// GitHub does not say whether it counts an added comment's line in the review's commit or
    /// in the head, so the two must agree.
    async fn notes_for_joining(
        &self,
        drafts: &[Draft],
        pending: &PendingReview,
    ) -> Result<(String, Vec<Note>)> {
        let current = self.snapshot.reading();
        let notes = self.notes(drafts, &current).await?.ok_or_else(orphaned)?;
        let on_code = notes.iter().any(|note| matches!(note.to, Destination::Code(_)));
        if let Some(commit) =
            pending.commit.as_ref().filter(|commit| on_code && **commit != current.head_sha)
        {
            let then = match self.app.reading_at(self.target, &self.snapshot, commit).await {
                Err(error) if error.kind != Kind::NotFound => return Err(error),
                then => then.ok(),
            };
            let notes_then = match then {
                Some(then) => self.notes(drafts, &then).await?,
                None => None,
            };
            if notes_then.as_ref() != Some(&notes) {
                let cause = "Your pending review on GitHub is of an older commit, where these drafts' lines are elsewhere";
                return Err(Error::new(
                    Kind::Refused,
                    cause,
                    "submit or discard it there, then submit these",
                ));
            }
        }
        Ok((current.head_sha, notes))
    }

    /// `None` if one of the drafts has no place in that diff.
    async fn notes(&self, drafts: &[Draft], reading: &Reading) -> Result<Option<Vec<Note>>> {
        let places =
            self.app.locate_drafts(drafts, reading, &self.snapshot.pull.discussion).await?;
        let note = |(draft, place): (&Draft, Whereabouts<'_>)| {
            let to = match (place, &draft.subject) {
                (Whereabouts::At(anchor), _) => Destination::Code(anchor),
                (Whereabouts::Reply(_), Subject::Thread { id, .. }) => {
                    Destination::Thread(id.clone())
                }
                _ => return None,
            };
            Some(Note { draft: Some(draft.id), body: draft.body.clone(), to })
        };
        Ok(drafts.iter().zip(places).map(note).collect())
    }

    /// The id of the pending review, begun if need be, and the notes that it still lacks.
    async fn pending_review<'p>(
        &mut self,
        plan: &'p Plan,
        pending: Option<&PendingReview>,
    ) -> Result<(String, Vec<&'p Note>)> {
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
        let (pull, expected) = (&self.snapshot.pull.metadata.node_id, threads.len());
        let begun = self
            .remote
            .write(&Mutation::BeginReview { pull, commit: &plan.commit, threads })
            .await?;
        self.save(Plan { review_id: Some(begun.id.clone()), ..plan.clone() }).await?;
        if begun.comments < expected {
            return Err(dropped());
        }
        Ok((begun.id, plan.notes.iter().filter(|note| note.on_lines().is_none()).collect()))
    }

    async fn add_notes(&mut self, review: &str, notes: &[&Note]) -> Result<()> {
        for Note { body, to, .. } in notes {
            if let Some(plan) = self.order.plan.clone() {
                self.save(Plan { tried_at: Some(Timestamp::now()), ..plan }).await?;
            }
            let mutation = match to {
                Destination::Code(anchor) => Mutation::AddThread { review, anchor, body },
                Destination::Thread(thread) => Mutation::Reply { review, thread, body },
            };
            self.remote.write(&mutation).await?;
        }
        Ok(())
    }

    /// The fresh look also shows a push, or words from the browser, that came meanwhile.
    async fn ensure_it_holds(&mut self, comments: usize) -> Result<()> {
        let fetched = self.app.fetch_since(self.target, Timestamp::now(), Reader::Program).await?;
        self.snapshot = fetched.snapshot;
        ensure_whole(&self.snapshot.pull.discussion)?;
        match &self.snapshot.pull.discussion.pending {
            Some(pending) if pending.comments.len() < comments => Err(dropped()),
            Some(_) => self.check().map(drop),
            None => Ok(()),
        }
    }

    /// Returns what is left of the pending review. One that the user began is never discarded.
    async fn take_back(
        &self,
        plan: &Plan,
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
                    comment: &Posted { node_id: comment.id.clone(), in_thread: true },
                })
                .await?;
            left.comments.retain(|other| other.id != comment.id);
        }
        Ok(Some(left))
    }

    fn is_ours_alone(&self, plan: &Plan, pending: &PendingReview) -> bool {
        let was_seen = self.order.seen.as_ref().is_some_and(|seen| seen.id == pending.id);
        !was_seen && pending.body.is_empty() && plan.find(&pending.comments).1.is_empty()
    }

    async fn save(&mut self, plan: Plan) -> Result<Plan> {
        self.order.plan = Some(plan.clone());
        self.item.write = Write::Review(self.order.clone().into());
        self.app.store.save_outgoing(self.item).await.map(|()| plan)
    }
}

fn ensure_whole(discussion: &Discussion) -> Result<()> {
    let Some(why) = discussion.reviews.gap().or(discussion.threads.gap()) else { return Ok(()) };
    let cause = format!("GitHub did not say what it has already ({})", why.trim_end_matches('.'));
    Err(Error::new(Kind::Github, cause, "it will be asked again"))
}

/// The summary that was begun in the browser, then ours.
fn joined(theirs: &str, ours: &str) -> String {
    if ours.contains(theirs.trim()) {
        ours.into()
    } else {
        format!("{}\n\n{ours}", theirs.trim()).trim_end().into()
    }
}

pub(in crate::app) fn has_pending_review() -> Error {
    let cause = "You have a pending review of your own on GitHub, which would go out with this one";
    Error::usage(cause, "submit or discard it first")
}

fn stop(cause: &str) -> Error {
    Error::new(Kind::Refused, cause, "nothing is lost: look it over and send it again")
}

fn dropped() -> Error {
    stop("GitHub dropped one of the comments")
}

fn orphaned() -> Error {
    stop("A push took away the code that one of the drafts was on")
}
