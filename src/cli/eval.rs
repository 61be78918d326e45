//! `crs eval`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{ProviderArguments, print, print_and_succeed, print_json, show_progress, warn};
use crate::app::App;
use crate::app::eval::{EvalOptions, EvalReport};
use crate::config::CliOverrides;
use crate::config::review::ReviewLevel;
use crate::deep_review::output::score::{IntervalEstimate, QualityScore, ScoreRow};
use crate::env::Environment;
use crate::error::Result;
use crate::text;
use crate::text::Keyword;

#[derive(Debug, Args)]
pub struct EvalArguments {
    /// A folder of cases [default with --mine: crs-cases]
    #[arg(required_unless_present = "mine")]
    dir: Option<PathBuf>,
    /// Review nothing, but write cases into DIR from the history of the repository here
    #[arg(long)]
    mine: bool,
    /// light, balanced or thorough, in place of the config's
    #[arg(long, value_parser = ReviewLevel::parse_word)]
    level: Option<ReviewLevel>,
    /// Have a model match findings to defects, in place of their words
    #[arg(long, conflicts_with = "mine")]
    judge: bool,
    /// Also score one plain "review this" of each case
    #[arg(long, conflicts_with = "mine")]
    baseline: bool,
    #[command(flatten)]
    provider: ProviderArguments,
}

pub async fn run(
    app: &App,
    arguments: &EvalArguments,
    env: &Environment,
    json: bool,
) -> Result<ExitCode> {
    let dir = env.resolve(arguments.dir.clone().unwrap_or_else(|| "crs-cases".into()));
    let spinner = show_progress(app, "Reading the history");
    if arguments.mine {
        let written = app.mine_cases(&dir).await;
        spinner.finish_and_clear();
        let written = written?;
        let rendered = if json {
            format!("{}\n", serde_json::json!({"written": written, "dir": dir}))
        } else {
            format!("Wrote {} to {}.\n", text::count(written, "new case"), dir.display())
        };
        return Ok(print_and_succeed(&rendered));
    }
    let overrides = CliOverrides { level: arguments.level, ..arguments.provider.overrides() };
    let on_case = |number, all, name: &str| {
        spinner.set_message(format!("Case {number} of {all}: {}", text::one_line(name)))
    };
    let options = EvalOptions { is_judged: arguments.judge, has_baseline: arguments.baseline };
    let evaluation = app.evaluate(&dir, &overrides, options, on_case).await;
    spinner.finish_and_clear();
    let evaluation = evaluation?;
    if json {
        print_json(&evaluation)
    } else {
        print(&render(&evaluation))
    }
    let problems: Vec<String> = evaluation
        .cases
        .iter()
        .filter_map(|case| Some(format!("{}: {}", case.name, case.problem.as_ref()?)))
        .collect();
    problems.iter().for_each(|problem| warn(problem));
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn render(EvalReport { cases, scores, usage, baseline, judge_usage, .. }: &EvalReport) -> String {
    let labellers: BTreeSet<&str> =
        cases.iter().map(|case| case.labelled_by.as_deref().unwrap_or("nobody named")).collect();
    let defects = cases.iter().map(|case| case.defects).sum();
    let incomplete = match cases.iter().filter(|case| case.problem.is_some()).count() {
        0 => String::new(),
        count => format!(
            " {count} of the reviews failed or are incomplete, and a failed one's cost is not counted."
        ),
    };
    let matching = match judge_usage {
        Some(usage) => format!("A model matched findings to defects ({usage})."),
        None => "Findings were matched to defects by their place and words.".into(),
    };
    let by_row = |score_of: fn(&ScoreRow) -> QualityScore| {
        table(scores.iter().map(|row| (row.of, score_of(row))))
    };
    let mut sections = vec![
        format!(
            "{}, {}, labelled by: {}.{incomplete}\n{matching}\n",
            text::count(cases.len(), "case"),
            text::count(defects, "known defect"),
            labellers.into_iter().collect::<Vec<_>>().join(", "),
        ),
        format!("Everything in the report, folded findings too\n{}", by_row(|row| row.with_folded)),
        format!(
            "Before the peers' votes, without the folded ones\n{}",
            by_row(|row| row.before_votes)
        ),
        format!(
            "What would be published: only what a peer confirmed\n{}",
            by_row(|row| row.after_votes)
        ),
    ];
    if let Some(baseline) = baseline {
        let table = table([("all", baseline.score)].into_iter());
        sections.push(format!("Baseline: one plain prompt ({})\n{table}", baseline.usage));
    }
    sections.push(format!("In brackets are 95% intervals. Cost: {usage}.\n"));
    sections.join("\n")
}

fn table(rows: impl Iterator<Item = (&'static str, QualityScore)>) -> String {
    let cell = |estimate: Option<IntervalEstimate>| {
        estimate.map_or("-".into(), |IntervalEstimate { value, low, high }| {
            format!("{value:.2} [{low:.2}, {high:.2}]")
        })
    };
    let line = |(name, QualityScore { findings, defects, precision, recall, f1 }): (&str, _)| {
        vec![
            name.into(),
            findings.to_string(),
            defects.to_string(),
            cell(precision),
            cell(recall),
            cell(f1),
        ]
    };
    let head = ["", "findings", "defects", "precision", "recall", "F1"].map(String::from).to_vec();
    text::table(&[head].into_iter().chain(rows.map(line)).collect::<Vec<_>>(), 1)
}
