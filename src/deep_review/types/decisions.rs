//! What people have decided about a pull request's findings. It is kept by fingerprint, apart from
//! any one review, and applied whenever a report is read.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finding::{Finding, Priority};
use crate::config::review::AxisName;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewDecisions {
    pub findings: BTreeMap<String, FindingDecision>,
    /// The head whose review the user closed without publishing.
    pub closed: Option<String>,
    /// Failing axes, each with the head for which the user accepted it.
    pub accepted_axes: BTreeMap<AxisName, String>,
    /// Findings that a stacked pull request answers, each with its number. A CI job finds them anew.
    pub supplied: BTreeMap<String, u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FindingDecision {
    pub confirmed: bool,
    pub word: Option<FindingOverride>,
    /// When `word` was last set or taken back. An older order in a comment does not outrank it.
    pub at: Timestamp,
    /// The priority of the finding that the user dismissed. A graver claim is not dismissed with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dismissed_as: Option<Priority>,
    /// The head at which the finding that was resolved had been filed.
    pub resolved: Option<String>,
    /// The draft that it became.
    pub draft: Option<String>,
}

/// The later of the two holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingOverride {
    /// With who said so, and why.
    Dismissed(String),
    Pinned,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FindingAction {
    Confirm,
    Dismiss,
    Resolve,
    Pin,
    Reopen,
    Adopt,
}

/// `/dismiss` or `/undismiss`, from a maintainer.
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

    /// `detail` is the user's reason, or for `adopt` the draft's id.
    pub fn record(
        &mut self,
        finding: &Finding,
        action: FindingAction,
        detail: &str,
        now: Timestamp,
    ) {
        let decision = self.findings.entry(finding.fingerprint.clone()).or_default();
        // GitHub's clock may be ahead of ours, and this comes after every order that was obeyed.
        let at = now.max(decision.at);
        match action {
            FindingAction::Confirm => {
                decision.word.take_if(|word| *word != FindingOverride::Pinned);
                (decision.confirmed, decision.resolved, decision.at) = (true, None, at);
            }
            FindingAction::Dismiss => {
                decision.word = Some(FindingOverride::dismissed("you", detail));
                decision.dismissed_as = Some(finding.claim.priority);
                decision.at = at;
            }
            FindingAction::Pin => {
                (decision.word, decision.resolved, decision.at) =
                    (Some(FindingOverride::Pinned), None, at)
            }
            FindingAction::Resolve => decision.resolved = Some(finding.trace.filed_at.clone()),
            FindingAction::Reopen => {
                *decision = FindingDecision { at, ..FindingDecision::default() }
            }
            FindingAction::Adopt => decision.draft = Some(detail.into()),
        }
    }

    /// Takes in another CI job's. Of two on one finding the later holds.
    pub fn merge(&mut self, other: Self) {
        for (fingerprint, theirs) in other.findings {
            match self.findings.get_mut(&fingerprint) {
                // Both have it from the same order, and the other job knew what that was about.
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

    /// Once it is recorded, an order outlives its comment.
    pub fn apply_commands(&mut self, orders: &[SlashCommand]) {
        for order in orders {
            let decision = self.findings.entry(order.fingerprint.clone()).or_default();
            // Within one second, GitHub's order of comments is all that there is to go by.
            let changes_a_word = decision.word.as_ref().is_some_and(|word| *word != order.word);
            if order.at > decision.at || order.at == decision.at && changes_a_word {
                decision.word = Some(order.word.clone());
                decision.dismissed_as = None;
                decision.at = order.at;
            }
        }
    }

    /// Ties each dismissal that came by an order to the priority with which its finding was `shown`.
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

impl FindingOverride {
    pub fn dismissed(by: &str, reason: &str) -> Self {
        Self::Dismissed(match crate::text::excerpt(reason, 300) {
            reason if reason.is_empty() => format!("Dismissed by {by}"),
            reason => format!("Dismissed by {by}: {reason}"),
        })
    }
}
