//! The steps by which a review gets to GitHub, and telling which of them GitHub already has.

use serde::{Deserialize, Serialize};

use super::Discussion;
use super::draft::{PendingComment, PendingReview, is_same_text};
use crate::diff::Anchor;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeliveryPlan {
    /// What the notes' lines are counted in.
    pub commit: String,
    /// The pull request's head when the plan was made.
    pub head_sha: String,
    /// The id of its diff then. `None` in a plan of crs 0.1.0.
    pub diff_id: Option<String>,
    pub notes: Vec<PlannedComment>,
    /// The node ids of my reviews from before this one.
    pub earlier_reviews: Vec<String>,
    /// `None` until we know that the pending review exists.
    pub review_id: Option<String>,
    /// How many notes the pending review holds once GitHub has applied the last request.
    pub notes_sent: Option<usize>,
    /// It has held every note, so one that is missing was deleted by the user.
    pub is_filled: bool,
}

/// A comment with its place in the commit that it is sent for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedComment {
    pub draft: Option<i64>,
    pub body: String,
    pub to: CommentDestination,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CommentDestination {
    Code(Anchor),
    Thread(String),
}

impl PlannedComment {
    /// Its anchor, unless it is a reply or about a whole file.
    pub fn on_lines(&self) -> Option<&Anchor> {
        match &self.to {
            CommentDestination::Code(anchor) => anchor.span().map(|_| anchor),
            CommentDestination::Thread(_) => None,
        }
    }
}

impl DeliveryPlan {
    /// The notes that a published review holds.
    pub fn delivered_in(&self, review: &str, discussion: &Discussion) -> Vec<&PlannedComment> {
        let comments = discussion.comments_of_review(review);
        let pairs = self.find(&comments).0.into_iter();
        pairs.filter_map(|(note, comment)| comment.map(|_| note)).collect()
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
        let missing =
            pairs.into_iter().filter(|(_, comment)| comment.is_none()).map(|(note, _)| note);
        let mut take_its_successor = |note: &PlannedComment| {
            let successor = others.iter().position(|comment| is_in_the_place_of(comment, note));
            successor.map(|index| others.remove(index)).is_some()
        };
        missing.filter(|note| has_landed(note) && take_its_successor(note)).collect()
    }

    /// How many of the notes a pending review holds.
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
        let pair = |note| {
            (
                note,
                others
                    .iter()
                    .position(|comment| is_made_of(comment, note))
                    .map(|index| others.remove(index)),
            )
        };
        (self.notes.iter().map(pair).collect(), others)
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
