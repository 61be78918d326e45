//! Cohorts from the graph: which files belong together, in what order, and what they affect.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::change::Change;
use super::cluster::{self, Ties};
use super::cohort::{self, Call, Cohort, MAX_TITLE, Reach};
use super::{Index, Link, Place};
use crate::diff::FileDiff;
use crate::text;

const MAX_CALLS: usize = 15;
const MAX_REACH: usize = 20;

/// Where a large group must be cut, the author's own folders are good evidence.
const SAME_FOLDER_WEIGHT: f64 = 3.0;

impl Index {
    /// Every file is in exactly one. The one that most other files depend on comes first, and
    /// those grouped by path come last.
    pub fn cohorts(&self, files: &[&FileDiff]) -> Vec<Cohort> {
        let change = Change::new(self, files);
        let mut ranked = Vec::new();
        for members in cluster::groups(ties(self, &change)) {
            let group = Group::new(self, &change, members.into_iter().collect());
            ranked.push((group.dependents(), group.cohort()));
        }
        ranked.sort_by_key(|(dependents, cohort)| {
            (Reverse((*dependents, cohort.files.len())), cohort.files.first().cloned())
        });
        let is_grouped =
            |path: &str| self.position(path).is_some_and(|at| change.files.contains_key(&at));
        let rest: Vec<&FileDiff> =
            files.iter().copied().filter(|file| !is_grouped(&file.path)).collect();
        ranked.into_iter().map(|(_, cohort)| cohort).chain(Cohort::by_path(&rest)).collect()
    }
}

/// A definition shares its weight among its users: what everyone uses ties nobody closely.
fn ties(index: &Index, change: &Change) -> Ties {
    let mut users: BTreeMap<Place, BTreeSet<usize>> = BTreeMap::new();
    for link in change.inner().filter(|link| link.from.file != link.to.file) {
        users.entry(link.to).or_default().insert(link.from.file);
    }
    let mut ties: Ties = change.files.keys().map(|file| (*file, BTreeMap::new())).collect();
    for (used, files) in &users {
        for user in files {
            let is_beside = index.files[*user].folder() == index.files[used.file].folder();
            let weight = if is_beside { SAME_FOLDER_WEIGHT } else { 1.0 };
            cluster::tie(&mut ties, *user, used.file, weight / files.len() as f64);
        }
    }
    ties
}

struct Group<'a> {
    index: &'a Index,
    files: BTreeSet<usize>,
    changed: Vec<Place>,
    /// The links that lead to its changed code: from its own, from that of other groups, and from
    /// unchanged code.
    own: Vec<Link>,
    foreign: Vec<Link>,
    unchanged: Vec<Link>,
}

impl<'a> Group<'a> {
    fn new(index: &'a Index, change: &Change, files: BTreeSet<usize>) -> Self {
        let arrives =
            |link: &Link| files.contains(&link.to.file) && change.places.contains(&link.to);
        let arriving = change.outgoing.iter().copied().filter(arrives);
        let (own, foreign) = arriving.partition(|link| files.contains(&link.from.file));
        let unchanged = change.incoming.iter().copied().filter(arrives).collect();
        let changed = files.iter().flat_map(|file| change.definitions_in(*file)).collect();
        Self { index, files, changed, own, foreign, unchanged }
    }

    fn cohort(&self) -> Cohort {
        let order = self.reading_order();
        let files: Vec<String> = order.iter().map(|file| self.path(*file).to_owned()).collect();
        let names = self.changed.iter().map(|place| self.label(*place));
        let (reach, reach_total) = self.reach();
        Cohort {
            key: cohort::key(files.iter().cloned().chain(names).collect()),
            title: text::excerpt(&self.title(), MAX_TITLE),
            calls: self.calls(&order),
            tested: self.is_tested(),
            by_path: false,
            files,
            reach,
            reach_total,
        }
    }

    fn dependents(&self) -> usize {
        let users = self.foreign.iter().chain(&self.unchanged).map(|link| link.from.file);
        users.filter(|file| !self.files.contains(file)).collect::<BTreeSet<_>>().len()
    }

    fn is_tested(&self) -> bool {
        self.own.iter().chain(&self.foreign).chain(&self.unchanged).any(|link| link.is_test)
            || self.files.iter().any(|file| self.index.files[*file].is_test)
            || self.changed.iter().any(|place| self.index.is_test(*place))
    }

    /// Next is always the file with the fewest unread callers, which also breaks a cycle.
    fn reading_order(&self) -> Vec<usize> {
        let mut unread: BTreeMap<usize, BTreeSet<usize>> =
            self.files.iter().map(|file| (*file, BTreeSet::new())).collect();
        for link in self.own.iter().filter(|it| !it.is_test && it.from.file != it.to.file) {
            unread.entry(link.to.file).or_default().insert(link.from.file);
        }
        let mut order = Vec::new();
        loop {
            let ranks = unread
                .iter()
                .map(|(file, callers)| (self.index.files[*file].is_test, callers.len(), *file));
            let Some((_, _, next)) = ranks.min() else { return order };
            unread.remove(&next);
            for callers in unread.values_mut() {
                callers.remove(&next);
            }
            order.push(next);
        }
    }

    /// Its most used definition, and where most of it lies.
    fn title(&self) -> String {
        let mut uses: BTreeMap<Place, usize> = BTreeMap::new();
        for link in self.own.iter().filter(|link| link.from.file != link.to.file) {
            *uses.entry(link.to).or_default() += 1;
        }
        let mut folders: BTreeMap<&str, usize> = BTreeMap::new();
        for file in self.files.iter().map(|file| &self.index.files[*file]) {
            *folders.entry(file.folder()).or_default() += usize::from(!file.is_test);
        }
        let folder = folders.into_iter().max_by_key(|(_, files)| *files).unwrap_or_default().0;
        let lead = self.changed.iter().copied().min_by_key(|place| {
            let is_elsewhere = self.index.files[place.file].folder() != folder;
            (self.index.is_test(*place), is_elsewhere, Reverse(uses.get(place).copied()))
        });
        let Some(lead) = lead else {
            return self.files.first().map_or("", |file| self.path(*file)).to_owned();
        };
        let file = &self.index.files[lead.file];
        let is_alone = self.files.len() == 1 || file.folder().is_empty();
        let place = if is_alone { file.path.as_str() } else { file.folder() };
        format!("{} in {place}", self.index.name(lead))
    }

    /// Calls between files say most about how the group hangs together, so they are kept first,
    /// and one for each pair of files before a second.
    fn calls(&self, order: &[usize]) -> Vec<Call> {
        let turn: BTreeMap<usize, usize> = order.iter().copied().zip(0..).collect();
        let calls = || self.own.iter().filter(|link| !link.is_import);
        // Tests call everything, and would crowd out how the code itself fits together.
        let has_others = calls().any(|link| !link.is_test);
        let calls = calls().filter(|link| !(link.is_test && has_others));
        let pairs: BTreeSet<_> = calls.map(|link| (link.is_test, link.from, link.to)).collect();
        let mut seen: BTreeMap<(usize, usize), usize> = BTreeMap::new();
        let mut ranked = Vec::new();
        for (is_test, from, to) in pairs {
            let nth = seen.entry((from.file, to.file)).or_default();
            *nth += 1;
            ranked.push((is_test, from.file == to.file, *nth, turn.get(&from.file), from, to));
        }
        ranked.sort();
        ranked.truncate(MAX_CALLS);
        ranked.sort_by_key(|(_, _, _, turn, from, to)| (*turn, *from, *to));
        let call = |from, to| Call { from: self.label(from), to: self.label(to) };
        ranked.into_iter().map(|(_, _, _, _, from, to)| call(from, to)).collect()
    }

    /// Code before tests, and other files before its own, which the reader has open anyway.
    fn reach(&self) -> (Vec<Reach>, usize) {
        let mut first_uses: BTreeMap<(bool, bool, Place), &Link> = BTreeMap::new();
        for link in &self.unchanged {
            let rank = (link.is_test, self.files.contains(&link.from.file), link.from);
            first_uses.entry(rank).or_insert(link);
        }
        let shown = first_uses.values().take(MAX_REACH).map(|link| Reach {
            path: self.path(link.from.file).to_owned(),
            line: link.line,
            name: self.index.name(link.from),
            uses: self.index.name(link.to),
        });
        (shown.collect(), first_uses.len())
    }

    fn path(&self, file: usize) -> &str {
        &self.index.files[file].path
    }

    fn label(&self, place: Place) -> String {
        format!("{} ({})", self.index.name(place), self.path(place.file))
    }
}
