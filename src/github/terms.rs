//! What a search asks for, and how each of GitHub's two syntaxes spells that.

use std::sync::LazyLock;

use regex::Regex;

use crate::pull::RepoRef;

const PLACES: [&str; 3] = ["repo:", "org:", "user:"];

/// Matches one term of a query, with its quoted parts and the brackets that touch it.
static TOKEN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?:[^\s"]|"[^"]*")+|""#).ok());

/// The terms of a search for pull requests, independent of GitHub's two syntaxes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct SearchTerms {
    /// Terms that must all hold.
    required: Vec<String>,
    /// The tokens of a query that has operators, which must hold too.
    expression: Vec<String>,
    /// Repositories and owners, of which one must hold.
    places: Vec<String>,
    /// The workflow's repositories, of which one must hold too.
    repos: Vec<String>,
}

impl SearchTerms {
    /// Parses a query in either syntax. If it has no operator, a match in any one of its
    /// repositories or owners is enough.
    pub fn parse(query: &str) -> Self {
        let tokens: Vec<&str> =
            TOKEN.iter().flat_map(|token| token.find_iter(query)).map(|it| it.as_str()).collect();
        let has_operators = tokens.iter().any(|token| is_an_operator(token));
        let mut terms = Self::default();
        for token in tokens {
            let list = if token.starts_with("sort:") {
                &mut terms.required
            } else if has_operators {
                &mut terms.expression
            } else if PLACES.iter().any(|place| token.starts_with(place)) {
                &mut terms.places
            } else {
                &mut terms.required
            };
            list.push(token.into());
        }
        terms
    }

    pub fn require(&mut self, term: &str) {
        self.required.push(term.into());
    }

    pub fn add_repos(&mut self, repos: &[RepoRef]) {
        self.repos.extend(repos.iter().map(|repo| format!("repo:{repo}")));
    }

    /// Whether any term starts with one of `starts`.
    pub fn names(&self, starts: &[&str]) -> bool {
        let mut terms = self.required.iter().chain(&self.expression);
        terms.any(|term| starts.iter().any(|start| term.trim_start_matches('(').starts_with(start)))
    }

    pub(super) fn has_operators(&self) -> bool {
        !self.expression.is_empty()
    }

    /// The query for the `ISSUE_ADVANCED` search, where a space is always AND. The brackets keep an
    /// OR to its own part.
    pub(super) fn advanced(&self) -> String {
        let mut parts = self.required.clone();
        if self.has_operators() {
            parts.push(format!("({})", self.expression.join(" ")));
        }
        for choices in [&self.places, &self.repos] {
            match &choices[..] {
                [] | [_] => parts.extend(choices.clone()),
                several => parts.push(format!("({})", several.join(" OR "))),
            }
        }
        parts.join(" ")
    }

    /// The query for the `ISSUE` search, where any one of the places will do. If the query names
    /// places, the workflow's repositories would only add to them, so those are left for the caller
    /// to filter by.
    pub fn plain(&self) -> String {
        let places = if self.places.is_empty() { &self.repos } else { &self.places };
        [&self.required[..], places].concat().join(" ")
    }
}

/// Whether `token` is AND or OR, or opens a bracket. A bracket within a word, as in `fix(api)`, is
/// only text.
fn is_an_operator(token: &str) -> bool {
    ["AND", "OR"].contains(&token) || token.trim_start_matches('-').starts_with('(')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_means_the_same_in_the_advanced_syntax() {
        for (query, expected) in [
            ("author:ann repo:a/b org:c", "author:ann is:pr (repo:a/b OR org:c)"),
            (
                "label:\"on (hold)\" -repo:a/b repo:a/c",
                "label:\"on (hold)\" -repo:a/b is:pr repo:a/c",
            ),
            (
                "author:ann OR (author:bob repo:a/b) sort:created",
                "sort:created is:pr (author:ann OR (author:bob repo:a/b))",
            ),
            ("repo:a/b repo:a/c fix(api)", "fix(api) is:pr (repo:a/b OR repo:a/c)"),
            ("-(author:ann OR author:bob)", "is:pr (-(author:ann OR author:bob))"),
        ] {
            let mut terms = SearchTerms::parse(query);
            terms.require("is:pr");
            assert_eq!(terms.advanced(), expected);
        }
    }
}
