//! What a commit holds, for deciding what to run.

use std::collections::BTreeMap;

use crate::git::{EntryKind, TreeEntry};
use crate::text;

/// The entries of a commit, by path.
#[derive(Debug, Default)]
pub struct CommitTree {
    pub entries: BTreeMap<String, TreeEntry>,
    /// The contents of the test files and manifests, by path.
    pub texts: BTreeMap<String, String>,
}

impl CommitTree {
    /// Makes the tree, leaving out any path that git itself would not check out.
    pub fn new(entries: Vec<TreeEntry>) -> Self {
        let by_path = |entry: TreeEntry| Some((safe_path(&entry.path)?.to_owned(), entry));
        let entries = entries.into_iter().filter_map(by_path).collect();
        Self { entries, texts: BTreeMap::new() }
    }

    pub fn has(&self, path: &str) -> bool {
        self.entries.contains_key(path)
    }

    pub fn text(&self, path: &str) -> &str {
        self.texts.get(path).map_or("", String::as_str)
    }

    /// The closest folder above `path` that holds one of these files.
    pub fn nearest<'a>(&self, path: &'a str, names: &[&str]) -> Option<&'a str> {
        folders_above(path).find(|folder| names.iter().any(|name| self.has(&join(folder, name))))
    }

    /// The path, if a file written there is a plain file inside the copy.
    pub fn writable<'a>(&self, path: &'a str) -> Result<&'a str, String> {
        let refuse = |why: &str| format!("the path {} {why}", text::excerpt(path, 120));
        let path = safe_path(path).ok_or_else(|| refuse("is outside the copy"))?;
        for step in folders_above(path).chain([path]) {
            match self.entries.get(step).map(|entry| entry.kind) {
                Some(EntryKind::Symlink) => return Err(refuse("goes through a symlink")),
                Some(EntryKind::Submodule) => return Err(refuse("is in a submodule")),
                Some(_) if step != path => return Err(refuse("takes a file for a folder")),
                _ => {}
            }
        }
        let below = format!("{path}/");
        match self.entries.range(below.clone()..).next() {
            Some((next, _)) if next.starts_with(&below) => Err(refuse("is a folder")),
            _ => Ok(path),
        }
    }
}

fn safe_path(path: &str) -> Option<&str> {
    text::inside_repository(path).filter(|path| path.split('/').all(|part| part != ".git"))
}

/// The folders above `path`, from the closest to the top, which is the empty string.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end]).chain([""])
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

/// `path` as seen from `folder`, if it is that or lies in it.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}
