//! Telling twins apart by the blocks, such as functions and loops, that they are in.

use std::collections::HashSet;

use crate::diff::follow::sheet::{BlockHeading, RowIndex, RowSpan};

/// A sheet, with what each of its headings is called in both diffs.
pub(super) struct NamedRows<'a> {
    pub sheet: RowIndex<'a>,
    /// `None` for a heading that only this diff has. It may be the other's under another name.
    pub names: Vec<Option<&'a str>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct EnclosingBlock<'a> {
    pub indent: usize,
    pub name: Option<&'a str>,
}

/// Which blocks tell twins apart.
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
        place: RowSpan<'_>,
        counted: CountedBlocks,
    ) -> Vec<EnclosingBlock<'a>> {
        let counted = place.headings().filter(|index| {
            counted == CountedBlocks::AllBlocks || !self.sheet.headings[*index].is_control_flow()
        });
        let block = |index: usize| EnclosingBlock {
            indent: self.sheet.headings[index].indent,
            name: self.names[index],
        };
        counted.map(block).collect()
    }
}

/// What each heading of `sheet` is called in `other` too. That is its whole text if both have it, which
/// tells overloads apart, and else its name, which outlasts a new parameter.
pub(super) fn lasting_names<'a>(
    sheet: &RowIndex<'a>,
    other: &RowIndex<'a>,
    lasts_anyway: impl Fn(&BlockHeading<'_>) -> bool,
) -> Vec<Option<&'a str>> {
    let [own_texts, other_texts] = [sheet, other]
        .map(|sheet| sheet.headings.iter().map(|heading| heading.text).collect::<HashSet<_>>());
    let edited = other.headings.iter().filter(|heading| !own_texts.contains(heading.text));
    let edited_names: HashSet<&str> = edited.map(|heading| heading.name).collect();
    let name = |heading: &BlockHeading<'a>| match other_texts.contains(heading.text) {
        true => Some(heading.text),
        false => {
            (edited_names.contains(heading.name) || lasts_anyway(heading)).then_some(heading.name)
        }
    };
    sheet.headings.iter().map(name).collect()
}

/// False if a place is in some other block where the original was in one of `original`.
pub(super) fn may_be_in(own: &[EnclosingBlock<'_>], original: &[EnclosingBlock<'_>]) -> bool {
    original.iter().all(|block| {
        let is_within = block.name.is_some() && own.iter().any(|own| own.name == block.name);
        let at_that_depth = own.iter().find(|own| own.indent == block.indent);
        is_within || at_that_depth.is_none_or(|own| own.name == block.name)
    })
}
