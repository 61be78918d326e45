//! Drafts and the review's summary. Each write is on disk before it returns.

use std::collections::HashMap;

use rusqlite::{OptionalExtension, Row, Transaction};

use super::{JsonColumn, Store};
use crate::error::Result;
use crate::pull::draft::ensure_is_as_read;
use crate::pull::{Draft, DraftSubject, Target};

impl Store {
    /// The drafts on a pull request, oldest first.
    pub async fn drafts(&self, target: &Target) -> Result<Vec<Draft>> {
        let key = target.key();
        self.read(move |db| drafts(db, &key)).await
    }

    /// The number of drafts on each pull request, keyed by target key.
    pub async fn draft_counts(&self) -> Result<HashMap<String, usize>> {
        let sql = "SELECT target, count(*) FROM drafts GROUP BY target";
        self.read(move |db| {
            db.prepare_cached(sql)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        })
        .await
    }

    pub async fn add_draft(
        &self,
        target: &Target,
        subject: DraftSubject,
        body: String,
    ) -> Result<Draft> {
        let key = target.key();
        self.write_durably(move |db| {
            db.execute(
                "INSERT INTO drafts (target, diff_id, subject, body) VALUES (?, ?, ?, ?)",
                (key, diff_id(&subject), JsonColumn(&subject), &body),
            )?;
            Ok(Draft { id: db.last_insert_rowid(), body, subject, queued_in: None })
        })
        .await
    }

    /// Changes a draft's subject, body or both. `None` if the draft is gone or queued.
    pub async fn edit_draft(
        &self,
        id: i64,
        subject: Option<DraftSubject>,
        body: Option<String>,
    ) -> Result<Option<Draft>> {
        let sql = "UPDATE drafts SET body = coalesce(?2, body), subject = coalesce(?3, subject), diff_id = iif(?3 IS NULL, diff_id, ?4)
                   WHERE id = ?1 AND queued_in IS NULL RETURNING id, body, subject, queued_in";
        self.write_durably(move |db| {
            db.query_row(
                sql,
                (id, body, subject.as_ref().map(JsonColumn), subject.as_ref().and_then(diff_id)),
                draft,
            )
            .optional()
        })
        .await
    }

    /// Gives each draft its new subject, unless the user has placed it elsewhere meanwhile.
    pub async fn move_drafts(&self, moves: Vec<(Draft, DraftSubject)>) -> Result<()> {
        let sql = "UPDATE drafts SET subject = ?, diff_id = ? WHERE id = ? AND subject = ?";
        self.write(move |db| {
            let mut update = db.prepare(sql)?;
            for (draft, to) in &moves {
                update.execute((
                    JsonColumn(to),
                    diff_id(to),
                    draft.id,
                    JsonColumn(&draft.subject),
                ))?;
            }
            Ok(())
        })
        .await
    }

    /// Removes the draft `id`, or with `None` all drafts, except queued ones. Returns the ids of
    /// the removed drafts.
    pub async fn remove_drafts(&self, target: &Target, id: Option<i64>) -> Result<Vec<i64>> {
        let params = (target.key(), id);
        let sql = "DELETE FROM drafts WHERE target = ?1 AND id = coalesce(?2, id) AND queued_in IS NULL RETURNING id";
        self.write_durably(move |db| {
            db.prepare(sql)?.query_map(params, |row| row.get(0))?.collect()
        })
        .await
    }

    pub async fn feedback(&self, target: &Target) -> Result<String> {
        let key = target.key();
        self.read(move |db| feedback(db, &key)).await
    }

    /// Refuses if that would lose another summary than the one that was `read`.
    pub async fn replace_feedback(
        &self,
        target: &Target,
        body: String,
        read: Option<String>,
    ) -> Result<()> {
        let key = target.key();
        self.write_durably(move |db| {
            let current = feedback(db, &key)?;
            let read = read.filter(|_| !current.is_empty());
            if let Some(Err(refusal)) = read.map(|read| ensure_is_as_read(&current, &read, &body)) {
                return Ok(Err(refusal));
            }
            set_feedback(db, &key, &body).map(Ok)
        })
        .await?
    }

    /// Makes `body` the summary, above any other text that is there.
    pub async fn keep_as_feedback(&self, target: &Target, body: String) -> Result<()> {
        let key = target.key();
        self.write_durably(move |db| keep_as_feedback(db, &key, &body)).await
    }
}

pub(super) fn drafts(db: &Transaction<'_>, key: &str) -> rusqlite::Result<Vec<Draft>> {
    db.prepare_cached(
        "SELECT id, body, subject, queued_in FROM drafts WHERE target = ? ORDER BY id",
    )?
    .query_map([key], draft)?
    .collect()
}

fn draft(row: &Row<'_>) -> rusqlite::Result<Draft> {
    Ok(Draft {
        id: row.get(0)?,
        body: row.get(1)?,
        subject: row.get::<_, JsonColumn<_>>(2)?.0,
        queued_in: row.get(3)?,
    })
}

fn diff_id(subject: &DraftSubject) -> Option<&str> {
    subject.latest_anchor().map(|anchor| anchor.diff_id.as_str())
}

pub(super) fn feedback(db: &Transaction<'_>, key: &str) -> rusqlite::Result<String> {
    let body = db
        .prepare_cached("SELECT body FROM feedback WHERE target = ?")?
        .query_row([key], |row| row.get(0));
    body.optional().map(Option::unwrap_or_default)
}

pub(super) fn set_feedback(db: &Transaction<'_>, key: &str, body: &str) -> rusqlite::Result<()> {
    db.execute("REPLACE INTO feedback VALUES (?, ?)", (key, body)).map(drop)
}

pub(super) fn keep_as_feedback(
    db: &Transaction<'_>,
    key: &str,
    body: &str,
) -> rusqlite::Result<()> {
    match feedback(db, key)? {
        known if known.contains(body.trim()) => Ok(()),
        known if body.contains(known.trim()) => set_feedback(db, key, body),
        known => set_feedback(db, key, &format!("{body}\n\n{known}")),
    }
}
