//! JavaScript and TypeScript, with the test runner that `package.json` names.

use super::{
    CheckCommand, LanguageCommands, ProjectLayout, TestSelection, argument, arguments, extension,
    mentions, test_files, within,
};
use crate::pull::paths::{folder_of, name_of};
use crate::verify::NewTest;
use crate::verify::tree::{folders_above, join};

const MANIFEST: &str = "package.json";

const RUNNERS: [(&str, &str); 4] = [
    ("vitest", "vitest run"),
    ("jest", "jest --runTestsByPath"),
    ("mocha", "mocha"),
    ("tsx", "node --import tsx --test"),
];

/// The built-in commands for JavaScript and TypeScript.
pub struct NodeCommands;

impl LanguageCommands for NodeCommands {
    fn check(&self, layout: ProjectLayout, path: &str) -> Option<CheckCommand> {
        if is_typescript(path)
            && let Some(root) = layout.tree.nearest(path, &["tsconfig.json"])
        {
            return Some(CheckCommand {
                command: within(root, "tsc --noEmit"),
                names_the_file: false,
            });
        }
        let root = package(layout, path);
        let file = argument(root, path);
        let command = match extension(path) {
            "mjs" | "cjs" => format!("node --check {file}"),
            // Given the file's name, Node passes anything after the first `import` or `export`.
            "js" | "jsx" => format!(
                "(node -c --input-type=commonjs <{file} 2>/dev/null || node -c --input-type=module <{file})"
            ),
            _ => format!(
                "tsc --noEmit --skipLibCheck --target esnext --moduleResolution node {file}"
            ),
        };
        Some(CheckCommand { command: within(root, &command), names_the_file: true })
    }

    fn tests(&self, layout: ProjectLayout, path: &str, selection: TestSelection) -> Option<String> {
        let root = package(layout, path);
        let is_candidate = |file: &str| is_test(file) && package(layout, file) == root;
        let files = test_files(layout.tree, path, selection, is_candidate);
        (!files.is_empty()).then(|| command(layout, path, &files))
    }

    fn new_test(&self, layout: ProjectLayout, test: &NewTest) -> Option<String> {
        Some(command(layout, &test.path, &[&test.path]))
    }
}

pub fn is_script(path: &str) -> bool {
    is_typescript(path) || matches!(extension(path), "js" | "mjs" | "cjs" | "jsx")
}

pub fn is_test(path: &str) -> bool {
    let is_named = name_of(path)
        .rsplit(['.', '-', '_'])
        .nth(1)
        .is_some_and(|word| matches!(word, "test" | "spec"));
    let is_placed = matches!(name_of(folder_of(path)), "test" | "__tests__");
    is_script(path) && (is_named || is_placed) && !path.contains("node_modules/")
}

fn is_typescript(path: &str) -> bool {
    matches!(extension(path), "ts" | "mts" | "cts" | "tsx")
}

fn package<'a>(layout: ProjectLayout, path: &'a str) -> &'a str {
    layout.tree.nearest(path, &[MANIFEST]).unwrap_or_default()
}

fn command(layout: ProjectLayout, path: &str, files: &[&str]) -> String {
    // In a workspace, the runner is often named only at the top.
    let mut manifests = folders_above(path).map(|folder| layout.tree.text(&join(folder, MANIFEST)));
    let root = package(layout, path);
    let runner = manifests.find_map(runner).unwrap_or("node --test");
    within(root, &format!("{runner} {}", arguments(root, files)))
}

fn runner(manifest: &str) -> Option<&'static str> {
    let manifest: serde_json::Value = serde_json::from_str(manifest).ok()?;
    let script = manifest["scripts"]["test"].as_str().unwrap_or_default();
    let is_listed = |name: &str| {
        ["devDependencies", "dependencies"].iter().any(|list| manifest[list][name].is_string())
    };
    let scripted = RUNNERS.iter().find(|(name, _)| mentions(script, name));
    scripted.or_else(|| RUNNERS.iter().find(|(name, _)| is_listed(name))).map(|(_, runner)| *runner)
}
