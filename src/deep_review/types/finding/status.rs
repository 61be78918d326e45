//! A finding's status. The fields are private, so that only `change` can alter it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, FindingStatus};
use crate::text::Keyword;

/// A finding's status, and who brought it about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingState {
    /// Where the finding stands.
    status: FindingStatus,
    /// Who confirmed the finding: reviewers' roles, and `user`. Empty if nobody did.
    confirmed_by: Vec<String>,
    /// Who dismissed, resolved or answered the finding, and why. Null while it is open.
    closed_because: Option<String>,
}

/// An event that changes a finding's status.
#[derive(Debug, Clone, Copy)]
pub enum StatusChange<'a> {
    /// A confirmation by the named role, or by the user.
    Confirm(&'a str),
    /// Takes back a confirmation that only the finding's own author gave.
    Audit,
    Resolve(&'a str),
    Dismiss(&'a str),
    Answer(&'a str),
}

impl Default for FindingState {
    fn default() -> Self {
        Self { status: FindingStatus::Open, confirmed_by: Vec::new(), closed_because: None }
    }
}

impl FindingState {
    pub fn status(&self) -> FindingStatus {
        self.status
    }

    pub fn confirmed_by(&self) -> &[String] {
        &self.confirmed_by
    }

    pub fn closed_because(&self) -> Option<&str> {
        self.closed_because.as_deref()
    }

    pub fn is_live(&self) -> bool {
        matches!(self.status, FindingStatus::Open | FindingStatus::ConsensusReady)
    }

    /// The change that closes a duplicate in the same way. `None` if this finding is open.
    pub fn closing(&self) -> Option<StatusChange<'_>> {
        let because = self.closed_because().unwrap_or_default();
        match self.status {
            FindingStatus::Open | FindingStatus::ConsensusReady => None,
            FindingStatus::Resolved => Some(StatusChange::Resolve(because)),
            FindingStatus::Dismissed => Some(StatusChange::Dismiss(because)),
            FindingStatus::Answered => Some(StatusChange::Answer(because)),
        }
    }
}

/// Applies `change` to an open finding. A closed finding stays as it was closed.
pub fn change(finding: &mut Finding, change: StatusChange<'_>) {
    let author = finding.role.word();
    let state = &mut finding.state;
    if !state.is_live() {
        return;
    }
    let (closed, because) = match change {
        StatusChange::Resolve(because) => (FindingStatus::Resolved, because),
        StatusChange::Dismiss(because) => (FindingStatus::Dismissed, because),
        StatusChange::Answer(because) => (FindingStatus::Answered, because),
        StatusChange::Confirm(_) | StatusChange::Audit => {
            if let StatusChange::Confirm(who) = change
                && state.confirmed_by.iter().all(|known| known != who)
            {
                state.confirmed_by.push(who.into());
            }
            state.confirmed_by.retain(|who| who != author);
            state.status = if state.confirmed_by.is_empty() {
                FindingStatus::Open
            } else {
                FindingStatus::ConsensusReady
            };
            return;
        }
    };
    state.status = closed;
    state.closed_because = Some(because.into());
}
