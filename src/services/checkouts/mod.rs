//! The user's own checkout of what is reviewed. Only here does crs change their files or branches,
//! and only on their command.

mod file_threads;
mod own_file;
pub mod suggestions;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use own_file::OwnFile;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use super::base::ServiceBase;
use super::config::LiveConfig;
use super::finder::PullFinder;
use super::pulls::Pulls;
use super::repositories::Repositories;
use super::rounds::Rounds;
use super::worktrees::{WorktreeView, Worktrees};
use crate::blocking::blocking;
use crate::code_graph::OutlinedText;
use crate::diff::{Side, decode_text};
use crate::error::{Error, Result};
use crate::git::{PathContent, UserClone};
use crate::pull::{Metadata, Pull, PullRef, Target, Thread};
use crate::store::Store;

/// Finds the user's own checkouts, and the lines of a review in them.
pub struct OwnCheckouts {
    store: Store,
    config: Arc<LiveConfig>,
    repositories: Arc<Repositories>,
    pulls: Arc<Pulls>,
    worktrees: Arc<Worktrees>,
    finder: Arc<PullFinder>,
    rounds: Arc<Rounds>,
    /// When GitHub last knew of no pull request for a branch, by its clone and its name.
    branches_without_a_pull: Mutex<HashMap<(PathBuf, String), Timestamp>>,
}

/// Where the user has the branch that is reviewed.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CheckoutView {
    /// The user's clone that has the branch checked out, or null.
    pub path: Option<PathBuf>,
    /// The clone in which `CheckOutBranch` would check it out. Null if the user has none.
    clone: Option<PathBuf>,
    /// The branch's name.
    branch: String,
}

/// A line of a file in the user's own checkout.
#[derive(Debug, Serialize, JsonSchema)]
pub struct OwnLine {
    /// The file's absolute name.
    file: PathBuf,
    /// The same line there or, if it has changed, the one that replaced it.
    line: u32,
}

/// Some lines, with the whole file that they are counted in.
struct QuotedLines {
    text: String,
    lines: Range<usize>,
}

impl OwnCheckouts {
    pub fn new(
        base: &ServiceBase,
        repositories: &Arc<Repositories>,
        pulls: &Arc<Pulls>,
        worktrees: &Arc<Worktrees>,
        finder: &Arc<PullFinder>,
        rounds: &Arc<Rounds>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: base.store.clone(),
            config: Arc::clone(&base.config),
            repositories: Arc::clone(repositories),
            pulls: Arc::clone(pulls),
            worktrees: Arc::clone(worktrees),
            finder: Arc::clone(finder),
            rounds: Arc::clone(rounds),
            branches_without_a_pull: Mutex::default(),
        })
    }

    /// The folder in which to visit the files: the user's own for their own work, and else a worktree.
    pub async fn folder_to_visit(
        &self,
        target: &Target,
        dir: Option<&Path>,
    ) -> Result<WorktreeView> {
        let snapshot = self.pulls.snapshot(target).await?;
        let own = match target.as_work_tree() {
            Some(range) => Some(range.dir.clone()),
            None if snapshot.pull.metadata.mine => self.find(target, dir).await?.path,
            None => None,
        };
        match own {
            Some(path) => Ok(WorktreeView::of_own_checkout(path, snapshot.version.head_sha)),
            None => self.worktrees.check_out_head(target).await,
        }
    }

    /// Looks in the clone that `dir` is in, and then under `RepoLocation`, each with its linked worktrees.
    pub async fn find(&self, target: &Target, dir: Option<&Path>) -> Result<CheckoutView> {
        let pull = match target {
            Target::Pull(pull) => pull,
            Target::Range(range) => {
                let branch = self.pulls.local_snapshot(target).await?.1.branch;
                let is_checked_out =
                    self.repositories.git_in(Some(&range.dir)).checked_out_branch().await?
                        == branch;
                return Ok(CheckoutView {
                    path: is_checked_out.then(|| range.dir.clone()),
                    clone: Some(range.dir.clone()),
                    branch,
                });
            }
        };
        let metadata = self.pulls.snapshot(target).await?.pull.metadata.clone();
        let mut clones = Vec::new();
        if let Ok(root) = self.repositories.git_in(dir).root().await {
            let here = self.repositories.clone_in(Some(&root));
            let is_ours = self.worktrees.is_ours(&root);
            if !is_ours && here.remote_for(&pull.repo).await.is_some() {
                clones.push(here);
            }
        }
        clones.extend(self.repositories.users_clone(&pull.repo).await);
        let mut view = CheckoutView {
            path: None,
            clone: clones.first().map(|clone| clone.dir().into()),
            branch: metadata.head_ref.clone(),
        };
        for clone in &clones {
            for checkout in clone.with_its_worktrees().await {
                if is_on_the_branch_of(&checkout, pull, &metadata).await {
                    view.path = Some(checkout.dir().into());
                    return Ok(view);
                }
            }
        }
        Ok(view)
    }

    /// Checks the reviewed branch out in the user's clone. No change of theirs is discarded.
    pub async fn check_out_branch(
        &self,
        target: &Target,
        dir: Option<&Path>,
    ) -> Result<CheckoutView> {
        let found = self.find(target, dir).await?;
        if found.path.is_some() {
            return Ok(found);
        }
        let pull = match target {
            Target::Pull(pull) => pull,
            Target::Range(range) => return self.switch_back(&range.dir, found).await,
        };
        let folder = found.clone.ok_or_else(|| {
            Error::usage(
                format!("You have no clone of {} here", pull.repo),
                "clone it under RepoLocation, or run this inside a clone",
            )
        })?;
        let metadata = self.pulls.snapshot(target).await?.pull.metadata.clone();
        if metadata.is_from_a_strangers_fork() {
            let cause =
                "That branch is in another person's fork, and a branch of yours may have its name";
            return Err(Error::usage(cause, "visit its files in the worktree instead"));
        }
        let clone = self.repositories.clone_in(Some(&folder));
        let git = self.worktrees.with_head(target, &metadata, clone.git().clone()).await?;
        let remote = clone.remote_for(&pull.repo).await.filter(|_| !metadata.from_fork);
        git.switch_to(&metadata.head_ref, &metadata.head_sha, remote.as_deref()).await?;
        Ok(CheckoutView { path: Some(folder.clone()), clone: Some(folder), branch: found.branch })
    }

    /// Switches the folder of local work back to the branch that is reviewed.
    async fn switch_back(&self, folder: &Path, found: CheckoutView) -> Result<CheckoutView> {
        let git = self.repositories.git_in(Some(folder));
        if !git.has_branch(&found.branch).await? {
            let cause = format!("{} has no branch {}", folder.display(), found.branch);
            return Err(Error::usage(cause, "check the reviewed code out yourself"));
        }
        git.switch_to(&found.branch, &found.branch, None).await?;
        Ok(CheckoutView { path: Some(folder.into()), ..found })
    }

    /// Finds in the user's file the line that is counted at `commit`. `unsaved` is the file's text,
    /// if an editor has a newer one than the disk.
    pub async fn locate_line(
        &self,
        target: &Target,
        dir: Option<&Path>,
        (commit, path, line): (&str, &str, u32),
        unsaved: Option<String>,
    ) -> Result<OwnLine> {
        let root = match target {
            Target::Range(range) => range.dir.clone(),
            Target::Pull(_) => self.checkout_of(target, dir).await?,
        };
        let file = root.join(own_file::checked_path(path)?);
        let now = match unsaved {
            Some(text) => text,
            None => OwnFile::read(&root, path).map(|file| file.text()).unwrap_or_default(),
        };
        let Some(then) =
            self.text_at(target, &root, commit, path).await.filter(|_| !now.is_empty())
        else {
            return Ok(OwnLine { file, line });
        };
        let path = path.to_owned();
        let track = move || {
            let lines = (line as usize).saturating_sub(1)..line as usize;
            OutlinedText::new(&path, &then).track_one(lines, &OutlinedText::new(&path, &now)).lines
        };
        let lines = blocking(track).await?;
        Ok(OwnLine { file, line: (lines.start + 1).min(lines.end).max(1) as u32 })
    }

    async fn checkout_of(&self, target: &Target, dir: Option<&Path>) -> Result<PathBuf> {
        let found = self.find(target, dir).await?;
        found.path.ok_or_else(|| {
            Error::usage(
                format!("The branch {} is not checked out in a clone of yours", found.branch),
                "check it out first",
            )
        })
    }

    /// A file at a commit, from the checkout at `root` if that has the commit.
    async fn text_at(
        &self,
        target: &Target,
        root: &Path,
        commit: &str,
        path: &str,
    ) -> Option<String> {
        let is_an_id = !commit.is_empty() && commit.bytes().all(|digit| digit.is_ascii_hexdigit());
        if !is_an_id {
            return None;
        }
        let clone = self.repositories.clone_in(Some(root));
        match clone.read(commit, path).await {
            Ok(PathContent::File(bytes)) => Some(decode_text(&bytes)),
            _ => self.pulls.head_text(target, commit, path).await.ok().flatten(),
        }
    }

    /// The lines that a thread is on: at the commit that it was written on, or else at the head. GitHub
    /// follows a line by a plain diff, which can take it to a function that looks like its own.
    async fn lines_of_thread(
        &self,
        target: &Target,
        root: &Path,
        pull: &Pull,
        thread: &Thread,
    ) -> Option<QuotedLines> {
        if thread.side != Side::Right {
            return None;
        }
        let as_written = async {
            let mut reviews = pull.discussion.reviews.known().iter();
            let review = reviews
                .find(|review| Some(&review.comment.node_id) == thread.root.review_id.as_ref())?;
            let text = self.text_at(target, root, review.commit.as_ref()?, &thread.path).await?;
            QuotedLines::numbered(text, thread.original_start_line, thread.original_line?)
        };
        let as_written = as_written.await;
        if thread.line.is_none() || thread.outdated {
            return as_written;
        }
        // A review that was pending during a push has comments on another commit than its own.
        let is_as_quoted = |found: &QuotedLines| {
            let lines = found.text.lines().skip(found.lines.start).take(found.lines.len());
            thread.commented_lines().is_some_and(|quoted| quoted.lines().eq(lines))
        };
        match as_written.filter(is_as_quoted) {
            Some(as_written) => Some(as_written),
            None => self.lines_at_the_head(target, root, pull, thread).await,
        }
    }

    async fn lines_at_the_head(
        &self,
        target: &Target,
        root: &Path,
        pull: &Pull,
        thread: &Thread,
    ) -> Option<QuotedLines> {
        let text = self.text_at(target, root, &pull.metadata.head_sha, &thread.path).await?;
        QuotedLines::numbered(text, thread.start_line, thread.line?)
    }
}

impl QuotedLines {
    /// The lines from `first`, if there is one, to `last`, counted from 1.
    fn numbered(text: String, first: Option<u32>, last: u32) -> Option<Self> {
        let start = first.unwrap_or(last).checked_sub(1)?;
        Some(Self { text, lines: start as usize..last as usize })
    }
}

async fn is_on_the_branch_of(clone: &UserClone, pull: &PullRef, metadata: &Metadata) -> bool {
    let may_be_a_namesake = metadata.is_from_a_strangers_fork();
    clone.current_branch().await.is_some_and(|branch| {
        branch.pull_number_in(&pull.repo) == Some(pull.number)
            || !may_be_a_namesake && branch.names.contains(&metadata.head_ref)
    })
}
