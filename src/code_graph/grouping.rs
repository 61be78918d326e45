//! Cohorts from the graph: which files belong together, in what order, and what they affect.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::change::ChangedDefinitions;
use super::cluster::{self, EdgeWeights};
use super::cohort::{self, Cohort, CohortCall, MAX_TITLE, OutsideUse};
use super::{CodeIndex, DefinitionId, ResolvedReference};
use crate::diff::FileDiff;
use crate::text;

const MAX_CALLS: usize = 15;
const MAX_REACH: usize = 20;
const NAMES_IN_A_TITLE: usize = 3;

/// The weight of a tie between files in one folder. Where a large group must be cut, the author's
/// own folders are good evidence.
const SAME_FOLDER_WEIGHT: f64 = 3.0;

/// A call within a cohort. Where there are too many to show, those that sort first are kept.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RankedCall {
    is_test: bool,
    is_within_a_file: bool,
    nth_between_its_files: usize,
    /// The place of the caller's file in the order of reading.
    position: Option<usize>,
    from: DefinitionId,
    to: DefinitionId,
}

impl CodeIndex {
    /// Groups `files` so that each is in exactly one cohort. The cohort that most other files
    /// depend on comes first, and those grouped by path come last.
    pub fn cohorts(&self, files: &[&FileDiff]) -> Vec<Cohort> {
        let change = ChangedDefinitions::new(self, files);
        let mut ranked = Vec::new();
        for members in gather_lone_tests(self, cluster::groups(ties(self, &change))) {
            let group = CohortBuilder::new(self, &change, members.into_iter().collect());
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

/// The ties between the changed files. A definition shares its weight among the files that use it,
/// so one that is used everywhere ties no two files closely.
fn ties(index: &CodeIndex, change: &ChangedDefinitions) -> EdgeWeights {
    let mut users: BTreeMap<DefinitionId, BTreeSet<usize>> = BTreeMap::new();
    for link in change.inner().filter(|link| link.from.file != link.to.file) {
        users.entry(link.to).or_default().insert(link.from.file);
    }
    let mut ties: EdgeWeights = change.files.keys().map(|file| (*file, BTreeMap::new())).collect();
    for (used, files) in &users {
        for user in files {
            let is_beside = index.files[*user].folder() == index.files[used.file].folder();
            let weight = if is_beside { SAME_FOLDER_WEIGHT } else { 1.0 };
            cluster::tie(&mut ties, *user, used.file, weight / files.len() as f64);
        }
    }
    ties
}

/// Merges the test files that are alone in their groups, folder by folder. Tests that drive the
/// program from outside refer to nothing.
fn gather_lone_tests(index: &CodeIndex, groups: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let mut others = Vec::new();
    let mut tests = BTreeMap::<&str, Vec<usize>>::new();
    for group in groups {
        match group[..] {
            [only] if index.files[only].is_test => {
                tests.entry(index.files[only].folder()).or_default().push(only)
            }
            _ => others.push(group),
        }
    }
    others.into_iter().chain(tests.into_values()).collect()
}

struct CohortBuilder<'a> {
    index: &'a CodeIndex,
    change: &'a ChangedDefinitions,
    files: BTreeSet<usize>,
    changed: Vec<DefinitionId>,
    /// The references to the group's changed code from its own changed code.
    own: Vec<ResolvedReference>,
    /// The references to the group's changed code from that of other groups.
    foreign: Vec<ResolvedReference>,
    /// The references to the group's changed code from unchanged code.
    unchanged: Vec<ResolvedReference>,
}

impl<'a> CohortBuilder<'a> {
    fn new(index: &'a CodeIndex, change: &'a ChangedDefinitions, files: BTreeSet<usize>) -> Self {
        let arrives = |link: &ResolvedReference| {
            files.contains(&link.to.file) && change.places.contains(&link.to)
        };
        let arriving = change.outgoing.iter().copied().filter(arrives);
        let (own, foreign) = arriving.partition(|link| files.contains(&link.from.file));
        let unchanged = change.incoming.iter().copied().filter(arrives).collect();
        let changed = files.iter().flat_map(|file| change.definitions_in(*file)).collect();
        Self { index, change, files, changed, own, foreign, unchanged }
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

    /// The files in reading order. The next is always the one with the fewest unread callers, which
    /// also breaks a cycle.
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

    /// A title that names the definitions that changed most, and where most of the code lies.
    fn title(&self) -> String {
        let place = self.main_place();
        let mut changed = self.changed.clone();
        changed.retain(|it| self.path(it.file).starts_with(place));
        if changed.iter().any(|it| !self.index.is_test(*it)) {
            changed.retain(|it| !self.index.is_test(*it));
        }
        changed.sort_by_key(|it| Reverse(self.change.sizes.get(it)));
        let mut names: Vec<String> = Vec::new();
        let titled = |names: &[String]| format!("{} in {place}", names.join(", "));
        for name in changed.iter().take(NAMES_IN_A_TITLE).map(|it| self.index.name(*it)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let mut titles = (1..=names.len()).rev().map(|count| titled(&names[..count]));
        titles.find(|title| title.len() <= MAX_TITLE).unwrap_or_else(|| place.to_owned())
    }

    /// The folder that has most of the group's code. If the group is one file, or that folder is
    /// the top one, the path of a file.
    fn main_place(&self) -> &str {
        let files = || self.files.iter().map(|file| &self.index.files[*file]);
        let mut folders: BTreeMap<&str, usize> = BTreeMap::new();
        for file in files() {
            *folders.entry(file.folder()).or_default() += usize::from(!file.is_test);
        }
        let folder = folders.into_iter().max_by_key(|(_, files)| *files).unwrap_or_default().0;
        if self.files.len() > 1 && !folder.is_empty() {
            return folder;
        }
        let inside = files().filter(|file| file.folder() == folder);
        inside.min_by_key(|file| file.is_test).map_or("", |file| &file.path)
    }

    /// The group's main calls. Those between files say most about how the group hangs together, so
    /// they are kept first, and one for each pair of files before a second.
    fn calls(&self, order: &[usize]) -> Vec<CohortCall> {
        let position: BTreeMap<usize, usize> = order.iter().copied().zip(0..).collect();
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
            ranked.push(RankedCall {
                is_test,
                is_within_a_file: from.file == to.file,
                nth_between_its_files: *nth,
                position: position.get(&from.file).copied(),
                from,
                to,
            });
        }
        ranked.sort();
        ranked.truncate(MAX_CALLS);
        ranked.sort_by_key(|call| (call.position, call.from, call.to));
        let labelled =
            |call: &RankedCall| CohortCall { from: self.label(call.from), to: self.label(call.to) };
        ranked.iter().map(labelled).collect()
    }

    /// The first uses of the group by unchanged code, and how many there are in all. Code comes
    /// before tests, and other files before the group's own, which the reader has open anyway.
    fn reach(&self) -> (Vec<OutsideUse>, usize) {
        let mut first_uses: BTreeMap<(bool, bool, DefinitionId), &ResolvedReference> =
            BTreeMap::new();
        for link in &self.unchanged {
            let rank = (link.is_test, self.files.contains(&link.from.file), link.from);
            first_uses.entry(rank).or_insert(link);
        }
        let shown = first_uses.values().take(MAX_REACH).map(|link| OutsideUse {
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

    fn label(&self, place: DefinitionId) -> String {
        format!("{} ({})", self.index.name(place), self.path(place.file))
    }
}
