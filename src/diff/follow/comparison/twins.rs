//! Listing the places that could be taken for each other, in a time that does not grow with how
//! often a file repeats a line.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::VersionComparison;
use super::blocks::{CountedBlocks, EnclosingBlock, NamedRows, may_be_in};
use crate::diff::Side;
use crate::diff::follow::row_index::DiffRowSpan;

/// The places that have one text and may be in the same blocks, each as its first row, from the top.
pub(super) struct TwinRows {
    pub old: Vec<usize>,
    pub new: Vec<usize>,
    /// Whether each diff has the text once, even counting the places that were ruled out.
    pub is_unique: bool,
}

/// The twins that were found for earlier drafts, which often ask about the same lines.
#[derive(Default)]
pub(super) struct TwinCache<'a> {
    /// The groups of the old diff and of the new one, by their text and the indentation of a block.
    groups: RefCell<HashMap<GroupsKey<'a>, Arc<[TwinGroups<'a>; 2]>>>,
    twins: RefCell<HashMap<TwinsKey<'a>, Arc<TwinRows>>>,
}

type GroupsKey<'a> = (Vec<&'a str>, Option<usize>);

#[derive(PartialEq, Eq, Hash)]
struct TwinsKey<'a> {
    text: Vec<&'a str>,
    blocks: Vec<EnclosingBlock<'a>>,
    counted: CountedBlocks,
    hunk: usize,
}

/// All the places of one diff that have some text, grouped by the functions that they are in.
#[derive(Default)]
struct TwinGroups<'a> {
    count: usize,
    by_name: HashMap<Option<&'a str>, Vec<usize>>,
    /// The places with no function at the indentation in question, which therefore rules none of
    /// them out.
    outside: Vec<usize>,
}

impl TwinRows {
    /// Whether the original's blocks have the text once in each version.
    pub fn is_alone(&self) -> bool {
        self.old.len() == 1 && self.new.len() == 1
    }
}

impl<'a> VersionComparison<'a> {
    /// The twins of `original`. A line that each version has once needs no branch or loop to tell
    /// it from others.
    pub(super) fn twins_of(&self, original: DiffRowSpan<'_>) -> Arc<TwinRows> {
        let [old, new] = &*self.groups(original, self.function_of(original));
        let is_unmistakable = original.is_distinctive() && old.count == 1 && new.count == 1;
        self.twins_by(
            original,
            if is_unmistakable { CountedBlocks::Functions } else { CountedBlocks::AllBlocks },
        )
    }

    /// The twins of `original`, without the places that are in another block, among the blocks that
    /// are `counted`.
    pub(super) fn twins_by(
        &self,
        original: DiffRowSpan<'_>,
        counted: CountedBlocks,
    ) -> Arc<TwinRows> {
        let key = TwinsKey {
            text: self.text_of(original),
            blocks: self.old.blocks_of(original, counted),
            counted,
            hunk: original.first().hunk,
        };
        let mut cached = self.cache.twins.borrow_mut();
        let twins =
            cached.entry(key).or_insert_with_key(|key| Arc::new(self.find_twins(original, key)));
        Arc::clone(twins)
    }

    /// Whether the new version has the text of this place anywhere.
    pub(super) fn has_text_like(&self, original: DiffRowSpan<'_>) -> bool {
        let [_, new] = &*self.groups(original, None);
        new.count > 0
    }

    fn find_twins(&self, original: DiffRowSpan<'_>, key: &TwinsKey<'a>) -> TwinRows {
        let function = self.function_of(original);
        let [old_groups, new_groups] = &*self.groups(original, function);
        let is_unique = old_groups.count == 1 && new_groups.count == 1;
        let in_its_blocks = |named: &NamedRows<'a>, groups: &TwinGroups<'a>| {
            let mut rows = groups.candidates_for(function);
            rows.retain(|row| {
                may_be_in(
                    &named.blocks_of(original.at(&named.index, *row), key.counted),
                    &key.blocks,
                )
            });
            rows
        };
        let mut old = in_its_blocks(&self.old, old_groups);
        let mut new = in_its_blocks(&self.new, new_groups);
        if self.has_same_base {
            let hunk = &self.old.index.file.hunks()[key.hunk];
            let first = hunk.lines_before(Side::Left);
            let hunk_base_lines = first..=first + hunk.span(Side::Left).len();
            old.retain(|row| hunk_base_lines.contains(&self.old.index.rows[*row].base_lines_above));
            new.retain(|row| {
                let place = original.at(&self.new.index, *row);
                hunk_base_lines.contains(&place.first().base_lines_above)
                    || is_unique && place.is_in_a_changed_block()
            });
        }
        TwinRows { old, new, is_unique }
    }

    fn groups(
        &self,
        original: DiffRowSpan<'_>,
        function: Option<EnclosingBlock<'a>>,
    ) -> Arc<[TwinGroups<'a>; 2]> {
        let indent = function.map(|function| function.indent);
        let group = || {
            Arc::new([&self.old, &self.new].map(|named| TwinGroups::new(named, original, indent)))
        };
        let mut cached = self.cache.groups.borrow_mut();
        Arc::clone(cached.entry((self.text_of(original), indent)).or_insert_with(group))
    }

    /// The innermost block around `original` that is not a branch or a loop.
    pub(super) fn function_of(&self, original: DiffRowSpan<'_>) -> Option<EnclosingBlock<'a>> {
        self.old.blocks_of(original, CountedBlocks::Functions).first().copied()
    }

    fn text_of(&self, original: DiffRowSpan<'_>) -> Vec<&'a str> {
        self.old.index.rows[original.range()].iter().map(|row| row.text).collect()
    }
}

impl<'a> TwinGroups<'a> {
    fn new(named: &NamedRows<'a>, original: DiffRowSpan<'_>, indent: Option<usize>) -> Self {
        let places = named.index.places_like(original);
        let mut groups = Self { count: places.len(), ..Self::default() };
        for place in places {
            let functions = named.blocks_of(place, CountedBlocks::Functions);
            if functions.iter().all(|function| Some(function.indent) != indent) {
                groups.outside.push(place.start);
                continue;
            }
            for function in functions {
                groups.by_name.entry(function.name).or_default().push(place.start);
            }
        }
        groups
    }

    /// Every place that may be in this function, and few others.
    fn candidates_for(&self, function: Option<EnclosingBlock<'a>>) -> Vec<usize> {
        let inside = function.and_then(|function| self.by_name.get(&function.name));
        let mut rows: Vec<usize> =
            inside.into_iter().flatten().chain(&self.outside).copied().collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}
