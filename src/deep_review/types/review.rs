//! What one run leaves behind. It is stored as it is, and never changed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::axes::AxisResults;
use super::finding::Finding;
use super::risk::RiskScore;
use super::usage::{CallTranscript, ReviewUsage};
use crate::code_graph::Cohort;
use crate::config::review::ReviewLevel;
use crate::pull::Comment;
use crate::text;

const SHED_BODY_CHARS: usize = 300;
const SHED_FINDINGS: usize = 40;

/// The result of one run of the deep review.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewResult {
    /// The head commit that was reviewed.
    pub head_sha: String,
    /// The level at which the review ran.
    pub level: ReviewLevel,
    /// How much could go wrong with the pull request.
    pub risk: RiskScore,
    /// The size of the reviewed diff.
    pub size: DiffSize,
    #[serde(flatten)]
    pub overview: ReviewOverview,
    /// The findings, most severe first. Closed, folded and duplicate ones are included.
    pub findings: Vec<Finding>,
    /// The groups of changed files that are read together. The one that most depends on comes
    /// first.
    pub cohorts: Vec<Cohort>,
    /// The result of each axis, by name. An axis with nothing to look at is absent.
    // A stored result has only the measured axes. `current_axes` adds the others.
    pub axes: AxisResults,
    /// Whether the security reviewer took part, in this round or in one that it builds on.
    #[schemars(skip)]
    pub security_was_read: bool,
    /// What was not read or not checked. Empty if nothing was left out.
    pub coverage: Vec<CoverageGap>,
    /// Sentences about limits on the review that left no code unread. May be empty.
    pub notes: Vec<String>,
    /// Each conversation with a model.
    pub streams: Vec<CallTranscript>,
    /// What the review cost.
    pub usage: ReviewUsage,
    /// Which model was asked and how, as in the other features' reports. Its `note` is set if a
    /// reviewer failed.
    pub model: Value,
    #[schemars(skip)]
    pub history: ReviewHistory,
}

/// The size of a diff.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DiffSize {
    /// The number of changed files.
    pub files: usize,
    /// The number of added lines.
    pub additions: usize,
    /// The number of deleted lines.
    pub deletions: usize,
}

/// Something that was not read, or not checked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CoverageGap {
    /// The files concerned. Empty if the gap is not about particular files.
    pub paths: Vec<String>,
    /// Why it was not read or not checked.
    pub why: String,
    /// True if the gap keeps the verdict from `ship`.
    pub holds: bool,
}

/// What ties a review to the one before it and the one after.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewHistory {
    /// A digest of the settings and the repository's rules.
    pub terms: String,
    /// The commit that the diff began at. It is empty in a review of crs 0.1.0.
    #[serde(default)]
    pub base_sha: String,
    /// The merge base that the axes were measured against. `None` if that is not known.
    #[serde(default)]
    pub measured_against: Option<String>,
    /// Whether an earlier review measured the same head against another merge base.
    #[serde(default)]
    pub is_retargeted: bool,
    /// A digest of each file's changes, by path.
    pub files: BTreeMap<String, String>,
    /// The head of the review before.
    pub since: Option<String>,
    /// The number of rounds since the last full review. It is 0 for a full review.
    pub increments: u32,
    /// Findings whose code has changed and been read again, newest first.
    pub fixed: Vec<Finding>,
    /// How many of `fixed` this round added.
    pub newly_fixed: usize,
    /// The rulings on the author's rebuttals at this head.
    pub rulings: Vec<RebuttalRuling>,
}

/// What the lead reviewer wrote about the pull request as a whole.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewOverview {
    /// The lead's summary of the pull request. Empty if the lead failed.
    pub summary: String,
    /// The lead's walk through the changes. Empty if the lead failed.
    pub walkthrough: String,
    /// Up to three things that the lead found well done. Empty if the lead failed.
    pub strengths: Vec<String>,
}

/// A model's ruling on a reply in which the author disputes a finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RebuttalRuling {
    pub fingerprint: String,
    /// A digest of the reply, so that an edit needs a new ruling.
    pub reply: String,
    pub accepted: bool,
    pub reason: String,
}

impl RebuttalRuling {
    /// What [`Self::reply`] holds for this comment.
    pub fn digest_of(reply: &Comment) -> String {
        text::digest(&reply.body, 16)
    }

    pub fn is_on(&self, finding: &Finding, reply: &Comment) -> bool {
        self.fingerprint == finding.fingerprint && self.reply == Self::digest_of(reply)
    }
}

impl CoverageGap {
    pub fn holding(paths: Vec<String>, why: impl Into<String>) -> Self {
        Self { paths, why: why.into(), holds: true }
    }

    pub fn harmless(paths: Vec<String>, why: impl Into<String>) -> Self {
        Self { paths, why: why.into(), holds: false }
    }
}

impl ReviewResult {
    /// Makes the review smaller without changing its verdict, or what a later review makes of it.
    pub fn shed_detail(&mut self) {
        self.overview.walkthrough.clear();
        for cohort in &mut self.cohorts {
            cohort.calls.clear();
            cohort.reach.clear();
        }
        self.findings.retain(|finding| finding.duplicate_of.is_none());
        for finding in self.findings.iter_mut().chain(&mut self.history.fixed) {
            let claim = &mut finding.claim;
            claim.body = text::excerpt(
                if claim.body.is_empty() { &claim.reasoning } else { &claim.body },
                SHED_BODY_CHARS,
            );
            claim.reasoning.clear();
            claim.test = None;
            finding.withdrawn_fix = None;
            for vote in &mut finding.votes {
                vote.reason.clear();
            }
        }
    }

    /// Leaves only what the next review's list of earlier findings needs.
    pub fn shed_findings(&mut self) {
        self.findings.truncate(SHED_FINDINGS);
        for finding in &mut self.findings {
            finding.claim.fix = None;
        }
        self.cohorts.clear();
        self.axes.clear();
        self.history.files.clear();
        self.history.fixed.clear();
        self.coverage =
            vec![CoverageGap::holding(Vec::new(), "Only a part of this review could be kept.")];
    }

    /// Records the merge base of the axes, and whether it has changed under this head.
    pub fn note_merge_base(&mut self, merge_base: Option<String>, earlier: Option<&Self>) {
        let of_this_head = earlier.filter(|earlier| earlier.head_sha == self.head_sha);
        let before = of_this_head.and_then(|earlier| earlier.history.measured_against.clone());
        let has_changed = merge_base.is_some() && before.is_some() && merge_base != before;
        self.history.is_retargeted =
            has_changed || of_this_head.is_some_and(|earlier| earlier.history.is_retargeted);
        self.history.measured_against = merge_base.or(before);
    }

    /// The commits that accepting a failed axis has to name. After a change of base the head is not
    /// enough, since it may now break what nobody has seen or accepted.
    pub fn commits_to_accept(&self) -> Vec<&str> {
        let base = self.history.measured_against.as_deref().filter(|_| self.history.is_retargeted);
        base.into_iter().chain([self.head_sha.as_str()]).collect()
    }

    pub fn is_complete(&self) -> bool {
        !self.coverage.iter().any(|gap| gap.holds)
    }
}
