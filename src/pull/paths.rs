//! What a path alone says about a file. The rules are narrow on purpose: a miss costs one
//! judgment, and a false hit hides running code.

use schemars::JsonSchema;
use serde::Serialize;

use crate::text::WordList;

/// A kind of file that its path shows not to be running code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PathCategory {
    Test,
    Docs,
    Lockfile,
}

const TEST_FOLDERS: [&str; 5] = ["test", "tests", "__tests__", "testdata", "e2e"];
const SCRIPT_ENDINGS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];
const PROSE_ENDINGS: [&str; 4] = ["md", "markdown", "rst", "adoc"];
const PROSE_NAMES: WordList = WordList(
    "readme changelog changes history news contributing contributors authors \
    maintainers license licence copying notice security code_of_conduct upgrading",
);
const LOCKFILES: WordList = WordList(
    "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock \
    bun.lockb deno.lock go.sum go.work.sum poetry.lock uv.lock pdm.lock Pipfile.lock Cargo.lock \
    Gemfile.lock composer.lock mix.lock pubspec.lock Podfile.lock Package.resolved flake.lock \
    packages.lock.json gradle.lockfile",
);

/// The folder that `path` is in. The top folder is the empty string.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The one of `candidates` that has the name of `path` and the most of its folders' names. That is
/// all that tells where each of several identical files has moved, which git decides at random.
pub fn likeliest_new_path<'c>(path: &str, candidates: &[&'c str]) -> Option<&'c str> {
    let shared_parts = |other: &str| {
        path.split('/').filter(|part| other.split('/').any(|others| others == *part)).count()
    };
    let namesakes = || candidates.iter().copied().filter(|other| name_of(other) == name_of(path));
    // The name alone says nothing, since the identical files may all have it.
    let most = namesakes().map(shared_parts).max().filter(|most| *most > 1)?;
    let mut best = namesakes().filter(|other| shared_parts(other) == most);
    let first = best.next()?;
    best.next().is_none().then_some(first)
}

/// The file's name up to its first dot.
pub fn stem_of(path: &str) -> &str {
    name_of(path).split('.').next().unwrap_or_default()
}

pub fn is_test(path: &str) -> bool {
    category(path) == Some(PathCategory::Test)
}

pub fn category(path: &str) -> Option<PathCategory> {
    let folder = folder_of(path);
    let name = name_of(path);
    let is_below = |names: &[&str]| folder.split('/').any(|part| names.contains(&part));
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_prose_name = || PROSE_NAMES.has_in_any_case(stem);
    if is_below(&TEST_FOLDERS) || is_test_name(stem, ending) {
        Some(PathCategory::Test)
    } else if LOCKFILES.has(name) {
        Some(PathCategory::Lockfile)
    } else if PROSE_ENDINGS.iter().any(|known| known.eq_ignore_ascii_case(ending))
        && (folder.is_empty() || is_below(&["docs", "doc"]) || is_prose_name())
    {
        Some(PathCategory::Docs)
    } else {
        None
    }
}

fn is_test_name(stem: &str, ending: &str) -> bool {
    match ending {
        "go" => stem.ends_with("_test"),
        "py" => stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest",
        "rb" => stem.ends_with("_spec"),
        _ => {
            SCRIPT_ENDINGS.contains(&ending) && (stem.ends_with(".test") || stem.ends_with(".spec"))
        }
    }
}

/// The part of the file's name after its last dot, if there is one.
pub fn ending_of(path: &str) -> Option<&str> {
    name_of(path).rsplit_once('.').map(|(_, ending)| ending)
}

/// Whether the file is a program's source, and not prose, a stylesheet or data. Only in source does a
/// change need the lines around it to be understood.
pub fn is_source(path: &str) -> bool {
    const OTHER_ENDINGS: WordList = WordList(
        "md markdown mdx rst adoc txt org css scss sass less styl json jsonc jsonl json5 yaml yml toml ini \
        cfg conf properties xml csv tsv svg po pot xlf lock snap map",
    );
    match ending_of(path) {
        Some(ending) => {
            !OTHER_ENDINGS.has_in_any_case(ending) && category(path) != Some(PathCategory::Lockfile)
                || name_of(path) == "CMakeLists.txt"
        }
        None => !PROSE_NAMES.has_in_any_case(name_of(path)),
    }
}

/// Whether the name is that of a picture, a font, a recording or a printed document.
pub fn is_media(path: &str) -> bool {
    const ENDINGS: WordList = WordList(
        "png jpg jpeg gif webp avif heic bmp ico icns tif tiff psd woff woff2 ttf otf \
        eot mp3 mp4 m4a wav ogg flac webm mov avi pdf",
    );
    ending_of(path).is_some_and(|ending| ENDINGS.has_in_any_case(ending))
}

/// Whether a program, not a person, most likely wrote the file.
pub fn looks_generated(path: &str) -> bool {
    const ENDINGS: [&str; 8] =
        [".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py", ".snap", ".g.dart"];
    category(path) == Some(PathCategory::Lockfile)
        || ENDINGS.iter().any(|ending| path.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rules_are_narrow() {
        for (paths, expected) in [
            (
                "a_test.go x/test_a.py conftest.py a.spec.tsx a_spec.rb x/e2e/a.c",
                Some(PathCategory::Test),
            ),
            ("NOTES.md docs/a/b.rst pkg/README.md pkg/ChangeLog.adoc", Some(PathCategory::Docs)),
            ("Cargo.lock web/yarn.lock go.sum", Some(PathCategory::Lockfile)),
            (
                "ABTest.java latest/a.go test api.spec.yaml prompts/a.md docs/conf.py README.py",
                None,
            ),
        ] {
            paths.split(' ').for_each(|path| assert_eq!(category(path), expected, "{path}"));
        }
    }
}
