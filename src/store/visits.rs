//! What the user has seen of each pull request, and which they have snoozed.

use std::collections::HashMap;

use rusqlite::{OptionalExtension, Row, Transaction};
use serde::{Deserialize, Serialize};

use super::documents::{load, save};
use super::{Store, StoredDocument, TimeColumn};
use crate::error::Result;
use crate::pull::{SeenState, Target};

/// Selects the head that was shown last, which is all that an older crs recorded of a visit.
const LAST_READING: &str = "SELECT head_sha, read_at FROM readings WHERE target = ? AND read_at IS NOT NULL ORDER BY read_at DESC";

/// The user's visits to one pull request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PullVisits {
    /// All that has been seen. `None` if the pull request was never opened.
    pub seen: Option<SeenState>,
    /// What had been seen before the last visit, which marks what is new during it.
    pub seen_before: Option<SeenState>,
    /// The state in which the pull request was snoozed.
    pub snoozed: Option<SeenState>,
}

impl StoredDocument for PullVisits {
    const KIND: &'static str = "visits";
}

impl Store {
    pub async fn visits(&self, target: &Target) -> Result<PullVisits> {
        let key = target.key();
        self.read(move |db| visits(db, &key)).await
    }

    /// The visits to each listed pull request, by target key.
    pub async fn listed_visits(&self) -> Result<HashMap<String, PullVisits>> {
        let sql = "SELECT DISTINCT target FROM list_rows
                   WHERE target IN (SELECT subject FROM documents WHERE kind = 'visits' UNION SELECT target FROM readings)";
        self.read(move |db| {
            let entry = |row: &Row<'_>| {
                let key: String = row.get(0)?;
                Ok((key.clone(), visits(db, &key)?))
            };
            db.prepare_cached(sql)?.query_map([], entry)?.collect()
        })
        .await
    }

    /// Changes the visits of the target with this key, and returns whether that changed anything.
    pub async fn revise_visits(
        &self,
        key: String,
        revise: impl FnOnce(&mut PullVisits) + Send + 'static,
    ) -> Result<bool> {
        self.write(move |db| {
            let before = visits(db, &key)?;
            let mut after = before.clone();
            revise(&mut after);
            if after == before {
                return Ok(false);
            }
            save(db, &key, &after)?;
            let count = "INSERT INTO settings VALUES ('visit_saves', '1') ON CONFLICT DO UPDATE SET value = value + 1";
            db.execute(count, [])?;
            Ok(true)
        })
        .await
    }
}

fn visits(db: &Transaction<'_>, key: &str) -> rusqlite::Result<PullVisits> {
    let mut visits: PullVisits = load(db, key)?;
    if visits.seen.is_none() {
        let state =
            |row: &Row<'_>| Ok(SeenState::at_head(row.get(0)?, row.get::<_, TimeColumn>(1)?.0));
        visits.seen = db.prepare_cached(LAST_READING)?.query_row([key], state).optional()?;
    }
    Ok(visits)
}
