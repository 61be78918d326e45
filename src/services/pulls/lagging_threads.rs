//! Threads that were written on an earlier commit. Until the next push, GitHub gives their lines as
//! they are in that commit, and not as they are at the head.

use std::ops::Range;

use futures_util::StreamExt;

use super::Pulls;
use crate::blocking::blocking;
use crate::code_graph::{OutlinedText, TrackedLines};
use crate::pull::{Pull, Target, Thread};

const THREADS_AT_ONCE: usize = 4;

impl Pulls {
    /// Counts the lines of every such thread at the head. One whose lines cannot be found there is put
    /// on none, and so is shown with its file and its old code.
    pub(super) async fn count_threads_at_the_head(&self, target: &Target, pull: &mut Pull) {
        let head = &pull.metadata.head_sha;
        let threads = pull.discussion.threads.known_mut().iter_mut();
        let count = |thread| self.count_at_the_head(target, thread, head);
        futures_util::stream::iter(threads).for_each_concurrent(THREADS_AT_ONCE, count).await;
    }

    async fn count_at_the_head(&self, target: &Target, thread: &mut Thread, head: &str) {
        let Some(commit) = thread.counted_at.take().filter(|commit| commit != head) else { return };
        let lines = self.lines_at_the_head(target, thread, &commit, head).await;
        thread.start_line = lines.as_ref().filter(|it| it.len() > 1).map(|it| it.start as u32 + 1);
        thread.line = lines.map(|lines| lines.end as u32);
    }

    async fn lines_at_the_head(
        &self,
        target: &Target,
        thread: &Thread,
        commit: &str,
        head: &str,
    ) -> Option<Range<usize>> {
        let last = thread.original_line?;
        let first = thread.original_start_line.filter(|first| *first < last).unwrap_or(last);
        let lines = (first as usize).checked_sub(1)?..last as usize;
        let path = thread.path.clone();
        let (then, now) = tokio::try_join!(
            self.head_text(target, commit, &path),
            self.head_text(target, head, &path)
        )
        .inspect_err(|error| tracing::info!("A thread on {path} cannot be placed yet: {error}"))
        .ok()?;
        let (then, now) = then.zip(now)?;
        let track = move || {
            let then = OutlinedText::new(&path, &then);
            let now = OutlinedText::new(&path, &now);
            let TrackedLines { lines: found, is_in_doubt, .. } =
                then.track_one(lines.clone(), &now);
            let is_same_code =
                then.text_of(&lines).split_whitespace().eq(now.text_of(&found).split_whitespace());
            (is_same_code && !is_in_doubt && !found.is_empty()).then_some(found)
        };
        blocking(track).await.ok()?
    }
}
