//! Whether a client that was written against one schema still works with another.

use std::collections::BTreeSet;

use serde_json::Value;

/// Who writes the values that a schema describes.
#[derive(Clone, Copy, PartialEq)]
enum Writer {
    Client,
    Daemon,
}

struct SchemaComparison<'a> {
    old: &'a Value,
    new: &'a Value,
    /// The named types that are being compared. A type can contain itself.
    open_types: Vec<String>,
    breaks: Vec<String>,
}

/// A sentence for each thing that `old` has and `new` has taken away. Types may be renamed.
pub fn breaks_between(old: &Value, new: &Value) -> Vec<String> {
    let mut comparison = SchemaComparison { old, new, open_types: Vec::new(), breaks: Vec::new() };
    for (name, method) in members(&old["methods"]) {
        let now = &new["methods"][name];
        comparison.compare(&method["params"], &now["params"], Writer::Client, name);
        comparison.compare(&method["result"], &now["result"], Writer::Daemon, name);
    }
    for (name, notification) in members(&old["notifications"]) {
        comparison.compare(
            &notification["params"],
            &new["notifications"][name]["params"],
            Writer::Daemon,
            name,
        );
    }
    for (name, report) in members(&old["reports"]) {
        comparison.compare(report, &new["reports"][name], Writer::Daemon, name);
    }
    comparison.compare(&old["error_data"], &new["error_data"], Writer::Daemon, "error_data");
    comparison.breaks
}

impl SchemaComparison<'_> {
    fn compare(&mut self, old: &Value, new: &Value, writer: Writer, at: &str) {
        if new.is_null() {
            return self.breaks.push(format!("{at} is gone"));
        }
        let name = referred_name(old).map(str::to_owned);
        if name.as_ref().is_some_and(|name| self.open_types.contains(name)) {
            return;
        }
        let depth = self.open_types.len();
        self.open_types.extend(name);
        self.compare_contents(dereferenced(self.old, old), dereferenced(self.new, new), writer, at);
        self.open_types.truncate(depth);
    }

    fn compare_contents(&mut self, old: &Value, new: &Value, writer: Writer, at: &str) {
        let are_types_kept = match writer {
            Writer::Client => words(&old["type"]).is_subset(&words(&new["type"])),
            Writer::Daemon => words(&new["type"]).is_subset(&words(&old["type"])),
        };
        let are_required_kept = match writer {
            Writer::Client => words(&new["required"]).is_subset(&words(&old["required"])),
            Writer::Daemon => words(&old["required"]).is_subset(&words(&new["required"])),
        };
        let are_values_kept = constants(old).is_subset(&constants(new));
        for (is_kept, what) in [
            (are_types_kept, "type"),
            (are_required_kept, "required fields"),
            (are_values_kept, "values"),
        ] {
            if !is_kept {
                self.breaks.push(format!("{at} has changed its {what}"));
            }
        }
        for (name, field) in members(&old["properties"]) {
            self.compare(field, &new["properties"][name], writer, &format!("{at}.{name}"));
        }
        for inner in ["items", "additionalProperties"] {
            if old[inner].is_object() {
                self.compare(&old[inner], &new[inner], writer, at);
            }
        }
        let new_choices = choices(new);
        for (index, choice) in choices(old).into_iter().enumerate() {
            self.compare(
                choice,
                new_choices.get(index).copied().unwrap_or(&Value::Null),
                writer,
                at,
            );
        }
    }
}

pub fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The name in `$defs` that a schema refers to.
pub fn referred_name(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/$defs/")
}

/// The strings of a list, or a lone string.
pub fn words(value: &Value) -> BTreeSet<&str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str).collect()
}

/// The alternatives of a union, apart from those that are only words.
pub fn choices(schema: &Value) -> Vec<&Value> {
    alternatives(schema).filter(|choice| constants(choice).is_empty()).collect()
}

pub fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    ["oneOf", "anyOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten()
}

/// The words that a schema allows, if it is an enum.
pub fn constants(schema: &Value) -> BTreeSet<&str> {
    let mut constants = words(&schema["enum"]);
    constants.extend(words(&schema["const"]));
    constants.extend(alternatives(schema).flat_map(self::constants));
    constants
}

fn dereferenced<'a>(document: &'a Value, schema: &'a Value) -> &'a Value {
    referred_name(schema).map_or(schema, |name| &document["$defs"][name])
}
