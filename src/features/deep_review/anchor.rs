//! Putting a finding on the lines that it quotes. Models count lines badly and quote well.

use std::ops::Range;

use super::finding::Claim;
use super::source::Source;
use crate::diff::{Diff, FileDiff, Side};
use crate::text;

/// Lines on each side of a finding whose change counts as a change of its code.
const SETTING_LINES: usize = 3;

/// Every line that takes a comment, laid out for searching.
pub struct LineIndex<'a> {
    diff: &'a Diff,
    sheets: Vec<Sheet<'a>>,
}

/// One side of one hunk, without its white space.
struct Sheet<'a> {
    path: &'a str,
    side: Side,
    text: String,
    rows: Vec<Row>,
}

struct Row {
    /// In the sheet's text.
    end: usize,
    line: u32,
    is_change: bool,
}

#[derive(Debug, Clone, PartialEq)]
struct Spot<'a> {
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
                        Sheet { path: &file.path, side, text: String::new(), rows: Vec::new() };
                    for (line, number) in
                        hunk.lines().filter_map(|line| Some((line, line.number(side)?)))
                    {
                        sheet.text += &squeeze(line.text());
                        sheet.rows.push(Row {
                            end: sheet.text.len(),
                            line: number,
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
    pub fn place(&self, claim: &mut Claim, head: &Source) -> bool {
        let claimed = (claim.path.clone(), claim.side, claim.lines());
        let is_valid = claim.line.is_some() && self.diff.anchor(claim.path(), claim.span()).is_ok();
        let quotes = spellings(&claim.evidence);
        let spots = quotes
            .iter()
            .map(|quote| self.find(quote, Some(claim.path())))
            .find(|spots| !spots.is_empty());
        let is_in_file = head
            .text(claim.path())
            .map(squeeze)
            .map(|file| quotes.iter().any(|quote| file.contains(quote)));
        let mut is_found = spots.is_some() || quotes.is_empty() || is_in_file != Some(false);
        // Ranges that only overlap are a miscount, and a fix would replace the wrong lines.
        let is_here = |spot: &Spot<'_>| {
            let holds =
                |outer: (u32, u32), inner: (u32, u32)| outer.0 <= inner.0 && inner.1 <= outer.1;
            spot.side == claim.side
                && claim
                    .lines()
                    .is_some_and(|lines| holds(lines, spot.lines) || holds(spot.lines, lines))
        };
        let stays = claim.line.is_none()
            || is_valid && spots.as_ref().is_none_or(|spots| spots.iter().any(is_here));
        if !stays {
            let anywhere = || {
                quotes
                    .first()
                    .filter(|_| is_in_file != Some(true))
                    .map(|quote| self.find(quote, None))
            };
            let mut spots = spots.or_else(anywhere).unwrap_or_default();
            // An unchanged line is on both sides, and is one place.
            spots.retain(|spot| spot.side == Side::Right || spot.has_change);
            (claim.line, claim.end_line) = (None, None);
            if let [only] = &spots[..] {
                (claim.path, claim.side, is_found) = (Some(only.path.into()), only.side, true);
                (claim.line, claim.end_line) = (Some(only.lines.0), Some(only.lines.1));
            }
        }
        let length =
            |lines: Option<(u32, u32)>| lines.and_then(|(first, last)| last.checked_sub(first));
        let keeps_its_lines = is_found
            && claim.side == Side::Right
            && claim.line.is_some()
            && claimed.1 == Side::Right
            && length(claimed.2) == length(claim.lines());
        claim
            .fix
            .iter_mut()
            .for_each(|fix| fix.exact = keeps_its_lines && fix.replacement.is_some());
        is_found
    }

    /// The anchored lines, without their markers.
    pub fn code(&self, claim: &Claim) -> String {
        code_at(self.diff, claim).unwrap_or_default()
    }

    /// A digest of the claim's lines with those around them, or else of its file's changes.
    pub fn setting(&self, claim: &Claim) -> String {
        let file = self.diff.files.iter().rfind(|file| file.path == claim.path());
        let around = || {
            let (first, last) = claim.lines()?;
            let sheet = self
                .sheets_of(Some(claim.path()))
                .find(|sheet| sheet.side == claim.side && sheet.row_of(first).is_some())?;
            Some(sheet.around(sheet.row_of(first)?..sheet.row_of(last)? + 1))
        };
        around().unwrap_or_else(|| {
            let files = file.map_or(&self.diff.files[..], std::slice::from_ref);
            text::digest(
                files
                    .iter()
                    .flat_map(FileDiff::hunks)
                    .map(|hunk| squeeze(&hunk.text))
                    .collect::<String>(),
                16,
            )
        })
    }

    /// Moves a claim of another head to where its code is now. Returns whether that code and the
    /// lines around it are as they were. A place that is gone or ambiguous leaves it on no line.
    pub fn follow(&self, claim: &mut Claim, code: &str, setting: &str) -> bool {
        let Some((first, last)) = claim.lines() else { return self.setting(claim) == setting };
        let (mut places, quote) = (Vec::new(), squeeze(code));
        for sheet in self.sheets_of(Some(claim.path())).filter(|sheet| sheet.side == claim.side) {
            let length = (last - first) as usize + 1;
            let starts = (0..(sheet.rows.len() + 1).saturating_sub(length))
                .filter(|start| sheet.slice(*start..start + length) == quote);
            places.extend(starts.map(|start| {
                (sheet.rows[start].line, sheet.around(start..start + length) == setting)
            }));
        }
        let is_unchanged = places.iter().any(|(_, is_same)| *is_same);
        // Equal text alone may be a twin of the code, so only its setting earns it the line.
        places.retain(|(_, is_same)| *is_same);
        claim.line = if let [(line, _)] = places[..] { Some(line) } else { None };
        claim.end_line = claim.line.map(|line| line + (last - first));
        let is_verbatim = code_at(self.diff, claim).as_deref() == Some(code);
        claim.fix.iter_mut().for_each(|fix| fix.exact &= is_verbatim);
        is_unchanged
    }

    /// Whether the claim's side of its file's diff has this code anywhere. No code at all is never missing.
    pub fn has(&self, claim: &Claim, code: &str) -> bool {
        let quote = squeeze(code);
        quote.is_empty()
            || self
                .sheets_of(Some(claim.path()))
                .any(|sheet| sheet.side == claim.side && sheet.text.contains(&quote))
    }

    fn sheets_of(&self, path: Option<&str>) -> impl Iterator<Item = &Sheet<'a>> {
        self.sheets.iter().filter(move |sheet| path.is_none_or(|path| sheet.path == path))
    }

    fn find(&self, quote: &str, path: Option<&str>) -> Vec<Spot<'a>> {
        let mut spots: Vec<Spot<'a>> = self
            .sheets_of(path)
            .flat_map(|sheet| {
                sheet.text.match_indices(quote).map(move |(at, _)| sheet.spot(at..at + quote.len()))
            })
            .collect();
        spots.dedup();
        spots
    }
}

impl<'a> Sheet<'a> {
    fn spot(&self, bytes: Range<usize>) -> Spot<'a> {
        let first = self.rows.partition_point(|row| row.end <= bytes.start);
        let rows = &self.rows[first..=self.rows.partition_point(|row| row.end < bytes.end)];
        let lines = (rows[0].line, rows[rows.len() - 1].line);
        Spot {
            path: self.path,
            side: self.side,
            lines,
            has_change: rows.iter().any(|row| row.is_change),
        }
    }

    fn row_of(&self, line: u32) -> Option<usize> {
        self.rows.binary_search_by_key(&line, |row| row.line).ok()
    }

    fn slice(&self, rows: Range<usize>) -> &str {
        let end = |rows: usize| rows.checked_sub(1).map_or(0, |last| self.rows[last].end);
        &self.text[end(rows.start)..end(rows.end)]
    }

    fn around(&self, rows: Range<usize>) -> String {
        text::digest(
            self.slice(
                rows.start.saturating_sub(SETTING_LINES)
                    ..self.rows.len().min(rows.end + SETTING_LINES),
            ),
            16,
        )
    }
}

/// The lines that a claim names in this diff, if it has them.
pub fn code_at(diff: &Diff, claim: &Claim) -> Option<String> {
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
