//! Bringing the stored copy of one pull request up to date.

use std::collections::HashMap;
use std::sync::Mutex;

use jiff::Timestamp;

use super::events::ChangedPart;
use super::{App, Event};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::locked;
use crate::pull::{Comment, GithubWrite, Listing, Pull, PullSnapshot, State, Target, Thread};
use crate::turns::KeyedSemaphore;

/// In a notification. Past that, a client may as well ask for them all.
const THREADS_NAMED: usize = 200;

#[derive(Default)]
pub(super) struct Fetches {
    /// One fetch at a time for a target, so that an older one cannot land after a newer one.
    turns: KeyedSemaphore<Target>,
    /// Held from reading the stored copy to replacing it, which a fetch and an amendment both do.
    saving: KeyedSemaphore<Target>,
    /// For each fetch that is under way, the amendments that were made since it began.
    missed: Mutex<HashMap<Target, Vec<LocalUpdate>>>,
    /// Why the last refresh of a stored pull request failed.
    errors: Mutex<HashMap<Target, Error>>,
}

/// The effect of a write that GitHub has taken, which the stored copy gets without a whole fetch.
#[derive(Clone)]
pub(super) enum LocalUpdate {
    Change(GithubWrite),
    Conversation(Listing<Comment>),
}

pub struct FetchOutcome {
    pub snapshot: PullSnapshot,
    /// It differs from what was stored before.
    pub updated: bool,
}

/// Who a fetch is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FetchPurpose {
    Person,
    /// A run or a fetch ahead of time, for which reactions are not worth their cost.
    Program,
    /// A program that also needs the repository's rules.
    DeepReview,
}

impl App {
    /// The pull request as it is now.
    pub async fn fetch(&self, target: &Target) -> Result<FetchOutcome> {
        self.fetch_since(target, Timestamp::now(), FetchPurpose::Person).await
    }

    pub async fn stored(&self, target: &Target) -> Result<Option<PullSnapshot>> {
        self.store.pull(target).await
    }

    /// The stored pull request, fetched only if there is none.
    pub(super) async fn snapshot(&self, target: &Target) -> Result<PullSnapshot> {
        match self.store.pull(target).await? {
            Some(snapshot) => Ok(snapshot),
            None => {
                Ok(self.fetch_since(target, Timestamp::MIN, FetchPurpose::Person).await?.snapshot)
            }
        }
    }

    /// Fetches, unless a fetch that began at `since` or later has been stored by the time it is our turn.
    pub(super) async fn fetch_since(
        &self,
        target: &Target,
        since: Timestamp,
        reader: FetchPurpose,
    ) -> Result<FetchOutcome> {
        let _turn = self.fetches.turns.take(target.clone()).await;
        let known = self.store.pull(target).await?;
        if let Some(snapshot) = known
            .clone()
            .filter(|known| (since..=Timestamp::now()).contains(&known.pull.fetched_at))
            .filter(|known| {
                reader != FetchPurpose::DeepReview || known.pull.metadata.has_current_rules()
            })
        {
            return Ok(FetchOutcome { snapshot, updated: false });
        }
        locked(&self.fetches.missed).insert(target.clone(), Vec::new());
        let mut pull =
            self.read(target, known.as_ref().map(|known| known.pull.as_ref()), reader).await;
        let _saving = self.fetches.saving.take(target.clone()).await;
        let missed = locked(&self.fetches.missed).remove(target).unwrap_or_default();
        if let Ok(pull) = &mut pull {
            missed.iter().for_each(|amendment| amendment.apply_to(pull));
        }
        let is_freshness_new =
            self.fetches.note_error(target, pull.as_ref().err().filter(|_| known.is_some()));
        let snapshot = pull.map(PullSnapshot::from);
        let mut has_moved_drafts = false;
        if let Ok(snapshot) = &snapshot {
            has_moved_drafts = self.save(target, snapshot, known.as_ref()).await?;
        }
        let mut updated = true;
        if let Some(known) = &known {
            let latest = snapshot.as_ref().unwrap_or(known);
            let mut changed = changes(known, latest);
            updated = !changed.is_empty();
            let is_pending_new = known.pull.discussion.pending != latest.pull.discussion.pending;
            changed.extend((has_moved_drafts || is_pending_new).then_some(ChangedPart::Reviewer));
            changed.extend(is_freshness_new.then_some(ChangedPart::Freshness));
            self.announce_fetch(target, known, latest, changed).await;
        }
        let snapshot = snapshot?;
        self.keep_first_screen(target, &snapshot.pull.metadata).await?;
        Ok(FetchOutcome { snapshot, updated })
    }

    /// Shows a write in the stored copy at once, however long a fetch of all the rest would take.
    pub(super) async fn amend_stored(&self, target: &Target, amendment: LocalUpdate) -> Result<()> {
        let _saving = self.fetches.saving.take(target.clone()).await;
        if let Some(missed) = locked(&self.fetches.missed).get_mut(target) {
            missed.push(amendment.clone());
        }
        let Some(known) = self.store.pull(target).await? else { return Ok(()) };
        let mut pull = Pull::clone(&known.pull);
        amendment.apply_to(&mut pull);
        let amended = PullSnapshot::from(pull);
        self.save(target, &amended, Some(&known)).await?;
        self.announce_fetch(target, &known, &amended, changes(&known, &amended)).await;
        self.keep_first_screen(target, &amended.pull.metadata).await
    }

    async fn announce_fetch(
        &self,
        target: &Target,
        known: &PullSnapshot,
        latest: &PullSnapshot,
        changed: Vec<ChangedPart>,
    ) {
        if !changed.is_empty() {
            let (target, head_sha) = (target.to_string(), latest.version.head_sha.clone());
            let threads = changed_threads(&known.pull, &latest.pull);
            self.announce(Event::PullUpdated { target, head_sha, changed, threads }).await;
        }
        if known.version != latest.version {
            // The list marks reports that have gone stale.
            self.announce(Event::ReviewsUpdated {}).await;
        }
    }

    /// For changes that touch no thread.
    pub(super) async fn announce_changes(
        &self,
        target: &Target,
        head_sha: &str,
        changed: Vec<ChangedPart>,
    ) {
        if !changed.is_empty() {
            self.announce(Event::PullUpdated {
                target: target.to_string(),
                head_sha: head_sha.into(),
                changed,
                threads: Some(Vec::new()),
            })
            .await;
        }
    }

    pub(super) fn refresh_error(&self, target: &Target) -> Option<String> {
        locked(&self.fetches.errors).get(target).map(Error::to_string)
    }

    /// A range costs no network, so whatever is said of it can be true of the branch as it is now.
    pub(super) async fn refresh_if_local(&self, target: &Target) -> Result<()> {
        let Target::Range(_) = target else { return Ok(()) };
        match self.fetch(target).await {
            Err(error) if self.store.version(target).await?.is_none() => Err(error),
            _ => Ok(()),
        }
    }

    /// Returns whether there are drafts that a new diff may have moved.
    async fn save(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
        known: Option<&PullSnapshot>,
    ) -> Result<bool> {
        self.store.save_pull(target, snapshot.clone()).await?;
        self.keep_reviewed_diff(target, snapshot, known).await?;
        if known.is_none_or(|known| known.version.digest != snapshot.version.digest) {
            self.record_commands(target, &snapshot.pull).await?;
        }
        let is_open = |snapshot: &PullSnapshot| snapshot.pull.metadata.state == State::Open;
        if known.is_none_or(is_open) && !is_open(snapshot) {
            self.remove_worktree(target).await;
            self.close_in_the_list(target, snapshot.pull.metadata.state).await?;
        }
        if let Some(known) =
            known.filter(|known| known.version.head_sha != snapshot.version.head_sha)
        {
            self.mark_again(target, &known.pull.diff, &snapshot.pull.diff).await?;
        }
        let is_same_diff =
            known.is_some_and(|known| known.version.diff_id == snapshot.version.diff_id);
        Ok(!is_same_diff && self.follow_drafts(target, snapshot).await?)
    }

    async fn read(
        &self,
        target: &Target,
        known: Option<&Pull>,
        reader: FetchPurpose,
    ) -> Result<Pull> {
        let mut pull = match target {
            Target::Range(range) => {
                Git::new(&range.dir, &self.env).read_range(range, known).await?
            }
            Target::Pull(pull) => {
                self.remote(&pull.repo.host)?
                    .pull(pull, known, reader == FetchPurpose::Person)
                    .await?
            }
        };
        self.confirm_maintainers(target, &mut pull.discussion).await;
        if let Some(known) = known {
            pull.fill_gaps_from(known);
            if reader != FetchPurpose::Person {
                pull.discussion.keep_reactions_of(&known.discussion);
            }
            pull.metadata.rules = known.metadata.rules.clone();
        }
        if pull.metadata.rules.is_some() || reader == FetchPurpose::DeepReview {
            self.load_rules(target, &mut pull.metadata).await;
        }
        Ok(pull)
    }
}

impl LocalUpdate {
    fn apply_to(&self, pull: &mut Pull) {
        match self {
            Self::Change(write) => write.apply_to(&mut pull.discussion, &pull.metadata.viewer),
            Self::Conversation(comments) => pull.discussion.conversation = comments.clone(),
        }
    }
}

impl Fetches {
    /// Returns whether that is news.
    fn note_error(&self, target: &Target, error: Option<&Error>) -> bool {
        let mut errors = locked(&self.errors);
        let before = match error {
            Some(error) => errors.insert(target.clone(), error.clone()),
            None => errors.remove(target),
        };
        before.as_ref() != error
    }
}

fn changed_threads(before: &Pull, after: &Pull) -> Option<Vec<String>> {
    let mut old: HashMap<&String, &Thread> =
        before.discussion.threads.known().iter().map(|thread| (&thread.id, thread)).collect();
    let differing = after
        .discussion
        .threads
        .known()
        .iter()
        .filter(|thread| old.remove(&thread.id) != Some(*thread));
    let mut ids: Vec<String> = differing.map(|thread| thread.id.clone()).collect();
    ids.extend(old.into_keys().cloned());
    (ids.len() <= THREADS_NAMED).then_some(ids)
}

fn changes(before: &PullSnapshot, after: &PullSnapshot) -> Vec<ChangedPart> {
    let (old, new) = (&before.pull, &after.pull);
    let differences = [
        (ChangedPart::Head, before.version.head_sha != after.version.head_sha),
        (ChangedPart::Diff, before.version.diff_id != after.version.diff_id),
        (ChangedPart::Metadata, old.metadata != new.metadata || old.commits != new.commits),
        (ChangedPart::Discussion, old.discussion != new.discussion),
    ];
    differences.into_iter().filter_map(|(change, differs)| differs.then_some(change)).collect()
}
