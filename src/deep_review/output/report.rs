//! The report that a person reads: what needs their judgment first, and what was set aside last.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::code_graph::Cohort;
use crate::config::review::{AxisName, ReviewVerdict};
use crate::deep_review::history::current::{CurrentDeepReview, PendingDeepReview, ReviewStage};
use crate::deep_review::types::axes::AxisResult;
use crate::deep_review::types::finding::{
    Finding, FindingClaim, FindingRound, Priority, USER, VoteChoice,
};
use crate::deep_review::types::review::ReviewResult;
use crate::deep_review::types::unchecked::UncheckedFinding;
use crate::deep_review::types::usage::UsageTotals;
use crate::deep_review::types::wording;
use crate::features::{Annotation, Body, Place, Report, Severity};
use crate::text;
use crate::text::{Keyword, markdown};
use crate::verify::AxisGrade;

/// The most items that one group lists. The protocol's `report` has them all.
const FOLDED_SHOWN: usize = 100;
const TABLE_DETAIL_CHARS: usize = 56;
const COHORTS_SHOWN: usize = 30;

pub fn report(current: &CurrentDeepReview) -> Report {
    let review = &current.review;
    let mut body = Body::default();
    unchecked(&mut body, &current.unchecked);
    opening(&mut body, current);
    disagreements(&mut body, current);
    findings(&mut body, review);
    axes(&mut body, review);
    overview(&mut body, review);
    cohorts(&mut body, &review.cohorts);
    coverage(&mut body, review);
    cost(&mut body, review);
    let shown =
        || review.findings.iter().filter(|finding| finding.counts() && finding.demoted.is_none());
    Report {
        annotations: shown().filter_map(annotation).collect(),
        outstanding: shown().map(|finding| json!(finding)).collect(),
        truncated: !review.is_complete(),
        brief: brief(current),
        data: json!(current),
        ..Report::new(body)
    }
}

/// The report during a first run, which has no verdict yet.
pub fn pending(pending: &PendingDeepReview) -> Report {
    let mut body = Body::default();
    unchecked(&mut body, &pending.unchecked);
    Report { data: json!(pending), ..Report::new(body) }
}

fn unchecked(body: &mut Body, findings: &[UncheckedFinding]) {
    if findings.is_empty() {
        return;
    }
    body.heading(&format!("Found so far, not yet checked ({})", findings.len()));
    let (minor, others): (Vec<_>, Vec<_>) =
        findings.iter().partition(|finding| finding.claim.priority == Priority::P3);
    for UncheckedFinding { role, claim } in others.into_iter().take(FOLDED_SHOWN) {
        let rows = [
            vec![wording::headline(claim)],
            wording::reason(claim),
            vec![format!("{role} · not yet checked")],
        ];
        body.item(&rows.concat(), Some(place_of(claim)));
    }
    if !minor.is_empty() {
        body.paragraph(&format!("And {}.", text::count(minor.len(), "minor note")));
    }
}

/// The verdict and the counts in a few words, for the list and the review's header.
pub fn brief(CurrentDeepReview { outcome, review, .. }: &CurrentDeepReview) -> String {
    let shown = review.findings.iter().filter(|finding| finding.bears_on_the_verdict());
    match (outcome.verdict, wording::counts(shown)) {
        (verdict, counts) if counts.is_empty() => verdict.word().into(),
        (verdict, counts) => format!("{verdict}, {counts}"),
    }
}

fn opening(
    body: &mut Body,
    CurrentDeepReview { outcome, review, delta, stage, .. }: &CurrentDeepReview,
) {
    body.paragraph(&format!("# {}", wording::advice(outcome.verdict)));
    if let Some(since) = review.history.since.as_ref().filter(|since| **since != review.head_sha) {
        let reach = if review.history.increments > 0 {
            "Only the files that changed were read again."
        } else {
            "All of it was read again."
        };
        body.paragraph(&format!(
            "**Since {since:.7}:** {} new, {} still open, {} fixed. {reach}",
            delta.new, delta.still_open, delta.fixed
        ));
    }
    if outcome.verdict != ReviewVerdict::Ship {
        body.paragraph(&outcome.reasons.join(" "));
    } else if review.cohorts.is_empty() {
        body.paragraph("Every file was set aside, so no reviewer read anything.");
    }
    let summary = markdown::prose(&review.overview.summary);
    for rows in summary.split(String::is_empty).filter(|rows| !rows.is_empty()) {
        body.paragraph(&rows.join("\n"));
    }
    let stage = match stage {
        ReviewStage::Requested => "This is the last review, and a new one is queued",
        ReviewStage::InProgress => "This is the last review, and a new one is running",
        ReviewStage::AwaitingApproval => "Not published: it waits for you",
        ReviewStage::Completed => "Completed: published or closed",
    };
    body.paragraph(&format!(
        "{stage}\n{} · {} · {} risk",
        wording::size(review),
        review.level,
        review.risk.tier
    ));
}

/// Lists the disagreements, except those on a folded P3, which are not worth the top of the report.
fn disagreements(body: &mut Body, current: &CurrentDeepReview) {
    let mut listed = Vec::new();
    for disagreement in &current.disagreements {
        let is_it =
            |finding: &&Finding| disagreement.findings.first() == Some(&finding.fingerprint);
        let finding = current.review.findings.iter().find(is_it);
        let is_worth_it =
            |finding: &&Finding| finding.claim.priority < Priority::P3 || !finding.is_folded();
        listed.extend(finding.filter(is_worth_it).map(|finding| (finding, disagreement)));
    }
    if !listed.is_empty() {
        body.heading(&format!("Disagreements ({})", listed.len()));
    }
    for (finding, disagreement) in listed {
        body.item(
            &[vec![wording::headline(&finding.claim)], markdown::prose(&disagreement.detail)]
                .concat(),
            Some(place(finding)),
        );
    }
}

fn findings(body: &mut Body, review: &ReviewResult) {
    let (live, closed): (Vec<&Finding>, Vec<&Finding>) =
        review.findings.iter().partition(|finding| finding.state.is_live());
    let (mut folded, shown): (Vec<&Finding>, Vec<&Finding>) =
        live.into_iter().partition(|finding| finding.is_folded());
    folded.sort_by_key(|finding| finding.rank_when_folded());
    for of_a_priority in shown.chunk_by(|a, b| a.claim.priority == b.claim.priority) {
        body.heading(&format!(
            "{} ({})",
            wording::meaning(of_a_priority[0].claim.priority),
            of_a_priority.len()
        ));
        list(body, review, of_a_priority);
    }
    let fixed: Vec<&Finding> =
        review.history.fixed.iter().take(review.history.newly_fixed).collect();
    for (key, title, group) in [
        ("folded", "Minor notes and folded findings", folded),
        ("closed", "Dismissed or resolved", closed),
    ] {
        if !group.is_empty() {
            body.fold(key, &format!("{title} ({})", group.len()), |body| {
                list(body, review, &group)
            });
        }
    }
    if !fixed.is_empty() {
        body.fold("fixed", &format!("Fixed ({})", fixed.len()), |body| {
            for finding in &fixed {
                body.item(&[wording::headline(&finding.claim)], None);
            }
        });
    }
}

fn list(body: &mut Body, review: &ReviewResult, findings: &[&Finding]) {
    for finding in findings.iter().take(FOLDED_SHOWN) {
        let needs_a_reason = !finding.counts() || !finding.is_merely_minor();
        let why_aside = if needs_a_reason { wording::why_aside(finding) } else { None };
        let rows = [
            vec![wording::headline(&finding.claim)],
            wording::reason(&finding.claim),
            wording::fix(finding),
            wording::verification(finding).map(markdown::inline).into_iter().collect(),
            finding.also_at.iter().flat_map(wording::other_place).collect(),
            why_aside.map(|why| format!("**{}**", markdown::inline(&why))).into_iter().collect(),
            vec![facts(finding, review)],
        ];
        body.item(&rows.concat(), Some(place(finding)));
    }
    if findings.len() > FOLDED_SHOWN {
        body.paragraph(&format!(
            "And {} more, which `crs review --json` lists.",
            findings.len() - FOLDED_SHOWN
        ));
    }
}

fn facts(finding: &Finding, review: &ReviewResult) -> String {
    let refuters: Vec<&str> = finding
        .votes
        .iter()
        .filter(|vote| vote.vote == VoteChoice::Refute)
        .map(|vote| vote.role.word())
        .collect();
    let by = |what: &str, who: String| (!who.is_empty()).then(|| format!("{what} by {who}"));
    let confirmed = by("confirmed", finding.state.confirmed_by().join(", ").replace(USER, "you"));
    let marks = [
        (finding.evidence_is_missing, "its quote is not in the file"),
        (finding.trace.filed_at != review.head_sha, "carried over"),
        (finding.round == FindingRound::New && review.history.since.is_some(), "new"),
        (finding.pinned, "pinned"),
        (finding.edited, "edited by you"),
        (finding.adopted, "adopted"),
        (finding.published, "published"),
    ];
    let facts = [
        Some(format!("{} {:.2}", finding.role, finding.claim.confidence)),
        confirmed
            .or_else(|| (finding.counts() && refuters.is_empty()).then(|| "not confirmed".into())),
        by("refuted", refuters.join(", ")),
        Some(format!("{}, {}", finding.claim.kind, finding.claim.category)),
        finding.scope.as_deref().map(markdown::literal),
    ];
    let marks = marks.into_iter().filter(|(is_so, _)| *is_so).map(|(_, mark)| mark.to_owned());
    facts.into_iter().flatten().chain(marks).collect::<Vec<_>>().join(" · ")
}

/// Adds a table of the axes, then the particulars of each that does not pass.
fn axes(body: &mut Body, review: &ReviewResult) {
    if review.axes.is_empty() {
        return;
    }
    body.heading("Axes");
    let row = |(name, axis): (&AxisName, &AxisResult)| {
        let gate = if axis.gated { " (gate)" } else { "" };
        vec![
            format!("{name}{gate}"),
            wording::grade(axis),
            text::excerpt(&axis.detail, TABLE_DETAIL_CHARS),
        ]
    };
    body.paragraph(
        &markdown::block(
            "",
            &text::table(&review.axes.iter().map(row).collect::<Vec<_>>(), usize::MAX),
        )
        .join("\n"),
    );
    let has_more = |axis: &AxisResult| {
        !axis.items.is_empty() || axis.detail.chars().count() > TABLE_DETAIL_CHARS
    };
    for (name, axis) in review.axes.iter().filter(|(name, axis)| {
        AxisName::MEASURED.contains(name) && axis.verdict != AxisGrade::Pass && has_more(axis)
    }) {
        let place =
            |images| Some(Place { axis: Some(name.to_string()), images, ..Place::default() });
        let is_pictured =
            |item: &&String| axis.images.iter().any(|pictures| item.starts_with(&pictures.path));
        let items =
            axis.items.iter().filter(|item| !is_pictured(item)).map(|item| markdown::literal(item));
        body.item(
            &[format!("**{name}** {}", markdown::literal(&axis.detail))]
                .into_iter()
                .chain(items)
                .collect::<Vec<_>>(),
            place(None),
        );
        for pictures in &axis.images {
            body.item(
                &[format!("{} {}", markdown::code(&pictures.path), pictures.detail)],
                place(Some(pictures.clone())),
            );
        }
    }
}

fn overview(body: &mut Body, ReviewResult { overview, risk, .. }: &ReviewResult) {
    body.fold("walkthrough", "Walkthrough", |body| {
        let rows = markdown::prose(&overview.walkthrough);
        if !rows.is_empty() {
            body.paragraph(&rows.join("\n"));
        }
        for strength in &overview.strengths {
            body.paragraph(&format!("**Done well:** {}", markdown::inline(strength)));
        }
        let signals: Vec<String> = risk
            .signals
            .iter()
            .map(|signal| format!("{} ({})", signal.what, signal.points))
            .collect();
        body.paragraph(&format!(
            "**Risk {}:** {}.",
            risk.score,
            if signals.is_empty() { "no signal".into() } else { signals.join(", ") }
        ));
    });
}

fn cohorts(body: &mut Body, cohorts: &[Cohort]) {
    if cohorts.is_empty() {
        return;
    }
    body.fold("cohorts", &format!("Cohorts ({})", cohorts.len()), |body| {
        for cohort in cohorts.iter().take(COHORTS_SHOWN) {
            let how = match (cohort.by_path, cohort.tested) {
                (true, _) => " · grouped by path, outside the code graph",
                (false, false) => " · no test refers to it",
                (false, true) => "",
            };
            body.paragraph(&format!(
                "**{}** · {}{how}",
                markdown::literal(&cohort.title),
                text::count(cohort.files.len(), "file")
            ));
            for path in cohort.files.iter().take(FOLDED_SHOWN) {
                body.item(&[markdown::code(path)], Some(Place::new(path, None)));
            }
            if !cohort.calls.is_empty() {
                body.paragraph(&markdown::block("", &cohort.diagram().join("\n")).join("\n"));
            }
            if let Some(reach) = wording::reach(cohort) {
                body.paragraph(&reach);
            }
        }
    });
}

fn coverage(body: &mut Body, review: &ReviewResult) {
    if !review.coverage.is_empty() || !review.notes.is_empty() {
        body.heading("Not read");
    }
    for holds in [true, false] {
        for gap in review.coverage.iter().filter(|gap| gap.holds == holds) {
            body.item(
                &[format!(
                    "{}{}",
                    if holds { "**Holds the verdict.** " } else { "" },
                    wording::gap(gap)
                )],
                None,
            );
        }
    }
    for note in &review.notes {
        body.item(&[markdown::literal(note)], None);
    }
}

fn cost(body: &mut Body, ReviewResult { usage, .. }: &ReviewResult) {
    let row = |phase: &str, spent: &UsageTotals| {
        let numbers = [
            spent.calls as u64,
            spent.tool_calls as u64,
            spent.input_tokens,
            spent.cached_tokens,
            spent.output_tokens,
        ]
        .map(|number| number.to_string());
        [vec![phase.to_owned()], numbers.into(), vec![format!("{:.1}", spent.seconds)]].concat()
    };
    let head =
        ["", "calls", "tools", "tokens in", "cached", "out", "seconds"].map(String::from).to_vec();
    let rows: Vec<Vec<String>> = [head]
        .into_iter()
        .chain(usage.phases.iter().map(|phase| row(&phase.phase, &phase.spent)))
        .collect();
    let table = markdown::block("", &text::table(&rows, 1)).join("\n");
    body.fold("cost", &format!("Cost: {}", usage.total), |body| body.paragraph(&table));
}

fn place(finding: &Finding) -> Place {
    Place { finding: Some(finding.fingerprint.clone()), ..place_of(&finding.claim) }
}

fn place_of(claim: &FindingClaim) -> Place {
    Place {
        path: claim.path.clone(),
        line: claim.line,
        side: claim.line.map(|_| claim.side),
        ..Place::default()
    }
}

fn annotation(finding: &Finding) -> Option<Annotation> {
    let claim = &finding.claim;
    let severity = match claim.priority {
        Priority::P0 => Severity::Error,
        Priority::P1 => Severity::Warning,
        Priority::P2 | Priority::P3 => Severity::Info,
    };
    let content =
        text::printable(&format!("{}\n\n{}", wording::title_with_kind(claim), claim.body));
    let annotation = Annotation::new(claim.path.clone()?, claim.end_line?, severity, content);
    Some(Annotation { side: claim.side, finding: Some(finding.fingerprint.clone()), ..annotation })
}

/// Reads the verdict back from the `data` of a [`report`]. `None` before the first result.
pub fn verdict_in(data: &Value) -> Option<ReviewVerdict> {
    #[derive(Deserialize)]
    struct VerdictOnly {
        verdict: ReviewVerdict,
    }
    Some(VerdictOnly::deserialize(data).ok()?.verdict)
}
