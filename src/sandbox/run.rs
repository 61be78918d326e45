//! One run: starting `bwrap`, talking to `inside.sh`, and ending all of it.

use std::io::{self, PipeReader};
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::sync::LazyLock;

use command_fds::{CommandFdExt, FdMapping};
use regex::Regex;
use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, timeout_at};

use super::archive::END_MARK;
use super::limits::{MIB, SandboxLimits, StopReason};
use super::{BOX, FinishedCommand, KeptOutput, Sandbox, SandboxJob, TarArchive, syscalls, watch};
use crate::process::ProcessGroup;
use crate::text;

const ISOLATION_ARGS: &str = "--unshare-ipc --unshare-pid --unshare-net --unshare-uts \
    --unshare-cgroup-try --hostname sandbox --die-with-parent --new-session --cap-drop ALL \
    --seccomp 3 --info-fd 4 --clearenv --setenv LANG C.UTF-8 --setenv USER sandbox \
    --proc /proc --dev /dev --dir /etc";

const SHARED_MEMORY: u64 = 256 * MIB;

/// User ids that neither distributions nor systemd give out.
const SPARE_USERS: std::ops::Range<u32> = 60_706..61_184;

/// The messages that programs print when they are refused a process or a thread.
static CANNOT_FORK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r"(?i)cannot fork|fork[:/].*temporarily unavailable|can't start new thread|failed to (spawn|create new OS) thread|spawn \S+ EAGAIN|(?s)os\.(fork|posix_spawn)\(.{0,200}Errno 11";
    Regex::new(pattern).ok()
});

type ControlPipe = BufReader<ChildStderr>;

struct ExitReport {
    code: i32,
    seconds: f64,
    is_disk_full: bool,
    is_kept: bool,
}

pub async fn run(sandbox: &Sandbox, job: SandboxJob<'_>) -> Result<FinishedCommand, StopReason> {
    // Root is exempt from the cap on processes, and owns the system's files even with no
    // capability. So its jobs run as a user who owns nothing.
    let spare_user = rustix::process::getuid().is_root().then(|| fastrand::u32(SPARE_USERS));
    let group = ProcessGroup::new()?;
    let limits = sandbox.limits;
    let (mut child, info) = spawn(command(sandbox, &job, spare_user), &group)?;
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(input), Some(output), Some(control)) = pipes else {
        return Err(StopReason::Broken("it has no pipes".into()));
    };
    let mut control = BufReader::new(control);
    let deadline = Instant::now() + limits.time;
    let too_long = StopReason::Time(limits.time);
    timeout_at(deadline, expect(&mut control, "ready")).await.map_err(|_| too_long.clone())??;
    let init = first_process(info).await?;
    watch::check_visible(init)?;
    if spare_user.is_some() {
        // The job's user must own the pipe, or it could not open `/dev/stdout`.
        std::os::unix::fs::fchown(&output, spare_user, spare_user)?;
    }
    let exchange = async {
        let ending = async { Ok(follow(&job, input, control).await) };
        tokio::try_join!(read_output(output, limits), ending)
    };
    let outcome = tokio::select! {
        outcome = timeout_at(deadline, exchange) => outcome.unwrap_or(Err(too_long)),
        stop = watch::until_over(init, limits) => Err(stop),
    };
    if outcome.is_err() {
        kill(&mut child, init);
    }
    let exited_cleanly = child.wait().await?.success();
    let (output, ending) = outcome?;
    let ending = ending.map(|end| ExitReport { is_kept: end.is_kept && exited_cleanly, ..end });
    conclude(output, ending, limits)
}

fn command(sandbox: &Sandbox, job: &SandboxJob, spare_user: Option<u32>) -> Command {
    let mut bwrap = Command::new(&sandbox.bwrap);
    bwrap.env_clear().args(ISOLATION_ARGS.split(' ')).args(["--setenv", "BOX", BOX]);
    for (folder, size) in [("/tmp", sandbox.limits.disk), ("/dev/shm", SHARED_MEMORY)] {
        bwrap.args(["--perms", "1777", "--size", &size.to_string(), "--tmpfs", folder]);
    }
    for name in ["passwd", "group", "hosts"] {
        bwrap.args(["--symlink", &format!("{BOX}/{name}"), &format!("/etc/{name}")]);
    }
    sandbox.view.apply(&mut bwrap);
    bwrap.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"]);
    match spare_user {
        Some(id) => bwrap
            .args(["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--", "setpriv"])
            .args([format!("--reuid={id}"), format!("--regid={id}")])
            .args(["--clear-groups", "--inh-caps=-all"]),
        None => bwrap.args(["--unshare-user", "--"]),
    };
    // Twice the limit, so that the watch sees it passed and can name it.
    bwrap.args(["prlimit", "--core=0", &format!("--nproc={}", 2 * sandbox.limits.processes)]);
    let keep = job.keep.as_ref().map_or("", |keep| keep.command);
    bwrap.args(["/bin/sh", "-c", include_str!("inside.sh"), "sandbox", job.command, keep]);
    bwrap
}

/// Starts `bwrap`. Returns it with the pipe on which it describes what it started.
fn spawn(mut bwrap: Command, group: &ProcessGroup) -> io::Result<(Child, PipeReader)> {
    let (info, info_end) = io::pipe()?;
    let passed = [(OwnedFd::from(syscalls::filter()?), 3), (info_end.into(), 4)];
    let passed = passed.map(|(parent_fd, child_fd)| FdMapping { parent_fd, child_fd });
    bwrap.fd_mappings(passed.into()).map_err(io::Error::other)?;
    bwrap.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok((bwrap.process_group(group.id).kill_on_drop(true).spawn()?, info))
}

async fn first_process(info: PipeReader) -> io::Result<i32> {
    #[derive(serde::Deserialize)]
    struct BwrapChildPid {
        #[serde(rename = "child-pid")]
        pid: i32,
    }
    let read = || serde_json::Deserializer::from_reader(info).into_iter::<BwrapChildPid>().next();
    let info = tokio::task::spawn_blocking(read).await?;
    Ok(info.ok_or_else(|| io::Error::other("bwrap named no process"))??.pid)
}

/// Kills the sandbox's first process. The kernel ends all the others with it, and only then does
/// `bwrap` return.
fn kill(bwrap: &mut Child, init: i32) {
    // Once `bwrap` has gone, the id may be another process's.
    if let (Ok(None), Some(init)) = (bwrap.try_wait(), Pid::from_raw(init))
        && rustix::process::kill_process(init, Signal::KILL).is_err()
    {
        bwrap.start_kill().ok();
    }
}

async fn follow(
    job: &SandboxJob<'_>,
    input: ChildStdin,
    mut control: ControlPipe,
) -> Result<ExitReport, StopReason> {
    // If `tar` stops reading, it says why.
    feed(job.inputs, input).await.ok();
    expect(&mut control, "started").await?;
    let start = Instant::now();
    let last = expect(&mut control, "ended ").await?;
    let seconds = start.elapsed().as_secs_f64();
    let mut numbers = last.split_whitespace().map(|number| number.parse::<u32>().ok());
    let mut next = || numbers.next().flatten().map(u64::from);
    let code = next().and_then(|code| i32::try_from(code).ok()).unwrap_or(-1);
    let is_disk_full =
        next().zip(next()).is_some_and(|(free, size)| free * size < watch::LAST_BYTES);
    let is_kept = match &job.keep {
        Some(keep) => save(control, keep).await.unwrap_or(false),
        None => false,
    };
    Ok(ExitReport { code, seconds, is_disk_full, is_kept })
}

async fn feed(inputs: &[&TarArchive], mut input: ChildStdin) -> io::Result<()> {
    for archive in inputs {
        archive.send(&mut input).await?;
    }
    input.write_all(&END_MARK).await
}

/// The rest of the next line, which must begin with `word`.
async fn expect(control: &mut ControlPipe, word: &str) -> Result<String, StopReason> {
    let mut line = String::new();
    control.take(4096).read_line(&mut line).await?;
    let rest = line.strip_prefix(word).map(str::to_owned);
    rest.ok_or_else(|| StopReason::Broken(text::excerpt(&line, 300)))
}

async fn save(control: ControlPipe, keep: &KeptOutput<'_>) -> io::Result<bool> {
    let mut file = tokio::fs::File::from_std(keep.into.try_clone()?);
    let mut stream = BufReader::with_capacity(256 * 1024, control.take(keep.max_bytes + 1));
    let bytes = tokio::io::copy_buf(&mut stream, &mut file).await?;
    file.flush().await?;
    Ok(bytes <= keep.max_bytes)
}

async fn read_output(pipe: ChildStdout, limits: SandboxLimits) -> Result<String, StopReason> {
    let mut bytes = Vec::new();
    if pipe.take(limits.output + 1).read_to_end(&mut bytes).await? as u64 > limits.output {
        return Err(StopReason::Output(limits.output));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The result of a run. A command can hit a cap and give up between two looks of the watch, which
/// is reported as that limit and not as its own failure.
fn conclude(
    output: String,
    ending: Result<ExitReport, StopReason>,
    limits: SandboxLimits,
) -> Result<FinishedCommand, StopReason> {
    let has_failed = !ending.as_ref().is_ok_and(|ending| ending.code == 0);
    let is_disk_full = ending.as_ref().is_ok_and(|ending| ending.is_disk_full);
    if is_disk_full || (has_failed && output.contains("No space left on device")) {
        return Err(StopReason::Disk(limits.disk));
    }
    if has_failed && CANNOT_FORK.as_ref().is_some_and(|pattern| pattern.is_match(&output)) {
        return Err(StopReason::Processes(limits.processes));
    }
    match ending {
        Ok(ExitReport { code, seconds, is_kept, .. }) => {
            Ok(FinishedCommand { code, output, seconds, is_kept })
        }
        Err(StopReason::Broken(why)) if why.is_empty() => {
            let last = output.lines().next_back().unwrap_or("it was killed");
            Err(StopReason::Broken(text::excerpt(last, 300)))
        }
        Err(stop) => Err(stop),
    }
}
