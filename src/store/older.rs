//! File orders and ease ratings in the database of the Go program, which is only ever read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use crate::pull::Target;

/// The Go program's results, keyed by repository name (without its owner) and pull request number.
#[derive(Debug, Default)]
pub struct LegacyCache(HashMap<(String, u32), LegacyEntry>);

#[derive(Debug, Default)]
struct LegacyEntry {
    /// The order of the files as JSON, keyed by head commit.
    orders: HashMap<String, String>,
    rating: Option<String>,
}

impl LegacyCache {
    /// Loads the database at `path`. The cache is empty if there is no such database, or it cannot
    /// be read.
    pub async fn load(path: PathBuf) -> Self {
        let read = move || {
            let cache = if path.exists() { read(&path) } else { Ok(Self::default()) };
            cache
                .inspect_err(|why| tracing::warn!("Ignoring {}: {why}", path.display()))
                .unwrap_or_default()
        };
        tokio::task::spawn_blocking(read).await.unwrap_or_default()
    }

    pub fn order(&self, target: &Target, head: &str) -> Option<Vec<String>> {
        serde_json::from_str(self.entry(target)?.orders.get(head)?).ok()
    }

    pub fn rating(&self, target: &Target) -> Option<&str> {
        self.entry(target)?.rating.as_deref()
    }

    fn entry(&self, target: &Target) -> Option<&LegacyEntry> {
        let Target::Pull(pull) = target else { return None };
        if !pull.repo.host.is_default {
            return None;
        }
        self.0.get(&(pull.repo.name.clone(), pull.number))
    }
}

fn read(path: &Path) -> rusqlite::Result<LegacyCache> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut statement = db.prepare(
        "SELECT lower(repo), CAST(pr_number AS INTEGER), sha, ordering_json, lower(review_ease)
         FROM DiffFileOrderingCache ORDER BY updated_at, rowid",
    )?;
    let mut rows = statement.query([])?;
    let mut cache = LegacyCache::default();
    while let Some(row) = rows.next()? {
        let (Ok(repo), Ok(number)) = (row.get(0), row.get(1)) else { continue };
        let entry = cache.0.entry((repo, number)).or_default();
        if let (Ok(head), Ok(order)) = (row.get(2), row.get(3)) {
            entry.orders.insert(head, order);
        }
        if let Ok(rating) = row.get::<_, String>(4)
            && !rating.is_empty()
        {
            entry.rating = Some(rating);
        }
    }
    Ok(cache)
}
