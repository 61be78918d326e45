//! Getting a write of one step to GitHub exactly once. Each try begins with a look at the part of the
//! pull request that the write is about, so its cost does not grow with the rest.

use jiff::Timestamp;

use super::Outbox;
use super::attempt::{AttemptOutcome, DeliveredWrite, DroppedReview};
use super::marks::keys_of;
use crate::error::{Error, ErrorKind, Result};
use crate::github::Mutation;
use crate::pull::draft::is_same_text;
use crate::pull::{
    Comment, DeliveryState, FetchedPart, GithubWrite, OutgoingWrite, PullPart, Target,
};
use crate::services::pulls::{FetchPurpose, LocalUpdate, require_github_pull};

impl Outbox {
    /// Sends, or withdraws, any item but a review.
    pub async fn advance_simple(
        &self,
        target: &Target,
        item: &mut OutgoingWrite,
    ) -> Result<AttemptOutcome> {
        let pull = require_github_pull(target)?;
        let remote = self.remotes.for_host(&pull.repo.host)?;
        let part = match (&item.write, item.write.changed_post()) {
            (_, Some(post)) => PullPart::Post(post),
            (GithubWrite::Comment { .. }, None) => PullPart::Conversation,
            (_, None) => PullPart::Commits,
        };
        let fetched = remote.part(pull, part).await?;
        if let Some(url) = url_if_delivered(item, &fetched)? {
            return self.store_delivered(target, item, url, Some(fetched)).await;
        }
        if item.may_land_after(fetched.fetched_at) {
            return Ok(AttemptOutcome::TooEarly);
        }
        if item.state == DeliveryState::Withdrawing {
            return Ok(AttemptOutcome::Dropped(DroppedReview::default()));
        }
        self.ensure_still_meant(target, item, &fetched.viewer, &fetched.discussion, None).await?;
        note_earlier_comments(item, &fetched)?;
        let node_id = self.pulls.snapshot(target).await?.pull.metadata.node_id.clone();
        let write = item.write.clone();
        let mutation = match &write {
            GithubWrite::Comment { body, .. } => Mutation::AddComment { pull: &node_id, body },
            GithubWrite::Edit { comment, body } => Mutation::Edit { comment, body },
            GithubWrite::Delete { comment } => Mutation::Delete { comment },
            GithubWrite::Resolve { thread, resolved } => {
                Mutation::Resolve { thread, resolved: *resolved }
            }
            GithubWrite::React { comment, emoji, on } => {
                Mutation::React { comment, emoji, on: *on }
            }
            GithubWrite::View { path, viewed, keys } => {
                if *viewed && self.current_keys(target, path, &fetched).await? != *keys {
                    return Ok(AttemptOutcome::Dropped(DroppedReview::default()));
                }
                // No record is kept, since a mark that is sent twice does no harm.
                remote.write(&Mutation::View { pull: &node_id, path, viewed: *viewed }).await?;
                return Ok(AttemptOutcome::Delivered(DeliveredWrite::default()));
            }
            GithubWrite::Review(_) => {
                return Err(Error::internal("a review was taken for another write"));
            }
        };
        let written = self.write_on_record(item, remote.as_ref(), &mutation).await?;
        let mut after = None;
        if matches!(write, GithubWrite::Comment { .. }) {
            // The comment is sent even if this fetch fails, and the next fetch will show it.
            after = remote.part(pull, PullPart::Conversation).await.ok();
        }
        self.store_delivered(target, item, written.url, after).await
    }

    /// Applies a delivered write to the stored pull request. `after` is a fetch made after GitHub
    /// applied the write.
    async fn store_delivered(
        &self,
        target: &Target,
        item: &OutgoingWrite,
        url: String,
        after: Option<FetchedPart>,
    ) -> Result<AttemptOutcome> {
        let amendment = match (&item.write, after) {
            (GithubWrite::Comment { .. }, Some(mut after))
                if after.discussion.conversation.gap().is_none() =>
            {
                self.pulls.confirm_maintainers(target, &mut after.discussion).await;
                LocalUpdate::Conversation(after.discussion.conversation)
            }
            (write, _) => LocalUpdate::Change(write.clone()),
        };
        if let Err(error) = self.pulls.amend_stored(target, amendment).await {
            tracing::warn!("{error}");
        }
        Ok(AttemptOutcome::Delivered(DeliveredWrite { url, ..DeliveredWrite::default() }))
    }

    /// The keys of a file's hunks at GitHub's current head. GitHub's viewed mark is not pinned to a
    /// commit, so it must not be set on a later version than was read.
    async fn current_keys(
        &self,
        target: &Target,
        path: &str,
        fetched: &FetchedPart,
    ) -> Result<Vec<String>> {
        let mut snapshot = self.pulls.snapshot(target).await?;
        let stored = &snapshot.pull.metadata;
        if stored.head_sha != fetched.head_sha || stored.base_sha != fetched.base_sha {
            snapshot = self
                .pulls
                .fetch_since(target, Timestamp::now(), FetchPurpose::Program)
                .await?
                .snapshot;
        }
        Ok(keys_of(&snapshot.pull.diff, path))
    }
}

/// The URL of what the write made, if GitHub has the write already. It is empty for anything but a
/// new comment.
fn url_if_delivered(item: &OutgoingWrite, fetched: &FetchedPart) -> Result<Option<String>> {
    let GithubWrite::Comment { body, .. } = &item.write else {
        // Another account's reactions say nothing of this one's.
        let is_ours = !item
            .basis
            .as_ref()
            .is_some_and(|basis| basis.is_for_another_account_than(&fetched.viewer));
        let can_tell = is_ours || !matches!(item.write, GithubWrite::React { .. });
        return Ok((can_tell && item.write.is_in_effect(&fetched.discussion)).then(String::new));
    };
    let posted =
        my_new_comments(item, fetched)?.into_iter().find(|new| is_same_text(&new.body, body));
    Ok(posted.map(|comment| comment.url.clone()))
}

/// Records which of my comments are not the one that is about to be sent.
fn note_earlier_comments(item: &mut OutgoingWrite, fetched: &FetchedPart) -> Result<()> {
    if !matches!(item.write, GithubWrite::Comment { .. }) {
        return Ok(());
    }
    if item.may_land_until.is_some()
        && my_new_comments(item, fetched)?.iter().any(|new| new.edited_at.is_some())
    {
        let cause = "You have since edited a new comment on GitHub, which may be this one";
        return Err(Error::new(ErrorKind::Refused, cause, "send it again if it is not"));
    }
    let ids = my_comments(item, fetched)?.into_iter().map(|comment| comment.id.clone()).collect();
    if let GithubWrite::Comment { earlier, .. } = &mut item.write {
        *earlier = Some(ids);
    }
    Ok(())
}

/// My comments in the conversation that were not there when the item was last sent.
fn my_new_comments<'a>(item: &OutgoingWrite, fetched: &'a FetchedPart) -> Result<Vec<&'a Comment>> {
    let GithubWrite::Comment { earlier: Some(earlier), .. } = &item.write else {
        return Ok(Vec::new());
    };
    let mut comments = my_comments(item, fetched)?;
    comments.retain(|comment| !earlier.contains(&comment.id));
    Ok(comments)
}

/// The comments in the conversation of the account that the item was written as.
fn my_comments<'a>(item: &OutgoingWrite, fetched: &'a FetchedPart) -> Result<Vec<&'a Comment>> {
    let comments = fetched.discussion.conversation.whole().ok_or_else(|| {
        Error::new(
            ErrorKind::Github,
            "GitHub did not give the conversation",
            "it will be asked again",
        )
    })?;
    let other_account =
        item.basis.as_ref().filter(|basis| basis.is_for_another_account_than(&fetched.viewer));
    let is_mine = |comment: &&Comment| match other_account {
        Some(basis) => comment.author.has_login(&basis.account),
        None => comment.mine,
    };
    Ok(comments.iter().filter(is_mine).collect())
}
