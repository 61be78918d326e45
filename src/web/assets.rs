//! The templates, styles and scripts, which are built into the program.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};

use super::site::WebSite;
use crate::env::Environment;

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/web");

/// Names a folder whose files a debug build serves in place of its own, so that an edit needs no build.
const FOLDER_VARIABLE: &str = "CRS_WEB_FOLDER";

/// The files of the folder `web`.
#[derive(Clone)]
pub struct WebFiles {
    pub edited_folder: Option<PathBuf>,
}

impl WebFiles {
    pub fn new(env: &Environment) -> Self {
        Self { edited_folder: env.path(FOLDER_VARIABLE).filter(|_| cfg!(debug_assertions)) }
    }

    pub fn read(&self, path: &str) -> Option<Cow<'static, str>> {
        match &self.edited_folder {
            Some(folder) => {
                let path = folder.join(crate::text::inside_repository(path)?);
                std::fs::read_to_string(path).ok().map(Cow::Owned)
            }
            None => BUILT_IN.get_file(path)?.contents_utf8().map(Cow::Borrowed),
        }
    }
}

pub async fn asset(State(site): State<Arc<WebSite>>, Path(path): Path<String>) -> Response {
    let kind = match path.rsplit_once('.') {
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "js")) => "text/javascript; charset=utf-8",
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    // Each start of the server has a new secret, and so new addresses.
    let caching = match site.files.edited_folder {
        Some(_) => "no-store",
        None => "private, max-age=31536000, immutable",
    };
    match site.files.read(&path) {
        Some(text) => ([(CONTENT_TYPE, kind), (CACHE_CONTROL, caching)], text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
