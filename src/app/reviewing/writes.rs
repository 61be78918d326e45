//! Writes of one step: a comment, an edit, a resolve, a reaction, a merge.

use jiff::Timestamp;

use super::courier::doubt;
use super::delivery::Published;
use super::on_github;
use super::outbox::WriteReply;
use super::submit::head_moved;
use crate::app::App;
use crate::app::fetch::Reader;
use crate::error::{Error, Kind, Result};
use crate::github::{Mutation, Written, known_emoji};
use crate::pull::draft::{check_body, is_same_text};
use crate::pull::{Comment, Delivery, Outgoing, Posted, State, Target, Write};

impl App {
    pub async fn post_comment(&self, target: &Target, body: String) -> Result<WriteReply> {
        on_github(target).and(check_body(&body))?;
        self.send(target, Write::Comment { body, earlier: None, tried_at: None }).await
    }

    pub async fn resolve_thread(
        &self,
        target: &Target,
        thread: String,
        resolved: bool,
    ) -> Result<WriteReply> {
        if self
            .snapshot(target)
            .await?
            .pull
            .discussion
            .threads
            .known()
            .iter()
            .all(|known| known.id != thread)
        {
            return Err(Error::new(
                Kind::NotFound,
                format!("{target} has no thread {thread}"),
                "refresh it",
            ));
        }
        self.send(target, Write::Resolve { thread, resolved }).await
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
        self.send(
            target,
            Write::React { comment: self.posted(target, id).await?.0, emoji: emoji.into(), on },
        )
        .await
    }

    pub(in crate::app) async fn edit_posted(
        &self,
        target: &Target,
        id: &str,
        body: String,
    ) -> Result<WriteReply> {
        self.send(target, Write::Edit { comment: self.my_posted(target, id).await?, body }).await
    }

    pub(in crate::app) async fn delete_posted(
        &self,
        target: &Target,
        id: &str,
    ) -> Result<WriteReply> {
        self.send(target, Write::Delete { comment: self.my_posted(target, id).await? }).await
    }

    /// Never queued: a merge that happens later is one that nobody is watching.
    pub async fn merge(&self, target: &Target, head: &str, method: Option<String>) -> Result<()> {
        let remote = self.remote(&on_github(target)?.repo.host)?;
        let about = self.fetch(target).await?.snapshot.pull.metadata.clone();
        if about.head_sha != head {
            return Err(Error {
                hint: "refresh, and read what changed first".into(),
                ..head_moved(head, &about.head_sha)
            });
        }
        let method = method
            .or_else(|| about.merge_methods.first().cloned())
            .unwrap_or_else(|| "MERGE".into())
            .to_uppercase();
        if !about.merge_methods.is_empty() && !about.merge_methods.contains(&method) {
            return Err(Error::usage(
                format!("The repository does not allow {method}"),
                format!("choose from {}", about.merge_methods.join(", ")),
            ));
        }
        let written =
            remote.write(&Mutation::Merge { pull: &about.node_id, head, method: &method }).await;
        // Also tells whether a merge whose reply was lost happened.
        let is_merged = self
            .fetch(target)
            .await
            .is_ok_and(|now| now.snapshot.pull.metadata.state == State::Merged);
        if is_merged || written.is_ok() {
            self.close_in_the_list(target, State::Merged).await
        } else {
            written.map(drop)
        }
    }

    /// Sends, or withdraws, any item but a review. `None` means that GitHub does not have it.
    pub(super) async fn advance_simple(
        &self,
        target: &Target,
        item: &mut Outgoing,
        since: Timestamp,
    ) -> Result<Option<Published>> {
        if let Some(posted) = self.find_posted_comment(target, item, since).await? {
            return Ok(Some(published(Written { url: posted.url, ..Written::default() })));
        }
        let (remote, snapshot) =
            (self.remote(&on_github(target)?.repo.host)?, self.snapshot(target).await?);
        let pull = &snapshot.pull.metadata.node_id;
        let mutation = match &item.write {
            write if item.state == Delivery::Withdrawing => {
                return self.if_in_effect(target, write).await;
            }
            Write::Comment { body, .. } => Mutation::AddComment { pull, body },
            Write::Edit { comment, body } => Mutation::Edit { comment, body },
            Write::Delete { comment } => Mutation::Delete { comment },
            Write::Resolve { thread, resolved } => {
                Mutation::Resolve { thread, resolved: *resolved }
            }
            Write::React { comment, emoji, on } => Mutation::React { comment, emoji, on: *on },
            Write::View { path, viewed, keys }
                if !viewed || self.is_still_all_of(target, path, keys).await? =>
            {
                Mutation::View { pull, path, viewed: *viewed }
            }
            Write::View { .. } | Write::Review(_) => return Ok(None),
        };
        match remote.write(&mutation).await {
            Ok(written) => Ok(Some(published(written))),
            // An earlier try may have done it, and lost the reply.
            Err(error) if error.kind == Kind::Refused => {
                self.if_in_effect(target, &item.write).await.ok().flatten().map(Some).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    /// Looks for a conversation comment of ours on GitHub, and if it is not there, notes that it is
    /// about to be sent. "Not there" counts only once the last try has had time to land.
    async fn find_posted_comment(
        &self,
        target: &Target,
        item: &mut Outgoing,
        since: Timestamp,
    ) -> Result<Option<Comment>> {
        let Write::Comment { body, earlier, tried_at } = &mut item.write else { return Ok(None) };
        let mut alike = self.my_comments_like(target, body, since).await?;
        let is_new = |comment: &Comment| {
            earlier.as_ref().is_some_and(|earlier| !earlier.contains(&comment.id))
        };
        if let Some(doubt) = doubt(*tried_at, since).filter(|_| !alike.iter().any(is_new)) {
            tokio::time::sleep(doubt).await;
            alike = self.my_comments_like(target, body, Timestamp::now()).await?;
        }
        if let Some(posted) = alike.iter().find(|comment| is_new(comment)) {
            return Ok(Some(posted.clone()));
        }
        (*earlier, *tried_at) =
            (Some(alike.into_iter().map(|comment| comment.id).collect()), Some(Timestamp::now()));
        self.store.save_outgoing(item).await.map(|()| None)
    }

    async fn my_comments_like(
        &self,
        target: &Target,
        body: &str,
        since: Timestamp,
    ) -> Result<Vec<Comment>> {
        let snapshot = self.fetch_since(target, since, Reader::Program).await?.snapshot;
        let unknown = || {
            Error::new(
                Kind::Github,
                "GitHub did not give the conversation",
                "it will be asked again",
            )
        };
        let comments = snapshot.pull.discussion.conversation.whole().ok_or_else(unknown)?;
        Ok(comments
            .iter()
            .filter(|comment| comment.mine && is_same_text(&comment.body, body))
            .cloned()
            .collect())
    }

    /// GitHub's viewed mark is not pinned to a commit, so it must not be set on a later version.
    async fn is_still_all_of(&self, target: &Target, path: &str, keys: &[String]) -> Result<bool> {
        let now = self.fetch_since(target, Timestamp::now(), Reader::Program).await?.snapshot;
        Ok(super::marks::keys_of(&now.pull.diff, path) == keys)
    }

    async fn if_in_effect(&self, target: &Target, write: &Write) -> Result<Option<Published>> {
        let is_done = write.is_repeatable()
            && write.is_in_effect(&self.fetch(target).await?.snapshot.pull.discussion);
        Ok(is_done.then(|| published(Written::default())))
    }

    /// The comment or review with this id, and whether it is a comment of mine.
    async fn posted(&self, target: &Target, id: &str) -> Result<(Posted, bool)> {
        let snapshot = self.snapshot(target).await?;
        let discussion = &snapshot.pull.discussion;
        let reviews = discussion.reviews.known().iter().map(|review| (&review.comment, false));
        let mut all = discussion.comments().map(|comment| (comment, comment.mine)).chain(reviews);
        let unknown = || {
            Error::new(
                Kind::NotFound,
                format!("{target} has no draft or comment {id}"),
                "refresh it",
            )
        };
        let (comment, is_mine) = all.find(|(comment, _)| comment.id == id).ok_or_else(unknown)?;
        let in_thread = discussion.conversation.known().iter().all(|other| other.id != id);
        Ok((Posted { node_id: comment.node_id.clone(), in_thread }, is_mine))
    }

    async fn my_posted(&self, target: &Target, id: &str) -> Result<Posted> {
        let (posted, is_mine) = self.posted(target, id).await?;
        if is_mine {
            Ok(posted)
        } else {
            Err(Error::usage("That is not a comment of yours", "reply to it instead"))
        }
    }
}

fn published(written: Written) -> Published {
    Published { id: written.id, url: written.url, drafts: Vec::new(), is_altered: false }
}
