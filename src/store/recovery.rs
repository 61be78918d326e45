//! A database that is damaged: it is kept aside, and what only the user can make again is rescued.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode};

use crate::error::{Error, Result};

/// The tables to rescue. The others can be fetched or run again. The diffs let a draft follow its
/// code.
const RESCUED: [&str; 7] =
    ["outbox", "drafts", "feedback", "documents", "marks", "trust", "diff_files"];

/// The tables that hold what the user has written and not yet sent.
const UNSENT_TEXT: [&str; 3] = ["outbox", "drafts", "feedback"];

/// The most rows that are looked up one at a time, from the newest back.
const IDS_TRIED: usize = 100_000;

pub fn is_damage(why: &rusqlite::Error) -> bool {
    matches!(why.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Marks the database to be checked at the next start. Checking every page takes too long for each
/// start, so it is done only after damage has shown.
pub fn mark_as_suspect(database: &Path) {
    std::fs::write(suspect_marker(database), "").ok();
}

/// Whether the database was marked as suspect and a check finds it damaged. Removes the mark.
pub fn confirms_damage(connection: &Connection, database: &Path) -> bool {
    std::fs::remove_file(suspect_marker(database)).is_ok()
        && connection
            .pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))
            .map_or_else(|why| is_damage(&why), |result| result != "ok")
}

pub fn inode(database: &Path) -> Option<u64> {
    database.metadata().ok().map(|file| file.ino())
}

/// Renames the database and returns its new path. Its journal goes with it, since that may hold its
/// latest pages.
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
    let mut rescued: Vec<&str> = Vec::new();
    for table in RESCUED {
        if is_open && copy_statement(new, table).and_then(|sql| new.execute(&sql, [])).is_ok() {
            rescued.push(table);
        }
    }
    for table in ["outbox", "drafts"].into_iter().filter(|table| !rescued.contains(table)) {
        copy_row_by_row(new, table).ok();
    }
    new.execute_batch("UPDATE main.drafts SET queued_in = NULL WHERE queued_in NOT IN (SELECT id FROM main.outbox); DETACH damaged").ok();
    let drafts = if UNSENT_TEXT.iter().all(|table| rescued.contains(table)) {
        "Your drafts were rescued"
    } else {
        "Not all drafts could be rescued; `sqlite3 FILE .recover` may find them"
    };
    format!("The database was damaged, and is kept as {}. {drafts}.", aside.display())
}

/// The statement that copies a table. It names the columns, since an older database has fewer.
fn copy_statement(new: &Connection, table: &str) -> rusqlite::Result<String> {
    let names = "SELECT group_concat(name) FROM pragma_table_info(?, 'damaged')";
    let columns: String = new.query_row(names, [table], |row| row.get(0))?;
    Ok(format!("INSERT INTO main.{table} ({columns}) SELECT {columns} FROM damaged.{table}"))
}

/// Copies a table one row at a time. One bad page fails a whole scan, but fails a lookup only for
/// the rows on that page.
fn copy_row_by_row(new: &Connection, table: &str) -> rusqlite::Result<()> {
    let last = "SELECT seq FROM damaged.sqlite_sequence WHERE name = ?";
    let last: i64 = new.query_row(last, [table], |row| row.get(0))?;
    let sql = copy_statement(new, table)? + " WHERE id = ?";
    let mut copy = new.prepare(&sql)?;
    for id in (1..=last).rev().take(IDS_TRIED) {
        copy.execute([id]).ok();
    }
    Ok(())
}

fn suspect_marker(database: &Path) -> PathBuf {
    with_suffix(database, ".suspect")
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
