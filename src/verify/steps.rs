//! The three questions about a fix, each asked with and without it: does it compile, do the
//! existing tests pass, and does the new test turn from failing to passing?

use std::collections::BTreeSet;

use super::checkout::{CommandResult, SandboxedCheckout};
use super::counts::TestCounts;
use super::edit::{self, FileChanges};
use super::languages::{self, CheckCommand, ProjectLayout, TestSelection};
use super::relevance::{self, FixedFile};
use super::{FixAttempt, NewTest};
use crate::sandbox::StopReason;
use crate::text;

/// A line that no compiler accepts.
const NONSENSE: &str = ")]} this is not code {[(\n";

/// What a command says about a fix. A `String` is a clause for the reader.
#[derive(Clone)]
pub enum CommandEvidence {
    Passed(CommandResult),
    /// The command passes without the fix and fails with it.
    Broke(CommandResult),
    /// There was nothing to run.
    Absent(String),
    /// The command fails, and the fix cannot be blamed.
    Unusable(String),
}

/// What the new test shows on the head and with the fix.
pub enum TestReproduction {
    /// The new test fails on the head, and passes with the fix in this run.
    Fixed(CommandResult),
    /// The new test fails on the head, and there is no fix.
    Fails(CommandResult),
    FailsEitherWay,
    Passes,
    Unknown(String),
}

/// The trial cannot go on, as when a limit is reached or the fix cannot be applied. It holds a
/// clause that says why.
pub struct TrialStopped(pub String);

/// One fix being tried on a checkout.
pub struct FixTrial<'a> {
    pub checkout: &'a SandboxedCheckout,
    pub attempt: &'a FixAttempt,
    pub fix: FileChanges,
}

impl FixTrial<'_> {
    pub async fn check(&self) -> Result<CommandEvidence, TrialStopped> {
        if let Some(command) = &self.checkout.commands.check {
            return self.compare_check(command).await;
        }
        let layout = ProjectLayout { tree: &self.checkout.head.tree, has_pytest: false };
        let mut evidence = CommandEvidence::Absent(
            "no compile check is known for this file (set CheckCommand)".into(),
        );
        for (path, content) in &self.fix {
            if content.is_none() {
                continue;
            }
            let Some(check) = languages::check(layout, path) else { continue };
            evidence = self.compare_check(&check.command).await?;
            if !matches!(evidence, CommandEvidence::Passed(_)) {
                break;
            }
            if !self.is_read_by(&check, path).await? {
                return Ok(CommandEvidence::Absent(format!(
                    "{} does not read {path}",
                    shown(&check.command)
                )));
            }
        }
        Ok(evidence)
    }

    pub async fn existing_tests(
        &self,
        selection: TestSelection,
    ) -> Result<CommandEvidence, TrialStopped> {
        let Some(command) = self.test_command(selection).await else {
            return Ok(CommandEvidence::Absent("no related test was found".into()));
        };
        let (before, after) = self.run_without_and_with_fix(&command).await?;
        let counts_before = before.tally();
        let counts_after = after.tally();
        let none_ran = |run: &CommandResult| {
            run.counts == Some(TestCounts::default()) || (run.is_ok() && run.tally().passed == 0)
        };
        Ok(if none_ran(&before) && none_ran(&after) {
            CommandEvidence::Absent(format!("{} reported no test that ran", shown(&command)))
        } else if !after.is_ok() {
            self.blame(after).await?
        } else if counts_after.passed == 0 || counts_after.passed < counts_before.passed {
            CommandEvidence::Unusable(format!(
                "fewer tests run with the fix ({}) than without it ({})",
                counts_after.passed, counts_before.passed
            ))
        } else {
            CommandEvidence::Passed(after)
        })
    }

    /// Runs the new test on the head and, if it fails there, with the fix.
    pub async fn new_test(
        &self,
        test: &NewTest,
        existing: &CommandEvidence,
    ) -> Result<TestReproduction, TrialStopped> {
        // The user's command runs the other tests too, so the new one shows as a difference, unless
        // it takes the place of a file that is there.
        if let Some(command) = &self.checkout.commands.test
            && !self.checkout.head.tree.has(&test.path)
            && let Some(without) =
                self.checkout.baseline(command).await.map_err(limit_reached(command))?.counts
        {
            let with_fix =
                if let CommandEvidence::Passed(run) = existing { run.tally() } else { without };
            if let Some(found) = self.reproduce(test, command, without, with_fix).await? {
                return Ok(found);
            }
        }
        let none = TestCounts::default();
        let found = match languages::new_test(self.layout(&test.path).await, test) {
            Some(command) => self.reproduce(test, &command, none, none).await?,
            None => None,
        };
        Ok(found.unwrap_or_else(|| TestReproduction::Unknown("no test of the new file ran".into())))
    }

    /// Runs `command` with the new test added. `None` if the command does not pick the test up.
    /// `on_head` and `with_fix` are the counts without the test.
    async fn reproduce(
        &self,
        test: &NewTest,
        command: &str,
        on_head: TestCounts,
        with_fix: TestCounts,
    ) -> Result<Option<TestReproduction>, TrialStopped> {
        let mut changes = FileChanges::from([(test.path.clone(), Some(test.content.clone()))]);
        let before =
            self.checkout.changed(&changes, command).await.map_err(limit_reached(command))?;
        let failures = before.tally().failed.saturating_sub(on_head.failed);
        if before.tally().unloaded > on_head.unloaded
            || (before.counts.is_none() && before.code != 0)
        {
            let why = format!("the new test does not load ({})", before.complaint);
            return Ok(Some(TestReproduction::Unknown(why)));
        }
        if failures == 0 {
            return Ok((before.tally().passed > on_head.passed).then_some(TestReproduction::Passes));
        }
        if self.fix.is_empty() {
            return Ok(Some(TestReproduction::Fails(before)));
        }
        if let Some(why) =
            relevance::objection(&test.content, &before.complaint, &self.fixed_files().await?)
        {
            return Ok(Some(TestReproduction::Unknown(why)));
        }
        changes.extend(self.fix.clone());
        let after =
            self.checkout.changed(&changes, command).await.map_err(limit_reached(command))?;
        let counts_after = after.tally();
        let is_no_worse = after.is_ok()
            || (with_fix.failed + with_fix.unloaded > 0 && counts_after.failed <= with_fix.failed);
        // A test that failed and is now skipped leaves the number that pass as it was.
        let passed_anyway = before.tally().passed.saturating_sub(on_head.passed);
        let is_fixed =
            is_no_worse && counts_after.passed.saturating_sub(with_fix.passed) > passed_anyway;
        Ok(Some(if is_fixed {
            TestReproduction::Fixed(after)
        } else {
            TestReproduction::FailsEitherWay
        }))
    }

    async fn fixed_files(&self) -> Result<Vec<FixedFile<'_>>, TrialStopped> {
        let mut files = Vec::new();
        for (path, after) in &self.fix {
            let before =
                edit::read(self.checkout, path).await.map_err(TrialStopped)?.unwrap_or_default();
            files.push(FixedFile { path, before, after: after.as_deref().unwrap_or_default() });
        }
        Ok(files)
    }

    async fn compare_check(&self, command: &str) -> Result<CommandEvidence, TrialStopped> {
        let (_, after) = self.run_without_and_with_fix(command).await?;
        if after.is_ok() { Ok(CommandEvidence::Passed(after)) } else { self.blame(after).await }
    }

    /// Whether the check reads the file at `path`. A file behind a feature or a build tag is not
    /// compiled, and so passes whatever it holds.
    async fn is_read_by(&self, check: &CheckCommand, path: &str) -> Result<bool, TrialStopped> {
        if check.names_the_file {
            return Ok(true);
        }
        let mut spoiled = self.fix.clone();
        spoiled
            .entry(path.into())
            .and_modify(|new| new.get_or_insert_default().extend(["\n", NONSENSE]));
        let run = self
            .checkout
            .changed(&spoiled, &check.command)
            .await
            .map_err(limit_reached(&check.command))?;
        Ok(!run.is_ok())
    }

    /// Runs the command without the fix and then with it, since the first run warms the build
    /// cache.
    async fn run_without_and_with_fix(
        &self,
        command: &str,
    ) -> Result<(CommandResult, CommandResult), TrialStopped> {
        let unfixed =
            |stop| TrialStopped(format!("{} {stop}, even without the fix", shown(command)));
        let before = self.checkout.baseline(command).await.map_err(unfixed)?;
        let after =
            self.checkout.changed(&self.fix, command).await.map_err(limit_reached(command))?;
        Ok((before, after))
    }

    /// Whether the fix is why `after` failed.
    async fn blame(&self, after: CommandResult) -> Result<CommandEvidence, TrialStopped> {
        let before = self
            .checkout
            .fresh_baseline(&after.command)
            .await
            .map_err(limit_reached(&after.command))?;
        let counts_before = before.tally();
        let counts_after = after.tally();
        let command = shown(&after.command);
        let is_worse = counts_after.passed < counts_before.passed
            && counts_after.failed + counts_after.unloaded
                > counts_before.failed + counts_before.unloaded;
        Ok(if !before.is_ok() && !is_worse {
            let what = match before.code {
                127 => "needs a tool that the sandbox does not have",
                _ => "already fails without the fix",
            };
            CommandEvidence::Unusable(format!("{command} {what} ({})", before.complaint))
        } else if self.fix.keys().any(|path| languages::is_manifest(path)) {
            CommandEvidence::Unusable(format!(
                "{command} fails ({}), perhaps because the fix needs a package that is not installed",
                after.complaint
            ))
        } else if !before.is_ok() && after.complaint == before.complaint {
            CommandEvidence::Broke(CommandResult {
                complaint: "others fail without it too".into(),
                ..after
            })
        } else {
            CommandEvidence::Broke(after)
        })
    }

    pub async fn test_command(&self, selection: TestSelection) -> Option<String> {
        if let Some(command) = &self.checkout.commands.test {
            return Some(command.clone());
        }
        let mut commands = BTreeSet::new();
        for path in self.fix.keys() {
            commands.extend(languages::tests(self.layout(path).await, path, selection));
        }
        match commands.len() {
            0 | 1 => commands.pop_first(),
            _ => {
                Some(commands.iter().map(|one| format!("({one})")).collect::<Vec<_>>().join(" && "))
            }
        }
    }

    async fn layout(&self, path: &str) -> ProjectLayout<'_> {
        let has_pytest = languages::is_python(path)
            && self
                .checkout
                .fresh_baseline(languages::HAS_PYTEST)
                .await
                .is_ok_and(|run| run.is_ok());
        ProjectLayout { tree: &self.checkout.head.tree, has_pytest }
    }
}

/// A command as it is quoted within a sentence.
pub fn shown(command: &str) -> String {
    format!("`{}`", text::excerpt(command, 100))
}

fn limit_reached(command: &str) -> impl FnOnce(StopReason) -> TrialStopped {
    move |stop| TrialStopped(format!("{} {stop}", shown(command)))
}
