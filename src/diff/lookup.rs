//! Finding a file by its path or a mark's key, in a time that does not grow with the diff.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::{Diff, FileDiff, Hunk};

/// Each table is made at its first use, by which time the diff is shared and no longer changes.
#[derive(Debug, Default)]
pub(super) struct DiffLookupTables {
    pub id: OnceLock<String>,
    by_path: OnceLock<HashMap<String, Vec<usize>>>,
    by_key: OnceLock<HashMap<String, Vec<usize>>>,
    /// For each file.
    keys: OnceLock<Vec<OnceLock<Vec<String>>>>,
}

impl Diff {
    /// The files that have this path, or had it before a rename, with their positions.
    pub(crate) fn files_at(
        &self,
        path: &str,
    ) -> impl Iterator<Item = (usize, &FileDiff)> + Clone + use<'_> {
        let names = |_, file: &FileDiff| {
            let names =
                [Some(file.path.as_str()), Some(file.base_path()).filter(|old| *old != file.path)];
            names.into_iter().flatten().map(Into::into).collect()
        };
        self.found(self.lookup.by_path.get_or_init(|| self.table(names)), path)
    }

    /// The file of each hunk that has this key.
    pub(crate) fn files_keyed(&self, key: &str) -> impl Iterator<Item = &FileDiff> + use<'_> {
        let keys = |at, _: &FileDiff| self.keys_at(at).to_vec();
        self.found(self.lookup.by_key.get_or_init(|| self.table(keys)), key).map(|(_, file)| file)
    }

    /// The key of the hunk that starts where this one does, in the file at this position.
    pub(crate) fn key_of(&self, at: usize, hunk: &Hunk) -> Option<String> {
        let file = self.files.get(at)?;
        let start = |hunk: &Hunk| (hunk.old_start, hunk.new_start);
        let index = file.hunks().binary_search_by_key(&start(hunk), start).ok()?;
        self.keys_at(at).get(index).cloned()
    }

    /// The keys of the file at this position, which is hashed only once.
    pub(crate) fn keys_at(&self, at: usize) -> &[String] {
        let keys = self.lookup.keys.get_or_init(|| vec![OnceLock::new(); self.files.len()]);
        keys.get(at)
            .zip(self.files.get(at))
            .map_or(&[], |(keys, file)| keys.get_or_init(|| file.keys()))
    }

    /// Makes the tables now, so that no key press has to.
    pub(crate) fn prepare_lookups(&self) {
        let _ = (self.files_at(""), self.files_keyed(""));
    }

    fn found<'a>(
        &'a self,
        table: &'a HashMap<String, Vec<usize>>,
        name: &str,
    ) -> impl Iterator<Item = (usize, &'a FileDiff)> + Clone + use<'a> {
        table.get(name).into_iter().flatten().filter_map(|at| Some((*at, self.files.get(*at)?)))
    }

    fn table(
        &self,
        names: impl Fn(usize, &FileDiff) -> Vec<String>,
    ) -> HashMap<String, Vec<usize>> {
        let mut table: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, file) in self.files.iter().enumerate() {
            names(at, file).into_iter().for_each(|name| table.entry(name).or_default().push(at));
        }
        table
    }
}

/// A copy is made to be changed, so it starts with no tables.
impl Clone for DiffLookupTables {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for DiffLookupTables {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
