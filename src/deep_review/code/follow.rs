//! Knowing a finding again at another head: where its code is now, and whether that has changed.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::json;

use super::anchor::{HunkSide, LineIndex, MIN_EVIDENCE_CHARS, squeeze};
use super::same_code::{equals, holds};
use super::source::CommitContents;
use super::{anchor, same_code};
use crate::deep_review::types::finding::{Finding, FindingClaim};
use crate::deep_review::types::trace::FindingTrace;
use crate::diff::{FileDiff, Side};
use crate::text;
use crate::text::code;
use crate::text::similarity::WordStems;

/// Lines on each side of a finding that tell it from a twin.
const SETTING_LINES: usize = 3;

const TWINS_KEPT: usize = 20;

/// It bounds the time that a repetitive file takes. More than the twins that are kept, so that the
/// code of a finding with that many counts as still there.
const COPIES_A_HUNK: usize = 2 * TWINS_KEPT;

/// Rows of one sheet that hold a finding's code.
struct CodeOccurrence<'s> {
    sheet: &'s HunkSide<'s>,
    rows: Range<usize>,
}

impl FindingTrace {
    pub fn new(
        claim: &FindingClaim,
        lines: &LineIndex<'_>,
        origin: String,
        head_sha: &str,
    ) -> Self {
        let code = anchor::code_at(lines.diff, claim).unwrap_or_default();
        let places = places(claim, &code, lines);
        let own = places.iter().find(|place| Some(place.line()) == claim.line);
        let copies = copies_of(claim, &code, lines);
        let is_another = |place: &&CodeOccurrence<'_>| own.is_none_or(|own| !own.overlaps(place));
        let twins = copies.iter().filter(is_another).map(CodeOccurrence::setting);
        Self {
            filed_at: head_sha.into(),
            setting: own.map_or_else(|| file_setting(claim, lines), CodeOccurrence::setting),
            bearing: String::new(),
            twins: twins.take(TWINS_KEPT).collect(),
            is_on_a_deletion: claim.side == Side::Left
                && own.is_some_and(CodeOccurrence::has_a_change),
            changed_code: if code.is_empty() { changed_code(claim, lines) } else { String::new() },
            merged: Vec::new(),
            origin,
            code,
        }
    }

    /// Whether this finding was merged into the traced one in an earlier round.
    pub fn stands_for(&self, filed: &Finding) -> bool {
        let says_the_same = |wording: &str| {
            wording.is_empty() || WordStems::of(wording).says_the_same(&filed.claim.words())
        };
        let mut duplicates = self.merged.iter();
        duplicates.any(|duplicate| {
            duplicate.fingerprint == filed.fingerprint && says_the_same(&duplicate.wording)
        })
    }
}

/// Moves a finding of another head to where its code is now, and returns whether that code is still
/// in the diff, however it was moved, indented or commented. With several places it is on no line.
pub fn follow(finding: &mut Finding, lines: &LineIndex<'_>, head: &CommitContents) -> bool {
    let Finding { claim, trace, .. } = finding;
    if claim.line.is_none() && trace.code.is_empty() {
        return file_setting(claim, lines) == trace.setting
            || changed_code(claim, lines) == trace.changed_code
            || quote_stands(claim, lines, head);
    }
    let mut remains = places(claim, &trace.code, lines);
    let is_in_its_setting = |place: &CodeOccurrence<'_>| place.setting() == trace.setting;
    if remains.iter().any(is_in_its_setting) {
        remains.retain(is_in_its_setting);
    } else {
        remains = copies_of(claim, &trace.code, lines);
        remains.retain(|place| !trace.twins.contains(&place.setting()));
    }
    // Deleted lines that have been put back are on the left side too.
    remains.retain(|place| !trace.is_on_a_deletion || place.has_a_change());
    let only = if let [only] = &remains[..] { Some(only) } else { None };
    if let Some(only) = only {
        claim.path = Some(only.sheet.path.into());
    }
    claim.line = only.map(CodeOccurrence::line);
    claim.end_line = only.map(|place| place.sheet.rows[place.rows.end - 1].line);
    let is_verbatim = anchor::code_at(lines.diff, claim).as_ref() == Some(&trace.code);
    claim.fix.iter_mut().for_each(|fix| fix.exact &= is_verbatim);
    !remains.is_empty()
}

/// The places that have a finding's lines or, inside those, its quote. Code that could be just anywhere
/// counts only in the finding's own file. In another it counts only as a change, as after a move.
fn copies_of<'s>(
    claim: &FindingClaim,
    code: &str,
    lines: &'s LineIndex<'s>,
) -> Vec<CodeOccurrence<'s>> {
    let is_telling = |code: &str| squeeze(code).len() >= MIN_EVIDENCE_CHARS;
    let mut copies: Vec<CodeOccurrence<'s>> = Vec::new();
    if code.is_empty() {
        return copies;
    }
    let quote = is_telling(&claim.evidence).then_some(claim.evidence.as_str());
    for wanted in [code].into_iter().chain(quote) {
        let sheets = lines.sheets_of((!is_telling(wanted)).then_some(claim.path()));
        for sheet in sheets.filter(|sheet| sheet.side == claim.side) {
            let known = copies.len();
            for rows in same_code::rows_with(sheet, wanted).into_iter().take(COPIES_A_HUNK) {
                let place = CodeOccurrence { sheet, rows };
                let is_new = !copies[..known].iter().any(|copy| copy.overlaps(&place));
                if is_new && (sheet.path == claim.path() || place.has_a_change()) {
                    copies.push(place);
                }
            }
        }
    }
    copies
}

/// Whether this side of this file's diff has the code anywhere. No code at all is never missing.
pub fn is_in(path: &str, Finding { claim, trace, .. }: &Finding, lines: &LineIndex<'_>) -> bool {
    let quote = squeeze(&trace.code);
    let mut sheets = lines.sheets_of(Some(path)).filter(|sheet| sheet.side == claim.side);
    quote.is_empty() || sheets.any(|sheet| holds(&sheet.text, &quote))
}

/// The code of a finding on no line is what it quotes.
fn quote_stands(claim: &FindingClaim, lines: &LineIndex<'_>, head: &CommitContents) -> bool {
    let file = head.text(claim.path()).map(squeeze);
    let sheets = || lines.sheets_of(Some(claim.path())).filter(|sheet| sheet.side == claim.side);
    let texts = || file.iter().chain(sheets().map(|sheet| &sheet.text));
    let is_there = |quote: &String| texts().any(|text| holds(text, quote));
    anchor::spellings(&claim.evidence).iter().any(is_there)
        || !copies_of(claim, &claim.evidence, lines).is_empty()
}

fn places<'s>(
    claim: &FindingClaim,
    code: &str,
    lines: &'s LineIndex<'s>,
) -> Vec<CodeOccurrence<'s>> {
    let on_lines = claim.lines().map(|(first, last)| last.saturating_sub(first) as usize + 1);
    let (length, quote) = (on_lines.unwrap_or_else(|| code.lines().count()), squeeze(code));
    let sheets = lines.sheets_of(Some(claim.path())).filter(|sheet| sheet.side == claim.side);
    let windows = sheets.filter(|_| length > 0).flat_map(|sheet| {
        let starts = 0..(sheet.rows.len() + 1).saturating_sub(length);
        starts.map(move |start| CodeOccurrence { sheet, rows: start..start + length })
    });
    windows.filter(|place| equals(place.sheet.slice(place.rows.clone()), &quote)).collect()
}

impl CodeOccurrence<'_> {
    fn line(&self) -> u32 {
        self.sheet.rows[self.rows.start].line
    }

    fn has_a_change(&self) -> bool {
        self.sheet.rows[self.rows.clone()].iter().any(|row| row.is_change)
    }

    fn overlaps(&self, other: &CodeOccurrence<'_>) -> bool {
        std::ptr::addr_eq(self.sheet, other.sheet)
            && self.rows.start < other.rows.end
            && other.rows.start < self.rows.end
    }

    fn around(&self) -> Range<usize> {
        let end = self.sheet.rows.len().min(self.rows.end + SETTING_LINES);
        self.rows.start.saturating_sub(SETTING_LINES)..end
    }

    fn setting(&self) -> String {
        text::digest(self.sheet.slice(self.around()), 16)
    }
}

fn changed_code(claim: &FindingClaim, lines: &LineIndex<'_>) -> String {
    let changes = lines.sheets_of(changed_path(claim, lines)).flat_map(|sheet| {
        let changed = sheet.rows.iter().filter(|row| row.is_change);
        changed.map(|row| (sheet.side, code::unformatted(sheet.path, row.text)))
    });
    // A line that has only been indented or has gained a comment is on both sides, and cancels out.
    let mut balance: BTreeMap<String, i64> = BTreeMap::new();
    for (side, line) in changes.filter(|(_, line)| !line.is_empty()) {
        *balance.entry(line).or_default() += if side == Side::Right { 1 } else { -1 };
    }
    balance.retain(|_, count| *count != 0);
    text::digest(json!(balance).to_string(), 16)
}

fn file_setting(claim: &FindingClaim, lines: &LineIndex<'_>) -> String {
    let path = changed_path(claim, lines);
    let files = lines.diff.files.iter().filter(|file| path.is_none_or(|path| file.path == path));
    let hunks = files.flat_map(FileDiff::hunks).map(|hunk| squeeze(&hunk.text));
    text::digest(hunks.collect::<String>(), 16)
}

/// `None` for a finding outside the diff, which a change to any file may mend.
fn changed_path<'c>(claim: &'c FindingClaim, lines: &LineIndex<'_>) -> Option<&'c str> {
    Some(claim.path()).filter(|path| lines.diff.files.iter().any(|file| file.path == *path))
}
