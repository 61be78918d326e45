//! Which version of a pull request the user has read.

use serde::Serialize;
use serde_json::Value;

/// One version of a pull request, as the page of its diff showed it.
#[derive(Clone, Serialize)]
pub struct ReadVersion {
    pub diff_id: String,
    pub head_sha: String,
    pub base_branch: String,
}

impl ReadVersion {
    /// The version of the whole pull request that an outline belongs to.
    pub fn of(outline: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let whole_diff = outline["scope"].get("whole_diff_id").unwrap_or(&outline["diff_id"]);
        Self {
            diff_id: text(whole_diff),
            head_sha: text(&outline["metadata"]["head_sha"]),
            base_branch: text(&outline["metadata"]["base_ref"]),
        }
    }
}
