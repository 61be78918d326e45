//! A finding as it is shown while its review still runs.

use schemars::JsonSchema;
use serde::Serialize;

use super::finding::{Finding, FindingClaim, ReviewerRole};

/// A finding that a reviewer has just filed. Nobody has voted on it, and it may yet be merged or folded.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct UncheckedFinding {
    /// The reviewer who filed the finding.
    pub role: ReviewerRole,
    #[serde(flatten)]
    pub claim: FindingClaim,
}

impl From<Finding> for UncheckedFinding {
    fn from(Finding { role, claim, .. }: Finding) -> Self {
        // A fix is not offered before it has been tried.
        Self { role, claim: FindingClaim { fix: None, test: None, ..claim } }
    }
}
