//! The parts of a pull request's history that can be read as a diff of their own.

use serde::{Deserialize, Serialize};

use super::DiffVersion;
use crate::diff::Diff;
use crate::text;

const ID_PREFIX: &str = "view-";

/// What a partial diff shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DiffScope {
    /// One commit, against its first parent.
    Commit(String),
    /// What the author changed between two heads.
    Versions { from: String, to: String },
}

/// A diff of one commit, or between two versions.
#[derive(Debug, Clone)]
pub struct PartialDiff {
    pub scope: DiffScope,
    pub version: DiffVersion,
    /// A sentence for each thing that the diff shows beyond the author's own changes.
    pub caveats: Vec<String>,
}

impl DiffScope {
    /// The commit whose files are the new side of the diff.
    pub fn head(&self) -> &str {
        match self {
            Self::Commit(sha) | Self::Versions { to: sha, .. } => sha,
        }
    }

    /// The `diff_id` of this scope's diff. It differs from that of the whole diff, even where the two
    /// show the same lines.
    pub fn id_of(&self, diff: &Diff) -> String {
        format!("{ID_PREFIX}{}", text::digest(serde_json::json!([self, diff.id()]).to_string(), 32))
    }

    pub fn is_id_of_a_partial_diff(diff_id: &str) -> bool {
        diff_id.starts_with(ID_PREFIX)
    }
}

impl DiffVersion {
    pub fn is_partial(&self) -> bool {
        DiffScope::is_id_of_a_partial_diff(&self.diff_id)
    }
}
