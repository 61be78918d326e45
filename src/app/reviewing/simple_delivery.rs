//! Getting a write of one step to GitHub exactly once. Each try begins with a look at the part of the
//! pull request that the write is about, so its cost does not grow with the rest.

use jiff::Timestamp;

use super::courier::{Dropped, Progress};
use super::delivery::Published;
use super::marks::keys_of;
use super::on_github;
use crate::app::App;
use crate::app::fetch::{Amendment, Reader};
use crate::error::{Error, Kind, Result};
use crate::github::Mutation;
use crate::pull::draft::is_same_text;
use crate::pull::{Comment, Delivery, FetchedPart, Outgoing, Part, Target, Write};

impl App {
    /// Sends, or withdraws, any item but a review.
    pub(super) async fn advance_simple(
        &self,
        target: &Target,
        item: &mut Outgoing,
    ) -> Result<Progress> {
        let pull = on_github(target)?;
        let remote = self.remote(&pull.repo.host)?;
        let part = match (&item.write, item.write.changed_post()) {
            (_, Some(post)) => Part::Post(post),
            (Write::Comment { .. }, None) => Part::Conversation,
            (_, None) => Part::Commits,
        };
        let now = remote.part(pull, part).await?;
        if let Some(url) = address_on_github(item, &now)? {
            return self.delivered_simple(target, item, url, Some(now)).await;
        }
        if item.may_land_after(now.fetched_at) {
            return Ok(Progress::TooEarly);
        }
        if item.state == Delivery::Withdrawing {
            return Ok(Progress::Dropped(Dropped::default()));
        }
        self.ensure_still_meant(target, item, &now.viewer, &now.discussion, None).await?;
        note_earlier_comments(item, &now)?;
        let node_id = self.snapshot(target).await?.pull.metadata.node_id.clone();
        let write = item.write.clone();
        let mutation = match &write {
            Write::Comment { body, .. } => Mutation::AddComment { pull: &node_id, body },
            Write::Edit { comment, body } => Mutation::Edit { comment, body },
            Write::Delete { comment } => Mutation::Delete { comment },
            Write::Resolve { thread, resolved } => {
                Mutation::Resolve { thread, resolved: *resolved }
            }
            Write::React { comment, emoji, on } => Mutation::React { comment, emoji, on: *on },
            Write::View { path, viewed, keys } => {
                if *viewed && self.keys_now(target, path, &now).await? != *keys {
                    return Ok(Progress::Dropped(Dropped::default()));
                }
                // No record is kept, since a mark that is sent twice does no harm.
                remote.write(&Mutation::View { pull: &node_id, path, viewed: *viewed }).await?;
                return Ok(Progress::Delivered(Published::default()));
            }
            Write::Review(_) => {
                return Err(Error::internal("a review was taken for another write"));
            }
        };
        let written = self.write_on_record(item, remote.as_ref(), &mutation).await?;
        let mut after = None;
        if matches!(write, Write::Comment { .. }) {
            // It is sent whether or not this works, and the next fetch will show it.
            after = remote.part(pull, Part::Conversation).await.ok();
        }
        self.delivered_simple(target, item, written.url, after).await
    }

    /// Shows the write in the stored copy. `after` is a look at GitHub from after it was applied.
    async fn delivered_simple(
        &self,
        target: &Target,
        item: &Outgoing,
        url: String,
        after: Option<FetchedPart>,
    ) -> Result<Progress> {
        let amendment = match (&item.write, after) {
            (Write::Comment { .. }, Some(mut after))
                if after.discussion.conversation.gap().is_none() =>
            {
                self.confirm_maintainers(target, &mut after.discussion).await;
                Amendment::Conversation(after.discussion.conversation)
            }
            (write, _) => Amendment::Change(write.clone()),
        };
        self.amend_stored(target, amendment)
            .await
            .inspect_err(|error| tracing::warn!("{error}"))
            .ok();
        Ok(Progress::Delivered(Published { url, ..Published::default() }))
    }

    /// The keys of a file's hunks today. GitHub's viewed mark is not pinned to a commit, so it must not
    /// be set on a later version than was read.
    async fn keys_now(
        &self,
        target: &Target,
        path: &str,
        now: &FetchedPart,
    ) -> Result<Vec<String>> {
        let mut snapshot = self.snapshot(target).await?;
        let stored = &snapshot.pull.metadata;
        if stored.head_sha != now.head_sha || stored.base_sha != now.base_sha {
            snapshot = self.fetch_since(target, Timestamp::now(), Reader::Program).await?.snapshot;
        }
        Ok(keys_of(&snapshot.pull.diff, path))
    }
}

/// The address of what the write makes, or an empty one, if GitHub has that already.
fn address_on_github(item: &Outgoing, now: &FetchedPart) -> Result<Option<String>> {
    let Write::Comment { body, .. } = &item.write else {
        // Another account's reactions say nothing of this one's.
        let is_ours = !item
            .basis
            .as_ref()
            .is_some_and(|basis| basis.is_for_another_account_than(&now.viewer));
        let can_tell = is_ours || !matches!(item.write, Write::React { .. });
        return Ok((can_tell && item.write.is_in_effect(&now.discussion)).then(String::new));
    };
    let posted = my_new_comments(item, now)?.into_iter().find(|new| is_same_text(&new.body, body));
    Ok(posted.map(|comment| comment.url.clone()))
}

/// Records which of my comments are not the one that is about to be sent.
fn note_earlier_comments(item: &mut Outgoing, now: &FetchedPart) -> Result<()> {
    if !matches!(item.write, Write::Comment { .. }) {
        return Ok(());
    }
    if item.may_land_until.is_some()
        && my_new_comments(item, now)?.iter().any(|new| new.edited_at.is_some())
    {
        let cause = "You have since edited a new comment on GitHub, which may be this one";
        return Err(Error::new(Kind::Refused, cause, "send it again if it is not"));
    }
    let ids = my_comments(item, now)?.into_iter().map(|comment| comment.id.clone()).collect();
    if let Write::Comment { earlier, .. } = &mut item.write {
        *earlier = Some(ids);
    }
    Ok(())
}

/// My comments in the conversation that were not there when the item was last sent.
fn my_new_comments<'a>(item: &Outgoing, now: &'a FetchedPart) -> Result<Vec<&'a Comment>> {
    let Write::Comment { earlier: Some(earlier), .. } = &item.write else { return Ok(Vec::new()) };
    let mut comments = my_comments(item, now)?;
    comments.retain(|comment| !earlier.contains(&comment.id));
    Ok(comments)
}

/// The comments in the conversation of the account that the item was written as.
fn my_comments<'a>(item: &Outgoing, now: &'a FetchedPart) -> Result<Vec<&'a Comment>> {
    let comments = now.discussion.conversation.whole().ok_or_else(|| {
        Error::new(Kind::Github, "GitHub did not give the conversation", "it will be asked again")
    })?;
    let other_account =
        item.basis.as_ref().filter(|basis| basis.is_for_another_account_than(&now.viewer));
    let is_mine = |comment: &&Comment| match other_account {
        Some(basis) => comment.author.has_login(&basis.account),
        None => comment.mine,
    };
    Ok(comments.iter().filter(is_mine).collect())
}
