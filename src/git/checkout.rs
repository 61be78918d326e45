//! A clone of the user's. We read commits from it, and touch its branches or files only on their command.

use std::path::Path;

use super::Git;
use crate::env::Environment;
use crate::error::Result;
use crate::pull::RepoRef;

/// A clone that the user works in.
pub struct UserClone(Git);

/// What a path is at some commit.
pub enum PathContent {
    File(Vec<u8>),
    /// A folder, a symlink or a submodule. None of them is followed.
    Other,
    Absent,
}

/// The branch that is checked out in a clone.
pub struct CurrentBranch {
    /// Its own name, and then that of the branch that it tracks.
    pub names: Vec<String>,
    /// The number of the pull request that it tracks, as it does after `gh pr checkout` of a fork's.
    pull_number: Option<u32>,
    /// The host and `owner/repo` of the remote that it tracks, if that is known.
    remote: Option<(String, String)>,
}

impl CurrentBranch {
    /// The number of the pull request of `repo` that the branch tracks.
    pub fn pull_number_in(&self, repo: &RepoRef) -> Option<u32> {
        let may_track_it = self.remote.as_ref().is_none_or(|remote| is_address_of(repo, remote));
        if may_track_it { self.pull_number } else { None }
    }
}

impl UserClone {
    pub fn at(dir: &Path, env: &Environment) -> Self {
        Self(Git::new(dir, env))
    }

    /// Finds the clone of `repo` below `location`. A folder's name proves nothing, so its remotes
    /// decide.
    pub async fn find(location: &Path, repo: &RepoRef, env: &Environment) -> Option<Self> {
        let below_owner = child(location, &repo.owner).and_then(|owner| child(&owner, &repo.name));
        for dir in [child(location, &repo.name), below_owner].into_iter().flatten() {
            let checkout = Self::at(&dir, env);
            if dir.join(".git").exists() && checkout.remote_for(repo).await.is_some() {
                return Some(checkout);
            }
        }
        None
    }

    /// The host and `owner/repo` of each remote, in lower case. Those come first that a pull request is
    /// most likely made to: `upstream`, and then `origin`.
    pub async fn remotes(&self) -> Vec<(String, String)> {
        self.named_remotes().await.into_iter().map(|(_, address)| address).collect()
    }

    /// The name of the remote that is `repo`.
    pub async fn remote_for(&self, repo: &RepoRef) -> Option<String> {
        let mut remotes = self.named_remotes().await.into_iter();
        remotes.find(|(_, address)| is_address_of(repo, address)).map(|(name, _)| name)
    }

    async fn named_remotes(&self) -> Vec<(String, (String, String))> {
        let listed =
            self.0.run(&["config", "--get-regexp", r"^remote\..*\.url$"]).await.unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let mut remotes: Vec<(&str, &str)> =
            listed.lines().filter_map(|line| line.split_once(' ')).collect();
        remotes
            .sort_by_key(|(key, _)| (*key != "remote.upstream.url", *key != "remote.origin.url"));
        let named = |(key, url): (&str, &str)| {
            Some((
                key.strip_prefix("remote.")?.strip_suffix(".url")?.to_owned(),
                parse_remote(url)?,
            ))
        };
        remotes.into_iter().filter_map(named).collect()
    }

    pub async fn current_branch(&self) -> Option<CurrentBranch> {
        let reference = self.0.line_if_any(&["symbolic-ref", "--quiet", "HEAD"]).await.ok()??;
        let name = reference.strip_prefix("refs/heads/")?;
        let tracked = self
            .0
            .line_if_any(&["config", &format!("branch.{name}.merge")])
            .await
            .ok()?
            .unwrap_or_default();
        let number = tracked.strip_prefix("refs/pull/").and_then(|rest| rest.strip_suffix("/head"));
        // A branch that was started from the trunk tracks that until it is pushed.
        let pushed_as = tracked
            .strip_prefix("refs/heads/")
            .filter(|other| ![name, "main", "master", "develop"].contains(other));
        let remote = if number.is_some() { self.remote_tracked_by(name).await } else { None };
        Some(CurrentBranch {
            remote,
            names: [name].into_iter().chain(pushed_as).map(Into::into).collect(),
            pull_number: number.and_then(|number| number.parse().ok()),
        })
    }

    /// The host and `owner/repo` of a branch's remote, which git records by its name or its URL.
    async fn remote_tracked_by(&self, branch: &str) -> Option<(String, String)> {
        let key = format!("branch.{branch}.remote");
        let remote = self.0.line_if_any(&["config", &key]).await.ok()??;
        let named = self.named_remotes().await.into_iter().find(|(name, _)| *name == remote);
        named.map(|(_, address)| address).or_else(|| parse_remote(&remote))
    }

    /// This checkout, and then each other worktree of its repository that is on a branch.
    pub async fn with_its_worktrees(&self) -> Vec<Self> {
        let listed = self.0.run(&["worktree", "list", "--porcelain"]).await.unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let on_a_branch = listed.split("\n\n").filter(|entry| entry.contains("\nbranch "));
        let folders =
            on_a_branch.filter_map(|entry| entry.lines().next()?.strip_prefix("worktree "));
        let others = folders.map(Path::new).filter(|folder| *folder != self.dir());
        let all = [self.dir()].into_iter().chain(others);
        all.map(|folder| Self::at(folder, &self.0.env)).collect()
    }

    pub fn dir(&self) -> &Path {
        &self.0.dir
    }

    pub fn into_git(self) -> Git {
        self.0
    }

    pub async fn has_commit(&self, sha: &str) -> bool {
        self.0.commit(sha).await.is_ok_and(|commit| commit.is_some())
    }

    pub async fn read(&self, sha: &str, path: &str) -> Result<PathContent> {
        Ok(match self.0.entry(sha, path).await? {
            Some(file) if file.is_file() => {
                PathContent::File(self.0.run(&["cat-file", "blob", &file.blob]).await?)
            }
            Some(_) => PathContent::Other,
            None => PathContent::Absent,
        })
    }

    pub fn git(&self) -> &Git {
        &self.0
    }
}

fn is_address_of(repo: &RepoRef, (host, name): &(String, String)) -> bool {
    repo.host.may_be_named(host) && *name == repo.to_string()
}

impl From<Git> for UserClone {
    fn from(git: Git) -> Self {
        Self(git)
    }
}

/// The entry of a folder that has this name in any letter case.
fn child(folder: &Path, name: &str) -> Option<std::path::PathBuf> {
    let mut entries = folder.read_dir().ok()?.flatten();
    entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path())
}

/// Reads `https://host/owner/repo.git`, `ssh://git@host:22/owner/repo` and `git@host:owner/repo`.
fn parse_remote(url: &str) -> Option<(String, String)> {
    let url = url.trim().trim_end_matches('/').trim_end_matches(".git").to_lowercase();
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    Some((host.trim_start_matches("ssh.").to_owned(), path.trim_start_matches('/').to_owned()))
}
