//! What can be told of a line of code without knowing its language.

/// What begins a comment that takes a whole line.
const LINE_MARKS: [&str; 7] = ["#", "//", "/*", "* ", "-- ", "<!--", ";;"];

/// What begins a comment after code.
const TRAILING_MARKS: [&str; 5] = [" #", "//", "/*", " -- ", "<!--"];

/// What begins like a comment and is code.
const DIRECTIVES: [&str; 6] = ["#[", "#![", "#if", "#else", "#define", "#include"];

/// The line without its comment. A mark between quotes begins none.
pub fn without_comment(line: &str) -> &str {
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
            // A lone one is a lifetime or an apostrophe.
            None if "\"'`".contains(c) && line[at + 1..].contains(c) => open_quote = Some(c),
            None if TRAILING_MARKS.iter().any(|mark| line[at..].starts_with(mark)) => {
                return &line[..at];
            }
            None => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    line
}

/// What a line says after its mark, if all of it is a comment.
pub fn comment_text(line: &str) -> Option<&str> {
    let line = line.trim();
    if DIRECTIVES.iter().any(|directive| line.starts_with(directive)) {
        return None;
    }
    LINE_MARKS.iter().find_map(|mark| line.strip_prefix(mark))
}

/// Its identifiers and keywords.
pub fn names(code: &str) -> impl Iterator<Item = &str> {
    let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(|c: char| !c.is_numeric()))
}

#[cfg(test)]
mod tests {
    use super::*;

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
