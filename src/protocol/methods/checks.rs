//! The checks of the head, and their logs.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::params::IdParam;
use crate::protocol::spelling::UnknownParamPolicy;
use crate::protocol::table::{MethodTable, PullCall};

pub fn add_to(table: &mut MethodTable) {
    table.about_pull(|PullCall { app, target, .. }, GetChecks {}| async move {
        app.checks.list(&target).await
    });
    table.about_pull(|PullCall { app, target, .. }, GetCheckLog { check }| async move {
        let check = app.checks.find(&target, &check.0).await?;
        app.checks.log(&target, &check).await
    });
    table
        .about_pull(|PullCall { app, target, .. }, RerunChecks { head_sha }| async move {
            app.checks.rerun_failed(&target, head_sha.as_deref()).await
        })
        .with(UnknownParamPolicy::WritesToGithub);
}

/// Fetches the checks of the current head. With no network it gives those that were last fetched.
#[derive(Deserialize, JsonSchema)]
struct GetChecks {}

/// Fetches the log of a job of GitHub Actions. For any other check, or if the log has expired, the
/// error has the check's `url`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetCheckLog {
    /// The check's `id`.
    check: IdParam,
}

/// Runs the failed jobs of GitHub Actions again, at once or not at all. Ask the user first.
#[derive(Deserialize, JsonSchema)]
struct RerunChecks {
    /// The head whose checks were read. If it has moved, nothing runs.
    #[serde(rename = "HeadSHA")]
    head_sha: Option<String>,
}
