//! An indexed file, and what its path says about it.

use std::sync::Arc;

use super::language::SourceLanguage;
use super::outline::FileOutline;
use crate::pull::paths::{self, folder_of, name_of};

/// Files that stand for their folder.
const FOLDER_STEMS: [&str; 3] = ["mod", "__init__", "index"];

/// A source file of the indexed commit, with its outline.
pub struct IndexedFile {
    pub path: String,
    pub family: SourceLanguage,
    pub outline: Arc<FileOutline>,
    pub is_test: bool,
}

impl IndexedFile {
    pub fn new(path: String, language: SourceLanguage, outline: Arc<FileOutline>) -> Self {
        Self { is_test: is_test(&path), path, family: language.family(), outline }
    }

    pub fn folder(&self) -> &str {
        folder_of(&self.path)
    }

    pub fn stem(&self) -> &str {
        paths::stem_of(&self.path)
    }

    /// The name by which an import refers to this file.
    pub fn module(&self) -> &str {
        let is_folder = self.family == SourceLanguage::Go || FOLDER_STEMS.contains(&self.stem());
        if is_folder { name_of(self.folder()) } else { self.stem() }
    }

    /// The parts of the file's path: its folders, then its stem.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.folder().split('/').filter(|part| !part.is_empty()).chain([self.stem()])
    }

    pub fn is_test_line(&self, line: u32) -> bool {
        self.is_test || self.outline.is_test_line(line)
    }
}

/// Whether `path` is a test file. This is wider than `paths::is_test`, since a false hit here
/// hides nothing.
pub fn is_test(path: &str) -> bool {
    paths::is_test(path)
        || matches!(name_of(path), "tests.rs" | "tests.py")
        || ["_test.rb", "Test.java", "Tests.java"].iter().any(|ending| path.ends_with(ending))
}
