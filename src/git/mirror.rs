//! Fetching from GitHub: into the user's clone, or into a partial clone of our own.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{EMPTY_TREE, Git};
use crate::diff::Diff;
use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::home::{FileLock, HomeFolder};
use crate::pull::RepoRef;

const DEADLINE: Duration = Duration::from_secs(600);
pub(super) const FETCH: [&str; 6] = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--no-auto-gc",
];

/// Our own bare, partial clone of a repository on GitHub.
pub struct MirrorClone {
    /// Git in the mirror. It has the token, since a partial clone fetches files as they are needed.
    pub git: Git,
    url: String,
    lock: FileLock,
}

impl Git {
    /// Makes git authenticate to the server of `repo`. The token is passed in the environment: it
    /// goes into no file, onto no command line, and to this server only.
    pub fn signed_in(self, repo: &RepoRef, token: &str) -> Self {
        let server = format!("{}/", repo.host.web());
        let url = repo.git_url();
        let credential = STANDARD.encode(format!("x-access-token:{token}"));
        let mut settings = vec![
            ("http.followRedirects".into(), "false".into()),
            ("credential.helper".into(), String::new()),
            // The longest match wins, so no rewrite to SSH applies, where the token is of no use.
            (format!("url.{url}.insteadOf"), url.clone()),
        ];
        // Git heeds only the closest match, and a clone may have a header for the repository's own URL.
        for prefix in [&server, &url] {
            let key = format!("http.{prefix}.extraHeader");
            // Headers add up until an empty one, and GitHub refuses a second Authorization.
            settings.push((key.clone(), String::new()));
            settings.push((key, format!("Authorization: Basic {credential}")));
        }
        // Git must trust the authorities that our own requests to this server do.
        if let Some(file) = self.env.get("SSL_CERT_FILE") {
            settings.push((format!("http.{server}.sslCAInfo"), file.to_owned()));
        }
        self.with_config(settings)
    }

    /// Makes a partial clone fetch what it lacks from `repo`, where our token is good. Its own remote
    /// may be a fork, or need SSH.
    pub async fn filling_in_from(self, repo: &RepoRef) -> Self {
        let Ok(Some(remote)) = self.promisor().await else { return self };
        let Ok(url) = self.line(&["config", &format!("remote.{remote}.url")]).await else {
            return self;
        };
        self.with_config([(format!("url.{}.insteadOf", repo.git_url()), url)])
    }

    /// The remote from which a partial clone fetches the files that it lacks.
    pub(super) async fn promisor(&self) -> Result<Option<String>> {
        let promisors = ["config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$"];
        let key = self.line_if_any(&promisors).await?;
        Ok(key.map(|key| key.trim_start_matches("remote.").trim_end_matches(".promisor").into()))
    }

    /// Adds a commit's objects, and no ref. The base repository has those of a fork's pull request.
    pub async fn fetch_commit(&self, repo: &RepoRef, sha: &str) -> Result<()> {
        in_time(self.run(&[&FETCH[..], &["--end-of-options", &repo.git_url(), sha]].concat()))
            .await
            .map(drop)
    }
}

impl MirrorClone {
    pub fn new(repo: &RepoRef, token: &str, home: &HomeFolder, env: &Environment) -> Self {
        let dir = home.clones().join(repo.folder()).with_added_extension("git");
        // With `safe.bareRepository = explicit`, git uses a bare repository only if it is named.
        let git = Git { git_dir: Some(dir.clone()), ..Git::new(dir, env) };
        Self {
            git: git.signed_in(repo, token),
            url: repo.git_url(),
            lock: home.lock(&repo.git_url()),
        }
    }

    pub async fn diff(&self, number: u32, base: &str, head: &str) -> Result<Diff> {
        self.fetch(number, base, head).await?;
        in_time(self.git.diff(base, head)).await
    }

    /// Fetches both ends of pull request `number`.
    pub async fn fetch(&self, number: u32, base: &str, head: &str) -> Result<()> {
        let _lock = self.lock.take().await?;
        self.create(if head.len() == EMPTY_TREE.len() { "sha1" } else { "sha256" }).await?;
        self.git.run(&["config", "remote.origin.url", &self.url]).await?;
        let head_refspec = format!("+{head}:refs/crs/{number}/head");
        let base_refspec = format!("+{base}:refs/crs/{number}/base");
        // A shallow clone would lose the merge base.
        let options =
            ["--filter=blob:none", "origin", head_refspec.as_str(), base_refspec.as_str()];
        let args = [&FETCH[..], &options[..]].concat();
        in_time(self.git.run(&args)).await?;
        Ok(())
    }

    /// Has git ask the shell command `helper`, and no other, for the password of `server`. Any other
    /// helper of the user's would be told to store it.
    pub async fn set_credential_helper(&self, server: &str, helper: &str) -> Result<()> {
        let _lock = self.lock.take().await?;
        let key = format!("credential.{server}.helper");
        let helper = format!("!{helper}");
        if self.git.line_if_any(&["config", "--local", "--get", &key]).await?.as_ref()
            != Some(&helper)
        {
            self.git.run(&["config", "--replace-all", &key, ""]).await?;
            self.git.run(&["config", "--add", &key, &helper]).await?;
        }
        Ok(())
    }

    /// Makes the repository with the server's kind of hash, which need not be the user's default.
    async fn create(&self, hash: &str) -> Result<()> {
        let dir = &self.git.dir;
        let known_hash = self.git.line_if_any(&["config", "extensions.objectFormat"]).await?;
        // A repository with another kind of hash has never been able to fetch anything.
        if known_hash.is_some_and(|known| known != hash) {
            std::fs::remove_dir_all(dir).map_err(|why| Error::file(dir, why))?;
        }
        std::fs::create_dir_all(dir).map_err(|why| Error::file(dir, why))?;
        let format = format!("--object-format={hash}");
        self.git.run(&["init", "--quiet", "--bare", "--template=", &format]).await.map(drop)
    }
}

/// Fails if `work` takes longer than `DEADLINE`.
pub(super) async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let too_long = |_| {
        Err(Error::new(
            ErrorKind::Git,
            "git took more than ten minutes to fetch",
            "check the network and try again",
        ))
    };
    tokio::time::timeout(DEADLINE, work).await.unwrap_or_else(too_long)
}
