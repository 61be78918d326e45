//! `crs web`.

use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::{print, warn};
use crate::app::App;
use crate::app::web_opener::{WebOpener, WebPlace};
use crate::desktop;
use crate::error::{Error, Result};
use crate::pull::Target;
use crate::web::WebServer;

#[derive(Debug, Args)]
pub struct WebArguments {
    /// What to open first [default: the list]
    target: Option<String>,
    #[command(flatten)]
    serving: ServingArguments,
}

#[derive(Debug, Args)]
pub struct ServingArguments {
    /// The web server's port on 127.0.0.1 [default: the last one used, or else any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the web server's address, and open no browser
    #[arg(long)]
    no_open: bool,
}

pub async fn run(app: Arc<App>, arguments: &WebArguments) -> Result<ExitCode> {
    let target = match &arguments.target {
        Some(text) => Some(app.repositories.resolve_target(text, None).await?),
        None => None,
    };
    serve(app, target, &arguments.serving).await
}

/// Serves until the process is interrupted.
pub async fn serve(
    app: Arc<App>,
    target: Option<Target>,
    arguments: &ServingArguments,
) -> Result<ExitCode> {
    let mut interrupted = signal(SignalKind::interrupt()).map_err(Error::internal)?;
    let mut terminated = signal(SignalKind::terminate()).map_err(Error::internal)?;
    let server = WebServer::new(&app, arguments.port);
    let entrance = server.entrance_to(WebPlace { target, ..WebPlace::default() }).await?;
    app.start_background_work().await?;
    print(&format!("{}\n", entrance.url));
    if !arguments.no_open && !desktop::open_in_browser(&entrance.file, &app.env) {
        warn("No browser could be started; open that address yourself.");
    }
    warn("Serving until you press Ctrl-C. Whoever has that address can act as you on GitHub.");
    tokio::select! {
        _ = interrupted.recv() => {}
        _ = terminated.recv() => {}
    }
    drop(server);
    app.shut_down().await;
    Ok(ExitCode::SUCCESS)
}
