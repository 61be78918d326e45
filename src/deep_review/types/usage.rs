//! What the model calls of a review said and cost.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{BYTES_A_TOKEN, ModelUsage, ProgressState, ProgressStep};
use crate::text;

/// The record of one conversation with a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallTranscript {
    /// The conversation's name, such as `reviewer:qa`, `reviewer:qa (part 2)`, `peer:qa` or `lead`.
    pub name: String,
    /// How the conversation ended: `done` or `failed`.
    pub state: ProgressState,
    /// What happened in the conversation, in order.
    pub steps: Vec<ProgressStep>,
}

/// What a review cost, in all and by phase.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewUsage {
    #[serde(flatten)]
    pub total: UsageTotals,
    /// The same numbers for each phase that ran.
    pub phases: Vec<PhaseTotals>,
}

/// What one phase of a review cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PhaseTotals {
    /// `context`, `reviewers`, `peers`, `lead`, `verification`, `axes` or `rebuttals`.
    pub phase: String,
    #[serde(flatten)]
    pub spent: UsageTotals,
}

/// The calls, tokens, money and time that some work took.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UsageTotals {
    /// The number of calls to a model.
    pub calls: usize,
    /// The number of tool calls that the models made.
    pub tool_calls: usize,
    /// The number of tokens sent to the models.
    pub input_tokens: u64,
    /// How many of `input_tokens` a provider read from its cache, at a fraction of the price.
    #[serde(default)]
    pub cached_tokens: u64,
    /// The number of tokens in the models' answers.
    pub output_tokens: u64,
    /// True if a provider counted no tokens, so that they are estimated as bytes over four.
    pub estimated: bool,
    /// The cost in dollars, or null if it is not known.
    pub cost: Option<f64>,
    /// The time that passed, in seconds.
    pub seconds: f64,
}

impl ReviewUsage {
    pub fn add(&mut self, more: Self) {
        self.total.add(&more.total);
        self.phases.extend(more.phases);
    }
}

impl UsageTotals {
    /// The totals of one conversation, without its time.
    pub fn of(usage: &ModelUsage) -> Self {
        let guess = |bytes: usize| (bytes / BYTES_A_TOKEN) as u64;
        Self {
            calls: usage.calls,
            tool_calls: usage.tool_calls,
            input_tokens: usage.tokens.input.unwrap_or(guess(usage.prompt_bytes)),
            cached_tokens: usage.tokens.cached.unwrap_or(0),
            output_tokens: usage.tokens.output.unwrap_or(guess(usage.answer_bytes)),
            estimated: usage.calls > 0 && usage.tokens.input.is_none(),
            cost: usage.tokens.cost,
            seconds: 0.0,
        }
    }

    pub fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.tool_calls += more.tool_calls;
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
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
        let cached = match self.cached_tokens / 1000 {
            0 => String::new(),
            thousands => format!(" ({thousands}k cached)"),
        };
        write!(
            f,
            "{}, {about}{thousands}k tokens{cached}{dollars}, {:.1} s",
            text::count(self.calls, "call"),
            self.seconds
        )
    }
}
