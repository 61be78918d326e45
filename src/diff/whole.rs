//! A diff together with the whole text of its files.

use super::compare::replacements;
use super::{CONTEXT_LINES, Content, Diff, FileDiff, FileStatus, Hunk, Line, Side};

impl FileDiff {
    /// The whole file on one side, where the diff alone holds it.
    pub(crate) fn whole_text(&self, side: Side) -> Option<String> {
        self.is_whole()
            .then(|| self.hunks().iter().flat_map(|hunk| hunk.side_lines(side)).collect())
    }

    pub(crate) fn is_whole(&self) -> bool {
        matches!(self.status, FileStatus::Added | FileStatus::Deleted)
            && matches!(self.content, Content::Text(_))
    }

    /// This file's changes in one hunk that has every line of the file, given its text on one side.
    /// `None` if that text is not this diff's.
    pub(crate) fn with_whole_context(&self, side: Side, text: &str) -> Option<Self> {
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let as_context = |lines: &[&str]| -> String {
            lines
                .iter()
                .map(|line| format!(" {}\n", line.strip_suffix('\n').unwrap_or(line)))
                .collect()
        };
        let mut whole = String::new();
        let mut done = 0;
        for hunk in self.hunks() {
            let start = hunk.lines_before(side);
            if !hunk.stands_in(&lines, side) {
                return None;
            }
            whole += &as_context(lines.get(done..start)?);
            whole += &hunk.text;
            done = start + hunk.span(side).len();
        }
        whole += &as_context(lines.get(done..)?);
        let count = |markers: [char; 2]| {
            whole.lines().filter(|line| line.starts_with(markers)).count() as u32
        };
        let old_len = count([' ', '-']);
        let new_len = count([' ', '+']);
        let hunk = Hunk {
            old_start: old_len.min(1),
            old_len,
            new_start: new_len.min(1),
            new_len,
            context: String::new(),
            text: whole,
        };
        Some(Self { content: Content::Text(vec![hunk]), ..self.clone() })
    }

    /// Whether this diff and `other` are known to change the same text.
    pub(crate) fn has_the_base_of(&self, other: &Self) -> bool {
        self.base_blob().is_some() && self.base_blob() == other.base_blob()
    }

    /// The file before the change, given its text after. `None` if that text is not this diff's.
    pub(crate) fn base_text(&self, head: &str) -> Option<String> {
        let Content::Text(hunks) = &self.content else { return None };
        let head: Vec<&str> = head.split_inclusive('\n').collect();
        let mut base = String::new();
        let mut done = 0;
        for hunk in hunks {
            let start = hunk.lines_before(Side::Right);
            if !hunk.stands_in(&head, Side::Right) {
                return None;
            }
            base.extend(head.get(done..start)?.iter().copied());
            base.extend(hunk.side_lines(Side::Left));
            done = start + hunk.span(Side::Right).len();
        }
        Some(base + &head.get(done..)?.concat())
    }

    /// The number in the old file of an unchanged line of the new one.
    pub(crate) fn old_number(&self, new: u32) -> Option<u32> {
        if let Some(hunk) = self.hunk_at(Side::Right, new) {
            return hunk.lines().find(|line| line.new == Some(new))?.old;
        }
        let above =
            self.hunks().iter().filter(|hunk| hunk.lines_before(Side::Right) < new as usize);
        let shift: i64 = above.map(|hunk| i64::from(hunk.old_len) - i64::from(hunk.new_len)).sum();
        u32::try_from(i64::from(new) + shift).ok()
    }
}

impl Hunk {
    /// Each numbered line with its text as the file has it: no marker, and perhaps no newline.
    pub(super) fn file_lines(&self) -> Vec<(Line<'_>, &str)> {
        let mut lines: Vec<(Line<'_>, &str)> = Vec::new();
        for line in self.lines() {
            let is_newline_note = line.old.is_none() && line.new.is_none();
            if is_newline_note && let Some((_, text)) = lines.last_mut() {
                *text = text.strip_suffix('\n').unwrap_or(text);
            } else {
                lines.push((line, line.text()));
            }
        }
        lines
    }

    /// The number of the file's lines above this hunk on `side`. An empty side is numbered by the
    /// line before it.
    pub(super) fn lines_before(&self, side: Side) -> usize {
        let span = self.span(side);
        span.start.saturating_sub(u32::from(!span.is_empty())) as usize
    }

    /// Whether `file` has this side's lines at their numbers.
    pub(super) fn stands_in(&self, file: &[&str], side: Side) -> bool {
        let lines = self.side_lines(side);
        file.get(self.lines_before(side)..).is_some_and(|rest| rest.starts_with(&lines))
    }

    /// Whether the old file ended with this hunk, and `file` goes on.
    pub(super) fn ends_file_before(&self, file: &[&str]) -> bool {
        let context_after =
            self.file_lines().iter().rev().take_while(|(line, _)| !line.is_change()).count();
        context_after < CONTEXT_LINES
            && file.len() > self.lines_before(Side::Left) + self.span(Side::Left).len()
    }

    fn side_lines(&self, side: Side) -> Vec<&str> {
        self.file_lines()
            .into_iter()
            .filter(|(line, _)| line.number(side).is_some())
            .map(|(_, text)| text)
            .collect()
    }

    /// This hunk with the same lines and numbers, but with pairs that differ only in white space as
    /// context.
    fn ignoring_whitespace(&self) -> Option<Self> {
        let old = self.side_lines(Side::Left);
        let new = self.side_lines(Side::Right);
        let without_whitespace = |lines: &[&str]| {
            lines
                .iter()
                .map(|line| line.split_whitespace().collect::<String>() + "\n")
                .collect::<String>()
        };
        let replacements = replacements(&without_whitespace(&old), &without_whitespace(&new));
        let mut text = String::new();
        let mut push = |marker: char, lines: &[&str]| {
            for line in lines {
                text += &format!("{marker}{}\n", line.strip_suffix('\n').unwrap_or(line));
            }
        };
        let mut done = 0;
        for replacement in &replacements {
            let removed = replacement.before.start as usize..replacement.before.end as usize;
            let added = replacement.after.start as usize..replacement.after.end as usize;
            push(' ', &new[done..added.start]);
            done = added.end;
            push('-', &old[removed]);
            push('+', &new[added]);
        }
        push(' ', &new[done..]);
        (!replacements.is_empty()).then(|| Self { text, ..self.clone() })
    }
}

impl Diff {
    /// This diff without the changes that are only of white space. Every line keeps its numbers.
    pub(crate) fn ignoring_whitespace(&self) -> Self {
        let mut diff = self.clone();
        for file in &mut diff.files {
            if let Content::Text(hunks) = &mut file.content {
                *hunks = hunks.iter().filter_map(Hunk::ignoring_whitespace).collect();
            }
        }
        diff
    }
}

#[cfg(test)]
mod tests {
    use crate::diff::compare::hunks_between;

    #[test]
    fn white_space_becomes_context_and_numbers_stay() {
        let hunk =
            hunks_between("if a:\nb\nc\nold\nd\n", "if a:\n  b\n  c\n  new\nd\nend").remove(0);
        assert_eq!(
            hunk.ignoring_whitespace().unwrap().to_string(),
            "@@ -1,5 +1,6 @@\n if a:\n   b\n   c\n-old\n+  new\n d\n+end\n"
        );
        assert_eq!(hunks_between("a b\n", "a\tb\r\n")[0].ignoring_whitespace(), None);
    }
}
