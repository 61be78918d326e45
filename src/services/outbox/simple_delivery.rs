//! Getting a write of one step to GitHub exactly once. Each try begins with a look at the part of the
//! pull request that the write is about, so its cost does not grow with the rest.

use jiff::Timestamp;

use super::Outbox;
use super::attempt::{AttemptOutcome, DeliveredWrite, DroppedWrite, stop};
use super::doubt::may_show_its_outcome;
use super::marks::keys_of;
use crate::error::{Error, ErrorKind, Result};
use crate::github::Mutation;
use crate::pull::draft::is_same_text;
use crate::pull::{
    Comment, DeliveryState, Discussion, FetchedPart, GithubWrite, OutgoingWrite, Pull, PullPart,
    Target, Thread,
};
use crate::services::pulls::{FetchPurpose, LocalUpdate, require_github_pull};

/// The most comments, counted from its end, that a look at one thread brings.
const COMMENTS_FETCHED: usize = 100;

impl Outbox {
    /// Sends, or withdraws, any item but a review or an update.
    pub async fn advance_simple(
        &self,
        target: &Target,
        item: &mut OutgoingWrite,
    ) -> Result<AttemptOutcome> {
        // GitHub may no longer show what an earlier fetch did, if the user has undone it there.
        let stored = self.pulls.stored(target).await?;
        if let Some(url) = stored.and_then(|stored| url_if_seen(item, &stored.pull)) {
            return Ok(AttemptOutcome::Delivered(DeliveredWrite {
                url,
                ..DeliveredWrite::default()
            }));
        }
        let pull = require_github_pull(target)?;
        let remote = self.remotes.for_host(&pull.repo.host)?;
        let write = item.write.clone();
        let part = match (&write, write.changed_post()) {
            (_, Some(post)) => PullPart::Post(post),
            (GithubWrite::Comment { .. }, None) => PullPart::Conversation,
            (_, None) => PullPart::Commits,
        };
        let fetched = remote.part(pull, part).await?;
        if let Some(url) = url_if_delivered(item, &fetched.viewer, &fetched.discussion)? {
            return self.store_delivered(target, item, url, Some(fetched)).await;
        }
        if item.may_land_after(fetched.fetched_at) {
            return Ok(AttemptOutcome::TooEarly);
        }
        if item.state == DeliveryState::Withdrawing {
            return Ok(AttemptOutcome::Dropped(DroppedWrite::default()));
        }
        self.ensure_still_meant(target, item, &fetched.viewer, &fetched.discussion, None).await?;
        note_earlier_comments(item, &fetched.viewer, &fetched.discussion)?;
        let stored = self.pulls.snapshot(target).await?.pull;
        let node_id = &stored.metadata.node_id;
        let mutation = match &write {
            GithubWrite::Comment { body, .. } => Mutation::AddComment { pull: node_id, body },
            GithubWrite::Reply { thread, body, .. } => {
                let thread = thread_to_reply_to(thread, &fetched.discussion, &stored.discussion)?;
                Mutation::PostReply { on: pull, root_comment: &thread.root.id, body }
            }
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
                    return Ok(AttemptOutcome::Dropped(DroppedWrite::default()));
                }
                // No record is kept, since a mark that is sent twice does no harm.
                remote.write(&Mutation::View { pull: node_id, path, viewed: *viewed }).await?;
                return Ok(AttemptOutcome::Delivered(DeliveredWrite::default()));
            }
            GithubWrite::Review(_) | GithubWrite::Update { .. } => {
                return Err(Error::internal(
                    "a write of several steps was taken for one of a single step",
                ));
            }
        };
        let written = self.write_on_record(item, remote.as_ref(), &mutation).await?;
        let mut after = None;
        if write.adds_a_comment() {
            // The comment is sent even if this fetch fails, and the next fetch will show it.
            after = remote.part(pull, part).await.ok();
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
            (GithubWrite::Reply { thread, .. }, Some(mut after)) => {
                self.pulls.confirm_maintainers(target, &mut after.discussion).await;
                let replies = after.discussion.thread(thread).map(|thread| thread.replies.clone());
                LocalUpdate::Replies(thread.clone(), replies.unwrap_or_default())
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

/// The copy of the thread whose first comment takes the reply. Refuses if no reply can be sent.
fn thread_to_reply_to<'a>(
    id: &str,
    fetched: &'a Discussion,
    stored: &'a Discussion,
) -> Result<&'a Thread> {
    if fetched.pending.is_some() {
        let cause = "You have a pending review on GitHub, which would take this reply in";
        let hint = "save the reply as a draft, or submit that review first";
        return Err(Error::new(ErrorKind::Refused, cause, hint));
    }
    let now = fetched.thread(id).ok_or_else(|| stop("The thread has been deleted"))?;
    // The stored first comment may have been deleted, but a long thread comes without it.
    let may_lack_its_root = now.comments().count() >= COMMENTS_FETCHED;
    if may_lack_its_root { Ok(stored.thread(id).unwrap_or(now)) } else { Ok(now) }
}

/// The URL of what the write made, if its reply was lost and this later copy of the pull request
/// shows that GitHub applied it.
pub(super) fn url_if_seen(item: &OutgoingWrite, pull: &Pull) -> Option<String> {
    // A copy can lack a comment for other reasons than its deletion.
    let is_a_deletion = matches!(item.write, GithubWrite::Delete { .. });
    if !may_show_its_outcome(pull, item) || is_a_deletion {
        return None;
    }
    url_if_delivered(item, &pull.metadata.viewer, &pull.discussion).ok()?
}

/// The URL of what the write made, if GitHub has the write already. It is empty for anything but a
/// new comment.
fn url_if_delivered(
    item: &OutgoingWrite,
    viewer: &str,
    discussion: &Discussion,
) -> Result<Option<String>> {
    if !item.write.adds_a_comment() {
        // Another account's reactions say nothing of this one's.
        let is_ours =
            !item.basis.as_ref().is_some_and(|basis| basis.is_for_another_account_than(viewer));
        let can_tell = is_ours || !matches!(item.write, GithubWrite::React { .. });
        return Ok((can_tell && item.write.is_in_effect(discussion)).then(String::new));
    }
    let posted = my_new_comments(item, viewer, discussion)?
        .into_iter()
        .find(|new| is_same_text(&new.body, item.write.body()));
    Ok(posted.map(|comment| comment.url.clone()))
}

/// Records which of my comments are not the one that is about to be sent.
fn note_earlier_comments(
    item: &mut OutgoingWrite,
    viewer: &str,
    discussion: &Discussion,
) -> Result<()> {
    if !item.write.adds_a_comment() {
        return Ok(());
    }
    if item.may_land_until.is_some()
        && my_new_comments(item, viewer, discussion)?.iter().any(|new| new.edited_at.is_some())
    {
        let cause = "You have since edited a new comment on GitHub, which may be this one";
        return Err(Error::new(ErrorKind::Refused, cause, "send it again if it is not"));
    }
    let ids = my_comments(item, viewer, discussion)?
        .into_iter()
        .map(|comment| comment.id.clone())
        .collect();
    if let GithubWrite::Comment { earlier, .. } | GithubWrite::Reply { earlier, .. } =
        &mut item.write
    {
        *earlier = Some(ids);
    }
    Ok(())
}

/// My comments that were not there when the item was last sent.
fn my_new_comments<'a>(
    item: &OutgoingWrite,
    viewer: &str,
    discussion: &'a Discussion,
) -> Result<Vec<&'a Comment>> {
    let Some(earlier) = item.write.earlier_comments() else {
        return Ok(Vec::new());
    };
    let mut comments = my_comments(item, viewer, discussion)?;
    comments.retain(|comment| !earlier.contains(&comment.id));
    Ok(comments)
}

/// The comments of the account that the item was written as, in its thread or in the conversation.
fn my_comments<'a>(
    item: &OutgoingWrite,
    viewer: &str,
    discussion: &'a Discussion,
) -> Result<Vec<&'a Comment>> {
    let comments = discussion.conversation.whole().ok_or_else(|| {
        Error::new(
            ErrorKind::Github,
            "GitHub did not give the conversation",
            "it will be asked again",
        )
    })?;
    let other_account =
        item.basis.as_ref().filter(|basis| basis.is_for_another_account_than(viewer));
    let is_mine = |comment: &&Comment| match other_account {
        Some(basis) => comment.author.has_login(&basis.account),
        None => comment.mine,
    };
    let thread = item.write.changed_post().map(|id| discussion.thread(id));
    Ok(match thread {
        Some(thread) => thread.into_iter().flat_map(Thread::comments).filter(is_mine).collect(),
        None => comments.iter().filter(is_mine).collect(),
    })
}
