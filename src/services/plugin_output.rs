//! What clients are told of a plugin's run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::PluginConfig;
use crate::plugins::PluginAnnotation;
use crate::rich_text::RichText;
use crate::runs::MarkdownBody;

/// What one plugin has made of a pull request's current head.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PluginOutput {
    /// How its run stands.
    pub status: PluginStatus,
    /// The plugin's stdout, or why it failed. It is empty if there is no result.
    pub result: String,
    /// The text to show.
    pub body: MarkdownBody,
    /// The `body`, parsed as markdown.
    pub rendered: RichText,
    /// The plugin's notes on lines of the diff.
    pub annotations: Vec<AnnotationView>,
    /// The head commit that this output is for.
    pub head_sha: String,
    /// A number that grows with time. A reply and a notification can cross, so keep the output with
    /// the greater one.
    pub serial: i64,
}

/// How a plugin's run stands.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PluginStatus {
    /// It is running, or waits for its turn.
    Pending,
    /// It has run, and has a result.
    Success,
    /// It failed, or is not allowed to run on this repository. `result` says why.
    Error,
    /// It has not run on this head, as when it runs only on demand.
    Deferred,
}

/// A plugin's note on one line of the diff.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AnnotationView {
    /// Always `plugin`.
    source: String,
    /// The plugin's name.
    pub plugin: String,
    #[serde(flatten)]
    pub annotation: PluginAnnotation,
}

pub fn annotation_views(
    plugin: &PluginConfig,
    found: Vec<PluginAnnotation>,
) -> Vec<AnnotationView> {
    found
        .into_iter()
        .map(|annotation| AnnotationView {
            source: "plugin".into(),
            plugin: plugin.name().into(),
            annotation,
        })
        .collect()
}
