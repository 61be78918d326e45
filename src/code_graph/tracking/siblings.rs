//! Telling some lines from the same lines of a sibling, which has come beside their block or in its place.

use std::ops::Range;

use super::{OutlinedText, TrackedLines, holds};
use crate::text::code;
use crate::text::sections::{Section, indentation};

/// How far from some lines a neighbour may be, and still say where they are.
const NEIGHBOR_LINES: usize = 3;

/// The share of letter pairs that a line has in common with its own edit, at the least.
const EDITED_LIKENESS: f64 = 0.75;

/// The same share at which a line may be such an edit, which is enough for doubt.
const STEP_LIKENESS: f64 = 0.6;

impl OutlinedText<'_> {
    /// Whether the definition and the named blocks around `range` are those around `found` of
    /// `later`. Each must have its name or, under another, all its other lines.
    pub(super) fn keeps_what_it_is_in(
        &self,
        range: &Range<usize>,
        later: &Self,
        found: &Range<usize>,
    ) -> bool {
        let own = self.definitions_around(range).next();
        let own_rows = own.and_then(|own| self.lines_of(own));
        let keeps_its_definition = own.is_none_or(|own| {
            let found_rows =
                later.definitions_around(found).find_map(|index| later.lines_of(index));
            self.namesake(own, later).is_some()
                || own_rows
                    .as_ref()
                    .zip(found_rows)
                    .is_some_and(|(own, found)| self.body(own).eq(later.body(&found)))
        });
        let is_inside_it = |section: &Section| {
            own_rows
                .as_ref()
                .is_none_or(|own| own.start < section.rows.start && holds(own, &section.rows))
        };
        let has_a_name =
            |section: &Section| !code::opens_control_flow(self.lines[section.label].trim());
        let sections_now = later.sections_around(found.start);
        let is_kept = |section: Section| {
            self.has_its_label_among(&section, later, &sections_now)
                || sections_now.iter().any(|now| self.body(&section.rows).eq(later.body(&now.rows)))
        };
        let sections = self.sections_around(range.start).into_iter().filter(is_inside_it);
        let (named, branches): (Vec<_>, Vec<_>) = sections.partition(has_a_name);
        let keeps_its_branches = !self.has_a_twin_of(range)
            || branches.iter().all(|branch| self.has_its_label_among(branch, later, &sections_now));
        keeps_its_definition
            && keeps_its_branches
            && named.into_iter().all(is_kept)
            && !self.has_left_its_step(range, later, found)
            && !self.has_lost_its_body(range, later, found)
    }

    /// Whether the `tracked` lines of `later` may only look like `range`. So it is if they have its
    /// text and are not certain, or if it had twins and what stands around them has changed.
    pub fn may_be_a_look_alike(
        &self,
        range: &Range<usize>,
        later: &Self,
        tracked: &TrackedLines,
    ) -> bool {
        let found = &tracked.lines;
        if range.is_empty() || found.is_empty() || self.lines == later.lines {
            return false;
        }
        let sections_now = later.sections_around(found.start);
        let is_kept = |section: &Section| self.has_its_label_among(section, later, &sections_now);
        !tracked.is_certain && self.text_of(range) == later.text_of(found)
            || self.has_a_twin_of(range) && !self.sections_around(range.start).iter().all(is_kept)
            || self.has_left_its_step(range, later, found)
            || self.has_lost_its_body(range, later, found)
            || !tracked.is_certain && self.has_taken_in_other_code(range, later, found)
    }

    /// Whether `range` is repeated in its own definition, and the nearest line above that tells it
    /// from its twins does not lead to `found`. In a run of like steps, nothing else says which it is.
    fn has_left_its_step(&self, range: &Range<usize>, later: &Self, found: &Range<usize>) -> bool {
        let Some(own) = self.lines.get(range.clone()).filter(|own| !own.is_empty()) else {
            return false;
        };
        let around = self.surroundings(range);
        let copies = self.lines[around.clone()].windows(own.len()).filter(|lines| *lines == own);
        if found.is_empty() || copies.count() < 2 {
            return false;
        }
        let once = self.rows_of_unique_lines(&around);
        let mut above = (around.start..range.start).rev().take(NEIGHBOR_LINES);
        let Some(step) = above.find(|row| once.contains_key(self.lines[*row].trim())) else {
            return false;
        };
        let is_the_step = |row: &usize| later.lines[*row].trim() == self.lines[step].trim();
        let Some(step_now) = (0..found.start).rfind(is_the_step) else { return true };
        let between = &self.lines[step + 1..range.start];
        let could_be_another_step = |line: &&str| {
            once.contains_key(line.trim())
                && !between.iter().any(|known| known.trim() == line.trim())
                || strsim::sorensen_dice(line, own[0]) >= STEP_LIKENESS && !between.contains(line)
        };
        let depth_below = |version: &Self, step: usize, row: usize| {
            let depths = indentation(version.lines[row]).zip(indentation(version.lines[step]));
            depths.map(|(own, of_the_step)| own.cmp(&of_the_step))
        };
        depth_below(self, step, range.start) != depth_below(later, step_now, found.start)
            || later.lines[step_now + 1..found.start].iter().any(could_be_another_step)
    }

    pub(super) fn has_a_twin_of(&self, range: &Range<usize>) -> bool {
        let Some(own) = self.lines.get(range.clone()).filter(|own| !own.is_empty()) else {
            return false;
        };
        self.lines.windows(own.len()).filter(|lines| *lines == own).count() > 1
    }

    fn has_its_label_among(&self, section: &Section, later: &Self, sections: &[Section]) -> bool {
        let label = self.lines[section.label].trim();
        sections.iter().any(|now| later.lines[now.label].trim() == label)
    }

    /// The lines that stand among the neighbours of `range`, if `found` has the old text in another block.
    /// So it is when two steps change places, or an error check is mended and a new step gets the old one.
    pub(super) fn rewrite_apart_from(
        &self,
        range: &Range<usize>,
        later: &Self,
        found: &Range<usize>,
    ) -> Option<Range<usize>> {
        if range.is_empty() || self.text_of(range) != later.text_of(found) {
            return None;
        }
        let depth = indentation(self.lines[range.start])?;
        let start = self.start_by_a_neighbor(range, later, depth)?;
        let rewrite = later.lines.get(start..start + range.len())?;
        let between = &later.lines[start.min(found.start)..start.max(found.start)];
        let is_in_another_block =
            between.iter().any(|line| indentation(line).is_some_and(|outer| outer < depth));
        let is_new = !rewrite.iter().all(|line| self.lines.contains(line));
        let can_be_it = indentation(rewrite[0]) == Some(depth)
            && (is_new || *rewrite == self.lines[range.clone()]);
        let is_apart = is_in_another_block
            || self.has_left_its_step(range, later, found)
            || start != found.start && self.opens_one_of_like_blocks(range);
        (is_apart && can_be_it).then(|| start..start + range.len())
    }

    /// Where `range` starts in `later`, by the nearest line that each version has only once. A line
    /// of the block that it opens or is in counts first, and then one above. What follows a block may as well follow a
    /// new one.
    fn start_by_a_neighbor(
        &self,
        range: &Range<usize>,
        later: &Self,
        depth: usize,
    ) -> Option<usize> {
        let has_text = |row: &usize| indentation(self.lines[*row]).is_some();
        let is_in_the_block = |row: &usize| indentation(self.lines[*row]) >= Some(depth);
        let above = || (0..range.start).rev().take(NEIGHBOR_LINES).take_while(has_text);
        let below = (range.end..self.lines.len()).take(NEIGHBOR_LINES).take_while(is_in_the_block);
        let is_inside_it = |row: &usize| indentation(self.lines[*row]) > Some(depth);
        let rows_inside = if self.opens_one_of_like_blocks(range) { NEIGHBOR_LINES } else { 0 };
        let inside = (range.end..self.lines.len()).take(rows_inside).take_while(is_inside_it);
        let mut neighbors =
            inside.chain(above().take_while(is_in_the_block)).chain(below).chain(above());
        let (row, row_now) = neighbors.find_map(|row| {
            let line = self.lines[row];
            // A line such as `except OSError:` may be the only one in each version, and in another block.
            self.only_row_with(line).filter(|_| !code::opens_control_flow(line.trim()))?;
            Some((row, later.only_row_with(line).or_else(|| self.row_of_its_edit(line, later))?))
        })?;
        let start = (row_now + range.start).checked_sub(row)?;
        let between = if row < range.start { row..range.start } else { range.end..row };
        let first_now = (row_now + between.start).checked_sub(row)?;
        let depths =
            |lines: &[&str]| lines.iter().map(|line| indentation(line)).collect::<Vec<_>>();
        let between_now = later.lines.get(first_now..first_now + between.len())?;
        (depths(between_now) == depths(&self.lines[between])).then_some(start)
    }

    /// The row of the one new line of `later` that is much like `line`, if that itself is gone.
    fn row_of_its_edit(&self, line: &str, later: &Self) -> Option<usize> {
        if later.lines.contains(&line) {
            return None;
        }
        let mut edits = (0..later.lines.len()).filter(|row| {
            let edit = later.lines[*row];
            indentation(edit) == indentation(line)
                && strsim::sorensen_dice(edit, line) >= EDITED_LIKENESS
                && !self.lines.contains(&edit)
        });
        edits.next().filter(|_| edits.next().is_none())
    }

    fn only_row_with(&self, line: &str) -> Option<usize> {
        let mut rows = (0..self.lines.len()).filter(|row| self.lines[*row] == line);
        rows.next().filter(|_| line.contains(char::is_alphanumeric) && rows.next().is_none())
    }

    /// The lines of a block below its first, without their indentation and without the blank ones.
    fn body(&self, rows: &Range<usize>) -> impl Iterator<Item = &str> {
        self.lines[rows.clone()]
            .iter()
            .skip(1)
            .map(|line| line.trim())
            .filter(|line| !line.is_empty())
    }
}
