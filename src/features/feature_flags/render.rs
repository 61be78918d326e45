//! The verdict, as markdown and as data.

use serde::Serialize;
use serde_json::json;

use super::changes::{FlagChange, GatingSource, GatingStatus};
use crate::diff::{Diff, Side};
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

#[derive(Debug, Default, Serialize)]
struct GatingCounts {
    total: usize,
    gated: usize,
    ungated: usize,
    no_effect: usize,
    unclear: usize,
    by_model: usize,
}

#[derive(Debug, Serialize)]
struct FlagUsage<'a> {
    name: &'a str,
    /// Their ids.
    changes: Vec<usize>,
}

pub fn report(
    diff: &Diff,
    changes: &[FlagChange<'_>],
    is_cut: bool,
    account: &ModelSummary,
    failure: Option<Failure>,
) -> Report {
    let with = |status| changes.iter().filter(move |change| change.status == status);
    let counts = GatingCounts {
        total: changes.len(),
        gated: with(GatingStatus::Gated).count(),
        ungated: with(GatingStatus::Ungated).count(),
        no_effect: with(GatingStatus::NoEffect).count(),
        unclear: with(GatingStatus::Unclear).count(),
        by_model: changes.iter().filter(|change| change.source == GatingSource::Model).count(),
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
        list_changes(&mut body, heading, &with(status).collect::<Vec<_>>());
    }

    let open: Vec<&FlagChange<'_>> =
        with(GatingStatus::Ungated).chain(with(GatingStatus::Unclear)).collect();
    let report = Report {
        annotations: open.iter().filter_map(|change| annotation(change)).collect(),
        outstanding: open.iter().map(|change| json!(change)).collect(),
        data: json!({
            "verdict": verdict, "summary": summary, "counts": counts, "flags": flags(changes), "changes": changes,
            "model": account, "truncated": is_cut, "missing": missing(diff),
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

pub fn insufficient(diff: &Diff, account: &ModelSummary) -> Report {
    let missing = vec![format!("diff: {}", diff.gap.as_deref().unwrap_or("no file has changed."))];
    let data = json!({
        "verdict": "insufficient-input", "summary": "There is no diff to judge.", "counts": GatingCounts::default(),
        "flags": [], "changes": [], "model": account, "truncated": false, "missing": missing,
    });
    Report { data, ..Report::insufficient(missing) }
}

fn verdict(counts: &GatingCounts, is_cut: bool) -> (&'static str, &'static str) {
    if counts.ungated > 0 {
        ("ungated", "Some changes run without a flag")
    } else if counts.unclear > 0 || is_cut {
        ("unclear", "Some changes may run without a flag")
    } else if counts.gated > 0 {
        ("all-gated", "All that runs is behind a flag")
    } else {
        ("no-runtime-changes", "Nothing here runs")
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
        let place = Place {
            path: Some(change.path.into()),
            line: change.line,
            side: change.line.map(|_| Side::Right),
            ..Place::default()
        };
        body.item(&[first, markdown::inline(&reason(change))], Some(place));
    }
}

/// The reader must be able to tell a model's opinion from a rule.
fn reason(change: &FlagChange<'_>) -> String {
    match change.source {
        GatingSource::Model => format!("Model: {}", change.rationale),
        GatingSource::Rule => change.rationale.clone(),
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
