//! The checks of a pull request's head, and the logs of their jobs.

use serde_json::Value;

use super::Github;
use super::download::{Download, Overflow};
use super::graphql::{AT_PULL, pull_variables};
use super::wire::WireConnection;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{
    CheckAnnotation, CheckState, HeadCheck, HeadChecks, PullRef, RepoRef, WorkflowRun,
};

const CHECKS: &str = include_str!("queries/checks.graphql");
const PAGE_SIZE: u32 = 50;
const MAX_PAGES: usize = 40;

/// The most of a log that is kept. What failed is near the end.
const MAX_LOG_BYTES: usize = 4 * 1024 * 1024;

impl Github {
    /// The checks of the pull request's current head, in GitHub's order.
    pub async fn checks(&self, pull: &PullRef) -> Result<HeadChecks> {
        let mut query = self.query(CHECKS, format!("the checks of {pull}"), PAGE_SIZE)?;
        let mut variables = pull_variables(pull);
        let mut found = HeadChecks::default();
        for page in 1..=MAX_PAGES {
            let data: Value = self.ask(&mut query, &variables, AT_PULL).await?;
            let commit = &data["head"]["nodes"][0]["commit"];
            if page == 1 {
                found.head_sha = text_of(&data["headRefOid"]);
            }
            // The last listed commit of a very long pull request is not its head.
            if commit["oid"] != found.head_sha {
                found.missing.push("GitHub did not give all checks of the head; try again.".into());
                break;
            }
            let contexts: Option<WireConnection<Value>> =
                self.decode(commit["statusCheckRollup"]["contexts"].clone())?;
            let cursor = contexts.as_ref().and_then(WireConnection::cursor);
            found
                .checks
                .extend(contexts.into_iter().flat_map(WireConnection::into_nodes).map(check_of));
            let Some(cursor) = cursor else { break };
            if page == MAX_PAGES {
                found
                    .missing
                    .push(format!("Only the first {} checks are listed.", found.checks.len()));
            }
            variables["after"] = cursor.into();
        }
        found.missing.extend(
            query.errors.first().map(|error| self.explain(&query, Some(error)).to_string()),
        );
        Ok(found)
    }

    /// The log of a job of GitHub Actions, or its end if it is long.
    pub async fn job_log(&self, repo: &RepoRef, job: &str) -> Result<Download> {
        let url = format!("{}/repos/{repo}/actions/jobs/{job}/logs", self.transport.host.rest());
        let url = url.parse().map_err(Error::internal)?;
        let log = self.transport.download(url, MAX_LOG_BYTES, Overflow::KeepTheEnd).await?;
        let cause = match log.status.as_u16() {
            200 => return Ok(log),
            410 => "The log has expired".into(),
            404 => "GitHub has no log of that job, as when it has not ended or was skipped".into(),
            401 | 403 => "The token may not read the logs of Actions".into(),
            _ => format!("GitHub answered {} for the log", log.status),
        };
        Err(Error::new(ErrorKind::NotFound, cause, "look at the check in the browser"))
    }
}

fn check_of(node: Value) -> HeadCheck {
    let first_text = |fields: &[&str]| {
        fields
            .iter()
            .map(|field| text_of(&node[field]))
            .find(|text| !text.is_empty())
            .unwrap_or_default()
    };
    let run = &node["checkSuite"]["workflowRun"];
    let summary = ["title", "summary", "description"].map(|field| text_of(&node[field]));
    let annotations = node["annotations"]["nodes"].as_array().into_iter().flatten();
    HeadCheck {
        id: node["databaseId"].as_u64().map_or_else(|| text_of(&node["id"]), |id| id.to_string()),
        name: first_text(&["name", "context"]),
        state: CheckState::of(&first_text(&["conclusion", "state"])),
        required: node["isRequired"] == true,
        url: first_text(&["detailsUrl", "permalink", "targetUrl"]),
        summary: summary
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n"),
        annotations: annotations.filter_map(annotation_of).collect(),
        run: run["databaseId"].as_u64().map(|id| WorkflowRun {
            id: id.to_string(),
            workflow: text_of(&run["workflow"]["name"]),
        }),
    }
}

fn annotation_of(node: &Value) -> Option<CheckAnnotation> {
    // A failed job has a note on `.github`, which is no file.
    let path = node["path"].as_str().filter(|path| *path != ".github")?;
    Some(CheckAnnotation {
        path: path.into(),
        line: node["location"]["start"]["line"].as_u64()?.try_into().ok()?,
        message: text_of(&node["message"]),
        level: text_of(&node["annotationLevel"]).to_lowercase(),
    })
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
