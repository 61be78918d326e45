//! A group of changed files that is read together, and the grouping that needs no index.

use schemars::JsonSchema;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::file::is_test;
use crate::diff::FileDiff;
use crate::pull::paths::folder_of;
use crate::text;

pub const MAX_TITLE: usize = 80;

/// A group of changed files that is read together.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cohort {
    /// A hash that identifies the cohort. No line number goes into it, so it outlasts a rebase.
    pub key: String,
    /// A short heading for the cohort.
    pub title: String,
    /// The paths in reading order: callers before what they call, tests last.
    pub files: Vec<String>,
    /// The main calls between the cohort's changed definitions.
    pub calls: Vec<CohortCall>,
    /// The first few unchanged definitions that refer to the cohort's changed ones.
    pub reach: Vec<OutsideUse>,
    /// How many unchanged definitions refer to the changed ones in all.
    pub reach_total: usize,
    /// Whether a test refers to the cohort, or the cohort holds one.
    pub tested: bool,
    /// Whether the files were grouped only by folder, as those outside the code graph are.
    pub by_path: bool,
}

/// A call between two changed definitions. Each end reads `name (path)`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CohortCall {
    /// The definition that calls.
    pub from: String,
    /// The definition that is called.
    pub to: String,
}

/// An unchanged definition that refers to a changed one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OutsideUse {
    /// The file that has the reference.
    pub path: String,
    /// The line of the reference.
    pub line: u32,
    /// The name of the unchanged definition.
    pub name: String,
    /// The name of the changed definition that is referred to.
    pub uses: String,
}

impl Cohort {
    /// One cohort for each folder. A file that is alone in its own joins the folder above, short
    /// of the top.
    pub fn by_path(files: &[&FileDiff]) -> Vec<Self> {
        let mut folders: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for file in files {
            folders.entry(folder_of(&file.path)).or_default().insert(&file.path);
        }
        let mut cohorts = Vec::new();
        // A folder sorts before all that is in it.
        while let Some((folder, paths)) = folders.pop_last() {
            match folder_of(folder) {
                above if paths.len() == 1 && !above.is_empty() => {
                    folders.entry(above).or_default().extend(paths)
                }
                _ => cohorts.push(Self::of_folder(folder, &paths)),
            }
        }
        cohorts.reverse();
        cohorts
    }

    fn of_folder(folder: &str, paths: &BTreeSet<&str>) -> Self {
        let mut files: Vec<String> = paths.iter().map(|path| path.to_string()).collect();
        files.sort_by_key(|path| is_test(path));
        let title = match files.as_slice() {
            [only] => only.clone(),
            _ if folder.is_empty() => "Files at the top".into(),
            _ => format!("Files in {folder}"),
        };
        Self {
            key: key(files.iter().cloned().collect()),
            title: text::excerpt(&title, MAX_TITLE),
            tested: files.iter().any(|path| is_test(path)),
            by_path: true,
            files,
            ..Self::default()
        }
    }
}

pub fn key(parts: BTreeSet<String>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes()).update(&[0]);
    }
    hasher.finalize().to_hex()[..16].to_owned()
}
