//! Telling twins apart by the blocks, such as functions and loops, that they are in.

use std::collections::HashSet;

use crate::diff::follow::row_index::{BlockHeading, DiffRowSpan, RowIndex};
use crate::text::code;

/// A row index, with what each of its headings is called in both diffs.
pub(super) struct NamedRows<'a> {
    pub index: RowIndex<'a>,
    /// The name of each heading. `None` for one that only this diff has, which may be a heading of
    /// the other diff under another name.
    pub names: Vec<Option<&'a str>>,
}

/// A block that a place is in, identified by the indentation and the name of its heading.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct EnclosingBlock<'a> {
    pub indent: usize,
    pub name: Option<&'a str>,
}

/// The kinds of block that are used to tell twins apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum CountedBlocks {
    AllBlocks,
    /// Functions, classes and the like: any block but a branch or a loop.
    Functions,
}

impl<'a> NamedRows<'a> {
    /// The blocks that a place is in and that are `counted`, the innermost first.
    pub(super) fn blocks_of(
        &self,
        place: DiffRowSpan<'_>,
        counted: CountedBlocks,
    ) -> Vec<EnclosingBlock<'a>> {
        let counted = place.headings().filter(|index| {
            counted == CountedBlocks::AllBlocks
                || !code::opens_control_flow(self.index.headings[*index].text)
        });
        let block = |index: usize| EnclosingBlock {
            indent: self.index.headings[index].indent,
            name: self.names[index],
        };
        counted.map(block).collect()
    }
}

/// The name that each heading of `own` has in `other` too. That is its whole text if both have it,
/// which tells overloads apart, and else its name, which outlasts a new parameter.
pub(super) fn lasting_names<'a>(
    own: &RowIndex<'a>,
    other: &RowIndex<'a>,
    lasts_anyway: impl Fn(&BlockHeading<'_>) -> bool,
) -> Vec<Option<&'a str>> {
    let own_texts: HashSet<&str> = own.headings.iter().map(|heading| heading.text).collect();
    let other_texts: HashSet<&str> = other.headings.iter().map(|heading| heading.text).collect();
    let edited = other.headings.iter().filter(|heading| !own_texts.contains(heading.text));
    let edited_names: HashSet<&str> = edited.map(|heading| heading.name).collect();
    let name = |heading: &BlockHeading<'a>| {
        if other_texts.contains(heading.text) {
            Some(heading.text)
        } else if edited_names.contains(heading.name) || lasts_anyway(heading) {
            Some(heading.name)
        } else {
            None
        }
    };
    own.headings.iter().map(name).collect()
}

/// Whether a place in the blocks `own` may be in the blocks `original`. False if it is in some
/// other block at the depth of one of them.
pub(super) fn may_be_in(own: &[EnclosingBlock<'_>], original: &[EnclosingBlock<'_>]) -> bool {
    original.iter().all(|block| {
        let is_within = block.name.is_some() && own.iter().any(|own| own.name == block.name);
        let at_that_depth = own.iter().find(|own| own.indent == block.indent);
        is_within || at_that_depth.is_none_or(|own| own.name == block.name)
    })
}
