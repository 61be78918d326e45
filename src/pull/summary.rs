//! A pull request as the list knows it, and whose turn it is.

use schemars::JsonSchema;
use std::cmp::Reverse;
use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Author, Comment, Discussion, GithubHost, Metadata, OutgoingWrite, PullRef, RepoRef, Review,
    ReviewState,
};

/// A pull request as the list knows it, with what decides whose turn it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PullSummary {
    /// The pull request's metadata, without its body and failing checks.
    pub metadata: Metadata,
    /// The login that `asked` and whose turn it is are judged for.
    pub me: String,
    pub approvals: usize,
    pub comment_count: usize,
    pub asked: Option<ReviewRequestKind>,
    /// Whether a team's review is requested. This is known even where the token may not read the
    /// teams' names.
    pub asks_a_team: bool,
    pub head_committed_at: Option<Timestamp>,
    /// The login of whoever committed the head, if GitHub knows it.
    pub head_committer: Option<String>,
    /// The latest reviews and comments, and my own last review however old.
    pub remarks: Vec<RecentPost>,
    /// The time from which `remarks` is complete. Earlier remarks may be missing, or may be deep
    /// reviews that are not marked as such.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remarks_known_since: Option<Timestamp>,
}

/// Whether my review is requested by name or through a team.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewRequestKind {
    Me,
    Team,
}

/// A review or a conversation comment, reduced to what decides whose turn it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecentPost {
    /// The review's node id. Empty for a comment.
    #[serde(default)]
    pub id: String,
    pub author: Author,
    pub at: Timestamp,
    /// The review's state. It is `Commented` for a comment in the conversation, too.
    pub state: ReviewState,
    /// The head that a review was given for.
    pub commit: Option<String>,
    /// Whether this is a published deep review, which says nothing of what its account's owner has
    /// read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_deep_review: bool,
}

impl RecentPost {
    /// The last reviews and comments of people, which is all that decides whose turn it is.
    pub fn deciding_in(discussion: &Discussion) -> Vec<Self> {
        let reviews = discussion.reviews.known().iter().map(Self::of_review);
        let comments = discussion.conversation.known().iter().map(Self::of_comment);
        let mut remarks: Vec<Self> = reviews.chain(comments).collect();
        remarks.retain(|remark| !remark.author.bot);
        remarks.sort_by_key(|remark| Reverse(remark.at));
        let mut seen_kinds = HashSet::new();
        remarks.retain(|remark| {
            let is_verdict = remark.state != ReviewState::Commented;
            let is_review = !remark.id.is_empty();
            seen_kinds.insert((
                remark.author.login.clone(),
                is_review,
                is_verdict,
                remark.is_deep_review,
            ))
        });
        remarks
    }

    fn of_review(review: &Review) -> Self {
        Self {
            id: review.comment.node_id.clone(),
            state: review.state,
            commit: review.commit.clone(),
            is_deep_review: review.is_deep_review(),
            ..Self::of_comment(&review.comment)
        }
    }

    fn of_comment(comment: &Comment) -> Self {
        Self {
            id: String::new(),
            author: comment.author.clone(),
            at: comment.created_at,
            state: ReviewState::Commented,
            commit: None,
            is_deep_review: false,
        }
    }
}

impl PullSummary {
    pub fn pull_ref(&self, host: &GithubHost) -> Option<PullRef> {
        let Metadata { owner, repo, number, .. } = &self.metadata;
        Some(PullRef { repo: RepoRef::parse(host, &format!("{owner}/{repo}"))?, number: *number })
    }

    /// Whether it is my turn: my review is asked for, or someone pushed or answered since I last
    /// spoke.
    ///
    /// A bot's comment, a published deep review and another reviewer's verdict, with any reply in
    /// it, are no answers. After a comment of mine, a push counts by its commit's date.
    pub fn waits_on_me(&self) -> bool {
        let me = &self.me;
        let is_mine = self.metadata.author.has_login(me);
        let opened = is_mine.then_some(self.metadata.created_at);
        let Some(last_posted_at) = self.remarks_of(me).map(|remark| remark.at).max().or(opened)
        else {
            // GitHub ends the request for my review when I publish a deep review, which is not mine.
            let has_published = self.remarks.iter().any(|remark| remark.author.has_login(me));
            return self.asked == Some(ReviewRequestKind::Me) || has_published;
        };
        let answered = self.remarks.iter().any(|remark| {
            // Another reviewer's verdict answers the author, not me.
            let is_answer = is_mine || remark.state == ReviewState::Commented;
            remark.at > last_posted_at && !remark.author.bot && !remark.is_deep_review && is_answer
        });
        self.asked == Some(ReviewRequestKind::Me)
            || answered
            || !is_mine && self.pushed_since_seen_by(me)
    }

    /// Whether the author has yet to push or answer after my review or, on my own pull request,
    /// after a reviewer's.
    pub fn waits_on_author(&self) -> bool {
        let me = &self.me;
        if self.metadata.author.has_login(me) {
            return self.waits_on_me();
        }
        self.remarks_of(me).next().is_some() && !self.waits_on_me()
    }

    /// Whether remarks that the search left out could change whose turn it is for `me`.
    pub fn lacks_deciding_remarks(&self, me: &str) -> bool {
        let is_asked = self.metadata.requests_review_of(me);
        let last_posted_at = self.remarks_of(me).map(|remark| remark.at).max();
        !is_asked && last_posted_at < self.remarks_known_since
    }

    /// Takes in a review that we sent. GitHub's data may be from before it (`is_newer`), and after a
    /// force-push it names a commit that I never read.
    pub fn apply_sent_review(&mut self, sent: &OutgoingWrite, is_newer: bool) {
        let Some(review) = sent.sent_review() else { return };
        let Some(id) = review.review_id().cloned() else { return };
        if review.prepared.is_some() {
            let asked = sent.basis.as_ref().and_then(|basis| basis.asked);
            return self.keep_request_through(&id, review.sent_at, asked);
        }
        if is_newer && self.remarks.iter().all(|remark| remark.id != id) {
            let at = self
                .remarks
                .iter()
                .map(|remark| remark.at)
                .chain(review.sent_at)
                .max()
                .unwrap_or_default();
            self.remarks.push(RecentPost {
                id: id.clone(),
                author: Author::named(&self.me),
                at,
                state: review.event.state(),
                commit: None,
                is_deep_review: false,
            });
            self.asked = None;
        }
        for remark in self.remarks.iter_mut().filter(|remark| remark.id == id) {
            remark.commit = Some(review.head_sha.clone());
        }
    }

    /// Restores the request that GitHub ended for a published deep review, until I review myself.
    fn keep_request_through(
        &mut self,
        id: &str,
        sent_at: Option<Timestamp>,
        asked: Option<ReviewRequestKind>,
    ) {
        let mut published_at = sent_at;
        for remark in self.remarks.iter_mut().filter(|remark| remark.id == id) {
            remark.is_deep_review = true;
            published_at = Some(remark.at);
        }
        let is_later_review =
            |remark: &RecentPost| !remark.id.is_empty() && Some(remark.at) >= published_at;
        if !self.remarks_of(&self.me).any(is_later_review) {
            self.asked = self.asked.or(asked);
        }
    }

    /// The remarks that `login` wrote, without the deep reviews published under that account.
    pub(super) fn remarks_of(&self, login: &str) -> impl Iterator<Item = &RecentPost> {
        self.remarks
            .iter()
            .filter(move |remark| remark.author.has_login(login) && !remark.is_deep_review)
    }

    fn pushed_since_seen_by(&self, me: &str) -> bool {
        self.remarks_of(me).max_by_key(|remark| remark.at).is_some_and(|last| match &last.commit {
            Some(reviewed) => *reviewed != self.metadata.head_sha,
            None => self.head_committed_at.is_none_or(|committed| committed > last.at),
        })
    }
}
