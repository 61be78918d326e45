//! Placing the threads of a branch's rounds in the code as it is now. None is ever orphaned: each
//! stands by the lines that replaced its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Pulls;
use super::files::MAX_FILE_BYTES;
use super::moved_code::{FileSuccession, MovesSince, new_file_with_its_old_text};
use super::thread_code::{CodeNow, CommentedFile, PlacedCode};
use crate::blocking::blocking;
use crate::diff::{Diff, Side};
use crate::error::Result;
use crate::pull::rounds::{
    BranchRounds, CommentedText, REVIEWER, Round, RoundComment, RoundThread, ThreadOrigin,
};
use crate::pull::{LocalRange, Pull, RoundThreadFacts, Target, Thread, ThreadRemark};
use crate::text::similarity::has_another_subject;

/// What every thread of one reading is placed in.
struct PlacingContext {
    head_sha: String,
    diff: Arc<Diff>,
    round_ids: Vec<u64>,
    leaves_changes_out: bool,
    /// If a range of commits is read, the ids of the rounds that were of a working tree.
    rounds_of_a_work_tree: Vec<u64>,
}

impl Pulls {
    pub(super) async fn round_threads(
        &self,
        range: &LocalRange,
        pull: &Pull,
        rounds: &BranchRounds,
    ) -> Result<Vec<Thread>> {
        let files = self.commented_files(range, &pull.metadata.head_sha, rounds).await?;
        let context = PlacingContext::new(range, pull, rounds);
        let placed = Arc::clone(&self.placed_code);
        blocking(move || {
            let mut threads: Vec<(u64, Thread)> =
                files.iter().flat_map(|file| file.place(&context, &placed)).collect();
            threads.sort_by_key(|(id, _)| *id);
            threads.into_iter().map(|(_, thread)| thread).collect()
        })
        .await
    }

    /// The current threads, grouped by the file that they were written on and the one that has
    /// their code at `head`.
    async fn commented_files(
        &self,
        range: &LocalRange,
        head: &str,
        rounds: &BranchRounds,
    ) -> Result<Vec<CommentedFile>> {
        let git = self.repositories.git_with_snapshots(range);
        let mut by_version: BTreeMap<(&str, Option<&str>), Vec<RoundThread>> = BTreeMap::new();
        for thread in rounds.current_threads() {
            let version = (thread.origin.path.as_str(), thread.origin.blob.as_deref());
            by_version.entry(version).or_default().push(thread.clone());
        }
        let paths: Vec<&str> = by_version.keys().map(|(path, _)| *path).collect();
        let at_head = git.files_at(head, &paths, MAX_FILE_BYTES).await?;
        let mut moves = MovesSince::new(&git, head, &rounds.rounds);
        let mut files = Vec::new();
        for ((path, blob), threads) in by_version {
            let mut file = CommentedFile {
                text_then: None,
                succession: FileSuccession::HasItsPath,
                path_now: path.into(),
                now: at_head.get(path).cloned(),
                threads,
            };
            if let Some(blob) = blob {
                file.text_then = self.store.document::<CommentedText>(blob.into()).await?.0;
            }
            let then = file.text_then.as_deref().unwrap_or_default();
            if file.now.is_none()
                && blob.is_some()
                && let Some(renamed) = moves.renamed_file(&file.threads[0].origin, then).await
            {
                file.now = git.files_at(head, &[&renamed], MAX_FILE_BYTES).await?.remove(&renamed);
                file.path_now = renamed;
                file.succession = FileSuccession::IsRenamed;
            }
            for ((path_now, succession), threads) in file.take_moved_threads(&mut moves).await {
                let now = git.files_at(head, &[&path_now], MAX_FILE_BYTES).await?.remove(&path_now);
                let text_then = file.text_then.clone();
                files.push(CommentedFile { threads, text_then, path_now, now, succession });
            }
            files.push(file);
        }
        Ok(files)
    }
}

impl CommentedFile {
    /// Takes out the threads whose definition has gone to another file, by the path of that file.
    async fn take_moved_threads(
        &mut self,
        moves: &mut MovesSince<'_>,
    ) -> BTreeMap<(String, FileSuccession), Vec<RoundThread>> {
        let mut moved: BTreeMap<(String, FileSuccession), Vec<RoundThread>> = BTreeMap::new();
        let then = self.text_then.as_deref().unwrap_or_default();
        let now = self.now.as_ref().map_or(Some(""), |file| file.text.as_deref());
        let Some(now) = now.filter(|now| *now != then) else { return moved };
        for thread in std::mem::take(&mut self.threads) {
            match moves.file_with_the_definition(&thread, then, now).await {
                Some(home) => moved.entry(home).or_default().push(thread),
                None => self.threads.push(thread),
            }
        }
        moved
    }

    fn place(&self, context: &PlacingContext, placed: &PlacedCode) -> Vec<(u64, Thread)> {
        let doubt = self.doubt_about_its_name(&context.diff);
        let place = |(thread, code): (&RoundThread, CodeNow)| {
            (thread.id, context.thread(thread, &self.path_now, code, doubt.clone()))
        };
        self.threads.iter().zip(placed.of(self)).map(place).collect()
    }

    /// A remark for each thread, if the file that has its name now may be a look-alike.
    fn doubt_about_its_name(&self, diff: &Diff) -> Option<ThreadRemark> {
        let now = self.now.as_ref()?.text.as_deref()?;
        let then = self.text_then.as_deref()?;
        let paths = [self.threads.first()?.origin.path.as_str(), &self.path_now];
        let may_be_a_sibling = match self.succession {
            FileSuccession::HasItsPath | FileSuccession::HasTheDefinition => false,
            FileSuccession::IsRenamed => has_another_subject(paths, [then, now]),
            FileSuccession::HasItsHeading => true,
        };
        if may_be_a_sibling {
            return Some(ThreadRemark::of_a_place_in_doubt());
        }
        let other = new_file_with_its_old_text(diff, &self.path_now, then, now)?;
        let text = format!(
            "{other} has the text that this file had. If the file was renamed, this comment is about that one."
        );
        Some(ThreadRemark { text, is_warning: false })
    }
}

impl PlacingContext {
    fn new(range: &LocalRange, pull: &Pull, rounds: &BranchRounds) -> Self {
        let is_of_a_work_tree = |round: &&Round| {
            let target = Target::parse(&round.target, Default::default(), &[]);
            !range.is_work_tree() && target.is_ok_and(|target| target.as_work_tree().is_some())
        };
        let of_a_work_tree = rounds.rounds.iter().filter(is_of_a_work_tree);
        let local = pull.metadata.local.as_ref();
        Self {
            head_sha: pull.metadata.head_sha.clone(),
            diff: Arc::clone(&pull.diff),
            round_ids: rounds.current_rounds().map(|round| round.id).collect(),
            leaves_changes_out: local.is_some_and(|local| local.leaves_changes_out),
            rounds_of_a_work_tree: of_a_work_tree.map(|round| round.id).collect(),
        }
    }

    fn thread(
        &self,
        stored: &RoundThread,
        path: &str,
        code: CodeNow,
        doubt: Option<ThreadRemark>,
    ) -> Thread {
        let origin = &stored.origin;
        let mut comments = stored.comments.iter().map(RoundComment::as_comment);
        let range_start =
            code.lines.as_ref().filter(|lines| lines.len() > 1).map(|lines| lines.start as u32 + 1);
        let mut facts = self.facts(stored, code);
        // Its lines may never have been committed, and a model is given a thread's hunk.
        let may_be_uncommitted =
            self.rounds_of_a_work_tree.contains(&stored.round) && facts.code_then != facts.code_now;
        let diff_hunk = if may_be_uncommitted { "" } else { origin.code.trim_end_matches('\n') };
        if self.rounds_of_a_work_tree.contains(&stored.round)
            && self.leaves_changes_out
            && facts.code_changed
        {
            let text = "This was written on the working tree, whose uncommitted changes this range leaves out. \
                Open :work to see what has become of its code.";
            facts
                .remarks
                .insert(0, ThreadRemark { text: text.into(), is_warning: !stored.is_resolved });
            facts.code_changed = false;
            facts.changed_since_my_comment = false;
        }
        if path != origin.path {
            let text = format!("This was in {} when you commented.", origin.path);
            facts.remarks.push(ThreadRemark { text, is_warning: false });
        }
        let doubt = doubt.filter(|doubt| !facts.remarks.contains(doubt));
        facts.remarks.extend(doubt);
        let (side, line, start_line) = match self.deleted_line_of(origin, path) {
            Some(line) => (Side::Left, Some(line), None),
            None => (Side::Right, facts.line, range_start),
        };
        Thread {
            id: stored.id.to_string(),
            path: path.into(),
            side,
            line,
            start_line,
            original_line: origin.span.map(|span| span.end.line),
            original_start_line: origin
                .span
                .and_then(|span| Some(span.first().line).filter(|_| span.is_all_on(span.end.side))),
            resolved: Some(stored.is_resolved),
            resolved_by: stored.is_resolved.then(|| REVIEWER.into()),
            outdated: false,
            diff_hunk: diff_hunk.into(),
            root: comments.next().unwrap_or_default(),
            replies: comments.collect(),
            counted_at: None,
            lines_at_replies: stored.lines_at_replies(),
            local: Some(Box::new(facts)),
        }
    }

    /// The deleted line that a thread was written on, if the diff still deletes it there.
    fn deleted_line_of(&self, origin: &ThreadOrigin, path: &str) -> Option<u32> {
        let span = origin.span.filter(|span| span.end.side == Side::Left)?;
        let anchor = self.diff.anchor(path, Some(span)).ok()?;
        (self.diff.code(&anchor) == origin.code).then_some(span.end.line)
    }

    /// A sentence for a thread that the agent calls done, if its code speaks against that.
    fn doubt_that_it_is_done(
        &self,
        stored: &RoundThread,
        code: &CodeNow,
        changed_since_my_comment: bool,
    ) -> Option<String> {
        let changed_since_the_round = code.digest != code.digest_then;
        if changed_since_my_comment {
            let fact = if changed_since_the_round {
                "only white space has changed"
            } else {
                "the code is back as it was when you first commented"
            };
            return code
                .has_same_words
                .then(|| format!("The agent says that this is done, and {fact}."));
        }
        if code.has_only_moved {
            let sentence = "The agent says that this is done. This code is the same, and has only changed \
                places with other code.";
            return Some(sentence.into());
        }
        if code.has_an_unparsed_change && !changed_since_the_round && !self.leaves_changes_out {
            let sentence = "The agent says that this is done, but these lines have not changed. Others in the \
                file have, and crs cannot parse it to be sure that they are no part of the same definition.";
            return Some(sentence.into());
        }
        let unchanged = if stored.origin.span.is_some() {
            "neither these lines nor the definition around them has"
        } else {
            "the text of this file has not"
        };
        let since = if changed_since_the_round { "your reply" } else { "your comment" };
        let caveat = if self.leaves_changes_out {
            " That is in the commits: there are uncommitted changes too, which this range leaves out."
        } else if code.has_a_change_beside_it && !changed_since_the_round {
            " Lines near them have changed, which may be what it means."
        } else {
            ""
        };
        Some(format!(
            "The agent says that this is done, but {unchanged} changed since {since}.{caveat}"
        ))
    }

    fn facts(&self, stored: &RoundThread, code: CodeNow) -> RoundThreadFacts {
        let (head_read, digest_read) = stored.last_read();
        let changed_since_the_round = code.digest != code.digest_then;
        let changed_since_my_comment = code.digest != digest_read.unwrap_or(&code.digest_then);
        let claimed_done = stored.is_claimed_done();
        let retest = stored.retest.as_ref().filter(|retest| retest.head_sha == self.head_sha);

        let mut remarks = Vec::new();
        if claimed_done && !stored.is_resolved {
            let doubt = self.doubt_that_it_is_done(stored, &code, changed_since_my_comment);
            remarks.extend(doubt.map(|text| ThreadRemark { text, is_warning: true }));
        }
        if code.is_place_in_doubt {
            remarks.push(ThreadRemark::of_a_place_in_doubt());
        }
        remarks.extend(retest.map(|retest| retest.as_remark()));
        let rows = stored.origin.code.split_inclusive('\n').filter(|row| !row.starts_with('\\'));
        RoundThreadFacts {
            round: self.round_ids.partition_point(|id| *id <= stored.round),
            // Lines that were only deleted stand by the line above the gap.
            line: code.lines.map(|lines| lines.end.max(1) as u32),
            code_then: rows
                .flat_map(|row| {
                    [row.get(1..).unwrap_or_default().trim_end_matches(['\r', '\n']), "\n"]
                })
                .collect(),
            code_now: code.text,
            changes_around: code.changes_around,
            code_changed: changed_since_the_round && (changed_since_my_comment || !claimed_done),
            claimed_done,
            remarks,
            changed_since_my_comment: changed_since_my_comment && changed_since_the_round,
            head_moved_since_my_comment: head_read != self.head_sha,
            test_passes: retest.and_then(|retest| retest.passes),
            code_digest: code.digest,
        }
    }
}
