//! `file-ordering`: in what order should I read the files?

use schemars::JsonSchema;
use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::report::location;
use super::{Body, Feature, Given, Place, Report, overview};
use crate::diff::Diff;
use crate::model::Failure;
use crate::pull::paths::{self, name_of};
use crate::text;

pub const ID: &str = "file-ordering";

const INSTRUCTIONS: &str = include_str!("file_ordering.md");

/// The feature that puts the changed files in reading order.
pub struct FileOrdering;

#[async_trait]
impl Feature for FileOrdering {
    fn id(&self) -> &'static str {
        ID
    }

    fn name(&self) -> &'static str {
        "File ordering"
    }

    fn description(&self) -> &'static str {
        "In what order should I read the files?"
    }

    fn code_only(&self) -> bool {
        true
    }

    fn applied(&self) -> bool {
        true
    }

    async fn run(&self, Given { pull, model, .. }: Given<'_>) -> Result<Report, Failure> {
        let paths = pull.diff.paths();
        if paths.is_empty()
            && let Some(why) = &pull.diff.gap
        {
            return Ok(Report::insufficient(vec![format!("the diff: {why}")]));
        }
        if paths.len() < 2 {
            return Ok(report(&paths, paths.iter().map(|path| (*path).to_owned()).collect()));
        }
        let (prompt, truncated) = overview::prompt(INSTRUCTIONS, pull);
        let answer = model.ask(prompt).await?;
        let written = written_paths(&answer.text(), &paths);
        if named(&paths, &written).is_empty() {
            return Err(answer.unreadable("path of this pull request"));
        }
        Ok(Report { truncated, ..report(&paths, written) })
    }
}

/// The `report` of `file-ordering`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FileOrderReport {
    /// The paths in reading order.
    files: Vec<String>,
}

/// The paths in a stored report.
pub fn stored_paths(data: &Value) -> Option<Vec<String>> {
    Some(FileOrderReport::deserialize(data).ok()?.files)
}

/// The indices of the diff's files in reading order: as `written`, or else git's with tests last.
pub fn reading_order(diff: &Diff, written: Option<&[String]>) -> Vec<usize> {
    let named = written.map(|written| named(&diff.paths(), written)).unwrap_or_default();
    let ranks: HashMap<&str, usize> =
        named.iter().enumerate().map(|(rank, path)| (*path, rank)).collect();
    let mut order: Vec<usize> = (0..diff.files.len()).collect();
    order.sort_by_cached_key(|index| {
        let path = diff.files[*index].path.as_str();
        let goes_last = named.is_empty() && paths::is_test(path);
        (ranks.get(path).copied().unwrap_or(usize::MAX), goes_last)
    });
    order
}

/// The files that the model named, each once.
fn named<'a>(paths: &[&'a str], written: &[String]) -> Vec<&'a str> {
    let exact: HashSet<&str> = paths.iter().copied().collect();
    let mut by_base_name: HashMap<&str, Option<&str>> = HashMap::new();
    for path in paths {
        by_base_name.entry(name_of(path)).and_modify(|only| *only = None).or_insert(Some(path));
    }
    let mut seen = HashSet::new();
    let find = |name: &String| {
        exact.get(name.as_str()).copied().or_else(|| *by_base_name.get(name_of(name))?)
    };
    written.iter().filter_map(find).filter(|path| seen.insert(*path)).collect()
}

/// The answer's lines without list markers and backticks. A real path is never trimmed.
fn written_paths(answer: &str, paths: &[&str]) -> Vec<String> {
    let real: HashSet<&str> = paths.iter().copied().collect();
    let steps: [fn(&str) -> &str; 4] = [
        without_list_marker,
        |line| line.split('`').nth(1).unwrap_or(line),
        |line| line.rsplit_once(" (+").map_or(line, |(path, _)| path),
        |line| line.trim_matches(['*', '"', ',']),
    ];
    let bare = |line| {
        steps
            .iter()
            .fold(line, |line, step| if real.contains(line) { line } else { step(line).trim() })
    };
    let lines = answer.lines().map(str::trim).filter(|line| !line.starts_with("```"));
    // An answer of noise must not grow the report without bound.
    lines
        .map(bare)
        .filter(|line| !line.is_empty())
        .take(4 * paths.len() + 100)
        .map(str::to_owned)
        .collect()
}

fn without_list_marker(line: &str) -> &str {
    let is_number = |word: &str| {
        word.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u32>().is_ok())
    };
    match line.split_once(' ') {
        Some((marker, rest)) if matches!(marker, "-" | "*" | "+" | "•") || is_number(marker) => {
            rest
        }
        _ => line,
    }
}

fn report(paths: &[&str], written: Vec<String>) -> Report {
    let named = named(paths, &written);
    let is_named: HashSet<&str> = named.iter().copied().collect();
    let mut body = Body::titled("Reading order");
    for path in named.iter().chain(paths.iter().filter(|path| !is_named.contains(*path))) {
        body.item(&[location(path, None)], Some(Place::new(path, None)));
    }
    let log_line = format!("placed {} of {}", named.len(), text::count(paths.len(), "file"));
    Report { data: json!(FileOrderReport { files: written }), log_line, ..Report::new(body) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::features::samples;

    fn order(paths: &[&str], answer: Option<&str>) -> Vec<String> {
        let diff = samples::diff(&paths.iter().map(|path| (*path, 1)).collect::<Vec<_>>());
        let written = answer.map(|answer| written_paths(answer, paths));
        reading_order(&diff, written.as_deref())
            .into_iter()
            .map(|index| paths[index].to_owned())
            .collect()
    }

    #[test]
    fn decoration_is_tolerated_and_an_ambiguous_name_is_not() {
        let paths = ["a/mod.rs", "b/mod.rs", "b/only.rs", "1. odd", "__init__.py", "tests/t.rs"];
        let answer = "Here:\n```\n1. `tests/t.rs` first\n- mod.rs\n2) **only.rs**\n1. odd\n* __init__.py  (+1 -0)\n```";
        assert_eq!(
            order(&paths, Some(answer)),
            ["tests/t.rs", "b/only.rs", "1. odd", "__init__.py", "a/mod.rs", "b/mod.rs"]
        );
    }

    #[test]
    fn with_no_order_tests_go_last() {
        assert_eq!(order(&["a_test.go", "b.go", "c.go"], None), ["b.go", "c.go", "a_test.go"]);
    }

    #[test]
    fn prompt() {
        insta::assert_snapshot!(
            overview::prompt(INSTRUCTIONS, &samples::pull(&[("a.py", 1), ("b.py", 2)])).0
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn an_order_is_a_permutation(
            paths in prop::collection::btree_set("([ab]/)?[abc]", 1..8),
            answer in "((- |1\\. |`)?([ab]/)?[a-d]`?\n){0,12}",
        ) {
            let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
            let mut ordered = order(&paths, Some(&answer));
            ordered.sort();
            prop_assert_eq!(ordered, paths);
        }
    }
}
