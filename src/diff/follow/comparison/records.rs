//! Telling a line from the same line of a sibling record: another test case, table, step or section.
//!
//! A file can have a line once before a push and once after it, and yet in another record: the author
//! has corrected the line, and added a sibling that has the old text.

use std::cmp::Ordering;

use super::VersionComparison;
use super::landmarks::Landmark;
use crate::diff::follow::row_index::{DiffRowSpan, RowIndex, WINDOW};
use crate::text::code;

/// A landmark near one of two places, where the other place has a different line of the same form.
struct Mismatch {
    landmark: Landmark,
    /// The number of records that end between the landmark and the place that it is near.
    ends_between: usize,
    /// Whether the landmark is in another record than the other place.
    is_in_another_record: bool,
}

impl VersionComparison<'_> {
    /// Whether the lines beside `found` mirror those beside the original, with other words in place of
    /// a landmark that stands in another record.
    pub(super) fn is_in_a_sibling_record(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        if self.is_a_rewrite_of_another_line(original, found)
            && !self.has_kept_its_opening(original, found)
            || self.is_apart_from_its_opening(original, found)
        {
            return true;
        }
        let [above, below] = self.mismatches(original, found);
        // An attribute or a decorator belongs to what follows it, with no blank line to show that.
        if ["@", "#["].iter().any(|mark| original.first().text.starts_with(mark)) {
            return below.iter().any(|mismatch| mismatch.ends_between == 0);
        }
        if opens_a_block(original) {
            return below.iter().any(|Mismatch { landmark, is_in_another_record, .. }| {
                *is_in_another_record
                    && (is_in_the_block_of(original, landmark.old)
                        || is_in_the_block_of(found, landmark.new))
            });
        }
        if self.has_its_opening_repeated(original, found, &above) {
            return true;
        }
        // A record is named at its top, so past its end there is only the next one.
        let below = below.iter().filter(|mismatch| mismatch.ends_between == 0);
        let in_another_record =
            above.iter().chain(below).filter(|mismatch| mismatch.is_in_another_record);
        let Some(nearest) = in_another_record.map(|mismatch| mismatch.ends_between).min() else {
            return false;
        };
        let near = original.neighbours(WINDOW).concat();
        let mut landmarks = near.into_iter().filter_map(|row| self.landmark_at(row));
        let is_in_its_record = |landmark: Landmark| {
            let ends_between = record_ends_between(original, landmark.old);
            if landmark.old < original.start {
                return ends_between <= nearest;
            }
            let indent = self.old.index.rows[landmark.old].indent();
            ends_between == 0 && indent >= original.first().indent()
        };
        !landmarks.any(|landmark| landmark.places(original, found) && is_in_its_record(landmark))
    }

    /// Whether two lines of different forms above the original each have a sibling above the new
    /// place. Where nothing marks the end of a record, such a repeated pattern is its only sign.
    fn has_its_opening_repeated(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
        above: &[Mismatch],
    ) -> bool {
        let Some(nearest) = above.first() else { return false };
        // A nearer landmark that leads to `found` names the record, and the others name its neighbours.
        let mut nearer =
            (nearest.landmark.old + 1..original.start).filter_map(|row| self.landmark_at(row));
        if nearer.any(|landmark| landmark.places(original, found)) {
            return false;
        }
        let form = |mismatch: &Mismatch| form_of(original, mismatch.landmark.old);
        above.windows(2).any(|pair| form(&pair[0]) != form(&pair[1]))
    }

    /// Whether `found` stands where other text stood, which a push has rewritten to the original's.
    /// A landmark near `found` leads back to that place.
    fn is_a_rewrite_of_another_line(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let place_before = |new_row: usize| {
            let landmark = self.landmark_at_new(new_row)?;
            let start = (landmark.old + found.start).checked_sub(landmark.new)?;
            let is_within_the_diff = start + found.length <= self.old.index.rows.len();
            is_within_the_diff.then(|| found.at(&self.old.index, start))
        };
        let mut places = found.neighbours(WINDOW).concat().into_iter().filter_map(place_before);
        places.any(|before| {
            before.first().text != original.first().text
                && before.is_between_the_neighbours_of(found)
                && before.agreement_with(found) > original.agreement_with(found)
        })
    }

    /// The mismatches above the two places and those below them, as far as their lines are of the
    /// same form.
    fn mismatches(&self, original: DiffRowSpan<'_>, found: DiffRowSpan<'_>) -> [Vec<Mismatch>; 2] {
        let on_one_side = |old_rows: Vec<usize>, new_rows: Vec<usize>| {
            let pairs = old_rows.into_iter().zip(new_rows);
            let mirrored: Vec<(usize, usize)> = pairs
                .take_while(|(old, new)| form_of(original, *old) == form_of(found, *new))
                .collect();
            // A line that was wrapped has new neighbours, and one of them can look like an old one.
            if let [(only, _)] = mirrored[..]
                && self.was_wrapped_below(only, original, found)
            {
                return Vec::new();
            }
            mirrored
                .into_iter()
                .flat_map(|(old, new)| self.mismatch(original, found, old, new))
                .collect()
        };
        let [old_above, old_below] = original.neighbours(WINDOW);
        let [new_above, new_below] = found.neighbours(WINDOW);
        [on_one_side(old_above, new_above), on_one_side(old_below, new_below)]
    }

    /// Whether `old_row` is a landmark right above the original, and a branch that holds `found` begins
    /// where the original stood.
    fn was_wrapped_below(
        &self,
        old_row: usize,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let Some(landmark) = self.landmark_at(old_row) else { return false };
        let wrapper = DiffRowSpan { start: landmark.new + 1, length: 1, ..found };
        old_row < original.start
            && wrapper.start < found.start
            && code::opens_control_flow(wrapper.first().text)
            && wrapper.first().indent() == original.first().indent()
            && is_in_the_block_of(wrapper, found.start)
    }

    fn mismatch(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
        old_row: usize,
        new_row: usize,
    ) -> Option<Mismatch> {
        let landmark = self.landmark_at(old_row).or_else(|| self.landmark_at_new(new_row))?;
        // One line that was put in right below a landmark is no record.
        let is_inserted =
            landmark.old == old_row && landmark.new + 1 == new_row && new_row < found.start;
        // Nor is a new block around the landmark, if nothing else has come between the two.
        let is_wrapped = landmark.old == old_row
            && landmark.new == new_row + 1
            && found.start < new_row
            && is_in_the_block_of(DiffRowSpan { start: new_row, length: 1, ..found }, landmark.new);
        if landmark.places(original, found) || is_inserted || is_wrapped {
            return None;
        }
        let is_copied_to_new_row = |row: usize| {
            self.is_copied(row)
                && self.old.index.rows[row].text == self.new.index.rows[new_row].text
        };
        // The original's function was pasted, and has lost a line that only the copy still has.
        let is_left_in_a_copy = landmark.old == old_row
            && !opens_a_block(original)
            && self.function_of(original).is_some()
            && self.has_left_its_function(landmark)
            && original.neighbours(WINDOW).concat().into_iter().any(is_copied_to_new_row);
        if is_left_in_a_copy {
            return None;
        }
        let ends_before = record_ends_between(original, landmark.old);
        let ends_after = record_ends_between(found, landmark.new);
        let has_changed_sides = (landmark.old < original.start) != (landmark.new < found.start);
        Some(Mismatch {
            landmark,
            ends_between: if landmark.old == old_row { ends_before } else { ends_after },
            is_in_another_record: ends_before != ends_after || has_changed_sides,
        })
    }
}

/// Whether no line between `opening` and a later row ends the block that `opening` begins.
fn is_in_the_block_of(opening: DiffRowSpan<'_>, row: usize) -> bool {
    let indent = opening.first().indent();
    let rows = opening.index.rows.get(opening.range().end..=row).unwrap_or_default();
    rows.iter().all(|row| row.indent() > indent)
}

fn opens_a_block(place: DiffRowSpan<'_>) -> bool {
    let next = place.index.rows.get(place.range().end);
    next.is_some_and(|next| !next.text.is_empty() && next.indent() > place.first().indent())
}

/// How a row near a place is indented against that place, and the word or sign that it begins with.
/// Both outlast a change to the indentation of the whole record.
pub(super) fn form_of(place: DiffRowSpan<'_>, row: usize) -> (Ordering, Option<&str>) {
    let row = &place.index.rows[row];
    let indentation = row.indent().cmp(&place.first().indent());
    let first_word = row.text.split([' ', '\t', '(', ':', '=', '.', '>']).next();
    (if row.text.is_empty() { Ordering::Equal } else { indentation }, first_word)
}

/// The number of rows between a place and another row that are blank, or less indented than one of
/// the two.
pub(super) fn record_ends_between(place: DiffRowSpan<'_>, row: usize) -> usize {
    let RowIndex { rows, .. } = place.index;
    let deeper = place.first().indent().max(rows[row].indent());
    let between = rows.get(place.start.min(row) + 1..place.start.max(row)).unwrap_or_default();
    between.iter().filter(|row| row.text.is_empty() || row.indent() < deeper).count()
}
