//! What the reviewer has read: the diffs that they were shown or reviewed, their marks, and whole
//! files.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, Transaction};

use super::pulls::{drop_unused, load_diff, save_diff};
use super::{Store, TimeColumn};
use crate::diff::Diff;
use crate::error::Result;
use crate::pull::{DiffVersion, Target};

const SHOWN_DIFFS_KEPT: usize = 5;

/// A working tree has a new diff at each save, so several can go by while one comment is written.
const SHOWN_DIFFS_OF_A_WORK_TREE_KEPT: usize = 30;

/// Picks one of a pull request's kept diffs. With nothing set, the one that was shown last.
#[derive(Debug, Clone, Default)]
pub struct DiffQuery {
    pub head_sha: Option<String>,
    pub diff_id: Option<String>,
    /// A review's node id.
    pub review: Option<String>,
}

impl Store {
    pub async fn seen_diff(
        &self,
        target: &Target,
        query: DiffQuery,
    ) -> Result<Option<DiffVersion>> {
        let params = (target.key(), query.head_sha, query.diff_id, query.review);
        let sql = "SELECT head_sha, base_sha, diff_id, diff_gap FROM readings
                   WHERE target = ?1 AND head_sha = coalesce(?2, head_sha) AND diff_id = coalesce(?3, diff_id)
                   AND (review = ?4 OR ?4 IS NULL AND coalesce(?2, ?3, read_at) IS NOT NULL) ORDER BY read_at DESC";
        let pull_cache = self.pull_cache.clone();
        let read_version = move |db: &Transaction<'_>, row: &Row<'_>| {
            let diff_id: String = row.get(2)?;
            let diff = load_diff(db, &diff_id, row.get(3)?, &pull_cache)?;
            Ok(DiffVersion { head_sha: row.get(0)?, base_sha: row.get(1)?, diff_id, diff })
        };
        self.read(move |db| {
            db.prepare_cached(sql)?.query_row(params, |row| read_version(db, row)).optional()
        })
        .await
    }

    /// The diff that a draft was last found in.
    pub async fn diff(&self, id: String) -> Result<Arc<Diff>> {
        let pull_cache = self.pull_cache.clone();
        self.read(move |db| load_diff(db, &id, None, &pull_cache)).await
    }

    pub async fn note_shown(&self, target: &Target, version: DiffVersion) -> Result<()> {
        let key = target.key();
        let latest = "SELECT head_sha = ?2 AND diff_id = ?3 FROM readings WHERE target = ?1 AND read_at IS NOT NULL ORDER BY read_at DESC";
        let shown = (key.clone(), version.head_sha.clone(), version.diff_id.clone());
        let is_latest = self.read(move |db| {
            db.prepare_cached(latest)?.query_row(shown, |row| row.get(0)).optional()
        });
        if is_latest.await? == Some(true) {
            return Ok(());
        }
        let kept =
            target.as_work_tree().map_or(SHOWN_DIFFS_KEPT, |_| SHOWN_DIFFS_OF_A_WORK_TREE_KEPT);
        self.write(move |db| {
            let id = insert_version(db, &key, &version)?;
            db.execute("UPDATE readings SET read_at = ? WHERE rowid = ?", (TimeColumn(Timestamp::now()), id))?;
            db.execute(
                "DELETE FROM readings WHERE review IS NULL AND rowid IN
                 (SELECT rowid FROM readings WHERE target = ? ORDER BY read_at DESC LIMIT -1 OFFSET ?)",
                (&key, kept),
            )?;
            drop_unused(db)
        })
        .await
    }

    /// Keeps the diff that GitHub says a review was of, unless we know better already.
    pub async fn note_reviewed(
        &self,
        target: &Target,
        version: DiffVersion,
        review: String,
    ) -> Result<()> {
        let key = target.key();
        self.write(move |db| {
            let is_known = db
                .prepare_cached("SELECT 1 FROM readings WHERE target = ? AND review = ?")?
                .exists((&key, &review))?;
            if is_known { Ok(()) } else { set_reviewed(db, &key, &version, &review) }
        })
        .await
    }

    /// Keeps the diff that was really read for a review, which after a force-push is not its commit's.
    pub async fn replace_reviewed(
        &self,
        target: &Target,
        version: DiffVersion,
        review: String,
    ) -> Result<()> {
        let key = target.key();
        self.write(move |db| set_reviewed(db, &key, &version, &review)).await
    }

    pub async fn marks(&self, target: &Target) -> Result<HashSet<String>> {
        let key = target.marks_key();
        self.read(move |db| marks(db, &key)).await
    }

    /// Sets or clears the marks with these keys. Returns all marks before and after.
    pub async fn set_marks(
        &self,
        target: &Target,
        keys: Vec<String>,
        marked: bool,
    ) -> Result<[HashSet<String>; 2]> {
        let target = target.marks_key();
        let sql = if marked {
            "INSERT OR IGNORE INTO marks VALUES (?, ?)"
        } else {
            "DELETE FROM marks WHERE target = ? AND key = ?"
        };
        self.write(move |db| {
            let before = marks(db, &target)?;
            for key in &keys {
                db.prepare_cached(sql)?.execute((&target, key))?;
            }
            Ok([before, marks(db, &target)?])
        })
        .await
    }

    /// The stored text of a file at `head`. The outer `None` means "not stored", the inner one "no
    /// such file".
    pub async fn head_file(
        &self,
        target: &Target,
        head: &str,
        path: &str,
    ) -> Result<Option<Option<String>>> {
        let params = (target.key(), head.to_owned(), path.to_owned());
        let sql = "SELECT text FROM head_files WHERE target = ? AND head_sha = ? AND path = ?";
        self.read(move |db| db.query_row(sql, params, |row| row.get(0)).optional()).await
    }

    pub async fn save_head_file(
        &self,
        target: &Target,
        head: &str,
        path: &str,
        text: Option<String>,
    ) -> Result<()> {
        let row = (target.key(), head.to_owned(), path.to_owned(), text);
        self.write(move |db| {
            db.execute("REPLACE INTO head_files VALUES (?, ?, ?, ?)", row).map(drop)
        })
        .await
    }
}

fn set_reviewed(
    db: &Transaction<'_>,
    key: &str,
    version: &DiffVersion,
    review: &str,
) -> rusqlite::Result<()> {
    let id = insert_version(db, key, version)?;
    db.execute(
        "UPDATE readings SET review = iif(rowid = ?, ?, NULL) WHERE target = ?",
        (id, review, key),
    )
    .map(drop)
}

/// Stores a diff version, or updates its base if it is stored already. Returns the row's id.
fn insert_version(db: &Transaction<'_>, key: &str, version: &DiffVersion) -> rusqlite::Result<i64> {
    save_diff(db, &version.diff_id, &version.diff)?;
    db.query_row(
        "INSERT INTO readings (target, head_sha, diff_id, base_sha, diff_gap) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT DO UPDATE SET base_sha = ?4 RETURNING rowid",
        (key, &version.head_sha, &version.diff_id, &version.base_sha, &version.diff.gap),
        |row| row.get(0),
    )
}

fn marks(db: &Transaction<'_>, key: &str) -> rusqlite::Result<HashSet<String>> {
    db.prepare_cached("SELECT key FROM marks WHERE target = ?")?
        .query_map([key], |row| row.get(0))?
        .collect()
}
