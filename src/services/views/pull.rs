//! A pull request in the shapes that clients are given.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::blocks::{ThreadPosition, position};
use super::comments::{CommentView, ConversationEntry, ReviewView, ThreadView, conversation};
use super::file::FileView;
use super::metadata::MetadataView;
use super::reviewer::ReviewerState;
use crate::diff::{FileDiff, Side};
use crate::features::file_ordering::reading_order;
use crate::features::review_ease::EaseRating;
use crate::graph::Cohort;
use crate::pull::{Commit, PullSnapshot, Target, Thread};
use crate::services::client::DiffRef;
use crate::services::plugin_output::AnnotationView;
use crate::services::pulls::since::{ChangesSinceReview, ReviewBaseline};

/// So that the first screen of a huge pull request costs no more than that of a large one.
const OUTLINE_FILES: usize = 100;

/// A snapshot with all that the store adds to it.
pub struct PullView {
    pub target: Target,
    pub snapshot: PullSnapshot,
    /// Indices of the diff's files. Unless it is set, the usual order is worked out when needed.
    pub order: OnceLock<Vec<usize>>,
    /// Of the whole diff's order, however it is narrowed.
    pub order_id: String,
    pub rating: EaseRating,
    pub annotations: Vec<AnnotationView>,
    pub refresh_error: Option<String>,
    pub reviewer: ReviewerState,
    pub worktree: Option<PathBuf>,
    /// Set once the diff has been narrowed to the changes since then.
    pub since: Option<ReviewBaseline>,
    pub caveats: Vec<String>,
    /// Set once the files have been put in their order.
    pub cohorts: Option<Vec<Cohort>>,
}

/// What the whole pull request and its outline both have.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PullHeader {
    pub target: String,
    pub metadata: MetadataView,
    commits: Vec<Commit>,
    annotations: Vec<AnnotationView>,
    pub missing: Vec<String>,
    #[schemars(with = "crate::text::TimeText")]
    pub fetched_at: Timestamp,
    refresh_error: Option<String>,
    #[serde(flatten)]
    reviewer: ReviewerState,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct WholePull {
    #[serde(flatten)]
    pub header: PullHeader,
    pub diff: String,
    files: Vec<FileView>,
    pub comments: Vec<CommentView>,
    pub outdated_comments: Vec<CommentView>,
    pub reviews: Vec<ReviewView>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PullOutline {
    #[serde(flatten)]
    pub header: PullHeader,
    diff_id: String,
    order_id: String,
    conversation: Vec<ConversationEntry>,
    files: Vec<FileView>,
    file_count: usize,
    stray_threads: Vec<ThreadView>,
    unresolved: usize,
    since: Option<ReviewBaseline>,
    can_show_since: bool,
    cohorts: Option<Vec<CohortView>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct CohortView {
    #[serde(flatten)]
    cohort: Cohort,
    diagram: Vec<String>,
}

impl PullOutline {
    /// Names the diff that this is the outline of.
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

    pub fn narrow_to(&mut self, since: ChangesSinceReview) {
        let rank: HashMap<&str, usize> =
            self.files().enumerate().map(|(rank, file)| (file.path.as_str(), rank)).collect();
        let mut order: Vec<usize> = (0..since.diff.files.len()).collect();
        order.sort_by_key(|index| {
            rank.get(since.diff.files[*index].path.as_str()).copied().unwrap_or(usize::MAX)
        });
        (self.order, self.since) = (order.into(), Some(since.baseline));
        self.caveats.extend(since.caveats);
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
        let conversation = discussion.conversation.known().iter().map(CommentView::in_conversation);
        let (outdated_comments, comments) =
            in_threads.chain(conversation).partition(|comment| comment.facts.outdated);
        WholePull {
            header: self.header(),
            diff: self.files().map(FileDiff::to_string).collect(),
            files: FileView::one_for_each_path(self.files()),
            comments,
            outdated_comments,
            reviews: discussion.reviews.known().iter().map(ReviewView::new).collect(),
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
        let strays = pull
            .discussion
            .threads
            .known()
            .iter()
            .filter(|thread| pull.diff.files_at(&thread.path).next().is_none());
        PullOutline {
            header: self.header(),
            diff_id: self.snapshot.version.diff_id.clone(),
            order_id: self.order_id.clone(),
            conversation: conversation(pull),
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
            stray_threads: strays.map(|thread| ThreadView::new(thread, false)).collect(),
            unresolved: pull
                .discussion
                .threads
                .known()
                .iter()
                .filter(|thread| thread.resolved != Some(true))
                .count(),
        }
    }

    /// Those that have a place in the diff, of all or of these.
    pub fn threads(&self, ids: Option<&[String]>) -> Vec<ThreadView> {
        let pull = &self.snapshot.pull;
        let view = |thread: &Thread| match position(&pull.diff, thread) {
            ThreadPosition::Line { .. } => Some(ThreadView::new(thread, true)),
            ThreadPosition::File(_) => Some(ThreadView::new(thread, false)),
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

    fn files(&self) -> impl Iterator<Item = &FileDiff> {
        self.order().iter().map(|index| &self.snapshot.pull.diff.files[*index])
    }

    fn header(&self) -> PullHeader {
        let pull = &self.snapshot.pull;
        PullHeader {
            target: self.target.to_string(),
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
