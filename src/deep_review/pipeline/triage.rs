//! Which files are worth a reviewer's time. Nothing that the pull request itself says can excuse a
//! file: every mark and setting is the base's.

use crate::config::PathPatterns;
use crate::deep_review::code::source::CommitContents;
use crate::deep_review::types::review::CoverageGap;
use crate::diff::{Content, Diff, FileDiff, FileStatus, Side};
use crate::git::EntryKind;
use crate::pull::paths;
use crate::pull::paths::PathCategory;
use crate::text::WordList;

/// How many lines at the top of a file are searched for a generator's mark.
const HEADER_LINES: usize = 5;

const SCRIPT_ENDINGS: [&str; 3] = [".min.js", ".min.mjs", ".min.cjs"];
const MINIFIED_ENDINGS: [&str; 4] = [".min.css", ".js.map", ".mjs.map", ".css.map"];
const PROGRAM_ENDINGS: WordList =
    WordList("exe dll so dylib jar war class pyc wasm node o a bin apk msi deb rpm whl");

/// Files in these languages are only binary if someone has put a NUL in them.
const CODE_ENDINGS: WordList = WordList(
    "sh bash zsh py rb js mjs cjs ts tsx jsx vue svelte html htm go rs java kt \
    kts scala groovy gradle cs swift m php pl lua el ex exs dart sql c cc cpp h hpp ps1 bat cmd",
);

/// Files with these endings are text or configuration, in whatever encoding.
const TEXT_ENDINGS: WordList = WordList(
    "config conf cfg ini env properties toml yaml yml json xml plist reg inf rc \
    resx csproj props targets manifest policy tf txt csv md vbs ps1 bat cmd sql entitlements strings",
);

/// What the base and the user say need not be read.
pub struct SkipRules<'a> {
    pub ignored: [&'a PathPatterns; 2],
    /// Patterns that `.gitattributes` files mark `linguist-generated`, or unmark. The last match holds.
    pub generated: Vec<(PathPatterns, bool)>,
}

/// A diff's files, split into those to read and those set aside.
pub struct FileTriage<'a> {
    pub readable: Vec<&'a FileDiff>,
    pub set_aside: Vec<CoverageGap>,
}

pub fn triage<'a>(
    diff: &'a Diff,
    skip_rules: &SkipRules<'_>,
    head: &CommitContents,
) -> FileTriage<'a> {
    let mut triage = FileTriage { readable: Vec::new(), set_aside: Vec::new() };
    for file in &diff.files {
        let Some((why, holds)) = reason_to_skip(file, skip_rules, head) else {
            triage.readable.push(file);
            continue;
        };
        match triage.set_aside.iter_mut().find(|gap| gap.why == why) {
            Some(gap) => gap.paths.push(file.path.clone()),
            None => {
                triage.set_aside.push(CoverageGap { paths: vec![file.path.clone()], why, holds })
            }
        }
    }
    let unlisted = diff.gap.iter().map(|why| {
        CoverageGap::holding(Vec::new(), format!("Not all files could be loaded: {why}"))
    });
    triage.set_aside.extend(unlisted);
    triage
}

/// Why the file is not read, and whether that holds the verdict because it may be unread code.
fn reason_to_skip(
    file: &FileDiff,
    skip_rules: &SkipRules<'_>,
    head: &CommitContents,
) -> Option<(String, bool)> {
    // A rename must not carry code in from a place that nobody reads, nor out to one.
    let on_both =
        |test: &dyn Fn(&str) -> bool| test(&file.path) && file.old_path.as_deref().is_none_or(test);
    let ends_with =
        |endings: &[&str]| on_both(&|path| endings.iter().any(|ending| path.ends_with(ending)));
    let stays = file.status != FileStatus::Deleted;
    let (why, holds) = if on_both(&|path| {
        skip_rules.ignored.iter().any(|globs| globs.matches(path))
    }) {
        ("Matches Ignore", false)
    } else if on_both(&|path| skip_rules.marks_generated(path)) || says_it_is_generated(file, head)
    {
        ("Generated, as the base says", false)
    } else if stays && ends_with(&SCRIPT_ENDINGS) {
        ("A minified script, which nobody can read", true)
    } else if stays && file.content == Content::Binary && is_program(file, head) {
        ("An executable, or code that git takes for binary, which nobody can read", true)
    } else if file.is_a_submodule() {
        ("A submodule, whose own changes nobody has read", true)
    } else if file.is_an_lfs_pointer() && (is_program(file, head) || has_a_text_ending(file)) {
        ("A program or a text that is kept in Git LFS, so nobody has read it", true)
    } else if on_both(&|path| paths::category(path) == Some(PathCategory::Lockfile)) {
        ("A lockfile", false)
    } else if file.content == Content::Binary && may_be_text(file, head) {
        (
            "It may be text or configuration, but git takes it for binary, so nobody has read it",
            true,
        )
    } else if ends_with(&MINIFIED_ENDINGS) || ends_with(&SCRIPT_ENDINGS) {
        ("Minified, or a source map", false)
    } else if ends_with(&[".snap", ".ambr"]) && !is_executable(file, head) {
        ("A test snapshot", false)
    } else {
        return match &file.content {
            Content::Text(_) if file.is_an_lfs_pointer() => Some(("Kept in Git LFS".into(), false)),
            Content::Text(_) => None,
            Content::Binary => Some(("Binary".into(), false)),
            Content::Missing(why) => {
                Some((format!("Its changes could not be loaded: {why}"), true))
            }
        };
    };
    Some((why.into(), holds))
}

fn is_executable(file: &FileDiff, head: &CommitContents) -> bool {
    file.new_mode.as_deref() == Some("100755")
        || head.file(&file.path).is_some_and(|file| file.kind == EntryKind::Executable)
}

/// Whether a binary file is a program. Pictures, fonts and data have an ending that says so, and
/// programs often have none.
fn is_program(file: &FileDiff, head: &CommitContents) -> bool {
    let Some(ending) = paths::ending_of(&file.path) else { return true };
    is_executable(file, head)
        || file.path.contains(".so.")
        || PROGRAM_ENDINGS.has_in_any_case(ending)
        || CODE_ENDINGS.has_in_any_case(ending)
}

/// Whether a file that git calls binary may be text. Text is binary to git if it is UTF-16, has a
/// NUL in it, or is called so by `.gitattributes`.
fn may_be_text(file: &FileDiff, head: &CommitContents) -> bool {
    if has_a_text_ending(file) {
        return true;
    }
    match head.start_of(&file.path) {
        Some(bytes) => reads_as_text(bytes),
        None if file.status == FileStatus::Deleted => paths::name_of(&file.path).starts_with('.'),
        None => !paths::is_media(&file.path),
    }
}

fn has_a_text_ending(file: &FileDiff) -> bool {
    paths::ending_of(&file.path).is_some_and(|ending| TEXT_ENDINGS.has_in_any_case(ending))
}

fn reads_as_text(bytes: &[u8]) -> bool {
    const FEWEST_CHARS: usize = 12;
    let has_byte_order_mark = bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff");
    let chars: Vec<char> = String::from_utf8_lossy(bytes).chars().filter(|c| *c != '\0').collect();
    let is_noise =
        |c: &&char| **c == char::REPLACEMENT_CHARACTER || c.is_control() && !c.is_whitespace();
    let is_mostly_text =
        chars.len() >= FEWEST_CHARS && chars.iter().filter(is_noise).count() * 20 < chars.len();
    has_byte_order_mark
        || bytes.starts_with(b"bplist")
        || is_mostly_text && !bytes.starts_with(b"%PDF")
}

/// Whether the file's first lines at the base say that it is generated. Those lines are pieced
/// together from the head and the diff.
fn says_it_is_generated(file: &FileDiff, head: &CommitContents) -> bool {
    if !matches!(file.status, FileStatus::Modified | FileStatus::Deleted) {
        return false;
    }
    let Some(first) = file.hunks().first() else { return false };
    let unchanged = head
        .text(&file.path)
        .unwrap_or_default()
        .lines()
        .take((first.old_start as usize).saturating_sub(1));
    let in_hunk = first
        .lines()
        .filter(|line| line.number(Side::Left).is_some_and(|n| n as usize <= HEADER_LINES));
    unchanged.take(HEADER_LINES).chain(in_hunk.map(|line| line.text())).any(|line| {
        let is_comment = line.trim_start().starts_with(['#', '/', '*', '-', '<', ';']);
        is_comment
            && (line.contains("@generated")
                || line.to_lowercase().contains("generated") && line.contains("DO NOT EDIT"))
    })
}

impl SkipRules<'_> {
    fn marks_generated(&self, path: &str) -> bool {
        self.generated
            .iter()
            .rfind(|(globs, _)| globs.matches(path))
            .is_some_and(|(_, is_set)| *is_set)
    }
}

/// Reads every `.gitattributes` of the base, the outer ones first.
pub async fn generated_marks(base: &mut CommitContents) -> Vec<(PathPatterns, bool)> {
    const NAME: &str = ".gitattributes";
    let is_one = |path: &&str| paths::name_of(path) == NAME;
    let mut files: Vec<String> = base.paths().filter(is_one).map(Into::into).collect();
    files.sort_by_key(String::len);
    base.load(&files).await;
    let marks = files.iter().flat_map(|file| {
        let folder = file.trim_end_matches(NAME);
        base.text(file).unwrap_or_default().lines().filter_map(move |line| mark(folder, line))
    });
    marks.collect()
}

fn mark(folder: &str, line: &str) -> Option<(PathPatterns, bool)> {
    let mut words = line.split_whitespace();
    let pattern = words.next().filter(|pattern| !pattern.starts_with('#'))?;
    let is_set = words.find_map(|word| match word {
        "linguist-generated" | "linguist-generated=true" => Some(true),
        "-linguist-generated" | "!linguist-generated" | "linguist-generated=false" => Some(false),
        _ => None,
    })?;
    let depth = if pattern.contains('/') { "" } else { "**/" };
    let pattern = format!("/{}{depth}{}", globset::escape(folder), pattern.trim_start_matches('/'));
    Some((PathPatterns::new(&[pattern]).ok()?, is_set))
}
