//! The shapes of GitHub's GraphQL replies, and their conversion to ours.
//!
//! Nearly everything is optional, since any field can be null under an error or left out.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::diff::Side;
use crate::pull::{
    self, Author, CheckState, Ci, Metadata, Reaction, ReviewDecision, ReviewState, State,
};

/// One page of a GraphQL list.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WireConnection<T> {
    pub total_count: Option<usize>,
    page_info: Option<PageInfo>,
    nodes: Option<Vec<Option<T>>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

/// A pull request as GitHub sends it, with whichever fields the query asked for.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WirePull {
    id: String,
    number: u32,
    url: String,
    title: String,
    body: String,
    state: String,
    is_draft: bool,
    is_cross_repository: bool,
    viewer_did_author: bool,
    created_at: Timestamp,
    updated_at: Timestamp,
    repository: Value,
    author: Option<WireActor>,
    base_ref_name: String,
    pub base_ref_oid: String,
    head_ref_name: String,
    pub head_ref_oid: String,
    additions: usize,
    deletions: usize,
    changed_files: usize,
    mergeable: String,
    review_decision: Option<String>,
    base_ref: Value,
    labels: Option<WireConnection<Value>>,
    assignees: Option<WireConnection<WireActor>>,
    requests: Option<WireConnection<WireEvent>>,
    force_pushes: Option<WireConnection<WireEvent>>,
    base_changes: Option<WireConnection<WireEvent>>,
    field_changes: Option<WireConnection<Value>>,
    review_requests: Option<WireConnection<ReviewRequest>>,
    head: Option<WireConnection<CommitNode>>,
    pub commits: Option<WireConnection<CommitNode>>,
    pub reviews: Option<WireConnection<WireComment>>,
    pub review_threads: Option<WireConnection<WireThread>>,
    pub comments: Option<WireConnection<WireComment>>,
    pub total_comments_count: Option<usize>,
    pub verdicts: Option<WireConnection<WireComment>>,
    pub my_review: Option<WireComment>,
    pub last_reviews: Option<WireConnection<WireComment>>,
    pub last_comments: Option<WireConnection<WireComment>>,
}

/// A pull request, with the other open ones of its repository.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WireRepository {
    pub pull_request: WirePull,
    pub open: Option<WireConnection<WirePull>>,
}

/// A user, bot or team as GitHub sends it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireActor {
    #[serde(rename = "__typename")]
    kind: String,
    pub login: Option<String>,
    combined_slug: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReviewRequest {
    requested_reviewer: Option<WireActor>,
}

/// A force-push, a change of base or a request for a review, as the timeline has it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireEvent {
    created_at: Option<Timestamp>,
    actor: Option<WireActor>,
    requested_reviewer: Option<WireActor>,
    before_commit: Option<WireCommit>,
    after_commit: Option<WireCommit>,
}

/// An entry in a pull request's list of commits.
#[derive(Debug, Deserialize)]
pub struct CommitNode {
    commit: Option<WireCommit>,
}

/// A commit as GitHub sends it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireCommit {
    oid: String,
    message: String,
    authored_date: Option<Timestamp>,
    pub committed_date: Option<Timestamp>,
    author: Value,
    pub committer: Value,
    parents: Option<WireConnection<WireCommit>>,
    pub status_check_rollup: Option<WireCheckRollup>,
}

/// The combined state of a commit's checks, and the checks themselves.
#[derive(Debug, Deserialize)]
pub struct WireCheckRollup {
    state: Option<String>,
    pub contexts: Option<WireConnection<WireCheck>>,
}

/// A check run or a commit status as GitHub sends it.
#[derive(Debug, Deserialize)]
pub struct WireCheck {
    #[serde(alias = "context")]
    name: Option<String>,
    #[serde(alias = "state")]
    conclusion: Option<String>,
}

/// A review thread as GitHub sends it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireThread {
    pub id: String,
    path: Option<String>,
    subject_type: String,
    diff_side: Option<Side>,
    line: Option<u32>,
    start_line: Option<u32>,
    original_line: Option<u32>,
    original_start_line: Option<u32>,
    is_outdated: bool,
    is_resolved: Option<bool>,
    resolved_by: Option<WireActor>,
    pub comments: Option<WireConnection<WireComment>>,
}

/// A comment of any kind, or a review.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireComment {
    id: String,
    full_database_id: Option<String>,
    url: String,
    body: Option<String>,
    pub state: Option<ReviewState>,
    created_at: Option<Timestamp>,
    submitted_at: Option<Timestamp>,
    last_edited_at: Option<Timestamp>,
    author: Option<WireActor>,
    commit: Option<WireCommit>,
    original_commit: Option<WireCommit>,
    diff_hunk: String,
    viewer_did_author: bool,
    author_association: String,
    pull_request_review: Value,
    reaction_groups: Option<Vec<ReactionGroup>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReactionGroup {
    content: String,
    viewer_has_reacted: bool,
    reactors: Value,
}

pub const EMOJI: [(&str, &str); 8] = [
    ("THUMBS_UP", "👍"),
    ("THUMBS_DOWN", "👎"),
    ("LAUGH", "😄"),
    ("HOORAY", "🎉"),
    ("CONFUSED", "😕"),
    ("HEART", "❤"),
    ("ROCKET", "🚀"),
    ("EYES", "👀"),
];

impl<T> WireConnection<T> {
    /// Where the next page starts, if there is one.
    pub fn cursor(&self) -> Option<String> {
        self.page_info.as_ref().filter(|info| info.has_next_page)?.end_cursor.clone()
    }

    /// Whether the list of nodes is null or contains a null, which stands for a node that failed.
    pub fn has_lost_a_node(&self) -> bool {
        self.nodes.as_ref().is_none_or(|nodes| nodes.iter().any(Option::is_none))
    }

    pub fn into_nodes(self) -> impl Iterator<Item = T> {
        self.nodes.into_iter().flatten().flatten()
    }
}

pub fn nodes<T>(connection: &Option<WireConnection<T>>) -> impl Iterator<Item = &T> {
    connection.iter().flat_map(|connection| connection.nodes.iter().flatten().flatten())
}

impl WirePull {
    /// Converts to `Metadata`. `checks_failed` tells "no checks" from "the checks could not be
    /// read", which are both null.
    pub fn metadata(&self, checks_failed: bool) -> Metadata {
        let full_name =
            self.repository["nameWithOwner"].as_str().and_then(|name| name.split_once('/'));
        let (owner, repo) = full_name.unwrap_or_default();
        let reviewers =
            nodes(&self.review_requests).filter_map(|request| request.requested_reviewer.as_ref());
        let methods = [
            ("mergeCommitAllowed", "MERGE"),
            ("squashMergeAllowed", "SQUASH"),
            ("rebaseMergeAllowed", "REBASE"),
        ];
        Metadata {
            local: None,
            rules: None,
            viewer: String::new(),
            from_fork: self.is_cross_repository,
            node_id: self.id.clone(),
            owner: owner.into(),
            repo: repo.into(),
            number: self.number,
            url: self.url.clone(),
            title: self.title.clone(),
            body: self.body.clone(),
            author: author(self.author.as_ref()),
            state: match self.state.as_str() {
                "MERGED" => State::Merged,
                "CLOSED" => State::Closed,
                _ => State::Open,
            },
            draft: self.is_draft,
            mine: self.viewer_did_author,
            merge_methods: methods
                .iter()
                .filter(|(field, _)| self.repository[field] == true)
                .map(|(_, method)| (*method).into())
                .collect(),
            base_ref: self.base_ref_name.clone(),
            base_sha: self.base_ref_oid.clone(),
            head_ref: self.head_ref_name.clone(),
            head_sha: self.head_ref_oid.clone(),
            additions: self.additions,
            deletions: self.deletions,
            changed_files: self.changed_files,
            labels: nodes(&self.labels)
                .filter_map(|label| label["name"].as_str().map(Into::into))
                .collect(),
            merge_conflicts: self.mergeable == "CONFLICTING",
            ci: self.ci(checks_failed),
            failing_checks: Vec::new(),
            requested_reviewers: reviewers.filter_map(WireActor::name).collect(),
            assignees: nodes(&self.assignees).filter_map(WireActor::name).collect(),
            decision: match self.review_decision.as_deref() {
                Some("APPROVED") => Some(ReviewDecision::Approved),
                Some("CHANGES_REQUESTED") => Some(ReviewDecision::ChangesRequested),
                Some("REVIEW_REQUIRED") => Some(ReviewDecision::ReviewRequired),
                _ => None,
            },
            is_on_trunk: self.trunk() == self.base_ref_name,
            parent_number: self.parent_number(),
            stack: Vec::new(),
            timeline: pull::Timeline {
                force_pushes: nodes(&self.force_pushes).filter_map(WireEvent::force_push).collect(),
                requests: nodes(&self.requests).filter_map(WireEvent::review_request).collect(),
                base_changed_at: self.base_changed_at(),
                changed_fields: nodes(&self.field_changes).filter_map(changed_field).collect(),
                seen_heads: Vec::new(),
            },
            created_at: self.created_at,
            updated_at: self.updated_at,
        }
    }

    /// If GitHub has not said, the base may have changed with the last update.
    fn base_changed_at(&self) -> Option<Timestamp> {
        if self.base_changes.is_none() {
            return Some(self.updated_at);
        }
        nodes(&self.base_changes).filter_map(|event| event.created_at).max()
    }

    /// The name of the repository's default branch.
    pub fn trunk(&self) -> &str {
        self.repository["defaultBranchRef"]["name"].as_str().unwrap_or_default()
    }

    /// The open pull request of this repository whose branch is this one's base.
    fn parent_number(&self) -> Option<u32> {
        if self.trunk() == self.base_ref_name {
            return None;
        }
        let mut pulls = self.base_ref["associatedPullRequests"]["nodes"].as_array()?.iter();
        pulls.find(|pull| pull["isCrossRepository"] == false)?["number"].as_u64()?.try_into().ok()
    }

    pub fn asks_a_team(&self) -> bool {
        // A team that the token cannot see is null.
        nodes(&self.review_requests).any(|request| {
            request
                .requested_reviewer
                .as_ref()
                .is_none_or(|reviewer| reviewer.kind.ends_with("Team"))
        })
    }

    /// The head commit, if it arrived. The last listed commit of a very long pull request may not
    /// be its head.
    pub fn head_commit(&self) -> Option<&WireCommit> {
        nodes(&self.head)
            .filter_map(|node| node.commit.as_ref())
            .find(|commit| commit.oid == self.head_ref_oid)
    }

    pub fn take_checks(&mut self) -> Option<WireConnection<WireCheck>> {
        self.head_commit()?;
        self.head
            .as_mut()?
            .nodes
            .as_mut()?
            .last_mut()?
            .as_mut()?
            .commit
            .as_mut()?
            .status_check_rollup
            .as_mut()?
            .contexts
            .take()
    }

    fn ci(&self, checks_failed: bool) -> Ci {
        let Some(head) = self.head_commit() else { return Ci::Unknown };
        match head.status_check_rollup.as_ref().map(|rollup| rollup.state.as_deref()) {
            None if !checks_failed => Ci::None,
            Some(Some("SUCCESS")) => Ci::Passing,
            Some(Some("FAILURE" | "ERROR")) => Ci::Failing,
            Some(Some("PENDING" | "EXPECTED")) => Ci::Pending,
            _ => Ci::Unknown,
        }
    }
}

fn author(actor: Option<&WireActor>) -> Author {
    let login = actor.and_then(|actor| actor.login.as_deref()).filter(|login| *login != "ghost");
    let named = login.map(Author::named).unwrap_or_default();
    Author { bot: named.bot || actor.is_some_and(|actor| actor.kind == "Bot"), ..named }
}

impl WireActor {
    fn name(&self) -> Option<String> {
        self.combined_slug
            .clone()
            .or_else(|| self.login.is_some().then(|| author(Some(self)).to_string()))
    }
}

/// The field that an event of the timeline has changed. `None` if GitHub does not say which.
fn changed_field(event: &Value) -> Option<pull::PullField> {
    let (list, name) = match event["__typename"].as_str()? {
        "ReadyForReviewEvent" | "ConvertToDraftEvent" => return Some(pull::PullField::Draft),
        "LabeledEvent" | "UnlabeledEvent" => (pull::NameList::Labels, &event["label"]["name"]),
        "AssignedEvent" | "UnassignedEvent" => {
            (pull::NameList::Assignees, &event["assignee"]["login"])
        }
        _ => (pull::NameList::Reviewers, &event["requestedReviewer"]["login"]),
    };
    Some(pull::PullField::named(list, name.as_str()?))
}

impl WireEvent {
    fn force_push(&self) -> Option<pull::ForcePush> {
        let at = self.created_at?;
        let dated = |commit: &WireCommit| (commit.oid.clone(), commit.committed_date.unwrap_or(at));
        Some(pull::ForcePush {
            at,
            before: self.before_commit.as_ref().map(dated),
            after: self.after_commit.as_ref().map(|commit| commit.oid.clone()),
        })
    }

    fn review_request(&self) -> Option<pull::ReviewRequest> {
        let login = |actor: &Option<WireActor>| actor.as_ref()?.login.clone();
        Some(pull::ReviewRequest {
            at: self.created_at?,
            by: login(&self.actor).unwrap_or_default(),
            of: login(&self.requested_reviewer),
        })
    }
}

impl CommitNode {
    pub fn convert(self) -> Option<pull::Commit> {
        let WireCommit { oid, message, authored_date, author, parents, .. } = self.commit?;
        Some(pull::Commit {
            sha: oid,
            subject: message.lines().next().unwrap_or_default().into(),
            body: message.split_once('\n').map_or("", |(_, rest)| rest.trim()).into(),
            parents: nodes(&parents).map(|parent| parent.oid.clone()).collect(),
            author: author["user"]["login"]
                .as_str()
                .or(author["name"].as_str())
                .unwrap_or("ghost")
                .into(),
            authored_at: authored_date?,
        })
    }
}

impl WireCheck {
    pub fn name_if_failed(self) -> Option<String> {
        let has_failed = CheckState::of(&self.conclusion?) == CheckState::Failing;
        if has_failed { self.name } else { None }
    }
}

impl WireThread {
    /// The comments in `comments` that belong to my pending review.
    pub fn pending(&self, comments: &[WireComment]) -> Vec<pull::PendingComment> {
        let is_on_lines = self.subject_type != "FILE";
        let to_pending = |(index, comment): (usize, &WireComment)| pull::PendingComment {
            id: comment.id.clone(),
            thread_id: self.id.clone(),
            is_reply: index > 0,
            path: self.path.clone().unwrap_or_default(),
            side: self.diff_side.unwrap_or_default(),
            line: if is_on_lines && !self.is_outdated { self.line } else { None },
            original_line: if is_on_lines { self.original_line } else { None },
            body: comment.body.clone().unwrap_or_default(),
            edited: comment.last_edited_at.is_some(),
        };
        comments
            .iter()
            .enumerate()
            .filter(|(_, comment)| comment.is_pending())
            .map(to_pending)
            .collect()
    }

    /// Converts to a `Thread`. `comments` are the published comments, of which there is at least
    /// one.
    pub fn convert(self, comments: Vec<WireComment>) -> Option<pull::Thread> {
        let root = comments.first()?;
        let diff_hunk = root.diff_hunk.clone();
        let oid = |commit: &Option<WireCommit>| commit.as_ref().map(|commit| commit.oid.clone());
        let has_original_line =
            self.diff_side == Some(Side::Right) && self.line == self.original_line;
        let unmoved_since = oid(&root.commit)
            .filter(|_| has_original_line && oid(&root.commit) == oid(&root.original_commit));
        let mut comments = comments.into_iter().map(WireComment::convert);
        let is_on_lines = self.subject_type != "FILE";
        // With no side, a number could be a line of either file.
        let is_placed = is_on_lines && !self.is_outdated && self.diff_side.is_some();
        Some(pull::Thread {
            local: None,
            counted_at: unmoved_since.filter(|_| is_placed),
            lines_at_replies: Default::default(),
            id: self.id,
            path: self.path?,
            side: self.diff_side.unwrap_or_default(),
            line: if is_placed { self.line } else { None },
            start_line: self.start_line.filter(|start| is_placed && Some(*start) != self.line),
            original_line: if is_on_lines { self.original_line } else { None },
            original_start_line: self.original_start_line,
            resolved: self.is_resolved,
            resolved_by: self.resolved_by.and_then(|actor| actor.login),
            outdated: self.is_outdated,
            diff_hunk,
            root: comments.next()??,
            replies: comments.collect::<Option<_>>()?,
        })
    }
}

impl WireComment {
    /// Whether this is the viewer's own unpublished comment or review, which nobody else can see.
    pub fn is_pending(&self) -> bool {
        self.state == Some(ReviewState::Pending)
    }

    /// Converts to a `Comment`. `None` if the id, the body or the time is absent.
    pub fn convert(self) -> Option<pull::Comment> {
        Some(pull::Comment {
            id: self
                .full_database_id
                .or_else(|| Some(self.id.clone()))
                .filter(|id| !id.is_empty())?,
            node_id: self.id,
            author: author(self.author.as_ref()),
            body: self.body?,
            created_at: self.submitted_at.or(self.created_at)?,
            url: self.url,
            mine: self.viewer_did_author,
            by_maintainer: ["OWNER", "MEMBER", "COLLABORATOR"]
                .contains(&self.author_association.as_str()),
            edited_at: self.last_edited_at,
            review_id: self.pull_request_review["id"].as_str().map(Into::into),
            reactions: self
                .reaction_groups
                .iter()
                .flatten()
                .filter_map(ReactionGroup::convert)
                .collect(),
        })
    }

    /// Converts to a `PendingReview` without its comments. `None` unless the review is pending.
    pub fn pending_review(&self) -> Option<pull::PendingReview> {
        self.is_pending().then(|| pull::PendingReview {
            id: self.id.clone(),
            commit: self.commit.as_ref().map(|commit| commit.oid.clone()),
            body: self.body.clone().unwrap_or_default(),
            comments: Vec::new(),
        })
    }

    pub fn convert_review(mut self) -> Option<pull::Review> {
        let state = self.state?;
        let commit = self.commit.take().map(|commit| commit.oid);
        Some(pull::Review { comment: self.convert()?, state, commit })
    }

    pub fn remark(&self) -> Option<pull::RecentPost> {
        if self.is_pending() {
            return None;
        }
        Some(pull::RecentPost {
            id: self.id.clone(),
            author: author(self.author.as_ref()),
            at: self.submitted_at.or(self.created_at)?,
            state: self.state.unwrap_or(ReviewState::Commented),
            commit: self.commit.as_ref().map(|commit| commit.oid.clone()),
            is_deep_review: self.is_deep_review(),
        })
    }

    /// Whether this is a deep review. False also if the query did not ask for the body.
    pub fn is_deep_review(&self) -> bool {
        self.body.as_deref().is_some_and(pull::footer::is_in)
    }
}

impl ReactionGroup {
    fn convert(&self) -> Option<Reaction> {
        let count =
            u32::try_from(self.reactors["totalCount"].as_u64()?).ok().filter(|count| *count > 0)?;
        let emoji = EMOJI
            .iter()
            .find(|(name, _)| *name == self.content)
            .map_or(&*self.content, |(_, emoji)| emoji);
        Some(Reaction { emoji: emoji.into(), count, mine: self.viewer_has_reacted })
    }
}
