//! Finding the same code in another diff of the same pull request, or saying that we cannot.
//!
//! A wrong place is worse than none, so equal text is never enough: the blocks that it is in and the
//! lines around it must tell it from every other place that has, or had, that text.

mod alignment;
mod comparison;
#[cfg(test)]
mod pasted_code_tests;
#[cfg(test)]
mod record_tests;
mod row_index;
mod successor;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use comparison::VersionComparison;
pub(super) use row_index::heading_name;

use super::anchor::Anchor;
use super::{Diff, FileDiff, Hunk, LineSpan, Side};

/// Follows any number of anchors from one version of a file into another, reading each once.
///
/// It can only tell apart the twins (places with the same text) that the diffs show. To rule out
/// every twin, make it [of whole files](Self::of_whole_files).
pub(crate) struct AnchorFollower<'a> {
    old: &'a FileDiff,
    new: &'a FileDiff,
    sees_every_line: bool,
    /// The comparisons made so far, by the sides that a span starts and ends on.
    comparisons: HashMap<[Side; 2], VersionComparison<'a>>,
}

/// Where an anchor's code is in the other version.
pub(crate) struct FollowedAnchor {
    pub anchor: Anchor,
    /// Whether the code's white space is the same too.
    pub is_verbatim: bool,
    /// The first line of the function that the code was in, if its file no longer has that line. The
    /// function has then been renamed, unless it has gone to another file and left a look-alike.
    pub lost_heading: Option<String>,
    /// Whether the file still has all the lines around the code, up to the next blank ones.
    pub keeps_its_paragraph: bool,
}

impl<'a> AnchorFollower<'a> {
    pub fn new(old: &'a FileDiff, new: &'a FileDiff) -> Self {
        let sees_every_line = old.is_whole() && new.is_whole();
        Self { old, new, sees_every_line, comparisons: HashMap::new() }
    }

    /// A follower for two versions [with their whole context](FileDiff::with_whole_context).
    pub fn of_whole_files(old: &'a FileDiff, new: &'a FileDiff) -> Self {
        Self { sees_every_line: true, ..Self::new(old, new) }
    }

    /// Finds the anchor's code in the new version. `None` if that place is gone or ambiguous.
    pub fn follow(&mut self, anchor: &Anchor) -> Option<FollowedAnchor> {
        match anchor.span() {
            Some(span) => self.comparison(span).follow(span),
            None => Some(FollowedAnchor {
                anchor: Anchor::on(self.new, None),
                is_verbatim: true,
                lost_heading: None,
                keeps_its_paragraph: true,
            }),
        }
    }

    /// Whether the lines that the two versions leave out could change where this anchor goes.
    pub fn needs_whole_context(&mut self, anchor: &Anchor) -> bool {
        let is_settled = self.sees_every_line || self.old.content == self.new.content;
        !is_settled && anchor.span().is_some_and(|span| self.comparison(span).has_the_text_of(span))
    }

    fn comparison(&mut self, span: LineSpan) -> &VersionComparison<'a> {
        let sides = [span.first().side, span.end.side];
        self.comparisons.entry(sides).or_insert_with(|| {
            VersionComparison::new(self.old, self.new, span, self.sees_every_line)
        })
    }
}

impl Diff {
    /// Where one anchor of this diff is in `other`, as far as the two diffs can tell.
    pub(crate) fn follow(&self, anchor: &Anchor, other: &Self) -> Option<Anchor> {
        let old = self.file_of(anchor)?;
        Some(AnchorFollower::new(old, self.successor(old, other)?).follow(anchor)?.anchor)
    }

    /// The files that add each line, by its text without the white space around it.
    pub(crate) fn files_adding_each_line(&self) -> HashMap<&str, HashSet<&str>> {
        let mut files: HashMap<&str, HashSet<&str>> = HashMap::new();
        for file in &self.files {
            let added = file.hunks().iter().flat_map(Hunk::lines).filter(|line| line.old.is_none());
            for line in added {
                files.entry(line.text().trim()).or_default().insert(&file.path);
            }
        }
        files
    }

    /// The file that `anchor` is in. A path has two files if one kind of file has replaced another
    /// there.
    pub(crate) fn file_of(&self, anchor: &Anchor) -> Option<&FileDiff> {
        let holds_anchor = |file: &&FileDiff| {
            let has_line = |span: LineSpan| file.hunk_at(span.end.side, span.end.line).is_some();
            file.path == anchor.path() && anchor.span().is_none_or(has_line)
        };
        self.files_at(anchor.path()).map(|(_, file)| file).find(holds_anchor)
    }
}
