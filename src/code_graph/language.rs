//! The languages that are indexed, each with its grammar and its query.
//!
//! A query captures a definition as `@item`, or as `@type` if it can hold others, with its `@name`
//! and perhaps its `@owner`. A `@scope` lends its name to what it holds and defines nothing. Any
//! `@word`, `@member` or `@call` may be a reference: the text around it decides, which also works
//! inside Rust's macros, where there is no syntax tree.

use std::sync::OnceLock;

use tree_sitter::Query;

/// A language whose files are indexed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SourceLanguage {
    Rust,
    Python,
    Go,
    JavaScript,
    TypeScript,
    Tsx,
    Java,
    Ruby,
}

pub const ALL: [SourceLanguage; 8] = {
    use SourceLanguage::*;
    [Rust, Python, Go, JavaScript, TypeScript, Tsx, Java, Ruby]
};

impl SourceLanguage {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "rs" => Self::Rust,
            "py" => Self::Python,
            "go" => Self::Go,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "java" => Self::Java,
            "rb" | "rake" => Self::Ruby,
            _ => return None,
        })
    }

    /// The language's family, which is the same for languages that can use each other's
    /// definitions.
    pub fn family(self) -> Self {
        match self {
            Self::TypeScript | Self::Tsx => Self::JavaScript,
            other => other,
        }
    }

    pub fn grammar(self) -> tree_sitter::Language {
        tree_sitter::Language::new(match self {
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
        })
    }

    /// The language's query. It is compiled at its first use, since that takes longer than parsing
    /// dozens of files.
    pub fn query(self) -> Option<&'static Query> {
        static QUERIES: [OnceLock<Option<Query>>; ALL.len()] =
            [const { OnceLock::new() }; ALL.len()];
        let compile = || Query::new(&self.grammar(), self.query_text()).ok();
        QUERIES[self as usize].get_or_init(compile).as_ref()
    }

    pub fn query_text(self) -> &'static str {
        match self {
            Self::Rust => include_str!("queries/rust.scm"),
            Self::Python => include_str!("queries/python.scm"),
            Self::Go => include_str!("queries/go.scm"),
            Self::JavaScript => include_str!("queries/javascript.scm"),
            Self::TypeScript | Self::Tsx => concat!(
                include_str!("queries/javascript.scm"),
                include_str!("queries/typescript.scm")
            ),
            Self::Java => include_str!("queries/java.scm"),
            Self::Ruby => include_str!("queries/ruby.scm"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_query_compiles() {
        for language in ALL {
            let error = Query::new(&language.grammar(), language.query_text()).err();
            assert!(error.is_none(), "{language:?}: {error:?}");
        }
    }
}
