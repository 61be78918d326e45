//! Lines that have left the block that they were in: out of a branch, or into another function.

use std::ops::Range;

use super::Scope;
use super::choice::Choice;
use super::index::{Excerpt, Word, WordKind, holds, overlap};
use super::weights::WeightedWords;
use crate::text::blocks::Block;

/// A place outside their old block at which some lines may be now. It may as well have a copy of them.
pub struct PossibleMove {
    pub choice: Choice,
    pub is_in_its_function: bool,
    /// The names that told the lines from the others, as far as the new place has them.
    names: Vec<Word>,
}

impl Scope<'_> {
    /// Where `block` is in here, if that is outside `inner`. It may have been edited on the way
    /// only within its function, or if the names that it alone had have gone with it.
    pub fn move_out_of(
        &self,
        inner: &Self,
        block: &Block,
        commented: &Range<usize>,
        is_in_its_function: bool,
    ) -> Option<PossibleMove> {
        let Self { old, new } = self;
        let copies_outside = |outer: &Excerpt<'_>, inner: &Excerpt<'_>| {
            let rows = outer.rows_with_line(old.text, block.heading).iter();
            rows.filter(|row| !inner.rows.contains(row)).count()
        };
        let has_a_new_copy = copies_outside(new, &inner.new) > copies_outside(old, &inner.old);
        let rarest = WeightedWords::rarest_names(old, &block.rows);
        let has_left = |name: Word| {
            let &[row] = new.rows_with(name) else { return false };
            old.rows_with(name).len() == 1
                && !inner.new.rows.contains(&row)
                && old.text.is_of_the_kind_of(block.heading, new.text, row)
        };
        let has_taken_its_names = rarest.words().next().is_some() && rarest.words().all(has_left);
        let may_be_edited =
            has_taken_its_names || is_in_its_function && old.is_distinct(&block.rows);
        if !has_a_new_copy && !may_be_edited {
            return None;
        }
        let telling_name = rarest.words().next().filter(|_| has_taken_its_names);
        let rows = telling_name
            .map_or(new.rows_with_line(old.text, block.heading), |name| new.rows_with(name));
        let choice = match rows {
            &[row] if block.rows.len() == 1 && old.is_distinct(&block.rows) => {
                let own = block.heading;
                let block = Block { rows: row..row + 1, heading: row, extent: block.extent };
                Choice {
                    is_in_doubt: old.text.line_word(own) != new.text.line_word(row),
                    block,
                    is_evident: true,
                }
            }
            _ => self.choose(block, commented)?,
        };
        let found = new.text.excerpt(choice.block.rows.clone());
        let is_verbatim = self.is_verbatim(&block.rows, &found.rows);
        if overlap(&found.rows, &inner.new.rows) || !is_verbatim && !may_be_edited {
            return None;
        }
        let names = rarest.words().filter(|name| found.has(*name)).collect();
        Some(PossibleMove { choice, is_in_its_function, names })
    }
}

impl PossibleMove {
    /// Whether what stands in the lines' old place has all the names that speak for the move.
    pub fn is_outweighed_by(&self, in_their_place: &Excerpt<'_>) -> bool {
        self.names.iter().all(|name| in_their_place.has(*name))
    }

    /// Whether the lines' old block has a new name that heads a block around the new place. So it is
    /// when code has been taken out into a function.
    pub fn is_called_from(&self, old_block: &Scope<'_>) -> bool {
        let Scope { old, new } = old_block;
        let moved = &self.choice.block.rows;
        let around = new.text.whole().blocks().filter(|block| {
            holds(&block.rows, moved)
                && block.heading < moved.start
                && !overlap(&block.rows, &new.rows)
        });
        let mut names = around.flat_map(|block| new.text.names_at(block.heading));
        names.any(|name| {
            name.kind == WordKind::Name && new.has(*name) && !old.text.whole().has(*name)
        })
    }
}
