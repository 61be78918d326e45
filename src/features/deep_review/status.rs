//! A finding's status. Its fields are private, so that `change` is the only way to another.

use serde::{Deserialize, Serialize};

use super::finding::{Finding, Status};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    status: Status,
    confirmed_by: Vec<String>,
    /// Who closed it, and why.
    closed_because: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub enum Change<'a> {
    /// By a role or the user.
    Confirm(&'a str),
    /// Takes back a confirmation that only its own author gave.
    Audit,
    Resolve(&'a str),
    Dismiss(&'a str),
    Answer(&'a str),
}

impl Default for Standing {
    fn default() -> Self {
        Self { status: Status::Open, confirmed_by: Vec::new(), closed_because: None }
    }
}

impl Standing {
    pub fn status(&self) -> Status {
        self.status
    }

    pub fn confirmed_by(&self) -> &[String] {
        &self.confirmed_by
    }

    pub fn closed_because(&self) -> Option<&str> {
        self.closed_because.as_deref()
    }

    pub fn is_live(&self) -> bool {
        matches!(self.status, Status::Open | Status::ConsensusReady)
    }

    /// The change that gives a duplicate this standing too.
    pub fn closing(&self) -> Option<Change<'_>> {
        let because = self.closed_because().unwrap_or_default();
        match self.status {
            Status::Open | Status::ConsensusReady => None,
            Status::Resolved => Some(Change::Resolve(because)),
            Status::Dismissed => Some(Change::Dismiss(because)),
            Status::Answered => Some(Change::Answer(because)),
        }
    }
}

/// A closed finding stays as it was closed.
pub fn change(finding: &mut Finding, change: Change<'_>) {
    let (author, standing) = (finding.role.word(), &mut finding.standing);
    if !standing.is_live() {
        return;
    }
    let (closed, because) = match change {
        Change::Resolve(because) => (Status::Resolved, because),
        Change::Dismiss(because) => (Status::Dismissed, because),
        Change::Answer(because) => (Status::Answered, because),
        Change::Confirm(_) | Change::Audit => {
            if let Change::Confirm(who) = change
                && standing.confirmed_by.iter().all(|known| known != who)
            {
                standing.confirmed_by.push(who.into());
            }
            standing.confirmed_by.retain(|who| who != author);
            standing.status = if standing.confirmed_by.is_empty() {
                Status::Open
            } else {
                Status::ConsensusReady
            };
            return;
        }
    };
    (standing.status, standing.closed_because) = (closed, Some(because.into()));
}
