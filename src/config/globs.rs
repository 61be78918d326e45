//! Patterns for paths in a repository, read as `.gitignore` reads them.

use globset::{GlobBuilder, GlobSet};

use super::read::ConfigReader;

/// A compiled list of path patterns.
#[derive(Debug, Clone, Default)]
pub struct PathPatterns {
    patterns: Vec<String>,
    set: GlobSet,
}

impl PathPatterns {
    /// Compiles the patterns. A pattern with no slash inside matches at any depth, and a folder
    /// stands for all below it. One that starts with `!` takes back what an earlier one matched.
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let mut set = GlobSet::builder();
        for pattern in patterns {
            let name = pattern.strip_prefix('!').unwrap_or(pattern).trim_end_matches('/');
            let depth = if name.contains('/') { "" } else { "**/" };
            let name = name.trim_start_matches("./").trim_start_matches('/');
            if matches!(name, "" | ".") {
                return Err(format!("has a pattern that names nothing, \"{pattern}\""));
            }
            for glob in [format!("{depth}{name}"), format!("{depth}{name}/**")] {
                let glob = GlobBuilder::new(&glob).literal_separator(true).build();
                set.add(
                    glob.map_err(|why| {
                        format!("has a bad pattern, \"{pattern}\": {}", why.kind())
                    })?,
                );
            }
        }
        Ok(Self { patterns: patterns.to_vec(), set: set.build().map_err(|why| why.to_string())? })
    }

    pub(super) fn read(patterns: &[String], place: &str, reader: &mut ConfigReader<'_>) -> Self {
        Self::new(patterns).map_err(|why| reader.error(place, &why)).unwrap_or_default()
    }

    pub fn matches(&self, path: &str) -> bool {
        // Each pattern is in the set twice.
        let last = self.set.matches(path).into_iter().max();
        last.is_some_and(|glob| !self.patterns[glob / 2].starts_with('!'))
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_as_in_gitignore() {
        for (pattern, hits, misses) in [
            ("*.py", "a.py x/a.py", "a.pyc"),
            ("vendor/", "vendor/a x/vendor/y/a", "vendors/a"),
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
