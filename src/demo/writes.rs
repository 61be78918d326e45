//! What each write does to a sample.

use jiff::Timestamp;

use super::remote::{RecordedPull, VIEWER};
use crate::diff::Anchor;
use crate::github::{GithubWriteResult, Mutation};
use crate::pull::{
    Author, CheckState, Ci, Comment, HeadCheck, PendingComment, PendingReview, Review, State,
    Thread,
};

impl RecordedPull {
    /// Applies a write. Returns `None` if it is not about this sample, or if GitHub would refuse
    /// it.
    pub(super) fn apply(&mut self, mutation: &Mutation<'_>) -> Option<GithubWriteResult> {
        let require_this_pull = |pull: &str| (pull == self.metadata.node_id).then_some(());
        let mut written =
            GithubWriteResult { id: new_id(), url: self.metadata.url.clone(), comments: 0 };
        match *mutation {
            Mutation::BeginReview { pull, commit, ref threads } => {
                require_this_pull(pull)?;
                let comments: Vec<_> =
                    threads.iter().map(|(anchor, body)| pending_thread(anchor, body)).collect();
                written.comments = comments.len();
                self.discussion.pending = Some(PendingReview {
                    id: written.id.clone(),
                    commit: Some(commit.into()),
                    body: String::new(),
                    comments,
                });
            }
            Mutation::AddThread { review, anchor, body } => {
                self.pending(review)?.comments.push(pending_thread(anchor, body))
            }
            Mutation::Reply { review, thread, body } => {
                let reply = PendingComment {
                    id: new_id(),
                    thread_id: thread.into(),
                    is_reply: true,
                    body: body.into(),
                    ..PendingComment::default()
                };
                self.pending(review)?.comments.push(reply);
            }
            Mutation::SubmitReview { review, event, body } => {
                let PendingReview { id, commit, comments, .. } = self.pending(review)?.clone();
                comments.into_iter().for_each(|comment| self.publish(comment, &id));
                let review =
                    Review { comment: self.my_comment(id, body), state: event.state(), commit };
                self.discussion.reviews.known_mut().push(review);
                self.discussion.pending = None;
                self.metadata.requested_reviewers.clear();
            }
            Mutation::DiscardReview { review } => {
                self.discussion.pending.take_if(|pending| pending.id == review)?;
            }
            Mutation::AddComment { pull, body } => {
                require_this_pull(pull)?;
                let comment = self.my_comment(new_id(), body);
                self.discussion.conversation.known_mut().push(comment);
            }
            Mutation::Edit { comment, body } => self.comment(&comment.node_id)?.body = body.into(),
            Mutation::Delete { comment } => self.delete(&comment.node_id)?,
            Mutation::Resolve { thread, resolved } => {
                let thread = self.thread(thread)?;
                thread.resolved = Some(resolved);
                thread.resolved_by = resolved.then(|| VIEWER.into());
            }
            Mutation::React { comment, emoji, on } => {
                self.comment(&comment.node_id)?.set_my_reaction(emoji, on)
            }
            Mutation::View { pull, .. } => require_this_pull(pull)?,
            Mutation::Merge { pull, .. } => {
                require_this_pull(pull)?;
                if self.metadata.draft || self.metadata.merge_conflicts || self.is_blocked() {
                    return None;
                }
                self.metadata.state = State::Merged;
            }
            // The demo's repository has no queue, no auto-merge and none of GitHub's own stacks.
            Mutation::MergeStack { .. }
            | Mutation::Enqueue { .. }
            | Mutation::EnableAutoMerge { .. } => return None,
            Mutation::PostReply { root_comment, body, .. } => {
                let reply = self.my_comment(new_id(), body);
                let mut threads = self.discussion.threads.known_mut().iter_mut();
                threads.find(|thread| thread.root.id == root_comment)?.replies.push(reply);
            }
            Mutation::Change { pull, change, .. } => {
                require_this_pull(pull)?;
                change.apply_to(&mut self.metadata);
            }
            Mutation::RerunFailedJobs { run, .. } => {
                let mut jobs = self.checks.iter_mut();
                let job = jobs.find(|check| check.run.as_ref().is_some_and(|own| own.id == run))?;
                *job = HeadCheck {
                    id: new_id(),
                    state: CheckState::Pending,
                    summary: String::new(),
                    annotations: Vec::new(),
                    ..job.clone()
                };
                self.metadata.ci = Ci::Pending;
                self.metadata.failing_checks.clear();
            }
        }
        Some(written)
    }

    fn pending(&mut self, id: &str) -> Option<&mut PendingReview> {
        self.discussion.pending.as_mut().filter(|pending| pending.id == id)
    }

    fn thread(&mut self, id: &str) -> Option<&mut Thread> {
        self.discussion.threads.known_mut().iter_mut().find(|thread| thread.id == id)
    }

    fn comment(&mut self, id: &str) -> Option<&mut Comment> {
        self.discussion.posts_mut().find(|comment| comment.node_id == id)
    }

    fn my_comment(&self, id: String, body: &str) -> Comment {
        let url = format!("{}#comment-{id}", self.metadata.url);
        let author = Author::named(VIEWER);
        Comment {
            node_id: id.clone(),
            id,
            author,
            body: body.into(),
            created_at: Timestamp::now(),
            url,
            mine: true,
            ..Comment::default()
        }
    }

    fn publish(&mut self, pending: PendingComment, review: &str) {
        let PendingComment { id, thread_id, path, side, line, body, .. } = pending;
        let comment = Comment { review_id: Some(review.into()), ..self.my_comment(id, &body) };
        if let Some(thread) = self.thread(&thread_id) {
            return thread.replies.push(comment);
        }
        let thread = Thread {
            id: thread_id,
            path,
            side,
            line,
            original_line: line,
            resolved: Some(false),
            root: comment,
            ..Thread::default()
        };
        self.discussion.threads.known_mut().push(thread);
    }

    fn delete(&mut self, id: &str) -> Option<()> {
        self.comment(id)?;
        self.discussion.remove_comment(id);
        Some(())
    }
}

fn pending_thread(anchor: &Anchor, body: &str) -> PendingComment {
    let (side, line) = anchor.span().map(|span| (span.end.side, span.end.line)).unzip();
    let path = anchor.path().into();
    let body = body.into();
    PendingComment {
        id: new_id(),
        thread_id: new_id(),
        is_reply: false,
        path,
        side: side.unwrap_or_default(),
        line,
        original_line: line,
        body,
        edited: false,
    }
}

fn new_id() -> String {
    fastrand::u64(1_000_000_000..1_000_000_000_000).to_string()
}
