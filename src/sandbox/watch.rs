//! Measuring a running sandbox from outside.
//!
//! The kernel refuses more disk and more processes by itself, but does not say that it did, and
//! without a control group it has no cap on the memory of several processes together.
//!
//! Pages that forked processes share are counted once for each.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::limits::{MIB, SandboxLimits, StopReason};

const INTERVAL: Duration = Duration::from_millis(40);

/// The free space below which the disk counts as full.
pub const LAST_BYTES: u64 = MIB / 4;

/// Ends when the sandbox whose first process is `init` is over a limit.
pub async fn until_over(init: i32, limits: SandboxLimits) -> StopReason {
    let root = PathBuf::from(format!("/proc/{init}/root"));
    loop {
        tokio::time::sleep(INTERVAL).await;
        let root = root.clone();
        let look = move || processes_over(&root, limits).or_else(|| disk_over(&root, limits));
        match tokio::task::spawn_blocking(look).await {
            Ok(None) => {}
            Ok(Some(stop)) => return stop,
            Err(cause) => return StopReason::Broken(cause.to_string()),
        }
    }
}

/// Fails if the sandbox cannot be measured: it then has no memory cap, and must not run.
pub fn check_visible(init: i32) -> Result<(), StopReason> {
    fs::read(format!("/proc/{init}/root/proc/1/status"))
        .map(drop)
        .map_err(|cause| StopReason::Broken(format!("its memory use cannot be read: {cause}")))
}

fn processes_over(root: &Path, limits: SandboxLimits) -> Option<StopReason> {
    let mut threads = 0;
    let mut kibibytes = 0;
    for entry in root.join("proc").read_dir().ok()?.flatten() {
        let is_process = entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit);
        if !is_process {
            continue;
        }
        let Some(status) = status(&entry.path()) else { continue };
        threads += field(&status, "Threads:");
        kibibytes += ["RssAnon:", "RssShmem:", "VmSwap:"]
            .map(|name| field(&status, name))
            .iter()
            .sum::<u64>();
    }
    if threads > limits.processes {
        return Some(StopReason::Processes(limits.processes));
    }
    (kibibytes * 1024 > limits.memory).then_some(StopReason::Memory(limits.memory))
}

/// The text of a process's `status` file. One whose first thread has ended shows its memory only
/// under the other threads.
fn status(process: &Path) -> Option<String> {
    // A process chooses its own name, which need not be UTF-8.
    let read = |task: &Path| {
        fs::read(task.join("status")).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let has_memory = |status: &String| status.contains("\nRssAnon:");
    let first = read(process)?;
    if has_memory(&first) {
        return Some(first);
    }
    let tasks = process.join("task").read_dir().ok()?.flatten();
    tasks.filter_map(|task| read(&task.path())).find(has_memory).or(Some(first))
}

fn field(status: &str, name: &str) -> u64 {
    let value = status.lines().find_map(|line| line.strip_prefix(name));
    value.and_then(|value| value.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}

fn disk_over(root: &Path, limits: SandboxLimits) -> Option<StopReason> {
    let measure = |folder| rustix::fs::statvfs(root.join(folder)).ok();
    let disk = measure("tmp")?;
    let shared = measure("dev/shm")?;
    if disk.f_bavail * disk.f_frsize < LAST_BYTES {
        return Some(StopReason::Disk(limits.disk));
    }
    let files = (disk.f_files - disk.f_ffree) + (shared.f_files - shared.f_ffree);
    (files > limits.files).then_some(StopReason::Files(limits.files))
}
