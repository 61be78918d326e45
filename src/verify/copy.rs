//! Packing a commit for the sandbox.
//!
//! The copy is made of the blobs themselves. A checkout or `git archive` would obey the pull
//! request's attributes, which can run filters and leave files out.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::cache::BuildCache;
use super::dependencies::InstalledDependencies;
use super::languages;
use super::tree::CommitTree;
use crate::blocking::blocking_in_place;
use crate::git::{EntryKind, Git, TreeEntry};
use crate::sandbox::{TarArchive, TarPacker};

const MIB: usize = 1024 * 1024;
const MAX_BYTES: usize = 1024 * MIB;
const MAX_FILE_BYTES: usize = 128 * MIB;
const BATCH_BYTES: usize = 16 * MIB;
const MAX_TEXT_BYTES: usize = MIB / 4;
const MAX_ALL_TEXT_BYTES: usize = 32 * MIB;

/// The modification time of every copied file, the first day of 2020. It is always older than a
/// build cache, so the cache stays fresh.
const MODIFIED: u64 = 1_577_836_800;

/// A commit packed for the sandbox, with its list of files and its build cache.
pub struct CommitCopy {
    pub sha: String,
    pub tree: CommitTree,
    pub archive: TarArchive,
    pub cache: BuildCache,
}

impl CommitCopy {
    pub async fn of(
        git: &Git,
        revision: &str,
        cache_dir: &Path,
        dependencies: &InstalledDependencies,
    ) -> Result<Self, String> {
        let absent = || format!("the commit {revision:.7} is not in the clone; fetch it");
        let sha = git.commit(revision).await.map_err(clause)?.ok_or_else(absent)?;
        let mut tree = CommitTree::new(git.sized_entries(&sha).await.map_err(clause)?);
        check_size(&tree)?;
        let cannot_write = |why: io::Error| {
            let folder = cache_dir.display();
            format!("the copy cannot be made in {folder} ({why}); check its permissions and space")
        };
        let cache =
            blocking_in_place(|| BuildCache::open(cache_dir, &sha)).map_err(cannot_write)?;
        let mut packer = TarPacker::new(cache_dir, MODIFIED).map_err(cannot_write)?;
        let mut text_bytes_left = MAX_ALL_TEXT_BYTES;
        for batch in batches(&tree) {
            let contents = contents(git, &batch).await?;
            let mut files = batch.iter().zip(&contents);
            let pack_batch = || {
                files.try_for_each(|((path, entry), content)| {
                    pack(&mut packer, path, entry.kind, content)
                })
            };
            blocking_in_place(pack_batch).map_err(cannot_write)?;
            for ((path, _), content) in batch.iter().zip(contents) {
                if languages::needs_text_of(path)
                    && content.len() <= MAX_TEXT_BYTES.min(text_bytes_left)
                {
                    text_bytes_left -= content.len();
                    tree.texts.insert(path.clone(), String::from_utf8_lossy(&content).into());
                }
            }
        }
        dependencies.link(&tree, &mut packer).map_err(cannot_write)?;
        Ok(Self { archive: packer.finish().map_err(cannot_write)?, sha, tree, cache })
    }
}

/// Where a path of the repository goes in an archive.
pub fn in_copy(path: &str) -> PathBuf {
    Path::new("work").join(path)
}

pub fn mode(kind: EntryKind) -> u32 {
    if kind == EntryKind::Executable { 0o755 } else { 0o644 }
}

/// An error as a clause: its cause and its fix.
pub fn clause(error: crate::error::Error) -> String {
    format!("{}; {}", error.cause, error.hint)
}

fn check_size(tree: &CommitTree) -> Result<(), String> {
    let sizes = || tree.entries.values().map(|entry| entry.bytes);
    if sizes().sum::<usize>() > MAX_BYTES || sizes().any(|bytes| bytes > MAX_FILE_BYTES) {
        let all = MAX_BYTES / MIB;
        let one = MAX_FILE_BYTES / MIB;
        return Err(format!(
            "the commit is too large to copy (over {all} MiB, or a file over {one} MiB)"
        ));
    }
    Ok(())
}

fn batches(tree: &CommitTree) -> Vec<Vec<(String, TreeEntry)>> {
    let mut batches = Vec::new();
    let mut batch = Vec::new();
    let mut bytes = 0;
    for (path, entry) in tree.entries.iter().filter(|(_, entry)| entry.kind != EntryKind::Submodule)
    {
        if bytes > BATCH_BYTES {
            batches.push(std::mem::take(&mut batch));
            bytes = 0;
        }
        bytes += entry.bytes;
        batch.push((path.clone(), entry.clone()));
    }
    batches.push(batch);
    batches
}

async fn contents(git: &Git, batch: &[(String, TreeEntry)]) -> Result<Vec<Vec<u8>>, String> {
    let ids: Vec<&str> = batch.iter().map(|(_, entry)| entry.blob.as_str()).collect();
    let blobs = git.blobs(&ids, MAX_FILE_BYTES).await.map_err(clause)?;
    let whole = blobs.into_iter().collect::<Option<Vec<_>>>().filter(|all| all.len() == ids.len());
    whole.ok_or_else(|| "some files of the commit are not in the clone; fetch it again".into())
}

fn pack(packer: &mut TarPacker, path: &str, kind: EntryKind, content: &[u8]) -> io::Result<()> {
    match kind {
        // No file system can hold such a link.
        EntryKind::Symlink if content.is_empty() || content.contains(&0) => Ok(()),
        EntryKind::Symlink => packer.symlink(&in_copy(path), Path::new(OsStr::from_bytes(content))),
        _ => packer.file(&in_copy(path), mode(kind), content),
    }
}
