//! The state of a user's working tree. Reading it writes nothing and runs none of their programs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::Git;
use crate::error::{Error, Result};
use crate::pull::DETACHED_BRANCH;

const STATUS: &str =
    "status --porcelain=v2 -z --untracked-files=all --no-renames --ignore-submodules=none";

/// The files in the git folder that show an unfinished operation, with its name.
const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// Where git keeps a working tree's data.
pub struct RepositoryFolders {
    /// The folder with this working tree's head and index.
    pub own: PathBuf,
    /// The folder with the objects and refs, which linked worktrees share.
    pub shared: PathBuf,
}

/// What `git status` says.
pub(super) struct WorkTreeStatus {
    pub entries: Vec<StatusEntry>,
    /// Git's complaints about the folders that it could not look into.
    pub unreadable_folders: Vec<String>,
}

/// A path that differs between the head, the index and the disk.
#[derive(Debug, PartialEq)]
pub(super) struct StatusEntry {
    pub path: PathBuf,
    pub on_disk: DiskState,
}

/// How a path on disk differs from the index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DiskState {
    Same,
    Changed,
    Deleted,
    /// Git has none of its content: it is untracked, or was added with `--intent-to-add`.
    Untracked,
    Submodule {
        has_new_commit: bool,
        has_changed_files: bool,
    },
}

impl Git {
    pub async fn folders(&self) -> Result<RepositoryFolders> {
        let asked = ["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"];
        let listed = self.run(&asked).await?;
        let mut paths = listed.split(|byte| *byte == b'\n').map(path_of);
        let (own, shared) =
            paths.next().zip(paths.next()).ok_or_else(|| Error::internal("no git folder"))?;
        Ok(RepositoryFolders { own, shared })
    }

    /// The branch that is checked out, which need not have a commit yet, or that is being rebased.
    pub async fn checked_out_branch(&self) -> Result<String> {
        let reference = match self.line_if_any(&["symbolic-ref", "--quiet", "HEAD"]).await? {
            Some(reference) => Some(reference),
            None => self.folders().await?.branch_being_rebased(),
        };
        let name =
            reference.as_deref().and_then(|name| name.trim_end().strip_prefix("refs/heads/"));
        Ok(name.unwrap_or(DETACHED_BRANCH).into())
    }

    /// The tracked files that an ignore rule covers, whose changes count all the same.
    pub async fn tracked_but_ignored(&self) -> Result<Vec<PathBuf>> {
        let asked = [
            "-c",
            "core.fsmonitor=false",
            "ls-files",
            "-z",
            "--cached",
            "--ignored",
            "--exclude-standard",
        ];
        let listed = self.run(&asked).await?;
        Ok(listed.split(|byte| *byte == 0).filter(|path| !path.is_empty()).map(path_of).collect())
    }

    /// Call this on a copy [without filters](Self::without_filters), since git would run them.
    pub(super) async fn status(&self) -> Result<WorkTreeStatus> {
        let mut command = self.command();
        // The complaints are recognised by their words.
        command.env("LC_ALL", "C").args(STATUS.split(' '));
        let output = super::run(command, b"").await?;
        if !output.status.success() {
            return Err(self.failed(&output));
        }
        let complaints = output.stderr.lines().filter_map(|line| line.strip_prefix("warning: "));
        let about_folders = complaints.filter(|line| line.starts_with("could not open directory"));
        Ok(WorkTreeStatus {
            entries: output
                .stdout
                .split(|byte| *byte == 0)
                .filter_map(StatusEntry::parse)
                .collect(),
            unreadable_folders: about_folders.map(Into::into).collect(),
        })
    }
}

impl RepositoryFolders {
    /// The folder that tells this `branch` from others of its name. Linked worktrees share their branches,
    /// but each has a detached head of its own.
    pub fn holding(&self, branch: &str) -> PathBuf {
        if branch == DETACHED_BRANCH { self.own.clone() } else { self.shared.clone() }
    }

    fn branch_being_rebased(&self) -> Option<String> {
        let read =
            |folder: &&str| std::fs::read_to_string(self.own.join(folder).join("head-name")).ok();
        ["rebase-merge", "rebase-apply"].iter().find_map(read)
    }

    /// The name of the operation that git is in the middle of, if any.
    pub(super) fn unfinished_operation(&self) -> Option<&'static str> {
        OPERATIONS.iter().find(|(file, _)| self.own.join(file).exists()).map(|(_, name)| *name)
    }
}

impl StatusEntry {
    fn parse(record: &[u8]) -> Option<Self> {
        let fields_before_the_path = match record.first()? {
            b'?' => 1,
            b'1' => 8,
            b'u' => 10,
            _ => return None,
        };
        let fields: Vec<&[u8]> =
            record.splitn(fields_before_the_path + 1, |byte| *byte == b' ').collect();
        let on_disk = match fields[..] {
            [b"?", _] => DiskState::Untracked,
            [b"u", ..] => DiskState::Changed,
            [_, [_, b'D'], ..] => DiskState::Deleted,
            [_, [_, b'.' | b'M'], [b'S', commit, files, untracked], ..] => DiskState::Submodule {
                has_new_commit: *commit != b'.',
                has_changed_files: *files != b'.' || *untracked != b'.',
            },
            [_, [_, b'.'], ..] => DiskState::Same,
            [_, [_, b'A'], ..] => DiskState::Untracked,
            _ => DiskState::Changed,
        };
        Some(Self { path: path_of(fields.get(fields_before_the_path)?), on_disk })
    }
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORDS: [(&str, DiskState); 6] = [
        ("? a b", DiskState::Untracked),
        ("1 M. N... 100644 100644 100644 1 2 a b", DiskState::Same),
        ("1 AD N... 000000 100644 000000 0 2 a b", DiskState::Deleted),
        ("1 .A N... 000000 000000 100644 0 0 a b", DiskState::Untracked),
        ("u UU N... 100644 100644 100644 100644 1 2 3 a b", DiskState::Changed),
        (
            "1 .M S..U 160000 160000 160000 1 1 a b",
            DiskState::Submodule { has_new_commit: false, has_changed_files: true },
        ),
    ];

    #[test]
    fn each_kind_of_record_gives_its_path_and_state() {
        for (record, on_disk) in RECORDS {
            assert_eq!(
                StatusEntry::parse(record.as_bytes()),
                Some(StatusEntry { path: "a b".into(), on_disk })
            );
        }
    }

    #[test]
    fn fuzz_status_records() {
        crate::fuzz::fuzz_text(&RECORDS.map(|(record, _)| record), |record| {
            if let Some(entry) = StatusEntry::parse(record.as_bytes()) {
                assert!(record.as_bytes().ends_with(entry.path.as_os_str().as_bytes()));
            }
        });
    }
}
