//! The verdict, as markdown and as data.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::changes::{FlagChange, FlagStatusDecider, GatingStatus};
use crate::diff::Diff;
use crate::features::report::{location, tally};
use crate::features::{Annotation, Body, Place, Report, Severity};
use crate::model::{Failure, ModelSummary};
use crate::text::{self, markdown};

const SECTIONS: [(GatingStatus, &str); 4] = [
    (GatingStatus::Ungated, "Ungated"),
    (GatingStatus::Unclear, "Unclear"),
    (GatingStatus::Gated, "Gated"),
    (GatingStatus::NoEffect, "No effect"),
];

/// The `report` of `feature-flags`.
#[derive(Serialize, JsonSchema)]
pub struct FlagsReport<'a> {
    /// The answer for the whole pull request.
    verdict: FlagsVerdict,
    /// The counts as a sentence.
    summary: &'a str,
    /// How many changes have each status.
    counts: GatingCounts,
    /// Each flag that gates a change.
    flags: Vec<FlagUsage<'a>>,
    /// Every change that was judged.
    changes: &'a [FlagChange<'a>],
    /// The model behind the report.
    model: &'a ModelSummary,
    /// Whether some of the diff did not fit in the prompt.
    truncated: bool,
    /// What could not be loaded.
    missing: Vec<String>,
}

/// Whether anything in a pull request runs without a flag.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum FlagsVerdict {
    Ungated,
    Unclear,
    AllGated,
    NoRuntimeChanges,
    InsufficientInput,
}

/// How many changes of a pull request have each status.
#[derive(Debug, Default, Serialize, JsonSchema)]
struct GatingCounts {
    /// The number of changes.
    total: usize,
    /// The changes that run only behind a flag.
    gated: usize,
    /// The changes that run without a flag.
    ungated: usize,
    /// The changes that alter nothing that runs.
    no_effect: usize,
    /// The changes that could not be decided.
    unclear: usize,
    /// The changes on which the model's verdict stood.
    by_model: usize,
}

/// A feature flag, and the changes that it gates.
#[derive(Debug, Serialize, JsonSchema)]
struct FlagUsage<'a> {
    /// The flag's name.
    name: &'a str,
    /// The ids of the changes that are behind this flag.
    changes: Vec<usize>,
}

pub fn report(
    diff: &Diff,
    changes: &[FlagChange<'_>],
    is_cut: bool,
    model_summary: &ModelSummary,
    failure: Option<Failure>,
) -> Report {
    let with_status = |status| changes.iter().filter(move |change| change.status == status);
    let counts = GatingCounts {
        total: changes.len(),
        gated: with_status(GatingStatus::Gated).count(),
        ungated: with_status(GatingStatus::Ungated).count(),
        no_effect: with_status(GatingStatus::NoEffect).count(),
        unclear: with_status(GatingStatus::Unclear).count(),
        by_model: changes.iter().filter(|change| change.source == FlagStatusDecider::Model).count(),
    };
    let (verdict, title) = verdict(&counts, is_cut);
    let open_counts = [(counts.ungated, "ungated"), (counts.unclear, "unclear")];
    let all_counts =
        [&open_counts[..], &[(counts.gated, "gated"), (counts.no_effect, "with no effect")]]
            .concat();
    let summary = format!("{}: {}.", text::count(counts.total, "change"), tally(&all_counts));

    let mut body = Body::titled(title);
    body.paragraph(&summary);
    body.caveats(
        failure.as_ref(),
        is_cut.then_some("So of the model's verdicts only \"ungated\" stands."),
    );
    for (status, heading) in SECTIONS {
        list_changes(&mut body, heading, &with_status(status).collect::<Vec<_>>());
    }

    let open: Vec<&FlagChange<'_>> =
        with_status(GatingStatus::Ungated).chain(with_status(GatingStatus::Unclear)).collect();
    let report = Report {
        annotations: open.iter().filter_map(|change| annotation(change)).collect(),
        outstanding: open.iter().map(|change| json!(change)).collect(),
        data: json!(FlagsReport {
            verdict,
            summary: &summary,
            counts,
            flags: flags(changes),
            changes,
            model: model_summary,
            truncated: is_cut,
            missing: missing(diff)
        }),
        brief: match tally(&open_counts) {
            brief if !brief.is_empty() => brief,
            _ => if is_cut { "unclear" } else { "✓" }.into(),
        },
        log_line: format!("{verdict}: {summary}"),
        truncated: is_cut,
        ..Report::new(body)
    };
    report.despite(failure)
}

pub fn insufficient(diff: &Diff, model_summary: &ModelSummary) -> Report {
    let missing = vec![format!("diff: {}", diff.gap.as_deref().unwrap_or("no file has changed."))];
    let data = json!(FlagsReport {
        verdict: FlagsVerdict::InsufficientInput,
        summary: "There is no diff to judge.",
        counts: GatingCounts::default(),
        flags: Vec::new(),
        changes: &[],
        model: model_summary,
        truncated: false,
        missing: missing.clone()
    });
    Report { data, ..Report::insufficient(missing) }
}

fn verdict(counts: &GatingCounts, is_cut: bool) -> (FlagsVerdict, &'static str) {
    if counts.ungated > 0 {
        (FlagsVerdict::Ungated, "Some changes run without a flag")
    } else if counts.unclear > 0 || is_cut {
        (FlagsVerdict::Unclear, "Some changes may run without a flag")
    } else if counts.gated > 0 {
        (FlagsVerdict::AllGated, "All that runs is behind a flag")
    } else {
        (FlagsVerdict::NoRuntimeChanges, "Nothing here runs")
    }
}

fn missing(diff: &Diff) -> Vec<String> {
    let files = diff
        .files
        .iter()
        .filter(|file| file.is_missing())
        .map(|file| format!("the diff of {}", file.path));
    diff.gap.iter().map(|why| format!("diff: {why}")).chain(files).collect()
}

fn flags<'a>(changes: &'a [FlagChange<'_>]) -> Vec<FlagUsage<'a>> {
    let mut flags: Vec<FlagUsage<'_>> = Vec::new();
    for (id, name) in changes.iter().filter_map(|change| Some((change.id, change.flag.as_deref()?)))
    {
        match flags.iter_mut().find(|flag| flag.name == name) {
            Some(flag) => flag.changes.push(id),
            None => flags.push(FlagUsage { name, changes: vec![id] }),
        }
    }
    flags
}

fn list_changes(body: &mut Body, heading: &str, changes: &[&FlagChange<'_>]) {
    if !changes.is_empty() {
        body.heading(&format!("{heading} ({})", changes.len()));
    }
    for change in changes {
        let flag = change
            .flag
            .as_ref()
            .map(|flag| format!(" behind {}", markdown::code(flag)))
            .unwrap_or_default();
        let first = format!(
            "{} +{} −{}{flag}",
            location(change.path, change.line),
            change.added,
            change.removed
        );
        let place = Place::new(change.path, change.line);
        body.item(&[first, markdown::inline(&reason(change))], Some(place));
    }
}

/// The change's rationale, marked if it is the model's: the reader must be able to tell a model's
/// opinion from a rule.
fn reason(change: &FlagChange<'_>) -> String {
    match change.source {
        FlagStatusDecider::Model => format!("Model: {}", change.rationale),
        FlagStatusDecider::Rule => change.rationale.clone(),
    }
}

fn annotation(change: &FlagChange<'_>) -> Option<Annotation> {
    let (severity, label) = match change.status {
        GatingStatus::Ungated => (Severity::Warning, "Runs without a flag"),
        _ => (Severity::Info, "May run without a flag"),
    };
    let content = format!("{label}. {}", reason(change));
    Some(Annotation::new(change.path.into(), change.line?, severity, content))
}
