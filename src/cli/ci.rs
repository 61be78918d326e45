//! `crs ci`.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use serde_json::Value;

use super::review::{ReviewOptions, report_publication};
use super::{print, print_json, run, warn};
use crate::app::App;
use crate::config::review::FEATURE;
use crate::deep_review::output::report::verdict_in;
use crate::deep_review::service::ci::CiOutcome;
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::pull::State;
use crate::runs::RunStatus;

const EVENTS: [&str; 5] = [
    "pull_request",
    "pull_request_target",
    "issue_comment",
    "pull_request_review_comment",
    "pull_request_review",
];

pub async fn run(
    app: &Arc<App>,
    options: &ReviewOptions,
    env: &Environment,
    json: bool,
) -> Result<ExitCode> {
    if env.get("GITHUB_ACTIONS").is_some() {
        stop_workflow_commands();
    }
    let Some(url) = pull_request_of_the_event(env)? else {
        warn("The event is about an issue, so there is nothing to review.");
        return Ok(ExitCode::SUCCESS);
    };
    let target = app.repositories.resolve_target(&url, None).await?;
    let mut overrides = options.overrides(env)?;
    overrides.is_unattended = true;
    let (state, warnings) = app.deep_reviews.begin_ci(&target, &overrides).await?;
    warnings.iter().for_each(|why| warn(why));
    if state != State::Open {
        warn(&format!("{target} is closed, so it is not reviewed."));
        return Ok(ExitCode::SUCCESS);
    }
    let status = run::to_the_end(app, &target, FEATURE, &overrides, options.force).await?.status;
    let has_succeeded = status == RunStatus::Success;
    let outcome = app.deep_reviews.end_ci(&target, &overrides, !has_succeeded).await?;
    // A stacked pull request or a late slash command may have changed the verdict since the run.
    let output = app.deep_reviews.review_output(&target, &overrides).await?;
    if json {
        print_json(&output);
    } else if output.status != RunStatus::Error {
        print(&output.body.body_content);
    }
    if let CiOutcome::Refused(markdown, refusal) = &outcome {
        warn(&format!("{} The review is in the job's summary instead.", refusal));
        write_summary(markdown, env)?;
    }
    if !has_succeeded {
        return Ok(ExitCode::FAILURE);
    }
    if options.publish && matches!(outcome, CiOutcome::InComments) {
        let published =
            app.deep_reviews.publish_from_ci(&target, &overrides, options.publishing()).await?;
        if !report_publication(&published) {
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(options.exit_code(verdict_in(&output.report)))
}

/// The target of the pull request that the job's event is about, or `None` for an issue. All else
/// is asked of GitHub, since the event may have gone stale while the job was queued.
fn pull_request_of_the_event(env: &Environment) -> Result<Option<String>> {
    let usage_error = |cause: String| {
        Error::usage(
            cause,
            "run `crs ci` in a GitHub Actions job for a pull request or a comment on one",
        )
    };
    let variable =
        |name: &str| env.get(name).ok_or_else(|| usage_error(format!("{name} is not set")));
    let path = env.resolve(variable("GITHUB_EVENT_PATH")?);
    let name = variable("GITHUB_EVENT_NAME")?;
    if !EVENTS.contains(&name) {
        return Err(usage_error(format!("The event {name} is not about a pull request")));
    }
    let bytes = std::fs::read(&path).map_err(|why| Error::file(&path, why))?;
    let event: Value = serde_json::from_slice(&bytes)
        .map_err(|why| usage_error(format!("{} is not JSON ({why})", path.display())))?;
    if name == "issue_comment" && event["issue"]["pull_request"].is_null() {
        return Ok(None);
    }
    let number = event["pull_request"]["number"]
        .as_u64()
        .or(event["issue"]["number"].as_u64())
        .or(event["number"].as_u64());
    let number = number.ok_or_else(|| usage_error("The event names no pull request".into()))?;
    let repository = event["repository"]["full_name"]
        .as_str()
        .map_or_else(|| variable("GITHUB_REPOSITORY"), Ok)?;
    Ok(Some(match env.get("GITHUB_SERVER_URL") {
        Some(server) => format!("{}/{repository}/pull/{number}", server.trim_end_matches('/')),
        None => format!("{repository}#{number}"),
    }))
}

fn write_summary(markdown: &str, env: &Environment) -> Result<()> {
    let Some(path) = env.path("GITHUB_STEP_SUMMARY") else { return Ok(()) };
    let file = std::fs::OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(markdown.as_bytes()))
        .map_err(|why| Error::file(&path, why))
}

/// Stops the Actions runner from taking lines of our output for commands, since that output quotes
/// other people. Commands are never resumed: the runner reads stderr ahead of stdout, so the resume
/// could overtake the review.
fn stop_workflow_commands() {
    writeln!(std::io::stderr(), "::stop-commands::{:032x}", fastrand::u128(..)).ok();
}
