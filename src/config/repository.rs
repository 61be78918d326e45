//! `.crs.toml`: what a repository says about its own reviews. It has no key for a provider, an
//! address or a command, so it can name none.

use std::path::Path;

use serde::Deserialize;

use super::Globs;
use super::read::{Reader, decode};
use super::review::{Level, word};
use super::schema::Keys;
use super::schema::Shape::{Tables, Text, Texts};

const ROOT: Keys = &[
    ("Guidelines", Texts),
    ("Ignore", Texts),
    ("SecurityPaths", Texts),
    ("Scopes", Tables(SCOPE)),
];
const SCOPE: Keys = &[("Name", Text), ("Paths", Texts), ("Level", Text), ("Guidelines", Texts)];

const MAX_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone, Default)]
pub struct RepositoryRules {
    pub guidelines: String,
    pub ignore: Globs,
    pub security_paths: Globs,
    scopes: Vec<Scope>,
    /// What is wrong with the file. One that does not load gives no rules.
    pub problems: Vec<String>,
}

/// A part of the repository that is reviewed by rules of its own.
#[derive(Debug, Clone)]
pub struct Scope {
    pub name: String,
    paths: Globs,
    pub level: Option<Level>,
    pub guidelines: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct RawRules {
    guidelines: Vec<String>,
    ignore: Vec<String>,
    security_paths: Vec<String>,
    scopes: Vec<RawScope>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct RawScope {
    name: Option<String>,
    paths: Vec<String>,
    level: Option<String>,
    guidelines: Vec<String>,
}

impl RepositoryRules {
    pub const FILE: &str = ".crs.toml";

    /// The file's text, as far as [`Self::parse`] needs it to see what is wrong.
    pub fn text_of(bytes: &[u8]) -> String {
        let bytes = &bytes[..bytes.len().min(4 * MAX_BYTES)];
        decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn parse(text: &str) -> Self {
        if text.len() > MAX_BYTES {
            return Self {
                problems: vec![format!("{}: is larger than 64 KiB", Self::FILE)],
                ..Self::default()
            };
        }
        let mut reader = Reader::new(Path::new(Self::FILE), text);
        let raw: RawRules = reader.read(ROOT).unwrap_or_default();
        let rules = Self {
            guidelines: raw.guidelines.join("\n"),
            ignore: Globs::read(&raw.ignore, "Ignore", &mut reader),
            security_paths: Globs::read(&raw.security_paths, "SecurityPaths", &mut reader),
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
        Self { problems: [problems.errors.clone(), problems.lesser()].concat(), ..rules }
    }

    /// The last scope that matches owns a file.
    pub fn scope_of(&self, path: &str) -> Option<&Scope> {
        self.scopes.iter().rfind(|scope| scope.paths.matches(path))
    }
}

impl RawScope {
    fn resolve(&self, index: usize, reader: &mut Reader<'_>) -> Scope {
        let place = |key: &str| format!("Scopes[{index}].{key}");
        Scope {
            name: crate::text::excerpt(
                &self.name.clone().unwrap_or_else(|| self.paths.join(", ")),
                60,
            ),
            paths: Globs::read(&self.paths, &place("Paths"), reader),
            level: self
                .level
                .as_ref()
                .and_then(|level| word(level, Level::WORDS, &place("Level"), reader)),
            guidelines: self.guidelines.join("\n"),
        }
    }
}
