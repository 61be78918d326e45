//! `crs run`.

use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;

use super::{ProviderArguments, print, print_json, show_progress, warn};
use crate::app::App;
use crate::error::Result;
use crate::runs::Status;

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
    let spinner = show_progress(app, &format!("Fetching {target}"));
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
    let (output, warning) = output?;
    if json {
        print_json(&output);
    } else if output.status != Status::Error {
        print(&output.body.body_content);
    }
    output.error.iter().chain(&warning).for_each(|error| warn(error));
    Ok(if output.status == Status::Success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
