//! The files of one commit, read from git and never from a worktree that the user may have edited.

use std::collections::HashMap;

use crate::git::{Git, TreeEntry};
use crate::text;

const MAX_FILE_BYTES: usize = 500_000;
const FILES_AT_ONCE: usize = 300;
const BINARY_START_BYTES: usize = 8000;

/// The tree of one commit, and the files that have been loaded from it.
#[derive(Default)]
pub struct CommitContents {
    git: Option<Git>,
    tree: Vec<TreeEntry>,
    texts: HashMap<String, String>,
    /// The start of each file that was loaded and has a NUL in it.
    binaries: HashMap<String, Vec<u8>>,
}

impl CommitContents {
    /// Lists the commit's tree. It is empty if the commit cannot be read.
    pub async fn at(git: Option<&Git>, sha: &str) -> Self {
        let Some(git) = git else { return Self::default() };
        let tree = git.files(sha).await.inspect_err(|error| tracing::warn!("{error}"));
        Self { git: Some(git.clone()), tree: tree.unwrap_or_default(), ..Self::default() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.tree.iter().map(|file| file.path.as_str())
    }

    pub fn file(&self, path: &str) -> Option<&TreeEntry> {
        self.tree
            .binary_search_by(|file| file.path.as_str().cmp(path))
            .ok()
            .map(|at| &self.tree[at])
    }

    /// Loads the first few hundred of `paths`, as far as they are text of a usual size.
    pub async fn load<S: AsRef<str>>(&mut self, paths: &[S]) {
        let mut wanted: Vec<TreeEntry> = Vec::new();
        for file in paths.iter().filter_map(|path| self.file(path.as_ref())) {
            if wanted.len() < FILES_AT_ONCE
                && !self.texts.contains_key(&file.path)
                && !wanted.contains(file)
            {
                wanted.push(file.clone());
            }
        }
        if wanted.is_empty() {
            return;
        }
        let Some(git) = &self.git else { return };
        let ids: Vec<&str> = wanted.iter().map(|file| file.blob.as_str()).collect();
        let blobs =
            git.blobs(&ids, MAX_FILE_BYTES).await.inspect_err(|error| tracing::warn!("{error}"));
        for (file, bytes) in wanted.into_iter().zip(blobs.unwrap_or_default()) {
            let Some(mut bytes) = bytes else { continue };
            if bytes.contains(&0) {
                bytes.truncate(BINARY_START_BYTES);
                self.binaries.insert(file.path, bytes);
            } else {
                self.texts.insert(file.path, String::from_utf8_lossy(&bytes).into_owned());
            }
        }
    }

    /// The first bytes of a file, text or not. `None` unless it was loaded.
    pub fn start_of(&self, path: &str) -> Option<&[u8]> {
        let of_text =
            self.text(path).map(|text| text::first_bytes(text, BINARY_START_BYTES).as_bytes());
        of_text.or(self.binaries.get(path).map(Vec::as_slice))
    }

    /// The text of a file. `None` unless it was loaded.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.texts.get(path).map(String::as_str)
    }
}

#[cfg(test)]
impl CommitContents {
    pub fn of(files: &[(&str, &str)]) -> Self {
        Self {
            texts: files.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect(),
            ..Self::default()
        }
    }
}
