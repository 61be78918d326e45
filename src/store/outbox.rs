//! The outbox. Each step is on disk before it is taken, so that a crash cannot repeat it.

use jiff::Timestamp;
use rusqlite::{Row, Transaction};

use super::drafts::{drafts, keep_as_feedback};
use super::{Json, Store, Time};
use crate::error::Result;
use crate::pull::{Delivery, Draft, Outgoing, Target, Write};

/// For each pull request, so that a repeated request is recognised.
const SENT_REVIEWS_KEPT: usize = 5;

impl Store {
    /// Of every pull request, oldest first.
    pub async fn outbox(&self) -> Result<Vec<Outgoing>> {
        let sql =
            "SELECT id, target, state, message, write, created_at, refusal FROM outbox ORDER BY id";
        self.read(move |db| db.prepare_cached(sql)?.query_map([], outgoing)?.collect()).await
    }

    /// Queues a write. A review takes these drafts and the summary with it.
    /// `None` if one of the drafts is no longer as given.
    pub async fn enqueue(
        &self,
        target: &Target,
        write: Write,
        taken: Vec<Draft>,
    ) -> Result<Option<Outgoing>> {
        let key = target.key();
        self.write_durably(move |db| {
            let stored = drafts(db, &key)?;
            if !taken.iter().all(|draft| stored.iter().any(|now| (now.id, &now.body, now.queued_in) == (draft.id, &draft.body, None))) {
                return Ok(None);
            }
            let sql = "INSERT INTO outbox (target, state, message, write, created_at) VALUES (?, ?, '', ?, ?) RETURNING *";
            let item = db.query_row(sql, (&key, Json(Delivery::Queued), Json(&write), Time(Timestamp::now())), outgoing)?;
            for draft in taken {
                db.execute("UPDATE drafts SET queued_in = ? WHERE id = ?", (item.id, draft.id))?;
            }
            if write.is_users_review() {
                db.execute("DELETE FROM feedback WHERE target = ?", [&key])?;
            }
            Ok(Some(item))
        })
        .await
    }

    /// Stores an item that is still on its way.
    pub async fn save_outgoing(&self, item: &Outgoing) -> Result<()> {
        let item = item.clone();
        self.write_durably(move |db| save(db, &item)).await
    }

    /// Stores an item's end. Of its drafts the `delivered` ones go, and the rest are drafts again.
    pub async fn settle(&self, item: &Outgoing, delivered: Vec<i64>) -> Result<()> {
        let item = item.clone();
        self.write_durably(move |db| {
            for draft in delivered {
                db.execute("DELETE FROM drafts WHERE id = ?", [draft])?;
            }
            db.execute("UPDATE drafts SET queued_in = NULL WHERE queued_in = ?", [item.id])?;
            let is_review = matches!(item.write, Write::Review(_));
            match item.state {
                Delivery::Sent if is_review => {
                    db.execute(
                        "DELETE FROM outbox WHERE id IN (SELECT id FROM outbox WHERE target = ? AND state = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                        (&item.target, Json(Delivery::Sent), SENT_REVIEWS_KEPT),
                    )?;
                    return save(db, &item);
                }
                Delivery::Sent => {}
                _ if item.write.is_users_review() => keep_as_feedback(db, &item.target, item.write.body())?,
                _ => {}
            }
            if item.state == Delivery::Stopped { save(db, &item) } else { remove(db, item.id) }
        })
        .await
    }

    pub async fn remove_outgoing(&self, id: i64) -> Result<()> {
        self.write(move |db| remove(db, id)).await
    }
}

fn outgoing(row: &Row<'_>) -> rusqlite::Result<Outgoing> {
    Ok(Outgoing {
        id: row.get(0)?,
        target: row.get(1)?,
        state: row.get::<_, Json<_>>(2)?.0,
        message: row.get(3)?,
        refusal: row.get(6)?,
        write: row.get::<_, Json<_>>(4)?.0,
        created_at: row.get::<_, Time>(5)?.0,
    })
}

fn save(db: &Transaction<'_>, item: &Outgoing) -> rusqlite::Result<()> {
    let sql = "UPDATE outbox SET state = ?, message = ?, write = ?, refusal = ? WHERE id = ?";
    db.execute(sql, (Json(item.state), &item.message, Json(&item.write), &item.refusal, item.id))
        .map(drop)
}

fn remove(db: &Transaction<'_>, id: i64) -> rusqlite::Result<()> {
    db.execute("DELETE FROM outbox WHERE id = ?", [id]).map(drop)
}
