//! `crs fetch`.

use std::process::ExitCode;

use super::{print, print_json, show_progress, warn};
use crate::app::App;
use crate::error::Result;
use crate::text;

pub async fn run(app: &App, json: bool) -> Result<ExitCode> {
    let spinner = show_progress(app, "Syncing the list");
    let queue = app.sync.fetch_queue().await;
    spinner.finish_and_clear();
    let queue = queue?;
    if json {
        print_json(&queue);
    } else {
        print(&format!(
            "{} stored for working offline.\n",
            text::count(queue.fetched, "pull request")
        ));
    }
    queue.errors.iter().for_each(|error| warn(error));
    Ok(if queue.okay { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
