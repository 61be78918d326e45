//! Fetching from GitHub: into the user's clone, or into a partial clone of our own.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Git;
use crate::diff::Diff;
use crate::env::Environment;
use crate::error::{Error, Kind, Result};
use crate::home::{Home, Lock};
use crate::pull::{Host, RepoRef};

const DEADLINE: Duration = Duration::from_secs(600);
const FETCH: [&str; 6] = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--no-auto-gc",
];

pub struct Mirror {
    /// It has the token, since a partial clone fetches files as they are needed.
    pub git: Git,
    url: String,
    lock: Lock,
}

impl Git {
    /// The token goes in the environment: into no file, onto no command line, and to this server only.
    pub fn signed_in(self, host: &Host, token: &str) -> Self {
        let credential = STANDARD.encode(format!("x-access-token:{token}"));
        // Git must trust the authorities that our own requests to this server do.
        let authorities = self
            .env
            .get("SSL_CERT_FILE")
            .map(|file| (format!("http.{}/.sslCAInfo", host.web()), file.to_owned()));
        self.configured(authorities).configured([
            (
                format!("http.{}/.extraHeader", host.web()),
                format!("Authorization: Basic {credential}"),
            ),
            ("http.followRedirects".into(), "false".into()),
            ("credential.helper".into(), String::new()),
        ])
    }

    /// Adds a commit's objects, and no ref. The base repository has those of a fork's pull request.
    pub async fn fetch_commit(&self, repo: &RepoRef, sha: &str) -> Result<()> {
        in_time(self.run(&[&FETCH[..], &["--end-of-options", &repo.git_url(), sha]].concat()))
            .await
            .map(drop)
    }
}

impl Mirror {
    pub fn new(repo: &RepoRef, token: &str, home: &Home, env: &Environment) -> Self {
        let git = Git::new(home.clones().join(repo.folder()).with_added_extension("git"), env);
        Self {
            git: git.signed_in(&repo.host, token),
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
        let _held = self.lock.take().await?;
        std::fs::create_dir_all(&self.git.dir).map_err(|why| Error::file(&self.git.dir, why))?;
        self.git.run(&["init", "--quiet", "--bare", "--template="]).await?;
        self.git.run(&["config", "remote.origin.url", &self.url]).await?;
        let wanted =
            [format!("+{head}:refs/crs/{number}/head"), format!("+{base}:refs/crs/{number}/base")];
        // A shallow clone would lose the merge base.
        in_time(
            self.git.run(
                &[&FETCH[..], &["--filter=blob:none", "origin", &wanted[0], &wanted[1]]].concat(),
            ),
        )
        .await
        .map(drop)
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let too_long = |_| {
        Err(Error::new(
            Kind::Git,
            "git took more than ten minutes to fetch",
            "check the network and try again",
        ))
    };
    tokio::time::timeout(DEADLINE, work).await.unwrap_or_else(too_long)
}
