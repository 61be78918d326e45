//! What a finding keeps so that it can be known again at another head.

use serde::{Deserialize, Serialize};

use crate::config::review::FindingCategory;

/// What is kept of a finding's code and place, to recognise the finding at another head.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FindingTrace {
    /// The head at which a reviewer last filed the finding.
    pub filed_at: String,
    /// The path that went into the fingerprint. A rename does not change it.
    pub origin: String,
    /// The text of the lines that the finding is on.
    pub code: String,
    /// A digest of `code` with the lines around it, or of the whole file's changes.
    pub setting: String,
    /// Unused. It is kept as crs 0.1.0 stored it, since clients of that release may read it.
    pub bearing: String,
    /// The `setting` of each other place that had the same code. Finding the code in one of those
    /// places does not show that the finding's own code is still there.
    #[serde(default)]
    pub twins: Vec<String>,
    #[serde(default)]
    pub is_on_a_deletion: bool,
    /// Whether the finding's lines were unchanged ones, which leave the diff with their hunk.
    #[serde(default)]
    pub is_on_context: bool,
    /// A digest of the file's changed code, ignoring order and comments. It is set only for a
    /// finding on no line.
    #[serde(default)]
    pub changed_code: String,
    /// A digest of the name of each function or class that holds the finding's lines, the innermost
    /// first. It is absent if that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enclosure: Option<Vec<String>>,
    /// A digest of the heading of the innermost of those. It is absent if there is none, or that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// A digest of the label of each branch, record or table that holds the finding's lines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sections: Vec<String>,
    /// The lines beside the finding's. It is absent if those are not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub neighbors: Option<NeighborLines>,
    /// For each of the `twins`, a digest of its file and its function.
    /// It is empty if `enclosure` is absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub twin_homes: Vec<String>,
    /// The duplicates that were merged into the finding. Of the duplicates themselves, only
    /// those on other code are kept from one round to the next.
    pub merged: Vec<MergedDuplicate>,
    /// The fingerprint of a finding at another place that the lead gives the same cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_cause_as: Option<String>,
}

/// Digests of lines that a file has only once, on each side of a finding, the nearest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NeighborLines {
    pub above: Vec<String>,
    pub below: Vec<String>,
}

/// Enough of a merged duplicate to recognise it in a later round.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MergedDuplicate {
    pub fingerprint: String,
    pub category: FindingCategory,
    /// The start of the duplicate's title and body. It is empty in a review of crs 0.1.0.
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
