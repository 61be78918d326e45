//! Deciding what one review holds, and whether it may go.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::on_github;
use super::outbox::WriteReply;
use super::state::{DraftView, Whereabouts};
use crate::app::App;
use crate::app::fetch::Reader;
use crate::error::{Error, Kind, Result};
use crate::pull::draft::{check_length, is_same_text};
use crate::pull::{
    Delivery, Discussion, Draft, Outgoing, PendingReview, Reading, ReviewEvent, ReviewOrder,
    ReviewState, Snapshot, Target, Write,
};
use crate::text;

const RETARGETED: &str = "A new base has changed the diff since you read it";
const READ_AGAIN: &str = "refresh, read what changed, and submit again";

/// Which version the reviewer read. By default the last one that was served.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Seen {
    #[serde(rename = "HeadSHA")]
    pub head_sha: Option<String>,
    #[serde(rename = "DiffID")]
    pub diff_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Submission {
    event: ReviewEvent,
    body: Option<String>,
    #[serde(flatten)]
    seen: Seen,
    preview: Option<String>,
    keep_orphans: Option<bool>,
}

#[derive(Debug, Serialize)]
pub struct Preview {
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
struct Makings {
    read: Reading,
    snapshot: Snapshot,
    /// Why the snapshot is only the stored one.
    unfetched: Option<Error>,
    /// Each with whether it is orphaned.
    drafts: Vec<(Draft, bool)>,
}

impl App {
    pub async fn preview_review(&self, target: &Target, seen: Seen) -> Result<Preview> {
        let makings = self.makings(target, seen).await?;
        let state =
            self.reviewer_state(target, &makings.snapshot, &makings.snapshot.reading()).await?;
        let events = [ReviewEvent::Comment, ReviewEvent::Approve, ReviewEvent::RequestChanges];
        Ok(Preview {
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
        submission: Submission,
    ) -> Result<WriteReply> {
        on_github(target)?;
        let (_held, body) = (self.outbox_lock(target).take().await?, submission.body.clone());
        let reply = self.submit_holding_the_lock(target, submission).await;
        if let (Err(_), Some(body)) = (&reply, body) {
            self.store.keep_as_feedback(target, body).await?;
            self.tell_all(target).await?;
        }
        reply
    }

    async fn submit_holding_the_lock(
        &self,
        target: &Target,
        mut submission: Submission,
    ) -> Result<WriteReply> {
        if let Some(waiting) =
            self.reviews_in(target, &[Delivery::Queued, Delivery::Withdrawing]).await?.pop()
            && let Some(reply) = self.resume(target, &mut submission, waiting).await?
        {
            return Ok(reply);
        }
        if let Some(sent) = self.sent_already(target, &submission).await? {
            return Ok(WriteReply::of(&sent));
        }
        let since = Timestamp::now();
        let makings = self.makings(target, submission.seen.clone()).await?;
        let body = match submission.body.clone() {
            Some(body) => body,
            None => self.store.feedback(target).await?,
        };
        let order = makings.order(&submission, body)?;
        let taken = makings
            .drafts
            .into_iter()
            .filter(|(_, is_orphaned)| !is_orphaned)
            .map(|(draft, _)| draft)
            .collect();
        let item = self
            .store
            .enqueue(target, Write::Review(order.into()), taken)
            .await?
            .ok_or_else(changed_meanwhile)?;
        self.deliver_and_report(target, item.id, since).await
    }

    /// Tries a waiting review again. `None` if it was unsent and has made way for one with more drafts.
    async fn resume(
        &self,
        target: &Target,
        submission: &mut Submission,
        waiting: Outgoing,
    ) -> Result<Option<WriteReply>> {
        if waiting.state != Delivery::Queued || !self.repeats(target, submission, &waiting).await? {
            return Err(another_review_waits());
        }
        if waiting.write.has_begun() || !self.has_new_drafts(target, submission).await? {
            return self.deliver_and_report(target, waiting.id, Timestamp::now()).await.map(Some);
        }
        submission.body = Some(waiting.write.body().into());
        self.store
            .settle(&Outgoing { state: Delivery::Cancelled, ..waiting }, Vec::new())
            .await
            .map(|()| None)
    }

    /// The sent review that this one repeats. After another verdict, the same one is news again.
    async fn sent_already(
        &self,
        target: &Target,
        submission: &Submission,
    ) -> Result<Option<Outgoing>> {
        let changes_verdict = |item: &Outgoing| matches!(&item.write, Write::Review(order) if ![ReviewEvent::Comment, submission.event].contains(&order.event));
        for sent in self
            .reviews_in(target, &[Delivery::Sent])
            .await?
            .into_iter()
            .rev()
            .take_while(|sent| !changes_verdict(sent))
        {
            if self.repeats(target, submission, &sent).await? {
                let is_news = self.has_new_drafts(target, submission).await?
                    || is_overturned(&sent, &self.snapshot(target).await?.pull.discussion);
                return Ok((!is_news).then_some(sent));
            }
        }
        Ok(None)
    }

    pub(in crate::app) async fn reviews_in(
        &self,
        target: &Target,
        states: &[Delivery],
    ) -> Result<Vec<Outgoing>> {
        let is_wanted = |item: &Outgoing| {
            item.target == target.key()
                && states.contains(&item.state)
                && matches!(item.write, Write::Review(_))
        };
        Ok(self.store.outbox().await?.into_iter().filter(is_wanted).collect())
    }

    /// Whether a submission has the event, the body and the head of an earlier one.
    async fn repeats(
        &self,
        target: &Target,
        submission: &Submission,
        earlier: &Outgoing,
    ) -> Result<bool> {
        let Write::Review(order) = &earlier.write else { return Ok(false) };
        let is_same_body = match &submission.body {
            Some(body) => is_same_text(body, &order.body),
            // The summary went with the earlier one.
            None => {
                let summary = self.store.feedback(target).await?;
                summary.trim().is_empty() || is_same_text(&summary, &order.body)
            }
        };
        Ok(is_same_body
            && submission.event == order.event
            && self.reading(target, submission.seen.clone()).await?.head_sha == order.head_sha)
    }

    async fn has_new_drafts(&self, target: &Target, submission: &Submission) -> Result<bool> {
        let snapshot = self.snapshot(target).await?;
        let state = self.reviewer_state(target, &snapshot, &snapshot.reading()).await?;
        let is_new = |draft: &DraftView| {
            !draft.queued && (!draft.orphaned || submission.keep_orphans != Some(true))
        };
        Ok(state.drafts.iter().any(is_new)
            || submission.preview.is_some() && state.pending_review.is_some())
    }

    async fn makings(&self, target: &Target, seen: Seen) -> Result<Makings> {
        on_github(target)?;
        let read = self.reading(target, seen).await?;
        let (snapshot, unfetched) =
            match self.fetch_since(target, Timestamp::now(), Reader::Program).await {
                Ok(fetched) => (fetched.snapshot, None),
                Err(error) => (self.snapshot(target).await?, Some(error)),
            };
        let drafts = self.store.drafts(target).await?;
        let places =
            self.locate_drafts(&drafts, &snapshot.reading(), &snapshot.pull.discussion).await?;
        let drafts = drafts
            .into_iter()
            .zip(places)
            .map(|(draft, place)| (draft, matches!(place, Whereabouts::Orphaned)))
            .collect();
        Ok(Makings { read, snapshot, unfetched, drafts })
    }
}

impl Makings {
    fn has_moved(&self) -> bool {
        self.read.head_sha != self.snapshot.version.head_sha
    }

    /// Another base can bring in code that was never shown, under the same head.
    fn is_retargeted(&self) -> bool {
        let now = self.snapshot.reading();
        !self.has_moved() && self.read.base_sha != now.base_sha && self.read.diff_id != now.diff_id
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
                (draft.id, &draft.body, draft.subject.latest_spot(), is_orphaned)
            })
            .collect();
        let shown =
            json!([self.read.head_sha, self.snapshot.version.head_sha, drafts, self.pending()]);
        text::digest(shown.to_string(), 32)
    }

    fn warnings(&self) -> Vec<String> {
        let (read, now) = (&self.read.head_sha, &self.snapshot.version.head_sha);
        let warnings = [
            self.has_moved().then(|| format!("The head has moved from {read:.7} to {now:.7} since you read it, so you cannot approve yet.")),
            self.is_retargeted().then(|| format!("{RETARGETED}, so you cannot approve yet.")),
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
        if event == ReviewEvent::Approve && self.has_moved() {
            return Err(head_moved(&self.read.head_sha, &self.snapshot.version.head_sha));
        }
        if event == ReviewEvent::Approve && self.is_retargeted() {
            return Err(Error::usage(RETARGETED, READ_AGAIN));
        }
        Ok(())
    }

    fn order(&self, submission: &Submission, body: String) -> Result<ReviewOrder> {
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
        let Reading { head_sha, diff_id, .. } = self.read.clone();
        Ok(ReviewOrder {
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

/// Whether a sent verdict has since been dismissed, or replaced by one that I gave elsewhere.
fn is_overturned(sent: &Outgoing, discussion: &Discussion) -> bool {
    let Some(order) = sent.sent_review().filter(|order| order.event != ReviewEvent::Comment) else {
        return false;
    };
    let id = order.review_id();
    let mine = discussion.reviews.known().iter().filter(|review| review.comment.mine);
    let since = mine.skip_while(|review| Some(&review.comment.node_id) != id);
    let last = since.filter(|review| review.state != ReviewState::Commented).last();
    last.is_some_and(|review| review.state != order.event.state())
}

pub(super) fn head_moved(read: &str, now: &str) -> Error {
    Error::usage(
        format!("The head has moved from {read:.7} to {now:.7} since you read it"),
        READ_AGAIN,
    )
}

pub(in crate::app) fn another_review_waits() -> Error {
    Error::usage(
        "Another review of this pull request is in the outbox",
        "let it go, or take it back",
    )
}

pub(in crate::app) fn changed_meanwhile() -> Error {
    Error::new(Kind::Expired, "The review has changed since its preview", "look at it again")
}
