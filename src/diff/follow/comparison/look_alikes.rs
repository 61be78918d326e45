//! Places that pass for the original by their text and their blocks' names, and are not it.

use super::VersionComparison;
use super::records::{form_of, record_ends_between};
use crate::diff::CONTEXT_LINES;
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

    /// Whether the original was rewritten in its block below a landmark, and `found` is as far
    /// below a new line that stands as deep. So it is when an error handler is corrected, and a new
    /// call gets the old one.
    pub(super) fn handles_a_new_step(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let old_rows = &self.old.index.rows;
        let new_rows = &self.new.index.rows;
        let [above, _] = original.neighbours(CONTEXT_LINES);
        let mut calls =
            above.into_iter().filter(|row| !code::opens_control_flow(old_rows[*row].text));
        let Some(step) = calls.find_map(|row| self.landmark_at(row)) else {
            return false;
        };
        let distance = original.start - step.old;
        let Some(new_step) = found.start.checked_sub(distance) else { return false };
        let is_a_new_line_like = |new_row: usize, old_row: usize| {
            new_rows.get(new_row).is_some_and(|new| {
                new.indent() == old_rows[old_row].indent()
                    && self.old.index.rows_with(new.text).is_empty()
            })
        };
        let is_apart = new_step > step.new + distance || found.start < step.new;
        let function_at = |place| functions_around(place).last().map(|heading| heading.row);
        let step_now = DiffRowSpan { start: step.new, length: 1, ..found };
        is_apart
            && function_at(step_now) == function_at(found)
            && record_ends_between(original, step.old) > 0
            && is_a_new_line_like(step.new + distance, original.start)
            && is_a_new_line_like(new_step, step.old)
            && new_rows[found.start - 1].text == old_rows[original.start - 1].text
    }

    /// Whether the landmark right above a repeated line now has an edit of it below, and `found` is
    /// below another line. So it is when one step of a test is corrected, and a new step is added.
    pub(super) fn ends_another_step(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        /// The share of letter pairs that a line has in common with its own edit, at the least.
        const EDITED_LIKENESS: f64 = 0.6;
        let step = original.start.checked_sub(1).and_then(|row| self.landmark_at(row));
        let Some(step) = step.filter(|step| step.new + 1 != found.start) else { return false };
        let Some(below) = self.new.index.rows.get(step.new + 1) else { return false };
        let own = original.first();
        self.old.index.rows_with(own.text).len() > 1
            && self.old.index.rows_with(below.text).is_empty()
            && strsim::sorensen_dice(below.text, own.text) >= EDITED_LIKENESS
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
