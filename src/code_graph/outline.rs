//! What one file defines, imports and refers to. It depends on the content alone, never the path.

use std::collections::HashMap;
use std::iter::successors;

use serde::{Deserialize, Serialize};

/// A name in one outline. Numbers keep an outline to a few allocations, however long the file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NameId(u32);

/// The definitions, references and imports of one file.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileOutline {
    pub names: NameTable,
    /// The definitions, sorted by their start, so each comes after the one that holds it.
    pub definitions: Vec<Definition>,
    pub references: Vec<Reference>,
    pub imports: Vec<FileImport>,
    /// Tests that live in the same file as the code, in order and apart.
    pub tests: Vec<LineRange>,
}

/// A range of lines, counted from 1, with both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineRange {
    pub first: u32,
    pub last: u32,
}

/// A function, type or other named item that a file defines.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: NameId,
    /// The type that the definition belongs to, or the empty name.
    pub owner: NameId,
    pub is_type: bool,
    pub lines: LineRange,
    /// The index of the definition that holds this one.
    pub parent: Option<usize>,
}

/// A use of a name, whose definition is yet to be found.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    pub name: NameId,
    /// The word before the `.` or `::`, or the empty name.
    pub via: NameId,
    pub form: ReferenceForm,
    pub line: u32,
}

/// How a reference is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ReferenceForm {
    /// `name`
    Bare,
    /// `via::name`
    Path,
    /// `via.name`
    Member,
    /// A name in an import.
    Imported,
    /// Rust's `mod name;`
    Module,
}

/// One import statement of a file.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FileImport {
    /// The words that say where the import comes from.
    pub path: Vec<NameId>,
    /// The words that the import may bring into scope.
    pub names: Vec<NameId>,
    /// Whether the import names a place in this project, and so cannot mean a library.
    pub is_relative: bool,
    pub is_glob: bool,
}

/// Names laid end to end. The default `NameId` is the empty one.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NameTable {
    text: String,
    ends: Vec<u32>,
}

/// Gives each distinct name one number.
#[derive(Default)]
pub struct NameInterner<'a> {
    pub names: NameTable,
    known: HashMap<&'a str, NameId>,
}

impl FileOutline {
    pub fn text(&self, name: NameId) -> &str {
        let Some(index) = (name.0 as usize).checked_sub(1) else { return "" };
        let end_of = |index: usize| self.names.ends.get(index).map_or(0, |end| *end as usize);
        let start = index.checked_sub(1).map_or(0, end_of);
        self.names.text.get(start..end_of(index)).unwrap_or_default()
    }

    /// The innermost definition that holds all these lines.
    pub fn definition_at(&self, first: u32, last: u32) -> Option<usize> {
        let started = self.definitions.partition_point(|found| found.lines.first <= first);
        let outwards = |index: &usize| self.definitions[*index].parent.filter(|up| up < index);
        successors(started.checked_sub(1), outwards)
            .find(|index| self.definitions[*index].lines.last >= last)
    }

    pub fn is_test_line(&self, line: u32) -> bool {
        let next = self.tests.partition_point(|lines| lines.last < line);
        self.tests.get(next).is_some_and(|lines| lines.first <= line)
    }
}

impl<'a> NameInterner<'a> {
    pub fn name(&mut self, text: &'a str) -> NameId {
        if text.is_empty() {
            return NameId::default();
        }
        let names = &mut self.names;
        *self.known.entry(text).or_insert_with(|| {
            names.text.push_str(text);
            names.ends.push(names.text.len() as u32);
            NameId(names.ends.len() as u32)
        })
    }
}
