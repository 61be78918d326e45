//! The definitions outside a change that a reviewer most needs to see.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::change::ChangedDefinitions;
use super::outline::LineRange;
use super::{CodeIndex, DefinitionId, ResolvedReference};
use crate::diff::FileDiff;

/// Lines shown on each side of a reference that is in no definition, as in a JavaScript test.
const LINES_AROUND: u32 = 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Neighbour {
    pub path: String,
    pub name: String,
    /// Counted from 1. The last line is included, and may lie past the end of the file.
    pub first_line: u32,
    pub last_line: u32,
    pub relation: NeighbourRelation,
}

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
    /// The best of each relation, then the second best of each, and so on.
    pub fn neighbours(&self, files: &[&FileDiff], limit: usize) -> Vec<Neighbour> {
        let mut bonds = bonds(&ChangedDefinitions::new(self, files));
        bonds.retain(|(place, _)| files.iter().all(|it| it.path != self.files[place.file].path));
        // A function tells more than a type, which is mentioned far more often.
        bonds.sort_by_key(|(place, bond)| {
            let is_type = self.definition(*place).is_some_and(|definition| definition.is_type);
            (is_type, Reverse(bond.changed.len()))
        });
        let mut turns: BTreeMap<NeighbourRelation, usize> = BTreeMap::new();
        let mut ranked = BTreeMap::new();
        for (place, bond) in &bonds {
            let turn = turns.entry(bond.relation).or_default();
            *turn += 1;
            ranked.insert((*turn, bond.relation), (*place, bond));
        }
        ranked.into_values().take(limit).map(|(place, bond)| self.neighbour(place, bond)).collect()
    }

    fn neighbour(&self, place: DefinitionId, bond: &NeighbourLink) -> Neighbour {
        let first = bond.line.saturating_sub(LINES_AROUND).max(1);
        let around = LineRange { first, last: bond.line.saturating_add(LINES_AROUND) };
        let lines = self.definition(place).map_or(around, |definition| definition.lines);
        Neighbour {
            path: self.files[place.file].path.clone(),
            name: self.name(place),
            first_line: lines.first,
            last_line: lines.last,
            relation: bond.relation,
        }
    }
}

fn bonds(change: &ChangedDefinitions) -> Vec<(DefinitionId, NeighbourLink)> {
    let mut bonds: BTreeMap<DefinitionId, NeighbourLink> = BTreeMap::new();
    let mut add = |link: &ResolvedReference,
                   outside: DefinitionId,
                   changed: DefinitionId,
                   relation: NeighbourRelation| {
        let new = NeighbourLink { relation, line: link.line, changed: BTreeSet::new() };
        bonds.entry(outside).or_insert(new).changed.insert(changed);
    };
    for link in &change.incoming {
        add(
            link,
            link.from,
            link.to,
            if link.is_test { NeighbourRelation::Test } else { NeighbourRelation::Caller },
        );
    }
    for link in change.outgoing.iter().filter(|link| !link.is_import) {
        add(link, link.to, link.from, NeighbourRelation::Called);
    }
    bonds.into_iter().collect()
}
