//! What has become of lines that nothing is like any more: whatever stands between their neighbours.

use std::ops::Range;

use super::Scope;
use super::index::{Excerpt, overlap};
use crate::diff::texts::replacement_of;
use crate::text::blocks::Block;

/// The number of blocks on each side among which a surviving one is looked for, and the number of
/// those in between that are checked for being other code.
const MAX_BLOCKS: usize = 12;

pub struct Replacement {
    pub lines: Range<usize>,
    pub is_in_doubt: bool,
}

impl<'a> Scope<'a> {
    /// The replacement of `range`, which is all or a part of the `lost` rows.
    pub fn replacement(&self, range: &Range<usize>, lost: &Range<usize>) -> Replacement {
        let (gap, keeps_its_order) = self.gap_around(lost);
        let Scope { old, new } = &gap;
        let within = range.start - old.rows.start..range.end - old.rows.start;
        let found = replacement_of(&trimmed_lines(old), &trimmed_lines(new), &within);
        let mut lines = new.rows.start + found.start..new.rows.start + found.end;
        if !old.text.without_blank_ends(range.clone()).is_empty() {
            lines = new.text.without_blank_ends(lines);
        }
        // A diff may put new code on either side of the blank lines around a gap.
        if range.is_empty() && old.text.without_blank_ends(old.rows.clone()).is_empty() {
            lines = new.text.without_blank_ends(new.rows.clone());
            if lines.is_empty() {
                let start = new.rows.end.min(new.rows.start + within.start);
                lines = start..start;
            }
        }
        let lines = self.without_other_code(lines, new, lost);
        let is_in_doubt = !keeps_its_order || self.may_be_other_code(&lines, &gap, range, lost);
        Replacement { lines, is_in_doubt }
    }

    /// Whether `lines` of `gap` may stand for something else than `range`.
    fn may_be_other_code(
        &self,
        lines: &Range<usize>,
        gap: &Self,
        range: &Range<usize>,
        lost: &Range<usize>,
    ) -> bool {
        let Self { old, new } = self;
        if lines.is_empty() || range.is_empty() {
            return false;
        }
        let has_its_kind = |excerpt: &Excerpt<'_>, except: &Range<usize>| {
            let mut rows = excerpt.rows.clone().filter(|row| !except.contains(row));
            rows.any(|row| old.text.is_of_the_kind_of(range.start, excerpt.text, row))
        };
        let is_all_that_went =
            gap.old.rows.clone().all(|row| range.contains(&row) || !old.text.has_a_name(row));
        let is_all_that_came = *lines == new.text.without_blank_ends(gap.new.rows.clone());
        let is_like_it = old.text.is_of_the_kind_of(range.start, new.text, lines.start);
        has_its_kind(&gap.new, lines)
            || lost != range && !is_all_that_came
            || (!is_all_that_went || lost.len() > 1 && is_like_it) && has_its_kind(old, range)
    }

    /// The rows between the nearest blocks above and below `range` that are still there, and whether
    /// those keep their order. If they do not, it is the rows below the one from above.
    fn gap_around(&self, range: &Range<usize>) -> (Self, bool) {
        let Self { old, new } = self;
        let survivor = |block: &Block| {
            let found = if old.is_distinct(&block.rows) {
                self.choose(block, &(0..0)).filter(|choice| !choice.is_in_doubt)?.block
            } else {
                self.undisturbed(block)?
            };
            Some((block.rows.clone(), found.rows))
        };
        let above = old.text.excerpt(old.rows.start..range.start).outermost_blocks();
        let above = above.into_iter().rev().take(MAX_BLOCKS).find_map(survivor);
        let below = old.text.excerpt(range.end..old.rows.end).outermost_blocks();
        let below = below.into_iter().take(MAX_BLOCKS).find_map(survivor);
        let (start, start_now) =
            above.map_or((old.rows.start, new.rows.start), |(old, new)| (old.end, new.end));
        let (end, end_now) =
            below.map_or((old.rows.end, new.rows.end), |(old, new)| (old.start, new.start));
        if start_now > end_now {
            let end_now = new.rows.end.min(start_now + (range.end - start));
            return (self.narrowed(start..range.end, start_now..end_now), false);
        }
        (self.narrowed(start..end, start_now..end_now), true)
    }

    /// The first run of `lines` that is in no block of `gap` which other code than `own` has become.
    fn without_other_code(
        &self,
        mut lines: Range<usize>,
        gap: &Excerpt<'_>,
        own: &Range<usize>,
    ) -> Range<usize> {
        let mut blocks = gap.outermost_blocks();
        blocks.retain(|block| overlap(&block.rows, &lines));
        for block in blocks.into_iter().take(MAX_BLOCKS) {
            if !overlap(&block.rows, &lines) || !self.is_taken(block, own) {
                continue;
            }
            let Range { start, end } = block.rows;
            let rest = if start > lines.start {
                lines.start..start
            } else if end < lines.end {
                end..lines.end
            } else {
                start..start
            };
            lines = gap.text.without_blank_ends(rest);
        }
        lines
    }
}

fn trimmed_lines<'a>(excerpt: &Excerpt<'a>) -> Vec<&'a str> {
    excerpt.text.lines[excerpt.rows.clone()].iter().map(|line| line.trim()).collect()
}
