//! Where some lines of a file are after an edit, and whether the definition around them has changed.
//!
//! Ranges are of indices, counted from 0. Line ends count for nothing, since a checkout may have
//! others than its commit.

use std::cell::OnceCell;
use std::iter::successors;
use std::ops::Range;

use super::extract;
use super::language::SourceLanguage;
use super::outline::FileOutline;
use crate::diff::{follow_lines, hunks_between, replacement_of};
use crate::text::{self, code};

/// One version of a file. It is parsed only if a question needs that.
pub struct OutlinedText<'a> {
    path: &'a str,
    text: &'a str,
    lines: Vec<&'a str>,
    outline: OnceCell<Option<FileOutline>>,
}

/// What has become of some lines.
#[derive(Debug, Clone, PartialEq)]
pub struct TrackedLines {
    /// The same lines, or those that replaced them. Empty if they were only deleted.
    pub lines: Range<usize>,
    /// Whether these are the very same lines, with the same text, and not others like them.
    pub is_certain: bool,
}

impl<'a> OutlinedText<'a> {
    pub fn new(path: &'a str, text: &'a str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines().collect();
        Self { path, text, lines, outline: OnceCell::new() }
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// The lines in `range`, each ended by a newline.
    pub fn text_of(&self, range: &Range<usize>) -> String {
        self.lines
            .get(range.clone())
            .unwrap_or_default()
            .iter()
            .flat_map(|line| [*line, "\n"])
            .collect()
    }

    /// A digest of the lines in `range` and of the definition around them.
    pub fn digest_around(&self, range: &Range<usize>) -> String {
        text::digest(self.text_of(&self.surroundings(range)), 16)
    }

    /// The changes from the definition around `range` to that around `later_range` of `later`, as rows of a diff.
    pub fn changes_around(
        &self,
        range: &Range<usize>,
        later: &Self,
        later_range: &Range<usize>,
    ) -> String {
        let then = self.text_of(&self.surroundings(range));
        let now = later.text_of(&later.surroundings(later_range));
        hunks_between(&then, &now).into_iter().map(|hunk| hunk.text).collect()
    }

    /// Where each of `ranges` of this version is in `later`.
    pub fn track(&self, ranges: &[Range<usize>], later: &Self) -> Vec<TrackedLines> {
        let within = |range: &Range<usize>| {
            range.start.min(self.lines.len())..range.end.min(self.lines.len())
        };
        let ranges: Vec<Range<usize>> = ranges.iter().map(within).collect();
        if self.lines == later.lines {
            return ranges
                .into_iter()
                .map(|lines| TrackedLines { lines, is_certain: true })
                .collect();
        }
        let whole = |version: &Self| version.text_of(&(0..version.lines.len()));
        let followed = follow_lines(self.path, &whole(self), &whole(later), &ranges);
        let track = |(range, followed): (&Range<usize>, Option<Range<usize>>)| match followed {
            Some(lines) => {
                TrackedLines { is_certain: self.text_of(range) == later.text_of(&lines), lines }
            }
            None => self.replacement_in(range, later),
        };
        ranges.iter().zip(followed).map(track).collect()
    }

    pub fn track_one(&self, range: Range<usize>, later: &Self) -> TrackedLines {
        let unknown = TrackedLines { lines: 0..0, is_certain: false };
        self.track(&[range], later).pop().unwrap_or(unknown)
    }

    /// Compares only the definition around the lines if it still has its name, since a diff of
    /// the whole file can pair it with a neighbour that looks like it.
    fn replacement_in(&self, range: &Range<usize>, later: &Self) -> TrackedLines {
        let namesakes = self.definitions_around(range).find_map(|index| {
            Some((self.lines_of(index)?, later.lines_of(self.namesake(index, later)?)?))
        });
        let is_within_a_definition = namesakes.is_some();
        let (old, new) = namesakes.unwrap_or((0..self.lines.len(), 0..later.lines.len()));
        let old_lines = &self.lines[old.clone()];
        let new_lines = &later.lines[new.clone()];
        let found =
            replacement_of(old_lines, new_lines, &(range.start - old.start..range.end - old.start));
        TrackedLines {
            lines: new.start + found.start..new.start + found.end,
            is_certain: is_within_a_definition && old_lines == new_lines,
        }
    }

    /// The one definition of `other` that has the name of this one and, among overloads, its first line.
    fn namesake(&self, index: usize, other: &Self) -> Option<usize> {
        let name = self.qualified_name(index);
        let named = |version: &Self| -> Vec<usize> {
            let count = version.outline().map_or(0, |outline| outline.definitions.len());
            (0..count).filter(|candidate| version.qualified_name(*candidate) == name).collect()
        };
        let mut candidates = named(other);
        if candidates.len() > 1 || named(self).len() > 1 {
            candidates.retain(|candidate| other.first_line(*candidate) == self.first_line(index));
        }
        if let [only] = candidates[..] { Some(only) } else { None }
    }

    /// The owner and the name of a definition, and of each one that holds it.
    fn qualified_name(&self, index: usize) -> Vec<[&str; 2]> {
        let Some(outline) = self.outline() else { return Vec::new() };
        let definitions = self.outwards(Some(index)).map(|index| &outline.definitions[index]);
        definitions.map(|found| [outline.text(found.owner), outline.text(found.name)]).collect()
    }

    fn first_line(&self, index: usize) -> Option<&str> {
        Some(self.lines[self.lines_of(index)?].first()?.trim())
    }

    /// The innermost definition around `range` with the comments and attributes above it, or else
    /// the block that its indentation shows.
    fn surroundings(&self, range: &Range<usize>) -> Range<usize> {
        let definition = self.definitions_around(range).find_map(|index| self.lines_of(index));
        let block = definition.unwrap_or_else(|| self.indented_block(range));
        let belongs_to_it = |line: &&&str| line.trim_start().starts_with(['#', '@', '/', '*']);
        let above = self.lines.get(..block.start).unwrap_or_default();
        block.start - above.iter().rev().take_while(belongs_to_it).count()..block.end
    }

    fn indented_block(&self, range: &Range<usize>) -> Range<usize> {
        // A gap is surrounded by the lines on both sides of it.
        let margin = usize::from(range.is_empty());
        let end = (range.end + margin).min(self.lines.len());
        let start = range.start.saturating_sub(margin).min(end);
        let Some(mut depth) =
            self.lines[start..end].iter().filter_map(|line| indentation(line)).min()
        else {
            return start..end;
        };
        let mut first = start;
        for (index, line) in self.lines[..start].iter().enumerate().rev() {
            let heading =
                line.trim_start_matches(|c: char| c.is_whitespace() || "{}()".contains(c));
            if let Some(outer) =
                indentation(line).filter(|outer| *outer < depth && !heading.is_empty())
            {
                first = index;
                depth = outer;
                if !code::opens_control_flow(heading) {
                    break;
                }
            }
        }
        let is_inside = |line: &&&str| indentation(line).is_none_or(|inner| inner > depth);
        let below = &self.lines[end..];
        let inside = &below[..below.iter().take_while(is_inside).count()];
        first
            ..end
                + inside.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1)
    }

    /// The definitions that hold all of `range`, the innermost first.
    fn definitions_around(&self, range: &Range<usize>) -> impl Iterator<Item = usize> {
        // A gap is in a definition that has the lines on both sides of it.
        let (first, last) = if range.is_empty() {
            (range.start, range.start + 1)
        } else {
            (range.start + 1, range.end)
        };
        self.outwards(
            self.outline().and_then(|outline| outline.definition_at(first as u32, last as u32)),
        )
    }

    fn outwards(&self, innermost: Option<usize>) -> impl Iterator<Item = usize> {
        successors(innermost, |index| {
            self.outline()?.definitions[*index].parent.filter(|parent| parent < index)
        })
    }

    fn lines_of(&self, index: usize) -> Option<Range<usize>> {
        let lines = self.outline()?.definitions[index].lines;
        let range =
            (lines.first as usize).checked_sub(1)?..(lines.last as usize).min(self.lines.len());
        (!range.is_empty()).then_some(range)
    }

    fn outline(&self) -> Option<&FileOutline> {
        let parse = || extract::outline(SourceLanguage::of(self.path)?, self.text.as_bytes());
        self.outline.get_or_init(parse).as_ref()
    }
}

/// The width of a line's indentation. `None` for a blank line.
fn indentation(line: &str) -> Option<usize> {
    line.find(|c: char| !c.is_whitespace())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TWINS: &str = "def a(xs):\n    return xs[0]\n\n\ndef b(xs):\n    return xs[0]\n";

    /// The last line that stands for line `line` of `then`, and whether its surroundings changed.
    fn track(path: &str, then: &str, line: usize, now: &str) -> (usize, bool) {
        let range = line - 1..line;
        let then = OutlinedText::new(path, then);
        let now = OutlinedText::new(path, now);
        let tracked = then.track(std::slice::from_ref(&range), &now).remove(0);
        (tracked.lines.end, then.digest_around(&range) != now.digest_around(&tracked.lines))
    }

    #[test]
    fn a_change_counts_only_in_the_definition_of_the_line() {
        let first_mended = TWINS.replacen("xs[0]", "next(iter(xs))", 1);
        assert_eq!(track("a.py", TWINS, 2, &first_mended), (2, true));
        assert_eq!(track("a.py", TWINS, 6, &first_mended), (6, false));
        let guarded = TWINS.replacen("    return", "    assert xs\n    return", 1);
        assert_eq!(track("a.py", TWINS, 2, &guarded), (3, true));
        assert_eq!(track("a.py", TWINS, 6, &guarded), (7, false));
    }

    #[test]
    fn a_pasted_copy_does_not_take_the_line() {
        let pasted =
            format!("def c(xs):\n    return xs[0]\n\n\n{}", TWINS.replacen("xs[0]", "xs[-1]", 1));
        assert_eq!(track("a.py", TWINS, 2, &pasted), (6, true));
    }

    #[test]
    fn other_line_ends_are_no_change() {
        assert_eq!(track("a.py", TWINS, 2, &TWINS.replace('\n', "\r\n")), (2, false));
    }

    #[test]
    fn without_a_grammar_the_indentation_shows_the_definition() {
        let then = "class A {\n  fun a(x) {\n    if (x) {\n      pay(x)\n    }\n  }\n  fun b() {\n    rest()\n  }\n}\n";
        assert_eq!(track("a.kt", then, 4, &then.replace("rest()", "sleep()")), (4, false));
        assert_eq!(
            track("a.kt", then, 4, &then.replace("    if", "    check(x)\n    if")),
            (5, true)
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn tracked_lines_exist_and_certain_ones_are_the_same(
            then in "((def [ab]\\(\\):|class C:| {0,8}[xy] = [12]|# c|)\n){0,9}",
            now in "((def [ab]\\(\\):|class C:| {0,8}[xy] = [12]|# c|)\n){0,9}",
            start in 0..10usize,
            length in 0..3usize,
        ) {
            let then = OutlinedText::new("a.py", &then);
            let now = OutlinedText::new("a.py", &now);
            let range = start.min(then.line_count())..(start + length).min(then.line_count());
            let tracked = then.track(std::slice::from_ref(&range), &now).remove(0);
            prop_assert!(now.lines.get(tracked.lines.clone()).is_some());
            prop_assert!(!tracked.is_certain || then.text_of(&range) == now.text_of(&tracked.lines));
            prop_assert!(now.surroundings(&tracked.lines).end <= now.line_count());
        }
    }
}
