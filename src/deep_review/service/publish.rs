//! Publishing a deep review, which only a person asks for. It goes through the outbox like their own.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::DeepReviews;
use super::stored::StoredReview;
use crate::config::CliOverrides;
use crate::deep_review::output::comment::SecretMasker;
use crate::deep_review::output::publication;
use crate::deep_review::output::publication::{Publication, PublishChoices, ReviewedAndCurrent};
use crate::diff::{Diff, Side};
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{
    CommentDestination, DeliveryState, GeneratedReview, GithubWrite, OutboxLane, OutgoingWrite,
    PlannedComment, PullSnapshot, QueuedReview, ReviewEvent, Target, WriteBasis, footer,
};
use crate::services::outbox::PublicationSource;
use crate::services::outbox::queue::{LockedQueue, OutboxQueue};
use crate::services::outbox::submission::{
    another_review_waits, changed_meanwhile, has_pending_review,
};
use crate::services::outbox::submit::still_stands;
use crate::services::pulls::{FetchPurpose, on_github};
use crate::text;

const MAY_NOT_APPROVE: &str = "It went out as a comment, since this token may not approve, so an \
    earlier request for changes by it still stands. For a job, turn on \"Allow GitHub Actions to create and approve pull requests\" in the repository's settings.";

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct PublishOptions {
    pub include_unconfirmed: Option<bool>,
    pub approve: Option<bool>,
    pub dry_run: Option<bool>,
    pub preview: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PublishReply {
    target: Target,
    pub okay: bool,
    pub state: PublishState,
    pub event: ReviewEvent,
    commit: String,
    pub body: String,
    pub comments: Vec<CommentToSend>,
    pub warnings: Vec<String>,
    pub url: String,
    pub message: String,
    pub preview: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PublishState {
    Preview,
    Sent,
    Queued,
    /// GitHub has all of it already.
    Unchanged,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CommentToSend {
    pub path: String,
    pub line: u32,
    start_line: Option<u32>,
    side: Side,
    pub body: String,
    findings: Vec<String>,
}

impl DeepReviews {
    pub async fn publish(
        &self,
        target: &Target,
        overrides: &CliOverrides,
        asked: PublishOptions,
    ) -> Result<PublishReply> {
        on_github(target)?;
        let locked = self.outbox.lock_reviews(target).await?;
        let is_dry = asked.dry_run == Some(true);
        if let Some(waiting) = self
            .outbox
            .reviews_in(target, &[DeliveryState::Queued, DeliveryState::Withdrawing])
            .await?
            .pop()
        {
            return self.resume_publishing(locked, overrides, waiting, is_dry).await;
        }
        let since = Timestamp::now();
        let snapshot = self.pulls.fetch_since(target, since, FetchPurpose::Program).await?.snapshot;
        // Before the review is read, so that a change between the two stops the publication.
        let report = self.stored_reviews.report_digest(target).await?;
        let standing = self.required_review(target, overrides).await?;
        let (order, publication) = self.order(&standing, &snapshot, &asked).await?;
        let preview =
            PublishReply { warnings: publication.warnings, ..PublishReply::of(target, &order) };
        if let Some(url) = self.published_before(&standing, &order, publication.has_news).await? {
            return Ok(PublishReply {
                state: PublishState::Unchanged,
                url,
                message: "GitHub has all of it already.".into(),
                ..preview
            });
        }
        if snapshot.pull.discussion.pending.is_some() {
            return Err(has_pending_review());
        }
        if is_dry {
            return Ok(preview);
        }
        if asked.preview.is_some_and(|seen| seen != preview.preview) {
            return Err(changed_meanwhile());
        }
        let write = GithubWrite::Review(order.into());
        let mut basis = WriteBasis::of(&write, &snapshot.pull, &[]);
        basis.report = report;
        basis.asked = self.list.request_of_me(target, &snapshot.pull.metadata).await?;
        let item = self.store.enqueue(target, write, basis, Vec::new()).await?;
        self.send_publication(locked, overrides, item.map_or(0, |item| item.id), since, preview)
            .await
    }

    /// The diff that the review's lines are counted in.
    pub async fn reviewed_diff(
        &self,
        standing: &StoredReview,
        snapshot: &PullSnapshot,
    ) -> Result<Arc<Diff>> {
        let head = &standing.review.head_sha;
        if *head == snapshot.version.head_sha {
            return Ok(Arc::clone(&snapshot.pull.diff));
        }
        Ok(self.pulls.diff_at(&standing.job.target, snapshot, head).await?.diff)
    }

    /// A review that waits was confirmed as it is, so asking again only tries it again.
    async fn resume_publishing(
        &self,
        locked: LockedQueue,
        overrides: &CliOverrides,
        waiting: OutgoingWrite,
        is_dry: bool,
    ) -> Result<PublishReply> {
        let order = match &waiting.write {
            GithubWrite::Review(order)
                if order.prepared.is_some() && waiting.state == DeliveryState::Queued =>
            {
                order
            }
            _ => {
                return Err(another_review_waits());
            }
        };
        let queued = PublishReply {
            state: PublishState::Queued,
            okay: false,
            message: waiting.message.clone(),
            ..PublishReply::of(&locked.queue.target, order)
        };
        if is_dry {
            Ok(queued)
        } else {
            self.send_publication(locked, overrides, waiting.id, Timestamp::now(), queued).await
        }
    }

    async fn order(
        &self,
        standing: &StoredReview,
        snapshot: &PullSnapshot,
        asked: &PublishOptions,
    ) -> Result<(QueuedReview, Publication)> {
        let (pull, head) = (&snapshot.pull, &standing.review.head_sha);
        if let Some((what, why)) = pull.discussion.gaps().first() {
            let cause = format!(
                "GitHub did not give all {what}, so a finding could be posted twice ({})",
                why.trim_end_matches('.')
            );
            return Err(Error::new(ErrorKind::Github, cause, "try again in a moment"));
        }
        if *head != pull.metadata.head_sha
            && pull.commits.known().iter().all(|commit| commit.sha != *head)
        {
            return Err(Error::usage(
                format!("A force-push has removed {head:.7}, which this review is of"),
                "run the review again",
            ));
        }
        let (reviewed, presented) =
            (self.reviewed_diff(standing, snapshot).await?, standing.present());
        let choices = PublishChoices {
            include_unconfirmed: asked.include_unconfirmed == Some(true),
            approve: asked.approve == Some(true),
            has_another_diff: standing.brief.covers.diff_id != snapshot.version.diff_id,
        };
        let diffs = ReviewedAndCurrent { reviewed: &reviewed, current: &pull.diff };
        let publication = publication::prepare(
            &presented,
            standing.live_state(),
            diffs,
            choices,
            &SecretMasker::new(&presented.review.findings, &self.env),
        );
        let notes = publication.remarks.iter().map(|remark| PlannedComment {
            draft: None,
            body: remark.body(),
            to: CommentDestination::Code(remark.anchor.clone()),
        });
        let order = QueuedReview {
            event: publication.event,
            body: publication.body.clone(),
            head_sha: head.clone(),
            diff_id: reviewed.id(),
            prepared: Some(GeneratedReview {
                notes: notes.collect(),
                whole_body: publication.whole_body.clone(),
                resolves: publication.resolves.clone(),
            }),
            seen: None,
            plan: None,
            url: String::new(),
            sent_at: None,
        };
        Ok((order, publication))
    }

    /// Where the review is, if sending this would tell GitHub nothing new.
    async fn published_before(
        &self,
        standing: &StoredReview,
        order: &QueuedReview,
        has_news: bool,
    ) -> Result<Option<String>> {
        let now = standing.live_state();
        // A job's comment has each push's verdict, so a review of the same for a new head is noise.
        let says_the_same = standing.settings.is_unattended
            && order.prepared.as_ref().is_some_and(|prepared| prepared.resolves.is_empty())
            && (order.event == ReviewEvent::Comment
                || order.event == ReviewEvent::RequestChanges
                    && now.my_standing_review() == Some(order.event.state()));
        if let Some(last) = now.my_deep_reviews().last().filter(|_| says_the_same && !has_news) {
            return Ok(Some(last.comment.url.clone()));
        }
        let last = now.published_at(&order.head_sha).last();
        let adds_nothing = !has_news
            && last.is_some_and(|last| {
                let verdict = order.event.state();
                order.event == ReviewEvent::Comment
                    || last.state == verdict && now.my_standing_review() == Some(verdict)
            });
        // GitHub may not yet show what it has just taken.
        let is_same = |sent: &&QueuedReview| {
            sent.head_sha == order.head_sha
                && sent.event == order.event
                && sent.prepared.as_ref().map(|sent| &sent.whole_body)
                    == order.prepared.as_ref().map(|ours| &ours.whole_body)
        };
        let sent = self.outbox.reviews_in(&standing.job.target, &[DeliveryState::Sent]).await?;
        let just_sent = sent
            .last()
            .filter(|sent| still_stands(sent, now.discussion))
            .and_then(OutgoingWrite::sent_review)
            .filter(is_same)
            .map(|sent| sent.url.clone());
        Ok(last.filter(|_| adds_nothing).map(|last| last.comment.url.clone()).or(just_sent))
    }

    async fn send_publication(
        &self,
        locked: LockedQueue,
        overrides: &CliOverrides,
        id: i64,
        since: Timestamp,
        mut shown: PublishReply,
    ) -> Result<PublishReply> {
        let target = &locked.queue.target.clone();
        let reply = self.outbox.deliver_and_report(locked, id, since).await?;
        if !reply.okay {
            return Ok(PublishReply {
                okay: false,
                state: PublishState::Queued,
                message: reply.message,
                ..shown
            });
        }
        self.announce_review(&self.ai.job_for(
            target,
            crate::config::review::FEATURE,
            overrides,
        )?)
        .await?;
        let sent = self
            .outbox
            .reviews_in(target, &[DeliveryState::Sent])
            .await?
            .into_iter()
            .find(|item| item.id == id);
        let order = sent
            .as_ref()
            .and_then(OutgoingWrite::sent_review)
            .ok_or_else(|| Error::internal("a sent review was not kept"))?;

        shown.warnings.extend(self.resolve_threads_of(target, order).await?);
        if order.event != shown.event {
            shown.warnings.push(MAY_NOT_APPROVE.into());
        }
        let PublishReply { event, body, comments, .. } = PublishReply::of(target, order);
        let message = if comments.len() < shown.comments.len() {
            "GitHub refused a comment's place, so every finding is in the body."
        } else {
            ""
        };
        Ok(PublishReply {
            okay: true,
            state: PublishState::Sent,
            url: reply.url,
            message: message.into(),
            event,
            body,
            comments,
            ..shown
        })
    }

    /// Delivers the resolves that joined the outbox behind a publication. Returns a warning if one failed.
    async fn resolve_threads_of(
        &self,
        target: &Target,
        sent: &QueuedReview,
    ) -> Result<Option<String>> {
        let Some(prepared) = sent.prepared.as_ref().filter(|it| !it.resolves.is_empty()) else {
            return Ok(None);
        };
        for thread in &prepared.resolves {
            let queue =
                OutboxQueue { target: target.clone(), lane: OutboxLane::Post(thread.clone()) };
            self.outbox
                .deliver(&self.outbox.lock_queue(&queue).await?, Timestamp::now(), None)
                .await?;
        }
        let is_left = |item: &&OutgoingWrite| {
            item.state != DeliveryState::Sent
                && prepared.resolves.iter().any(|thread| item.write.changed_post() == Some(thread))
        };
        let items = self.store.outbox_of(target).await?;
        Ok(items
            .iter()
            .find(is_left)
            .map(|item| format!("Not every thread was resolved. {}", item.message)))
    }
}

impl PublishReply {
    fn of(target: &Target, order: &QueuedReview) -> Self {
        let comment = |note: &PlannedComment| {
            let (anchor, findings) =
                (note.on_lines()?, footer::read(&note.body).unwrap_or_default());
            let (path, span) = (anchor.path().to_owned(), anchor.span()?);
            Some(CommentToSend {
                path,
                line: span.end.line,
                start_line: span.start.map(|start| start.line),
                side: span.end.side,
                body: note.body.clone(),
                findings,
            })
        };
        Self {
            target: target.clone(),
            okay: true,
            state: PublishState::Preview,
            event: order.event,
            commit: order.head_sha.clone(),
            body: order.body.clone(),
            comments: order
                .prepared
                .iter()
                .flat_map(|prepared| &prepared.notes)
                .filter_map(comment)
                .collect(),
            warnings: Vec::new(),
            url: String::new(),
            message: String::new(),
            preview: text::digest(
                json!([order.event, order.head_sha, order.body, order.prepared]).to_string(),
                32,
            ),
        }
    }
}
