//! From the bytes of a config file to its plain struct, noting the line of every key.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::keys::{KeyTable, ValueShape};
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

static NO_KEYS: KeyTable = KeyTable::EMPTY;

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
    root: &'static KeyTable,
    pub problems: ConfigProblems,
}

/// The text of a file as any editor saves it: UTF-8, or whatever its BOM says.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    if has_errors {
        let line = line_of(text.as_bytes(), text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        return Err(format!("{line}: this line is not {}", encoding.name()));
    }
    Ok(text.into_owned())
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
            root: &NO_KEYS,
            problems: ConfigProblems::default(),
        }
    }

    pub fn read<T: DeserializeOwned>(&mut self, keys: &'static KeyTable) -> Option<T> {
        let document = DeTable::parse(self.text).map_err(|bad| self.syntax_error(&bad)).ok()?;
        self.root = keys;
        let value = self.table("", document.get_ref(), keys);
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

    fn syntax_error(&mut self, error: &toml::de::Error) {
        let line = line_of(self.text.as_bytes(), error.span().map_or(0, |span| span.start));
        // Only the key is quoted, since a value may hold a secret.
        let written = self.text.lines().nth(line - 1).and_then(|text| {
            text.split_once('=')
                .map(|(key, _)| key)
                .or(text.trim_start().starts_with('[').then_some(text))
        });
        let key = text::excerpt(written.unwrap_or("this line"), 40);
        let has_no_break_space =
            self.text.lines().nth(line - 1).is_some_and(|text| text.contains('\u{a0}'));
        let mut message = text::one_line(error.message());
        if has_no_break_space {
            message += "; the line has a no-break space, so type its spaces again";
        }
        self.problems
            .errors
            .push(format!("{}:{line}: {key} is not valid TOML: {message}", self.file.display()));
    }

    fn note_line(&mut self, place: &str, span: Range<usize>) {
        let line = self.line_ends.partition_point(|end| *end < span.start) + 1;
        self.lines.insert(place.to_owned(), line);
    }

    fn table(&mut self, parent: &str, table: &DeTable<'_>, keys: &KeyTable) -> Value {
        let mut values = Map::new();
        for (key, item) in table {
            let written: &str = key.get_ref();
            let known = keys.find(written);
            let name = known.map_or(written, |(name, _)| name);
            let place =
                if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") };
            self.note_line(&place, key.span());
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

    fn unknown_key(&mut self, place: &str, written: &str, keys: &KeyTable) {
        // Ignoring a misspelled GithubURL would send an Enterprise Server's token to github.com.
        if written.replace(['_', '-'], "").eq_ignore_ascii_case("GithubURL")
            && self.root.find("GithubURL").is_some()
        {
            return self
                .error(place, "must be spelled GithubURL, and stand above the first [table]");
        }
        let message = if NOT_SUPPORTED.iter().any(|key| key.eq_ignore_ascii_case(written)) {
            "is not supported by crs, and is ignored".to_owned()
        } else if let Some((name, _)) = self.root.find(written) {
            format!("is ignored here: {name} belongs above the first [table]")
        } else {
            let nearest = text::nearest(written, keys.names());
            format!(
                "is not a known key and is ignored; the nearest is {}",
                nearest.unwrap_or_default()
            )
        };
        self.warning(place, &message);
    }

    /// Reads a value of the given shape. `None` for a wrong value, and for an empty string, which
    /// the Go program writes for "not set".
    fn value(
        &mut self,
        place: &str,
        spanned: &Spanned<DeValue<'_>>,
        shape: &ValueShape,
    ) -> Option<Value> {
        let item = spanned.get_ref();
        let integer =
            item.as_integer().and_then(|n| i64::from_str_radix(n.as_str(), n.radix()).ok());
        let value = match shape {
            ValueShape::Text | ValueShape::Texts
                if item.as_str().is_some_and(|text| text.trim().is_empty()) =>
            {
                return None;
            }
            ValueShape::Text => item.as_str().map(|text| text.trim().into()),
            ValueShape::Flag => item.as_bool().map(Value::from),
            ValueShape::Count { max } => {
                integer.filter(|n| (1..=*max).contains(n)).map(Value::from)
            }
            ValueShape::Rank => integer.map(Value::from),
            ValueShape::Texts => texts(item),
            ValueShape::Table(keys) => item.as_table().map(|table| self.table(place, table, keys)),
            ValueShape::Tables(keys) => self.tables(place, spanned, keys),
            ValueShape::AnyTable => as_json(item).filter(Value::is_object),
            ValueShape::Map(shape) => item.as_table().map(|table| self.map(place, table, shape)),
        };
        if value.is_none() {
            self.error(place, &format!("must be {shape}"));
        }
        value
    }

    /// Reads a list of tables. A lone table stands for a list of one.
    fn tables(
        &mut self,
        place: &str,
        item: &Spanned<DeValue<'_>>,
        keys: &KeyTable,
    ) -> Option<Value> {
        let rows = match item.get_ref().as_array() {
            Some(rows) => rows.iter().collect(),
            None => vec![item],
        };
        let mut values = Vec::new();
        for (index, row) in rows.into_iter().enumerate() {
            let place = format!("{place}[{index}]");
            self.note_line(&place, row.span());
            values.push(self.table(&place, row.get_ref().as_table()?, keys));
        }
        Some(Value::Array(values))
    }

    fn map(&mut self, parent: &str, table: &DeTable<'_>, shape: &ValueShape) -> Value {
        let mut values = Map::new();
        for (key, item) in table {
            let name: &str = key.get_ref();
            let place = format!("{parent}.{name}");
            self.note_line(&place, key.span());
            if let Some(value) = self.value(&place, item, shape) {
                values.insert(name.to_owned(), value);
            }
        }
        Value::Object(values)
    }
}

/// Any TOML value as JSON. `None` if it has a number that JSON cannot hold.
fn as_json(item: &DeValue<'_>) -> Option<Value> {
    Some(match item {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).ok()?.into()
        }
        DeValue::Float(number) => {
            serde_json::Number::from_f64(number.as_str().parse().ok()?)?.into()
        }
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => {
            items.iter().map(|item| as_json(item.get_ref())).collect::<Option<Value>>()?
        }
        DeValue::Table(table) => {
            let members = table
                .iter()
                .map(|(key, item)| Some((key.get_ref().to_string(), as_json(item.get_ref())?)));
            members.collect::<Option<Map<String, Value>>>()?.into()
        }
    })
}

/// Reads a list of strings. A lone string stands for a list of one.
fn texts(item: &DeValue<'_>) -> Option<Value> {
    match item.as_str() {
        Some(only) => Some(vec![only.trim()].into()),
        None => {
            item.as_array()?.iter().map(|value| value.get_ref().as_str().map(str::trim)).collect()
        }
    }
}
