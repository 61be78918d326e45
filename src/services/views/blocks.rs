//! A diff and its threads as one stream of blocks, which a client can take in parts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::comments::{ThreadPresenter, ThreadView};
use super::file::FileView;
use crate::diff::{Diff, Hunk, Side};
use crate::pull::{Pull, Thread};

/// The most lines in one block. It is small, because a client finds a line's number by counting
/// from the block's start.
const BLOCK_LINES: usize = 200;

/// One piece of a diff. Blocks come in the order in which they are shown.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum DiffBlock {
    /// The start of a file. A file that changed its type comes twice: deleted, then added.
    File {
        #[serde(flatten)]
        file: FileView,
        /// The key by which `SetViewed` marks a file that has no hunks. Null for any other file,
        /// and in `GetChangesSince`.
        key: Option<String>,
    },
    /// Consecutive lines of one hunk.
    Lines {
        /// The key by which `SetViewed` marks the hunk. It comes from the content, so it outlasts a
        /// rebase. Null in `GetChangesSince`.
        key: Option<String>,
        /// The hunk's `@@` line if the hunk starts here, else null.
        header: Option<String>,
        /// The number of the next line of the old file, at the start of this block.
        old: u32,
        /// The number of the next line of the new file, at the start of this block.
        new: u32,
        /// At most 200 lines, each ending in a newline. A line starts with a space (on both sides),
        /// `-` (`LEFT`), `+` (`RIGHT`) or `\` (the note that the file ends with no newline, which
        /// has no number). Bytes that are not UTF-8 are written like `\xE9`.
        text: String,
    },
    /// A thread. If it has a `line`, it directly follows the `lines` block that ends with that
    /// line. If not, it follows its `file` block.
    Thread(ThreadView),
}

/// Where each block of one snapshot starts and ends. A cursor is an index into it.
pub struct DiffLayout {
    pull: Arc<Pull>,
    presenter: ThreadPresenter,
    /// The diff that reviewed marks take their keys from. `None` unless the diff that is shown has
    /// the same files and hunks.
    keyed_diff: Option<Arc<Diff>>,
    entries: Vec<LayoutEntry>,
    /// The number of lines that may still be laid out.
    lines_left: usize,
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

/// Where a thread is shown. A thread whose line is not in the diff is shown with its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadPosition {
    Line {
        file: usize,
        side: Side,
        line: u32,
    },
    File(usize),
    /// The thread's file is no longer in the diff.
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
    /// Lays out the files in `order`. It may stop once it has over `lines` lines, and the result is
    /// then a prefix of the whole layout, with the same cursors.
    pub fn new(
        pull: &Arc<Pull>,
        presenter: ThreadPresenter,
        order: &[usize],
        keyed_diff: Option<Arc<Diff>>,
        lines: usize,
    ) -> Self {
        let mut threads = UnplacedThreads::new();
        for (index, thread) in pull.discussion.threads.known().iter().enumerate() {
            threads.entry(position(&pull.diff, thread)).or_default().push(index);
        }
        let lines_left = lines.saturating_add(2 * BLOCK_LINES);
        let mut layout =
            Self { pull: Arc::clone(pull), presenter, keyed_diff, entries: Vec::new(), lines_left };
        for &file in order {
            if !layout.spend_lines(2) {
                break;
            }
            layout.entries.push(LayoutEntry::File { file });
            let file_threads = threads.remove(&ThreadPosition::File(file)).into_iter().flatten();
            layout
                .entries
                .extend(file_threads.map(|index| LayoutEntry::Thread { index, is_at_line: false }));
            for (index, hunk) in pull.diff.files[file].hunks().iter().enumerate() {
                if layout.lines_left == 0 {
                    break;
                }
                layout.add_hunk((file, index), hunk, &mut threads);
            }
        }
        layout
    }

    /// The blocks from `cursor` on, until they fill about `lines` lines, and the cursor after them.
    pub fn blocks(&self, cursor: usize, lines: usize) -> (Vec<DiffBlock>, Option<usize>) {
        let mut blocks = Vec::new();
        let mut filled = 0;
        for (index, entry) in self.entries.iter().enumerate().skip(cursor) {
            // A thread goes in the same part as the line or the file that it is about.
            if filled >= lines.max(1) && !matches!(entry, LayoutEntry::Thread { .. }) {
                return (blocks, Some(index));
            }
            filled += match entry {
                LayoutEntry::File { .. } => 2,
                LayoutEntry::Lines { run, .. } => run.lines,
                LayoutEntry::Thread { .. } => 5,
            };
            blocks.push(self.block(entry));
        }
        (blocks, None)
    }

    /// Counts `lines` as laid out. Returns whether more may follow.
    fn spend_lines(&mut self, lines: usize) -> bool {
        self.lines_left = self.lines_left.saturating_sub(lines);
        self.lines_left > 0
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
        let mut old = run.old;
        let mut new = run.new;
        for line in hunk.lines() {
            run.bytes.end += line.raw.len();
            run.lines += 1;
            old = line.old.map_or(old, |n| n + 1);
            new = line.new.map_or(new, |n| n + 1);
            let mut threads_at_line = Vec::new();
            for position in sides.iter().filter_map(|side| Some(at(*side, line.number(*side)?))) {
                threads_at_line.extend(threads.remove(&position).unwrap_or_default());
            }
            if !threads_at_line.is_empty()
                || run.lines == BLOCK_LINES
                || run.bytes.end == hunk.text.len()
            {
                let end = run.bytes.end;
                let lines = run.lines;
                self.entries.push(LayoutEntry::Lines { file, hunk: index, run });
                self.entries.extend(
                    threads_at_line
                        .into_iter()
                        .map(|index| LayoutEntry::Thread { index, is_at_line: true }),
                );
                if !self.spend_lines(lines) {
                    return;
                }
                run = LineRun { bytes: end..end, lines: 0, old, new };
            }
        }
    }

    /// The block for `entry`. Keys are computed here and not with the layout, so that a part's are
    /// computed while the client draws the part before.
    fn block(&self, entry: &LayoutEntry) -> DiffBlock {
        let files = &self.pull.diff.files;
        match entry {
            LayoutEntry::File { file } => {
                let is_hunkless = |diff: &&Arc<Diff>| {
                    diff.files.get(*file).is_some_and(|file| file.hunks().is_empty())
                };
                let key = self
                    .keyed_diff
                    .as_ref()
                    .filter(is_hunkless)
                    .and_then(|diff| diff.keys_at(*file).last().cloned());
                DiffBlock::File { file: FileView::new(&files[*file]), key }
            }
            LayoutEntry::Lines { file, hunk, run } => {
                let hunk = &files[*file].hunks()[*hunk];
                let header = (run.bytes.start == 0).then(|| hunk.header());
                DiffBlock::Lines {
                    key: self.keyed_diff.as_ref().and_then(|diff| diff.key_of(*file, hunk)),
                    header,
                    old: run.old,
                    new: run.new,
                    text: hunk.text[run.bytes.clone()].to_owned(),
                }
            }
            LayoutEntry::Thread { index, is_at_line } => DiffBlock::Thread(
                self.presenter.view(&self.pull.discussion.threads.known()[*index], *is_at_line),
            ),
        }
    }
}
