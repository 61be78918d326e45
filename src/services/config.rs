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

/// The last `GithubURL` that loaded, by which stored pull requests are found while none does.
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
    pub stalled: Option<Error>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ConfigReply {
    okay: bool,
    errors: Vec<String>,
    warnings: Vec<String>,
    config: Value,
    path: PathBuf,
}

impl ActiveConfig {
    async fn first(file: &ConfigFile, store: &Store) -> Result<Self> {
        let LoadedConfig { config, problems } = file.load();
        log(&problems);
        Ok(match config {
            Some(config) => {
                // With a full disk or a locked database, what is stored can still be read.
                let server = config.raw.github_url.clone();
                if store.setting(LAST_SERVER).await.ok().flatten().as_ref() != Some(&server) {
                    store
                        .set_setting(LAST_SERVER, server)
                        .await
                        .inspect_err(|error| tracing::warn!("{error}"))
                        .ok();
                }
                Self { config, problems, stalled: None }
            }
            None => Self {
                config: file.idle(store.setting(LAST_SERVER).await?),
                stalled: problems.failure(),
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
        let first = ActiveConfig::first(&file, store).await?;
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

    /// Reads a key of the store. `None` for a server that is no longer in the config.
    pub fn target_of_key(&self, key: &str) -> Option<Target> {
        Target::parse(key, PathBuf::new(), &self.current().config.hosts).ok()
    }

    pub fn ensure_loaded(&self) -> Result<()> {
        self.current().stalled.clone().map_or(Ok(()), Err)
    }

    pub fn describe(&self) -> ConfigReply {
        let settings = self.current();
        ConfigReply {
            okay: settings.problems.errors.is_empty(),
            errors: settings.problems.errors.clone(),
            warnings: settings.problems.lesser(),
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
        // It may have been saved since it was read.
        self.adopt_if_different(self.file.load());
        in_background(self, |live_config| async move {
            loop {
                watch.saved().await;
                live_config.adopt_if_different(live_config.file.load());
            }
        });
    }

    fn adopt_if_different(self: &Arc<Self>, loaded: LoadedConfig) {
        let now = self.current();
        if loaded.problems != now.problems
            || loaded.config.as_ref().is_some_and(|config| config.raw != now.config.raw)
        {
            self.adopt(loaded);
        }
    }

    /// A file that does not load leaves the last good config running.
    fn adopt(self: &Arc<Self>, LoadedConfig { config, problems }: LoadedConfig) {
        log(&problems);
        let before = self.current();
        let event = Event::ConfigChanged {
            okay: config.is_some(),
            errors: problems.errors.clone(),
            warnings: problems.lesser(),
        };
        let stalled = before.stalled.as_ref().and(problems.failure());
        let config = config.unwrap_or_else(|| before.config.clone());

        let server = config.raw.github_url.clone();
        self.active.send_replace(Arc::new(ActiveConfig { config, problems, stalled }));
        self.events.announce_here(event);
        self.events.announce_here(Event::ReviewsUpdated {});
        in_background(self, |live_config| async move {
            live_config.store.set_setting(LAST_SERVER, server).await
        });
    }
}

fn log(problems: &ConfigProblems) {
    problems.errors.iter().for_each(|error| tracing::error!("{error}"));
    problems.lesser().iter().for_each(|warning| tracing::warn!("{warning}"));
}
