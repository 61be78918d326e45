//! Noticing that the config file was saved.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// How long events must pause before the file is read. One save is a burst of events, and the file
/// is whole only after the last.
const SETTLE: Duration = Duration::from_millis(40);

/// How long the file must stay empty or absent to be believed. An editor may empty or remove it
/// before it writes, which reads as "all defaults", and those point at another server.
const SETTLE_WHEN_EMPTY: Duration = Duration::from_secs(1);

const MAX_LINKS: usize = 8;

/// Notices saves of the config file. It watches folders and not the file, since editors save by
/// renaming a new file over it.
pub struct ConfigWatcher {
    path: PathBuf,
    touched: Arc<Notify>,
    watcher: Option<RecommendedWatcher>,
}

impl ConfigWatcher {
    pub fn new(path: &Path) -> Self {
        let mut watch = Self { path: path.to_owned(), touched: Arc::default(), watcher: None };
        watch.restart_watcher();
        watch
    }

    /// Returns when the file may have new contents.
    pub async fn saved(&mut self) {
        self.touched.notified().await;
        loop {
            // A link may now lead elsewhere, or a folder on the way may now exist.
            self.restart_watcher();
            if self.stays_untouched(SETTLE).await {
                let has_text = self.path.metadata().is_ok_and(|file| file.len() > 0);
                if has_text || self.stays_untouched(SETTLE_WHEN_EMPTY).await {
                    return;
                }
            }
        }
    }

    async fn stays_untouched(&self, time: Duration) -> bool {
        tokio::time::timeout(time, self.touched.notified()).await.is_err()
    }

    fn restart_watcher(&mut self) {
        let places = self.places();
        match self.watch_folders(&places) {
            Ok(watcher) => self.watcher = Some(watcher),
            Err(why) => tracing::warn!("Edits to {} need a restart: {why}", self.path.display()),
        }
        // A folder or link that appeared while the watch was being set up made no event.
        if self.places() != places {
            self.touched.notify_one();
        }
    }

    fn places(&self) -> Vec<(PathBuf, PathBuf)> {
        link_chain(&self.path).iter().filter_map(|file| place(file)).collect()
    }

    fn watch_folders(&self, places: &[(PathBuf, PathBuf)]) -> notify::Result<RecommendedWatcher> {
        let files: Vec<PathBuf> = places.iter().map(|(_, file)| file.clone()).collect();
        let touched = Arc::clone(&self.touched);
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let concerns_us = |path: &PathBuf| files.iter().any(|file| file.starts_with(path));
            // Our own reading is an event too.
            if event
                .is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(concerns_us))
            {
                touched.notify_one();
            }
        })?;
        for (folder, _) in places {
            watcher.watch(folder, RecursiveMode::NonRecursive)?;
        }
        Ok(watcher)
    }
}

/// The nearest folder above `file` that exists, and the file's path as events will spell it.
fn place(file: &Path) -> Option<(PathBuf, PathBuf)> {
    let above = file.ancestors().skip(1).find(|folder| folder.is_dir())?;
    let folder = above.canonicalize().ok()?;
    Some((folder.clone(), folder.join(file.strip_prefix(above).ok()?)))
}

/// The path, then where each symlink leads, whether or not the last one exists.
pub(super) fn link_chain(path: &Path) -> Vec<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).collect()
}
