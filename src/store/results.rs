//! What AI runs produced, and how the last one failed.

use std::collections::HashMap;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pulls::{stored_version, version};
use super::{JsonColumn, Store, TimeColumn};
use crate::error::Result;
use crate::pull::{PullVersion, Target};

/// How many results are kept for each pull request and feature. Older ones serve when a change is
/// undone.
const RESULTS_KEPT: usize = 5;

/// A result without its content.
#[derive(Debug, Clone, PartialEq)]
pub struct ResultSummary {
    pub covers: PullVersion,
    pub quality: ResultQuality,
    pub text: String,
}

/// The result of one run of a feature.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredResult {
    pub brief: ResultSummary,
    pub updated_at: Timestamp,
    pub content: Value,
}

/// How complete a result is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResultQuality {
    Whole,
    /// The model was unavailable or unreadable.
    Partial,
    InsufficientInput,
}

/// Why a run failed, and the version of the pull request that it ran on.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredRunFailure {
    pub covers: PullVersion,
    pub message: String,
}

/// Everything that is stored of one feature on one pull request, read at one moment.
#[derive(Debug, Clone, Default)]
pub struct FeatureHistory {
    /// The pull request's own version.
    pub current: Option<PullVersion>,
    pub fetched_at: Option<Timestamp>,
    /// The stored results, newest first.
    pub results: Vec<StoredResult>,
    /// The failure of the last run, if it failed.
    pub failure: Option<StoredRunFailure>,
}

impl ResultSummary {
    pub fn is_whole(&self) -> bool {
        self.quality == ResultQuality::Whole
    }
}

impl Store {
    pub async fn feature_history(
        &self,
        target: &Target,
        feature: &'static str,
    ) -> Result<FeatureHistory> {
        let key = target.key();
        let results_sql = "SELECT head_sha, digest, diff_id, terms, quality, brief, updated_at, content FROM AIResults
                       WHERE target = ? AND feature = ? ORDER BY rowid DESC";
        let result = |row: &Row<'_>| {
            Ok(StoredResult {
                brief: brief(row)?,
                updated_at: row.get::<_, TimeColumn>(6)?.0,
                content: row.get::<_, JsonColumn<_>>(7)?.0,
            })
        };
        let failure_sql = "SELECT head_sha, digest, diff_id, terms, message FROM ai_failures WHERE target = ? AND feature = ?";
        let failure =
            |row: &Row<'_>| Ok(StoredRunFailure { covers: version(row)?, message: row.get(4)? });
        self.read(move |db| {
            Ok(FeatureHistory {
                current: stored_version(db, &key)?,
                fetched_at: db
                    .prepare_cached("SELECT fetched_at FROM pulls WHERE target = ?")?
                    .query_row([&key], |row| row.get(0).map(|TimeColumn(at)| at))
                    .optional()?,
                results: db
                    .prepare_cached(results_sql)?
                    .query_map((&key, feature), result)?
                    .collect::<Result<_, _>>()?,
                failure: db
                    .prepare_cached(failure_sql)?
                    .query_row((&key, feature), failure)
                    .optional()?,
            })
        })
        .await
    }

    /// The result summaries of every listed pull request, newest first, keyed by target key and
    /// feature.
    pub async fn listed_briefs(&self) -> Result<HashMap<(String, String), Vec<ResultSummary>>> {
        let sql = "SELECT head_sha, digest, diff_id, terms, quality, brief, target, feature FROM AIResults
                   WHERE target IN (SELECT target FROM list_rows) ORDER BY rowid DESC";
        self.read(move |db| {
            let mut briefs: HashMap<_, Vec<ResultSummary>> = HashMap::new();
            for row in db
                .prepare(sql)?
                .query_map([], |row| Ok(((row.get(6)?, row.get(7)?), brief(row)?)))?
            {
                let (key, brief) = row?;
                briefs.entry(key).or_default().push(brief);
            }
            Ok(briefs)
        })
        .await
    }

    pub async fn save_result(
        &self,
        target: &Target,
        feature: &'static str,
        result: StoredResult,
    ) -> Result<()> {
        let key = target.key();
        self.write(move |db| {
            let StoredResult {
                brief: ResultSummary { covers, quality, text },
                updated_at,
                content,
            } = result;
            db.execute(
                "REPLACE INTO AIResults VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    key,
                    feature,
                    covers.head_sha,
                    covers.digest,
                    covers.diff_id,
                    covers.terms,
                    JsonColumn(quality),
                    text,
                    TimeColumn(updated_at),
                    JsonColumn(content)
                ],
            )?;
            db.execute(
                "DELETE FROM AIResults WHERE rowid IN (SELECT rowid FROM AIResults
                 WHERE target = ? AND feature = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                (&key, feature, RESULTS_KEPT),
            )?;
            db.execute("DELETE FROM ai_failures WHERE target = ? AND feature = ?", (&key, feature))
                .map(drop)
        })
        .await
    }

    pub async fn remove_result(
        &self,
        target: &Target,
        feature: &'static str,
        covers: PullVersion,
    ) -> Result<()> {
        let sql = "DELETE FROM AIResults WHERE (target, feature, head_sha, digest, terms) = (?, ?, ?, ?, ?)";
        let row = (target.key(), feature, covers.head_sha, covers.digest, covers.terms);
        self.write(move |db| db.execute(sql, row).map(drop)).await
    }

    /// Keeps a result as a stale one, by giving it terms that no request has.
    pub async fn outdate_result(
        &self,
        target: &Target,
        feature: &'static str,
        covers: PullVersion,
    ) -> Result<()> {
        let sql = "UPDATE OR REPLACE AIResults SET terms = 'outdated'
                   WHERE (target, feature, head_sha, digest, terms) = (?, ?, ?, ?, ?)";
        let row = (target.key(), feature, covers.head_sha, covers.digest, covers.terms);
        self.write(move |db| db.execute(sql, row).map(drop)).await
    }

    /// Updates the summary text of a result, which can change with no run. Returns whether it
    /// changed.
    pub async fn save_brief(
        &self,
        target: &Target,
        feature: &'static str,
        brief: ResultSummary,
    ) -> Result<bool> {
        let ResultSummary { covers, text, .. } = brief;
        let sql = "UPDATE AIResults SET brief = ?1 WHERE brief <> ?1 AND (target, feature, head_sha, digest, terms) = (?2, ?3, ?4, ?5, ?6)";
        let row = (text, target.key(), feature, covers.head_sha, covers.digest, covers.terms);
        self.write(move |db| db.execute(sql, row).map(|changed| changed > 0)).await
    }

    pub async fn save_failure(
        &self,
        target: &Target,
        feature: &'static str,
        failure: StoredRunFailure,
    ) -> Result<()> {
        let StoredRunFailure { covers, message } = failure;
        let row = (
            target.key(),
            feature,
            covers.head_sha,
            covers.digest,
            covers.diff_id,
            covers.terms,
            message,
        );
        self.write(move |db| {
            db.execute("REPLACE INTO ai_failures VALUES (?, ?, ?, ?, ?, ?, ?)", row).map(drop)
        })
        .await
    }
}

fn brief(row: &Row<'_>) -> rusqlite::Result<ResultSummary> {
    Ok(ResultSummary {
        covers: version(row)?,
        quality: row.get::<_, JsonColumn<_>>(4)?.0,
        text: row.get(5)?,
    })
}
