//! Scoring the deep review on changes whose defects are known.

mod case;
mod mine;

use std::path::Path;

use case::EvalCase;
use serde::{Deserialize, Serialize};

use super::App;
use crate::config::review::FEATURE;
use crate::config::{CliOverrides, FeatureSettings};
use crate::deep_review::output::score;
use crate::deep_review::output::score::{LabelledReview, ScoreRow};
use crate::deep_review::types::review::ReviewResult;
use crate::deep_review::types::usage::UsageTotals;
use crate::error::{Error, ErrorKind, Result};
use crate::home::HomeFolder;
use crate::model::Provider;
use crate::runs::RunStatus;

#[derive(Debug, Serialize)]
pub struct EvalReport {
    pub cases: Vec<EvalCaseOutcome>,
    pub scores: Vec<ScoreRow>,
    pub usage: UsageTotals,
}

#[derive(Debug, Serialize)]
pub struct EvalCaseOutcome {
    pub name: String,
    pub labelled_by: Option<String>,
    pub defects: usize,
    findings: usize,
    /// Why the case's review is missing or incomplete. The defects that it did not find still count
    /// as missed.
    pub problem: Option<String>,
}

impl App {
    /// Reviews and scores the cases in `dir`. `on_case` is called before each case with its number,
    /// the number of cases and its name.
    pub async fn evaluate(
        &self,
        dir: &Path,
        overrides: &CliOverrides,
        on_case: impl Fn(usize, usize, &str),
    ) -> Result<EvalReport> {
        let cases = case::read_all(dir)?;
        self.ensure_reviewers(overrides)?;
        let mut outcomes = Vec::new();
        let mut reviews = Vec::new();
        let mut usage = UsageTotals::default();
        for (index, case) in cases.iter().enumerate() {
            on_case(index + 1, cases.len(), &case.name());
            let (findings, problem) = match self.review_in_own_home(case, overrides).await {
                // A problem with the config would fail every case.
                Err(error) if error.kind == ErrorKind::Config => return Err(error),
                Err(error) => (Vec::new(), Some(error.to_string())),
                Ok(review) => {
                    usage.add(&review.usage.total);
                    let gap = review.coverage.into_iter().find(|gap| gap.holds);
                    (review.findings, gap.map(|gap| gap.why))
                }
            };
            outcomes.push(EvalCaseOutcome {
                name: case.name(),
                labelled_by: case.labelled_by.clone(),
                defects: case.defects.len(),
                findings: findings.len(),
                problem,
            });
            reviews.push(LabelledReview { findings, defects: case.defects.clone() });
        }
        Ok(EvalReport { cases: outcomes, scores: score::rows(&reviews), usage })
    }

    /// Fails if a reviewer's provider cannot be set up. A missing key would otherwise be scored as
    /// a model that finds nothing.
    fn ensure_reviewers(&self, overrides: &CliOverrides) -> Result<()> {
        let config = &self.config.current().config;
        let settings = config
            .ai
            .feature(FEATURE)
            .map(|settings| settings.overridden(overrides, &config.raw))
            .filter(|settings| settings.provider_is_named);
        let failure = settings
            .iter()
            .flat_map(FeatureSettings::providers)
            .find_map(|choice| Provider::new(choice, FEATURE, None, &self.env).err());
        match failure {
            Some(failure) => Err(Error::new(
                ErrorKind::Config,
                failure.message.trim_end_matches('.'),
                "nothing was scored",
            )),
            None => Ok(()),
        }
    }

    /// Reviews a case in a temporary home, so that it neither uses what crs has learned nor adds to
    /// it.
    async fn review_in_own_home(
        &self,
        case: &EvalCase,
        overrides: &CliOverrides,
    ) -> Result<ReviewResult> {
        let scratch = tempfile::Builder::new()
            .prefix("crs-eval-")
            .tempdir()
            .map_err(|why| Error::file(&std::env::temp_dir(), why))?;
        let env = self.env.clone().with("CRS_HOME", scratch.path().join("home"));
        let app = App::new(
            &env,
            HomeFolder::open(&env)?,
            Some(&self.config.file.path),
            self.catalog.registry.clone(),
            None,
        )
        .await?;
        let (target, dir) = case.prepare(&scratch.path().join("repository"), &env).await?;
        let target = app.repositories.resolve_target(&target, Some(&dir)).await?;
        let (output, _) = app.ai.run_to_the_end(&target, FEATURE, overrides, true).await?;
        app.worktrees.remove(&target).await;
        let call_log_text = std::fs::read(app.home.call_log()).unwrap_or_default();
        self.home.append_to_log(&self.home.call_log(), &call_log_text)?;
        match ReviewResult::deserialize(&output.report) {
            Ok(review) if output.status == RunStatus::Success => Ok(review),
            _ => Err(Error::new(
                ErrorKind::Refused,
                output.error.unwrap_or(output.brief).trim_end_matches('.'),
                "see llm_calls.log",
            )),
        }
    }
}
