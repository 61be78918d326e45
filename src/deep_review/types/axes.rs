//! What is known of each of the six ways in which a change can be bad.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::review::{AxisName, ReviewVerdict};
use crate::features::report::ImagePaths;
use crate::verify::AxisGrade;

const ITEMS_KEPT: usize = 50;

/// The result of each axis, by name. An axis with nothing to look at is absent.
pub type AxisResults = BTreeMap<AxisName, AxisResult>;

/// How the change does on one axis, such as `security` or `api-contract`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AxisResult {
    /// `pass`, `warn`, `fail`, `partial` or `unavailable`.
    pub verdict: AxisGrade,
    /// True if the axis is a gate: `fail` blocks the review, and `partial` or `unavailable` holds
    /// it.
    pub gated: bool,
    /// True if the axis failed and that was accepted for this head. `verdict` is then `warn`.
    pub accepted: bool,
    /// The result in one sentence. It can quote the pull request.
    pub detail: String,
    /// The particulars, as sentences. They can quote the pull request. May be empty.
    pub items: Vec<String>,
    /// The image snapshots that changed. Empty except for the axis `visual`.
    pub images: Vec<ImagePaths>,
}

impl AxisResult {
    pub fn new(verdict: AxisGrade, detail: impl Into<String>, mut items: Vec<String>) -> Self {
        items.truncate(ITEMS_KEPT);
        Self {
            verdict,
            gated: false,
            accepted: false,
            detail: detail.into(),
            items,
            images: Vec::new(),
        }
    }

    pub fn unavailable(why: &str) -> Self {
        Self::new(
            AxisGrade::Unavailable,
            format!("Not checked: {}.", why.trim_end_matches('.')),
            Vec::new(),
        )
    }

    pub fn calls_for(&self) -> ReviewVerdict {
        match self.verdict {
            AxisGrade::Fail if self.gated => ReviewVerdict::Block,
            AxisGrade::Partial | AxisGrade::Unavailable if self.gated => ReviewVerdict::Hold,
            _ => ReviewVerdict::Ship,
        }
    }
}
