//! What a change to an OpenAPI 3 document breaks for its clients. No I/O happens here.
//!
//! A change breaks clients if it removes a path, operation, parameter, response, media type or
//! property, if a request needs more or allows less, or if a response promises less.

mod constraints;
mod documents;
mod operations;
mod schemas;
mod shape;
#[cfg(test)]
mod tests;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

pub use documents::referred_files;

use crate::text;
use documents::{DocumentNode, DocumentSet};

/// The keys under which a document gives its version.
pub const VERSION_KEYS: [&str; 2] = ["openapi", "swagger"];

const MAX_SENTENCES: usize = 50;
const MAX_SENTENCE_CHARS: usize = 400;

/// What a change breaks and what could not be checked, as plain sentences that quote the documents.
/// The change passes only if both lists are empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ApiComparison {
    pub breaking: Vec<String>,
    pub unchecked: Vec<String>,
}

/// The same thing before and after the change.
#[derive(Clone, Copy)]
struct BeforeAndAfter<T> {
    old: T,
    new: T,
}

pub fn is_candidate(path: &str) -> bool {
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    ["json", "yaml", "yml"].iter().any(|known| known.eq_ignore_ascii_case(ending))
}

/// Whether the text is an OpenAPI document. This is also true of a document that says it is one and
/// cannot be compared, because it is broken, is not UTF-8 or is of another version. Such a document
/// thus cannot slip past the check.
pub fn is_openapi(text: &str) -> bool {
    let text = text.replace('\0', "");
    let declares_a_version = |rest: &str| {
        let value = rest.trim_start_matches(['"', '\'', ' ']).strip_prefix(':');
        value.is_some_and(|value| {
            value.trim_start().trim_start_matches(['"', '\'']).starts_with(['2', '3', '4'])
        })
    };
    let has_a_version = |document: Value| {
        VERSION_KEYS.iter().any(|key| document[key].is_string() || document[key].is_number())
    };
    VERSION_KEYS.iter().any(|key| text.split(key).skip(1).any(declares_a_version))
        && documents::parse(&text).map_or(true, has_a_version)
}

/// Compares the document at `path` in `base` and in `head`. Each map holds the texts, by their
/// paths, of the document and of all that its `$ref`s lead to. A map without `path` means that the
/// file does not exist on that side.
pub fn compare(
    path: &str,
    base: &BTreeMap<String, String>,
    head: &BTreeMap<String, String>,
) -> ApiComparison {
    let mut comparison = ApiComparison::default();
    if !base.contains_key(path) && head.contains_key(path) {
        return comparison;
    }
    let old = DocumentSet::load(path, base);
    let new = DocumentSet::load(path, head);
    let old = root(&old, path).map_err(|why| format!("At the base, {why}"));
    let new = if head.contains_key(path) { root(&new, path).map(Some) } else { Ok(None) };
    match (old, new) {
        (Ok(old), Ok(Some(new))) => {
            operations::compare(BeforeAndAfter { old, new }, &mut comparison)
        }
        (Ok(old), Ok(None)) => {
            comparison.breaks(format!("{path} was deleted"));
            for (route, _) in operations::routes(old) {
                comparison.breaks(format!("The path {route} was removed"));
            }
        }
        (Err(why), _) | (_, Err(why)) => comparison.cannot_check(why),
    }
    let head_numbers = long_numbers(head);
    let rounded = |digits: &str| digits.parse::<f64>().ok();
    for gone in long_numbers(base).difference(&head_numbers) {
        if head_numbers.iter().any(|number| rounded(number) == rounded(gone)) {
            comparison
                .cannot_check(format!("The number {gone} changed by less than can be compared"));
        }
    }
    comparison
}

/// The runs of digits that may not fit 64 bits, and so are rounded when they are parsed.
fn long_numbers(files: &BTreeMap<String, String>) -> BTreeSet<&str> {
    let runs = files.values().flat_map(|text| text.split(|c: char| !c.is_ascii_digit()));
    runs.filter(|digits| digits.len() >= 19).collect()
}

fn root<'a>(documents: &'a DocumentSet, path: &str) -> Result<DocumentNode<'a>, String> {
    let root = documents.root(path)?;
    if !is_version_3(root.value) {
        return Err(format!("{path} is not an OpenAPI 3 document"));
    }
    if root.value.get("paths").is_some_and(|paths| !paths.is_object() && !paths.is_null()) {
        return Err(format!("{path} has paths that are not a mapping"));
    }
    documents.check_containers()?;
    Ok(root)
}

fn is_version_3(document: &Value) -> bool {
    // Unquoted, YAML reads `3.1` as a number.
    let version = document.get("openapi").map(Value::to_string).unwrap_or_default();
    version.trim_start_matches('"').split('.').next() == Some("3")
}

impl ApiComparison {
    fn breaks(&mut self, sentence: String) {
        add_sentence(&mut self.breaking, &sentence);
    }

    fn cannot_check(&mut self, sentence: String) {
        add_sentence(&mut self.unchecked, &sentence);
    }

    /// Returns both values. If either is an error, notes why `place` was not checked instead.
    fn both<T>(
        &mut self,
        place: &str,
        old: Result<T, String>,
        new: Result<T, String>,
    ) -> Option<BeforeAndAfter<T>> {
        match (old, new) {
            (Ok(old), Ok(new)) => return Some(BeforeAndAfter { old, new }),
            (_, Err(why)) => self.cannot_check(format!("{place}: {why}")),
            (Err(why), _) => self.cannot_check(format!("{place}: at the base, {why}")),
        }
        None
    }
}

fn add_sentence(sentences: &mut Vec<String>, sentence: &str) {
    if sentences.len() > MAX_SENTENCES {
        return;
    }
    let sentence = format!("{}.", text::excerpt(sentence, MAX_SENTENCE_CHARS));
    if !sentences.contains(&sentence) {
        let is_full = sentences.len() == MAX_SENTENCES;
        sentences.push(if is_full { "There are more.".into() } else { sentence });
    }
}
