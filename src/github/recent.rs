//! A cache of what a server has told us, kept for as long as it is likely to stay true.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::locked;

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
        let (noted_at, value) = *locked(&self.entries).get(key)?;
        (noted_at.elapsed() < self.lifetime).then_some(value)
    }

    pub fn insert(&self, key: String, value: T) {
        let mut entries = locked(&self.entries);
        entries.retain(|_, (noted_at, _)| noted_at.elapsed() < self.lifetime);
        entries.insert(key, (Instant::now(), value));
    }
}
