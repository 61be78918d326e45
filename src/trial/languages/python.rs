//! Pytest where it is installed, and else unittest.

use std::collections::BTreeSet;

use super::{
    CheckCommand, LanguageCommands, ProjectLayout, TestSelection, argument, arguments, is_python,
    test_files, within,
};
use crate::pull::paths::{folder_of, name_of, stem_of};
use crate::trial::NewTest;
use crate::trial::tree::{below, folders_above, join};

/// Succeeds if pytest is installed.
pub const HAS_PYTEST: &str = "cd / && python3 -c 'import pytest'";

const MARKERS: [&str; 5] = ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"];

pub struct PythonCommands;

impl LanguageCommands for PythonCommands {
    fn check(&self, _: ProjectLayout, path: &str) -> Option<CheckCommand> {
        // Isolated, or a `py_compile.py` of the repository's would be run.
        let command = format!("python3 -I -m py_compile {}", argument("", path));
        Some(CheckCommand { command, names_the_file: true })
    }

    fn tests(&self, site: ProjectLayout, path: &str, reach: TestSelection) -> Option<String> {
        let root = project(site, path);
        let files =
            test_files(site.tree, path, reach, |file| is_test(file) && project(site, file) == root);
        (!files.is_empty()).then(|| command(site, root, &files))
    }

    fn new_test(&self, site: ProjectLayout, test: &NewTest) -> Option<String> {
        Some(command(site, project(site, &test.path), &[&test.path]))
    }
}

pub fn is_test(path: &str) -> bool {
    let name = stem_of(path);
    is_python(path) && (name.starts_with("test_") || name.ends_with("_test") || name == "tests")
}

fn project<'a>(site: ProjectLayout, path: &'a str) -> &'a str {
    site.tree.nearest(path, &MARKERS).unwrap_or_default()
}

fn command(site: ProjectLayout, root: &str, files: &[&str]) -> String {
    let runner = if site.has_pytest { "pytest -q" } else { "unittest" };
    let search = match import_folders(site, root, files).join(":") {
        folders if folders.is_empty() => String::new(),
        folders => format!("PYTHONPATH={} ", shell_words::quote(&folders)),
    };
    within(root, &format!("{search}python3 -m {runner} {}", arguments(root, files)))
}

/// The project is not installed, so its code is looked for where the tests would expect it.
fn import_folders(site: ProjectLayout, root: &str, files: &[&str]) -> Vec<String> {
    let is_package = |folder: &&str| site.tree.has(&join(folder, "__init__.py"));
    let has_files =
        |folder: &String| site.tree.entries.keys().any(|file| below(folder, file).is_some());
    let homes = files.iter().filter_map(|file| {
        let top = folders_above(file).find(|folder| !is_package(folder))?;
        Some(if matches!(name_of(top), "test" | "tests") { folder_of(top) } else { top })
    });
    let homes: BTreeSet<&str> = homes.chain([root]).collect();
    let folders = homes.into_iter().flat_map(|home| [home.to_owned(), join(home, "src")]);
    let inner = folders.filter(|folder| folder != root).filter(has_files);
    inner.filter_map(|folder| below(root, &folder).map(str::to_owned)).collect()
}
