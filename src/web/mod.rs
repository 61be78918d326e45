//! The web client's server: pages made from the protocol's replies, and a socket for each open page.
//!
//! A page is a client like Emacs. It reads through the same methods, here in Rust, and its scripts
//! write through them on the socket. The templates, styles and scripts are in the folder `web`.

mod assets;
mod gate;
mod listener;
mod pages;
mod permissions;
mod preferences;
mod render;
mod request;
mod site;
mod socket;
mod tabs;

use std::io::Write;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use minijinja::context;
use parking_lot::Mutex;
use site::WebSite;
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use crate::app::App;
use crate::app::web_opener::{WebEntrance, WebOpener, WebPlace};
use crate::error::{Error, Result};

/// The web server of one process. It sets nothing up until a page is asked for, and ends when it is
/// dropped.
pub struct WebServer {
    app: Weak<App>,
    port: Option<u16>,
    running: OnceCell<RunningServer>,
    /// The file that leads a browser to the page that was last asked for.
    redirect_file: Mutex<Option<NamedTempFile>>,
}

struct RunningServer {
    site: Arc<WebSite>,
    _accepting: AbortOnDropHandle<()>,
}

impl WebServer {
    pub fn new(app: &Arc<App>, port: Option<u16>) -> Arc<Self> {
        Arc::new(Self {
            app: Arc::downgrade(app),
            port,
            running: OnceCell::new(),
            redirect_file: Mutex::default(),
        })
    }

    /// A server that the daemon's clients can start with `OpenWeb`.
    pub fn on_demand(app: &Arc<App>) -> Arc<Self> {
        let server = Self::new(app, None);
        app.web_opener.get_or_init(|| Arc::downgrade(&server) as Weak<dyn WebOpener>);
        server
    }

    async fn start(&self) -> Result<RunningServer> {
        let app = self.app.upgrade().ok_or_else(|| Error::internal("the daemon is ending"))?;
        let preferences = preferences::SavedPreferences::load(&app.home)?;
        let (listener, port) = listener::bind(self.port, preferences.port()).await?;
        preferences.remember_port(port);
        let site = Arc::new(WebSite::new(app, port, preferences)?);
        let accepting = tokio::spawn(listener::serve(listener, pages::router(&site)));
        Ok(RunningServer { site, _accepting: AbortOnDropHandle::new(accepting) })
    }
}

#[async_trait]
impl WebOpener for WebServer {
    async fn entrance_to(&self, place: WebPlace) -> Result<WebEntrance> {
        let site = &self.running.get_or_try_init(|| self.start()).await?.site;
        if let Some(target) = &place.target {
            site.permissions.allow(target);
        }
        let url = format!("{}{}", site.gate.root_url(), render::links::to_place(&place));
        // A program's arguments are visible to every user of the machine, and this file is not.
        let page = site.templates.render("redirect.html", context! { url => url.as_str() })?;
        let folder = site.app.home.web();
        let write = || {
            let mut file = tempfile::Builder::new().suffix(".html").tempfile_in(&folder)?;
            file.write_all(page.as_bytes()).map(|()| file)
        };
        let file = write().map_err(|why| Error::file(&folder, why))?;
        let entrance = WebEntrance { url, file: file.path().into() };
        *self.redirect_file.lock() = Some(file);
        Ok(entrance)
    }
}
