//! A diff laid over the graph: which definitions changed, and the links that touch them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::outline::FileOutline;
use super::resolve::ReferenceResolver;
use super::{CodeIndex, DefinitionId, ResolvedReference};
use crate::diff::{FileDiff, FileStatus, Hunk};

/// The definitions that a diff changes, and the references from and to them.
#[derive(Default)]
pub struct ChangedDefinitions {
    /// The changed files that are indexed, each with the lines that it gained.
    pub files: BTreeMap<usize, BTreeSet<u32>>,
    /// The changed definitions, and the top level of each file that is new under its name.
    pub places: BTreeSet<DefinitionId>,
    /// How many lines of each definition changed.
    pub sizes: BTreeMap<DefinitionId, usize>,
    /// The references from changed code to anywhere.
    pub outgoing: Vec<ResolvedReference>,
    /// The references from unchanged code to changed definitions.
    pub incoming: Vec<ResolvedReference>,
}

impl ChangedDefinitions {
    pub fn new(index: &CodeIndex, diffs: &[&FileDiff]) -> Self {
        let mut change = Self::default();
        for diff in diffs.iter().filter(|it| it.status != FileStatus::Deleted && !it.is_missing()) {
            if let Some(file) = index.position(&diff.path) {
                change.mark(file, &index.files[file].outline, diff);
            }
        }
        change.link(index);
        change
    }

    /// The references from changed code to changed code.
    pub fn inner(&self) -> impl Iterator<Item = &ResolvedReference> {
        self.outgoing.iter().filter(|link| self.places.contains(&link.to))
    }

    pub fn definitions_in(&self, file: usize) -> impl Iterator<Item = DefinitionId> {
        let first = DefinitionId { file, definition: Some(0) };
        self.places.range(first..DefinitionId { file: file + 1, definition: None }).copied()
    }

    fn mark(&mut self, file: usize, outline: &FileOutline, diff: &FileDiff) {
        let added = self.files.entry(file).or_default();
        for (first, last) in diff.hunks().iter().flat_map(touched_spans) {
            if first == last {
                added.insert(first);
            }
            if let Some(definition) = outline.definition_at(first, last) {
                let place = DefinitionId { file, definition: Some(definition) };
                self.places.insert(place);
                *self.sizes.entry(place).or_default() += 1;
            }
        }
        if diff.status != FileStatus::Modified {
            self.places.insert(DefinitionId { file, definition: None });
        }
    }

    fn link(&mut self, index: &CodeIndex) {
        if self.files.is_empty() {
            return;
        }
        let name = |place: &DefinitionId| {
            Some(index.files[place.file].outline.text(index.definition(*place)?.name))
        };
        let names: HashSet<&str> = self.places.iter().filter_map(name).collect();
        let outlines = self.files.keys().map(|file| &*index.files[*file].outline);
        let used = outlines.flat_map(|it| it.references.iter().map(|found| it.text(found.name)));
        let resolver = ReferenceResolver::new(index, &used.chain(names.iter().copied()).collect());
        for file in 0..index.files.len() {
            let added = self.files.get(&file);
            for link in resolver.links(file, |name| added.is_some() || names.contains(name)) {
                let is_changed = match link.from.definition {
                    Some(_) => self.places.contains(&link.from),
                    None => added.is_some_and(|lines| lines.contains(&link.line)),
                };
                if is_changed {
                    self.outgoing.push(link);
                } else if !link.is_import && self.places.contains(&link.to) {
                    self.incoming.push(link);
                }
            }
        }
    }
}

/// The spans of lines that a hunk touches: each added line, and for a removed one the two lines
/// around the gap. A definition that holds both has lost something, and one that merely stood next
/// to the gap has not. Blank lines do not count.
fn touched_spans(hunk: &Hunk) -> Vec<(u32, u32)> {
    let mut previous = hunk.new_start.saturating_sub(u32::from(hunk.new_len > 0));
    let mut spans = Vec::new();
    for line in hunk.lines() {
        if line.is_change() && !line.text().trim().is_empty() {
            spans.push(line.new.map_or((previous, previous.saturating_add(1)), |new| (new, new)));
        }
        previous = line.new.unwrap_or(previous);
    }
    spans
}
