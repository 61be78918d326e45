//! Escaping other people's text for use inside an org line.

use super::one_line;

/// The zero-width space, which is org's own way to escape: it breaks up markup.
const BREAK: char = '\u{200b}';

/// Words that org or Emacs acts on at the start of a headline.
const KEYWORDS: [&str; 3] = ["COMMENT", "TODO", "DONE"];

/// The text as one line in which org finds no priority, link, tag, date, macro, code or emphasis.
pub fn literal(text: &str) -> String {
    let line = one_line(text);
    let mut escaped = String::with_capacity(line.len());
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        let starts_word = escaped.chars().next_back().is_none_or(|last| !last.is_alphanumeric());
        let touches_next = chars.peek().is_some_and(|next| *next != ' ');
        if c == ':'
            && (touches_next || ends_with_word(&escaped, &["variables", "scheduled", "deadline"]))
            || c == '_' && ends_with_word(&escaped, &["src", "call"])
        {
            escaped.push(BREAK);
        }
        escaped.push(c);
        let opens_markup = match c {
            '[' | '<' | '{' | '%' | '\\' => touches_next,
            '*' | '/' | '_' | '=' | '~' | '+' | '@' | '$' => starts_word && touches_next,
            ':' => chars.peek().is_none(),
            _ => false,
        };
        if opens_markup
            || KEYWORDS.iter().any(|word| word.starts_with(&escaped) && line.starts_with(word))
        {
            escaped.push(BREAK);
        }
    }
    escaped
}

fn ends_with_word(text: &str, words: &[&str]) -> bool {
    let last = text.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    words.iter().any(|word| word.eq_ignore_ascii_case(last))
}

/// The text as the path of a link in brackets, which it cannot close.
pub fn link_path(text: &str) -> String {
    let mut escaped = String::new();
    let mut backslashes = 0;
    for c in text.chars() {
        // Org reads backslashes as escapes only before a bracket and at the end.
        if matches!(c, '[' | ']') {
            escaped += &"\\".repeat(backslashes + 1);
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
        escaped.push(if c.is_control() { '?' } else { c });
    }
    escaped + &"\\".repeat(backslashes)
}

/// The name with everything that a tag cannot hold turned into `_`.
pub fn tag(name: &str) -> String {
    name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_broken_up() {
        for (title, expected) in [
            ("Fix: the 50% case in a/b_c.py", "Fix: the 50% case in a/b_c.py"),
            ("COMMENT [#A] [[x]] :hard:", "C|OMMENT [|#A] [|[|x]] |:hard:|"),
            ("*a*\n** b <%%(x)>", "*|a* *|* b <|%|%|(x)>"),
            ("shell:ls src_sh{x} Local Variables: y", "shell|:ls src|_sh{|x} Local Variables|: y"),
        ] {
            assert_eq!(literal(title).replace(BREAK, "|"), expected);
        }
    }
}
