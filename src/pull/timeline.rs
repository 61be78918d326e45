//! The heads that a pull request has had, and the requests for its review.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Pull, State};

/// The most heads that are remembered of one pull request.
const HEADS_KEPT: usize = 100;

/// What has happened to a pull request, as far as GitHub records it or we have seen it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    pub force_pushes: Vec<ForcePush>,
    pub requests: Vec<ReviewRequest>,
    /// When the pull request was last given another base branch, or that was force-pushed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_changed_at: Option<Timestamp>,
    /// The field of each of the last changes to the labels, assignees, reviewers and draft state.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_fields: Vec<super::PullField>,
    /// The heads that fetches have found, oldest first. GitHub has no record of a plain push.
    pub seen_heads: Vec<PushedHead>,
}

/// GitHub's record of a force-push. A commit that GitHub has collected is `None`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ForcePush {
    pub at: Timestamp,
    /// The head that was replaced, and when it was committed.
    pub before: Option<(String, Timestamp)>,
    pub after: Option<String>,
}

/// GitHub's record that a review was requested.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReviewRequest {
    pub at: Timestamp,
    /// The login of whoever asked.
    pub by: String,
    /// The login that was asked. `None` for a team.
    pub of: Option<String>,
}

/// One head that a pull request has had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PushedHead {
    /// The head commit.
    pub sha: String,
    /// When it was pushed. GitHub records that only for a force-push, so for any other it is the
    /// nearest time that is known.
    #[schemars(with = "crate::text::TimeText")]
    pub at: Timestamp,
    /// Whether it replaced commits of the head before it.
    pub force_pushed: bool,
}

impl Pull {
    /// Takes over the heads that `earlier` has seen, and adds this snapshot's.
    pub(crate) fn remember_heads(&mut self, earlier: Option<&Self>) {
        // Each save makes a snapshot, so the only versions worth naming are those that were reviewed.
        let earlier = earlier.filter(|_| !self.metadata.is_work_tree());
        let mut heads = earlier.map(Self::seen_heads).unwrap_or_default();
        let last = heads.last().map(|last| &last.sha);
        if last != Some(&self.metadata.head_sha) {
            let is_replaced = |sha: &String| {
                self.commits.whole().is_some_and(|all| all.iter().all(|commit| commit.sha != *sha))
            };
            let force_pushed = last.is_some_and(is_replaced);
            // A local commit's own date says nothing of the order in which the branch had it.
            let is_later_local_head = self.metadata.state == State::Local && last.is_some();
            let at = if is_later_local_head { self.fetched_at } else { self.metadata.updated_at };
            heads.push(PushedHead { sha: self.metadata.head_sha.clone(), at, force_pushed });
        }
        self.metadata.timeline.seen_heads = heads.split_off(heads.len().saturating_sub(HEADS_KEPT));
    }

    /// The heads that were seen. A copy that crs 0.1.0 stored knows only its own.
    fn seen_heads(&self) -> Vec<PushedHead> {
        let metadata = &self.metadata;
        if !metadata.timeline.seen_heads.is_empty() {
            return metadata.timeline.seen_heads.clone();
        }
        vec![PushedHead {
            sha: metadata.head_sha.clone(),
            at: metadata.updated_at,
            force_pushed: false,
        }]
    }

    /// Every head that is known, oldest first. The last is the current one.
    pub(crate) fn heads(&self) -> Vec<PushedHead> {
        let plain = |sha: &String, at| PushedHead { sha: sha.clone(), at, force_pushed: false };
        // Each head comes with a time at which it was the head, which decides the order.
        let mut dated: Vec<(Timestamp, PushedHead)> = Vec::new();
        for ForcePush { at, before, after } in &self.metadata.timeline.force_pushes {
            dated.extend(
                before.iter().map(|(sha, committed)| (*at, plain(sha, *committed.min(at)))),
            );
            dated.extend(
                after.iter().map(|sha| (*at, PushedHead { force_pushed: true, ..plain(sha, *at) })),
            );
        }
        let is_dated = |dated: &[(Timestamp, PushedHead)], sha: &String| {
            dated.iter().any(|(_, head)| head.sha == *sha)
        };
        let mut seen = self.seen_heads();
        seen.retain(|head| !is_dated(&dated, &head.sha));
        dated.extend(seen.into_iter().map(|head| (head.at, head)));
        for review in self.discussion.my_readings() {
            if let Some(sha) = review.commit.as_ref().filter(|sha| !is_dated(&dated, sha)) {
                dated.push((review.comment.created_at, plain(sha, review.comment.created_at)));
            }
        }
        dated.sort_by_key(|(at, _)| *at);
        let mut heads: Vec<PushedHead> = dated.into_iter().map(|(_, head)| head).collect();
        // A review can be given for a head that a push has since replaced.
        if let Some(current) = heads.iter().rposition(|head| head.sha == self.metadata.head_sha) {
            heads[current..].rotate_left(1);
        }
        heads.dedup_by(|later, earlier| later.sha == earlier.sha);
        heads
    }
}
