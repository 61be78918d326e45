//! An indexed file, and what its path says about it.

use std::sync::Arc;

use super::language::Language;
use super::outline::Outline;
use crate::pull::paths::{self, Category, folder_of, name_of};

/// Files that stand for their folder.
const FOLDER_STEMS: [&str; 3] = ["mod", "__init__", "index"];

pub struct File {
    pub path: String,
    pub family: Language,
    pub outline: Arc<Outline>,
    pub is_test: bool,
}

impl File {
    pub fn new(path: String, language: Language, outline: Arc<Outline>) -> Self {
        Self { is_test: is_test(&path), path, family: language.family(), outline }
    }

    pub fn folder(&self) -> &str {
        folder_of(&self.path)
    }

    pub fn stem(&self) -> &str {
        paths::stem_of(&self.path)
    }

    /// What an import calls it.
    pub fn module(&self) -> &str {
        let is_folder = self.family == Language::Go || FOLDER_STEMS.contains(&self.stem());
        if is_folder { name_of(self.folder()) } else { self.stem() }
    }

    /// Its folders, then its stem.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.folder().split('/').filter(|part| !part.is_empty()).chain([self.stem()])
    }

    pub fn is_test_line(&self, line: u32) -> bool {
        self.is_test || self.outline.is_test_line(line)
    }
}

/// Wider than `paths::category`, since a false hit here hides nothing.
pub fn is_test(path: &str) -> bool {
    paths::category(path) == Some(Category::Test)
        || matches!(name_of(path), "tests.rs" | "tests.py")
        || ["_test.rb", "Test.java", "Tests.java"].iter().any(|ending| path.ends_with(ending))
}
