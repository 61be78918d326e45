//! A pull request's worktree, and whether its code may run.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::app::events::ChangedPart;
use crate::error::Result;
use crate::git::{CheckedOut, Git, MirrorClone};
use crate::home::FileLock;
use crate::pull::{LocalRange, Metadata, PullRef, Target};

#[derive(Debug, Serialize)]
pub struct WorktreeView {
    path: PathBuf,
    head_sha: String,
    note: Option<String>,
    trusted: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrustScope {
    Pr,
    Author,
    None,
}

impl App {
    /// Makes the worktree, or moves it to the stored head.
    pub async fn worktree(&self, target: &Target) -> Result<WorktreeView> {
        let snapshot = self.snapshot(target).await?;
        let about = &snapshot.pull.metadata;
        let CheckedOut { head_sha, note } = self.check_out(target, about, None).await?;
        let (path, trusted) = (self.worktree_path(target), self.trust(target, about).await?);
        Ok(WorktreeView { path, head_sha, note, trusted })
    }

    /// `source` is a repository that has the head, if the caller knows one.
    async fn check_out(
        &self,
        target: &Target,
        about: &Metadata,
        source: Option<Git>,
    ) -> Result<CheckedOut> {
        let (path, _held) = (self.worktree_path(target), self.worktree_lock(target).take().await?);
        if path.join(".git").exists() {
            let (git, fetched) = self.with_head(target, about, Git::new(&path, &self.env)).await;
            return git.move_worktree(&about.head_sha, fetched).await;
        }
        let source = match source {
            Some(source) => source,
            None => self.source_of(target, about).await?,
        };
        let made = source.add_worktree(&path, &about.head_sha).await?;
        self.announce_changes(target, &about.head_sha, vec![ChangedPart::Metadata]).await;
        Ok(made)
    }

    fn worktree_lock(&self, target: &Target) -> FileLock {
        self.home.lock(&format!("worktree {}", target.key()))
    }

    /// A repository that has both ends of the pull request, for a deep review to read commits from.
    pub(in crate::app) async fn review_space(
        &self,
        target: &Target,
        about: &Metadata,
    ) -> Result<Git> {
        let mut git = self.source_of(target, about).await;
        let Target::Pull(pull) = target else {
            let git = git?;
            fetch_files(&git, target, about).await;
            return Ok(git);
        };
        // With no network, the clone behind the worktree may have all that is needed.
        if git.is_err()
            && let Some(path) = self.existing_worktree(target)
        {
            let (stored, fetched) = self.with_head(target, about, Git::new(path, &self.env)).await;
            git = fetched.map(|()| stored);
        }
        let mut git = git?;
        // A shallow clone may lack the merge base, and deepening it is not ours to do.
        if git.is_shallow().await && git.merge_base(&about.base_sha, &about.head_sha).await.is_err()
        {
            git = self.mirror_with(pull, about).await?;
        }
        if git.commit(&about.base_sha).await?.is_none() {
            git.fetch_commit(&pull.repo, &about.base_sha).await?;
        }
        fetch_files(&git, target, about).await;
        if let Err(error) = self.check_out(target, about, Some(git.clone())).await {
            tracing::warn!("The worktree of {target}: {error}");
        }
        Ok(git)
    }

    /// For a pull request that has closed. One in which the user has worked stays.
    pub(in crate::app) async fn remove_worktree(&self, target: &Target) {
        let Some(path) = self.existing_worktree(target) else { return };
        let remove = async {
            let _held = self.worktree_lock(target).take().await?;
            Git::new(path, &self.env).remove_worktree().await
        };
        if let Err(error) = remove.await {
            tracing::info!("The worktree of {target} stays: {error}");
        }
    }

    pub async fn set_trust(&self, target: &Target, scope: TrustScope) -> Result<Option<bool>> {
        let snapshot = self.snapshot(target).await?;
        if let Some(author) =
            author_subject(target, &snapshot.pull.metadata).filter(|_| scope != TrustScope::Pr)
        {
            self.store.set_trust(author, scope == TrustScope::Author).await?;
        }
        self.store.set_trust(target.key(), scope != TrustScope::None).await?;
        self.trust(target, &snapshot.pull.metadata).await
    }

    /// For `AutoWorktree`, and so that a worktree follows a push.
    pub(in crate::app) fn prepare_worktree(self: &Arc<Self>, target: &Target) {
        if self.settings().config.raw.auto_worktree || self.existing_worktree(target).is_some() {
            let target = target.clone();
            self.in_background(|app| async move { app.worktree(&target).await.map(drop) });
        }
    }

    pub(in crate::app) fn existing_worktree(&self, target: &Target) -> Option<PathBuf> {
        Some(self.worktree_path(target)).filter(|path| path.join(".git").exists())
    }

    fn worktree_path(&self, target: &Target) -> PathBuf {
        self.home.worktrees().join(match target {
            Target::Pull(pull) => pull.repo.folder().join(pull.number.to_string()),
            Target::Range(_) => ["local", &crate::text::digest(target.key(), 12)].iter().collect(),
        })
    }

    /// A repository that has the head: the user's clone if there is one, else our own.
    async fn source_of(&self, target: &Target, about: &Metadata) -> Result<Git> {
        let pull = match target {
            Target::Range(LocalRange { dir, .. }) => return Ok(Git::new(dir, &self.env)),
            Target::Pull(pull) => pull,
        };
        if let Some(checkout) = self.users_clone(&pull.repo).await {
            let (git, fetched) = self.with_head(target, about, checkout.into_git()).await;
            return fetched.map(|()| git);
        }
        self.mirror_with(pull, about).await
    }

    /// Our own clone, with both ends of the pull request fetched.
    async fn mirror_with(&self, pull: &PullRef, about: &Metadata) -> Result<Git> {
        let mirror =
            MirrorClone::new(&pull.repo, &self.token_for(pull).await?, &self.home, &self.env);
        mirror.fetch(pull.number, &about.base_sha, &about.head_sha).await.map(|()| mirror.git)
    }

    /// Signs git in, and fetches the head if the repository lacks it.
    async fn with_head(
        &self,
        target: &Target,
        about: &Metadata,
        mut git: Git,
    ) -> (Git, Result<()>) {
        let Target::Pull(pull) = target else { return (git, Ok(())) };
        let token = self.token_for(pull).await;
        if let Ok(token) = &token {
            git = git.signed_in(&pull.repo, token).filling_in_from(&pull.repo).await;
        }
        let fetched = match (git.commit(&about.head_sha).await, token) {
            (Ok(Some(_)), _) => Ok(()),
            (_, Err(error)) => Err(error),
            (_, Ok(_)) => git.fetch_commit(&pull.repo, &about.head_sha).await,
        };
        (git, fetched)
    }

    async fn token_for(&self, pull: &PullRef) -> Result<String> {
        self.remote(&pull.repo.host)?.token().await
    }

    /// What was said of this pull request outranks what was said of its author.
    async fn trust(&self, target: &Target, about: &Metadata) -> Result<Option<bool>> {
        let by_author = match author_subject(target, about) {
            Some(author) => self.store.trust(author).await? == Some(true),
            None => false,
        };
        Ok(self.store.trust(target.key()).await?.or((by_author || about.mine).then_some(true)))
    }
}

/// Saves a partial clone a request for each file. Without it, a review is only slower.
async fn fetch_files(git: &Git, target: &Target, about: &Metadata) {
    if let Err(error) = git.fetch_missing_blobs(&about.head_sha, |_| true).await {
        tracing::warn!("The files of {target}: {error}");
    }
}

/// A commit's author is whatever its maker typed, so only GitHub's can be trusted.
fn author_subject(target: &Target, about: &Metadata) -> Option<String> {
    let Target::Pull(pull) = target else { return None };
    about
        .author
        .login
        .as_ref()
        .map(|_| format!("{}/{}", pull.repo.host.web(), about.author).to_lowercase())
}
