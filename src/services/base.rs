//! What any service may use without depending on another.

use std::sync::Arc;

use super::config::LiveConfig;
use super::events::Events;
use super::locks::NamedLocks;
use crate::config::ConfigFile;
use crate::env::Environment;
use crate::error::Result;
use crate::home::HomeFolder;
use crate::store::Store;

/// The parts that all services share: the environment, the store, the locks, the events and the
/// config.
pub struct ServiceBase {
    pub env: Environment,
    pub home: HomeFolder,
    pub store: Store,
    /// A notice for the user that says what was done with a damaged database, if it was damaged.
    pub store_recovery: Option<String>,
    pub locks: NamedLocks,
    pub events: Arc<Events>,
    pub config: Arc<LiveConfig>,
}

impl ServiceBase {
    /// Opens the store and reads the config.
    pub async fn open(
        env: &Environment,
        home: HomeFolder,
        config_file: ConfigFile,
    ) -> Result<Self> {
        let (store, store_recovery) = Store::open(&home)?;
        if let Some(notice) = &store_recovery {
            tracing::error!("{notice}");
        }
        let locks = NamedLocks::new(&home);
        let events = Arc::new(Events::new(&store, &home));
        let config = Arc::new(LiveConfig::load(config_file, &store, &locks, &events).await?);
        Ok(Self { env: env.clone(), home, store, store_recovery, locks, events, config })
    }
}
