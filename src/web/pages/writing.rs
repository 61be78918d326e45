//! The pages from which something is sent. They only preview: a script sends, through the socket.

use axum::response::Response;
use serde_json::{Value, json};

use super::pull::frame;
use crate::error::{Error, Result};
use crate::services::pulls::read_version::ReadVersion;
use crate::web::request::{PageRequest, with_fields};

pub async fn submit(page: PageRequest) -> Result<Response> {
    let frame = frame(&page).await?;
    let read = read_version(&page, &frame["pr"]).await?;
    let version = json!({"HeadSHA": read.head_sha, "DiffID": read.diff_id});
    let preview = page.ask("PreviewReview", version.clone()).await?;
    page.page("submit.html", with_fields(frame, json!({"preview": preview, "read": version}))).await
}

pub async fn merge(page: PageRequest) -> Result<Response> {
    let frame = frame(&page).await?;
    let read = read_version(&page, &frame["pr"]).await?;
    // The daemon refuses to merge into another branch than the one that this client has shown.
    page.tab
        .client
        .revise_served(page.target()?, |served| served.base_branch.clone_from(&read.base_branch));
    let preview = page.ask("PreviewMerge", json!({"HeadSHA": read.head_sha})).await?;
    let data = json!({"preview": preview, "head": read.head_sha, "base": read.base_branch});
    page.page("merge.html", with_fields(frame, data)).await
}

pub async fn outbox(page: PageRequest) -> Result<Response> {
    let outbox = page.ask("GetOutbox", json!({})).await?;
    page.page("outbox.html", outbox).await
}

/// Draws what is being typed. `body` is the params of `RenderMarkdown`.
pub async fn markdown_preview(page: PageRequest, body: String) -> Result<Response> {
    let params = serde_json::from_str(&body).map_err(|why| {
        Error::usage(format!("That is no text to preview ({why})"), "reload the page")
    })?;
    let rendered = page.ask("RenderMarkdown", Value::Object(params)).await?;
    page.part("parts/preview.html", rendered).await
}

/// The version that the link names, or else the one whose diff was last shown, or else the stored one.
async fn read_version(page: &PageRequest, outline: &Value) -> Result<ReadVersion> {
    if let (Some(diff_id), Some(head_sha), Some(base_branch)) =
        (page.param("diff"), page.param("head"), page.param("base"))
    {
        return Ok(ReadVersion {
            diff_id: diff_id.into(),
            head_sha: head_sha.into(),
            base_branch: base_branch.into(),
        });
    }
    let last_shown = page.site.app.pulls.read_version(page.target()?).await?;
    Ok(last_shown.unwrap_or_else(|| ReadVersion::of(outline)))
}
