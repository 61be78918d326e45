//! The outbox. Each step is on disk before it is taken, so that a crash cannot repeat it.

use jiff::Timestamp;
use rusqlite::{Row, ToSql, Transaction};

use super::drafts::{drafts, keep_as_feedback};
use super::{JsonColumn, Store, TimeColumn};
use crate::error::Result;
use crate::pull::{DeliveryState, Draft, GithubWrite, OutgoingWrite, Target, WriteBasis};

/// How many sent reviews, and how many other sent writes, are kept for each pull request. They let
/// a repeated request be recognised, and a client that waited learn what another process has sent.
const SENT_KEPT: usize = 5;

impl Store {
    /// The items that are waiting or were stopped, of every pull request, oldest first.
    pub async fn unsent(&self) -> Result<Vec<OutgoingWrite>> {
        let mut items = self.items("state <> ?", JsonColumn(DeliveryState::Sent)).await?;
        items.retain(|item| item.state != DeliveryState::Leftover);
        Ok(items)
    }

    /// The reviews that were last sent, of every pull request, oldest first.
    pub async fn sent_reviews(&self) -> Result<Vec<OutgoingWrite>> {
        self.items("state = ? AND write -> 'review' IS NOT NULL", JsonColumn(DeliveryState::Sent))
            .await
    }

    /// All items of one pull request, oldest first.
    pub async fn outbox_of(&self, target: &Target) -> Result<Vec<OutgoingWrite>> {
        self.items("target = ?", target.key()).await
    }

    async fn items(
        &self,
        condition: &str,
        value: impl ToSql + Send + 'static,
    ) -> Result<Vec<OutgoingWrite>> {
        let sql = format!("SELECT * FROM outbox WHERE {condition} ORDER BY id");
        self.read(move |db| db.prepare_cached(&sql)?.query_map([value], outgoing)?.collect()).await
    }

    /// Queues a write. A review takes the drafts in `taken` and the summary with it. `None` if one
    /// of those drafts has been changed, removed or queued meanwhile.
    pub async fn enqueue(
        &self,
        target: &Target,
        write: GithubWrite,
        basis: WriteBasis,
        taken: Vec<Draft>,
    ) -> Result<Option<OutgoingWrite>> {
        let key = target.key();
        self.write_durably(move |db| {
            let stored = drafts(db, &key)?;
            let is_unchanged = |draft: &Draft| {
                stored.iter().any(|current| {
                    current.id == draft.id && current.body == draft.body && current.queued_in.is_none()
                })
            };
            if !taken.iter().all(is_unchanged) {
                return Ok(None);
            }
            let sql = "INSERT INTO outbox (target, state, message, write, basis, created_at) VALUES (?, ?, '', ?, ?, ?) RETURNING *";
            let row = (
                &key,
                JsonColumn(DeliveryState::Queued),
                JsonColumn(&write),
                JsonColumn(&basis),
                TimeColumn(Timestamp::now()),
            );
            let item = db.query_row(sql, row, outgoing)?;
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
    pub async fn save_outgoing(&self, item: &OutgoingWrite) -> Result<()> {
        let item = item.clone();
        self.write_durably(move |db| save(db, &item)).await
    }

    /// Adds a [`DeliveryState::Leftover`] copy of a review. The copy has no summary, since the
    /// original gives that back to the user.
    pub async fn keep_as_leftover(&self, item: &OutgoingWrite) -> Result<()> {
        let id = item.id;
        let sql = "INSERT INTO outbox (target, state, message, write, basis, may_land_until, created_at)
            SELECT target, ?, '', json_set(write, '$.review.body', ''), basis, may_land_until, created_at
            FROM outbox WHERE id = ?";
        self.write_durably(move |db| {
            db.execute(sql, (JsonColumn(DeliveryState::Leftover), id)).map(drop)
        })
        .await
    }

    /// Queues a leftover to be withdrawn. It takes back its unchanged drafts, so that they are
    /// removed if the user has submitted them in the browser.
    pub async fn withdraw_leftover(&self, leftover: OutgoingWrite) -> Result<()> {
        let item = OutgoingWrite { state: DeliveryState::Withdrawing, ..leftover };
        self.write_durably(move |db| {
            let GithubWrite::Review(review) = &item.write else { return Ok(()) };
            let sql =
                "UPDATE drafts SET queued_in = ? WHERE id = ? AND body = ? AND queued_in IS NULL";
            for note in review.plan.iter().flat_map(|plan| &plan.notes) {
                db.execute(sql, (item.id, note.draft, &note.body))?;
            }
            save(db, &item)
        })
        .await
    }

    /// Stores an item's final state. Its drafts in `delivered` are removed, and the rest become
    /// drafts again.
    pub async fn settle(&self, item: &OutgoingWrite, delivered: Vec<i64>) -> Result<()> {
        let item = item.clone();
        self.write_durably(move |db| {
            for draft in delivered {
                db.execute("DELETE FROM drafts WHERE id = ? AND queued_in = ?", [draft, item.id])?;
            }
            db.execute("UPDATE drafts SET queued_in = NULL WHERE queued_in = ?", [item.id])?;
            let is_review = matches!(item.write, GithubWrite::Review(_));
            match item.state {
                DeliveryState::Sent if item.is_shown() => {
                    let sql = "DELETE FROM outbox WHERE id IN (SELECT id FROM outbox
                        WHERE target = ? AND state = ? AND (write -> 'review' IS NOT NULL) = ?
                        ORDER BY id DESC LIMIT -1 OFFSET ?)";
                    db.execute(
                        sql,
                        (&item.target, JsonColumn(DeliveryState::Sent), is_review, SENT_KEPT),
                    )?;
                    return save(db, &item);
                }
                DeliveryState::Sent => {}
                _ if item.write.is_users_review() => {
                    keep_as_feedback(db, &item.target, item.write.body())?
                }
                _ => {}
            }
            if item.state == DeliveryState::Stopped { save(db, &item) } else { remove(db, item.id) }
        })
        .await
    }

    pub async fn remove_outgoing(&self, id: i64) -> Result<()> {
        self.write(move |db| remove(db, id)).await
    }
}

fn outgoing(row: &Row<'_>) -> rusqlite::Result<OutgoingWrite> {
    Ok(OutgoingWrite {
        id: row.get("id")?,
        target: row.get("target")?,
        state: row.get::<_, JsonColumn<_>>("state")?.0,
        message: row.get("message")?,
        refusal: row.get("refusal")?,
        write: row.get::<_, JsonColumn<_>>("write")?.0,
        basis: row.get::<_, Option<_>>("basis")?.map(|JsonColumn(basis)| basis),
        may_land_until: row.get::<_, Option<_>>("may_land_until")?.map(|TimeColumn(until)| until),
        created_at: row.get::<_, TimeColumn>("created_at")?.0,
    })
}

fn save(db: &Transaction<'_>, item: &OutgoingWrite) -> rusqlite::Result<()> {
    let sql = "UPDATE outbox SET state = ?, message = ?, write = ?, refusal = ?, may_land_until = ?
               WHERE id = ?";
    let may_land_until = item.may_land_until.map(TimeColumn);
    let row = (
        JsonColumn(item.state),
        &item.message,
        JsonColumn(&item.write),
        &item.refusal,
        may_land_until,
        item.id,
    );
    db.execute(sql, row).map(drop)
}

fn remove(db: &Transaction<'_>, id: i64) -> rusqlite::Result<()> {
    db.execute("DELETE FROM outbox WHERE id = ?", [id]).map(drop)
}
