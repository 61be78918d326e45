//! Finding the code that a diff deletes in one place and adds in another.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::Diff;

/// The least that counts as moved. Less is as likely to be written twice by chance.
const MIN_LINES: usize = 3;
const MIN_LETTERS: usize = 20;

/// The most lines that an edit inside moved code may take out, or put in.
const MAX_EDIT_LINES: usize = 3;

/// The most deleted lines with one text that are tried, which bounds the time of a repetitive diff.
const MAX_CANDIDATES: usize = 16;

/// Consecutive lines that were moved with no change but to their indentation. An edit inside moved
/// code lies between two of these.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct MovedLines {
    /// The file that the lines are deleted from, by its path in the diff.
    from_path: String,
    /// The first of the lines on the `LEFT` side of that file.
    from_line: u32,
    /// The file that they are added to.
    to_path: String,
    /// The first of the lines on the `RIGHT` side of that file.
    to_line: u32,
    /// The number of lines.
    count: usize,
}

/// A deleted or an added line.
struct ChangedLine<'a> {
    path: &'a str,
    number: u32,
    /// The index of the run of changed lines that it is in, counted through the whole diff.
    run: usize,
    indent: isize,
    text: &'a str,
}

struct MoveFinder<'a> {
    deleted: Vec<ChangedLine<'a>>,
    added: Vec<ChangedLine<'a>>,
    is_taken: Vec<bool>,
}

/// The indexes of a deleted line, and of the added line that it has become.
type LinePair = (usize, usize);

impl Diff {
    pub(crate) fn moved_lines(&self) -> Vec<MovedLines> {
        let mut finder = MoveFinder::new(self);
        let mut by_text: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, line) in
            finder.deleted.iter().enumerate().filter(|(_, line)| line.letters() > 0)
        {
            by_text.entry(line.text).or_default().push(index);
        }
        let mut moves = Vec::new();
        let mut next = 0;
        while let Some(line) = finder.added.get(next) {
            let candidates = by_text.get(line.text).into_iter().flatten().take(MAX_CANDIDATES);
            let blocks = candidates.map(|deleted| finder.block_from((*deleted, next)));
            let longest = blocks.filter(|pairs| finder.is_long_enough(pairs)).max_by_key(Vec::len);
            let pairs = longest.unwrap_or_default();
            pairs.iter().for_each(|(deleted, _)| finder.is_taken[*deleted] = true);
            moves.extend(finder.unedited_parts(&pairs));
            next = pairs.last().map_or(next, |(_, added)| *added) + 1;
        }
        moves
    }
}

impl<'a> MoveFinder<'a> {
    fn new(diff: &'a Diff) -> Self {
        let mut deleted = Vec::new();
        let mut added = Vec::new();
        let mut run = 0;
        for file in &diff.files {
            for hunk in file.hunks() {
                run += 1;
                for line in hunk.lines() {
                    let text = line.text().trim_start();
                    let indent = (line.text().len() - text.len()).cast_signed();
                    let changed =
                        |number| ChangedLine { path: &file.path, number, run, indent, text };
                    match (line.old, line.new) {
                        (Some(number), None) => deleted.push(changed(number)),
                        (None, Some(number)) => added.push(changed(number)),
                        (Some(_), Some(_)) => run += 1,
                        (None, None) => {}
                    }
                }
            }
        }
        Self { is_taken: vec![false; deleted.len()], deleted, added }
    }

    /// The pairs of equal lines from `first` on, past small edits, within the two runs that it is in.
    fn block_from(&self, first: LinePair) -> Vec<LinePair> {
        let origin = &self.deleted[first.0];
        let destination = &self.added[first.1];
        let is_pair = |(deleted, added): &LinePair| {
            let Some((old, new)) = self.deleted.get(*deleted).zip(self.added.get(*added)) else {
                return false;
            };
            // In some languages, indenting a line more than its neighbours changes the program.
            let is_shifted_alike = new.indent - old.indent == destination.indent - origin.indent;
            (old.run, new.run) == (origin.run, destination.run)
                && !self.is_taken[*deleted]
                && old.text == new.text
                && (is_shifted_alike || old.text.is_empty())
        };
        // Lines that are deleted and added in one place were only indented.
        if origin.run == destination.run || !is_pair(&first) {
            return Vec::new();
        }
        let following = |(deleted, added): &LinePair| {
            let skips = (0..=MAX_EDIT_LINES)
                .flat_map(|old| (0..=MAX_EDIT_LINES).map(move |new| (old, new)));
            let pairs = skips.map(|(old, new)| (deleted + 1 + old, added + 1 + new));
            pairs.filter(is_pair).min_by_key(|(deleted, added)| deleted + added)
        };
        std::iter::successors(Some(first), following).collect()
    }

    fn is_long_enough(&self, pairs: &[LinePair]) -> bool {
        let letters = || pairs.iter().map(|(deleted, _)| self.deleted[*deleted].letters());
        letters().filter(|letters| *letters > 0).count() >= MIN_LINES
            && letters().sum::<usize>() >= MIN_LETTERS
    }

    fn unedited_parts(&self, pairs: &[LinePair]) -> Vec<MovedLines> {
        let parts = pairs.chunk_by(|one, next| *next == (one.0 + 1, one.1 + 1));
        let moved = |part: &[LinePair]| {
            let old = &self.deleted[part[0].0];
            let new = &self.added[part[0].1];
            MovedLines {
                from_path: old.path.into(),
                from_line: old.number,
                to_path: new.path.into(),
                to_line: new.number,
                count: part.len(),
            }
        };
        parts.map(moved).collect()
    }
}

impl ChangedLine<'_> {
    fn letters(&self) -> usize {
        self.text.chars().filter(|c| c.is_alphanumeric()).count()
    }
}

#[cfg(test)]
mod tests {
    use super::super::compare::hunks_between;
    use super::super::{Content, FileDiff, FileStatus};
    use super::*;

    const FUNCTION: &str = "def total(items):\n    sum = 0\n    for item in items:\n        sum += item.price\n    return sum\n";

    /// The moves, as the first old line, the first new line and the count, when `a.py` loses
    /// `FUNCTION` and `b.py` gains `added`.
    fn moves(added: &str) -> Vec<(u32, u32, usize)> {
        let file = |path: &str, old, new| {
            FileDiff::new(path.into(), FileStatus::Modified, Content::Text(hunks_between(old, new)))
        };
        let diff = Diff::new(vec![file("a.py", FUNCTION, ""), file("b.py", "", added)], None);
        diff.moved_lines()
            .iter()
            .map(|moved| (moved.from_line, moved.to_line, moved.count))
            .collect()
    }

    #[test]
    fn an_edit_inside_moved_code_is_left_out_of_the_move() {
        assert_eq!(moves(&format!("import x\n{FUNCTION}")), [(1, 2, 5)]);
        assert_eq!(moves(&FUNCTION.replace("+=", "-=")), [(1, 1, 3), (5, 5, 1)]);
        assert_eq!(moves(&FUNCTION.replace("    return", "        return")), [(1, 1, 4)]);
    }

    #[test]
    fn code_may_be_indented_as_a_whole_and_is_moved_only_once() {
        let indented: String = FUNCTION.lines().map(|line| format!("    {line}\n")).collect();
        assert_eq!(moves(&indented), [(1, 1, 5)]);
        assert_eq!(moves(&FUNCTION.repeat(2)), [(1, 1, 5)]);
        assert_eq!(moves("    sum = 0\n    for item in items:\n"), []);
    }
}
