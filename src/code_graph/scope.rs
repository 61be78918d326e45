//! What a file can see of other files, by its imports and by where it lies.

use std::collections::{HashMap, HashSet};

use super::file::IndexedFile;
use super::language::SourceLanguage;
use super::outline::FileImport;
use crate::pull::paths::name_of;

/// How well a file matches an import. More is better, and an earlier field counts before a later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ImportMatch {
    /// Whether the import names the file's module.
    pub names_the_module: bool,
    /// The number of parts of the file's path that the import names.
    named_parts: usize,
    /// The [nearness](FileScope::nearness) of the file, if the import is relative.
    nearness: usize,
}

/// The names that one file imports and mentions.
pub struct FileScope<'a> {
    pub file: &'a IndexedFile,
    imports: HashMap<&'a str, Vec<&'a FileImport>>,
    /// Every name that the file defines or uses.
    mentioned: HashSet<&'a str>,
}

impl<'a> FileScope<'a> {
    pub fn new(file: &'a IndexedFile) -> Self {
        let outline = &*file.outline;
        let mut imports: HashMap<&str, Vec<&FileImport>> = HashMap::new();
        for import in &outline.imports {
            for name in &import.names {
                imports.entry(outline.text(*name)).or_default().push(import);
            }
        }
        let used = outline.references.iter().map(|reference| reference.name);
        let defined = outline.definitions.iter().flat_map(|found| [found.name, found.owner]);
        let mentioned = used.chain(defined).map(|name| outline.text(name)).collect();
        Self { file, imports, mentioned }
    }

    pub fn imports(&self, name: &str) -> bool {
        self.imports.contains_key(name)
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.mentioned.contains(name)
    }

    /// How well this file's imports of `name` match `other`, or `None` if they cannot lead to it.
    pub fn import_fit(&self, name: &str, other: &IndexedFile) -> Option<ImportMatch> {
        self.imports.get(name)?.iter().filter_map(|import| self.fit(import, other)).max()
    }

    /// Whether the names of `other` are in scope without being imported one by one.
    pub fn sees_all_of(&self, other: &IndexedFile) -> bool {
        let is_beside = self.file.folder() == other.folder();
        let opens = |import: &FileImport| {
            let package =
                if other.family == SourceLanguage::Java { name_of(other.folder()) } else { "" };
            let last = import.path.last().map(|name| self.file.outline.text(*name));
            (import.is_relative && is_beside)
                || self
                    .fit(import, other)
                    .is_some_and(|fit| fit.names_the_module || last == Some(package))
        };
        match other.family {
            SourceLanguage::Go => is_beside,
            SourceLanguage::Java if java_package(self.file) == java_package(other) => true,
            _ => self.file.outline.imports.iter().any(|import| import.is_glob && opens(import)),
        }
    }

    /// How many folders the two paths start with in common.
    pub fn nearness(&self, other: &IndexedFile) -> usize {
        let pairs = self.file.folder().split('/').zip(other.folder().split('/'));
        pairs.take_while(|(ours, theirs)| ours == theirs).count()
    }

    fn fit(&self, import: &FileImport, other: &IndexedFile) -> Option<ImportMatch> {
        let path = || import.path.iter().map(|name| self.file.outline.text(*name));
        let is_named = |part: &str| path().any(|word| is_same(word, part));
        let named = other.parts().filter(|part| is_named(part)).count();
        let root = path().next().unwrap_or_default();
        let is_ours = match other.family {
            SourceLanguage::Go => {
                let is_whole = named >= other.folder().split('/').count().min(2);
                is_whole && path().next_back() == Some(other.module())
            }
            // `use crate::text` means a module, not a function of that name in some far file.
            SourceLanguage::Rust | SourceLanguage::Python if import.is_relative => {
                named > 0
                    || self.file.folder().starts_with(other.folder())
                    || path().any(|word| word.starts_with(char::is_uppercase))
            }
            _ if import.is_relative => true,
            SourceLanguage::JavaScript => {
                is_named(other.module()) || is_named(name_of(other.folder()))
            }
            // Tests and examples call their crate by a name that only its manifest knows.
            SourceLanguage::Rust if self.file.parts().all(|part| part != "src") => root != "std",
            _ => other.parts().any(|part| is_same(root, part)),
        };
        let nearness = if import.is_relative { self.nearness(other) } else { 0 };
        is_ours.then(|| ImportMatch {
            names_the_module: is_named(other.module()),
            named_parts: named,
            nearness,
        })
    }
}

/// The folder below `java/`, which is the same for a package and for its tests, though they lie in
/// a tree of their own.
fn java_package(file: &IndexedFile) -> &str {
    file.folder().split_once("/java/").map_or(file.folder(), |(_, package)| package)
}

/// Whether a word of an import names this part of a path. A folder `a-b` is imported as `a_b`.
fn is_same(word: &str, part: &str) -> bool {
    let plain = |byte: u8| if byte == b'-' { b'_' } else { byte };
    word.len() == part.len() && word.bytes().map(plain).eq(part.bytes().map(plain))
}
