//! A short journal through which the processes on one home tell each other what changed.

use rusqlite::Row;

use super::Store;
use crate::error::Result;

/// How many events the journal keeps. Readers are woken at each entry, so only a stopped process
/// falls this far behind.
const EVENTS_KEPT: i64 = 200;

impl Store {
    pub async fn append_event(&self, origin: &str, event: String) -> Result<()> {
        let origin = origin.to_owned();
        self.write(move |db| {
            db.execute("INSERT INTO events (origin, event) VALUES (?, ?)", (origin, event))?;
            db.execute("DELETE FROM events WHERE id <= ?", [db.last_insert_rowid() - EVENTS_KEPT])
                .map(drop)
        })
        .await
    }

    pub async fn last_event_id(&self) -> Result<i64> {
        self.read(|db| {
            db.query_row("SELECT coalesce(max(id), 0) FROM events", [], |row| row.get(0))
        })
        .await
    }

    /// What processes other than `origin` wrote after event `id`, with their ids.
    pub async fn events_after(&self, id: i64, origin: &str) -> Result<Vec<(i64, String)>> {
        let params = (id, origin.to_owned());
        let sql = "SELECT id, event FROM events WHERE id > ? AND origin <> ? ORDER BY id";
        let entry = |row: &Row<'_>| Ok((row.get(0)?, row.get(1)?));
        self.read(move |db| db.prepare_cached(sql)?.query_map(params, entry)?.collect()).await
    }
}
