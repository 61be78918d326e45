//! The application: it builds the services, and starts what a daemon does unasked.

mod annotations;
pub mod doctor;
pub mod eval;
mod follow_ups;
pub mod setup;
pub mod web_opener;

use std::path::Path;
use std::sync::{Arc, OnceLock, Weak};

use web_opener::WebOpener;

use crate::agent::AgentCommands;
use crate::chat::Chats;
use crate::config::ConfigFile;
use crate::deep_review::pipeline::DeepReview;
use crate::deep_review::service::DeepReviews;
use crate::deep_review::service::driver::DeepReviewDriver;
use crate::deep_review::service::retests::ThreadRetests;
use crate::deep_review::service::stored::StoredReviews;
use crate::env::Environment;
use crate::error::Result;
use crate::features::Registry;
use crate::home::HomeFolder;
use crate::runs::FeatureRunner;
use crate::services::ai::AiRuns;
use crate::services::applied_results::AppliedResults;
use crate::services::automatic_work::AutomaticWork;
use crate::services::base::ServiceBase;
use crate::services::catalog::FeatureCatalog;
use crate::services::checkouts::OwnCheckouts;
use crate::services::checks::PullChecks;
use crate::services::config::LiveConfig;
use crate::services::drafts::Drafts;
use crate::services::events::Events;
use crate::services::finder::PullFinder;
use crate::services::half_typed::HalfTypedTexts;
use crate::services::images::PullImages;
use crate::services::list::PullList;
use crate::services::names::NameCompleter;
use crate::services::navigation::CodeNavigator;
use crate::services::opening::PullOpener;
use crate::services::outbox::Outbox;
use crate::services::plugins::PluginRuns;
use crate::services::pulls::Pulls;
use crate::services::remotes::{GithubStandIn, Remotes};
use crate::services::repositories::Repositories;
use crate::services::rounds::Rounds;
use crate::services::sync::ListSync;
use crate::services::sync::ahead::Prefetcher;
use crate::services::tidying::HomeTidier;
use crate::services::views::PullViews;
use crate::services::watches::WorkTreeWatches;
use crate::services::worktrees::Worktrees;

/// Every service of one process. All its clients share them.
pub struct App {
    pub env: Environment,
    pub home: HomeFolder,
    /// What became of a damaged database.
    pub store_recovery: Option<String>,
    pub events: Arc<Events>,
    pub config: Arc<LiveConfig>,
    runner: Arc<FeatureRunner>,
    pub remotes: Arc<Remotes>,
    pub repositories: Arc<Repositories>,
    pub catalog: Arc<FeatureCatalog>,
    pub pulls: Arc<Pulls>,
    pub worktrees: Arc<Worktrees>,
    pub drafts: Arc<Drafts>,
    pub half_typed: Arc<HalfTypedTexts>,
    pub list: Arc<PullList>,
    pub finder: Arc<PullFinder>,
    pub checks: Arc<PullChecks>,
    pub images: Arc<PullImages>,
    pub names: Arc<NameCompleter>,
    pub navigator: Arc<CodeNavigator>,
    pub stored_reviews: Arc<StoredReviews>,
    pub outbox: Arc<Outbox>,
    pub views: Arc<PullViews>,
    pub ai: Arc<AiRuns>,
    pub plugins: Arc<PluginRuns>,
    pub opener: Arc<PullOpener>,
    pub sync: Arc<ListSync>,
    pub deep_reviews: Arc<DeepReviews>,
    pub chats: Arc<Chats>,
    watches: Arc<WorkTreeWatches>,
    pub rounds: Arc<Rounds>,
    pub checkouts: Arc<OwnCheckouts>,
    retests: Arc<ThreadRetests>,
    pub agent: Arc<AgentCommands>,
    /// Set by a process that can serve the web client.
    pub web_opener: OnceLock<Weak<dyn WebOpener>>,
}

impl Registry {
    /// The features that come with crs.
    pub fn builtin() -> Self {
        Self::simple_features().with(DeepReview)
    }
}

impl App {
    /// Opens the store and reads the config. Starts nothing.
    pub async fn new(
        env: &Environment,
        home: HomeFolder,
        config_path: Option<&Path>,
        registry: Registry,
        stand_in: Option<GithubStandIn>,
    ) -> Result<Arc<Self>> {
        let config_file = ConfigFile::locate(config_path, env, registry.offers());
        let base = ServiceBase::open(env, home, config_file).await?;
        Ok(Arc::new_cyclic(|app| Self::build(base, registry, stand_in, app.clone())))
    }

    /// Builds the services from the lowest up, so that none can hold one that is above it.
    fn build(
        base: ServiceBase,
        registry: Registry,
        stand_in: Option<GithubStandIn>,
        app: Weak<Self>,
    ) -> Self {
        let slots = base.config.current().config.ai.max_automatic_runs;
        let runner = Arc::new(FeatureRunner::new(&base.store, &base.home, &base.env, slots));
        let remotes = Remotes::new(&base, stand_in);
        let repositories = Repositories::new(&base, &remotes);
        let catalog = FeatureCatalog::new(&base, registry);
        let applied_results = AppliedResults::new(&base);

        let pulls = Pulls::new(&base, &remotes, &repositories, app);
        let worktrees = Worktrees::new(&base, &remotes, &repositories, &pulls);
        let drafts = Drafts::new(&base, &pulls);
        let half_typed = HalfTypedTexts::new(&base);
        let list = PullList::new(&base, &catalog, &applied_results);
        let finder = PullFinder::new(&base, &remotes, &repositories, &list);
        let checks = PullChecks::new(&base, &remotes, &pulls);
        let images = PullImages::new(&base, &remotes, &pulls, &worktrees);
        let names = NameCompleter::new(&remotes, &pulls);
        let navigator = CodeNavigator::new(&repositories, &pulls, &worktrees);
        let tidier = HomeTidier::new(&base, &worktrees);

        let stored_reviews = StoredReviews::new(&base, &remotes, &repositories, &runner);
        let driver =
            DeepReviewDriver::new(&base, &runner, &repositories, &worktrees, &stored_reviews);
        let outbox = Outbox::new(&base, &remotes, &pulls, &drafts, &list, stored_reviews.clone());
        let watches = WorkTreeWatches::new(&base, &pulls);
        let views =
            PullViews::new(&base, &applied_results, &pulls, &worktrees, &drafts, &outbox, &watches);
        let rounds = Rounds::new(&base, &repositories, &pulls, &drafts, &outbox);
        let checkouts =
            OwnCheckouts::new(&base, &repositories, &pulls, &worktrees, &finder, &rounds);
        let retests =
            ThreadRetests::new(&base, &repositories, &pulls, &rounds, &stored_reviews, &driver);
        let agent = AgentCommands::new(&base, &repositories, &pulls, &drafts, &rounds, &checkouts);

        let ai =
            AiRuns::new(&base, &runner, &repositories, &catalog, &pulls, &tidier, vec![driver]);
        let plugins = PluginRuns::new(&base, &catalog, &pulls, &views);
        let automatic_work = AutomaticWork::new(&worktrees, &ai, &plugins);
        let opener = PullOpener::new(
            &base,
            &repositories,
            &pulls,
            &worktrees,
            &views,
            &automatic_work,
            &watches,
        );
        let prefetcher =
            Prefetcher::new(&base, &remotes, &catalog, &pulls, &worktrees, &automatic_work);
        let sync = ListSync::new(&base, &remotes, &list, &tidier, &outbox, &opener, &prefetcher);
        let deep_reviews =
            DeepReviews::new(&base, &pulls, &drafts, &list, &stored_reviews, &outbox, &ai);
        let chats = Chats::new(
            &base,
            &catalog,
            &repositories,
            &pulls,
            &worktrees,
            &drafts,
            &checks,
            &deep_reviews,
        );

        let ServiceBase { env, home, store_recovery, events, config, .. } = base;
        Self {
            env,
            home,
            store_recovery,
            events,
            config,
            runner,
            remotes,
            repositories,
            catalog,
            pulls,
            worktrees,
            drafts,
            half_typed,
            list,
            finder,
            checks,
            images,
            names,
            navigator,
            stored_reviews,
            outbox,
            views,
            ai,
            plugins,
            opener,
            sync,
            deep_reviews,
            chats,
            watches,
            rounds,
            checkouts,
            retests,
            agent,
            web_opener: OnceLock::new(),
        }
    }

    /// Starts what a daemon does unasked: syncing, delivering the outbox, and watching the config,
    /// open working trees and the other processes on its home.
    pub async fn start_background_work(self: &Arc<Self>) -> Result<()> {
        self.hear_other_processes().await?;
        self.watches.turn_on();
        self.follow_config_changes();
        self.config.watch_file();
        self.sync.sync_on_a_timer();
        self.outbox.retry_in_background();
        Ok(())
    }

    /// Starts to pass on the events of the other processes on this home, and to obey their cancelling.
    pub async fn hear_other_processes(&self) -> Result<()> {
        let runner = Arc::clone(&self.runner);
        let chats = Arc::clone(&self.chats);
        let cancel = move |target_key: &str, name: &str| {
            runner.cancel(target_key, name);
            chats.stop_here(name);
        };
        self.events.relay_other_processes(cancel).await
    }

    pub async fn shut_down(&self) {
        tokio::join!(self.runner.shut_down(), self.chats.shut_down());
        if let Err(error) = self.opener.keep_first_screens().await {
            tracing::warn!("{error}");
        }
    }
}
