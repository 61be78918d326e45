//! `crs schema`: its snapshot, which guards the release promise, and the manual's page that is made from it.
//!
//! `CRS_UPDATE=1` writes both anew. It refuses a schema that would break a client of the snapshot.

mod compatibility;
mod reference;

use std::path::Path;

use compatibility::breaks_between;

use crate::support::*;

const SNAPSHOT: &str = "fixtures/protocol.schema.json";
const REFERENCE: &str = "docs/protocol-reference.md";

fn printed_schema() -> String {
    World::new().cli(&["schema"]).stdout
}

fn read(file: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap()
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[track_caller]
fn assert_is_current(file: &str, wanted: &str) {
    if std::env::var_os("CRS_UPDATE").is_some() {
        std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(file), wanted).unwrap();
    }
    assert!(read(file) == wanted, "{file} is out of date: run `make reference`");
}

#[test]
fn the_schema_only_adds_to_its_snapshot() {
    let schema = printed_schema();
    assert_eq!(breaks_between(&parse(&read(SNAPSHOT)), &parse(&schema)), [""; 0]);
    assert_is_current(SNAPSHOT, &schema);
}

#[test]
fn the_manuals_reference_is_made_from_the_schema() {
    assert_is_current(REFERENCE, &reference::page(&parse(&printed_schema())));
}

#[test]
fn each_kind_of_break_is_noticed() {
    let schema = parse(&printed_schema());
    for (pointer, changed) in [
        ("/methods", json!({})),
        ("/notifications/PRUpdated/params/properties", json!({})),
        ("/$defs/DraftView/properties/body/type", json!(["string", "null"])),
        ("/$defs/DraftView/required", json!([])),
        ("/$defs/Side/enum", json!(["RIGHT"])),
        ("/methods/AddComment/params/required", json!(["Body", "Line"])),
        ("/methods/AddComment/params/properties/Line/type", json!("integer")),
    ] {
        let mut broken = schema.clone();
        *broken.pointer_mut(pointer).unwrap() = changed;
        assert!(!breaks_between(&schema, &broken).is_empty(), "{pointer}");
    }
}
