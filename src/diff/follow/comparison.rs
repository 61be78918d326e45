//! Deciding which place in one file's new diff is the one that a place in its old diff has become.
//!
//! Twins, which are places with the same text, are told apart by their [`blocks`] and then by
//! [`landmarks`]. The one that is chosen must also resemble the original, and must not be in a copy
//! of the original's surroundings.

mod blocks;
mod landmarks;
mod look_alikes;
mod openings;
mod records;
mod twins;

use std::cell::OnceCell;
use std::collections::HashSet;

use blocks::{CountedBlocks, NamedRows, lasting_names};
use twins::{TwinCache, TwinRows};

use super::FollowedAnchor;
use super::alignment::is_on_a_shortest_edit;
use super::row_index::{DiffRowSpan, RowIndex, WINDOW, heading_name};
use crate::diff::{
    Anchor, CONTEXT_LINES, Counterparts, FileDiff, Hunk, Line, LineRef, LineSpan, Side,
};

/// Two versions of one file's diff, indexed for finding a place of the old one in the new one.
pub struct VersionComparison<'a> {
    old: NamedRows<'a>,
    new: NamedRows<'a>,
    has_same_hunks: bool,
    has_same_base: bool,
    sees_every_line: bool,
    cache: TwinCache<'a>,
    counterparts: OnceCell<Counterparts<'a>>,
}

impl<'a> VersionComparison<'a> {
    pub fn new(
        old_file: &'a FileDiff,
        new_file: &'a FileDiff,
        span: LineSpan,
        sees_every_line: bool,
    ) -> Self {
        let old = RowIndex::new(old_file, span);
        let new = RowIndex::new(new_file, span);
        let new_lines = new_file.hunks().iter().flat_map(Hunk::lines);
        let removed: HashSet<&str> = new_lines
            .filter(|line| line.new.is_none())
            .map(|line| heading_name(line.text()))
            .collect();
        // A line of the base that a diff does not show is still there.
        let old_names = lasting_names(&old, &new, |heading| {
            !heading.is_added && !removed.contains(heading.name)
        });
        let new_names = lasting_names(&new, &old, |heading| !heading.is_added);
        Self {
            sees_every_line,
            cache: TwinCache::default(),
            counterparts: OnceCell::new(),
            has_same_hunks: old_file.content == new_file.content,
            has_same_base: old_file.has_the_base_of(new_file),
            old: NamedRows { names: old_names, index: old },
            new: NamedRows { names: new_names, index: new },
        }
    }

    /// Whether the new version has the span's text anywhere.
    pub fn has_the_text_of(&self, span: LineSpan) -> bool {
        self.place_of(span).is_some_and(|original| self.has_text_like(original))
    }

    fn place_of(&self, span: LineSpan) -> Option<DiffRowSpan<'_>> {
        let start = self.old.index.row_at(span.first())?;
        let length = self.old.index.row_at(span.end)?.checked_sub(start)? + 1;
        Some(DiffRowSpan { index: &self.old.index, start, length })
    }

    pub fn follow(&self, span: LineSpan) -> Option<FollowedAnchor> {
        let original = self.place_of(span)?;
        let found = if self.has_same_hunks {
            DiffRowSpan { index: &self.new.index, ..original }
        } else {
            let found = self.find(original)?;
            if self.is_in_a_sibling_record(original, found)
                || self.is_in_an_overload(original, found)
                || !self.is_its_counterpart(original, found)
            {
                return None;
            }
            found
        };
        let pairs =
            || original.rows().iter().zip(found.rows()).map(|(old, new)| (old.line, new.line));
        // A comment on deleted lines is about their deletion.
        let is_same_change = pairs().all(|(old, new)| old.raw.get(..1) == new.raw.get(..1));
        if !is_same_change && !span.is_all_on(Side::Right) {
            return None;
        }
        let point = |side: Side, line: Line<'_>| Some(LineRef { side, line: line.number(side)? });
        let end = point(span.end.side, found.rows().last()?.line)?;
        let start = if found.length > 1 {
            Some(point(span.first().side, found.first().line)?)
        } else {
            None
        };
        Some(FollowedAnchor {
            anchor: Anchor::on(self.new.index.file, Some(LineSpan { start, end })),
            lost_heading: self.lost_heading_of(original),
            keeps_its_paragraph: self.keeps_the_paragraph_of(original),
            is_verbatim: pairs().all(|(old, new)| old.text() == new.text()),
        })
    }

    fn find<'s>(&'s self, original: DiffRowSpan<'s>) -> Option<DiffRowSpan<'s>> {
        let twins = self.twins_of(original);
        if let Some(found) = self.find_by_base_lines(original, &twins) {
            return Some(found);
        }
        let chosen = self.choose_by_landmarks(original, &twins, original.range());
        let only = twins.is_alone().then(|| original.at(&self.new.index, twins.new[0]));
        let found = match (chosen, only) {
            (Some(found), _) if twins.is_unique && self.stands_by_itself(original, found) => found,
            (Some(found), _) if found.resembles(original) => found,
            // The place is not between the original's landmarks, as when its function has moved.
            (None, Some(only))
                if only.resembles(original)
                    && self.has_a_landmark_along(original, only, WINDOW) =>
            {
                only
            }
            (None, Some(only))
                if self.is_one_of_a_kind(original, &twins)
                    && self.keeps_a_neighbour(original, only, TwinRows::is_alone) =>
            {
                only
            }
            _ => return self.find_in_another_block(original, &twins),
        };
        if !twins.is_unique && !self.is_the_same_twin(original, found) {
            return None;
        }
        let is_another_line_of_the_base = self.has_same_base
            && original
                .first()
                .line
                .old
                .zip(found.first().line.old)
                .is_some_and(|(old, new)| old != new);
        (!is_another_line_of_the_base && self.neighbours_lead_to(original, found)).then_some(found)
    }

    fn is_one_of_a_kind(&self, original: DiffRowSpan<'_>, twins: &TwinRows) -> bool {
        self.sees_every_line && twins.is_unique && original.is_distinctive()
    }

    /// Finds code that the file has once, and that was taken into another function with a line
    /// beside it.
    fn find_in_another_block<'s>(
        &'s self,
        original: DiffRowSpan<'s>,
        twins: &TwinRows,
    ) -> Option<DiffRowSpan<'s>> {
        if !self.is_one_of_a_kind(original, twins) {
            return None;
        }
        let only = self.new.index.places_like(original).pop()?;
        let may_be_a_copy =
            original.neighbours(WINDOW).concat().iter().any(|row| self.is_copied(*row));
        (!may_be_a_copy && self.has_a_landmark_along(original, only, 1)).then_some(only)
    }

    /// Whether `found` is the original and not one of its twins. Counting twins between landmarks
    /// goes wrong if one has gone and another has come, or if the one that is left has passed into
    /// the branch of the one that has gone.
    fn is_the_same_twin(&self, original: DiffRowSpan<'_>, found: DiffRowSpan<'_>) -> bool {
        let twins = self.twins_by(original, CountedBlocks::Functions);
        if twins.is_alone() {
            return true;
        }
        // Where one has gone, a shortest edit can often keep either, so the landmarks must agree.
        let is_chosen = || {
            let chosen = self.choose_by_landmarks(original, &twins, original.range());
            chosen.is_some_and(|chosen| chosen.start == found.start)
        };
        found.shares_a_neighbour_with(original)
            && !found.is_near_a_rewrite_of(original)
            && is_on_a_shortest_edit(original, found)
            && (twins.new.len() >= twins.old.len() || is_chosen())
    }

    /// Finds the original by its line numbers in the base, if both diffs have the same base. Which
    /// line of the head git pairs a base line with can change, though, if its text is common.
    fn find_by_base_lines<'s>(
        &'s self,
        original: DiffRowSpan<'s>,
        twins: &TwinRows,
    ) -> Option<DiffRowSpan<'s>> {
        let base_lines = |place: DiffRowSpan<'s>| place.rows().iter().map(|row| row.line.old);
        if !self.has_same_base || base_lines(original).any(|number| number.is_none()) {
            return None;
        }
        let start = self
            .new
            .index
            .row_at(LineRef { side: Side::Left, line: original.first().line.old? })?;
        twins.new.binary_search(&start).ok()?;
        let same = original.at(&self.new.index, start);
        if !base_lines(same).eq(base_lines(original)) {
            return None;
        }
        let is_removed = original.rows().iter().all(|row| row.line.new.is_none());
        let is_sure = twins.is_unique && same.is_distinctive() || same.resembles(original);
        (is_removed || twins.is_alone() && is_sure).then_some(same)
    }

    /// Whether a line right beside the original is beside `found`, and `is_conclusive` holds for
    /// that line's twins.
    fn keeps_a_neighbour(
        &self,
        original: DiffRowSpan<'_>,
        found: DiffRowSpan<'_>,
        is_conclusive: impl Fn(&TwinRows) -> bool,
    ) -> bool {
        let is_kept = |(old_row, new_row): (usize, usize)| {
            let line = DiffRowSpan { index: &self.old.index, start: old_row, length: 1 };
            let twins = self.twins_of(line);
            line.letters() > 0 && is_conclusive(&twins) && twins.new.binary_search(&new_row).is_ok()
        };
        let sides = original.neighbours(1).into_iter().zip(found.neighbours(1));
        sides.flat_map(|(old, new)| old.into_iter().zip(new)).any(is_kept)
    }

    /// Whether the original's neighbours agree with `found`. False if the original's neighbours
    /// were copied, and it is not sure that `found` is beside the first of them. The original may
    /// have been rewritten, with its old text left only in the copy.
    fn neighbours_lead_to(&self, original: DiffRowSpan<'_>, found: DiffRowSpan<'_>) -> bool {
        if self.keeps_a_neighbour(original, found, |twins| twins.new.len() <= twins.old.len()) {
            return true;
        }
        let neighbours = original.neighbours(CONTEXT_LINES).concat();
        let mut doubts = 0;
        for row in neighbours.into_iter().filter(|row| self.is_copied(*row)) {
            let neighbour = DiffRowSpan { index: &self.old.index, start: row, length: 1 };
            let twins = self.twins_of(neighbour);
            let followed = match (&twins.old[..], &twins.new[..]) {
                ([_], [only]) => Some(neighbour.at(&self.new.index, *only)),
                _ => self.choose_by_landmarks(neighbour, &twins, original.range()),
            };
            let is_still_near = |followed: DiffRowSpan<'_>| {
                let between = followed.start.min(found.start) + 1..followed.start.max(found.start);
                (followed.start < found.start) == (row < original.start)
                    && between.len() < WINDOW + found.length
                    && (twins.old.len() > 1
                        || between.clone().all(|row| twins.new.binary_search(&row).is_err()))
            };
            if !followed.is_some_and(is_still_near) {
                let is_adjacent = original.neighbours(1).concat().contains(&row);
                doubts += if is_adjacent && neighbour.is_distinctive() { 2 } else { 1 };
            }
        }
        // One line, such as `else:`, is common enough to be added anywhere.
        doubts < 2
    }
}
