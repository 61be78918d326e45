//! Pytest where it is installed, and else unittest.

use std::collections::BTreeSet;

use super::{
    CheckCommand, LanguageCommands, ProjectLayout, TestSelection, argument, arguments, is_python,
    test_files, within,
};
use crate::pull::paths::{folder_of, name_of, stem_of};
use crate::verify::NewTest;
use crate::verify::tree::{below, folders_above, join};

/// A command that succeeds if pytest is installed.
pub const HAS_PYTEST: &str = "cd / && python3 -c 'import pytest'";

const MARKERS: [&str; 5] = ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"];

/// The built-in commands for Python.
pub struct PythonCommands;

impl LanguageCommands for PythonCommands {
    fn check(&self, _: ProjectLayout, path: &str) -> Option<CheckCommand> {
        // `-I` isolates Python, which would otherwise run a `py_compile.py` of the repository's.
        let command = format!("python3 -I -m py_compile {}", argument("", path));
        Some(CheckCommand { command, names_the_file: true })
    }

    fn tests(&self, layout: ProjectLayout, path: &str, selection: TestSelection) -> Option<String> {
        let root = project(layout, path);
        let files = test_files(layout.tree, path, selection, |file| {
            is_test(file) && project(layout, file) == root
        });
        (!files.is_empty()).then(|| command(layout, root, &files))
    }

    fn new_test(&self, layout: ProjectLayout, test: &NewTest) -> Option<String> {
        Some(command(layout, project(layout, &test.path), &[&test.path]))
    }
}

pub fn is_test(path: &str) -> bool {
    let name = stem_of(path);
    is_python(path) && (name.starts_with("test_") || name.ends_with("_test") || name == "tests")
}

fn project<'a>(layout: ProjectLayout, path: &'a str) -> &'a str {
    layout.tree.nearest(path, &MARKERS).unwrap_or_default()
}

fn command(layout: ProjectLayout, root: &str, files: &[&str]) -> String {
    let runner = if layout.has_pytest { "pytest -q" } else { "unittest" };
    let search = match import_folders(layout, root, files).join(":") {
        folders if folders.is_empty() => String::new(),
        folders => format!("PYTHONPATH={} ", shell_words::quote(&folders)),
    };
    within(root, &format!("{search}python3 -m {runner} {}", arguments(root, files)))
}

/// The folders for `PYTHONPATH`. The project is not installed, so its code is looked for where the
/// tests would expect it.
fn import_folders(layout: ProjectLayout, root: &str, files: &[&str]) -> Vec<String> {
    let is_package = |folder: &&str| layout.tree.has(&join(folder, "__init__.py"));
    let has_files =
        |folder: &String| layout.tree.entries.keys().any(|file| below(folder, file).is_some());
    let import_roots = files.iter().filter_map(|file| {
        let top = folders_above(file).find(|folder| !is_package(folder))?;
        Some(if matches!(name_of(top), "test" | "tests") { folder_of(top) } else { top })
    });
    let import_roots: BTreeSet<&str> = import_roots.chain([root]).collect();
    let folders =
        import_roots.into_iter().flat_map(|folder| [folder.to_owned(), join(folder, "src")]);
    let inner = folders.filter(|folder| folder != root).filter(has_files);
    inner.filter_map(|folder| below(root, &folder).map(str::to_owned)).collect()
}
