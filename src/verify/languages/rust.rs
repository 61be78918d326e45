//! Cargo, on the package that holds the file.

use super::{CheckCommand, LanguageCommands, ProjectLayout, TestSelection, within};
use crate::verify::NewTest;
use crate::verify::tree::below;

/// The built-in commands for Rust.
pub struct RustCommands;

impl LanguageCommands for RustCommands {
    fn check(&self, layout: ProjectLayout, path: &str) -> Option<CheckCommand> {
        let command = within(package(layout, path)?, "cargo check --all-targets");
        Some(CheckCommand { command, names_the_file: false })
    }

    fn tests(&self, layout: ProjectLayout, path: &str, _: TestSelection) -> Option<String> {
        Some(within(package(layout, path)?, "cargo test --no-fail-fast"))
    }

    /// The command for a new test in `tests`. Anywhere else, a new file is part of no crate.
    fn new_test(&self, layout: ProjectLayout, test: &NewTest) -> Option<String> {
        let root = package(layout, &test.path)?;
        let file = below(root, &test.path)?.strip_prefix("tests/")?;
        let name = file.strip_suffix("/main.rs").or_else(|| file.strip_suffix(".rs"))?;
        if name.contains('/') {
            return None;
        }
        let command = format!("cargo test --test={}", shell_words::quote(name));
        Some(within(root, &command))
    }
}

fn package<'a>(layout: ProjectLayout, path: &'a str) -> Option<&'a str> {
    layout.tree.nearest(path, &["Cargo.toml"])
}
