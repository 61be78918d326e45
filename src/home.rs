//! The home folder: what lives where, and the file locks that processes share.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use tokio::sync::oneshot;

use crate::env::Environment;
use crate::error::{Error, Result};
use crate::keyed_semaphore::{KeyedPermit, KeyedSemaphore};

/// A log that has reached this size is renamed to `NAME.1`, replacing the one before it.
pub const LOG_BYTES: u64 = 10 * 1024 * 1024;

#[derive(Debug, Clone)]
pub struct HomeFolder {
    root: PathBuf,
    lock_turns: Arc<KeyedSemaphore<PathBuf>>,
}

impl HomeFolder {
    pub fn open(env: &Environment) -> Result<Self> {
        let root = Self::location(env);
        let create = || {
            DirBuilder::new().recursive(true).mode(0o700).create(root.join("locks"))?;
            fs::create_dir_all(root.join("signals"))?;
            fs::set_permissions(&root, fs::Permissions::from_mode(0o700))
        };
        create().map_err(|cause| Error::file(&root, cause))?;
        Ok(Self { root, lock_turns: Arc::default() })
    }

    pub fn location(env: &Environment) -> PathBuf {
        env.path("CRS_HOME").unwrap_or_else(|| env.user_home().join(".crs"))
    }

    pub fn database(&self) -> PathBuf {
        self.root.join("crs.db")
    }

    /// The database of the Go program `code-review-server`.
    pub fn older_database(&self) -> PathBuf {
        self.root.join("codereviewserver.db")
    }

    pub fn log(&self) -> PathBuf {
        self.root.join("crs.log")
    }

    pub fn call_log(&self) -> PathBuf {
        self.root.join("llm_calls.log")
    }

    pub fn clones(&self) -> PathBuf {
        self.root.join("clones")
    }

    /// Code graphs and build caches, which can all be made again.
    pub fn caches(&self) -> PathBuf {
        self.root.join("caches")
    }

    /// The objects of the snapshots of working trees.
    pub fn snapshots(&self) -> PathBuf {
        self.root.join("snapshots")
    }

    /// What the web client remembers, and the files that lead a browser to it.
    pub fn web(&self) -> PathBuf {
        self.root.join("web")
    }

    pub fn worktrees(&self) -> PathBuf {
        self.root.join("worktrees")
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A folder that changes only when one process has news for the others.
    pub fn signals(&self) -> PathBuf {
        self.root.join("signals")
    }

    pub fn lock(&self, name: &str) -> FileLock {
        self.lock_at(self.root.join("locks").join(crate::text::digest(name, 32)))
    }

    fn lock_at(&self, path: PathBuf) -> FileLock {
        FileLock { path, turns: Arc::clone(&self.lock_turns) }
    }

    /// Removes the old lock files that nobody holds. A process that has just opened one notices,
    /// and opens a new one.
    pub fn remove_locks_older_than(&self, before: SystemTime) {
        for entry in self.root.join("locks").read_dir().into_iter().flatten().flatten() {
            let is_old = entry
                .metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|changed| changed < before);
            if is_old && let Ok(Some(_held)) = self.lock_at(entry.path()).try_take() {
                fs::remove_file(entry.path()).ok();
            }
        }
    }

    /// Appends one whole entry. It waits for no other process, since the system keeps appends apart.
    pub fn append_to_log(&self, log: &Path, entry: &[u8]) -> Result<()> {
        let is_full = || log.metadata().is_ok_and(|file| file.len() >= LOG_BYTES);
        let lock = self.lock(&log.file_name().unwrap_or_default().to_string_lossy());
        // The second look is for another process that has just renamed it.
        if is_full()
            && let Some(_lock) = lock.try_take()?
            && is_full()
        {
            fs::rename(log, log.with_extension("log.1"))
                .map_err(|cause| Error::file(log, cause))?;
        }
        let file = OpenOptions::new().create(true).append(true).open(log);
        file.and_then(|mut file| file.write_all(entry)).map_err(|cause| Error::file(log, cause))
    }
}

/// A lock between processes. The system frees it when its holder dies, so nothing stays pending.
#[derive(Debug, Clone)]
pub struct FileLock {
    path: PathBuf,
    /// The tasks of this process line up here first, so that one thread at most waits for a file.
    turns: Arc<KeyedSemaphore<PathBuf>>,
}

impl FileLock {
    /// Takes the lock, unless someone holds it.
    pub fn try_take(&self) -> Result<Option<FileLockGuard>> {
        loop {
            let file = self.open()?;
            match file.try_lock() {
                Ok(()) if is_removed(&file) => {}
                Ok(()) => return Ok(Some(FileLockGuard::new(file))),
                Err(TryLockError::WouldBlock) if self.is_held() => return Ok(None),
                // Someone was only looking, through `is_held`.
                Err(TryLockError::WouldBlock) => std::thread::yield_now(),
                Err(TryLockError::Error(cause)) => return Err(Error::file(&self.path, cause)),
            }
        }
    }

    /// Blocks until the lock is ours.
    pub fn wait(&self) -> Result<FileLockGuard> {
        loop {
            let file = self.open()?;
            file.lock().map_err(|cause| Error::file(&self.path, cause))?;
            if !is_removed(&file) {
                return Ok(FileLockGuard::new(file));
            }
        }
    }

    pub async fn take(&self) -> Result<FileLockGuard> {
        let turn = self.turns.take(self.path.clone()).await;
        if let Some(held) = self.try_take()? {
            return Ok(held.with_turn(turn));
        }
        let lock = self.clone();
        on_its_own_thread(move || lock.wait().map(|held| held.with_turn(turn))).await?
    }

    pub fn is_held(&self) -> bool {
        let Ok(look) = File::open(&self.path).map(FileLockGuard::new) else { return false };
        matches!(look.file.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    /// Waits until nobody holds the lock. Returns false if the holder died at its work.
    pub async fn released(&self) -> bool {
        let turn = self.turns.take(self.path.clone()).await;
        let path = self.path.clone();
        let wait = move || {
            let look = FileLockGuard::new(File::open(path)?).with_turn(turn);
            look.file.lock_shared()?;
            look.file.metadata().map(|file| file.len() == 0)
        };
        on_its_own_thread(wait).await.is_ok_and(|finished| finished.unwrap_or(true))
    }

    fn open(&self) -> Result<File> {
        let file = OpenOptions::new().create(true).append(true).open(&self.path);
        file.map_err(|cause| Error::file(&self.path, cause))
    }
}

/// Runs a wait for a lock outside tokio's blocking pool. The store needs that pool, so waiters that
/// filled it would keep the lock's holder from ever finishing.
async fn on_its_own_thread<T: Send + 'static>(
    wait: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new().spawn(move || sender.send(wait()).ok()).map_err(Error::internal)?;
    receiver.await.map_err(Error::internal)
}

fn is_removed(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() == 0)
}

#[derive(Debug)]
pub struct FileLockGuard {
    file: File,
    turn: Option<KeyedPermit>,
}

impl FileLockGuard {
    fn new(file: File) -> Self {
        Self { file, turn: None }
    }

    fn with_turn(mut self, turn: KeyedPermit) -> Self {
        self.turn = Some(turn);
        self
    }

    /// Leaves a mark that only `finish` removes, so that others can tell a death from an end.
    pub fn begin(&self) {
        self.file.set_len(1).ok();
    }

    pub fn finish(self) {
        self.file.set_len(0).ok();
    }
}

impl Drop for FileLockGuard {
    fn drop(&mut self) {
        // Closing is not enough: a child that is being started shares the descriptor for a moment.
        self.file.unlock().ok();
    }
}
