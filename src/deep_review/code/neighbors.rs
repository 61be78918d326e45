//! The lines beside a finding that the file has only once. They show that its code has moved to
//! another statement, stage or record, in a format whose structure crs does not know, and where a
//! deleted line belongs.

use std::ops::Range;

use super::blocks::SourceLines;
use super::same_code;
use super::source::CommitContents;
use crate::deep_review::types::finding::{Finding, FindingClaim};
use crate::deep_review::types::trace::NeighborLines;
use crate::diff::{Diff, Side};
use crate::text::{self, code, sections};

/// How many are kept on each side, since some may be edited by the next head.
const KEPT_A_SIDE: usize = 3;

/// The row and the text of each line with words that a file has only once, in order.
struct UniqueLines<'a>(Vec<(usize, &'a str)>);

/// The nearest of them around a claim's lines today or, for deleted lines, around the gap that
/// those leave.
pub fn nearest(claim: &FindingClaim, diff: &Diff, head: &CommitContents) -> Option<NeighborLines> {
    let rows = rows_at_the_head(claim, diff)?;
    Some(UniqueLines::of(head.text(claim.path())?).around(&rows, KEPT_A_SIDE))
}

/// Whether the claim has passed one of the lines that were beside an earlier one, and has neither
/// of the two nearest still beside it. A block that moves as a whole takes one of those along.
pub fn has_moved_past(
    then: &NeighborLines,
    claim: &FindingClaim,
    diff: &Diff,
    head: &CommitContents,
) -> bool {
    let Some((rows, source)) = rows_at_the_head(claim, diff).zip(head.text(claim.path())) else {
        return false;
    };
    let now = UniqueLines::of(source).around(&rows, usize::MAX);
    let begin_alike = |a: &[String], b: &[String]| !a.is_empty() && a.first() == b.first();
    let share_one = |a: &[String], b: &[String]| a.iter().any(|line| b.contains(line));
    let has_kept_one = begin_alike(&then.above, &now.above) || begin_alike(&then.below, &now.below);
    !has_kept_one && (share_one(&then.above, &now.below) || share_one(&then.below, &now.above))
}

/// Whether `source` has each of the lines that were beside an earlier finding. A line or two could
/// be anywhere.
pub fn are_all_in(then: &NeighborLines, source: &str) -> bool {
    let unique = UniqueLines::of(source);
    let mut lines = then.above.iter().chain(&then.below);
    lines.clone().count() >= KEPT_A_SIDE && lines.all(|digest| unique.row_of(digest).is_some())
}

/// Whether `line` of `source` is in an error handler, below a step that was not above the earlier
/// finding. That one's handler may have been mended, and a new step given its like.
pub fn handles_another_step(then: &NeighborLines, line: u32, source: &str) -> bool {
    let down_to_it: Vec<&str> = source.lines().take(line as usize).collect();
    let Some((own, above)) = down_to_it.split_last() else { return false };
    let is_shallower = |line: &&str| {
        sections::indentation(line).is_some_and(|depth| Some(depth) < sections::indentation(own))
    };
    let heading =
        if opens_a_handler(own) { Some(above.len()) } else { above.iter().rposition(is_shallower) };
    let Some(heading) = heading.filter(|row| opens_a_handler(down_to_it[*row])) else {
        return false;
    };
    let unique = UniqueLines::of(source);
    let is_in_the_handler = |digest: &String| {
        unique.row_of(digest).is_some_and(|row| (heading..above.len()).contains(&row))
    };
    // The lines that were kept of a long handler do not reach its step.
    let is_the_same_handler =
        then.above.len() == KEPT_A_SIDE && then.above.iter().all(is_in_the_handler);
    let step = unique.around(&(heading..heading), 1).above.pop();
    !is_the_same_handler && step.is_some_and(|step| !then.above.contains(&step))
}

fn opens_a_handler(line: &str) -> bool {
    let line = line.trim_start_matches(['}', '.', ' ', '\t']);
    let first_word = line.split(|c: char| !code::is_in_a_name(c)).next();
    matches!(first_word, Some("except" | "catch" | "rescue")) || line.starts_with("if err != nil")
}

/// Whether the place that a finding's lines were deleted from is still there, and still lacks them.
/// The diff may no longer say so: git pairs a deleted line with its like in a function that is
/// added above.
pub fn still_lacks_the_deleted_lines(
    Finding { claim, trace, .. }: &Finding,
    head: &CommitContents,
) -> bool {
    let then = trace.neighbors.as_ref().filter(|_| trace.is_on_a_deletion);
    let Some((then, source)) = then.zip(head.text(claim.path())) else { return false };
    let unique = UniqueLines::of(source);
    let [above, below] = [&then.above, &then.below].map(|side| unique.row_of(side.first()?));
    if above.is_none() && below.is_none() {
        return false;
    }
    let outline = SourceLines::of(source);
    let function_at = |row: usize| outline.enclosure_of(row as u32 + 1);
    // The line above may be the function's heading, which is not in the function.
    let beside_the_gap = || above.map(|row| row + 1).into_iter().chain(below);
    let is_in_its_place = |rows: Range<usize>| {
        let now = unique.around(&rows, 1);
        let is_between_them = (above.is_none() || now.above.first() == then.above.first())
            && (below.is_none() || now.below.first() == then.below.first());
        let function = function_at(rows.start);
        is_between_them
            || !function.is_empty() && beside_the_gap().all(|row| function_at(row) == function)
    };
    !same_code::rows_in_the_file(source, &trace.code).into_iter().any(is_in_its_place)
}

fn rows_at_the_head(claim: &FindingClaim, diff: &Diff) -> Option<Range<usize>> {
    let first = claim.line?;
    if claim.side == Side::Right {
        return Some((first as usize).checked_sub(1)?..claim.end_line.unwrap_or(first) as usize);
    }
    let mut hunks = diff.files_at(claim.path()).flat_map(|(_, file)| file.hunks());
    let hunk = hunks.find(|hunk| hunk.lines().any(|line| line.old == Some(first)))?;
    let before = hunk.lines().take_while(|line| line.old != Some(first));
    let gap = before.filter_map(|line| line.new).last().unwrap_or(hunk.new_start.saturating_sub(1));
    Some(gap as usize..gap as usize)
}

impl<'a> UniqueLines<'a> {
    fn of(source: &'a str) -> Self {
        let unique = sections::rows_of_unique_lines(source.lines().enumerate());
        let mut lines: Vec<_> = unique.into_iter().map(|(line, row)| (row, line)).collect();
        lines.sort_unstable();
        Self(lines)
    }

    fn around(&self, rows: &Range<usize>, limit: usize) -> NeighborLines {
        let above = self.0.iter().rev().filter(|(row, _)| *row < rows.start);
        let below = self.0.iter().filter(|(row, _)| *row >= rows.end);
        NeighborLines {
            above: above.take(limit).map(|(_, line)| digest_of(line)).collect(),
            below: below.take(limit).map(|(_, line)| digest_of(line)).collect(),
        }
    }

    fn row_of(&self, digest: &str) -> Option<usize> {
        self.0.iter().find(|(_, line)| digest_of(line) == digest).map(|(row, _)| *row)
    }
}

fn digest_of(line: &str) -> String {
    text::digest(line, 8)
}
