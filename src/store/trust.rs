//! Whose code the user trusts. A subject is the key of a target, or of an author on one server.

use rusqlite::OptionalExtension;

use super::Store;
use crate::error::Result;

impl Store {
    pub async fn trust(&self, subject: String) -> Result<Option<bool>> {
        self.read(move |db| {
            db.query_row("SELECT trusted FROM trust WHERE subject = ?", [subject], |row| row.get(0))
                .optional()
        })
        .await
    }

    pub async fn set_trust(&self, subject: String, trusted: bool) -> Result<()> {
        self.write(move |db| {
            db.execute("REPLACE INTO trust VALUES (?, ?)", (subject, trusted)).map(drop)
        })
        .await
    }
}
