//! Removing pull requests that nobody has looked at for a long time.

use jiff::Timestamp;

use super::pulls::drop_unused;
use super::{JsonColumn, Store, TimeColumn};
use crate::error::Result;
use crate::pull::DeliveryState;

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

const TABLES: [&str; 9] = [
    "partial_diffs",
    "AIResults",
    "ai_failures",
    "plugin_results",
    "readings",
    "marks",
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
                drop_unused(db)?;
            }
            Ok(idle)
        })
        .await
    }
}
