//! A pull request in the shapes that clients are given.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::blocks::{ThreadPosition, position};
use super::comments::{
    CommentView, ConversationEntry, ReviewView, ThreadPresenter, ThreadView, conversation,
};
use super::file::FileView;
use super::metadata::MetadataView;
use super::reviewer::MyDraftsAndMarks;
use crate::code_graph::Cohort;
use crate::diff::FileDiff;
use crate::features::file_ordering::reading_order;
use crate::features::review_ease::EaseRating;
use crate::pull::{Commit, PullNews, PullSnapshot, PushedHead, Target, Thread};
use crate::services::client::DiffRef;
use crate::services::plugin_output::AnnotationView;
use crate::services::pulls::since::ReviewBaseline;

/// The most files in an outline, so that the first screen of a huge pull request costs no more than
/// that of a large one.
const OUTLINE_FILES: usize = 100;

/// A snapshot with all that the store adds to it.
pub struct PullView {
    pub target: Target,
    pub snapshot: PullSnapshot,
    /// The indices of the diff's files, in reading order. If it is not set, the default order is
    /// computed on first use.
    pub order: OnceLock<Vec<usize>>,
    /// A digest of the whole diff's reading order. Narrowing or grouping the view does not change
    /// it.
    pub order_id: String,
    pub rating: EaseRating,
    pub annotations: Vec<AnnotationView>,
    pub refresh_error: Option<String>,
    pub reviewer: MyDraftsAndMarks,
    pub worktree: Option<PathBuf>,
    /// The review that the diff has been narrowed to the changes since, if it has been.
    pub since: Option<ReviewBaseline>,
    /// The commit or the versions that the diff has been narrowed to, if it has been.
    pub scope: Option<ScopeView>,
    pub caveats: Vec<String>,
    pub threads: ThreadPresenter,
    /// The number of open threads, also of those that a narrowed view leaves out.
    pub unresolved: usize,
    pub news: PullNews,
    /// The cohorts that the files have been grouped by, if they have been.
    pub cohorts: Option<Vec<Cohort>>,
}

/// The fields that a whole pull request and its outline both have.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PullHeader {
    /// The canonical target.
    pub target: String,
    pub metadata: MetadataView,
    commits: Vec<Commit>,
    /// The plugins' annotations for this head.
    annotations: Vec<AnnotationView>,
    /// A sentence for each thing that could not be loaded, or that local work leaves out.
    pub missing: Vec<String>,
    /// When this copy was fetched.
    #[schemars(with = "crate::text::TimeText")]
    pub fetched_at: Timestamp,
    /// Why the last refresh failed, or null if it did not.
    refresh_error: Option<String>,
    #[serde(flatten)]
    reviewer: MyDraftsAndMarks,
}

/// A pull request in one reply, with its diff as text and its comments beside it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WholePull {
    #[serde(flatten)]
    pub header: PullHeader,
    /// The diff as unified text, with the files in reading order.
    pub diff: String,
    /// All changed files in reading order, each path once.
    files: Vec<FileView>,
    /// The comments of the threads that are not outdated, and then those of the conversation.
    pub comments: Vec<CommentView>,
    /// The comments of the outdated threads.
    pub outdated_comments: Vec<CommentView>,
    /// The submitted reviews.
    pub reviews: Vec<ReviewView>,
}

/// What stands above a pull request's diff: its metadata, conversation, commits and first files,
/// and the user's drafts.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PullOutline {
    #[serde(flatten)]
    pub header: PullHeader,
    /// The name of this version of the diff. Pass it as `DiffID` with any line number.
    diff_id: String,
    /// The name of the files' reading order. It changes when they get a new one.
    order_id: String,
    /// The comments that are on no file, and the reviews, oldest first.
    conversation: Vec<ConversationEntry>,
    /// The first 100 files, in reading order. Empty from `GetPROutline` with `Threads`.
    files: Vec<FileView>,
    /// The number of files in the diff, including those that `files` leaves out.
    file_count: usize,
    /// The threads on files that are no longer in the diff.
    stray_threads: Vec<ThreadView>,
    /// The number of threads that are not resolved.
    unresolved: usize,
    /// The user's review that the diff shows the changes since. Null except from `GetChangesSince`.
    since: Option<ReviewBaseline>,
    /// The commit or the two versions that the diff shows. Null for the whole diff.
    scope: Option<ScopeView>,
    /// What is new since the user last opened the pull request.
    news: PullNews,
    /// Each known head but the first, oldest first, to show in the conversation.
    pushes: Vec<PushedHead>,
    /// Whether the user's last review was of another head, so that `GetChangesSince` is worth
    /// offering.
    can_show_since: bool,
    /// The cohorts that the files are grouped by. Null unless `ByCohort` was given.
    cohorts: Option<Vec<CohortView>>,
}

/// A group of changed files that are best read together, with a diagram of it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct CohortView {
    #[serde(flatten)]
    cohort: Cohort,
    /// A diagram of the cohort, as lines of text.
    diagram: Vec<String>,
}

/// The part of the history that a view shows.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ScopeView {
    /// The commit that is shown. Null if two versions are compared.
    pub commit: Option<String>,
    /// The earlier version, or the commit's first parent.
    pub from: String,
    /// The commit whose files are the new side.
    pub to: String,
    /// The `diff_id` of the whole diff, which the places of reports and plugins are counted in.
    pub whole_diff_id: String,
}

impl PullOutline {
    /// The head and the diff that this is the outline of.
    pub fn diff_ref(&self) -> DiffRef {
        DiffRef {
            head_sha: Some(self.header.metadata.head_sha.clone()),
            diff_id: Some(self.diff_id.clone()),
        }
    }
}

impl CohortView {
    fn new(cohort: &Cohort) -> Self {
        Self { diagram: cohort.diagram(), cohort: cohort.clone() }
    }
}

impl PullView {
    pub fn group_by(&mut self, cohorts: Vec<Cohort>, caveat: Option<String>) {
        let rank: HashMap<&String, usize> =
            cohorts.iter().flat_map(|cohort| &cohort.files).zip(0..).collect();
        let files = &self.snapshot.pull.diff.files;
        let mut order = self.order().to_vec();
        order.sort_by_key(|index| rank.get(&files[*index].path).copied().unwrap_or(usize::MAX));
        self.order = order.into();
        self.caveats.extend(caveat);
        self.cohorts = Some(cohorts);
    }

    pub fn ignore_whitespace(&mut self) {
        let pull = Arc::make_mut(&mut self.snapshot.pull);
        pull.diff = Arc::new(pull.diff.ignoring_whitespace());
    }

    pub fn whole(&self) -> WholePull {
        let discussion = &self.snapshot.pull.discussion;
        let in_threads = discussion
            .threads
            .known()
            .iter()
            .flat_map(|thread| CommentView::of_thread(&self.target, thread));
        let conversation = discussion
            .conversation
            .known()
            .iter()
            .map(|comment| CommentView::in_conversation(&self.target, comment));
        let (outdated_comments, comments) =
            in_threads.chain(conversation).partition(|comment| comment.facts.outdated);
        WholePull {
            header: self.header(),
            diff: self.files().map(FileDiff::to_string).collect(),
            files: FileView::one_for_each_path(self.files()),
            comments,
            outdated_comments,
            reviews: discussion
                .reviews
                .known()
                .iter()
                .map(|review| ReviewView::new(&self.target, review))
                .collect(),
        }
    }

    pub fn outline(&self) -> PullOutline {
        PullOutline {
            files: self.files().take(OUTLINE_FILES).map(FileView::new).collect(),
            ..self.outline_without_files()
        }
    }

    pub fn outline_without_files(&self) -> PullOutline {
        let pull = &self.snapshot.pull;
        let threads = pull.discussion.threads.known();
        let strays =
            threads.iter().filter(|thread| pull.diff.files_at(&thread.path).next().is_none());
        PullOutline {
            header: self.header(),
            diff_id: self.snapshot.version.diff_id.clone(),
            order_id: self.order_id.clone(),
            conversation: conversation(&self.target, pull),
            scope: self.scope.clone(),
            news: self.news.clone(),
            pushes: if pull.metadata.is_work_tree() {
                Vec::new()
            } else {
                pull.heads().into_iter().skip(1).collect()
            },
            files: Vec::new(),
            file_count: pull.diff.files.len(),
            since: self.since.clone(),
            cohorts: self
                .cohorts
                .as_ref()
                .map(|cohorts| cohorts.iter().map(CohortView::new).collect()),
            can_show_since: pull
                .discussion
                .my_last_review()
                .is_some_and(|review| review.commit.as_ref() != Some(&pull.metadata.head_sha)),
            stray_threads: strays.map(|thread| self.threads.view(thread, false)).collect(),
            unresolved: self.unresolved,
        }
    }

    /// The threads on files of the diff: all of them, or those that `ids` names.
    pub fn threads(&self, ids: Option<&[String]>) -> Vec<ThreadView> {
        let pull = &self.snapshot.pull;
        let view = |thread: &Thread| match position(&pull.diff, thread) {
            ThreadPosition::Line { .. } => Some(self.threads.view(thread, true)),
            ThreadPosition::File(_) => Some(self.threads.view(thread, false)),
            ThreadPosition::Stray => None,
        };
        pull.discussion
            .threads
            .known()
            .iter()
            .filter(|thread| ids.is_none_or(|ids| ids.contains(&thread.id)))
            .filter_map(view)
            .collect()
    }

    pub fn order(&self) -> &[usize] {
        self.order.get_or_init(|| reading_order(&self.snapshot.pull.diff, None))
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &FileDiff> {
        self.order().iter().map(|index| &self.snapshot.pull.diff.files[*index])
    }

    fn header(&self) -> PullHeader {
        let pull = &self.snapshot.pull;
        PullHeader {
            target: self.target.to_string(),
            metadata: MetadataView::new(
                &self.target,
                pull,
                self.rating,
                self.worktree.clone().unwrap_or_default(),
            ),
            commits: pull.commits.known().to_vec(),
            annotations: self.annotations.clone(),
            missing: [&pull.missing(), pull.metadata.local_notes(), &self.caveats].concat(),
            reviewer: self.reviewer.clone(),
            fetched_at: pull.fetched_at,
            refresh_error: self.refresh_error.clone(),
        }
    }
}
