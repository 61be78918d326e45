//! A finding that something is missing, where a pull request stacked on this one supplies it.
//!
//! This softens a verdict, so the rule is narrow: the finding must name the thing, and the other
//! pull request must add it.

use std::sync::LazyLock;

use regex::Regex;

use crate::config::review::{FindingCategory, ReviewSettings};
use crate::deep_review::types::finding::{Finding, FindingClaim};
use crate::diff::{Diff, FileDiff, FileStatus};
use crate::pull::paths;
use crate::text::code;

static MISSING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let words = r"missing|lacks?|undefined|untested|no tests?|(not|never) (defined|implemented|tested|covered|added)|does not exist";
    Regex::new(&format!(r"(?i)\b({words})\b")).ok()
});

/// A word that can only be a name in code: in backticks, with a call's bracket, or of several
/// parts.
static NAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"`([\w./-]{3,})(?:\(\))?`|\b(\w{3,})\(|\b([\w/-]+[_.]\w[\w./-]*\w|[A-Za-z][a-z]+[A-Z]\w+)\b").ok()
});

const DEFINING: [&str; 11] = [
    "def",
    "fn",
    "func",
    "function",
    "class",
    "struct",
    "enum",
    "trait",
    "interface",
    "type",
    "const",
];

pub fn says_missing(finding: &Finding, settings: &ReviewSettings) -> bool {
    finding.counts()
        && !finding.pinned
        && !finding.is_protected(settings)
        && MISSING.as_ref().is_some_and(|words| words.is_match(&finding.claim.title))
}

/// Whether the diff of a stacked pull request adds what the claim says is missing.
pub fn supplies(stacked: &Diff, claim: &FindingClaim) -> bool {
    if claim.category == FindingCategory::Tests {
        supplies_a_test(stacked, claim)
    } else {
        supplies_a_file_or_definition(stacked, claim)
    }
}

/// Whether a test gains a name that the claim has or, if it has none, the name of the claim's file.
fn supplies_a_test(stacked: &Diff, claim: &FindingClaim) -> bool {
    let names = names_in(&claim.wording());
    let stem = paths::stem_of(claim.path());
    let is_about_it = |word: &str| {
        if names.is_empty() { word == stem } else { names.iter().any(|name| name == word) }
    };
    let mut tests = stacked.files.iter().filter(|file| paths::is_test(&file.path));
    tests.any(|file| added_words(file).into_iter().flatten().any(is_about_it))
}

fn supplies_a_file_or_definition(stacked: &Diff, claim: &FindingClaim) -> bool {
    let mut missing = names_in(&claim.title);
    missing.retain(|name| is_what_is_missing(name, &claim.title));
    // A test's fake or fixture supplies nothing to the program.
    let is_about_a_test = paths::is_test(claim.path());
    let mut files =
        stacked.files.iter().filter(|file| is_about_a_test || !paths::is_test(&file.path));
    files.any(|file| {
        if missing.iter().any(|name| is_a_new_file_named(file, name)) {
            return true;
        }
        language_of(&file.path) == language_of(claim.path())
            && missing.iter().any(|name| adds_a_definition_of(file, name))
            && !missing.iter().any(|name| had_a_definition_of(file, name))
    })
}

fn is_a_new_file_named(file: &FileDiff, name: &str) -> bool {
    file.status == FileStatus::Added
        && (file.path == name || file.path.ends_with(&format!("/{name}")))
}

fn adds_a_definition_of(file: &FileDiff, name: &str) -> bool {
    let defines_it = |pair: &[&str]| DEFINING.contains(&pair[0]) && pair[1] == name;
    added_words(file).iter().any(|words| words.windows(2).any(defines_it))
}

/// Whether a removed or unchanged line of the file's diff defines `name`.
fn had_a_definition_of(file: &FileDiff, name: &str) -> bool {
    let lines = file.hunks().iter().flat_map(|hunk| hunk.lines());
    let mut old_lines = lines.filter(|line| line.old.is_some() && line.raw.contains(name));
    old_lines.any(|line| DEFINING.iter().any(|word| line.raw.contains(&format!("{word} {name}"))))
}

/// One ending for all those whose files can use each other's definitions.
fn language_of(path: &str) -> Option<&str> {
    paths::ending_of(path).map(|ending| match ending {
        "ts" | "tsx" | "jsx" | "mjs" | "cjs" => "js",
        "h" | "cc" | "cpp" | "hpp" => "c",
        other => other,
    })
}

/// Whether the title says that `name` itself is missing. That is true of "`lookup` is missing", and
/// not of "`lookup` is missing a check" or "Missing check of `lookup`". "Fails when `lookup` is
/// missing" is about an input at run time.
fn is_what_is_missing(name: &str, title: &str) -> bool {
    let filler = r"(\W+(a|an|the|is|are|but|still|called|used|imported|function|method|helper|class|type|constant|name|module|file|definition|implementation|of|for))*\W+";
    let absent = "(missing|undefined|(not|never) (defined|implemented|added)|does not exist)";
    let end = r"\s*($|[.,;:(]|(from|in|anywhere|yet|here|and|so)\b)";
    let name = regex::escape(name);
    let says = |pattern: String| Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(title));
    says(format!(
        r"(?i)\b{absent}{filler}{name}[`()]*( (function|method|helper|class|type|constant|module|file))?{end}|{name}{filler}{absent}{end}"
    )) && !says(r"(?i)\b(import|call|argument|parameter)s?\b".into())
        && !says(format!(
            r"(?i)\b(when|whenever|if|unless|where|on|with|for)\b.*{name}{filler}{absent}|\b(when|if|on|with|for){filler}{absent}{filler}{name}"
        ))
}

fn names_in(text: &str) -> Vec<String> {
    let found = NAME.iter().flat_map(|name| name.captures_iter(text));
    found
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()))
        .collect()
}

/// The words of each added line that is no comment.
fn added_words(file: &FileDiff) -> Vec<Vec<&str>> {
    let added = file.hunks().iter().flat_map(|hunk| hunk.lines()).filter(|line| line.old.is_none());
    added
        .filter(|line| code::comment_text(line.text().trim()).is_none())
        .map(|line| {
            line.text()
                .split(|c: char| !code::is_in_a_name(c))
                .filter(|word| !word.is_empty())
                .collect()
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::is_what_is_missing;

    #[test]
    fn a_name_must_itself_be_what_is_missing() {
        for (title, expected) in [
            ("`lookup` is not defined", true),
            ("lookup() is called but never defined, so checkout fails", true),
            ("Missing implementation of `lookup`", true),
            ("`lookup` is missing a check", false),
            ("KeyError when `lookup` is missing", false),
            ("Crashes on a missing `lookup`", false),
            ("Missing `lookup` helper", true),
            ("Missing `lookup` before charging", false),
            ("`lookup` is not defined: the import is missing", false),
            ("Missing None check on the result of `lookup`", false),
        ] {
            assert_eq!(is_what_is_missing("lookup", title), expected, "{title}");
        }
    }
}
