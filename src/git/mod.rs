//! Running git: local ranges, the user's clones, and our own mirrors.

mod branch;
mod checkout;
mod detached_checkout;
mod filters;
mod history;
mod mirror;
mod range;
mod scratch;
mod snapshot;
mod status;
mod tree;
mod trunk;
mod watch;
mod work_tree;

use std::path::PathBuf;

pub use checkout::{PathContent, UserClone};
pub use detached_checkout::WorktreeState;
pub use mirror::MirrorClone;
pub use snapshot::SnapshotFolder;
pub use status::RepositoryFolders;
use tokio::process::Command;
pub use tree::{EntryKind, FileAtCommit, TreeEntry};
pub use watch::{WatchEvent, WorkTreeWatcher};

use crate::blocking::blocking;
use crate::diff::Diff;
use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::process::{self, ProcessOutput};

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

/// Settings for every command: no hook runs, and git prints paths and messages as UTF-8 whatever
/// they were written in.
const SETTINGS: [&str; 3] =
    ["core.hooksPath=/dev/null", "core.quotePath=false", "i18n.logOutputEncoding=UTF-8"];

/// Options that give the same diff as GitHub, whatever the user has configured, and that run no
/// program of the repository's.
const DIFF_OPTIONS: &str = "--no-ext-diff --no-textconv --no-color --no-relative --find-renames -l0 \
    --unified=3 --inter-hunk-context=0 --diff-algorithm=myers --src-prefix=a/ --dst-prefix=b/ \
    --submodule=short --ignore-submodules=none -O/dev/null";

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const EMPTY_TREE_SHA256: &str = "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321";

/// Runs git commands in one folder.
#[derive(Clone)]
pub struct Git {
    dir: PathBuf,
    env: Environment,
    /// The repository's git folder, if git must not search for it from `dir`.
    git_dir: Option<PathBuf>,
    /// Variables that turn git to an index or an object folder of ours.
    redirections: Vec<(&'static str, PathBuf)>,
}

impl Git {
    pub fn new(dir: impl Into<PathBuf>, env: &Environment) -> Self {
        Self { dir: dir.into(), env: env.clone(), git_dir: None, redirections: Vec::new() }
    }

    /// Adds settings that outrank every config file. They are passed in the environment.
    fn with_config(mut self, settings: impl IntoIterator<Item = (String, String)>) -> Self {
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
        if let Some(root) = self.line_if_any(&["rev-parse", "--show-toplevel"]).await? {
            return Ok(root.into());
        }
        let output = self.try_run(&["rev-parse", "--absolute-git-dir"]).await?;
        if output.status.success() {
            return Ok(first_line(&output.stdout).into());
        }
        // Git has found a repository and will not use it, as when another user owns it.
        if output.stderr.contains("safe.") {
            return Err(self.failed(&output));
        }
        let cause = format!("{} is not in a git repository", self.dir.display());
        Err(Error::new(ErrorKind::Git, cause, "run it from inside the repository"))
    }

    pub async fn is_shallow(&self) -> bool {
        self.line(&["rev-parse", "--is-shallow-repository"])
            .await
            .is_ok_and(|answer| answer == "true")
    }

    pub async fn commit(&self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        self.line_if_any(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).await
    }

    /// What `head` changed since its merge base with `base`. Both are commit ids.
    pub async fn diff(&self, base: &str, head: &str) -> Result<Diff> {
        self.diff_of_span(&format!("{base}...{head}"), base).await
    }

    /// What differs between two commits, whatever their history.
    pub async fn diff_of_trees(&self, old: &str, new: &str) -> Result<Diff> {
        self.diff_of_span(&format!("{old}..{new}"), old).await
    }

    async fn diff_of_span(&self, span: &str, base: &str) -> Result<Diff> {
        let options = ["-c", "diff.suppressBlankEmpty=false", "diff"]
            .into_iter()
            .chain(DIFF_OPTIONS.split(' '));
        let args: Vec<&str> = options.chain(["--end-of-options", span, "--"]).collect();
        let output = self.try_run_without_attributes(&args, base).await?;
        if output.status.success() {
            return blocking(move || Diff::parse(&output.stdout)).await;
        }
        Err(self.with_hint_if_shallow(self.failed(&output)).await)
    }

    /// Gives `error` a hint about missing history if the clone is shallow.
    async fn with_hint_if_shallow(&self, mut error: Error) -> Error {
        if self.is_shallow().await {
            error.hint = "the clone is shallow, so run `git fetch --unshallow`, or in a workflow \
                check out with `fetch-depth: 0`"
                .into();
        }
        error
    }

    /// Runs a command that reads only commits, where no `.gitattributes` applies. With one, a branch
    /// could hide its own code as binary. `sha` is any commit id, which tells the kind of hash.
    async fn try_run_without_attributes(&self, args: &[&str], sha: &str) -> Result<ProcessOutput> {
        let git_dir = match &self.git_dir {
            Some(git_dir) => git_dir.clone(),
            None => self.line(&["rev-parse", "--absolute-git-dir"]).await?.into(),
        };
        let empty_tree = if sha.len() == EMPTY_TREE.len() { EMPTY_TREE } else { EMPTY_TREE_SHA256 };
        let env = self.env.clone().with("GIT_ATTR_SOURCE", empty_tree);
        // Before 2.41 git ignores that variable, and reads the work tree and then the index.
        let empty = tempfile::tempdir().map_err(|why| Error::file(&std::env::temp_dir(), why))?;
        let git = Self { dir: empty.path().into(), env, git_dir: Some(git_dir), ..self.clone() };
        let mut command = git.command();
        command.env("GIT_INDEX_FILE", empty.path().join("no-index"));
        command.args(["-c", "core.attributesFile=/dev/null", "--work-tree=."]).args(args);
        run(command, b"").await
    }

    /// The output of a command that must succeed.
    pub async fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.run_with_input(args, b"").await
    }

    async fn run_with_input(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.try_run_with_input(args, input).await?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failed(&output)) }
    }

    pub async fn line(&self, args: &[&str]) -> Result<String> {
        Ok(first_line(&self.run(args).await?))
    }

    async fn line_if_any(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.try_run(args).await?;
        Ok(output.status.success().then(|| first_line(&output.stdout)))
    }

    async fn try_run(&self, args: &[&str]) -> Result<ProcessOutput> {
        self.try_run_with_input(args, b"").await
    }

    async fn try_run_with_input(&self, args: &[&str], input: &[u8]) -> Result<ProcessOutput> {
        let mut command = self.command();
        command.args(args);
        run(command, input).await
    }

    fn command(&self) -> Command {
        let mut command = process::command("git", &self.env);
        for name in OVERRIDING_VARIABLES {
            command.env_remove(name);
        }
        command.envs(self.redirections.iter().cloned());
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
        // A child that asks on the terminal is stopped by the system, and would stay so.
        command.env("SSH_ASKPASS_REQUIRE", "force");
        command.env("SSH_ASKPASS", self.env.get("SSH_ASKPASS").unwrap_or("false"));
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        command.arg("--literal-pathspecs").arg("-C").arg(&self.dir);
        if let Some(git_dir) = &self.git_dir {
            command.arg("--git-dir").arg(git_dir);
        }
        command
    }

    fn failed(&self, output: &ProcessOutput) -> Error {
        let cause =
            format!("git failed in {} ({})", self.dir.display(), output.complaint(&self.env));
        Error::new(ErrorKind::Git, cause, "mend what git names and try again")
    }
}

async fn run(command: Command, input: &[u8]) -> Result<ProcessOutput> {
    process::run(command, input, MAX_OUTPUT).await.map_err(|why| {
        let hint = match why {
            process::RunError::TooMuchOutput(_) => "review a smaller range",
            _ => "check that git is installed and on PATH",
        };
        Error::new(ErrorKind::Git, format!("git {why}"), hint)
    })
}

fn first_line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).lines().next().unwrap_or_default().to_owned()
}
