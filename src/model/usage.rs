//! What model calls have cost.

/// The estimated size of a token, for budgets and for a provider that counts no tokens.
pub const BYTES_A_TOKEN: usize = 4;

/// What a run has spent so far.
#[derive(Debug, Clone, Default)]
pub struct ModelUsage {
    pub calls: usize,
    pub tool_calls: usize,
    pub prompt_bytes: usize,
    pub answer_bytes: usize,
    pub tokens: TokenCounts,
}

/// The tokens and cost of model calls. Each field is `None` where the provider does not report it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TokenCounts {
    pub input: Option<u64>,
    pub cached: Option<u64>,
    pub output: Option<u64>,
    /// The cost in US dollars.
    pub cost: Option<f64>,
}

impl ModelUsage {
    pub fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.tool_calls += more.tool_calls;
        self.prompt_bytes += more.prompt_bytes;
        self.answer_bytes += more.answer_bytes;
        self.tokens.add(more.tokens);
    }

    pub(super) fn estimated_tokens(&self) -> usize {
        (self.prompt_bytes + self.answer_bytes) / BYTES_A_TOKEN
    }
}

impl TokenCounts {
    pub(super) fn add(&mut self, more: Self) {
        let sum =
            |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        self.input = sum(self.input, more.input);
        self.cached = sum(self.cached, more.cached);
        self.output = sum(self.output, more.output);
        self.cost = self.cost.into_iter().chain(more.cost).reduce(|a, b| a + b);
    }
}
