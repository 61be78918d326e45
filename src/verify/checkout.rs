//! Running commands on the head, with and without changes.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::SandboxCommands;
use super::copy::{self, CommitCopy};
use super::counts::{self, TestCounts};
use super::dependencies::InstalledDependencies;
use super::edit::FileChanges;
use crate::env::Environment;
use crate::git::Git;
use crate::sandbox::{
    FinishedCommand, KeptOutput, Sandbox, SandboxJob, StopReason, TarArchive, TarPacker,
};

/// Shell settings that keep tools offline and plain, and their builds small and in the one folder
/// that is kept.
const SETTINGS: &str = r#"export CI=1 NO_COLOR=1 PYTHONDONTWRITEBYTECODE=1
export CARGO_TARGET_DIR="$BOX/cache/cargo" CARGO_NET_OFFLINE=true CARGO_INCREMENTAL=0
export CARGO_PROFILE_DEV_DEBUG=0 CARGO_PROFILE_TEST_DEBUG=0 RUSTUP_AUTO_INSTALL=0
export GOCACHE="$BOX/cache/go" GOPROXY=off GOTOOLCHAIN=local GOFLAGS=-v
bin=node_modules/.bin; PATH="$bin:../$bin:../../$bin:$PWD/$bin:$PATH""#;

/// The command that packs the build cache. The POSIX format keeps the fractions of seconds by which
/// build tools tell what is fresh.
const PACK_BUILD: &str = r#"[ -z "$(ls -A cache)" ] || tar --format=posix -cf - cache"#;
const MAX_BUILD_BYTES: u64 = 2 * 1024 * 1024 * 1024;

/// The lock by which the calls of all checkouts take turns. Each run may take all the memory that
/// it is allowed, and a benchmark needs a quiet machine.
pub(super) static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// A pull request's head, ready to be tried.
pub struct SandboxedCheckout {
    pub(super) git: Git,
    pub(super) commands: SandboxCommands,
    pub(super) sandbox: Sandbox,
    pub(super) head: CommitCopy,
    cache_dir: PathBuf,
    dependencies: InstalledDependencies,
    baselines: Mutex<HashMap<String, Result<CommandResult, StopReason>>>,
}

/// The result of a compile check or a test run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommandResult {
    pub command: String,
    pub code: i32,
    pub seconds: f64,
    /// The test counts, or `None` if no test runner's summary was in the output.
    pub counts: Option<TestCounts>,
    /// The line that best says what went wrong.
    pub complaint: String,
}

impl CommandResult {
    fn of(command: &str, ran: &FinishedCommand) -> Self {
        Self {
            command: command.into(),
            code: ran.code,
            seconds: ran.seconds,
            counts: counts::read(&ran.output),
            complaint: counts::complaint(&ran.output, ran.code),
        }
    }

    /// Whether the command succeeded. The counts matter too, since a pipe or an `|| true` can hide
    /// the exit code.
    pub fn is_ok(&self) -> bool {
        self.code == 0 && self.tally().failed == 0 && self.tally().unloaded == 0
    }

    pub fn tally(&self) -> TestCounts {
        self.counts.unwrap_or_default()
    }
}

impl SandboxedCheckout {
    /// Copies the head and probes the sandbox, without running anything of the pull request's. The
    /// error is a clause: the cause and its fix.
    ///
    /// If `git` is the user's clone, its `node_modules` and `.venv` are shown read-only.
    pub async fn open(
        git: &Git,
        head_sha: &str,
        commands: &SandboxCommands,
        cache_dir: &Path,
        env: &Environment,
    ) -> Result<Self, String> {
        let read_only: Vec<PathBuf> =
            commands.read_only.iter().map(|path| env.resolve(path)).collect();
        let dependencies = InstalledDependencies::find(git, &read_only).await;
        let mut sandbox = Sandbox::probe(env).await?;
        for folder in dependencies.folders() {
            // A worktree in our own home cannot be shown, which the user did not ask for either.
            sandbox = sandbox.clone().showing(&[folder]).unwrap_or(sandbox);
        }
        Ok(Self {
            sandbox: sandbox.showing(&read_only)?,
            head: CommitCopy::of(git, head_sha, cache_dir, &dependencies).await?,
            git: git.clone(),
            commands: commands.clone(),
            cache_dir: cache_dir.into(),
            dependencies,
            baselines: Mutex::default(),
        })
    }

    /// A copy of another commit, or `None` for the head, which we have.
    pub(super) async fn other_copy(&self, sha: &str) -> Result<Option<CommitCopy>, String> {
        if sha == self.head.sha {
            return Ok(None);
        }
        CommitCopy::of(&self.git, sha, &self.cache_dir, &self.dependencies).await.map(Some)
    }

    /// The result of the command on the unchanged head, perhaps from an earlier review of it.
    pub(super) async fn baseline(&self, command: &str) -> Result<CommandResult, StopReason> {
        let known = self.baselines.lock().get(command).cloned();
        match known.or_else(|| self.head.cache.run(&script(command)).map(Ok)) {
            Some(run) => run,
            None => self.fresh_baseline(command).await,
        }
    }

    /// The result of the command on the unchanged head, as run by this checkout. Only such a result
    /// can blame a fix, since the machine may have changed since an earlier review.
    pub(super) async fn fresh_baseline(&self, command: &str) -> Result<CommandResult, StopReason> {
        if let Some(run) = self.baselines.lock().get(command) {
            return run.clone();
        }
        let run = self.warm(&self.head, command).await.map(|ran| CommandResult::of(command, &ran));
        self.head.cache.record(&script(command), run.as_ref().ok());
        self.baselines.lock().insert(command.into(), run.clone());
        run
    }

    /// Runs the command on the head with these changes. Nothing of the run is kept.
    pub(super) async fn changed(
        &self,
        changes: &FileChanges,
        command: &str,
    ) -> Result<CommandResult, StopReason> {
        let deleted = changes.iter().filter(|(_, content)| content.is_none());
        let removals: String =
            deleted.map(|(path, _)| format!("rm -f -- {}\n", shell_words::quote(path))).collect();
        let archive = self.pack(changes)?;
        let ran = self.run(&self.head, Some(&archive), &(removals + command), None).await?;
        Ok(CommandResult::of(command, &ran))
    }

    /// Runs the command on an unchanged commit, and keeps its build cache for the runs that follow.
    pub(super) async fn warm(
        &self,
        copy: &CommitCopy,
        command: &str,
    ) -> Result<FinishedCommand, StopReason> {
        let draft = copy.cache.draft();
        let keep = draft.as_ref().map(|draft| KeptOutput {
            command: PACK_BUILD,
            into: draft.as_file(),
            max_bytes: MAX_BUILD_BYTES,
        });
        let ran = self.run(copy, None, command, keep).await?;
        if ran.is_kept
            && let Some(draft) = draft
        {
            copy.cache.keep_build(draft);
        }
        Ok(ran)
    }

    pub(super) async fn run(
        &self,
        copy: &CommitCopy,
        changes: Option<&TarArchive>,
        command: &str,
        keep: Option<KeptOutput<'_>>,
    ) -> Result<FinishedCommand, StopReason> {
        let build = copy.cache.build();
        let inputs: Vec<&TarArchive> =
            [Some(&copy.archive), changes, build.as_ref()].into_iter().flatten().collect();
        self.sandbox.run(SandboxJob { command: &script(command), inputs: &inputs, keep }).await
    }

    pub(super) fn scratch_file(&self) -> io::Result<std::fs::File> {
        tempfile::tempfile_in(&self.cache_dir)
    }

    fn pack(&self, changes: &FileChanges) -> io::Result<TarArchive> {
        // Rounded up: a changed file must be newer than a cache that was built this very second.
        let now = SystemTime::UNIX_EPOCH.elapsed().map_err(io::Error::other)?.as_secs() + 1;
        let mut packer = TarPacker::new(&self.cache_dir, now)?;
        for (path, content) in changes {
            let mode =
                self.head.tree.entries.get(path).map_or(0o644, |entry| copy::mode(entry.kind));
            if let Some(content) = content {
                packer.file(&copy::in_copy(path), mode, content.as_bytes())?;
            }
        }
        packer.finish()
    }
}

fn script(command: &str) -> String {
    format!("{SETTINGS}\n{command}")
}
