//! Publishing a deep review, which only a person asks for. It goes through the outbox like their own.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::DeepReviews;
use super::stored::StoredReview;
use crate::config::CliOverrides;
use crate::config::review::FEATURE;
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
use crate::services::pulls::{FetchPurpose, require_github_pull};
use crate::text;

const MAY_NOT_APPROVE: &str = "It went out as a comment, since this token may not approve, so an \
    earlier request for changes by it still stands. For a job, turn on \"Allow GitHub Actions to create and approve pull requests\" in the repository's settings.";

/// How to publish a deep review.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct PublishOptions {
    /// Also publishes the findings that nobody has confirmed. The default is false.
    pub include_unconfirmed: Option<bool>,
    /// Approves the pull request if nothing stands in the way. Otherwise `warnings` says why not.
    /// The default is false.
    pub approve: Option<bool>,
    /// Adds the confirmed P3s to the body, as one folded list. The default is `Review.MinorNotes`.
    pub minor_notes: Option<bool>,
    /// Only returns what would be sent. The default is false.
    pub dry_run: Option<bool>,
    /// The `preview` of an earlier dry run. A publication that differs from it is refused with the
    /// error kind `expired`. By default nothing is compared.
    pub preview: Option<String>,
}

/// A publication: the GitHub review that was sent, or would be.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PublishReply {
    /// The pull request.
    target: Target,
    /// True if GitHub has the review. For a dry run, true if it can be sent.
    pub okay: bool,
    /// How far the publication has come.
    pub state: PublishState,
    /// `COMMENT`, `REQUEST_CHANGES` or `APPROVE`.
    pub event: ReviewEvent,
    /// The head that was reviewed.
    commit: String,
    /// The review's body, as markdown.
    pub body: String,
    /// The review's comments on lines. May be empty.
    pub comments: Vec<CommentToSend>,
    /// Whether minor notes were asked for, by `MinorNotes` or by the config.
    minor_notes: bool,
    /// Sentences to show before asking the user, such as what is left out and why it is no
    /// approval. May be empty.
    pub warnings: Vec<String>,
    /// Where the review is on GitHub. Empty until it is there.
    pub url: String,
    /// Why the review waits, or another remark on what happened. May be empty.
    pub message: String,
    /// A hash of what would be sent. Given back as `Preview`, it makes sure that a publication that
    /// differs is refused, with the error kind `expired`.
    pub preview: String,
}

/// How far a publication has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PublishState {
    /// This is a dry run, and nothing was sent.
    Preview,
    /// GitHub has taken the review.
    Sent,
    /// The review is in the outbox. A dry run also says this while a review waits there.
    Queued,
    /// All of it is on GitHub already, so nothing was sent.
    Unchanged,
}

/// A publication's comment on lines of the diff.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CommentToSend {
    /// The file that the comment is on.
    pub path: String,
    /// The comment's last line.
    pub line: u32,
    /// The comment's first line, or null if it is on one line.
    start_line: Option<u32>,
    /// The side of the diff in which the lines are counted.
    side: Side,
    /// The comment's text, as markdown.
    pub body: String,
    /// The fingerprints of the findings in the comment.
    findings: Vec<String>,
}

impl DeepReviews {
    pub async fn publish(
        &self,
        target: &Target,
        overrides: &CliOverrides,
        options: PublishOptions,
    ) -> Result<PublishReply> {
        require_github_pull(target)?;
        let locked = self.outbox.lock_reviews(target).await?;
        let is_dry_run = options.dry_run == Some(true);
        if let Some(waiting) = self
            .outbox
            .reviews_in(target, &[DeliveryState::Queued, DeliveryState::Withdrawing])
            .await?
            .pop()
        {
            return self.resume_publishing(locked, overrides, waiting, is_dry_run).await;
        }
        let since = Timestamp::now();
        let snapshot = self.pulls.fetch_since(target, since, FetchPurpose::Program).await?.snapshot;
        // The digest is taken before the review is read, so that a change between the two stops the
        // publication.
        let report = self.stored_reviews.report_digest(target).await?;
        let stored_review = self.required_review(target, overrides).await?;
        let (queued_review, publication) =
            self.prepare_review(&stored_review, &snapshot, &options).await?;
        let preview = PublishReply {
            warnings: publication.warnings,
            minor_notes: options.wants_minor_notes(&stored_review),
            ..PublishReply::of(target, &queued_review)
        };
        if let Some(url) =
            self.published_before(&stored_review, &queued_review, publication.has_news).await?
        {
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
        if is_dry_run {
            return Ok(preview);
        }
        if options.preview.is_some_and(|seen| seen != preview.preview) {
            return Err(changed_meanwhile());
        }
        let write = GithubWrite::Review(queued_review.into());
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
        stored_review: &StoredReview,
        snapshot: &PullSnapshot,
    ) -> Result<Arc<Diff>> {
        let head = &stored_review.review.head_sha;
        if *head == snapshot.version.head_sha {
            return Ok(Arc::clone(&snapshot.pull.diff));
        }
        Ok(self.pulls.diff_at(&stored_review.job.target, snapshot, head).await?.diff)
    }

    /// Tries again to send the review that waits in the outbox. The user confirmed it as it is, so
    /// it is not prepared again.
    async fn resume_publishing(
        &self,
        locked: LockedQueue,
        overrides: &CliOverrides,
        waiting: OutgoingWrite,
        is_dry_run: bool,
    ) -> Result<PublishReply> {
        let queued_review = match &waiting.write {
            GithubWrite::Review(queued_review)
                if queued_review.prepared.is_some() && waiting.state == DeliveryState::Queued =>
            {
                queued_review
            }
            _ => {
                return Err(another_review_waits());
            }
        };
        let queued = PublishReply {
            state: PublishState::Queued,
            okay: false,
            message: waiting.message.clone(),
            ..PublishReply::of(&locked.queue.target, queued_review)
        };
        if is_dry_run {
            Ok(queued)
        } else {
            self.send_publication(locked, overrides, waiting.id, Timestamp::now(), queued).await
        }
    }

    async fn prepare_review(
        &self,
        stored_review: &StoredReview,
        snapshot: &PullSnapshot,
        options: &PublishOptions,
    ) -> Result<(QueuedReview, Publication)> {
        let pull = &snapshot.pull;
        let head = &stored_review.review.head_sha;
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
        let reviewed = self.reviewed_diff(stored_review, snapshot).await?;
        let current = stored_review.current_review();
        let choices = PublishChoices {
            include_unconfirmed: options.include_unconfirmed == Some(true),
            approve: options.approve == Some(true),
            minor_notes: options.wants_minor_notes(stored_review),
            is_run_again: self.stored_reviews.is_run_again(&stored_review.job.target),
            has_another_diff: stored_review.brief.covers.diff_id != snapshot.version.diff_id,
        };
        let diffs = ReviewedAndCurrent { reviewed: &reviewed, current: &pull.diff };
        let publication = publication::prepare(
            &current,
            stored_review.live_state(),
            diffs,
            choices,
            &SecretMasker::new(&current.review.findings, &self.env),
        );
        let notes = publication.remarks.iter().map(|remark| PlannedComment {
            draft: None,
            body: remark.body(),
            to: CommentDestination::Code(remark.anchor.clone()),
        });
        let queued_review = QueuedReview {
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
        Ok((queued_review, publication))
    }

    /// The URL of the review on GitHub, if sending `queued_review` would tell GitHub nothing new.
    async fn published_before(
        &self,
        stored_review: &StoredReview,
        queued_review: &QueuedReview,
        has_news: bool,
    ) -> Result<Option<String>> {
        let live_state = stored_review.live_state();
        // A job's comment has each push's verdict, so a review of the same for a new head is noise.
        let says_the_same = stored_review.settings.is_unattended
            && queued_review.prepared.as_ref().is_some_and(|prepared| prepared.resolves.is_empty())
            && (queued_review.event == ReviewEvent::Comment
                || queued_review.event == ReviewEvent::RequestChanges
                    && (live_state.my_standing_review() == Some(queued_review.event.state())
                        || live_state.was_my_last_verdict_dismissed()));
        if (says_the_same || live_state.was_dismissed_in_a_job(&queued_review.head_sha))
            && !has_news
            && let Some(last) = live_state.my_deep_reviews().last()
        {
            return Ok(Some(last.comment.url.clone()));
        }
        let last = live_state.published_at(&queued_review.head_sha).last();
        let adds_nothing = !has_news
            && last.is_some_and(|last| {
                let verdict = queued_review.event.state();
                queued_review.event == ReviewEvent::Comment
                    || last.state == verdict && live_state.my_standing_review() == Some(verdict)
            });
        // GitHub may not yet show what it has just taken.
        let is_same = |sent: &&QueuedReview| {
            sent.head_sha == queued_review.head_sha
                && sent.event == queued_review.event
                && sent.prepared.as_ref().map(|sent| &sent.whole_body)
                    == queued_review.prepared.as_ref().map(|ours| &ours.whole_body)
        };
        let sent =
            self.outbox.reviews_in(&stored_review.job.target, &[DeliveryState::Sent]).await?;
        let just_sent = sent
            .last()
            .filter(|sent| still_stands(sent, live_state.discussion))
            .and_then(OutgoingWrite::sent_review)
            .filter(is_same)
            .map(|sent| sent.url.clone());
        if adds_nothing && let Some(last) = last {
            return Ok(Some(last.comment.url.clone()));
        }
        Ok(just_sent)
    }

    async fn send_publication(
        &self,
        locked: LockedQueue,
        overrides: &CliOverrides,
        id: i64,
        since: Timestamp,
        mut preview: PublishReply,
    ) -> Result<PublishReply> {
        let target = &locked.queue.target.clone();
        let reply = self.outbox.deliver_and_report(locked, id, since).await?;
        if !reply.okay {
            return Ok(PublishReply {
                okay: false,
                state: PublishState::Queued,
                message: reply.message,
                ..preview
            });
        }
        self.announce_review(&self.ai.job_for(target, FEATURE, overrides)?).await?;
        let sent = self
            .outbox
            .reviews_in(target, &[DeliveryState::Sent])
            .await?
            .into_iter()
            .find(|item| item.id == id);
        let queued_review = sent
            .as_ref()
            .and_then(OutgoingWrite::sent_review)
            .ok_or_else(|| Error::internal("a sent review was not kept"))?;

        preview.warnings.extend(self.resolve_threads_of(target, queued_review).await?);
        if queued_review.event != preview.event {
            preview.warnings.push(MAY_NOT_APPROVE.into());
        }
        let PublishReply { event, body, comments, .. } = PublishReply::of(target, queued_review);
        let message = if comments.len() < preview.comments.len() {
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
            ..preview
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

impl PublishOptions {
    fn wants_minor_notes(&self, stored_review: &StoredReview) -> bool {
        self.minor_notes.unwrap_or(stored_review.settings.minor_notes)
    }
}

impl PublishReply {
    fn of(target: &Target, queued_review: &QueuedReview) -> Self {
        let comment = |note: &PlannedComment| {
            let anchor = note.on_lines()?;
            let findings = footer::read(&note.body).unwrap_or_default();
            let path = anchor.path().to_owned();
            let span = anchor.span()?;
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
            event: queued_review.event,
            commit: queued_review.head_sha.clone(),
            body: queued_review.body.clone(),
            comments: queued_review
                .prepared
                .iter()
                .flat_map(|prepared| &prepared.notes)
                .filter_map(comment)
                .collect(),
            minor_notes: false,
            warnings: Vec::new(),
            url: String::new(),
            message: String::new(),
            preview: text::digest(
                json!([
                    queued_review.event,
                    queued_review.head_sha,
                    queued_review.body,
                    queued_review.prepared
                ])
                .to_string(),
                32,
            ),
        }
    }
}
