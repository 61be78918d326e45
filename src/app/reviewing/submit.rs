//! Deciding what one review holds, and whether it may go.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::locate::DraftLocation;
use super::on_github;
use super::outbox::{LockedQueue, OutboxQueue, WriteReply};
use super::state::DraftView;
use crate::app::App;
use crate::app::fetch::FetchPurpose;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::draft::{check_length, is_same_text};
use crate::pull::{
    DeliveryState, DiffVersion, Discussion, Draft, GithubWrite, OutboxLane, OutgoingWrite,
    PendingReview, Pull, PullSnapshot, QueuedReview, ReviewEvent, ReviewState, Target, WriteBasis,
};
use crate::text;

const READ_AGAIN: &str = "refresh, read what changed, and submit again";

/// For this long, GitHub may not yet show a review that it has taken.
const SHOWING: SignedDuration = SignedDuration::from_secs(30);

/// Which version the reviewer read. By default the last one that was served.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct DiffRef {
    #[serde(rename = "HeadSHA")]
    pub head_sha: Option<String>,
    #[serde(rename = "DiffID")]
    pub diff_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ReviewSubmission {
    event: ReviewEvent,
    body: Option<String>,
    #[serde(flatten)]
    seen: DiffRef,
    preview: Option<String>,
    keep_orphans: Option<bool>,
}

#[derive(Debug, Serialize)]
pub struct ReviewPreview {
    target: Target,
    head_sha: String,
    current_sha: String,
    events: Vec<ReviewEvent>,
    drafts: Vec<DraftView>,
    feedback: String,
    pending_review: Option<PendingReview>,
    warnings: Vec<String>,
    preview: String,
}

/// All that a review would be made of, as of now.
struct SubmissionInputs {
    read: DiffVersion,
    snapshot: PullSnapshot,
    /// Why the snapshot is only the stored one.
    unfetched: Option<Error>,
    /// Each with whether it is orphaned.
    drafts: Vec<(Draft, bool)>,
}

impl App {
    pub async fn preview_review(&self, target: &Target, seen: DiffRef) -> Result<ReviewPreview> {
        let mut makings = self.submission_inputs(target, seen.clone()).await?;
        if !self.leftovers(target, &makings).await?.is_empty() {
            self.withdraw_leftovers(&self.lock_reviews(target).await?, &makings).await?;
            makings = self.submission_inputs(target, seen).await?;
        }
        let state = self
            .reviewer_state(target, &makings.snapshot, &makings.snapshot.diff_version())
            .await?;
        let events = [ReviewEvent::Comment, ReviewEvent::Approve, ReviewEvent::RequestChanges];
        Ok(ReviewPreview {
            target: target.clone(),
            events: events
                .into_iter()
                .filter(|event| makings.check_event(*event).is_ok())
                .collect(),
            warnings: makings.warnings(),
            preview: makings.hash(),
            current_sha: makings.snapshot.version.head_sha,
            head_sha: makings.read.head_sha,
            drafts: state.drafts,
            feedback: state.feedback,
            pending_review: state.pending_review,
        })
    }

    pub async fn submit_review(
        &self,
        target: &Target,
        submission: ReviewSubmission,
    ) -> Result<WriteReply> {
        on_github(target)?;
        let body = submission.body.clone();
        let locked = self.lock_reviews(target).await?;
        let reply = self.submit_holding_the_lock(locked, target, submission).await;
        if let (Err(_), Some(body)) = (&reply, body) {
            self.store.keep_as_feedback(target, body).await?;
            self.tell_all(target).await?;
        }
        reply
    }

    pub(in crate::app) async fn lock_reviews(&self, target: &Target) -> Result<LockedQueue> {
        self.lock_queue(&OutboxQueue { target: target.clone(), lane: OutboxLane::Reviews }).await
    }

    async fn submit_holding_the_lock(
        &self,
        locked: LockedQueue,
        target: &Target,
        mut submission: ReviewSubmission,
    ) -> Result<WriteReply> {
        if let Some(waiting) = self.waiting_in(&locked.queue).await?.pop() {
            if waiting.state != DeliveryState::Queued
                || !self.repeats(target, &submission, &waiting).await?
            {
                return Err(another_review_waits());
            }
            if waiting.has_begun() || !self.has_new_drafts(target, &submission).await? {
                return self.deliver_and_report(locked, waiting.id, Timestamp::now()).await;
            }
            // Nothing of it was sent, so it makes way for the same review with more drafts.
            submission.body = Some(waiting.write.body().into());
            self.store
                .settle(&OutgoingWrite { state: DeliveryState::Cancelled, ..waiting }, Vec::new())
                .await?;
        }
        let since = Timestamp::now();
        let mut makings = self.submission_inputs(target, submission.seen.clone()).await?;
        if !self.leftovers(target, &makings).await?.is_empty() {
            self.withdraw_leftovers(&locked, &makings).await?;
            makings = self.submission_inputs(target, submission.seen.clone()).await?;
        }
        if let Some(sent) = self.sent_already(target, &submission, &makings).await? {
            return Ok(WriteReply::of(&sent));
        }
        let body = match submission.body.clone() {
            Some(body) => body,
            None => self.store.feedback(target).await?,
        };
        let write = GithubWrite::Review(makings.order(&submission, body)?.into());
        let basis = WriteBasis::of(&write, &makings.snapshot.pull, &[]);
        let taken = makings
            .drafts
            .into_iter()
            .filter(|(_, is_orphaned)| !is_orphaned)
            .map(|(draft, _)| draft)
            .collect();
        let item =
            self.store.enqueue(target, write, basis, taken).await?.ok_or_else(changed_meanwhile)?;
        self.deliver_and_report(locked, item.id, since).await
    }

    /// What this account had begun on GitHub when the token became another's.
    async fn leftovers(
        &self,
        target: &Target,
        makings: &SubmissionInputs,
    ) -> Result<Vec<OutgoingWrite>> {
        let viewer = &makings.snapshot.pull.metadata.viewer;
        let mut items = self.reviews_in(target, &[DeliveryState::Leftover]).await?;
        items.retain(|item| {
            !item.basis.iter().any(|basis| basis.is_for_another_account_than(viewer))
        });
        Ok(items)
    }

    async fn withdraw_leftovers(
        &self,
        locked: &LockedQueue,
        makings: &SubmissionInputs,
    ) -> Result<()> {
        for leftover in self.leftovers(&locked.queue.target, makings).await? {
            let id = leftover.id;
            self.store.withdraw_leftover(leftover).await?;
            let tried = self.deliver(locked, Timestamp::now(), Some(id)).await?;
            if tried.iter().any(|one| one.item.is_waiting()) {
                return Err(another_review_waits());
            }
        }
        Ok(())
    }

    /// The sent review that this one repeats, if GitHub still has it as it was sent. After another
    /// verdict, the same one is news again.
    async fn sent_already(
        &self,
        target: &Target,
        submission: &ReviewSubmission,
        makings: &SubmissionInputs,
    ) -> Result<Option<OutgoingWrite>> {
        let changes_verdict = |item: &OutgoingWrite| matches!(&item.write, GithubWrite::Review(order) if ![ReviewEvent::Comment, submission.event].contains(&order.event));
        for sent in self
            .reviews_in(target, &[DeliveryState::Sent])
            .await?
            .into_iter()
            .rev()
            .take_while(|sent| !changes_verdict(sent))
        {
            if !self.repeats(target, submission, &sent).await? {
                continue;
            }
            if self.has_new_drafts(target, submission).await? {
                return Ok(None);
            }
            if let Some(error) = &makings.unfetched {
                let cause = format!(
                    "This review was sent before, and GitHub cannot be asked whether it stands ({})",
                    error.cause
                );
                return Err(Error { cause, ..error.clone() });
            }
            let pull = &makings.snapshot.pull;
            let is_enough = still_stands(&sent, &pull.discussion) && !is_asked_again(&sent, pull);
            return Ok(is_enough.then_some(sent));
        }
        Ok(None)
    }

    pub(in crate::app) async fn reviews_in(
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
        earlier: &OutgoingWrite,
    ) -> Result<bool> {
        let GithubWrite::Review(order) = &earlier.write else { return Ok(false) };
        let is_same_body = match &submission.body {
            Some(body) => is_same_text(body, &order.body),
            // The summary went with the earlier one.
            None => {
                let summary = self.store.feedback(target).await?;
                summary.trim().is_empty() || is_same_text(&summary, &order.body)
            }
        };
        if !is_same_body || submission.event != order.event || order.prepared.is_some() {
            return Ok(false);
        }
        let read = self.seen_diff(target, submission.seen.clone()).await?;
        let is_same_diff = read.diff_id == order.diff_id || order.event != ReviewEvent::Approve;
        Ok(read.head_sha == order.head_sha && is_same_diff)
    }

    async fn has_new_drafts(&self, target: &Target, submission: &ReviewSubmission) -> Result<bool> {
        let snapshot = self.snapshot(target).await?;
        let state = self.reviewer_state(target, &snapshot, &snapshot.diff_version()).await?;
        let is_new = |draft: &DraftView| {
            !draft.queued && (!draft.orphaned || submission.keep_orphans != Some(true))
        };
        Ok(state.drafts.iter().any(is_new)
            || submission.preview.is_some() && state.pending_review.is_some())
    }

    async fn submission_inputs(&self, target: &Target, seen: DiffRef) -> Result<SubmissionInputs> {
        on_github(target)?;
        let read = self.seen_diff(target, seen).await?;
        let (snapshot, unfetched) =
            match self.fetch_since(target, Timestamp::now(), FetchPurpose::Program).await {
                Ok(fetched) => (fetched.snapshot, None),
                Err(error) => (self.snapshot(target).await?, Some(error)),
            };
        let drafts = self.store.drafts(target).await?;
        let places = self
            .locate_drafts(target, &drafts, &snapshot.diff_version(), &snapshot.pull.discussion)
            .await?;
        let drafts = drafts
            .into_iter()
            .zip(places)
            .map(|(draft, place)| (draft, matches!(place, DraftLocation::Orphaned)))
            .collect();
        Ok(SubmissionInputs { read, snapshot, unfetched, drafts })
    }
}

impl SubmissionInputs {
    /// Says how the code differs from what was read, if it does.
    fn changed_code(&self) -> Option<String> {
        self.snapshot.version.change_since(&self.read.head_sha, &self.read.diff_id)
    }

    fn orphans(&self) -> usize {
        self.drafts.iter().filter(|(_, is_orphaned)| *is_orphaned).count()
    }

    fn pending(&self) -> Option<&PendingReview> {
        self.snapshot.pull.discussion.pending.as_ref()
    }

    /// Changes with anything that a preview shows and the reviewer did not choose in it.
    fn hash(&self) -> String {
        let drafts: Vec<_> = self
            .drafts
            .iter()
            .map(|(draft, is_orphaned)| {
                (draft.id, &draft.body, draft.subject.latest_anchor(), is_orphaned)
            })
            .collect();
        let shown = json!([
            self.read.head_sha,
            self.snapshot.version.head_sha,
            self.snapshot.version.diff_id,
            drafts,
            self.pending()
        ]);
        text::digest(shown.to_string(), 32)
    }

    fn warnings(&self) -> Vec<String> {
        let now = &self.snapshot.version.head_sha;
        let warnings = [
            self.changed_code().map(|change| format!("{change}, so you cannot approve yet.")),
            (self.orphans() > 0).then(|| format!("{} will stay behind.", text::count(self.orphans(), "orphaned draft"))),
            self.pending().map(|_| "The review that you began on GitHub goes out with this one.".into()),
            self.pending().and_then(|review| review.commit.as_ref()).filter(|commit| *commit != now).map(|commit| {
                format!("That review is of the older commit {commit:.7}, so GitHub will count this one for that commit.")
            }),
            self.unfetched.as_ref().map(|error| format!("{}, so the review will wait in the outbox.", error.cause)),
        ];
        warnings.into_iter().flatten().collect()
    }

    fn check_event(&self, event: ReviewEvent) -> Result<()> {
        if event != ReviewEvent::Comment && self.snapshot.pull.metadata.mine {
            return Err(Error::usage(
                "GitHub lets you only comment on your own pull request",
                "submit it as a comment",
            ));
        }
        match self.changed_code() {
            Some(change) if event == ReviewEvent::Approve => Err(Error::usage(change, READ_AGAIN)),
            _ => Ok(()),
        }
    }

    fn order(&self, submission: &ReviewSubmission, body: String) -> Result<QueuedReview> {
        self.check_event(submission.event)?;
        check_length(&body)?;
        if submission.preview.as_ref().is_some_and(|preview| *preview != self.hash()) {
            return Err(changed_meanwhile());
        }
        if self.orphans() > 0 && submission.keep_orphans != Some(true) {
            let cause = format!(
                "{} lost the code that it was on",
                text::count(self.orphans(), "orphaned draft")
            );
            return Err(Error::usage(
                cause,
                "place or delete each, or submit with KeepOrphans to leave them behind",
            ));
        }
        let has_pending = self
            .pending()
            .is_some_and(|review| !review.comments.is_empty() || !review.body.trim().is_empty());
        if submission.event != ReviewEvent::Approve
            && body.trim().is_empty()
            && self.drafts.len() == self.orphans()
            && !has_pending
        {
            return Err(Error::usage(
                "The review says nothing",
                "write a summary or a comment first",
            ));
        }
        let DiffVersion { head_sha, diff_id, .. } = self.read.clone();
        Ok(QueuedReview {
            event: submission.event,
            body,
            head_sha,
            diff_id,
            seen: self.pending().cloned(),
            plan: None,
            prepared: None,
            url: String::new(),
            sent_at: None,
        })
    }
}

/// GitHub ends a request for my review when it takes one, so a request beside that review is a new one.
fn is_asked_again(sent: &OutgoingWrite, Pull { metadata, discussion, .. }: &Pull) -> bool {
    let id = sent.sent_review().and_then(QueuedReview::review_id);
    metadata.requested_reviewers.iter().any(|login| login.eq_ignore_ascii_case(&metadata.viewer))
        && discussion.my_reviews().any(|review| Some(&review.comment.node_id) == id)
}

/// Whether sending a review again would add nothing to what GitHub has now.
pub(in crate::app) fn still_stands(sent: &OutgoingWrite, discussion: &Discussion) -> bool {
    let Some(order) = sent.sent_review() else { return false };
    let id = order.review_id();
    if discussion.pending.as_ref().is_some_and(|pending| Some(&pending.id) != id) {
        return false;
    }
    let mut since =
        discussion.my_reviews().skip_while(|review| Some(&review.comment.node_id) != id).peekable();
    let Some(shown) = since.peek() else {
        let age = order.sent_at.map(|at| Timestamp::now().duration_since(at).abs());
        return discussion.reviews.gap().is_some() || age.is_some_and(|age| age < SHOWING);
    };
    let has_its_summary =
        text::one_line(&shown.comment.body).contains(&text::one_line(&order.body));
    // A verdict can be dismissed, or replaced by one that I gave elsewhere.
    let last_verdict = since.filter(|review| review.state != ReviewState::Commented).last();
    let has_its_verdict = order.event == ReviewEvent::Comment
        || last_verdict.is_some_and(|review| review.state == order.event.state());
    has_its_summary && has_its_verdict
}

pub(in crate::app) fn another_review_waits() -> Error {
    Error::usage(
        "Another review of this pull request is in the outbox",
        "let it go, or take it back",
    )
}

pub(in crate::app) fn changed_meanwhile() -> Error {
    Error::new(ErrorKind::Expired, "The review has changed since its preview", "look at it again")
}
