//! What clients are told of a plugin's run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::PluginConfig;
use crate::plugins::PluginAnnotation;
use crate::runs::MarkdownBody;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PluginOutput {
    pub status: PluginStatus,
    pub result: String,
    pub body: MarkdownBody,
    pub annotations: Vec<AnnotationView>,
    pub head_sha: String,
    pub serial: i64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PluginStatus {
    Pending,
    Success,
    Error,
    Deferred,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AnnotationView {
    source: String,
    plugin: String,
    #[serde(flatten)]
    annotation: PluginAnnotation,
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
