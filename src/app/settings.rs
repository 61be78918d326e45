//! The config in force: reading it, following edits to it, and changing it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{App, Event};
use crate::config::{Config, ConfigFile, ConfigProblems, ConfigWatcher, LoadedConfig};
use crate::error::{Error, Result};
use crate::store::Store;

/// The last `GithubURL` that loaded, by which stored pull requests are found while none does.
const LAST_SERVER: &str = "github_url";

pub struct ActiveConfig {
    /// The last one that loaded.
    pub config: Config,
    /// Of the file as it is now.
    pub problems: ConfigProblems,
    /// Why no config has loaded yet. Until one does, nothing leaves this machine.
    pub stalled: Option<Error>,
}

#[derive(Debug, Serialize)]
pub struct ConfigReply {
    okay: bool,
    errors: Vec<String>,
    warnings: Vec<String>,
    config: Value,
    path: PathBuf,
}

impl ActiveConfig {
    pub async fn first(file: &ConfigFile, store: &Store) -> Result<Self> {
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

impl App {
    pub(super) fn settings(&self) -> Arc<ActiveConfig> {
        Arc::clone(&self.settings.borrow())
    }

    pub fn ensure_configured(&self) -> Result<()> {
        self.settings().stalled.clone().map_or(Ok(()), Err)
    }

    pub fn config(&self) -> ConfigReply {
        let settings = self.settings();
        ConfigReply {
            okay: settings.problems.errors.is_empty(),
            errors: settings.problems.errors.clone(),
            warnings: settings.problems.lesser(),
            config: json!(settings.config.raw),
            path: self.config_file.path.clone(),
        }
    }

    pub async fn update_config(
        self: &Arc<Self>,
        changes: Map<String, Value>,
    ) -> Result<ConfigReply> {
        // Without it, two updates at once would each undo the other.
        let _held = self.home.lock("config").take().await?;
        let file = self.config_file.clone();
        match tokio::task::spawn_blocking(move || file.update(&changes))
            .await
            .map_err(Error::internal)?
        {
            Ok(loaded) => {
                self.adopt(loaded);
                Ok(self.config())
            }
            Err(errors) => Ok(ConfigReply { okay: false, errors, ..self.config() }),
        }
    }

    pub(super) fn watch_config(self: &Arc<Self>) {
        let mut watch = ConfigWatcher::new(&self.config_file.path);
        // It may have been saved since it was read.
        self.adopt_if_different(self.config_file.load());
        self.in_background(|app| async move {
            loop {
                watch.saved().await;
                app.adopt_if_different(app.config_file.load());
            }
        });
    }

    fn adopt_if_different(self: &Arc<Self>, loaded: LoadedConfig) {
        let now = self.settings();
        if loaded.problems != now.problems
            || loaded.config.as_ref().is_some_and(|config| config.raw != now.config.raw)
        {
            self.adopt(loaded);
        }
    }

    /// A file that does not load leaves the last good config running.
    fn adopt(self: &Arc<Self>, LoadedConfig { config, problems }: LoadedConfig) {
        log(&problems);
        let before = self.settings();
        let event = Event::ConfigChanged {
            okay: config.is_some(),
            errors: problems.errors.clone(),
            warnings: problems.lesser(),
        };
        let stalled = before.stalled.as_ref().and(problems.failure());
        let config = config.unwrap_or_else(|| before.config.clone());
        self.runner.slots.resize(config.ai.max_automatic_runs);
        let list_inputs = |config: &Config| (config.workflows.clone(), config.username.clone());
        let must_sync = list_inputs(&config) != list_inputs(&before.config);
        let server = config.raw.github_url.clone();
        self.settings.send_replace(Arc::new(ActiveConfig { config, problems, stalled }));
        self.tell(&event);
        self.tell(&Event::ReviewsUpdated {});
        self.in_background(|app| async move {
            app.store.set_setting(LAST_SERVER, server).await?;
            if must_sync { app.sync_and_fetch_ahead().await.map(drop) } else { Ok(()) }
        });
    }
}

fn log(problems: &ConfigProblems) {
    problems.errors.iter().for_each(|error| tracing::error!("{error}"));
    problems.lesser().iter().for_each(|warning| tracing::warn!("{warning}"));
}
