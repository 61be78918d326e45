//! What starts unasked: worktrees, AI features and plugins.

use std::sync::Arc;

use jiff::Timestamp;

use super::ai::AiRuns;
use super::plugins::PluginRuns;
use super::worktrees::Worktrees;
use crate::config::FeatureSettings;
use crate::error::Result;
use crate::features::Feature;
use crate::pull::Target;
use crate::runs::RunTrigger;

/// Starts the work that is due when a pull request is opened or synced.
pub struct AutomaticWork {
    worktrees: Arc<Worktrees>,
    ai: Arc<AiRuns>,
    plugins: Arc<PluginRuns>,
}

impl AutomaticWork {
    pub fn new(
        worktrees: &Arc<Worktrees>,
        ai: &Arc<AiRuns>,
        plugins: &Arc<PluginRuns>,
    ) -> Arc<Self> {
        Arc::new(Self {
            worktrees: Arc::clone(worktrees),
            ai: Arc::clone(ai),
            plugins: Arc::clone(plugins),
        })
    }

    /// Starts what is due for a pull request that was opened, or has changed while it is open.
    pub async fn start_on_opening(&self, target: &Target, since: Timestamp) -> Result<()> {
        self.worktrees.update_in_background(target);
        self.ai.start_unasked(target, since, trigger_on_opening).await?;
        self.plugins.start_due(target).await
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
