//! The definitions outside a change that a reviewer most needs to see.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::change::ChangedDefinitions;
use super::outline::LineRange;
use super::{CodeIndex, DefinitionId, ResolvedReference};
use crate::diff::FileDiff;

/// Lines shown on each side of a reference that is in no definition, as in a JavaScript test.
const LINES_AROUND: u32 = 10;

/// A definition outside the changed files that the change uses, or that uses the change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Neighbour {
    pub path: String,
    pub name: String,
    /// The first line, counted from 1.
    pub first_line: u32,
    /// The last line, which is included and may lie past the end of the file.
    pub last_line: u32,
    pub relation: NeighbourRelation,
}

/// How a neighbour is related to the changed code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NeighbourRelation {
    Called,
    Caller,
    Test,
}

/// What ties a place to the change.
struct NeighbourLink {
    relation: NeighbourRelation,
    line: u32,
    changed: BTreeSet<DefinitionId>,
}

impl CodeIndex {
    /// Up to `limit` neighbours of the change: the best of each relation, then the second best of
    /// each, and so on.
    pub fn neighbours(&self, files: &[&FileDiff], limit: usize) -> Vec<Neighbour> {
        let mut links = neighbour_links(&ChangedDefinitions::new(self, files));
        links.retain(|(place, _)| files.iter().all(|it| it.path != self.files[place.file].path));
        // A function tells more than a type, which is mentioned far more often.
        links.sort_by_key(|(place, link)| {
            let is_type = self.definition(*place).is_some_and(|definition| definition.is_type);
            (is_type, Reverse(link.changed.len()))
        });
        let mut counts: BTreeMap<NeighbourRelation, usize> = BTreeMap::new();
        let mut ranked = BTreeMap::new();
        for (place, link) in &links {
            let rank = counts.entry(link.relation).or_default();
            *rank += 1;
            ranked.insert((*rank, link.relation), (*place, link));
        }
        ranked.into_values().take(limit).map(|(place, link)| self.neighbour(place, link)).collect()
    }

    fn neighbour(&self, place: DefinitionId, link: &NeighbourLink) -> Neighbour {
        let first = link.line.saturating_sub(LINES_AROUND).max(1);
        let around = LineRange { first, last: link.line.saturating_add(LINES_AROUND) };
        let lines = self.definition(place).map_or(around, |definition| definition.lines);
        Neighbour {
            path: self.files[place.file].path.clone(),
            name: self.name(place),
            first_line: lines.first,
            last_line: lines.last,
            relation: link.relation,
        }
    }
}

fn neighbour_links(change: &ChangedDefinitions) -> Vec<(DefinitionId, NeighbourLink)> {
    let mut links: BTreeMap<DefinitionId, NeighbourLink> = BTreeMap::new();
    let mut add = |reference: &ResolvedReference,
                   outside: DefinitionId,
                   changed: DefinitionId,
                   relation: NeighbourRelation| {
        let new = NeighbourLink { relation, line: reference.line, changed: BTreeSet::new() };
        links.entry(outside).or_insert(new).changed.insert(changed);
    };
    for reference in &change.incoming {
        let relation =
            if reference.is_test { NeighbourRelation::Test } else { NeighbourRelation::Caller };
        add(reference, reference.from, reference.to, relation);
    }
    for reference in change.outgoing.iter().filter(|reference| !reference.is_import) {
        add(reference, reference.to, reference.from, NeighbourRelation::Called);
    }
    links.into_iter().collect()
}
