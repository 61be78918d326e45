//! Reading how many tests ran from the output of the usual runners, without knowing which it was.

use std::collections::BTreeSet;
use std::iter::Sum;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::text;

/// How many tests a run passed, failed, or could not load.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCounts {
    pub passed: u32,
    /// The number of tests that ran and failed.
    pub failed: u32,
    /// The number of files or tests that could not be compiled, imported or set up.
    pub unloaded: u32,
}

impl Sum for TestCounts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            passed: sum.passed.saturating_add(one.passed),
            failed: sum.failed.saturating_add(one.failed),
            unloaded: sum.unloaded.saturating_add(one.unloaded),
        })
    }
}

/// The test counts, summed over every runner that shows in the output.
pub fn read(output: &str) -> Option<TestCounts> {
    let output = TestOutput::new(output);
    let runners = [cargo, pytest, unittest, go, node, jest, vitest, mocha];
    total(runners.iter().filter_map(|runner| runner(&output)))
}

/// Patterns of the lines that say what went wrong, the most informative kind first.
const COMPLAINTS: [&str; 7] = [
    r"^thread .* panicked at .*\n(.*)",
    r"^(?:E +|# | *Exception during run: | *)(\w*Error\b.*)",
    r"^E +(.*)",
    r"^ *error(?:\[\w+\])?: .*",
    r"^\S+: error TS.*",
    r"^ *\S+\.go:\d+:.*",
    r"^ +● (.*)",
];

/// The line that best names an error, or else the last.
pub fn complaint(output: &str, code: i32) -> String {
    let output = TestOutput::new(output);
    // Lines with these words only say that the real cause follows.
    let is_cause = |line: &&str| !line.contains("to import test") && !line.contains("Error while");
    let named = COMPLAINTS.iter().flat_map(|kind| output.lines(kind)).find(is_cause);
    match named.or_else(|| output.0.lines().rfind(|line| !line.trim().is_empty())) {
        Some(line) => text::excerpt(line, 160),
        None => format!("exit code {code}"),
    }
}

struct TestOutput(String);

impl TestOutput {
    fn new(raw: &str) -> Self {
        let colour = Regex::new(r"\x1b\[[0-9;]*[A-Za-z]|\r");
        Self(colour.map_or_else(|_| raw.into(), |colour| colour.replace_all(raw, "").into()))
    }

    /// The first group of each match, or the whole match.
    fn lines(&self, pattern: &str) -> Vec<&str> {
        let Ok(pattern) = Regex::new(&format!("(?m){pattern}")) else { return Vec::new() };
        let found =
            pattern.captures_iter(&self.0).filter_map(|found| found.get(1).or(found.get(0)));
        found.map(|found| found.as_str()).collect()
    }

    fn count(&self, pattern: &str) -> u32 {
        self.lines(pattern).len() as u32
    }

    fn sum(&self, pattern: &str) -> Option<u32> {
        self.lines(pattern)
            .iter()
            .filter_map(|number| number.parse().ok())
            .reduce(u32::saturating_add)
    }

    /// Adds up summaries of the form "2 passed, 1 failed, 1 error".
    fn summaries(&self, pattern: &str) -> Option<TestCounts> {
        total(self.lines(pattern).into_iter().map(|line| TestCounts {
            passed: number_before(line, "passed"),
            failed: number_before(line, "failed"),
            unloaded: number_before(line, "error"),
        }))
    }
}

fn cargo(output: &TestOutput) -> Option<TestCounts> {
    // Nextest repeats the summary of a failed test, indented.
    let ran = output.summaries(r"^(?:test result: \w+\.| +Summary \[.*\] .* run:) (.*)");
    with_unloaded(ran, output.count(r"^error: could not compile"))
}

fn pytest(output: &TestOutput) -> Option<TestCounts> {
    let ran = output.summaries(r"^(?:=+ )?((?:\d+ \w+,? )+|no tests ran )in \d[\d.]*s");
    with_unloaded(ran, output.count(r"^ImportError while loading conftest"))
}

fn unittest(output: &TestOutput) -> Option<TestCounts> {
    let ran = output.sum(r"^Ran (\d+) tests? in ")?;
    let noted = |word| output.sum(&format!(r"^(?:OK|FAILED) \((?:.*, )?{word}=(\d+)")).unwrap_or(0);
    let bad = ["failures", "errors", "unexpected successes"]
        .map(noted)
        .into_iter()
        .fold(0, u32::saturating_add);
    let unimported = output.count(r"^ERROR: .*unittest\.loader\._FailedTest");
    // A failed set-up or tear-down is an error, but not among the tests that ran.
    let not_set_up = output.count(r"^ERROR: (?:setUp|tearDown)(?:Class|Module) ");
    let skipped_or_expected = noted("skipped").saturating_add(noted("expected failures"));
    Some(TestCounts {
        passed: ran
            .saturating_sub(bad.saturating_sub(not_set_up))
            .saturating_sub(skipped_or_expected),
        failed: bad.saturating_sub(unimported + not_set_up),
        unloaded: unimported + not_set_up,
    })
}

fn go(output: &TestOutput) -> Option<TestCounts> {
    let packages = output.count(r"^(?:ok  |FAIL|\?   )\t\S+[\t ]");
    if packages == 0 {
        return None;
    }
    Some(TestCounts {
        passed: output.count(r"^--- PASS: "),
        failed: output.count(r"^--- FAIL: "),
        unloaded: output.count(r"^FAIL\t.*\[(?:build|setup) failed\]"),
    })
}

fn node(output: &TestOutput) -> Option<TestCounts> {
    let passed = output.sum(r"^[#ℹ] pass (\d+)$")?;
    let failed = output.sum(r"^[#ℹ] fail (\d+)$")?;
    // A file that has no tests, or does not load, is reported as one test of that name.
    let files = |mark: &str| {
        let named = output.lines(&format!(r"^(?:{mark}) (\S+\.[cm]?[jt]sx?)(?: \([\d.]+ms\))?$"));
        named.into_iter().collect::<BTreeSet<_>>().len() as u32
    };
    let unloaded = files(r"not ok \d+ -|✖");
    let passed = passed.saturating_sub(files(r"ok \d+ -|✔"));
    Some(TestCounts { passed, failed: failed.saturating_sub(unloaded), unloaded })
}

fn jest(output: &TestOutput) -> Option<TestCounts> {
    let ran = output.summaries(r"^Tests: +(.*\d+ total)$");
    with_unloaded(ran, output.count(r"^ +● Test suite failed to run"))
}

fn vitest(output: &TestOutput) -> Option<TestCounts> {
    let ran = output.summaries(r"^ +Tests +(no tests|\d.*\(\d+\))$");
    with_unloaded(ran, output.sum(r"⎯ Failed Suites (\d+) ⎯").unwrap_or(0))
}

fn mocha(output: &TestOutput) -> Option<TestCounts> {
    let hooks = output.count(r#"^ +"(?:before|after) (?:all|each)" hook"#);
    let ran = output.sum(r"^ +(\d+) passing \(").map(|passed| TestCounts {
        passed,
        failed: output.sum(r"^ +(\d+) failing$").unwrap_or(0).saturating_sub(hooks),
        unloaded: hooks,
    });
    with_unloaded(ran, output.count(r"^ *Exception during run:"))
}

fn with_unloaded(ran: Option<TestCounts>, unloaded: u32) -> Option<TestCounts> {
    if unloaded == 0 {
        return ran;
    }
    let not_loaded = TestCounts { unloaded, ..TestCounts::default() };
    total(ran.into_iter().chain([not_loaded]))
}

fn total(all: impl Iterator<Item = TestCounts>) -> Option<TestCounts> {
    let mut all = all.peekable();
    all.peek().is_some().then(|| all.sum())
}

fn number_before(line: &str, word: &str) -> u32 {
    let words: Vec<&str> = line.split_whitespace().collect();
    let pair = words.windows(2).find(|pair| pair[1].starts_with(word));
    pair.and_then(|pair| pair[0].parse().ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_summary_is_read() {
        for (output, expected) in [
            (
                "test result: ok. 2 passed; 0 failed; 1 ignored\ntest result: FAILED. 1 passed; 3 failed;",
                (3, 3, 0),
            ),
            ("error: could not compile `a` (test \"b\")", (0, 0, 1)),
            ("     Summary [   0.1s] 3 tests run: 2 passed, 1 failed, 0 skipped", (2, 1, 0)),
            ("=== \x1b[31m1 failed\x1b[0m, 2 passed, 4 xfailed, 1 warning in 0.12s ===", (2, 1, 0)),
            ("2 errors in 61.00s (0:01:01)", (0, 0, 2)),
            ("no tests ran in 0.00s", (0, 0, 0)),
            (
                "Ran 6 tests in 0.1s\n\nFAILED (failures=1, errors=1, skipped=1, expected failures=1)",
                (2, 2, 0),
            ),
            (
                "ERROR: t (unittest.loader._FailedTest.t)\nRan 2 tests in 0s\n\nFAILED (errors=1)",
                (1, 0, 1),
            ),
            ("ERROR: setUpClass (t.T)\nRan 1 test in 0s\n\nFAILED (errors=1)", (1, 0, 1)),
            ("Ran 1 test in 0.000s\n\nOK (skipped=1)", (0, 0, 0)),
            (
                "--- PASS: TestA (0s)\n--- FAIL: TestB (0s)\n    --- FAIL: TestB/x (0s)\nFAIL\tm\t0.1s",
                (1, 1, 0),
            ),
            ("?   \tm\t[no test files]\nFAIL\tm/b [build failed]", (0, 0, 1)),
            (
                "ok 1 - adds\nok 2 - /w/empty.js\nnot ok 3 - /w/b.test.js\n# pass 2\n# fail 1",
                (1, 0, 1),
            ),
            ("✖ b.test.js (9.1ms)\nℹ pass 1\nℹ fail 2\n✖ b.test.js (9.1ms)", (1, 1, 1)),
            ("  ● Test suite failed to run\nTests:       1 failed, 2 passed, 3 total", (2, 1, 1)),
            (" Test Files  1 failed (1)\n      Tests  1 failed | 2 passed (3)", (2, 1, 0)),
            ("⎯⎯ Failed Suites 1 ⎯⎯\n      Tests  no tests", (0, 0, 1)),
            ("  2 passing (4ms)\n  1 pending\n  1 failing\n", (2, 1, 0)),
        ] {
            let (passed, failed, unloaded) = expected;
            assert_eq!(read(output), Some(TestCounts { passed, failed, unloaded }), "{output}");
        }
        assert_eq!(read("All 3 checks passed.\nok"), None);
    }
}
