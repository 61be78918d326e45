//! Outlines by blob, in one file for each repository. Losing it costs time and nothing else.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::language;
use super::outline::FileOutline;

/// The cache's version. Raise it when the same file and query would give another outline.
const VERSION: u32 = 1;

/// How many outlines that the latest commit does not use are kept, for the other open pull
/// requests.
const MAX_SPARE: usize = 2000;

/// A cache key and its outline. `None` remembers that the blob does not parse.
pub type CachedOutline = (String, Option<Arc<FileOutline>>);

/// The outlines of one repository's blobs, as stored between runs.
pub struct OutlineCache {
    /// The entries, with the most recently used first.
    entries: Vec<CachedOutline>,
}

impl OutlineCache {
    pub fn path(folder: &Path, repository: &str) -> PathBuf {
        folder.join(crate::text::digest(repository, 32) + ".graph")
    }

    /// Reads the cache. It is empty if the file is missing, damaged or from another version.
    pub fn load(path: &Path) -> Self {
        let entries = std::fs::read(path).ok().and_then(|bytes| decode(&bytes));
        Self { entries: entries.unwrap_or_default() }
    }

    pub fn by_key(&self) -> HashMap<&str, &Option<Arc<FileOutline>>> {
        self.entries.iter().map(|(key, outline)| (key.as_str(), outline)).collect()
    }

    /// Adds `fresh`, and forgets the oldest of the entries that are not in use.
    pub fn renew(&mut self, fresh: Vec<CachedOutline>, is_used: impl Fn(&str) -> bool) {
        let old = std::mem::replace(&mut self.entries, fresh);
        let (used, spare): (Vec<CachedOutline>, Vec<CachedOutline>) =
            old.into_iter().partition(|(key, _)| is_used(key));
        self.entries.extend(used);
        self.entries.extend(spare.into_iter().take(MAX_SPARE));
    }

    /// Writes the cache by a rename, so that another process reads the old file or the new. The
    /// checksum stands in for a flush to disk.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let body = postcard::to_stdvec(&self.entries).map_err(io::Error::other)?;
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&checksum(&body))?;
        file.write_all(&body)?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    }
}

fn decode(bytes: &[u8]) -> Option<Vec<CachedOutline>> {
    let (sum, body) = bytes.split_first_chunk::<32>()?;
    if *sum != checksum(body) {
        return None;
    }
    postcard::from_bytes(body).ok()
}

/// The checksum of `body` and of the versions and queries that made it, so that another version's
/// file looks like a damaged one.
fn checksum(body: &[u8]) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&VERSION.to_le_bytes()).update(env!("CARGO_PKG_VERSION").as_bytes());
    for language in language::ALL {
        hasher.update(language.query_text().as_bytes());
    }
    *hasher.update(body).finalize().as_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code_graph::extract::outline;
    use crate::code_graph::language::SourceLanguage;

    #[test]
    fn only_an_intact_file_is_believed() {
        let folder = tempfile::tempdir().unwrap();
        let path = OutlineCache::path(&folder.path().join("new"), "repository");
        let parsed =
            outline(SourceLanguage::Python, b"import b\ndef a():\n    b.c()\n").map(Arc::new);
        let cache = OutlineCache { entries: vec![("a".into(), parsed), ("b".into(), None)] };
        cache.save(&path).unwrap();
        assert_eq!(OutlineCache::load(&path).entries, cache.entries);
        let intact = std::fs::read(&path).unwrap();
        for at in 0..intact.len() {
            let mut damaged = intact.clone();
            damaged[at] ^= 1;
            assert!(decode(&damaged).is_none() && decode(&intact[..at]).is_none());
        }
    }

    #[test]
    fn it_does_not_grow_for_ever() {
        let entries = (0..MAX_SPARE * 2).map(|number| (number.to_string(), None)).collect();
        let mut cache = OutlineCache { entries };
        cache.renew(vec![("fresh".into(), None)], |key| key == "3999");
        assert_eq!(cache.entries.len(), MAX_SPARE + 2);
        assert!(cache.by_key().contains_key("3999"));
    }
}
