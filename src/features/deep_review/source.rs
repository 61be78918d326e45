//! The files of one commit, read from git and never from a worktree that the user may have edited.

use std::collections::HashMap;

use crate::git::{Git, TreeEntry};

const MAX_FILE_BYTES: usize = 500_000;
const FILES_AT_ONCE: usize = 300;

#[derive(Default)]
pub struct Source {
    git: Option<Git>,
    tree: Vec<TreeEntry>,
    texts: HashMap<String, String>,
}

impl Source {
    /// Empty if the commit cannot be read.
    pub async fn at(git: Option<&Git>, sha: &str) -> Self {
        let Some(git) = git else { return Self::default() };
        let tree = git.files(sha).await.inspect_err(|error| tracing::warn!("{error}"));
        Self { git: Some(git.clone()), tree: tree.unwrap_or_default(), texts: HashMap::new() }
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

    /// Reads the first few hundred of these, as far as they are text of a usual size.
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
        let Some(git) = self.git.as_ref().filter(|_| !wanted.is_empty()) else { return };
        let ids: Vec<&str> = wanted.iter().map(|file| file.blob.as_str()).collect();
        let blobs =
            git.blobs(&ids, MAX_FILE_BYTES).await.inspect_err(|error| tracing::warn!("{error}"));
        for (file, bytes) in wanted.into_iter().zip(blobs.unwrap_or_default()) {
            if let Some(bytes) = bytes.filter(|bytes| !bytes.contains(&0)) {
                self.texts.insert(file.path, String::from_utf8_lossy(&bytes).into_owned());
            }
        }
    }

    /// `None` unless it was loaded.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.texts.get(path).map(String::as_str)
    }
}

#[cfg(test)]
impl Source {
    pub fn of(files: &[(&str, &str)]) -> Self {
        Self {
            texts: files.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect(),
            ..Self::default()
        }
    }
}
