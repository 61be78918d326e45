//! Knowing a finding again at another head: where its code is now, and whether that has changed.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::json;

use super::anchor::{HunkSide, LineIndex, MIN_EVIDENCE_CHARS, squeeze};
use super::blocks::SourceLines;
use super::same_code::{equals, holds};
use super::source::CommitContents;
use super::{anchor, neighbors, same_code};
use crate::deep_review::types::finding::{Finding, FindingClaim, Priority};
use crate::deep_review::types::trace::FindingTrace;
use crate::diff::{FileDiff, Side};
use crate::text;
use crate::text::code;
use crate::text::similarity::WordStems;

/// How many lines on each side of a finding are used to tell it from the same code elsewhere.
const SETTING_LINES: usize = 3;

/// How short a P0's code may be, and still be looked for in other files. Taking a look-alike for it
/// costs less than losing it.
const MIN_P0_CHARS: usize = 6;

const TWINS_KEPT: usize = 20;

/// The most copies that are looked at in one hunk, which bounds the time that a repetitive file
/// takes. It is more than the twins that are kept, so that the code of a finding with that many
/// counts as still there.
const COPIES_A_HUNK: usize = 2 * TWINS_KEPT;

/// The rows of one side of a hunk that hold a finding's code.
struct CodeOccurrence<'s> {
    hunk_side: &'s HunkSide<'s>,
    rows: Range<usize>,
}

impl FindingTrace {
    pub fn new(
        claim: &FindingClaim,
        lines: &LineIndex<'_>,
        head: &CommitContents,
        origin: String,
        head_sha: &str,
    ) -> Self {
        let code = anchor::code_at(lines.diff, claim).unwrap_or_default();
        let places = places(claim, &code, lines);
        let own = places.iter().find(|place| Some(place.line()) == claim.line);
        let copies = copies_of(claim, &code, lines);
        let is_another = |place: &&CodeOccurrence<'_>| own.is_none_or(|own| !own.overlaps(place));
        let twins: Vec<_> = copies.iter().filter(is_another).take(TWINS_KEPT).collect();
        let enclosure = own.and_then(|own| own.enclosure(head));
        let functions = twins.iter().map(|twin| twin.file_and_function(claim.path(), head));
        let twin_homes = if enclosure.is_some() { functions.collect() } else { Vec::new() };
        Self {
            filed_at: head_sha.into(),
            setting: own.map_or_else(|| file_setting(claim, lines), CodeOccurrence::setting),
            bearing: String::new(),
            twins: twins.iter().map(|twin| twin.setting()).collect(),
            is_on_a_deletion: claim.side == Side::Left
                && own.is_some_and(CodeOccurrence::has_a_change),
            is_on_context: own.is_some_and(|own| !own.has_a_change()),
            changed_code: if code.is_empty() { changed_code(claim, lines) } else { String::new() },
            signature: own.and_then(|_| signature_of(claim, head)),
            sections: own.and_then(|_| sections_of(claim, head)).unwrap_or_default(),
            neighbors: own.and_then(|_| neighbors::nearest(claim, lines.diff, head)),
            enclosure,
            twin_homes,
            merged: Vec::new(),
            same_cause_as: None,
            origin,
            code,
        }
    }

    /// Whether a place is in the function that had the finding's code. `path` is the finding's
    /// file.
    fn is_in_its_function(
        &self,
        place: &CodeOccurrence<'_>,
        path: &str,
        head: &CommitContents,
    ) -> bool {
        self.enclosure.is_some()
            && place.hunk_side.path == path
            && place.enclosure(head) == self.enclosure
    }

    /// Whether a place had the same code already when the finding was filed. Pasted functions have
    /// the same lines around their code, so those count only within the finding's own function.
    fn is_a_twin(&self, place: &CodeOccurrence<'_>, path: &str, head: &CommitContents) -> bool {
        let setting = place.setting();
        let is_in_its_function = self.is_in_its_function(place, path, head);
        if !is_in_its_function && setting != self.setting && self.twins.contains(&setting) {
            return true;
        }
        let file_and_function = place.file_and_function(path, head);
        self.twins.iter().zip(&self.twin_homes).any(|(twins_setting, twins_function)| {
            *twins_function == file_and_function
                && (!is_in_its_function || *twins_setting == setting && setting != self.setting)
        })
    }

    /// Whether the only place that is left of the finding's code could as well be a twin's.
    fn may_be_a_twin(&self, place: &CodeOccurrence<'_>, path: &str, head: &CommitContents) -> bool {
        match self.enclosure {
            Some(_) => {
                place.setting() != self.setting
                    && self.twin_homes.contains(&place.file_and_function(path, head))
            }
            // A review of crs 0.1.0 has no functions to tell the copies apart by.
            None => self.twins.contains(&place.setting()),
        }
    }

    fn is_another_steps_handler(&self, place: &CodeOccurrence<'_>, head: &CommitContents) -> bool {
        let source =
            head.text(place.hunk_side.path).filter(|_| place.hunk_side.side == Side::Right);
        let Some((then, source)) = self.neighbors.as_ref().zip(source) else { return false };
        let says_something_of_its_own =
            self.code.lines().last().is_some_and(|line| line.contains('('));
        !says_something_of_its_own
            && place.setting() != self.setting
            && neighbors::handles_another_step(then, place.line(), source)
    }

    /// Whether a duplicate with the title of `filed` was merged into the traced finding.
    pub fn has_merged_the_title_of(&self, filed: &Finding) -> bool {
        let title = format!("{}.", filed.claim.title.trim_end_matches('.'));
        self.merged.iter().any(|duplicate| duplicate.wording.starts_with(&title))
    }

    /// Whether `filed` was merged into the traced finding in an earlier round.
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
    let Finding { claim, trace, demoted, .. } = finding;
    if claim.line.is_none() && trace.code.is_empty() {
        return file_setting(claim, lines) == trace.setting
            || changed_code(claim, lines) == trace.changed_code
            || quote_is_still_there(claim, lines, head);
    }
    let path = claim.path().to_owned();
    let mut copies = copies_of(claim, &trace.code, lines);
    copies.retain(|place| !trace.is_on_a_deletion || place.has_a_change());
    // The code can have joined a twin in that one's function, so only a lower count shows a fix.
    let has_as_many_copies = !trace.twins.is_empty() && copies.len() > trace.twins.len();
    let remains = likeliest_places(claim, trace, copies, lines, head);
    let mut only = if let [only] = &remains[..] { Some(only) } else { None };
    if only.take_if(|only| trace.is_another_steps_handler(only, head)).is_some() {
        demoted.get_or_insert("Its error handler is below another step now".into());
        claim.fix = None;
    }
    if let Some(only) = only {
        if trace.may_be_a_twin(only, &path, head) {
            demoted.get_or_insert("Its code cannot be told from a copy beside it".into());
        }
        claim.path = Some(only.hunk_side.path.into());
    }
    claim.line = only.map(CodeOccurrence::line);
    claim.end_line = only.map(|place| place.hunk_side.rows[place.rows.end - 1].line);
    let is_verbatim = anchor::code_at(lines.diff, claim).as_ref() == Some(&trace.code);
    if let Some(fix) = &mut claim.fix {
        fix.exact &= is_verbatim;
    }
    !remains.is_empty()
        || has_as_many_copies
        || trace.twins.is_empty() && has_only_been_rearranged(claim, trace, lines)
        || trace.is_on_context && has_only_left_the_diff(claim, trace, lines, head)
}

/// The places that may be the finding's own: those with the same lines around them, or else any of
/// `copies`. A place in the finding's function is preferred to both, and a twin never counts.
fn likeliest_places<'s>(
    claim: &FindingClaim,
    trace: &FindingTrace,
    mut copies: Vec<CodeOccurrence<'s>>,
    lines: &'s LineIndex<'s>,
    head: &CommitContents,
) -> Vec<CodeOccurrence<'s>> {
    let is_no_twin = |place: &CodeOccurrence<'_>| !trace.is_a_twin(place, claim.path(), head);
    let is_in_its_function =
        |place: &CodeOccurrence<'_>| trace.is_in_its_function(place, claim.path(), head);
    copies.retain(is_no_twin);
    let mut remains = places(claim, &trace.code, lines);
    remains.retain(|place| place.setting() == trace.setting && is_no_twin(place));
    if remains.is_empty()
        || !remains.iter().any(is_in_its_function) && copies.iter().any(is_in_its_function)
    {
        remains = copies;
    }
    if remains.iter().any(is_in_its_function) {
        remains.retain(is_in_its_function);
    }
    // Deleted lines that have been put back are on the left side too.
    remains.retain(|place| !trace.is_on_a_deletion || place.has_a_change());
    remains
}

/// A fixed finding on today's lines, if its code is in the diff again: in its old surroundings, or
/// as a change in its old function. The same code anywhere else is another matter.
pub fn with_its_code_back(
    fixed: &Finding,
    lines: &LineIndex<'_>,
    head: &CommitContents,
) -> Option<Finding> {
    let Finding { claim, trace, .. } = fixed;
    let mut copies = copies_of(claim, &trace.code, lines);
    copies.retain(|place| {
        place.hunk_side.path == claim.path()
            && (trace.is_on_context || place.has_a_change())
            && (trace.enclosure.is_none() || trace.is_in_its_function(place, claim.path(), head))
            && !trace.is_a_twin(place, claim.path(), head)
    });
    let is_a_telling_change = |place: &&CodeOccurrence<'_>| {
        trace.enclosure.is_some()
            && squeeze(&trace.code).len() >= MIN_EVIDENCE_CHARS
            && place.has_a_change()
    };
    let mut finding = fixed.clone();
    if !copies.iter().any(|place| place.setting() == trace.setting) {
        finding.trace.setting = copies.iter().find(is_a_telling_change)?.setting();
        // What is around it now may have made the code right, so no comment goes out on it.
        finding.demoted = Some("It was fixed, and its code is back in other surroundings".into());
    }
    follow(&mut finding, lines, head).then_some(finding)
}

/// Whether the file at `path` adds the finding's lines in the same surroundings, or in a function
/// of the same name.
pub fn has_its_like(
    path: &str,
    Finding { claim, trace, .. }: &Finding,
    lines: &LineIndex<'_>,
    head: &CommitContents,
) -> bool {
    let there = FindingClaim { path: Some(path.into()), ..claim.clone() };
    let has_a_function = trace.enclosure.as_ref().is_some_and(|names| !names.is_empty());
    places(&there, &trace.code, lines).iter().filter(|place| place.has_a_change()).any(|place| {
        place.setting() == trace.setting
            || has_a_function && place.enclosure(head) == trace.enclosure
    })
}

/// Whether the function that had the finding's code is known, and no longer has it.
pub fn has_left_its_function(
    Finding { claim, trace, .. }: &Finding,
    lines: &LineIndex<'_>,
    head: &CommitContents,
) -> bool {
    let copies = copies_of(claim, &trace.code, lines);
    trace.enclosure.is_some()
        && !copies.is_empty()
        && !copies.iter().any(|place| trace.is_in_its_function(place, claim.path(), head))
}

/// Whether `place` is in a function that the finding's own, which is still there, does not call.
/// Code that has turned up there was then copied, and not extracted.
pub fn is_apart_from_its_function(
    place: &FindingClaim,
    finding: &Finding,
    head: &CommitContents,
) -> bool {
    let Some(own @ [_, ..]) = finding.trace.enclosure.as_deref() else { return false };
    let Some(source) = head.text(finding.claim.path()) else { return false };
    let other = enclosure_of(place, head).unwrap_or_default();
    other.first().is_some_and(|name| !SourceLines::of(source).uses_within(own, name))
        && still_has_its_function(finding, head)
}

/// Whether the finding's file is still there with the function that had its code. Code at the top
/// level has the file.
pub fn still_has_its_function(
    Finding { claim, trace, .. }: &Finding,
    head: &CommitContents,
) -> bool {
    let Some(source) = head.text(claim.path()) else { return false };
    let Some(enclosure @ [_, ..]) = trace.enclosure.as_deref() else { return true };
    let outline = SourceLines::of(source);
    let mut below_a_bracket = source.lines().zip(2..).filter(|(text, _)| text.contains(['(', ')']));
    below_a_bracket.any(|(_, line)| outline.enclosure_of(line) == enclosure)
}

/// What [`FindingTrace::enclosure`] is for a claim's lines today.
pub fn enclosure_of(claim: &FindingClaim, head: &CommitContents) -> Option<Vec<String>> {
    enclosure_at(claim.path(), claim.side, claim.line?, head)
}

/// What [`FindingTrace::signature`] is for a claim's lines today.
pub fn signature_of(claim: &FindingClaim, head: &CommitContents) -> Option<String> {
    let source = head.text(claim.path()).filter(|_| claim.side == Side::Right)?;
    SourceLines::of(source).signature_around(claim.line?)
}

/// What [`FindingTrace::sections`] is for a claim's lines today.
pub fn sections_of(claim: &FindingClaim, head: &CommitContents) -> Option<Vec<String>> {
    let source = head.text(claim.path()).filter(|_| claim.side == Side::Right)?;
    Some(SourceLines::of(source).sections_of(claim.path(), claim.line?))
}

/// Whether the claim is under another heading than the traced finding was, while the file still has
/// that one. The function has then not been edited: it has gained an overload.
pub fn is_in_an_overload(
    trace: &FindingTrace,
    claim: &FindingClaim,
    head: &CommitContents,
) -> bool {
    let (Some(then), Some([_, outer @ ..]), Some(source)) =
        (&trace.signature, trace.enclosure.as_deref(), head.text(claim.path()))
    else {
        return false;
    };
    enclosure_of(claim, head) == trace.enclosure
        && signature_of(claim, head).is_some_and(|now| now != *then)
        && SourceLines::of(source).defines(then, outer)
}

fn enclosure_at(path: &str, side: Side, line: u32, head: &CommitContents) -> Option<Vec<String>> {
    let source = head.text(path).filter(|_| side == Side::Right)?;
    Some(SourceLines::of(source).enclosure_of(line))
}

/// Whether each line of a grave finding's code is still in the diff, though no longer beside the
/// others. With no fix to say which of them is at fault, any may be.
fn has_only_been_rearranged(
    claim: &FindingClaim,
    trace: &FindingTrace,
    lines: &LineIndex<'_>,
) -> bool {
    let is_still_there = |line: &&str| {
        let mut hunk_sides = lines.hunk_sides_on(claim.side, None);
        hunk_sides.any(|hunk_side| {
            let mut rows = hunk_side.rows.iter();
            let may_be_it = |is_change| hunk_side.path == claim.path() || is_change;
            rows.any(|row| {
                may_be_it(row.is_change)
                    && (same_code::is_same_but_for_a_name(hunk_side.path, row.text, line)
                        || row.is_change
                            && same_code::lists_the_item(hunk_side.path, row.text, line))
            })
        })
    };
    let is_code = |line: &&str| !code::unformatted(claim.path(), line).is_empty();
    let quoted: Vec<&str> = trace.code.lines().filter(is_code).collect();
    claim.priority <= Priority::P1
        && claim.side == Side::Right
        && quoted.len() > 1
        && quoted.iter().all(is_still_there)
}

/// Whether the file is still changed and still has the finding's lines, which no hunk shows now.
fn has_only_left_the_diff(
    claim: &FindingClaim,
    trace: &FindingTrace,
    lines: &LineIndex<'_>,
    head: &CommitContents,
) -> bool {
    let code = squeeze(&trace.code);
    let mut hunk_sides = lines.hunk_sides_of(Some(claim.path()));
    changed_path(claim, lines).is_some()
        && !hunk_sides.any(|hunk_side| holds(&hunk_side.text, &code))
        && head.text(claim.path()).is_some_and(|file| holds(&squeeze(file), &code))
}

/// The places that have a finding's lines or, inside those, its quote or the lines that its fix
/// would replace. Code that could be just anywhere counts only in the finding's own file. In
/// another it counts only as a change, as after a move.
fn copies_of<'s>(
    claim: &FindingClaim,
    code: &str,
    lines: &'s LineIndex<'s>,
) -> Vec<CodeOccurrence<'s>> {
    let shortest = if claim.priority == Priority::P0 { MIN_P0_CHARS } else { MIN_EVIDENCE_CHARS };
    let is_telling = |code: &str| squeeze(code).len() >= shortest;
    let mut copies: Vec<CodeOccurrence<'s>> = Vec::new();
    if code.is_empty() {
        return copies;
    }
    let to_replace = lines_to_replace(claim, code);
    let parts = [claim.evidence.as_str(), &to_replace].into_iter().filter(|part| is_telling(part));
    let all_wanted: Vec<&str> = [code].into_iter().chain(parts).collect();
    let searches = [same_code::rows_with, same_code::rows_with_lines_between];
    for (search, wanted) in
        searches.iter().flat_map(|search| all_wanted.iter().map(move |wanted| (search, *wanted)))
    {
        let only_in = if is_telling(wanted) { None } else { Some(claim.path()) };
        for hunk_side in lines.hunk_sides_on(claim.side, only_in) {
            let known = copies.len();
            for rows in search(hunk_side, wanted).into_iter().take(COPIES_A_HUNK) {
                let place = CodeOccurrence { hunk_side, rows };
                let is_new = !copies[..known].iter().any(|copy| copy.overlaps(&place));
                if is_new && (hunk_side.path == claim.path() || place.has_a_change()) {
                    copies.push(place);
                }
            }
        }
    }
    copies
}

/// The lines of a finding's code that its proposed fix does not keep, which is where the defect is.
fn lines_to_replace(claim: &FindingClaim, code: &str) -> String {
    let Some(replacement) = claim.fix.as_ref().and_then(|fix| fix.replacement.as_ref()) else {
        return String::new();
    };
    let is_kept = |line: &str| replacement.lines().any(|new| new.trim() == line.trim());
    code.split_inclusive('\n').filter(|line| !is_kept(line)).collect()
}

/// Whether this side of this file's diff has the code anywhere. No code at all is never missing.
pub fn is_in(path: &str, Finding { claim, trace, .. }: &Finding, lines: &LineIndex<'_>) -> bool {
    let quote = squeeze(&trace.code);
    let mut hunk_sides = lines.hunk_sides_on(claim.side, Some(path));
    quote.is_empty() || hunk_sides.any(|hunk_side| holds(&hunk_side.text, &quote))
}

/// Whether the quote of a finding on no line is still there. The quote is all the code that it has.
fn quote_is_still_there(
    claim: &FindingClaim,
    lines: &LineIndex<'_>,
    head: &CommitContents,
) -> bool {
    let file = head.text(claim.path()).map(squeeze);
    let hunk_sides = || lines.hunk_sides_on(claim.side, Some(claim.path()));
    let texts = || file.iter().chain(hunk_sides().map(|hunk_side| &hunk_side.text));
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
    let length = on_lines.unwrap_or_else(|| code.lines().count());
    if length == 0 {
        return Vec::new();
    }
    let quote = squeeze(code);
    let hunk_sides = lines.hunk_sides_on(claim.side, Some(claim.path()));
    let windows = hunk_sides.flat_map(|hunk_side| {
        let starts = 0..(hunk_side.rows.len() + 1).saturating_sub(length);
        starts.map(move |start| CodeOccurrence { hunk_side, rows: start..start + length })
    });
    windows.filter(|place| equals(place.hunk_side.slice(place.rows.clone()), &quote)).collect()
}

impl CodeOccurrence<'_> {
    fn line(&self) -> u32 {
        self.hunk_side.rows[self.rows.start].line
    }

    fn enclosure(&self, head: &CommitContents) -> Option<Vec<String>> {
        enclosure_at(self.hunk_side.path, self.hunk_side.side, self.line(), head)
    }

    /// A digest of the place's function and file. `own_path` is left out, so that it may be
    /// renamed.
    fn file_and_function(&self, own_path: &str, head: &CommitContents) -> String {
        let path = Some(self.hunk_side.path).filter(|path| *path != own_path);
        text::digest(json!([path, self.enclosure(head)]).to_string(), 16)
    }

    fn has_a_change(&self) -> bool {
        self.hunk_side.rows[self.rows.clone()].iter().any(|row| row.is_change)
    }

    fn overlaps(&self, other: &CodeOccurrence<'_>) -> bool {
        std::ptr::addr_eq(self.hunk_side, other.hunk_side)
            && self.rows.start < other.rows.end
            && other.rows.start < self.rows.end
    }

    fn around(&self) -> Range<usize> {
        let end = self.hunk_side.rows.len().min(self.rows.end + SETTING_LINES);
        self.rows.start.saturating_sub(SETTING_LINES)..end
    }

    fn setting(&self) -> String {
        text::digest(self.hunk_side.slice(self.around()), 16)
    }
}

fn changed_code(claim: &FindingClaim, lines: &LineIndex<'_>) -> String {
    let changes = lines.hunk_sides_of(changed_path(claim, lines)).flat_map(|hunk_side| {
        let changed = hunk_side.rows.iter().filter(|row| row.is_change);
        changed.map(|row| (hunk_side.side, code::unformatted(hunk_side.path, row.text)))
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

/// The claim's path, or `None` for a finding outside the diff, which a change to any file may mend.
fn changed_path<'c>(claim: &'c FindingClaim, lines: &LineIndex<'_>) -> Option<&'c str> {
    Some(claim.path()).filter(|path| lines.diff.files.iter().any(|file| file.path == *path))
}
