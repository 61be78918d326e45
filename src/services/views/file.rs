//! One changed file, as a client lists it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diff::{FileDiff, FileStatus};
use crate::pull::paths;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileView {
    path: String,
    old_path: Option<String>,
    status: FileStatus,
    additions: usize,
    deletions: usize,
    notes: Vec<String>,
    folded: bool,
}

impl FileView {
    /// Git shows a file that changed its type as deleted, and then as added.
    pub fn one_for_each_path<'a>(files: impl Iterator<Item = &'a FileDiff>) -> Vec<Self> {
        let mut views: Vec<Self> = files.map(Self::new).collect();
        views.dedup_by(|added, deleted| {
            let is_same = added.path == deleted.path;
            if is_same {
                (deleted.status, deleted.additions) = (FileStatus::Modified, added.additions);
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
