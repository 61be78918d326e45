//! A pull request's repository: finding it, and reading it at a commit from the user's clone or else
//! from GitHub.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::base::ServiceBase;
use super::config::LiveConfig;
use super::remotes::Remotes;
use crate::config::RepositoryRules;
use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Git, PathContent, SnapshotFolder, UserClone};
use crate::github::Remote;
use crate::home::HomeFolder;
use crate::pull::{LocalRange, Metadata, RangeHead, RepoRef, RulesFile, Target};
use crate::text;

/// Finds a target's repository, and reads files from it.
pub struct Repositories {
    env: Environment,
    home: HomeFolder,
    config: Arc<LiveConfig>,
    remotes: Arc<Remotes>,
}

/// A repository's files at one commit, read from a clone that has it or else from GitHub.
pub struct RepositoryAtCommit {
    head: String,
    checkout: Option<UserClone>,
    remote: Option<(Arc<dyn Remote>, RepoRef)>,
}

impl Repositories {
    pub fn new(base: &ServiceBase, remotes: &Arc<Remotes>) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            home: base.home.clone(),
            config: Arc::clone(&base.config),
            remotes: Arc::clone(remotes),
        })
    }

    pub async fn at_commit(&self, target: &Target, head: &str) -> RepositoryAtCommit {
        let remote = match target {
            Target::Range(_) => None,
            Target::Pull(pull) => self
                .remotes
                .for_host(&pull.repo.host)
                .ok()
                .map(|remote| (remote, pull.repo.clone())),
        };
        RepositoryAtCommit { head: head.into(), checkout: self.clone_of(target).await, remote }
    }

    /// The user's clone of the target's repository, if they have one.
    pub async fn clone_of(&self, target: &Target) -> Option<UserClone> {
        match target {
            Target::Range(range) => Some(self.git_with_snapshots(range).into()),
            Target::Pull(pull) => self.users_clone(&pull.repo).await,
        }
    }

    /// Git in the range's repository, which can read the snapshots of its working tree too.
    pub fn git_with_snapshots(&self, range: &LocalRange) -> Git {
        Git::new(&range.dir, &self.env).with_snapshots(&self.snapshot_folder(range))
    }

    pub fn snapshot_folder(&self, range: &LocalRange) -> SnapshotFolder {
        SnapshotFolder(
            self.home.snapshots().join(text::digest(range.dir.to_string_lossy().as_bytes(), 16)),
        )
    }

    /// Git in `dir`, or else in the working directory.
    pub fn git_in(&self, dir: Option<&Path>) -> Git {
        Git::new(self.folder_or_cwd(dir), &self.env)
    }

    /// The user's clone in `dir`, or else in the working directory.
    pub fn clone_in(&self, dir: Option<&Path>) -> UserClone {
        UserClone::from(self.git_in(dir))
    }

    fn folder_or_cwd(&self, dir: Option<&Path>) -> PathBuf {
        dir.map_or_else(|| self.env.cwd.clone(), |dir| self.env.resolve(dir))
    }

    /// The repositories on the config's servers that a clone has as remotes. There is at least one.
    pub async fn github_repos_of(&self, clone: &UserClone) -> Result<Vec<RepoRef>> {
        let settings = self.config.current();
        let repo = |(remote_host, name): &(String, String)| {
            RepoRef::parse(
                settings.config.hosts.iter().find(|host| host.may_be_named(remote_host))?,
                name,
            )
        };
        let repos: Vec<RepoRef> = clone.remotes().await.iter().filter_map(repo).collect();
        if repos.is_empty() {
            let cause =
                format!("{} is not in a clone of a repository on GitHub", clone.dir().display());
            return Err(Error::usage(cause, "give owner/repo#12, or a pull request's URL"));
        }
        Ok(repos)
    }

    pub async fn users_clone(&self, repo: &RepoRef) -> Option<UserClone> {
        UserClone::find(self.config.current().config.repo_location.as_ref()?, repo, &self.env).await
    }

    /// Parses any spelling of a target. A range, or the repository of a bare number, is looked for in
    /// `dir`, or else in the working directory.
    pub async fn resolve_target(&self, text: &str, dir: Option<&Path>) -> Result<Target> {
        let settings = self.config.current();
        let dir = self.folder_or_cwd(dir);
        if let Ok(number) = text.trim().trim_start_matches('#').parse::<u32>() {
            let repos = self.github_repos_of(&UserClone::at(&dir, &self.env)).await?;
            return Target::parse(
                &format!("{}/pull/{number}", repos[0].url()),
                dir,
                &settings.config.hosts,
            );
        }
        match Target::parse(text, dir, &settings.config.hosts) {
            Ok(Target::Range(range)) if !range.dir.exists() => Err(Error::new(
                ErrorKind::Git,
                format!("The folder {} is not there", range.dir.display()),
                "if it was a worktree, open :work where its branch is checked out now",
            )),
            Ok(Target::Range(range)) => {
                let git = Git::new(&range.dir, &self.env);
                let head = async {
                    Ok(match range.head {
                        RangeHead::WorkTree { branch: None } => {
                            RangeHead::WorkTree { branch: Some(git.checked_out_branch().await?) }
                        }
                        head => head,
                    })
                };
                // Outside a repository both fail, and the first says why.
                let (dir, head): (_, Result<_>) = tokio::join!(git.root(), head);
                Ok(Target::Range(LocalRange { dir: dir?, base: range.base, head: head? }))
            }
            Err(error) if error.kind == ErrorKind::Config => {
                Err(settings.load_error.clone().unwrap_or(error))
            }
            parsed => parsed,
        }
    }

    /// Reads the repository's rules at the base into `metadata`, unless it has them already. After
    /// a failure the last rules stay, marked as those of another base.
    pub async fn load_rules(&self, target: &Target, metadata: &mut Metadata) {
        if metadata.has_current_rules() {
            return;
        }
        let base = self.at_commit(target, &metadata.base_sha).await;
        let text = match base.entry(RepositoryRules::FILE).await {
            Ok(PathContent::File(bytes)) => RepositoryRules::text_of(&bytes),
            Ok(PathContent::Absent | PathContent::Other) => String::new(),
            Err(error) => {
                tracing::warn!("{} of {target}: {error}", RepositoryRules::FILE);
                metadata.rules.get_or_insert_default();
                return;
            }
        };
        metadata.rules = Some(RulesFile { base_sha: metadata.base_sha.clone(), text });
    }

    /// The folder for what is worth keeping of a repository from one run to the next.
    pub fn cache_folder(&self, target: &Target) -> PathBuf {
        self.home.caches().join(text::digest(target.repository(), 16))
    }
}

impl RepositoryAtCommit {
    /// Makes this read from `git`, if one is given. That clone must have the commit.
    pub fn with_clone(self, git: Option<Git>) -> Self {
        Self { checkout: git.map(UserClone::from).or(self.checkout), ..self }
    }

    pub async fn entry(&self, path: &str) -> Result<PathContent> {
        let commit = self.head.as_str();
        match (self.clone_with(commit).await, &self.remote) {
            (Some(checkout), _) => checkout.read(commit, path).await,
            (None, Some((remote, repo))) => remote.file(repo, commit, path).await,
            (None, None) => Err(Error::new(
                ErrorKind::Git,
                format!("Commit {commit:.7} cannot be read"),
                "refresh, and check the config",
            )),
        }
    }

    pub fn has_a_clone(&self) -> bool {
        self.checkout.is_some()
    }

    /// The clone, if it has this commit.
    pub async fn clone_with(&self, commit: &str) -> Option<&UserClone> {
        let checkout = self.checkout.as_ref()?;
        checkout.has_commit(commit).await.then_some(checkout)
    }
}
