//! Where some lines of a file are after an edit, and whether the definition around them has changed.
//!
//! Ranges are of indices, counted from 0. Line ends count for nothing, since a checkout may have
//! others than its commit.

#[cfg(test)]
mod tests;

use std::cell::{LazyCell, OnceCell};
use std::iter::successors;
use std::ops::Range;

use super::extract;
use super::language::SourceLanguage;
use super::outline::FileOutline;
use crate::diff::{Counterpart, Counterparts, hunks_between};
use crate::text::blocks::{self, Block};
use crate::text::sections::{self, indentation};
use crate::text::{self, code};

/// One version of a file. It is parsed only if a question needs that.
pub struct OutlinedText<'a> {
    path: &'a str,
    text: &'a str,
    lines: Vec<&'a str>,
    outline: OnceCell<Option<FileOutline>>,
    statements: OnceCell<Vec<Block>>,
}

/// What has become of some lines.
#[derive(Debug, Clone, PartialEq)]
pub struct TrackedLines {
    /// The same lines, or those that replaced them. Empty if they were only deleted.
    pub lines: Range<usize>,
    /// Whether these are the very same lines, with the same text, and not others like them.
    pub is_certain: bool,
    /// Whether these may be other lines that only look like them, or like their replacement.
    pub is_in_doubt: bool,
}

impl<'a> OutlinedText<'a> {
    pub fn new(path: &'a str, text: &'a str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines().collect();
        Self { path, text, lines, outline: OnceCell::new(), statements: OnceCell::new() }
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// The lines in `range`, each ended by a newline.
    pub fn text_of(&self, range: &Range<usize>) -> String {
        text::from_lines(self.lines.get(range.clone()).unwrap_or_default())
    }

    /// Each place of `wanted` among these lines.
    pub fn places_of(&self, wanted: &[&str]) -> Vec<Range<usize>> {
        let runs = self.lines.windows(wanted.len().max(1)).enumerate();
        runs.filter(|(_, run)| *run == wanted)
            .map(|(start, _)| start..start + wanted.len())
            .collect()
    }

    pub fn has_the_lines_of(&self, other: &Self) -> bool {
        self.lines == other.lines
    }

    /// Whether a parser knows where the definitions of this text begin and end.
    pub fn is_parsed(&self) -> bool {
        self.outline().is_some()
    }

    /// The definition around `range`, and the lines up to the next blank one on each side of it.
    pub fn paragraph_around(&self, range: &Range<usize>) -> String {
        let Range { start, end } = self.surroundings(range);
        let has_text =
            |row: &usize| self.lines.get(*row).is_some_and(|line| !line.trim().is_empty());
        let above = (0..start).rev().take_while(has_text).count();
        self.text_of(&(start - above..end + (end..self.lines.len()).take_while(has_text).count()))
    }

    /// The end of each line in `range`, which nothing else here takes into account.
    pub fn line_ends(&self, range: &Range<usize>) -> Vec<&'a str> {
        let lines = self.text.split_inclusive('\n').skip(range.start).take(range.len());
        lines.map(|line| &line[line.trim_end_matches(['\r', '\n']).len()..]).collect()
    }

    /// A digest of the lines in `range` and of the definition around them.
    pub fn digest_around(&self, range: &Range<usize>) -> String {
        text::digest(self.text_of(&self.surroundings(range)), 16)
    }

    /// What [`Self::digest_around`] is for `later_range` of `later`, where `range` has been tracked
    /// to. It differs from that of `range` also if only a twin of its definition is left.
    pub fn later_digest(
        &self,
        range: &Range<usize>,
        later: &Self,
        later_range: &Range<usize>,
    ) -> String {
        let digest = later.digest_around(later_range);
        if digest == self.digest_around(range) && self.may_be_deleted(range, later, later_range) {
            return text::digest(format!("{digest} of a twin"), 16);
        }
        digest
    }

    /// Whether the lines are gone, or their definition was there twice under one name and is no longer.
    fn may_be_deleted(
        &self,
        range: &Range<usize>,
        later: &Self,
        later_range: &Range<usize>,
    ) -> bool {
        let was_a_repetition = |own: usize| {
            let is_a_copy = |version: &Self, index: usize| {
                let text = |version: &Self, index| {
                    version.lines_of(index).map(|rows| version.text_of(&rows))
                };
                version.qualified_name(index) == self.qualified_name(own)
                    && text(version, index) == text(self, own)
            };
            let copies = |version: &Self| {
                version.definitions().filter(|index| is_a_copy(version, *index)).count()
            };
            (1..copies(self)).contains(&copies(later))
        };
        later_range.is_empty() && !self.text_of(range).trim().is_empty()
            || self.lines != later.lines
                && self.definitions_around(range).next().is_some_and(was_a_repetition)
    }

    /// Whether the definition around `range` is that around `later_range` of `later`, apart from blank
    /// lines and spaces at the ends of lines.
    pub fn has_the_code_of(
        &self,
        range: &Range<usize>,
        later: &Self,
        later_range: &Range<usize>,
    ) -> bool {
        let code = |version: &Self, range| {
            let lines = version.lines.get(version.surroundings(range)).unwrap_or_default().iter();
            lines
                .map(|line| line.trim_end().to_owned())
                .filter(|line| !line.is_empty())
                .collect::<Vec<_>>()
        };
        code(self, range) == code(later, later_range)
            && !self.may_be_deleted(range, later, later_range)
    }

    /// Whether some line that each version has once has passed from one side of `range` to the other.
    pub fn has_changed_places(
        &self,
        range: &Range<usize>,
        later: &Self,
        later_range: &Range<usize>,
    ) -> bool {
        let [before, after] = [self, later].map(|version| {
            sections::rows_of_unique_lines(version.lines.iter().copied().enumerate())
        });
        before.iter().any(|(line, row)| {
            after
                .get(line)
                .is_some_and(|row_now| (*row < range.start) != (*row_now < later_range.start))
        })
    }

    /// The changes from the definition around `range` to that around `later_range` of `later`, as
    /// rows of a diff.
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
        let counterparts =
            LazyCell::new(|| Counterparts::new(self.path, self.lines.clone(), later.lines.clone()));
        let is_unchanged = self.has_the_lines_of(later);
        let track = |range: &Range<usize>| {
            let range = range.start.min(self.lines.len())..range.end.min(self.lines.len());
            if is_unchanged {
                return TrackedLines { lines: range, is_certain: true, is_in_doubt: false };
            }
            let Counterpart { lines, is_in_doubt, keeps_its_blocks } =
                counterparts.of(&range, self.same_definition(&range, later));
            let has_its_text = self.lines[range] == later.lines[lines.clone()];
            let is_certain = has_its_text && keeps_its_blocks && !is_in_doubt;
            TrackedLines { lines, is_certain, is_in_doubt }
        };
        ranges.iter().map(track).collect()
    }

    pub fn track_one(&self, range: Range<usize>, later: &Self) -> TrackedLines {
        let unknown = TrackedLines { lines: 0..0, is_certain: false, is_in_doubt: true };
        self.track(&[range], later).pop().unwrap_or(unknown)
    }

    /// The lines here and in `later` of the innermost definition around `range` that still has its name.
    fn same_definition(&self, range: &Range<usize>, later: &Self) -> Option<[Range<usize>; 2]> {
        self.definitions_around(range).find_map(|index| {
            Some([self.lines_of(index)?, later.lines_of(self.namesake(index, later)?)?])
        })
    }

    /// The one definition of `other` that has the name of this one and, among overloads, its first line.
    fn namesake(&self, index: usize, other: &Self) -> Option<usize> {
        let name = self.qualified_name(index);
        let named = |version: &Self| -> Vec<usize> {
            version
                .definitions()
                .filter(|candidate| version.qualified_name(*candidate) == name)
                .collect()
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

    /// The innermost definition around `range` with the comments and attributes above it. Where no
    /// parser finds one, it is the named block, the section, the statement or the paragraph.
    fn surroundings(&self, range: &Range<usize>) -> Range<usize> {
        let definition = self.definitions_around(range).find_map(|index| self.lines_of(index));
        let block = definition.unwrap_or_else(|| {
            sections::unindented_whole(self.path, &self.lines, self.named_block_around(range))
        });
        if block.is_empty() || block.start >= self.lines.len() {
            return block;
        }
        blocks::start_of_preamble(&self.lines, block.start)..block.end
    }

    /// The innermost statement around `range` that is no branch or loop, or else the outermost.
    fn named_block_around(&self, range: &Range<usize>) -> Range<usize> {
        // A gap is in a block that has the lines on both sides of it.
        let margin = usize::from(range.is_empty());
        let holds_it = |block: &&Block| {
            block.rows.len() > 1
                && block.rows.start + margin <= range.start
                && range.end + margin <= block.rows.end
        };
        let statements = self.statements.get_or_init(|| blocks::statements(&self.lines));
        let mut around = statements.iter().filter(holds_it);
        // Among braces, a label such as `public:` or the end of a here-document begins no definition.
        let has_braces = |block: &Block| {
            let depth = indentation(self.lines[block.heading]);
            let mut lines = self.lines[block.heading..block.rows.end].iter();
            lines.any(|line| indentation(line) == depth && line.trim_end().ends_with('{'))
        };
        let is_among_braces = around.clone().any(has_braces);
        let is_named = |block: &&Block| {
            let heading = self.lines[block.heading].trim_start_matches([' ', '\t', '}']);
            !code::opens_control_flow(heading) && (has_braces(block) || !is_among_braces)
        };
        let decorated = around.clone().find(|block| range.start < block.heading);
        let found = decorated.or(around.clone().rfind(is_named)).or(around.next());
        found.map_or(range.clone(), |block| block.rows.clone())
    }

    fn definitions(&self) -> Range<usize> {
        0..self.outline().map_or(0, |outline| outline.definitions.len())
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
