//! Running git: local ranges, the user's clones, and our own mirrors.

mod checkout;
mod history;
mod mirror;
mod range;
mod scratch;
mod tree;
mod worktree;

use std::path::PathBuf;

pub use checkout::{Checkout, Entry};
pub use mirror::Mirror;
pub use tree::{EntryKind, TreeEntry};
pub use worktree::CheckedOut;

use crate::diff::Diff;
use crate::env::Environment;
use crate::error::{Error, Kind, Result};
use crate::process::{self, Output};

const MAX_OUTPUT: usize = 256 * 1024 * 1024;

/// Variables that would turn git to another repository, or change what a diff looks like.
const OVERRIDING_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_DIFF_OPTS",
];

/// GitHub's diff, whatever the user has configured, and with no program of the repository's run.
const DIFF_OPTIONS: &str = "--no-ext-diff --no-textconv --no-color --no-relative --find-renames -l0 \
    --unified=3 --inter-hunk-context=0 --diff-algorithm=myers --src-prefix=a/ --dst-prefix=b/ \
    --submodule=short --ignore-submodules=none -O/dev/null";

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const EMPTY_TREE_SHA256: &str = "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321";

/// Git in one folder.
#[derive(Clone)]
pub struct Git {
    dir: PathBuf,
    env: Environment,
}

impl Git {
    pub fn new(dir: impl Into<PathBuf>, env: &Environment) -> Self {
        Self { dir: dir.into(), env: env.clone() }
    }

    /// With these settings above all that is configured. They travel in the environment.
    fn configured(mut self, settings: impl IntoIterator<Item = (String, String)>) -> Self {
        let first: usize =
            self.env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        for (index, (key, value)) in (first..).zip(settings) {
            self.env = self
                .env
                .with(&format!("GIT_CONFIG_KEY_{index}"), key)
                .with(&format!("GIT_CONFIG_VALUE_{index}"), value);
            self.env = self.env.with("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        self
    }

    /// The top of the repository that holds this folder.
    pub async fn root(&self) -> Result<PathBuf> {
        for option in ["--show-toplevel", "--absolute-git-dir"] {
            if let Some(root) = self.line_if_any(&["rev-parse", option]).await? {
                return Ok(root.into());
            }
        }
        let cause = format!("{} is not in a git repository", self.dir.display());
        Err(Error::new(Kind::Git, cause, "run it from inside the repository"))
    }

    pub async fn commit(&self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        self.line_if_any(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).await
    }

    /// What `head` changed since its merge base with `base`. Both are commit ids.
    pub async fn diff(&self, base: &str, head: &str) -> Result<Diff> {
        let span = format!("{base}...{head}");
        let options = ["-c", "diff.suppressBlankEmpty=false", "diff"]
            .into_iter()
            .chain(DIFF_OPTIONS.split(' '));
        let args: Vec<&str> = options.chain(["--end-of-options", &span, "--"]).collect();
        // Or the branch's own `.gitattributes` could hide its code as binary. It needs git 2.41.
        let no_attributes =
            if base.len() == EMPTY_TREE.len() { EMPTY_TREE } else { EMPTY_TREE_SHA256 };
        let git =
            Self { env: self.env.clone().with("GIT_ATTR_SOURCE", no_attributes), ..self.clone() };
        Ok(Diff::parse(&git.run(&args).await?))
    }

    /// The output of a command that must succeed.
    pub async fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.feed(args, b"").await
    }

    async fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.attempt_with(args, input).await?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failed(&output)) }
    }

    pub async fn line(&self, args: &[&str]) -> Result<String> {
        Ok(first_line(&self.run(args).await?))
    }

    async fn line_if_any(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(args).await?;
        Ok(output.status.success().then(|| first_line(&output.stdout)))
    }

    async fn attempt(&self, args: &[&str]) -> Result<Output> {
        self.attempt_with(args, b"").await
    }

    async fn attempt_with(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let mut command = process::command("git", &self.env);
        for name in OVERRIDING_VARIABLES {
            command.env_remove(name);
        }
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
        command.args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "core.quotePath=false",
            "--literal-pathspecs",
        ]);
        command.arg("-C").arg(&self.dir).args(args);
        process::run(command, input, MAX_OUTPUT).await.map_err(|why| {
            let hint = match why {
                process::RunError::TooMuchOutput(_) => "review a smaller range",
                _ => "check that git is installed and on PATH",
            };
            Error::new(Kind::Git, format!("git {why}"), hint)
        })
    }

    fn failed(&self, output: &Output) -> Error {
        let cause =
            format!("git failed in {} ({})", self.dir.display(), output.complaint(&self.env));
        Error::new(Kind::Git, cause, "mend what git names and try again")
    }
}

fn first_line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).lines().next().unwrap_or_default().to_owned()
}
