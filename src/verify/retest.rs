//! Running the test that proved a finding again, on later code.

use super::checkout::{SandboxedCheckout, TURN};
use super::steps::{CommandEvidence, TestReproduction, TrialStopped, shown};
use super::{FixAttempt, NewTest, relevance};
use crate::text;

/// What a finding's test did on later code.
#[derive(Debug, Clone, PartialEq)]
pub struct RetestOutcome {
    /// `None` if it did not run.
    pub passes: Option<bool>,
    /// What it did, as words that can follow "the test".
    pub clause: String,
}

impl RetestOutcome {
    pub fn not_run(why: impl AsRef<str>) -> Self {
        let why = text::one_line(why.as_ref());
        Self {
            passes: None,
            clause: format!("could not be run again ({})", why.trim_end_matches('.')),
        }
    }
}

impl SandboxedCheckout {
    pub async fn retest(&self, test: &NewTest) -> RetestOutcome {
        let _lock = TURN.lock().await;
        let attempt = FixAttempt {
            path: test.path.clone(),
            edit: None,
            test: Some(test.clone()),
            with_tests: true,
        };
        let run = async {
            let (trial, placed) = self.prepare(&attempt).await?;
            trial
                .new_test(placed.as_ref().unwrap_or(test), &CommandEvidence::Absent(String::new()))
                .await
        };
        match run.await {
            Ok(TestReproduction::Passes) => {
                RetestOutcome { passes: Some(true), clause: "passes now".into() }
            }
            Ok(TestReproduction::Fails(run)) => {
                match relevance::missing_name(&test.content, &run.complaint) {
                    Some(name) => RetestOutcome::not_run(format!("it stops at a missing `{name}`")),
                    None => RetestOutcome {
                        passes: Some(false),
                        clause: format!("still fails ({})", shown(&run.command)),
                    },
                }
            }
            Ok(TestReproduction::Unknown(why)) | Err(TrialStopped(why)) => {
                RetestOutcome::not_run(why)
            }
            Ok(TestReproduction::Fixed(_) | TestReproduction::FailsEitherWay) => {
                RetestOutcome::not_run("it was tried with a fix")
            }
        }
    }
}
