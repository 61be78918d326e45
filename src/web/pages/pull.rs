//! The pages of a pull request that only show what the daemon says of it.

use axum::response::Response;
use serde_json::{Value, json};

use crate::error::{ErrorKind, Result};
use crate::web::request::{PageRequest, with_fields};

pub async fn overview(page: PageRequest) -> Result<Response> {
    if !page.is_from_a_page {
        open(&page).await?;
    }
    let outline = page.ask("GetPROutline", json!({})).await?;
    let data = frame_around(&page, outline).await?;
    page.page("overview.html", data).await
}

pub async fn checks(page: PageRequest) -> Result<Response> {
    let (frame, checks) = tokio::try_join!(frame(&page), page.ask("GetChecks", json!({})))?;
    page.page("checks.html", with_fields(frame, json!({"checks": checks}))).await
}

pub async fn log(page: PageRequest) -> Result<Response> {
    let check: String = page.required("check")?;
    let (frame, log) =
        tokio::try_join!(frame(&page), page.ask("GetCheckLog", json!({"Check": check})))?;
    page.page("log.html", with_fields(frame, json!({"log": log}))).await
}

pub async fn versions(page: PageRequest) -> Result<Response> {
    let frame = frame(&page).await?;
    let versions = page.ask("ListVersions", json!({})).await?;
    page.page("versions.html", with_fields(frame, versions)).await
}

pub async fn chat(page: PageRequest) -> Result<Response> {
    let frame = frame(&page).await?;
    let chats = page.ask("GetChats", json!({})).await?;
    page.page("chat.html", with_fields(frame, json!({"chats": chats}))).await
}

/// What every page of a pull request shows above its own content. It is opened if it is not stored.
pub async fn frame(page: &PageRequest) -> Result<Value> {
    let stored = || page.ask("GetPROutline", json!({"Threads": []}));
    let is_to_be_watched = !page.is_from_a_page && page.target()?.is_local();
    let outline = match stored().await {
        Err(error) if error.kind == ErrorKind::NotFound => open(page).await?,
        Ok(_) if is_to_be_watched => open(page).await?,
        outline => outline?,
    };
    frame_around(page, outline).await
}

/// The outline as `pr`, with the reports' `outputs` and what is `offered` in the toolbar.
pub async fn frame_around(page: &PageRequest, outline: Value) -> Result<Value> {
    let (offered, outputs) = tokio::try_join!(offered(page), page.ask("GetAIOutput", json!({})))?;
    Ok(json!({"pr": outline, "offered": offered, "outputs": outputs["output"]}))
}

/// The enabled features that have a report, and the plugins.
pub async fn offered(page: &PageRequest) -> Result<Value> {
    let features = page.ask("ListAIFeatures", json!({})).await?;
    let all = features["features"].as_array().into_iter().flatten();
    let reports: Vec<&Value> =
        all.filter(|feature| feature["enabled"] == true && feature["applied"] == false).collect();
    Ok(with_fields(page.ask("ListPlugins", json!({})).await?, json!({"reports": reports})))
}

/// Counts as a visit, and starts a refresh. The news stays if the user comes from another of its pages.
async fn open(page: &PageRequest) -> Result<Value> {
    page.ask("OpenPR", json!({"KeepNews": page.has("news")})).await
}
