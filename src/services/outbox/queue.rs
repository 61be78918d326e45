//! The queues of the outbox, and the right to deliver from one.

use crate::error::Result;
use crate::home::FileLockGuard;
use crate::pull::{GithubWrite, OutboxLane, Target};
use crate::services::locks::NamedLocks;

/// One lane of one pull request's outbox.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct OutboxQueue {
    pub target: Target,
    pub lane: OutboxLane,
}

impl OutboxQueue {
    /// The queue that `write` waits in.
    pub fn of(target: &Target, write: &GithubWrite) -> Self {
        Self { target: target.clone(), lane: OutboxLane::of(write) }
    }
}

/// The right to deliver a queue's items, which one task of one process has at a time.
pub struct LockedQueue {
    pub queue: OutboxQueue,
    _lock: FileLockGuard,
}

impl LockedQueue {
    pub async fn take(locks: &NamedLocks, queue: &OutboxQueue) -> Result<Self> {
        let lock = locks.outbox(&queue.target, &queue.lane).take().await?;
        Ok(Self { queue: queue.clone(), _lock: lock })
    }
}
