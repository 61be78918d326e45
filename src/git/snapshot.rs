//! Making a commit of a working tree, through a private index and object folder, so that the
//! user's repository is never written.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Git;
use super::status::{DiskState, RepositoryFolders, StatusEntry};
use crate::blocking::blocking;
use crate::diff::{Content, FileDiff, FileStatus, decode_text};
use crate::error::{Error, Result};

const MAX_UNTRACKED_BYTES: u64 = 8 * 1024 * 1024;

const FILTERED: &str =
    "It goes through a git filter, which crs does not run, so it may also be unchanged.";

/// Settings that keep git from writing beside the user's index, or refusing a file for its line ends.
const SETTINGS: [(&str, &str); 5] = [
    ("core.splitIndex", "false"),
    ("core.untrackedCache", "keep"),
    ("core.safecrlf", "false"),
    ("core.fsync", "none"),
    ("index.skipHash", "true"),
];

/// With one author and date, the same files on the same base always make the same commit, and so
/// keep their stored results.
const SIGNATURE: [(&str, &str); 3] =
    [("NAME", "crs"), ("EMAIL", "crs@example.invalid"), ("DATE", "@0 +0000")];

/// The object folder in our home that has the snapshots of one working tree.
#[derive(Clone)]
pub struct SnapshotFolder(pub PathBuf);

/// The files of a working tree, as a tree in its snapshot folder.
pub(super) struct WrittenTree {
    pub id: String,
    /// The files that were left out, each with the reason.
    pub unread: Vec<FileDiff>,
    pub unreadable_folders: Vec<String>,
    /// The submodules whose own files have changed, which no tree can hold.
    pub changed_submodules: Vec<String>,
}

/// What must be done to a copy of the index, so that it has the files on disk.
#[derive(Default)]
struct IndexChanges {
    /// Paths, each ended by a zero byte.
    to_read: Vec<u8>,
    to_remove: Vec<u8>,
    unread: Vec<FileDiff>,
    changed_submodules: Vec<String>,
}

impl SnapshotFolder {
    /// Makes the folder, and lets git find the user's objects through it.
    pub(super) fn prepare(&self, folders: &RepositoryFolders) -> Result<()> {
        let info = self.0.join("info");
        let write = || {
            std::fs::create_dir_all(&info)?;
            // Another process may be reading the file, so it is replaced whole.
            let alternates = tempfile::NamedTempFile::new_in(&info)?;
            std::fs::write(&alternates, folders.shared.join("objects").as_os_str().as_bytes())?;
            alternates.persist(info.join("alternates"))?;
            std::io::Result::Ok(())
        };
        write().map_err(|why| Error::file(&info, why))
    }
}

impl Git {
    /// A copy that also reads the snapshots in `folder`, and writes any new object there.
    pub fn with_snapshots(mut self, folder: &SnapshotFolder) -> Self {
        if folder.0.join("info/alternates").exists() {
            self.redirections.push(("GIT_OBJECT_DIRECTORY", folder.0.clone()));
        }
        self
    }

    /// A copy that writes to `folder` alone. Unlike a reader, it fails if the folder goes.
    pub(super) fn writing_to(&self, folder: &SnapshotFolder) -> Self {
        Self { redirections: vec![("GIT_OBJECT_DIRECTORY", folder.0.clone())], ..self.clone() }
    }

    /// Writes the tracked files and those that git does not ignore, as they are on disk.
    pub(super) async fn write_work_tree(
        &self,
        folders: &RepositoryFolders,
        folder: &SnapshotFolder,
    ) -> Result<WrittenTree> {
        let scratch = tempfile::tempdir_in(&folder.0).map_err(|why| Error::file(&folder.0, why))?;
        let index = scratch.path().join("index");
        let users_index = folders.own.join("index");
        let private_index = index.clone();
        let copy = blocking(move || copy_index(&users_index, &private_index));
        let (copied, filter_keys) = tokio::join!(copy, self.filter_keys());
        copied??;
        let settings = SETTINGS.map(|(key, value)| (key.into(), value.into()));
        let mut git =
            self.without_these_filters(&filter_keys).writing_to(folder).with_config(settings);
        git.redirections.push(("GIT_INDEX_FILE", index));

        let status = git.status().await?;
        let dir = self.dir.clone();
        let filtered = git.filtered_among(&status.entries, &filter_keys).await?;
        let changes = blocking(move || IndexChanges::of(&dir, status.entries, &filtered)).await?;
        if !changes.to_remove.is_empty() {
            let remove = ["update-index", "--force-remove", "-z", "--stdin"];
            git.run_with_input(&remove, &changes.to_remove).await?;
        }
        if !changes.to_read.is_empty() {
            let read = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            git.run_with_input(&read, &changes.to_read).await?;
        }
        Ok(WrittenTree {
            id: git.line(&["write-tree", "--missing-ok"]).await?,
            unread: changes.unread,
            unreadable_folders: status.unreadable_folders,
            changed_submodules: changes.changed_submodules,
        })
    }

    /// The changed files that a filter stands between git and the disk for, such as that of git-crypt
    /// or LFS. Read without it, one would show a change that is none, or a secret in the clear.
    async fn filtered_among(
        &self,
        entries: &[StatusEntry],
        filter_keys: &[String],
    ) -> Result<HashSet<Vec<u8>>> {
        let is_to_be_read = |entry: &&StatusEntry| {
            matches!(entry.on_disk, DiskState::Changed | DiskState::Untracked)
        };
        let paths =
            entries.iter().filter(is_to_be_read).map(|entry| entry.path.as_os_str().as_bytes());
        let asked: Vec<u8> = paths.flat_map(|path| [path, b"\0"].concat()).collect();
        if asked.is_empty() || filter_keys.is_empty() {
            return Ok(HashSet::new());
        }
        let listed =
            self.run_with_input(&["check-attr", "-z", "--stdin", "filter"], &asked).await?;
        let fields: Vec<&[u8]> = listed.split(|byte| *byte == 0).collect();
        let is_set_up = |filter: &[u8]| {
            let start = format!("filter.{}.", String::from_utf8_lossy(filter));
            filter_keys.iter().any(|key| key.starts_with(&start))
        };
        let filtered = fields.chunks_exact(3).filter(|answer| is_set_up(answer[2]));
        Ok(filtered.map(|answer| answer[0].to_vec()).collect())
    }

    /// Makes a commit of `tree` that no ref names. Call this on a copy that is
    /// [writing to](Self::writing_to) a snapshot folder.
    pub(super) async fn commit_snapshot(&self, tree: &str, parent: Option<&str>) -> Result<String> {
        let mut git = self.clone();
        for (field, value) in SIGNATURE {
            git.env = git.env.with(&format!("GIT_AUTHOR_{field}"), value);
            git.env = git.env.with(&format!("GIT_COMMITTER_{field}"), value);
        }
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", "The working tree", tree];
        args.extend(parent.iter().flat_map(|parent| ["-p", parent]));
        git.line(&args).await
    }
}

impl IndexChanges {
    fn of(dir: &Path, entries: Vec<StatusEntry>, filtered: &HashSet<Vec<u8>>) -> Self {
        let mut changes = Self::default();
        for StatusEntry { path, on_disk } in entries {
            let name = path.as_os_str().as_bytes();
            let ended = [name, b"\0"].concat();
            match on_disk {
                DiskState::Same => {}
                DiskState::Deleted => changes.to_remove.extend(ended),
                DiskState::Submodule { has_new_commit, has_changed_files } => {
                    if has_new_commit {
                        changes.to_read.extend(ended);
                    }
                    if has_changed_files {
                        changes.changed_submodules.push(decode_text(name));
                    }
                }
                DiskState::Untracked if is_a_lock_of_emacs(&dir.join(&path)) => {}
                DiskState::Changed | DiskState::Untracked => {
                    let is_untracked = on_disk == DiskState::Untracked;
                    let because_of_a_filter = filtered.contains(name).then(|| FILTERED.into());
                    let Some(why) = because_of_a_filter
                        .or_else(|| reason_not_to_read(&dir.join(&path), is_untracked))
                    else {
                        changes.to_read.extend(ended);
                        continue;
                    };
                    let status =
                        if is_untracked { FileStatus::Added } else { FileStatus::Modified };
                    let name = decode_text(name).trim_end_matches('/').to_owned();
                    changes.unread.push(FileDiff::new(name, status, Content::Missing(why)));
                }
            }
        }
        changes
    }
}

/// Whether this is the link that Emacs keeps beside a file for as long as its buffer is unsaved.
fn is_a_lock_of_emacs(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(b".#")) && path.is_symlink()
}

fn reason_not_to_read(path: &Path, is_untracked: bool) -> Option<String> {
    let cannot_open = |why: std::io::Error| {
        // Git itself drops a file that has gone since it was listed.
        (why.kind() != std::io::ErrorKind::NotFound)
            .then(|| format!("It cannot be opened ({why})."))
    };
    match path.symlink_metadata() {
        Err(why) => cannot_open(why),
        Ok(entry) if entry.is_symlink() => None,
        Ok(entry) if entry.is_dir() => {
            is_untracked.then(|| "It is a repository of its own.".into())
        }
        Ok(entry) if !entry.is_file() => Some("It is not a plain file.".into()),
        Ok(entry) if is_untracked && entry.len() > MAX_UNTRACKED_BYTES => {
            Some("It is untracked, and over 8 MiB.".into())
        }
        Ok(_) => File::open(path).err().and_then(cannot_open),
    }
}

/// Copies the index with its time, by which git knows the files whose own times prove nothing.
fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let mut index = File::open(from)?;
        let mut copy = File::create(to)?;
        std::io::copy(&mut index, &mut copy)?;
        copy.set_modified(index.metadata()?.modified()?)
    };
    // A repository has no index until something is added.
    if from.exists() { copy().map_err(|why| Error::file(from, why)) } else { Ok(()) }
}
