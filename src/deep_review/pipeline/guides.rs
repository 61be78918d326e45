//! The files in which a repository tells reviewers and agents how it is written. They are read from
//! the base, so that a pull request cannot write its own.

use std::collections::{BTreeSet, HashSet};

use crate::deep_review::code::listing;
use crate::deep_review::code::source::CommitContents;
use crate::pull::paths;
use crate::text;

const MAX_GUIDE_BYTES: usize = 12_000;
const MAX_BYTES: usize = 36_000;

/// The guides for the whole repository, the most useful to a reviewer first.
const TOP_GUIDES: [&str; 4] =
    ["REVIEW.md", "AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"];

/// The guides that apply to the files below their folder.
const FOLDER_GUIDES: [&str; 3] = ["REVIEW.md", "AGENTS.md", "CLAUDE.md"];

/// The guides for people, which are mostly about process, and so get room last.
const CONTRIBUTING: [&str; 4] =
    ["CONTRIBUTING.md", "CONTRIBUTING.rst", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md"];

/// The guides that may apply to the changed files of one pull request.
#[derive(Default)]
pub struct RepositoryGuides(CommitContents);

impl RepositoryGuides {
    pub async fn load(mut base: CommitContents, changed: &[&str]) -> Self {
        base.load(&paths_for(changed)).await;
        Self(base)
    }

    /// The guides that apply to these files, each under its path.
    pub fn for_files(&self, changed: &[&str]) -> String {
        let mut seen = HashSet::new();
        let section = |path: String| {
            // `CLAUDE.md` is often a copy of `AGENTS.md`.
            let text = self.0.text(&path).filter(|text| seen.insert(*text))?;
            Some(format!("\n# {}\n{}\n", text::one_line(&path), cut_at_a_heading(text)))
        };
        listing::fill(paths_for(changed).into_iter().filter_map(section), MAX_BYTES).concat()
    }
}

fn paths_for(changed: &[&str]) -> Vec<String> {
    let folders_above = |path: &&str| -> Vec<String> {
        let folders = std::iter::successors(Some(paths::folder_of(path)), |folder| {
            Some(paths::folder_of(folder))
        });
        folders.take_while(|folder| !folder.is_empty()).map(Into::into).collect()
    };
    let folders: BTreeSet<String> = changed.iter().flat_map(folders_above).collect();
    let in_folders =
        folders.iter().flat_map(|folder| FOLDER_GUIDES.map(|name| format!("{folder}/{name}")));
    TOP_GUIDES
        .map(String::from)
        .into_iter()
        .chain(in_folders)
        .chain(CONTRIBUTING.map(String::from))
        .collect()
}

/// As much of a guide as there is room for, in whole sections, or else in whole paragraphs or lines.
pub fn cut_at_a_heading(guide: &str) -> String {
    if guide.len() <= MAX_GUIDE_BYTES {
        return guide.into();
    }
    let start = text::first_bytes(guide, MAX_GUIDE_BYTES);
    let is_outside_code = |at: &usize| start[..*at].matches("```").count().is_multiple_of(2);
    // An early heading, such as the title, would leave next to nothing.
    let last_before = |mark: &str| {
        let places = start.rmatch_indices(mark).map(|(at, _)| at);
        places.take_while(|at| *at > MAX_GUIDE_BYTES / 4).find(is_outside_code)
    };
    let end = ["\n#", "\n\n", "\n"].into_iter().find_map(last_before).unwrap_or(start.len());
    format!("{}\n[The rest of this guide is left out.]", &start[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_guide_ends_before_a_heading_that_is_not_in_code() {
        let filler = "A rule.\n\n".repeat(MAX_GUIDE_BYTES / 20);
        let guide =
            format!("# One\n{filler}Last of one.\n## Two\n```\n# a comment\n```\n{filler}{filler}");
        assert!(
            cut_at_a_heading(&guide)
                .ends_with("Last of one.\n[The rest of this guide is left out.]")
        );
    }
}
