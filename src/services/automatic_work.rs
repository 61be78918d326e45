//! What starts unasked: worktrees, AI features and plugins.

use std::sync::Arc;

use jiff::Timestamp;

use super::ai::AiRuns;
use super::base::ServiceBase;
use super::plugins::PluginRuns;
use super::worktrees::Worktrees;
use crate::config::FeatureSettings;
use crate::error::Result;
use crate::features::Feature;
use crate::features::comments_addressed::CommentsAddressed;
use crate::pull::Target;
use crate::runs::RunTrigger;
use crate::store::Store;

/// Starts the work that is due when a pull request is opened or synced.
pub struct AutomaticWork {
    store: Store,
    worktrees: Arc<Worktrees>,
    ai: Arc<AiRuns>,
    plugins: Arc<PluginRuns>,
}

impl AutomaticWork {
    pub fn new(
        base: &ServiceBase,
        worktrees: &Arc<Worktrees>,
        ai: &Arc<AiRuns>,
        plugins: &Arc<PluginRuns>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: base.store.clone(),
            worktrees: Arc::clone(worktrees),
            ai: Arc::clone(ai),
            plugins: Arc::clone(plugins),
        })
    }

    /// Starts what is due for a pull request that was opened, or has changed while it is open.
    pub async fn start_on_opening(&self, target: &Target, since: Timestamp) -> Result<()> {
        self.worktrees.update_in_background(target);
        let is_a_new_round = self.is_a_new_round(target).await?;
        let trigger = |feature: &dyn Feature, settings: &FeatureSettings| {
            let checks_the_round = is_a_new_round && feature.id() == CommentsAddressed.id();
            trigger_on_opening(feature, settings).or(checks_the_round.then_some(RunTrigger::Opened))
        };
        self.ai.start_unasked(target, since, trigger).await?;
        self.plugins.start_due(target).await
    }

    /// Whether an agent has asked again for the review of work that has open threads.
    async fn is_a_new_round(&self, target: &Target) -> Result<bool> {
        if !target.is_local() {
            return Ok(false);
        }
        Ok(self.store.metadata_and_discussion(target).await?.is_some_and(
            |(metadata, discussion)| {
                metadata.local.is_some_and(|local| local.awaits_review)
                    && discussion.open_thread_count() > 0
            },
        ))
    }

    /// Starts what is due for a pull request that a sync has found with this head.
    pub async fn start_after_sync(
        &self,
        target: &Target,
        head: &str,
        since: Timestamp,
    ) -> Result<()> {
        let trigger = |_: &dyn Feature, settings: &FeatureSettings| {
            settings.automatic.then(|| RunTrigger::Synced(head.into()))
        };
        self.ai.start_unasked(target, since, trigger).await?;
        self.plugins.start_due(target).await
    }
}

fn trigger_on_opening(feature: &dyn Feature, settings: &FeatureSettings) -> Option<RunTrigger> {
    if feature.applied() {
        return Some(RunTrigger::Applied);
    }
    settings.automatic.then_some(RunTrigger::Opened)
}
