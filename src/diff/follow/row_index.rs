//! The rows of one file's diff on the sides that a comment can be on, indexed by their text.

use std::collections::HashMap;
use std::ops::Range;

use crate::diff::{CONTEXT_LINES, FileDiff, Line, LineRef, LineSpan, Side};
use crate::text;

/// The number of lines on each side of a place that count as its surroundings.
pub const WINDOW: usize = 8;

/// The fewest letters and digits in a distinctive text. Text with fewer, like `}` or `return None`,
/// can be anywhere.
const DISTINCTIVE_CHARS: usize = 14;

/// The most bytes in a heading's name. Git cuts the heading of a hunk at 80 bytes.
const HEADING_BYTES: usize = 60;

/// The rows of one file's diff, indexed by their text and by their line number.
pub struct RowIndex<'a> {
    pub file: &'a FileDiff,
    pub rows: Vec<IndexedRow<'a>>,
    pub headings: Vec<BlockHeading<'a>>,
    by_text: HashMap<&'a str, Vec<usize>>,
    by_number: HashMap<(Side, u32), usize>,
}

/// One line of a diff, with the hunk and the block that it is in.
pub struct IndexedRow<'a> {
    pub line: Line<'a>,
    /// The line's text, without the white space around it.
    pub text: &'a str,
    /// The index of the row's hunk.
    pub hunk: usize,
    /// The number of lines of the base above the row.
    pub base_lines_above: usize,
    /// The index of the heading of the innermost block that the row is in.
    heading: Option<usize>,
}

/// A line below which others are indented, such as the first of a function or a loop.
pub struct BlockHeading<'a> {
    pub indent: usize,
    pub text: &'a str,
    pub name: &'a str,
    pub is_added: bool,
    /// `None` for the heading that git gives a hunk.
    pub row: Option<usize>,
    parent: Option<usize>,
}

/// A place in a diff: consecutive rows within one hunk of a [`RowIndex`].
#[derive(Clone, Copy)]
pub struct DiffRowSpan<'s> {
    pub index: &'s RowIndex<'s>,
    pub start: usize,
    pub length: usize,
}

impl IndexedRow<'_> {
    pub fn indent(&self) -> usize {
        indent_of(self.line.text())
    }
}

impl<'a> RowIndex<'a> {
    /// Indexes the rows of `file` that a span on the sides of `span` can hold.
    pub fn new(file: &'a FileDiff, span: LineSpan) -> Self {
        let mut row_index = Self {
            file,
            rows: Vec::new(),
            headings: Vec::new(),
            by_text: HashMap::new(),
            by_number: HashMap::new(),
        };
        for (index, hunk) in file.hunks().iter().enumerate() {
            let mut heading = None;
            if !hunk.context.is_empty() {
                heading = Some(row_index.add_heading(&hunk.context, None, None));
            }
            let mut base_lines_above = hunk.lines_before(Side::Left);
            for line in hunk.lines() {
                if line.number(span.first().side).or(line.number(span.end.side)).is_some() {
                    heading = row_index.add_row(line, index, base_lines_above, heading);
                }
                base_lines_above += usize::from(line.old.is_some());
            }
        }
        row_index
    }

    /// Adds one row. `open` is the innermost block that the row may be in. Returns the innermost
    /// block that the next row may be in.
    fn add_row(
        &mut self,
        line: Line<'a>,
        hunk: usize,
        base_lines_above: usize,
        open: Option<usize>,
    ) -> Option<usize> {
        let text = line.text().trim();
        // A blank line, a brace, the end of a long signature, a comment or a directive such as
        // `#ifdef` neither ends a block nor names one.
        let is_statement = letters(text) > 0
            && !text.starts_with([')', ']', '}', '#'])
            && text::code::comment_text(text).is_none();
        let mut heading = open;
        while let Some(inner) = heading.map(|index| &self.headings[index])
            && (is_statement || text.starts_with("#["))
            && inner.indent >= indent_of(line.text())
        {
            heading = inner.parent;
        }
        let at = self.rows.len();
        self.by_text.entry(text).or_default().push(at);
        for side in [Side::Left, Side::Right] {
            self.by_number.extend(line.number(side).map(|number| ((side, number), at)));
        }
        self.rows.push(IndexedRow { line, text, hunk, base_lines_above, heading });
        if is_statement { Some(self.add_heading(line.text(), Some(at), heading)) } else { open }
    }

    fn add_heading(&mut self, line: &'a str, row: Option<usize>, parent: Option<usize>) -> usize {
        self.headings.push(BlockHeading {
            indent: indent_of(line),
            text: line.trim(),
            name: heading_name(line),
            is_added: row.is_some_and(|row| self.rows[row].line.old.is_none()),
            row,
            parent,
        });
        self.headings.len() - 1
    }

    pub fn row_at(&self, point: LineRef) -> Option<usize> {
        self.by_number.get(&(point.side, point.line)).copied()
    }

    /// The rows that have this text, from the top.
    pub fn rows_with(&self, text: &str) -> &[usize] {
        self.by_text.get(text).map_or(&[], Vec::as_slice)
    }

    /// Whether the rows from `start` on have the texts of `wanted`.
    pub fn has_at(&self, start: usize, wanted: &[IndexedRow<'_>]) -> bool {
        let rows = self.rows.get(start..start + wanted.len());
        rows.is_some_and(|rows| {
            rows.iter().zip(wanted).all(|(ours, theirs)| ours.text == theirs.text)
        })
    }

    /// Every place that has the text of `wanted`, from the top.
    pub fn places_like<'s>(&'s self, wanted: DiffRowSpan<'_>) -> Vec<DiffRowSpan<'s>> {
        let rarest =
            wanted.rows().iter().enumerate().min_by_key(|(_, row)| self.rows_with(row.text).len());
        let Some((offset, rarest)) = rarest else { return Vec::new() };
        let has_wanted_text = |start: &usize| {
            self.rows.get(*start..start + wanted.length).is_some_and(|rows| {
                let mut pairs = rows.iter().zip(wanted.rows());
                pairs.all(|(ours, theirs)| ours.text == theirs.text && ours.hunk == rows[0].hunk)
            })
        };
        let starts = self.rows_with(rarest.text).iter().filter_map(|row| row.checked_sub(offset));
        starts
            .filter(has_wanted_text)
            .map(|start| DiffRowSpan { index: self, start, length: wanted.length })
            .collect()
    }
}

impl<'s> DiffRowSpan<'s> {
    /// A place of the same length, in this row index or another.
    pub fn at<'t>(self, row_index: &'t RowIndex<'t>, start: usize) -> DiffRowSpan<'t> {
        DiffRowSpan { index: row_index, start, length: self.length }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.length
    }

    pub fn rows(self) -> &'s [IndexedRow<'s>] {
        &self.index.rows[self.range()]
    }

    pub fn first(self) -> &'s IndexedRow<'s> {
        &self.index.rows[self.start]
    }

    /// The indices of the headings of the blocks that this place is in, the innermost first.
    pub fn headings(self) -> impl Iterator<Item = usize> + 's {
        std::iter::successors(self.first().heading, move |index| self.index.headings[*index].parent)
    }

    /// The indices of the rows above this place and of those below it in its hunk, each the nearest
    /// first.
    pub fn neighbours(self, reach: usize) -> [Vec<usize>; 2] {
        let is_in_hunk = |row: &usize| self.index.rows[*row].hunk == self.first().hunk;
        [
            (0..self.start).rev().take(reach).take_while(is_in_hunk).collect(),
            (self.range().end..self.index.rows.len()).take(reach).take_while(is_in_hunk).collect(),
        ]
    }

    fn surroundings(self) -> [Vec<&'s str>; 2] {
        self.neighbours(WINDOW)
            .map(|rows| rows.iter().map(|row| self.index.rows[*row].text).collect())
    }

    /// Whether this place and `other` have the same line right above them, or right below.
    pub fn shares_a_neighbour_with(self, other: DiffRowSpan<'_>) -> bool {
        let ours = self.surroundings();
        let theirs = other.surroundings();
        ours.iter().zip(&theirs).any(|(ours, theirs)| ours.first() == theirs.first())
    }

    /// Whether this place and `other` have the same line right above them, and also right below.
    /// The edge of a hunk matches any line.
    pub fn is_between_the_neighbours_of(self, other: DiffRowSpan<'_>) -> bool {
        let ours = self.surroundings();
        let theirs = other.surroundings();
        let mut sides = ours.iter().zip(&theirs);
        sides.all(|(ours, theirs)| ours.iter().zip(theirs).take(1).all(|(a, b)| a == b))
    }

    /// Whether the original's two neighbours are not both beside this place, and stand close by with
    /// other text between them.
    pub fn is_near_a_rewrite_of(self, original: DiffRowSpan<'_>) -> bool {
        let beside = |place: DiffRowSpan<'_>| {
            place.surroundings().map(|side| side.first().map(|text| text.to_string()))
        };
        let wanted = beside(original);
        let has_other_text = |place: DiffRowSpan<'_>| {
            place.rows().iter().zip(original.rows()).any(|(ours, theirs)| ours.text != theirs.text)
        };
        let starts = self.neighbours(WINDOW).concat().into_iter();
        let mut near = starts
            .filter(|start| start + self.length <= self.index.rows.len())
            .map(|start| DiffRowSpan { start, ..self });
        beside(self) != wanted && near.any(|place| beside(place) == wanted && has_other_text(place))
    }

    /// The number of lines that are the same around this place and `other`, going outward to the
    /// first that differs on each side.
    pub fn agreement_with(self, other: DiffRowSpan<'_>) -> usize {
        let sides = self.surroundings().into_iter().zip(other.surroundings());
        sides
            .map(|(ours, theirs)| ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count())
            .sum()
    }

    /// Whether a line beside this place is changed too, so that the two can have moved together.
    pub fn is_in_a_changed_block(self) -> bool {
        self.neighbours(1).concat().iter().any(|row| self.index.rows[*row].line.is_change())
    }

    pub fn letters(self) -> usize {
        self.rows().iter().map(|row| letters(row.text)).sum()
    }

    pub fn is_distinctive(self) -> bool {
        self.letters() >= DISTINCTIVE_CHARS
    }

    /// Whether enough of the original's surroundings are left here, given how distinctive this text
    /// is.
    pub fn resembles(self, original: DiffRowSpan<'_>) -> bool {
        let ours = self.surroundings();
        let theirs = original.surroundings();
        let mut shared = 0;
        let mut compared = 0;
        let mut is_one_side_left = false;
        for (ours, theirs) in ours.iter().zip(&theirs) {
            // What lies beyond our hunk's edge may be there or not.
            let visible = theirs.iter().take(ours.len().max(CONTEXT_LINES));
            let lines: Vec<&&str> = visible.filter(|line| letters(line) > 0).collect();
            let found = lines.iter().filter(|line| ours.contains(line)).count();
            shared += found;
            compared += lines.len();
            is_one_side_left |= found == lines.len() && found >= CONTEXT_LINES;
        }
        let has_enough_evidence =
            self.is_distinctive() || shared >= CONTEXT_LINES && self.agreement_with(original) >= 2;
        ours == theirs || has_enough_evidence && (shared * 2 >= compared || is_one_side_left)
    }
}

pub fn letters(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphanumeric()).count()
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The name that identifies a block. For `def total(items):` that is `def total`, which outlasts a
/// new parameter.
pub fn heading_name(line: &str) -> &str {
    let line = line.trim();
    let name = line.split('(').next().filter(|start| start.trim_end().contains(' '));
    text::first_bytes(name.unwrap_or(line), HEADING_BYTES).trim_end()
}
