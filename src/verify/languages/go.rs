//! The go tool, in the module that holds the file.

use std::collections::BTreeSet;

use super::{CheckCommand, LanguageCommands, ProjectLayout, TestSelection, test_files, within};
use crate::pull::paths::folder_of;
use crate::verify::NewTest;
use crate::verify::tree::below;

/// The built-in commands for Go.
pub struct GoCommands;

impl LanguageCommands for GoCommands {
    fn check(&self, layout: ProjectLayout, path: &str) -> Option<CheckCommand> {
        let root = module(layout, path)?;
        let command = if is_test(path) {
            format!("go test -c -o /dev/null {}", package(root, path))
        } else {
            "go build -o /dev/null ./...".into()
        };
        Some(CheckCommand { command: within(root, &command), names_the_file: false })
    }

    fn tests(&self, layout: ProjectLayout, path: &str, selection: TestSelection) -> Option<String> {
        let root = module(layout, path)?;
        let is_candidate = |file: &str| {
            is_test(file) && module(layout, file) == Some(root) && !file.split('/').any(is_ignored)
        };
        let files = test_files(layout.tree, path, selection, is_candidate).into_iter();
        let beside = layout.tree.entries.keys().map(String::as_str);
        let beside = beside.filter(|file| is_test(file) && folder_of(file) == folder_of(path));
        let packages: BTreeSet<String> =
            files.chain(beside).map(|file| package(root, file)).collect();
        let packages = Vec::from_iter(packages).join(" ");
        if packages.is_empty() {
            return None;
        }
        Some(within(root, &format!("go test {packages}")))
    }

    fn new_test(&self, layout: ProjectLayout, test: &NewTest) -> Option<String> {
        if !is_test(&test.path) {
            return None;
        }
        let root = module(layout, &test.path)?;
        let functions =
            test.content.lines().filter_map(|line| line.strip_prefix("func ")?.split_once('('));
        let names: Vec<&str> = functions
            .map(|(name, _)| name.trim())
            .filter(|name| name.starts_with("Test"))
            .collect();
        let only = format!("^({})$", names.join("|"));
        let command =
            format!("go test -run {} {}", shell_words::quote(&only), package(root, &test.path));
        Some(within(root, &command))
    }
}

pub fn is_test(path: &str) -> bool {
    path.ends_with("_test.go")
}

fn is_ignored(folder: &str) -> bool {
    matches!(folder, "vendor" | "testdata")
}

fn module<'a>(layout: ProjectLayout, path: &'a str) -> Option<&'a str> {
    layout.tree.nearest(path, &["go.mod"])
}

fn package(root: &str, path: &str) -> String {
    let folder = below(root, folder_of(path)).unwrap_or_default();
    shell_words::quote(format!("./{folder}").trim_end_matches('/')).into_owned()
}
