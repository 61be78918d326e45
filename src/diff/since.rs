//! What the author changed between two diffs of one pull request, whose bases may differ.
//!
//! The reviewed change is replayed on today's base, as a rebase would. What then differs from
//! today's head is the author's doing, and what the base gained is on both sides.
//!
//! Lines that the base and the author both added at one spot can show as moved.

use std::collections::HashMap;
use std::ops::Range;

use super::compare::hunks_between;
use super::{CONTEXT_LINES, Content, Diff, FileDiff, FileStatus, Hunk, LineFinder, Side};

/// A file whose change differs between the reviewed diff and the current one. It may be absent from
/// one of the two.
#[derive(Debug, Clone, Copy)]
pub struct RevisedFile<'a> {
    reviewed: Option<&'a FileDiff>,
    current: Option<&'a FileDiff>,
}

/// One run of changed lines, among the lines of the base that are nearest to it.
struct ChangedRun<'a> {
    base: Vec<&'a str>,
    removed: Range<usize>,
    added: Vec<&'a str>,
    /// The index in the whole file of `base`'s first line.
    offset: usize,
}

impl Diff {
    /// The files that differ between `reviewed_diff` and this diff.
    pub(crate) fn revised_since<'a>(&'a self, reviewed_diff: &'a Self) -> Vec<RevisedFile<'a>> {
        let mut pairs: Vec<RevisedFile<'_>> = self
            .files
            .iter()
            .map(|current| RevisedFile { reviewed: None, current: Some(current) })
            .collect();
        let mut unpaired: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, current) in self.files.iter().enumerate().rev() {
            unpaired.entry(&current.path).or_default().push(index);
        }
        for reviewed in &reviewed_diff.files {
            let successor = reviewed_diff.successor(reviewed, self);
            match successor.and_then(|current| unpaired.get_mut(current.path.as_str())?.pop()) {
                Some(index) => pairs[index].reviewed = Some(reviewed),
                None => pairs.push(RevisedFile { reviewed: Some(reviewed), current: None }),
            }
        }
        pairs.retain(|pair| !pair.is_unchanged());
        pairs
    }
}

impl RevisedFile<'_> {
    /// The file's path at the head, if the file exists there.
    pub fn path(&self) -> &str {
        self.current
            .map(|current| current.path.as_str())
            .or(self.reviewed.map(FileDiff::base_path))
            .unwrap_or_default()
    }

    /// Whether [`Self::changes`] needs the file's text at the head.
    pub fn needs_text(&self) -> bool {
        let is_text = |file: &FileDiff| matches!(file.content, Content::Text(_));
        self.reviewed.is_some_and(is_text)
            && self
                .current
                .is_none_or(|current| is_text(current) && current.whole_text(Side::Right).is_none())
    }

    /// The author's changes, if there are any, and whether all that was reviewed still applied.
    /// `head` is the file's text, if that was needed and the file exists.
    pub fn changes(&self, head: Option<&str>) -> (Option<FileDiff>, bool) {
        let Some(reviewed) = self.reviewed else { return (self.current.cloned(), true) };
        let text_in_diff = self.current.and_then(|current| current.whole_text(Side::Right));
        let head_text = text_in_diff.as_deref().or(head).unwrap_or_default();
        let base = self
            .current
            .map_or_else(|| Some(head_text.to_owned()), |current| current.base_text(head_text));
        let (Some(base), Content::Text(reviewed_hunks)) = (base, &reviewed.content) else {
            return (Some(self.in_full()), true);
        };
        let (expected, is_exact) = replay(reviewed_hunks, &base);
        let is_gone =
            self.current.map_or(head.is_none(), |current| current.status == FileStatus::Deleted);
        let hunks = hunks_between(&expected, head_text);
        let status = match (reviewed.status, is_gone) {
            (FileStatus::Deleted, false) => FileStatus::Added,
            (_, true) => FileStatus::Deleted,
            _ if self.was_renamed() => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        // An empty file comes or goes with no hunk.
        let is_undone =
            status == FileStatus::Added || is_gone && reviewed.status == FileStatus::Added;
        let has_changes =
            !hunks.is_empty() || is_undone || status == FileStatus::Renamed || self.has_new_mode();
        let mut file = FileDiff::new(self.path().into(), status, Content::Text(hunks));
        if status == FileStatus::Renamed {
            file.old_path = Some(reviewed.path.clone());
        }
        if self.has_new_mode() {
            file.old_mode = mode_after(self.reviewed, self.current);
            file.new_mode = mode_after(self.current, self.reviewed);
        }
        (has_changes.then_some(file), is_exact)
    }

    /// The whole of today's change, for when the difference cannot be worked out.
    pub fn in_full(&self) -> FileDiff {
        let undone = || {
            FileDiff::new(
                self.path().into(),
                FileStatus::Modified,
                Content::Missing("the change that you reviewed is gone".into()),
            )
        };
        let mut file = self.current.cloned().unwrap_or_else(undone);
        let was_there = self.reviewed.is_some_and(|reviewed| reviewed.status == FileStatus::Added);
        if was_there && file.status == FileStatus::Added && file.content == Content::Binary {
            file.status = FileStatus::Modified;
        }
        file
    }

    /// Whether the change is known to be the same without a replay. Equal hunks at other line
    /// numbers may be in another place, so only a replay can show those to be unchanged.
    fn is_unchanged(&self) -> bool {
        let (Some(reviewed), Some(current)) = (self.reviewed, self.current) else { return false };
        let is_gone =
            reviewed.status == FileStatus::Deleted && current.status == FileStatus::Deleted;
        let is_same_text = reviewed.content == current.content
            && (reviewed.content != Content::Binary || reviewed.index == current.index);
        is_gone
            || is_same_text && !current.is_missing() && !self.was_renamed() && !self.has_new_mode()
    }

    /// Whether the author renamed the file since the review. If the base renamed it instead, its
    /// path in the base differs too.
    fn was_renamed(&self) -> bool {
        self.reviewed.zip(self.current).is_some_and(|(reviewed, current)| {
            reviewed.path != current.path
                && (reviewed.base_path() == current.base_path()
                    || current.status == FileStatus::Added)
        }) || self.current.is_none()
            && self.reviewed.is_some_and(|reviewed| reviewed.status == FileStatus::Renamed)
    }

    fn has_new_mode(&self) -> bool {
        mode_after(self.reviewed, self.current)
            .zip(mode_after(self.current, self.reviewed))
            .is_some_and(|(reviewed, current)| reviewed != current)
    }
}

/// The mode after `file`'s change. If `file` names no mode, only the `other` change can tell the
/// mode in the base.
fn mode_after(file: Option<&FileDiff>, other: Option<&FileDiff>) -> Option<String> {
    file.and_then(|file| file.new_mode.clone()).or_else(|| other?.old_mode.clone())
}

/// Applies hunks to a base that may have moved on. Returns the text, and whether every change could
/// be applied.
fn replay(hunks: &[Hunk], base: &str) -> (String, bool) {
    let finder = LineFinder::new(base);
    let base = &finder.lines;
    let is_same_base =
        hunks.iter().all(|hunk| hunk.stands_in(base, Side::Left) && !hunk.ends_file_before(base));
    let mut result = String::new();
    let mut done = 0;
    let mut is_exact = true;
    let mut drift = 0;
    for change in hunks.iter().flat_map(changed_runs) {
        if !is_same_base && change.is_already_in(&finder) {
            continue;
        }
        let expected = change.offset + change.removed.start;
        let Some(at) = change.find(&finder, done, expected.saturating_add_signed(drift)) else {
            is_exact = false;
            continue;
        };
        drift = at.cast_signed() - expected.cast_signed();
        result.extend(base[done..at].iter().chain(&change.added).copied());
        done = at + change.removed.len();
    }
    (result + &base[done..].concat(), is_exact)
}

fn changed_runs(hunk: &Hunk) -> Vec<ChangedRun<'_>> {
    let rows = hunk.file_lines();
    let base: Vec<&str> =
        rows.iter().filter(|(line, _)| line.old.is_some()).map(|(_, text)| *text).collect();
    let mut changes = Vec::new();
    let mut at = 0;
    for run in rows.chunk_by(|(a, _), (b, _)| a.is_change() == b.is_change()) {
        let in_base = run.iter().filter(|(line, _)| line.old.is_some()).count();
        if run.iter().any(|(line, _)| line.is_change()) {
            let added =
                run.iter().filter(|(line, _)| line.new.is_some()).map(|(_, text)| *text).collect();
            let first = usize::saturating_sub(at, CONTEXT_LINES);
            changes.push(ChangedRun {
                base: base[first..base.len().min(at + in_base + CONTEXT_LINES)].to_vec(),
                removed: at - first..at - first + in_base,
                added,
                offset: hunk.lines_before(Side::Left) + first,
            });
        }
        at += in_base;
    }
    changes
}

impl ChangedRun<'_> {
    /// Up to `lines` lines of the base on each side.
    fn context(&self, lines: usize) -> (&[&str], &[&str]) {
        let Range { start, end } = self.removed;
        (
            &self.base[start.saturating_sub(lines)..start],
            &self.base[end..self.base.len().min(end + lines)],
        )
    }

    /// Whether the base has meanwhile gained these lines itself, as when a stacked change lands.
    fn is_already_in(&self, base: &LineFinder<'_>) -> bool {
        let (before, after) = self.context(CONTEXT_LINES);
        let occurs = |middle: &[&str]| {
            let wanted = [before, middle, after].concat();
            base.starts(&wanted).next().is_some()
        };
        // At an end of the file, the lines without an addition are still found beside it.
        let is_at_an_end = self.removed.is_empty() && (before.is_empty() || after.is_empty());
        occurs(&self.added) && (is_at_an_end || !occurs(&self.base[self.removed.clone()]))
    }

    /// Where the removed lines start: nearest to `expected`, with as much context as still fits.
    fn find(&self, base: &LineFinder<'_>, from: usize, expected: usize) -> Option<usize> {
        if self.base.is_empty() {
            return base.lines.is_empty().then_some(0);
        }
        // Removed lines are evidence too, so if there are any, one side's context may be enough.
        let one_sided: &[(usize, usize)] =
            if self.removed.is_empty() { &[] } else { &[(CONTEXT_LINES, 0), (0, CONTEXT_LINES)] };
        let two_sided = (1..=CONTEXT_LINES).rev().map(|lines| (lines, lines));
        for (above, below) in two_sided.chain(one_sided.iter().copied()) {
            let before = self.context(above).0;
            let after = self.context(below).1;
            let wanted = [before, &self.base[self.removed.clone()], after].concat();
            let start = base.nearest(
                &wanted,
                from.saturating_sub(before.len()),
                expected.saturating_sub(before.len()),
            );
            if let Some(start) = start {
                return Some(start + before.len());
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn file(lines: usize, replaced: &[(usize, &str)]) -> String {
        let line = |n| {
            replaced
                .iter()
                .find(|(at, _)| *at == n)
                .map_or(format!("line {n}\n"), |(_, text)| (*text).to_owned())
        };
        (0..lines).map(line).collect()
    }

    fn diff(base: &str, head: &str) -> Diff {
        let file = FileDiff::new(
            "f".into(),
            FileStatus::Modified,
            Content::Text(hunks_between(base, head)),
        );
        Diff::new((base != head).then_some(file).into_iter().collect(), None)
    }

    /// The changed lines between two versions, each a base and a head.
    fn since(then: (&str, &str), now: (&str, &str)) -> (String, bool) {
        let reviewed = diff(then.0, then.1);
        let today = diff(now.0, now.1);
        let Some((file, is_exact)) =
            today.revised_since(&reviewed).first().map(|pair| pair.changes(Some(now.1)))
        else {
            return (String::new(), true);
        };
        let lines = file.iter().flat_map(FileDiff::hunks).flat_map(Hunk::lines);
        (lines.filter(|line| line.is_change()).map(|line| line.raw).collect(), is_exact)
    }

    #[test]
    fn only_the_authors_changes_show_after_a_rebase() {
        let upstream = (8, "upstream\nmore\n");
        let mine = (10, "mine\n");
        let then = (&*file(30, &[]), &*file(30, &[mine]));
        for (base, head, expected) in [
            (&[upstream][..], &[upstream, mine][..], ("", true)),
            (
                &[upstream],
                &[upstream, (10, "better\n"), (25, "")],
                ("-mine\n+better\n-line 25\n", true),
            ),
            (&[upstream], &[upstream], ("-mine\n+line 10\n", true)),
            (&[(11, "beside\n")], &[mine, (11, "beside\n")], ("", true)),
            (&[mine], &[mine, (20, "next\n")], ("-line 20\n+next\n", true)),
            (&[(10, "theirs\n")], &[(10, "merged\n")], ("-theirs\n+merged\n", false)),
        ] {
            assert_eq!(
                since(then, (&file(30, base), &file(30, head))),
                (expected.0.to_owned(), expected.1)
            );
        }
    }

    #[test]
    fn the_same_change_in_a_twin_block_is_news() {
        let block = |middle| format!("a\nb\nc\n{middle}\nd\ne\nf\n{}", file(5, &[]));
        let base = block("on") + &block("on");
        let moved =
            since((&base, &(block("off") + &block("on"))), (&base, &(block("on") + &block("off"))));
        assert_eq!(moved.0, "-off\n+on\n-on\n+off\n");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn on_the_same_base_it_is_the_diff_of_the_two_heads(texts in prop::array::uniform3("([a-e]\n){0,30}[a-e]?")) {
            let [base, reviewed, head] = &texts;
            prop_assert_eq!(&replay(&hunks_between(base, reviewed), base), &(reviewed.clone(), true));
            prop_assert_eq!(diff(base, head).files.first().map_or(Some(head.clone()), |file| file.base_text(head)), Some(base.clone()));
        }
    }
}
