//! Removing pull requests that nobody has looked at for a long time.

use std::collections::HashSet;

use jiff::Timestamp;
use rusqlite::Transaction;

use super::pulls::drop_unused;
use super::{JsonColumn, Store, TimeColumn};
use crate::error::Result;
use crate::pull::{DeliveryState, Target};

/// Selects the pull requests to remove. Anything that the user has written and not sent keeps the
/// whole pull request.
const SELECT_IDLE: &str = "SELECT target FROM pulls WHERE fetched_at < ?1 AND target NOT IN (
    SELECT target FROM list_rows UNION SELECT target FROM drafts UNION SELECT target FROM feedback WHERE body <> ''
    UNION SELECT target FROM outbox WHERE state <> ?2)";

/// Deletes the documents of a pull request, such as its chats and the decisions on its findings,
/// but only if it is closed or merged. Decisions are small, and matter for as long as a review
/// could bring a finding back.
const DELETE_DOCUMENTS: &str = "DELETE FROM documents WHERE subject = ?1
    AND (SELECT metadata ->> 'state' FROM pulls WHERE target = ?1) IN ('closed', 'merged')";

const TABLES: [&str; 8] = [
    "partial_diffs",
    "AIResults",
    "ai_failures",
    "plugin_results",
    "readings",
    "outbox",
    "openings",
    "pulls",
];

impl Store {
    /// Removes the idle pull requests that were last fetched before `before`, and returns their
    /// keys.
    pub async fn prune(&self, before: Timestamp) -> Result<Vec<String>> {
        self.write(move |db| {
            let idle: Vec<String> = db
                .prepare(SELECT_IDLE)?
                .query_map((TimeColumn(before), JsonColumn(DeliveryState::Sent)), |row| row.get(0))?
                .collect::<Result<_, _>>()?;
            for key in &idle {
                db.execute(DELETE_DOCUMENTS, [key])?;
                for table in TABLES {
                    db.execute(&format!("DELETE FROM {table} WHERE target = ?"), [key])?;
                }
            }
            if !idle.is_empty() {
                delete_marks(db, &idle)?;
                drop_unused(db)?;
            }
            Ok(idle)
        })
        .await
    }
}

/// Deletes the reviewed marks of the targets that were `removed`. A working tree has the same marks
/// against any base, so those stay while it is stored against one.
fn delete_marks(db: &Transaction<'_>, removed: &[String]) -> rusqlite::Result<()> {
    let marks_key = |key: &String| match Target::parse(key, Default::default(), &[]) {
        Ok(target) if target.is_local() => target.marks_key(),
        _ => key.clone(),
    };
    let stored: Vec<String> = db
        .prepare("SELECT target FROM pulls")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    let in_use: HashSet<String> = stored.iter().map(marks_key).collect();
    for key in removed.iter().map(marks_key).filter(|key| !in_use.contains(key)) {
        db.execute("DELETE FROM marks WHERE target = ?", [key])?;
    }
    Ok(())
}
