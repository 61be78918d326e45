//! The reviewer's own state on one pull request.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PullViews;
use crate::error::Result;
use crate::pull::{DiffVersion, PendingReview, PullSnapshot, Target};
use crate::rich_text::{RichText, TextContext};
use crate::services::drafts::view::DraftView;
use crate::services::outbox::item::OutboxItem;
use crate::services::outbox::marks::ViewedProgress;

/// The user's own work on a pull request: what is not sent yet, and what is marked as reviewed.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MyDraftsAndMarks {
    pub drafts: Vec<DraftView>,
    /// The review's summary so far, or empty.
    pub feedback: String,
    /// The `feedback`, parsed.
    rendered_feedback: RichText,
    /// This pull request's items in the outbox.
    outbox: Vec<OutboxItem>,
    /// The user's unsubmitted review on GitHub, usually begun in the browser, or null.
    pub pending_review: Option<PendingReview>,
    /// The parsed body of the `pending_review` and of each of its comments, by `id`.
    rendered_pending: BTreeMap<String, RichText>,
    /// The keys of the hunks and files that are marked as reviewed. Some may be keys of other
    /// versions of the diff.
    viewed: Vec<String>,
    /// How much of the diff is marked as reviewed.
    progress: ViewedProgress,
}

impl PullViews {
    /// The reviewer's state, with lines counted in `shown`.
    pub async fn reviewer_state(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
        shown: &DiffVersion,
    ) -> Result<MyDraftsAndMarks> {
        let drafts = self.drafts.views(target, snapshot, shown).await?;
        let mut pending_review = snapshot.pull.discussion.pending.clone();
        // GitHub counts the lines of a pending review in the current diff.
        if let Some(review) = &mut pending_review
            && shown.diff_id != snapshot.version.diff_id
        {
            for comment in &mut review.comments {
                comment.line = None;
            }
        }
        let mut outbox = self.outbox.items().await?;
        outbox.retain(|item| item.target == target.to_string());
        let marks = self.store.marks(target).await?;
        let feedback = self.store.feedback(target).await?;
        Ok(MyDraftsAndMarks {
            drafts,
            rendered_feedback: TextContext::of(target).render(&feedback),
            rendered_pending: TextContext::of(target).render_pending(pending_review.as_ref()),
            feedback,
            outbox,
            pending_review,
            progress: ViewedProgress::new(&shown.diff, &marks),
            viewed: marks.into_iter().collect(),
        })
    }
}
