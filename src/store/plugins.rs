//! The last result of each plugin on each pull request.

use std::collections::HashMap;

use rusqlite::Row;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{JsonColumn, Store};
use crate::error::Result;
use crate::pull::{PullVersion, Target};

impl Store {
    /// The plugins' results for this head and diff, keyed by plugin name.
    pub async fn plugin_results<T>(
        &self,
        target: &Target,
        version: &PullVersion,
    ) -> Result<HashMap<String, T>>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let params = (target.key(), version.head_sha.clone(), version.diff_id.clone());
        let sql = "SELECT plugin, content FROM plugin_results WHERE target = ? AND head_sha = ? AND diff_id = ?";
        let entry = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, JsonColumn<T>>(1)?.0));
        self.read(move |db| db.prepare_cached(sql)?.query_map(params, entry)?.collect()).await
    }

    pub async fn save_plugin_result<T>(
        &self,
        target: &Target,
        plugin: &str,
        covers: &PullVersion,
        result: T,
    ) -> Result<()>
    where
        T: Serialize + Send + 'static,
    {
        let row = (
            target.key(),
            plugin.to_owned(),
            covers.head_sha.clone(),
            covers.diff_id.clone(),
            JsonColumn(result),
        );
        self.write(move |db| {
            db.execute("REPLACE INTO plugin_results VALUES (?, ?, ?, ?, ?)", row).map(drop)
        })
        .await
    }
}
