//! When plugins run, and what clients are told of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures_util::FutureExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::background::in_background;
use super::base::ServiceBase;
use super::catalog::FeatureCatalog;
use super::config::LiveConfig;
use super::events::{Event, Events};
use super::locks::NamedLocks;
use super::plugin_output::{PluginOutput, PluginStatus, annotation_views};
use super::pulls::{FetchPurpose, Pulls};
use super::views::PullViews;
use crate::config::PluginConfig;
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::plugins;
use crate::plugins::{CallType, PluginInputs, PluginResult};
use crate::pull::{PullSnapshot, PullVersion, Target};
use crate::rich_text::TextContext;
use crate::runs::{MarkdownBody, RunSlots};
use crate::store::Store;

/// The most automatic runs at once. A run that is asked for does not wait for a slot.
const MAX_AUTOMATIC_RUNS: usize = 2;

/// Runs the user's plugins, each once for a version of a pull request.
pub struct PluginRuns {
    env: Environment,
    store: Store,
    locks: NamedLocks,
    events: Arc<Events>,
    config: Arc<LiveConfig>,
    catalog: Arc<FeatureCatalog>,
    pulls: Arc<Pulls>,
    views: Arc<PullViews>,
    slots: RunSlots,
    /// The target and the plugin of each of this process's runs, queued ones too.
    active: Mutex<HashSet<(Target, String)>>,
}

/// A plugin, as the config has it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PluginView {
    /// The name to show, and to give in `Plugins`.
    name: String,
    /// The command line that runs it.
    command: String,
    /// Whether it is given the diff as `--diff`.
    include_diff: bool,
    /// Whether it is given the metadata as `--headers`.
    include_headers: bool,
    /// Whether it is given the comments as `--comments`.
    include_comments: bool,
    /// Whether it is given the name of the head branch as `--branch`.
    include_branch: bool,
    /// True if it runs only when `RerunPlugins` names it.
    only_on_demand: bool,
    /// The provider that it is given in `CRS_LLM_PROVIDER`, or null.
    provider: Option<String>,
    /// The model that it is given in `CRS_LLM_MODEL`, or null.
    model: Option<String>,
}

impl PluginRuns {
    pub fn new(
        base: &ServiceBase,
        catalog: &Arc<FeatureCatalog>,
        pulls: &Arc<Pulls>,
        views: &Arc<PullViews>,
    ) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            store: base.store.clone(),
            locks: base.locks.clone(),
            events: Arc::clone(&base.events),
            config: Arc::clone(&base.config),
            catalog: Arc::clone(catalog),
            pulls: Arc::clone(pulls),
            views: Arc::clone(views),
            slots: RunSlots::new(MAX_AUTOMATIC_RUNS),
            active: Mutex::default(),
        })
    }

    pub fn configured(&self) -> Vec<PluginView> {
        let view = |PluginConfig { entry, .. }| PluginView {
            name: entry.name,
            command: entry.command,
            include_diff: entry.include_diff,
            include_headers: entry.include_headers,
            include_comments: entry.include_comments,
            include_branch: entry.include_branch,
            only_on_demand: entry.only_on_demand,
            provider: entry.provider,
            model: entry.model,
        };
        self.config.current().config.plugins.iter().cloned().map(view).collect()
    }

    /// The outputs of the named plugins, or else of all. Also starts the plugins that are due.
    pub async fn outputs(
        self: &Arc<Self>,
        target: &Target,
        names: &[String],
    ) -> Result<BTreeMap<String, PluginOutput>> {
        let plugins = self.named_plugins(names)?;
        self.start_due(target).await?;
        let mut outputs = BTreeMap::new();
        for plugin in plugins {
            outputs.insert(plugin.name().to_owned(), self.plugin_output(target, &plugin).await?);
        }
        Ok(outputs)
    }

    /// Runs the named plugins, or else all but those that run only on demand.
    pub async fn rerun(
        self: &Arc<Self>,
        target: &Target,
        names: &[String],
    ) -> Result<BTreeMap<String, PluginOutput>> {
        let (_, stored) = self.plugin_results(target).await?;
        for plugin in self
            .named_plugins(names)?
            .into_iter()
            .filter(|plugin| !names.is_empty() || !plugin.entry.only_on_demand)
        {
            let is_first = plugin.entry.only_on_demand && !stored.contains_key(plugin.name());
            let call_type = if is_first { CallType::Explicit } else { CallType::Rerun };
            self.start_plugin(target, plugin, call_type).await;
        }
        self.outputs(target, names).await
    }

    pub async fn start_due(self: &Arc<Self>, target: &Target) -> Result<()> {
        let settings = self.config.current();
        for plugin in settings.config.plugins.iter().filter(|plugin| !plugin.entry.only_on_demand) {
            if !self.is_plugin_pending(target, plugin)
                && !self.plugin_results(target).await?.1.contains_key(plugin.name())
            {
                self.start_plugin(target, plugin.clone(), CallType::Automatic).await;
            }
        }
        Ok(())
    }

    fn named_plugins(&self, names: &[String]) -> Result<Vec<PluginConfig>> {
        let all = self.config.current().config.plugins.clone();
        let find = |name: &String| {
            let unknown = || {
                Error::usage(
                    format!("There is no plugin \"{name}\""),
                    "add it under [[Plugins]] in the config",
                )
            };
            all.iter()
                .find(|plugin| plugin.name().eq_ignore_ascii_case(name))
                .cloned()
                .ok_or_else(unknown)
        };
        if names.is_empty() { Ok(all) } else { names.iter().map(find).collect() }
    }

    async fn plugin_results(
        &self,
        target: &Target,
    ) -> Result<(PullVersion, HashMap<String, PluginResult>)> {
        let version = self.store.version(target).await?.unwrap_or_default();
        let results = self.store.plugin_results(target, &version).await?;
        Ok((version, results))
    }

    async fn plugin_output(&self, target: &Target, plugin: &PluginConfig) -> Result<PluginOutput> {
        let serial = Timestamp::now().as_microsecond();
        let is_pending = self.is_plugin_pending(target, plugin);
        let (version, mut results) = self.plugin_results(target).await?;
        let refusal = self.ensure_plugin_allowed(target, plugin).await.err();
        let result = results
            .remove(plugin.name())
            .or(refusal.map(|error| PluginResult::failure(error.to_string())));
        let status = match &result {
            _ if is_pending => PluginStatus::Pending,
            None => PluginStatus::Deferred,
            Some(result) if result.failed => PluginStatus::Error,
            Some(_) => PluginStatus::Success,
        };
        let PluginResult { result, body_type, body_content, annotations: found, .. } =
            result.unwrap_or_else(|| PluginResult::text(String::new()));
        let body = MarkdownBody { body_type, body_content };
        Ok(PluginOutput {
            status,
            result,
            rendered: TextContext::of(target).render(&body.body_content),
            body,
            annotations: annotation_views(plugin, found),
            head_sha: version.head_sha,
            serial,
        })
    }

    fn is_plugin_pending(&self, target: &Target, plugin: &PluginConfig) -> bool {
        let run = (target.clone(), plugin.name().to_owned());
        self.active.lock().contains(&run) || self.locks.plugin(target, plugin.name()).is_held()
    }

    async fn ensure_plugin_allowed(&self, target: &Target, plugin: &PluginConfig) -> Result<()> {
        if plugin.uses_a_model() { self.catalog.ensure_allowed(target).await } else { Ok(()) }
    }

    async fn start_plugin(
        self: &Arc<Self>,
        target: &Target,
        plugin: PluginConfig,
        call_type: CallType,
    ) {
        let target = target.clone();
        let run = (target.clone(), plugin.name().to_owned());
        if self.ensure_plugin_allowed(&target, &plugin).await.is_err()
            || !self.active.lock().insert(run.clone())
        {
            return;
        }
        in_background(self, |service| async move {
            let ran = service.run_plugin(&target, &plugin, call_type).await;
            service.active.lock().remove(&run);
            let output = Box::new(service.plugin_output(&target, &plugin).await?);
            if ran != Ok(false) {
                service
                    .events
                    .announce(Event::PluginFinished {
                        target: target.to_string(),
                        plugin: plugin.entry.name,
                        output,
                    })
                    .await;
            }
            // A push may have come while it ran.
            if ran? {
                service.restart_due_plugins(target)
            }
            Ok(())
        });
    }

    fn restart_due_plugins(self: &Arc<Self>, target: Target) {
        in_background(self, |service| async move { service.start_due(&target).await }.boxed());
    }

    /// Runs a plugin and stores its result. Returns false if another process is running it.
    async fn run_plugin(
        &self,
        target: &Target,
        plugin: &PluginConfig,
        call_type: CallType,
    ) -> Result<bool> {
        let slot = (call_type == CallType::Automatic).then(|| self.slots.ticket());
        if let Some(slot) = &slot {
            slot.wait_for_slot().await;
        }
        // The config may have changed while it waited.
        let plugin = &self.named_plugins(std::slice::from_ref(&plugin.entry.name))?.remove(0);
        self.ensure_plugin_allowed(target, plugin).await?;
        let Some(_lock) = self.locks.plugin(target, plugin.name()).try_take()? else {
            return Ok(false);
        };
        if call_type == CallType::Automatic
            && self.plugin_results(target).await?.1.contains_key(plugin.name())
        {
            return Ok(true);
        }
        let (covers, result) =
            match self.pulls.fetch_since(target, Timestamp::MIN, FetchPurpose::Program).await {
                Ok(fetched) => {
                    let covers = fetched.snapshot.version.clone();
                    let inputs = self.plugin_inputs(target, fetched.snapshot).await?;
                    let result = plugins::run(plugin, &inputs, call_type, &self.env).await;
                    (covers, result)
                }
                Err(error) => (PullVersion::default(), PluginResult::failure(error.to_string())),
            };
        self.store.save_plugin_result(target, plugin.name(), &covers, result).await?;
        Ok(true)
    }

    async fn plugin_inputs(&self, target: &Target, snapshot: PullSnapshot) -> Result<PluginInputs> {
        let pull = self.views.whole(target, snapshot).await?;
        let metadata = pull.header.metadata;
        Ok(PluginInputs {
            headers: json!(metadata).to_string(),
            comments: json!(
                pull.comments.iter().chain(&pull.outdated_comments).collect::<Vec<_>>()
            )
            .to_string(),
            diff: pull.diff,
            owner: metadata.owner,
            repo: metadata.repo,
            number: metadata.number,
            branch: metadata.head_ref,
        })
    }
}
