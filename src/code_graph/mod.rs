//! The code graph of one commit: what is defined where, and what refers to it.
//!
//! Names are matched without types, so only a name with one possible meaning makes an edge. Asking
//! for cohorts or neighbours walks the whole index: do it off the async threads.

mod build;
mod cache;
mod change;
mod cluster;
mod cohort;
mod diagram;
mod extract;
mod file;
mod grouping;
mod imports;
mod language;
mod lookup;
mod neighbours;
mod outline;
mod resolve;
mod scope;
mod syntax;
#[cfg(test)]
mod tests;
mod tracking;

pub use cohort::Cohort;
pub use lookup::NameUses;
pub use neighbours::{Neighbour, NeighbourRelation};
pub use tracking::{OutlinedText, TrackedLines};

use file::IndexedFile;
use outline::Definition;

/// The outlines of the source files of one commit.
pub struct CodeIndex {
    /// The files that could be indexed, sorted by path.
    files: Vec<IndexedFile>,
}

/// A definition, or the code of a file that is outside all of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct DefinitionId {
    file: usize,
    definition: Option<usize>,
}

/// A reference whose meaning is certain.
#[derive(Debug, Clone, Copy)]
struct ResolvedReference {
    from: DefinitionId,
    to: DefinitionId,
    line: u32,
    is_import: bool,
    is_test: bool,
}

impl CodeIndex {
    /// Whether the file is in a language that the graph knows, and could be parsed.
    pub fn has_file(&self, path: &str) -> bool {
        self.position(path).is_some()
    }

    fn position(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }

    fn definition(&self, place: DefinitionId) -> Option<&Definition> {
        self.files[place.file].outline.definitions.get(place.definition?)
    }

    fn is_test(&self, place: DefinitionId) -> bool {
        let line = self.definition(place).map_or(0, |definition| definition.lines.first);
        self.files[place.file].is_test_line(line)
    }

    /// The name to show for a place, such as `total`, `Cart.total` or `top level`.
    fn name(&self, place: DefinitionId) -> String {
        let Some(definition) = self.definition(place) else { return "top level".into() };
        let file = &self.files[place.file];
        let name = file.outline.text(definition.name);
        match file.outline.text(definition.owner) {
            "" => name.into(),
            owner if file.family == language::SourceLanguage::Rust => format!("{owner}::{name}"),
            owner => format!("{owner}.{name}"),
        }
    }
}
