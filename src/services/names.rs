//! The names to offer while the user types: people, labels and issues.

use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::pulls::{Pulls, require_github_pull};
use super::remotes::Remotes;
use crate::error::Result;
use crate::github::{NameKind, OfferedName};
use crate::pull::{Pull, Target};

/// Completes names from a pull request and from its repository.
pub struct NameCompleter {
    remotes: Arc<Remotes>,
    pulls: Arc<Pulls>,
}

/// The names that match what the user has typed.
#[derive(Debug, Serialize, JsonSchema)]
pub struct OfferedNames {
    /// Those of the pull request itself, and then up to 100 of its repository.
    names: Vec<OfferedName>,
    /// Why the repository's names are missing, or null.
    warning: Option<String>,
}

impl NameCompleter {
    pub fn new(remotes: &Arc<Remotes>, pulls: &Arc<Pulls>) -> Arc<Self> {
        Arc::new(Self { remotes: Arc::clone(remotes), pulls: Arc::clone(pulls) })
    }

    pub async fn complete(
        &self,
        target: &Target,
        kind: NameKind,
        text: &str,
    ) -> Result<OfferedNames> {
        let repo = &require_github_pull(target)?.repo;
        let pull = self.pulls.snapshot(target).await?.pull;
        let fetched =
            async { self.remotes.for_host(&repo.host)?.names(repo, kind, text).await }.await;
        let warning = fetched.as_ref().err().map(ToString::to_string);
        let fetched = fetched.unwrap_or_default();
        let mut names = names_in(&pull, kind);
        names.retain(|name| name.matches(text));
        for name in &mut names {
            if let Some(described) = fetched.iter().find(|other| other.value == name.value) {
                name.detail = described.detail.clone();
            }
        }
        names.extend(fetched);
        let mut seen = HashSet::new();
        names.retain(|name| seen.insert(name.value.clone()));
        if kind == NameKind::Reviewer {
            names.retain(|name| !pull.metadata.author.has_login(&name.value));
        }
        Ok(OfferedNames { names, warning })
    }
}

/// The names of this kind that the pull request has.
fn names_in(pull: &Pull, kind: NameKind) -> Vec<OfferedName> {
    let metadata = &pull.metadata;
    let plain = |value: &String| OfferedName { value: value.clone(), detail: String::new() };
    let authors =
        std::iter::once(&metadata.author).chain(pull.discussion.posts().map(|post| &post.author));
    let people = authors.filter(|author| !author.bot).filter_map(|author| author.login.as_ref());
    match kind {
        NameKind::Mention | NameKind::Reviewer => {
            people.chain(&metadata.requested_reviewers).map(plain).collect()
        }
        NameKind::Assignee => people.chain(&metadata.assignees).map(plain).collect(),
        NameKind::Label => metadata.labels.iter().map(plain).collect(),
        NameKind::Issue => {
            let layers = metadata.stack.iter();
            layers
                .map(|layer| OfferedName {
                    value: layer.number.to_string(),
                    detail: layer.title.clone(),
                })
                .collect()
        }
    }
}
