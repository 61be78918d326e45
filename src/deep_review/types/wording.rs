//! The parts of a review that read the same in Emacs, in a terminal and on GitHub, as markdown.

use super::axes::AxisResult;
use super::finding::{Finding, FindingClaim, FindingKind, OtherPlace, Priority};
use super::review::{CoverageGap, ReviewResult};
use crate::code_graph::Cohort;
use crate::config::review::ReviewVerdict;
use crate::features::report::{location, tally};
use crate::text;
use crate::text::{Keyword, markdown};

const PATHS_NAMED: usize = 8;

pub fn title(verdict: ReviewVerdict) -> &'static str {
    match verdict {
        ReviewVerdict::Ship => "Ship",
        ReviewVerdict::Hold => "Hold",
        ReviewVerdict::Block => "Block",
    }
}

/// The verdict, with what it asks of the reader.
pub fn advice(verdict: ReviewVerdict) -> &'static str {
    match verdict {
        ReviewVerdict::Ship => "Ship: nothing found that should stop the merge",
        ReviewVerdict::Hold => "Hold: look into this before merging",
        ReviewVerdict::Block => "Block: do not merge this as it is",
    }
}

/// The claim's priority, place and title on one line.
pub fn headline(claim: &FindingClaim) -> String {
    let place = claim
        .path
        .as_ref()
        .map(|path| format!("{} ", location(path, claim.line)))
        .unwrap_or_default();
    format!("**{}** {place}{}", claim.priority, markdown::inline(&title_with_kind(claim)))
}

/// The claim's title, after its kind unless it is a bug, so that a question reads as one.
pub fn title_with_kind(claim: &FindingClaim) -> String {
    format!("{}{}", kind_label(claim.kind), claim.title)
}

/// Undoes [`title_with_kind`].
pub fn without_kind(title: &str) -> &str {
    let labels = FindingKind::ALL.iter().map(|kind| kind_label(*kind));
    labels
        .filter_map(|label| title.strip_prefix(label))
        .min_by_key(|rest| rest.len())
        .unwrap_or(title)
}

fn kind_label(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::Bug => "",
        FindingKind::Suggestion => "Suggestion: ",
        FindingKind::Recommendation => "Recommendation: ",
        FindingKind::Question => "Question: ",
        FindingKind::Ticket => "For later: ",
    }
}

/// The rows of text for another place at which a finding's cause shows.
pub fn other_place(other: &OtherPlace) -> Vec<String> {
    let place = other
        .path
        .as_ref()
        .map_or("elsewhere".into(), |path| format!("at {}", location(path, other.line)));
    let heading = format!("The same cause shows {place}: {}", markdown::inline(&other.title));
    [vec![heading], markdown::prose(&other.body)].concat()
}

/// The rows of text that say why the claim matters.
pub fn reason(claim: &FindingClaim) -> Vec<String> {
    markdown::prose(if claim.body.trim().is_empty() { &claim.reasoning } else { &claim.body })
}

/// The fix as plain code, or else in words.
pub fn fix(finding: &Finding) -> Vec<String> {
    let Some(fix) = &finding.claim.fix else { return Vec::new() };
    let marked = |marker: char, code: &str| {
        code.lines().map(|line| format!("{marker}{line}\n")).collect::<String>()
    };
    match (&fix.replacement, &fix.diff, &fix.prompt) {
        (Some(new), ..) if fix.exact => {
            markdown::block("diff", &(marked('-', &finding.trace.code) + &marked('+', new)))
        }
        (_, Some(diff), _) => markdown::block("diff", diff),
        (Some(new), ..) => markdown::block("", new),
        (.., prompt) => markdown::prose(&format!("Fix: {}", prompt.as_deref().unwrap_or_default())),
    }
}

/// Counts the findings by priority, as in `1 P0, 2 P2`.
pub fn counts<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let priorities: Vec<Priority> =
        findings.into_iter().map(|finding| finding.claim.priority).collect();
    let count = |priority: &Priority| {
        (priorities.iter().filter(|known| *known == priority).count(), priority.word())
    };
    tally(&Priority::ALL.iter().map(count).collect::<Vec<_>>())
}

pub fn size(review: &ReviewResult) -> String {
    let size = review.size;
    format!(
        "{}, +{} −{} · {:.7}",
        text::count(size.files, "file"),
        size.additions,
        size.deletions,
        review.head_sha
    )
}

pub fn gap(gap: &CoverageGap) -> String {
    let mut paths: Vec<String> =
        gap.paths.iter().take(PATHS_NAMED).map(|path| markdown::code(path)).collect();
    paths.extend(text::and_more(gap.paths.len(), PATHS_NAMED));
    let why = markdown::literal(&gap.why);
    match (paths.is_empty(), gap.why.ends_with('.')) {
        (true, _) => why,
        (false, true) => format!("{why} It was to read {}.", paths.join(", ")),
        (false, false) => format!("{why}: {}", paths.join(", ")),
    }
}

/// What a cohort affects outside the diff, if anything.
pub fn reach(cohort: &Cohort) -> Option<String> {
    let named = cohort.reach.iter().take(PATHS_NAMED).map(|user| {
        format!("{} in {}", markdown::code(&user.name), location(&user.path, Some(user.line)))
    });
    let more = text::and_more(cohort.reach_total, PATHS_NAMED);
    (!cohort.reach.is_empty()).then(|| {
        format!("Used outside the diff by {}.", named.chain(more).collect::<Vec<_>>().join(", "))
    })
}

/// The result of trying the finding's fix. `None` unless it has or had a fix or a test.
pub fn verification(finding: &Finding) -> Option<&str> {
    let Finding { claim, withdrawn_fix, verification, duplicate_of, .. } = finding;
    let has_code =
        claim.fix.as_ref().is_some_and(|fix| fix.replacement.is_some() || fix.diff.is_some());
    let was_tried = withdrawn_fix.is_some() || verification.reproduced.is_some();
    ((has_code || was_tried) && duplicate_of.is_none()).then_some(&verification.detail)
}

/// Why the finding is folded or does not count.
pub fn why_aside(finding: &Finding) -> Option<String> {
    let supplied = finding
        .supplied_by
        .map(|number| format!("Not counted: the stacked pull request #{number} supplies it"));
    finding.state.closed_because().map(Into::into).or(supplied).or_else(|| finding.demoted.clone())
}

pub fn grade(axis: &AxisResult) -> String {
    format!("{}{}", axis.verdict, if axis.accepted { " (accepted)" } else { "" })
}

/// What a priority means, worded as a heading.
pub fn meaning(priority: Priority) -> &'static str {
    match priority {
        Priority::P0 => "Must not merge",
        Priority::P1 => "Probably fails",
        Priority::P2 => "Should be fixed",
        Priority::P3 => "Minor",
    }
}
