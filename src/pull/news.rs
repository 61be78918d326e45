//! What other people have done since I last looked. All times are GitHub's, so our clock cannot hide
//! anything.

use std::collections::HashSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Comment, Metadata, Pull, PullSummary, ReviewRequestKind};

/// How far a pull request had got when I looked at it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeenState {
    head_sha: String,
    /// The last commit of a working tree, whose head is a snapshot and so none of its commits.
    #[serde(skip_serializing_if = "Option::is_none")]
    last_commit: Option<String>,
    /// When the pull request had last changed.
    updated_at: Timestamp,
    /// The time of the last comment or review.
    posts_until: Timestamp,
    /// The time of the last request for a review.
    requests_until: Timestamp,
}

/// A reason why a row of the list deserves a look.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum NewsKind {
    /// Somebody else opened the pull request, and I have never opened it.
    New,
    Pushed,
    /// A person commented or reviewed.
    Replied,
    ReRequested,
}

/// What other people have added to a pull request since the user last opened it. All is empty the
/// first time.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct PullNews {
    /// The `id` of each new comment and review. A bot's is no news.
    posts: Vec<String>,
    /// The `id` of each thread that has one of them.
    threads: Vec<String>,
    /// The `sha` of each new commit.
    commits: Vec<String>,
    /// The head that the user saw last, to give `OpenPR` as `From`. Null if it is still the head.
    last_seen_head: Option<String>,
}

impl SeenState {
    pub fn of_pull(pull: &Pull) -> Self {
        let last_commit = pull.commits.known().last().filter(|_| pull.metadata.is_work_tree());
        let seen = Self::of(&pull.metadata, pull.discussion.posts().map(|post| post.created_at));
        Self { last_commit: last_commit.map(|commit| commit.sha.clone()), ..seen }
    }

    pub fn of_summary(summary: &PullSummary) -> Self {
        Self::of(&summary.metadata, summary.remarks.iter().map(|remark| remark.at))
    }

    /// The state that an older crs left, which recorded only the head and when it was first shown.
    pub fn at_head(head_sha: String, shown_at: Timestamp) -> Self {
        Self {
            head_sha,
            last_commit: None,
            updated_at: Timestamp::UNIX_EPOCH,
            posts_until: shown_at,
            requests_until: shown_at,
        }
    }

    fn of(metadata: &Metadata, post_times: impl Iterator<Item = Timestamp>) -> Self {
        let request_times = metadata.timeline.requests.iter().map(|request| request.at);
        Self {
            head_sha: metadata.head_sha.clone(),
            last_commit: None,
            updated_at: metadata.updated_at,
            posts_until: post_times.max().unwrap_or_default(),
            requests_until: request_times.max().unwrap_or_default(),
        }
    }

    /// The state after I have seen both this and `other`.
    pub fn joined_with(self, other: Self) -> Self {
        let posts_until = self.posts_until.max(other.posts_until);
        let requests_until = self.requests_until.max(other.requests_until);
        let later = if other.updated_at > self.updated_at { other } else { self };
        Self { posts_until, requests_until, ..later }
    }

    /// The posts and requests that `pull` had before `opened_at`, with no head. They reach the screen of
    /// whoever opened it then, which a new head does only when they ask.
    pub fn of_posts_before(pull: &Pull, opened_at: Timestamp) -> Self {
        let is_earlier = |at: &Timestamp| at.as_second() < opened_at.as_second();
        let posts = pull.discussion.posts().map(|post| post.created_at);
        let requests = pull.metadata.timeline.requests.iter().map(|request| request.at);
        Self {
            posts_until: posts.filter(is_earlier).max().unwrap_or_default(),
            requests_until: requests.filter(is_earlier).max().unwrap_or_default(),
            ..Self::default()
        }
    }
}

impl Pull {
    /// The ids of the threads in which another person has replied after `at`.
    pub(crate) fn threads_answered_since(&self, at: Timestamp) -> HashSet<String> {
        let is_answer = self.is_news_after(at);
        let threads = self.discussion.threads.known().iter();
        threads
            .filter(|thread| thread.replies.iter().any(&is_answer))
            .map(|thread| thread.id.clone())
            .collect()
    }

    /// A test of whether another person has published a post after `at`.
    fn is_news_after(&self, at: Timestamp) -> impl Fn(&Comment) -> bool {
        // A comment is dated when it was drafted, and nobody else sees it before its review.
        let reviews = self.discussion.reviews.known().iter().map(|review| &review.comment);
        let later_reviews: HashSet<&String> =
            reviews.filter(|review| review.created_at > at).map(|review| &review.node_id).collect();
        move |post| {
            let is_later = post.created_at > at
                || post.review_id.as_ref().is_some_and(|id| later_reviews.contains(id));
            is_later && !post.mine && !post.author.bot
        }
    }
}

impl PullSummary {
    /// The row's news. If I have never opened the pull request, it counts from my last post on it.
    pub fn news(&self, seen: Option<&SeenState>) -> Vec<NewsKind> {
        if let Some(seen) = seen {
            return self.news_since(seen);
        }
        let is_mine = self.metadata.author.has_login(&self.me);
        let mut news = if is_mine { Vec::new() } else { vec![NewsKind::New] };
        let last_post = self.remarks_of(&self.me).max_by_key(|remark| remark.at);
        let opened_at = is_mine.then_some(self.metadata.created_at);
        if let Some(at) = last_post.map(|post| post.at).or(opened_at) {
            let head = last_post.and_then(|post| post.commit.as_ref());
            news.extend(self.news_since(&SeenState::at_head(
                head.unwrap_or(&self.metadata.head_sha).clone(),
                at,
            )));
        }
        news
    }

    pub fn news_since(&self, seen: &SeenState) -> Vec<NewsKind> {
        let is_me = |login: &str| login.eq_ignore_ascii_case(&self.me);
        let is_my_push = match &self.head_committer {
            Some(login) => is_me(login),
            None => self.metadata.author.has_login(&self.me),
        };
        // The row can be older than what I saw.
        let has_new_head =
            self.metadata.head_sha != seen.head_sha && self.metadata.updated_at >= seen.updated_at;
        let has_reply = self.remarks.iter().any(|remark| {
            remark.at > seen.posts_until && !remark.author.bot && !remark.author.has_login(&self.me)
        });
        let has_request = self.metadata.timeline.requests.iter().any(|request| {
            let asks_me = match &request.of {
                Some(login) => is_me(login) && self.asked == Some(ReviewRequestKind::Me),
                None => self.asked == Some(ReviewRequestKind::Team),
            };
            asks_me && request.at > seen.requests_until && !is_me(&request.by)
        });
        let kinds = [
            (has_new_head && !is_my_push, NewsKind::Pushed),
            (has_reply, NewsKind::Replied),
            (has_request, NewsKind::ReRequested),
        ];
        kinds.into_iter().filter_map(|(holds, kind)| holds.then_some(kind)).collect()
    }

    /// Whether a reply could be among the posts that the search left out, behind those of bots.
    pub fn may_hide_a_reply(&self, seen: &SeenState) -> bool {
        let has_a_persons_post =
            self.remarks.iter().any(|remark| remark.at > seen.posts_until && !remark.author.bot);
        !has_a_persons_post
            && self.metadata.updated_at > seen.updated_at
            && self.remarks_known_since.is_some_and(|since| since > seen.posts_until)
    }
}

impl PullNews {
    pub fn of(pull: &Pull, seen: &SeenState) -> Self {
        let discussion = &pull.discussion;
        let is_new = pull.is_news_after(seen.posts_until);
        let threads = discussion.threads.known().iter();
        let has_new_head = seen.head_sha != pull.metadata.head_sha;
        let last_seen = seen.last_commit.as_ref().unwrap_or(&seen.head_sha);
        let commits = pull.commits.known().iter().rev();
        let mut commits: Vec<String> = commits
            .take_while(|commit| has_new_head && commit.sha != *last_seen)
            .map(|commit| commit.sha.clone())
            .collect();
        commits.reverse();
        Self {
            posts: discussion
                .posts()
                .filter(|post| is_new(post))
                .map(|post| post.id.clone())
                .collect(),
            threads: threads
                .filter(|thread| thread.comments().any(&is_new))
                .map(|thread| thread.id.clone())
                .collect(),
            commits,
            last_seen_head: has_new_head.then(|| seen.head_sha.clone()),
        }
    }
}
