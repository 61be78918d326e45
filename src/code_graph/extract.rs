//! From a file's text to its outline.

use std::collections::HashSet;
use std::ops::Range;

use super::imports::{ImportStatement, is_word_char, leads_on, words};
use super::language::SourceLanguage;
use super::outline::{Definition, FileOutline, NameInterner, Reference, ReferenceForm};
use super::syntax::{self, IdentifierRole, SyntaxBlock, SyntaxBlockKind, SyntaxCaptures};

/// The longest name that is indexed. Longer ones are not written by people.
const MAX_NAME: usize = 200;
const MAX_IMPORTS: usize = 1000;

/// The outline of a file, or `None` if it cannot be indexed.
pub fn outline(language: SourceLanguage, content: &[u8]) -> Option<FileOutline> {
    let source = String::from_utf8_lossy(content);
    let captures = syntax::capture(language, &source)?;
    let mut extractor =
        OutlineExtractor { source: &source, captures: &captures, names: NameInterner::default() };
    let mut outline = FileOutline { tests: captures.tests.clone(), ..FileOutline::default() };
    let mut imported = HashSet::new();
    for range in captures.imports.iter().take(MAX_IMPORTS) {
        let statement = ImportStatement::read(language, extractor.text(&range.bytes));
        // The `use super::*` of inline tests means this very file.
        if !(statement.is_glob && outline.is_test_line(range.lines.first)) {
            imported.extend(statement.names.iter().copied());
            outline.imports.push(statement.intern(&mut extractor.names));
        }
    }
    outline.definitions = extractor.definitions();
    outline.references = extractor.references(&imported);
    outline.names = extractor.names.names;
    Some(outline)
}

struct OutlineExtractor<'a> {
    source: &'a str,
    captures: &'a SyntaxCaptures,
    names: NameInterner<'a>,
}

impl<'a> OutlineExtractor<'a> {
    fn text(&self, bytes: &Range<usize>) -> &'a str {
        self.source.get(bytes.clone()).unwrap_or_default()
    }

    fn is_in_import(&self, byte: usize) -> bool {
        let imports = &self.captures.imports;
        let next = imports.partition_point(|range| range.bytes.end <= byte);
        imports.get(next).is_some_and(|range| range.bytes.start <= byte)
    }

    /// The file's definitions. What a function defines inside itself is private to it, and counts
    /// as part of it.
    fn definitions(&mut self) -> Vec<Definition> {
        let captures = self.captures;
        let mut definitions = Vec::new();
        let mut open: Vec<(&SyntaxBlock, Option<usize>)> = Vec::new();
        for block in &captures.blocks {
            let start = block.range.bytes.start;
            while open.last().is_some_and(|(outer, _)| outer.range.bytes.end <= start) {
                open.pop();
            }
            let outer = open.last().copied();
            let is_local = outer.is_some_and(|(outer, _)| outer.kind == SyntaxBlockKind::Item);
            if is_local || self.is_in_import(block.name.start) || block.name.len() > MAX_NAME {
                continue;
            }
            let parent = outer.and_then(|(_, index)| index);
            if block.kind == SyntaxBlockKind::Scope {
                open.push((block, parent));
                continue;
            }
            open.push((block, Some(definitions.len())));
            let owner = block.owner.as_ref().or(outer.map(|(outer, _)| &outer.name));
            let owner = owner.and_then(|bytes| words(self.text(bytes)).next()).unwrap_or_default();
            let name = self.text(&block.name);
            definitions.push(Definition {
                name: self.names.name(name),
                owner: self.names.name(owner),
                is_type: block.kind == SyntaxBlockKind::Type,
                lines: block.range.lines,
                parent,
            });
        }
        definitions
    }

    fn references(&mut self, imported: &HashSet<&'a str>) -> Vec<Reference> {
        let captures = self.captures;
        let defining = captures.blocks.iter().filter(|block| block.kind != SyntaxBlockKind::Scope);
        let defined: HashSet<usize> = defining.map(|block| block.name.start).collect();
        let mut references = Vec::new();
        for (range, role) in &captures.words {
            let Some((form, via)) = self.usage(&range.bytes, *role, imported) else { continue };
            if form == ReferenceForm::Imported || !defined.contains(&range.bytes.start) {
                let name = self.text(&range.bytes);
                let name = self.names.name(name);
                let via = self.names.name(via);
                references.push(Reference { name, via, form, line: range.lines.first });
            }
        }
        references.dedup();
        references.shrink_to_fit();
        references
    }

    /// How a word is used, unless it looks like a variable or a field.
    fn usage(
        &self,
        bytes: &Range<usize>,
        role: IdentifierRole,
        imported: &HashSet<&'a str>,
    ) -> Option<(ReferenceForm, &'a str)> {
        if role == IdentifierRole::Module {
            return Some((ReferenceForm::Module, ""));
        }
        let before = self.source.get(..bytes.start)?;
        let after = self.source.get(bytes.end..)?;
        if self.is_in_import(bytes.start) {
            return if leads_on(after) { None } else { Some((ReferenceForm::Imported, "")) };
        }
        let name = self.text(bytes);
        let is_called = role == IdentifierRole::Call
            || ["(", "!(", "::<"].iter().any(|start| after.starts_with(start));
        let is_call_or_type = is_called || name.starts_with(char::is_uppercase);
        if let Some(path) = before.strip_suffix("::") {
            return (is_call_or_type || !after.starts_with("::"))
                .then(|| (ReferenceForm::Path, last_word(path)));
        }
        if let Some(receiver) = before.strip_suffix('.').filter(|rest| !rest.ends_with('.')) {
            let via = last_word(receiver.trim_end());
            return (is_call_or_type || imported.contains(via))
                .then_some((ReferenceForm::Member, via));
        }
        if role == IdentifierRole::Member {
            return is_called.then_some((ReferenceForm::Member, ""));
        }
        let is_module = !is_call_or_type && after.starts_with("::");
        (is_call_or_type || (!is_module && imported.contains(name)))
            .then_some((ReferenceForm::Bare, ""))
    }
}

fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_word_char).len()..]
}
