//! The manual's page of every method, notification and type.

use serde_json::Value;

use super::compatibility::{alternatives, choices, constants, members, referred_name, words};

const OPENING: &str = "# Protocol reference

Every method, notification and type. [The protocol](protocol.md) says how they work together.
`make reference` writes this page from `crs schema`, so edit the doc comments in `src` and not this page.
";

/// The params by which a method names its pull request, which the page has once.
const TARGET_PARAMS: [&str; 5] = ["Target", "Dir", "Owner", "Repo", "Number"];

pub fn page(schema: &Value) -> String {
    let mut parts = vec![OPENING.to_owned()];
    parts.push(
        "## Naming a pull request\n\nEvery method that takes a target has these params.\n".into(),
    );
    parts.push(table(&schema["methods"]["GetPR"]["params"], "Param", &[]));
    let mut subject = "";
    for (name, method) in members(&schema["methods"]) {
        if method["subject"] != subject {
            subject = method["subject"].as_str().unwrap();
            parts.push(format!("## {subject}\n"));
        }
        let target = if method["takes_target"] == true {
            "[Takes a target](#naming-a-pull-request). "
        } else {
            ""
        };
        parts.push(format!(
            "### {name}\n\n{}\n\n{target}Result: {}.\n",
            description(method, name),
            type_of(&method["result"])
        ));
        parts.push(table(&method["params"], "Param", &TARGET_PARAMS));
    }
    parts.push("## Notifications\n".into());
    for (name, notification) in members(&schema["notifications"]) {
        parts.push(format!("### {name}\n\n{}\n", description(notification, name)));
        parts.push(table(&notification["params"], "Field", &[]));
    }
    let reports = members(&schema["reports"])
        .map(|(feature, report)| format!("| `{feature}` | {} |\n", type_of(report)));
    parts.push(format!(
        "## Reports\n\n| Feature | Its `report` |\n|---|---|\n{}",
        reports.collect::<String>()
    ));
    parts.push("## Types\n".into());
    let mut types: Vec<_> = members(&schema["$defs"]).collect();
    types.sort_by_key(|(name, _)| name.to_lowercase());
    for (name, definition) in types {
        parts.push(format!("### {name}\n\n{}\n", description(definition, name)));
        parts.push(table(definition, "Field", &[]));
        parts.push(values(definition));
        parts.extend(choices(definition).into_iter().map(variant));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn table(schema: &Value, heading: &str, left_out: &[&str]) -> String {
    let mut rows = String::new();
    for (name, field) in
        members(&schema["properties"]).filter(|(name, _)| !left_out.contains(&name.as_str()))
    {
        let is_required = words(&schema["required"]).contains(name.as_str());
        let mut kind = type_of(field);
        match (heading, is_required) {
            ("Param", true) => kind += ", required",
            ("Param", false) => kind = kind.replace(" or null", ""),
            (_, false) => kind += ", or absent",
            (_, true) => {}
        }
        rows += &format!("| `{name}` | {kind} | {} |\n", text_of(field));
    }
    if rows.is_empty() {
        rows
    } else {
        format!("| {heading} | Type | Meaning |\n|---|---|---|\n{rows}")
    }
}

/// The words of an enum, each with its description if it has one.
fn values(schema: &Value) -> String {
    let described = alternatives(schema).filter(|value| value["const"].is_string());
    let meanings: String =
        described.map(|value| format!("- {}: {}\n", type_of(value), text_of(value))).collect();
    match (constants(schema).is_empty(), meanings.is_empty()) {
        (true, _) => String::new(),
        (false, true) => format!("One of {}.\n", type_of(schema)),
        (false, false) => format!("One of {}.\n\n{meanings}", type_of(schema)),
    }
}

/// One alternative of a union.
fn variant(schema: &Value) -> String {
    let opening = match referred_name(schema) {
        Some(_) => format!("It can have the fields of {}. {}", type_of(schema), text_of(schema)),
        None => format!("It can have these fields. {}", text_of(schema)),
    };
    format!("{}\n\n{}", opening.trim_end(), table(schema, "Field", &[])).trim_end().to_owned()
        + "\n"
}

fn type_of(schema: &Value) -> String {
    if let Some(name) = referred_name(schema) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    if !constants(schema).is_empty() {
        let quote =
            |word: &str| if word.is_empty() { "empty".to_owned() } else { format!("`{word}`") };
        return constants(schema).into_iter().map(quote).collect::<Vec<_>>().join(", ");
    }
    let mut kinds: Vec<String> = alternatives(schema).map(type_of).collect();
    for kind in words(&schema["type"]) {
        kinds.push(match kind {
            "array" => format!("list of {}", type_of(&schema["items"])),
            "object" if schema["additionalProperties"].is_object() => {
                format!("map to {}", type_of(&schema["additionalProperties"]))
            }
            "string" if schema["format"] == "date-time" => "time".into(),
            _ => kind.into(),
        });
    }
    kinds.sort_by_key(|kind| kind == "null");
    if kinds.is_empty() { "any".into() } else { kinds.join(" or ") }
}

/// A doc comment on one line.
fn text_of(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}

fn description(schema: &Value, name: &str) -> String {
    let text = text_of(schema);
    assert!(!text.is_empty(), "{name} is in the protocol, and has no doc comment");
    text
}
