//! `crs run`.

use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;

use super::{ProviderArguments, print, print_json, show_progress, warn};
use crate::app::App;
use crate::config::CliOverrides;
use crate::error::Result;
use crate::pull::Target;
use crate::runs::{AiOutput, RunStatus};

#[derive(Debug, Args)]
pub struct RunArguments {
    /// comments-addressed, feature-flags, file-ordering, review-ease or deep-review
    feature: String,
    /// owner/repo#12, a pull request's URL, main..topic, or :work
    target: String,
    /// Run it even if the stored result is up to date
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    provider: ProviderArguments,
}

pub async fn run(app: &Arc<App>, arguments: &RunArguments, json: bool) -> Result<ExitCode> {
    let target = app.repositories.resolve_target(&arguments.target, None).await?;
    let overrides = arguments.provider.overrides();
    let output = to_the_end(app, &target, &arguments.feature, &overrides, arguments.force).await?;
    if json {
        print_json(&output);
    } else if output.status != RunStatus::Error {
        print(&output.body.body_content);
    }
    Ok(if output.status == RunStatus::Success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Runs a feature behind a progress display, and says on stderr what went wrong.
pub async fn to_the_end(
    app: &Arc<App>,
    target: &Target,
    feature: &str,
    overrides: &CliOverrides,
    force: bool,
) -> Result<AiOutput> {
    let spinner = show_progress(app, &format!("Fetching {target}"));
    let output = app.ai.run_to_the_end(target, feature, overrides, force).await;
    spinner.finish_and_clear();
    app.shut_down().await;
    let (output, warning) = output?;
    output.error.iter().chain(&warning).for_each(|error| warn(error));
    Ok(output)
}
