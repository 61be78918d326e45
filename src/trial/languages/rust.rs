//! Cargo, on the package that holds the file.

use super::{CheckCommand, LanguageCommands, ProjectLayout, TestSelection, within};
use crate::trial::NewTest;
use crate::trial::tree::below;

pub struct RustCommands;

impl LanguageCommands for RustCommands {
    fn check(&self, site: ProjectLayout, path: &str) -> Option<CheckCommand> {
        let command = within(package(site, path)?, "cargo check --all-targets");
        Some(CheckCommand { command, names_the_file: false })
    }

    fn tests(&self, site: ProjectLayout, path: &str, _: TestSelection) -> Option<String> {
        Some(within(package(site, path)?, "cargo test --no-fail-fast"))
    }

    /// Anywhere but in `tests`, a new file is part of no crate.
    fn new_test(&self, site: ProjectLayout, test: &NewTest) -> Option<String> {
        let root = package(site, &test.path)?;
        let file = below(root, &test.path)?.strip_prefix("tests/")?;
        let name = file.strip_suffix("/main.rs").or_else(|| file.strip_suffix(".rs"))?;
        let command = format!("cargo test --test={}", shell_words::quote(name));
        (!name.contains('/')).then(|| within(root, &command))
    }
}

fn package<'a>(site: ProjectLayout, path: &'a str) -> Option<&'a str> {
    site.tree.nearest(path, &["Cargo.toml"])
}
