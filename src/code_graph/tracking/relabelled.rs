//! Finding a block whose first line has been edited, by the words of that line. A diff goes by whole
//! lines, so after a change of quotes or of a condition it can pair the block with its neighbour.

use std::collections::HashSet;
use std::ops::Range;

use super::{OutlinedText, holds};
use crate::diff::replacement_of;
use crate::text::sections::{Section, indentation};

impl OutlinedText<'_> {
    /// The lines that stand for `range` in its own block, if that has a new first line and `found` is
    /// outside it.
    pub(super) fn replacement_in_its_relabelled_block(
        &self,
        range: &Range<usize>,
        later: &Self,
        found: &Range<usize>,
    ) -> Option<Range<usize>> {
        let sections = self.sections_around(range.start).into_iter().rev();
        let (own, same) = sections.filter(|own| holds(&own.rows, range)).find_map(|own| {
            let same = self.under_its_new_label(&own, later)?;
            Some((own.rows, same.rows))
        })?;
        if holds(&same, found) {
            return None;
        }
        let within = range.start - own.start..range.end - own.start;
        let lines = replacement_of(&self.trimmed(&own), &later.trimmed(&same), &within);
        Some(same.start + lines.start..same.start + lines.end)
    }

    /// The one section of `later` with a new label that has the words of this one's, or else the words
    /// that tell this one from the other lines of its depth. `None` if the label is still there.
    fn under_its_new_label(&self, section: &Section, later: &Self) -> Option<Section> {
        let label = self.lines[section.label];
        if later.lines.iter().any(|line| line.trim() == label.trim()) {
            return None;
        }
        let is_a_sibling = |row: &usize| {
            *row != section.label && indentation(self.lines[*row]) == indentation(label)
        };
        let siblings: Vec<&str> =
            (0..self.lines.len()).filter(is_a_sibling).map(|row| self.lines[row]).collect();
        let has_its_words = |line: &str| words_of(line).eq(words_of(label));
        if siblings.iter().any(|line| has_its_words(line)) {
            return None;
        }
        let common: HashSet<&str> = siblings.iter().flat_map(|line| words_of(line)).collect();
        let telling: Vec<&str> = words_of(label).filter(|word| !common.contains(word)).collect();
        let has_its_telling_words = |line: &str| {
            !telling.is_empty()
                && telling.iter().all(|wanted| words_of(line).any(|word| word == *wanted))
        };
        later
            .only_new_section(self, has_its_words)
            .or_else(|| later.only_new_section(self, has_its_telling_words))
    }

    /// The one section whose label is wanted, and is no line of `earlier`.
    fn only_new_section(
        &self,
        earlier: &Self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Option<Section> {
        let all_rows = 0..self.lines.len();
        let old_lines: HashSet<&str> = earlier.lines.iter().map(|line| line.trim()).collect();
        let is_a_candidate = |row: &usize| {
            is_wanted(self.lines[*row]) && !old_lines.contains(self.lines[*row].trim())
        };
        let rows = all_rows.clone().filter(is_a_candidate);
        let mut sections = rows.filter_map(|row| self.section_labelled_at(row, &all_rows));
        sections.next().filter(|_| sections.next().is_none())
    }

    fn trimmed(&self, rows: &Range<usize>) -> Vec<&str> {
        self.lines[rows.clone()].iter().map(|line| line.trim()).collect()
    }
}

fn words_of(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
