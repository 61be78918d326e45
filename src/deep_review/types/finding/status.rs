//! A finding's status. Its fields are private, so that `change` is the only way to another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, FindingStatus};
use crate::text::Keyword;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingState {
    status: FindingStatus,
    confirmed_by: Vec<String>,
    /// Who closed it, and why.
    closed_because: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub enum StatusChange<'a> {
    /// By a role or the user.
    Confirm(&'a str),
    /// Takes back a confirmation that only its own author gave.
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

    /// The change that gives a duplicate this standing too.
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

/// A closed finding stays as it was closed.
pub fn change(finding: &mut Finding, change: StatusChange<'_>) {
    let (author, standing) = (finding.role.word(), &mut finding.standing);
    if !standing.is_live() {
        return;
    }
    let (closed, because) = match change {
        StatusChange::Resolve(because) => (FindingStatus::Resolved, because),
        StatusChange::Dismiss(because) => (FindingStatus::Dismissed, because),
        StatusChange::Answer(because) => (FindingStatus::Answered, because),
        StatusChange::Confirm(_) | StatusChange::Audit => {
            if let StatusChange::Confirm(who) = change
                && standing.confirmed_by.iter().all(|known| known != who)
            {
                standing.confirmed_by.push(who.into());
            }
            standing.confirmed_by.retain(|who| who != author);
            standing.status = if standing.confirmed_by.is_empty() {
                FindingStatus::Open
            } else {
                FindingStatus::ConsensusReady
            };
            return;
        }
    };
    (standing.status, standing.closed_because) = (closed, Some(because.into()));
}
