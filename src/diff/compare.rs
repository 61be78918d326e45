//! The differences between two texts, in a time that grows with their length however they differ.

use std::ops::Range;

use imara_diff::{Algorithm, InternedInput};

use super::{CONTEXT_LINES, Content, FileDiff, FileStatus, Hunk};
use crate::text;

/// The lines of the old text that go, and those of the new one that come in their place.
pub(super) type LineReplacement = imara_diff::Hunk;

/// The replacements that turn `old` into `new`. This uses git's own algorithm, which gives up on
/// the shortest answer where finding it would take too long.
pub(super) fn replacements(old: &str, new: &str) -> Vec<LineReplacement> {
    let input = InternedInput::new(old, new);
    let mut diff = imara_diff::Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    diff.hunks().collect()
}

/// Each run of lines of `old` that goes, with the run of `new` that comes in its place.
pub(crate) fn changed_ranges(old: &[&str], new: &[&str]) -> Vec<(Range<usize>, Range<usize>)> {
    let changes = replacements(&text::from_lines(old), &text::from_lines(new));
    changes.iter().map(|change| (indices(&change.before), indices(&change.after))).collect()
}

fn indices(lines: &Range<u32>) -> Range<usize> {
    lines.start as usize..lines.end as usize
}

/// The hunks that turn one text into another.
pub(crate) fn hunks_between(old: &str, new: &str) -> Vec<Hunk> {
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
    let share_a_hunk = |first: &LineReplacement, second: &LineReplacement| {
        (second.before.start - first.before.end) as usize <= 2 * CONTEXT_LINES
    };
    let replacements = replacements(old, new);
    replacements.chunk_by(share_a_hunk).map(|run| hunk_of(run, &old_lines, &new_lines)).collect()
}

impl FileDiff {
    /// The diff that adds a file with this text.
    pub(super) fn adding(path: &str, text: &str) -> Self {
        Self::new(path.into(), FileStatus::Added, Content::Text(hunks_between("", text)))
    }
}

/// Every line of two short texts, after the marker that a diff gives it and with no line end.
pub(crate) fn marked_lines(old: &str, new: &str) -> Vec<String> {
    let old_lines: Vec<&str> = old.lines().collect();
    let new_lines: Vec<&str> = new.lines().collect();
    let mut marked = String::new();
    let mut done = 0;
    let mut add = |marker: char, lines: &[&str]| {
        marked.extend(lines.iter().map(|line| format!("{marker}{line}\n")))
    };
    for (removed, added) in changed_ranges(&old_lines, &new_lines) {
        add(' ', &old_lines[done..removed.start]);
        done = removed.end;
        add('-', &old_lines[removed]);
        add('+', &new_lines[added]);
    }
    add(' ', &old_lines[done..]);
    marked.lines().map(Into::into).collect()
}

/// The hunk that shows the replacements of `run`, which must not be empty.
fn hunk_of(run: &[LineReplacement], old: &[&str], new: &[&str]) -> Hunk {
    let context_above = CONTEXT_LINES.min(run[0].before.start as usize);
    let old_start = run[0].before.start as usize - context_above;
    let new_start = run[0].after.start as usize - context_above;
    let mut text = String::new();
    let mut old_done = old_start;
    let mut new_done = new_start;
    for replacement in run {
        let removed = indices(&replacement.before);
        let added = indices(&replacement.after);
        push_lines(&mut text, ' ', &old[old_done..removed.start]);
        old_done = removed.end;
        new_done = added.end;
        push_lines(&mut text, '-', &old[removed]);
        push_lines(&mut text, '+', &new[added]);
    }
    let context_below = CONTEXT_LINES.min(old.len() - old_done);
    push_lines(&mut text, ' ', &old[old_done..old_done + context_below]);
    let old_len = (old_done + context_below - old_start) as u32;
    let new_len = (new_done + context_below - new_start) as u32;
    // An empty side is numbered by the line before it.
    Hunk {
        old_start: old_start as u32 + u32::from(old_len > 0),
        old_len,
        new_start: new_start as u32 + u32::from(new_len > 0),
        new_len,
        context: String::new(),
        text,
    }
}

fn push_lines(text: &mut String, marker: char, lines: &[&str]) {
    for line in lines {
        text.push(marker);
        text.push_str(line);
        if !line.ends_with('\n') {
            text.push_str("\n\\ No newline at end of file\n");
        }
    }
}
