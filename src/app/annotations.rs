//! Which annotations of reports and plugins stand under the lines of one diff.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::App;
use crate::diff::Side;
use crate::error::Result;
use crate::pull::{DiffVersion, PullSnapshot, Target, footer};
use crate::runs::AiOutput;
use crate::services::client::Client;

/// The annotations to show in one diff.
#[derive(Serialize, JsonSchema)]
pub struct ShownAnnotations {
    /// Those of plugins, and then those of reports.
    annotations: Vec<ShownAnnotation>,
}

/// What a plugin or a report says of one line.
#[derive(Serialize, JsonSchema)]
struct ShownAnnotation {
    /// Who says it, such as `AI: Deep review` or `Plugin: lint`.
    source: String,
    /// The file's path.
    path: String,
    /// The side that `line` is counted on.
    side: Side,
    /// The line, in the diff that was asked about.
    line: u32,
    /// How much it matters: `info`, `warning`, `error`, or a plugin's own word.
    severity: String,
    /// The remark, in plain text.
    content: String,
    /// The fingerprint of the finding that it shows, or null.
    finding: Option<String>,
    /// Whether what the report read has changed since.
    stale: bool,
    /// Whether to show it folded at first, because it is about a thread on its line.
    folded: bool,
}

impl App {
    /// An annotation is counted in the diff that its source read, and is left out of any other.
    pub async fn annotations(
        &self,
        client: &Client,
        target: &Target,
        diff_id: Option<String>,
    ) -> Result<ShownAnnotations> {
        let shown = self.pulls.shown_diff(client, target, diff_id).await?;
        let current = self.pulls.snapshot(target).await?;
        let is_partial = shown.is_partial();
        let whole_id = if is_partial { &current.version.diff_id } else { &shown.diff_id };

        let mut annotations = Vec::new();
        if *whole_id == current.version.diff_id {
            annotations = self.annotations_of_plugins(target, &current).await?;
        }
        let in_threads = findings_in_threads(&current);
        for output in self.ai.outputs(target, None).await?.values() {
            if output.diff_id == *whole_id {
                annotations.extend(annotations_of_report(output, &in_threads));
            }
        }
        if is_partial {
            let ends_at_the_head = shown.head_sha == current.version.head_sha;
            annotations
                .retain(|annotation| ends_at_the_head && annotation.is_on_a_new_line_of(&shown));
        }
        Ok(ShownAnnotations { annotations })
    }

    async fn annotations_of_plugins(
        &self,
        target: &Target,
        current: &PullSnapshot,
    ) -> Result<Vec<ShownAnnotation>> {
        let views = self.views.plugin_annotations(target, &current.version).await?;
        let shown = views.into_iter().map(|view| ShownAnnotation {
            source: format!("Plugin: {}", view.plugin),
            path: view.annotation.filename,
            side: view.annotation.side,
            line: view.annotation.line,
            severity: view.annotation.severity,
            content: view.annotation.content,
            finding: None,
            stale: false,
            folded: false,
        });
        Ok(shown.collect())
    }
}

impl ShownAnnotation {
    fn is_on_a_new_line_of(&self, version: &DiffVersion) -> bool {
        let mut files = version.diff.files_at(&self.path);
        self.side == Side::Right
            && files.any(|(_, file)| file.hunk_at(self.side, self.line).is_some())
    }
}

/// The fingerprints that threads on lines name. An outdated thread cannot say where its finding is now.
fn findings_in_threads(current: &PullSnapshot) -> HashSet<String> {
    let threads = current.pull.discussion.threads.known().iter();
    let on_lines = threads.filter(|thread| thread.line.is_some());
    on_lines.filter_map(|thread| footer::read(&thread.comments().next()?.body)).flatten().collect()
}

fn annotations_of_report(output: &AiOutput, in_threads: &HashSet<String>) -> Vec<ShownAnnotation> {
    // Anyone can name a finding in a comment, so the review must also call it published.
    let findings = output.report["findings"].as_array().into_iter().flatten();
    let replaced_by_threads: HashSet<&str> = findings
        .filter(|finding| finding["published"] == true)
        .filter_map(|finding| finding["fingerprint"].as_str())
        .filter(|fingerprint| in_threads.contains(*fingerprint))
        .collect();
    let about_comments: HashSet<(&str, u32)> = (output.places.iter().map(|rows| &rows.place))
        .filter(|place| place.comment_id.is_some())
        .filter_map(|place| place.path.as_deref().zip(place.line))
        .collect();
    let annotations = output.annotations.iter().map(|entry| &entry.annotation);
    annotations
        .filter(|annotation| {
            annotation.finding.as_deref().is_none_or(|id| !replaced_by_threads.contains(id))
        })
        .map(|annotation| ShownAnnotation {
            source: format!("AI: {}", output.name),
            path: annotation.filename.clone(),
            side: annotation.side,
            line: annotation.line,
            severity: annotation.severity.to_string(),
            content: annotation.content.clone(),
            finding: annotation.finding.clone(),
            stale: output.stale,
            folded: about_comments.contains(&(annotation.filename.as_str(), annotation.line)),
        })
        .collect()
}
