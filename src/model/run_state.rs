//! What the conversations of one run share: their providers, and the start of their prompts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use super::providers::{self, Provider};
use super::{Failure, ModelUsage};
use crate::config::ProviderChoice;
use crate::env::Environment;

/// The longest wait for another conversation to fill the cache. A provider has read any prompt by
/// then, even if its model is still thinking in silence.
const MAX_WAIT_FOR_THE_CACHE: Duration = Duration::from_secs(10);

/// The state that all models of a run have in common.
#[derive(Default)]
pub(super) struct SharedRunState {
    pub total: Mutex<ModelUsage>,
    /// One provider for each choice, so that its connections and what it has refused are shared.
    providers: Mutex<Vec<(ProviderChoice, Arc<dyn Provider>)>>,
    /// A lock for each shared start of a prompt, which the first request with it holds.
    first_requests: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

impl SharedRunState {
    pub fn provider(
        &self,
        choice: &Result<ProviderChoice, String>,
        env: &Environment,
    ) -> Result<Arc<dyn Provider>, Failure> {
        let choice = choice.as_ref().map_err(|why| providers::misconfigured(why))?;
        let mut known = self.providers.lock();
        if let Some((_, provider)) = known.iter().find(|(known, _)| known == choice) {
            return Ok(Arc::clone(provider));
        }
        let provider = providers::connect(choice, env)?;
        known.push((choice.clone(), Arc::clone(&provider)));
        Ok(provider)
    }

    /// Lets one request with this start go first, since requests that begin together all miss the
    /// cache. That one gets a guard, to drop when its reply begins. The others wait for that.
    pub async fn wait_for_the_cache(&self, key: String) -> Option<OwnedMutexGuard<()>> {
        let first_request = {
            let mut first_requests = self.first_requests.lock();
            match first_requests.get(&key) {
                Some(lock) => Arc::clone(lock),
                None => {
                    return Arc::clone(first_requests.entry(key).or_default())
                        .try_lock_owned()
                        .ok();
                }
            }
        };
        tokio::time::timeout(MAX_WAIT_FOR_THE_CACHE, first_request.lock()).await.ok();
        None
    }
}
