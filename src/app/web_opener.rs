//! How a client of the protocol reaches the web server, which is above the protocol.

use std::path::PathBuf;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Serialize;

use crate::diff::Side;
use crate::error::Result;
use crate::pull::Target;

/// Starts the web server of this process if it is not running, and gives the way to one of its pages.
#[async_trait]
pub trait WebOpener: Send + Sync {
    async fn entrance_to(&self, place: WebPlace) -> Result<WebEntrance>;
}

/// What a page is to show. The default is the list.
#[derive(Default)]
pub struct WebPlace {
    pub target: Option<Target>,
    /// The feature whose report is meant, in place of the diff.
    pub feature: Option<String>,
    pub commit: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub is_since: bool,
    pub ignores_whitespace: bool,
    pub is_by_cohort: bool,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub side: Option<Side>,
    /// The diff that `line` is counted in.
    pub diff_id: Option<String>,
}

/// The way to a page of the web client.
#[derive(Serialize, JsonSchema)]
pub struct WebEntrance {
    /// The page's address. It holds the secret, so give it to no program as an argument.
    pub url: String,
    /// A file that only the user can read, and that leads a browser to the page. Open this one.
    pub file: PathBuf,
}
