//! Trying things on a copy of a commit, in the sandbox: fixes, benchmarks and snapshots.

mod cache;
mod checkout;
mod copy;
mod counts;
mod dependencies;
mod edit;
mod languages;
pub mod patch;
mod relevance;
mod retest;
mod snapshots;
mod speed;
mod steps;
#[cfg(test)]
mod tests;
mod tree;
mod verification;

pub use checkout::SandboxedCheckout;
pub use retest::RetestOutcome;
pub use speed::{AxisGrade, BenchComparison, BenchMeasurement};
pub use verification::{Verification, VerificationStatus};

use crate::config::SandboxCommands;

/// A fix, a test that shows the need for it, or both.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FixAttempt {
    /// The file that the attempt is about, which is also the file of a patch that names none.
    pub path: String,
    pub edit: Option<FixEdit>,
    pub test: Option<NewTest>,
    /// Whether to run tests. If not, only the compile check runs.
    pub with_tests: bool,
}

/// The change to the code that a fix makes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FixEdit {
    /// A replacement of the lines from `first` to `last`, counted from 1, with both ends included.
    Lines { path: String, first: u32, last: u32, replacement: String },
    /// A unified diff, in which the line numbers may be wrong or absent.
    Patch(String),
}

/// A test file that is added to show the defect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewTest {
    pub path: String,
    pub content: String,
}
