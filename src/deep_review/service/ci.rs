//! A deep review from a CI job, which starts with an empty home and remembers through its comment.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::DeepReviews;
use super::ci_state::{CiState, CiStoredReview};
use super::publish::{PublishOptions, PublishReply, PublishState};
use super::stored::StoredReview;
use crate::config::review::FEATURE;
use crate::config::{CliOverrides, RepositoryRules};
use crate::deep_review::history::{replies, stacked};
use crate::deep_review::output::ci_comment;
use crate::deep_review::output::ci_comment::CiComment;
use crate::deep_review::output::comment::SecretMasker;
use crate::deep_review::types::decisions::ReviewDecisions;
use crate::deep_review::types::finding::Finding;
use crate::error::{Error, ErrorKind, Result};
use crate::features::Report;
use crate::pull;
use crate::pull::draft::is_same_text;
use crate::pull::markers::is_ci_comment;
use crate::pull::{Comment, DeliveryState, PendingComment, PendingReview, Pull, Target, footer};
use crate::services::outbox::item::WriteReply;
use crate::services::pulls::{FetchPurpose, require_github_pull};
use crate::store::{ResultSummary, StoredResult};

/// Where a CI job's report went.
pub enum CiOutcome {
    InComments,
    /// The token may not write. This holds the report's markdown, and GitHub's refusal.
    Refused(String, Error),
    Nothing,
}

impl DeepReviews {
    /// Fetches the pull request and takes in what earlier jobs left there. Also returns a warning
    /// for each thing there that is ignored.
    pub async fn begin_ci(
        &self,
        target: &Target,
        overrides: &CliOverrides,
    ) -> Result<(pull::State, Vec<String>)> {
        self.ai.consented_job(target, FEATURE, overrides).await?;
        let pull = self
            .pulls
            .fetch_since(target, Timestamp::now(), FetchPurpose::ProgramWithRules)
            .await?
            .snapshot
            .pull;
        let states: Vec<_> =
            our_comments(&pull)?.into_iter().map(|comment| CiState::read(&comment.body)).collect();
        let is_lost = states.iter().all(std::result::Result::is_err);
        let why =
            if is_lost { states.first().and_then(|first| first.as_ref().err()) } else { None };
        let warning = why.map(|why| {
            format!("The review goes on without the state in its comment, because {why}.")
        });
        for CiState { decisions, result } in states.into_iter().flatten() {
            self.store
                .change(target.key(), |known: &mut ReviewDecisions| known.merge(decisions))
                .await?;
            if let Some(kept) = result {
                self.restore(target, kept).await?;
            }
        }
        let mut warnings: Vec<String> = warning.into_iter().collect();
        for author in replies::authors_of_ignored_commands(&pull.discussion) {
            warnings.push(format!(
                "An order from {author} is ignored, since GitHub does not say that they may write \
                 to the repository."
            ));
        }
        Ok((pull.metadata.state, warnings))
    }

    /// Brings the comments up to date with the stored review. After a run that failed, they only
    /// say that they are out of date.
    pub async fn end_ci(
        &self,
        target: &Target,
        overrides: &CliOverrides,
        has_failed: bool,
    ) -> Result<CiOutcome> {
        self.note_stacked(target, overrides).await?;
        // Another job may have written while we reviewed.
        for is_last_pass in [false, true] {
            let pull = self
                .pulls
                .fetch_since(target, Timestamp::now(), FetchPurpose::Program)
                .await?
                .snapshot
                .pull;
            let existing = our_comments(&pull)?;
            let states: Vec<CiState> =
                existing.iter().filter_map(|comment| CiState::read(&comment.body).ok()).collect();
            self.merge_decisions(target, &states, &pull).await?;
            let Some(stored_review) =
                self.stored_reviews.shown_by(&self.ai.job_for(target, FEATURE, overrides)?).await?
            else {
                return Ok(CiOutcome::Nothing);
            };
            let head = &pull.metadata.head_sha;
            let is_overtaken = stored_review.review.head_sha != *head
                && states
                    .iter()
                    .flat_map(|state| &state.result)
                    .any(|kept| kept.review.head_sha == *head);
            if is_overtaken {
                return Ok(CiOutcome::Nothing);
            }
            let (ci_comments, block) = self.render_comments(&stored_review, has_failed);
            match self.write_comments(target, &ci_comments, &block, &existing).await {
                // An edit is stopped if the other job has just changed the comment.
                Err(refusal) if refusal.kind == ErrorKind::Refused && !is_last_pass => {}
                Err(refusal) if refusal.kind == ErrorKind::Refused => {
                    return Ok(CiOutcome::Refused(
                        ci_comments.iter().map(|wanted| format!("{}\n\n", wanted.body)).collect(),
                        refusal,
                    ));
                }
                Err(error) => return Err(error),
                // The other job may have posted at the same time, which the next pass sees.
                Ok(true) => {}
                Ok(false) => return Ok(CiOutcome::InComments),
            }
        }
        Ok(CiOutcome::InComments)
    }

    /// Publishes from a job. Its outbox ends with it, so it tries a second time at once, and first
    /// discards a pending review that an earlier job could not submit. Nobody else can see that
    /// one.
    pub async fn publish_from_ci(
        &self,
        target: &Target,
        overrides: &CliOverrides,
        options: PublishOptions,
    ) -> Result<PublishReply> {
        let pull = self.pulls.snapshot(target).await?.pull;
        // With a person's token, that person may have reworded a comment in the browser.
        let is_as_generated =
            |comment: &PendingComment| footer::is_in(&comment.body) && !comment.edited;
        let is_a_jobs = |pending: &&PendingReview| {
            pending.body.is_empty() && pending.comments.iter().all(is_as_generated)
        };
        let writes = self.store.outbox_of(target).await?;
        let has_an_unsent_write = writes.iter().any(|item| item.state != DeliveryState::Sent);
        if let Some(left) = pull.discussion.pending.as_ref().filter(is_a_jobs)
            && !has_an_unsent_write
        {
            // It may be another job's, which has submitted it by now.
            let discarded = self.outbox.discard_pending_review(target, &left.id).await;
            discarded.inspect_err(|error| tracing::info!("{error}")).ok();
        }
        let first = self.publish(target, overrides, options.clone()).await?;
        if first.state != PublishState::Queued {
            return Ok(first);
        }
        let mut second = self.publish(target, overrides, options).await?;
        second.warnings.splice(..0, first.warnings);
        Ok(second)
    }

    /// Merges the decisions in `states` and the slash commands into the stored decisions. A command
    /// that was given while we reviewed is about what the comment showed, and we may since have
    /// graded that finding as more severe.
    async fn merge_decisions(
        &self,
        target: &Target,
        states: &[CiState],
        pull: &Pull,
    ) -> Result<()> {
        let commands = replies::commands(&pull.discussion);
        for state in states {
            let decisions = state.decisions.clone();
            let commands = commands.clone();
            let shown = state.result.as_ref().map(|kept| kept.review.findings.clone());
            let take_in = move |known: &mut ReviewDecisions| {
                known.merge(decisions);
                known.apply_commands(&commands);
                known.limit_dismissals_to(&shown.unwrap_or_default());
            };
            self.store.change(target.key(), take_in).await?;
        }
        Ok(())
    }

    /// Stores the review from a CI comment, unless this home has one of the same version. A review
    /// that this home made itself is at least as new, and has more detail.
    async fn restore(
        &self,
        target: &Target,
        CiStoredReview { covers, quality, review }: CiStoredReview,
    ) -> Result<()> {
        if self
            .store
            .feature_history(target, FEATURE)
            .await?
            .results
            .iter()
            .any(|result| result.brief.covers == covers)
        {
            return Ok(());
        }
        let content =
            serde_json::json!(Report { data: serde_json::json!(review), ..Report::default() });
        let brief = ResultSummary { covers, quality, text: String::new() };
        self.store
            .save_result(
                target,
                FEATURE,
                StoredResult { brief, updated_at: Timestamp::now(), content },
            )
            .await
    }

    fn render_comments(
        &self,
        stored_review: &StoredReview,
        has_failed: bool,
    ) -> (Vec<CiComment>, String) {
        let current = stored_review.current_review();
        let metadata = &stored_review.metadata;
        let masker = SecretMasker::new(&stored_review.review.findings, &self.env);
        let banner = if has_failed {
            Some(format!(
                "The review of {:.7} failed. Below is the last one that did not.",
                metadata.head_sha
            ))
        } else if stored_review.review.head_sha != metadata.head_sha {
            Some(format!("The head has moved to {:.7} since this review.", metadata.head_sha))
        } else {
            None
        };
        let rules = RepositoryRules::parse(metadata.rules.as_ref().map_or("", |rules| &rules.text));
        let mut decisions = stored_review.decisions.clone();
        decisions.apply_commands(&replies::commands(&stored_review.discussion));
        // Anyone who can read the comment can unpack its block.
        let review = masker.review(&stored_review.review);
        let result = Some(CiStoredReview {
            covers: stored_review.brief.covers.clone(),
            quality: stored_review.brief.quality,
            review,
        });
        (
            ci_comment::ci_comments(&current, &rules, banner.as_deref(), &masker),
            CiState { decisions, result }.block(),
        )
    }

    /// Edits, posts and deletes comments to match `ci_comments`. The state block goes in the first.
    /// Returns whether a new comment was posted.
    async fn write_comments(
        &self,
        target: &Target,
        ci_comments: &[CiComment],
        block: &str,
        existing: &[&Comment],
    ) -> Result<bool> {
        let mut left = existing.to_vec();
        let mut has_posted = false;
        for (index, wanted) in ci_comments.iter().enumerate() {
            let body = if index == 0 {
                format!("{}\n\n{block}", wanted.body)
            } else {
                wanted.body.clone()
            };
            // The comment of a scope that is no longer touched can serve another.
            let is_spare = |comment: &&Comment| {
                ci_comments.iter().all(|wanted| !comment.body.starts_with(&wanted.name))
            };
            let place = left
                .iter()
                .position(|comment| comment.body.starts_with(&wanted.name))
                .or_else(|| left.iter().position(is_spare));
            match place.map(|place| left.remove(place)) {
                Some(comment) if is_same_text(&comment.body, &body) => {}
                Some(comment) => {
                    self.ensure_written(
                        self.outbox.edit_posted(target, &comment.id, None, body).await?,
                    )
                    .await?
                }
                None => {
                    self.ensure_written(self.outbox.post_comment(target, body).await?).await?;
                    has_posted = true;
                }
            }
        }
        for surplus in left {
            // The other job may have deleted it first.
            self.outbox
                .delete_posted(target, &surplus.id, None)
                .await
                .inspect_err(|error| tracing::info!("{error}"))
                .ok();
        }
        Ok(has_posted)
    }

    /// Retries a write that waits, and fails if it still waits. The outbox ends with the job, so
    /// there is no later try.
    async fn ensure_written(&self, reply: WriteReply) -> Result<()> {
        if reply.okay || !self.outbox.retry_all().await? && self.outbox.items().await?.is_empty() {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Github,
            format!("The comment was not written ({})", reply.message.trim_end_matches('.')),
            "run the job again",
        ))
    }

    /// Records which findings a stacked pull request answers. If that cannot be told, none is.
    async fn note_stacked(&self, target: &Target, overrides: &CliOverrides) -> Result<()> {
        self.store
            .change(target.key(), |decisions: &mut ReviewDecisions| decisions.supplied.clear())
            .await?;
        let Some(stored_review) =
            self.stored_reviews.shown_by(&self.ai.job_for(target, FEATURE, overrides)?).await?
        else {
            return Ok(());
        };
        let mut findings = stored_review.current_review().review.findings;
        findings.retain(|finding| stacked::says_missing(finding, &stored_review.settings));
        if findings.is_empty() {
            return Ok(());
        }
        let above = self
            .pulls
            .stacked_on(require_github_pull(target)?, &stored_review.metadata)
            .await
            .inspect_err(|error| tracing::warn!("{error}"))
            .unwrap_or_default();
        let supplier = |finding: &Finding| {
            let pull = above.iter().find(|pull| stacked::supplies(&pull.diff, &finding.claim))?;
            Some((finding.fingerprint.clone(), pull.metadata.number))
        };
        let supplied: BTreeMap<String, u32> = findings.iter().filter_map(supplier).collect();
        self.store
            .change(target.key(), |decisions: &mut ReviewDecisions| decisions.supplied = supplied)
            .await
    }
}

/// The CI comments of our own account, oldest first. A state block from another account is not
/// trusted.
fn our_comments(pull: &Pull) -> Result<Vec<&Comment>> {
    let unknown = || {
        Error::new(
            ErrorKind::Github,
            "GitHub did not give the whole conversation, which holds the last review",
            "run the job again",
        )
    };
    let comments = pull.discussion.conversation.whole().ok_or_else(unknown)?;
    Ok(comments.iter().filter(|comment| comment.mine && is_ci_comment(&comment.body)).collect())
}
