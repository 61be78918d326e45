//! Snapshots of pull requests.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, Transaction, params};

use super::pull_cache::PullCache;
use super::{JsonColumn, Store, TimeColumn};
use crate::blocking::blocking;
use crate::diff::Diff;
use crate::error::{Error, Result};
use crate::pull::{Discussion, Metadata, Pull, PullSnapshot, PullVersion, Target};
use crate::text;

/// How current the stored copy of a listed pull request is.
pub struct ListedVersion {
    pub version: PullVersion,
    /// When GitHub had last changed the pull request, according to the stored copy.
    pub updated_at: Timestamp,
    pub title: String,
    pub base_ref: String,
    /// The number of the pull request that it is stacked on.
    pub parent_number: Option<u32>,
    base_sha: String,
    is_diff_whole: bool,
}

impl ListedVersion {
    /// Whether the stored diff is whole, and is that of a pull request as the list has it.
    pub fn has_the_diff_of(&self, listed: &Metadata) -> bool {
        self.is_diff_whole
            && self.version.head_sha == listed.head_sha
            && self.base_sha == listed.base_sha
    }
}

impl Store {
    pub async fn fetched_at(&self, target: &Target) -> Result<Option<Timestamp>> {
        let key = target.key();
        self.read(move |db| Ok(revision(db, &key)?.map(|(_, fetched_at)| fetched_at))).await
    }

    pub async fn pull(&self, target: &Target) -> Result<Option<PullSnapshot>> {
        let key = target.key();
        let pull_cache = self.pull_cache.clone();
        self.read(move |db| {
            let Some((revision, fetched_at)) = revision(db, &key)? else { return Ok(None) };
            let sql = "SELECT head_sha, digest, diff_id, terms, diff_gap, metadata, commits, discussion, fetched_at FROM pulls WHERE target = ?";
            let mut found = match pull_cache.snapshot(&key, &revision) {
                Some(found) => found,
                None => db.query_row(sql, [&key], |row| snapshot(db, row, &pull_cache))?,
            };
            if found.pull.fetched_at.as_microsecond() != fetched_at.as_microsecond() {
                Arc::make_mut(&mut found.pull).fetched_at = fetched_at;
            }
            pull_cache.offer(&key, revision, &found);
            Ok(Some(found))
        })
        .await
    }

    /// Keeps the pull request in memory from its next use on, in place of the one that was opened
    /// longest ago.
    pub fn keep_cached(&self, target: &Target) {
        self.pull_cache.hold(target.key());
    }

    /// The target keys of the pull requests that are cached in memory.
    pub fn cached_targets(&self) -> Vec<String> {
        self.pull_cache.targets()
    }

    /// The pull request without its diff, which is what makes it slow to load.
    pub async fn metadata_and_discussion(
        &self,
        target: &Target,
    ) -> Result<Option<(Metadata, Discussion)>> {
        let key = target.key();
        let sql = "SELECT metadata, discussion FROM pulls WHERE target = ?";
        let both = |row: &Row<'_>| {
            Ok((row.get::<_, JsonColumn<_>>(0)?.0, row.get::<_, JsonColumn<_>>(1)?.0))
        };
        self.read(move |db| db.query_row(sql, [key], both).optional()).await
    }

    pub async fn version(&self, target: &Target) -> Result<Option<PullVersion>> {
        let key = target.key();
        self.read(move |db| stored_version(db, &key)).await
    }

    /// The key and the title of every stored pull request, the last fetched first.
    pub async fn titles(&self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT target, metadata ->> 'title' FROM pulls ORDER BY fetched_at DESC";
        self.read(move |db| {
            db.prepare(sql)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        })
        .await
    }

    /// The keys of the stored, open pull requests from a branch of this name that is not a stranger's.
    pub async fn pulls_from_branch(&self, branch: String) -> Result<Vec<String>> {
        let sql = "SELECT target FROM pulls WHERE metadata ->> 'head_ref' = ? AND metadata ->> 'state' = 'open'
                   AND (metadata ->> 'mine' OR NOT metadata ->> 'from_fork') ORDER BY fetched_at DESC";
        self.read(move |db| {
            db.prepare_cached(sql)?.query_map([branch], |row| row.get(0))?.collect()
        })
        .await
    }

    /// The stored version of every listed pull request, keyed by target key.
    pub async fn listed_versions(&self) -> Result<HashMap<String, ListedVersion>> {
        let sql = "SELECT head_sha, digest, diff_id, terms, updated_at, diff_gap IS NULL, target,
                   metadata ->> 'title', metadata ->> 'base_ref', metadata ->> 'base_sha',
                   metadata ->> 'parent_number' FROM pulls
                   WHERE target IN (SELECT target FROM list_rows)";
        let entry = |row: &Row<'_>| {
            Ok((
                row.get(6)?,
                ListedVersion {
                    version: version(row)?,
                    updated_at: row.get::<_, TimeColumn>(4)?.0,
                    is_diff_whole: row.get(5)?,
                    title: row.get(7)?,
                    base_ref: row.get(8)?,
                    base_sha: row.get(9)?,
                    parent_number: row.get(10)?,
                },
            ))
        };
        self.read(move |db| db.prepare(sql)?.query_map([], entry)?.collect()).await
    }

    /// Stores a snapshot, unless another process has stored a later fetch meanwhile.
    pub async fn save_pull(&self, target: &Target, snapshot: PullSnapshot) -> Result<()> {
        let key = target.key();
        let pull_cache = self.pull_cache.clone();
        // Serialize outside the transaction, which a draft may be waiting for.
        let to_serialize = snapshot.clone();
        let SerializedPull { metadata, commits, discussion, revision: new_revision } =
            blocking(move || SerializedPull::of(&to_serialize)).await?.map_err(Error::internal)?;
        self.write(move |db| {
            let PullSnapshot { pull, version } = &snapshot;
            let stored = revision(db, &key)?;
            let before = stored_version(db, &key)?;
            // A stored time in the future comes from a clock that was since set back.
            if stored
                .as_ref()
                .is_some_and(|(_, at)| *at > pull.fetched_at && *at <= Timestamp::now())
            {
                return Ok(());
            }
            if stored.is_some_and(|(revision, _)| revision == new_revision) {
                db.execute(
                    "UPDATE pulls SET fetched_at = ? WHERE target = ?",
                    (TimeColumn(pull.fetched_at), &key),
                )?;
            } else {
                let PullVersion { head_sha, digest, diff_id, terms } = version;
                let updated_at = TimeColumn(pull.metadata.updated_at);
                let fetched_at = TimeColumn(pull.fetched_at);
                let row = params![
                    key,
                    head_sha,
                    digest,
                    diff_id,
                    terms,
                    updated_at,
                    fetched_at,
                    new_revision,
                    pull.diff.gap,
                    metadata,
                    commits,
                    discussion
                ];
                db.execute("REPLACE INTO pulls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
                save_diff(db, diff_id, &pull.diff)?;
                if before.is_some_and(|before| {
                    before.head_sha != *head_sha || before.diff_id != *diff_id
                }) {
                    drop_unused(db)?;
                }
            }
            pull_cache.offer(&key, new_revision, &snapshot);
            Ok(())
        })
        .await
    }
}

/// A pull request's revision, which is a digest of all that is stored of it, and when it was last
/// fetched.
fn revision(db: &Transaction<'_>, key: &str) -> rusqlite::Result<Option<(String, Timestamp)>> {
    let mut query = db.prepare_cached("SELECT revision, fetched_at FROM pulls WHERE target = ?")?;
    query.query_row([key], |row| Ok((row.get(0)?, row.get::<_, TimeColumn>(1)?.0))).optional()
}

/// Reads a `PullVersion` from the first four columns of a row.
pub(super) fn version(row: &Row<'_>) -> rusqlite::Result<PullVersion> {
    Ok(PullVersion {
        head_sha: row.get(0)?,
        digest: row.get(1)?,
        diff_id: row.get(2)?,
        terms: row.get(3)?,
    })
}

pub(super) fn stored_version(
    db: &Transaction<'_>,
    key: &str,
) -> rusqlite::Result<Option<PullVersion>> {
    db.prepare_cached("SELECT head_sha, digest, diff_id, terms FROM pulls WHERE target = ?")?
        .query_row([key], version)
        .optional()
}

fn snapshot(
    db: &Transaction<'_>,
    row: &Row<'_>,
    pull_cache: &PullCache,
) -> rusqlite::Result<PullSnapshot> {
    let version = version(row)?;
    let pull = Pull {
        diff: load_diff(db, &version.diff_id, row.get(4)?, pull_cache)?,
        metadata: row.get::<_, JsonColumn<_>>(5)?.0,
        commits: row.get::<_, JsonColumn<_>>(6)?.0,
        discussion: row.get::<_, JsonColumn<_>>(7)?.0,
        fetched_at: row.get::<_, TimeColumn>(8)?.0,
    };
    Ok(PullSnapshot { pull: Arc::new(pull), version })
}

pub(super) fn save_diff(db: &Transaction<'_>, id: &str, diff: &Diff) -> rusqlite::Result<()> {
    if db.prepare_cached("SELECT 1 FROM diff_files WHERE diff_id = ?")?.exists([id])? {
        return Ok(());
    }
    let mut insert = db.prepare_cached("INSERT INTO diff_files VALUES (?, ?, ?)")?;
    for (position, file) in diff.files.iter().enumerate() {
        insert.execute((id, position, JsonColumn(file)))?;
    }
    Ok(())
}

/// Drops the diffs and whole files that nothing refers to any more.
pub(super) fn drop_unused(db: &Transaction<'_>) -> rusqlite::Result<()> {
    db.execute_batch(
        "DELETE FROM diff_files WHERE diff_id IN (SELECT diff_id FROM diff_files EXCEPT SELECT diff_id FROM pulls
             EXCEPT SELECT diff_id FROM readings EXCEPT SELECT diff_id FROM drafts
             EXCEPT SELECT diff_id FROM partial_diffs);
         DELETE FROM head_files WHERE (target, head_sha) NOT IN
             (SELECT target, head_sha FROM pulls UNION SELECT target, head_sha FROM readings
              UNION SELECT target, head_sha FROM partial_diffs)",
    )
}

pub(super) fn load_diff(
    db: &Transaction<'_>,
    id: &str,
    gap: Option<String>,
    pull_cache: &PullCache,
) -> rusqlite::Result<Arc<Diff>> {
    if let Some(diff) = pull_cache.diff(id, gap.as_deref()) {
        return Ok(diff);
    }
    let mut files =
        db.prepare_cached("SELECT file FROM diff_files WHERE diff_id = ? ORDER BY position")?;
    let files = files.query_map([id], |row| row.get(0).map(|JsonColumn(file)| file))?;
    Ok(Arc::new(Diff::new(files.collect::<Result<_, _>>()?, gap)))
}

/// The JSON columns of a pull request's row, and the digest that changes with any of them.
struct SerializedPull {
    metadata: String,
    commits: String,
    discussion: String,
    revision: String,
}

impl SerializedPull {
    fn of(PullSnapshot { pull, version }: &PullSnapshot) -> serde_json::Result<Self> {
        let metadata = serde_json::to_string(&pull.metadata)?;
        let commits = serde_json::to_string(&pull.commits)?;
        let discussion = serde_json::to_string(&pull.discussion)?;
        let all = format!("{}{:?}{metadata}{commits}{discussion}", version.diff_id, pull.diff.gap);
        Ok(Self { metadata, commits, discussion, revision: text::digest(all, 32) })
    }
}
