//! The SQLite database, which is the truth. Several processes may have it open.

mod documents;
mod drafts;
mod events;
mod first_screens;
mod list;
mod older;
mod outbox;
mod partial_diffs;
mod plugins;
mod pruning;
mod pull_cache;
mod pulls;
mod readings;
mod recovery;
mod results;
mod rounds;
mod trust;
mod visits;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use documents::StoredDocument;
pub use first_screens::CachedFirstScreen;
use jiff::Timestamp;
pub use list::ListRow;
pub use older::LegacyCache;
pub use pulls::ListedVersion;
pub use readings::DiffQuery;
pub use results::{FeatureHistory, ResultQuality, ResultSummary, StoredResult, StoredRunFailure};
pub use rounds::{HandedBack, KnownBranchEvents, RoundIds, WorkMove};
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, OptionalExtension, ToSql, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
pub use visits::PullVisits;

use crate::error::{Error, ErrorKind, Result};
use crate::home::HomeFolder;

/// Migration `n` takes the database from version `n - 1` to `n`. A released one never changes.
const MIGRATIONS: [&str; 3] = [
    include_str!("migrations/001_initial.sql"),
    include_str!("migrations/002_outbox_basis.sql"),
    include_str!("migrations/003_partial_diffs.sql"),
];

const STATEMENTS_KEPT: usize = 64;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// A handle on the database. Its clones share the same connections.
#[derive(Clone)]
pub struct Store {
    writer: Arc<Mutex<SharedConnection>>,
    /// A separate connection for reads, so that no read waits behind a write.
    reader: Arc<Mutex<SharedConnection>>,
    path: Arc<PathBuf>,
    /// The inode of the database file when it was opened.
    inode: Option<u64>,
    pull_cache: pull_cache::PullCache,
}

/// A connection that tasks wait for without each taking a thread.
struct SharedConnection {
    connection: Connection,
    /// When a transaction last got through, which shows that no other program had the database locked.
    last_success: Instant,
}

/// A value that is kept in a column as JSON.
struct JsonColumn<T>(T);

/// A time that is kept in a column as microseconds.
struct TimeColumn(Timestamp);

impl Store {
    /// Opens the database. Also returns what to tell the user, if it was damaged and this is a new
    /// one.
    pub fn open(home: &HomeFolder) -> Result<(Self, Option<String>)> {
        let path = home.database();
        // Two processes that both switch a new database to WAL would fail without waiting.
        let _lock = home.lock("database").wait()?;
        let (connection, notice) = match connect(&path)? {
            Some(connection) => (connection, None),
            None => {
                let aside = recovery::keep_aside(&path)?;
                let new = connect(&path)?
                    .ok_or_else(|| Error::file(&path, "a new database is damaged too"))?;
                let notice = recovery::rescue(&new, &aside);
                (new, Some(notice))
            }
        };
        let reader = open_connection(&path).map_err(|why| describe(&path, &why))?;
        let store = Self {
            writer: SharedConnection::new(connection),
            reader: SharedConnection::new(reader),
            inode: recovery::inode(&path),
            path: Arc::new(path),
            pull_cache: pull_cache::PullCache::default(),
        };
        Ok((store, notice))
    }

    pub async fn setting<T: DeserializeOwned + Send + 'static>(
        &self,
        name: &'static str,
    ) -> Result<Option<T>> {
        let sql = "SELECT value FROM settings WHERE name = ?";
        self.read(move |db| {
            db.query_row(sql, [name], |row| row.get(0).map(|JsonColumn(value)| value)).optional()
        })
        .await
    }

    pub async fn set_setting<T: Serialize + Send + 'static>(
        &self,
        name: &'static str,
        value: T,
    ) -> Result<()> {
        let sql = "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value <> ?2";
        self.write(move |db| db.execute(sql, (name, JsonColumn(value))).map(drop)).await
    }

    async fn read<T: Send + 'static>(&self, work: impl StoreTask<T>) -> Result<T> {
        self.transact(&self.reader, None, work).await
    }

    /// Writes what can be fetched or run again. The write outlasts a crash, but perhaps not a power
    /// cut.
    async fn write<T: Send + 'static>(&self, work: impl StoreTask<T>) -> Result<T> {
        self.transact(&self.writer, Some("NORMAL"), work).await
    }

    /// Writes the user's own words, and waits until they are on the disk.
    async fn write_durably<T: Send + 'static>(&self, work: impl StoreTask<T>) -> Result<T> {
        let value = self.transact(&self.writer, Some("FULL"), work).await?;
        // Another process may have found the file damaged, and put a new one in its place.
        if recovery::inode(&self.path) != self.inode {
            let cause = format!("{} was replaced while crs had it open", self.path.display());
            return Err(Error::new(ErrorKind::Storage, cause, "start crs again, and repeat this"));
        }
        Ok(value)
    }

    /// Runs `work` in a transaction, off the async threads. A write says how `synchronous` it is.
    async fn transact<T: Send + 'static>(
        &self,
        connection: &Arc<Mutex<SharedConnection>>,
        synchronous: Option<&'static str>,
        work: impl StoreTask<T>,
    ) -> Result<T> {
        let asked_at = Instant::now();
        let mut shared = Arc::clone(connection).lock_owned().await;
        let outcome =
            tokio::task::spawn_blocking(move || shared.transact(asked_at, synchronous, work));
        let outcome = outcome.await.map_err(Error::internal)?;
        if outcome.as_ref().is_err_and(recovery::is_damage) {
            recovery::mark_as_suspect(&self.path);
        }
        outcome.map_err(|why| describe(&self.path, &why))
    }
}

impl SharedConnection {
    fn new(connection: Connection) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { connection, last_success: Instant::now() }))
    }

    fn transact<T>(
        &mut self,
        asked_at: Instant,
        synchronous: Option<&str>,
        work: impl StoreTask<T>,
    ) -> rusqlite::Result<T> {
        // The time spent behind others that found the database locked counts as this one's wait too.
        let waited = asked_at.max(self.last_success).elapsed();
        self.connection.busy_timeout(BUSY_TIMEOUT.saturating_sub(waited))?;
        let mut behavior = TransactionBehavior::Deferred;
        if let Some(synchronous) = synchronous {
            self.connection.pragma_update(None, "synchronous", synchronous)?;
            behavior = TransactionBehavior::Immediate;
        }
        let transaction = self.connection.transaction_with_behavior(behavior)?;
        let value = work(&transaction)?;
        transaction.commit()?;
        self.last_success = Instant::now();
        Ok(value)
    }
}

trait StoreTask<T>: FnOnce(&Transaction<'_>) -> rusqlite::Result<T> + Send + 'static {}

impl<T, F: FnOnce(&Transaction<'_>) -> rusqlite::Result<T> + Send + 'static> StoreTask<T> for F {}

/// Opens and migrates the database. `None` if the file is damaged.
fn connect(path: &Path) -> Result<Option<Connection>> {
    let open = || {
        let mut connection = open_connection(path)?;
        let version: usize =
            connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version <= MIGRATIONS.len() {
            connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON")?;
            migrate(&mut connection, version)?;
        }
        Ok((connection, version))
    };
    match open() {
        Err(why) if recovery::is_damage(&why) => Ok(None),
        Err(why) => Err(describe(path, &why)),
        Ok((_, version)) if version > MIGRATIONS.len() => {
            let cause = format!("{} was written by a newer crs", path.display());
            Err(Error::new(
                ErrorKind::Storage,
                cause,
                "upgrade crs, or set CRS_HOME to another folder",
            ))
        }
        Ok((connection, _)) => {
            let is_damaged = recovery::confirms_damage(&connection, path);
            Ok(if is_damaged { None } else { Some(connection) })
        }
    }
}

fn open_connection(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.set_prepared_statement_cache_capacity(STATEMENTS_KEPT);
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

fn migrate(connection: &mut Connection, from: usize) -> rusqlite::Result<()> {
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(from) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", index + 1)?;
        transaction.commit()?;
    }
    Ok(())
}

fn describe(path: &Path, why: &rusqlite::Error) -> Error {
    let error = Error::file(path, why);
    let hint = match why.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => "close the program that keeps it locked",
        _ if recovery::is_damage(why) => {
            "start crs again, which keeps it aside and rescues your drafts"
        }
        None if matches!(why, rusqlite::Error::FromSqlConversionFailure(..)) => {
            "use the version of crs that wrote it"
        }
        _ => return error,
    };
    Error { hint: hint.into(), ..error }
}

impl<T: Serialize> ToSql for JsonColumn<T> {
    fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|why| rusqlite::Error::ToSqlConversionFailure(why.into()))?
            .to_sql(to)
    }
}

impl<T: DeserializeOwned> FromSql for JsonColumn<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_slice(value.as_bytes()?).map(Self).map_err(FromSqlError::other)
    }
}

impl ToSql for TimeColumn {
    fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
        self.0.as_microsecond().to_sql(to)
    }
}

impl FromSql for TimeColumn {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Timestamp::from_microsecond(value.as_i64()?).map(Self).map_err(FromSqlError::other)
    }
}
