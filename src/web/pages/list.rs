//! The list, and the ways from it to a pull request.

use axum::response::{IntoResponse, Redirect, Response};
use serde_json::{Value, json};

use crate::error::Result;
use crate::web::render::links;
use crate::web::request::PageRequest;

/// The query's params that keep only the rows with that value, each with its field.
const EXACT_FILTERS: [(&str, &str); 3] =
    [("repo", "repo"), ("author", "author"), ("ease", "review_ease")];

pub async fn list(page: PageRequest) -> Result<Response> {
    let list = page.ask("GetAllReviews", json!({})).await?;
    let items = list["items"].as_array().into_iter().flatten();
    let rows: Vec<&Value> = items.filter(|item| passes_the_filters(&page, item)).collect();
    page.page("list.html", json!({"list": list, "rows": rows})).await
}

/// Leads to a pasted target, and to the comment that a link of GitHub's names.
pub async fn open_pasted(page: PageRequest) -> Result<Response> {
    let target = page.target()?;
    let anchor =
        page.param("target").and_then(|text| text.trim().rsplit_once('#')).unwrap_or_default().1;
    let in_a_thread = anchor.strip_prefix("discussion_r").or(anchor.strip_prefix('r'));
    let link = if let Some(id) = in_a_thread.filter(|id| id.parse::<u64>().is_ok()) {
        links::to_comment("diff", target, id)
    } else if let Some(("issuecomment" | "pullrequestreview", id)) = anchor.split_once('-') {
        links::to_comment("pull", target, id)
    } else {
        links::to_page("pull", &target.to_string())
    };
    Ok(Redirect::to(&link).into_response())
}

/// Leads to the next pull request of the list or the previous one, and past either end to the list.
pub async fn adjacent(page: PageRequest) -> Result<Response> {
    let found = page.ask("GetAdjacentPR", json!({"Previous": page.has("previous")})).await?;
    let link =
        found["target"].as_str().map_or("./".into(), |target| links::to_page("pull", target));
    Ok(Redirect::to(&link).into_response())
}

fn passes_the_filters(page: &PageRequest, item: &Value) -> bool {
    let has_the_values = EXACT_FILTERS
        .iter()
        .all(|(param, field)| page.param(param).is_none_or(|wanted| item[field] == wanted));
    let labels = item["labels"].as_array().into_iter().flatten();
    let fields = [&item["title"], &item["target"], &item["author"]].into_iter().chain(labels);
    let text = fields.filter_map(Value::as_str).collect::<Vec<_>>().join(" ").to_lowercase();
    let words = page.param("text").unwrap_or_default().to_lowercase();
    has_the_values && words.split_whitespace().all(|word| text.contains(word))
}
