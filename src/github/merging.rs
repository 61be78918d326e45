//! What stands between a pull request and its base, and merging one of GitHub's own stacks.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::Github;
use super::graphql::{AT_PULL, pull_variables};
use super::transport::JSON;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::PullRef;

const READINESS: &str = include_str!("queries/merge.graphql");
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const MAX_POLLS: usize = 60;

/// What GitHub's rules say of merging a pull request now.
#[derive(Debug, Clone, Default)]
pub struct MergeReadiness {
    /// Whether a required check or review is missing, or is against it.
    pub is_blocked: bool,
    /// Whether the base demands that the branch is brought up to date.
    pub is_behind: bool,
    pub has_queue: bool,
    pub is_queued: bool,
    pub allows_auto_merge: bool,
    pub has_auto_merge: bool,
    /// The open layers below it, bottom first, which GitHub merges with it. `None` unless it is in
    /// one of GitHub's own stacks.
    pub layers_below: Option<Vec<u32>>,
}

impl Github {
    pub async fn merge_readiness(&self, pull: &PullRef) -> Result<MergeReadiness> {
        let mut query = self.query(READINESS, format!("pull request {pull}"), 100)?;
        let variables = pull_variables(pull);
        let data: Value = self.ask(&mut query, &variables, AT_PULL).await?;
        let layers = data["stack"]["entries"]["nodes"].as_array();
        Ok(MergeReadiness {
            is_blocked: data["mergeStateStatus"] == "BLOCKED",
            is_behind: data["mergeStateStatus"] == "BEHIND",
            has_queue: data["isMergeQueueEnabled"] == true,
            is_queued: data["isInMergeQueue"] == true,
            allows_auto_merge: data["repository"]["autoMergeAllowed"] == true,
            has_auto_merge: data["autoMergeRequest"].is_object(),
            layers_below: layers.map(|layers| open_layers_below(pull.number, layers)),
        })
    }

    /// Merges a layer of a stack, which no mutation can, and waits for the outcome. Where the base has
    /// a queue it joins that.
    pub(super) async fn merge_stack(&self, pull: &PullRef, head: &str, method: &str) -> Result<()> {
        let path = format!("/repos/{}/pulls/{}/merge-async", pull.repo, pull.number);
        let request =
            json!({"sha": head, "merge_method": method.to_lowercase(), "merge_action": "default"});
        let mut reply = self.transport.write_rest(Method::PUT, &path, &request).await?;
        for _ in 0..MAX_POLLS {
            let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
            let details = &answer["details"];
            let request_id = match answer["status"].as_str() {
                Some("merged" | "enqueued") => return Ok(()),
                Some("pending") => details["uuid"].as_str().unwrap_or_default(),
                Some(_) => {
                    let said =
                        self.transport.quote(details["message"].as_str().unwrap_or_default());
                    let cause = format!("GitHub did not merge the stack ({said})");
                    return Err(Error::new(
                        ErrorKind::Refused,
                        cause,
                        "refresh, and mend what it names",
                    ));
                }
                None => return Err(self.transport.refusal(&reply, "the merge")),
            };
            tokio::time::sleep(POLL_INTERVAL).await;
            reply = self
                .transport
                .get(&format!("{path}/{}", crate::text::url_path(request_id)), JSON)
                .await?;
        }
        Err(Error::new(
            ErrorKind::Github,
            "GitHub is still merging the stack",
            "refresh in a minute",
        ))
    }
}

fn open_layers_below(number: u32, layers: &[Value]) -> Vec<u32> {
    let mut layers: Vec<&Value> = layers.iter().collect();
    layers.sort_by_key(|layer| layer["position"].as_u64());
    let pulls = layers.into_iter().map(|layer| &layer["pullRequest"]);
    let below =
        pulls.take_while(|pull| pull["number"] != number).filter(|pull| pull["state"] == "OPEN");
    below.filter_map(|pull| pull["number"].as_u64()?.try_into().ok()).collect()
}
