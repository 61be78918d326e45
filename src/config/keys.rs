//! The keys of a config file and the shapes of their values, read from the struct that the file fills.

use std::fmt;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// The largest count, unless its field has a `range` of its own.
const MAX_COUNT: i64 = 1_000_000;

/// The keys of one table, in their own spelling.
#[derive(Debug)]
pub struct KeyTable(Vec<(String, ValueShape)>);

/// What a key's value must be. It is displayed as the end of "must be …".
#[derive(Debug)]
pub enum ValueShape {
    Flag,
    /// A whole number from 1 up.
    Count {
        max: i64,
    },
    /// Any whole number.
    Rank,
    Text,
    Texts,
    Table(KeyTable),
    Tables(KeyTable),
    /// A table whose keys the user chooses.
    Map(Box<ValueShape>),
    /// A table that may hold anything, since it is passed on.
    AnyTable,
}

impl KeyTable {
    pub const EMPTY: Self = Self(Vec::new());

    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        Self::from_schema(T::json_schema(&mut settings.into_generator()).as_value())
    }

    /// Looks a key up in any letter case, and gives its own spelling.
    pub fn find(&self, name: &str) -> Option<(&str, &ValueShape)> {
        let (known, shape) = self.0.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some((known, shape))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    fn from_schema(schema: &Value) -> Self {
        let fields = schema["properties"].as_object().into_iter().flatten();
        Self(fields.map(|(name, field)| (name.clone(), ValueShape::from_schema(field))).collect())
    }
}

impl ValueShape {
    fn from_schema(schema: &Value) -> Self {
        // An optional field has a list of two types, of which the second is null.
        let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
        let items = &schema["items"];
        match kind.as_str() {
            Some("boolean") => Self::Flag,
            Some("integer") if schema["minimum"].is_null() => Self::Rank,
            Some("integer") => Self::Count { max: schema["maximum"].as_i64().unwrap_or(MAX_COUNT) },
            Some("array") if items["type"] == "object" => {
                Self::Tables(KeyTable::from_schema(items))
            }
            Some("array") => Self::Texts,
            Some("object") if schema["properties"].is_object() => {
                Self::Table(KeyTable::from_schema(schema))
            }
            Some("object") if schema["additionalProperties"] == true => Self::AnyTable,
            Some("object") => Self::Map(Self::from_schema(&schema["additionalProperties"]).into()),
            _ => Self::Text,
        }
    }
}

impl fmt::Display for ValueShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag => f.write_str("true or false, without quotes"),
            Self::Count { max } => write!(f, "a whole number from 1 to {max}"),
            Self::Rank => f.write_str("a whole number"),
            Self::Text => f.write_str("a string in quotes"),
            Self::Texts => f.write_str(r#"a list of strings, as in ["a", "b"]"#),
            Self::Table(_) | Self::Map(_) | Self::AnyTable => f.write_str("a [table]"),
            Self::Tables(_) => f.write_str("a list of [[tables]]"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::raw::CONFIG_KEYS;

    fn all_names(keys: &KeyTable) -> Vec<&str> {
        let mut names: Vec<&str> = keys.names().collect();
        for (_, shape) in &keys.0 {
            let shape = if let ValueShape::Map(value) = shape { value } else { shape };
            if let ValueShape::Table(keys) | ValueShape::Tables(keys) = shape {
                names.extend(all_names(keys));
            }
        }
        names
    }

    #[test]
    fn every_key_is_in_the_manual() {
        let page = include_str!("../../docs/config.md");
        let names = all_names(&CONFIG_KEYS);
        assert!(names.contains(&"SnapshotCommand"));
        for name in names {
            let spellings = [format!("{name}`"), format!("[{name}]"), format!("[{name}.")];
            assert!(spellings.iter().any(|spelling| page.contains(spelling)), "{name}");
        }
    }
}
