//! Values that are read and changed whole, each kept as JSON under a kind and a subject.

use rusqlite::{OptionalExtension, Transaction};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{JsonColumn, Store};
use crate::error::Result;

/// A value that is stored whole as JSON. One that was never stored reads as its default.
pub trait StoredDocument: Serialize + DeserializeOwned + Default + Send + 'static {
    const KIND: &'static str;
}

impl Store {
    pub async fn document<T: StoredDocument>(&self, subject: String) -> Result<T> {
        self.read(move |db| load(db, &subject)).await
    }

    /// Reads, changes and stores a document in one transaction, whatever other processes do.
    pub async fn change<T: StoredDocument, R: Send + 'static>(
        &self,
        subject: String,
        change: impl FnOnce(&mut T) -> R + Send + 'static,
    ) -> Result<R> {
        self.write_durably(move |db| {
            let mut document = load(db, &subject)?;
            let outcome = change(&mut document);
            save(db, &subject, &document)?;
            Ok(outcome)
        })
        .await
    }

    /// Stores a document that can be fetched again.
    pub async fn keep_document<T: StoredDocument>(
        &self,
        subject: String,
        document: T,
    ) -> Result<()> {
        self.write(move |db| save(db, &subject, &document)).await
    }
}

pub(super) fn save<T: StoredDocument>(
    db: &Transaction<'_>,
    subject: &str,
    document: &T,
) -> rusqlite::Result<()> {
    let sql = "INSERT INTO documents VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET content = ?3 WHERE content <> ?3";
    db.execute(sql, (T::KIND, subject, JsonColumn(document))).map(drop)
}

pub(super) fn load<T: StoredDocument>(db: &Transaction<'_>, subject: &str) -> rusqlite::Result<T> {
    let mut query =
        db.prepare_cached("SELECT content FROM documents WHERE kind = ? AND subject = ?")?;
    let found =
        query.query_row((T::KIND, subject), |row| row.get(0).map(|JsonColumn(value)| value));
    found.optional().map(Option::unwrap_or_default)
}
