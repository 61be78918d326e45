//! What is learned of a repository from one review to the next.

use std::path::Path;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::StoredReviews;
use super::log::{ReviewLog, ReviewLogRow};
use crate::deep_review::history::current::CurrentDeepReview;
use crate::deep_review::history::feedback::{
    FeedbackCluster, FeedbackClusters, FeedbackEntry, FeedbackHistory, FeedbackKind,
};
use crate::deep_review::types::decisions::FindingAction;
use crate::deep_review::types::finding::{Finding, FindingStatus};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Git, UserClone};
use crate::pull::{Discussion, RepoRef, Target, footer};
use crate::store::StoredDocument;
use crate::text;
use crate::text::markdown;

const IMPORT_EVERY: SignedDuration = SignedDuration::from_hours(7 * 24);

/// How long a review waits for the past comments before it goes on without them.
const IMPORT_TIMEOUT: Duration = Duration::from_secs(10);

/// The id that stands for all that is remembered.
const EVERYTHING: &str = "all";

/// What is learned of one repository.
#[derive(Debug, Serialize, JsonSchema)]
pub struct LearnedFeedback {
    /// The repository's address, or a clone's folder.
    pub repository: String,
    /// The kinds of comment that recur, the most frequent first.
    pub clusters: Vec<FeedbackCluster>,
    /// The past comments and findings that are remembered, oldest first.
    pub memories: Vec<FeedbackEntry>,
    /// The repository's deep reviews, newest first.
    pub log: Vec<ReviewLogRow>,
}

/// When the repository's past comments were last read.
#[derive(Default, Serialize, Deserialize)]
struct LastCommentImport(Timestamp);

impl StoredDocument for FeedbackHistory {
    const KIND: &'static str = "lessons";
}

impl StoredDocument for LastCommentImport {
    const KIND: &'static str = "harvested";
}

impl StoredReviews {
    /// The key of the repository that `name` means: `owner/repo`, a target, or a folder of a clone.
    pub async fn repository_named(&self, name: &str) -> Result<String> {
        let folder = self.env.resolve(name);
        let on_github =
            self.config.current().config.hosts.first().and_then(|host| RepoRef::parse(host, name));
        if folder.is_dir() {
            return self.repository_of_clone(&folder).await;
        }
        match on_github {
            Some(repo) => Ok(repo.url()),
            None => Ok(self.repositories.resolve_target(name, None).await?.repository()),
        }
    }

    /// The key of a clone's repository: its folder if its local ranges have been reviewed, and else
    /// the address of its first remote.
    async fn repository_of_clone(&self, folder: &Path) -> Result<String> {
        let root = Git::new(folder, &self.env)
            .root()
            .await
            .map_err(|error| Error { hint: "name a repository as owner/repo".into(), ..error })?;
        let own = root.display().to_string();
        let settings = self.config.current();
        let ReviewLog(log) = self.store.document(own.clone()).await?;
        let on_a_server = |(at, name): (String, String)| {
            let host = settings
                .config
                .hosts
                .iter()
                .find(|host| host.name().split(':').next() == Some(&at))?;
            RepoRef::parse(host, &name).map(|repo| repo.url())
        };
        let remote =
            UserClone::at(&root, &self.env).remotes().await.into_iter().find_map(on_a_server);
        if log.is_empty() { Ok(remote.unwrap_or(own)) } else { Ok(own) }
    }

    pub async fn learned(&self, repository: String) -> Result<LearnedFeedback> {
        let history: FeedbackHistory = self.store.document(repository.clone()).await?;
        let ReviewLog(mut log) = self.store.document(repository.clone()).await?;
        log.reverse();
        Ok(LearnedFeedback {
            repository,
            clusters: FeedbackClusters::new(&history, "").clusters,
            memories: history.memories,
            log,
        })
    }

    /// Forgets a memory, a cluster's memories, or all of them with the log. Returns how many.
    pub async fn forget(&self, repository: String, id: String) -> Result<usize> {
        let one = Some(id.clone()).filter(|id| id != EVERYTHING);
        if one.is_none() {
            self.store.change(repository.clone(), |log: &mut ReviewLog| log.0.clear()).await?;
        }
        match self
            .store
            .change(repository, move |history: &mut FeedbackHistory| history.forget(one.as_deref()))
            .await?
        {
            0 if id != EVERYTHING => Err(Error::new(
                ErrorKind::NotFound,
                format!("Nothing learned has the id \"{}\"", text::excerpt(&id, 40)),
                "list it again",
            )),
            forgotten => Ok(forgotten),
        }
    }

    /// Loads the repository's memories, after reading its past comments if that is due.
    pub async fn feedback_history(&self, target: &Target) -> Result<FeedbackHistory> {
        let LastCommentImport(last) = self.store.document(target.repository()).await?;
        if let Target::Pull(pull) = target
            && Timestamp::now().duration_since(last) > IMPORT_EVERY
        {
            self.import_past_comments(target, &pull.repo).await?;
        }
        self.store.document(target.repository()).await
    }

    /// Learns from people's past comments. If GitHub does not give them in time, that is only
    /// logged, and the next review tries again.
    async fn import_past_comments(&self, target: &Target, repo: &RepoRef) -> Result<()> {
        let fetch = async { self.remotes.for_host(&repo.host)?.past_comments(repo).await };
        let comments = match tokio::time::timeout(IMPORT_TIMEOUT, fetch).await {
            Ok(Ok(comments)) => comments,
            Ok(Err(error)) => {
                tracing::info!("Past comments: {error}");
                return Ok(());
            }
            Err(_) => {
                tracing::info!("Past comments: GitHub did not answer in time.");
                return Ok(());
            }
        };
        let mut memories = Vec::new();
        for comment in comments.iter().filter(|comment| footer::read(&comment.body).is_none()) {
            let kind = if comment.acted_on { FeedbackKind::ActedOn } else { FeedbackKind::Ignored };
            let words = markdown::own_words(&comment.body);
            memories.push(FeedbackEntry::new(kind, &comment.pull, &comment.id, &words));
        }
        memories.retain(|memory| !memory.text.is_empty());
        self.learn(target, memories).await?;
        let note_the_time = |last: &mut LastCommentImport| last.0 = Timestamp::now();
        self.store.change(target.repository(), note_the_time).await
    }

    pub async fn learn_from_action(
        &self,
        target: &Target,
        finding: &Finding,
        action: FindingAction,
    ) -> Result<()> {
        match action {
            FindingAction::Dismiss => {
                self.learn(target, vec![memory_of(FeedbackKind::Dismissed, target, finding)]).await
            }
            FindingAction::Resolve => {
                self.learn(target, vec![memory_of(FeedbackKind::Resolved, target, finding)]).await
            }
            FindingAction::Adopt | FindingAction::Edit => Ok(()),
            FindingAction::Confirm | FindingAction::Pin | FindingAction::Reopen => {
                let id = FeedbackEntry::id(&target.key(), &finding.fingerprint);
                self.store
                    .change(target.repository(), move |history: &mut FeedbackHistory| {
                        history.unlearn(&id)
                    })
                    .await
            }
        }
    }

    /// Learns from maintainers' dismissals, and from our threads that were resolved without one.
    pub async fn learn_from_discussion(
        &self,
        target: &Target,
        CurrentDeepReview { review, .. }: &CurrentDeepReview,
        discussion: &Discussion,
    ) -> Result<()> {
        let ours = discussion
            .threads
            .known()
            .iter()
            .filter(|thread| thread.root.mine && thread.resolved == Some(true));
        let resolved: Vec<String> =
            ours.filter_map(|thread| footer::read(&thread.root.body)).flatten().collect();
        let memory = |finding: &Finding| match finding.state.status() {
            _ if finding.duplicate_of.is_some() => None,
            FindingStatus::Dismissed => Some(memory_of(FeedbackKind::Dismissed, target, finding)),
            FindingStatus::Answered => None,
            _ => resolved
                .contains(&finding.fingerprint)
                .then(|| memory_of(FeedbackKind::Resolved, target, finding)),
        };
        self.learn(
            target,
            review.findings.iter().chain(&review.history.fixed).filter_map(memory).collect(),
        )
        .await
    }

    async fn learn(&self, target: &Target, memories: Vec<FeedbackEntry>) -> Result<()> {
        if memories.is_empty() {
            return Ok(());
        }
        self.store
            .change(target.repository(), |history: &mut FeedbackHistory| {
                for memory in memories {
                    history.learn(memory);
                }
            })
            .await
    }
}

fn memory_of(kind: FeedbackKind, target: &Target, finding: &Finding) -> FeedbackEntry {
    FeedbackEntry::new(kind, &target.key(), &finding.fingerprint, &finding.claim.wording())
}
