//! What a write was decided on, and whether that still holds when it is about to be sent.

use serde::{Deserialize, Serialize};

use super::draft::is_same_text;
use super::{
    Comment, Discussion, Draft, DraftSubject, GithubWrite, Metadata, OutgoingWrite, Pull,
    PullChange, PullField, PullVersion, QueuedReview, Review, ReviewEvent, ReviewRequestKind,
    ReviewState, Thread,
};
use crate::error::{Error, ErrorKind, Result};
use crate::text::{self, stance};

/// The hint for a write that was stopped before it was sent.
pub(crate) const SEND_AGAIN: &str = "nothing is lost: look it over and send it again";

/// What the user knew when they asked for a write. A review's head and diff are in its
/// [`QueuedReview`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WriteBasis {
    /// The login that the write is meant to go out under. Empty if that was not known.
    pub account: String,
    pub base_sha: String,
    /// The node ids of my posts that bear on the write: my reviews, and my comments in the
    /// conversation or in threads.
    my_posts: Vec<String>,
    /// The text of the comment to edit or delete, and that of each edit queued ahead of this write.
    /// For a write to a thread, the text of each reply that goes ahead of it.
    texts: Vec<String>,
    /// The node ids of all comments in the threads to resolve. `None` if an earlier release queued it.
    thread_posts: Option<Vec<String>>,
    /// Whether the write follows from one that had to wait.
    follows_a_wait: bool,
    /// Whether I had resolved the thread to reopen, or a resolve of mine was queued ahead.
    was_resolved_by_me: bool,
    /// The field of each change that had been made, or was queued ahead of this update. `None` for any
    /// other write.
    changed_fields: Option<Vec<PullField>>,
    /// A digest of the verdict and findings of the deep review to publish.
    pub report: Option<String>,
    /// The request for my review, which GitHub takes a published deep review to answer.
    pub asked: Option<ReviewRequestKind>,
}

/// The facts that a [`WriteBasis`] is checked against when its write is about to be sent.
pub struct CurrentFacts<'a> {
    pub account: &'a str,
    /// The discussion, with at least the part that the write is about.
    pub discussion: &'a Discussion,
    /// The pull request's version. `None` if only a part was fetched, which is enough for any write
    /// but a review.
    pub version: Option<&'a PullVersion>,
    pub report: Option<String>,
    /// Whether a newer report is on its way, which may find what this one missed.
    pub is_report_run_again: bool,
    /// The node ids of the reviews that went through the outbox, which the user knew of.
    pub sent_reviews: Vec<String>,
    /// The texts that were put in the outbox before this write, whether or not they have left it.
    pub earlier_texts: Vec<String>,
    /// The remarks that were put there after it and, for a review, the drafts and the summary that
    /// it lacks.
    pub later_texts: Vec<String>,
    /// The drafts of a review of which nothing has been sent yet.
    pub unsent_drafts: Vec<Draft>,
}

impl CurrentFacts<'_> {
    /// Whether the user had put this text in the outbox before the write, and so knew of it.
    fn had_queued(&self, body: &str) -> bool {
        self.earlier_texts.iter().any(|text| is_same_text(text, body))
    }
}

impl WriteBasis {
    /// Records the basis of `write`. `pull` is the stored copy, and `waiting` are its items that
    /// are in the outbox already.
    pub fn of(write: &GithubWrite, pull: &Pull, waiting: &[OutgoingWrite]) -> Self {
        let mut basis = Self {
            account: pull.metadata.viewer.clone(),
            base_sha: pull.metadata.base_sha.clone(),
            ..Self::default()
        };
        let discussion = &pull.discussion;
        let waiting_writes = waiting.iter().map(|item| &item.write);
        let mut ahead = waiting_writes.filter(|other| other.changed_post() == write.changed_post());
        match write {
            GithubWrite::Review(queued) => {
                let to_resolve = queued.prepared.iter().flat_map(|prepared| &prepared.resolves);
                let posts =
                    to_resolve.filter_map(|id| discussion.thread(id)).flat_map(Thread::comments);
                basis.thread_posts = Some(posts.map(|post| post.node_id.clone()).collect());
                basis.my_posts = my_posts(discussion).map(|post| post.node_id.clone()).collect();
            }
            GithubWrite::Comment { .. } => {
                let mine = discussion.conversation.known().iter().filter(|comment| comment.mine);
                basis.my_posts = mine.map(|comment| comment.node_id.clone()).collect();
            }
            GithubWrite::Edit { comment, .. } | GithubWrite::Delete { comment } => {
                let stored = discussion.post(&comment.node_id).map(|post| post.body.as_str());
                let texts = stored.into_iter().chain(ahead.map(GithubWrite::body));
                basis.texts = texts.map(Into::into).collect();
            }
            GithubWrite::Resolve { thread, .. } | GithubWrite::Reply { thread, .. } => {
                let replies = ahead.clone().filter(|other| other.adds_a_comment());
                basis.texts = replies.map(|reply| reply.body().into()).collect();
                let thread = discussion.thread(thread);
                basis.thread_posts = thread
                    .map(|thread| thread.comments().map(|post| post.node_id.clone()).collect());
                let mine = thread.into_iter().flat_map(my_comments);
                basis.my_posts = mine.map(|comment| comment.node_id.clone()).collect();
                basis.was_resolved_by_me = thread
                    .is_some_and(|thread| is_resolved_by(thread, &basis.account))
                    || ahead.any(|other| {
                        matches!(
                            other,
                            GithubWrite::Resolve { resolved: true, .. }
                                | GithubWrite::Reply { resolve: true, .. }
                        )
                    });
            }
            GithubWrite::Update { .. } => {
                let queued =
                    ahead.flat_map(GithubWrite::changes_of_fields).flat_map(PullChange::fields);
                let made = pull.metadata.timeline.changed_fields.iter().cloned();
                basis.changed_fields = Some(made.chain(queued).collect());
            }
            GithubWrite::React { .. } | GithubWrite::View { .. } => {}
        }
        basis
    }

    /// The basis of the resolve that follows `reply`.
    pub fn after_reply(reply: &OutgoingWrite) -> Self {
        let mut basis = reply.basis.clone().unwrap_or_default();
        basis.texts.push(reply.write.body().into());
        basis
    }

    /// Whether a comment of mine in a thread was posted after the write was asked for, and not by crs.
    fn is_later(&self, comment: &Comment, current: &CurrentFacts<'_>) -> bool {
        !self.my_posts.contains(&comment.node_id)
            && !self.texts.iter().any(|text| is_same_text(text, &comment.body))
            && !comment.review_id.as_ref().is_some_and(|id| current.sent_reviews.contains(id))
    }

    /// Whether `login` is known not to be the account that the write was meant for.
    pub fn is_for_another_account_than(&self, login: &str) -> bool {
        !self.account.is_empty() && !login.is_empty() && !self.account.eq_ignore_ascii_case(login)
    }
}

impl OutgoingWrite {
    /// Refuses if the write no longer means what the user meant. Every send comes after this.
    ///
    /// - Any write is stopped by another account.
    /// - An approval is stopped by other code, or by the user's objection.
    /// - A verdict is stopped by a later one of the user's.
    /// - A text is stopped if the user has posted the same on GitHub.
    /// - An edit or a deletion is stopped by an edit on GitHub.
    /// - A resolve is stopped by a later reply, and a reopening by the user's own later resolve.
    pub fn ensure_still_meant(&self, current: &CurrentFacts<'_>) -> Result<()> {
        let changed = self.changed_account(current).or_else(|| match &self.write {
            GithubWrite::Review(queued) => changed_code(queued, current)
                .or_else(|| self.changed_report(queued, current))
                .or_else(|| self.later_verdict(queued, current))
                .or_else(|| self.later_repetition_of_a_draft(current))
                .or_else(|| self.later_objection(queued, current))
                .or_else(|| self.later_repetition_of_the_summary(queued, current)),
            GithubWrite::Comment { .. } => {
                let comments = current.discussion.conversation.known().iter();
                self.later_repetition(comments.filter(|comment| comment.mine), current)
            }
            GithubWrite::Edit { comment, .. } | GithubWrite::Delete { comment } => {
                self.later_edit(current.discussion.post(&comment.node_id)?)
            }
            GithubWrite::Resolve { thread, resolved: true } => {
                let thread = current.discussion.thread(thread)?;
                self.later_reply(thread, current).or_else(|| self.reply_during_the_wait(thread))
            }
            GithubWrite::Resolve { thread, resolved: false } => {
                self.later_resolve(current.discussion.thread(thread)?, current)
            }
            GithubWrite::Reply { thread, .. } => {
                self.later_repetition(my_comments(current.discussion.thread(thread)?), current)
            }
            GithubWrite::React { .. } | GithubWrite::View { .. } | GithubWrite::Update { .. } => {
                None
            }
        });
        match changed {
            Some(cause) => Err(Error::new(ErrorKind::Refused, cause, SEND_AGAIN)),
            None => Ok(()),
        }
    }

    fn later_repetition_of_the_summary(
        &self,
        queued: &QueuedReview,
        current: &CurrentFacts<'_>,
    ) -> Option<String> {
        let my_reviews = current.discussion.my_reviews();
        let same_state = my_reviews.filter(|review| review.state == queued.event.state());
        self.later_repetition(same_state.map(|review| &review.comment), current)
    }

    /// The reason not to make one change of an update, if its field was set on GitHub while the update
    /// waited. Somebody, perhaps an earlier try of this, has then made the change, and it has been undone.
    pub fn later_change_of_the_field(&self, change: &PullChange, now: &Metadata) -> Option<String> {
        let known = self.basis.as_ref()?.changed_fields.as_ref().filter(|_| self.has_waited())?;
        let count =
            |all: &[PullField], field: &PullField| all.iter().filter(|it| *it == field).count();
        let is_changed =
            |field: &PullField| count(&now.timeline.changed_fields, field) > count(known, field);
        let summary = change.summary();
        (change.fields().iter().any(is_changed))
            .then(|| format!("You asked to {summary}, and that has since been changed on GitHub"))
    }

    fn changed_account(&self, current: &CurrentFacts<'_>) -> Option<String> {
        let basis = self.basis.as_ref()?;
        basis.is_for_another_account_than(current.account).then(|| {
            format!(
                "It was written as {}, and the token is now {}'s",
                basis.account, current.account
            )
        })
    }

    fn changed_report(&self, queued: &QueuedReview, current: &CurrentFacts<'_>) -> Option<String> {
        queued.prepared.as_ref()?;
        if queued.event == ReviewEvent::Approve && current.is_report_run_again {
            return Some("A newer deep review is running".into());
        }
        let has_changed = match &self.basis {
            Some(basis) => basis.report != current.report,
            // With no record of its report, an approval is too much to risk.
            None => queued.event == ReviewEvent::Approve,
        };
        has_changed.then(|| "The deep review has changed since you asked to publish it".into())
    }

    fn later_verdict(&self, queued: &QueuedReview, current: &CurrentFacts<'_>) -> Option<String> {
        if queued.event == ReviewEvent::Comment {
            return None;
        }
        // A dismissed review, such as an approval after a push, still counts as my last verdict.
        let is_verdict = |review: &&Review| review.state != ReviewState::Commented;
        let last = current.discussion.my_reviews().rfind(is_verdict)?;
        let was_known = current.sent_reviews.contains(&last.comment.node_id)
            || match &self.basis {
                Some(basis) => basis.my_posts.contains(&last.comment.node_id),
                None => last.comment.created_at <= self.created_at,
            };
        if was_known || last.state == queued.event.state() {
            return None;
        }
        let verdict = match last.state {
            ReviewState::Approved => "approved",
            ReviewState::ChangesRequested => "requested changes",
            _ => "given a verdict",
        };
        Some(format!("You have since {verdict} on GitHub, which this would undo"))
    }

    /// The reason not to approve, if the user has objected or begun a thread while the approval
    /// waited, be it on GitHub, in the outbox or in a draft.
    fn later_objection(&self, queued: &QueuedReview, current: &CurrentFacts<'_>) -> Option<String> {
        let basis = self.basis.as_ref()?;
        if queued.event != ReviewEvent::Approve || !self.has_waited() {
            return None;
        }
        let is_new = |post: &Comment| {
            basis.is_later(post, current) && !current.sent_reviews.contains(&post.node_id)
        };
        let begins_a_thread = |post: &Comment| {
            current.discussion.threads.known().iter().any(|thread| thread.root.id == post.id)
        };
        let is_an_objection = |post: &&Comment| {
            let is_written_since = is_new(post) || post.edited_at > Some(self.created_at);
            !current.had_queued(&post.body)
                && (is_written_since && stance::may_object(&post.body)
                    || is_new(post) && begins_a_thread(post))
        };
        let on_github = my_posts(current.discussion).find(is_an_objection).map(|post| &post.body);
        let in_the_outbox = current.later_texts.iter().find(|text| stance::may_object(text));
        let words = text::markdown::excerpt(on_github.or(in_the_outbox)?, 80);
        Some(format!("You have since written \"{words}\", which this approval would pass over"))
    }

    fn later_edit(&self, comment: &Comment) -> Option<String> {
        let texts = &self.basis.as_ref()?.texts;
        let is_as_read = texts.iter().any(|text| is_same_text(text, &comment.body));
        // If the last try did land, the old text can only be there because the user has put it back.
        let may_be_reverted =
            self.may_land_until.is_some() && comment.edited_at > Some(self.created_at);
        (!is_as_read || may_be_reverted)
            .then(|| "The comment has since been edited on GitHub".into())
    }

    /// The reason to refuse, if the user has meanwhile posted the same text in the browser. `mine`
    /// are the user's posts of the same kind as this write.
    fn later_repetition<'a>(
        &self,
        mut mine: impl Iterator<Item = &'a Comment>,
        current: &CurrentFacts<'_>,
    ) -> Option<String> {
        let basis = self.basis.as_ref()?;
        let body = self.write.body();
        let is_meant_again = self.write.adds_a_comment() && current.had_queued(body);
        if basis.account.is_empty() || body.trim().is_empty() || is_meant_again {
            return None;
        }
        let is_new = |post: &Comment| {
            !basis.my_posts.contains(&post.node_id) && !current.sent_reviews.contains(&post.node_id)
        };
        let is_repeated = mine.any(|post| is_new(post) && is_same_text(&post.body, body));
        is_repeated.then(|| "You have since posted the same text on GitHub".into())
    }

    /// The reason to refuse, if the user has meanwhile posted a draft's text on its file or in its
    /// thread.
    fn later_repetition_of_a_draft(&self, current: &CurrentFacts<'_>) -> Option<String> {
        let basis = self.basis.as_ref()?;
        let is_repeated = |draft: &Draft| {
            let is_in_its_place = |thread: &&Thread| match &draft.subject {
                DraftSubject::Thread { id, .. } => thread.id == *id,
                DraftSubject::Code { spots, .. } => {
                    spots.iter().any(|spot| spot.anchor.path() == thread.path)
                }
            };
            let threads = current.discussion.threads.known().iter().filter(is_in_its_place);
            let mut later = threads.flat_map(my_comments).filter(|it| basis.is_later(it, current));
            later.any(|comment| is_same_text(&comment.body, &draft.body))
        };
        let has_repeated_one = current.unsent_drafts.iter().any(is_repeated);
        has_repeated_one
            .then(|| "You have since posted the same text as one of its drafts on GitHub".into())
    }

    fn later_reply(&self, thread: &Thread, current: &CurrentFacts<'_>) -> Option<String> {
        let basis = self.basis.as_ref()?;
        let has_replied = my_comments(thread).any(|comment| basis.is_later(comment, current));
        has_replied.then(|| "You have since replied in the thread on GitHub".into())
    }

    /// The reason not to resolve, if a person wrote in the thread while the write waited. They may
    /// have objected, and a resolved thread is folded away.
    fn reply_during_the_wait(&self, thread: &Thread) -> Option<String> {
        let basis =
            self.basis.as_ref().filter(|basis| basis.follows_a_wait || self.has_waited())?;
        let known = basis.thread_posts.as_ref()?;
        let mut by_others = thread.comments().filter(|post| !post.mine && !post.author.bot);
        let reply = by_others.find(|post| !known.contains(&post.node_id))?;
        Some(format!("{} has since replied in the thread", reply.author))
    }

    /// Records whether the write had to wait, for those that follow from it and take over its basis.
    pub fn note_any_wait(&mut self) {
        let has_waited = self.has_waited();
        if let Some(basis) = &mut self.basis {
            basis.follows_a_wait |= has_waited;
        }
    }

    fn has_waited(&self) -> bool {
        !self.message.is_empty()
    }

    fn later_resolve(&self, thread: &Thread, current: &CurrentFacts<'_>) -> Option<String> {
        let was_mine = self.basis.as_ref()?.was_resolved_by_me;
        (is_resolved_by(thread, current.account) && !was_mine)
            .then(|| "You have since resolved the thread on GitHub, which this would undo".into())
    }
}

/// The reason to refuse an approval, if the code has changed. Any other review stays pinned to the
/// code that was read.
fn changed_code(queued: &QueuedReview, current: &CurrentFacts<'_>) -> Option<String> {
    if queued.event != ReviewEvent::Approve {
        return None;
    }
    current.version?.change_since(&queued.head_sha, &queued.diff_id)
}

impl PullVersion {
    /// Says how the code differs from the head and the diff that were read, if it does.
    pub fn change_since(&self, head_sha: &str, diff_id: &str) -> Option<String> {
        if self.head_sha != head_sha {
            let now = &self.head_sha;
            Some(format!("The head has moved from {head_sha:.7} to {now:.7} since you read it"))
        } else if self.diff_id != diff_id {
            // Another base can bring in code that was never shown, under the same head.
            Some("A new base has changed the diff since you read it".into())
        } else {
            None
        }
    }
}

/// My reviews, and my comments in threads and in the conversation.
fn my_posts(discussion: &Discussion) -> impl Iterator<Item = &Comment> {
    let comments = discussion.comments().filter(|comment| comment.mine);
    discussion.my_reviews().map(|review| &review.comment).chain(comments)
}

fn my_comments(thread: &Thread) -> impl Iterator<Item = &Comment> {
    thread.comments().filter(|comment| comment.mine)
}

fn is_resolved_by(thread: &Thread, login: &str) -> bool {
    thread.resolved_by.as_ref().is_some_and(|who| who.eq_ignore_ascii_case(login))
}
