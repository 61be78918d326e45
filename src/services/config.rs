//! The config in force: reading it, following edits to it, and changing it.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use super::background::in_background;
use super::events::{Event, Events};
use super::locks::NamedLocks;
use crate::blocking::blocking;
use crate::config::{Config, ConfigFile, ConfigProblems, ConfigWatcher, LoadedConfig};
use crate::error::{Error, Result};
use crate::pull::Target;
use crate::store::Store;

/// The store's setting for the last `GithubURL` that loaded. Stored pull requests are found by it
/// while no config loads.
const LAST_SERVER: &str = "github_url";

/// The config file, and what was last read from it.
pub struct LiveConfig {
    pub file: ConfigFile,
    store: Store,
    locks: NamedLocks,
    events: Arc<Events>,
    active: watch::Sender<Arc<ActiveConfig>>,
}

/// The config that is in force at one moment.
pub struct ActiveConfig {
    /// The last config that loaded.
    pub config: Config,
    /// The problems of the file as it is now.
    pub problems: ConfigProblems,
    /// Why no config has loaded yet. Until one does, nothing leaves this machine.
    pub load_error: Option<Error>,
}

/// The config that is in force, and the problems of its file.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ConfigReply {
    /// False if the file does not load, or if an update was refused. A refused update writes
    /// nothing.
    pub okay: bool,
    /// Why the file does not load, or why the update was refused.
    pub errors: Vec<String>,
    /// Problems that do not stop the file from loading.
    warnings: Vec<String>,
    /// The last config that loaded, with the keys that the file uses.
    config: Value,
    /// The path of the config file, which need not exist.
    path: PathBuf,
}

impl ActiveConfig {
    async fn at_startup(file: &ConfigFile, store: &Store) -> Result<Self> {
        let LoadedConfig { config, problems } = file.load();
        log_problems(&problems);
        Ok(match config {
            Some(config) => {
                // A failure here is only logged, so that with a full disk or a locked database what
                // is stored can still be read.
                let server = config.raw.github_url.clone();
                let last_server = store.setting(LAST_SERVER).await.ok().flatten();
                if last_server.as_ref() != Some(&server)
                    && let Err(error) = store.set_setting(LAST_SERVER, server).await
                {
                    tracing::warn!("{error}");
                }
                Self { config, problems, load_error: None }
            }
            None => Self {
                config: file.idle(store.setting(LAST_SERVER).await?),
                load_error: problems.failure(),
                problems,
            },
        })
    }
}

impl LiveConfig {
    pub async fn load(
        file: ConfigFile,
        store: &Store,
        locks: &NamedLocks,
        events: &Arc<Events>,
    ) -> Result<Self> {
        let first = ActiveConfig::at_startup(&file, store).await?;
        Ok(Self {
            file,
            store: store.clone(),
            locks: locks.clone(),
            events: Arc::clone(events),
            active: watch::Sender::new(Arc::new(first)),
        })
    }

    pub fn current(&self) -> Arc<ActiveConfig> {
        Arc::clone(&self.active.borrow())
    }

    /// Returns a receiver that wakes whenever another config is adopted.
    pub fn changes(&self) -> watch::Receiver<Arc<ActiveConfig>> {
        self.active.subscribe()
    }

    /// The target that a key of the store names, or `None` if its server is no longer in the
    /// config.
    pub fn target_of_key(&self, key: &str) -> Option<Target> {
        Target::parse(key, PathBuf::new(), &self.current().config.hosts).ok()
    }

    pub fn ensure_loaded(&self) -> Result<()> {
        self.current().load_error.clone().map_or(Ok(()), Err)
    }

    pub fn describe(&self) -> ConfigReply {
        let settings = self.current();
        ConfigReply {
            okay: settings.problems.errors.is_empty(),
            errors: settings.problems.errors.clone(),
            warnings: settings.problems.non_fatal(),
            config: json!(settings.config.raw),
            path: self.file.path.clone(),
        }
    }

    pub async fn update(self: &Arc<Self>, changes: Map<String, Value>) -> Result<ConfigReply> {
        let _lock = self.locks.config().take().await?;
        let file = self.file.clone();
        match blocking(move || file.update(&changes)).await? {
            Ok(loaded) => {
                self.adopt(loaded);
                Ok(self.describe())
            }
            Err(errors) => Ok(ConfigReply { okay: false, errors, ..self.describe() }),
        }
    }

    pub fn watch_file(self: &Arc<Self>) {
        let mut watch = ConfigWatcher::new(&self.file.path);
        // The file may have been saved between the first read and the start of the watcher.
        self.read_again();
        in_background(self, |live_config| async move {
            loop {
                watch.saved().await;
                live_config.read_again();
            }
        });
    }

    /// Puts the file in force if it has changed, without waiting for the watcher.
    pub fn read_again(self: &Arc<Self>) {
        let loaded = self.file.load();
        let now = self.current();
        if loaded.problems != now.problems
            || loaded.config.as_ref().is_some_and(|config| config.raw != now.config.raw)
        {
            self.adopt(loaded);
        }
    }

    /// Puts a config in force and announces it. If the file did not load, the last good config
    /// stays.
    fn adopt(self: &Arc<Self>, LoadedConfig { config, problems }: LoadedConfig) {
        log_problems(&problems);
        let before = self.current();
        let event = Event::ConfigChanged {
            okay: config.is_some(),
            errors: problems.errors.clone(),
            warnings: problems.non_fatal(),
        };
        let load_error = before.load_error.as_ref().and(problems.failure());
        let config = config.unwrap_or_else(|| before.config.clone());

        let server = config.raw.github_url.clone();
        self.active.send_replace(Arc::new(ActiveConfig { config, problems, load_error }));
        self.events.announce_here(event);
        self.events.announce_here(Event::ReviewsUpdated {});
        in_background(self, |live_config| async move {
            live_config.store.set_setting(LAST_SERVER, server).await
        });
    }
}

fn log_problems(problems: &ConfigProblems) {
    for error in &problems.errors {
        tracing::error!("{error}");
    }
    for warning in problems.non_fatal() {
        tracing::warn!("{warning}");
    }
}
