//! Running AI features and plugins, and reading their output.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::protocol::table::{MethodCall, MethodTable, PullCall};
use crate::pull::Target;
use crate::runs::AiOutput;
use crate::services::catalog::FeatureView;
use crate::services::plugin_output::PluginOutput;
use crate::services::plugins::PluginView;

pub fn add_to(table: &mut MethodTable) {
    table.add(|MethodCall { app, .. }, ListAIFeatures {}| async move {
        Ok(FeatureList { features: app.catalog.views() })
    });
    table.about_pull(|PullCall { app, target, .. }, RunAIFeature { feature, force }| async move {
        app.ai.request_run(&target, &feature, force == Some(true)).await
    });
    table.about_pull(|PullCall { app, target, .. }, GetAIOutput { feature }| async move {
        let feature = feature.filter(|feature| !feature.is_empty());
        let output = app.ai.outputs(&target, feature.as_deref()).await?;
        Ok(FeatureOutputs { target, output })
    });
    table.about_pull(|PullCall { app, client, target }, GetAnnotations { diff_id }| async move {
        app.annotations(&client, &target, diff_id).await
    });
    table.about_pull(|PullCall { app, target, .. }, CancelAIFeature { feature }| async move {
        let okay = app.ai.cancel(&target, &feature).await?;
        Ok(CancelledRun { target, okay })
    });
    table.add(|MethodCall { app, .. }, ListPlugins {}| async move {
        Ok(PluginList { plugins: app.plugins.configured() })
    });
    table.about_pull(|PullCall { app, target, .. }, GetPluginOutput { plugins }| async move {
        let output = app.plugins.outputs(&target, &plugins.unwrap_or_default()).await?;
        Ok(PluginOutputs { target, output })
    });
    table.about_pull(|PullCall { app, target, .. }, RerunPlugins { plugins }| async move {
        let output = app.plugins.rerun(&target, &plugins.unwrap_or_default()).await?;
        Ok(RestartedPlugins { okay: true, outputs: PluginOutputs { target, output } })
    });
}

/// Gives what reports and plugins say of the lines of one diff. A published finding is left out where
/// its thread shows it. It starts nothing.
#[derive(Deserialize, JsonSchema)]
struct GetAnnotations {
    /// The `diff_id` that the client shows. By default, the last that was served to it.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
}

/// Lists the features, with what the config says of each.
#[derive(Deserialize, JsonSchema)]
struct ListAIFeatures {}

/// The AI features of this program.
#[derive(Serialize, JsonSchema)]
struct FeatureList {
    /// Every feature, enabled or not.
    features: Vec<FeatureView>,
}

/// Starts a run if one is due. It answers from the store, and the run does the fetching.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct RunAIFeature {
    /// The feature's id.
    feature: String,
    /// True runs it even if the stored result is up to date.
    force: Option<bool>,
}

/// Gives what is stored of a feature. It never starts a run.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetAIOutput {
    /// The feature's id. By default, all that are enabled.
    feature: Option<String>,
}

/// The output of features on one pull request.
#[derive(Serialize, JsonSchema)]
struct FeatureOutputs {
    /// The pull request, in its canonical spelling.
    target: Target,
    /// Each output by its feature's id.
    output: BTreeMap<&'static str, AiOutput>,
}

/// Cancels a run, in whichever process on this home it is.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct CancelAIFeature {
    /// The feature's id.
    feature: String,
}

/// What came of cancelling a run.
#[derive(Serialize, JsonSchema)]
struct CancelledRun {
    /// The pull request, in its canonical spelling.
    target: Target,
    /// False if nothing was running.
    okay: bool,
}

/// Lists the plugins of the config.
#[derive(Deserialize, JsonSchema)]
struct ListPlugins {}

/// The plugins of the config.
#[derive(Serialize, JsonSchema)]
struct PluginList {
    /// Every plugin, in the order of the file.
    plugins: Vec<PluginView>,
}

/// Gives what is stored of plugins, and starts those that are due.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetPluginOutput {
    /// The names of the plugins. By default, all.
    plugins: Option<Vec<String>>,
}

/// The output of plugins on one pull request.
#[derive(Serialize, JsonSchema)]
struct PluginOutputs {
    /// The pull request, in its canonical spelling.
    target: Target,
    /// Each output by its plugin's name.
    output: BTreeMap<String, PluginOutput>,
}

/// Runs plugins again.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct RerunPlugins {
    /// The names of the plugins. By default, all but those that run only on demand.
    plugins: Option<Vec<String>>,
}

/// The output of plugins that were just started.
#[derive(Serialize, JsonSchema)]
struct RestartedPlugins {
    /// Always true.
    okay: bool,
    #[serde(flatten)]
    outputs: PluginOutputs,
}
