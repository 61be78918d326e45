//! From the bytes of a config file to its plain struct, noting the line of every key.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use toml_edit::{Document, Item, TableLike};

use super::schema::{self, KeyTable, ValueShape};
use crate::text;

/// Keys of the Go program for things that crs does not do.
const NOT_SUPPORTED: [&str; 8] = [
    "JiraDomain",
    "JiraEpic",
    "ReleaseCheckCommand",
    "Prune",
    "IncludeDiff",
    "Owner",
    "Chat",
    "Webhooks",
];

/// What is wrong with a file. Every message starts with the file, the line and the key.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ConfigProblems {
    /// Problems that stop the file from loading.
    pub errors: Vec<String>,
    /// Problems that break one entry while the rest works. An update that adds such a mistake is
    /// refused.
    pub mistakes: Vec<String>,
    /// Notes on what is ignored.
    pub warnings: Vec<String>,
}

/// Reads one config file, and collects its problems with their lines.
pub struct ConfigReader<'a> {
    file: &'a Path,
    text: &'a str,
    line_ends: Vec<usize>,
    /// The line of each key, by its place, such as `AIFeatures[1].Mode`.
    lines: HashMap<String, usize>,
    root: KeyTable,
    pub problems: ConfigProblems,
}

/// The text of a file as any editor saves it: UTF-8 or UTF-16, with or without a BOM.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map_err(|_| "1: the file is not valid UTF-16".to_owned())
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => std::str::from_utf8(rest)
            .map(str::to_owned)
            .map_err(|bad| format!("{}: this line is not UTF-8", line_of(rest, bad.valid_up_to()))),
    }
}

fn line_of(text: &[u8], offset: usize) -> usize {
    text.iter().take(offset).filter(|byte| **byte == b'\n').count() + 1
}

impl<'a> ConfigReader<'a> {
    pub fn new(file: &'a Path, text: &'a str) -> Self {
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Self {
            file,
            text,
            line_ends,
            lines: HashMap::new(),
            root: &[],
            problems: ConfigProblems::default(),
        }
    }

    pub fn read<T: DeserializeOwned>(&mut self, keys: KeyTable) -> Option<T> {
        let document = Document::parse(self.text).map_err(|bad| self.syntax_error(&bad)).ok()?;
        self.root = keys;
        let value = self.table("", document.as_table(), keys);
        serde_json::from_value(value).map_err(|bad| self.error("", &bad.to_string())).ok()
    }

    pub fn error(&mut self, place: &str, message: &str) {
        self.problems.errors.push(self.describe(place, message));
    }

    pub fn mistake(&mut self, place: &str, message: &str) -> String {
        let described = self.describe(place, message);
        if !self.problems.mistakes.contains(&described) {
            self.problems.mistakes.push(described.clone());
        }
        described
    }

    pub fn warning(&mut self, place: &str, message: &str) {
        self.problems.warnings.push(self.describe(place, message));
    }

    pub fn describe(&self, place: &str, message: &str) -> String {
        // A key that is absent is reported at the line of its table.
        let table = place.rsplit_once('.').map_or(place, |(table, _)| table);
        let line = self.lines.get(place).or(self.lines.get(table)).unwrap_or(&1);
        let key: String = place.split(['[', ']']).step_by(2).collect();
        text::one_line(&format!("{}:{line}: {key} {message}", self.file.display()))
    }

    fn syntax_error(&mut self, error: &toml_edit::TomlError) {
        let line = line_of(self.text.as_bytes(), error.span().map_or(0, |span| span.start));
        // Only the key is quoted, since a value may hold a secret.
        let written = self.text.lines().nth(line - 1).and_then(|text| {
            text.split_once('=')
                .map(|(key, _)| key)
                .or(text.trim_start().starts_with('[').then_some(text))
        });
        let key = text::excerpt(written.unwrap_or("this line"), 40);
        let message = text::one_line(error.message());
        self.problems
            .errors
            .push(format!("{}:{line}: {key} is not valid TOML: {message}", self.file.display()));
    }

    fn note_line(&mut self, place: &str, span: Option<Range<usize>>) {
        if let Some(span) = span {
            let line = self.line_ends.partition_point(|end| *end < span.start) + 1;
            self.lines.insert(place.to_owned(), line);
        }
    }

    fn table(&mut self, parent: &str, table: &dyn TableLike, keys: KeyTable) -> Value {
        let mut values = Map::new();
        for (written, item) in table.iter() {
            let known = schema::find(keys, written);
            let name = known.map_or(written, |(name, _)| name);
            let place =
                if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") };
            self.note_line(&place, table.key(written).and_then(toml_edit::Key::span));
            match known {
                None => self.unknown_key(&place, written, keys),
                Some(_) if values.contains_key(name) => self.error(&place, "is set twice"),
                Some((_, shape)) => {
                    if let Some(value) = self.value(&place, item, shape) {
                        values.insert(name.to_owned(), value);
                    }
                }
            }
        }
        values.into()
    }

    fn unknown_key(&mut self, place: &str, written: &str, keys: KeyTable) {
        // Ignoring a misspelled GithubURL would send an Enterprise Server's token to github.com.
        if written.replace(['_', '-'], "").eq_ignore_ascii_case("GithubURL")
            && schema::find(self.root, "GithubURL").is_some()
        {
            return self
                .error(place, "must be spelled GithubURL, and stand above the first [table]");
        }
        let message = if NOT_SUPPORTED.iter().any(|key| key.eq_ignore_ascii_case(written)) {
            "is not supported by crs, and is ignored".to_owned()
        } else if let Some((name, _)) = schema::find(self.root, written) {
            format!("is ignored here: {name} belongs above the first [table]")
        } else {
            let nearest = text::nearest(written, keys.iter().map(|(name, _)| *name));
            format!(
                "is not a known key and is ignored; the nearest is {}",
                nearest.unwrap_or_default()
            )
        };
        self.warning(place, &message);
    }

    /// Reads a value of the given shape. `None` for a wrong value, and for an empty string, which
    /// the Go program writes for "not set".
    fn value(&mut self, place: &str, item: &Item, shape: ValueShape) -> Option<Value> {
        let count = |n: &i64| (1..=1_000_000).contains(n);
        let (value, expected) = match shape {
            ValueShape::Text | ValueShape::Texts
                if item.as_str().is_some_and(|text| text.trim().is_empty()) =>
            {
                return None;
            }
            ValueShape::Text => {
                (item.as_str().map(|text| text.trim().into()), "a string in quotes")
            }
            ValueShape::Flag => (item.as_bool().map(Value::from), "true or false, without quotes"),
            ValueShape::Count => (
                item.as_integer().filter(count).map(Value::from),
                "a whole number from 1 to 1000000",
            ),
            ValueShape::Amount => (
                item.as_integer().filter(|n| (1..=1_000_000_000).contains(n)).map(Value::from),
                "a whole number from 1 to 1000000000",
            ),
            ValueShape::Rank => (item.as_integer().map(Value::from), "a whole number"),
            ValueShape::Texts => (texts(item), "a list of strings, as in [\"a\", \"b\"]"),
            ValueShape::Table(keys) => {
                (item.as_table_like().map(|t| self.table(place, t, keys)), "a [table]")
            }
            ValueShape::Tables(keys) => (self.tables(place, item, keys), "a list of [[tables]]"),
            ValueShape::Map(shape) => {
                (item.as_table_like().map(|t| self.map(place, t, *shape)), "a [table]")
            }
        };
        if value.is_none() {
            self.error(place, &format!("must be {expected}"));
        }
        value
    }

    fn tables(&mut self, place: &str, item: &Item, keys: KeyTable) -> Option<Value> {
        let rows: Vec<(&dyn TableLike, _)> = match item {
            Item::ArrayOfTables(tables) => tables.iter().map(|t| (t as _, t.span())).collect(),
            Item::Table(table) => vec![(table, table.span())],
            _ => {
                let rows =
                    item.as_array()?.iter().map(|v| Some((v.as_inline_table()? as _, v.span())));
                rows.collect::<Option<_>>()?
            }
        };
        let mut values = Vec::new();
        for (index, (table, span)) in rows.into_iter().enumerate() {
            let place = format!("{place}[{index}]");
            self.note_line(&place, span);
            values.push(self.table(&place, table, keys));
        }
        Some(Value::Array(values))
    }

    fn map(&mut self, parent: &str, table: &dyn TableLike, shape: ValueShape) -> Value {
        let mut values = Map::new();
        for (name, item) in table.iter() {
            let place = format!("{parent}.{name}");
            self.note_line(&place, table.key(name).and_then(toml_edit::Key::span));
            if let Some(value) = self.value(&place, item, shape) {
                values.insert(name.to_owned(), value);
            }
        }
        Value::Object(values)
    }
}

/// Reads a list of strings. A lone string stands for a list of one.
fn texts(item: &Item) -> Option<Value> {
    match item.as_str() {
        Some(only) => Some(vec![only.trim()].into()),
        None => item.as_array()?.iter().map(|value| value.as_str().map(str::trim)).collect(),
    }
}

/// Looks up a name in any letter case. The error goes after the key in a message.
pub fn choose<T: Clone>(name: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.clone()).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|(known, _)| *known).collect();
        format!("cannot be \"{name}\": choose from {}", names.join(", "))
    })
}
