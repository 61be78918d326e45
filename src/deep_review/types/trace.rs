//! What a finding keeps so that it can be known again at another head.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::review::FindingCategory;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingTrace {
    /// The head at which a reviewer last filed it.
    pub filed_at: String,
    /// The path in its fingerprint, which a rename leaves alone.
    pub origin: String,
    /// Its anchored lines.
    pub code: String,
    /// A digest of those with the lines around them, or of the whole file's changes.
    pub setting: String,
    /// Kept as crs 0.1.0 stored it, since clients of that release may read it. Nothing goes by it.
    pub bearing: String,
    /// The settings of the other places that had its code, which are no sign that it is still there.
    #[serde(default)]
    pub twins: Vec<String>,
    #[serde(default)]
    pub is_on_a_deletion: bool,
    /// For a finding on no line: a digest of its file's changed code, whatever the order or comments.
    #[serde(default)]
    pub changed_code: String,
    /// What must be known of its duplicates, which are not kept from one round to the next.
    pub merged: Vec<MergedDuplicate>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MergedDuplicate {
    pub fingerprint: String,
    pub category: FindingCategory,
    /// The start of its title and body. Empty in a review of crs 0.1.0.
    #[serde(default)]
    pub wording: String,
}

impl FindingTrace {
    pub fn absorb(&mut self, duplicates: impl IntoIterator<Item = MergedDuplicate>) {
        for duplicate in duplicates {
            if !self.merged.contains(&duplicate) {
                self.merged.push(duplicate);
            }
        }
    }
}
