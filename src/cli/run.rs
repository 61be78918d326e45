//! `crs run`.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::{ProviderArguments, print, print_json, warn};
use crate::app::{App, Event};
use crate::error::Result;
use crate::runs::Status;
use crate::text;

#[derive(Debug, Args)]
pub struct Arguments {
    /// comments-addressed, feature-flags, file-ordering or review-ease
    feature: String,
    /// owner/repo#12, a pull request's URL, or main..topic
    target: String,
    /// Run it even if the stored result is up to date
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    provider: ProviderArguments,
}

pub async fn run(app: &Arc<App>, arguments: &Arguments, json: bool) -> Result<ExitCode> {
    let target = app.target(&arguments.target, None).await?;
    let spinner = show_progress(app, format!("Fetching {target}"));
    let output = app
        .run_to_the_end(
            &target,
            &arguments.feature,
            &arguments.provider.overrides(),
            arguments.force,
        )
        .await;
    spinner.finish_and_clear();
    app.shut_down().await;
    let output = output?;
    if json {
        print_json(&output);
    } else if output.status != Status::Error {
        print(&output.body.body_content);
    }
    output.error.iter().for_each(|error| warn(error));
    Ok(if output.status == Status::Success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Draws on stderr, and only if that is a terminal.
fn show_progress(app: &App, first: String) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(text::one_line(&first));
    spinner.enable_steady_tick(Duration::from_millis(100));
    let (mut events, shown) = (app.subscribe(), spinner.clone());
    tokio::spawn(async move {
        while let Some(event) = events.recv().await {
            if let Event::RunProgress { message, .. } = event {
                shown.set_message(text::one_line(&message));
            }
        }
    });
    spinner
}
