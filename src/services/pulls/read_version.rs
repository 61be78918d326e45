//! Which version of a pull request the user has read in a browser. A review or a merge that is begun on
//! another page is of that version, and not of a push that nobody has looked at.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Pulls;
use crate::error::Result;
use crate::pull::Target;
use crate::store::StoredDocument;

/// One version of a pull request, as the page of its diff showed it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadVersion {
    pub diff_id: String,
    pub head_sha: String,
    pub base_branch: String,
}

impl StoredDocument for ReadVersion {
    const KIND: &'static str = "read-in-a-browser";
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

impl Pulls {
    pub async fn read_version(&self, target: &Target) -> Result<Option<ReadVersion>> {
        let stored: ReadVersion = self.store.document(target.key()).await?;
        Ok(Some(stored).filter(|stored| !stored.diff_id.is_empty()))
    }

    pub async fn note_read_version(&self, target: &Target, version: ReadVersion) -> Result<()> {
        self.store.keep_document(target.key(), version).await
    }
}
