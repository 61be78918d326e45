//! A cache of what a server has told us, kept for as long as it is likely to stay true.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A map whose entries expire a fixed time after they are inserted.
pub struct ExpiringMap<T> {
    lifetime: Duration,
    entries: Mutex<HashMap<String, (Instant, T)>>,
}

impl<T: Copy> ExpiringMap<T> {
    pub fn kept_for(lifetime: Duration) -> Self {
        Self { lifetime, entries: Mutex::default() }
    }

    pub fn get(&self, key: &str) -> Option<T> {
        let (noted_at, value) = *self.entries.lock().get(key)?;
        (noted_at.elapsed() < self.lifetime).then_some(value)
    }

    pub fn insert(&self, key: String, value: T) {
        let mut entries = self.entries.lock();
        entries.retain(|_, (noted_at, _)| noted_at.elapsed() < self.lifetime);
        entries.insert(key, (Instant::now(), value));
    }
}
