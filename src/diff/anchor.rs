//! Places in a diff that can take a comment.

use serde::{Deserialize, Serialize};

use super::{Diff, FileDiff, Hunk, Line, Side};

/// A place that GitHub accepts a comment on. Only the diff that holds it can make one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    path: String,
    /// The lines that the comment is on. `None` for the whole file.
    span: Option<LineSpan>,
}

/// One line, or a range that ends at it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineSpan {
    pub end: LineRef,
    pub start: Option<LineRef>,
}

/// A line number on one side of a diff.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineRef {
    pub side: Side,
    pub line: u32,
}

/// The lines of a hunk that are on a span's sides, and the range of them that the span covers.
struct SpanInHunk<'a> {
    rows: Vec<Line<'a>>,
    range: std::ops::Range<usize>,
}

impl Anchor {
    /// Makes an anchor without checking it. The caller must have found `span` within one hunk of
    /// `file`.
    pub(super) fn on(file: &FileDiff, span: Option<LineSpan>) -> Self {
        Self { path: file.path.clone(), span }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn span(&self) -> Option<LineSpan> {
        self.span
    }
}

impl LineRef {
    /// The index of this line among `rows`.
    pub(super) fn row_in(self, rows: &[Line<'_>]) -> Option<usize> {
        rows.iter().position(|row| row.number(self.side) == Some(self.line))
    }
}

impl LineSpan {
    pub fn first(self) -> LineRef {
        self.start.unwrap_or(self.end)
    }

    pub fn is_all_on(self, side: Side) -> bool {
        self.first().side == side && self.end.side == side
    }

    /// The lines of a hunk that a span like this one can hold.
    pub(super) fn rows(self, hunk: &Hunk) -> Vec<Line<'_>> {
        hunk.lines()
            .filter(|line| line.number(self.first().side).or(line.number(self.end.side)).is_some())
            .collect()
    }
}

impl Diff {
    /// Makes an anchor at `span` of `path`. The error says why GitHub would refuse a comment there.
    pub(crate) fn anchor(&self, path: &str, span: Option<LineSpan>) -> Result<Anchor, String> {
        if self.files_at(path).all(|(_, file)| file.path != path) {
            return Err(format!("{path} is not among the changed files"));
        }
        let Some(mut span) = span else { return Ok(Anchor { path: path.into(), span: None }) };
        let is_one_line = self.locate(path, span)?.range.len() == 1;
        if is_one_line {
            span.start = None;
        }
        Ok(Anchor { path: path.into(), span: Some(span) })
    }

    /// Whether one hunk has all the lines of an anchor that was found in the whole file.
    pub(crate) fn shows(&self, anchor: &Anchor) -> bool {
        let Some(file) = self.file_of(anchor) else { return false };
        let Some(span) = anchor.span else { return true };
        let first = file.hunk_at(span.first().side, span.first().line);
        let last = file.hunk_at(span.end.side, span.end.line);
        first.zip(last).is_some_and(|(first, last)| std::ptr::eq(first, last))
    }

    /// The lines of an anchor of this diff, with their markers.
    pub(crate) fn code(&self, anchor: &Anchor) -> String {
        let Some(span) = anchor.span else { return String::new() };
        let Ok(SpanInHunk { rows, range }) = self.locate(&anchor.path, span) else {
            return String::new();
        };
        rows[range].iter().map(|line| line.raw).collect()
    }

    /// The lines of an anchor of this diff, without their markers.
    pub(crate) fn text(&self, anchor: &Anchor) -> String {
        self.code(anchor)
            .split_inclusive('\n')
            .map(|line| line.get(1..).unwrap_or_default())
            .collect()
    }

    fn locate(&self, path: &str, span: LineSpan) -> Result<SpanInHunk<'_>, String> {
        let hunk_at = |point: LineRef| {
            let mut files =
                self.files_at(path).map(|(_, file)| file).filter(|file| file.path == path);
            let outside = || {
                format!(
                    "Line {} of {path} is outside the diff, where GitHub takes no comment",
                    point.line
                )
            };
            files.find_map(|file| file.hunk_at(point.side, point.line)).ok_or_else(outside)
        };
        let hunk = hunk_at(span.end)?;
        if !std::ptr::eq(hunk_at(span.first())?, hunk) {
            return Err("GitHub takes no range that spans two hunks".into());
        }
        let rows = span.rows(hunk);
        match (span.first().row_in(&rows), span.end.row_in(&rows)) {
            (Some(first), Some(last)) if first <= last => {
                Ok(SpanInHunk { range: first..last + 1, rows })
            }
            _ => Err("The range ends before it starts".into()),
        }
    }
}
