//! Keeping the home folder from growing for ever. Nothing that the user has written is touched.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};

use super::App;
use crate::error::{Error, Result};
use crate::home::HomeFolder;
use crate::locked;

const KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);
const EVERY: SignedDuration = SignedDuration::from_hours(24);

/// When this process last tidied.
#[derive(Default)]
pub(super) struct Tidied(Mutex<Timestamp>);

impl App {
    pub(super) async fn tidy_if_due(&self) -> Result<()> {
        let now = Timestamp::now();
        {
            let mut last = locked(&self.tidied.0);
            if now.duration_since(*last) < EVERY {
                return Ok(());
            }
            *last = now;
        }
        for target in
            self.store.prune(now - KEPT).await?.iter().filter_map(|key| self.target_of_key(key))
        {
            self.remove_worktree(&target).await;
        }
        let (home, before) = (self.home.clone(), SystemTime::now() - KEPT.unsigned_abs());
        tokio::task::spawn_blocking(move || tidy_files(&home, before))
            .await
            .map_err(Error::internal)
    }
}

/// A file that cannot be removed today is tried again tomorrow.
fn tidy_files(home: &HomeFolder, before: SystemTime) {
    remove_older(&home.caches(), before);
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

/// Follows no symlink. A folder goes once it is old and empty.
fn remove_older(folder: &Path, before: SystemTime) {
    for path in children(folder) {
        let is_old = is_older(&path, before);
        if path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
            remove_older(&path, before);
            is_old.then(|| std::fs::remove_dir(path));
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
