//! The comment that a CI job keeps up to date: one, or one for each scope.

use std::collections::BTreeSet;

use super::comment;
use super::comment::{SecretMasker, paragraphs};
use super::sections::{closing, folded, summary};
use crate::config::RepositoryRules;
use crate::config::review::ReviewVerdict;
use crate::deep_review::code::listing;
use crate::deep_review::history::current::CurrentDeepReview;
use crate::deep_review::types::finding::Finding;
use crate::deep_review::types::review::ReviewResult;
use crate::deep_review::types::{verdict, wording};
use crate::pull::markers::CI_HEADING;
use crate::text::markdown;

/// The room for findings in full, so that the state block has its half of GitHub's limit.
const SHOWN_BYTES: usize = 14_000;
const FOLDED_BYTES: usize = 5000;

/// One comment of a CI job, without the state block.
pub struct CiComment {
    /// The start of the comment's first line, by which it is found again.
    pub name: String,
    pub body: String,
}

/// A comment for each scope. The first is for the files of no scope, if there are any. `banner` is
/// a sentence of our own, and is not escaped.
pub fn ci_comments(
    current: &CurrentDeepReview,
    rules: &RepositoryRules,
    banner: Option<&str>,
    masker: &SecretMasker<'_>,
) -> Vec<CiComment> {
    let review = &current.review;
    let of_files = review
        .cohorts
        .iter()
        .flat_map(|cohort| &cohort.files)
        .map(|path| rules.scope_of(path).map(|scope| scope.name.as_str()));
    let mut scopes: BTreeSet<Option<&str>> =
        of_files.chain(review.findings.iter().map(|finding| finding.scope.as_deref())).collect();
    if scopes.is_empty() {
        scopes.insert(None);
    }
    let comment_for = |(index, scope): (usize, &Option<&str>)| {
        let name = match scope {
            Some(scope) => format!("{CI_HEADING} of {}:", markdown::code(scope)),
            None if scopes.len() > 1 => format!("{CI_HEADING} of the other files:"),
            None => format!("{CI_HEADING}:"),
        };
        let findings: Vec<&Finding> = review
            .findings
            .iter()
            .filter(|finding| finding.scope.as_deref() == *scope && finding.duplicate_of.is_none())
            .collect();
        let own = verdict::decide(findings.iter().copied(), &review.coverage, &review.axes);
        let whole = current.outcome.verdict;
        let overall = (whole > own.verdict)
            .then(|| format!("The pull request as a whole: **{}**.", wording::title(whole)));
        let parts = [
            format!(
                "{name} {}",
                if banner.is_some() { "out of date" } else { wording::title(own.verdict) }
            ),
            banner.map(|banner| format!("> **{banner}**")).unwrap_or_default(),
            own.reasons.into_iter().chain(overall).collect::<Vec<_>>().join(" "),
            format!(
                "{}{}{}",
                if scopes.len() > 1 { "In all: " } else { "" },
                wording::size(review),
                delta(current)
            ),
            if index == 0 { summary(review, masker) } else { String::new() },
            list(&findings, masker),
            if index == 0 { closing(review, masker) } else { String::new() },
            footnote(&findings, review),
        ];
        CiComment { name, body: markdown::without_mentions(&paragraphs(parts)) }
    };
    scopes.iter().enumerate().map(comment_for).collect()
}

fn delta(CurrentDeepReview { review, delta, .. }: &CurrentDeepReview) -> String {
    let since = review.history.since.as_ref().filter(|since| **since != review.head_sha);
    since
        .map(|since| {
            format!(
                " · since {since:.7}: {} new, {} still open, {} fixed",
                delta.new, delta.still_open, delta.fixed
            )
        })
        .unwrap_or_default()
}

fn list(findings: &[&Finding], masker: &SecretMasker<'_>) -> String {
    let (shown, aside): (Vec<&Finding>, Vec<&Finding>) =
        findings.iter().partition(|finding| finding.state.is_live() && !finding.is_folded());
    let in_full = |finding: &&Finding| {
        let facts = [
            Some(format!("id:{}", finding.fingerprint)),
            Some(if finding.is_confirmed() { "confirmed" } else { "not confirmed" }.into()),
            finding.pinned.then(|| "pinned".into()),
            wording::why_aside(finding).map(|why| markdown::literal(&why)),
        ];
        format!(
            "{}\n\n<sub>{}</sub>",
            comment::in_full(&masker.finding(finding)),
            facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
        )
    };
    let in_brief = |finding: &&Finding| {
        let why = markdown::literal(&masker.text(&wording::why_aside(finding).unwrap_or_default()));
        format!(
            "- {} · {why} · id:{}",
            wording::headline(&masker.finding(finding).claim),
            finding.fingerprint
        )
    };
    let aside_title = format!("Set aside ({})", aside.len());
    paragraphs([
        within(shown.iter().map(in_full), SHOWN_BYTES, "\n\n"),
        folded(&aside_title, within(aside.iter().map(in_brief), FOLDED_BYTES, "\n")),
    ])
}

/// Joins as many texts as fit in `bytes`, and says how many did not.
fn within(texts: impl ExactSizeIterator<Item = String>, bytes: usize, between: &str) -> String {
    let all = texts.len();
    let fitting = listing::fill(texts, bytes);
    let more = (fitting.len() < all)
        .then(|| format!("And {} more, for which there is no room.", all - fitting.len()));
    paragraphs([fitting.join(between)].into_iter().chain(more))
}

fn footnote(findings: &[&Finding], review: &ReviewResult) -> String {
    let dismiss = findings
        .iter()
        .any(|finding| finding.state.is_live())
        .then(|| "`/dismiss <id> <reason>` or `/undismiss <id>`".to_owned());
    let failed = review.axes.iter().filter(|(_, axis)| axis.calls_for() == ReviewVerdict::Block);
    let commits: Vec<String> =
        review.commits_to_accept().iter().map(|sha| format!("{sha:.7}")).collect();
    let commands: Vec<String> = dismiss
        .into_iter()
        .chain(failed.map(|(name, _)| format!("`/accept {name} {}`", commits.join(".."))))
        .collect();
    let commands = if commands.is_empty() {
        String::new()
    } else {
        format!(" A maintainer can comment {}.", commands.join(", or "))
    };
    format!("<sub>Written by AI, through crs.{commands}</sub>")
}
