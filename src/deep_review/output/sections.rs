//! What a published review and CI's comment both say around their findings.

use super::comment::{SecretMasker, paragraphs};
use crate::config::review::AxisName;
use crate::deep_review::types::axes::AxisResult;
use crate::deep_review::types::review::{CoverageGap, ReviewResult};
use crate::deep_review::types::wording;
use crate::text;
use crate::text::markdown;
use crate::verify::AxisGrade;

const GAPS_LISTED: usize = 10;
const DIAGRAMS: usize = 3;

pub fn summary(review: &ReviewResult, masker: &SecretMasker<'_>) -> String {
    markdown::prose(&masker.text(&review.overview.summary)).join("\n")
}

/// What follows the findings: strengths, how the change hangs together, and what was not read.
pub fn closing(review: &ReviewResult, masker: &SecretMasker<'_>) -> String {
    let list = |items: Vec<String>| {
        items.iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
    };
    let strengths =
        review.overview.strengths.iter().map(|strength| markdown::inline(&masker.text(strength)));
    let mut gaps: Vec<&CoverageGap> =
        review.coverage.iter().filter(|gap| gap.holds || !gap.paths.is_empty()).collect();
    gaps.sort_by_key(|gap| !gap.holds);
    // Why a model failed is the user's business: it can name their programs and folders.
    let public = |gap: &&CoverageGap| {
        wording::gap(&CoverageGap {
            why: masker.text(gap.why.split_inclusive(". ").next().unwrap_or_default().trim()),
            ..(*gap).clone()
        })
    };
    let diagrams = review
        .cohorts
        .iter()
        .filter(|cohort| cohort.files.len() > 1 && !cohort.calls.is_empty())
        .take(DIAGRAMS)
        .map(|cohort| {
            let diagram = markdown::block("mermaid", &cohort.mermaid()).join("\n");
            paragraphs(
                [format!("**{}**", markdown::literal(&cohort.title)), diagram]
                    .into_iter()
                    .chain(wording::reach(cohort)),
            )
        });
    paragraphs([
        section("Checks", list(checks(review, masker))),
        section("Done well", list(strengths.collect())),
        section("Not read", list(gaps.iter().take(GAPS_LISTED).map(public).collect())),
        folded("How it fits together", paragraphs(diagrams)),
    ])
}

/// A line for each measured axis. The other axes come from findings, which the author may not be
/// shown.
fn checks(review: &ReviewResult, masker: &SecretMasker<'_>) -> Vec<String> {
    let line = |(name, axis): (&AxisName, &AxisResult)| {
        // Why an axis could not be measured is about the user's machine, so it is left out.
        if axis.verdict == AxisGrade::Unavailable {
            return format!("**{name}: {}.** ", wording::grade(axis));
        }
        let items = axis.items.iter().take(GAPS_LISTED).map(|item| {
            format!("\n  - {}", markdown::literal(&masker.text(&text::excerpt(item, 200))))
        });
        let detail = markdown::literal(&masker.text(&axis.detail));
        format!("**{name}: {}.** {detail}{}", wording::grade(axis), items.collect::<String>())
    };
    review.axes.iter().filter(|(name, _)| AxisName::MEASURED.contains(name)).map(line).collect()
}

pub fn section(title: &str, contents: String) -> String {
    if contents.is_empty() { contents } else { format!("### {title}\n\n{contents}") }
}

pub fn folded(title: &str, contents: String) -> String {
    if contents.is_empty() {
        contents
    } else {
        format!("<details><summary>{title}</summary>\n\n{contents}\n\n</details>")
    }
}
