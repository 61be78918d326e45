//! Parsing the files of one side, and following `$ref` among them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::yaml;
use crate::text::{self, WordList};

const MAX_BYTES: usize = 16 * 1024 * 1024;
const MAX_HOPS: usize = 64;

/// The keys that hold a list or a mapping. The standard allows no `$ref` in their place, but split
/// documents have them.
const CONTAINERS: WordList = WordList(
    "paths responses parameters properties content headers enum required \
    servers security components securitySchemes allOf oneOf anyOf",
);

/// How far up a schema's parents are searched for a discriminator. It bounds the time that a cycle takes.
const MAX_ANCESTORS: usize = 4;

/// The parsed files of one side: a document, and all that its `$ref`s lead to.
pub struct DocumentSet {
    files: BTreeMap<String, Result<Value, String>>,
}

/// A value that knows its file, since a `$ref` is relative to that.
#[derive(Clone, Copy)]
pub struct DocumentNode<'a> {
    documents: &'a DocumentSet,
    file: &'a str,
    pub value: &'a Value,
}

/// The other files of the repository that this one's `$ref`s name. They may name more in turn.
pub fn referred_files(path: &str, text: &str) -> Vec<String> {
    parse(text).map(|document| files_named(path, &document)).unwrap_or_default()
}

/// Parses JSON or YAML. Both parsers limit nesting, and the one for YAML also limits what aliases
/// expand to.
pub fn parse(text: &str) -> Result<Value, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is over {} MB", MAX_BYTES >> 20));
    }
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).or_else(|_| {
        yaml::parse(text).map_err(|error| {
            format!(
                "it is neither JSON nor YAML ({})",
                text::excerpt(error.to_string().split(';').next().unwrap_or_default(), 150)
            )
        })
    })
}

impl DocumentSet {
    /// Parses `path` and whatever it leads to.
    pub fn load(path: &str, texts: &BTreeMap<String, String>) -> Self {
        let mut files: BTreeMap<String, Result<Value, String>> = BTreeMap::new();
        let mut waiting = vec![path.to_owned()];
        while let Some(path) = waiting.pop() {
            if files.contains_key(&path) {
                continue;
            }
            let Some(text) = texts.get(&path) else { continue };
            let parsed = parse(text);
            waiting.extend(parsed.iter().flat_map(|document| files_named(&path, document)));
            files.insert(path, parsed);
        }
        Self { files }
    }

    pub fn root(&self, path: &str) -> Result<DocumentNode<'_>, String> {
        match self.files.get_key_value(path) {
            Some((file, Ok(value))) => Ok(DocumentNode { documents: self, file, value }),
            Some((_, Err(why))) => Err(format!("{path} cannot be parsed ({why})")),
            None => Err(format!("{path} is missing")),
        }
    }

    /// Fails if a `$ref` in place of a list or a mapping cannot be followed, since that would pass
    /// for empty.
    pub fn check_containers(&self) -> Result<(), String> {
        let mut waiting: Vec<DocumentNode<'_>> =
            self.files.keys().filter_map(|path| self.root(path).ok()).collect();
        while let Some(node) = waiting.pop() {
            for (name, part) in node.meaningful_parts() {
                if is_container(&name) {
                    part.resolved()?;
                }
                waiting.push(part);
            }
        }
        Ok(())
    }
}

impl<'a> DocumentNode<'a> {
    pub fn get(self, key: &str) -> Option<Self> {
        let part = Self { value: self.value.get(key)?, ..self };
        Some(if is_container(key) { part.resolved().unwrap_or(part) } else { part })
    }

    pub fn text(self, key: &str) -> Option<&'a str> {
        self.value.get(key)?.as_str()
    }

    pub fn is(self, key: &str) -> bool {
        self.value.get(key).and_then(Value::as_bool).unwrap_or(false)
    }

    /// Whether this schema sets a flag, itself or through its `$ref` or `allOf`.
    pub fn is_or_includes(self, flag: &str) -> bool {
        let mut waiting = vec![self];
        let mut seen = HashSet::new();
        while let Some(schema) = waiting.pop() {
            if schema.is(flag) {
                return true;
            }
            if seen.insert(schema.id()) {
                waiting.extend(schema.target().ok().flatten());
                waiting.extend(schema.list("allOf"));
            }
        }
        false
    }

    /// The members of the mapping under `key`.
    pub fn entries(self, key: &str) -> Vec<(&'a str, Self)> {
        let Some(mapping) = self.get(key) else { return Vec::new() };
        let members = mapping.value.as_object().into_iter().flatten();
        members.map(|(name, value)| (name.as_str(), Self { value, ..mapping })).collect()
    }

    /// The items of the list under `key`.
    pub fn list(self, key: &str) -> Vec<Self> {
        let Some(list) = self.get(key) else { return Vec::new() };
        list.value.as_array().into_iter().flatten().map(|value| Self { value, ..list }).collect()
    }

    /// The address of this value, which tells it from an equal value elsewhere.
    pub fn id(self) -> usize {
        std::ptr::from_ref(self.value).addr()
    }

    /// The node that this node's `$ref` points to, if it has one.
    pub fn target(self) -> Result<Option<Self>, String> {
        self.text("$ref").map(|reference| self.follow(reference)).transpose()
    }

    /// The schema that this value of a discriminator's mapping names.
    pub fn mapped_schema(self) -> Result<Self, String> {
        match self.value.as_str().unwrap_or_default() {
            reference if is_a_reference(reference) => self.follow(reference),
            name => self.follow(&format!("#/components/schemas/{name}")),
        }
    }

    /// The named schemas that inherit this discriminator through `allOf`. Their names choose them,
    /// so a document need not refer to them anywhere.
    pub fn subtypes(self) -> Vec<(&'a str, Self)> {
        let files = self.documents.files.keys().filter_map(|file| self.documents.root(file).ok());
        let named =
            files.filter_map(|root| root.get("components")).flat_map(|all| all.entries("schemas"));
        named
            .filter(|(_, schema)| {
                schema.resolved().is_ok_and(|schema| schema.inherits(self, MAX_ANCESTORS))
            })
            .collect()
    }

    pub fn refers_to_a_subtype(self, discriminator: Self) -> bool {
        self.text("$ref").is_some()
            && self.resolved().is_ok_and(|schema| schema.inherits(discriminator, MAX_ANCESTORS))
    }

    fn inherits(self, discriminator: Self, generations: usize) -> bool {
        let mut parents =
            self.list("allOf").into_iter().filter_map(|parent| parent.resolved().ok());
        generations > 0
            && parents.any(|parent| {
                parent.get("discriminator").is_some_and(|own| own.id() == discriminator.id())
                    || parent.inherits(discriminator, generations - 1)
            })
    }

    fn follow(self, reference: &str) -> Result<Self, String> {
        let file = file_of(self.file, reference)
            .ok_or_else(|| format!("the $ref {reference} leads outside the repository"))?;
        let root = self.documents.root(&file)?;
        let pointer = reference.split_once('#').map_or("", |(_, pointer)| pointer);
        let value = root.value.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
        let value = value.ok_or_else(|| format!("the $ref {reference} leads nowhere"))?;
        Ok(Self { value, ..root })
    }

    /// Whether this node and `other` mean the same, with their `$ref`s followed, and ignoring prose
    /// such as descriptions.
    pub fn is_same_as(self, other: Self) -> bool {
        let mut waiting = vec![(self, other)];
        let mut seen = HashSet::new();
        while let Some((ours, theirs)) = waiting.pop() {
            if !seen.insert((ours.id(), theirs.id())) {
                continue;
            }
            match (ours.target(), theirs.target()) {
                (Ok(Some(ours)), Ok(Some(theirs))) => waiting.push((ours, theirs)),
                (Ok(None), Ok(None)) => {}
                _ => return false,
            }
            let our_parts = ours.meaningful_parts();
            let their_parts = theirs.meaningful_parts();
            let is_same = match (ours.value, theirs.value) {
                (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => {
                    our_parts.keys().eq(their_parts.keys())
                }
                (ours, theirs) => is_same_value(ours, theirs),
            };
            if !is_same {
                return false;
            }
            waiting.extend(our_parts.into_values().zip(their_parts.into_values()));
        }
        true
    }

    /// The members of a mapping by their names, or the items of a list by their positions.
    fn meaningful_parts(self) -> BTreeMap<String, Self> {
        let members = self.value.as_object().into_iter().flatten();
        let members = members.filter(|(name, value)| {
            let is_prose = value.is_string()
                && ["$ref", "description", "summary", "title"].contains(&name.as_str());
            // Scopes are compared where an operation needs them, and a mapping with its schemas.
            let is_compared_apart = ["scopes", "mapping"].contains(&name.as_str())
                && value.as_object().is_some_and(|entries| entries.values().all(Value::is_string));
            !is_prose && !is_compared_apart
        });
        let items = self.value.as_array().into_iter().flatten().enumerate();
        let parts = members.map(|(name, value)| (name.clone(), value));
        let parts = parts.chain(items.map(|(position, value)| (position.to_string(), value)));
        parts.map(|(name, value)| (name, Self { value, ..self })).collect()
    }

    /// The node at the end of this node's chain of `$ref`s.
    pub fn resolved(self) -> Result<Self, String> {
        let mut node = self;
        for _ in 0..MAX_HOPS {
            let Some(next) = node.target()? else { return Ok(node) };
            node = next;
        }
        Err(format!("the $ref {} is circular", self.text("$ref").unwrap_or_default()))
    }
}

/// Whether two values are equal, given that `1` and `1.0` are the same number.
pub fn is_same_value(ours: &Value, theirs: &Value) -> bool {
    ours == theirs || (ours.is_f64() || theirs.is_f64()) && ours.as_f64() == theirs.as_f64()
}

fn is_container(key: &str) -> bool {
    CONTAINERS.has(key)
}

/// Whether a value of a discriminator's mapping is a reference. It can also be a schema's bare
/// name.
fn is_a_reference(mapped: &str) -> bool {
    mapped.contains(['#', '/']) || super::is_candidate(mapped)
}

fn files_named(path: &str, document: &Value) -> Vec<String> {
    let mut files = BTreeSet::new();
    let mut waiting = vec![document];
    while let Some(value) = waiting.pop() {
        files.extend(value.get("$ref").and_then(Value::as_str).and_then(|to| file_of(path, to)));
        let mapped =
            value["discriminator"]["mapping"].as_object().into_iter().flat_map(|all| all.values());
        let references = mapped.filter_map(Value::as_str).filter(|to| is_a_reference(to));
        files.extend(references.filter_map(|to| file_of(path, to)));
        match value {
            Value::Object(members) => waiting.extend(members.values()),
            Value::Array(items) => waiting.extend(items),
            _ => {}
        }
    }
    files.into_iter().filter(|file| file != path).collect()
}

/// The path of the file that `reference`, written in the file `from`, points into. `None` for a
/// URL, an absolute path, or one that climbs out of the repository.
fn file_of(from: &str, reference: &str) -> Option<String> {
    let relative = percent_decode_str(reference.split('#').next()?).decode_utf8().ok()?;
    if relative.is_empty() {
        return Some(from.to_owned());
    }
    if relative.starts_with('/') || relative.contains([':', '\\']) {
        return None;
    }
    let mut parts: Vec<&str> = from.split('/').collect();
    parts.pop();
    for part in relative.split('/').filter(|part| *part != ".") {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    text::inside_repository(&parts.join("/")).map(str::to_owned)
}
