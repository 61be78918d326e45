//! When plugins run, and what clients are told of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::fetch::FetchPurpose;
use super::{App, Event};
use crate::config::PluginConfig;
use crate::error::{Error, Result};
use crate::locked;
use crate::plugins::{self, CallType, PluginAnnotation, PluginInputs, PluginResult};
use crate::pull::{PullSnapshot, PullVersion, Target};
use crate::runs::{MarkdownBody, RunSlots};

/// Automatic runs at once. Those that are asked for do not wait.
const SLOTS: usize = 2;

pub(super) struct PluginRuns {
    slots: RunSlots,
    /// Lock names of this process's runs, queued ones too.
    active: Mutex<HashSet<String>>,
}

#[derive(Debug, Serialize)]
pub struct PluginView {
    name: String,
    command: String,
    include_diff: bool,
    include_headers: bool,
    include_comments: bool,
    include_branch: bool,
    only_on_demand: bool,
    provider: Option<String>,
    model: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PluginOutput {
    status: PluginStatus,
    result: String,
    body: MarkdownBody,
    annotations: Vec<AnnotationView>,
    head_sha: String,
    serial: i64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum PluginStatus {
    Pending,
    Success,
    Error,
    Deferred,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AnnotationView {
    source: String,
    plugin: String,
    #[serde(flatten)]
    annotation: PluginAnnotation,
}

impl Default for PluginRuns {
    fn default() -> Self {
        Self { slots: RunSlots::new(SLOTS), active: Mutex::default() }
    }
}

impl App {
    pub fn plugins(&self) -> Vec<PluginView> {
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
        self.settings().config.plugins.iter().cloned().map(view).collect()
    }

    /// Of the named plugins, or else of all. Starts those that are due.
    pub async fn plugin_outputs(
        self: &Arc<Self>,
        target: &Target,
        names: &[String],
    ) -> Result<BTreeMap<String, PluginOutput>> {
        let plugins = self.named_plugins(names)?;
        self.start_due_plugins(target).await?;
        let mut outputs = BTreeMap::new();
        for plugin in plugins {
            outputs.insert(plugin.name().to_owned(), self.plugin_output(target, &plugin).await?);
        }
        Ok(outputs)
    }

    /// Runs the named plugins, or else all but those that run only on demand.
    pub async fn rerun_plugins(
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
            self.start_plugin(
                target,
                plugin,
                if is_first { CallType::Explicit } else { CallType::Rerun },
            )
            .await;
        }
        self.plugin_outputs(target, names).await
    }

    pub(super) async fn start_due_plugins(self: &Arc<Self>, target: &Target) -> Result<()> {
        for plugin in
            self.settings().config.plugins.iter().filter(|plugin| !plugin.entry.only_on_demand)
        {
            if !self.is_plugin_pending(target, plugin)
                && !self.plugin_results(target).await?.1.contains_key(plugin.name())
            {
                self.start_plugin(target, plugin.clone(), CallType::Automatic).await;
            }
        }
        Ok(())
    }

    pub(super) async fn plugin_annotations(
        &self,
        target: &Target,
        version: &PullVersion,
    ) -> Result<Vec<AnnotationView>> {
        let mut results: HashMap<String, PluginResult> =
            self.store.plugin_results(target, version).await?;
        let of = |plugin: &PluginConfig| {
            annotations(plugin, results.remove(plugin.name()).unwrap_or_default().annotations)
        };
        Ok(self.settings().config.plugins.iter().flat_map(of).collect())
    }

    fn named_plugins(&self, names: &[String]) -> Result<Vec<PluginConfig>> {
        let all = self.settings().config.plugins.clone();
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
        let (serial, is_pending) =
            (Timestamp::now().as_microsecond(), self.is_plugin_pending(target, plugin));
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
            body,
            annotations: annotations(plugin, found),
            head_sha: version.head_sha,
            serial,
        })
    }

    fn is_plugin_pending(&self, target: &Target, plugin: &PluginConfig) -> bool {
        let name = lock_name(target, plugin);
        locked(&self.plugin_runs.active).contains(&name) || self.home.lock(&name).is_held()
    }

    async fn ensure_plugin_allowed(&self, target: &Target, plugin: &PluginConfig) -> Result<()> {
        if plugin.uses_a_model() { self.ensure_allowed(target).await } else { Ok(()) }
    }

    async fn start_plugin(
        self: &Arc<Self>,
        target: &Target,
        plugin: PluginConfig,
        call_type: CallType,
    ) {
        let (target, name) = (target.clone(), lock_name(target, &plugin));
        if self.ensure_plugin_allowed(&target, &plugin).await.is_err()
            || !locked(&self.plugin_runs.active).insert(name.clone())
        {
            return;
        }
        self.in_background(|app| async move {
            let ran = app.run_plugin(&target, &plugin, call_type).await;
            locked(&app.plugin_runs.active).remove(&name);
            let output = Box::new(app.plugin_output(&target, &plugin).await?);
            if ran != Ok(false) {
                app.announce(Event::PluginFinished {
                    target: target.to_string(),
                    plugin: plugin.entry.name,
                    output,
                })
                .await;
            }
            // A push may have come while it ran.
            if ran? {
                app.restart_due_plugins(target)
            }
            Ok(())
        });
    }

    fn restart_due_plugins(self: &Arc<Self>, target: Target) {
        self.in_background(|app| async move { app.start_due_plugins(&target).await }.boxed());
    }

    /// Returns false if another process is running it.
    async fn run_plugin(
        &self,
        target: &Target,
        plugin: &PluginConfig,
        call_type: CallType,
    ) -> Result<bool> {
        let slot = (call_type == CallType::Automatic).then(|| self.plugin_runs.slots.ticket());
        if let Some(slot) = &slot {
            slot.called().await;
        }
        // The config may have changed while it waited.
        let plugin = self.named_plugins(std::slice::from_ref(&plugin.entry.name))?.remove(0);
        let plugin = self.ensure_plugin_allowed(target, &plugin).await.map(|()| &plugin)?;
        let Some(_held) = self.home.lock(&lock_name(target, plugin)).try_take()? else {
            return Ok(false);
        };
        if call_type == CallType::Automatic
            && self.plugin_results(target).await?.1.contains_key(plugin.name())
        {
            return Ok(true);
        }
        let (covers, result) =
            match self.fetch_since(target, Timestamp::MIN, FetchPurpose::Program).await {
                Ok(fetched) => {
                    let covers = fetched.snapshot.version.clone();
                    (
                        covers,
                        plugins::run(
                            plugin,
                            &self.plugin_inputs(target, fetched.snapshot).await?,
                            call_type,
                            &self.env,
                        )
                        .await,
                    )
                }
                Err(error) => (PullVersion::default(), PluginResult::failure(error.to_string())),
            };
        self.store.save_plugin_result(target, plugin.name(), &covers, result).await.map(|()| true)
    }

    async fn plugin_inputs(&self, target: &Target, snapshot: PullSnapshot) -> Result<PluginInputs> {
        let pull = self.whole(target, snapshot).await?;
        let about = pull.common.metadata;
        Ok(PluginInputs {
            headers: json!(about).to_string(),
            comments: json!(
                pull.comments.iter().chain(&pull.outdated_comments).collect::<Vec<_>>()
            )
            .to_string(),
            diff: pull.diff,
            owner: about.owner,
            repo: about.repo,
            number: about.number,
            branch: about.head_ref,
        })
    }
}

fn lock_name(target: &Target, plugin: &PluginConfig) -> String {
    format!("plugin {} {}", plugin.name(), target.key())
}

fn annotations(plugin: &PluginConfig, found: Vec<PluginAnnotation>) -> Vec<AnnotationView> {
    found
        .into_iter()
        .map(|annotation| AnnotationView {
            source: "plugin".into(),
            plugin: plugin.name().into(),
            annotation,
        })
        .collect()
}
