//! Telling a line from the same line of a sibling record by the record's *opening*: the lines from the one
//! that names it down to the line in question.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::VersionComparison;
use super::records::{form_of, record_ends_between};
use crate::diff::follow::row_index::{DiffRowSpan, WINDOW, letters};
use crate::text::code;

impl VersionComparison<'_> {
    /// Whether the original's opening is above another place than `found`, or `found` is below another's.
    pub(super) fn is_apart_from_its_opening(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        self.is_below_a_copy_of_its_opening(original, found)
            || self.is_below_the_opening_of_another(original, found)
            || self.has_its_opening_above_a_twin(original, found)
            || self.has_its_opening_in_another_record(original, found)
            || self.has_its_name_edited_elsewhere(original, found)
    }

    /// Whether the lines from the nearest landmark down to the original are still there, with other
    /// text below them, and `found` is below a copy of the last. So it is when an error check is
    /// corrected, and a new call gets the old check.
    fn is_below_a_copy_of_its_opening(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let old_rows = &self.old.index.rows;
        let new_rows = &self.new.index.rows;
        let [above, _] = original.neighbours(WINDOW);
        let Some(landmark) = above.iter().find_map(|row| self.landmark_at(*row)) else {
            return false;
        };
        let opening = &old_rows[landmark.old..original.start];
        let place_now = landmark.new + opening.len();
        let text_at = |row: usize| new_rows.get(row).map(|row| row.text);
        let is_opening_kept = self.new.index.has_at(landmark.new, opening);
        let last_line = opening.last().map(|row| row.text).filter(|text| letters(text) > 0);
        // If what stood above the opening is now between it and `found`, the opening is the copy.
        let further_up = landmark.old.saturating_sub(WINDOW)..landmark.old;
        let mut outer = further_up.filter_map(|row| self.landmark_at(row));
        let is_opening_a_copy = outer.any(|outer| (landmark.new..found.start).contains(&outer.new));
        is_opening_kept
            && !is_opening_a_copy
            && text_at(place_now) != Some(original.first().text)
            && last_line.is_some()
            && found.start.checked_sub(1).and_then(text_at) == last_line
    }

    /// Whether `found` is in a block that the old version had too, below another name than the
    /// original's. So it is when a call is deleted with its error check, and the call before it has
    /// the same check.
    fn is_below_the_opening_of_another(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let Some(own_name) = nearest_name_above(original) else { return false };
        let Some(other) = paragraph_above(found).find_map(|row| self.landmark_at_new(row)) else {
            return false;
        };
        let opening = &self.new.index.rows[other.new..found.start];
        let is_below_a_heading = form_of(found, found.start - 1).0 == Ordering::Less;
        other.old != own_name
            && !other.places(original, found)
            && opening.len() > 1
            && is_below_a_heading
            && form_of(original, own_name).0 == Ordering::Less
            && self.old.index.has_at(other.old, opening)
            && self.old.index.has_at(original.start - 1, &opening[opening.len() - 1..])
    }

    /// Whether the lines from the original's name down to the original stand unchanged in another
    /// place than `found`, as when its record was moved and a sibling has taken its place.
    fn has_its_opening_above_a_twin(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let name = paragraph_above(original).find_map(|row| self.landmark_at(row));
        name.is_some_and(|name| {
            let record = &self.old.index.rows[name.old..original.range().end];
            !name.places(original, found) && self.new.index.has_at(name.new, record)
        })
    }

    /// Whether both places are in the paragraph of the same landmark above them, with no line
    /// between that could name another record.
    pub(super) fn has_kept_its_opening(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let landmark = nearest_name_above(original).and_then(|row| self.landmark_at(row));
        landmark.is_some_and(|landmark| Some(landmark.new) == nearest_name_above(found))
    }

    /// Whether the original's opening is still there, and its record ends before `found`. So it
    /// is when one branch is corrected, and a new branch gets the old line.
    fn has_its_opening_in_another_record(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let Some(name) = paragraph_above(original).find_map(|row| self.landmark_at(row)) else {
            return false;
        };
        // The opening may be in a pasted copy of the function, which has since lost it.
        if self.function_of(original).is_some() && self.has_left_its_function(name) {
            return false;
        }
        let opening = &self.old.index.rows[name.old..original.start];
        let place_now = name.new + opening.len();
        let Some(successor) = self.new.index.rows.get(place_now) else { return false };
        let between = place_now.min(found.start)..place_now.max(found.start);
        let indent = original.first().indent();
        let is_rewritten = self.old.index.rows_with(successor.text).is_empty()
            && form_of(found, place_now) == form_of(found, found.start);
        let ends_its_record = |row: usize| {
            let row = &self.new.index.rows[row];
            if row.text.is_empty() { is_rewritten } else { row.indent() < indent }
        };
        self.new.index.has_at(name.new, opening)
            && indent <= found.first().indent()
            && between.into_iter().any(ends_its_record)
    }

    /// Whether the line that named the original's record was edited, and the words that tell it from the
    /// name above `found` are in another record close by.
    fn has_its_name_edited_elsewhere(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let [old, new] = [&self.old.index, &self.new.index];
        let is_gone = |row: &usize| new.rows_with(old.rows[*row].text).is_empty();
        let is_new = |row: &usize| old.rows_with(new.rows[*row].text).is_empty();
        let mut unvouched = paragraph_above(original).take_while(|row| {
            self.landmark_at(*row).is_none_or(|landmark| !landmark.places(original, found))
        });
        let Some((name, other_name)) =
            unvouched.find(is_gone).zip(paragraph_above(found).find(is_new))
        else {
            return false;
        };
        let own_words = &words_of(old.rows[name].text) - &words_of(new.rows[other_name].text);
        let is_in_another_record = |row: usize| {
            row > found.start
                || record_ends_between(found, row) > record_ends_between(original, name)
        };
        let mut new_lines = found.neighbours(2 * WINDOW).concat().into_iter().filter(is_new);
        !own_words.is_empty()
            && new_lines.any(|row| {
                own_words.is_subset(&words_of(new.rows[row].text)) && is_in_another_record(row)
            })
    }
}

/// The rows of a place's paragraph that are above it, the nearest first.
fn paragraph_above(place: DiffRowSpan<'_>) -> impl Iterator<Item = usize> {
    let [above, _] = place.neighbours(WINDOW);
    above.into_iter().take_while(move |row| !place.index.rows[*row].text.is_empty())
}

/// The nearest row above a place, in its paragraph, whose text its version has only once.
fn nearest_name_above(place: DiffRowSpan<'_>) -> Option<usize> {
    paragraph_above(place).find(|row| {
        let text = place.index.rows[*row].text;
        letters(text) > 0 && place.index.rows_with(text).len() == 1
    })
}

fn words_of(text: &str) -> HashSet<&str> {
    let words = text.split(|c: char| !code::is_in_a_name(c));
    words.filter(|word| !word.is_empty() && !code::opens_control_flow(word)).collect()
}
