//! What a repository's base branch says about how it is written and where it keeps changing.

use std::collections::{BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::deep_review::code::source::CommitContents;
use crate::error::Result;
use crate::git::Git;
use crate::pull::paths;

const MAX_AGE: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_COMMITS_BEHIND: usize = 100;
const RECENT_COMMITS: usize = 20;
const HOT_IN_RECENT: usize = 5;
const HISTORY_COMMITS: usize = 500;
const TEST_FOLDERS_NAMED: usize = 5;

/// How the names of linters' and formatters' config files start, without a leading dot.
const LINTERS: &str = "eslint prettier biome ruff flake8 pylintrc mypy golangci rubocop clippy rustfmt \
    checkstyle editorconfig clang-format clang-tidy pre-commit-config stylelint";

const TEST_COMMANDS: [(&str, &str); 8] = [
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("pyproject.toml", "python -m pytest"),
    ("setup.py", "python -m pytest"),
    ("package.json", "npm test"),
    ("pom.xml", "mvn test"),
    ("build.gradle", "gradle test"),
    ("Gemfile", "bundle exec rake test"),
];

/// A repository's conventions and its most often changed files, read from one base commit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RepositoryProfile {
    commit: String,
    built_at: Timestamp,
    /// The text that tells reviewers of the linters, where tests live and how to run them. `None`
    /// in a profile of crs 0.1.0, which is built again.
    pub tooling: Option<String>,
    pub hot_files: BTreeSet<String>,
}

impl RepositoryProfile {
    pub async fn build(git: &Git, base: &str) -> Result<Self> {
        let (source, history) = tokio::join!(
            CommitContents::at(Some(git), base),
            git.files_by_commit(base, HISTORY_COMMITS)
        );
        Ok(Self {
            commit: base.into(),
            built_at: Timestamp::now(),
            tooling: Some(tooling(&source)),
            hot_files: hot_files(&history?),
        })
    }

    pub async fn still_holds(&self, git: &Git, base: &str) -> bool {
        self.tooling.is_some()
            && Timestamp::now().duration_since(self.built_at) < MAX_AGE
            && (self.commit == base
                || git
                    .commits_between(&self.commit, base)
                    .await
                    .is_ok_and(|count| count < MAX_COMMITS_BEHIND))
    }
}

fn tooling(base: &CommitContents) -> String {
    let is_linter = |path: &&str| {
        !path.contains('/')
            && LINTERS.split(' ').any(|name| path.trim_start_matches('.').starts_with(name))
    };
    let command = TEST_COMMANDS.iter().find(|(file, _)| base.file(file).is_some());
    let facts = [
        ("Linters and formatters", base.paths().filter(is_linter).collect::<Vec<_>>().join(", ")),
        ("Tests live in", test_folders(base).join(", ")),
        ("Tests probably run with", command.map_or("", |(_, command)| command).into()),
    ];
    let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
    known.map(|(name, value)| format!("{name}: {value}\n")).collect()
}

fn test_folders(base: &CommitContents) -> Vec<&str> {
    let tests = base.paths().filter(|path| paths::is_test(path));
    let folders =
        by_frequency(tests.map(|path| path.rsplit_once('/').map_or(".", |(folder, _)| folder)));
    folders.into_iter().take(TEST_FOLDERS_NAMED).map(|(folder, _)| folder).collect()
}

/// The files that change often. `history` has each commit's files, newest first.
fn hot_files(history: &[Vec<String>]) -> BTreeSet<String> {
    let counted =
        |commits: usize| by_frequency(history.iter().take(commits).flatten().map(String::as_str));
    let recent = counted(RECENT_COMMITS);
    let all = counted(HISTORY_COMMITS);
    // A file that only ties with the rest is not among the top twentieth.
    let usual = all.get(all.len() / 20).map_or(0, |(_, count)| *count);
    let lately = recent.into_iter().filter(|(_, count)| *count > HOT_IN_RECENT);
    lately
        .chain(all.into_iter().filter(|(_, count)| *count > usual))
        .map(|(path, _)| path.into())
        .collect()
}

fn by_frequency<'a>(names: impl Iterator<Item = &'a str>) -> Vec<(&'a str, usize)> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for name in names {
        *counts.entry(name).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(name, count)| (std::cmp::Reverse(*count), *name));
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_hot_lately_or_over_the_years() {
        let commits = |path: &str, count| vec![vec![path.to_owned()]; count];
        let quiet = (0..37).map(|n| vec![format!("quiet{n}")]).collect();
        let history = [commits("busy", 6), commits("five", 5), quiet, commits("old", 30)].concat();
        assert_eq!(hot_files(&history), ["busy".into(), "old".into()].into());
        assert!(hot_files(&commits("only", 3)).is_empty());
    }
}
