//! The people, labels and issues that a user may want to name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Github;
use crate::error::Result;
use crate::pull::RepoRef;

const NAMES: &str = include_str!("queries/names.graphql");
const PAGE_SIZE: u32 = 100;

/// What kind of name is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NameKind {
    /// A login to follow `@`.
    Mention,
    /// The number of an issue or a pull request, to follow `#`.
    Issue,
    Label,
    /// A login, or a team as `org/slug`.
    Reviewer,
    Assignee,
}

/// One name that a completion offers.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct OfferedName {
    /// The login, the label or the number.
    pub value: String,
    /// The person's name, the label's description or the issue's title, or empty.
    pub detail: String,
}

impl OfferedName {
    /// Whether the name or its detail holds `text`, in any letter case.
    pub fn matches(&self, text: &str) -> bool {
        format!("{} {}", self.value, self.detail).to_lowercase().contains(&text.to_lowercase())
    }
}

impl Github {
    /// The first 100 names of a kind that match `text`.
    pub async fn names(
        &self,
        repo: &RepoRef,
        kind: NameKind,
        text: &str,
    ) -> Result<Vec<OfferedName>> {
        let list = match kind {
            NameKind::Mention => "people",
            NameKind::Issue => "issues",
            NameKind::Label => "labels",
            NameKind::Reviewer | NameKind::Assignee => "assignees",
        };
        // Only letters and digits go into the search, so the text cannot hold a qualifier.
        let words = text.split(|c: char| !c.is_alphanumeric()).collect::<Vec<_>>().join(" ");
        let search = format!("repo:{repo} sort:updated-desc {}", words.to_lowercase());
        let mut variables = json!({"owner": repo.owner, "name": repo.name, "text": text, "search": search.trim_end()});
        for other in ["people", "issues", "labels", "assignees"] {
            variables[other] = (other == list).into();
        }
        let mut query = self.query(NAMES, format!("the {list} of {repo}"), PAGE_SIZE)?;
        let pointer = if kind == NameKind::Issue {
            "/issues/nodes".into()
        } else {
            format!("/repository/{list}/nodes")
        };
        let nodes: Vec<Value> = self.ask(&mut query, &variables, &pointer).await?;
        let offer = |node: &Value| {
            let number = node["number"].as_u64().map(|number| number.to_string());
            let value = node["value"].as_str().map(Into::into).or(number)?;
            Some(OfferedName { value, detail: node["detail"].as_str().unwrap_or_default().into() })
        };
        Ok(nodes.iter().filter_map(offer).collect())
    }
}
