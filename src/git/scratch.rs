//! A repository of our own making, for samples and evaluation cases.

use std::path::Path;

use super::Git;
use crate::env::Environment;
use crate::error::{Error, Result};

impl Git {
    /// Creates a repository at `dir` whose one branch is `main`.
    pub async fn create(dir: &Path, env: &Environment) -> Result<Self> {
        std::fs::create_dir_all(dir).map_err(|why| Error::file(dir, why))?;
        // The user's own settings could ask for a signature, or run a filter.
        let env =
            env.clone().with("GIT_CONFIG_GLOBAL", "/dev/null").with("GIT_CONFIG_NOSYSTEM", "1");
        let git = Self::new(dir, &env);
        git.run(&["init", "--quiet", "--template=", "--initial-branch=main"]).await?;
        Ok(git)
    }

    pub async fn commit_everything(&self, message: &str) -> Result<()> {
        self.run(&["add", "--all", "--force"]).await?;
        let author = ["-c", "user.name=crs", "-c", "user.email=crs@example.invalid"];
        self.run(&[&author[..], &["commit", "--quiet", "--allow-empty", "-m", message]].concat())
            .await
            .map(drop)
    }
}
