//! A group of a diff's lines as rows: of one cell in a unified diff, and of two in a split one.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::code::{changed_ranges, colours_of_both_sides, line_html};
use super::notes::NotesByLine;
use crate::diff::Side;
use crate::text;
use crate::web::preferences::DiffColumns;

/// What a line has past this many characters is left out, with a link to the whole file.
const MAX_LINE_CHARS: usize = 5000;

/// Consecutive lines of one hunk.
#[derive(Clone)]
pub struct LineGroup {
    pub path: Arc<str>,
    /// The key by which the hunk is marked as reviewed.
    pub key: Option<String>,
    pub lines: Vec<NumberedLine>,
}

/// One line of a diff. A changed line has a number on only one side.
#[derive(Clone)]
pub struct NumberedLine {
    old: Option<u32>,
    new: Option<u32>,
    text: Box<str>,
    /// Whether it is the last line of its file, and has no newline.
    is_unended: bool,
}

/// One line as the template draws it.
#[derive(Clone, Serialize)]
struct DrawnLine {
    marker: &'static str,
    old: Option<u32>,
    new: Option<u32>,
    html: String,
    /// The number of characters that are left out.
    omitted: usize,
    is_unended: bool,
}

impl NumberedLine {
    /// The lines of a `lines` block, whose first has the numbers `old` and `new`.
    pub fn all_in(text: &str, mut old: u32, mut new: u32) -> Vec<Self> {
        let take = |next: &mut u32| std::mem::replace(next, next.saturating_add(1));
        let mut lines: Vec<Self> = Vec::new();
        for line in text.split_terminator('\n') {
            let (marker, text) = line.split_at_checked(1).unwrap_or((" ", ""));
            if marker == "\\" {
                if let Some(last) = lines.last_mut() {
                    last.is_unended = true;
                }
                continue;
            }
            let old = (marker != "+").then(|| take(&mut old));
            let new = (marker != "-").then(|| take(&mut new));
            lines.push(Self { old, new, text: text.into(), is_unended: false });
        }
        lines
    }

    /// A change is some removed lines and the added ones after them. An unchanged line stands alone.
    pub fn is_in_one_change_with(&self, next: &Self) -> bool {
        matches!((self.marker(), next.marker()), ("-", "-" | "+") | ("+", "+"))
    }

    /// The removed and the added lines of a change.
    pub fn sides_of(change: &[Self]) -> (&[Self], &[Self]) {
        change.split_at(change.partition_point(|line| line.marker() == "-"))
    }

    fn marker(&self) -> &'static str {
        match (self.old, self.new) {
            (Some(_), None) => "-",
            (None, Some(_)) => "+",
            _ => " ",
        }
    }
}

impl LineGroup {
    pub fn of_context(path: &str, old: u32, new: u32, text: &str) -> Self {
        Self { path: path.into(), key: None, lines: NumberedLine::all_in(text, old, new) }
    }

    /// The group with its `rows`, each of which has `cells` and the `notes` under them.
    pub fn draw(&self, layout: DiffColumns, notes: &NotesByLine) -> Value {
        let lines = self.drawn_lines();
        let row = |cells: Vec<Option<DrawnLine>>| {
            let numbers = cells
                .iter()
                .flatten()
                .flat_map(|cell| [(Side::Left, cell.old), (Side::Right, cell.new)]);
            let notes_under =
                numbers.filter_map(|(side, line)| Some(notes.at(&self.path, Some((side, line?)))));
            json!({"notes": notes_under.flatten().collect::<Vec<_>>(), "cells": cells})
        };
        let cell = |index: Option<usize>| index.map(|index| lines[index].clone());
        let rows: Vec<Value> = match layout {
            DiffColumns::Unified => {
                (0..lines.len()).map(|index| row(vec![cell(Some(index))])).collect()
            }
            DiffColumns::Split => (self.side_by_side().into_iter())
                .map(|(left, right)| {
                    let left = cell(left).map(|line| DrawnLine { new: None, ..line });
                    let right = cell(right).map(|line| DrawnLine { old: None, ..line });
                    row(vec![left, right])
                })
                .collect(),
        };
        let mut group = self.described(rows.len());
        group["rows"] = rows.into();
        group
    }

    /// The group without its lines, which a page can fetch as `piece`.
    pub fn empty_box(&self, piece: usize, layout: DiffColumns) -> Value {
        let mut group = self.described(match layout {
            DiffColumns::Unified => self.lines.len(),
            DiffColumns::Split => self.side_by_side().len(),
        });
        group["piece"] = piece.into();
        group
    }

    /// What a page needs to know of a group to find a line, and to leave room for the rows.
    fn described(&self, row_count: usize) -> Value {
        let span = |number: fn(&NumberedLine) -> Option<u32>| {
            let mut numbers = self.lines.iter().filter_map(number);
            numbers.next().map(|first| [first, numbers.next_back().unwrap_or(first)])
        };
        json!({"path": self.path, "key": self.key, "row_count": row_count, "old": span(|line| line.old), "new": span(|line| line.new)})
    }

    /// The indexes of the left and the right line of each row.
    fn side_by_side(&self) -> Vec<(Option<usize>, Option<usize>)> {
        let mut rows = Vec::new();
        let mut start = 0;
        for run in self.lines.chunk_by(NumberedLine::is_in_one_change_with) {
            let (removed, added) = NumberedLine::sides_of(run);
            if run[0].marker() == " " {
                rows.push((Some(start), Some(start)));
            } else {
                rows.extend((0..removed.len().max(added.len())).map(|row| {
                    let left = (row < removed.len()).then_some(start + row);
                    let right = (row < added.len()).then_some(start + removed.len() + row);
                    (left, right)
                }));
            }
            start += run.len();
        }
        rows
    }

    fn drawn_lines(&self) -> Vec<DrawnLine> {
        // Carriage returns are shown only where some lines lack one, since that may be all that changed.
        let all_end_in_returns =
            self.lines.iter().all(|line| line.text.ends_with('\r') || line.is_unended);
        let mut shown: Vec<(&'static str, &str)> = Vec::new();
        for line in &self.lines {
            let whole = match line.text.strip_suffix('\r') {
                Some(without_return) if all_end_in_returns => without_return,
                _ => &line.text,
            };
            shown.push((line.marker(), text::first_chars(whole, MAX_LINE_CHARS)));
        }
        let with_changes = self.lines.iter().zip(&shown).zip(changed_ranges(&shown));
        let mut colours = colours_of_both_sides(&self.path, &shown).into_iter();
        let mut drawn = Vec::new();
        for ((line, &(marker, text)), changed) in with_changes {
            let colours = colours.next().unwrap_or_default();
            drawn.push(DrawnLine {
                marker,
                old: line.old,
                new: line.new,
                html: line_html(text, &colours, &changed),
                omitted: line.text[text.len()..].trim_end_matches('\r').chars().count(),
                is_unended: line.is_unended,
            });
        }
        drawn
    }
}
