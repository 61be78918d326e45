//! Whether a new test fails on the head because of the defect, and not merely because the fix is absent.
//!
//! A test that calls a function which only the fix adds fails before and passes after, whatever the
//! old code does. So does one that reads the source.

use std::collections::HashSet;

use regex::Regex;

use crate::pull::paths;
use crate::text::{self, code};

/// How test runners say that something which a test names does not exist.
const MISSING: [&str; 9] = [
    "AttributeError",
    "NameError",
    "ImportError",
    "ModuleNotFoundError",
    "ReferenceError",
    "NoMethodError",
    "is not a function",
    "is not a constructor",
    "unexpected keyword argument",
];

const READS_A_FILE: [&str; 6] =
    ["open(", "read_text", "readFile", "ReadFile", "read_to_string", "include_str"];

/// One file that a fix changes.
pub struct FixedFile<'a> {
    pub path: &'a str,
    pub before: String,
    pub after: &'a str,
}

/// A clause that says why the test proves nothing, if so. `complaint` is how it failed on the head.
pub fn objection(test: &str, complaint: &str, files: &[FixedFile<'_>]) -> Option<String> {
    let test = code_of(test);
    let old_code: String = files.iter().map(|file| code_of(&file.before)).collect();
    let new_code: String = files.iter().map(|file| code_of(file.after)).collect();
    let old_lines: HashSet<&str> = old_code.lines().collect();
    let added_lines = text::from_lines(new_code.lines().filter(|line| !old_lines.contains(line)));
    let mut new_names = new_names_in(&new_code, &old_code);
    // The old code may have the name already, for something else.
    let is_supplied_by_the_fix = |name: &&str| {
        singles_out(complaint, name)
            && says_is_missing(complaint, name)
            && defines(&added_lines, name)
    };
    new_names.extend(code::names(&added_lines).filter(is_supplied_by_the_fix));
    let without_messages = without_messages(&test);
    let mut named = code::names(&without_messages).filter(|name| new_names.contains(name));
    let added = named.find(|name| {
        says_is_missing(complaint, name)
            || defines(&new_code, name) && !is_the_tests_own(&test, name)
    });
    if let Some(name) = added {
        return Some(format!("the new test needs `{name}`, which only the fix adds"));
    }
    if complaint.contains("positional argument")
        && complaint.contains("given")
        && new_names.iter().any(|name| defines(&new_code, name))
    {
        return Some("the new test passes an argument that only the fix takes".into());
    }
    if reads_the_source(&test, files) {
        return Some("the new test reads the source, and does not run it".into());
    }
    None
}

/// A name that the test uses and that does not exist, if that is how it failed.
pub fn missing_name(test: &str, complaint: &str) -> Option<String> {
    let test = without_messages(&code_of(test));
    // That a value is `None` may well be the defect itself.
    if complaint.contains("'NoneType'") {
        return None;
    }
    let is_missing = |name: &&str| singles_out(complaint, name) && says_is_missing(complaint, name);
    code::names(&test).filter(is_missing).last().map(Into::into)
}

/// The names in `new_code` that `old_code` lacks, and those that only `new_code` declares.
fn new_names_in<'a>(new_code: &'a str, old_code: &'a str) -> HashSet<&'a str> {
    let old_names: HashSet<&str> = code::names(old_code).collect();
    let mut new_names: HashSet<&str> =
        code::names(new_code).filter(|name| !old_names.contains(name)).collect();
    new_names.extend(declarations(new_code).difference(&declarations(old_code)));
    new_names
}

/// Whether the complaint is of something that does not exist, and has `name` in it.
fn says_is_missing(complaint: &str, name: &str) -> bool {
    MISSING.iter().any(|sign| complaint.contains(sign) && *sign != name)
        && code::names(complaint).any(|word| word == name)
}

fn singles_out(complaint: &str, name: &str) -> bool {
    complaint.contains(&format!("'{name}'")) || complaint.contains(&format!("{name} is not "))
}

/// Whether the test defines `name` and never quotes it. A test can keep what it looks up in a
/// variable of the same name.
fn is_the_tests_own(test: &str, name: &str) -> bool {
    defines(test, name)
        && !['"', '\''].iter().any(|quote| test.contains(&format!("{quote}{name}{quote}")))
}

/// The test without its strings that have a space in them.
fn without_messages(test: &str) -> String {
    test.split(['"', '\''])
        .enumerate()
        .filter(|(index, piece)| index % 2 == 0 || !piece.contains(' '))
        .flat_map(|(_, piece)| [piece, " "])
        .collect()
}

fn reads_the_source(test: &str, files: &[FixedFile<'_>]) -> bool {
    let names_a_fixed_file = files.iter().any(|file| test.contains(paths::name_of(file.path)))
        || test.contains("__file__");
    test.contains("getsource")
        || names_a_fixed_file && READS_A_FILE.iter().any(|call| test.contains(call))
}

fn code_of(source: &str) -> String {
    text::from_lines(source.lines().map(code::without_comment))
}

/// The names of the code's functions and classes.
fn declarations(code: &str) -> HashSet<&str> {
    let pairs = code::names(code).zip(code::names(code).skip(1));
    let declared =
        pairs.filter(|(keyword, _)| ["def", "class", "fn", "func", "function"].contains(keyword));
    declared.map(|(_, name)| name).collect()
}

/// Whether the code gives the name a meaning, as against using one that it has from elsewhere.
fn defines(code: &str, name: &str) -> bool {
    let name = regex::escape(name);
    let forms = [
        format!(
            r"\b(def|class|fn|func|function|const|let|var|type|struct|enum|static|for|as) +(mut +)?{name}\b"
        ),
        format!(r"^(\w+\.)*{name} *(:[^=\n]*)?=[^=]"),
        format!(r"^(async +)?{name}\(.*\) *\{{"),
        format!(r"^(async +)?(def|function) .*[(,] *{name}\b"),
    ];
    Regex::new(&format!("(?m){}", forms.join("|"))).is_ok_and(|form| form.is_match(code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_must_fail_on_what_the_old_code_does() {
        let before = "def mean(xs):\n    return sum(xs) / len(xs)\n";
        let guard = "def mean(xs):\n    if not xs:\n        raise ValueError\n    result = sum(xs)\n    return result / len(xs)";
        for (after, test, complaint, is_a_proof) in [
            (
                guard,
                "with self.assertRaises(ValueError):\n  result = stats.mean([])",
                "ZeroDivisionError",
                true,
            ),
            (
                "def safe_mean(xs): ...",
                "stats.safe_mean([])",
                "AttributeError: no attribute 'safe_mean'",
                false,
            ),
            (
                "def safe_mean(xs): ...",
                "assert hasattr(stats, 'safe_mean')",
                "AssertionError",
                false,
            ),
            (
                "def safe(): ...",
                "safe = getattr(stats, 'safe', None)\nassert safe",
                "AssertionError",
                false,
            ),
            (
                "def mean(ys, xs=0): ...",
                "stats.mean([], xs=0)",
                "unexpected keyword argument 'xs'",
                false,
            ),
            (
                "self.xs = []",
                "assert stats.C().xs == []",
                "AttributeError: no attribute 'xs'",
                false,
            ),
            ("def xs(): ...", "stats.xs()", "AttributeError: no attribute 'xs'", false),
            (
                "empty = not xs",
                "assert stats.mean([]) == 0, 'an empty list'",
                "ZeroDivisionError",
                true,
            ),
            ("EMPTY = 0", "assert getattr(stats, 'EMPTY', 1) == 0", "AssertionError", false),
            ("def mean(xs, empty=0): ...", "stats.mean([], empty=0)", "TypeError", false),
            (
                "def mean(xs, empty=0): ...",
                "stats.mean([], 0)",
                "takes 1 positional argument but 2 were given",
                false,
            ),
            (guard, "assert 'if not' in open('stats.py').read()", "AssertionError", false),
        ] {
            let files = [FixedFile { path: "stats.py", before: before.into(), after }];
            assert_eq!(objection(test, complaint, &files).is_none(), is_a_proof, "{test}");
        }
    }

    #[test]
    fn only_a_name_that_the_test_itself_uses_is_missing() {
        let test = "assert stats.mean([]).real == 0";
        for (complaint, missing) in [
            ("AttributeError: module 'stats' has no attribute 'mean'", Some("mean")),
            ("AttributeError: 'list' object has no attribute 'size'", None),
            ("AttributeError: 'NoneType' object has no attribute 'real'", None),
            ("KeyError: 'mean'", None),
        ] {
            assert_eq!(missing_name(test, complaint).as_deref(), missing, "{complaint}");
        }
    }
}
