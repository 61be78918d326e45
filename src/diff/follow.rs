//! Finding the same code in another diff of the same pull request, or saying that we cannot.
//!
//! A wrong place is worse than none, so equal text is never enough: the lines around it must
//! agree, and must tell it from every other place that has that text.

use std::collections::HashSet;

use super::anchor::{Anchor, Point, Span};
use super::{CONTEXT_LINES, Diff, FileDiff, FileStatus, Hunk, Line, Side};

/// Lines on each side of a place that count as its surroundings.
const WINDOW: usize = 8;

/// How far up two places are compared. It bounds the time that a repetitive file takes.
const LONGEST_COPY: usize = 200;

/// Text with fewer letters and digits, like `}` or `return None`, can be anywhere.
const DISTINCTIVE_CHARS: usize = 14;

/// Some lines, and those around them.
struct Place<'a> {
    file: &'a FileDiff,
    hunk: &'a Hunk,
    lines: Vec<Line<'a>>,
    /// Nearest first.
    before: Vec<&'a str>,
    after: Vec<&'a str>,
    /// Its first row in the hunk.
    row: usize,
    /// A line beside it is changed too, so it can have moved with that.
    is_in_a_block: bool,
}

impl Diff {
    /// Where an anchor of this diff is in `other`. `None` if that place is gone or ambiguous.
    pub(crate) fn follow(&self, anchor: &Anchor, other: &Self) -> Option<Anchor> {
        let Some(span) = anchor.span() else {
            let file = self.files.iter().find(|file| file.path == anchor.path())?;
            return other.anchor(&self.successor(file, other)?.path, None).ok();
        };
        let located = self.locate(anchor.path(), span).ok()?;
        let successor = self.successor(located.file, other)?;
        if successor.content == located.file.content {
            return other.anchor(&successor.path, Some(span)).ok();
        }
        let original = Place::new(located.file, located.hunk, &located.rows, located.range);
        let found = choose(
            &original,
            &original.twins_in(located.file, span),
            original.twins_in(successor, span),
        )?;
        if original.fits_better_elsewhere(&found, span) || original.was_copied_to(&found, span) {
            return None;
        }
        let point =
            |side: Side, line: Option<&Line<'_>>| Some(Point { side, line: line?.number(side)? });
        let start = point(span.first().side, found.lines.first());
        other
            .anchor(
                &successor.path,
                Some(Span { start, end: point(span.end.side, found.lines.last())? }),
            )
            .ok()
    }

    /// What became of one of our files in `other`, under whatever name.
    pub(super) fn successor<'a>(&self, file: &FileDiff, other: &'a Self) -> Option<&'a FileDiff> {
        let was_in_base =
            |file: &FileDiff| !matches!(file.status, FileStatus::Added | FileStatus::Copied);
        let same_origin = |then: &&FileDiff| {
            was_in_base(file) && was_in_base(then) && then.base_path() == file.base_path()
        };
        let same_path = |then: &&FileDiff| then.path == file.path;
        let by_name =
            other.files.iter().find(same_origin).or_else(|| other.files.iter().rfind(same_path));
        by_name.or_else(|| {
            // Git sees no rename where the pull request added the file, or the base renamed it.
            let known: HashSet<&str> = self.files.iter().map(|file| file.path.as_str()).collect();
            let is_heir = |then: &&FileDiff| {
                !known.contains(then.path.as_str())
                    && then.status == file.status
                    && if was_in_base(file) {
                        file.base_blob().is_some() && file.base_blob() == then.base_blob()
                    } else {
                        is_mostly_same(file, then)
                    }
            };
            let mut heirs = other.files.iter().filter(is_heir);
            heirs.next().filter(|_| heirs.next().is_none())
        })
    }
}

fn is_mostly_same(a: &FileDiff, b: &FileDiff) -> bool {
    let lines = |file: &'_ FileDiff| -> HashSet<String> {
        file.hunks().iter().flat_map(|hunk| hunk.text.lines()).map(Into::into).collect()
    };
    let (a, b) = (lines(a), lines(b));
    a.intersection(&b).count() * 2 > a.len().max(b.len())
}

/// `old` and `new` are all the places that had, and have, the original's text.
fn choose<'a>(
    original: &Place<'_>,
    old: &[Place<'_>],
    mut new: Vec<Place<'a>>,
) -> Option<Place<'a>> {
    let had_rivals = old.len() > 1 || new.len() > 1;
    let lost_one = new.len() < old.len();
    if new.first().is_some_and(|place| {
        place.file.base_blob().is_some() && place.file.base_blob() == original.file.base_blob()
    }) {
        // With the same base, a line of it is known by its number. Which line of the head git pairs
        // it with can change, though, if its text is common.
        if original.base_lines().iter().all(Option::is_some) {
            let is_removed = original.lines.iter().all(|line| line.new.is_none());
            let same = new.into_iter().find(|place| place.base_lines() == original.base_lines());
            return same.filter(|place| {
                is_removed || !had_rivals && place.is_distinctive() || place.resembles(original)
            });
        }
        new.retain(|place| place.overlaps_in_base(original) || place.is_in_a_block && !had_rivals);
    }
    if !had_rivals {
        return new.pop().filter(|place| place.resembles(original));
    }
    let rivals = old.iter().filter(|place| place.lines != original.lines);
    let to_beat = rivals.map(|rival| rival.agreement(original)).max().unwrap_or(0);
    new.sort_by_key(|place| place.agreement(original));
    let best = new.pop()?;
    let to_beat = to_beat.max(new.pop().map_or(0, |second| second.agreement(original)));
    // If one of the twins is gone, its neighbour may have moved into its surroundings.
    let is_sure =
        if lost_one { best.has_surroundings_of(original) } else { best.resembles(original) };
    (is_sure && best.agreement(original) > to_beat).then_some(best)
}

impl<'a> Place<'a> {
    fn new(
        file: &'a FileDiff,
        hunk: &'a Hunk,
        rows: &[Line<'a>],
        range: std::ops::Range<usize>,
    ) -> Self {
        let text = |line: &Line<'a>| line.text().trim();
        Self {
            file,
            hunk,
            before: rows[..range.start].iter().rev().take(WINDOW).map(text).collect(),
            after: rows[range.end..].iter().take(WINDOW).map(text).collect(),
            row: range.start,
            is_in_a_block: rows[..range.start]
                .last()
                .into_iter()
                .chain(rows.get(range.end))
                .any(Line::is_change),
            lines: rows[range].to_vec(),
        }
    }

    /// Every place in `file` with the same lines, added, removed or kept as these are.
    fn twins_in<'b>(&self, file: &'b FileDiff, span: Span) -> Vec<Place<'b>> {
        let in_hunk = |hunk: &'b Hunk| {
            let (rows, length) = (span.rows(hunk), self.lines.len());
            let is_twin = |lines: &[Line<'_>]| {
                lines.iter().map(|line| line.raw).eq(self.lines.iter().map(|line| line.raw))
            };
            let starts = rows.windows(length).enumerate().filter(|(_, lines)| is_twin(lines));
            starts
                .map(|(start, _)| Place::new(file, hunk, &rows, start..start + length))
                .collect::<Vec<_>>()
        };
        file.hunks().iter().flat_map(in_hunk).collect()
    }

    fn base_lines(&self) -> Vec<Option<u32>> {
        self.lines.iter().map(|line| line.old).collect()
    }

    fn overlaps_in_base(&self, other: &Place<'_>) -> bool {
        let (ours, theirs) = (self.hunk.span(Side::Left), other.hunk.span(Side::Left));
        ours.start <= theirs.end && theirs.start <= ours.end
    }

    /// How many lines agree, going outward on each side until one does not.
    fn agreement(&self, other: &Place<'_>) -> usize {
        let run = |ours: &[&str], theirs: &[&str]| {
            ours.iter().zip(theirs).take_while(|(a, b)| a == b).count()
        };
        run(&self.before, &other.before) + run(&self.after, &other.after)
    }

    fn has_surroundings_of(&self, other: &Place<'_>) -> bool {
        self.before == other.before && self.after == other.after
    }

    fn is_distinctive(&self) -> bool {
        self.lines.iter().map(|line| letters(line.text())).sum::<usize>() >= DISTINCTIVE_CHARS
    }

    /// On each side, how many of `other`'s lines that say something are among ours, and of how many.
    fn shared(&self, other: &Place<'_>) -> [(usize, usize); 2] {
        [(&self.before, &other.before), (&self.after, &other.after)].map(|(ours, theirs)| {
            // What lies beyond our hunk's edge may be there or not.
            let telling =
                theirs.iter().take(ours.len().max(CONTEXT_LINES)).filter(|line| letters(line) > 0);
            (telling.clone().filter(|line| ours.contains(line)).count(), telling.count())
        })
    }

    /// Whether enough of the surroundings are left, for text as telling as this.
    fn resembles(&self, other: &Place<'_>) -> bool {
        let sides @ [(before, _), (after, _)] = self.shared(other);
        let is_half_left = (before + after) * 2 >= sides[0].1 + sides[1].1;
        let is_one_side_left =
            sides.iter().any(|(shared, of)| shared == of && *of >= CONTEXT_LINES);
        let is_telling =
            self.is_distinctive() || before + after >= CONTEXT_LINES && self.agreement(other) >= 2;
        self.has_surroundings_of(other) || is_telling && (is_half_left || is_one_side_left)
    }

    /// Whether more of our surroundings stand around some other line than around `found`, as when
    /// our line was rewritten and similar code elsewhere has its old text.
    fn fits_better_elsewhere(&self, found: &Place<'_>, span: Span) -> bool {
        let score =
            |place: &Place<'_>| place.shared(self).iter().map(|(shared, _)| shared).sum::<usize>();
        let (to_beat, length) = (score(found), self.lines.len());
        found.file.hunks().iter().any(|hunk| {
            let rows = span.rows(hunk);
            let is_far = |row: &usize| {
                !std::ptr::eq(hunk, found.hunk) || row.abs_diff(found.row) > CONTEXT_LINES
            };
            let around =
                |row| Place::new(found.file, hunk, &rows, row..rows.len().min(row + length));
            (0..rows.len()).filter(is_far).any(|row| score(&around(row)) > to_beat)
        })
    }

    /// Whether `found` is in a copy that is longer than the window, which only the lines further up
    /// can show: more of them lead to some other line.
    fn was_copied_to(&self, found: &Place<'_>, span: Span) -> bool {
        let ours = span.rows(self.hunk);
        let lead = |theirs: &[Line<'_>]| {
            let pairs = ours[..self.row].iter().rev().zip(theirs.iter().rev()).take(LONGEST_COPY);
            pairs.take_while(|(a, b)| a.raw == b.raw).count()
        };
        let to_beat = lead(&span.rows(found.hunk)[..found.row]);
        to_beat >= WINDOW
            && found
                .file
                .hunks()
                .iter()
                .map(|hunk| span.rows(hunk))
                .any(|rows| (0..=rows.len()).any(|row| lead(&rows[..row]) > to_beat))
    }
}

fn letters(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphanumeric()).count()
}

#[cfg(test)]
mod tests;
