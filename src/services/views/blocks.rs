//! A diff and its threads as one stream of blocks, which a client can take in parts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::comments::ThreadView;
use super::file::FileView;
use crate::diff::{Diff, Hunk, Side};
use crate::pull::{Pull, Thread};

/// Short enough that a client finds any line's number by counting from the block's start.
const BLOCK_LINES: usize = 200;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum DiffBlock {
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
pub struct DiffLayout {
    pull: Arc<Pull>,
    /// The diff that marks are kept for, if the one shown has its files and hunks.
    keyed: Option<Arc<Diff>>,
    pieces: Vec<LayoutEntry>,
    /// Lines that may still be laid out.
    room: usize,
}

enum LayoutEntry {
    File { file: usize },
    Lines { file: usize, hunk: usize, run: LineRun },
    Thread { index: usize, is_at_line: bool },
}

/// Some lines of a hunk.
struct LineRun {
    bytes: Range<usize>,
    lines: usize,
    old: u32,
    new: u32,
}

/// The indexes of the threads that have yet to be laid out.
type UnplacedThreads = BTreeMap<ThreadPosition, Vec<usize>>;

/// Where a thread is shown. A line that the diff does not hold is no place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadPosition {
    Line {
        file: usize,
        side: Side,
        line: u32,
    },
    File(usize),
    /// Its file is no longer in the diff.
    Stray,
}

pub fn position(diff: &Diff, thread: &Thread) -> ThreadPosition {
    let files = diff.files_at(&thread.path);
    let named = files.clone().filter(|(_, file)| file.path == thread.path);
    let at_line = thread.line.and_then(|line| {
        let (file, _) =
            named.clone().find(|(_, file)| file.hunk_at(thread.side, line).is_some())?;
        Some(ThreadPosition::Line { file, side: thread.side, line })
    });
    at_line
        .or_else(|| named.chain(files).next().map(|(file, _)| ThreadPosition::File(file)))
        .unwrap_or(ThreadPosition::Stray)
}

impl DiffLayout {
    /// It may end once it has over `lines` lines, and is then the start of the whole one.
    pub fn new(pull: &Arc<Pull>, order: &[usize], keyed: Option<Arc<Diff>>, lines: usize) -> Self {
        let mut threads = UnplacedThreads::new();
        for (index, thread) in pull.discussion.threads.known().iter().enumerate() {
            threads.entry(position(&pull.diff, thread)).or_default().push(index);
        }
        let room = lines.saturating_add(2 * BLOCK_LINES);
        let mut layout = Self { pull: Arc::clone(pull), keyed, pieces: Vec::new(), room };
        for &file in order {
            if !layout.take_room(2) {
                break;
            }
            layout.pieces.push(LayoutEntry::File { file });
            let above = threads.remove(&ThreadPosition::File(file)).into_iter().flatten();
            layout
                .pieces
                .extend(above.map(|index| LayoutEntry::Thread { index, is_at_line: false }));
            for (index, hunk) in pull.diff.files[file].hunks().iter().enumerate() {
                if layout.room == 0 {
                    break;
                }
                layout.add_hunk((file, index), hunk, &mut threads);
            }
        }
        layout
    }

    /// Blocks from `cursor` on, until they fill about `lines` lines, and the cursor after them.
    pub fn blocks(&self, cursor: usize, lines: usize) -> (Vec<DiffBlock>, Option<usize>) {
        let (mut blocks, mut filled) = (Vec::new(), 0);
        for (index, piece) in self.pieces.iter().enumerate().skip(cursor) {
            // A thread travels with what it is about.
            if filled >= lines.max(1) && !matches!(piece, LayoutEntry::Thread { .. }) {
                return (blocks, Some(index));
            }
            filled += match piece {
                LayoutEntry::File { .. } => 2,
                LayoutEntry::Lines { run, .. } => run.lines,
                LayoutEntry::Thread { .. } => 5,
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
        threads: &mut UnplacedThreads,
    ) {
        let at = |side, line| ThreadPosition::Line { file, side, line };
        let has_threads = |side: &Side| {
            let span = hunk.span(*side);
            threads.range(at(*side, span.start)..at(*side, span.end)).next().is_some()
        };
        let sides: Vec<Side> = [Side::Left, Side::Right].into_iter().filter(has_threads).collect();
        let mut run = LineRun { bytes: 0..0, lines: 0, old: hunk.old_start, new: hunk.new_start };
        let (mut old, mut new) = (run.old, run.new);
        for line in hunk.lines() {
            (run.bytes.end, run.lines) = (run.bytes.end + line.raw.len(), run.lines + 1);
            (old, new) = (line.old.map_or(old, |n| n + 1), line.new.map_or(new, |n| n + 1));
            let mut under = Vec::new();
            for position in sides.iter().filter_map(|side| Some(at(*side, line.number(*side)?))) {
                under.extend(threads.remove(&position).unwrap_or_default());
            }
            if !under.is_empty() || run.lines == BLOCK_LINES || run.bytes.end == hunk.text.len() {
                let (end, lines) = (run.bytes.end, run.lines);
                self.pieces.push(LayoutEntry::Lines { file, hunk: index, run });
                self.pieces.extend(
                    under.into_iter().map(|index| LayoutEntry::Thread { index, is_at_line: true }),
                );
                if !self.take_room(lines) {
                    return;
                }
                run = LineRun { bytes: end..end, lines: 0, old, new };
            }
        }
    }

    /// Keys are made here, part by part, while the client draws the part before.
    fn block(&self, piece: &LayoutEntry) -> DiffBlock {
        let files = &self.pull.diff.files;
        match piece {
            LayoutEntry::File { file } => {
                let is_hunkless = |diff: &&Arc<Diff>| {
                    diff.files.get(*file).is_some_and(|file| file.hunks().is_empty())
                };
                let key = self
                    .keyed
                    .as_ref()
                    .filter(is_hunkless)
                    .and_then(|diff| diff.keys_at(*file).last().cloned());
                DiffBlock::File { file: FileView::new(&files[*file]), key }
            }
            LayoutEntry::Lines { file, hunk, run } => {
                let hunk = &files[*file].hunks()[*hunk];
                let header = (run.bytes.start == 0).then(|| hunk.header());
                DiffBlock::Lines {
                    key: self.keyed.as_ref().and_then(|diff| diff.key_of(*file, hunk)),
                    header,
                    old: run.old,
                    new: run.new,
                    text: hunk.text[run.bytes.clone()].to_owned(),
                }
            }
            LayoutEntry::Thread { index, is_at_line } => DiffBlock::Thread(ThreadView::new(
                &self.pull.discussion.threads.known()[*index],
                *is_at_line,
            )),
        }
    }
}
