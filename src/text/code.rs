//! What can be told of a line of code without knowing its language.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::WordList;

/// Matches the brackets before an arrow function's only parameter, which formatters add and remove.
static LONE_ARROW_PARAMETER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\(+(\w+=>)").ok());

/// The marks that begin a comment that takes a whole line.
const LINE_MARKS: [&str; 7] = ["#", "//", "/*", "* ", "-- ", "<!--", ";;"];

/// The marks that begin a comment after code.
const TRAILING_MARKS: [&str; 7] = [" #", "\t#", "# ", "//", "/*", " -- ", "<!--"];

/// The prefixes that look like the start of a comment but are code.
const DIRECTIVES: [&str; 6] = ["#[", "#![", "#if", "#else", "#define", "#include"];

/// The line without its comment. A mark between quotes does not begin a comment.
pub fn without_comment(line: &str) -> &str {
    before_any_of(&TRAILING_MARKS, line)
}

/// A line of the file at `path` reduced to what no formatter can change: without comments, white
/// space, separators, braces and the brackets that come with wrapping, and with one kind of quote.
pub fn unformatted(path: &str, line: &str) -> String {
    let mut line = line.to_owned();
    while let Some(start) = line.find("/*")
        && let Some(length) = line[start + 2..].find("*/")
    {
        line.replace_range(start..start + length + 4, " ");
    }
    // In Python `//` divides.
    let marks: Vec<&str> =
        TRAILING_MARKS.into_iter().filter(|mark| *mark != "//" || !path.ends_with(".py")).collect();
    let code = before_any_of(&marks, &line).trim_end().trim_end_matches('\\');
    let code = match code.strip_suffix('(') {
        // After a space it only wraps a value. After a name it opens a call.
        Some(before) if before.ends_with(' ') => before,
        _ => code,
    };
    let mut kept: String =
        code.chars().filter(|c| !c.is_whitespace() && !",;){}".contains(*c)).collect();
    if let Some(pattern) = &*LONE_ARROW_PARAMETER {
        kept = pattern.replace_all(&kept, "$1").into_owned();
    }
    if path.ends_with(".sql") {
        kept.make_ascii_lowercase();
    }
    kept.replace('\'', "\"")
}

fn before_any_of<'a>(marks: &[&str], line: &'a str) -> &'a str {
    if comment_text(line).is_some() {
        return "";
    }
    let line = line.trim();
    let mut open_quote = None;
    let mut is_escaped = false;
    for (at, c) in line.char_indices() {
        match open_quote {
            Some(quote) if c == quote && !is_escaped => open_quote = None,
            Some(_) => {}
            // A lone quote is a lifetime or an apostrophe.
            None if "\"'`".contains(c) && line[at + 1..].contains(c) => open_quote = Some(c),
            None if marks.iter().any(|mark| line[at..].starts_with(mark)) => {
                return &line[..at];
            }
            None => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    line
}

/// The text after the comment mark, if the whole line is a comment.
pub fn comment_text(line: &str) -> Option<&str> {
    let line = line.trim();
    if DIRECTIVES.iter().any(|directive| line.starts_with(directive)) {
        return None;
    }
    LINE_MARKS.iter().find_map(|mark| line.strip_prefix(mark))
}

/// The identifiers and keywords in `code`.
pub fn names(code: &str) -> impl Iterator<Item = &str> {
    let words = code.split(|c: char| !is_in_a_name(c));
    words.filter(|word| word.starts_with(|c: char| !c.is_numeric()))
}

pub fn is_in_a_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether `word` is a keyword or a constant of a common language, in any case.
pub fn is_a_keyword(word: &str) -> bool {
    const WORDS: WordList = WordList(
        "if else elif for in of while try except catch finally return raise throw pass break continue \
        def fn func function class let const var pub public private static void async await new self \
        this true false null nil none not and or is as with case exception error err",
    );
    static KEYWORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| WORDS.words().collect());
    KEYWORDS.contains(word.to_ascii_lowercase().as_str())
}

/// Whether a trimmed line opens a branch, a loop or the like. Such a block has no name of its own,
/// and code is wrapped in one and taken out again freely.
pub fn opens_control_flow(line: &str) -> bool {
    const CONTROL_WORDS: WordList = WordList(
        "if elif elsif else unless for foreach while until loop do try \
        except catch finally begin rescue ensure with using switch match",
    );
    let first_word = line.split(|c: char| !is_in_a_name(c)).next();
    first_word.is_some_and(|word| CONTROL_WORDS.has(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_changes_no_code_and_a_fix_does() {
        let read =
            |path, text: &str| text.lines().map(|line| unformatted(path, line)).collect::<String>();
        for (path, before, after, is_same) in [
            ("a.js", "pay('a', b)", "pay(\n  \"a\",\n  b,\n);", true),
            ("a.js", "x = a / b", "/* why */ x = a /* mean */ / b", true),
            ("a.py", "x = a / b", "x = (\n    a / b\t# mean\n)", true),
            ("a.py", "x = a / b", "x = a / \\\n    b", true),
            ("a.js", "ok && <b/>", "ok && (\n  <b/>\n)", true),
            ("a.js", "all.map(x => a / x)", "all.map((x) => a / x)", true),
            ("a.c", "if (a) pay(b);", "if (a) {\n  pay(b);\n}", true),
            ("a.sql", "delete from a", "DELETE\nFROM a", true),
            ("a.py", "x = a // b", "x = a // max(b, 1)", false),
            ("a.py", "x = a + b / 2", "x = (a + b) / 2", false),
        ] {
            assert_eq!(read(path, before) == read(path, after), is_same, "{after}");
        }
    }

    #[test]
    fn a_comment_goes_and_code_stays() {
        for (line, expected) in [
            ("  a = b  # why\n", "a = b "),
            ("f(a); /* why */", "f(a); "),
            ("get(\"http://a/\\\" #b\") // why", "get(\"http://a/\\\" #b\") "),
            ("fn f(a: &'a T) {} // why", "fn f(a: &'a T) {} "),
            ("  # a = b", ""),
            ("#[cfg(test)]", "#[cfg(test)]"),
        ] {
            assert_eq!(without_comment(line), expected);
        }
    }
}
