//! What is known of each of the six ways in which a change can be bad.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::review::{AxisName, ReviewVerdict};
use crate::features::report::ImagePaths;
use crate::trial::AxisGrade;

const ITEMS_KEPT: usize = 50;

/// An axis with nothing to look at is absent.
pub type AxisResults = BTreeMap<AxisName, AxisResult>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AxisResult {
    pub verdict: AxisGrade,
    pub gated: bool,
    /// It failed, and the user has accepted that for this head.
    pub accepted: bool,
    /// One sentence, and the particulars. Both can quote the pull request.
    pub detail: String,
    pub items: Vec<String>,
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
