//! One request for a page or a part of one: its query, its calls of the daemon, and its reply.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::Query;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use minijinja::context;
use minijinja::value::{Serde, merge_maps};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::site::WebSite;
use super::tabs::BrowserTab;
use crate::blocking::blocking;
use crate::error::{Error, ErrorKind, Result};
use crate::protocol::MethodCall;
use crate::pull::Target;
use crate::server::RequestGuard;

/// The header with which a page's scripts say which page is asking.
const TAB_HEADER: &str = "crs-tab";

#[derive(Clone)]
pub struct PageRequest {
    pub site: Arc<WebSite>,
    pub tab: Arc<BrowserTab>,
    /// Whether a page that is on screen asks. It then visits nothing and starts nothing.
    pub is_from_a_page: bool,
    /// The last part of the path, such as `diff`. It is empty for the list.
    name: String,
    query: BTreeMap<String, String>,
    target: Option<Target>,
}

/// Runs a page's handler, and shows its error if it fails.
pub async fn answer<F>(
    site: Arc<WebSite>,
    head: &Parts,
    handler: impl FnOnce(PageRequest) -> F,
) -> Response
where
    F: Future<Output = Result<Response>>,
{
    let outcome = match PageRequest::read(&site, &head.uri, &head.headers).await {
        Ok(page) => handler(page).await,
        Err(error) => Err(error),
    };
    outcome.unwrap_or_else(|error| {
        let status = match error.kind {
            ErrorKind::Usage => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Expired => StatusCode::GONE,
            ErrorKind::Internal | ErrorKind::Storage => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_GATEWAY,
        };
        let context = context! { cause => error.cause.as_str(), hint => error.hint.as_str(), root => site.gate.root_path() };
        match site.templates.render("error.html", context) {
            Ok(page) if !head.headers.contains_key(TAB_HEADER) => (status, Html(page)).into_response(),
            _ => (status, error.to_string()).into_response(),
        }
    })
}

impl PageRequest {
    async fn read(site: &Arc<WebSite>, uri: &Uri, headers: &HeaderMap) -> Result<Self> {
        let Query(mut query) =
            Query::<BTreeMap<String, String>>::try_from_uri(uri).map_err(|why| {
                Error::usage(format!("That address is broken ({why})"), "go back to the list")
            })?;
        query.retain(|_, value| !value.is_empty());
        let target = match query.get("target") {
            Some(text) => Some(site.permissions.target_named(text).await?),
            None => None,
        };
        let tab_id = headers.get(TAB_HEADER).and_then(|id| id.to_str().ok());
        let tab = match tab_id {
            Some(id) => site.tabs.find(id)?,
            None => BrowserTab::new(&site.app, target.clone())?,
        };
        let name = uri.path().rsplit('/').next().unwrap_or_default().to_owned();
        Ok(Self {
            site: Arc::clone(site),
            tab,
            is_from_a_page: tab_id.is_some(),
            name,
            query,
            target,
        })
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.query.contains_key(name)
    }

    /// A param that must be there, as any type that can be read from text.
    pub fn required<T: FromStr>(&self, name: &str) -> Result<T> {
        let value = self.param(name).and_then(|text| text.parse().ok());
        value.ok_or_else(|| {
            Error::usage(format!("That address has no valid `{name}`"), "go back to the list")
        })
    }

    pub fn target(&self) -> Result<&Target> {
        self.target.as_ref().ok_or_else(|| {
            Error::usage("That address names nothing to review", "go back to the list")
        })
    }

    /// Calls a method of the protocol as this page's client. The page's target is added to the params of
    /// a method that takes one.
    pub async fn ask(&self, method: &str, params: Value) -> Result<Value> {
        self.ask_for(method, params).await
    }

    pub async fn ask_for<T: DeserializeOwned>(&self, name: &str, mut params: Value) -> Result<T> {
        let methods = &self.site.methods;
        let method =
            methods.find(name).ok_or_else(|| Error::internal(format!("no method {name}")))?;
        if method.takes_target {
            params["Target"] = json!(self.target()?);
        }
        self.site.permissions.check(name, &params).await?;
        let call =
            MethodCall { app: Arc::clone(&self.site.app), client: Arc::clone(&self.tab.client) };
        // In a task of its own, so that a browser that goes away cannot stop the work half done.
        let result = tokio::spawn(methods.prepare(method, call, params)?)
            .await
            .map_err(Error::internal)??;
        serde_json::from_str(&result).map_err(Error::internal)
    }

    /// A whole page, whose scripts may then connect.
    pub async fn page(&self, template: &'static str, data: Value) -> Result<Response> {
        if !self.is_from_a_page {
            self.site.tabs.add(&self.tab);
        }
        let daemon = self.ask("Hello", json!({})).await?;
        self.part(template, with_fields(data, json!({"daemon": daemon}))).await
    }

    /// HTML from a template, which gets the fields of `data` and what is known of the request.
    pub async fn part(&self, template: &'static str, data: Value) -> Result<Response> {
        let site = Arc::clone(&self.site);
        let request = json!({
            "page": self.name,
            "query": self.query,
            "tab": self.tab.id,
            "target": self.target,
            // The params of a link from one page of a pull request to another.
            "same_pull": {"target": self.target, "news": "keep"},
        });
        let render = move || {
            let context = merge_maps([Serde(request).into(), minijinja::Value::from(Serde(data))]);
            site.templates.render(template, context)
        };
        Ok(Html(blocking(render).await??).into_response())
    }
}

/// The JSON object `data` with the fields of `more` added.
pub fn with_fields(mut data: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut data, more) {
        fields.extend(more);
    }
    data
}
