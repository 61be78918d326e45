//! Escaping other people's text for use inside a markdown report.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;

use super::{one_line, printable};

/// The text as one line that markdown shows literally: no link, image, tag, emphasis or heading.
pub fn literal(text: &str) -> String {
    escape(&one_line(text))
}

fn escape(line: &str) -> String {
    let line: Vec<char> = line.chars().collect();
    let is_word =
        |at: Option<usize>| at.and_then(|at| line.get(at)).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::with_capacity(line.len());
    for (at, &c) in line.iter().enumerate() {
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '~' | '|' => true,
            '_' => !(is_word(at.checked_sub(1)) && is_word(Some(at + 1))),
            '&' => line.get(at + 1).is_some_and(|next| *next != ' '),
            '#' | '>' | '-' | '+' | '=' => at == 0,
            '.' | ')' => at > 0 && line[..at].iter().all(char::is_ascii_digit),
            _ => false,
        };
        if is_markup {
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

/// Lines as a code block that they cannot close. `info` is its language, or `suggestion`.
pub fn block(info: &'static str, lines: &str) -> Vec<String> {
    let fence = "`".repeat(longest_backtick_run(lines).max(2) + 1);
    let lines = printable(&lines.replace("\r\n", "\n"));
    [format!("{fence}{info}")]
        .into_iter()
        .chain(lines.lines().map(Into::into))
        .chain([fence])
        .collect()
}

/// The text as one line, escaped as by [`literal`], except that a code span stays code, and
/// emphasis loses its marks.
pub(crate) fn inline(text: &str) -> String {
    // The word in front keeps the line from being read as a heading, a list or a block of code.
    const LEAD: &str = "x ";
    let line = format!("{LEAD}{}", one_line(text));
    let mut shown = String::new();
    let mut plain = String::new();
    let mut done = LEAD.len();
    for (event, range) in Parser::new(&line).into_offset_iter() {
        let mark = match &event {
            Event::Code(_) => range,
            Event::Start(Tag::Strong) if is_meant_as_emphasis(&line, &range) => {
                range.start..range.start + 2
            }
            Event::End(TagEnd::Strong) if is_meant_as_emphasis(&line, &range) => {
                range.end - 2..range.end
            }
            Event::Start(Tag::Emphasis) if is_meant_as_emphasis(&line, &range) => {
                range.start..range.start + 1
            }
            Event::End(TagEnd::Emphasis) if is_meant_as_emphasis(&line, &range) => {
                range.end - 1..range.end
            }
            _ => continue,
        };
        plain += line.get(done..mark.start).unwrap_or_default();
        done = mark.end;
        if let Event::Code(span) = event {
            shown += &escape(&std::mem::take(&mut plain));
            // Two spans side by side would run into one.
            if shown.ends_with('`') {
                shown.push(' ');
            }
            shown += &code(&span);
        }
    }
    shown + &escape(&(plain + &line[done..]))
}

/// Whether the writer meant this range as emphasis. False for `__init__` and `x**2 + y**2`, which
/// markdown also reads as emphasis.
fn is_meant_as_emphasis(line: &str, range: &Range<usize>) -> bool {
    let is_edge = |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || "*(),.:;!?".contains(c));
    !line[range.clone()].starts_with("__")
        && is_edge(line[..range.start].chars().next_back())
        && is_edge(line[range.end..].chars().next())
}

/// A model's text as rows: each paragraph, heading or list item through [`inline`], and its code
/// blocks as plain ones.
pub(crate) fn prose(text: &str) -> Vec<String> {
    let mut rows = Vec::new();
    let mut done = 0;
    let mut events = Parser::new(text).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) = event else { continue };
        let mut code = String::new();
        while let Some((Event::Text(lines), _)) = events.next() {
            code += &lines;
        }
        rows.extend(paragraphs(&text[done..range.start]));
        rows.extend(block("", code.strip_suffix('\n').unwrap_or(&code)));
        done = range.end;
    }
    rows.extend(paragraphs(&text[done..]));
    rows
}

/// The rows of text that has no fenced code.
fn paragraphs(text: &str) -> Vec<String> {
    let mut rows = Vec::new();
    let mut paragraph = String::new();
    for line in text.lines() {
        let start = line.trim_start();
        let (marker, rest) = start.split_once(' ').unwrap_or_default();
        let is_heading = !marker.is_empty() && marker.chars().all(|c| c == '#');
        let is_bullet = matches!(marker, "-" | "*" | "+");
        let is_numbered =
            marker.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u8>().is_ok());
        let is_table_row = start.starts_with('|') && start.trim_end().ends_with('|');
        let ends_paragraph =
            start.is_empty() || is_heading || is_bullet || is_numbered || is_table_row;
        if ends_paragraph && !paragraph.is_empty() {
            rows.push(inline(&std::mem::take(&mut paragraph)));
        }
        if is_heading {
            rows.push(inline(rest));
        } else if is_table_row {
            let cells: Vec<&str> =
                start.trim_end().trim_matches('|').split(" | ").map(str::trim).collect();
            let is_rule = start.chars().all(|c| "|-: ".contains(c));
            if !is_rule {
                rows.push(inline(&cells.join(" · ")));
            }
        } else if is_bullet {
            paragraph = format!("• {rest} ");
        } else if !start.is_empty() {
            paragraph += &format!("{start} ");
        }
    }
    if !paragraph.is_empty() {
        rows.push(inline(&paragraph));
    }
    rows
}

/// The start of a comment as a reader sees it, on one line with no markup but its code spans.
pub(crate) fn excerpt(comment: &str, chars: usize) -> String {
    let mut words = String::new();
    let mut html = String::new();
    for event in Parser::new(comment) {
        match event {
            Event::Text(text) => words += &text,
            Event::Code(span) => words += &code(&span),
            Event::InlineHtml(tag) => words += &without_tags(&tag),
            Event::Html(line) => html += &line,
            Event::End(TagEnd::HtmlBlock) => words += &without_tags(&std::mem::take(&mut html)),
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Link { .. } | Tag::Image { .. })
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image) => {}
            _ => words.push(' '),
        }
    }
    super::excerpt(&words, chars)
}

/// Takes out comments and the tags that GitHub draws. What only looks like a tag, as in `Vec<T>`, stays.
fn without_tags(html: &str) -> String {
    static TAG: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let names = "a|b|blockquote|br|code|del|details|div|em|h[1-6]|hr|i|img|kbd|li|ol|p|picture|pre|\
            source|span|strong|sub|summary|sup|table|tbody|td|th|thead|tr|ul";
        Regex::new(&format!(r"(?s)<!--.*?-->|</?(?:{names})(?:[\s/][^>]*)?>")).ok()
    });
    TAG.as_ref().map_or(html.into(), |tag| tag.replace_all(html, " ").into())
}

/// Breaks up each `@` mention in our own markdown, so that GitHub notifies nobody. Code is left as
/// it is, since GitHub finds no mention there.
pub(crate) fn without_mentions(markdown: &str) -> String {
    let mut escaped = String::new();
    let mut done = 0;
    let mut is_code = false;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(_) if !is_code => {
                escaped += markdown.get(done..range.start).unwrap_or_default();
                escaped += &markdown[range.clone()].replace('@', "@\u{200b}");
                done = range.end;
            }
            _ => {}
        }
    }
    escaped + &markdown[done..]
}

/// The lines that the writer of a comment says in their own voice: no quotation, code block or
/// HTML. Code spans keep their backticks.
pub(crate) fn own_words(markdown: &str) -> String {
    let mut words = String::new();
    let mut depth = 0_usize;
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_)) => depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => {
                depth = depth.saturating_sub(1)
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                let html = html.to_lowercase();
                let count = |tags: [&str; 3]| {
                    tags.iter().map(|tag| html.matches(tag).count()).sum::<usize>()
                };
                depth += count(["<blockquote", "<pre", "<code"]);
                depth = depth.saturating_sub(count(["</blockquote", "</pre", "</code"]));
            }
            _ if depth > 0 => {}
            Event::Text(text) => words += &text,
            Event::Code(code) => words += &format!("`{code}`"),
            Event::SoftBreak
            | Event::HardBreak
            | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::Heading(_)) => words.push('\n'),
            _ => {}
        }
    }
    words
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn prose_keeps_its_code_and_nothing_else() {
        let text = "Ask @ann about\n`@wraps` <b>.\n\n```suggestion\n@x\n```\n- ![a](u)";
        let expected = "Ask @\u{200b}ann about `@wraps` \\<b>.\n```\n@x\n```\n• !\\[a\\](u)";
        assert_eq!(without_mentions(&prose(text).join("\n")), expected);
    }

    #[test]
    fn emphasis_and_tables_lose_their_marks_and_a_dunder_name_does_not() {
        let text = "It _is_ __init__\n| a | b |\n|---|---|\n| 1 | 2 |";
        assert_eq!(prose(text), [r"It is \_\_init\_\_", "a · b", "1 · 2"]);
    }

    #[test]
    fn quotations_and_code_blocks_are_not_own_words() {
        let text = "> a\nlazy\n\n    b\n\n~~~\nc\n~~~\n<!-- d -->\n\n<blockquote>\n\ne\n\n</blockquote>\n\nmine `too`";
        assert_eq!(own_words(text), "mine `too`\n");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn prose_can_only_be_text_and_plain_code(text in "(`|```|~~~|suggestion|\n|\r| |    |<!--|<img>|!\\[a\\]\\(u\\)|@a|&#64;a|\\\\|# |> |x){0,14}") {
            let shown = without_mentions(&format!("{}\n\nend", prose(&text).join("\n")));
            let mut is_code = false;
            for event in Parser::new(&shown) {
                match event {
                    Event::Start(Tag::CodeBlock(kind)) => {
                        prop_assert_eq!(kind, pulldown_cmark::CodeBlockKind::Fenced("".into()));
                        is_code = true;
                    }
                    Event::End(_) => is_code = false,
                    Event::Text(text) => prop_assert!(is_code || !text.contains("@a") && !text.ends_with('@')),
                    Event::Start(Tag::Paragraph) | Event::Code(_) | Event::SoftBreak => {}
                    other => prop_assert!(false, "{other:?} in {shown:?}"),
                }
            }
            prop_assert!(own_words(&shown).ends_with("end\n"));
        }
    }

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
