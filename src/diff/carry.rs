//! Carrying a place from one diff of a file to a diff between two other commits, such as from one
//! commit's diff to the whole pull request's. The lines are followed through the whole texts.

use std::cell::OnceCell;

use super::{Anchor, AnchorFollower, Diff, FileDiff, FileStatus, LineRef, LineSpan, Side};

/// One file of a diff, with its text on the new side.
pub(crate) struct FileWithText<'a> {
    pub diff: &'a Diff,
    pub file: &'a FileDiff,
    pub new_text: &'a str,
}

impl Diff {
    /// The file of this diff that is `file` of the diff `from`, under whatever name.
    pub(crate) fn counterpart(&self, file: &FileDiff, from: &Self) -> Option<&FileDiff> {
        let candidates = self.files_at(&file.path).chain(self.files_at(file.base_path()));
        let rank = |candidate: &&FileDiff| {
            (candidate.path != file.path, candidate.status == FileStatus::Deleted)
        };
        let by_name = candidates.map(|(_, candidate)| candidate).min_by_key(rank);
        by_name.or_else(|| from.successor(file, self))
    }

    /// The anchor of this diff for the same lines as `anchor` of `from`, if they are at `span` here.
    pub(crate) fn same_lines(
        &self,
        path: &str,
        span: LineSpan,
        from: &Self,
        anchor: &Anchor,
    ) -> Option<Anchor> {
        let found = self.anchor(path, Some(span)).ok()?;
        let was = from.code(anchor);
        let is = self.code(&found);
        // A comment on deleted lines is about their deletion.
        let is_same = |(was, is): (&str, &str)| {
            was.starts_with('-') == is.starts_with('-') && was[1..].trim() == is[1..].trim()
        };
        let is_same_code =
            was.lines().count() == is.lines().count() && was.lines().zip(is.lines()).all(is_same);
        is_same_code.then_some(found)
    }
}

impl FileDiff {
    /// Whether the two diffs are known to end in the same text.
    pub(crate) fn has_the_result_of(&self, other: &Self) -> bool {
        let new_blob =
            |file: &'_ Self| Some(file.index.as_deref()?.split_once("..")?.1.get(..7)?.to_owned());
        new_blob(self).is_some() && new_blob(self) == new_blob(other)
    }

    /// The anchor's span, with each end on the new side if it is a line that both sides have.
    pub(crate) fn span_preferring_new_side(&self, anchor: &Anchor) -> Option<LineSpan> {
        let span = anchor.span()?;
        let rows = span.rows(self.hunk_at(span.end.side, span.end.line)?);
        let first = span.first().row_in(&rows)?;
        let last = span.end.row_in(&rows)?;
        let rows = rows.get(first..=last)?;
        if rows.iter().any(|row| row.new.is_none()) {
            return Some(span);
        }
        let on_new_side = |at: usize| Some(LineRef { side: Side::Right, line: rows[at].new? });
        Some(LineSpan { start: span.start.and(on_new_side(0)), end: on_new_side(rows.len() - 1)? })
    }
}

impl FileWithText<'_> {
    /// Where each of this file's anchors is in `other`. `None` for one whose lines that diff does not
    /// show, or that cannot be told from a twin.
    pub fn carry(&self, anchors: &[Anchor], other: &FileWithText<'_>) -> Vec<Option<Anchor>> {
        let sides = [Side::Left, Side::Right];
        let texts = sides.map(|_| OnceCell::new());
        let mut followers = sides.map(|_| None);
        let mut follow = |span: LineSpan| {
            let side = span.end.side;
            let [old, new] = texts[side as usize]
                .get_or_init(|| Some([self.as_added_file(side)?, other.as_added_file(side)?]))
                .as_ref()?;
            let follower = followers[side as usize]
                .get_or_insert_with(|| AnchorFollower::of_whole_files(old, new));
            let found = follower.follow(&Anchor::on(old, Some(on_side(span, Side::Right))))?;
            Some(on_side(found.anchor.span()?, side))
        };
        let carry_one = |anchor: &Anchor| {
            let span = self.file.span_preferring_new_side(anchor)?;
            let found = if span.is_all_on(span.end.side) {
                follow(span)?
            } else {
                let start = follow(LineSpan { start: None, end: span.first() })?.end;
                LineSpan {
                    start: Some(start),
                    end: follow(LineSpan { start: None, end: span.end })?.end,
                }
            };
            let own = Anchor::on(self.file, Some(span));
            other.diff.same_lines(&other.file.path, found, self.diff, &own)
        };
        anchors.iter().map(carry_one).collect()
    }

    /// The text of one side, as the diff that adds it.
    fn as_added_file(&self, side: Side) -> Option<FileDiff> {
        let text = match side {
            Side::Left => self.file.base_text(self.new_text)?,
            Side::Right => self.new_text.to_owned(),
        };
        Some(FileDiff::adding(&self.file.path, &text))
    }
}

fn on_side(span: LineSpan, side: Side) -> LineSpan {
    LineSpan {
        start: span.start.map(|start| LineRef { side, ..start }),
        end: LineRef { side, ..span.end },
    }
}
