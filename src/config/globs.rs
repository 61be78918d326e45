//! Patterns for paths in a repository, read as `.gitignore` reads them.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::read::ConfigReader;

/// A list of patterns, of which the last that matches a path decides.
#[derive(Debug, Clone, Default)]
pub struct PathPatterns {
    patterns: Vec<String>,
    /// One for each pattern, so that `!docs/` can take back an earlier `*.py`, which git would not do.
    matchers: Vec<Gitignore>,
}

impl PathPatterns {
    /// A pattern with no slash inside matches at any depth, and a folder stands for all below it.
    /// One that starts with `!` takes back what an earlier one matched.
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let matchers = patterns.iter().map(|pattern| matcher(pattern)).collect::<Result<_, _>>()?;
        Ok(Self { patterns: patterns.to_vec(), matchers })
    }

    pub(super) fn read(patterns: &[String], place: &str, reader: &mut ConfigReader<'_>) -> Self {
        Self::new(patterns).map_err(|why| reader.error(place, &why)).unwrap_or_default()
    }

    pub fn matches(&self, path: &str) -> bool {
        // A model can name any path, and the matcher panics on an absolute one.
        let path = path.trim_start_matches('/');
        let mut outcomes =
            self.matchers.iter().map(|matcher| matcher.matched_path_or_any_parents(path, false));
        outcomes.rfind(|outcome| !outcome.is_none()).is_some_and(|last| last.is_ignore())
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }
}

fn matcher(pattern: &str) -> Result<Gitignore, String> {
    let name = pattern.strip_prefix('!').unwrap_or(pattern);
    if matches!(name.trim_matches('/'), "" | ".") {
        return Err(format!("has a pattern that names nothing, \"{pattern}\""));
    }
    // Git knows no `./`, and would take a `#` at the start for a comment.
    let line = match name.strip_prefix("./") {
        Some(from_the_root) => pattern.replace(name, &format!("/{from_the_root}")),
        None if pattern.starts_with('#') => format!("\\{pattern}"),
        None => pattern.to_owned(),
    };
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
    let built = builder.add_line(None, &line).and_then(|builder| builder.build());
    built.map_err(|why| format!("has a bad pattern, \"{pattern}\": {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_as_in_gitignore() {
        for (pattern, hits, misses) in [
            ("*.py", "a.py x/a.py", "a.pyc"),
            ("vendor/", "vendor/a x/vendor/y/a", "vendors/a vendor"),
            ("./api #x", "api/a a/#x", "x/api/a"),
            ("*.py !docs/", "a.py /a.py", "docs/a.py"),
            ("/api/*.go", "api/a.go", "x/api/a.go api/v1/a.go"),
            ("web/**", "web/a web/x/a", "webs/a"),
            ("*.py !keep* keep2.py", "a.py keep2.py", "keep.py x/keep1.py keep.md"),
        ] {
            let globs =
                PathPatterns::new(&pattern.split(' ').map(Into::into).collect::<Vec<_>>()).unwrap();
            assert!(hits.split(' ').all(|path| globs.matches(path)), "{pattern}");
            assert!(!misses.split(' ').any(|path| globs.matches(path)), "{pattern}");
        }
    }

    #[test]
    fn an_empty_pattern_is_refused_since_it_would_match_everything() {
        for pattern in ["", "/", "!", "./"] {
            assert!(PathPatterns::new(&[pattern.into()]).is_err(), "{pattern}");
        }
    }
}
