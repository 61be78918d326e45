//! The locks that the services share with other processes on the same home.
//!
//! A task that needs several takes them in this order, so that no two tasks wait for each other:
//!
//! 1. [`NamedLocks::findings`]
//! 2. [`NamedLocks::outbox`]: the lane of reviews before any other lane
//! 3. A pull request's turn to be fetched, then [`NamedLocks::local_copy`], then its turn to be saved.
//!    `Pulls` keeps the turns.
//! 4. [`NamedLocks::worktree`]
//! 5. The lock of one of our own clones, which `MirrorClone` takes
//!
//! [`NamedLocks::retest`] comes before them all. The locks of a run and of a plugin are held around
//! all of these too, but are only ever tried and never waited for.
//! Nothing else is taken while [`NamedLocks::config`] is held.

use crate::home::{FileLock, HomeFolder};
use crate::pull::{OutboxLane, Target};

/// The lock files of a home. Their names must not change, because an older crs on the same home
/// takes the same ones.
#[derive(Clone)]
pub struct NamedLocks {
    home: HomeFolder,
}

impl NamedLocks {
    pub fn new(home: &HomeFolder) -> Self {
        Self { home: home.clone() }
    }

    /// The lock held while the user's decision on a finding is applied.
    pub fn findings(&self, target: &Target) -> FileLock {
        self.home.lock(&format!("findings {}", target.key()))
    }

    /// The lock held while one lane of a pull request's outbox is added to or delivered.
    pub fn outbox(&self, target: &Target, lane: &OutboxLane) -> FileLock {
        self.home.lock(&format!("outbox {lane:?} {}", target.key()))
    }

    /// The lock held from reading a local target and its rounds until that copy is stored, so that
    /// an agent's process and the daemon cannot store an older one over a newer.
    pub fn local_copy(&self, target: &Target) -> FileLock {
        self.home.lock(&format!("local {}", target.key()))
    }

    /// The lock held while a proven finding's test runs again for a round's threads.
    pub fn retest(&self, target: &Target) -> FileLock {
        self.home.lock(&format!("retest {}", target.key()))
    }

    /// The lock held while a worktree is made, moved or removed.
    pub fn worktree(&self, target: &Target) -> FileLock {
        self.home.lock(&format!("worktree {}", target.key()))
    }

    /// The lock held while a plugin runs on a pull request.
    pub fn plugin(&self, target: &Target, plugin: &str) -> FileLock {
        self.home.lock(&format!("plugin {plugin} {}", target.key()))
    }

    /// The lock held while the config file is rewritten, so that two updates cannot undo each
    /// other.
    pub fn config(&self) -> FileLock {
        self.home.lock("config")
    }
}
