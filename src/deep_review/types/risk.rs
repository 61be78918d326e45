//! How much could go wrong with a pull request, and why.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How risky a pull request looks before anybody has read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RiskTier {
    Low,
    Medium,
    High,
}

/// How much could go wrong with a pull request, scored from what it touches.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RiskScore {
    /// The sum of the signals' points.
    pub score: usize,
    /// `low` up to a score of 3, `medium` up to 7, and `high` above that.
    pub tier: RiskTier,
    /// What added to the score. Empty if nothing did.
    pub signals: Vec<RiskSignal>,
}

/// One fact about a pull request that adds to its risk.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RiskSignal {
    /// The fact in a few words, such as `no test changed`.
    pub what: String,
    /// What the fact adds to the score.
    pub points: usize,
}
