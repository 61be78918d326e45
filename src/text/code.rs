//! What can be told of a line of code without knowing its language.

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
/// space, separators and the brackets that come with wrapping, and with one kind of quote.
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
    let opens_a_wrapped_value = code.ends_with("= (") || code.ends_with("return (");
    let code = &code[..code.len() - usize::from(opens_a_wrapped_value)];
    let kept = code.chars().filter(|c| !c.is_whitespace() && !",;)".contains(*c));
    kept.map(|c| if c == '\'' { '"' } else { c }).collect()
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
    let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(|c: char| !c.is_numeric()))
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
