//! Telling twins apart by *landmarks*: lines that each version has exactly once.

use std::ops::Range;

use super::{TwinRows, VersionComparison};
use crate::diff::follow::row_index::{DiffRowSpan, WINDOW, letters};
use crate::diff::{CONTEXT_LINES, FileStatus};

/// The farthest from a place, in rows, that landmarks are looked for. It bounds the time that a
/// repetitive file takes.
const LONGEST_COPY: usize = 200;

/// The row of one landmark in the old diff, and its row in the new one.
#[derive(Clone, Copy)]
pub(super) struct Landmark {
    pub old: usize,
    pub new: usize,
}

impl Landmark {
    /// Whether `found` is as far from this landmark as the original was, on the same side.
    pub fn places(self, original: DiffRowSpan<'_>, found: DiffRowSpan<'_>) -> bool {
        self.old + found.start == self.new + original.start
    }
}

/// The landmarks on one side of a place.
#[derive(Default)]
struct LandmarkRun {
    /// The landmarks, the nearest first.
    found: Vec<Landmark>,
    /// Whether the landmarks ran out, so that the end of the diff counts as one.
    reaches_the_end: bool,
}

impl VersionComparison<'_> {
    /// The twin that has as many others between it and each landmark as the original had. The rows
    /// that are `in_question` are not used as landmarks.
    pub(super) fn choose_by_landmarks(
        &self,
        original: DiffRowSpan<'_>,
        twins: &TwinRows,
        in_question: Range<usize>,
    ) -> Option<DiffRowSpan<'_>> {
        let rank = |starts: &[usize], row: usize| starts.partition_point(|start| *start < row);
        let own_rank = rank(&twins.old, original.start);
        let by_landmark = |landmark: &Landmark| {
            (rank(&twins.new, landmark.new) + own_rank).checked_sub(rank(&twins.old, landmark.old))
        };
        let [above, below] = self.landmarks(original, in_question.clone());
        let mut choices: Vec<Option<usize>> =
            above.found.iter().chain(&below.found).map(by_landmark).collect();
        if above.reaches_the_end {
            choices.push(Some(own_rank));
        }
        if below.reaches_the_end {
            choices.push((twins.new.len() + own_rank).checked_sub(twins.old.len()));
        }
        choices.dedup();
        let [Some(choice)] = choices[..] else {
            return self.choose_by_paragraph(original, twins, in_question);
        };
        let chosen = original.at(&self.new.index, *twins.new.get(choice)?);
        let is_between = above.found.iter().all(|landmark| landmark.new < chosen.start)
            && below.found.iter().all(|landmark| landmark.new > chosen.start);
        is_between.then_some(chosen)
    }

    /// Chooses a twin when the landmarks above disagree with those below, as when a record is
    /// pasted beside another. The landmarks in the original's own paragraph decide, if they are all
    /// as far from one twin as they were.
    fn choose_by_paragraph(
        &self,
        original: DiffRowSpan<'_>,
        twins: &TwinRows,
        in_question: Range<usize>,
    ) -> Option<DiffRowSpan<'_>> {
        let has_letters = |row: &usize| letters(self.old.index.rows[*row].text) > 0;
        let rows = original
            .neighbours(WINDOW)
            .into_iter()
            .flat_map(|side| side.into_iter().take_while(has_letters));
        let paragraph: Vec<usize> = rows.filter(|row| !in_question.contains(row)).collect();
        let landmarks: Vec<Landmark> =
            paragraph.iter().filter_map(|row| self.landmark_at(*row)).collect();
        // Among twins in one paragraph, a line more or less above would shift the choice.
        let has_a_twin_there = paragraph.iter().any(|row| twins.old.binary_search(row).is_ok());
        if landmarks.is_empty() || has_a_twin_there || original.letters() == 0 {
            return None;
        }
        let start = (landmarks[0].new + original.start).checked_sub(landmarks[0].old)?;
        twins.new.binary_search(&start).ok()?;
        let twin = original.at(&self.new.index, start);
        landmarks.iter().all(|landmark| landmark.places(original, twin)).then_some(twin)
    }

    fn landmarks(&self, original: DiffRowSpan<'_>, in_question: Range<usize>) -> [LandmarkRun; 2] {
        let is_usable = |row: &usize| !in_question.contains(row);
        [
            self.landmarks_along((0..original.start).rev().filter(is_usable)),
            self.landmarks_along(
                (original.range().end..self.old.index.rows.len()).filter(is_usable),
            ),
        ]
    }

    /// Collects the landmarks among `rows`. The first landmark is not enough within code that has
    /// been copied: it may be a line that the original has since lost, and only the copy still has.
    /// So this goes on until that code ends.
    fn landmarks_along(&self, rows: impl Iterator<Item = usize>) -> LandmarkRun {
        let mut landmarks = LandmarkRun { reaches_the_end: true, ..LandmarkRun::default() };
        let mut uncopied = Vec::new();
        let mut rows_since_a_copied_line = 0;
        for row in rows.take(LONGEST_COPY) {
            if self.is_copied(row) {
                landmarks.found.append(&mut uncopied);
                rows_since_a_copied_line = 0;
                continue;
            }
            rows_since_a_copied_line += 1;
            uncopied.extend(self.landmark_at(row));
            if !uncopied.is_empty() && rows_since_a_copied_line > CONTEXT_LINES {
                break;
            }
        }
        if let Some(first_outside) = uncopied.first() {
            landmarks.found.push(*first_outside);
            landmarks.reaches_the_end = false;
        }
        landmarks
    }

    pub(super) fn landmark_at(&self, row: usize) -> Option<Landmark> {
        let text = self.old.index.rows[row].text;
        match (self.old.index.rows_with(text), self.new.index.rows_with(text)) {
            ([old], [new]) if letters(text) > 0 => Some(Landmark { old: *old, new: *new }),
            _ => None,
        }
    }

    pub(super) fn landmark_at_new(&self, new_row: usize) -> Option<Landmark> {
        let old_rows = self.old.index.rows_with(self.new.index.rows[new_row].text);
        self.landmark_at(*old_rows.first()?)
    }

    /// Whether the new diff has the text of this old row more often than the old diff had.
    pub(super) fn is_copied(&self, row: usize) -> bool {
        let text = self.old.index.rows[row].text;
        letters(text) > 0
            && self.new.index.rows_with(text).len() > self.old.index.rows_with(text).len()
    }

    /// Whether a unique line that is still between its landmarks needs no more of its surroundings.
    pub(super) fn stands_by_itself(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
    ) -> bool {
        let nearest = self
            .landmarks(original, original.range())
            .map(|landmarks| landmarks.found.first().copied());
        let is_close = |landmark: &Option<Landmark>| {
            landmark.is_some_and(|landmark| landmark.new.abs_diff(found.start) <= WINDOW)
        };
        if !found.is_distinctive() {
            return found.letters() > 0 && nearest.iter().all(is_close);
        }
        let is_in_its_hunk =
            |landmark: &Landmark| self.new.index.rows[landmark.new].hunk == found.first().hunk;
        self.has_same_base
            || self.new.index.file.status == FileStatus::Added
            || nearest.iter().flatten().any(is_in_its_hunk)
    }

    /// Whether the landmark is in another function now, so that it says nothing about the one that it
    /// was in.
    pub(super) fn has_left_its_function(&self, landmark: Landmark) -> bool {
        let line = DiffRowSpan { index: &self.old.index, start: landmark.old, length: 1 };
        self.twins_of(line).new.is_empty()
    }

    /// Whether the nearest landmark within `reach` rows of the original is as far from `found`.
    pub(super) fn has_a_landmark_along(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
        reach: usize,
    ) -> bool {
        let near = original.neighbours(reach).concat();
        let has_stayed = |landmark: &Landmark| {
            landmark.places(original, found) || !self.has_left_its_function(*landmark)
        };
        let landmarks = near.into_iter().filter_map(|row| self.landmark_at(row)).filter(has_stayed);
        let nearest = landmarks.min_by_key(|landmark| landmark.old.abs_diff(original.start));
        nearest.is_some_and(|landmark| landmark.places(original, found))
    }
}
