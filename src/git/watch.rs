//! Noticing that a working tree has changed.
//!
//! Each folder that git does not ignore has a watch of its own. A build in an ignored folder thus
//! makes no event at all, and uses up none of the system's watches.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use ignore::{IncrementalIgnore, WalkBuilder};
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc;

use super::RepositoryFolders;

/// The files of a git folder that bear on what a snapshot or its base is.
const GIT_FILES: [&str; 5] = ["HEAD", "index", "packed-refs", "MERGE_HEAD", "rebase-merge"];

/// The folders of a repository that have its branches.
const REF_FOLDERS: [&str; 3] = ["refs/heads", "refs/remotes", "reftable"];

/// The file of a repository with ignore rules that are not committed.
const EXCLUDE_FILE: &str = "info/exclude";

/// The watches on one working tree. Its methods read folders, so call them off the async threads.
pub struct WorkTreeWatcher {
    dir: PathBuf,
    folders: RepositoryFolders,
    watcher: RecommendedWatcher,
    watched: BTreeSet<PathBuf>,
    ignored: IncrementalIgnore,
    /// The tracked files that an ignore rule covers, and their folders, relative to `dir`.
    tracked: HashSet<PathBuf>,
}

/// What some events call for.
#[derive(Debug, Default, Clone, Copy)]
pub struct EventEffects {
    pub needs_a_snapshot: bool,
    /// The ignore rules have changed, or events were lost.
    pub needs_new_watches: bool,
    pub has_index_changed: bool,
}

pub type WatchEvent = notify::Result<Event>;

impl WorkTreeWatcher {
    pub fn start(
        dir: &Path,
        folders: RepositoryFolders,
        tracked_but_ignored: &[PathBuf],
        events: mpsc::UnboundedSender<WatchEvent>,
    ) -> notify::Result<Self> {
        // Our own reading of the files would be an event too.
        let config =
            Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        let mut watcher = RecommendedWatcher::new(move |event| drop(events.send(event)), config)?;
        watcher.watch(&folders.own, RecursiveMode::NonRecursive)?;
        let names = REF_FOLDERS.into_iter().chain(["info"]);
        for folder in names.map(|name| folders.shared.join(name)).filter(|folder| folder.is_dir()) {
            watcher.watch(&folder, RecursiveMode::Recursive)?;
        }
        let matcher = WalkBuilder::new(dir)
            .hidden(false)
            .ignore(false)
            .parents(false)
            .current_dir(dir)
            .build_matchers()
            .pop();
        let mut started = Self {
            dir: dir.into(),
            folders,
            watcher,
            watched: BTreeSet::new(),
            ignored: matcher.ok_or_else(notify::Error::path_not_found)?,
            tracked: tracked_but_ignored
                .iter()
                .flat_map(|path| path.ancestors())
                .map(Into::into)
                .collect(),
        };
        started.watch_below(dir)?;
        Ok(started)
    }

    /// Watches the folders that `events` have made, and says what else they call for.
    pub fn take_in(&mut self, events: Vec<WatchEvent>) -> notify::Result<EventEffects> {
        let mut effects = EventEffects::default();
        for event in events {
            let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
                return Ok(EventEffects {
                    needs_a_snapshot: true,
                    needs_new_watches: true,
                    ..effects
                });
            };
            for path in &event.paths {
                if path.starts_with(&self.folders.shared) || path.starts_with(&self.folders.own) {
                    effects.needs_a_snapshot |= self.bears_on_the_diff(path);
                    let are_rules = *path == self.folders.shared.join(EXCLUDE_FILE);
                    effects.needs_a_snapshot |= are_rules;
                    effects.needs_new_watches |= are_rules;
                    effects.has_index_changed |= *path == self.folders.own.join("index");
                } else {
                    // One that ignores itself, as a tool's cache has, matters only when it goes.
                    let are_rules = path.ends_with(".gitignore")
                        && (!self.is_ignored(path, false) || !path.exists());
                    effects.needs_a_snapshot |= self.take_in_change(path, &event)? || are_rules;
                    effects.needs_new_watches |= are_rules;
                }
            }
        }
        Ok(effects)
    }

    /// Whether it watches each of these tracked files that an ignore rule covers.
    pub fn covers(&self, tracked_but_ignored: &[PathBuf]) -> bool {
        tracked_but_ignored.iter().all(|path| self.tracked.contains(path))
    }

    fn bears_on_the_diff(&self, path: &Path) -> bool {
        let is_a_ref =
            REF_FOLDERS.iter().any(|name| path.starts_with(self.folders.shared.join(name)));
        is_a_ref && path.extension().is_none_or(|ending| ending != "lock")
            || GIT_FILES.iter().any(|name| *path == self.folders.own.join(name))
    }

    /// Keeps the watches in step with a change to `path`, and returns whether git heeds that path.
    fn take_in_change(&mut self, path: &Path, event: &Event) -> notify::Result<bool> {
        let entry = path.symlink_metadata().ok();
        let is_folder = entry.as_ref().is_some_and(|entry| entry.is_dir());
        let may_be_a_folder = is_folder || entry.is_none() && is_about_a_folder(event);
        if !self.watched.contains(path) && self.is_ignored(path, may_be_a_folder) {
            return Ok(false);
        }
        if path != self.dir {
            self.forget_below(path);
            if is_folder {
                self.watch_below(path)?;
            }
        }
        Ok(true)
    }

    fn watch_below(&mut self, top: &Path) -> notify::Result<()> {
        let mut unwatched = vec![top.to_owned()];
        while let Some(folder) = unwatched.pop() {
            // The watch comes first, so that a folder which is made meanwhile is not missed.
            match self.watcher.watch(&folder, RecursiveMode::NonRecursive) {
                Ok(()) => {}
                Err(why) if matches!(why.kind, notify::ErrorKind::MaxFilesWatch) => {
                    return Err(why);
                }
                // It has gone or cannot be read, which a snapshot finds too.
                Err(_) => continue,
            }
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && entry.file_name() != ".git";
                // The files of another repository are in no snapshot.
                if is_folder
                    && !self.is_ignored(&entry.path(), true)
                    && !entry.path().join(".git").exists()
                {
                    unwatched.push(entry.path());
                }
            }
            self.watched.insert(folder);
        }
        Ok(())
    }

    fn forget_below(&mut self, top: &Path) {
        let below =
            self.watched.range(top.to_owned()..).take_while(|folder| folder.starts_with(top));
        for folder in below.cloned().collect::<Vec<_>>() {
            // The system has already dropped the watch of a folder that was deleted.
            self.watcher.unwatch(&folder).ok();
            self.watched.remove(&folder);
        }
    }

    fn is_ignored(&mut self, path: &Path, is_folder: bool) -> bool {
        let Ok(relative) = path.strip_prefix(&self.dir) else { return true };
        !self.tracked.contains(relative) && self.ignored.matched(relative, is_folder).is_ignore()
    }
}

fn is_about_a_folder(event: &Event) -> bool {
    use notify::event::{CreateKind, EventKind, RemoveKind};
    matches!(
        event.kind,
        EventKind::Create(CreateKind::Folder) | EventKind::Remove(RemoveKind::Folder)
    )
}
