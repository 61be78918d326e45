//! A pull request's worktree, and whether its code may run.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::background::in_background;
use super::base::ServiceBase;
use super::config::LiveConfig;
use super::events::ChangedPart;
use super::locks::NamedLocks;
use super::pulls::Pulls;
use super::remotes::Remotes;
use super::repositories::Repositories;
use crate::env::Environment;
use crate::error::Result;
use crate::git::{Git, MirrorClone, WorktreeState};
use crate::home::HomeFolder;
use crate::pull::{Metadata, PullRef, Target};
use crate::store::Store;

/// Makes, moves and removes the worktrees of pull requests.
pub struct Worktrees {
    env: Environment,
    home: HomeFolder,
    store: Store,
    locks: NamedLocks,
    config: Arc<LiveConfig>,
    remotes: Arc<Remotes>,
    repositories: Arc<Repositories>,
    pulls: Arc<Pulls>,
}

/// A checkout of a pull request, in which its real files can be visited.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WorktreeView {
    /// The checkout's folder.
    path: PathBuf,
    /// The commit that is checked out there.
    head_sha: String,
    /// Why that commit is not the pull request's head, or null if it is.
    note: Option<String>,
    /// Whether the client may run tools, such as a language server, on these files. It is null
    /// until the user has said, except that their own pull request is trusted.
    trusted: Option<bool>,
    /// Whether this is the user's own checkout, whose files may differ from the head. `LocateLine`
    /// finds a line there.
    is_own: bool,
}

impl WorktreeView {
    pub fn of_own_checkout(path: PathBuf, head_sha: String) -> Self {
        Self { path, head_sha, note: None, trusted: Some(true), is_own: true }
    }
}

/// Whose code the user trusts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TrustScope {
    /// Trust this pull request.
    Pr,
    /// Trust this pull request, and its author's others on the same server. For a local range this
    /// is the same as `pr`.
    Author,
    /// Do not trust this pull request, and take back any trust in its author.
    None,
}

impl Worktrees {
    pub fn new(
        base: &ServiceBase,
        remotes: &Arc<Remotes>,
        repositories: &Arc<Repositories>,
        pulls: &Arc<Pulls>,
    ) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            home: base.home.clone(),
            store: base.store.clone(),
            locks: base.locks.clone(),
            config: Arc::clone(&base.config),
            remotes: Arc::clone(remotes),
            repositories: Arc::clone(repositories),
            pulls: Arc::clone(pulls),
        })
    }

    /// Makes the worktree, or moves it to the stored head.
    pub async fn check_out_head(&self, target: &Target) -> Result<WorktreeView> {
        let snapshot = self.pulls.snapshot(target).await?;
        let metadata = &snapshot.pull.metadata;
        let WorktreeState { head_sha, note } = self.check_out(target, metadata, None).await?;
        let path = self.worktree_path(target);
        let trusted = self.trust(target, metadata).await?;
        Ok(WorktreeView { path, head_sha, note, trusted, is_own: false })
    }

    /// Makes the worktree, or moves it to the head in `metadata`. `source` is a repository that has
    /// the head, if the caller knows one.
    async fn check_out(
        &self,
        target: &Target,
        metadata: &Metadata,
        source: Option<Git>,
    ) -> Result<WorktreeState> {
        let path = self.worktree_path(target);
        let _lock = self.locks.worktree(target).take().await?;
        if path.join(".git").exists() {
            let (git, fetched) =
                self.try_to_fetch_head(target, metadata, Git::new(&path, &self.env)).await;
            return git.move_worktree(&metadata.head_sha, fetched).await;
        }
        let source = match source {
            Some(source) => source,
            None => self.source_of(target, metadata).await?,
        };
        let made = source.add_worktree(&path, &metadata.head_sha).await?;
        self.pulls.announce_changes(target, &metadata.head_sha, vec![ChangedPart::Metadata]).await;
        Ok(made)
    }

    /// A repository that has both ends of the pull request, for a deep review to read commits from.
    pub async fn repository_for_review(&self, target: &Target, metadata: &Metadata) -> Result<Git> {
        let source = self.source_of(target, metadata).await;
        let Target::Pull(pull) = target else {
            let git = source?;
            fetch_files(&git, target, metadata).await;
            return Ok(git);
        };
        let mut git = match source {
            Ok(git) => git,
            // With no network, the clone behind the worktree may have all that is needed.
            Err(error) => {
                let path = self.path_if_checked_out(target).ok_or(error)?;
                self.with_head(target, metadata, Git::new(path, &self.env)).await?
            }
        };
        // A shallow clone may lack the merge base, and deepening it is not ours to do.
        if git.is_shallow().await
            && git.merge_base(&metadata.base_sha, &metadata.head_sha).await.is_err()
        {
            git = self.mirror_with(pull, metadata).await?;
        }
        if git.commit(&metadata.base_sha).await?.is_none() {
            git.fetch_commit(&pull.repo, &metadata.base_sha).await?;
        }
        fetch_files(&git, target, metadata).await;
        if let Err(error) = self.check_out(target, metadata, Some(git.clone())).await {
            tracing::warn!("The worktree of {target}: {error}");
        }
        Ok(git)
    }

    /// A repository that has the head with all its files. Once there is a worktree at that head, this
    /// needs no network.
    pub async fn repository_with_head(&self, target: &Target, metadata: &Metadata) -> Result<Git> {
        let Some(path) = self.path_if_checked_out(target) else {
            return self.repository_for_review(target, metadata).await;
        };
        let git = self.with_head(target, metadata, Git::new(path, &self.env)).await?;
        fetch_files(&git, target, metadata).await;
        Ok(git)
    }

    /// Removes the worktree of a pull request that has closed, unless the user has worked in it.
    pub async fn remove(&self, target: &Target) {
        let Some(path) = self.path_if_checked_out(target) else { return };
        let remove = async {
            let _lock = self.locks.worktree(target).take().await?;
            Git::new(path, &self.env).remove_worktree().await
        };
        match remove.await {
            Ok(()) => self.announce_removal(target).await,
            Err(error) => tracing::info!("The worktree of {target} stays: {error}"),
        }
    }

    /// Removes the worktree as [`Self::remove`] does, but in the background if a checkout is under
    /// way, since that can take minutes on a slow network.
    pub async fn remove_without_waiting(self: &Arc<Self>, target: &Target) {
        if !self.locks.worktree(target).is_held() {
            return self.remove(target).await;
        }
        let target = target.clone();
        in_background(self, |service| async move {
            service.remove(&target).await;
            Ok(())
        });
    }

    /// Announces a change of the metadata, since clients show the worktree's path with it.
    async fn announce_removal(&self, target: &Target) {
        if let Ok(Some(version)) = self.store.version(target).await {
            self.pulls
                .announce_changes(target, &version.head_sha, vec![ChangedPart::Metadata])
                .await;
        }
    }

    pub async fn set_trust(&self, target: &Target, scope: TrustScope) -> Result<Option<bool>> {
        let snapshot = self.pulls.snapshot(target).await?;
        if scope != TrustScope::Pr
            && let Some(author) = author_trust_key(target, &snapshot.pull.metadata)
        {
            self.store.set_trust(author, scope == TrustScope::Author).await?;
        }
        self.store.set_trust(target.key(), scope != TrustScope::None).await?;
        self.trust(target, &snapshot.pull.metadata).await
    }

    /// Makes the worktree if `AutoWorktree` is on, and has one that exists follow a push.
    pub fn update_in_background(self: &Arc<Self>, target: &Target) {
        let is_wanted =
            self.config.current().config.raw.auto_worktree && target.as_work_tree().is_none();
        if is_wanted || self.path_if_checked_out(target).is_some() {
            let target = target.clone();
            in_background(self, |service| async move {
                service.check_out_head(&target).await.map(drop)
            });
        }
    }

    /// The worktree that crs has made. A working tree needs none.
    pub fn path_if_checked_out(&self, target: &Target) -> Option<PathBuf> {
        Some(self.worktree_path(target)).filter(|path| path.join(".git").exists())
    }

    /// Whether `dir` is one of the worktrees that crs has made.
    pub fn is_ours(&self, dir: &std::path::Path) -> bool {
        self.home.worktrees().canonicalize().is_ok_and(|worktrees| dir.starts_with(worktrees))
    }

    fn worktree_path(&self, target: &Target) -> PathBuf {
        self.home.worktrees().join(match target {
            Target::Pull(pull) => pull.repo.folder().join(pull.number.to_string()),
            Target::Range(_) => ["local", &crate::text::digest(target.key(), 12)].iter().collect(),
        })
    }

    /// A repository that has the head: the user's clone if there is one, else our own.
    async fn source_of(&self, target: &Target, metadata: &Metadata) -> Result<Git> {
        let pull = match target {
            Target::Range(range) if range.is_work_tree() => {
                return Ok(self.repositories.git_with_snapshots(range));
            }
            Target::Range(range) => return Ok(Git::new(&range.dir, &self.env)),
            Target::Pull(pull) => pull,
        };
        if let Some(checkout) = self.repositories.users_clone(&pull.repo).await {
            return self.with_head(target, metadata, checkout.into_git()).await;
        }
        self.mirror_with(pull, metadata).await
    }

    /// Our own clone, with both ends of the pull request fetched.
    async fn mirror_with(&self, pull: &PullRef, metadata: &Metadata) -> Result<Git> {
        let token = self.token_for(pull).await?;
        let mirror = MirrorClone::new(&pull.repo, &token, &self.home, &self.env);
        mirror.fetch(pull.number, &metadata.base_sha, &metadata.head_sha).await?;
        let server = pull.repo.host.web();
        let [program, config] =
            [&self.env.program, &self.config.file.path].map(|path| path.to_string_lossy());
        let helper = shell_words::join([&program, "--config", &config, "git-credential", server]);
        mirror.set_credential_helper(server, &helper).await?;
        Ok(mirror.git)
    }

    /// Signs git in, and fetches the head if the repository lacks it.
    pub async fn with_head(&self, target: &Target, metadata: &Metadata, git: Git) -> Result<Git> {
        let (git, fetched) = self.try_to_fetch_head(target, metadata, git).await;
        fetched?;
        Ok(git)
    }

    /// As [`Self::with_head`], for a caller that still needs `git` if the fetch fails.
    async fn try_to_fetch_head(
        &self,
        target: &Target,
        metadata: &Metadata,
        mut git: Git,
    ) -> (Git, Result<()>) {
        let Target::Pull(pull) = target else { return (git, Ok(())) };
        let token = self.token_for(pull).await;
        if let Ok(token) = &token {
            git = git.signed_in(&pull.repo, token).filling_in_from(&pull.repo).await;
        }
        let fetched = match (git.commit(&metadata.head_sha).await, token) {
            (Ok(Some(_)), _) => Ok(()),
            (_, Err(error)) => Err(error),
            (_, Ok(_)) => git.fetch_commit(&pull.repo, &metadata.head_sha).await,
        };
        (git, fetched)
    }

    async fn token_for(&self, pull: &PullRef) -> Result<String> {
        self.remotes.for_host(&pull.repo.host)?.token().await
    }

    /// Whether the user trusts the pull request's code, or `None` if they have not said. An answer
    /// for the pull request outranks one for its author.
    async fn trust(&self, target: &Target, metadata: &Metadata) -> Result<Option<bool>> {
        let by_author = match author_trust_key(target, metadata) {
            Some(author) => self.store.trust(author).await? == Some(true),
            None => false,
        };
        let answer = self.store.trust(target.key()).await?;
        let default = (by_author || metadata.mine).then_some(true);
        Ok(answer.or(default))
    }
}

/// Fetches at once the files that a partial clone lacks, to save a request for each. A failure only
/// makes the review slower.
async fn fetch_files(git: &Git, target: &Target, metadata: &Metadata) {
    if let Err(error) = git.fetch_missing_blobs(&metadata.head_sha, |_| true).await {
        tracing::warn!("The files of {target}: {error}");
    }
}

/// The key under which trust in the author is stored. Only an author with a GitHub login has one,
/// since anybody can put any name on a commit.
fn author_trust_key(target: &Target, metadata: &Metadata) -> Option<String> {
    let Target::Pull(pull) = target else { return None };
    metadata.author.login.as_ref()?;
    Some(format!("{}/{}", pull.repo.host.web(), metadata.author).to_lowercase())
}
