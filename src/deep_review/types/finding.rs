//! A finding: what a reviewer claimed, and what became of the claim.

pub mod demotion;
mod sameness;
pub mod status;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trace::FindingTrace;
use crate::config::review::{FindingCategory, ReviewLevel, ReviewSettings};
use crate::diff::{LineRef, LineSpan, Side};
use crate::text::Keyword;
use crate::verify::{FixEdit, NewTest, Verification, VerificationStatus};

/// The name under which the user confirms a finding. No role has this name.
pub const USER: &str = "user";

/// The confidence that a finding needs to be shown, and that a P0 needs to block.
pub const SURE: f64 = 0.70;

/// How severe a finding is. `P0` must not merge, `P1` probably fails in real use, `P2` harms
/// someone in a case that can be named, and `P3` is minor.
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
/// Where a finding stands. It is `consensus-ready` once another reviewer or the user has confirmed
/// it, and `answered` when a reply has cleared it.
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

/// The fields of a finding that a reviewer gives. A reviewer can set nothing else.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingClaim {
    /// How the reviewer traced the problem. May be empty.
    pub reasoning: String,
    /// What the finding asks of the author.
    pub kind: FindingKind,
    /// How severe the finding is.
    pub priority: Priority,
    /// What sort of problem it is.
    pub category: FindingCategory,
    /// How much work a fix would be, or null if the reviewer did not say.
    pub effort: Option<FixEffort>,
    /// The reviewer's estimate of the chance that the claim is true, from 0 to 1.
    pub confidence: f64,
    /// The file that the finding is about, or null if it names none.
    pub path: Option<String>,
    /// The finding's first line, or null if it is on no line, as when it is about the whole file.
    pub line: Option<u32>,
    /// The finding's last line. Null when `line` is.
    pub end_line: Option<u32>,
    /// The side of the diff in which the lines are counted.
    pub side: Side,
    /// The code that the reviewer quotes. May be empty.
    pub evidence: String,
    /// What goes wrong, in one line.
    pub title: String,
    /// A sentence or two for the author, on when it happens and what follows. May be empty.
    pub body: String,
    /// The proposed fix, or null if there is none or it was withdrawn.
    pub fix: Option<ProposedFix>,
    /// A new test that is meant to show the problem, or null.
    pub test: Option<ProposedTest>,
}

/// A reviewer's fix for a finding, as new lines, a diff or instructions.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProposedFix {
    /// The new text of the lines from `line` to `end_line`, or null.
    pub replacement: Option<String>,
    /// A unified diff for a wider fix, or null.
    pub diff: Option<String>,
    /// Instructions for the fix in words, or null.
    pub prompt: Option<String>,
    /// True if `replacement` stands for exactly the finding's lines, and can be applied as it is.
    pub exact: bool,
}

/// A new test file that should fail on the reviewed code and pass with the fix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProposedTest {
    /// The file's path in the repository.
    pub path: String,
    /// The file's whole text.
    pub content: String,
}

/// A problem that a reviewer filed, and what became of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    #[serde(flatten)]
    pub claim: FindingClaim,
    /// The finding's id.
    pub fingerprint: String,
    /// The reviewer who filed the finding.
    pub role: ReviewerRole,
    /// The name of the scope that the finding's file is in, or null.
    pub scope: Option<String>,
    /// The level of the finding's scope, or else of the review.
    #[schemars(skip)]
    pub level: ReviewLevel,
    #[serde(flatten)]
    pub state: status::FindingState,
    /// The other reviewers' votes on the finding. Empty if none voted.
    pub votes: Vec<PeerVote>,
    /// Why the finding is folded, or null.
    pub demoted: Option<String>,
    /// The fingerprint of the finding that this one merged into, or null.
    pub duplicate_of: Option<String>,
    /// `new`, or `still-open` if an earlier review had the finding too.
    pub round: FindingRound,
    /// What came of trying the finding's fix and test.
    pub verification: Verification,
    /// A fix that failed its trial by breaking what worked without it, or null.
    pub withdrawn_fix: Option<ProposedFix>,
    /// The key of the cohort that the finding's file is in, or null.
    pub cohort: Option<String>,
    /// In CI, the number of a stacked pull request that has what the finding says is missing.
    /// Otherwise null.
    pub supplied_by: Option<u32>,
    /// Whether the quoted code is nowhere in the finding's file.
    #[schemars(skip)]
    pub evidence_is_missing: bool,
    #[schemars(skip)]
    pub trace: FindingTrace,
    /// The test that proved the finding in an earlier review, if it has been filed again since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub earlier_proof: Option<ProposedTest>,
    /// True if the finding is pinned, so that no reply can clear it.
    pub pinned: bool,
    /// True if the user has made a draft of the finding.
    pub adopted: bool,
    /// True if the finding is on GitHub.
    pub published: bool,
    /// True if `title` or `body` is the user's own wording.
    #[serde(default)]
    pub edited: bool,
    /// The findings at other places that have the same cause, and that this one stands for.
    #[serde(default)]
    pub also_at: Vec<OtherPlace>,
}

/// Another place at which a finding's cause shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OtherPlace {
    /// The file, or null if none is named.
    pub path: Option<String>,
    /// The first line, or null.
    pub line: Option<u32>,
    /// What goes wrong there, in one line.
    pub title: String,
    /// A sentence or two for the author. May be empty.
    pub body: String,
    /// True if it is confirmed and sure enough to be published with the finding.
    pub is_publishable: bool,
}

/// One reviewer's vote on another's finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeerVote {
    /// The reviewer who voted.
    pub role: ReviewerRole,
    /// The vote.
    pub vote: VoteChoice,
    /// The reviewer's reason. May be empty.
    pub reason: String,
}

impl ReviewerRole {
    /// The roles that review at `level`. The choice never depends on the language.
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

    /// The first and the last line of the claim.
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
        let ours = self.lines()?;
        let theirs = other.lines()?;
        (self.path == other.path && self.side == other.side)
            .then(|| ours.0.max(theirs.0).saturating_sub(ours.1.min(theirs.1)))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.lines_apart(other) == Some(0)
    }

    pub fn wording(&self) -> String {
        format!("{}. {}", self.title.trim_end_matches('.'), self.body)
    }

    /// The exact new text of the claim's lines, if its fix has one.
    pub fn replacement(&self) -> Option<&str> {
        self.fix.as_ref().filter(|fix| fix.exact)?.replacement.as_deref()
    }

    /// The fix, if it is one that can be applied.
    pub fn edit(&self) -> Option<FixEdit> {
        let on_lines = self.lines().zip(self.replacement()).map(|((first, last), replacement)| {
            FixEdit::Lines {
                path: self.path().into(),
                first,
                last,
                replacement: replacement.into(),
            }
        });
        on_lines.or_else(|| self.fix.as_ref()?.diff.clone().map(FixEdit::Patch))
    }
}

impl Finding {
    /// Whether the finding counts and is not demoted, and has been neither published nor adopted.
    pub fn is_unsent(&self) -> bool {
        self.counts() && self.demoted.is_none() && !self.published && !self.adopted
    }

    /// The test that failed without the finding's fix and passed with it, if there is one.
    pub fn proving_test(&self) -> Option<NewTest> {
        let is_proven = self.verification.status == VerificationStatus::Proven;
        let own = if is_proven { self.claim.test.as_ref() } else { None };
        let test = self.earlier_proof.as_ref().or(own)?;
        Some(NewTest { path: test.path.clone(), content: test.content.clone() })
    }

    /// Whether the finding is open or confirmed, and is neither a duplicate nor supplied by a
    /// stacked pull request.
    pub fn counts(&self) -> bool {
        self.state.is_live() && self.duplicate_of.is_none() && self.supplied_by.is_none()
    }

    /// Whether neither a reply nor learned feedback may set this finding aside. A finding is also
    /// protected by the category of a duplicate that was merged into it.
    pub fn is_protected(&self, settings: &ReviewSettings) -> bool {
        let merged = self.trace.merged.iter().map(|duplicate| &duplicate.category);
        self.claim.priority == Priority::P0
            || merged.chain([&self.claim.category]).any(|category| {
                matches!(category, FindingCategory::Security | FindingCategory::Secrets)
                    || settings.protected.contains(category)
            })
    }

    pub fn is_confirmed(&self) -> bool {
        self.state.status() == FindingStatus::ConsensusReady
            && self.state.confirmed_by().iter().any(|who| who != self.role.word())
    }

    /// Whether the finding counts and is not demoted. A P0 or a P1 bears on the verdict even if it
    /// is demoted.
    pub fn bears_on_the_verdict(&self) -> bool {
        self.counts() && (self.demoted.is_none() || self.claim.priority <= Priority::P1)
    }

    /// Demotes the finding. If it is demoted already, the first reason is kept.
    pub fn demote(&mut self, reason: impl Into<String>) {
        self.demoted.get_or_insert_with(|| reason.into());
    }

    /// Whether the report folds the finding. At `thorough` a demoted finding stays in place.
    pub fn is_folded(&self) -> bool {
        self.demoted.is_some() && self.level != ReviewLevel::Thorough
    }
}

/// Sorts the most severe first, then the most confident, then as they were filed.
pub fn sort(findings: &mut [Finding]) {
    findings.sort_by(|a, b| {
        let by_priority = a.claim.priority.cmp(&b.claim.priority);
        let by_confidence = b.claim.confidence.total_cmp(&a.claim.confidence);
        by_priority
            .then(by_confidence)
            .then(a.duplicate_of.is_some().cmp(&b.duplicate_of.is_some()))
    });
}
