//! The axes as they stand now: three read off the findings, and the measured ones with their gates.

use super::replies;
use crate::config::review::{AxisName, FindingCategory, ReviewSettings};
use crate::deep_review::types::axes::{AxisResult, AxisResults};
use crate::deep_review::types::decisions::ReviewDecisions;
use crate::deep_review::types::finding::{Finding, Priority};
use crate::deep_review::types::review::ReviewResult;
use crate::deep_review::types::wording;
use crate::features::report::tally;
use crate::pull::{Discussion, Metadata};
use crate::verify::AxisGrade;

/// The current result of all six axes. The findings of `review` must have their current statuses.
pub fn current_axes(
    review: &ReviewResult,
    settings: &ReviewSettings,
    decisions: &ReviewDecisions,
    metadata: &Metadata,
    discussion: &Discussion,
) -> AxisResults {
    let mut axes = review.axes.clone();
    let commits = review.commits_to_accept().join("..");
    for (name, axis) in &mut axes {
        axis.gated = settings.gated_axes.contains(name);
        axis.accepted = axis.verdict == AxisGrade::Fail
            && (decisions.accepted_axes.get(name) == Some(&commits)
                || replies::accepts(metadata, discussion, *name, review));
        if axis.accepted {
            axis.verdict = AxisGrade::Warn;
        }
    }
    let findings_in = |categories: &[FindingCategory]| -> Vec<&Finding> {
        let weighs = |finding: &&Finding| finding.bears_on_the_verdict();
        review
            .findings
            .iter()
            .filter(weighs)
            .filter(|finding| categories.contains(&finding.claim.category))
            .collect()
    };
    let bugs = findings_in(&[FindingCategory::Correctness, FindingCategory::Stability]);
    let vulnerabilities = findings_in(&[FindingCategory::Security, FindingCategory::Secrets]);
    if !review.cohorts.is_empty() {
        axes.insert(AxisName::Correctness, from_findings(&bugs, review));
    }
    if review.security_was_read || !vulnerabilities.is_empty() {
        axes.insert(AxisName::Security, from_findings(&vulnerabilities, review));
    }
    axes.extend(
        test_gap(&findings_in(&[FindingCategory::Tests]), review)
            .map(|axis| (AxisName::TestGap, axis)),
    );
    axes
}

fn from_findings(findings: &[&Finding], review: &ReviewResult) -> AxisResult {
    match findings.iter().map(|finding| finding.claim.priority).min() {
        Some(worst) => {
            let verdict = if worst <= Priority::P1 { AxisGrade::Fail } else { AxisGrade::Warn };
            AxisResult::new(verdict, wording::counts(findings.iter().copied()) + ".", Vec::new())
        }
        None if review.is_complete() => AxisResult::new(AxisGrade::Pass, "No finding.", Vec::new()),
        None => AxisResult::new(AxisGrade::Partial, "No finding in what was read.", Vec::new()),
    }
}

/// Grades the axis `test-gap`. It never fails, since the graph cannot see a test that reaches code
/// through injection or a subprocess.
fn test_gap(findings: &[&Finding], review: &ReviewResult) -> Option<AxisResult> {
    let indexed = || review.cohorts.iter().filter(|cohort| !cohort.by_path);
    let untested: Vec<String> = indexed()
        .filter(|cohort| !cohort.tested)
        .map(|cohort| format!("No test refers to {}", cohort.title))
        .collect();
    let detail = tally(&[
        (findings.len(), "filed about tests"),
        (
            untested.len(),
            if untested.len() == 1 { "cohort has no test" } else { "cohorts have no test" },
        ),
    ]);
    match detail.as_str() {
        "" => indexed()
            .next()
            .map(|_| AxisResult::new(AxisGrade::Pass, "A test refers to each cohort.", Vec::new())),
        _ => Some(AxisResult::new(AxisGrade::Warn, detail + ".", untested)),
    }
}
