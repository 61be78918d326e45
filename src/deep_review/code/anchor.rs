//! Putting a finding on the lines that it quotes. Models count lines badly and quote well.

use std::ops::Range;

use super::source::CommitContents;
use crate::deep_review::types::finding::FindingClaim;
use crate::diff::{Diff, FileDiff, Side};

/// A shorter quote, like `}` or `return None`, says nothing of which defect it is.
pub const MIN_EVIDENCE_CHARS: usize = 12;

/// Every line that takes a comment, laid out for searching.
pub struct LineIndex<'a> {
    pub diff: &'a Diff,
    sheets: Vec<HunkSide<'a>>,
}

/// One side of one hunk, without its white space.
pub struct HunkSide<'a> {
    pub path: &'a str,
    pub side: Side,
    pub text: String,
    pub rows: Vec<HunkRow<'a>>,
}

pub struct HunkRow<'a> {
    /// In the sheet's text.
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
                    let mut sheet =
                        HunkSide { path: &file.path, side, text: String::new(), rows: Vec::new() };
                    for (line, number) in
                        hunk.lines().filter_map(|line| Some((line, line.number(side)?)))
                    {
                        sheet.text += &squeeze(line.text());
                        sheet.rows.push(HunkRow {
                            end: sheet.text.len(),
                            line: number,
                            text: line.text(),
                            is_change: line.is_change(),
                        });
                    }
                    sheet
                })
            })
        };
        Self { diff, sheets: diff.files.iter().flat_map(of_file).collect() }
    }

    /// Leaves the claim on lines that take a comment, or on none. Returns false if what it quotes
    /// is known to be nowhere in its file.
    pub fn place(&self, claim: &mut FindingClaim, head: &CommitContents) -> bool {
        let claimed = (claim.side, claim.lines());
        let is_valid = claim.line.is_some() && self.diff.anchor(claim.path(), claim.span()).is_ok();
        let quotes = spellings(&claim.evidence);
        let is_in_file = head
            .text(claim.path())
            .map(squeeze)
            .map(|file| quotes.iter().any(|quote| file.contains(quote)));
        let mut in_its_diff = quotes.iter().map(|quote| self.find(quote, Some(claim.path())));
        let in_another_file = || {
            let is_free =
                if is_valid { is_in_file == Some(false) } else { is_in_file != Some(true) };
            let spots = distinct(self.find(quotes.first().filter(|_| is_free)?, None));
            (spots.len() == 1).then_some(spots)
        };
        let spots = in_its_diff.find(|spots| !spots.is_empty()).or_else(in_another_file);
        let is_on_its_quote = spots.is_some() || quotes.is_empty();
        let is_elsewhere =
            spots.as_ref().is_some_and(|spots| !spots.iter().any(|spot| spot.is_at(claim)));
        let is_found = is_in_file != Some(false) || is_on_its_quote;
        if claim.line.is_some() && (!is_valid || is_elsewhere) {
            (claim.line, claim.end_line) = (None, None);
            if let [only] = &distinct(spots.unwrap_or_default())[..] {
                (claim.path, claim.side) = (Some(only.path.into()), only.side);
                (claim.line, claim.end_line) = (Some(only.lines.0), Some(only.lines.1));
            }
        }
        let length =
            |lines: Option<(u32, u32)>| lines.and_then(|(first, last)| last.checked_sub(first));
        let keeps_its_lines = is_on_its_quote
            && claim.side == Side::Right
            && claim.line.is_some()
            && claimed.0 == Side::Right
            && length(claimed.1) == length(claim.lines());
        claim
            .fix
            .iter_mut()
            .for_each(|fix| fix.exact = keeps_its_lines && fix.replacement.is_some());
        is_found
    }

    pub fn sheets_of(&self, path: Option<&str>) -> impl Iterator<Item = &HunkSide<'a>> {
        self.sheets.iter().filter(move |sheet| path.is_none_or(|path| sheet.path == path))
    }

    fn find(&self, quote: &str, path: Option<&str>) -> Vec<QuoteMatch<'a>> {
        let mut spots: Vec<QuoteMatch<'a>> = self
            .sheets_of(path)
            .flat_map(|sheet| {
                sheet.text.match_indices(quote).map(move |(at, _)| sheet.spot(at..at + quote.len()))
            })
            .collect();
        spots.dedup();
        spots
    }
}

impl QuoteMatch<'_> {
    /// Ranges that only overlap are a miscount, and a fix would replace the wrong lines.
    fn is_at(&self, claim: &FindingClaim) -> bool {
        let holds = |outer: (u32, u32), inner: (u32, u32)| outer.0 <= inner.0 && inner.1 <= outer.1;
        (self.path, self.side) == (claim.path(), claim.side)
            && claim
                .lines()
                .is_some_and(|lines| holds(lines, self.lines) || holds(self.lines, lines))
    }
}

/// An unchanged line is on both sides, and is one place.
fn distinct(mut spots: Vec<QuoteMatch<'_>>) -> Vec<QuoteMatch<'_>> {
    spots.retain(|spot| spot.side == Side::Right || spot.has_change);
    spots
}

impl<'a> HunkSide<'a> {
    fn spot(&self, bytes: Range<usize>) -> QuoteMatch<'a> {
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
