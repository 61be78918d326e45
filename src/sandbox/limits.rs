//! The caps, and the reason that is given when one is reached.

use std::time::Duration;

pub(super) const MIB: u64 = 1024 * 1024;

/// The most that one job may use before it is stopped.
#[derive(Debug, Clone, Copy)]
pub struct SandboxLimits {
    pub time: Duration,
    /// The bytes of memory of all processes together.
    pub memory: u64,
    /// The number of processes, in which threads count too.
    pub processes: u64,
    /// The bytes of output.
    pub output: u64,
    /// The bytes of the inputs and of all that is written.
    pub disk: u64,
    pub files: u64,
}

impl Default for SandboxLimits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(300),
            memory: 4096 * MIB,
            processes: 1024,
            output: 8 * MIB,
            disk: 4096 * MIB,
            files: 500_000,
        }
    }
}

/// Why a command did not come to its own end. It reads on from the command's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StopReason {
    #[error("was stopped at the time limit of {} s", .0.as_secs())]
    Time(Duration),
    #[error("was stopped at the memory limit of {} MiB", .0 / MIB)]
    Memory(u64),
    #[error("was stopped at the limit of {0} processes")]
    Processes(u64),
    #[error("was stopped at the output limit of {} MiB", .0 / MIB)]
    Output(u64),
    #[error("was stopped at the disk limit of {} MiB", .0 / MIB)]
    Disk(u64),
    #[error("was stopped at the disk limit of {0} files")]
    Files(u64),
    #[error("could not be run in the sandbox ({0})")]
    Broken(String),
}

impl From<std::io::Error> for StopReason {
    fn from(cause: std::io::Error) -> Self {
        Self::Broken(cause.to_string())
    }
}
