//! Running a pull request's code where it can reach nothing of the user's.
//!
//! Files go in and come out as tar streams, and live in a memory file system of fixed size that
//! ends with the run. So no folder is ever left, and we never walk a tree that the code has made.

mod archive;
mod limits;
mod run;
mod syscalls;
#[cfg(test)]
mod tests;
mod toolchains;
mod view;
mod watch;

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

pub use archive::{TarArchive, TarPacker};
pub use limits::{SandboxLimits, StopReason};

use crate::env::Environment;
use crate::text;
use view::VisibleFolders;

/// Where the archives are unpacked. Commands start in `work` below it.
pub const BOX: &str = "/tmp/crs-sandbox";

const PROBE_TIME: Duration = Duration::from_secs(30);

/// Runs commands under `bwrap`, within limits and with only the allowed folders visible.
#[derive(Clone)]
pub struct Sandbox {
    bwrap: PathBuf,
    view: VisibleFolders,
    limits: SandboxLimits,
}

/// One command to run in the sandbox, with its files.
#[derive(Default)]
pub struct SandboxJob<'a> {
    /// A shell command line.
    pub command: &'a str,
    /// The archives to unpack, in this order, so a later file replaces an earlier one.
    pub inputs: &'a [&'a TarArchive],
    pub keep: Option<KeptOutput<'a>>,
}

/// What to take out of the sandbox.
pub struct KeptOutput<'a> {
    /// A command that runs in [`BOX`] when the job's processes are gone, and prints what is to be
    /// kept.
    pub command: &'a str,
    pub into: &'a File,
    pub max_bytes: u64,
}

/// A command that came to its own end.
#[derive(Debug)]
pub struct FinishedCommand {
    pub code: i32,
    /// Standard output and standard error, as a terminal would mix them.
    pub output: String,
    /// The time that the command alone took, without unpacking.
    pub seconds: f64,
    /// Whether all that [`SandboxJob::keep`] asked for was written.
    pub is_kept: bool,
}

impl Sandbox {
    /// Starts a sandbox once. The error is the cause and its fix, as a clause.
    pub async fn probe(env: &Environment) -> Result<Self, String> {
        if !cfg!(target_os = "linux") {
            return Err("the sandbox needs Linux; run the review there or in CI".into());
        }
        let missing = "the sandbox needs bwrap, which was not found; install bubblewrap";
        let bwrap = env.find_program("bwrap").ok_or(missing)?;
        let sandbox =
            Self { bwrap, view: VisibleFolders::new(env), limits: SandboxLimits::default() };
        let short_lived =
            sandbox.clone().limited(SandboxLimits { time: PROBE_TIME, ..SandboxLimits::default() });
        match short_lived.run(SandboxJob { command: "true", ..SandboxJob::default() }).await {
            Ok(ran) if ran.code == 0 => Ok(sandbox),
            Ok(ran) => Err(cannot_start(&ran.output)),
            Err(StopReason::Broken(why)) => Err(cannot_start(&why)),
            Err(stop) => Err(cannot_start(&stop.to_string())),
        }
    }

    /// Also shows these folders, read-only and at their own paths. A `bin` in one joins `PATH`.
    pub fn showing(mut self, folders: &[PathBuf]) -> Result<Self, String> {
        for folder in folders {
            self.view.show_extra(folder)?;
        }
        Ok(self)
    }

    pub fn limited(self, limits: SandboxLimits) -> Self {
        Self { limits, ..self }
    }

    /// Runs the job. Dropping the future ends every process of it.
    pub async fn run(&self, job: SandboxJob<'_>) -> Result<FinishedCommand, StopReason> {
        run::run(self, job).await
    }
}

fn cannot_start(why: &str) -> String {
    let fix = if why.contains("Unknown option") {
        "install bubblewrap 0.7 or later"
    } else if why.contains("prlimit") || why.contains("execvp") {
        "install util-linux"
    } else if why.contains("tar:") {
        "install GNU tar"
    } else {
        "allow bwrap to make user namespaces (see docs/verification.md)"
    };
    format!("the sandbox cannot start ({}); {fix}", text::excerpt(why, 200))
}
