//! Knowing a finding again at another head: where its code is now, and whether that has changed.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::anchor::{self, LineIndex, Row, Sheet, squeeze};
use super::finding::{Claim, Finding};
use super::source::Source;
use crate::config::review::Category;
use crate::diff::FileDiff;
use crate::text::{self, secrets};

/// Lines on each side of a finding that tell it from a twin, and in which a guard can mend it.
const SETTING_LINES: usize = 3;

const COMMENT_MARKS: [&str; 5] = ["#", "//", "/*", "* ", "-- "];

/// Two lines that share only these have nothing to do with each other.
const KEYWORDS: &str = "if else for in while return let mut var const def fn func function pub self \
    this new not and or is as await true false True False None nil null";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// The head at which a reviewer last filed it.
    pub filed_at: String,
    /// The path in its fingerprint, which a rename leaves alone.
    pub origin: String,
    /// Its anchored lines.
    pub code: String,
    /// A digest of those with the lines around them, or of the whole file's changes.
    pub setting: String,
    /// A digest of the part of the setting that shares a name with its code.
    pub bearing: String,
    /// What must be known of its duplicates, which are not kept from one round to the next.
    pub merged: Vec<Merged>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Merged {
    pub fingerprint: String,
    pub category: Category,
}

/// Rows of one sheet that hold a finding's code.
struct Place<'s> {
    sheet: &'s Sheet<'s>,
    rows: Range<usize>,
}

impl Trace {
    pub fn new(claim: &Claim, lines: &LineIndex<'_>, origin: String, head_sha: &str) -> Self {
        let code = anchor::code_at(lines.diff, claim).unwrap_or_default();
        let places = places(claim, &code, lines);
        let own = places.iter().find(|place| Some(place.line()) == claim.line);
        Self {
            filed_at: head_sha.into(),
            setting: own.map_or_else(|| file_setting(claim, lines), Place::setting),
            bearing: own.map_or_else(|| quote_bearing(claim, lines), |_| bearing(&places)),
            merged: Vec::new(),
            origin,
            code,
        }
    }

    pub fn absorb(&mut self, duplicates: impl IntoIterator<Item = Merged>) {
        for duplicate in duplicates {
            if !self.merged.contains(&duplicate) {
                self.merged.push(duplicate);
            }
        }
    }

    pub fn stands_for(&self, fingerprint: &str) -> bool {
        self.merged.iter().any(|duplicate| duplicate.fingerprint == fingerprint)
    }
}

/// Moves a finding of another head to where its code is now, and returns whether that code and what
/// bears on it are as they were. A place that is gone or ambiguous leaves it on no line.
pub fn follow(finding: &mut Finding, lines: &LineIndex<'_>, head: &Source) -> bool {
    let Finding { claim, trace, .. } = finding;
    if claim.line.is_none() && trace.code.is_empty() {
        return file_setting(claim, lines) == trace.setting || quote_stands(finding, lines, head);
    }
    let mut places = places(claim, &trace.code, lines);
    // Equal text alone may be a twin of the code, so only what is around it earns it the line.
    let is_in_its_setting = |place: &Place<'_>| place.setting() == trace.setting;
    if places.iter().any(is_in_its_setting) || bearing(&places) != trace.bearing {
        places.retain(is_in_its_setting);
    }
    let only = if let [only] = &places[..] { Some(only) } else { None };
    claim.line = only.map(Place::line);
    claim.end_line = only.map(|place| place.sheet.rows[place.rows.end - 1].line);
    let is_verbatim = anchor::code_at(lines.diff, claim).as_ref() == Some(&trace.code);
    claim.fix.iter_mut().for_each(|fix| fix.exact &= is_verbatim);
    !places.is_empty()
}

/// Whether this side of this file's diff has the code anywhere. No code at all is never missing.
pub fn is_in(path: &str, Finding { claim, trace, .. }: &Finding, lines: &LineIndex<'_>) -> bool {
    let quote = squeeze(&trace.code);
    let mut sheets = lines.sheets_of(Some(path)).filter(|sheet| sheet.side == claim.side);
    quote.is_empty() || sheets.any(|sheet| holds(&sheet.text, &quote))
}

/// The code of a finding on no line is what it quotes.
fn quote_stands(finding: &Finding, lines: &LineIndex<'_>, head: &Source) -> bool {
    let claim = &finding.claim;
    let file = head.text(claim.path()).map(squeeze);
    let sheets = || lines.sheets_of(Some(claim.path())).map(|sheet| &sheet.text);
    let is_there = |quote: &String| file.iter().chain(sheets()).any(|text| holds(text, quote));
    // The mask has taken names out of the quote, so its bearing cannot be worked out again.
    let is_masked = claim.evidence.contains(secrets::MASK);
    anchor::spellings(&claim.evidence).iter().any(is_there)
        && (is_masked || quote_bearing(claim, lines) == finding.trace.bearing)
}

fn places<'s>(claim: &Claim, code: &str, lines: &'s LineIndex<'s>) -> Vec<Place<'s>> {
    let on_lines = claim.lines().map(|(first, last)| last.saturating_sub(first) as usize + 1);
    let (length, quote) = (on_lines.unwrap_or_else(|| code.lines().count()), squeeze(code));
    let sheets = lines.sheets_of(Some(claim.path())).filter(|sheet| sheet.side == claim.side);
    let windows = sheets.filter(|_| length > 0).flat_map(|sheet| {
        let starts = 0..(sheet.rows.len() + 1).saturating_sub(length);
        starts.map(move |start| Place { sheet, rows: start..start + length })
    });
    windows.filter(|place| equals(place.sheet.slice(place.rows.clone()), &quote)).collect()
}

impl Place<'_> {
    fn line(&self) -> u32 {
        self.sheet.rows[self.rows.start].line
    }

    fn around(&self) -> Range<usize> {
        let end = self.sheet.rows.len().min(self.rows.end + SETTING_LINES);
        self.rows.start.saturating_sub(SETTING_LINES)..end
    }

    fn setting(&self) -> String {
        text::digest(self.sheet.slice(self.around()), 16)
    }

    fn bearing(&self) -> [String; 2] {
        let own = self.sheet.rows[self.rows.clone()].iter().flat_map(|row| names(row.text));
        let sharing = sharing(&own.collect(), self.sheet.rows[self.around()].iter());
        [self.sheet.slice(self.rows.clone()).into(), sharing]
    }
}

/// Of all twins together, so that the one that is left is not taken for one that was mended.
fn bearing(places: &[Place<'_>]) -> String {
    text::digest(json!(places.iter().map(Place::bearing).collect::<Vec<_>>()).to_string(), 16)
}

fn quote_bearing(claim: &Claim, lines: &LineIndex<'_>) -> String {
    let rows = lines.sheets_of(changed_path(claim, lines)).flat_map(|sheet| &sheet.rows);
    text::digest(sharing(&names(&claim.evidence).collect(), rows.filter(|row| row.is_change)), 16)
}

fn file_setting(claim: &Claim, lines: &LineIndex<'_>) -> String {
    let path = changed_path(claim, lines);
    let files = lines.diff.files.iter().filter(|file| path.is_none_or(|path| file.path == path));
    let hunks = files.flat_map(FileDiff::hunks).map(|hunk| squeeze(&hunk.text));
    text::digest(hunks.collect::<String>(), 16)
}

/// `None` for a finding outside the diff, which a change to any file may mend.
fn changed_path<'c>(claim: &'c Claim, lines: &LineIndex<'_>) -> Option<&'c str> {
    Some(claim.path()).filter(|path| lines.diff.files.iter().any(|file| file.path == *path))
}

/// The code of those rows that use one of these names.
fn sharing<'r>(wanted: &HashSet<&str>, rows: impl Iterator<Item = &'r Row<'r>>) -> String {
    let is_code =
        |line: &&str| !COMMENT_MARKS.iter().any(|mark| line.trim_start().starts_with(mark));
    let lines = rows.map(|row| row.text).filter(is_code);
    lines.filter(|line| names(line).any(|name| wanted.contains(name))).map(squeeze).collect()
}

fn names(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| {
        word.starts_with(|c: char| !c.is_numeric()) && !KEYWORDS.split(' ').any(|key| key == *word)
    })
}

/// What a CI job remembers has its secrets masked, so a mask in the quote stands for any text.
fn holds(text: &str, quote: &str) -> bool {
    quote.split(secrets::MASK).try_fold(text, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

fn equals(text: &str, quote: &str) -> bool {
    match quote.split_once(secrets::MASK).zip(quote.rsplit_once(secrets::MASK)) {
        Some(((start, _), (_, end))) => {
            text.starts_with(start) && text.ends_with(end) && holds(text, quote)
        }
        None => text == quote,
    }
}
