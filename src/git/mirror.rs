//! Our own partial clone of a repository, for what GitHub's API will not give.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Git;
use crate::diff::Diff;
use crate::env::Environment;
use crate::error::{Error, Kind, Result};
use crate::home::{Home, Lock};
use crate::pull::RepoRef;

const DEADLINE: Duration = Duration::from_secs(600);

pub struct Mirror {
    git: Git,
    url: String,
    lock: Lock,
}

impl Mirror {
    pub fn new(repo: &RepoRef, token: &str, home: &Home, env: &Environment) -> Self {
        let dir = home.clones().join(repo.host.name()).join(format!("{repo}.git"));
        let credential = STANDARD.encode(format!("x-access-token:{token}"));
        // In the environment the token is in no file and on no command line.
        let settings = [
            (
                format!("http.{}/.extraHeader", repo.host.web()),
                format!("Authorization: Basic {credential}"),
            ),
            ("http.followRedirects".into(), "false".into()),
            ("credential.helper".into(), String::new()),
        ];
        let first: usize =
            env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        let mut env = env.clone().with("GIT_CONFIG_COUNT", (first + settings.len()).to_string());
        for (index, (key, value)) in (first..).zip(settings) {
            env = env
                .with(&format!("GIT_CONFIG_KEY_{index}"), key)
                .with(&format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        Self { git: Git::new(dir, &env), url: repo.git_url(), lock: home.lock(&repo.git_url()) }
    }

    /// The diff of pull request `number`. The base repository has its commits, even from a fork.
    pub async fn diff(&self, number: u32, base: &str, head: &str) -> Result<Diff> {
        let _held = self.lock.take().await?;
        let work = async {
            self.fetch(number, base, head).await?;
            self.git.diff(base, head).await
        };
        tokio::time::timeout(DEADLINE, work).await.unwrap_or_else(|_| {
            Err(Error::new(
                Kind::Git,
                format!("git took too long to fetch {}", self.url),
                "try again later",
            ))
        })
    }

    async fn fetch(&self, number: u32, base: &str, head: &str) -> Result<()> {
        std::fs::create_dir_all(&self.git.dir).map_err(|why| Error::file(&self.git.dir, why))?;
        self.git.run(&["init", "--quiet", "--bare", "--template="]).await?;
        self.git.run(&["config", "remote.origin.url", &self.url]).await?;
        let wanted =
            [format!("+{head}:refs/crs/{number}/head"), format!("+{base}:refs/crs/{number}/base")];
        // A shallow clone would lose the merge base. This one gets files only as they are needed.
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--filter=blob:none",
            "origin",
        ];
        self.git.run(&[&fetch[..], &[&wanted[0], &wanted[1]]].concat()).await.map(drop)
    }
}
