//! Writing the folder of a new release.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;
use rusqlite::Connection;

use super::{FOLDER, SERVER};
use crate::support::*;

pub fn record(world: &World, folder: &Path, replies: &Value, names: &BTreeSet<String>) {
    // Some replies come from a second world, and from the web server.
    let any_folder = world.root.path().parent().unwrap().join(".tmp");
    let any_folder = Regex::new(&(regex::escape(any_folder.to_str().unwrap()) + r"\w+")).unwrap();
    let any_host = Regex::new(r"127\.0\.0\.1[:_]\d+").unwrap();
    let write = |name: &str, text: String| {
        let text = text.replace(world.github.url(), SERVER);
        let text = any_host.replace_all(&text, "github.invalid");
        let text = any_folder.replace_all(&text, regex::NoExpand(FOLDER));
        std::fs::write(folder.join(name), format!("{text}\n")).unwrap();
    };
    std::fs::create_dir_all(folder).unwrap();
    let mut replies = replies.clone();
    write("kept.json", format!("{:#}", replies.as_object_mut().unwrap().remove("kept").unwrap()));
    forget_internals(&mut replies);
    write("replies.json", format!("{replies:#}"));
    write("names.txt", names.iter().cloned().collect::<Vec<_>>().join("\n"));
    write("crs.sql", dump(&world.database()));
}

/// The protocol's page calls these the daemon's own.
fn forget_internals(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| {
                !["history", "trace", "security_was_read"].contains(&name.as_str())
            });
            fields.values_mut().for_each(forget_internals);
        }
        Value::Array(items) => {
            items.truncate(1);
            items.iter_mut().for_each(forget_internals);
        }
        _ => {}
    }
}

/// As SQL, which unlike the file can be read in a diff.
fn dump(database: &Connection) -> String {
    let texts = |sql: &str| {
        database
            .prepare(sql)
            .unwrap()
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect::<Vec<String>>()
    };
    let mut statements =
        texts("SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version");
    statements.extend(texts("SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%'"));
    for table in texts(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' AND name <> 'events'",
    ) {
        let values =
            texts(&format!("SELECT 'quote(' || name || ')' FROM pragma_table_info('{table}')"))
                .join(" || ', ' || ");
        statements.extend(texts(&format!(
            "SELECT 'INSERT INTO {table} VALUES (' || {values} || ')' FROM {table}"
        )));
    }
    statements.join(";\n") + ";"
}
