//! Merging. It never waits in our outbox, because it would then happen with nobody watching.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Outbox;
use crate::error::{Error, Result};
use crate::github::{MergeReadiness, Mutation};
use crate::pull::{Ci, DeliveryState, Metadata, PullSnapshot, State, Target};
use crate::services::client::Client;
use crate::services::pulls::require_github_pull;
use crate::store::DiffQuery;
use crate::text;

/// A merge that the user asks for.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct MergeRequest {
    /// The head that was read.
    #[serde(rename = "HeadSHA")]
    head_sha: String,
    /// One of the metadata's `merge_methods`. The default is the first. A merge queue has its own.
    method: Option<String>,
    /// True lets it join GitHub's merge queue, or turn auto-merge on, if it cannot be merged now.
    later: Option<bool>,
    /// The `merge` of the preview that the user agreed to. If it would now turn auto-merge on in place of
    /// that, it is refused, since auto-merge also takes later pushes.
    previewed: Option<MergeKind>,
    /// True lets it merge the layers below it too, if it is in one of GitHub's own stacks.
    with_stack: Option<bool>,
}

/// What a merge comes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum MergeKind {
    /// It is merged at once.
    Merged,
    /// It is in GitHub's merge queue.
    Queued,
    /// GitHub merges it once the base branch's rules are met.
    Auto,
}

/// What to show before a merge.
#[derive(Debug, Serialize, JsonSchema)]
pub struct MergePreview {
    /// What `MergePR` with `Later` would do now.
    merge: MergeKind,
    /// The ways to merge that there are to choose from. It is empty if a merge queue decides.
    methods: Vec<String>,
    /// The numbers of the pull requests that would be merged with it, for which `MergePR` needs
    /// `WithStack`.
    layers_below: Vec<u32>,
    /// Sentences to show before asking.
    warnings: Vec<String>,
}

impl Outbox {
    pub async fn preview_merge(
        &self,
        client: &Client,
        target: &Target,
        head: &str,
    ) -> Result<MergePreview> {
        let (current, readiness) = self.state_to_merge(client, target, head).await?;
        let pull = &current.pull;
        let mut warnings = self.reasons_not_to_approve(target, pull).await?;
        let open = pull.discussion.open_thread_count();
        if open > 0 {
            warnings.push(format!("It has {}.", text::count(open, "open thread")));
        }
        if !self.reviews_in(target, &[DeliveryState::Queued]).await?.is_empty() {
            warnings.push("A review of yours is still in the outbox.".into());
        }
        warnings.extend(obstacles(&pull.metadata, &readiness));
        Ok(MergePreview {
            merge: kind_of_merge(&readiness),
            methods: if readiness.has_queue {
                Vec::new()
            } else {
                pull.metadata.merge_methods.clone()
            },
            layers_below: readiness.layers_below.unwrap_or_default(),
            warnings,
        })
    }

    /// Merges the pull request if its code is still what was read.
    pub async fn merge(
        &self,
        client: &Client,
        target: &Target,
        request: MergeRequest,
    ) -> Result<MergeKind> {
        let of = require_github_pull(target)?;
        let remote = self.remotes.for_host(&of.repo.host)?;
        let head = &request.head_sha;
        let (current, readiness) = self.state_to_merge(client, target, head).await?;
        let metadata = &current.pull.metadata;
        let method = &allowed_method(metadata, request.method.as_deref())?;
        ensure_asked_for(&request, &readiness)?;
        let kind =
            if request.later == Some(true) { kind_of_merge(&readiness) } else { MergeKind::Merged };
        if kind == MergeKind::Auto && request.previewed.is_some_and(|previewed| previewed != kind) {
            return Err(Error::usage(
                "A rule of the base branch has begun to block the merge since you were asked",
                "refresh, and read what changed first",
            ));
        }
        let pull = &metadata.node_id;
        let mutation = match kind {
            MergeKind::Queued if readiness.is_queued => return Ok(kind),
            MergeKind::Auto => Mutation::EnableAutoMerge { pull, head, method },
            _ if readiness.layers_below.is_some() => Mutation::MergeStack { of, head, method },
            MergeKind::Queued => Mutation::Enqueue { pull, head },
            MergeKind::Merged => Mutation::Merge { pull, head, method },
        };
        let written = remote.write(&mutation).await;
        // These fetches also show whether it happened although its reply was lost.
        let (fetched, after) = tokio::join!(self.pulls.fetch(target), remote.merge_readiness(of));
        let after = after.unwrap_or_default();
        let outcome = match kind {
            _ if fetched
                .is_ok_and(|fetched| fetched.snapshot.pull.metadata.state == State::Merged) =>
            {
                MergeKind::Merged
            }
            MergeKind::Queued | MergeKind::Auto if after.is_queued => MergeKind::Queued,
            MergeKind::Auto if after.has_auto_merge && !readiness.has_auto_merge => MergeKind::Auto,
            _ => written.map(|_| kind)?,
        };
        if outcome == MergeKind::Merged {
            self.list.note_closed(target, State::Merged).await?;
        }
        Ok(outcome)
    }

    /// The pull request as it is now, if its code is what was read at `head`, and it still goes into
    /// the branch that the client has shown.
    async fn state_to_merge(
        &self,
        client: &Client,
        target: &Target,
        head: &str,
    ) -> Result<(PullSnapshot, MergeReadiness)> {
        let pull = require_github_pull(target)?;
        let remote = self.remotes.for_host(&pull.repo.host)?;
        let query = DiffQuery { head_sha: Some(head.into()), ..DiffQuery::default() };
        let read = self.store.seen_diff(target, query).await?;
        let (fetched, readiness) =
            tokio::try_join!(self.pulls.fetch(target), remote.merge_readiness(pull))?;
        let current = fetched.snapshot;
        let read_diff = read.as_ref().map_or(&current.version.diff_id, |read| &read.diff_id);
        let base = &current.pull.metadata.base_ref;
        let other_base = client
            .last_served(target)
            .map(|served| served.base_branch)
            .filter(|read| read != base)
            .map(|read| format!("Its base has changed from {read} to {base} since you read it"));
        match current.version.change_since(head, read_diff).or(other_base) {
            Some(cause) => Err(Error::usage(cause, "refresh, and read what changed first")),
            None => Ok((current, readiness)),
        }
    }
}

fn kind_of_merge(readiness: &MergeReadiness) -> MergeKind {
    if readiness.is_blocked && readiness.allows_auto_merge && !readiness.is_queued {
        MergeKind::Auto
    } else if readiness.has_queue {
        MergeKind::Queued
    } else {
        MergeKind::Merged
    }
}

fn allowed_method(metadata: &Metadata, asked: Option<&str>) -> Result<String> {
    let allowed = &metadata.merge_methods;
    let method = asked.or(allowed.first().map(String::as_str)).unwrap_or("MERGE").to_uppercase();
    if allowed.is_empty() || allowed.contains(&method) {
        return Ok(method);
    }
    Err(Error::usage(
        format!("The repository does not allow {method}"),
        format!("choose from {}", allowed.join(", ")),
    ))
}

/// Refuses what a client would take for a plain merge of this one pull request, and is not.
fn ensure_asked_for(request: &MergeRequest, readiness: &MergeReadiness) -> Result<()> {
    if readiness.has_queue && request.later != Some(true) {
        return Err(Error::usage(
            "The base branch has a merge queue, so it cannot be merged at once",
            "pass Later to join the queue",
        ));
    }
    match readiness.layers_below.as_deref() {
        Some(layers @ [_, ..]) if request.with_stack != Some(true) => Err(Error::usage(
            format!("GitHub would merge {} with it", numbers(layers)),
            "pass WithStack to merge them all",
        )),
        _ => Ok(()),
    }
}

/// Sentences on what is in the merge's way, and on what it will do that the user may not expect.
fn obstacles(metadata: &Metadata, readiness: &MergeReadiness) -> Vec<String> {
    let is_auto = kind_of_merge(readiness) == MergeKind::Auto;
    let facts = [
        (metadata.state != State::Open, "It is no longer open."),
        (metadata.draft, "It is a draft."),
        (metadata.merge_conflicts, "It conflicts with its base."),
        (metadata.ci == Ci::Pending, "Some checks have not ended."),
        (readiness.is_behind, "Its base demands that it is brought up to date."),
        (readiness.is_blocked, "A required check or review is missing, or is against it."),
        (readiness.is_queued, "It is in the merge queue already."),
        (is_auto, "Auto-merge can also merge what is pushed after this."),
    ];
    let mut sentences: Vec<String> = facts
        .into_iter()
        .filter(|(holds, _)| *holds)
        .map(|(_, sentence)| sentence.into())
        .collect();
    match (readiness.layers_below.as_deref(), metadata.parent_number) {
        (Some(layers @ [_, ..]), _) => {
            sentences.push(format!("GitHub merges {} with it.", numbers(layers)))
        }
        (None, Some(parent)) => {
            sentences.push(format!("It is stacked on #{parent}, and goes into that one's branch."))
        }
        _ => {}
    }
    sentences
}

fn numbers(pulls: &[u32]) -> String {
    pulls.iter().map(|number| format!("#{number}")).collect::<Vec<_>>().join(", ")
}
