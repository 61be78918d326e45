//! A pull request in the shapes that clients are given.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::blocks::{Position, positions};
use super::plugins::AnnotationView;
use super::reviewing::{Baseline, ReviewerState, Since};
use crate::diff::{FileDiff, FileStatus, Side};
use crate::pull::{
    Ci, Comment, Commit, Pull, Reaction, Review, ReviewState, Snapshot, State, Target, Thread,
    paths,
};

/// So that the first screen of a huge pull request costs no more than that of a large one.
const OUTLINE_FILES: usize = 100;

/// A snapshot with all that the store adds to it.
pub struct Presented {
    pub target: Target,
    pub snapshot: Snapshot,
    /// Indices of the diff's files.
    pub order: Vec<usize>,
    /// Of the whole diff's order, however it is narrowed.
    pub order_id: String,
    pub rating: &'static str,
    pub annotations: Vec<AnnotationView>,
    pub refresh_error: Option<String>,
    pub reviewer: ReviewerState,
    pub worktree: Option<PathBuf>,
    /// Set once the diff has been narrowed to the changes since then.
    pub since: Option<Baseline>,
    pub caveats: Vec<String>,
}

/// What the whole pull request and its outline both have.
#[derive(Debug, Serialize)]
pub struct Common {
    pub target: Target,
    pub metadata: MetadataView,
    commits: Vec<Commit>,
    annotations: Vec<AnnotationView>,
    pub missing: Vec<String>,
    pub fetched_at: Timestamp,
    refresh_error: Option<String>,
    #[serde(flatten)]
    reviewer: ReviewerState,
}

#[derive(Debug, Serialize)]
pub struct WholePull {
    #[serde(flatten)]
    pub common: Common,
    pub diff: String,
    files: Vec<FileView>,
    pub comments: Vec<CommentView>,
    pub outdated_comments: Vec<CommentView>,
    pub reviews: Vec<ReviewView>,
}

#[derive(Debug, Serialize)]
pub struct Outline {
    #[serde(flatten)]
    common: Common,
    diff_id: String,
    order_id: String,
    conversation: Vec<Entry>,
    files: Vec<FileView>,
    file_count: usize,
    stray_threads: Vec<ThreadView>,
    unresolved: usize,
    since: Option<Baseline>,
    can_show_since: bool,
}

#[derive(Debug, Serialize)]
pub struct MetadataView {
    pub title: String,
    pub author: String,
    pub body: String,
    pub state: State,
    pub draft: bool,
    pub owner: String,
    pub repo: String,
    pub number: u32,
    pub url: String,
    head_sha: String,
    base_sha: String,
    pub base_ref: String,
    pub head_ref: String,
    pub additions: usize,
    pub deletions: usize,
    pub changed_files: usize,
    labels: Vec<String>,
    pub merge_conflicts: bool,
    pub ci: Ci,
    failing_checks: Vec<String>,
    reviewers: Vec<Reviewer>,
    pub review_ease: &'static str,
    worktree_path: PathBuf,
    mine: bool,
    merge_methods: Vec<String>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Debug, Serialize)]
struct Reviewer {
    name: String,
    state: &'static str,
}

#[derive(Debug, Serialize)]
pub struct FileView {
    path: String,
    old_path: Option<String>,
    status: FileStatus,
    additions: usize,
    deletions: usize,
    notes: Vec<String>,
    folded: bool,
}

/// What every kind of comment has.
#[derive(Debug, Serialize)]
pub struct Said {
    id: String,
    pub author: String,
    pub body: String,
    created_at: Timestamp,
    html_url: String,
    reactions: Vec<Reaction>,
    mine: bool,
}

/// Where a thread is, and how it stands.
#[derive(Debug, Default, Serialize)]
pub struct Anchor {
    pub path: String,
    side: Option<Side>,
    pub line: Option<u32>,
    start_line: Option<u32>,
    original_line: Option<u32>,
    pub resolved: Option<bool>,
    resolved_by: Option<String>,
    pub outdated: bool,
    diff_hunk: String,
}

#[derive(Debug, Serialize)]
pub struct CommentView {
    #[serde(flatten)]
    pub said: Said,
    #[serde(flatten)]
    pub anchor: Anchor,
    pub in_reply_to: Option<String>,
    thread_id: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct ThreadView {
    id: String,
    version: String,
    #[serde(flatten)]
    anchor: Anchor,
    folded: bool,
    comments: Vec<Said>,
}

#[derive(Debug, Serialize)]
pub struct ReviewView {
    #[serde(flatten)]
    pub said: Said,
    state: ReviewState,
    pub action: &'static str,
    commit_id: Option<String>,
    submitted_at: Timestamp,
}

/// A comment or a review in the conversation.
#[derive(Debug, Serialize)]
struct Entry {
    #[serde(flatten)]
    said: Said,
    action: &'static str,
    folded: bool,
    editable: bool,
}

impl Presented {
    pub fn narrow_to(&mut self, since: Since) {
        let rank: HashMap<&str, usize> =
            self.files().enumerate().map(|(rank, file)| (file.path.as_str(), rank)).collect();
        let mut order: Vec<usize> = (0..since.diff.files.len()).collect();
        order.sort_by_key(|index| {
            rank.get(since.diff.files[*index].path.as_str()).copied().unwrap_or(usize::MAX)
        });
        (self.order, self.since, self.caveats) = (order, Some(since.baseline), since.caveats);
        let pull = Arc::make_mut(&mut self.snapshot.pull);
        pull.diff = Arc::new(since.diff);
        // The old side of this diff is not the one that their lines were counted in.
        for thread in pull
            .discussion
            .threads
            .known_mut()
            .iter_mut()
            .filter(|thread| thread.side == Side::Left)
        {
            thread.line = None;
        }
    }

    pub fn ignore_whitespace(&mut self) {
        let pull = Arc::make_mut(&mut self.snapshot.pull);
        pull.diff = Arc::new(pull.diff.ignoring_whitespace());
    }

    pub fn whole(&self) -> WholePull {
        let discussion = &self.snapshot.pull.discussion;
        let in_threads = discussion.threads.known().iter().flat_map(CommentView::of_thread);
        let conversation = discussion.conversation.known().iter().map(|comment| CommentView {
            said: Said::new(comment),
            anchor: Anchor { resolved: Some(false), ..Anchor::default() },
            in_reply_to: None,
            thread_id: None,
        });
        let (outdated_comments, comments) =
            in_threads.chain(conversation).partition(|comment| comment.anchor.outdated);
        WholePull {
            common: self.common(),
            diff: self.files().map(FileDiff::to_string).collect(),
            files: self.files().map(FileView::new).collect(),
            comments,
            outdated_comments,
            reviews: discussion.reviews.known().iter().map(ReviewView::new).collect(),
        }
    }

    pub fn outline(&self) -> Outline {
        let pull = &self.snapshot.pull;

        let strays = self.placed_threads().filter(|(_, position)| *position == Position::Stray);
        Outline {
            common: self.common(),
            diff_id: self.snapshot.version.diff_id.clone(),
            order_id: self.order_id.clone(),
            conversation: conversation(pull),
            files: self.files().take(OUTLINE_FILES).map(FileView::new).collect(),
            file_count: self.order.len(),
            since: self.since.clone(),
            can_show_since: pull
                .discussion
                .my_last_review()
                .is_some_and(|review| review.commit.as_ref() != Some(&pull.metadata.head_sha)),
            stray_threads: strays.map(|(thread, _)| ThreadView::new(thread, false)).collect(),
            unresolved: pull
                .discussion
                .threads
                .known()
                .iter()
                .filter(|thread| thread.resolved != Some(true))
                .count(),
        }
    }

    /// Those that have a place in the diff.
    pub fn threads(&self) -> Vec<ThreadView> {
        let view = |(thread, position): (&Thread, Position)| match position {
            Position::Line { .. } => Some(ThreadView::new(thread, true)),
            Position::File(_) => Some(ThreadView::new(thread, false)),
            Position::Stray => None,
        };
        self.placed_threads().filter_map(view).collect()
    }

    fn placed_threads(&self) -> impl Iterator<Item = (&Thread, Position)> {
        let threads = self.snapshot.pull.discussion.threads.known();
        threads.iter().zip(positions(&self.snapshot.pull.diff, threads))
    }

    fn files(&self) -> impl Iterator<Item = &FileDiff> {
        self.order.iter().map(|index| &self.snapshot.pull.diff.files[*index])
    }

    fn common(&self) -> Common {
        let pull = &self.snapshot.pull;
        Common {
            target: self.target.clone(),
            metadata: MetadataView::new(
                pull,
                self.rating,
                self.worktree.clone().unwrap_or_default(),
            ),
            commits: pull.commits.known().to_vec(),
            annotations: self.annotations.clone(),
            missing: [pull.missing(), self.caveats.clone()].concat(),
            reviewer: self.reviewer.clone(),
            fetched_at: pull.fetched_at,
            refresh_error: self.refresh_error.clone(),
        }
    }
}

impl MetadataView {
    fn new(pull: &Pull, review_ease: &'static str, worktree_path: PathBuf) -> Self {
        let about = pull.metadata.clone();
        Self {
            reviewers: reviewers(pull),
            author: about.author.to_string(),
            title: about.title,
            body: about.body,
            state: about.state,
            draft: about.draft,
            owner: about.owner,
            repo: about.repo,
            number: about.number,
            url: about.url,
            head_sha: about.head_sha,
            base_sha: about.base_sha,
            base_ref: about.base_ref,
            head_ref: about.head_ref,
            additions: about.additions,
            deletions: about.deletions,
            changed_files: about.changed_files,
            labels: about.labels,
            merge_conflicts: about.merge_conflicts,
            ci: about.ci,
            failing_checks: about.failing_checks,
            review_ease,
            worktree_path,
            mine: about.mine,
            merge_methods: about.merge_methods,
            created_at: about.created_at,
            updated_at: about.updated_at,
        }
    }
}

/// Each reviewer once. A verdict says more than a request, and that more than having commented.
fn reviewers(pull: &Pull) -> Vec<Reviewer> {
    let verdicts = pull.discussion.standing_reviews().into_iter().map(|review| {
        let state =
            if review.state == ReviewState::Approved { "approved" } else { "changes-requested" };
        (review.comment.author.to_string(), state)
    });
    let requested =
        pull.metadata.requested_reviewers.iter().map(|name| (name.clone(), "requested"));
    let authors = pull.discussion.reviews.known().iter().map(|review| &review.comment.author);
    let commented = authors
        .filter(|author| !author.is(&pull.metadata.author))
        .map(|author| (author.to_string(), "commented"));
    let mut reviewers: Vec<Reviewer> = Vec::new();
    for (name, state) in verdicts.chain(requested).chain(commented) {
        if reviewers.iter().all(|known| known.name != name) {
            reviewers.push(Reviewer { name, state });
        }
    }
    reviewers
}

fn conversation(pull: &Pull) -> Vec<Entry> {
    let entry = |comment: &Comment, action| Entry {
        said: Said::new(comment),
        action,
        folded: comment.author.bot,
        editable: comment.mine && action == "commented",
    };
    let comments =
        pull.discussion.conversation.known().iter().map(|comment| entry(comment, "commented"));
    // Every reply in a thread makes an empty review.
    let says_something = |review: &&Review| {
        review.state != ReviewState::Commented || !review.comment.body.trim().is_empty()
    };
    let reviews = pull.discussion.reviews.known().iter().filter(says_something);
    let mut entries: Vec<Entry> = comments
        .chain(reviews.map(|review| entry(&review.comment, action(review.state))))
        .collect();
    entries.sort_by_key(|entry| entry.said.created_at);
    entries
}

fn action(state: ReviewState) -> &'static str {
    match state {
        ReviewState::Approved => "approved",
        ReviewState::ChangesRequested => "requested changes",
        ReviewState::Dismissed => "reviewed (dismissed)",
        ReviewState::Commented | ReviewState::Pending => "reviewed",
    }
}

pub fn short_hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..16].to_owned()
}

impl FileView {
    pub fn new(file: &FileDiff) -> Self {
        let is_generated = paths::looks_generated(&file.path);
        Self {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            status: file.status,
            additions: file.additions(),
            deletions: file.deletions(),
            notes: file
                .notes()
                .into_iter()
                .chain(is_generated.then(|| "generated".into()))
                .collect(),
            folded: is_generated,
        }
    }
}

impl Said {
    fn new(comment: &Comment) -> Self {
        let Comment { id, author, body, created_at, url, reactions, mine, .. } = comment.clone();
        Self { id, author: author.to_string(), body, created_at, html_url: url, reactions, mine }
    }
}

impl Anchor {
    fn new(thread: &Thread) -> Self {
        Self {
            path: thread.path.clone(),
            side: Some(thread.side),
            line: thread.line,
            start_line: thread.start_line,
            original_line: thread.original_line,
            resolved: thread.resolved,
            resolved_by: thread.resolved_by.clone(),
            outdated: thread.outdated,
            diff_hunk: thread.diff_hunk.clone(),
        }
    }
}

impl CommentView {
    fn of_thread(thread: &Thread) -> impl Iterator<Item = Self> {
        thread.comments().map(|comment| Self {
            said: Said::new(comment),
            anchor: Anchor::new(thread),
            in_reply_to: (comment.id != thread.root.id).then(|| thread.root.id.clone()),
            thread_id: Some(thread.id.clone()),
        })
    }
}

impl ThreadView {
    /// Under its line a thread needs no old hunk. Anywhere else it must not claim a line.
    pub fn new(thread: &Thread, is_at_line: bool) -> Self {
        let mut anchor = Anchor::new(thread);
        if is_at_line || thread.original_line.is_none() {
            anchor.diff_hunk.clear();
        }
        if !is_at_line {
            (anchor.line, anchor.start_line) = (None, None);
        }
        let comments: Vec<Said> = thread.comments().map(Said::new).collect();
        Self {
            id: thread.id.clone(),
            version: short_hash(&serde_json::to_vec(&(&anchor, &comments)).unwrap_or_default()),
            folded: thread.resolved == Some(true)
                || thread.comments().all(|comment| comment.author.bot),
            anchor,
            comments,
        }
    }
}

impl ReviewView {
    fn new(review: &Review) -> Self {
        Self {
            said: Said::new(&review.comment),
            state: review.state,
            action: action(review.state),
            commit_id: review.commit.clone(),
            submitted_at: review.comment.created_at,
        }
    }
}
