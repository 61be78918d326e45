//! A parsed diff, in which every line knows its old and new number. No I/O happens here.

mod anchor;
mod carry;
mod compare;
mod counterparts;
mod follow;
#[cfg(test)]
mod like_entries;
mod line_finder;
mod lookup;
mod moved;
mod parse;
mod shared_keys;
mod since;
mod texts;
mod whole;
mod words;
mod write;

use std::collections::{HashMap, HashSet};

pub(crate) use anchor::{Anchor, LineRef, LineSpan};
pub(crate) use carry::FileWithText;
pub(crate) use compare::{changed_ranges, hunks_between, marked_lines};
pub(crate) use counterparts::{Counterpart, Counterparts};
pub(crate) use follow::{AnchorFollower, FollowedAnchor};
pub(crate) use line_finder::LineFinder;
pub(crate) use moved::MovedLines;
pub(crate) use parse::{decode_text, has_escaped_byte, parse_hunks};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use since::RevisedFile;
pub(crate) use words::changed_words;

/// The number of unchanged lines on each side of a change, in every diff that we read or make.
const CONTEXT_LINES: usize = 3;

/// The changes of a pull request, in git's order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Diff {
    /// The changed files. A file that changed its type is here twice, as git shows it: deleted,
    /// then added.
    pub files: Vec<FileDiff>,
    /// The reason why `files` may be incomplete.
    pub gap: Option<String>,
    lookup: lookup::DiffLookupTables,
}

/// The changes to one file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileDiff {
    pub path: String,
    /// The path that the file was renamed or copied from.
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub old_mode: Option<String>,
    pub new_mode: Option<String>,
    /// The rest of git's `index` line, which is all that tells two binary changes apart.
    pub(crate) index: Option<String>,
    pub content: Content,
    /// Whether some bytes were not UTF-8 and are written as `\xNN`.
    pub(crate) escaped: bool,
}

/// What a diff does to a file as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FileStatus {
    Added,
    Deleted,
    Modified,
    Renamed,
    Copied,
}

/// The changes inside one file, or the reason why there are no lines to show.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Content {
    /// The hunks of a text file. No hunks means that only the name or the mode changed, or that the
    /// file is empty.
    Text(Vec<Hunk>),
    Binary,
    /// The change could not be loaded, for this reason.
    Missing(String),
}

/// A run of changed lines with the context around it, under one `@@` header.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hunk {
    pub old_start: u32,
    pub old_len: u32,
    pub new_start: u32,
    pub new_len: u32,
    /// What git prints after the second `@@`, usually the enclosing definition.
    pub context: String,
    /// The lines with their markers, each ending in a newline.
    pub text: String,
}

/// A side of a diff: `LEFT` is the old file, and `RIGHT` is the new one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
#[derive(Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Side {
    Left,
    #[default]
    Right,
}

/// One line of a hunk. The note about a missing last newline has neither number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line<'a> {
    pub old: Option<u32>,
    pub new: Option<u32>,
    /// The line with its marker and its newline.
    pub raw: &'a str,
}

impl Diff {
    pub(crate) fn new(files: Vec<FileDiff>, gap: Option<String>) -> Self {
        Self { files, gap, lookup: lookup::DiffLookupTables::default() }
    }

    /// A digest of the diff. It changes whenever what a reader would see changes, and stays the
    /// same after a rebase that moves nothing.
    pub fn id(&self) -> String {
        self.lookup.id.get_or_init(|| self.digest()).clone()
    }

    fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for file in &self.files {
            let index = if file.hunks().is_empty() { file.index.as_ref() } else { None };
            let header = (&file.path, &file.old_path, file.status, &file.old_mode, &file.new_mode);
            // Writing to a hasher cannot fail.
            serde_json::to_writer(&mut hasher, &(header, index, &file.content)).ok();
        }
        hasher.update(&[u8::from(self.gap.is_some())]);
        hasher.finalize().to_hex()[..32].to_owned()
    }

    /// Each changed path once, in git's order.
    pub fn paths(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        self.files.iter().map(|file| file.path.as_str()).filter(|path| seen.insert(*path)).collect()
    }

    /// Whether every change of the pull request is here.
    pub fn is_whole(&self) -> bool {
        self.gap.is_none() && !self.files.iter().any(FileDiff::is_missing)
    }
}

impl FileDiff {
    pub(crate) fn new(path: String, status: FileStatus, content: Content) -> Self {
        Self {
            path,
            old_path: None,
            status,
            old_mode: None,
            new_mode: None,
            index: None,
            content,
            escaped: false,
        }
    }

    pub fn hunks(&self) -> &[Hunk] {
        match &self.content {
            Content::Text(hunks) => hunks,
            Content::Binary | Content::Missing(_) => &[],
        }
    }

    /// Whether the diff cannot show what the file now holds.
    pub(crate) fn hides_its_content(&self) -> bool {
        self.content == Content::Binary || self.is_an_lfs_pointer() || self.is_a_submodule()
    }

    pub(crate) fn is_an_lfs_pointer(&self) -> bool {
        self.has_only_lines_starting(&["version https://git-lfs.github.com/spec/", "oid ", "size "])
    }

    pub(crate) fn is_a_submodule(&self) -> bool {
        self.has_only_lines_starting(&["Subproject commit "])
    }

    /// Whether the new side of the diff has one line for each of `starts`, and no other.
    fn has_only_lines_starting(&self, starts: &[&str]) -> bool {
        let lines = self.hunks().iter().flat_map(Hunk::lines);
        let mut new_lines = lines.filter(|line| line.new.is_some());
        let is_next =
            |start: &&str| new_lines.next().is_some_and(|line| line.text().starts_with(start));
        starts.iter().all(is_next) && new_lines.next().is_none()
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.content, Content::Missing(_))
    }

    /// Whether putting `code` in this file would write escapes where it has bytes that are not UTF-8.
    pub(crate) fn would_be_garbled_by(&self, code: &str) -> bool {
        // GitHub's list of files has a replacement character for such a byte.
        let is_replaced = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
        self.escaped && parse::has_escaped_byte(code)
            || is_replaced(code) && self.hunks().iter().any(|hunk| is_replaced(&hunk.text))
    }

    /// Whether this file has, or had, that path.
    pub(crate) fn is_at(&self, path: &str) -> bool {
        self.path == path
            || self.status == FileStatus::Renamed && self.old_path.as_deref() == Some(path)
    }

    /// The file's path before the pull request.
    pub(crate) fn base_path(&self) -> &str {
        match &self.old_path {
            Some(old_path) if self.status == FileStatus::Renamed => old_path,
            _ => &self.path,
        }
    }

    /// Git's id of the file before the pull request, if there was one and git told us.
    fn base_blob(&self) -> Option<&str> {
        if self.status == FileStatus::Added {
            return None;
        }
        self.index.as_deref()?.get(..7)
    }

    /// The keys that reviewed marks are stored under: one for each hunk, or one for a file that has
    /// no hunks. No line number goes into a key, so it survives a rebase.
    fn keys(&self) -> Vec<String> {
        match self.hunks() {
            [] => {
                vec![self.key(
                    &serde_json::json!([self.old_path, self.new_mode, self.index]).to_string(),
                )]
            }
            hunks => number_duplicates(hunks.iter().map(|hunk| self.key(&hunk.text)).collect()),
        }
    }

    fn key(&self, content: &str) -> String {
        let mut hasher = blake3::Hasher::new();
        // Not every source tells us of the plain mode.
        let mode =
            self.new_mode.as_deref().filter(|mode| *mode != write::PLAIN_MODE).unwrap_or_default();
        hasher.update(format!("{}\0{mode}\0", self.path).as_bytes()).update(content.as_bytes());
        hasher.finalize().to_hex()[..20].to_owned()
    }

    pub fn additions(&self) -> usize {
        self.hunks().iter().map(Hunk::additions).sum()
    }

    pub fn deletions(&self) -> usize {
        self.hunks().iter().map(Hunk::deletions).sum()
    }

    /// The hunk that shows this line.
    pub fn hunk_at(&self, side: Side, line: u32) -> Option<&Hunk> {
        self.hunks().iter().find(|hunk| hunk.span(side).contains(&line))
    }
}

/// Appends to each repeated key its position among the equal keys, and their count. A new duplicate
/// hunk thus changes the keys of them all, and none is wrongly taken as reviewed.
fn number_duplicates(keys: Vec<String>) -> Vec<String> {
    let mut counts: HashMap<&str, (usize, usize)> = HashMap::new();
    for key in &keys {
        counts.entry(key).or_default().1 += 1;
    }
    let numbered = |key: &String| match counts.get_mut(key.as_str()) {
        Some((seen, all)) if *all > 1 => {
            *seen += 1;
            format!("{key}-{seen}-{all}")
        }
        _ => key.clone(),
    };
    keys.iter().map(numbered).collect()
}

impl Hunk {
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut old_numbers = self.span(Side::Left);
        let mut new_numbers = self.span(Side::Right);
        self.text.split_inclusive('\n').map(move |raw| Line {
            old: if raw.starts_with([' ', '-']) { old_numbers.next() } else { None },
            new: if raw.starts_with([' ', '+']) { new_numbers.next() } else { None },
            raw,
        })
    }

    /// The line numbers that the hunk shows of one side.
    pub fn span(&self, side: Side) -> std::ops::Range<u32> {
        match side {
            Side::Left => self.old_start..self.old_start.saturating_add(self.old_len),
            Side::Right => self.new_start..self.new_start.saturating_add(self.new_len),
        }
    }

    pub fn additions(&self) -> usize {
        self.text.split('\n').filter(|line| line.starts_with('+')).count()
    }

    pub fn deletions(&self) -> usize {
        self.text.split('\n').filter(|line| line.starts_with('-')).count()
    }
}

impl<'a> Line<'a> {
    /// The line without its marker.
    pub fn text(&self) -> &'a str {
        self.raw.get(1..).unwrap_or_default()
    }

    pub fn number(&self, side: Side) -> Option<u32> {
        match side {
            Side::Left => self.old,
            Side::Right => self.new,
        }
    }

    /// Whether the line was added or removed.
    pub fn is_change(&self) -> bool {
        self.old.is_some() != self.new.is_some()
    }
}
