//! The code that the threads of a round stand by now, and whether it has changed.

use std::num::NonZeroUsize;
use std::ops::Range;

use lru::LruCache;
use parking_lot::Mutex;

use super::moved_code::FileSuccession;
use crate::code_graph::{OutlinedText, TrackedLines};
use crate::git::FileAtCommit;
use crate::pull::rounds::{RoundThread, ThreadOrigin};
use crate::text;

/// The most lines that are given as the code that replaced a thread's.
const MAX_LINES_NOW: usize = 40;

/// The number of files, the last read, whose threads need not be placed again.
const PLACED_FILES_KEPT: NonZeroUsize = NonZeroUsize::new(200).unwrap();

/// The threads that were written on one version of one file, and that file then and now.
pub struct CommentedFile {
    pub threads: Vec<RoundThread>,
    pub text_then: Option<String>,
    pub path_now: String,
    pub succession: FileSuccession,
    pub now: Option<FileAtCommit>,
}

/// A thread's code in the file as it is now.
#[derive(Clone, Default)]
pub struct CodeNow {
    /// `None` if the thread is on the whole file, or its file has no lines to show.
    pub lines: Option<Range<usize>>,
    pub text: String,
    pub changes_around: String,
    pub digest: String,
    /// The same digest, of the code that the thread was written on.
    pub digest_then: String,
    /// Whether nothing but blank lines and spaces at the ends of lines can differ from that code.
    pub has_same_words: bool,
    /// Whether that code is the same, and stands in another order with the rest of its file.
    pub has_only_moved: bool,
    /// Whether other lines have changed, in a language whose definitions are only guessed at.
    pub has_an_unparsed_change: bool,
    /// Whether lines that no blank one parts from that code have changed.
    pub has_a_change_beside_it: bool,
    /// Whether these may be lines that only look like the thread's.
    pub is_place_in_doubt: bool,
}

/// The code of the threads on the files that were last read. Most readings change few of those files.
pub struct PlacedCode(Mutex<LruCache<PlacedFile, Vec<CodeNow>>>);

/// All that the code of a file's threads depends on.
#[derive(PartialEq, Eq, Hash)]
struct PlacedFile {
    path: String,
    blob: Option<String>,
    /// The blob and the lines that each thread was written on.
    origins: Vec<(Option<String>, Option<Range<usize>>)>,
}

impl Default for PlacedCode {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(PLACED_FILES_KEPT)))
    }
}

impl PlacedCode {
    pub fn of(&self, file: &CommentedFile) -> Vec<CodeNow> {
        let origins = file.threads.iter().map(|thread| &thread.origin);
        let key = PlacedFile {
            path: file.path_now.clone(),
            blob: file.now.as_ref().map(|now| now.blob.clone()),
            origins: origins.map(|origin| (origin.blob.clone(), origin.lines.clone())).collect(),
        };
        if let Some(known) = self.0.lock().get(&key) {
            return known.clone();
        }
        let code = file.code_of_each_thread();
        self.0.lock().put(key, code.clone());
        code
    }
}

impl CommentedFile {
    fn code_of_each_thread(&self) -> Vec<CodeNow> {
        let text_now = self.now.as_ref().and_then(|file| file.text.as_deref());
        let then = OutlinedText::new(&self.path_now, self.text_then.as_deref().unwrap_or_default());
        let now = OutlinedText::new(&self.path_now, text_now.unwrap_or_default());
        let ranges: Vec<Range<usize>> = self
            .threads
            .iter()
            .map(|thread| thread.origin.lines.clone().unwrap_or_default())
            .collect();
        let code_of = |(thread, tracked): (&RoundThread, TrackedLines)| match &thread.origin.lines {
            Some(lines_then) if self.text_then.is_some() && text_now.is_some() => {
                let tracked = among_restored_lines(&thread.origin, [&then, &now], tracked);
                CodeNow::of_lines(&then, lines_then, &now, tracked)
            }
            _ => CodeNow {
                digest: self.now.as_ref().map(|file| file.blob.clone()).unwrap_or_default(),
                digest_then: thread.origin.blob.clone().unwrap_or_default(),
                ..CodeNow::default()
            },
        };
        self.threads.iter().zip(then.track(&ranges, &now)).map(code_of).collect()
    }
}

impl CodeNow {
    /// The code of a thread that was on `lines_then` of `then`, and is `tracked` to `now`.
    fn of_lines<'a>(
        then: &OutlinedText<'a>,
        lines_then: &Range<usize>,
        now: &OutlinedText<'a>,
        tracked: TrackedLines,
    ) -> Self {
        let lines = tracked.lines;
        let shown = lines.start..lines.end.min(lines.start + MAX_LINES_NOW);
        let changes_around = if then.text_of(lines_then) == now.text_of(&lines) {
            let changes = then.changes_around(lines_then, now, &lines);
            changes.split_inclusive('\n').take(MAX_LINES_NOW).collect()
        } else {
            String::new()
        };
        let digest_then = then.digest_around(lines_then);
        let mut digest = then.later_digest(lines_then, now, &lines);
        // Both texts are git's, so a line end differs only if someone has changed it.
        if digest == digest_then && then.line_ends(lines_then) != now.line_ends(&lines) {
            digest = text::digest(format!("{digest} with other line ends"), 16);
        }
        Self {
            text: now.text_of(&shown),
            changes_around,
            has_same_words: then.has_the_code_of(lines_then, now, &lines),
            has_only_moved: digest == digest_then
                && then.has_changed_places(lines_then, now, &lines),
            has_a_change_beside_it: then.paragraph_around(lines_then)
                != now.paragraph_around(&lines),
            has_an_unparsed_change: !now.is_parsed() && !then.has_the_lines_of(now),
            is_place_in_doubt: tracked.is_in_doubt,
            digest,
            digest_then,
            lines: (now.line_count() > 0).then_some(lines),
        }
    }
}

/// `tracked`, unless the thread is on deleted lines that have come back somewhere else.
fn among_restored_lines(
    origin: &ThreadOrigin,
    versions: [&OutlinedText<'_>; 2],
    tracked: TrackedLines,
) -> TrackedLines {
    let rows = origin.code.lines().filter(|row| !row.starts_with('\\'));
    let deleted: Option<Vec<&str>> = rows.map(|row| row.strip_prefix('-')).collect();
    let Some(deleted) = deleted else { return tracked };
    let [then, now] = versions.map(|version| version.places_of(&deleted));
    if now.len() <= then.len() || now.iter().any(|place| tracked.lines.contains(&place.start)) {
        return tracked;
    }
    // They may have been restored there, or be new code with the same text.
    let lines = if let [only] = &now[..] { only.clone() } else { tracked.lines };
    TrackedLines { lines, is_certain: false, is_in_doubt: true }
}
