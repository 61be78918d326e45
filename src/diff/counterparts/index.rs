//! One version of a file, indexed by its words.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use crate::text::blocks::{self, Block};
use crate::text::sections::indentation;
use crate::text::{self, code, similarity};

/// How much of a line is read for names. Minified code has lines of megabytes.
const LINE_BYTES: usize = 500;

/// The most rows of a block whose words describe it.
const SAMPLED_ROWS: usize = 200;

/// The kinship at which two lines are of one kind, such as two requests or two checks.
const SAME_KIND: f64 = 0.4;

/// A name, one part of a name, or a whole line without its indentation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word {
    hash: u64,
    pub kind: WordKind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WordKind {
    Line,
    Name,
    /// A keyword or a number. It names nothing, even where only one line has it.
    Stock,
}

pub struct IndexedText<'a> {
    pub lines: Vec<&'a str>,
    blocks: Vec<Block>,
    /// The words of each row. The first stands for the whole line, and a blank line has none.
    words: Vec<Vec<Word>>,
    /// The number of words above each row, and last that of all the rows.
    words_above: Vec<usize>,
    rows_with: HashMap<Word, Vec<usize>>,
    /// The rows that have a name.
    named_rows: Vec<usize>,
}

/// The rows of a version within which something is looked for.
#[derive(Clone)]
pub struct Excerpt<'a> {
    pub text: &'a IndexedText<'a>,
    pub rows: Range<usize>,
}

impl<'a> IndexedText<'a> {
    pub fn new(path: &str, lines: Vec<&'a str>) -> Self {
        let words: Vec<Vec<Word>> = lines.iter().map(|line| words_of(line)).collect();
        let mut words_above = vec![0];
        let mut rows_with: HashMap<Word, Vec<usize>> = HashMap::new();
        for (row, words) in words.iter().enumerate() {
            words_above.push(words_above[row] + words.len());
            for word in words {
                rows_with.entry(*word).or_default().push(row);
            }
        }
        let named_rows = (0..lines.len()).filter(|row| words[*row].len() > 1).collect();
        Self { named_rows, blocks: blocks::all(path, &lines), lines, words, words_above, rows_with }
    }

    pub fn excerpt(&'a self, rows: Range<usize>) -> Excerpt<'a> {
        Excerpt { text: self, rows }
    }

    pub fn whole(&'a self) -> Excerpt<'a> {
        self.excerpt(0..self.lines.len())
    }

    /// The words in `rows` or, if those are many, in an even sample of them.
    pub fn words_in(&self, rows: &Range<usize>) -> impl Iterator<Item = Word> {
        self.words[rows.clone()].iter().step_by(rows.len() / SAMPLED_ROWS + 1).flatten().copied()
    }

    /// The words of a row without that for the whole line.
    pub fn names_at(&self, row: usize) -> &[Word] {
        self.words[row].get(1..).unwrap_or_default()
    }

    pub fn line_word(&self, row: usize) -> Option<Word> {
        self.words[row].first().copied()
    }

    pub fn word_count(&self, rows: &Range<usize>) -> usize {
        self.words_above[rows.end] - self.words_above[rows.start]
    }

    pub fn depth_at(&self, row: usize) -> Option<usize> {
        indentation(self.lines[row])
    }

    pub fn is_blank(&self, row: usize) -> bool {
        self.words[row].is_empty()
    }

    /// Whether a row has more than brackets and other marks.
    pub fn has_a_name(&self, row: usize) -> bool {
        !self.names_at(row).is_empty()
    }

    pub fn without_blank_ends(&self, rows: Range<usize>) -> Range<usize> {
        let start = rows.clone().find(|row| !self.is_blank(*row)).unwrap_or(rows.start);
        let end = rows.clone().rfind(|row| !self.is_blank(*row)).map_or(start, |last| last + 1);
        start..end
    }

    /// How much the line at `row` has of the names and the form of one of `other`, whatever their weight.
    pub fn kinship(&self, row: usize, other: &Self, other_row: usize) -> f64 {
        let names = self.names_at(row);
        let others = other.names_at(other_row);
        let shared = names.iter().filter(|name| others.contains(name)).count();
        let marks_of = |line: &'a str| {
            text::first_bytes(line, LINE_BYTES).chars().filter(char::is_ascii_punctuation)
        };
        let marks = marks_of(self.lines[row]);
        let has_its_marks =
            marks.clone().next().is_some() && marks.eq(marks_of(other.lines[other_row]));
        let of_the_names = 2.0 * shared as f64 / (names.len() + others.len()).max(1) as f64;
        of_the_names + if has_its_marks { SAME_KIND } else { 0.0 }
    }

    pub fn is_of_the_kind_of(&self, row: usize, other: &Self, other_row: usize) -> bool {
        self.kinship(row, other, other_row) >= SAME_KIND
    }
}

impl<'a> Excerpt<'a> {
    /// The blocks that are wholly in here, each before those inside it.
    pub fn blocks(&self) -> impl Iterator<Item = &'a Block> + use<'a> {
        let all = &self.text.blocks;
        let Range { start, end } = self.rows;
        let first = all.partition_point(|block| block.rows.start < start);
        let last = all.partition_point(|block| block.rows.start < end).max(first);
        all[first..last].iter().filter(move |block| block.rows.end <= end)
    }

    /// The blocks in here that are inside no other of them.
    pub fn outermost_blocks(&self) -> Vec<&'a Block> {
        let mut outermost: Vec<&Block> = Vec::new();
        for block in self.blocks() {
            if outermost.last().is_none_or(|last| last.rows.end <= block.rows.start) {
                outermost.push(block);
            }
        }
        outermost
    }

    pub fn rows_with(&self, word: Word) -> &'a [usize] {
        within(self.text.rows_with.get(&word).map_or(&[], Vec::as_slice), &self.rows)
    }

    /// Whether `rows` have a word that no other line in here has.
    pub fn is_distinct(&self, rows: &Range<usize>) -> bool {
        let is_their_own =
            |word: Word| within(self.rows_with(word), rows).len() == self.rows_with(word).len();
        self.text.words_in(rows).any(is_their_own)
    }

    pub fn named_rows(&self) -> &'a [usize] {
        within(&self.text.named_rows, &self.rows)
    }

    pub fn has(&self, word: Word) -> bool {
        !self.rows_with(word).is_empty()
    }

    /// The rows in here that have the line at `row` of `other`.
    pub fn rows_with_line(&self, other: &IndexedText<'_>, row: usize) -> &'a [usize] {
        other.line_word(row).map_or(&[], |line| self.rows_with(line))
    }

    /// Whether a line in here outside `block` is of the kind and the depth of its heading.
    pub fn has_a_sibling_of(&self, block: &Block) -> bool {
        let text = self.text;
        self.rows.clone().filter(|row| !block.rows.contains(row)).any(|row| {
            text.depth_at(row) == text.depth_at(block.heading)
                && text.is_of_the_kind_of(row, text, block.heading)
        })
    }

    /// How much further a row is indented than the first in here, and whether it is a comment.
    pub fn role_of(&self, row: usize) -> (Option<usize>, bool) {
        let margin = self.text.depth_at(self.rows.start).unwrap_or(0);
        let depth = self.text.depth_at(row).map(|depth| depth.saturating_sub(margin));
        (depth, code::comment_text(self.text.lines[row]).is_some())
    }

    /// The nearest row in here above `row` that has a name.
    pub fn named_row_above(&self, row: usize) -> Option<usize> {
        (self.rows.start..row).rfind(|row| self.text.has_a_name(*row))
    }
}

/// Those of the sorted `rows` that are in `range`.
pub fn within<'r>(rows: &'r [usize], range: &Range<usize>) -> &'r [usize] {
    let from_start = &rows[rows.partition_point(|row| *row < range.start)..];
    &from_start[..from_start.partition_point(|row| *row < range.end)]
}

pub fn overlap(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start < second.end && second.start < first.end
}

pub fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// A name counts whole and by its parts, so `is_banned` is like `banned` without being the same.
fn words_of(line: &str) -> Vec<Word> {
    let line = line.trim();
    if line.is_empty() {
        return Vec::new();
    }
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let word = |text: &str, is_whole: bool| {
        let is_stock = code::is_a_keyword(text) || text.bytes().all(|byte| byte.is_ascii_digit());
        let kind = if is_stock { WordKind::Stock } else { WordKind::Name };
        Word { hash: hasher.hash_one((text, is_whole)), kind }
    };
    let start = text::first_bytes(line, LINE_BYTES);
    let names = start.split(|c: char| !code::is_in_a_name(c)).filter(|name| !name.is_empty());
    let mut words: Vec<Word> = names.map(|name| word(name, true)).collect();
    words.extend(similarity::parts(start).iter().map(|part| word(part, false)));
    words.sort_unstable();
    words.dedup();
    words.insert(0, Word { hash: hasher.hash_one(line), kind: WordKind::Line });
    words
}
