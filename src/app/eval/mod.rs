//! Scoring the deep review on changes whose defects are known.

mod baseline;
mod case;
mod judge;
mod mine;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use case::EvalCase;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::time::Instant;

use super::App;
use crate::config::review::FEATURE;
use crate::config::{CliOverrides, FeatureSettings, Mode};
use crate::deep_review::output::score;
use crate::deep_review::output::score::{LabelledReview, QualityScore, ScoreRow, ScoredFinding};
use crate::deep_review::types::review::ReviewResult;
use crate::deep_review::types::usage::UsageTotals;
use crate::error::{Error, ErrorKind, Result};
use crate::features::Report;
use crate::home::HomeFolder;
use crate::model::{CallSpec, Failure, Model, TokenAllowance, Tool, providers};
use crate::pull::Target;
use crate::runs::{RunLogEntry, RunStatus, timed_out};
use crate::services::workspace::PullWorkspace;

const CALL_TIMEOUT: Duration = Duration::from_secs(20 * 60);

/// What to do beside reviewing each case.
#[derive(Debug, Clone, Copy)]
pub struct EvalOptions {
    /// Whether a model matches findings to defects, in place of their words.
    pub is_judged: bool,
    pub has_baseline: bool,
}

#[derive(Debug, Serialize)]
pub struct EvalReport {
    pub cases: Vec<EvalCaseOutcome>,
    /// `model` or `wording`.
    pub matched_by: &'static str,
    pub scores: Vec<ScoreRow>,
    pub usage: UsageTotals,
    pub baseline: Option<BaselineScore>,
    /// What the matching cost, if a model did it.
    pub judge_usage: Option<UsageTotals>,
}

/// How one plain prompt did on the same cases.
#[derive(Debug, Serialize)]
pub struct BaselineScore {
    pub score: QualityScore,
    pub usage: UsageTotals,
}

#[derive(Debug, Serialize)]
pub struct EvalCaseOutcome {
    pub name: String,
    pub labelled_by: Option<String>,
    pub defects: usize,
    findings: usize,
    /// Why the case's review, baseline or matching is missing or incomplete. The defects that were not
    /// found still count as missed.
    pub problem: Option<String>,
}

/// A case in a temporary home, where it neither uses what crs has learned nor adds to it.
struct PreparedCase {
    app: Arc<App>,
    target: Target,
    _scratch: TempDir,
}

/// An evaluation under way.
struct EvalRun<'a> {
    app: &'a App,
    overrides: &'a CliOverrides,
    settings: FeatureSettings,
    options: EvalOptions,
    reviews: Vec<LabelledReview>,
    baselines: Vec<LabelledReview>,
    review_usage: UsageTotals,
    baseline_usage: UsageTotals,
    judge_usage: UsageTotals,
    /// What has gone wrong with the case at hand.
    problems: Vec<String>,
}

impl App {
    /// Reviews and scores the cases in `dir`. `on_case` is called before each case with its number,
    /// the number of cases and its name.
    pub async fn evaluate(
        &self,
        dir: &Path,
        overrides: &CliOverrides,
        options: EvalOptions,
        on_case: impl Fn(usize, usize, &str),
    ) -> Result<EvalReport> {
        let cases = case::read_all(dir)?;
        let mut run = EvalRun {
            app: self,
            overrides,
            settings: self.usable_review_settings(overrides)?,
            options,
            reviews: Vec::new(),
            baselines: Vec::new(),
            review_usage: UsageTotals::default(),
            baseline_usage: UsageTotals::default(),
            judge_usage: UsageTotals::default(),
            problems: Vec::new(),
        };
        let mut outcomes = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            on_case(index + 1, cases.len(), &case.name());
            outcomes.push(run.add_case(case).await?);
        }
        Ok(EvalReport {
            cases: outcomes,
            matched_by: if options.is_judged { "model" } else { "wording" },
            scores: score::rows(&run.reviews),
            usage: run.review_usage,
            baseline: options.has_baseline.then(|| BaselineScore {
                score: score::of_all(&run.baselines),
                usage: run.baseline_usage,
            }),
            judge_usage: options.is_judged.then_some(run.judge_usage),
        })
    }

    /// Fails if a reviewer's provider cannot be set up. A missing key would otherwise be scored as
    /// a model that finds nothing.
    fn usable_review_settings(&self, overrides: &CliOverrides) -> Result<FeatureSettings> {
        self.config.ensure_loaded()?;
        let settings = self
            .catalog
            .feature(FEATURE)?
            .1
            .overridden(overrides, &self.config.current().config.raw);
        self.catalog.ensure_provider_is_chosen(&settings)?;
        for choice in settings.providers() {
            providers::check(choice, &self.env).map_err(|failure| {
                Error::new(
                    ErrorKind::Config,
                    failure.message.trim_end_matches('.'),
                    "nothing was scored",
                )
            })?;
        }
        Ok(settings)
    }

    async fn prepare_case(&self, case: &EvalCase) -> Result<PreparedCase> {
        let scratch = tempfile::Builder::new()
            .prefix("crs-eval-")
            .tempdir()
            .map_err(|why| Error::file(&std::env::temp_dir(), why))?;
        let env = self.env.clone().with("CRS_HOME", scratch.path().join("home"));
        let registry = self.catalog.registry.clone();
        let app =
            App::new(&env, HomeFolder::open(&env)?, Some(&self.config.file.path), registry, None)
                .await?;
        let (target, dir) = case.prepare(&scratch.path().join("repository"), &env).await?;
        let target = app.repositories.resolve_target(&target, Some(&dir)).await?;
        Ok(PreparedCase { app, target, _scratch: scratch })
    }
}

impl EvalRun<'_> {
    async fn add_case(&mut self, case: &EvalCase) -> Result<EvalCaseOutcome> {
        let mut review = LabelledReview::of_defects(&case.defects);
        let mut baseline = LabelledReview::of_defects(&case.defects);
        let mut finding_count = 0;
        let prepared = self.app.prepare_case(case).await;
        if let Some(prepared) = self.unless_failed(prepared)? {
            let reviewed = self.review(&prepared).await;
            if let Some(result) = self.unless_failed(reviewed)? {
                finding_count = result.findings.len();
                review.findings = ScoredFinding::all_of(&result.findings);
                self.review_usage.add(&result.usage.total);
                self.problems
                    .extend(result.coverage.into_iter().find(|gap| gap.holds).map(|gap| gap.why));
            }
            if self.options.has_baseline {
                let found = self.review_plainly(&prepared).await;
                baseline.findings = self.unless_failed(found)?.unwrap_or_default();
            }
            self.match_defects(&prepared.target, &mut review).await;
            self.match_defects(&prepared.target, &mut baseline).await;
            prepared.app.worktrees.remove(&prepared.target).await;
        }
        self.reviews.push(review);
        self.baselines.push(baseline);
        let problems = std::mem::take(&mut self.problems);
        Ok(EvalCaseOutcome {
            name: case.name(),
            labelled_by: case.labelled_by.clone(),
            defects: case.defects.len(),
            findings: finding_count,
            problem: (!problems.is_empty()).then(|| problems.join(" ")),
        })
    }

    /// Notes a failure as the case's problem. One of the config ends the run, as it would fail every case.
    fn unless_failed<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.kind == ErrorKind::Config => Err(error),
            outcome => Ok(outcome.inspect_err(|error| self.problems.push(error.to_string())).ok()),
        }
    }

    async fn review(
        &self,
        PreparedCase { app, target, .. }: &PreparedCase,
    ) -> Result<ReviewResult> {
        let (output, _) = app.ai.run_to_the_end(target, FEATURE, self.overrides, true).await?;
        let call_log_text = std::fs::read(app.home.call_log()).unwrap_or_default();
        self.app.home.append_to_log(&self.app.home.call_log(), &call_log_text)?;
        match ReviewResult::deserialize(&output.report) {
            Ok(review) if output.status == RunStatus::Success => Ok(review),
            _ => Err(model_failed(&output.error.unwrap_or(output.brief))),
        }
    }

    /// Asks the engineer's model, with the tools that a reviewer has.
    async fn review_plainly(
        &mut self,
        PreparedCase { app, target, .. }: &PreparedCase,
    ) -> Result<Vec<ScoredFinding>> {
        app.catalog.ensure_allowed(target).await?;
        let snapshot = app.pulls.snapshot(target).await?;
        let mut model = self.model("engineer", "baseline");
        if self.settings.mode == Mode::Agent {
            let clone =
                app.worktrees.repository_for_review(target, &snapshot.pull.metadata).await.ok();
            let workspace =
                PullWorkspace::open(&app.repositories, target, &snapshot.diff_version(), clone)
                    .await;
            model.give_tools(Arc::new(workspace), &Tool::ALL);
        }
        let (found, usage) = self
            .logged(
                target,
                "an evaluation's baseline",
                &model,
                baseline::review(&model, &snapshot.pull),
            )
            .await;
        self.baseline_usage.add(&usage);
        found.map_err(|failure| model_failed(&format!("The baseline failed. {}", failure.message)))
    }

    async fn match_defects(&mut self, target: &Target, review: &mut LabelledReview) {
        if !self.options.is_judged {
            review.matches = score::matches_by_wording(&review.findings, &review.defects);
            return;
        }
        if review.findings.is_empty() || review.defects.is_empty() {
            return;
        }
        let model = self.model("judge", "eval-judge");
        let matching = judge::matches(&model, &review.findings, &review.defects);
        let (matches, usage) =
            self.logged(target, "an evaluation's matching", &model, matching).await;
        self.judge_usage.add(&usage);
        match matches {
            Ok(matches) => review.matches = matches,
            Err(failure) => self
                .problems
                .push(format!("The judge failed, so nothing is matched. {}", failure.message)),
        }
    }

    /// The model that the config gives `role`. A command gets `role_name` in `CRS_ROLE`.
    fn model(&self, role: &'static str, role_name: &str) -> Model {
        let deadline = Instant::now() + self.timeout();
        let allowance = TokenAllowance { tokens_a_call: 150_000, tokens_a_run: usize::MAX };
        let spec = CallSpec {
            role,
            role_name: role_name.into(),
            name: role_name.into(),
            has_tools: false,
            deadline,
            allowance,
        };
        Model::new(&self.settings, &self.app.env, deadline, Arc::new(drop)).for_call(spec)
    }

    /// Waits for a conversation within its deadline, and gives it an entry in the call log.
    async fn logged<T>(
        &self,
        target: &Target,
        purpose: &str,
        model: &Model,
        conversation: impl Future<Output = Result<T, Failure>>,
    ) -> (Result<T, Failure>, UsageTotals) {
        let began = Instant::now();
        let entry = RunLogEntry::new(target, &self.settings, purpose);
        let outcome = tokio::time::timeout(self.timeout(), conversation)
            .await
            .unwrap_or_else(|_| Err(timed_out(self.timeout())));
        let for_the_log = outcome.as_ref().map(|_| Report::default()).map_err(Clone::clone);
        entry.finish(model, &for_the_log, &self.app.home, &self.app.env).await;
        (
            outcome,
            UsageTotals {
                seconds: began.elapsed().as_secs_f64(),
                ..UsageTotals::of(&model.usage())
            },
        )
    }

    fn timeout(&self) -> Duration {
        self.settings.timeout.unwrap_or(CALL_TIMEOUT)
    }
}

fn model_failed(sentence: &str) -> Error {
    Error::new(ErrorKind::Refused, sentence.trim_end_matches('.'), "see llm_calls.log")
}
