//! Trials on small real repositories, in the real sandbox.

mod axes;
mod statuses;
mod toolchains;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::*;
use crate::env::Environment;
use crate::git::Git;

struct Repo {
    top: TempDir,
    git: Git,
    env: Environment,
}

impl Repo {
    async fn new(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        // The system's Python starts much faster than one behind a version manager.
        let path = format!("/usr/bin:/bin:{}", Environment::current().get("PATH").unwrap());
        let env = Environment::current().with("PATH", path).with("GIT_CONFIG_GLOBAL", "/dev/null");
        fs::create_dir(top.path().join("clone")).unwrap();
        let repo = Self { git: Git::new(top.path().join("clone"), &env), top, env };
        repo.git.run(&["init", "--quiet"]).await.unwrap();
        repo.commit(files).await;
        repo
    }

    fn path(&self, path: &str) -> PathBuf {
        self.top.path().join("clone").join(path)
    }

    fn write(&self, files: &[(&str, &str)]) {
        for (path, content) in files {
            fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
            match content.strip_prefix("-> ") {
                Some(target) => std::os::unix::fs::symlink(target, self.path(path)).unwrap(),
                None => fs::write(self.path(path), content).unwrap(),
            }
        }
    }

    async fn commit(&self, files: &[(&str, &str)]) {
        self.write(files);
        self.git.run(&["add", "--all"]).await.unwrap();
        let commit = "-c user.name=A -c user.email=a@example.com commit --quiet --message=Change";
        self.git.run(&commit.split(' ').collect::<Vec<_>>()).await.unwrap();
    }

    async fn checkout(&self, commands: SandboxCommands) -> SandboxedCheckout {
        let cache = self.top.path().join("cache");
        SandboxedCheckout::open(&self.git, "HEAD", &commands, &cache, &self.env).await.unwrap()
    }
}

/// A fix of one line, with tests.
fn fix(path: &str, line: u32, replacement: &str) -> FixAttempt {
    let edit = FixEdit::Lines {
        path: path.into(),
        first: line,
        last: line,
        replacement: replacement.into(),
    };
    FixAttempt { path: path.into(), edit: Some(edit), test: None, with_tests: true }
}

impl FixAttempt {
    fn tested(self, path: &str, content: &str) -> Self {
        Self { test: Some(NewTest { path: path.into(), content: content.into() }), ..self }
    }
}

async fn expect(
    checkout: &SandboxedCheckout,
    attempt: FixAttempt,
    status: VerificationStatus,
    said: &str,
) -> Verification {
    let verification = checkout.verify(&attempt).await;
    println!("{}", verification.detail);
    assert!(
        verification.status == status && verification.detail.contains(said),
        "{verification:#?}"
    );
    verification
}

/// Callers run these on any thread.
#[allow(dead_code)]
fn futures_can_be_sent(
    repo: &Repo,
    checkout: &SandboxedCheckout,
    attempt: &FixAttempt,
) -> impl Send {
    (
        repo.checkout(SandboxCommands::default()),
        checkout.verify(attempt),
        checkout.compare_speed(""),
        checkout.snapshots(""),
    )
}
