//! A finding: what a reviewer claimed, and what became of the claim.

pub mod status;

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trace::FindingTrace;
use crate::config::review::{FindingCategory, ReviewLevel, ReviewSettings};
use crate::diff::{LineRef, LineSpan, Side};
use crate::text::similarity::WordStems;
use crate::text::{Keyword, code};
use crate::trial::Verification;

/// Who confirms a finding by hand. No role has this name.
pub const USER: &str = "user";

/// The most severe comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
pub enum Priority {
    P0,
    P1,
    P2,
    P3,
}
/// What a finding asks of the author.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FindingKind {
    Bug,
    Suggestion,
    Recommendation,
    Question,
    Ticket,
}
/// How much work a fix would be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FixEffort {
    Small,
    Medium,
    Large,
}
/// One of the reviewers of a deep review.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReviewerRole {
    Engineer,
    Qa,
    Architect,
    Security,
    Performance,
    CrossCutting,
}
/// Where a finding stands. It is `answered` when a reply has cleared it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FindingStatus {
    Open,
    ConsensusReady,
    Resolved,
    Dismissed,
    Answered,
}
/// What a reviewer says of another's finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum VoteChoice {
    Confirm,
    Refute,
    Unsure,
}
/// Whether an earlier review had the finding too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FindingRound {
    New,
    StillOpen,
}

/// The fields that a reviewer gives. It can set nothing else.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingClaim {
    pub reasoning: String,
    pub kind: FindingKind,
    pub priority: Priority,
    pub category: FindingCategory,
    pub effort: Option<FixEffort>,
    pub confidence: f64,
    pub path: Option<String>,
    /// `None` for the whole file, like `end_line`.
    pub line: Option<u32>,
    pub end_line: Option<u32>,
    pub side: Side,
    pub evidence: String,
    pub title: String,
    pub body: String,
    pub fix: Option<ProposedFix>,
    pub test: Option<ProposedTest>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProposedFix {
    pub replacement: Option<String>,
    pub diff: Option<String>,
    pub prompt: Option<String>,
    /// The replacement stands for exactly the anchored lines.
    pub exact: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProposedTest {
    pub path: String,
    pub content: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    #[serde(flatten)]
    pub claim: FindingClaim,
    pub fingerprint: String,
    pub role: ReviewerRole,
    pub scope: Option<String>,
    /// Of its scope, or else of the review.
    pub level: ReviewLevel,
    #[serde(flatten)]
    pub standing: status::FindingState,
    pub votes: Vec<PeerVote>,
    pub demoted: Option<String>,
    pub duplicate_of: Option<String>,
    pub round: FindingRound,
    pub verification: Verification,
    /// A fix that broke what worked without it.
    pub withdrawn_fix: Option<ProposedFix>,
    /// The key of its file's cohort.
    pub cohort: Option<String>,
    /// The number of a stacked pull request that has what it says is missing.
    pub supplied_by: Option<u32>,
    /// What it quotes is nowhere in its file.
    pub evidence_is_missing: bool,
    pub trace: FindingTrace,
    pub pinned: bool,
    pub adopted: bool,
    pub published: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeerVote {
    pub role: ReviewerRole,
    pub vote: VoteChoice,
    pub reason: String,
}

impl ReviewerRole {
    /// The choice never depends on the language.
    pub fn at(level: ReviewLevel) -> &'static [Self] {
        match level {
            ReviewLevel::Light => &[Self::Engineer],
            ReviewLevel::Balanced => &[Self::Engineer, Self::Qa, Self::Architect],
            ReviewLevel::Thorough => {
                &[Self::Engineer, Self::Qa, Self::Architect, Self::Security, Self::Performance]
            }
        }
    }
}

impl FindingStatus {
    /// A resolved finding is `open` to a reviewer, who should file it again if it is still there.
    pub fn for_reviewers(self) -> Self {
        if matches!(self, Self::Dismissed | Self::Answered) { self } else { Self::Open }
    }
}

impl Priority {
    pub fn distance(self, other: Self) -> u8 {
        (self as u8).abs_diff(other as u8)
    }
}

impl FindingClaim {
    pub fn path(&self) -> &str {
        self.path.as_deref().unwrap_or_default()
    }

    /// First and last.
    pub fn lines(&self) -> Option<(u32, u32)> {
        self.line.map(|line| (line, self.end_line.unwrap_or(line)))
    }

    pub fn span(&self) -> Option<LineSpan> {
        let point = |line| LineRef { side: self.side, line };
        self.lines().map(|(first, last)| LineSpan { start: Some(point(first)), end: point(last) })
    }

    /// How many lines lie from the end of one to the start of the other: 0 if they overlap.
    /// `None` unless both are on lines of one side of one file.
    pub fn lines_apart(&self, other: &Self) -> Option<u32> {
        let (ours, theirs) = (self.lines()?, other.lines()?);
        (self.path == other.path && self.side == other.side)
            .then(|| ours.0.max(theirs.0).saturating_sub(ours.1.min(theirs.1)))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.lines_apart(other) == Some(0)
    }

    pub fn wording(&self) -> String {
        format!("{}. {}", self.title.trim_end_matches('.'), self.body)
    }

    /// Without its quote, which any other finding on that code could repeat too.
    pub fn words(&self) -> WordStems {
        match self.evidence.trim() {
            quote if quote.contains(' ') => WordStems::of(&self.wording().replace(quote, " ")),
            _ => WordStems::of(&self.wording()),
        }
    }

    /// Whether each title names something in the code that the other finding never mentions, as with
    /// "`total` is not checked" and "`count` is not checked".
    pub fn blames_another_name_than(&self, other: &Self) -> bool {
        let names =
            |text: &str| -> HashSet<String> { code::names(text).map(str::to_lowercase).collect() };
        let has_one_of_its_own = |ours: &Self, theirs: &Self| {
            // What a line assigns to is the result of any defect on it.
            let operands =
                ours.evidence.split_once(" = ").map_or(&*ours.evidence, |(_, right)| right);
            let mentioned = names(&theirs.wording().replace(theirs.evidence.trim(), " "));
            names(&ours.title)
                .intersection(&names(operands))
                .any(|name| name.len() > 3 && !mentioned.contains(name))
        };
        has_one_of_its_own(self, other) && has_one_of_its_own(other, self)
    }

    /// Whether the two say the same in their words. Where they are is for the caller to compare.
    pub fn is_same_defect_as(&self, other: &Self) -> bool {
        self.title.eq_ignore_ascii_case(&other.title) || self.words().says_the_same(&other.words())
    }

    /// The exact new text of its lines, if it has one.
    pub fn replacement(&self) -> Option<&str> {
        self.fix.as_ref().filter(|fix| fix.exact)?.replacement.as_deref()
    }
}

impl Finding {
    /// Open or confirmed, and neither another's duplicate nor supplied by a stacked pull request.
    pub fn counts(&self) -> bool {
        self.standing.is_live() && self.duplicate_of.is_none() && self.supplied_by.is_none()
    }

    /// Neither a reply nor the catalogue can set such a finding aside, nor one that stands for it.
    pub fn is_protected(&self, settings: &ReviewSettings) -> bool {
        let merged = self.trace.merged.iter().map(|duplicate| &duplicate.category);
        self.claim.priority == Priority::P0
            || merged.chain([&self.claim.category]).any(|category| {
                matches!(category, FindingCategory::Security | FindingCategory::Secrets)
                    || settings.protected.contains(category)
            })
    }

    pub fn is_confirmed(&self) -> bool {
        self.standing.status() == FindingStatus::ConsensusReady
            && self.standing.confirmed_by().iter().any(|who| who != self.role.word())
    }

    /// A P0 or a P1 does so even if it is demoted.
    pub fn bears_on_the_verdict(&self) -> bool {
        self.counts() && (self.demoted.is_none() || self.claim.priority <= Priority::P1)
    }

    /// The first reason stands.
    pub fn demote(&mut self, reason: impl Into<String>) {
        self.demoted.get_or_insert_with(|| reason.into());
    }

    /// At `thorough` a demoted finding stays in place.
    pub fn is_folded(&self) -> bool {
        self.demoted.is_some() && self.level != ReviewLevel::Thorough
    }
}

/// Most severe first, then the most confident, then as they were filed.
pub fn sort(findings: &mut [Finding]) {
    findings.sort_by(|Finding { claim: a, .. }, Finding { claim: b, .. }| {
        a.priority.cmp(&b.priority).then(b.confidence.total_cmp(&a.confidence))
    });
}
