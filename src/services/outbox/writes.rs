//! Asking for a write of one step: a comment, an edit, a resolve, a reaction, a merge.

use super::Outbox;
use super::item::WriteReply;
use crate::error::{Error, ErrorKind, Result};
use crate::github::{Mutation, known_emoji};
use crate::pull::draft::check_body;
use crate::pull::{GithubWrite, PostedComment, State, Target};
use crate::services::pulls::require_github_pull;
use crate::store::DiffQuery;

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
        let snapshot = self.pulls.snapshot(target).await?;
        if snapshot.pull.discussion.thread(&thread).is_none() {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("{target} has no thread {thread}"),
                "refresh it",
            ));
        }
        self.send(target, GithubWrite::Resolve { thread, resolved }).await
    }

    pub async fn react(
        &self,
        target: &Target,
        id: &str,
        emoji: &str,
        on: bool,
    ) -> Result<WriteReply> {
        let emoji = known_emoji(emoji).ok_or_else(|| {
            Error::usage("GitHub has no such reaction", "choose from 👍 👎 😄 🎉 😕 ❤ 🚀 👀")
        })?;
        let (comment, _) = self.find_post(target, id).await?;
        self.send(target, GithubWrite::React { comment, emoji: emoji.into(), on }).await
    }

    pub async fn edit_posted(&self, target: &Target, id: &str, body: String) -> Result<WriteReply> {
        let comment = self.find_my_comment(target, id).await?;
        self.send(target, GithubWrite::Edit { comment, body }).await
    }

    pub async fn delete_posted(&self, target: &Target, id: &str) -> Result<WriteReply> {
        let comment = self.find_my_comment(target, id).await?;
        self.send(target, GithubWrite::Delete { comment }).await
    }

    /// Merges the pull request if its code is still what was read at `head`. A merge is never
    /// queued, because it would then happen with nobody watching.
    pub async fn merge(&self, target: &Target, head: &str, method: Option<String>) -> Result<()> {
        let remote = self.remotes.for_host(&require_github_pull(target)?.repo.host)?;
        let query = DiffQuery { head_sha: Some(head.into()), ..DiffQuery::default() };
        let read = self.store.seen_diff(target, query).await?;
        let current = self.pulls.fetch(target).await?.snapshot;
        let read_diff = read.as_ref().map_or(&current.version.diff_id, |read| &read.diff_id);
        if let Some(cause) = current.version.change_since(head, read_diff) {
            return Err(Error::usage(cause, "refresh, and read what changed first"));
        }
        let metadata = &current.pull.metadata;
        let method = method
            .or_else(|| metadata.merge_methods.first().cloned())
            .unwrap_or_else(|| "MERGE".into())
            .to_uppercase();
        if !metadata.merge_methods.is_empty() && !metadata.merge_methods.contains(&method) {
            return Err(Error::usage(
                format!("The repository does not allow {method}"),
                format!("choose from {}", metadata.merge_methods.join(", ")),
            ));
        }
        let written =
            remote.write(&Mutation::Merge { pull: &metadata.node_id, head, method: &method }).await;
        // This fetch also shows whether a merge happened although its reply was lost.
        let is_merged = self
            .pulls
            .fetch(target)
            .await
            .is_ok_and(|fetched| fetched.snapshot.pull.metadata.state == State::Merged);
        if is_merged || written.is_ok() {
            self.list.note_closed(target, State::Merged).await
        } else {
            written.map(drop)
        }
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
