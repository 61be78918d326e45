//! Other people's text inside a markdown report.

use super::{one_line, printable};

/// The text as one line that markdown shows literally: no link, image, tag, emphasis or heading.
pub fn literal(text: &str) -> String {
    let line: Vec<char> = one_line(text).chars().collect();
    let is_word =
        |at: Option<usize>| at.and_then(|at| line.get(at)).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::with_capacity(line.len());
    for (at, &c) in line.iter().enumerate() {
        let acts = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '~' | '|' => true,
            '_' => !(is_word(at.checked_sub(1)) && is_word(Some(at + 1))),
            '&' => line.get(at + 1).is_some_and(|next| *next != ' '),
            '#' | '>' | '-' | '+' | '=' => at == 0,
            '.' | ')' => at > 0 && line[..at].iter().all(char::is_ascii_digit),
            _ => false,
        };
        if acts {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// The text as a code span that it cannot close.
pub fn code(text: &str) -> String {
    let line = one_line(text);
    let longest_run = longest_backtick_run(&line);
    let fence = "`".repeat(longest_run + 1);
    let pad = if longest_run > 0 || line.is_empty() { " " } else { "" };
    format!("{fence}{pad}{line}{pad}{fence}")
}

/// Lines of a diff as a code block that they cannot close.
pub fn diff_block(lines: &str) -> Vec<String> {
    let fence = "`".repeat(longest_backtick_run(lines).max(2) + 1);
    let lines = printable(lines);
    [format!("{fence}diff")]
        .into_iter()
        .chain(lines.lines().map(Into::into))
        .chain([fence])
        .collect()
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_and_ordinary_text_is_not() {
        assert_eq!(literal("# ![x](u) <b>\n**a** _b_"), r"\# !\[x\](u) \<b> \*\*a\*\* \_b\_");
        assert_eq!(literal("1. snake_case & v1.2, \x1b[0m"), r"1\. snake_case & v1.2, \\u{1b}\[0m");
    }

    #[test]
    fn a_code_span_outlasts_its_backticks() {
        assert_eq!(code("a.py"), "`a.py`");
        assert_eq!(code("a``\nb"), "``` a`` b ```");
    }
}
