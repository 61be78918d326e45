//! How well a review's findings match the defects that are known to be there.

use serde::{Deserialize, Serialize};

use super::comment::published_places;
use crate::deep_review::types::finding::{Finding, FindingClaim, Priority, ReviewerRole};
use crate::text::Keyword;
use crate::text::similarity::WordStems;

/// The most lines between a finding and a defect that still count as the same place.
const NEAR_LINES: u32 = 3;

/// How alike a finding and a defect's description must be. It is lower than for duplicates, since
/// the place agrees already and a miss here is charged to the model.
const ALIKE: f64 = 0.2;

/// The z-score for 95% intervals.
const Z: f64 = 1.96;

/// A defect that is known to be in an evaluation's case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabelledDefect {
    pub path: String,
    pub line: u32,
    pub end_line: Option<u32>,
    pub priority: Option<Priority>,
    /// What the defect is. If this is given, a finding must say something like it.
    pub description: Option<String>,
    /// A remark for people, which the scoring ignores.
    pub note: Option<String>,
}

/// One case's review and its labels.
pub struct LabelledReview {
    pub findings: Vec<ScoredFinding>,
    pub defects: Vec<LabelledDefect>,
    /// The positions of each finding and defect that match, the surest match first.
    pub matches: Vec<(usize, usize)>,
}

/// What the scores need to know of one finding. Duplicates of it are not findings of their own.
pub struct ScoredFinding {
    pub claim: FindingClaim,
    /// The roles that filed it or a duplicate of it.
    pub roles: Vec<ReviewerRole>,
    pub is_shown: bool,
    pub would_be_published: bool,
}

/// The scores of one group of findings, before and after the peers' votes, and with the folded ones.
#[derive(Debug, Clone, Serialize)]
pub struct ScoreRow {
    /// `all`, a priority or a role.
    pub of: &'static str,
    pub before_votes: QualityScore,
    /// What would be published.
    pub after_votes: QualityScore,
    /// Everything in the report, the folded findings too.
    pub with_folded: QualityScore,
}

/// How well some findings match the known defects.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct QualityScore {
    pub findings: usize,
    pub defects: usize,
    pub precision: Option<IntervalEstimate>,
    pub recall: Option<IntervalEstimate>,
    pub f1: Option<IntervalEstimate>,
}

/// A measured share with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct IntervalEstimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy)]
enum ScoreSlice {
    All,
    Of(Priority),
    By(ReviewerRole),
}

impl LabelledReview {
    /// A case in which nothing has been found yet.
    pub fn of_defects(defects: &[LabelledDefect]) -> Self {
        Self { findings: Vec::new(), defects: defects.to_vec(), matches: Vec::new() }
    }
}

impl ScoredFinding {
    /// The findings of a review. One that another stands for from a different place counts by itself,
    /// since its text is in the report and in the comment.
    pub fn all_of(findings: &[Finding]) -> Vec<Self> {
        let scored = |finding: &Finding| {
            let id = Some(&finding.fingerprint);
            let is_joined = finding.trace.same_cause_as.is_some();
            let first = match &finding.duplicate_of {
                None => finding,
                Some(first) if is_joined => {
                    findings.iter().find(|other| other.fingerprint == *first)?
                }
                Some(_) => return None,
            };
            let duplicates = findings.iter().filter(|other| other.duplicate_of.as_ref() == id);
            let is_shown = first.demoted.is_none();
            let is_said = finding.duplicate_of.is_none()
                || published_places(first).any(|other| other.title == finding.claim.title);
            Some(Self {
                claim: finding.claim.clone(),
                roles: duplicates.chain([finding]).map(|filed| filed.role).collect(),
                is_shown,
                would_be_published: is_shown && finding.is_confirmed() && is_said,
            })
        };
        findings.iter().filter_map(scored).collect()
    }
}

/// The score of all findings together.
pub fn of_all(cases: &[LabelledReview]) -> QualityScore {
    score(cases, ScoreSlice::All, |_| true)
}

/// A row for all, then for each priority and role that occurs.
pub fn rows(cases: &[LabelledReview]) -> Vec<ScoreRow> {
    let priorities =
        Priority::ALL.iter().map(|priority| (priority.word(), ScoreSlice::Of(*priority)));
    let has_filed = |role: &&ReviewerRole| {
        cases.iter().flat_map(|case| &case.findings).any(|finding| finding.roles.contains(role))
    };
    let roles =
        ReviewerRole::ALL.iter().filter(has_filed).map(|role| (role.word(), ScoreSlice::By(*role)));
    let row = |(of, slice)| ScoreRow {
        of,
        before_votes: score(cases, slice, |finding| finding.is_shown),
        after_votes: score(cases, slice, |finding| finding.would_be_published),
        with_folded: score(cases, slice, |_| true),
    };
    let rows = [("all", ScoreSlice::All)].into_iter().chain(priorities).chain(roles).map(row);
    rows.filter(|row| row.of == "all" || row.with_folded.findings + row.with_folded.defects > 0)
        .collect()
}

/// Scores the findings that pass. A role is credited with its duplicates too.
fn score(
    cases: &[LabelledReview],
    slice: ScoreSlice,
    passes: fn(&ScoredFinding) -> bool,
) -> QualityScore {
    let mut findings = 0;
    let mut right = 0;
    let mut defects = 0;
    let mut found = 0;
    for case in cases {
        let counts = |finding: &ScoredFinding| {
            passes(finding)
                && !matches!(slice, ScoreSlice::By(role) if !finding.roles.contains(&role))
        };
        let pairs =
            one_to_one(case.matches.iter().filter(|(finding, _)| counts(&case.findings[*finding])));
        let is_in = |priority: Option<Priority>| !matches!(slice, ScoreSlice::Of(wanted) if priority != Some(wanted));
        findings += case
            .findings
            .iter()
            .filter(|finding| counts(finding) && is_in(Some(finding.claim.priority)))
            .count();
        right += pairs
            .iter()
            .filter(|(finding, _)| is_in(Some(case.findings[*finding].claim.priority)))
            .count();
        defects += case.defects.iter().filter(|defect| is_in(defect.priority)).count();
        found += pairs.iter().filter(|(_, defect)| is_in(case.defects[*defect].priority)).count();
    }
    let precision = wilson(right as f64, findings as f64);
    let recall = wilson(found as f64, defects as f64);
    QualityScore {
        findings,
        defects,
        precision,
        recall,
        f1: if defects > 0 { f1(right, findings, found, defects) } else { None },
    }
}

/// Keeps at most one match of each finding and each defect, the first.
fn one_to_one<'a>(matches: impl Iterator<Item = &'a (usize, usize)>) -> Vec<(usize, usize)> {
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for &(finding, defect) in matches {
        if pairs.iter().all(|taken| taken.0 != finding && taken.1 != defect) {
            pairs.push((finding, defect));
        }
    }
    pairs
}

/// Matches findings and defects by their place and their words, the most alike first.
pub fn matches_by_wording(
    findings: &[ScoredFinding],
    defects: &[LabelledDefect],
) -> Vec<(usize, usize)> {
    let all = (0..findings.len())
        .flat_map(|finding| (0..defects.len()).map(move |defect| (finding, defect)));
    let mut candidates: Vec<_> = all
        .filter_map(|(finding, defect)| {
            Some((likeness(&findings[finding].claim, &defects[defect])?, finding, defect))
        })
        .collect();
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    candidates.into_iter().map(|(_, finding, defect)| (finding, defect)).collect()
}

fn likeness(claim: &FindingClaim, defect: &LabelledDefect) -> Option<f64> {
    let likeness = defect
        .description
        .as_deref()
        .map(|description| WordStems::of(description).likeness(&claim.words()));
    let is_near = claim.lines().map_or(likeness.is_some(), |(first, last)| {
        first.max(defect.line).saturating_sub(last.min(defect.end_line.unwrap_or(defect.line)))
            <= NEAR_LINES
    });
    Some(likeness.unwrap_or(ALIKE)).filter(|likeness| {
        claim.path() == defect.path.trim_start_matches("./") && is_near && *likeness >= ALIKE
    })
}

/// Wilson's interval, which stays honest for a few cases and at 0 or 1.
fn wilson(hits: f64, tries: f64) -> Option<IntervalEstimate> {
    let value = hits / tries;
    let weight = Z * Z / tries;
    let middle = value + weight / 2.0;
    let reach = Z * (value * (1.0 - value) / tries + weight / tries / 4.0).sqrt();
    (tries > 0.0).then(|| IntervalEstimate {
        value,
        low: ((middle - reach) / (1.0 + weight)).max(0.0),
        high: ((middle + reach) / (1.0 + weight)).min(1.0),
    })
}

/// F1 is `2j / (1 + j)`, where `j` is the share of matches among all findings and defects together,
/// so the interval of that share gives its own.
fn f1(right: usize, findings: usize, found: usize, defects: usize) -> Option<IntervalEstimate> {
    let ratio = |hits: usize, tries: usize| hits as f64 / tries.max(1) as f64;
    let precision = ratio(right, findings);
    let recall = ratio(found, defects);
    let value = if right == 0 || found == 0 {
        0.0
    } else {
        2.0 * precision * recall / (precision + recall)
    };
    let together = (findings + defects) as f64 - (right + found) as f64 / 2.0;
    let share = wilson(value / (2.0 - value) * together, together)?;
    let to_f1 = |share: f64| 2.0 * share / (1.0 + share);
    Some(IntervalEstimate { value, low: to_f1(share.low), high: to_f1(share.high) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(estimate: Option<IntervalEstimate>) -> String {
        estimate.map_or("none".into(), |IntervalEstimate { value, low, high }| {
            format!("{value:.3} {low:.3} {high:.3}")
        })
    }

    #[test]
    fn intervals_are_wilsons() {
        assert_eq!(shown(wilson(8.0, 10.0)), "0.800 0.490 0.943");
        assert_eq!(shown(wilson(0.0, 10.0)), "0.000 0.000 0.278");
        assert_eq!(shown(wilson(0.0, 0.0)), "none");
        assert_eq!(shown(f1(8, 9, 8, 9)), "0.889 0.658 0.971");
    }
}
