//! A diff cut into the pieces that a page draws: files' and hunks' headings, and groups of lines.
//!
//! The daemon ends a block at each thread. A split diff must set a change's removed lines beside its
//! added ones, so the lines are joined again here, and cut only between changes.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::notes::{DiffNote, NotesByLine};
pub use super::rows::LineGroup;
use super::rows::NumberedLine;
use crate::services::pulls::read_version::ReadVersion;
use crate::services::views::blocks::DiffBlock;
use crate::web::preferences::DiffColumns;

/// The most lines in a group. The browser lays a group out whole when it comes near the screen.
const GROUP_LINES: usize = 100;

/// The diff of one page, of which the first screen has been sent.
pub struct StreamedDiff {
    /// The daemon's view, and the cursor of what follows the first screen.
    pub view: String,
    pub next: Option<usize>,
    pub diff_id: String,
    /// The version of the whole pull request that it belongs to.
    pub read: ReadVersion,
    /// The cohorts that the files are grouped by, or null.
    pub cohorts: Value,
    /// The file that the first screen ends in.
    pub last_path: Option<Arc<str>>,
    pub layout: DiffColumns,
    pub rest: OnceCell<RestOfDiff>,
}

/// What follows the first screen.
pub struct RestOfDiff {
    pub pieces: Vec<DiffPiece>,
    pub threads: Vec<DiffNote>,
}

#[derive(Clone)]
pub enum DiffPiece {
    /// A file's heading, with the daemon's `file` block.
    File {
        path: Arc<str>,
        block: Value,
    },
    Hunk {
        path: Arc<str>,
        header: String,
        key: Option<String>,
    },
    Lines(LineGroup),
}

/// Cuts consecutive blocks into pieces. `path` is the file that they begin in, if they begin inside one.
pub fn cut(blocks: Vec<DiffBlock>, path: Option<Arc<str>>, layout: DiffColumns) -> Vec<DiffPiece> {
    let mut pieces = Vec::new();
    let mut hunk = LineGroup { path: path.unwrap_or_default(), key: None, lines: Vec::new() };
    for block in blocks {
        match block {
            DiffBlock::File { ref file, .. } => {
                end_hunk(&mut hunk, layout, &mut pieces);
                hunk.path = file.path.as_str().into();
                pieces.push(DiffPiece::File { path: Arc::clone(&hunk.path), block: json!(block) });
            }
            DiffBlock::Lines { key, header, old, new, text } => {
                if let Some(header) = header {
                    end_hunk(&mut hunk, layout, &mut pieces);
                    pieces.push(DiffPiece::Hunk {
                        path: Arc::clone(&hunk.path),
                        header,
                        key: key.clone(),
                    });
                }
                hunk.key = key;
                hunk.lines.extend(NumberedLine::all_in(&text, old, new));
            }
            DiffBlock::Thread(_) => {}
        }
    }
    end_hunk(&mut hunk, layout, &mut pieces);
    pieces
}

pub fn last_path(pieces: &[DiffPiece]) -> Option<Arc<str>> {
    pieces.last().map(|piece| Arc::clone(piece.path()))
}

/// The pieces from `start` on that hold about `lines` lines.
pub fn filling(pieces: &[DiffPiece], start: usize, lines: usize) -> Range<usize> {
    let start = start.min(pieces.len());
    let mut filled = 0;
    let count = pieces[start..].iter().take_while(|piece| {
        let has_room = filled < lines;
        filled += if let DiffPiece::Lines(group) = piece { group.lines.len() } else { 2 };
        has_room
    });
    start..start + count.count()
}

/// The pieces by file, with all their lines and notes.
pub fn draw(pieces: &[DiffPiece], layout: DiffColumns, notes: &NotesByLine) -> Vec<Value> {
    by_file(pieces, notes, |_, group| group.draw(layout, notes))
}

/// The pieces by file, with an empty box for each group. `start` is the index of the first piece.
pub fn outline(pieces: &[DiffPiece], start: usize, layout: DiffColumns) -> Vec<Value> {
    by_file(pieces, &NotesByLine::default(), |index, group| group.empty_box(start + index, layout))
}

/// A section for each file, which has a null `file` if the file began before these pieces.
fn by_file(
    pieces: &[DiffPiece],
    notes: &NotesByLine,
    draw: impl Fn(usize, &LineGroup) -> Value,
) -> Vec<Value> {
    let numbered: Vec<(usize, &DiffPiece)> = pieces.iter().enumerate().collect();
    let files = numbered.chunk_by(|_, (_, next)| !matches!(next, DiffPiece::File { .. }));
    let section = |of_file: &[(usize, &DiffPiece)]| {
        let (_, first) = of_file[0];
        let content = of_file.iter().filter_map(|(index, piece)| match piece {
            DiffPiece::File { .. } => None,
            DiffPiece::Hunk { header, key, .. } => Some(json!({"header": header, "key": key})),
            DiffPiece::Lines(group) => Some(draw(*index, group)),
        });
        let (file, notes) = match first {
            DiffPiece::File { path, block } => (block, notes.at(path, None)),
            _ => (&Value::Null, &[][..]),
        };
        json!({"path": first.path(), "file": file, "notes": notes, "pieces": content.collect::<Vec<_>>()})
    };
    files.map(section).collect()
}

impl DiffPiece {
    pub fn path(&self) -> &Arc<str> {
        match self {
            Self::File { path, .. }
            | Self::Hunk { path, .. }
            | Self::Lines(LineGroup { path, .. }) => path,
        }
    }
}

/// Moves the lines of `hunk` into groups.
fn end_hunk(hunk: &mut LineGroup, layout: DiffColumns, pieces: &mut Vec<DiffPiece>) {
    let lines = std::mem::take(&mut hunk.lines);
    let mut groups: Vec<Vec<NumberedLine>> = Vec::new();
    for run in lines
        .chunk_by(NumberedLine::is_in_one_change_with)
        .flat_map(|run| in_short_runs(run, layout))
    {
        match groups.last_mut() {
            Some(group) if group.len() + run.len() <= GROUP_LINES => group.extend(run),
            _ => groups.push(run),
        }
    }
    pieces.extend(
        groups.into_iter().map(|lines| DiffPiece::Lines(LineGroup { lines, ..hunk.clone() })),
    );
}

/// A change in runs that fit in a group. In a split diff each has some of the removed lines, and the added
/// ones that stand beside them.
fn in_short_runs(change: &[NumberedLine], layout: DiffColumns) -> Vec<Vec<NumberedLine>> {
    if layout == DiffColumns::Unified || change.len() <= GROUP_LINES {
        return change.chunks(GROUP_LINES).map(<[_]>::to_vec).collect();
    }
    let (removed, added) = NumberedLine::sides_of(change);
    let mut removed = removed.chunks(GROUP_LINES / 2 + 1);
    let mut added = added.chunks(GROUP_LINES / 2 + 1);
    let next_run = || match (removed.next(), added.next()) {
        (None, None) => None,
        (left, right) => Some([left.unwrap_or_default(), right.unwrap_or_default()].concat()),
    };
    std::iter::from_fn(next_run).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, ..crate::seeded() })]

        #[test]
        fn each_line_is_drawn_once_under_its_own_number(
            runs in prop::collection::vec(("[ +-]", 1..130usize), 1..6),
            is_split: bool,
        ) {
            let (mut old, mut new) = (3, 7);
            let mut text = String::new();
            for marker in runs.iter().flat_map(|(marker, count)| std::iter::repeat_n(marker, *count)) {
                text += &format!("{marker}old{old}new{new}.\n");
                old += u64::from(marker != "+");
                new += u64::from(marker != "-");
            }
            let layout = if is_split { DiffColumns::Split } else { DiffColumns::Unified };
            let block = DiffBlock::Lines { key: None, header: None, old: 3, new: 7, text };
            let sections = draw(&cut(vec![block], None, layout), layout, &NotesByLine::default());
            let list = |value: &Value| value.as_array().cloned().unwrap();
            let rows: Vec<Value> = list(&sections[0]["pieces"]).iter().flat_map(|group| list(&group["rows"])).collect();
            let cells: Vec<Value> = rows.iter().flat_map(|row| list(&row["cells"])).collect();
            for (side, numbers) in [("old", 3..old), ("new", 7..new)] {
                let on_side = cells.iter().filter(|cell| cell[side].is_u64());
                prop_assert!(on_side.clone().map(|cell| cell[side].as_u64().unwrap()).eq(numbers));
                for cell in on_side {
                    let (_, after) = cell["html"].as_str().unwrap().split_once(side).unwrap();
                    let written: String = after.chars().take_while(char::is_ascii_digit).collect();
                    prop_assert_eq!(written, cell[side].to_string());
                }
            }
        }
    }
}
