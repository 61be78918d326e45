//! The built-in commands: which project a file belongs to, how to check it, and which tests to run.

mod go;
mod node;
mod python;
mod rust;

pub use python::HAS_PYTEST;

use super::NewTest;
use super::tree::{CommitTree, below};
use crate::pull::paths::{ending_of, folder_of, name_of, stem_of};

/// The most test files in one command. More would not fit a command line that a person will read,
/// or the time limit.
const MAX_TEST_FILES: usize = 100;

/// Files whose change can ask for a package that is not installed.
const MANIFESTS: [&str; 6] =
    ["Cargo.toml", "Cargo.lock", "go.mod", "package.json", "pyproject.toml", "requirements.txt"];

/// The facts about a project from which its commands are chosen.
#[derive(Clone, Copy)]
pub struct ProjectLayout<'a> {
    pub tree: &'a CommitTree,
    pub has_pytest: bool,
}

/// A command that checks whether a file compiles.
pub struct CheckCommand {
    pub command: String,
    /// Whether the command names the file. If not, the tool chooses its own files, and may leave
    /// ours out.
    pub names_the_file: bool,
}

/// Which of the existing tests to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TestSelection {
    /// Test files that name the changed file, in their own name or in their text.
    Related,
    Project,
}

trait LanguageCommands {
    fn check(&self, layout: ProjectLayout, path: &str) -> Option<CheckCommand>;
    fn tests(&self, layout: ProjectLayout, path: &str, selection: TestSelection) -> Option<String>;
    fn new_test(&self, layout: ProjectLayout, test: &NewTest) -> Option<String>;
}

pub fn check(layout: ProjectLayout, path: &str) -> Option<CheckCommand> {
    language(path)?.check(layout, path)
}

pub fn tests(layout: ProjectLayout, path: &str, selection: TestSelection) -> Option<String> {
    language(path)?.tests(layout, path, selection)
}

/// The command that runs the new file's tests and no others.
pub fn new_test(layout: ProjectLayout, test: &NewTest) -> Option<String> {
    language(&test.path)?.new_test(layout, test)
}

/// Whether the file's text is needed to choose commands.
pub fn needs_text_of(path: &str) -> bool {
    name_of(path) == "package.json"
        || python::is_test(path)
        || go::is_test(path)
        || node::is_test(path)
}

pub fn is_manifest(path: &str) -> bool {
    MANIFESTS.contains(&name_of(path))
}

pub fn is_python(path: &str) -> bool {
    extension(path) == "py"
}

fn language(path: &str) -> Option<&'static dyn LanguageCommands> {
    match extension(path) {
        "rs" => Some(&rust::RustCommands),
        "py" => Some(&python::PythonCommands),
        "go" => Some(&go::GoCommands),
        _ if node::is_script(path) => Some(&node::NodeCommands),
        _ => None,
    }
}

fn extension(path: &str) -> &str {
    ending_of(path).unwrap_or_default()
}

/// The test files that `selection` chooses for `path`, the closest first.
fn test_files<'a>(
    tree: &'a CommitTree,
    path: &str,
    selection: TestSelection,
    is_candidate: impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    // Such a file is imported by the name of its folder.
    let stands_for_folder =
        matches!(stem_of(path), "__init__" | "index") || extension(path) == "go";
    let folder = name_of(folder_of(path));
    let name = if stands_for_folder && !folder.is_empty() { folder } else { stem_of(path) };
    let distance = |file: &'a String| {
        if file == path || mentions(&stem_of(file).replace('_', " "), &name.replace('_', " ")) {
            Some(0)
        } else if mentions(tree.text(file), name) {
            Some(1)
        } else if selection == TestSelection::Project {
            Some(2)
        } else {
            None
        }
    };
    let candidates = tree.entries.keys().filter(|file| is_candidate(file));
    let mut found: Vec<_> = candidates.filter_map(|file| Some((distance(file)?, file))).collect();
    found.sort();
    found.into_iter().take(MAX_TEST_FILES).map(|(_, file)| file.as_str()).collect()
}

fn mentions(text: &str, word: &str) -> bool {
    let is_inner = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone =
        |(at, _)| !text[..at].ends_with(is_inner) && !text[at + word.len()..].starts_with(is_inner);
    !word.is_empty() && text.match_indices(word).any(stands_alone)
}

/// The command as run from the top of the copy.
fn within(root: &str, command: &str) -> String {
    if root.is_empty() { command.into() } else { format!("cd {} && {command}", argument("", root)) }
}

/// A path as seen from `root`, which neither the shell nor the tool can take for anything else.
fn argument(root: &str, path: &str) -> String {
    let path = below(root, path).unwrap_or(path);
    let guard = if path.starts_with(['-', '@', '+']) { "./" } else { "" };
    shell_words::quote(&format!("{guard}{path}")).into_owned()
}

fn arguments(root: &str, paths: &[&str]) -> String {
    paths.iter().map(|path| argument(root, path)).collect::<Vec<_>>().join(" ")
}
