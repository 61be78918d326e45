//! Places that pass for the original by their text and their blocks' names, and are not it.

use super::VersionComparison;
use super::records::form_of;
use crate::diff::follow::side_text::{BlockHeading, DiffRowSpan, RowIndex};
use crate::text::code;

const MAX_SIGNATURE_ROWS: usize = 20;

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

    /// Whether the original was the second of two steps, such as a request and its check, and has been
    /// rewritten where it stood. `found` is then the second of a new pair, further down.
    pub(super) fn ends_a_repeated_pair(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let ([above_original, _], [above_found, _]) = (original.neighbours(1), found.neighbours(1));
        let (&[old_step], &[new_step]) = (&above_original[..], &above_found[..]) else {
            return false;
        };
        let Some(landmark) = self.landmark_at(old_step) else { return false };
        let first_form = form_of(original, old_step);
        let second_form = form_of(original, original.start);
        landmark.new + 1 < new_step
            && first_form != second_form
            && form_of(found, new_step) == first_form
            && form_of(found, landmark.new + 1) == second_form
    }

    /// The heading of the outermost function around the original that the new version does not have.
    pub(super) fn lost_heading_of(&self, original: DiffRowSpan<'_>) -> Option<String> {
        let is_lost = |heading: &&BlockHeading<'_>| {
            heading.row.is_some() && self.new.index.rows_with(heading.text).is_empty()
        };
        functions_around(original).filter(is_lost).last().map(|heading| heading.text.into())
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
