//! The pages that have been served, each of which is one client of the daemon.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

use lru::LruCache;
use parking_lot::Mutex;

use super::gate::random_name;
use super::render::pieces::StreamedDiff;
use crate::app::App;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::Target;
use crate::services::client::Client;
use crate::services::events::EventStream;

const MAX_CONNECTED: usize = 100;
const UNCONNECTED_KEPT: NonZeroUsize = NonZeroUsize::new(16).unwrap();

/// One page in the browser.
pub struct BrowserTab {
    pub id: String,
    pub client: Arc<Client>,
    pub target: Option<Target>,
    /// The events since before the page's data was read, until its first socket takes them.
    pub first_events: Mutex<Option<EventStream>>,
    /// The diff that the page shows, if it shows one.
    pub diff: OnceLock<StreamedDiff>,
}

pub struct OpenTabs {
    connected: Mutex<HashMap<String, Arc<BrowserTab>>>,
    /// Those whose socket has yet to come, or has gone and may come back.
    unconnected: Mutex<LruCache<String, Arc<BrowserTab>>>,
}

impl BrowserTab {
    pub fn new(app: &App, target: Option<Target>) -> Result<Arc<Self>> {
        let client = Client::connect();
        let first_events = Mutex::new(Some(app.events.subscribe(&client)));
        Ok(Arc::new(Self {
            id: random_name()?,
            client,
            target,
            first_events,
            diff: OnceLock::new(),
        }))
    }
}

impl Default for OpenTabs {
    fn default() -> Self {
        Self {
            connected: Mutex::default(),
            unconnected: Mutex::new(LruCache::new(UNCONNECTED_KEPT)),
        }
    }
}

impl OpenTabs {
    pub fn add(&self, tab: &Arc<BrowserTab>) {
        self.unconnected.lock().put(tab.id.clone(), Arc::clone(tab));
    }

    pub fn find(&self, id: &str) -> Result<Arc<BrowserTab>> {
        // This is held until both have been read, or a page that connects meanwhile would be in neither.
        let connected = self.connected.lock();
        connected.get(id).cloned().or_else(|| self.unconnected.lock().get(id).cloned()).ok_or_else(
            || Error::new(ErrorKind::Expired, "This page was cut off for too long", "reload it"),
        )
    }

    pub fn connect(&self, id: &str) -> Result<Arc<BrowserTab>> {
        let tab = self.find(id)?;
        let mut connected = self.connected.lock();
        if connected.len() >= MAX_CONNECTED && !connected.contains_key(id) {
            let cause = format!("{MAX_CONNECTED} pages are open already");
            return Err(Error::usage(cause, "close some, and reload this one"));
        }
        connected.insert(tab.id.clone(), Arc::clone(&tab));
        self.unconnected.lock().pop(id);
        Ok(tab)
    }

    pub fn disconnect(&self, tab: &Arc<BrowserTab>) {
        self.add(tab);
        self.connected.lock().remove(&tab.id);
        if let Some(target) = &tab.target {
            tab.client.release_watch(target);
        }
    }
}
