//! Telling clients that the store changed, whichever process changed it.

use std::sync::{Arc, Mutex};

use notify::{RecursiveMode, Watcher};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, mpsc};

use super::App;
use super::plugins::PluginOutput;
use crate::error::{Error, Result};
use crate::locked;
use crate::model::ProgressStep;
use crate::pull::DeliveryState;
use crate::runs::AiOutput;

/// Serialized, each is a notification of the protocol.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum Event {
    #[serde(rename = "AIRunProgress")]
    RunProgress {
        target: String,
        feature: String,
        #[serde(flatten)]
        step: ProgressStep,
    },
    #[serde(rename = "AIOutputChanged")]
    OutputChanged {
        target: String,
        feature: String,
        output: Box<AiOutput>,
    },
    #[serde(rename = "AIRunFinished")]
    RunFinished {
        target: String,
        feature: String,
        output: Box<AiOutput>,
    },
    #[serde(rename = "PRUpdated")]
    PullUpdated {
        target: String,
        head_sha: String,
        changed: Vec<ChangedPart>,
        /// Those that were added, changed or removed, unless they are many.
        threads: Option<Vec<String>>,
    },
    ReviewsUpdated {},
    OutboxUpdated {
        target: String,
        id: String,
        state: DeliveryState,
        summary: String,
        message: String,
    },
    FetchProgress {
        done: usize,
        total: usize,
    },
    PluginFinished {
        target: String,
        plugin: String,
        output: Box<PluginOutput>,
    },
    ConfigChanged {
        okay: bool,
        errors: Vec<String>,
        warnings: Vec<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangedPart {
    Head,
    Diff,
    Metadata,
    Discussion,
    Order,
    Rating,
    Freshness,
    Reviewer,
}

/// What one process can say to the others.
#[derive(Serialize, Deserialize)]
pub(super) enum JournalEntry {
    Event(Event),
    Cancel { target_key: String, feature: String },
}

pub(super) struct Events {
    /// Tells our entries in the journal from those of others.
    origin: String,
    listeners: Mutex<Vec<mpsc::UnboundedSender<Event>>>,
}

impl Default for Events {
    fn default() -> Self {
        Self {
            origin: format!("{}-{:x}", std::process::id(), fastrand::u64(..)),
            listeners: Mutex::default(),
        }
    }
}

impl App {
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Event> {
        let (sender, receiver) = mpsc::unbounded_channel();
        locked(&self.events.listeners).push(sender);
        receiver
    }

    /// To this process's clients only.
    pub(super) fn tell(&self, event: &Event) {
        locked(&self.events.listeners).retain(|listener| listener.send(event.clone()).is_ok());
    }

    /// To the clients of every process on this home. Call it after the commit.
    pub(super) async fn announce(&self, event: Event) {
        self.tell(&event);
        self.signal(&JournalEntry::Event(event)).await;
    }

    pub(super) async fn signal(&self, signal: &JournalEntry) {
        let send = async {
            let entry = serde_json::to_string(signal).map_err(Error::internal)?;
            self.store.append_event(&self.events.origin, entry).await?;
            let bell = self.home.signals().join("bell");
            std::fs::write(&bell, &self.events.origin).map_err(|why| Error::file(&bell, why))
        };
        if let Err(error) = send.await {
            tracing::warn!("Other crs processes were not told of a change: {error}");
        }
    }

    /// Reads the journal whenever the bell file is written, so that nothing polls.
    pub(super) async fn relay_other_processes(self: &Arc<Self>) -> Result<()> {
        let rung = Arc::new(Notify::new());
        let ring = Arc::clone(&rung);
        let watcher = notify::recommended_watcher(move |_| ring.notify_one());
        let watcher = watcher.and_then(|mut watcher| {
            watcher.watch(&self.home.signals(), RecursiveMode::NonRecursive).map(|()| watcher)
        });
        let watcher = watcher.inspect_err(|why| {
            tracing::warn!("What other crs processes do will not show at once: {why}")
        });
        let mut last = self.store.last_event_id().await?;
        self.in_background(|app| async move {
            let _watcher = watcher;
            loop {
                rung.notified().await;
                for (id, entry) in
                    app.store.events_after(last, &app.events.origin).await.unwrap_or_default()
                {
                    last = id;
                    app.receive(&entry);
                }
            }
        });
        Ok(())
    }

    fn receive(&self, entry: &str) {
        match serde_json::from_str(entry) {
            Ok(JournalEntry::Event(event)) => self.tell(&event),
            Ok(JournalEntry::Cancel { target_key, feature }) => {
                self.runner.cancel(&target_key, &feature);
            }
            Err(why) => tracing::debug!("Skipping news from another version of crs: {why}"),
        }
    }
}
