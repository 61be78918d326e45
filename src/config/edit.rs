//! Changing some keys of the config file, and nothing else in it.

use std::io::Write;
use std::path::Path;

use serde_json::{Map, Value};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike};

use super::keys::{KeyTable, ValueShape};
use super::raw::CONFIG_KEYS;
use super::{ConfigFile, LoadedConfig, watch};

/// The keys by which an entry of a list is recognised, so that it keeps its comments.
const IDENTITIES: [&str; 2] = ["ID", "Name"];

impl ConfigFile {
    /// The entries of the list of tables `key`, with only the keys that the file has and as it spells
    /// them. An update that passes them back changes nothing.
    pub fn entries_as_typed(&self, key: &str) -> Vec<Map<String, Value>> {
        let file: Map<String, Value> =
            toml::from_str(&self.text().unwrap_or_default()).unwrap_or_default();
        let entries = file.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
        entries.and_then(|(_, entries)| serde_json::from_value(entries).ok()).unwrap_or_default()
    }

    /// Writes the changes if the file then loads and they add no mistake. Otherwise returns why not.
    pub fn update(&self, changes: &Map<String, Value>) -> Result<LoadedConfig, Vec<String>> {
        let before = self.text().map_err(|why| vec![why])?;
        let Ok(mut document) = before.parse::<DocumentMut>() else {
            return Err(self.check(&before).problems.errors);
        };
        // In a file that has only comments, they count as trailing, and new keys would go above
        // them.
        let heading = if document.is_empty() {
            std::mem::take(&mut document).to_string()
        } else {
            String::new()
        };
        merge(document.as_table_mut(), changes, &CONFIG_KEYS).map_err(|why| vec![why])?;
        let separator = if heading.is_empty() || heading.ends_with('\n') { "" } else { "\n" };
        let mut after = format!("{heading}{separator}{document}");
        if before.contains("\r\n") {
            after = after.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        let loaded = self.check(&after);
        let known_mistakes = self.check(&before).problems.mistakes;
        let new_mistakes = loaded.problems.mistakes.iter().filter(|mistake| {
            !known_mistakes.iter().any(|known| without_line(known) == without_line(mistake))
        });
        let refusals: Vec<String> =
            loaded.problems.errors.iter().chain(new_mistakes).cloned().collect();
        if !refusals.is_empty() {
            return Err(refusals);
        }
        let written = replace_file(&self.path, &after);
        written
            .map_err(|why| vec![format!("{}: cannot be written: {why}", self.path.display())])?;
        Ok(loaded)
    }
}

/// A problem's message without its `FILE:LINE: `, since an update can move an entry to another line.
fn without_line(message: &str) -> &str {
    message.split_once(": ").map_or(message, |(_, rest)| rest)
}

fn merge(
    table: &mut dyn TableLike,
    changes: &Map<String, Value>,
    keys: &KeyTable,
) -> Result<(), String> {
    for (given, value) in changes {
        let (name, shape) = keys.find(given).ok_or_else(|| {
            let nearest = crate::text::nearest(given, keys.names());
            format!("{given} is not a config key; the nearest is {}", nearest.unwrap_or_default())
        })?;
        let written = spelling(table, name).unwrap_or_else(|| name.to_owned());
        set(table, &written, value, shape)?;
    }
    Ok(())
}

fn spelling(table: &dyn TableLike, name: &str) -> Option<String> {
    table.iter().map(|(key, _)| key).find(|key| key.eq_ignore_ascii_case(name)).map(str::to_owned)
}

fn set(
    table: &mut dyn TableLike,
    key: &str,
    value: &Value,
    shape: &ValueShape,
) -> Result<(), String> {
    match (shape, value) {
        (_, Value::Null) => {
            table.remove(key);
        }
        (ValueShape::Table(keys), Value::Object(changes)) => {
            merge(subtable(table, key)?, changes, keys)?
        }
        (ValueShape::Map(shape), Value::Object(changes)) => {
            let map = subtable(table, key)?;
            for (name, value) in changes {
                set(map, name, value, shape)?;
            }
        }
        (ValueShape::Tables(keys), Value::Array(rows)) if !rows.is_empty() => {
            let old = table.get(key).cloned().and_then(|item| item.into_array_of_tables().ok());
            let new = Item::ArrayOfTables(replace_rows(&old.unwrap_or_default(), rows, keys)?);
            if table.get(key).is_some_and(Item::is_value) {
                // Its key carries the spacing of `Key = []`, which a header must not have.
                table.remove(key);
            }
            table.insert(key, new);
        }
        _ => set_value(table, key, to_toml(value).ok_or_else(|| format!("{key} holds a null"))?),
    }
    Ok(())
}

fn set_value(table: &mut dyn TableLike, key: &str, mut new: toml_edit::Value) {
    let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) else {
        table.remove(key);
        table.insert(key, Item::Value(new));
        return;
    };
    // A list that did not change keeps the comments between its items.
    if !is_same(old, &new) {
        *new.decor_mut() = old.decor().clone();
        *old = new;
    }
}

fn is_same(a: &toml_edit::Value, b: &toml_edit::Value) -> bool {
    match (a.as_array(), b.as_array()) {
        (Some(a), Some(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        _ => a.as_str().is_some() && a.as_str() == b.as_str(),
    }
}

fn subtable<'a>(table: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, String> {
    let item = table.entry(key).or_insert_with(toml_edit::table);
    item.as_table_like_mut().ok_or_else(|| format!("{key} is not a table in the file"))
}

fn replace_rows(
    old: &ArrayOfTables,
    rows: &[Value],
    keys: &KeyTable,
) -> Result<ArrayOfTables, String> {
    let mut positions = old.iter().map(Table::position);
    let mut tables = ArrayOfTables::new();
    for row in rows {
        let row = row.as_object().ok_or("Each entry of a list of tables must be an object")?;
        let mut table =
            old.iter().find(|table| is_same_entry(table, row)).cloned().unwrap_or_default();
        let is_given = |key: &str| row.keys().any(|given| given.eq_ignore_ascii_case(key));
        table.retain(|key, _| is_given(key) || keys.find(key).is_none());
        merge(&mut table, row, keys)?;
        // Entries are printed by position, which must follow their new order.
        table.set_position(positions.next().flatten());
        tables.push(table);
    }
    Ok(tables)
}

fn is_same_entry(table: &Table, row: &Map<String, Value>) -> bool {
    IDENTITIES.iter().any(|name| {
        let given = row
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .and_then(|(_, v)| v.as_str());
        given.is_some() && given == spelling(table, name).and_then(|key| table.get(&key)?.as_str())
    })
}

fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))?
        }
        Value::String(text) => text.into(),
        Value::Array(items) => {
            items.iter().map(to_toml).collect::<Option<toml_edit::Array>>()?.into()
        }
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| Some((key, to_toml(value)?)))
            .collect::<Option<InlineTable>>()?
            .into(),
    })
}

/// Replaces the file so that readers see the old one or the new one, never a part. A symlink stays
/// a symlink.
fn replace_file(path: &Path, text: &str) -> std::io::Result<()> {
    let path = watch::link_chain(path).pop().unwrap_or_else(|| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|refused| refused.error)
}
