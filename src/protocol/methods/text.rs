//! Markdown, its images, and the names that can be typed in it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::blocking::blocking;
use crate::diff::Side;
use crate::github::NameKind;
use crate::protocol::table::{MethodTable, PullCall};
use crate::rich_text::{RichText, TextContext};

pub fn add_to(table: &mut MethodTable) {
    table.about_pull(|PullCall { target, .. }, RenderMarkdown { text, lines }| async move {
        let render = move || TextContext::of(&target).on_lines(lines.as_deref()).render(&text);
        Ok(RenderedMarkdown { rendered: blocking(render).await? })
    });
    table.about_pull(|PullCall { app, target, .. }, GetImage { url }| async move {
        app.images.get(&target, &url).await
    });
    table.about_pull(|PullCall { app, client, target }, params: GetChangedImage| async move {
        let shown = app.pulls.shown_diff(&client, &target, params.diff_id.clone()).await?;
        let GetChangedImage { filename, side, since, .. } = params;
        app.images.of_changed_file(&target, &shown, &filename, side, since == Some(true)).await
    });
    table.about_pull(|PullCall { app, target, .. }, CompleteName { kind, text }| async move {
        app.names.complete(&target, kind, &text.unwrap_or_default()).await
    });
}

/// Parses markdown as it would be shown on this pull request. Replies that hold markdown have it parsed
/// already, as `rendered`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct RenderMarkdown {
    /// The markdown.
    text: String,
    /// The lines that a suggestion in it would replace.
    lines: Option<String>,
}

/// Markdown that has been parsed.
#[derive(Serialize, JsonSchema)]
struct RenderedMarkdown {
    /// Its blocks.
    rendered: RichText,
}

/// Fetches an image that the pull request's own server holds, of at most 25 MiB, into a file.
#[derive(Deserialize, JsonSchema)]
struct GetImage {
    /// The `image` of a span that is `fetchable`.
    #[serde(rename = "URL")]
    url: String,
}

/// Gives one side of an image that the diff changes, as a file. The first call may have to clone the
/// repository.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetChangedImage {
    /// The file's path in the diff.
    filename: String,
    /// `LEFT` for the image before the change, and `RIGHT` for the one after it.
    side: Side,
    /// True if the client shows the changes since the user's last review. `LEFT` is then what was reviewed.
    since: Option<bool>,
    /// The `diff_id` that the client shows. By default, the last that was served to it.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
}

/// Gives the people, labels or issues that match what the user has typed.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct CompleteName {
    kind: NameKind,
    /// What has been typed, without `@` or `#`. By default, nothing.
    text: Option<String>,
}
