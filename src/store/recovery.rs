//! A database that is damaged: it is kept aside, and what only the user can make again is rescued.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode};

use crate::error::{Error, Result};

/// The rest can be fetched or run again. The diffs let a draft follow its code.
const RESCUED: [&str; 7] =
    ["outbox", "drafts", "feedback", "documents", "marks", "trust", "diff_files"];

pub fn is_damage(why: &rusqlite::Error) -> bool {
    matches!(why.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Checking every page takes too long for each start, so it is done only after damage has shown.
pub fn suspect(database: &Path) {
    std::fs::write(mark(database), "").ok();
}

pub fn is_confirmed(connection: &Connection, database: &Path) -> bool {
    std::fs::remove_file(mark(database)).is_ok()
        && connection
            .pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))
            .map_or_else(|why| is_damage(&why), |said| said != "ok")
}

/// Returns its new name. Its journal goes with it, since that may hold its latest pages.
pub fn keep_aside(database: &Path) -> Result<PathBuf> {
    let aside =
        with_suffix(database, &Timestamp::now().strftime(".damaged-%Y%m%d-%H%M%S%.3f").to_string());
    for suffix in ["-wal", "-shm", ""] {
        let from = with_suffix(database, suffix);
        if from.exists() {
            std::fs::rename(&from, with_suffix(&aside, suffix))
                .map_err(|why| Error::file(&from, why))?;
        }
    }
    Ok(aside)
}

/// Copies each table that can still be read, and returns what to tell the user.
pub fn rescue(new: &Connection, aside: &Path) -> String {
    let is_open = new.execute("ATTACH ? AS damaged", [aside.to_string_lossy()]).is_ok();
    let copy = |table: &&str| {
        is_open
            && new
                .execute(&format!("INSERT INTO main.{table} SELECT * FROM damaged.{table}"), [])
                .is_ok()
    };
    let rescued: Vec<&str> = RESCUED.into_iter().filter(copy).collect();
    new.execute_batch("UPDATE main.drafts SET queued_in = NULL WHERE queued_in NOT IN (SELECT id FROM main.outbox); DETACH damaged").ok();
    let drafts = if RESCUED[..3].iter().all(|table| rescued.contains(table)) {
        "Your drafts were rescued"
    } else {
        "Not all drafts could be rescued; `sqlite3 FILE .recover` may find them"
    };
    format!("The database was damaged, and is kept as {}. {drafts}.", aside.display())
}

fn mark(database: &Path) -> PathBuf {
    with_suffix(database, ".suspect")
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
