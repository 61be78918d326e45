//! Putting a finding on the lines that it quotes. Models count lines badly and quote well.

use std::ops::Range;

use super::source::CommitContents;
use crate::deep_review::types::finding::FindingClaim;
use crate::diff::{Diff, FileDiff, Side};

/// The shortest quote that identifies a defect. A shorter one, like `}` or `return None`, does not.
pub const MIN_EVIDENCE_CHARS: usize = 12;

/// Every line that takes a comment, laid out for searching.
pub struct LineIndex<'a> {
    pub diff: &'a Diff,
    hunk_sides: Vec<HunkSide<'a>>,
}

/// One side of one hunk, without its white space.
pub struct HunkSide<'a> {
    pub path: &'a str,
    pub side: Side,
    pub text: String,
    pub rows: Vec<HunkSideLine<'a>>,
}

/// One line of a `HunkSide`.
pub struct HunkSideLine<'a> {
    /// Where the line ends in the text of its `HunkSide`, in bytes.
    end: usize,
    pub line: u32,
    pub text: &'a str,
    pub is_change: bool,
}

#[derive(Debug, Clone, PartialEq)]
struct QuoteMatch<'a> {
    path: &'a str,
    side: Side,
    lines: (u32, u32),
    has_change: bool,
}

impl<'a> LineIndex<'a> {
    pub fn new(diff: &'a Diff) -> Self {
        let of_file = |file: &'a FileDiff| {
            file.hunks().iter().flat_map(move |hunk| {
                [Side::Right, Side::Left].map(|side| {
                    let mut hunk_side =
                        HunkSide { path: &file.path, side, text: String::new(), rows: Vec::new() };
                    for (line, number) in
                        hunk.lines().filter_map(|line| Some((line, line.number(side)?)))
                    {
                        hunk_side.text += &squeeze(line.text());
                        hunk_side.rows.push(HunkSideLine {
                            end: hunk_side.text.len(),
                            line: number,
                            text: line.text(),
                            is_change: line.is_change(),
                        });
                    }
                    hunk_side
                })
            })
        };
        Self { diff, hunk_sides: diff.files.iter().flat_map(of_file).collect() }
    }

    /// Leaves the claim on lines that take a comment, or on none. Returns false if what it quotes
    /// is known to be nowhere in its file.
    pub fn place(&self, claim: &mut FindingClaim, head: &CommitContents) -> bool {
        let claimed_side = claim.side;
        let claimed_lines = claim.lines();
        let is_valid = claim.line.is_some() && self.diff.anchor(claim.path(), claim.span()).is_ok();
        let quotes = spellings(&claim.evidence);
        let is_in_file = head
            .text(claim.path())
            .map(squeeze)
            .map(|file| quotes.iter().any(|quote| file.contains(quote)));
        let may_be_in_another_file =
            if is_valid { is_in_file == Some(false) } else { is_in_file != Some(true) };
        let mut matches = self.find_in_file(&quotes, claim.path());
        if matches.is_empty() && may_be_in_another_file {
            matches = self.find_if_only_once(&quotes);
        }
        let is_on_its_quote = !matches.is_empty() || quotes.is_empty();
        let is_elsewhere = !matches.is_empty() && !matches.iter().any(|found| found.is_at(claim));
        let is_found = is_in_file != Some(false) || is_on_its_quote;
        if claim.line.is_some() && (!is_valid || is_elsewhere) {
            move_to_the_only_one(claim, &distinct(matches));
        }
        let length =
            |lines: Option<(u32, u32)>| lines.and_then(|(first, last)| last.checked_sub(first));
        let keeps_its_lines = is_on_its_quote
            && claim.side == Side::Right
            && claim.line.is_some()
            && claimed_side == Side::Right
            && length(claimed_lines) == length(claim.lines());
        if let Some(fix) = &mut claim.fix {
            fix.exact = keeps_its_lines && fix.replacement.is_some();
        }
        is_found
    }

    pub fn hunk_sides_of(&self, path: Option<&str>) -> impl Iterator<Item = &HunkSide<'a>> {
        self.hunk_sides
            .iter()
            .filter(move |hunk_side| path.is_none_or(|path| hunk_side.path == path))
    }

    /// One side of each hunk of the file at `path`, or with `None` of every file.
    pub fn hunk_sides_on(
        &self,
        side: Side,
        path: Option<&str>,
    ) -> impl Iterator<Item = &HunkSide<'a>> {
        self.hunk_sides_of(path).filter(move |hunk_side| hunk_side.side == side)
    }

    /// The matches of the first of `quotes` that the diff of the file at `path` has.
    fn find_in_file(&self, quotes: &[String], path: &str) -> Vec<QuoteMatch<'a>> {
        let mut of_each_quote = quotes.iter().map(|quote| self.find(quote, Some(path)));
        of_each_quote.find(|matches| !matches.is_empty()).unwrap_or_default()
    }

    /// The match of the first of `quotes`, if the whole diff has exactly one.
    fn find_if_only_once(&self, quotes: &[String]) -> Vec<QuoteMatch<'a>> {
        let Some(quote) = quotes.first() else { return Vec::new() };
        let matches = distinct(self.find(quote, None));
        if matches.len() == 1 { matches } else { Vec::new() }
    }

    fn find(&self, quote: &str, path: Option<&str>) -> Vec<QuoteMatch<'a>> {
        let mut matches: Vec<QuoteMatch<'a>> = self
            .hunk_sides_of(path)
            .flat_map(|hunk_side| {
                hunk_side
                    .text
                    .match_indices(quote)
                    .map(move |(at, _)| hunk_side.match_at(at..at + quote.len()))
            })
            .collect();
        matches.dedup();
        matches
    }
}

impl QuoteMatch<'_> {
    /// Whether the claim's lines contain this match or lie within it. Ranges that only overlap are
    /// a miscount, and a fix would replace the wrong lines.
    fn is_at(&self, claim: &FindingClaim) -> bool {
        let holds = |outer: (u32, u32), inner: (u32, u32)| outer.0 <= inner.0 && inner.1 <= outer.1;
        (self.path, self.side) == (claim.path(), claim.side)
            && claim
                .lines()
                .is_some_and(|lines| holds(lines, self.lines) || holds(self.lines, lines))
    }
}

/// Puts the claim on the only one of `matches`. With none or several, it is left on no line.
fn move_to_the_only_one(claim: &mut FindingClaim, matches: &[QuoteMatch<'_>]) {
    if let [only] = matches {
        claim.path = Some(only.path.into());
        claim.side = only.side;
        claim.line = Some(only.lines.0);
        claim.end_line = Some(only.lines.1);
    } else {
        claim.line = None;
        claim.end_line = None;
    }
}

/// Drops the left-side matches on unchanged lines, which are on both sides and are one place.
fn distinct(mut matches: Vec<QuoteMatch<'_>>) -> Vec<QuoteMatch<'_>> {
    matches.retain(|found| found.side == Side::Right || found.has_change);
    matches
}

impl<'a> HunkSide<'a> {
    fn match_at(&self, bytes: Range<usize>) -> QuoteMatch<'a> {
        let first = self.rows.partition_point(|row| row.end <= bytes.start);
        let rows = &self.rows[first..=self.rows.partition_point(|row| row.end < bytes.end)];
        let lines = (rows[0].line, rows[rows.len() - 1].line);
        QuoteMatch {
            path: self.path,
            side: self.side,
            lines,
            has_change: rows.iter().any(|row| row.is_change),
        }
    }

    pub fn slice(&self, rows: Range<usize>) -> &str {
        let end = |rows: usize| rows.checked_sub(1).map_or(0, |last| self.rows[last].end);
        &self.text[end(rows.start)..end(rows.end)]
    }
}

/// The lines that a claim names in this diff, if it has them.
pub fn code_at(diff: &Diff, claim: &FindingClaim) -> Option<String> {
    Some(diff.text(&diff.anchor(claim.path(), Some(claim.span()?)).ok()?))
}

pub fn squeeze(code: &str) -> String {
    code.split_whitespace().collect()
}

/// The quote as it is, then without the numbers and markers that a model may have copied with it.
pub fn spellings(evidence: &str) -> Vec<String> {
    let bare = |line: &str| {
        let line = line.trim().trim_matches('`');
        let line =
            line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(' ').unwrap_or(line);
        squeeze(line.strip_prefix(['+', '-']).unwrap_or(line))
    };
    let mut quotes = vec![squeeze(evidence), evidence.lines().map(bare).collect()];
    quotes.dedup();
    quotes.retain(|quote| !quote.is_empty());
    quotes
}
