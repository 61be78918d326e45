//! The checks of a pull request: listing them, reading their logs, and running failed jobs again.

mod log;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use log::CheckLog;
use schemars::JsonSchema;
use serde::Serialize;

use super::base::ServiceBase;
use super::pulls::{Pulls, require_github_pull};
use super::remotes::Remotes;
use crate::blocking::blocking;
use crate::error::{Error, ErrorKind, Result};
use crate::github::Mutation;
use crate::pull::{CheckState, HeadCheck, HeadChecks, Target, WorkflowRun};
use crate::rich_text::{RichText, TextContext};
use crate::services::background::in_background;
use crate::store::{Store, StoredDocument};
use crate::text;

/// Reads the checks of pull requests from GitHub.
pub struct PullChecks {
    store: Store,
    remotes: Arc<Remotes>,
    pulls: Arc<Pulls>,
}

/// The checks of a pull request's head.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CheckList {
    /// The head that was checked. The annotations' lines are those of its files.
    head_sha: String,
    /// The checks: failing, pending, passing and then skipped, the required ones first in each.
    checks: Vec<CheckView>,
    /// A sentence for each reason why the list may be incomplete or old.
    missing: Vec<String>,
}

/// A check run or a commit status.
#[derive(Debug, Serialize, JsonSchema)]
struct CheckView {
    #[serde(flatten)]
    check: HeadCheck,
    /// The `summary`, parsed.
    rendered: RichText,
}

/// What came of running the failed jobs again.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RerunOutcome {
    /// Whether every workflow that has a failed job runs again.
    okay: bool,
    /// Sentences that say which run again, and why any does not.
    message: String,
}

impl StoredDocument for HeadChecks {
    const KIND: &'static str = "checks";
}

impl PullChecks {
    pub fn new(base: &ServiceBase, remotes: &Arc<Remotes>, pulls: &Arc<Pulls>) -> Arc<Self> {
        Arc::new(Self {
            store: base.store.clone(),
            remotes: Arc::clone(remotes),
            pulls: Arc::clone(pulls),
        })
    }

    /// The checks as they are now or, with no network, as they were last fetched.
    pub async fn list(&self, target: &Target) -> Result<CheckList> {
        let HeadChecks { head_sha, checks, missing } = match self.fetch(target).await {
            Err(error) if matches!(error.kind, ErrorKind::Network | ErrorKind::RateLimit) => {
                let mut stored: HeadChecks = self.store.document(target.key()).await?;
                if self
                    .store
                    .version(target)
                    .await?
                    .is_none_or(|version| version.head_sha != stored.head_sha)
                {
                    return Err(error);
                }
                stored
                    .missing
                    .push(format!("These are the checks as they were last fetched. {error}"));
                stored
            }
            fetched => fetched?,
        };
        let view = |check: HeadCheck| CheckView {
            rendered: TextContext::of(target).render(&check.summary),
            check,
        };
        Ok(CheckList { head_sha, checks: checks.into_iter().map(view).collect(), missing })
    }

    /// The check that has this id or, failing that, this name.
    pub async fn find(&self, target: &Target, id_or_name: &str) -> Result<HeadCheck> {
        let stored: HeadChecks = self.store.document(target.key()).await?;
        if let Some(check) = stored.checks.into_iter().find(|check| check.id == id_or_name) {
            return Ok(check);
        }
        let mut checks = self.fetch(target).await?.checks.into_iter();
        checks.find(|check| check.id == id_or_name || check.name == id_or_name).ok_or_else(|| {
            let cause =
                format!("The head of {target} has no check \"{}\"", text::excerpt(id_or_name, 60));
            Error::new(ErrorKind::NotFound, cause, "list the checks again")
        })
    }

    pub async fn log(&self, target: &Target, check: &HeadCheck) -> Result<CheckLog> {
        let repo = &require_github_pull(target)?.repo;
        let see_its_page = match check.url.as_str() {
            "" => "it has no page either".into(),
            url => format!("see {} in the browser", text::one_line(url)),
        };
        if check.run.is_none() {
            let cause = format!(
                "{} is not a job of GitHub Actions, so GitHub has no log of it",
                text::excerpt(&check.name, 100)
            );
            return Err(Error::new(ErrorKind::NotFound, cause, see_its_page));
        }
        let download = self.remotes.for_host(&repo.host)?.job_log(repo, &check.id).await;
        let download = download.map_err(|error| match error.kind {
            ErrorKind::NotFound => Error { hint: see_its_page, ..error },
            _ => error,
        })?;
        let diff = self.pulls.stored(target).await?.map(|stored| Arc::clone(&stored.pull.diff));
        blocking(move || CheckLog::read(&download, &diff.unwrap_or_default())).await
    }

    /// Runs the failed jobs again, if the head is still `head_sha`. This never waits in the outbox,
    /// since by then other jobs may have failed.
    pub async fn rerun_failed(
        self: &Arc<Self>,
        target: &Target,
        head_sha: Option<&str>,
    ) -> Result<RerunOutcome> {
        let repo = &require_github_pull(target)?.repo;
        let current = self.fetch(target).await?;
        if head_sha.is_some_and(|sha| sha != current.head_sha) {
            return Err(Error::new(
                ErrorKind::Expired,
                "The head has moved since you read its checks",
                "list the checks again",
            ));
        }
        let failing = current.checks.into_iter().filter(|check| check.state == CheckState::Failing);
        let runs: BTreeSet<WorkflowRun> = failing.filter_map(|check| check.run).collect();
        if runs.is_empty() {
            return Err(Error::usage(
                "No job of GitHub Actions has failed",
                "run any other check again from its own page",
            ));
        }
        let remote = self.remotes.for_host(&repo.host)?;
        let mut sentences = Vec::new();
        let mut failures = Vec::new();
        for WorkflowRun { id, workflow } in &runs {
            let workflow = text::excerpt(workflow, 100);
            match remote.write(&Mutation::RerunFailedJobs { repo, run: id }).await {
                Ok(_) => sentences.push(format!("The failed jobs of {workflow} run again.")),
                // GitHub says this with the status of a missing permission.
                Err(error) if error.cause.contains("already running") => failures.push(Error::new(
                    ErrorKind::Refused,
                    format!("{workflow} is still running"),
                    "ask again when all its jobs have ended",
                )),
                Err(error) => {
                    failures.push(Error { cause: format!("{workflow}: {}", error.cause), ..error })
                }
            }
        }
        if sentences.is_empty() {
            return Err(failures.swap_remove(0));
        }
        let target = target.clone();
        in_background(self, |service| async move { service.pulls.fetch(&target).await.map(drop) });
        sentences.extend(failures.iter().map(Error::to_string));
        Ok(RerunOutcome { okay: failures.is_empty(), message: sentences.join(" ") })
    }

    async fn fetch(&self, target: &Target) -> Result<HeadChecks> {
        let pull = require_github_pull(target)?;
        let mut found = self.remotes.for_host(&pull.repo.host)?.checks(pull).await?;
        found.checks.sort_by_key(|check| (check.state, !check.required));
        self.store.keep_document(target.key(), found.clone()).await?;
        Ok(found)
    }
}
