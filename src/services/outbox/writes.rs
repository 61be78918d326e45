//! Asking for a write of one step: a comment, an edit, a reply, a resolve, a reaction.

use jiff::Timestamp;

use super::Outbox;
use super::item::WriteReply;
use super::queue::OutboxQueue;
use crate::error::{Error, ErrorKind, Result};
use crate::github::known_emoji;
use crate::pull::draft::{check_body, ensure_is_as_read, is_same_text};
use crate::pull::{GithubWrite, OutboxLane, PostedComment, Target};
use crate::services::pulls::require_github_pull;

impl Outbox {
    pub async fn post_comment(&self, target: &Target, body: String) -> Result<WriteReply> {
        require_github_pull(target)?;
        check_body(&body)?;
        self.send(target, GithubWrite::Comment { body, earlier: None }).await
    }

    pub async fn resolve_thread(
        &self,
        target: &Target,
        thread: String,
        resolved: bool,
    ) -> Result<WriteReply> {
        self.ensure_has_thread(target, &thread).await?;
        self.send(target, GithubWrite::Resolve { thread, resolved }).await
    }

    /// Sends a reply with no review around it, and then the resolve that it has queued, if any.
    pub async fn post_reply(
        &self,
        target: &Target,
        thread: String,
        body: String,
        resolve: bool,
    ) -> Result<WriteReply> {
        check_body(&body)?;
        self.ensure_has_thread(target, &thread).await?;
        let queue = OutboxQueue { target: target.clone(), lane: OutboxLane::Post(thread.clone()) };
        let mut reply =
            self.send(target, GithubWrite::Reply { thread, body, resolve, earlier: None }).await?;
        if reply.okay && resolve {
            let tried =
                self.deliver(&self.lock_queue(&queue).await?, Timestamp::now(), None).await?;
            if let Some(held) = tried.iter().find(|tried| !tried.item.message.is_empty()) {
                reply.message = format!("The thread is not resolved yet: {}", held.item.message);
            }
        }
        Ok(reply)
    }

    async fn ensure_has_thread(&self, target: &Target, thread: &str) -> Result<()> {
        match self.pulls.snapshot(target).await?.pull.discussion.thread(thread) {
            Some(_) => Ok(()),
            None => Err(Error::new(
                ErrorKind::NotFound,
                format!("{target} has no thread {thread}"),
                "refresh it",
            )),
        }
    }

    pub async fn react(
        &self,
        target: &Target,
        id: &str,
        emoji: &str,
        on: bool,
    ) -> Result<WriteReply> {
        require_github_pull(target)?;
        let emoji = known_emoji(emoji).ok_or_else(|| {
            Error::usage("GitHub has no such reaction", "choose from 👍 👎 😄 🎉 😕 ❤ 🚀 👀")
        })?;
        let (comment, _) = self.find_post(target, id).await?;
        self.send(target, GithubWrite::React { comment, emoji: emoji.into(), on }).await
    }

    /// `old_body` is the text that the user has read, if that is known.
    pub async fn edit_posted(
        &self,
        target: &Target,
        id: &str,
        old_body: Option<String>,
        body: String,
    ) -> Result<WriteReply> {
        let comment = self.find_my_comment(target, id).await?;
        let edit = GithubWrite::Edit { comment, body };
        self.ensure_was_read(target, &edit, old_body).await?;
        self.send(target, edit).await
    }

    pub async fn delete_posted(
        &self,
        target: &Target,
        id: &str,
        old_body: Option<String>,
    ) -> Result<WriteReply> {
        let deletion = GithubWrite::Delete { comment: self.find_my_comment(target, id).await? };
        self.ensure_was_read(target, &deletion, old_body).await?;
        self.send(target, deletion).await
    }

    /// Refuses a write that would replace a text which only the store has seen. Its delivery then checks
    /// the store's against GitHub's.
    async fn ensure_was_read(
        &self,
        target: &Target,
        write: &GithubWrite,
        old_body: Option<String>,
    ) -> Result<()> {
        let pull = self.pulls.snapshot(target).await?.pull;
        let Some(stored) = write.changed_post().and_then(|id| pull.discussion.post(id)) else {
            return Ok(());
        };
        let Some(read) = old_body else { return Ok(()) };
        let waiting = self.waiting_in(&OutboxQueue::of(target, write)).await?;
        let mut ahead = waiting
            .iter()
            .map(|item| &item.write)
            .filter(|it| it.changed_post() == write.changed_post());
        if ahead.any(|edit| is_same_text(edit.body(), &read)) {
            return Ok(());
        }
        ensure_is_as_read(&stored.body, &read, write.body())
    }

    /// The comment or review with this id, and whether it is a comment of mine.
    async fn find_post(&self, target: &Target, id: &str) -> Result<(PostedComment, bool)> {
        let snapshot = self.pulls.snapshot(target).await?;
        let discussion = &snapshot.pull.discussion;
        let reviews = discussion.reviews.known().iter().map(|review| (&review.comment, false));
        let mut all = discussion.comments().map(|comment| (comment, comment.mine)).chain(reviews);
        let unknown = || {
            Error::new(
                ErrorKind::NotFound,
                format!("{target} has no draft or comment {id}"),
                "refresh it",
            )
        };
        let (comment, is_mine) = all.find(|(comment, _)| comment.id == id).ok_or_else(unknown)?;
        let in_thread = discussion.conversation.known().iter().all(|other| other.id != id);
        Ok((PostedComment { node_id: comment.node_id.clone(), in_thread }, is_mine))
    }

    async fn find_my_comment(&self, target: &Target, id: &str) -> Result<PostedComment> {
        let (posted, is_mine) = self.find_post(target, id).await?;
        if is_mine {
            Ok(posted)
        } else {
            Err(Error::usage("That is not a comment of yours", "reply to it instead"))
        }
    }
}
