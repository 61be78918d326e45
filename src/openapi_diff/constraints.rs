//! Comparing what two schemas say of a value beyond its type and its parts: enums, bounds and the like.

use std::cmp::Ordering;

use serde_json::Value;

use super::documents::{DocumentNode, is_same_value};
use super::shape::SchemaShape;
use crate::text::WordList;

const LOWER_BOUNDS: WordList =
    WordList("minimum exclusiveMinimum minLength minItems minProperties minContains");
const UPPER_BOUNDS: WordList =
    WordList("maximum exclusiveMaximum maxLength maxItems maxProperties maxContains");

/// Keywords that rule values out, and of which two settings cannot be ordered.
const OTHERS: WordList = WordList(
    "pattern format multipleOf uniqueItems not if then else contains prefixItems \
    patternProperties propertyNames dependentRequired dependentSchemas unevaluatedProperties \
    unevaluatedItems discriminator contentEncoding contentMediaType $dynamicRef",
);

/// Each pair of number formats of which the second holds every value of the first.
const WIDER_FORMATS: [[&str; 2]; 3] =
    [["int32", "int64"], ["int32", "double"], ["float", "double"]];

/// How the values that one schema allows compare with those of another, by one keyword.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Narrowing {
    /// The second rules out a value that the first allows.
    Narrower,
    Unknown,
}

/// Whether a schema's member is one of the keywords that are compared here.
pub fn is_constraint(keyword: &str, value: &Value) -> bool {
    let is_listed = [LOWER_BOUNDS, UPPER_BOUNDS, OTHERS].iter().any(|list| list.has(keyword));
    let rules_nothing_out = *value == false
        && ["uniqueItems", "exclusiveMinimum", "exclusiveMaximum"].contains(&keyword)
        || *value == 0 && ["minLength", "minItems", "minProperties"].contains(&keyword);
    is_listed && !rules_nothing_out || keyword == "additionalProperties" && *value == false
}

/// Each keyword by which `second` may rule out a value that `first` allows.
pub fn narrowings<'a>(
    first: &SchemaShape<'a>,
    second: &SchemaShape<'a>,
) -> Vec<(&'a str, Narrowing)> {
    let mut found = Vec::new();
    if let Some(allowed) = &second.listed_values
        && first.listed_values.as_ref().is_none_or(|before| {
            before.iter().any(|value| !allowed.iter().any(|kept| is_same_value(kept, value)))
        })
    {
        found.push(("enum", Narrowing::Narrower));
    }
    for (keyword, settings) in &second.constraints {
        let before = first.constraints.get(keyword).map_or(&[][..], Vec::as_slice);
        let narrowing = settings.iter().find_map(|setting| narrowing(keyword, before, *setting));
        found.extend(narrowing.map(|narrowing| (*keyword, narrowing)));
    }
    found
}

/// How the setting `after` of a keyword narrows what was allowed, if it does. `before` are all the
/// settings of the keyword that applied.
fn narrowing(
    keyword: &str,
    before: &[DocumentNode<'_>],
    after: DocumentNode<'_>,
) -> Option<Narrowing> {
    if before.iter().any(|setting| setting.is_same_as(after)) {
        return None;
    }
    if let ("format", [before]) = (keyword, before) {
        let formats = [before.value, after.value].map(|format| format.as_str().unwrap_or_default());
        if WIDER_FORMATS.contains(&formats) {
            return None;
        }
        if WIDER_FORMATS.contains(&[formats[1], formats[0]]) {
            return Some(Narrowing::Narrower);
        }
    }
    let stricter = match keyword {
        // Saying what a value is like, where nothing was said, commonly only describes it.
        "contentEncoding" | "contentMediaType" if before.is_empty() => {
            return None;
        }
        // Some servers check these, and others take them for a description.
        "format" | "discriminator" if before.is_empty() => return Some(Narrowing::Unknown),
        _ if before.is_empty() => return Some(Narrowing::Narrower),
        _ if LOWER_BOUNDS.has(keyword) => Ordering::Greater,
        _ if UPPER_BOUNDS.has(keyword) => Ordering::Less,
        _ => return Some(Narrowing::Unknown),
    };
    let orderings: Option<Vec<Ordering>> =
        before.iter().map(|setting| compare_numbers(after.value, setting.value)).collect();
    match orderings {
        Some(orderings) => {
            orderings.iter().all(|ordering| *ordering == stricter).then_some(Narrowing::Narrower)
        }
        None => Some(Narrowing::Unknown),
    }
}

fn compare_numbers(first: &Value, second: &Value) -> Option<Ordering> {
    let (Value::Number(first), Value::Number(second)) = (first, second) else { return None };
    match (first.as_i128(), second.as_i128()) {
        (Some(first), Some(second)) => Some(first.cmp(&second)),
        _ => first.as_f64()?.partial_cmp(&second.as_f64()?),
    }
}
