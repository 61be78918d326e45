//! One changed file, as a client lists it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diff::{FileDiff, FileStatus};
use crate::pull::paths;

/// One changed file of a diff.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileView {
    pub path: String,
    /// The file's earlier path. Null unless it was renamed or copied.
    old_path: Option<String>,
    status: FileStatus,
    /// The number of added lines.
    additions: usize,
    /// The number of deleted lines.
    deletions: usize,
    /// Short remarks on what the lines do not show, such as `binary`, `generated`, `not UTF-8` or
    /// `mode 100644 → 100755`.
    notes: Vec<String>,
    /// Whether to show the file folded at first, because it looks generated.
    folded: bool,
}

impl FileView {
    /// The views of `files`, with each path once. Git shows a file that changed its type as deleted
    /// and then as added, and those two become one modified file.
    pub fn one_for_each_path<'a>(files: impl Iterator<Item = &'a FileDiff>) -> Vec<Self> {
        let mut views: Vec<Self> = files.map(Self::new).collect();
        views.dedup_by(|added, deleted| {
            let is_same = added.path == deleted.path;
            if is_same {
                deleted.status = FileStatus::Modified;
                deleted.additions = added.additions;
                deleted.notes = [vec!["changed its type".into()], added.notes.clone()].concat();
            }
            is_same
        });
        views
    }

    pub fn new(file: &FileDiff) -> Self {
        let is_generated = paths::looks_generated(&file.path);
        Self {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            status: file.status,
            additions: file.additions(),
            deletions: file.deletions(),
            notes: file
                .notes()
                .into_iter()
                .chain(is_generated.then(|| "generated".into()))
                .collect(),
            folded: is_generated,
        }
    }
}
