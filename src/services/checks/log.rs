//! A job's log as plain text, with the place where it failed.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::diff::Diff;
use crate::github::Download;
use crate::text;

const EXCERPT_LINES: usize = 100;

/// The lines of the excerpt that follow the error. Its cause is usually above it.
const LINES_AFTER_THE_ERROR: usize = 10;

/// The longest line that is kept whole. An editor slows down on longer ones.
const MAX_LINE_CHARS: usize = 2000;
const MAX_PLACES: usize = 1000;
const ERROR_MARK: &str = "##[error]";
const FAILED_STEP_MARK: &str = "##[error]Process completed";
const STEP_MARK: &str = "##[group]Run ";

static TIMESTAMP: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^\x{feff}?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z ?").ok());

static FAILURE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"\b(FAIL|FAILED|FAILURE|ERROR|Traceback|panicked)\b|\b([a-z]*error|\w*Error)(\[\w+\])?:",
    )
    .ok()
});

/// Matches `src/a.rs:12`, `src/a.ts(12,3)` and Python's `"src/a.py", line 12`.
static PATH_AND_LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"([\w.@+/-]*\w\.[A-Za-z]\w*)(?::|\(|", line )([1-9]\d{0,6})\b"#).ok()
});

/// The folder in which a runner checks the repository out.
static WORKSPACE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(.*/(work|_work|__w)/[^/]+/[^/]+|/github/workspace)/").ok());

/// The log of one job.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CheckLog {
    /// The log, without timestamps or escape codes. A line of over 2,000 characters is cut.
    text: String,
    /// At most 100 lines around what failed, or the last ones.
    pub excerpt: String,
    /// The line of `text`, counted from 1, that first tells of the failure. Null if none does.
    error_row: Option<usize>,
    /// The lines of the repository's files that the log names, in its order. Those nearest to the
    /// error are kept if there are over 1,000.
    places: Vec<LoggedPlace>,
    /// A sentence for each way in which `text` is not the whole log.
    notes: Vec<String>,
}

/// A line of a file that a log names.
#[derive(Debug, Serialize, JsonSchema)]
struct LoggedPlace {
    /// The line of the log's `text`, counted from 1.
    row: usize,
    /// The path from the top of the repository, as far as the log tells. The file may not exist.
    path: String,
    line: u32,
}

impl CheckLog {
    pub fn read(download: &Download, diff: &Diff) -> Self {
        let mut notes = Vec::new();
        let mut bytes = &download.bytes[..];
        if download.is_cut {
            notes.push("The log is over 4 MiB, so only its end is shown.".into());
            // The first line is only the end of one.
            bytes = &bytes[bytes.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1)..];
        }
        let (decoded, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
        if is_garbled {
            notes.push("Some of the log is not UTF-8, and is shown as \u{fffd}.".into());
        }
        let lines: Vec<String> = decoded.lines().filter_map(plain_line).collect();
        let (excerpt, error_row) = excerpt_of(&lines);
        Self {
            text: joined(&lines),
            excerpt,
            places: places_in(&lines, error_row.unwrap_or(lines.len()), diff),
            error_row,
            notes,
        }
    }
}

/// The lines around what failed, and the one among them that first tells of it, counted from 1.
fn excerpt_of(lines: &[String]) -> (String, Option<usize>) {
    let first_with = |start: &str| lines.iter().position(|line| line.starts_with(start));
    let marked = first_with(FAILED_STEP_MARK).or_else(|| first_with(ERROR_MARK));
    let end = marked.or_else(|| lines.iter().position(|line| is_failure(line)));
    let end = end.map_or(lines.len(), |end| lines.len().min(end + 1 + LINES_AFTER_THE_ERROR));
    let start = end.saturating_sub(EXCERPT_LINES);
    let above = &lines[..marked.unwrap_or(end)];
    let step_start = above.iter().rposition(|line| line.starts_with(STEP_MARK)).unwrap_or(0);
    // A test runner goes on after a failure, so the end of its output may not name it.
    if let Some(early) = (step_start..start).find(|row| names_a_failure(&lines[*row])) {
        let half = EXCERPT_LINES / 2;
        let from = early.saturating_sub(LINES_AFTER_THE_ERROR);
        let [first, last] =
            [from..from + half - 1, end - half..end].map(|rows| joined(&lines[rows]));
        return (format!("{first}…\n{last}"), Some(early + 1));
    }
    // The runner's own mark often says no more than that the step has failed.
    let is_its_cause = |row: &usize| is_failure(&lines[*row]) || names_a_failure(&lines[*row]);
    let cause = (start.max(step_start)..above.len()).find(is_its_cause);
    (joined(&lines[start..end]), cause.or(marked).map(|row| row + 1))
}

fn joined(lines: &[String]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// Whether the line surely tells of a failure. One that only has the word "error" may be from a test
/// that passed.
fn names_a_failure(line: &str) -> bool {
    [ERROR_MARK, "FAILED", "--- FAIL", "FAIL:", "not ok "].iter().any(|mark| line.contains(mark))
}

/// The line as a terminal would have left it. `None` if it only ends a group.
fn plain_line(line: &str) -> Option<String> {
    let line = TIMESTAMP.as_ref().map_or(line.into(), |timestamp| timestamp.replace(line, ""));
    let line = anstream::adapter::strip_str(&line).to_string();
    // A progress bar writes over itself.
    let line = line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default();
    let line = text::shortened(line, MAX_LINE_CHARS);
    (line != "##[endgroup]").then(|| text::printable(&line))
}

fn is_failure(line: &str) -> bool {
    FAILURE.as_ref().is_some_and(|failure| failure.is_match(line))
}

fn places_in(lines: &[String], error_row: usize, diff: &Diff) -> Vec<LoggedPlace> {
    let place = |(line, row): (&String, usize)| {
        let found = PATH_AND_LINE.as_ref()?.captures(line)?;
        let path = WORKSPACE.as_ref()?.replace(&found[1], "");
        Some(LoggedPlace {
            row,
            path: text::inside_repository(&path)?.into(),
            line: found[2].parse().ok()?,
        })
    };
    let mut places: Vec<LoggedPlace> = lines.iter().zip(1..).filter_map(place).collect();
    places.sort_by_key(|place| place.row.abs_diff(error_row));
    places.truncate(MAX_PLACES);
    places.sort_by_key(|place| place.row);
    // A tool that runs in a subfolder names its files from there.
    let paths = diff.paths();
    for place in &mut places {
        if diff.files_at(&place.path).next().is_some() {
            continue;
        }
        let ending = format!("/{}", place.path);
        if let [only] = paths.iter().filter(|path| path.ends_with(&ending)).collect::<Vec<_>>()[..]
        {
            place.path = (*only).into();
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_logs() {
        let log = "2026-12-01T10:00:00.1234567Z ##[group]Run it\r\n\x1b[31mFAILED\x1b[0m a.py:10\n10%\r100%\n\
            File \"/home/runner/work/shop/shop/a.py\", line 7\n##[endgroup]\n##[error]Process completed\n";
        crate::fuzz::fuzz(&[log, &format!("FAILED\n{}{log}", "ok\n".repeat(120))], |bytes| {
            let is_cut = bytes.len() % 2 == 0;
            let download = Download { status: Default::default(), bytes: bytes.into(), is_cut };
            let log = CheckLog::read(&download, &Diff::default());
            let rows = 1..=log.text.lines().count();
            assert!(log.error_row.is_none_or(|row| rows.contains(&row)));
            assert!(log.places.iter().all(|place| rows.contains(&place.row)));
            assert!(!log.text.contains(text::is_unprintable));
        });
    }
}
