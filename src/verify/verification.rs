//! From the evidence to a status and its sentence.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checkout::{CommandResult, SandboxedCheckout};
use super::edit::{self, FileChanges};
use super::languages::TestSelection;
use super::steps::{CommandEvidence, FixTrial, TestReproduction, TrialStopped, shown};
use super::{FixAttempt, NewTest};
use crate::pull::paths;
use crate::text;

const BREAKS_TESTS: &str = "breaks tests that pass without it";

/// How much trying a fix has shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum VerificationStatus {
    Proven,
    TestsPass,
    Compiles,
    Failed,
    #[default]
    NotVerified,
}

/// The result of trying a fix, a new test, or both.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Verification {
    /// How much the trial has shown.
    pub status: VerificationStatus,
    /// The result in one sentence. It can quote the pull request's paths and output, so it is not
    /// trusted text.
    pub detail: String,
    /// The command that decided the status, or null. `passed`, `failed` and `seconds` are from its
    /// run.
    pub command: Option<String>,
    /// The number of tests that passed, or null if that is not known.
    pub passed: Option<u32>,
    /// The number of tests that failed, or null if that is not known.
    pub failed: Option<u32>,
    /// How long the command took, or null.
    pub seconds: Option<f64>,
    /// Whether the new test fails on the head. Null if it did not run, or no fix mends it.
    pub reproduced: Option<bool>,
    /// Whether the code compiles with the fix. False only if the fix is to blame, and null if it is
    /// not known.
    pub compiles: Option<bool>,
}

impl Verification {
    /// A result that verifies nothing. `why` is a clause, such as the error of
    /// [`SandboxedCheckout::open`].
    pub fn not_verified(why: impl AsRef<str>) -> Self {
        let why = text::one_line(why.as_ref());
        Self { detail: format!("Not verified: {}.", why.trim_end_matches('.')), ..Self::default() }
    }

    fn from_run(status: VerificationStatus, claim: &str, run: &CommandResult) -> Self {
        let counts = run.counts.filter(|counts| counts.passed > 0 || counts.failed > 0);
        let tally = counts.map_or_else(String::new, |counts| match counts.failed {
            0 => format!("{} passed, ", counts.passed),
            failed => format!("{} passed, {failed} failed, ", counts.passed),
        });
        Self {
            status,
            detail: format!("{claim} ({tally}{}, {:.1} s).", shown(&run.command), run.seconds),
            command: Some(run.command.clone()),
            passed: counts.map(|counts| counts.passed),
            failed: counts.map(|counts| counts.failed),
            seconds: Some((run.seconds * 100.0).round() / 100.0),
            ..Self::default()
        }
    }

    fn broke(what: &str, run: &CommandResult) -> Self {
        Self::from_run(VerificationStatus::Failed, &format!("Failed: the fix {what}"), run)
            .noting(&run.complaint)
    }

    pub fn noting(mut self, clause: &str) -> Self {
        self.detail.pop();
        Self { detail: format!("{}; {}.", self.detail, clause.trim_end_matches('.')), ..self }
    }
}

impl SandboxedCheckout {
    pub async fn verify(&self, attempt: &FixAttempt) -> Verification {
        let _lock = super::checkout::TURN.lock().await;
        let tried = async {
            let (trial, test) = self.prepare(attempt).await?;
            if trial.fix.is_empty() {
                without_fix(&trial, test).await
            } else {
                with_fix(&trial, test).await
            }
        };
        tried.await.unwrap_or_else(|TrialStopped(why)| Verification::not_verified(why))
    }

    pub(super) async fn prepare<'a>(
        &'a self,
        attempt: &'a FixAttempt,
    ) -> Result<(FixTrial<'a>, Option<NewTest>), TrialStopped> {
        let fix = match &attempt.edit {
            Some(edit) => edit::changes(self, edit, &attempt.path).await,
            None => Ok(FileChanges::new()),
        };
        let fix =
            fix.map_err(|why| TrialStopped(format!("the fix cannot be applied, as {why}")))?;
        let place = |test: &NewTest| match self.head.tree.writable(&test.path) {
            Ok(path) => Ok(NewTest { path: path.into(), content: test.content.clone() }),
            Err(why) => Err(TrialStopped(format!("the test cannot be added, as {why}"))),
        };
        let test = attempt.test.as_ref().map(place).transpose()?;
        let test = if attempt.with_tests { test } else { None };
        Ok((FixTrial { checkout: self, attempt, fix }, test))
    }
}

async fn without_fix(
    trial: &FixTrial<'_>,
    test: Option<NewTest>,
) -> Result<Verification, TrialStopped> {
    let no_fix = "there is no fix to try";
    Ok(match reproduction(trial, test, &CommandEvidence::Absent(String::new())).await? {
        Some(TestReproduction::Fails(run)) => {
            let claim = format!("Not verified: {no_fix}, but the new test fails on the head");
            Verification {
                reproduced: Some(true),
                ..Verification::from_run(VerificationStatus::NotVerified, &claim, &run)
            }
        }
        other => with_reproduction(Verification::not_verified(no_fix), other),
    })
}

async fn with_fix(
    trial: &FixTrial<'_>,
    test: Option<NewTest>,
) -> Result<Verification, TrialStopped> {
    let check = trial.check().await?;
    if let CommandEvidence::Broke(run) = &check {
        return Ok(Verification {
            compiles: Some(false),
            ..Verification::broke("does not compile", run)
        });
    }
    let tested = with_tests(trial, test, &check).await;
    let verification = tested.unwrap_or_else(|TrialStopped(why)| Verification::not_verified(why));
    Ok(Verification {
        compiles: matches!(check, CommandEvidence::Passed(_)).then_some(true),
        ..verification
    })
}

async fn with_tests(
    trial: &FixTrial<'_>,
    test: Option<NewTest>,
    check: &CommandEvidence,
) -> Result<Verification, TrialStopped> {
    if !trial.attempt.with_tests {
        return Ok(by_check(check));
    }
    let existing = trial.existing_tests(TestSelection::Related).await?;
    let base = match &existing {
        CommandEvidence::Broke(run) => {
            return Ok(Verification::broke(BREAKS_TESTS, run));
        }
        CommandEvidence::Passed(run) => {
            Verification::from_run(VerificationStatus::TestsPass, "Tests pass with the fix", run)
        }
        CommandEvidence::Absent(why) => by_check(check).noting(why),
        CommandEvidence::Unusable(why) => Verification::not_verified(why),
    };
    match reproduction(trial, test, &existing).await? {
        Some(TestReproduction::Fixed(run)) => Ok(prove(trial, run, existing, base).await),
        other => Ok(with_reproduction(base, other)),
    }
}

/// Decides whether the fix is proven. A proof says that the existing tests still pass, so this runs
/// the whole project's, as they were.
async fn prove(
    trial: &FixTrial<'_>,
    run: CommandResult,
    related: CommandEvidence,
    base: Verification,
) -> Verification {
    let not_proven = |base| with_reproduction(base, Some(TestReproduction::Fixed(run.clone())));
    let is_existing_test =
        |path: &&String| paths::is_test(path) && trial.checkout.head.tree.has(path);
    if let Some(test) = trial.fix.keys().find(is_existing_test) {
        return not_proven(base.noting(&format!("the fix changes {test} too")));
    }
    let related_is_whole_project = trial.test_command(TestSelection::Project).await
        == trial.test_command(TestSelection::Related).await;
    let all = match &related {
        CommandEvidence::Unusable(_) => return not_proven(base),
        _ if related_is_whole_project => Ok(related.clone()),
        _ => trial.existing_tests(TestSelection::Project).await,
    };
    let passed = |others: &CommandResult| {
        let others = text::count(others.tally().passed as usize, "existing test");
        proven(&run).noting(&format!("{others} passed with the fix"))
    };
    match (all, &related) {
        (Ok(CommandEvidence::Passed(others)), _) => passed(&others),
        (Ok(CommandEvidence::Absent(why)), _) => proven(&run).noting(&why),
        (Ok(CommandEvidence::Broke(others)), _) => Verification::broke(BREAKS_TESTS, &others),
        // What fails far from the fix, and without it too, counts against nothing.
        (Ok(CommandEvidence::Unusable(why)), CommandEvidence::Passed(others)) => {
            passed(others).noting(&why)
        }
        (Ok(CommandEvidence::Unusable(why)) | Err(TrialStopped(why)), _) => {
            not_proven(base.noting(&why))
        }
    }
}

async fn reproduction(
    trial: &FixTrial<'_>,
    test: Option<NewTest>,
    existing: &CommandEvidence,
) -> Result<Option<TestReproduction>, TrialStopped> {
    let Some(test) = test else { return Ok(None) };
    if trial.checkout.head.tree.has(&test.path) || trial.fix.contains_key(&test.path) {
        let why = format!("the test was not run, as {} is not a new file", test.path);
        return Ok(Some(TestReproduction::Unknown(why)));
    }
    trial.new_test(&test, existing).await.map(Some)
}

fn by_check(check: &CommandEvidence) -> Verification {
    match check {
        CommandEvidence::Passed(run) => {
            Verification::from_run(VerificationStatus::Compiles, "Compiles with the fix", run)
        }
        CommandEvidence::Broke(run) => Verification::broke("does not compile", run),
        CommandEvidence::Absent(why) | CommandEvidence::Unusable(why) => {
            Verification::not_verified(why)
        }
    }
}

fn proven(run: &CommandResult) -> Verification {
    let claim = "Proven: the new test fails without the fix and passes with it";
    Verification {
        reproduced: Some(true),
        ..Verification::from_run(VerificationStatus::Proven, claim, run)
    }
}

/// Adds what the new test showed, where that is less than a proof.
fn with_reproduction(base: Verification, reproduction: Option<TestReproduction>) -> Verification {
    let (reproduced, note) = match &reproduction {
        None => return base,
        Some(TestReproduction::Fixed(_)) => {
            (Some(true), "the new test fails without the fix and passes with it")
        }
        Some(TestReproduction::Fails(_)) => (Some(true), "the new test fails on the head"),
        Some(TestReproduction::FailsEitherWay) => {
            (None, "but the new test does not pass with the fix either")
        }
        Some(TestReproduction::Passes) => {
            (Some(false), "not reproduced: the new test passes on the head")
        }
        Some(TestReproduction::Unknown(why)) => (None, why.as_str()),
    };
    Verification { reproduced, ..base.noting(note) }
}
