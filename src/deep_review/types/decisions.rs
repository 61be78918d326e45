//! What people have decided about a pull request's findings. It is kept by fingerprint, apart from
//! any one review, and applied whenever a report is read.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finding::{Finding, Priority};
use crate::config::review::AxisName;

/// Everything that people have decided about one pull request's reviews.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewDecisions {
    pub findings: BTreeMap<String, FindingDecision>,
    /// The head whose review the user closed without publishing.
    pub closed: Option<String>,
    /// The failing axes that the user accepted, each with the commits for which they did, joined by `..`.
    pub accepted_axes: BTreeMap<AxisName, String>,
    /// The number of the stacked pull request that answers each finding, by fingerprint. Every CI
    /// job works these out again.
    pub supplied: BTreeMap<String, u32>,
}

/// What people have decided about one finding.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FindingDecision {
    pub confirmed: bool,
    pub word: Option<FindingOverride>,
    /// When `word` was last set or taken back. An older slash command does not override it.
    pub at: Timestamp,
    /// The priority of the finding that the user dismissed. A graver claim is not dismissed with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dismissed_as: Option<Priority>,
    /// The head at which the finding had been filed, if the user resolved it.
    pub resolved: Option<String>,
    /// The id of the draft that was made by adopting the finding.
    pub draft: Option<String>,
    /// The user's own wording of the finding.
    #[serde(skip_serializing_if = "FindingEdit::is_empty")]
    pub edit: FindingEdit,
}

/// The texts that the user has put in place of a reviewer's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FindingEdit {
    pub title: Option<String>,
    pub body: Option<String>,
}

/// A person's dismissal or pinning of a finding. Whichever came later holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingOverride {
    /// The text says who dismissed the finding, and why.
    Dismissed(String),
    Pinned,
}

/// What the user does with a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FindingAction {
    /// Makes the finding `consensus-ready`, as another reviewer's vote would.
    Confirm,
    /// Says that the finding is wrong or unwanted. That outlasts a push and a new wording.
    Dismiss,
    /// Says that the finding is dealt with. It opens again if a review of a later head files it.
    Resolve,
    /// Keeps the finding open whatever anyone replies, until it is dismissed.
    Pin,
    /// Takes back `confirm`, `dismiss`, `resolve`, `pin` and `adopt`.
    Reopen,
    /// Makes a draft of the finding, and keeps the finding out of `PublishReview`. Asked again, it
    /// gives the same draft.
    Adopt,
    /// Puts `Title` and `Body` in place of the reviewer's, in the report and in what is published.
    /// An empty one brings the reviewer's back.
    Edit,
}

/// A maintainer's `/dismiss` or `/undismiss` in a comment.
#[derive(Debug, Clone, PartialEq)]
pub struct SlashCommand {
    pub fingerprint: String,
    pub word: FindingOverride,
    pub at: Timestamp,
}

impl ReviewDecisions {
    pub fn on(&self, fingerprint: &str) -> FindingDecision {
        self.findings.get(fingerprint).cloned().unwrap_or_default()
    }

    /// Records the user's action. `detail` is their reason, or for `adopt` the draft's id.
    pub fn record(
        &mut self,
        finding: &Finding,
        action: FindingAction,
        detail: &str,
        now: Timestamp,
    ) {
        let decision = self.findings.entry(finding.fingerprint.clone()).or_default();
        // GitHub's clock may be ahead of ours, and this action must come after every slash command
        // that was applied.
        let at = now.max(decision.at);
        match action {
            FindingAction::Confirm => {
                decision.word.take_if(|word| *word != FindingOverride::Pinned);
                decision.confirmed = true;
                decision.resolved = None;
                decision.at = at;
            }
            FindingAction::Dismiss => {
                decision.word = Some(FindingOverride::dismissed("you", detail));
                decision.dismissed_as = Some(finding.claim.priority);
                decision.at = at;
            }
            FindingAction::Pin => {
                decision.word = Some(FindingOverride::Pinned);
                decision.resolved = None;
                decision.at = at;
            }
            FindingAction::Resolve => decision.resolved = Some(finding.trace.filed_at.clone()),
            FindingAction::Reopen => {
                // What the user has typed is no decision, and must not be lost with them.
                let edit = std::mem::take(&mut decision.edit);
                *decision = FindingDecision { at, edit, ..FindingDecision::default() }
            }
            FindingAction::Adopt => decision.draft = Some(detail.into()),
            FindingAction::Edit => {}
        }
    }

    /// Records the texts that `edit` has. An empty one takes the user's earlier text back.
    pub fn record_edit(&mut self, fingerprint: &str, edit: FindingEdit) {
        let kept = &mut self.findings.entry(fingerprint.into()).or_default().edit;
        for (text, new) in [(&mut kept.title, edit.title), (&mut kept.body, edit.body)] {
            if let Some(new) = new {
                *text = Some(new).filter(|new| !new.trim().is_empty());
            }
        }
    }

    /// Merges another CI job's decisions into these. Of two on one finding, the later holds.
    pub fn merge(&mut self, other: Self) {
        for (fingerprint, theirs) in other.findings {
            match self.findings.get_mut(&fingerprint) {
                // Both come from the same slash command, and the other job may know the priority
                // that it dismissed.
                Some(ours) if ours.at == theirs.at => {
                    ours.dismissed_as = ours.dismissed_as.or(theirs.dismissed_as);
                }
                Some(ours) if ours.at > theirs.at => {}
                _ => {
                    self.findings.insert(fingerprint, theirs);
                }
            }
        }
    }

    /// Records slash commands as decisions, so that they outlive their comments.
    pub fn apply_commands(&mut self, commands: &[SlashCommand]) {
        for command in commands {
            let decision = self.findings.entry(command.fingerprint.clone()).or_default();
            // Within one second, GitHub's order of comments is all that there is to go by.
            let changes_an_override =
                decision.word.as_ref().is_some_and(|word| *word != command.word);
            if command.at > decision.at || command.at == decision.at && changes_an_override {
                decision.word = Some(command.word.clone());
                decision.dismissed_as = None;
                decision.at = command.at;
            }
        }
    }

    /// Ties each dismissal by a slash command to the priority that its finding has in `shown`.
    pub fn limit_dismissals_to(&mut self, shown: &[Finding]) {
        for finding in shown.iter().filter(|finding| finding.duplicate_of.is_none()) {
            if let Some(decision) = self.findings.get_mut(&finding.fingerprint)
                && matches!(decision.word, Some(FindingOverride::Dismissed(_)))
            {
                decision.dismissed_as.get_or_insert(finding.claim.priority);
            }
        }
    }
}

impl FindingEdit {
    pub fn is_empty(&self) -> bool {
        self.title.is_none() && self.body.is_none()
    }

    pub fn apply_to(self, finding: &mut Finding) {
        finding.edited = !self.is_empty();
        if let Some(title) = self.title {
            finding.claim.title = title;
        }
        if let Some(body) = self.body {
            finding.claim.body = body;
        }
    }
}

impl FindingOverride {
    pub fn dismissed(by: &str, reason: &str) -> Self {
        Self::Dismissed(match crate::text::excerpt(reason, 300) {
            reason if reason.is_empty() => format!("Dismissed by {by}"),
            reason => format!("Dismissed by {by}: {reason}"),
        })
    }
}
