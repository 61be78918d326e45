//! The steps by which a review gets to GitHub, and telling which of them GitHub already has.

use serde::{Deserialize, Serialize};

use super::Discussion;
use super::draft::{PendingComment, PendingReview, is_same_text};
use crate::diff::Anchor;

/// What a review will post, and how much of that GitHub is known to have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeliveryPlan {
    /// The commit that the notes' lines are counted in.
    pub commit: String,
    /// The pull request's head when the plan was made.
    pub head_sha: String,
    /// The id of the pull request's diff when the plan was made. `None` in a plan of crs 0.1.0.
    pub diff_id: Option<String>,
    pub notes: Vec<PlannedComment>,
    /// The node ids of my reviews from before this one.
    pub earlier_reviews: Vec<String>,
    /// The pending review's node id. `None` until we know that the review exists.
    pub review_id: Option<String>,
    /// The number of notes that the pending review holds once GitHub has applied the last request.
    pub notes_sent: Option<usize>,
    /// Whether the pending review has held every note, so one that is missing was deleted by the
    /// user.
    pub is_filled: bool,
    /// The drafts whose comments we have set out to delete from the pending review. That one of them
    /// is missing there says nothing of what the user did.
    #[serde(default)]
    pub withdrawn_drafts: Vec<i64>,
}

/// A comment with its place in the commit that it is sent for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedComment {
    pub draft: Option<i64>,
    pub body: String,
    pub to: CommentDestination,
}

/// Where a planned comment goes: on the code, or into a thread as a reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CommentDestination {
    Code(Anchor),
    Thread(String),
}

impl PlannedComment {
    /// The comment's anchor, unless it is a reply or about a whole file.
    pub fn on_lines(&self) -> Option<&Anchor> {
        match &self.to {
            CommentDestination::Code(anchor) if anchor.span().is_some() => Some(anchor),
            CommentDestination::Code(_) | CommentDestination::Thread(_) => None,
        }
    }
}

impl DeliveryPlan {
    /// The notes that a published review holds.
    pub fn delivered_in(&self, review: &str, discussion: &Discussion) -> Vec<&PlannedComment> {
        let comments = discussion.comments_of_review(review);
        let (pairs, _) = self.find(&comments);
        pairs.into_iter().filter(|(_, comment)| comment.is_some()).map(|(note, _)| note).collect()
    }

    /// The notes that were in our review, and in whose place it now has other words: the user has
    /// edited them in the browser. `joined` is that review as it was, if the user had begun it.
    pub fn reworded_in(
        &self,
        comments: &[PendingComment],
        joined: Option<&PendingReview>,
    ) -> Vec<&PlannedComment> {
        let (pairs, mut others) = self.find(comments);
        let earlier = joined.map_or(&[][..], |review| &review.comments);
        others.retain(|comment| earlier.iter().all(|known| known.id != comment.id));
        // A review that we begin has all notes on lines from its first step.
        let has_landed =
            |note: &PlannedComment| self.is_filled || joined.is_none() && note.on_lines().is_some();
        let mut reworded = Vec::new();
        for (note, comment) in pairs {
            let is_withdrawn = note.draft.is_some_and(|id| self.withdrawn_drafts.contains(&id));
            if comment.is_some() || !has_landed(note) || is_withdrawn {
                continue;
            }
            if let Some(index) = others.iter().position(|other| is_in_the_place_of(other, note)) {
                others.remove(index);
                reworded.push(note);
            }
        }
        reworded
    }

    /// The number of the plan's notes that a pending review holds.
    pub fn notes_in(&self, pending: &PendingReview) -> usize {
        self.find(&pending.comments).0.iter().filter(|(_, comment)| comment.is_some()).count()
    }

    pub fn lacks_a_note_in(&self, pending: &PendingReview) -> bool {
        self.notes_in(pending) < self.notes.len()
    }

    /// Pairs each note with the comment that it became, if any, and returns the other comments.
    pub fn find<'a>(
        &self,
        comments: &'a [PendingComment],
    ) -> (Vec<(&PlannedComment, Option<&'a PendingComment>)>, Vec<&'a PendingComment>) {
        let mut others: Vec<&PendingComment> = comments.iter().collect();
        let mut pairs = Vec::new();
        for note in &self.notes {
            let position = others.iter().position(|comment| is_made_of(comment, note));
            let comment = position.map(|index| others.remove(index));
            pairs.push((note, comment));
        }
        (pairs, others)
    }
}

fn is_made_of(comment: &PendingComment, note: &PlannedComment) -> bool {
    is_same_text(&comment.body, &note.body) && is_in_the_place_of(comment, note)
}

fn is_in_the_place_of(comment: &PendingComment, note: &PlannedComment) -> bool {
    match &note.to {
        CommentDestination::Thread(id) => comment.is_reply && comment.thread_id == *id,
        CommentDestination::Code(anchor) => {
            let at = comment.original_line.map(|line| (comment.side, line));
            !comment.is_reply
                && comment.path == anchor.path()
                && at == anchor.span().map(|span| (span.end.side, span.end.line))
        }
    }
}
