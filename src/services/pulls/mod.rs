//! Bringing the stored copy of one pull request up to date.

pub mod carry;
mod changes;
pub mod files;
mod lagging_threads;
mod local;
mod maintainers;
mod moved_code;
mod moved_work;
pub mod partial;
pub mod read_version;
mod round_threads;
mod seen_diffs;
pub mod since;
mod stacked;
mod thread_code;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use changes::{changed_parts, changed_threads};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::base::ServiceBase;
use super::client::Client;
use super::events::{ChangedPart, Event, Events};
use super::locks::NamedLocks;
use super::remotes::Remotes;
use super::repositories::Repositories;
use crate::blocking::blocking;
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::keyed_semaphore::KeyedSemaphore;
use crate::pull::{Comment, GithubWrite, Listing, Pull, PullChange, PullRef, PullSnapshot, Target};
use crate::store::Store;

/// Fetches and stores pull requests, and keeps the versions of their diffs.
pub struct Pulls {
    env: Environment,
    store: Store,
    locks: NamedLocks,
    events: Arc<Events>,
    remotes: Arc<Remotes>,
    repositories: Arc<Repositories>,
    follow_ups: Weak<dyn PullFollowUps>,
    /// One fetch at a time for a target, so that an older one cannot land after a newer one.
    fetch_turns: KeyedSemaphore<Target>,
    /// Taken from reading the stored copy until replacing it, so that a fetch and a local update
    /// cannot overwrite each other.
    save_turns: KeyedSemaphore<Target>,
    /// For each fetch that is under way, the local updates that were made since it began.
    missed_updates: Mutex<HashMap<Target, Vec<LocalUpdate>>>,
    /// Why the last refresh of a stored pull request failed.
    refresh_errors: Mutex<HashMap<Target, Error>>,
    placed_code: Arc<thread_code::PlacedCode>,
}

/// What the rest of the application does once a pull request has been saved.
#[async_trait]
pub trait PullFollowUps: Send + Sync {
    /// Called once the copy is stored and announced, so a failure here can only be logged.
    async fn pull_saved(
        &self,
        target: &Target,
        before: Option<&PullSnapshot>,
        after: &PullSnapshot,
    );

    /// Adds to the stored copy of local work the facts about its threads that take time to find.
    async fn complete_thread_facts(&self, target: &Target) -> Result<()>;
}

/// The effect of a write that GitHub has taken, which the stored copy gets without a whole fetch.
#[derive(Clone)]
pub enum LocalUpdate {
    Change(GithubWrite),
    Conversation(Listing<Comment>),
    /// The latest comments of the thread with this id.
    Replies(String, Vec<Comment>),
    Fields(Vec<PullChange>),
}

/// The stored pull request after a fetch.
pub struct FetchOutcome {
    pub snapshot: PullSnapshot,
    /// Whether the snapshot differs from what was stored before.
    pub updated: bool,
}

/// Who a fetch is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FetchPurpose {
    /// Someone who reads the pull request, and so sees its reactions.
    Person,
    /// A run or a fetch ahead of time, for which reactions are not worth their cost.
    Program,
    /// A run that also needs the repository's rules.
    ProgramWithRules,
}

impl Pulls {
    pub fn new(
        base: &ServiceBase,
        remotes: &Arc<Remotes>,
        repositories: &Arc<Repositories>,
        follow_ups: Weak<dyn PullFollowUps>,
    ) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            store: base.store.clone(),
            locks: base.locks.clone(),
            events: Arc::clone(&base.events),
            remotes: Arc::clone(remotes),
            repositories: Arc::clone(repositories),
            follow_ups,
            fetch_turns: KeyedSemaphore::default(),
            save_turns: KeyedSemaphore::default(),
            missed_updates: Mutex::default(),
            refresh_errors: Mutex::default(),
            placed_code: Arc::default(),
        })
    }

    /// Fetches the pull request as it is now, and stores it.
    pub async fn fetch(self: &Arc<Self>, target: &Target) -> Result<FetchOutcome> {
        self.fetch_since(target, Timestamp::now(), FetchPurpose::Person).await
    }

    pub async fn stored(&self, target: &Target) -> Result<Option<PullSnapshot>> {
        self.store.pull(target).await
    }

    /// The stored pull request, fetched only if there is none.
    pub async fn snapshot(self: &Arc<Self>, target: &Target) -> Result<PullSnapshot> {
        match self.store.pull(target).await? {
            Some(snapshot) => Ok(snapshot),
            None => {
                Ok(self.fetch_since(target, Timestamp::MIN, FetchPurpose::Person).await?.snapshot)
            }
        }
    }

    /// Fetches, unless a fetch that began at `since` or later has been stored by the time it is our
    /// turn.
    pub async fn fetch_since(
        self: &Arc<Self>,
        target: &Target,
        since: Timestamp,
        purpose: FetchPurpose,
    ) -> Result<FetchOutcome> {
        let turn = self.fetch_turns.take(target.clone()).await;
        let lock = match target {
            Target::Range(_) => Some(self.locks.local_copy(target).take().await?),
            Target::Pull(_) => None,
        };
        let known = self.store.pull(target).await?;
        if let Some(snapshot) = &known
            && is_fresh_enough(&snapshot.pull, since, purpose)
        {
            return Ok(FetchOutcome { snapshot: snapshot.clone(), updated: false });
        }
        self.missed_updates.lock().insert(target.clone(), Vec::new());
        let fetched = self
            .read_from_source(target, known.as_ref().map(|known| known.pull.as_ref()), purpose)
            .await;

        // A run that is cancelled drops this future. Saving has a task of its own, so that a copy
        // that is committed is always announced and followed up too.
        let pulls = Arc::clone(self);
        let target = target.clone();
        let save = tokio::spawn(async move {
            let _turn = turn;
            let _lock = lock;
            pulls.save_fetch(&target, known, fetched).await
        });
        save.await.map_err(Error::internal)?
    }

    /// Shows a write in the stored copy at once, however long a fetch of all the rest would take.
    pub async fn amend_stored(&self, target: &Target, update: LocalUpdate) -> Result<()> {
        let _turn = self.save_turns.take(target.clone()).await;
        if let Some(missed) = self.missed_updates.lock().get_mut(target) {
            missed.push(update.clone());
        }
        let Some(known) = self.store.pull(target).await? else { return Ok(()) };
        let mut pull = Pull::clone(&known.pull);
        update.apply_to(&mut pull);
        self.commit(target, Some(&known), pull, false).await?;
        Ok(())
    }

    /// Announces changes that touch no thread.
    pub async fn announce_changes(
        &self,
        target: &Target,
        head_sha: &str,
        changed: Vec<ChangedPart>,
    ) {
        if !changed.is_empty() {
            self.events
                .announce(Event::PullUpdated {
                    target: target.to_string(),
                    head_sha: head_sha.into(),
                    changed,
                    threads: Some(Vec::new()),
                })
                .await;
        }
    }

    /// Announces a change to the drafts, the marks or the outbox. The client that made it is left
    /// out, since it has the reply.
    pub async fn announce_reviewer_change(
        &self,
        target: &Target,
        made_by: Option<&Client>,
    ) -> Result<()> {
        let event = Event::PullUpdated {
            target: target.to_string(),
            head_sha: self.store.version(target).await?.unwrap_or_default().head_sha,
            changed: vec![ChangedPart::Reviewer],
            threads: Some(Vec::new()),
        };
        self.events.announce_from(made_by.map(|client| client.id), event).await;
        self.events.announce(Event::ReviewsUpdated {}).await;
        Ok(())
    }

    pub fn refresh_error(&self, target: &Target) -> Option<String> {
        self.refresh_errors.lock().get(target).map(Error::to_string)
    }

    /// Reads a local range again, which needs no network, so that a reply is about the branch as it
    /// is now. A failure counts only if nothing is stored.
    pub async fn refresh_if_local(self: &Arc<Self>, target: &Target) -> Result<()> {
        let Target::Range(_) = target else { return Ok(()) };
        match self.fetch(target).await {
            Err(error) if self.store.version(target).await?.is_none() => Err(error),
            _ => Ok(()),
        }
    }

    /// Stores what a fetch has read, or else why it failed.
    async fn save_fetch(
        &self,
        target: &Target,
        known: Option<PullSnapshot>,
        fetched: Result<Pull>,
    ) -> Result<FetchOutcome> {
        let _turn = self.save_turns.take(target.clone()).await;
        let missed = self.missed_updates.lock().remove(target).unwrap_or_default();
        let mut pull = match fetched {
            Ok(pull) => pull,
            Err(error) => {
                if let Some(known) = &known
                    && self.note_refresh_error(target, Some(&error))
                {
                    self.announce_changes(
                        target,
                        &known.version.head_sha,
                        vec![ChangedPart::Freshness],
                    )
                    .await;
                }
                return Err(error);
            }
        };
        for update in missed {
            update.apply_to(&mut pull);
        }
        let has_recovered = self.note_refresh_error(target, None);
        self.commit(target, known.as_ref(), pull, has_recovered).await
    }

    /// Stores the pull request, announces it and only then follows up, so that no later step can
    /// keep a change from clients.
    async fn commit(
        &self,
        target: &Target,
        known: Option<&PullSnapshot>,
        pull: Pull,
        has_recovered: bool,
    ) -> Result<FetchOutcome> {
        let snapshot = blocking(move || PullSnapshot::from(pull)).await?;
        self.store.save_pull(target, snapshot.clone()).await?;
        let mut updated = true;
        if let Some(known) = known {
            let mut changed = changed_parts(known, &snapshot);
            updated = !changed.is_empty();
            if self.has_reviewer_state_changed(target, known, &snapshot).await {
                changed.push(ChangedPart::Reviewer);
            }
            if has_recovered {
                changed.push(ChangedPart::Freshness);
            }
            self.announce_commit(target, known, &snapshot, changed).await;
        }
        if let Some(follow_ups) = self.follow_ups.upgrade() {
            follow_ups.pull_saved(target, known, &snapshot).await;
        }
        Ok(FetchOutcome { snapshot, updated })
    }

    /// Whether the pending review has changed, or a new diff may have moved drafts.
    async fn has_reviewer_state_changed(
        &self,
        target: &Target,
        before: &PullSnapshot,
        after: &PullSnapshot,
    ) -> bool {
        if before.pull.discussion.pending != after.pull.discussion.pending {
            return true;
        }
        if before.version.diff_id == after.version.diff_id {
            return false;
        }
        let has_no_drafts = self.store.drafts(target).await.is_ok_and(|drafts| drafts.is_empty());
        !has_no_drafts
    }

    async fn announce_commit(
        &self,
        target: &Target,
        before: &PullSnapshot,
        after: &PullSnapshot,
        changed: Vec<ChangedPart>,
    ) {
        if !changed.is_empty() {
            let event = Event::PullUpdated {
                target: target.to_string(),
                head_sha: after.version.head_sha.clone(),
                changed,
                threads: changed_threads(&before.pull, &after.pull),
            };
            self.events.announce(event).await;
        }
        if before.version != after.version {
            // The list marks reports that have gone stale.
            self.events.announce(Event::ReviewsUpdated {}).await;
        }
    }

    /// Records why the last refresh failed, or that it did not. Returns whether that differs from
    /// what was recorded before.
    fn note_refresh_error(&self, target: &Target, error: Option<&Error>) -> bool {
        let mut errors = self.refresh_errors.lock();
        let before = match error {
            Some(error) => errors.insert(target.clone(), error.clone()),
            None => errors.remove(target),
        };
        before.as_ref() != error
    }

    async fn read_from_source(
        &self,
        target: &Target,
        known: Option<&Pull>,
        purpose: FetchPurpose,
    ) -> Result<Pull> {
        let mut pull = match target {
            // Its future is large, and would otherwise be a part of every caller's.
            Target::Range(range) => Box::pin(self.read_local(range, known)).await?,
            Target::Pull(pull) => {
                self.remotes
                    .for_host(&pull.repo.host)?
                    .pull(pull, known, purpose == FetchPurpose::Person)
                    .await?
            }
        };
        self.confirm_maintainers(target, &mut pull.discussion).await;
        self.count_threads_at_the_head(target, &mut pull).await;
        pull.remember_heads(known);
        if let Some(known) = known {
            pull.fill_gaps_from(known);
            if purpose != FetchPurpose::Person {
                pull.discussion.keep_reactions_of(&known.discussion);
            }
            pull.metadata.rules = known.metadata.rules.clone();
        }
        if pull.metadata.rules.is_some() || purpose == FetchPurpose::ProgramWithRules {
            self.repositories.load_rules(target, &mut pull.metadata).await;
        }
        Ok(pull)
    }
}

impl LocalUpdate {
    fn apply_to(&self, pull: &mut Pull) {
        match self {
            Self::Change(write) => write.apply_to(&mut pull.discussion, &pull.metadata.viewer),
            Self::Conversation(comments) => pull.discussion.conversation = comments.clone(),
            Self::Replies(id, replies) => {
                for thread in
                    pull.discussion.threads.known_mut().iter_mut().filter(|thread| thread.id == *id)
                {
                    let is_new = |reply: &&Comment| {
                        thread.comments().all(|known| known.node_id != reply.node_id)
                    };
                    let new: Vec<Comment> = replies.iter().filter(is_new).cloned().collect();
                    thread.replies.extend(new);
                }
            }
            Self::Fields(changes) => {
                changes.iter().for_each(|change| change.apply_to(&mut pull.metadata))
            }
        }
    }
}

fn is_fresh_enough(stored: &Pull, since: Timestamp, purpose: FetchPurpose) -> bool {
    let has_what_is_needed =
        purpose != FetchPurpose::ProgramWithRules || stored.metadata.has_current_rules();
    has_what_is_needed && (since..=Timestamp::now()).contains(&stored.fetched_at)
}

/// The pull request that a target names, for what a local range cannot do.
pub fn require_github_pull(target: &Target) -> Result<&PullRef> {
    match target {
        Target::Pull(pull) => Ok(pull),
        Target::Range(_) => {
            Err(Error::usage("Local work is not on GitHub", "open a pull request for it first"))
        }
    }
}
