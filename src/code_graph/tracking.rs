//! Where some lines of a file are after an edit, and whether the definition around them has changed.
//!
//! Ranges are of indices, counted from 0. Line ends count for nothing, since a checkout may have
//! others than its commit.

mod own_lines;
mod relabelled;
mod siblings;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::iter::successors;
use std::ops::Range;

use super::extract;
use super::language::SourceLanguage;
use super::outline::FileOutline;
use crate::diff::{follow_lines, hunks_between, replacement_of};
use crate::text::sections::{self, Section, indentation};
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
        text::from_lines(self.lines.get(range.clone()).unwrap_or_default())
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
        let track = |(range, followed): (&Range<usize>, Option<Range<usize>>)| {
            let tracked = match followed {
                Some(lines) => {
                    let is_certain = self.text_of(range) == later.text_of(&lines)
                        && self.keeps_what_it_is_in(range, later, &lines);
                    TrackedLines { is_certain, lines }
                }
                None => self.replacement_in(range, later),
            };
            let found = &tracked.lines;
            let elsewhere = self
                .place_by_its_own_lines(range, later, found)
                .or_else(|| self.replacement_in_its_relabelled_block(range, later, found))
                .or_else(|| self.rewrite_apart_from(range, later, found));
            match elsewhere {
                Some(lines) => TrackedLines { lines, is_certain: false },
                None => tracked,
            }
        };
        ranges.iter().zip(followed).map(track).collect()
    }

    pub fn track_one(&self, range: Range<usize>, later: &Self) -> TrackedLines {
        let unknown = TrackedLines { lines: 0..0, is_certain: false };
        self.track(&[range], later).pop().unwrap_or(unknown)
    }

    /// Compares only the definition or the section around the lines if it still has its name, since a
    /// diff of the whole file can pair it with a neighbour that looks like it.
    fn replacement_in(&self, range: &Range<usize>, later: &Self) -> TrackedLines {
        let namesakes = self.definitions_around(range).find_map(|index| {
            Some((self.lines_of(index)?, later.lines_of(self.namesake(index, later)?)?))
        });
        let is_same_definition =
            namesakes.clone().is_some_and(|(old, new)| self.lines[old] == later.lines[new]);
        let (mut old, mut new) = namesakes.unwrap_or((0..self.lines.len(), 0..later.lines.len()));
        let own_sections = self.sections_around(range.start);
        for section in own_sections.iter().filter(|section| holds(&section.rows, range)) {
            if let Some(same) = self.same_section(section, &old, later, &new) {
                old = section.rows.clone();
                new = same.rows;
            }
        }
        if let Some((own, same)) = self.same_record(range, &own_sections, &old, later, &new) {
            old = own;
            new = same;
        }
        let within_old = range.start - old.start..range.end - old.start;
        let found =
            replacement_of(&self.lines[old.clone()], &later.lines[new.clone()], &within_old);
        let found = new.start + found.start..new.start + found.end;
        let was_a_sibling = |section: &Section| {
            let before = later.same_section(section, &new, self, &old);
            before.is_some_and(|before| {
                before.rows.end <= range.start || range.end <= before.rows.start
            })
        };
        // The lines' own section is gone, and the diff has paired it with one that was there before.
        if !found.is_empty() && later.sections_around(found.start).iter().any(was_a_sibling) {
            return TrackedLines { lines: found.start..found.start, is_certain: false };
        }
        TrackedLines { lines: found, is_certain: is_same_definition }
    }

    /// The smallest section or paragraph around `range` that has lines which are in `old` once and
    /// in `new` of `later` once, and the one there that has them all. That finds a record whose
    /// name is not its label.
    fn same_record(
        &self,
        range: &Range<usize>,
        sections: &[Section],
        old: &Range<usize>,
        later: &Self,
        new: &Range<usize>,
    ) -> Option<(Range<usize>, Range<usize>)> {
        let once_before = self.rows_of_unique_lines(old);
        let once_after = later.rows_of_unique_lines(new);
        let row_after = |row: usize| {
            let line = self.lines[row].trim();
            once_after.get(line).copied().filter(|_| once_before.contains_key(line))
        };
        let paragraph = (self.paragraph_around(range.start), None);
        let depth_of =
            |version: &Self, section: &Section| indentation(version.lines[section.rows.start]);
        let blocks =
            sections.iter().map(|section| (section.rows.clone(), Some(depth_of(self, section))));
        let mut records: Vec<_> = blocks.chain([paragraph]).collect();
        records.retain(|(rows, _)| holds(rows, range) && holds(old, rows) && rows != old);
        records.sort_by_key(|(rows, _)| rows.len());
        records.into_iter().find_map(|(rows, depth)| {
            let landmarks: Vec<usize> = rows.clone().filter_map(row_after).collect();
            let first = *landmarks.first()?;
            let same = match depth {
                None => later.paragraph_around(first),
                Some(depth) => {
                    let mut around =
                        [first, first + 1].into_iter().flat_map(|row| later.sections_around(row));
                    around
                        .find(|section| {
                            depth_of(later, section) == depth && section.rows.contains(&first)
                        })?
                        .rows
                }
            };
            let is_whole = holds(new, &same) && landmarks.iter().all(|row| same.contains(row));
            // A paragraph that has been split may have its landmarks in one half, and the lines in
            // the other.
            let is_as_long = same.len() * 4 >= rows.len() * 3;
            // A line such as `return None` can be the only one of its kind in two unrelated functions.
            let lines_now = &later.lines[same.clone()];
            let shared = self.lines[rows.clone()].iter().filter(|line| lines_now.contains(line));
            let is_alike = 2 * shared.count() > rows.len();
            (is_whole && is_as_long && is_alike).then_some((rows, same))
        })
    }

    fn rows_of_unique_lines(&self, rows: &Range<usize>) -> HashMap<&'a str, usize> {
        sections::rows_of_unique_lines(rows.clone().map(|row| (row, self.lines[row])))
    }

    /// The lines around `row` up to the next blank one on each side.
    fn paragraph_around(&self, row: usize) -> Range<usize> {
        let (above, below) = self.lines.split_at(row.min(self.lines.len()));
        let has_text = |line: &&&str| !line.trim().is_empty();
        above.len() - above.iter().rev().take_while(has_text).count()
            ..above.len() + below.iter().take_while(has_text).count()
    }

    fn sections_around(&self, row: usize) -> Vec<Section> {
        sections::around(self.path, &self.lines, row)
    }

    /// The section of `other` with the label of `section`, if `own_rows` and `other_rows` each have that
    /// label once.
    fn same_section(
        &self,
        section: &Section,
        own_rows: &Range<usize>,
        other: &Self,
        other_rows: &Range<usize>,
    ) -> Option<Section> {
        let label = self.lines[section.label].trim();
        let only_row = |version: &Self, rows: &Range<usize>| {
            let mut labelled = rows.clone().filter(|row| version.lines[*row].trim() == label);
            labelled.next().filter(|_| labelled.next().is_none())
        };
        only_row(self, own_rows).filter(|_| holds(own_rows, &section.rows))?;
        other.section_labelled_at(only_row(other, other_rows)?, other_rows)
    }

    fn section_labelled_at(&self, row: usize, within: &Range<usize>) -> Option<Section> {
        // The first line below a label may be a lone brace, which is not yet inside.
        let mut below = (row + 1..within.end).take(3).flat_map(|row| self.sections_around(row));
        below.find(|found| found.label == row && holds(within, &found.rows))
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
        let last_with_text = inside.iter().rposition(|line| !line.trim().is_empty());
        let lines_below = last_with_text.map_or(0, |last| last + 1);
        first..end + lines_below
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

fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
