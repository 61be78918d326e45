//! The pages of AI reports and plugins.

use axum::response::Response;
use serde_json::{Value, json};

use super::pull::{frame, offered};
use crate::error::Result;
use crate::web::request::{PageRequest, with_fields};

pub async fn report(page: PageRequest) -> Result<Response> {
    let id: String = page.required("feature")?;
    let refusals = start_what_is_due(&page, |feature| feature["id"] == id).await?;
    let frame = frame(&page).await?;
    // A feature that has been disabled since it ran is not in the frame, and its result can still be read.
    let output = match frame["outputs"].get(&id) {
        Some(output) => output.clone(),
        None => page.ask("GetAIOutput", json!({"Feature": id})).await?["output"][&id].take(),
    };
    page.page("report.html", with_fields(frame, json!({"output": output, "refusals": refusals})))
        .await
}

pub async fn all_reports(page: PageRequest) -> Result<Response> {
    let refusals = start_what_is_due(&page, |_| true).await?;
    page.page("reports.html", with_fields(frame(&page).await?, json!({"refusals": refusals}))).await
}

pub async fn publish(page: PageRequest) -> Result<Response> {
    let frame = frame(&page).await?;
    // A form leaves out a box that is not ticked, so `chosen` tells that from the config's default.
    let choices = json!({
        "IncludeUnconfirmed": page.has("unconfirmed"),
        "Approve": page.has("approve"),
        "MinorNotes": page.has("chosen").then(|| page.has("minor")),
    });
    let preview =
        page.ask("PublishReview", with_fields(choices.clone(), json!({"DryRun": true}))).await?;
    page.page("publish.html", with_fields(frame, json!({"preview": preview, "choices": choices})))
        .await
}

pub async fn plugins(page: PageRequest) -> Result<Response> {
    let frame = frame(&page).await?;
    let outputs = page.ask("GetPluginOutput", json!({})).await?;
    page.page("plugins.html", with_fields(frame, json!({"plugin_outputs": outputs["output"]})))
        .await
}

/// Runs the chosen reports if they are missing or stale, and returns why any could not start. A costly
/// one waits for its button, since Back and reload also open a page.
async fn start_what_is_due(
    page: &PageRequest,
    is_chosen: impl Fn(&Value) -> bool,
) -> Result<Vec<Value>> {
    let mut refusals = Vec::new();
    if page.is_from_a_page {
        return Ok(refusals);
    }
    let offered = offered(page).await?;
    for feature in offered["reports"].as_array().into_iter().flatten() {
        if is_chosen(feature) && feature["costly"] == false {
            let mut reply = page.ask("RunAIFeature", json!({"Feature": feature["id"]})).await?;
            if reply["okay"] == false {
                refusals.push(reply["message"].take());
            }
        }
    }
    Ok(refusals)
}
