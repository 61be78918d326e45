//! What the model calls of a review said and cost.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{ProgressState, ProgressStep};
use crate::text;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallTranscript {
    pub name: String,
    pub state: ProgressState,
    pub steps: Vec<ProgressStep>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewUsage {
    #[serde(flatten)]
    pub total: UsageTotals,
    pub phases: Vec<PhaseTotals>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PhaseTotals {
    pub phase: String,
    #[serde(flatten)]
    pub spent: UsageTotals,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UsageTotals {
    pub calls: usize,
    pub tool_calls: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// A provider counted no tokens, so bytes stand in for them.
    pub estimated: bool,
    pub cost: Option<f64>,
    pub seconds: f64,
}

impl ReviewUsage {
    pub fn add(&mut self, more: Self) {
        self.total.add(&more.total);
        self.phases.extend(more.phases);
    }
}

impl UsageTotals {
    pub fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.tool_calls += more.tool_calls;
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.estimated |= more.estimated;
        self.cost = self.cost.into_iter().chain(more.cost).reduce(|a, b| a + b);
        self.seconds += more.seconds;
    }
}

impl fmt::Display for UsageTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let thousands = self.input_tokens.saturating_add(self.output_tokens).div_ceil(1000);
        let about = if self.estimated { "about " } else { "" };
        let dollars = self.cost.map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
        write!(
            f,
            "{}, {about}{thousands}k tokens{dollars}, {:.1} s",
            text::count(self.calls, "call"),
            self.seconds
        )
    }
}
