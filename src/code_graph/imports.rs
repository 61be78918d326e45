//! Reading an import statement as words. That is less exact than each language's own rules, but
//! needs no build file, and it is only ever used to choose among definitions of the right name.

use super::language::SourceLanguage;
use super::outline::{FileImport, NameId, NameInterner};

const KEYWORDS: [&str; 8] = ["use", "pub", "import", "from", "as", "static", "export", "require"];
const MAX_PATH_WORDS: usize = 100;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The words of one import statement.
#[derive(Debug)]
pub struct ImportStatement<'a> {
    path: Vec<&'a str>,
    pub names: Vec<&'a str>,
    is_relative: bool,
    pub is_glob: bool,
}

impl<'a> ImportStatement<'a> {
    pub fn read(language: SourceLanguage, text: &'a str) -> Self {
        match language.family() {
            SourceLanguage::Go | SourceLanguage::JavaScript => Self::quoted(language, text),
            _ => Self::dotted(text),
        }
    }

    /// Reads an import such as `use a::b::C`, `from a.b import c` or `import a.b.C`.
    fn dotted(text: &'a str) -> Self {
        let text = text
            .strip_prefix("pub(")
            .and_then(|rest| rest.split_once(')'))
            .map_or(text, |(_visibility, rest)| rest);
        let mut path = names(text);
        path.truncate(MAX_PATH_WORDS);
        let is_relative = text.starts_with("from .")
            || path.first().is_some_and(|root| ["crate", "super", "self"].contains(root));
        Self { names: leaves(text), path, is_relative, is_glob: text.contains('*') }
    }

    /// Reads an import such as `import { c } from "./a/b"` or `import c "a/b"`.
    fn quoted(language: SourceLanguage, text: &'a str) -> Self {
        let mut pieces = text.rsplitn(3, QUOTES).skip(1);
        let source = pieces.next().unwrap_or_default();
        let mut names = names(pieces.next().unwrap_or_default());
        let stems = source.split('/').filter_map(|part| part.split('.').next());
        let path: Vec<&str> = stems.filter(|stem| !stem.is_empty()).take(MAX_PATH_WORDS).collect();
        if language == SourceLanguage::Go && names.is_empty() {
            names.extend(path.last().copied());
        }
        Self { path, names, is_relative: source.starts_with('.'), is_glob: false }
    }

    pub fn intern(&self, interner: &mut NameInterner<'a>) -> FileImport {
        let mut all = |words: &[&'a str]| -> Vec<NameId> {
            words.iter().map(|word| interner.name(word)).collect()
        };
        let path = all(&self.path);
        let names = all(&self.names);
        FileImport { path, names, is_relative: self.is_relative, is_glob: self.is_glob }
    }
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty())
}

/// Whether a word of an import, with this text after it, only leads the way to others.
pub fn leads_on(after: &str) -> bool {
    ["::", ".", " import"].iter().any(|start| after.starts_with(start))
        && !after.starts_with("::{self")
}

fn leaves(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let mut start = 0;
    for piece in text.split_inclusive(|c| !is_word_char(c)) {
        let word = piece.trim_end_matches(|c| !is_word_char(c));
        if !word.is_empty() && !KEYWORDS.contains(&word) && !leads_on(&text[start + word.len()..]) {
            found.push(word);
        }
        start += piece.len();
    }
    found
}

fn names(text: &str) -> Vec<&str> {
    words(text).filter(|word| !KEYWORDS.contains(word)).collect()
}
