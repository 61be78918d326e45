//! Deciding which definition a reference means. In doubt it means none.

use std::collections::{HashMap, HashSet};

use super::file::IndexedFile;
use super::language::SourceLanguage;
use super::outline::{Reference, ReferenceForm};
use super::scope::FileScope;
use super::{CodeIndex, DefinitionId, ResolvedReference};
use crate::pull::paths::name_of;
use crate::text::WordList;

/// Methods that libraries define too, so that `x.name()` says nothing about whose it is.
const COMMON_METHODS: WordList = WordList(
    "new get set add put pop push insert remove delete clear contains \
    len size length count is_empty isEmpty iter into_iter next map filter find each forEach join \
    split trim strip replace parse format fmt clone copy from into default as_str as_ref as_bytes \
    to_string toString to_s to_h to_a to_json toJSON equals eq cmp hash hashCode keys values items \
    append extend update read write open close flush send call apply run start stop wait lock \
    take first last name path text id kind value key line lines status json has sort then catch \
    and_then is_some is_none is_ok starts_with ends_with read_to_string unwrap_or entry with \
    match test exec log info warn error String Error Close Read Write Get Set Add Len Run Lock",
);

/// The most definitions that a name may have and still be resolved. Every use of a name is weighed
/// against every definition of it, so this bounds the time.
const MAX_NAMESAKES: usize = 10_000;
const MAX_OVERLOADS: usize = 8;

const RECEIVERS: [&str; 4] = ["self", "Self", "this", "cls"];

/// Finds the definitions that references mean.
pub struct ReferenceResolver<'a> {
    index: &'a CodeIndex,
    by_name: HashMap<&'a str, Vec<DefinedSymbol<'a>>>,
    may_guess: bool,
}

#[derive(Clone, Copy)]
struct DefinedSymbol<'a> {
    place: DefinitionId,
    file: &'a IndexedFile,
    owner: &'a str,
    is_type: bool,
    is_test: bool,
}

/// All that the meaning of a reference depends on, within one file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SymbolReferenceKey<'a> {
    name: &'a str,
    via: &'a str,
    form: ReferenceForm,
    /// The type in whose code the reference stands.
    within: &'a str,
    is_test: bool,
}

/// One usage, and the definitions that have its name.
struct CandidateSearch<'a> {
    usage: SymbolReferenceKey<'a>,
    scope: &'a FileScope<'a>,
    symbols: &'a [DefinedSymbol<'a>],
    /// Whether a rare name is enough, where no import or receiver leads to a definition.
    may_guess: bool,
}

impl<'a> ReferenceResolver<'a> {
    /// A resolver that knows only the definitions of `names`, which are few of a repository's.
    pub fn new(index: &'a CodeIndex, names: &HashSet<&str>) -> Self {
        let mut by_name: HashMap<&str, Vec<DefinedSymbol>> = HashMap::new();
        for (position, file) in index.files.iter().enumerate() {
            for (number, definition) in file.outline.definitions.iter().enumerate() {
                let name = file.outline.text(definition.name);
                if !names.contains(name) {
                    continue;
                }
                by_name.entry(name).or_default().push(DefinedSymbol {
                    place: DefinitionId { file: position, definition: Some(number) },
                    file,
                    owner: file.outline.text(definition.owner),
                    is_type: definition.is_type,
                    is_test: file.is_test_line(definition.lines.first),
                });
            }
        }
        Self { index, by_name, may_guess: true }
    }

    /// This resolver, but making no link that only the name speaks for.
    pub fn without_guesses(self) -> Self {
        Self { may_guess: false, ..self }
    }

    /// The links that leave a file, for the references whose name is wanted.
    pub fn links(
        &self,
        position: usize,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Vec<ResolvedReference> {
        let file = &self.index.files[position];
        let outline = &*file.outline;
        let mut scope = None;
        let mut meanings: HashMap<SymbolReferenceKey, Vec<DefinitionId>> = HashMap::new();
        let mut links = Vec::new();
        for reference in outline.references.iter().filter(|it| is_wanted(outline.text(it.name))) {
            let line = reference.line;
            let from =
                DefinitionId { file: position, definition: outline.definition_at(line, line) };
            let usage = self.usage(reference, from);
            let scope = &*scope.get_or_insert_with(|| FileScope::new(file));
            let meaning = meanings.entry(usage).or_insert_with(|| self.meaning(usage, scope));
            let is_import = matches!(usage.form, ReferenceForm::Imported | ReferenceForm::Module);
            for to in meaning.iter().copied().filter(|to| *to != from) {
                links.push(ResolvedReference { from, to, line, is_import, is_test: usage.is_test });
            }
        }
        links
    }

    fn usage(&self, reference: &Reference, from: DefinitionId) -> SymbolReferenceKey<'a> {
        let index = self.index;
        let file = &index.files[from.file];
        let within = index.definition(from).map(|it| if it.is_type { it.name } else { it.owner });
        SymbolReferenceKey {
            name: file.outline.text(reference.name),
            via: file.outline.text(reference.via),
            form: reference.form,
            within: file.outline.text(within.unwrap_or_default()),
            is_test: file.is_test_line(reference.line),
        }
    }

    fn meaning(&self, usage: SymbolReferenceKey<'_>, scope: &FileScope<'_>) -> Vec<DefinitionId> {
        let namesakes = self.by_name.get(usage.name).filter(|all| all.len() <= MAX_NAMESAKES);
        let symbols = namesakes.map(Vec::as_slice).unwrap_or_default();
        let search = CandidateSearch { usage, scope, symbols, may_guess: self.may_guess };
        let found = match usage.form {
            ReferenceForm::Module => {
                return self.module(scope.file, usage.name).into_iter().collect();
            }
            ReferenceForm::Imported => search.imported(),
            ReferenceForm::Bare => search.bare(),
            ReferenceForm::Path | ReferenceForm::Member => search.qualified(),
        };
        // Overloads, and variants for each platform, are one thing written several times.
        let home = |symbol: &DefinedSymbol<'_>| (symbol.place.file, symbol.owner.to_owned());
        if found.windows(2).any(|pair| home(&pair[0]) != home(&pair[1])) {
            return Vec::new();
        }
        found.iter().take(MAX_OVERLOADS).map(|symbol| symbol.place).collect()
    }

    /// The file that Rust's `mod name;` declares.
    fn module(&self, file: &IndexedFile, name: &str) -> Option<DefinitionId> {
        let folder = file.folder();
        let stem = file.stem();
        let bases = [format!("{folder}/{stem}/{name}"), format!("{folder}/{name}")];
        let mut paths = bases.iter().flat_map(|it| [format!("{it}.rs"), format!("{it}/mod.rs")]);
        let file = paths.find_map(|path| self.index.position(path.trim_start_matches('/')))?;
        Some(DefinitionId { file, definition: None })
    }
}

impl<'a> CandidateSearch<'a> {
    fn imported(&self) -> Vec<DefinedSymbol<'a>> {
        let is_java = self.scope.file.family == SourceLanguage::Java;
        self.best(|symbol| {
            let is_importable = (is_java || symbol.is_free()) && !self.is_here(symbol);
            if is_importable { self.scope.import_fit(self.usage.name, symbol.file) } else { None }
        })
    }

    fn bare(&self) -> Vec<DefinedSymbol<'a>> {
        let family = self.scope.file.family;
        let omits_receiver = matches!(family, SourceLanguage::Java | SourceLanguage::Ruby);
        let here = self.all(|symbol| {
            let is_own = omits_receiver && symbol.owner == self.usage.within;
            self.is_here(symbol) && (symbol.is_free() || is_own)
        });
        if !here.is_empty() {
            return here;
        }
        if self.scope.imports(self.usage.name) {
            return self.imported();
        }
        let seen = self.all(|symbol| symbol.is_free() && self.scope.sees_all_of(symbol.file));
        // Ruby has one namespace. Elsewhere the name is most likely local or built in.
        let is_global = family == SourceLanguage::Ruby && !is_common(self.usage.name);
        if self.may_guess && seen.is_empty() && (is_global || is_compound(self.usage.name)) {
            return self.all(|symbol| symbol.is_free() || omits_receiver);
        }
        seen
    }

    fn qualified(&self) -> Vec<DefinedSymbol<'a>> {
        let SymbolReferenceKey { via, within, form, .. } = self.usage;
        let found = if RECEIVERS.contains(&via) {
            let is_own = |symbol: &DefinedSymbol<'a>| !within.is_empty() && symbol.owner == within;
            self.best(|symbol| is_own(symbol).then(|| self.closeness(symbol)))
        } else if matches!(via, "crate" | "super") && form == ReferenceForm::Path {
            self.best(|symbol| symbol.is_free().then(|| self.closeness(symbol)))
        } else if self.scope.imports(via) {
            self.through_import()
        } else {
            let is_meant = |symbol: &DefinedSymbol<'a>| {
                let in_module =
                    form == ReferenceForm::Path && symbol.is_free() && symbol.is_below(via);
                !via.is_empty() && (symbol.owner == via || in_module)
            };
            self.best(|symbol| is_meant(symbol).then(|| self.is_here(symbol)))
        };
        if found.is_empty() && form == ReferenceForm::Member { self.method() } else { found }
    }

    /// The candidates when `via` is an imported type or module.
    fn through_import(&self) -> Vec<DefinedSymbol<'a>> {
        let SymbolReferenceKey { via, form, .. } = self.usage;
        let family = self.scope.file.family;
        if family == SourceLanguage::Rust && form == ReferenceForm::Member {
            return Vec::new();
        }
        self.best(|symbol| {
            let fit = self.scope.import_fit(via, symbol.file)?;
            // Go and JavaScript may import a module under any name.
            let is_alias = matches!(family, SourceLanguage::Go | SourceLanguage::JavaScript)
                && fit.names_the_module;
            let in_module = symbol.is_free() && (is_alias || symbol.is_below(via));
            (symbol.owner == via || in_module).then_some(fit)
        })
    }

    /// The candidates for a method of a value whose type is not known.
    fn method(&self) -> Vec<DefinedSymbol<'a>> {
        let SymbolReferenceKey { name, via, .. } = self.usage;
        let is_foreign = self.scope.imports(via)
            && self.scope.file.family != SourceLanguage::Rust
            && self.all(|symbol| self.scope.import_fit(via, symbol.file).is_some()).is_empty();
        if !self.may_guess || self.symbols.is_empty() || is_foreign || is_common(name) {
            return Vec::new();
        }
        let is_method = |symbol: &DefinedSymbol<'a>| !symbol.is_free();
        let in_sight = self.all(|symbol| is_method(symbol) && self.scope.mentions(symbol.owner));
        if in_sight.is_empty() && is_compound(name) { self.all(is_method) } else { in_sight }
    }

    fn is_here(&self, symbol: &DefinedSymbol<'a>) -> bool {
        std::ptr::eq(symbol.file, self.scope.file)
    }

    fn closeness(&self, symbol: &DefinedSymbol<'a>) -> (bool, usize) {
        (self.is_here(symbol), self.scope.nearness(symbol.file))
    }

    fn all(&self, is_meant: impl Fn(&DefinedSymbol<'a>) -> bool) -> Vec<DefinedSymbol<'a>> {
        self.best(|symbol| is_meant(symbol).then_some(()))
    }

    /// The definitions that rank highest, among those that the usage could reach at all.
    fn best<R: Ord>(
        &self,
        rank: impl Fn(&DefinedSymbol<'a>) -> Option<R>,
    ) -> Vec<DefinedSymbol<'a>> {
        let mut top = None;
        let mut found = Vec::new();
        for symbol in self.symbols {
            let is_hidden = symbol.is_test && !self.usage.is_test;
            if is_hidden || symbol.file.family != self.scope.file.family {
                continue;
            }
            let ranked = rank(symbol);
            if ranked > top {
                top = ranked;
                found = vec![*symbol];
            } else if ranked.is_some() && ranked == top {
                found.push(*symbol);
            }
        }
        found
    }
}

impl DefinedSymbol<'_> {
    /// Whether the symbol can be named without a value or a type before it.
    fn is_free(&self) -> bool {
        self.owner.is_empty() || self.is_type
    }

    /// Whether the symbol's file or its folder is called `module`. A folder often passes on the
    /// names of its files as its own.
    fn is_below(&self, module: &str) -> bool {
        self.file.module() == module || name_of(self.file.folder()) == module
    }
}

fn is_common(name: &str) -> bool {
    COMMON_METHODS.has(name)
}

/// Whether `name` has several words and is no common method. Such a name is seldom shared by
/// chance.
fn is_compound(name: &str) -> bool {
    let has_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    !is_common(name)
        && (name.trim_matches('_').contains('_') || name.as_bytes().windows(2).any(has_hump))
}
