//! Patterns for paths in a repository, read as `.gitignore` reads them.

use globset::{GlobBuilder, GlobSet};

use super::read::Reader;

#[derive(Debug, Clone, Default)]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    /// A pattern with no slash inside matches at any depth, and a folder stands for all below it.
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let mut set = GlobSet::builder();
        for pattern in patterns {
            let name = pattern.trim_end_matches('/');
            let depth = if name.contains('/') { "" } else { "**/" };
            let name = name.trim_start_matches("./").trim_start_matches('/');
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

    pub(super) fn read(patterns: &[String], place: &str, reader: &mut Reader<'_>) -> Self {
        Self::new(patterns).map_err(|why| reader.error(place, &why)).unwrap_or_default()
    }

    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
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
        ] {
            let globs = Globs::new(&[pattern.into()]).unwrap();
            assert!(hits.split(' ').all(|path| globs.matches(path)), "{pattern}");
            assert!(!misses.split(' ').any(|path| globs.matches(path)), "{pattern}");
        }
    }
}
