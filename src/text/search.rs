//! A search of a repository's files, and the lines that it gives.

use super::code;

/// What to look for, and where.
#[derive(Debug, Clone, Copy)]
pub struct CodeSearch<'a> {
    pub text: &'a str,
    pub kind: SearchKind,
    /// The file or folder to search. `None` for the whole repository.
    pub path: Option<&'a str>,
}

/// What counts as a match, and which lines come with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SearchKind {
    /// The text anywhere in a line, with two lines on each side.
    Text,
    /// The text as a whole word, with the first line of the definition that it is in.
    Name,
}

/// A line that matches, or that is shown with one that does.
#[derive(Debug, Clone)]
pub struct FoundLine {
    pub path: String,
    pub number: u32,
    pub text: String,
    pub is_match: bool,
}

impl CodeSearch<'_> {
    pub fn matches(&self, line: &str) -> bool {
        let mut places = line.match_indices(self.text).map(|(at, _)| at);
        places.any(|at| {
            let is_inside_a_word = line[..at].ends_with(code::is_in_a_name)
                || line[at + self.text.len()..].starts_with(code::is_in_a_name);
            self.kind == SearchKind::Text || !is_inside_a_word
        })
    }
}
