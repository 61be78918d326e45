//! Keeping heavy work off the runtime's two threads, which answer every request.

use crate::error::{Error, Result};

/// Runs `work` on a thread of the blocking pool. A panic in it becomes an error.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)
}

/// As [`blocking`], for work that borrows. The runtime moves its other tasks to a new thread meanwhile.
pub fn blocking_in_place<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(work)
}
