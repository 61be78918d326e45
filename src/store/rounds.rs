//! The rounds of local branches. Each write is on disk before it returns.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use rusqlite::{OptionalExtension, Row, Transaction};
use serde::{Deserialize, Serialize};

use super::{JsonColumn, Store, StoredDocument, documents, drafts};
use crate::error::Result;
use crate::pull::rounds::{BranchRounds, CommentedText};
use crate::pull::{Draft, Metadata, Target};

/// Gives out ids that no other branch has, so that an id from one is refused on another.
pub struct RoundIds {
    last: u64,
}

/// What a round takes out of the reviewer's own state, and the texts that its threads need.
pub struct HandedBack {
    pub drafts: Vec<Draft>,
    /// The summary so far, as it was read. The round takes its place.
    pub feedback: String,
    /// The commented files, by their blob ids.
    pub texts: HashMap<String, String>,
}

/// The creations and renames of a repository's branches that the store has taken into account.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownBranchEvents(pub BTreeSet<String>);

/// The old and the new key of a branch's rounds, which may be the same, and of each of its targets.
pub struct WorkMove {
    pub rounds: [String; 2],
    pub targets: Vec<(String, String)>,
}

impl StoredDocument for KnownBranchEvents {
    const KIND: &'static str = "branch-events";
}

impl WorkMove {
    fn apply(&self, db: &Transaction<'_>) -> rusqlite::Result<()> {
        let [old_key, new_key] = &self.rounds;
        let former: BranchRounds = documents::load(db, old_key)?;
        if former != BranchRounds::default() {
            documents::save(db, old_key, &BranchRounds::default())?;
            let mut rounds: BranchRounds = documents::load(db, new_key)?;
            rounds.take_over(former, &self.targets);
            documents::save(db, new_key, &rounds)?;
        }
        self.targets.iter().try_for_each(|(old, new)| move_target(db, old, new))
    }
}

impl StoredDocument for BranchRounds {
    const KIND: &'static str = "rounds";
}

impl StoredDocument for CommentedText {
    const KIND: &'static str = "commented-text";
}

impl RoundIds {
    pub fn take(&mut self) -> u64 {
        self.last += 1;
        self.last
    }
}

impl Store {
    /// Changes a branch's rounds in one transaction, unless `change` fails.
    pub async fn change_rounds<R: Send + 'static>(
        &self,
        key: String,
        change: impl FnOnce(&mut BranchRounds, &mut RoundIds) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        self.write_durably(move |db| change_rounds(db, &key, change)).await?
    }

    /// Adds a round and removes the drafts that it is made of, in one transaction. Returns `None`,
    /// and does nothing, if one of those drafts or the summary has changed meanwhile.
    pub async fn hand_back<R: Send + 'static>(
        &self,
        target: &Target,
        key: String,
        handed_back: HandedBack,
        add_round: impl FnOnce(&mut BranchRounds, &mut RoundIds) -> Result<R> + Send + 'static,
    ) -> Result<Option<R>> {
        let target = target.key();
        self.write_durably(move |db| {
            let current = drafts::drafts(db, &target)?;
            let is_unchanged = |taken: &Draft| {
                current.iter().any(|draft| draft.id == taken.id && draft.body == taken.body)
            };
            if !handed_back.drafts.iter().all(is_unchanged)
                || drafts::feedback(db, &target)? != handed_back.feedback
            {
                return Ok(Ok(None));
            }
            let added = match change_rounds(db, &key, add_round)? {
                Ok(added) => added,
                Err(error) => return Ok(Err(error)),
            };
            for (blob, text) in handed_back.texts {
                documents::save(db, &blob, &CommentedText(Some(text)))?;
            }
            for draft in handed_back.drafts {
                db.execute("DELETE FROM drafts WHERE id = ?", [draft.id])?;
            }
            drafts::set_feedback(db, &target, "")?;
            Ok(Ok(Some(added)))
        })
        .await?
    }

    pub async fn move_local_work(&self, work: WorkMove) -> Result<()> {
        self.write_durably(move |db| work.apply(db)).await
    }

    /// Makes `moves` and records `events`, unless another process has done so since `known` was read.
    pub async fn move_renamed_work(
        &self,
        repository: String,
        mut known: KnownBranchEvents,
        events: Vec<String>,
        moves: Vec<WorkMove>,
    ) -> Result<()> {
        self.write_durably(move |db| {
            if known != documents::load(db, &repository)? {
                return Ok(());
            }
            moves.iter().try_for_each(|work| work.apply(db))?;
            known.0.extend(events);
            documents::save(db, &repository, &known)
        })
        .await
    }

    /// The keys of the stored targets of the repository whose git folder this is.
    pub async fn targets_in_repository(&self, folder: String) -> Result<Vec<String>> {
        let sql = "SELECT target FROM pulls WHERE target GLOB '/*' AND metadata ->> '$.local.repository' = ?";
        self.read(move |db| {
            db.prepare_cached(sql)?.query_map([folder], |row| row.get(0))?.collect()
        })
        .await
    }

    /// The rounds of every branch of the repository whose git folder this is.
    pub async fn rounds_of_repository(&self, folder: &Path) -> Result<Vec<BranchRounds>> {
        let sql =
            "SELECT content FROM documents WHERE kind = ?1 AND substr(subject, 1, length(?2)) = ?2";
        let params = (BranchRounds::KIND, folder.display().to_string());
        let content = |row: &Row<'_>| Ok(row.get::<_, JsonColumn<_>>(0)?.0);
        self.read(move |db| db.prepare_cached(sql)?.query_map(params, content)?.collect()).await
    }

    /// The keys of the stored targets that show the rounds with this key.
    pub async fn targets_with_rounds(&self, key: String) -> Result<Vec<String>> {
        let sql = "SELECT target FROM pulls WHERE target GLOB '/*'
                   AND (metadata ->> '$.local.repository') || ':' || (metadata ->> '$.local.branch') = ?";
        self.read(move |db| db.prepare_cached(sql)?.query_map([key], |row| row.get(0))?.collect())
            .await
    }

    /// The key and the metadata of each local target whose review an agent waits for, oldest first.
    pub async fn requested_work(&self) -> Result<Vec<(String, Metadata)>> {
        let sql = "SELECT target, metadata FROM documents JOIN pulls ON target = content ->> 'listed_target'
                   WHERE kind = ? ORDER BY content ->> '$.requests[#-1].id'";
        let both = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, JsonColumn<_>>(1)?.0));
        self.read(move |db| {
            db.prepare_cached(sql)?.query_map([BranchRounds::KIND], both)?.collect()
        })
        .await
    }
}

/// Moves what is stored under the target key `old` to `new`. Two summaries are joined. Of two
/// documents, the new target's stays in force and the old one's stays stored.
fn move_target(db: &Transaction<'_>, old: &str, new: &str) -> rusqlite::Result<()> {
    let moved = drafts::feedback(db, old)?;
    if !moved.is_empty() {
        let joined = format!("{}\n\n{moved}", drafts::feedback(db, new)?);
        drafts::set_feedback(db, new, joined.trim_start_matches('\n'))?;
        drafts::set_feedback(db, old, "")?;
    }
    for table in ["drafts", "marks", "readings", "AIResults"] {
        db.execute(
            &format!("UPDATE OR REPLACE {table} SET target = ?2 WHERE target = ?1"),
            [old, new],
        )?;
    }
    // A document's subject is a target's key, or some words and then that key.
    let sql = "UPDATE OR IGNORE documents SET subject = substr(subject, 1, length(subject) - length(?1)) || ?2
               WHERE subject = ?1 OR substr(subject, -length(?1) - 1) = ' ' || ?1";
    db.execute(sql, [old, new]).map(drop)
}

fn change_rounds<R>(
    db: &Transaction<'_>,
    key: &str,
    change: impl FnOnce(&mut BranchRounds, &mut RoundIds) -> Result<R>,
) -> rusqlite::Result<Result<R>> {
    let mut rounds: BranchRounds = documents::load(db, key)?;
    let sql = "SELECT value FROM settings WHERE name = 'last_round_id'";
    let last: Option<JsonColumn<u64>> = db.query_row(sql, [], |row| row.get(0)).optional()?;
    // The rounds outlast a damaged database, and the counter may not.
    let mut ids = RoundIds { last: last.map_or(0, |last| last.0).max(rounds.highest_id()) };
    let outcome = change(&mut rounds, &mut ids);
    if outcome.is_ok() {
        documents::save(db, key, &rounds)?;
        db.execute("REPLACE INTO settings VALUES ('last_round_id', ?)", [JsonColumn(ids.last)])?;
    }
    Ok(outcome)
}
