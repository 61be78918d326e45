//! The rounds of review of one local branch, as they are stored.
//!
//! Every round, request and comment has an id from one counter. Their order is that of their ids,
//! so that no clock has to be right.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Author, Comment, Review, ReviewEvent, ThreadRemark};
use crate::diff::LineSpan;

/// The name under which the user writes in a round.
pub const REVIEWER: &str = "reviewer";
pub const AGENT: &str = "agent";

/// All that the user and an agent have said about one branch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BranchRounds {
    pub rounds: Vec<Round>,
    pub requests: Vec<AgentRequest>,
    pub threads: Vec<RoundThread>,
    /// The key of the target that is in the list, because its request has had no round yet.
    pub listed_target: Option<String>,
    /// The id of the last round that an agent has been given.
    pub last_delivered: u64,
}

/// A review that the user has handed back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub id: u64,
    /// The key of the target that was reviewed.
    pub target: String,
    pub event: ReviewEvent,
    pub summary: String,
    /// The snapshot or the commit that was read.
    pub head_sha: String,
    pub at: Timestamp,
}

/// An agent's request for a review.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentRequest {
    pub id: u64,
    /// The key of the target that is to be reviewed.
    #[serde(default)]
    pub target: String,
    pub summary: String,
    pub at: Timestamp,
}

/// A comment that was handed back, with its replies.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RoundThread {
    /// The id of the comment that began it.
    pub id: u64,
    /// The id of the round that it was handed back in.
    pub round: u64,
    /// The id of the draft that it was made from.
    pub draft: i64,
    pub origin: ThreadOrigin,
    pub is_resolved: bool,
    pub comments: Vec<RoundComment>,
    #[serde(default)]
    pub retest: Option<ThreadRetest>,
}

/// The code that a thread was written on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ThreadOrigin {
    pub head_sha: String,
    pub path: String,
    /// Git's id of the file at that head, under which its text is stored. `None` if it was not there.
    pub blob: Option<String>,
    /// The lines in the diff. `None` for the whole file.
    pub span: Option<LineSpan>,
    /// Those lines, with their markers.
    pub code: String,
    /// The indices of the file's lines that the span covers or, for deleted lines, that replaced them.
    pub lines: Option<std::ops::Range<usize>>,
}

/// A comment in a thread of a round.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RoundComment {
    pub id: u64,
    pub writer: RoundWriter,
    pub body: String,
    pub at: Timestamp,
}

/// Who wrote a comment, with what is recorded of each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RoundWriter {
    Reviewer {
        /// The head that the user had read.
        head_sha: String,
        /// The digest of the thread's code there. `None` if that is the thread's origin.
        code_digest: Option<String>,
        /// The thread's lines there, which a suggestion replaces. `None` if they are those of its origin.
        #[serde(default)]
        lines: Option<String>,
    },
    Agent {
        claims_done: bool,
    },
}

/// What the test that proved a thread's finding did at one head.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ThreadRetest {
    pub head_sha: String,
    /// `None` if it could not be run.
    pub passes: Option<bool>,
    pub sentence: String,
}

/// The text of a file that a thread was written on. It is stored, since git may collect the blob.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CommentedText(pub Option<String>);

impl BranchRounds {
    /// The rounds that were handed back since the agent last asked, oldest first.
    pub fn rounds_since_the_request(&self) -> &[Round] {
        match self.requests.last() {
            Some(request) => {
                &self.rounds[self.rounds.partition_point(|round| round.id < request.id)..]
            }
            // An agent that has never asked gets the last round, and those before it that it has missed.
            None => self.last_round_after(|round| round.id > self.last_delivered),
        }
    }

    /// The last round, after any that were handed back just before it on the same code.
    pub fn rounds_on_the_last_code(&self) -> &[Round] {
        let head = self.rounds.last().map(|last| &last.head_sha);
        self.last_round_after(|round| Some(&round.head_sha) == head)
    }

    /// The last round, and before it the run of wanted ones. An approval ends that run.
    fn last_round_after(&self, is_wanted: impl Fn(&Round) -> bool) -> &[Round] {
        let earlier = self.rounds.iter().rev().skip(1);
        let wanted =
            earlier.take_while(|round| round.event != ReviewEvent::Approve && is_wanted(round));
        &self.rounds[self.rounds.len().saturating_sub(1 + wanted.count())..]
    }

    /// The rounds since the agent last asked that it has not been given, oldest first.
    pub fn undelivered_rounds(&self) -> &[Round] {
        let rounds = self.rounds_since_the_request();
        &rounds[rounds.partition_point(|round| round.id <= self.last_delivered)..]
    }

    /// The target that the agent last asked to have reviewed, if that is not `target`.
    pub fn requested_other_than(&self, target: &str) -> Option<&str> {
        let requested = self.current_requests().last()?.target.as_str();
        Some(requested).filter(|requested| !requested.is_empty() && *requested != target)
    }

    /// The ids of the threads in which the user has replied since the round before the agent last asked.
    pub fn threads_with_a_new_reply(&self) -> Vec<String> {
        let asked = self.requests.last().map_or(0, |request| request.id);
        let before = self.rounds.iter().rfind(|round| round.id < asked);
        let is_new_reply = |comment: &RoundComment| {
            comment.is_mine() && before.is_none_or(|round| comment.came_after(round))
        };
        let threads =
            self.threads.iter().filter(|thread| thread.comments.iter().skip(1).any(is_new_reply));
        threads.map(|thread| thread.id.to_string()).collect()
    }

    /// Adds the rounds that the branch had under a former name or in another folder. `renamed` has
    /// the old and the new key of each of its targets.
    pub fn take_over(&mut self, former: Self, renamed: &[(String, String)]) {
        let new_key = |key: String| {
            let found = renamed.iter().find(|(old, _)| *old == key);
            found.map_or(key, |(_, new)| new.clone())
        };
        self.rounds.extend(
            former.rounds.into_iter().map(|round| Round { target: new_key(round.target), ..round }),
        );
        self.rounds.sort_by_key(|round| round.id);
        self.requests.extend(
            former
                .requests
                .into_iter()
                .map(|request| AgentRequest { target: new_key(request.target), ..request }),
        );
        self.requests.sort_by_key(|request| request.id);
        self.threads.extend(former.threads);
        self.threads.sort_by_key(|thread| thread.id);
        self.listed_target = self.listed_target.take().or(former.listed_target.map(new_key));
        self.last_delivered = self.last_delivered.max(former.last_delivered);
    }

    /// The id of the approval that ended the work before this one, or 0. A branch can live long,
    /// and what was settled before that approval is no longer shown. One that came with new comments
    /// ends nothing, since what the agent does about them is still to be read.
    pub fn end_of_earlier_work(&self) -> u64 {
        let last_round = self.rounds.last().map_or(0, |round| round.id);
        let latest = self.requests.last().map_or(0, |request| request.id).max(last_round);
        let ends_it = |round: &&Round| {
            round.event == ReviewEvent::Approve
                && round.id < latest
                && self.threads.iter().all(|thread| thread.round != round.id)
        };
        self.rounds.iter().rfind(ends_it).map_or(0, |round| round.id)
    }

    pub fn current_rounds(&self) -> impl Iterator<Item = &Round> {
        let start = self.end_of_earlier_work();
        self.rounds.iter().filter(move |round| round.id > start)
    }

    pub fn current_requests(&self) -> impl Iterator<Item = &AgentRequest> {
        let start = self.end_of_earlier_work();
        self.requests.iter().filter(move |request| request.id > start)
    }

    pub fn current_threads(&self) -> impl Iterator<Item = &RoundThread> {
        let start = self.end_of_earlier_work();
        let approval = self.rounds.iter().find(|round| round.id == start);
        let is_later =
            move |comment: &RoundComment| approval.is_none_or(|round| comment.came_after(round));
        self.threads.iter().filter(move |thread| {
            thread.round > start || !thread.is_resolved || thread.comments.iter().any(is_later)
        })
    }

    /// The thread that has a comment with this id, or began with one.
    pub fn thread_mut(&mut self, id: &str) -> Option<&mut RoundThread> {
        let id: u64 = id.trim().parse().ok()?;
        let has_it = |thread: &&mut RoundThread| {
            thread.id == id || thread.comments.iter().any(|comment| comment.id == id)
        };
        self.threads.iter_mut().find(has_it)
    }

    pub fn highest_id(&self) -> u64 {
        let comments = self.threads.iter().flat_map(|thread| &thread.comments);
        let rounds = self.rounds.iter().map(|round| round.id);
        let requests = self.requests.iter().map(|request| request.id);
        comments.map(|comment| comment.id).chain(rounds).chain(requests).max().unwrap_or(0)
    }
}

impl Round {
    pub fn as_review(&self) -> Review {
        Review {
            comment: post(self.id, REVIEWER, &self.summary, self.at),
            state: self.event.state(),
            commit: Some(self.head_sha.clone()),
        }
    }
}

impl AgentRequest {
    pub fn as_comment(&self) -> Comment {
        post(self.id, AGENT, &self.summary, self.at)
    }
}

impl RoundThread {
    /// Whether the agent has said that it is done since the user last wrote.
    pub fn is_claimed_done(&self) -> bool {
        let since_mine = self.comments.iter().rev().take_while(|comment| !comment.is_mine());
        since_mine
            .map(|comment| &comment.writer)
            .any(|writer| *writer == RoundWriter::Agent { claims_done: true })
    }

    /// The head that the user had read when they last wrote, and the digest of the thread's code
    /// there unless that is its origin.
    pub fn last_read(&self) -> (&str, Option<&str>) {
        let read = self.comments.iter().rev().find_map(|comment| match &comment.writer {
            RoundWriter::Reviewer { head_sha, code_digest, .. } => {
                Some((head_sha.as_str(), code_digest.as_deref()))
            }
            RoundWriter::Agent { .. } => None,
        });
        read.unwrap_or((&self.origin.head_sha, None))
    }

    /// The thread's lines as the user had read them for each reply, by its id, where they had changed.
    pub fn lines_at_replies(&self) -> BTreeMap<String, String> {
        let lines_at = |comment: &RoundComment| match &comment.writer {
            RoundWriter::Reviewer { lines, .. } => Some((comment.id.to_string(), lines.clone()?)),
            RoundWriter::Agent { .. } => None,
        };
        self.comments.iter().filter_map(lines_at).collect()
    }
}

impl RoundComment {
    /// Whether it was written after `round`. What went with a round has later ids too, but its time.
    fn came_after(&self, round: &Round) -> bool {
        self.id > round.id && self.at != round.at
    }

    pub fn is_mine(&self) -> bool {
        matches!(self.writer, RoundWriter::Reviewer { .. })
    }

    pub fn as_comment(&self) -> Comment {
        post(self.id, if self.is_mine() { REVIEWER } else { AGENT }, &self.body, self.at)
    }
}

impl ThreadRetest {
    pub fn as_remark(&self) -> ThreadRemark {
        ThreadRemark { text: self.sentence.clone(), is_warning: self.passes == Some(false) }
    }
}

fn post(id: u64, author: &str, body: &str, at: Timestamp) -> Comment {
    Comment {
        id: id.to_string(),
        node_id: id.to_string(),
        author: Author::named(author),
        body: body.into(),
        created_at: at,
        mine: author == REVIEWER,
        by_maintainer: author == REVIEWER,
        ..Comment::default()
    }
}
