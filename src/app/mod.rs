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

pub use deep_review::{
    CiOutcome, FindingUpdate, LearnedFeedback, PublishOptions, PublishReply, PublishState,
};
pub use doctor::{Health, HealthCheck};
pub use eval::Evaluation;
pub use events::Event;
pub use list::ReviewList;
pub use remote::Remote;
pub use reviewing::{CommentPlace, DiffRef, ReviewSubmission, TrustScope};
pub use screens::{FIRST_SCREEN_LINES, ViewOptions};
pub use views::{CommentView, WholePull};

use crate::config::ConfigFile;
use crate::env::Environment;
use crate::error::{ErrorKind, Result};
use crate::features::Registry;
use crate::git::Git;
use crate::home::HomeFolder;
use crate::pull::{GithubHost, LocalRange, Target};
use crate::runs::FeatureRunner;
use crate::store::{LegacyCache, Store};
use settings::ActiveConfig;

/// Goes up only when a client of the last one would break.
const PROTOCOL: u32 = 1;

pub struct App {
    env: Environment,
    home: HomeFolder,
    store: Store,
    /// What became of a damaged database.
    pub recovery: Option<String>,
    tidied: tidying::Tidied,
    older: OnceCell<LegacyCache>,
    registry: Registry,
    config_file: ConfigFile,
    settings: watch::Sender<Arc<ActiveConfig>>,
    stand_in: Option<StandIn>,
    remotes: Mutex<HashMap<GithubHost, Arc<dyn Remote>>>,
    runner: Arc<FeatureRunner>,
    events: events::Events,
    fetches: fetch::Fetches,
    syncs: sync::Syncs,
    opened: open::RecentlyOpened,
    views: screens::OpenLayouts,
    last_rows: list::RenderedListCache,
    plugin_runs: plugins::PluginRuns,
    retries: reviewing::RetrySchedules,
    last_shown: Mutex<HashMap<Target, DiffRef>>,
}

/// Something that takes GitHub's place, and the line that tells the user so.
pub struct StandIn {
    pub remote: Arc<dyn Remote>,
    pub notice: String,
}

#[derive(Debug, Serialize)]
pub struct DaemonInfo {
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
        home: HomeFolder,
        config: Option<&Path>,
        registry: Registry,
        stand_in: Option<StandIn>,
    ) -> Result<Arc<Self>> {
        let (store, recovery) = Store::open(&home)?;
        recovery.iter().for_each(|notice| tracing::error!("{notice}"));
        let config_file = ConfigFile::locate(config, env, registry.offers());
        let settings = ActiveConfig::first(&config_file, &store).await?;
        Ok(Arc::new(Self {
            runner: Arc::new(FeatureRunner::new(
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
            opened: open::RecentlyOpened::default(),
            views: screens::OpenLayouts::default(),
            last_rows: list::RenderedListCache::default(),
            plugin_runs: plugins::PluginRuns::default(),
            retries: reviewing::RetrySchedules::default(),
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

    pub fn hello(&self) -> DaemonInfo {
        let problems = &self.settings().problems;
        DaemonInfo {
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
            Ok(Target::Range(range)) => Ok(Target::Range(LocalRange {
                dir: Git::new(&range.dir, &self.env).root().await?,
                ..range
            })),
            Err(error) if error.kind == ErrorKind::Config => {
                Err(settings.stalled.clone().unwrap_or(error))
            }
            parsed => parsed,
        }
    }

    async fn older(&self) -> &LegacyCache {
        self.older.get_or_init(|| LegacyCache::load(self.home.older_database())).await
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
