//! The pull requests that are being read, kept parsed, so that a key press costs the same at any size.
//!
//! The database stays the truth: a copy is used only while the stored revision is its own.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use crate::diff::Diff;
use crate::pull::PullSnapshot;

const CAPACITY: NonZeroUsize = NonZeroUsize::new(3).unwrap();

/// The pull requests that were opened last, by target key. One that is not loaded yet has `None`.
#[derive(Clone)]
pub(super) struct PullCache(Arc<Mutex<LruCache<String, Option<CachedPull>>>>);

struct CachedPull {
    revision: String,
    snapshot: PullSnapshot,
}

impl Default for PullCache {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(LruCache::new(CAPACITY))))
    }
}

impl PullCache {
    /// Makes room for `target`. Only this counts as a use, so a sync evicts nothing that is being read.
    pub fn hold(&self, target: String) {
        self.0.lock().get_or_insert(target, || None);
    }

    /// Caches `snapshot` if `target` is in the cache, and otherwise does nothing.
    pub fn offer(&self, target: &str, revision: String, snapshot: &PullSnapshot) {
        if let Some(entry) = self.0.lock().peek_mut(target) {
            *entry = Some(CachedPull { revision, snapshot: snapshot.clone() });
        }
    }

    pub fn snapshot(&self, target: &str, revision: &str) -> Option<PullSnapshot> {
        let entries = self.0.lock();
        let cached = entries.peek(target)?.as_ref()?;
        (cached.revision == revision).then(|| cached.snapshot.clone())
    }

    pub fn diff(&self, id: &str, gap: Option<&str>) -> Option<Arc<Diff>> {
        let entries = self.0.lock();
        let mut snapshots = entries.iter().filter_map(|(_, entry)| Some(&entry.as_ref()?.snapshot));
        let found = snapshots.find(|cached| {
            cached.version.diff_id == id && cached.pull.diff.gap.as_deref() == gap
        })?;
        Some(Arc::clone(&found.pull.diff))
    }

    /// The keys of the pull requests that are kept in memory.
    pub fn targets(&self) -> Vec<String> {
        self.0.lock().iter().map(|(target, _)| target.clone()).collect()
    }
}
