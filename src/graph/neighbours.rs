//! The definitions outside a change that a reviewer most needs to see.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::change::Change;
use super::outline::Lines;
use super::{Index, Link, Place};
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
    pub relation: Relation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    Called,
    Caller,
    Test,
}

/// What ties a place to the change.
struct Bond {
    relation: Relation,
    line: u32,
    changed: BTreeSet<Place>,
}

impl Index {
    /// The best of each relation, then the second best of each, and so on.
    pub fn neighbours(&self, files: &[&FileDiff], limit: usize) -> Vec<Neighbour> {
        let mut bonds = bonds(&Change::new(self, files));
        bonds.retain(|(place, _)| files.iter().all(|it| it.path != self.files[place.file].path));
        // A function tells more than a type, which is mentioned far more often.
        bonds.sort_by_key(|(place, bond)| {
            let is_type = self.definition(*place).is_some_and(|definition| definition.is_type);
            (is_type, Reverse(bond.changed.len()))
        });
        let mut turns: BTreeMap<Relation, usize> = BTreeMap::new();
        let mut ranked = BTreeMap::new();
        for (place, bond) in &bonds {
            let turn = turns.entry(bond.relation).or_default();
            *turn += 1;
            ranked.insert((*turn, bond.relation), (*place, bond));
        }
        ranked.into_values().take(limit).map(|(place, bond)| self.neighbour(place, bond)).collect()
    }

    fn neighbour(&self, place: Place, bond: &Bond) -> Neighbour {
        let first = bond.line.saturating_sub(LINES_AROUND).max(1);
        let around = Lines { first, last: bond.line.saturating_add(LINES_AROUND) };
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

fn bonds(change: &Change) -> Vec<(Place, Bond)> {
    let mut bonds: BTreeMap<Place, Bond> = BTreeMap::new();
    let mut add = |link: &Link, outside: Place, changed: Place, relation: Relation| {
        let new = Bond { relation, line: link.line, changed: BTreeSet::new() };
        bonds.entry(outside).or_insert(new).changed.insert(changed);
    };
    for link in &change.incoming {
        add(link, link.from, link.to, if link.is_test { Relation::Test } else { Relation::Caller });
    }
    for link in change.outgoing.iter().filter(|link| !link.is_import) {
        add(link, link.to, link.from, Relation::Called);
    }
    bonds.into_iter().collect()
}
