//! The reviewer's own state on one pull request, with lines counted in a given diff.

use serde::Serialize;

use super::locate::DraftLocation;
use super::marks::ViewedProgress;
use super::outbox::OutboxItem;
use crate::app::App;
use crate::diff::{Anchor, LineSpan, Side};
use crate::error::Result;
use crate::pull::{DiffVersion, Draft, DraftSubject, PendingReview, PullSnapshot, Target};

const DRAFT_PREFIX: &str = "draft-";

#[derive(Debug, Clone, Serialize)]
pub struct ReviewerState {
    pub drafts: Vec<DraftView>,
    pub feedback: String,
    outbox: Vec<OutboxItem>,
    pub pending_review: Option<PendingReview>,
    viewed: Vec<String>,
    progress: ViewedProgress,
}

#[derive(Debug, Clone, Serialize)]
pub struct DraftView {
    pub id: String,
    path: String,
    line: Option<u32>,
    start_line: Option<u32>,
    original_line: Option<u32>,
    side: Side,
    start_side: Option<Side>,
    body: String,
    thread_id: Option<String>,
    in_reply_to: Option<String>,
    code: String,
    pub queued: bool,
    pub orphaned: bool,
}

impl App {
    pub async fn reviewer_state_in(
        &self,
        target: &Target,
        diff_id: Option<String>,
    ) -> Result<ReviewerState> {
        self.reviewer_state(
            target,
            &self.snapshot(target).await?,
            &self.shown_diff(target, diff_id).await?,
        )
        .await
    }

    pub(in crate::app) async fn reviewer_state(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
        shown: &DiffVersion,
    ) -> Result<ReviewerState> {
        let (drafts, discussion) = (self.store.drafts(target).await?, &snapshot.pull.discussion);
        let places = self.locate_drafts(target, &drafts, shown, discussion).await?;
        // GitHub counts its lines in today's diff.
        let is_current = shown.diff_id == snapshot.version.diff_id;
        let mut pending_review = discussion.pending.clone();
        pending_review
            .iter_mut()
            .flat_map(|review| &mut review.comments)
            .for_each(|comment| comment.line = comment.line.filter(|_| is_current));
        let marks = self.store.marks(target).await?;
        Ok(ReviewerState {
            drafts: drafts
                .iter()
                .zip(places)
                .map(|(draft, place)| DraftView::new(draft, &place, is_current))
                .collect(),
            feedback: self.store.feedback(target).await?,
            outbox: self
                .outbox()
                .await?
                .into_iter()
                .filter(|item| item.target == *target)
                .collect(),
            pending_review,
            progress: ViewedProgress::new(&shown.diff, &marks),
            viewed: marks.into_iter().collect(),
        })
    }
}

pub fn draft_name(id: i64) -> String {
    format!("{DRAFT_PREFIX}{id}")
}

pub fn draft_id(name: &str) -> Option<i64> {
    name.strip_prefix(DRAFT_PREFIX)?.parse().ok()
}

impl DraftView {
    /// A reply has its thread's line only in the current diff.
    pub(super) fn new(draft: &Draft, place: &DraftLocation<'_>, is_current: bool) -> Self {
        let last_known = draft.subject.latest_anchor().map(|spot| &spot.anchor);
        let (anchor, thread) = match place {
            DraftLocation::At(anchor) => (Some(anchor), None),
            DraftLocation::Reply(thread) => (None, *thread),
            DraftLocation::Orphaned => (None, None),
        };
        let (code, reply) = match &draft.subject {
            DraftSubject::Code { code, .. } => (code.clone(), None),
            DraftSubject::Thread { id, root_comment_id, path } => {
                (String::new(), Some((id, root_comment_id, path)))
            }
        };
        let (span, last_span) = (anchor.and_then(Anchor::span), last_known.and_then(Anchor::span));
        let start = span.and_then(|span: LineSpan| span.start);
        Self {
            id: draft_name(draft.id),
            path: anchor
                .or(last_known)
                .map(Anchor::path)
                .or(reply.map(|(.., path)| path.as_str()))
                .unwrap_or_default()
                .into(),
            line: span
                .map(|span| span.end.line)
                .or(thread.filter(|_| is_current).and_then(|thread| thread.line)),
            start_line: start.map(|start| start.line),
            original_line: last_span.map(|span| span.end.line),
            side: last_span
                .map(|span| span.end.side)
                .or(thread.map(|thread| thread.side))
                .unwrap_or_default(),
            start_side: start.map(|start| start.side),
            body: draft.body.clone(),
            thread_id: reply.map(|(id, ..)| id.clone()),
            in_reply_to: reply.map(|(_, root, _)| root.clone()),
            code,
            queued: draft.queued_in.is_some(),
            orphaned: matches!(place, DraftLocation::Orphaned),
        }
    }
}
