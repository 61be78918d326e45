//! From the evidence to a status and its sentence.

use serde::{Deserialize, Serialize};

use super::edit::{self, Changes};
use super::lab::{Lab, Run};
use super::languages::Reach;
use super::steps::{Evidence, Halt, Reproduction, Trial, shown};
use super::{Attempt, NewTest};
use crate::pull::paths::{self, Category};
use crate::text;

const BREAKS_TESTS: &str = "breaks tests that pass without it";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Proven,
    TestsPass,
    Compiles,
    Failed,
    #[default]
    NotVerified,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verification {
    pub status: Status,
    /// One sentence. It can quote the pull request's paths and output, so it is not trusted text.
    pub detail: String,
    /// The command that decided the status, with its counts and time.
    pub command: Option<String>,
    pub passed: Option<u32>,
    pub failed: Option<u32>,
    pub seconds: Option<f64>,
    /// Whether the new test fails on the head. `None` if it did not run, or no fix mends it.
    pub reproduced: Option<bool>,
    /// `Some(false)` only if the fix is to blame.
    pub compiles: Option<bool>,
}

impl Verification {
    /// `why` is a clause, such as the error of [`Lab::open`].
    pub fn not_verified(why: impl AsRef<str>) -> Self {
        let why = text::one_line(why.as_ref());
        Self { detail: format!("Not verified: {}.", why.trim_end_matches('.')), ..Self::default() }
    }

    fn by(status: Status, claim: &str, run: &Run) -> Self {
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

    fn broke(what: &str, run: &Run) -> Self {
        Self::by(Status::Failed, &format!("Failed: the fix {what}"), run).noting(&run.complaint)
    }

    pub fn noting(mut self, clause: &str) -> Self {
        self.detail.pop();
        Self { detail: format!("{}; {}.", self.detail, clause.trim_end_matches('.')), ..self }
    }
}

impl Lab {
    pub async fn verify(&self, attempt: &Attempt) -> Verification {
        let _turn = super::lab::TURN.lock().await;
        let tried = async {
            let (trial, test) = self.prepare(attempt).await?;
            if trial.fix.is_empty() {
                without_fix(&trial, test).await
            } else {
                with_fix(&trial, test).await
            }
        };
        tried.await.unwrap_or_else(|Halt(why)| Verification::not_verified(why))
    }

    async fn prepare<'a>(
        &'a self,
        attempt: &'a Attempt,
    ) -> Result<(Trial<'a>, Option<NewTest>), Halt> {
        let fix = match &attempt.edit {
            Some(edit) => edit::changes(self, edit, &attempt.path).await,
            None => Ok(Changes::new()),
        };
        let fix = fix.map_err(|why| Halt(format!("the fix cannot be applied, as {why}")))?;
        let place = |test: &NewTest| match self.head.tree.writable(&test.path) {
            Ok(path) => Ok(NewTest { path: path.into(), content: test.content.clone() }),
            Err(why) => Err(Halt(format!("the test cannot be added, as {why}"))),
        };
        let test = attempt.test.as_ref().map(place).transpose()?;
        Ok((Trial { lab: self, attempt, fix }, test.filter(|_| attempt.with_tests)))
    }
}

async fn without_fix(trial: &Trial<'_>, test: Option<NewTest>) -> Result<Verification, Halt> {
    let no_fix = "there is no fix to try";
    Ok(match reproduction(trial, test, &Evidence::Absent(String::new())).await? {
        Some(Reproduction::Fails(run)) => {
            let claim = format!("Not verified: {no_fix}, but the new test fails on the head");
            Verification {
                reproduced: Some(true),
                ..Verification::by(Status::NotVerified, &claim, &run)
            }
        }
        other => with_reproduction(Verification::not_verified(no_fix), other),
    })
}

async fn with_fix(trial: &Trial<'_>, test: Option<NewTest>) -> Result<Verification, Halt> {
    let check = trial.check().await?;
    if let Evidence::Broke(run) = &check {
        return Ok(Verification {
            compiles: Some(false),
            ..Verification::broke("does not compile", run)
        });
    }
    let tested = with_tests(trial, test, &check).await;
    let verification = tested.unwrap_or_else(|Halt(why)| Verification::not_verified(why));
    Ok(Verification {
        compiles: matches!(check, Evidence::Passed(_)).then_some(true),
        ..verification
    })
}

async fn with_tests(
    trial: &Trial<'_>,
    test: Option<NewTest>,
    check: &Evidence,
) -> Result<Verification, Halt> {
    if !trial.attempt.with_tests {
        return Ok(by_check(check));
    }
    let existing = trial.existing_tests(Reach::Related).await?;
    let base = match &existing {
        Evidence::Broke(run) => {
            return Ok(Verification::broke(BREAKS_TESTS, run));
        }
        Evidence::Passed(run) => {
            Verification::by(Status::TestsPass, "Tests pass with the fix", run)
        }
        Evidence::Absent(why) => by_check(check).noting(why),
        Evidence::Unusable(why) => Verification::not_verified(why),
    };
    match reproduction(trial, test, &existing).await? {
        Some(Reproduction::Fixed(run)) => Ok(prove(trial, run, existing, base).await),
        other => Ok(with_reproduction(base, other)),
    }
}

/// A proof says that the existing tests still pass, so it runs the whole project's, as they were.
async fn prove(trial: &Trial<'_>, run: Run, related: Evidence, base: Verification) -> Verification {
    let short_of_it = |base| with_reproduction(base, Some(Reproduction::Fixed(run.clone())));
    let is_existing_test = |path: &&String| {
        paths::category(path) == Some(Category::Test) && trial.lab.head.tree.has(path)
    };
    if let Some(test) = trial.fix.keys().find(is_existing_test) {
        return short_of_it(base.noting(&format!("the fix changes {test} too")));
    }
    let is_all =
        trial.test_command(Reach::Project).await == trial.test_command(Reach::Related).await;
    let all = match &related {
        Evidence::Unusable(_) => return short_of_it(base),
        _ if is_all => Ok(related.clone()),
        _ => trial.existing_tests(Reach::Project).await,
    };
    let passed = |others: &Run| {
        let others = text::count(others.tally().passed as usize, "existing test");
        proven(&run).noting(&format!("{others} passed with the fix"))
    };
    match (all, &related) {
        (Ok(Evidence::Passed(others)), _) => passed(&others),
        (Ok(Evidence::Absent(why)), _) => proven(&run).noting(&why),
        (Ok(Evidence::Broke(others)), _) => Verification::broke(BREAKS_TESTS, &others),
        // What fails far from the fix, and without it too, counts against nothing.
        (Ok(Evidence::Unusable(why)), Evidence::Passed(others)) => passed(others).noting(&why),
        (Ok(Evidence::Unusable(why)) | Err(Halt(why)), _) => short_of_it(base.noting(&why)),
    }
}

async fn reproduction(
    trial: &Trial<'_>,
    test: Option<NewTest>,
    existing: &Evidence,
) -> Result<Option<Reproduction>, Halt> {
    let Some(test) = test else { return Ok(None) };
    if trial.lab.head.tree.has(&test.path) || trial.fix.contains_key(&test.path) {
        let why = format!("the test was not run, as {} is not a new file", test.path);
        return Ok(Some(Reproduction::Unknown(why)));
    }
    trial.new_test(&test, existing).await.map(Some)
}

fn by_check(check: &Evidence) -> Verification {
    match check {
        Evidence::Passed(run) => Verification::by(Status::Compiles, "Compiles with the fix", run),
        Evidence::Broke(run) => Verification::broke("does not compile", run),
        Evidence::Absent(why) | Evidence::Unusable(why) => Verification::not_verified(why),
    }
}

fn proven(run: &Run) -> Verification {
    let claim = "Proven: the new test fails without the fix and passes with it";
    Verification { reproduced: Some(true), ..Verification::by(Status::Proven, claim, run) }
}

/// Adds what the new test showed, where that is less than a proof.
fn with_reproduction(base: Verification, reproduction: Option<Reproduction>) -> Verification {
    let (reproduced, note) = match &reproduction {
        None => return base,
        Some(Reproduction::Fixed(_)) => {
            (Some(true), "the new test fails without the fix and passes with it")
        }
        Some(Reproduction::Fails(_)) => (Some(true), "the new test fails on the head"),
        Some(Reproduction::FailsEitherWay) => {
            (None, "but the new test does not pass with the fix either")
        }
        Some(Reproduction::Passes) => {
            (Some(false), "not reproduced: the new test passes on the head")
        }
        Some(Reproduction::Unknown(why)) => (None, why.as_str()),
    };
    Verification { reproduced, ..base.noting(note) }
}
