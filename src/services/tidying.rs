//! Keeping the home folder from growing for ever. Unsent writing is never touched.
//!
//! The record of whom the user trusts is never removed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::base::ServiceBase;
use super::config::LiveConfig;
use super::worktrees::Worktrees;
use crate::blocking::blocking;
use crate::error::Result;
use crate::home::HomeFolder;
use crate::store::Store;

const MAX_UNUSED_AGE: SignedDuration = SignedDuration::from_hours(30 * 24);
const TIDY_INTERVAL: SignedDuration = SignedDuration::from_hours(24);

/// Removes what has not been used for a month.
pub struct HomeTidier {
    home: HomeFolder,
    store: Store,
    config: Arc<LiveConfig>,
    worktrees: Arc<Worktrees>,
    last_tidied: Mutex<Timestamp>,
}

impl HomeTidier {
    pub fn new(base: &ServiceBase, worktrees: &Arc<Worktrees>) -> Arc<Self> {
        Arc::new(Self {
            home: base.home.clone(),
            store: base.store.clone(),
            config: Arc::clone(&base.config),
            worktrees: Arc::clone(worktrees),
            last_tidied: Mutex::default(),
        })
    }

    pub async fn tidy_if_due(&self) -> Result<()> {
        let now = Timestamp::now();
        {
            let mut last = self.last_tidied.lock();
            if now.duration_since(*last) < TIDY_INTERVAL {
                return Ok(());
            }
            *last = now;
        }
        let pruned = self.store.prune(now - MAX_UNUSED_AGE).await?;
        for target in pruned.iter().filter_map(|key| self.config.target_of_key(key)) {
            self.worktrees.remove(&target).await;
        }
        let home = self.home.clone();
        let before = SystemTime::now() - MAX_UNUSED_AGE.unsigned_abs();
        blocking(move || tidy_files(&home, before)).await
    }
}

/// Removes the caches, snapshots, locks and clones that were last used before `before`. Failures are ignored,
/// since the next tidying tries again.
fn tidy_files(home: &HomeFolder, before: SystemTime) {
    remove_older(&home.caches(), before);
    // Git renews the time of each object that a new snapshot uses again.
    remove_older(&home.snapshots(), before);
    home.remove_locks_older_than(before);
    // A clone is at HOST/OWNER/NAME.git, and each fetch writes its config.
    for clone in children(&home.clones())
        .iter()
        .flat_map(|host| children(host))
        .flat_map(|owner| children(&owner))
    {
        let has_worktrees = children(&clone.join("worktrees")).iter().any(|worktree| {
            std::fs::read_to_string(worktree.join("gitdir"))
                .is_ok_and(|place| Path::new(place.trim_end()).exists())
        });
        if !has_worktrees && is_older(&clone.join("config"), before) {
            std::fs::remove_dir_all(clone).ok();
        }
    }
}

/// Removes the old files below `folder`, and the folders that are old and empty. Follows no
/// symlink.
fn remove_older(folder: &Path, before: SystemTime) {
    for path in children(folder) {
        let is_old = is_older(&path, before);
        if path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
            remove_older(&path, before);
            if is_old {
                std::fs::remove_dir(path).ok();
            }
        } else if is_old {
            std::fs::remove_file(path).ok();
        }
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn is_older(path: &Path, before: SystemTime) -> bool {
    path.symlink_metadata().and_then(|entry| entry.modified()).is_ok_and(|changed| changed < before)
}
