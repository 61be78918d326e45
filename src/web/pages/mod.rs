//! Every address of the web client. A handler asks the daemon, and hands the replies to a template.

mod diff;
mod images;
mod list;
mod pull;
mod reports;
mod writing;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::request::Parts;
use axum::response::{Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Router, middleware};

use super::request::{PageRequest, answer};
use super::site::WebSite;
use super::{assets, gate, socket};
use crate::error::{Error, ErrorKind, Result};

/// All pages are at one depth, so that their links are relative and no template needs the secret.
pub fn router(site: &Arc<WebSite>) -> Router {
    let pages = [
        ("", page(list::list)),
        ("open", page(list::open_pasted)),
        ("adjacent", page(list::adjacent)),
        ("outbox", page(writing::outbox)),
        ("pull", page(pull::overview)),
        ("checks", page(pull::checks)),
        ("log", page(pull::log)),
        ("versions", page(pull::versions)),
        ("chat", page(pull::chat)),
        ("diff", page(diff::first_screen)),
        ("diff-outline", page(diff::outline)),
        ("diff-lines", page(diff::lines)),
        ("diff-context", page(diff::context)),
        ("diff-notes", page(diff::notes)),
        ("file", page(diff::whole_file)),
        ("submit", page(writing::submit)),
        ("merge", page(writing::merge)),
        ("preview", post(preview)),
        ("report", page(reports::report)),
        ("reports", page(reports::all_reports)),
        ("publish", page(reports::publish)),
        ("plugins", page(reports::plugins)),
        ("image", page(images::in_text)),
        ("changed-image", page(images::in_diff)),
        ("report-image", page(images::in_report)),
        ("socket", get(socket::upgrade)),
        ("assets/{*path}", get(assets::asset)),
    ];
    let root = site.gate.root_path();
    let to_the_list = Redirect::to(&format!("{root}/"));
    let mut router = Router::new().route(&root, get(async || to_the_list));
    for (name, handler) in pages {
        router = router.route(&format!("{root}/{name}"), handler);
    }
    router
        .fallback(page(no_such_page))
        .layer(DefaultBodyLimit::max(socket::MAX_MESSAGE_BYTES))
        .layer(middleware::from_fn_with_state(Arc::clone(site), gate::check))
        .with_state(Arc::clone(site))
}

fn page<F>(handler: fn(PageRequest) -> F) -> MethodRouter<Arc<WebSite>>
where
    F: Future<Output = Result<Response>> + Send + 'static,
{
    get(async move |State(site): State<Arc<WebSite>>, head: Parts| {
        answer(site, &head, handler).await
    })
}

/// The only request with a body, since a comment is too long for an address. It changes nothing.
async fn preview(State(site): State<Arc<WebSite>>, head: Parts, body: String) -> Response {
    answer(site, &head, |page| writing::markdown_preview(page, body)).await
}

async fn no_such_page(_: PageRequest) -> Result<Response> {
    Err(Error::new(ErrorKind::NotFound, "There is no such page", "go back to the list"))
}
