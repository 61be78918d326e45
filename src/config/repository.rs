//! `.crs.toml`: what a repository says about its own reviews. It has no key for a provider, an
//! address or a command, so it can name none.

use std::path::Path;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::PathPatterns;
use super::keys::KeyTable;
use super::read::ConfigReader;
use super::review::{ReviewLevel, read_keyword};
use crate::text::Keyword;

static RULES_KEYS: LazyLock<KeyTable> = LazyLock::new(KeyTable::of::<RawRules>);

const MAX_BYTES: usize = 64 * 1024;

/// The checked contents of a repository's `.crs.toml`.
#[derive(Debug, Clone, Default)]
pub struct RepositoryRules {
    pub guidelines: String,
    pub ignore: PathPatterns,
    pub security_paths: PathPatterns,
    scopes: Vec<ReviewScope>,
    /// What is wrong with the file. A file that does not load gives no rules.
    pub problems: Vec<String>,
}

/// A part of the repository that is reviewed by rules of its own.
#[derive(Debug, Clone)]
pub struct ReviewScope {
    pub name: String,
    paths: PathPatterns,
    pub level: Option<ReviewLevel>,
    pub guidelines: String,
}

/// A repository's `.crs.toml`, as it is written.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
struct RawRules {
    /// Sentences that every reviewer is given.
    guidelines: Vec<String>,
    /// Patterns of the files that are not reviewed.
    ignore: Vec<String>,
    /// Patterns of more files that count as security surfaces.
    security_paths: Vec<String>,
    /// The parts of the repository that are read apart.
    scopes: Vec<RawScope>,
}

/// One of the `[[Scopes]]` of `.crs.toml`, as it is written.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
struct RawScope {
    /// The scope's name in the report.
    name: Option<String>,
    /// Patterns of the files that belong to the scope.
    paths: Vec<String>,
    /// The level at which the scope is read.
    level: Option<String>,
    /// More sentences for the scope's reviewers.
    guidelines: Vec<String>,
}

impl RepositoryRules {
    pub const FILE: &str = ".crs.toml";

    /// The file's text, as far as [`Self::parse`] needs it to see what is wrong.
    pub fn text_of(bytes: &[u8]) -> String {
        let bytes = &bytes[..bytes.len().min(4 * MAX_BYTES)];
        encoding_rs::UTF_8.decode(bytes).0.into_owned()
    }

    pub fn parse(text: &str) -> Self {
        if text.len() > MAX_BYTES {
            return Self {
                problems: vec![format!("{}: is larger than 64 KiB", Self::FILE)],
                ..Self::default()
            };
        }
        let mut reader = ConfigReader::new(Path::new(Self::FILE), text);
        let raw: RawRules = reader.read(&RULES_KEYS).unwrap_or_default();
        let rules = Self {
            guidelines: raw.guidelines.join("\n"),
            ignore: PathPatterns::read(&raw.ignore, "Ignore", &mut reader),
            security_paths: PathPatterns::read(&raw.security_paths, "SecurityPaths", &mut reader),
            scopes: raw
                .scopes
                .iter()
                .enumerate()
                .map(|(index, raw)| raw.resolve(index, &mut reader))
                .collect(),
            problems: Vec::new(),
        };
        let problems = reader.problems;
        let rules = if problems.errors.is_empty() { rules } else { Self::default() };
        Self { problems: [problems.errors.clone(), problems.non_fatal()].concat(), ..rules }
    }

    /// The scope that owns `path`, which is the last one that matches it.
    pub fn scope_of(&self, path: &str) -> Option<&ReviewScope> {
        self.scopes.iter().rfind(|scope| scope.paths.matches(path))
    }
}

impl RawScope {
    fn resolve(&self, index: usize, reader: &mut ConfigReader<'_>) -> ReviewScope {
        let place = |key: &str| format!("Scopes[{index}].{key}");
        ReviewScope {
            name: crate::text::excerpt(
                &self.name.clone().unwrap_or_else(|| self.paths.join(", ")),
                60,
            ),
            paths: PathPatterns::read(&self.paths, &place("Paths"), reader),
            level: self
                .level
                .as_ref()
                .and_then(|level| read_keyword(level, ReviewLevel::ALL, &place("Level"), reader)),
            guidelines: self.guidelines.join("\n"),
        }
    }
}
