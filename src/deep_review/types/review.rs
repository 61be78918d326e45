//! What one run leaves behind. It is stored as it is, and never changed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::axes::AxisResults;
use super::finding::Finding;
use super::risk::RiskScore;
use super::usage::{CallTranscript, ReviewUsage};
use crate::config::review::ReviewLevel;
use crate::graph::Cohort;
use crate::pull::Comment;
use crate::text;

const SHED_BODY_CHARS: usize = 300;
const SHED_FINDINGS: usize = 40;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewResult {
    pub head_sha: String,
    pub level: ReviewLevel,
    pub risk: RiskScore,
    pub size: DiffSize,
    #[serde(flatten)]
    pub overview: ReviewOverview,
    pub findings: Vec<Finding>,
    pub cohorts: Vec<Cohort>,
    /// As stored, only those that were measured.
    pub axes: AxisResults,
    /// The security reviewer took part, in this round or in one that it builds on.
    pub security_was_read: bool,
    pub coverage: Vec<CoverageGap>,
    /// How the review was limited in ways that left no code unread.
    pub notes: Vec<String>,
    pub streams: Vec<CallTranscript>,
    pub usage: ReviewUsage,
    pub model: Value,
    pub history: ReviewHistory,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DiffSize {
    pub files: usize,
    pub additions: usize,
    pub deletions: usize,
}

/// Something that was not read, or not checked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CoverageGap {
    pub paths: Vec<String>,
    pub why: String,
    /// It keeps the verdict from `ship`.
    pub holds: bool,
}

/// What ties a review to the one before it and the one after.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewHistory {
    /// A digest of the settings and the repository's rules.
    pub terms: String,
    /// A digest of each file's changes, by path.
    pub files: BTreeMap<String, String>,
    /// The head of the review before.
    pub since: Option<String>,
    /// Rounds since the last full review. 0 if this is one.
    pub increments: u32,
    /// Findings whose code has changed and been read again, newest first.
    pub fixed: Vec<Finding>,
    /// How many of those this round added.
    pub newly_fixed: usize,
    /// On the author's rebuttals, at this head.
    pub rulings: Vec<RebuttalRuling>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewOverview {
    pub summary: String,
    pub walkthrough: String,
    pub strengths: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RebuttalRuling {
    pub fingerprint: String,
    /// A digest of the reply, so that an edit needs a new ruling.
    pub reply: String,
    pub accepted: bool,
    pub reason: String,
}

impl RebuttalRuling {
    pub fn is_on(&self, finding: &Finding, reply: &Comment) -> bool {
        self.fingerprint == finding.fingerprint && self.reply == text::digest(&reply.body, 16)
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
    /// Makes it smaller without changing its verdict, or what a later review makes of it.
    pub fn shed_detail(&mut self) {
        self.overview.walkthrough.clear();
        self.cohorts
            .iter_mut()
            .for_each(|cohort| (cohort.calls, cohort.reach) = Default::default());
        self.findings.retain(|finding| finding.duplicate_of.is_none());
        for finding in self.findings.iter_mut().chain(&mut self.history.fixed) {
            let claim = &mut finding.claim;
            claim.body = text::excerpt(
                if claim.body.is_empty() { &claim.reasoning } else { &claim.body },
                SHED_BODY_CHARS,
            );
            (claim.reasoning, claim.test, finding.withdrawn_fix) = Default::default();
            finding.votes.iter_mut().for_each(|vote| vote.reason.clear());
        }
    }

    /// Leaves only what the next review's list of earlier findings needs.
    pub fn shed_findings(&mut self) {
        self.findings.truncate(SHED_FINDINGS);
        self.findings.iter_mut().for_each(|finding| finding.claim.fix = None);
        (self.cohorts, self.axes, self.history.files, self.history.fixed) = Default::default();
        self.coverage =
            vec![CoverageGap::holding(Vec::new(), "Only a part of this review could be kept.")];
    }

    pub fn is_complete(&self) -> bool {
        !self.coverage.iter().any(|gap| gap.holds)
    }
}
