//! The rows of the review list.

use rusqlite::{Row, Transaction};

use super::{JsonColumn, Store};
use crate::error::Result;
use crate::pull::PullSummary;
use crate::text;

#[derive(Debug, Clone, PartialEq)]
pub struct ListRow {
    /// The id of the workflow that found it.
    pub workflow: String,
    pub section: String,
    /// The target's key.
    pub target: String,
    pub summary: PullSummary,
}

impl Store {
    pub async fn list(&self) -> Result<Vec<ListRow>> {
        self.read(rows).await
    }

    /// Changes with anything stored that the list shows, and reads none of the long columns.
    pub async fn list_stamp(&self) -> Result<String> {
        let sql = "SELECT json_array((SELECT group_concat(value) FROM settings WHERE name IN ('list_saves', 'visit_saves', 'last_round_id')),
            (SELECT group_concat(revision) FROM pulls), (SELECT group_concat(target) FROM drafts),
            (SELECT group_concat(updated_at || brief) FROM AIResults))";
        self.read(move |db| db.prepare_cached(sql)?.query_row([], |row| row.get::<_, String>(0)))
            .await
            .map(|inputs| text::digest(inputs, 32))
    }

    /// Returns whether anything changed. If not, nothing is written.
    pub async fn save_list(&self, new: Vec<ListRow>) -> Result<bool> {
        self.write(move |db| replace_rows(db, &new)).await
    }

    /// Changes the rows in one transaction, so that a sync which ends meanwhile is not undone.
    pub async fn revise_list(
        &self,
        revise: impl FnOnce(&mut Vec<ListRow>) + Send + 'static,
    ) -> Result<()> {
        self.write(move |db| {
            let mut revised = rows(db)?;
            revise(&mut revised);
            replace_rows(db, &revised)?;
            Ok(())
        })
        .await
    }
}

fn replace_rows(db: &Transaction<'_>, new: &[ListRow]) -> rusqlite::Result<bool> {
    if rows(db)? == new {
        return Ok(false);
    }
    db.execute_batch(
        "DELETE FROM list_rows;
        INSERT INTO settings VALUES ('list_saves', '1') ON CONFLICT DO UPDATE SET value = value + 1",
    )?;
    let mut insert = db.prepare("INSERT INTO list_rows VALUES (?, ?, ?, ?, ?)")?;
    for (position, row) in new.iter().enumerate() {
        insert.execute((
            position,
            &row.workflow,
            &row.section,
            &row.target,
            JsonColumn(&row.summary),
        ))?;
    }
    Ok(true)
}

fn rows(db: &Transaction<'_>) -> rusqlite::Result<Vec<ListRow>> {
    let read = |row: &Row<'_>| {
        Ok(ListRow {
            workflow: row.get(0)?,
            section: row.get(1)?,
            target: row.get(2)?,
            summary: row.get::<_, JsonColumn<_>>(3)?.0,
        })
    };
    db.prepare("SELECT workflow, section, target, summary FROM list_rows ORDER BY position")?
        .query_map([], read)?
        .collect()
}
