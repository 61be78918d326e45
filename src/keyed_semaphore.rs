//! Letting only a few tasks at a time work on one thing, without holding up work on anything else.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A queue for each key, in which `AT_ONCE` tasks have their turn together, in the order of arrival.
#[derive(Debug)]
pub struct KeyedSemaphore<K, const AT_ONCE: usize = 1> {
    queues: Mutex<HashMap<K, Weak<Semaphore>>>,
}

/// A task's turn, which ends when this is dropped.
#[derive(Debug)]
pub struct KeyedPermit {
    _permit: Option<OwnedSemaphorePermit>,
}

impl<K: Eq + Hash, const AT_ONCE: usize> KeyedSemaphore<K, AT_ONCE> {
    pub async fn take(&self, key: K) -> KeyedPermit {
        // Only a closed semaphore gives no permit, and these are never closed.
        KeyedPermit { _permit: self.queue(key).acquire_owned().await.ok() }
    }

    fn queue(&self, key: K) -> Arc<Semaphore> {
        let mut queues = self.queues.lock();
        if let Some(queue) = queues.get(&key).and_then(Weak::upgrade) {
            return queue;
        }
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = Arc::new(Semaphore::new(AT_ONCE));
        queues.insert(key, Arc::downgrade(&queue));
        queue
    }
}

impl<K, const AT_ONCE: usize> Default for KeyedSemaphore<K, AT_ONCE> {
    fn default() -> Self {
        Self { queues: Mutex::default() }
    }
}
