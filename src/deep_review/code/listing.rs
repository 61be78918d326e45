//! Code as a model is shown it: every line with the number that a finding must give.

use std::fmt::Write;

use crate::diff::{FileDiff, FileStatus};
use crate::text;

const MAX_PIECE_CHANGES: usize = 1000;
const MAX_PIECE_BYTES: usize = 80_000;
const MAX_LINE_BYTES: usize = 20_000;

/// A file's diff, or as much of it as one reviewer should read at a time.
#[derive(Debug, Clone)]
pub struct FileListing<'a> {
    pub file: &'a FileDiff,
    pub text: String,
    pub changes: usize,
    /// Whether a changed line is too long to show whole.
    pub is_cut: bool,
}

pub fn pieces(file: &FileDiff) -> Vec<FileListing<'_>> {
    let begin = |note: &str| FileListing {
        file,
        text: format!("## {}{note}\n", describe(file)),
        changes: 0,
        is_cut: false,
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
    done.push(piece);
    done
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
