//! The open threads on one of the user's own files, for their editor to show in place.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::own_file::OwnFile;
use super::{OwnCheckouts, QuotedLines};
use crate::blocking::blocking;
use crate::code_graph::{OutlinedText, TrackedLines};
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{Pull, RoundThreadFacts, State, Target, Thread};
use crate::rich_text;
use crate::services::background::in_background;
use crate::services::pulls::FetchPurpose;
use crate::services::views::comments::PlainComment;

/// How long an answer from GitHub is used. An editor asks after every pause in typing.
const MAX_AGE: SignedDuration = SignedDuration::from_mins(5);

/// The open threads on one file of the user's.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct FileThreads {
    /// The threads of the branch's rounds, and then those of its pull request.
    threads: Vec<FileThread>,
    /// The targets whose `PRUpdated` may change this reply.
    targets: Vec<Target>,
    /// Why some threads may be missing, or null.
    warning: Option<String>,
}

/// An open thread, placed in the user's own text of its file.
#[derive(Debug, Serialize, JsonSchema)]
struct FileThread {
    /// The pull request or the local work that the thread belongs to.
    target: Target,
    /// The id that `PostReply` and `ResolveThread` take.
    id: String,
    /// The id of its first comment, which `ReplyToID` takes.
    comment_id: String,
    /// The first of its lines. Null when `line` is.
    start_line: Option<u32>,
    /// The last of its lines, or of those that replaced them. Null if it is on the whole file or on
    /// deleted lines, or if the version that it was written on cannot be read.
    line: Option<u32>,
    /// Whether its lines, or the definition around them, have changed since it was written.
    code_changed: bool,
    /// Whether it may have been written on other lines that look like these.
    place_in_doubt: bool,
    /// Whether an agent has said that it is done.
    claimed_done: bool,
    /// The id of its last comment that has a suggestion, or null.
    suggestion_id: Option<String>,
    /// The first comment, and then the replies.
    comments: Vec<PlainComment>,
}

/// The lines of the user's own file that a thread is on, or that have replaced those.
pub struct CodeInOwnFile {
    lines: Range<usize>,
    pub text: String,
    /// Whether they, or the definition around them, differ from the version that the thread is counted in.
    pub has_changed: bool,
    pub is_in_doubt: bool,
}

impl OwnCheckouts {
    /// The threads on `file`. `unsaved` is its text, if an editor has a newer one than the disk.
    pub async fn threads_on_file(
        self: &Arc<Self>,
        file: &Path,
        unsaved: Option<String>,
    ) -> Result<FileThreads> {
        let file = file.canonicalize().unwrap_or_else(|_| file.into());
        let Ok(root) = self.repositories.git_in(file.parent()).root().await else {
            return Ok(FileThreads::default());
        };
        let Ok(path) = file.strip_prefix(&root).map(Path::to_string_lossy) else {
            return Ok(FileThreads::default());
        };
        let now = unsaved.unwrap_or_else(|| {
            OwnFile::read(&root, &path).map(|file| file.text()).unwrap_or_default()
        });

        let local = self.rounds.latest_target(Some(&root)).await?;
        let mut found = FileThreads { targets: vec![local.clone()], ..FileThreads::default() };
        let rounds = self.rounds.rounds_in(Some(&root)).await?;
        if rounds.threads.iter().any(|thread| !thread.is_resolved) {
            found.threads = self.threads_of(&local, &root, &path, &now).await?;
        }
        let of_the_pull = async {
            let Some(target) = self.pull_of_the_branch(&root).await? else { return Ok(()) };
            found.targets.push(target.clone());
            found.threads.extend(self.threads_of(&target, &root, &path, &now).await?);
            in_background(&self.pulls, |pulls| async move {
                pulls
                    .fetch_since(&target, Timestamp::now() - MAX_AGE, FetchPurpose::Program)
                    .await
                    .map(drop)
            });
            Ok::<_, Error>(())
        };
        found.warning = of_the_pull.await.err().map(|error| error.to_string());
        Ok(found)
    }

    /// The pull request of the branch that is checked out at `root`, from the store if it is there.
    async fn pull_of_the_branch(&self, root: &Path) -> Result<Option<Target>> {
        let clone = self.repositories.clone_in(Some(root));
        let (Ok(repos), Some(branch)) =
            (self.repositories.github_repos_of(&clone).await, clone.current_branch().await)
        else {
            return Ok(None);
        };
        for name in &branch.names {
            let stored = self.store.pulls_from_branch(name.clone()).await?;
            let mut stored = stored.iter().filter_map(|key| self.config.target_of_key(key));
            if let Some(target) = stored
                .find(|target| matches!(target, Target::Pull(pull) if repos.contains(&pull.repo)))
            {
                return Ok(Some(target));
            }
        }
        let key = (root.to_owned(), branch.names.concat());
        let now = Timestamp::now();
        let last_asked = self.branches_without_a_pull.lock().get(&key).copied();
        if last_asked.is_some_and(|asked| now.duration_since(asked) < MAX_AGE) {
            return Ok(None);
        }
        let found = self.finder.of_current_branch(Some(root)).await;
        if let Ok(known) = &found
            && self.pulls.snapshot(&known.target).await?.pull.metadata.state == State::Open
        {
            return Ok(Some(known.target.clone()));
        }
        self.branches_without_a_pull.lock().insert(key, now);
        match found {
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => Ok(None),
        }
    }

    async fn threads_of(
        &self,
        target: &Target,
        root: &Path,
        path: &str,
        now: &str,
    ) -> Result<Vec<FileThread>> {
        let pull = self.pulls.snapshot(target).await?.pull;
        let mut threads = Vec::new();
        let is_open_here = |thread: &&Thread| thread.path == path && thread.resolved != Some(true);
        for thread in pull.discussion.threads.known().iter().filter(is_open_here) {
            let code = self.code_in_own_text(target, root, &pull, thread, now.into()).await?;
            threads.push(FileThread::new(target, thread, code));
        }
        Ok(threads)
    }

    /// The code of a thread as it is on disk in the checkout at `root`.
    pub async fn code_in_checkout(
        &self,
        target: &Target,
        root: &Path,
        pull: &Pull,
        thread: &Thread,
    ) -> Result<Option<CodeInOwnFile>> {
        let now = OwnFile::read(root, &thread.path).map(|file| file.text()).unwrap_or_default();
        self.code_in_own_text(target, root, pull, thread, now).await
    }

    /// `None` if the thread is on no new lines, or the version that they are counted in cannot be read.
    async fn code_in_own_text(
        &self,
        target: &Target,
        root: &Path,
        pull: &Pull,
        thread: &Thread,
        now: String,
    ) -> Result<Option<CodeInOwnFile>> {
        let Some(QuotedLines { text, lines }) =
            self.lines_of_thread(target, root, pull, thread).await
        else {
            return Ok(None);
        };
        let path = thread.path.clone();
        let track = move || {
            let then = OutlinedText::new(&path, &text);
            let now = OutlinedText::new(&path, &now);
            let TrackedLines { lines: tracked, is_in_doubt, .. } =
                then.track_one(lines.clone(), &now);
            CodeInOwnFile {
                has_changed: then.digest_around(&lines)
                    != then.later_digest(&lines, &now, &tracked),
                text: now.text_of(&tracked),
                lines: tracked,
                is_in_doubt,
            }
        };
        blocking(track).await.map(Some)
    }
}

impl CodeInOwnFile {
    /// The last of the lines, counted from 1. Lines that were only deleted stand by the one above the gap.
    pub fn last_line(&self) -> u32 {
        self.lines.end.max(1) as u32
    }
}

impl FileThread {
    fn new(target: &Target, thread: &Thread, code: Option<CodeInOwnFile>) -> Self {
        let line = code.as_ref().map(CodeInOwnFile::last_line);
        let facts = thread.local.as_deref();
        Self {
            target: target.clone(),
            id: thread.id.clone(),
            comment_id: thread.root.id.clone(),
            start_line: code.as_ref().map(|code| code.lines.start as u32 + 1).min(line),
            line,
            place_in_doubt: code.as_ref().is_some_and(|code| code.is_in_doubt)
                || facts.is_some_and(RoundThreadFacts::is_place_in_doubt),
            code_changed: code.is_some_and(|code| code.has_changed)
                || facts.map_or(thread.outdated, |facts| facts.code_changed),
            claimed_done: facts.is_some_and(|facts| facts.claimed_done),
            suggestion_id: thread
                .comments()
                .filter(|comment| !rich_text::suggestions(&comment.body).is_empty())
                .last()
                .map(|comment| comment.id.clone()),
            comments: thread.comments().map(PlainComment::new).collect(),
        }
    }
}
