//! Rounds of review of local work: what the user and an agent say to each other. Nothing here
//! leaves the machine.

mod hand_back;
mod requests;

use std::sync::Arc;

use jiff::Timestamp;

use super::base::ServiceBase;
use super::client::Client;
use super::config::LiveConfig;
use super::drafts::Drafts;
use super::events::{Event, Events};
use super::outbox::Outbox;
use super::outbox::item::WriteReply;
use super::pulls::Pulls;
use super::repositories::Repositories;
use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::draft::check_body;
use crate::pull::rounds::{BranchRounds, RoundComment, RoundThread, RoundWriter};
use crate::pull::{Pull, Target};
use crate::store::{RoundIds, Store};
use crate::text;

/// Stores the rounds of local branches, with their threads and requests.
pub struct Rounds {
    env: Environment,
    store: Store,
    config: Arc<LiveConfig>,
    events: Arc<Events>,
    repositories: Arc<Repositories>,
    pulls: Arc<Pulls>,
    drafts: Arc<Drafts>,
    outbox: Arc<Outbox>,
}

impl Rounds {
    pub fn new(
        base: &ServiceBase,
        repositories: &Arc<Repositories>,
        pulls: &Arc<Pulls>,
        drafts: &Arc<Drafts>,
        outbox: &Arc<Outbox>,
    ) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            store: base.store.clone(),
            config: Arc::clone(&base.config),
            events: Arc::clone(&base.events),
            repositories: Arc::clone(repositories),
            pulls: Arc::clone(pulls),
            drafts: Arc::clone(drafts),
            outbox: Arc::clone(outbox),
        })
    }

    /// The rounds of the branch that `target` is on.
    pub async fn of(&self, target: &Target) -> Result<BranchRounds> {
        let (_, facts) = self.pulls.local_snapshot(target).await?;
        self.store.document(facts.rounds_key()).await
    }

    /// Adds the user's reply to a thread at once, outside any round.
    pub async fn reply(
        &self,
        client: &Client,
        target: &Target,
        diff_id: Option<String>,
        thread: String,
        body: String,
        resolve: bool,
    ) -> Result<WriteReply> {
        check_body(&body)?;
        let snapshot = self.pulls.snapshot(target).await?;
        let lines = match snapshot.pull.discussion.thread(&thread) {
            Some(thread) => {
                self.pulls
                    .rewritten_lines_as_shown(client, target, diff_id, &snapshot, thread)
                    .await
            }
            None => None,
        };
        let writer = reviewer_in(&snapshot.pull, &thread, lines);
        self.change(target, move |rounds, ids| {
            let thread = known_thread(rounds, &thread)?;
            add_reply(thread, ids, writer, body, Timestamp::now());
            thread.is_resolved |= resolve;
            Ok(WriteReply::stored())
        })
        .await
    }

    pub async fn reply_as_agent(
        &self,
        target: &Target,
        thread: String,
        body: String,
        claims_done: bool,
    ) -> Result<()> {
        self.change(target, move |rounds, ids| {
            add_reply(
                known_thread(rounds, &thread)?,
                ids,
                RoundWriter::Agent { claims_done },
                body,
                Timestamp::now(),
            );
            Ok(())
        })
        .await
    }

    pub async fn resolve(
        &self,
        target: &Target,
        thread: String,
        is_resolved: bool,
    ) -> Result<WriteReply> {
        self.change(target, move |rounds, _| {
            known_thread(rounds, &thread)?.is_resolved = is_resolved;
            Ok(WriteReply::stored())
        })
        .await
    }

    pub async fn edit_comment(
        &self,
        target: &Target,
        id: String,
        body: String,
    ) -> Result<WriteReply> {
        self.change(target, move |rounds, _| {
            let thread = known_thread(rounds, &id)?;
            let index = index_of_my_comment(thread, &id)?;
            thread.comments[index].body = body;
            Ok(WriteReply::stored())
        })
        .await
    }

    /// Deletes a comment of the user's. As on GitHub, a thread goes with its last comment.
    pub async fn delete_comment(&self, target: &Target, id: String) -> Result<WriteReply> {
        self.change(target, move |rounds, _| {
            let thread = known_thread(rounds, &id)?;
            thread.comments.remove(index_of_my_comment(thread, &id)?);
            rounds.threads.retain(|thread| !thread.comments.is_empty());
            Ok(WriteReply::stored())
        })
        .await
    }

    /// Changes the rounds of the branch that `target` is on, and shows the change to every client.
    pub async fn change<R: Send + 'static>(
        &self,
        target: &Target,
        change: impl FnOnce(&mut BranchRounds, &mut RoundIds) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let (_, facts) = self.pulls.local_snapshot(target).await?;
        let outcome = self.store.change_rounds(facts.rounds_key(), change).await?;
        self.show_change(target, facts.rounds_key()).await;
        Ok(outcome)
    }

    /// Renews the stored copy of each target that shows these rounds. The change is stored already,
    /// so a failure is only logged: the next opening shows it.
    async fn show_change(&self, target: &Target, rounds_key: String) {
        let others = self.store.targets_with_rounds(rounds_key).await.unwrap_or_default();
        let others = others.iter().filter(|key| **key != target.key());
        let others = others.filter_map(|key| self.config.target_of_key(key));
        for target in std::iter::once(target.clone()).chain(others).collect::<Vec<_>>() {
            if let Err(error) = self.pulls.reload_rounds(&target).await {
                tracing::warn!("The rounds of {target}: {error}");
            }
        }
        self.events.announce(Event::ReviewsUpdated {}).await;
    }
}

/// The user as the writer of a reply, with the code of the thread as `pull` has it.
fn reviewer_in(pull: &Pull, thread: &str, lines: Option<String>) -> RoundWriter {
    let facts = pull.discussion.thread(thread).and_then(|thread| thread.local.as_ref());
    RoundWriter::Reviewer {
        head_sha: pull.metadata.head_sha.clone(),
        code_digest: facts.map(|facts| facts.code_digest.clone()),
        lines,
    }
}

/// Adds a reply, unless it only repeats the last one, as after a lost answer to the request.
fn add_reply(
    thread: &mut RoundThread,
    ids: &mut RoundIds,
    writer: RoundWriter,
    body: String,
    at: Timestamp,
) {
    if thread.comments.last().is_none_or(|last| last.writer != writer || last.body != body) {
        thread.comments.push(RoundComment { id: ids.take(), writer, body, at });
    }
}

fn known_thread<'a>(rounds: &'a mut BranchRounds, id: &str) -> Result<&'a mut RoundThread> {
    rounds.thread_mut(id).ok_or_else(|| {
        let cause = format!("This branch has no thread \"{}\"", text::excerpt(id, 40));
        Error::new(ErrorKind::NotFound, cause, "list the threads again, and use an id from there")
    })
}

fn index_of_my_comment(thread: &RoundThread, id: &str) -> Result<usize> {
    let index = thread
        .comments
        .iter()
        .position(|comment| comment.id.to_string() == id && comment.is_mine());
    index.ok_or_else(|| Error::usage("That is not a comment of yours", "reply to it instead"))
}
