//! Drafts as clients are given them, with lines counted in a given diff.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Drafts;
use super::locate::DraftLocation;
use crate::diff::{Anchor, LineSpan, Side};
use crate::error::Result;
use crate::pull::{DiffVersion, Draft, DraftSubject, PullSnapshot, Target};

const DRAFT_PREFIX: &str = "draft-";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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

impl Drafts {
    /// Every draft of a pull request, with its lines counted in `shown`.
    pub async fn views(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
        shown: &DiffVersion,
    ) -> Result<Vec<DraftView>> {
        let drafts = self.store.drafts(target).await?;
        let places = self.locate(target, &drafts, shown, &snapshot.pull.discussion).await?;
        let is_current = shown.diff_id == snapshot.version.diff_id;
        let views = drafts
            .iter()
            .zip(places)
            .map(|(draft, place)| DraftView::new(draft, &place, is_current));
        Ok(views.collect())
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
    pub fn new(draft: &Draft, place: &DraftLocation<'_>, is_current: bool) -> Self {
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
