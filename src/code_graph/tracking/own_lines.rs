//! Checking a place by the lines that the file has only once. A diff of like blocks can pair any two
//! of them, but such a line belongs to one.

use std::ops::Range;

use super::OutlinedText;
use crate::text::sections::indentation;

impl OutlinedText<'_> {
    /// The place of several lines by one of them that each version has once, if `found` has none such.
    pub(super) fn place_by_its_own_lines(
        &self,
        range: &Range<usize>,
        later: &Self,
        found: &Range<usize>,
    ) -> Option<Range<usize>> {
        if range.len() < 2 {
            return None;
        }
        let kept = self.rows_of_lines_in_both_once(later);
        let own: Vec<_> = kept.into_iter().filter(|(row, _)| range.contains(row)).collect();
        if own.iter().any(|(_, row_now)| found.contains(row_now)) {
            return None;
        }
        // While its definition is still there, such a line in another one is a copy.
        let namesake =
            self.definitions_around(range).next().and_then(|own| self.namesake(own, later));
        let within =
            namesake.and_then(|index| later.lines_of(index)).unwrap_or(0..later.lines.len());
        let (row, row_now) = own.iter().find(|(_, row_now)| within.contains(row_now))?;
        let start = (row_now + range.start).saturating_sub(*row);
        Some(start..later.lines.len().min(start + range.len()))
    }

    /// Whether `found` of `later` has a line that stood outside `range`, and only there.
    pub(super) fn has_taken_in_other_code(
        &self,
        range: &Range<usize>,
        later: &Self,
        found: &Range<usize>,
    ) -> bool {
        let mut kept = self.rows_of_lines_in_both_once(later).into_iter();
        kept.any(|(row, row_now)| found.contains(&row_now) && !range.contains(&row))
    }

    /// Whether `range` opens one of several like blocks, and the block that `found` opens has none
    /// of the lines that told it from the others.
    pub(super) fn has_lost_its_body(
        &self,
        range: &Range<usize>,
        later: &Self,
        found: &Range<usize>,
    ) -> bool {
        if found.is_empty() || !self.opens_one_of_like_blocks(range) {
            return false;
        }
        let once = self.rows_of_unique_lines(&(0..self.lines.len()));
        let mut telling = self.lines_inside(range);
        telling.retain(|line| once.contains_key(line));
        let body_now = later.lines_inside(found);
        !telling.is_empty() && !telling.iter().any(|line| body_now.contains(line))
    }

    /// Whether `range` is the repeated first line of a block, which only the lines below tell apart.
    pub(super) fn opens_one_of_like_blocks(&self, range: &Range<usize>) -> bool {
        let depth_at = |row: usize| indentation(self.lines.get(row)?);
        depth_at(range.end) > depth_at(range.start) && self.has_a_twin_of(range)
    }

    /// The lines below `opening` that are indented further than its first, trimmed.
    fn lines_inside(&self, opening: &Range<usize>) -> Vec<&str> {
        let depth = self.lines.get(opening.start).and_then(|line| indentation(line));
        let below = self.lines.iter().skip(opening.end);
        below.take_while(|line| indentation(line) > depth).map(|line| line.trim()).collect()
    }

    /// The row here and in `later` of each line that both have once, in this version's order.
    fn rows_of_lines_in_both_once(&self, later: &Self) -> Vec<(usize, usize)> {
        let before = self.rows_of_unique_lines(&(0..self.lines.len()));
        let after = later.rows_of_unique_lines(&(0..later.lines.len()));
        let in_both = before.into_iter().filter_map(|(line, row)| Some((row, *after.get(line)?)));
        let mut rows: Vec<_> = in_both.collect();
        rows.sort_unstable();
        rows
    }
}
