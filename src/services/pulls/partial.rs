//! The diff of one commit, or between two versions of a pull request.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Pulls, require_github_pull};
use crate::blocking::blocking;
use crate::diff::{Diff, MovedLines};
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{DiffScope, DiffVersion, PartialDiff, Pull, PullSnapshot, PushedHead, Target};
use crate::store::DiffQuery;
use crate::text;

const SHORTEST_SHA: usize = 7;

/// One head that the pull request has had.
#[derive(Debug, Serialize, JsonSchema)]
pub struct VersionView {
    #[serde(flatten)]
    head: PushedHead,
    /// Whether the user has submitted a review of it.
    reviewed: bool,
}

impl Pulls {
    pub async fn versions(self: &Arc<Self>, target: &Target) -> Result<Vec<VersionView>> {
        self.refresh_if_local(target).await?;
        let pull = self.snapshot(target).await?.pull;
        let mut reviewed: Vec<Option<String>> =
            pull.discussion.my_readings().map(|review| review.commit.clone()).collect();
        // After a force-push, GitHub files a review under a head that was never read.
        if let Some((last, review)) = reviewed.last_mut().zip(pull.discussion.my_last_review()) {
            let query =
                DiffQuery { review: Some(review.comment.node_id.clone()), ..DiffQuery::default() };
            let read = self.store.seen_diff(target, query).await?;
            *last = read.map(|read| read.head_sha).or(last.take());
        }
        let view = |head: PushedHead| VersionView {
            reviewed: reviewed.contains(&Some(head.sha.clone())),
            head,
        };
        Ok(pull.heads().into_iter().map(view).collect())
    }

    /// The diff of `asked`, whose hashes may be short. It is kept, so it needs the network only once.
    pub async fn partial_diff(
        self: &Arc<Self>,
        target: &Target,
        snapshot: &PullSnapshot,
        asked: &DiffScope,
    ) -> Result<PartialDiff> {
        let pull = &snapshot.pull;
        let scope = match asked {
            DiffScope::Commit(sha) => DiffScope::Commit(full_sha(pull, sha)?),
            DiffScope::Versions { from, to } => {
                DiffScope::Versions { from: full_sha(pull, from)?, to: full_sha(pull, to)? }
            }
        };
        if let Some(stored) = self.store.partial_diff_of(target, &scope).await? {
            return keyed_like(snapshot, stored).await;
        }
        let (base_sha, diff, caveats) = match &scope {
            DiffScope::Commit(sha) => self.commit_diff(target, pull, sha).await?,
            DiffScope::Versions { from, to } => {
                let (old, new) = tokio::try_join!(
                    self.diff_at(target, snapshot, from),
                    self.diff_at(target, snapshot, to)
                )?;
                let (diff, caveats) = self.changes_between(target, &old, &new).await;
                (from.clone(), diff, caveats)
            }
        };
        let is_final =
            diff.is_whole() && (caveats.is_empty() || matches!(scope, DiffScope::Commit(_)));
        let version = DiffVersion {
            head_sha: scope.head().into(),
            base_sha,
            diff_id: scope.id_of(&diff),
            diff: Arc::new(diff),
        };
        let partial = PartialDiff { scope, version, caveats };
        self.store.save_partial_diff(target, partial.clone(), is_final).await?;
        keyed_like(snapshot, partial).await
    }

    /// The code that `shown` only moves or, with `is_since`, that the changes since my review do.
    pub async fn moved_lines(
        self: &Arc<Self>,
        target: &Target,
        shown: &DiffVersion,
        is_since: bool,
    ) -> Result<Vec<MovedLines>> {
        let diff = if is_since {
            Arc::new(self.diff_since_review(target, shown).await?)
        } else {
            Arc::clone(&shown.diff)
        };
        blocking(move || diff.moved_lines()).await
    }

    /// The partial diff that was served with this `diff_id`.
    pub async fn partial_diff_named(
        self: &Arc<Self>,
        target: &Target,
        diff_id: &str,
    ) -> Result<PartialDiff> {
        let gone = || {
            Error::new(ErrorKind::Expired, "That view of the pull request is gone", "open it again")
        };
        let stored = self.store.partial_diff_named(target, diff_id).await?.ok_or_else(gone)?;
        keyed_like(&self.snapshot(target).await?, stored).await
    }

    /// What `head` has changed since its merge base with `base`, from a clone that has both or else
    /// from GitHub.
    pub(super) async fn diff_between(
        &self,
        target: &Target,
        base: &str,
        head: &str,
    ) -> Result<Diff> {
        if let Some(clone) = self.repositories.clone_of(target).await {
            let diff = clone.git().diff(base, head).await;
            if diff.is_ok() || matches!(target, Target::Range(_)) {
                return diff;
            }
        }
        let pull = require_github_pull(target)?;
        let diff = self.remotes.for_host(&pull.repo.host)?.earlier_diff(pull, base, head).await;
        diff.map_err(|error| match error.kind {
            ErrorKind::NotFound => Error::new(
                ErrorKind::NotFound,
                format!("GitHub no longer has commit {head:.7}"),
                "choose another version, or read the whole diff",
            ),
            _ => error,
        })
    }

    /// The commit's first parent, its diff against that, and a caveat if it is a merge.
    async fn commit_diff(
        self: &Arc<Self>,
        target: &Target,
        pull: &Pull,
        sha: &str,
    ) -> Result<(String, Diff, Vec<String>)> {
        let parents_in = |pull: &Pull| {
            let commit = pull.commits.known().iter().find(|commit| commit.sha == sha);
            commit.map(|commit| commit.parents.clone()).unwrap_or_default()
        };
        let mut parents = parents_in(pull);
        // The commit may be newer than the stored copy, and a copy of crs 0.1.0 has no parents.
        if parents.is_empty() {
            parents = parents_in(&self.fetch(target).await?.snapshot.pull);
        }
        let Some(parent) = parents.first() else {
            let cause = format!("{sha:.7} is no commit of {target}, or has no parent");
            return Err(Error::new(
                ErrorKind::NotFound,
                cause,
                "choose one of its commits, or two of its versions",
            ));
        };
        let merge = (parents.len() > 1).then(|| {
            "This is a merge commit. It is shown against its first parent, so with all that it brought in.".to_owned()
        });
        Ok((
            parent.clone(),
            self.diff_between(target, parent, sha).await?,
            merge.into_iter().collect(),
        ))
    }
}

/// `partial`, with the keys that its hunks have in the whole diff.
async fn keyed_like(snapshot: &PullSnapshot, mut partial: PartialDiff) -> Result<PartialDiff> {
    let whole = Arc::clone(&snapshot.pull.diff);
    blocking(move || {
        partial.version.diff = Arc::new(partial.version.diff.keyed_like(&whole));
        partial
    })
    .await
}

/// The whole hash of one of the pull request's commits or heads. A whole hash stands for itself.
fn full_sha(pull: &Pull, given: &str) -> Result<String> {
    let given = given.to_lowercase();
    let is_hash = given.len() >= SHORTEST_SHA && given.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash && given.len() == pull.metadata.head_sha.len() {
        return Ok(given);
    }
    let commits = pull.commits.known().iter().map(|commit| commit.sha.clone());
    let mut known = commits.chain(pull.heads().into_iter().map(|head| head.sha));
    known.find(|sha| is_hash && sha.starts_with(&given)).ok_or_else(|| {
        let cause = format!(
            "\"{}\" is no commit or version of this pull request",
            text::excerpt(&given, 70)
        );
        Error::new(ErrorKind::NotFound, cause, "give a hash of at least seven digits")
    })
}
