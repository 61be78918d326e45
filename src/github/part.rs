//! Fetching one part of a pull request, for callers that would otherwise wait for all of it.

use jiff::Timestamp;
use serde_json::Value;

use super::Github;
use super::graphql::{AT_PULL, pull_variables};
use super::wire;
use crate::error::Result;
use crate::pull::{Discussion, FetchedPart, PullPart, PullRef};

const POST: &str = include_str!("queries/post.graphql");

impl Github {
    pub async fn part(&self, pull: &PullRef, part: PullPart<'_>) -> Result<FetchedPart> {
        match part {
            PullPart::Commits => self.lists(pull, &[]).await,
            PullPart::Conversation => self.lists(pull, &["comments"]).await,
            PullPart::ConversationAndReviews => self.lists(pull, &["comments", "reviews"]).await,
            PullPart::Post(id) => self.one_post(pull, id).await,
        }
    }

    async fn one_post(&self, pull: &PullRef, id: &str) -> Result<FetchedPart> {
        let fetched_at = Timestamp::now();
        let mut query = self.query(POST, format!("pull request {pull}"), 1)?;
        let mut variables = pull_variables(pull);
        variables["id"] = id.into();
        let mut data: Value = self.ask(&mut query, &variables, "").await?;
        // A post that is null for any other reason has not been deleted.
        let failure = query.errors.iter().find(|error| error.kind != "NOT_FOUND");
        let pull_data = data.pointer_mut(AT_PULL).map(Value::take).unwrap_or_default();
        if pull_data.is_null() || data["node"].is_null() && failure.is_some() {
            return Err(self.explain(&query, failure.or(query.errors.first())));
        }
        let wire_pull: wire::WirePull = self.decode(pull_data)?;
        let mut discussion = self.discussion_of(data["node"].take())?;
        discussion.pending =
            wire::nodes(&wire_pull.reviews).find_map(wire::WireComment::pending_review);
        Ok(FetchedPart {
            discussion,
            metadata: None,
            viewer: query.viewer,
            base_sha: wire_pull.base_ref_oid,
            head_sha: wire_pull.head_ref_oid,
            fetched_at,
        })
    }

    /// A discussion that has only this thread or comment.
    fn discussion_of(&self, node: Value) -> Result<Discussion> {
        let mut discussion = Discussion::default();
        let unreadable = || self.transport.unreadable(&"a comment lacks its text");
        if node["__typename"] == "PullRequestReviewThread" {
            let mut thread: wire::WireThread = self.decode(node)?;
            let comments =
                thread.comments.take().into_iter().flat_map(wire::WireConnection::into_nodes);
            let published = comments.filter(|comment| !comment.is_pending()).collect();
            discussion.threads = vec![thread.convert(published).ok_or_else(unreadable)?].into();
        } else if !node.is_null() {
            let comment: wire::WireComment = self.decode(node)?;
            discussion.conversation = vec![comment.convert().ok_or_else(unreadable)?].into();
        }
        Ok(discussion)
    }
}
