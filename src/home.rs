//! The home folder: what lives where, and the file locks that processes share.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::env::Environment;
use crate::error::{Error, Result};

/// A log that has reached this size is renamed to `NAME.1`, replacing the one before it.
pub const LOG_BYTES: u64 = 10 * 1024 * 1024;

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn open(env: &Environment) -> Result<Self> {
        let root = Self::location(env);
        let create = || {
            DirBuilder::new().recursive(true).mode(0o700).create(root.join("locks"))?;
            fs::create_dir_all(root.join("signals"))?;
            fs::set_permissions(&root, fs::Permissions::from_mode(0o700))
        };
        create().map_err(|cause| Error::file(&root, cause))?;
        Ok(Self(root))
    }

    pub fn location(env: &Environment) -> PathBuf {
        env.path("CRS_HOME").unwrap_or_else(|| env.user_home().join(".crs"))
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("crs.db")
    }

    /// The database of the Go program `code-review-server`.
    pub fn older_database(&self) -> PathBuf {
        self.0.join("codereviewserver.db")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("crs.log")
    }

    pub fn call_log(&self) -> PathBuf {
        self.0.join("llm_calls.log")
    }

    pub fn clones(&self) -> PathBuf {
        self.0.join("clones")
    }

    /// Code graphs and build caches, which can all be made again.
    pub fn caches(&self) -> PathBuf {
        self.0.join("caches")
    }

    pub fn worktrees(&self) -> PathBuf {
        self.0.join("worktrees")
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// A folder that changes only when one process has news for the others.
    pub fn signals(&self) -> PathBuf {
        self.0.join("signals")
    }

    pub fn lock(&self, name: &str) -> Lock {
        Lock(self.0.join("locks").join(crate::text::digest(name, 32)))
    }

    /// Those that nobody holds. Whoever has just opened one notices, and opens a new one.
    pub fn remove_locks_older_than(&self, before: SystemTime) {
        for entry in self.0.join("locks").read_dir().into_iter().flatten().flatten() {
            let is_old = entry
                .metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|changed| changed < before);
            if is_old && let Ok(Some(_held)) = Lock(entry.path()).try_take() {
                fs::remove_file(entry.path()).ok();
            }
        }
    }

    /// Appends one whole entry, whatever other processes are writing.
    pub fn append_to_log(&self, log: &Path, entry: &[u8]) -> Result<()> {
        let _held = self.lock(&log.file_name().unwrap_or_default().to_string_lossy()).wait()?;
        let append = || {
            if log.metadata().is_ok_and(|file| file.len() >= LOG_BYTES) {
                fs::rename(log, log.with_extension("log.1"))?;
            }
            OpenOptions::new().create(true).append(true).open(log)?.write_all(entry)
        };
        append().map_err(|cause| Error::file(log, cause))
    }
}

/// A lock between processes. The system frees it when its holder dies, so nothing stays pending.
#[derive(Debug, Clone)]
pub struct Lock(PathBuf);

impl Lock {
    /// Takes the lock, unless someone holds it.
    pub fn try_take(&self) -> Result<Option<Held>> {
        loop {
            let file = self.open()?;
            match file.try_lock() {
                Ok(()) if is_removed(&file) => {}
                Ok(()) => return Ok(Some(Held(file))),
                Err(TryLockError::WouldBlock) if self.is_held() => return Ok(None),
                // Someone was only looking, through `is_held`.
                Err(TryLockError::WouldBlock) => std::thread::yield_now(),
                Err(TryLockError::Error(cause)) => return Err(Error::file(&self.0, cause)),
            }
        }
    }

    /// Blocks until the lock is ours.
    pub fn wait(&self) -> Result<Held> {
        loop {
            let file = self.open()?;
            file.lock().map_err(|cause| Error::file(&self.0, cause))?;
            if !is_removed(&file) {
                return Ok(Held(file));
            }
        }
    }

    pub async fn take(&self) -> Result<Held> {
        let lock = self.clone();
        tokio::task::spawn_blocking(move || lock.wait()).await.map_err(Error::internal)?
    }

    pub fn is_held(&self) -> bool {
        let Ok(file) = File::open(&self.0).map(Held) else { return false };
        matches!(file.0.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    /// Waits until nobody holds the lock. Returns false if the holder died at its work.
    pub async fn released(&self) -> bool {
        let path = self.0.clone();
        let wait = move || {
            let look = Held(File::open(path)?);
            look.0.lock_shared()?;
            look.0.metadata().map(|file| file.len() == 0)
        };
        tokio::task::spawn_blocking(wait).await.is_ok_and(|finished| finished.unwrap_or(true))
    }

    fn open(&self) -> Result<File> {
        let file = OpenOptions::new().create(true).append(true).open(&self.0);
        file.map_err(|cause| Error::file(&self.0, cause))
    }
}

fn is_removed(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() == 0)
}

#[derive(Debug)]
pub struct Held(File);

impl Held {
    /// Leaves a mark that only `finish` removes, so that others can tell a death from an end.
    pub fn begin(&self) {
        self.0.set_len(1).ok();
    }

    pub fn finish(self) {
        self.0.set_len(0).ok();
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // Closing is not enough: a child that is being started shares the descriptor for a moment.
        self.0.unlock().ok();
    }
}
