//! The diffs of single commits and between versions. They stay for as long as their pull request
//! does, so a line number in one never expires.

use rusqlite::{OptionalExtension, Row, Transaction, params};

use super::pulls::{load_diff, save_diff};
use super::{JsonColumn, Store};
use crate::error::{Error, Result};
use crate::pull::{DiffScope, DiffVersion, PartialDiff, Target};

impl Store {
    pub async fn partial_diff_named(
        &self,
        target: &Target,
        id: &str,
    ) -> Result<Option<PartialDiff>> {
        self.partial_diff_where("id = ?", target, id.into()).await
    }

    /// The stored diff of `scope`, unless it is worth making again.
    pub async fn partial_diff_of(
        &self,
        target: &Target,
        scope: &DiffScope,
    ) -> Result<Option<PartialDiff>> {
        let scope = serde_json::to_string(scope).map_err(Error::internal)?;
        self.partial_diff_where("scope = ? AND is_final", target, scope).await
    }

    pub async fn save_partial_diff(
        &self,
        target: &Target,
        partial: PartialDiff,
        is_final: bool,
    ) -> Result<()> {
        let key = target.key();
        self.write(move |db| {
            let PartialDiff { scope, version, caveats } = partial;
            let DiffVersion { head_sha, base_sha, diff_id: id, diff } = version;
            save_diff(db, &diff.id(), &diff)?;
            let row = params![
                key,
                id,
                JsonColumn(scope),
                head_sha,
                base_sha,
                diff.id(),
                diff.gap,
                JsonColumn(caveats),
                is_final
            ];
            db.execute("REPLACE INTO partial_diffs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
                .map(drop)
        })
        .await
    }

    async fn partial_diff_where(
        &self,
        condition: &str,
        target: &Target,
        value: String,
    ) -> Result<Option<PartialDiff>> {
        let sql = format!(
            "SELECT id, scope, head_sha, base_sha, diff_id, diff_gap, caveats FROM partial_diffs
             WHERE target = ? AND {condition}"
        );
        let params = (target.key(), value);
        let pull_cache = self.pull_cache.clone();
        let read = move |db: &Transaction<'_>, row: &Row<'_>| {
            let diff = load_diff(db, &row.get::<_, String>(4)?, row.get(5)?, &pull_cache)?;
            Ok(PartialDiff {
                scope: row.get::<_, JsonColumn<_>>(1)?.0,
                version: DiffVersion {
                    diff_id: row.get(0)?,
                    head_sha: row.get(2)?,
                    base_sha: row.get(3)?,
                    diff,
                },
                caveats: row.get::<_, JsonColumn<_>>(6)?.0,
            })
        };
        self.read(move |db| {
            db.prepare_cached(&sql)?.query_row(params, |row| read(db, row)).optional()
        })
        .await
    }
}
