//! The first screen of a large pull request, ready to send without loading the rest.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{JsonColumn, Store, TimeColumn};
use crate::error::Result;
use crate::pull::Target;
use crate::text;

/// Selects every row that a first screen is made from. None of them grows with the diff.
const INPUTS: &str = "SELECT fetched_at, json_array(revision,
    (SELECT group_concat(json_array(id, queued_in, subject, body)) FROM drafts WHERE target = ?1),
    (SELECT body FROM feedback WHERE target = ?1),
    (SELECT group_concat(json_array(id, state, message)) FROM outbox WHERE target = ?1),
    (SELECT group_concat(key) FROM marks WHERE target = ?1),
    (SELECT group_concat(updated_at) FROM AIResults WHERE target = ?1 AND feature IN (SELECT value FROM json_each(?2))),
    (SELECT group_concat(json_array(plugin, head_sha, diff_id, content)) FROM plugin_results WHERE target = ?1))
    FROM pulls WHERE target = ?1";

/// A stamp of what a first screen depends on, and the screen if one was saved with that stamp.
pub struct CachedFirstScreen<Screen> {
    pub stamp: String,
    pub fetched_at: Timestamp,
    pub screen: Option<Screen>,
}

impl Store {
    /// Looks up the saved first screen. `features` are the features whose results show on it, and
    /// `more` is whatever else it depends on.
    pub async fn first_screen<Screen: DeserializeOwned + Send + 'static>(
        &self,
        target: &Target,
        features: &'static [&str],
        more: String,
    ) -> Result<Option<CachedFirstScreen<Screen>>> {
        let key = target.key();
        self.read(move |db| {
            let read_inputs =
                |row: &Row<'_>| Ok((row.get::<_, TimeColumn>(0)?.0, row.get::<_, String>(1)?));
            let Some((fetched_at, inputs)) = db
                .prepare_cached(INPUTS)?
                .query_row((&key, JsonColumn(features)), read_inputs)
                .optional()?
            else {
                return Ok(None);
            };
            let stamp = text::digest(&(inputs + &more), 32);
            let mut select_screen =
                db.prepare_cached("SELECT screen FROM openings WHERE target = ? AND stamp = ?")?;
            let text: Option<String> =
                select_screen.query_row((&key, &stamp), |row| row.get(0)).optional()?;
            // A screen that another build of crs kept in another shape is only made again.
            let screen = text.and_then(|text| serde_json::from_str(&text).ok());
            Ok(Some(CachedFirstScreen { stamp, fetched_at, screen }))
        })
        .await
    }

    pub async fn save_first_screen(
        &self,
        target: &Target,
        stamp: String,
        screen: impl Serialize + Send + 'static,
    ) -> Result<()> {
        let row = (target.key(), stamp, JsonColumn(screen));
        self.write(move |db| db.execute("REPLACE INTO openings VALUES (?, ?, ?)", row).map(drop))
            .await
    }
}
