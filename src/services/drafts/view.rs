//! Drafts as clients are given them, with lines counted in a given diff.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Drafts;
use super::locate::DraftLocation;
use crate::diff::{Anchor, LineSpan, Side};
use crate::error::Result;
use crate::pull::{DiffVersion, Draft, DraftSubject, PullSnapshot, Target};
use crate::rich_text::{RichText, TextContext};

const DRAFT_PREFIX: &str = "draft-";

/// A comment of the user's that is saved on this machine, and goes to GitHub with the review.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DraftView {
    /// The draft's id, such as `draft-12`.
    pub id: String,
    path: String,
    /// The line, or the last line of a range. Null if the draft is on a whole file or is orphaned.
    /// A reply has its thread's line in the current diff, and null in any other.
    line: Option<u32>,
    /// The first line of a range, or null.
    start_line: Option<u32>,
    /// The line that the draft was last known to be on, which says where an orphaned draft was.
    /// Null for a reply, and for a draft on a whole file.
    original_line: Option<u32>,
    /// The side that `line` is counted on.
    side: Side,
    /// The side that `start_line` is counted on, or null.
    start_side: Option<Side>,
    body: String,
    /// The `body`, parsed.
    rendered: RichText,
    /// The thread that the draft replies in. Null unless it is a reply.
    thread_id: Option<String>,
    /// The id of that thread's first comment. Null unless the draft is a reply.
    in_reply_to: Option<String>,
    /// The lines that the draft was written on, with their diff markers. Empty for a reply.
    code: String,
    /// Whether the draft is part of a review in the outbox, and so cannot be changed.
    pub queued: bool,
    /// Whether the draft's place is gone or ambiguous. It then stays until `EditComment` gives it a
    /// place or it is deleted.
    pub orphaned: bool,
    /// Whether the draft is on code that this view of a commit or of two versions does not show. It
    /// has no `line` then, and goes with the review all the same.
    elsewhere: bool,
}

impl Drafts {
    /// Every draft of a pull request, with its lines counted in `shown`.
    pub async fn views(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
        shown: &DiffVersion,
    ) -> Result<Vec<DraftView>> {
        self.views_of(target, &self.store.drafts(target).await?, snapshot, shown).await
    }

    pub(super) async fn views_of(
        &self,
        target: &Target,
        drafts: &[Draft],
        snapshot: &PullSnapshot,
        shown: &DiffVersion,
    ) -> Result<Vec<DraftView>> {
        let whole = if shown.is_partial() { snapshot.diff_version() } else { shown.clone() };
        let mut places = self.locate(target, drafts, &whole, &snapshot.pull.discussion).await?;
        if shown.is_partial() {
            let anchor_of = |place: &DraftLocation<'_>| match place {
                DraftLocation::At(anchor) => Some(anchor.clone()),
                _ => None,
            };
            let anchors: Vec<Anchor> = places.iter().filter_map(anchor_of).collect();
            let carried = self.pulls.carry(target, &anchors, &whole, shown).await;
            let on_code = places.iter_mut().filter(|place| matches!(place, DraftLocation::At(_)));
            for (place, carried) in on_code.zip(carried) {
                *place = carried.ok().flatten().map_or(DraftLocation::Elsewhere, DraftLocation::At);
            }
        }
        let is_current = shown.diff_id == snapshot.version.diff_id;
        let views = drafts.iter().zip(places);
        Ok(views.map(|(draft, place)| DraftView::new(target, draft, &place, is_current)).collect())
    }
}

pub fn draft_name(id: i64) -> String {
    format!("{DRAFT_PREFIX}{id}")
}

pub fn draft_id(name: &str) -> Option<i64> {
    name.strip_prefix(DRAFT_PREFIX)?.parse().ok()
}

impl DraftView {
    /// The view of `draft` at `place`. A reply gets its thread's line only if `is_current`, because
    /// GitHub counts that line in the current diff.
    pub fn new(
        target: &Target,
        draft: &Draft,
        place: &DraftLocation<'_>,
        is_current: bool,
    ) -> Self {
        let last_known = draft.subject.latest_anchor().map(|draft_anchor| &draft_anchor.anchor);
        let (anchor, thread) = match place {
            DraftLocation::At(anchor) => (Some(anchor), None),
            DraftLocation::Reply(thread) => (None, *thread),
            DraftLocation::Orphaned | DraftLocation::Elsewhere => (None, None),
        };
        let (code, reply) = match &draft.subject {
            DraftSubject::Code { code, .. } => (code.clone(), None),
            DraftSubject::Thread { id, root_comment_id, path, .. } => {
                (String::new(), Some((id, root_comment_id, path)))
            }
        };
        let span = anchor.and_then(Anchor::span);
        let last_span = last_known.and_then(Anchor::span);
        let thread_line = if is_current { thread.and_then(|thread| thread.line) } else { None };
        let commented_lines = match thread {
            Some(thread) => draft.subject.lines_of_a_reply().or_else(|| thread.commented_lines()),
            None => Some(code.split_inclusive('\n').filter_map(|line| line.get(1..)).collect()),
        };
        let start = span.and_then(|span: LineSpan| span.start);
        Self {
            id: draft_name(draft.id),
            path: anchor
                .or(last_known)
                .map(Anchor::path)
                .or(reply.map(|(.., path)| path.as_str()))
                .unwrap_or_default()
                .into(),
            line: span.map(|span| span.end.line).or(thread_line),
            start_line: start.map(|start| start.line),
            original_line: last_span.map(|span| span.end.line),
            side: last_span
                .map(|span| span.end.side)
                .or(thread.map(|thread| thread.side))
                .unwrap_or_default(),
            start_side: start.map(|start| start.side),
            body: draft.body.clone(),
            rendered: TextContext::of(target)
                .on_lines(commented_lines.as_deref())
                .render(&draft.body),
            elsewhere: matches!(place, DraftLocation::Elsewhere),
            thread_id: reply.map(|(id, ..)| id.clone()),
            in_reply_to: reply.map(|(_, root, _)| root.clone()),
            code,
            queued: draft.queued_in.is_some(),
            orphaned: matches!(place, DraftLocation::Orphaned),
        }
    }
}
