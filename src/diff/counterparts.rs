//! What some lines of a file have become in a later version, however they were edited or moved.
//! Ranges are of indices, counted from 0.
//!
//! A line diff pairs equal lines, so among like blocks it pairs the wrong ones. Here the [`search`]
//! finds each block around the lines, and looks for the next inside it. Every [`choice`] is made in the
//! same way: the [`ranking`] scores the candidates, those that other code has become drop out, and if
//! more than one is left with evidence of its own, the answer is in doubt.

mod choice;
mod claims;
mod index;
mod moves;
mod neighbors;
mod ranking;
mod replacement;
mod search;
mod steps;
#[cfg(test)]
mod tests;
mod weights;

use std::ops::Range;

use index::{Excerpt, IndexedText};
use search::Search;

/// Two versions of one file.
pub(crate) struct Counterparts<'a> {
    old: IndexedText<'a>,
    new: IndexedText<'a>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Counterpart {
    /// The same lines, or those that replaced them. Empty if they were only deleted.
    pub lines: Range<usize>,
    /// Whether other lines could be it as well.
    pub is_in_doubt: bool,
    /// Whether each block around the lines has its name or, under another, all its other lines.
    pub keeps_its_blocks: bool,
}

/// Rows of the old version, and the rows of the new one that they have become.
#[derive(Clone)]
struct Scope<'a> {
    old: Excerpt<'a>,
    new: Excerpt<'a>,
}

impl<'a> Counterparts<'a> {
    pub fn new(path: &str, old: Vec<&'a str>, new: Vec<&'a str>) -> Self {
        Self { old: IndexedText::new(path, old), new: IndexedText::new(path, new) }
    }

    /// What `range` has become. `definition` is the old and the new rows of a definition around it,
    /// if a parser has found that by its name.
    pub fn of(&self, range: &Range<usize>, definition: Option<[Range<usize>; 2]>) -> Counterpart {
        let with_text = self.old.without_blank_ends(range.clone());
        let commented = if with_text.is_empty() { range } else { &with_text };
        let whole_file = Scope { old: self.old.whole(), new: self.new.whole() };
        let mut search = Search::new(whole_file, commented.clone());
        if let Some([old, new]) = definition {
            search.enter(old, new);
        }
        let mut found = search.find(commented);
        if !found.lines.is_empty() {
            let is_blank = |row: &usize| self.new.is_blank(*row);
            let above = (0..found.lines.start).rev().take(commented.start - range.start);
            let below = (found.lines.end..self.new.lines.len()).take(range.end - commented.end);
            found.lines.start -= above.take_while(is_blank).count();
            found.lines.end += below.take_while(is_blank).count();
        }
        found
    }
}

impl Scope<'_> {
    /// Whether the `old` rows have the lines of the `new` ones, apart from their indentation.
    fn is_verbatim(&self, old: &Range<usize>, new: &Range<usize>) -> bool {
        let old_lines = old.clone().map(|row| self.old.text.line_word(row));
        old_lines.eq(new.clone().map(|row| self.new.text.line_word(row)))
    }

    fn narrowed(&self, old: Range<usize>, new: Range<usize>) -> Self {
        Self { old: self.old.text.excerpt(old), new: self.new.text.excerpt(new) }
    }
}
