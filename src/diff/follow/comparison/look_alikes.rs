//! Places that pass for the original by their text and their blocks' names, and are not it.

use super::VersionComparison;
use crate::diff::Counterparts;
use crate::diff::follow::row_index::{BlockHeading, DiffRowSpan, IndexedRow, RowIndex};
use crate::text::code;

const MAX_SIGNATURE_ROWS: usize = 20;

/// The most rows of a paragraph that are compared on each side of a place.
const MAX_PARAGRAPH_ROWS: usize = 50;

impl VersionComparison<'_> {
    /// Whether `found` is in another function of the same name, while the original's still stands. Their
    /// first lines are alike if the parameters have lines of their own.
    pub(super) fn is_in_an_overload(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let Some(heading) = functions_around(original).next() else { return false };
        let Some(row) = heading.row.filter(|row| *row < original.start) else { return false };
        let wanted = signature_at(&self.old.index, row);
        let found_row = functions_around(found).next().and_then(|heading| heading.row);
        let mut namesakes = self.new.index.rows_with(heading.text).iter();
        wanted.len() > 1
            && found_row.is_some_and(|row| signature_at(&self.new.index, row) != wanted)
            && namesakes.any(|row| signature_at(&self.new.index, *row) == wanted)
    }

    /// Whether `found` is also what the original has become if it may have been edited. Where it has
    /// been corrected, its old text can be left only in a new sibling.
    pub(super) fn is_its_counterpart(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let counterparts = self.counterparts.get_or_init(|| {
            let [old, new] = [&self.old.index, &self.new.index]
                .map(|index| index.rows.iter().map(|row| row.line.text()).collect());
            Counterparts::new(&self.new.index.file.path, old, new)
        });
        let counterpart = counterparts.of(&original.range(), None);
        let is_unmistakable = self.is_one_of_a_kind(original, &self.twins_of(original));
        counterpart.lines.contains(&found.start) && (is_unmistakable || !counterpart.is_in_doubt)
    }

    /// The heading of the outermost function around the original that the new version does not have.
    pub(super) fn lost_heading_of(&self, original: DiffRowSpan<'_>) -> Option<String> {
        let is_lost = |heading: &&BlockHeading<'_>| {
            heading.row.is_some() && self.new.index.rows_with(heading.text).is_empty()
        };
        functions_around(original).filter(is_lost).last().map(|heading| heading.text.into())
    }

    /// Whether the new version has each line between the original and the blank ones around it.
    pub(super) fn keeps_the_paragraph_of(&self, original: DiffRowSpan<'_>) -> bool {
        let (above, below) = self.old.index.rows.split_at(original.start);
        let has_text = |row: &&IndexedRow<'_>| !row.text.is_empty();
        let above = above.iter().rev().take_while(has_text).take(MAX_PARAGRAPH_ROWS);
        let below = below.iter().take_while(has_text).take(MAX_PARAGRAPH_ROWS);
        above.chain(below).all(|row| !self.new.index.rows_with(row.text).is_empty())
    }
}

/// The headings of the blocks around a place that are no branch or loop, the innermost first.
fn functions_around<'s>(place: DiffRowSpan<'s>) -> impl Iterator<Item = &'s BlockHeading<'s>> {
    let headings = place.headings().map(move |index| &place.index.headings[index]);
    headings.filter(|heading| !code::opens_control_flow(heading.text))
}

/// The rows from a heading to the one that closes its brackets.
fn signature_at<'a>(index: &RowIndex<'a>, heading: usize) -> Vec<&'a str> {
    let mut signature = Vec::new();
    let mut open = 0;
    for row in index.rows[heading..].iter().take(MAX_SIGNATURE_ROWS) {
        signature.push(row.text);
        open = (open + row.text.matches('(').count()).saturating_sub(row.text.matches(')').count());
        if open == 0 {
            break;
        }
    }
    signature
}
