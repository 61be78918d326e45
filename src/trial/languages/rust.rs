//! Cargo, on the package that holds the file.

use super::{Check, Language, Reach, Site, within};
use crate::trial::NewTest;
use crate::trial::tree::below;

pub struct Rust;

impl Language for Rust {
    fn check(&self, site: Site, path: &str) -> Option<Check> {
        let command = within(package(site, path)?, "cargo check --all-targets");
        Some(Check { command, names_the_file: false })
    }

    fn tests(&self, site: Site, path: &str, _: Reach) -> Option<String> {
        Some(within(package(site, path)?, "cargo test --no-fail-fast"))
    }

    /// Anywhere but in `tests`, a new file is part of no crate.
    fn new_test(&self, site: Site, test: &NewTest) -> Option<String> {
        let root = package(site, &test.path)?;
        let file = below(root, &test.path)?.strip_prefix("tests/")?;
        let name = file.strip_suffix("/main.rs").or_else(|| file.strip_suffix(".rs"))?;
        let command = format!("cargo test --test={}", shell_words::quote(name));
        (!name.contains('/')).then(|| within(root, &command))
    }
}

fn package<'a>(site: Site, path: &'a str) -> Option<&'a str> {
    site.tree.nearest(path, &["Cargo.toml"])
}
