//! What reviewers said on a repository's merged pull requests, and whether it changed the code.

use serde_json::{Value, json};

use super::Github;
use crate::error::Result;
use crate::pull::RepoRef;

const PULLS: u32 = 50;

/// A reviewer's comment on a merged pull request.
pub struct PastComment {
    pub id: String,
    /// The pull request's address.
    pub pull: String,
    pub body: String,
    /// Whether the comment's lines changed before the merge. Being resolved says less, since a
    /// rejected comment is resolved too.
    pub acted_on: bool,
}

impl Github {
    /// Fetches the first comment of each thread on lines, except those by the pull request's own
    /// author.
    pub async fn past_comments(&self, repo: &RepoRef) -> Result<Vec<PastComment>> {
        let mut query = self.query(
            include_str!("queries/past_comments.graphql"),
            format!("the past reviews of {repo}"),
            PULLS,
        )?;
        let variables = json!({"owner": repo.owner, "name": repo.name});
        let pulls: Vec<Value> =
            self.ask(&mut query, &variables, "/repository/pullRequests/nodes").await?;
        let comments = pulls.iter().rev().flat_map(|pull| {
            pull["reviewThreads"]["nodes"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(move |thread| comment(pull, thread))
        });
        Ok(comments.collect())
    }
}

fn comment(pull: &Value, thread: &Value) -> Option<PastComment> {
    let first = &thread["comments"]["nodes"][0];
    if first["author"] == pull["author"] || thread["subjectType"] == "FILE" {
        return None;
    }
    Some(PastComment {
        id: first["id"].as_str()?.into(),
        pull: pull["url"].as_str()?.to_lowercase(),
        body: first["body"].as_str()?.into(),
        acted_on: thread["isOutdated"].as_bool()?,
    })
}
