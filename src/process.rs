//! Running a child so that it cannot hang us, exhaust us or outlive us.

use std::ffi::OsStr;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, Command};

use crate::env::Environment;
use crate::text;

pub const GITHUB_TOKEN_VARIABLES: [&str; 5] = [
    "CRS_GITHUB_TOKEN",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
];

const MODEL_KEY_VARIABLES: [&str; 4] =
    ["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY", "OPENAI_API_KEY"];

/// What a pipe holds, and so the most that one read can give.
const PIPE_BYTES: usize = 64 * 1024;

const STDERR_BYTES: usize = 16 * 1024;

/// How long to wait for the pipes of a child that has ended. Only a process that left the
/// group can keep them open for that long.
const PIPE_GRACE: Duration = Duration::from_secs(1);

/// The exit status and output of a child that has ended.
#[derive(Debug)]
pub struct ProcessOutput {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// The end of stderr, which is where programs say why they failed.
    pub stderr: String,
}

impl ProcessOutput {
    /// The exit status and the last lines of stderr, for an error message.
    pub fn complaint(&self, env: &Environment) -> String {
        // Mask before cutting, since a cut could leave a part of a key that nothing recognises.
        let stderr = env.mask_secrets(&self.stderr);
        let lines: Vec<&str> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
        match lines[lines.len().saturating_sub(3)..].join(" ") {
            words if words.is_empty() => self.status.to_string(),
            words => format!("{}: {}", self.status, text::excerpt(&words, 400)),
        }
    }
}

/// Why a child gave no `ProcessOutput`.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("could not be started: {0}")]
    Start(io::Error),
    #[error("wrote more than {} MiB", .0 / (1024 * 1024))]
    TooMuchOutput(usize),
    #[error("could not be read: {0}")]
    Read(#[from] io::Error),
}

/// A command in our environment, less the GitHub tokens and the models' keys.
pub fn command(program: impl AsRef<OsStr>, env: &Environment) -> Command {
    let mut command = users_command(program, env);
    for name in MODEL_KEY_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// A command for a model's program or a plugin. It keeps the models' keys, which it may need, but
/// not the GitHub tokens.
pub fn users_command(program: impl AsRef<OsStr>, env: &Environment) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(env.vars());
    for name in GITHUB_TOKEN_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// Feeds `input` to the command and collects up to `limit` bytes of its output.
///
/// Dropping the future ends the command with all its children, which is how deadlines and
/// cancelling work.
pub async fn run(command: Command, input: &[u8], limit: usize) -> Result<ProcessOutput, RunError> {
    run_watching(command, input, limit, |_| {}).await
}

/// As [`run`], and passes each piece of stdout to `on_output` as it comes.
pub async fn run_watching(
    mut command: Command,
    input: &[u8],
    limit: usize,
    on_output: impl FnMut(&[u8]),
) -> Result<ProcessOutput, RunError> {
    let group = ProcessGroup::new().map_err(RunError::Start)?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        command.process_group(group.id).kill_on_drop(true).spawn().map_err(RunError::Start)?;
    let stdin = child.stdin.take();
    let stdout = child.stdout.take();
    let stderr = child.stderr.take();
    let mut out = Vec::new();
    let mut err = Vec::new();
    let status = {
        // All three pipes move at once: a child that writes before it reads would block otherwise.
        let pipes = async {
            let out = read_all(stdout, &mut out, limit, on_output);
            let err = read_end(stderr, &mut err);
            tokio::try_join!(feed(stdin, input), out, err)
        };
        tokio::pin!(pipes);
        tokio::select! {
            closed = &mut pipes => {
                closed?;
                child.wait().await?
            }
            status = child.wait() => {
                drop(group);
                if let Ok(closed) = tokio::time::timeout(PIPE_GRACE, pipes).await {
                    closed?;
                }
                status?
            }
        }
    };
    Ok(ProcessOutput { status, stdout: out, stderr: String::from_utf8_lossy(&err).into_owned() })
}

/// A process group whose leader kills it when our end of a pipe closes. That happens when this is
/// dropped, and also when we are killed and can run no code.
pub struct ProcessGroup {
    pub id: i32,
    _leader: Child,
}

impl ProcessGroup {
    pub fn new() -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "trap '' HUP INT TERM; read -r _; kill -KILL 0"])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let id = leader.id().and_then(|id| i32::try_from(id).ok());
        Ok(Self { id: id.ok_or_else(|| io::Error::other("no process id"))?, _leader: leader })
    }
}

async fn feed(stdin: Option<ChildStdin>, input: &[u8]) -> Result<(), RunError> {
    if let Some(mut stdin) = stdin {
        // A program is free not to read its input.
        stdin.write_all(input).await.ok();
    }
    Ok(())
}

async fn read_all(
    pipe: Option<impl AsyncRead + Unpin>,
    into: &mut Vec<u8>,
    limit: usize,
    mut on_output: impl FnMut(&[u8]),
) -> Result<(), RunError> {
    let Some(pipe) = pipe else { return Ok(()) };
    let mut pipe = pipe.take(limit as u64 + 1);
    loop {
        let start = into.len();
        into.reserve(PIPE_BYTES);
        if pipe.read_buf(into).await? == 0 {
            break;
        }
        on_output(&into[start..]);
    }
    if into.len() > limit { Err(RunError::TooMuchOutput(limit)) } else { Ok(()) }
}

async fn read_end(
    pipe: Option<impl AsyncRead + Unpin>,
    into: &mut Vec<u8>,
) -> Result<(), RunError> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    into.reserve(2 * STDERR_BYTES);
    while pipe.read_buf(into).await? > 0 {
        into.drain(..into.len().saturating_sub(STDERR_BYTES));
    }
    Ok(())
}
