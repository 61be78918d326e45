//! Finding a file by its path or a mark's key, in a time that does not grow with the diff.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::{Diff, FileDiff, Hunk};

/// The indexes of a diff's files. Each table is made at its first use, by which time the diff is
/// shared and no longer changes.
#[derive(Debug, Default)]
pub(super) struct DiffLookupTables {
    pub id: OnceLock<String>,
    by_path: OnceLock<HashMap<String, Vec<usize>>>,
    by_key: OnceLock<HashMap<String, Vec<usize>>>,
    /// The mark keys of each file, in the order of the files.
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
        self.look_up(self.lookup.by_path.get_or_init(|| self.build_table(names)), path)
    }

    /// The first file that has this path now. One that only had it before a rename does not count.
    pub(crate) fn file_now_at(&self, path: &str) -> Option<&FileDiff> {
        self.files_at(path).map(|(_, file)| file).find(|file| file.path == path)
    }

    /// The file of each hunk that has this key.
    pub(crate) fn files_keyed(&self, key: &str) -> impl Iterator<Item = &FileDiff> + use<'_> {
        let keys = |position, _: &FileDiff| self.keys_at(position).to_vec();
        self.look_up(self.lookup.by_key.get_or_init(|| self.build_table(keys)), key)
            .map(|(_, file)| file)
    }

    /// The key of the hunk that starts where this one does, in the file at this position.
    pub(crate) fn key_of(&self, position: usize, hunk: &Hunk) -> Option<String> {
        let file = self.files.get(position)?;
        let start = |hunk: &Hunk| (hunk.old_start, hunk.new_start);
        let index = file.hunks().binary_search_by_key(&start(hunk), start).ok()?;
        self.keys_at(position).get(index).cloned()
    }

    /// The keys of the file at this position, which is hashed only once.
    pub(crate) fn keys_at(&self, position: usize) -> &[String] {
        let keys = self.lookup.keys.get_or_init(|| vec![OnceLock::new(); self.files.len()]);
        keys.get(position)
            .zip(self.files.get(position))
            .map_or(&[], |(keys, file)| keys.get_or_init(|| file.keys()))
    }

    /// A copy whose files have these keys, in their order.
    pub(super) fn with_keys(&self, keys: Vec<Vec<String>>) -> Self {
        let keys = OnceLock::from(keys.into_iter().map(OnceLock::from).collect::<Vec<_>>());
        Self { lookup: DiffLookupTables { keys, ..DiffLookupTables::default() }, ..self.clone() }
    }

    /// Builds the tables ahead of time, so that no key press has to wait for them.
    pub(crate) fn prepare_lookups(&self) {
        let _ = self.files_at("");
        let _ = self.files_keyed("");
    }

    fn look_up<'a>(
        &'a self,
        table: &'a HashMap<String, Vec<usize>>,
        name: &str,
    ) -> impl Iterator<Item = (usize, &'a FileDiff)> + Clone + use<'a> {
        table
            .get(name)
            .into_iter()
            .flatten()
            .filter_map(|position| Some((*position, self.files.get(*position)?)))
    }

    fn build_table(
        &self,
        names: impl Fn(usize, &FileDiff) -> Vec<String>,
    ) -> HashMap<String, Vec<usize>> {
        let mut table: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, file) in self.files.iter().enumerate() {
            for name in names(position, file) {
                table.entry(name).or_default().push(position);
            }
        }
        table
    }
}

/// A diff is cloned in order to be changed, so the clone starts with no tables.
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
