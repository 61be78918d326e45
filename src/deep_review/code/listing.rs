//! Code as a model is shown it: every line with the number that a finding must give.

use std::fmt::Write;
use std::ops::RangeInclusive;

use super::blocks::SourceLines;
use crate::diff::{FileDiff, FileStatus, Hunk, Line, Side};
use crate::text;

const MAX_PIECE_CHANGES: usize = 1000;
const MAX_PIECE_BYTES: usize = 80_000;
const MAX_LINE_BYTES: usize = 20_000;

/// The lines on each side of a place that are shown even if no definition holds them.
const LINES_AROUND: u32 = 10;

/// A file's diff, or as much of it as one reviewer should read at a time.
#[derive(Debug, Clone)]
pub struct FileListing<'a> {
    pub file: &'a FileDiff,
    pub text: String,
    pub changes: usize,
    /// Whether a changed line is too long to show whole.
    pub is_cut: bool,
    /// Whether this is the only piece of its file.
    pub is_whole: bool,
}

pub fn pieces(file: &FileDiff) -> Vec<FileListing<'_>> {
    let begin = |note: &str| FileListing {
        file,
        text: format!("## {}{note}\n", describe(file)),
        changes: 0,
        is_cut: false,
        is_whole: false,
    };
    let mut done = Vec::new();
    let mut piece = begin("");
    for hunk in file.hunks() {
        piece.text += &format!("@@ {}\n", text::excerpt(&hunk.context, 200));
        for line in hunk.lines() {
            let is_full = line.is_change() && piece.changes == MAX_PIECE_CHANGES
                || piece.text.len() > MAX_PIECE_BYTES;
            if is_full {
                done.push(std::mem::replace(&mut piece, begin(", continued")));
            }
            let whole = line.raw.trim_end_matches('\n');
            let shown = text::first_bytes(whole, MAX_LINE_BYTES);
            let number = line.new.or(line.old).map(|number| number.to_string()).unwrap_or_default();
            writeln!(piece.text, "{number} {shown}").ok();
            piece.changes += usize::from(line.is_change());
            piece.is_cut |= shown.len() < whole.len() && line.is_change();
        }
    }
    piece.is_whole = done.is_empty();
    done.push(piece);
    done
}

/// A file's diff inside the whole of `source`, its text at the head.
pub fn in_whole_file(file: &FileDiff, source: &str) -> String {
    in_ranges(file, source, vec![0..=u32::MAX])
}

/// A file's diff, with the definitions that its changes are in.
pub fn in_definitions(file: &FileDiff, source: &str) -> String {
    let source_lines = SourceLines::of(source);
    let mut ranges = Vec::new();
    for hunk in file.hunks() {
        let first = first_new_line(hunk);
        ranges.push(first..=first.saturating_add(hunk.new_len));
        let mut covered_to = 0;
        for (position, _) in positioned(hunk).filter(|(_, line)| line.is_change()) {
            if position > covered_to {
                let definition = source_lines.definition_around(position);
                covered_to = definition.as_ref().map_or(position, |lines| *lines.end());
                ranges.extend([lines_around(position, position)].into_iter().chain(definition));
            }
        }
    }
    in_ranges(file, source, ranges)
}

/// The part of a file's diff that has the definitions around some spans, each of which is a side with
/// its first and last line.
pub fn around(file: &FileDiff, source: &str, spans: &[(Side, u32, u32)]) -> String {
    let source_lines = SourceLines::of(source);
    let position_of = |side: Side, number: u32| {
        let mut lines = file.hunks().iter().flat_map(positioned);
        let in_the_diff = lines.find(|(_, line)| line.number(side) == Some(number));
        in_the_diff.map_or(number, |(position, _)| position)
    };
    let mut ranges = Vec::new();
    for &(side, first, last) in spans {
        let first = position_of(side, first);
        ranges.push(lines_around(first, position_of(side, last)));
        ranges.extend(source_lines.definition_around(first));
    }
    in_ranges(file, source, ranges)
}

pub fn lines_around(first: u32, last: u32) -> RangeInclusive<u32> {
    first.saturating_sub(LINES_AROUND)..=last.saturating_add(LINES_AROUND)
}

/// Lists the lines of the new file that are in `ranges`, each once, with the removed lines among them.
fn in_ranges(file: &FileDiff, source: &str, mut ranges: Vec<RangeInclusive<u32>>) -> String {
    ranges.sort_by_key(|range| std::cmp::Reverse(*range.start()));
    let mut listing = format!("## {}\n", describe(file));
    let mut has_skipped = false;
    let mut add = |position: u32, number: Option<u32>, marker: &str, text: &str| {
        while ranges.pop_if(|range| *range.end() < position).is_some() {}
        if ranges.last().is_none_or(|range| *range.start() > position) {
            has_skipped = true;
            return;
        }
        if std::mem::take(&mut has_skipped) {
            listing += "@@\n";
        }
        let number = number.map(|number| number.to_string()).unwrap_or_default();
        writeln!(listing, "{number} {marker}{}", text::first_bytes(text, MAX_LINE_BYTES)).ok();
    };
    let mut unchanged = (1..).zip(source.lines()).peekable();
    for hunk in file.hunks() {
        let first = first_new_line(hunk);
        while let Some((number, text)) = unchanged.next_if(|(number, _)| *number < first) {
            add(number, Some(number), " ", text);
        }
        for (position, line) in positioned(hunk) {
            add(position, line.new.or(line.old), "", line.raw.trim_end_matches('\n'));
        }
        while unchanged
            .next_if(|(number, _)| *number < first.saturating_add(hunk.new_len))
            .is_some()
        {}
    }
    for (number, text) in unchanged {
        add(number, Some(number), " ", text);
    }
    if has_skipped { listing + "@@\n" } else { listing }
}

/// Each line of a hunk with its number in the new file. A removed line has that of the next.
pub fn positioned(hunk: &Hunk) -> impl Iterator<Item = (u32, Line<'_>)> {
    hunk.lines().scan(first_new_line(hunk), |next, line| {
        let position = *next;
        *next = next.saturating_add(line.new.is_some().into());
        Some((position, line))
    })
}

/// The first line of the new file that is in the hunk or after it.
fn first_new_line(hunk: &Hunk) -> u32 {
    hunk.new_start.saturating_add((hunk.new_len == 0).into())
}

/// As many of these files' diffs as fit, each whole.
pub fn diff_within<'a>(files: impl IntoIterator<Item = &'a FileDiff>, max_bytes: usize) -> String {
    fill(files.into_iter().flat_map(pieces).map(|piece| piece.text), max_bytes).concat()
}

/// Takes each text that there is still room for.
pub fn fill(texts: impl IntoIterator<Item = String>, mut room: usize) -> Vec<String> {
    let mut taken = Vec::new();
    for text in texts {
        if text.len() <= room {
            room -= text.len();
            taken.push(text);
        }
    }
    taken
}

/// Lines `first..=last` of a file, under its name.
pub fn numbered(heading: &str, source: &str, first: u32, last: u32) -> String {
    let lines = (1..)
        .zip(source.lines())
        .skip_while(|(number, _)| *number < first)
        .take_while(|(number, _)| *number <= last);
    let lines = lines.map(|(number, line)| format!("{number} {line}\n"));
    std::iter::once(format!("## {}\n", text::one_line(heading))).chain(lines).collect()
}

pub fn whole(path: &str, source: &str) -> String {
    numbered(path, source, 1, u32::MAX)
}

/// The file's path, and what happened to the file.
pub fn describe(file: &FileDiff) -> String {
    let from = text::one_line(file.old_path.as_deref().unwrap_or_default());
    let status = match file.status {
        FileStatus::Added => "new, ".into(),
        FileStatus::Deleted => "deleted, ".into(),
        FileStatus::Modified => String::new(),
        FileStatus::Renamed => format!("renamed from {from}, "),
        FileStatus::Copied => format!("copied from {from}, "),
    };
    let mode =
        file.new_mode.as_ref().filter(|mode| *mode != "100644" && file.old_mode != file.new_mode);
    let mode = mode.map(|mode| format!("mode {mode}, ")).unwrap_or_default();
    format!(
        "{} ({status}{mode}+{} -{})",
        text::one_line(&file.path),
        file.additions(),
        file.deletions()
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::diff::Diff;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_wider_listing_has_every_change_and_no_line_twice(edits in prop::collection::vec(0..40_u8, 1..120)) {
            let mut base = String::new();
            let mut head = String::new();
            for (number, edit) in edits.iter().enumerate() {
                let line = if number % 30 == 0 { format!("def f{number}():\n") } else { format!("    x{number}\n") };
                base += if *edit == 0 { "" } else { &line };
                head += if *edit == 1 { "" } else { &line };
            }
            let patch = diffy::create_patch(&base, &head).to_string();
            let hunks = patch.split_once("@@").map_or(String::new(), |(_, hunks)| format!("@@{hunks}"));
            let diff = Diff::parse(format!("diff --git a/f b/f\n--- a/f\n+++ b/f\n{hunks}").as_bytes());
            let file = &diff.files[0];
            let rows = |listing: &str| -> Vec<String> {
                listing.lines().filter(|row| !row.starts_with(['#', '@'])).map(Into::into).collect()
            };
            let whole = rows(&in_whole_file(file, &head));
            prop_assert_eq!(whole.len(), head.lines().count() + file.deletions());
            let wider = rows(&in_definitions(file, &head));
            let mut rest = whole.iter();
            prop_assert!(wider.iter().all(|row| rest.any(|known| known == row)));
            prop_assert!(rows(&pieces(file)[0].text).iter().all(|row| wider.contains(row)));
        }
    }
}
