//! Telling clients that the store changed, whichever process changed it.

mod event;

use std::sync::Arc;

pub use event::{ChangedPart, Event, MAX_THREADS_NAMED};
use notify::{RecursiveMode, Watcher};
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, broadcast};

use super::background::in_background;
use super::client::{Client, ClientId};
use crate::error::{Error, Result};
use crate::home::HomeFolder;
use crate::pull::Target;
use crate::store::Store;

/// The most events that a subscriber can fall behind by. Past that, it gets `EventsMissed`.
const EVENTS_KEPT: usize = 1024;

/// The broadcast to this process's clients, and the journal that other processes read.
pub struct Events {
    store: Store,
    home: HomeFolder,
    /// The id that tells this process's entries in the journal from those of others.
    process_id: String,
    sender: broadcast::Sender<Arc<EventWithOrigin>>,
}

/// The events for one client, in the order in which they were announced.
pub struct EventStream {
    client: ClientId,
    receiver: broadcast::Receiver<Arc<EventWithOrigin>>,
}

struct EventWithOrigin {
    event: Event,
    /// The client that caused the event. It is not sent the event, since it has the reply to its
    /// request.
    origin: Option<ClientId>,
}

/// A message from one process to the others on the same home.
#[derive(Serialize, Deserialize)]
enum JournalEntry {
    Event(Event),
    Cancel { target_key: String, feature: String },
}

impl Events {
    pub fn new(store: &Store, home: &HomeFolder) -> Self {
        Self {
            store: store.clone(),
            home: home.clone(),
            process_id: format!("{}-{:x}", std::process::id(), fastrand::u64(..)),
            sender: broadcast::Sender::new(EVENTS_KEPT),
        }
    }

    pub fn subscribe(&self, client: &Client) -> EventStream {
        EventStream { client: client.id, receiver: self.sender.subscribe() }
    }

    /// Sends `event` to the clients of every process on this home. Call it after the change is
    /// committed, because clients answer it by reading the store.
    pub async fn announce(&self, event: Event) {
        self.announce_from(None, event).await;
    }

    /// Sends `event` as [`Self::announce`] does, but not to `origin`, the client that made the
    /// change.
    pub async fn announce_from(&self, origin: Option<ClientId>, event: Event) {
        self.broadcast(origin, event.clone());
        self.write_to_journal(&JournalEntry::Event(event)).await;
    }

    /// Sends `event` only to this process's clients, for something that the store does not hold.
    pub fn announce_here(&self, event: Event) {
        self.broadcast(None, event);
    }

    /// Asks whichever other process has a feature's run, or a chat's answer, to stop it.
    pub async fn request_cancel(&self, target: &Target, feature: &str) {
        let entry = JournalEntry::Cancel { target_key: target.key(), feature: feature.into() };
        self.write_to_journal(&entry).await;
    }

    /// Starts to pass on what other processes write to the journal. Each writes the file `bell`
    /// after an entry, and watching that file avoids polling. `cancel` gets the
    /// target's key and the name from each request to cancel.
    pub async fn relay_other_processes(
        self: &Arc<Self>,
        cancel: impl Fn(&str, &str) + Send + Sync + 'static,
    ) -> Result<()> {
        let bell = Arc::new(Notify::new());
        let watcher = self.watch_bell_file(Arc::clone(&bell));
        if let Err(why) = &watcher {
            tracing::warn!("What other crs processes do will not show at once: {why}");
        }
        let mut last_id = self.store.last_event_id().await?;
        in_background(self, |events| async move {
            let _watcher = watcher;
            loop {
                bell.notified().await;
                match events.relay_entries_after(last_id, &cancel).await {
                    Ok(id) => last_id = id,
                    Err(error) => {
                        tracing::warn!("The news of other crs processes is late: {error}")
                    }
                }
            }
        });
        Ok(())
    }

    fn broadcast(&self, origin: Option<ClientId>, event: Event) {
        // This fails only if nobody listens.
        self.sender.send(Arc::new(EventWithOrigin { event, origin })).ok();
    }

    async fn write_to_journal(&self, entry: &JournalEntry) {
        let write = async {
            let entry = serde_json::to_string(entry).map_err(Error::internal)?;
            self.store.append_event(&self.process_id, entry).await?;
            let bell = self.home.signals().join("bell");
            std::fs::write(&bell, &self.process_id).map_err(|why| Error::file(&bell, why))
        };
        if let Err(error) = write.await {
            tracing::warn!("Other crs processes were not told of a change: {error}");
        }
    }

    fn watch_bell_file(&self, bell: Arc<Notify>) -> notify::Result<notify::RecommendedWatcher> {
        let mut watcher = notify::recommended_watcher(move |_| bell.notify_one())?;
        watcher.watch(&self.home.signals(), RecursiveMode::NonRecursive)?;
        Ok(watcher)
    }

    /// Acts on the other processes' journal entries after `last_id`. Returns the id of the last one
    /// that it read.
    async fn relay_entries_after(
        &self,
        mut last_id: i64,
        cancel: &impl Fn(&str, &str),
    ) -> Result<i64> {
        for (id, entry) in self.store.events_after(last_id, &self.process_id).await? {
            last_id = id;
            match serde_json::from_str(&entry) {
                Ok(JournalEntry::Event(event)) => self.announce_here(event),
                Ok(JournalEntry::Cancel { target_key, feature }) => cancel(&target_key, &feature),
                Err(why) => tracing::debug!("Skipping news from another version of crs: {why}"),
            }
        }
        Ok(last_id)
    }
}

impl EventStream {
    /// Waits for the next event. `None` once the application has ended.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            match self.receiver.recv().await {
                Ok(sent) if sent.origin == Some(self.client) => {}
                Ok(sent) => return Some(sent.event.clone()),
                Err(RecvError::Lagged(_)) => return Some(Event::EventsMissed {}),
                Err(RecvError::Closed) => return None,
            }
        }
    }
}
