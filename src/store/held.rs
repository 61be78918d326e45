//! The pull requests that are being read, kept parsed, so that a key press costs the same at any size.
//!
//! The database stays the truth: a copy is used only while the stored revision is its own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::diff::Diff;
use crate::locked;
use crate::pull::PullSnapshot;

const CAPACITY: usize = 3;

/// The pull requests that are kept in memory. The one that was opened last comes first.
#[derive(Clone, Default)]
pub(super) struct PullCache(Arc<Mutex<VecDeque<CachedPull>>>);

struct CachedPull {
    target: String,
    /// The revision and the snapshot, once the pull request has been loaded.
    copy: Option<(String, PullSnapshot)>,
}

impl PullCache {
    /// Puts `target` first in the cache, and evicts the oldest entry if the cache is over its
    /// capacity.
    pub fn hold(&self, target: String) {
        let mut entries = locked(&self.0);
        let known = entries
            .iter()
            .position(|entry| entry.target == target)
            .and_then(|at| entries.remove(at));
        entries.push_front(known.unwrap_or(CachedPull { target, copy: None }));
        entries.truncate(CAPACITY);
    }

    /// Caches `snapshot` if `target` is in the cache, and otherwise does nothing.
    pub fn offer(&self, target: &str, revision: String, snapshot: &PullSnapshot) {
        if let Some(entry) = locked(&self.0).iter_mut().find(|entry| entry.target == target) {
            entry.copy = Some((revision, snapshot.clone()));
        }
    }

    pub fn snapshot(&self, target: &str, revision: &str) -> Option<PullSnapshot> {
        let entries = locked(&self.0);
        let (cached_revision, snapshot) =
            entries.iter().find(|entry| entry.target == target)?.copy.as_ref()?;
        (cached_revision == revision).then(|| snapshot.clone())
    }

    pub fn diff(&self, id: &str, gap: Option<&str>) -> Option<Arc<Diff>> {
        let entries = locked(&self.0);
        let mut snapshots = entries.iter().filter_map(|entry| Some(&entry.copy.as_ref()?.1));
        let found = snapshots.find(|cached| {
            cached.version.diff_id == id && cached.pull.diff.gap.as_deref() == gap
        })?;
        Some(Arc::clone(&found.pull.diff))
    }

    pub fn targets(&self) -> Vec<String> {
        locked(&self.0).iter().map(|entry| entry.target.clone()).collect()
    }
}
