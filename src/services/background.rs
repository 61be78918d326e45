//! Work that nobody waits for.

use std::sync::Arc;

use crate::error::Result;

/// Runs `work` on a service in a task of its own. A failure goes to the log.
pub fn in_background<S, F>(service: &Arc<S>, work: impl FnOnce(Arc<S>) -> F)
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let work = work(Arc::clone(service));
    tokio::spawn(async move {
        if let Err(error) = work.await {
            tracing::warn!("{error}");
        }
    });
}
