//! Showing less than the whole diff: one commit, two versions, or the changes since my review.

use std::collections::HashMap;
use std::sync::Arc;

use super::PullViews;
use super::pull::{PullView, ScopeView};
use crate::diff::{Anchor, Diff, LineRef, LineSpan, Side};
use crate::error::Result;
use crate::pull::{DiffScope, DiffVersion, PartialDiff, Target, Thread};
use crate::services::pulls::since::ChangesSinceReview;

impl PullViews {
    /// Makes `view` show `partial`, with the threads and drafts whose lines it has.
    pub async fn narrow_to_partial(&self, view: &mut PullView, partial: PartialDiff) -> Result<()> {
        let PartialDiff { scope, version, caveats } = partial;
        let whole = view.snapshot.diff_version();
        let threads = view.snapshot.pull.discussion.threads.known();
        let threads = self.threads_in(&view.target, threads, &whole, &version).await;
        view.reviewer = self.reviewer_state(&view.target, &view.snapshot, &version).await?;
        if version.head_sha != whole.head_sha {
            view.annotations.clear();
        }
        view.scope = Some(ScopeView {
            commit: matches!(scope, DiffScope::Commit(_)).then(|| version.head_sha.clone()),
            from: version.base_sha,
            to: version.head_sha,
            whole_diff_id: whole.diff_id,
        });
        view.caveats.extend(caveats);
        view.snapshot.version.diff_id = version.diff_id;
        view.replace_diff(version.diff);
        *Arc::make_mut(&mut view.snapshot.pull).discussion.threads.known_mut() = threads;
        Ok(())
    }

    pub async fn narrow_to_changes_since_review(&self, view: &mut PullView) -> Result<()> {
        let whole = view.snapshot.diff_version();
        view.narrow_to_changes(
            self.pulls.changes_since_review(&view.target, &view.snapshot, &whole).await?,
        );
        Ok(())
    }

    /// Those of the threads of `whole` that are on a line or a file of `partial`, with its lines.
    pub async fn threads_in(
        &self,
        target: &Target,
        threads: &[Thread],
        whole: &DiffVersion,
        partial: &DiffVersion,
    ) -> Vec<Thread> {
        let anchored = |thread| Some((thread, anchor_of(thread, &whole.diff)?));
        let (threads, anchors): (Vec<&Thread>, Vec<Anchor>) =
            threads.iter().filter_map(anchored).unzip();
        let carried = self.pulls.carry(target, &anchors, whole, partial).await;
        let place = |(thread, carried): (&Thread, Result<Option<Anchor>>)| {
            // If the file could not be loaded, the thread stands with its file and its own hunk.
            let Ok(anchor) = carried else {
                return Some(Thread { line: None, start_line: None, ..thread.clone() });
            };
            let anchor = anchor?;
            Some(Thread {
                path: anchor.path().into(),
                side: anchor.span().map_or(thread.side, |span| span.end.side),
                line: anchor.span().map(|span| span.end.line),
                start_line: anchor.span().and_then(|span| Some(span.start?.line)),
                ..thread.clone()
            })
        };
        threads.into_iter().zip(carried).filter_map(place).collect()
    }
}

impl PullView {
    fn narrow_to_changes(&mut self, since: ChangesSinceReview) {
        self.replace_diff(Arc::new(since.diff));
        self.caveats.extend(since.caveats);
        let pull = Arc::make_mut(&mut self.snapshot.pull);
        self.threads.answered = pull.threads_answered_since(since.baseline.at);
        self.threads.folds_those_elsewhere = true;
        self.since = Some(since.baseline);
        for thread in pull.discussion.threads.known_mut() {
            // The old side of this diff is not the one that the threads' lines were counted in.
            if thread.side == Side::Left {
                thread.line = None;
            }
            if let Some(place) = replacement_of(thread, &pull.diff) {
                thread.side = place.side;
                thread.line = Some(place.line);
            }
        }
    }

    /// Shows another diff, with its files in the order that they have in this one.
    fn replace_diff(&mut self, diff: Arc<Diff>) {
        let rank: HashMap<&str, usize> =
            self.files().enumerate().map(|(rank, file)| (file.path.as_str(), rank)).collect();
        let mut order: Vec<usize> = (0..diff.files.len()).collect();
        order.sort_by_key(|index| {
            rank.get(diff.files[*index].path.as_str()).copied().unwrap_or(usize::MAX)
        });
        self.order = order.into();
        Arc::make_mut(&mut self.snapshot.pull).diff = diff;
    }
}

/// The place of a thread in the whole diff. `None` if it is outdated.
fn anchor_of(thread: &Thread, diff: &Diff) -> Option<Anchor> {
    if thread.original_line.is_none() && thread.line.is_none() {
        return diff.anchor(&thread.path, None).ok();
    }
    let at = |line| LineRef { side: thread.side, line };
    let span = LineSpan { start: thread.start_line.map(at), end: at(thread.line?) };
    let last_line = || diff.anchor(&thread.path, Some(LineSpan { start: None, ..span }));
    diff.anchor(&thread.path, Some(span)).or_else(|_| last_line()).ok()
}

/// The last line of the change that has replaced an outdated thread's lines, if only one can have.
fn replacement_of(thread: &Thread, since: &Diff) -> Option<LineRef> {
    if !thread.outdated || thread.side != Side::Right {
        return None;
    }
    let commented = thread.commented_lines()?;
    let is_commented = |text: &str| {
        !text.trim().is_empty()
            && commented.lines().any(|line| line == text.trim_end_matches(['\r', '\n']))
    };
    let file = since.file_now_at(&thread.path)?;
    let lines: Vec<_> = file.hunks().iter().flat_map(|hunk| hunk.lines()).collect();
    let runs = lines.chunk_by(|one, next| one.is_change() == next.is_change());
    let mut runs: Vec<_> = runs
        .filter(|run| run.iter().any(|line| line.new.is_none() && is_commented(line.text())))
        .collect();
    if runs.len() > 1 {
        runs.retain(|run| run.iter().any(|line| line.old == thread.original_line));
    }
    let [run] = runs[..] else { return None };
    let last = run.last()?;
    let side = if last.new.is_some() { Side::Right } else { Side::Left };
    Some(LineRef { side, line: last.number(side)? })
}
