//! A diff and its threads as one stream of blocks, which a client can take in parts.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::views::{FileView, ThreadView};
use crate::diff::{Diff, Hunk, Side};
use crate::pull::{Pull, Thread};

/// Short enough that a client finds any line's number by counting from the block's start.
const BLOCK_LINES: usize = 200;

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Block {
    File {
        #[serde(flatten)]
        file: FileView,
        key: Option<String>,
    },
    Lines {
        key: Option<String>,
        header: Option<String>,
        old: u32,
        new: u32,
        text: String,
    },
    Thread(ThreadView),
}

/// Where each block of one snapshot starts and ends. A cursor is an index into it.
pub struct Layout {
    pull: Arc<Pull>,
    pieces: Vec<Piece>,
    /// Lines that may still be laid out.
    room: usize,
}

enum Piece {
    File { file: usize, key: Option<String> },
    Lines { file: usize, hunk: usize, key: Option<String>, run: Run },
    Thread { index: usize, is_at_line: bool },
}

/// Some lines of a hunk.
#[derive(Clone)]
struct Run {
    bytes: Range<usize>,
    lines: usize,
    old: u32,
    new: u32,
}

/// Where a thread is shown. A line that the diff does not hold is no place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Position {
    Line {
        file: usize,
        side: Side,
        line: u32,
    },
    File(usize),
    /// Its file is no longer in the diff.
    Stray,
}

pub fn position(diff: &Diff, thread: &Thread) -> Position {
    let files = diff.files_at(&thread.path);
    let named = files.clone().filter(|(_, file)| file.path == thread.path);
    let at_line = thread.line.and_then(|line| {
        let (file, _) =
            named.clone().find(|(_, file)| file.hunk_at(thread.side, line).is_some())?;
        Some(Position::Line { file, side: thread.side, line })
    });
    at_line
        .or_else(|| named.chain(files).next().map(|(file, _)| Position::File(file)))
        .unwrap_or(Position::Stray)
}

impl Layout {
    /// `keyed` is the diff that marks are kept for, if the one shown has its files and hunks.
    /// It may end once it has over `lines` lines, and is then the start of the whole one.
    pub fn new(pull: &Arc<Pull>, order: &[usize], keyed: Option<&Diff>, lines: usize) -> Self {
        let mut threads: HashMap<Position, Vec<usize>> = HashMap::new();
        for (index, thread) in pull.discussion.threads.known().iter().enumerate() {
            threads.entry(position(&pull.diff, thread)).or_default().push(index);
        }
        let mut layout = Self {
            pull: Arc::clone(pull),
            pieces: Vec::new(),
            room: lines.saturating_add(2 * BLOCK_LINES),
        };
        for &file in order {
            if !layout.take_room(2) {
                break;
            }
            let keyed = keyed.and_then(|diff| diff.files.get(file));
            let key =
                keyed.filter(|file| file.hunks().is_empty()).and_then(|file| file.keys().pop());
            layout.pieces.push(Piece::File { file, key });
            let above = threads.remove(&Position::File(file)).into_iter().flatten();
            layout.pieces.extend(above.map(|index| Piece::Thread { index, is_at_line: false }));
            for (index, hunk) in pull.diff.files[file].hunks().iter().enumerate() {
                if layout.room == 0 {
                    break;
                }
                let key = keyed.and_then(|file| file.key_of(hunk));
                layout.add_hunk((file, index), hunk, key, &mut threads);
            }
        }
        layout
    }

    /// Blocks from `cursor` on, until they fill about `lines` lines, and the cursor after them.
    pub fn blocks(&self, cursor: usize, lines: usize) -> (Vec<Block>, Option<usize>) {
        let (mut blocks, mut filled) = (Vec::new(), 0);
        for (index, piece) in self.pieces.iter().enumerate().skip(cursor) {
            // A thread travels with what it is about.
            if filled >= lines.max(1) && !matches!(piece, Piece::Thread { .. }) {
                return (blocks, Some(index));
            }
            filled += match piece {
                Piece::File { .. } => 2,
                Piece::Lines { run, .. } => run.lines,
                Piece::Thread { .. } => 5,
            };
            blocks.push(self.block(piece));
        }
        (blocks, None)
    }

    /// Returns whether any is left.
    fn take_room(&mut self, lines: usize) -> bool {
        self.room = self.room.saturating_sub(lines);
        self.room > 0
    }

    fn add_hunk(
        &mut self,
        (file, index): (usize, usize),
        hunk: &Hunk,
        key: Option<String>,
        threads: &mut HashMap<Position, Vec<usize>>,
    ) {
        let mut run = Run { bytes: 0..0, lines: 0, old: hunk.old_start, new: hunk.new_start };
        let (mut old, mut new) = (run.old, run.new);
        for line in hunk.lines() {
            (run.bytes.end, run.lines) = (run.bytes.end + line.raw.len(), run.lines + 1);
            (old, new) = (line.old.map_or(old, |n| n + 1), line.new.map_or(new, |n| n + 1));
            let here = [Side::Left, Side::Right].into_iter().filter(|_| !threads.is_empty());
            let here = here
                .filter_map(|side| Some(Position::Line { file, side, line: line.number(side)? }))
                .collect::<Vec<_>>();
            let under: Vec<usize> =
                here.iter().filter_map(|position| threads.remove(position)).flatten().collect();
            if !under.is_empty() || run.lines == BLOCK_LINES || run.bytes.end == hunk.text.len() {
                self.pieces.push(Piece::Lines {
                    file,
                    hunk: index,
                    key: key.clone(),
                    run: run.clone(),
                });
                self.pieces.extend(
                    under.into_iter().map(|index| Piece::Thread { index, is_at_line: true }),
                );
                if !self.take_room(run.lines) {
                    return;
                }
                run = Run { bytes: run.bytes.end..run.bytes.end, lines: 0, old, new };
            }
        }
    }

    fn block(&self, piece: &Piece) -> Block {
        let files = &self.pull.diff.files;
        match piece {
            Piece::File { file, key } => {
                Block::File { file: FileView::new(&files[*file]), key: key.clone() }
            }
            Piece::Lines { file, hunk, key, run } => {
                let hunk = &files[*file].hunks()[*hunk];
                let header = (run.bytes.start == 0).then(|| hunk.header());
                Block::Lines {
                    key: key.clone(),
                    header,
                    old: run.old,
                    new: run.new,
                    text: hunk.text[run.bytes.clone()].to_owned(),
                }
            }
            Piece::Thread { index, is_at_line } => Block::Thread(ThreadView::new(
                &self.pull.discussion.threads.known()[*index],
                *is_at_line,
            )),
        }
    }
}
