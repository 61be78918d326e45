//! The use cases. Every client, whether a protocol or a terminal, needs nothing but this.

mod ai;
mod blocks;
mod cohorts;
mod deep_review;
mod doctor;
mod eval;
mod events;
mod fetch;
mod list;
mod open;
mod org;
mod plugins;
mod queue;
mod remote;
mod reviewing;
mod run_context;
mod screens;
mod searches;
mod settings;
mod sync;
mod tidying;
mod views;
mod workspace;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use tokio::sync::{OnceCell, watch};

pub use deep_review::{Learned, PublishReply, PublishState, Publishing, Told, Update};
pub use doctor::{Check, Health};
pub use eval::Evaluation;
pub use events::Event;
pub use list::ReviewList;
pub use remote::Remote;
pub use reviewing::{Place, Seen, Submission, TrustScope};
pub use screens::{FIRST_SCREEN_LINES, Viewing};
pub use views::{CommentView, WholePull};

use crate::config::ConfigFile;
use crate::env::Environment;
use crate::error::{Kind, Result};
use crate::features::Registry;
use crate::git::Git;
use crate::home::Home;
use crate::pull::{Host, Range, Target};
use crate::runs::Runner;
use crate::store::{OlderCache, Store};
use settings::Settings;

/// Goes up only when a client of the last one would break.
const PROTOCOL: u32 = 1;

pub struct App {
    env: Environment,
    home: Home,
    store: Store,
    /// What became of a damaged database.
    pub recovery: Option<String>,
    tidied: tidying::Tidied,
    older: OnceCell<OlderCache>,
    registry: Registry,
    config_file: ConfigFile,
    settings: watch::Sender<Arc<Settings>>,
    stand_in: Option<StandIn>,
    remotes: Mutex<HashMap<Host, Arc<dyn Remote>>>,
    runner: Arc<Runner>,
    events: events::Events,
    fetches: fetch::Fetches,
    syncs: sync::Syncs,
    opened: open::Opened,
    views: screens::Views,
    last_rows: list::LastRows,
    plugin_runs: plugins::PluginRuns,
    retries: reviewing::Retries,
    last_shown: Mutex<HashMap<Target, Seen>>,
}

/// Something that takes GitHub's place, and the line that tells the user so.
pub struct StandIn {
    pub remote: Arc<dyn Remote>,
    pub notice: String,
}

#[derive(Debug, Serialize)]
pub struct Hello {
    version: &'static str,
    protocol: u32,
    pub notice: Option<String>,
    config_errors: Vec<String>,
    home: PathBuf,
}

impl App {
    /// Opens the store and reads the config. Starts nothing.
    pub async fn new(
        env: &Environment,
        home: Home,
        config: Option<&Path>,
        registry: Registry,
        stand_in: Option<StandIn>,
    ) -> Result<Arc<Self>> {
        let (store, recovery) = Store::open(&home)?;
        recovery.iter().for_each(|notice| tracing::error!("{notice}"));
        let config_file = ConfigFile::locate(config, env, registry.offers());
        let settings = Settings::first(&config_file, &store).await?;
        Ok(Arc::new(Self {
            runner: Arc::new(Runner::new(
                &store,
                &home,
                env,
                settings.config.ai.max_automatic_runs,
            )),
            settings: watch::Sender::new(Arc::new(settings)),
            env: env.clone(),
            home,
            store,
            recovery,
            tidied: tidying::Tidied::default(),
            older: OnceCell::new(),
            registry,
            config_file,
            stand_in,
            remotes: Mutex::default(),
            events: events::Events::default(),
            fetches: fetch::Fetches::default(),
            syncs: sync::Syncs::default(),
            opened: open::Opened::default(),
            views: screens::Views::default(),
            last_rows: list::LastRows::default(),
            plugin_runs: plugins::PluginRuns::default(),
            retries: reviewing::Retries::default(),
            last_shown: Mutex::default(),
        }))
    }

    /// Starts what a daemon does unasked: syncing, delivering, and watching the config and its peers.
    pub async fn keep_current(self: &Arc<Self>) -> Result<()> {
        self.relay_other_processes().await?;
        self.watch_config();
        self.sync_on_a_timer();
        self.retry_in_background();
        Ok(())
    }

    pub async fn shut_down(&self) {
        self.runner.shut_down().await;
        self.keep_first_screens().await.inspect_err(|error| tracing::warn!("{error}")).ok();
    }

    pub fn hello(&self) -> Hello {
        let problems = &self.settings().problems;
        Hello {
            version: env!("CARGO_PKG_VERSION"),
            protocol: PROTOCOL,
            home: self.home.root().into(),
            notice: self.stand_in.as_ref().map(|stand_in| stand_in.notice.clone()),
            config_errors: [&problems.errors[..], &problems.mistakes].concat(),
        }
    }

    /// Reads any spelling of a target. A range is looked for in `dir`, or else where we are.
    pub async fn target(&self, text: &str, dir: Option<&Path>) -> Result<Target> {
        let settings = self.settings();
        let dir = dir.map_or_else(|| self.env.cwd.clone(), |dir| self.env.resolve(dir));
        match Target::parse(text, dir, &settings.config.hosts) {
            Ok(Target::Range(range)) => Ok(Target::Range(Range {
                dir: Git::new(&range.dir, &self.env).root().await?,
                ..range
            })),
            Err(error) if error.kind == Kind::Config => {
                Err(settings.stalled.clone().unwrap_or(error))
            }
            parsed => parsed,
        }
    }

    async fn older(&self) -> &OlderCache {
        self.older.get_or_init(|| OlderCache::load(self.home.older_database())).await
    }

    /// Runs work that nobody waits for. Its failure goes to the log.
    fn in_background<F>(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) -> F)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let work = work(Arc::clone(self));
        tokio::spawn(async move { work.await.inspect_err(|error| tracing::warn!("{error}")) });
    }
}
