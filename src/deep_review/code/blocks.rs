//! Finding the definition around a line by its indentation, which works in any language.

use std::ops::RangeInclusive;

use crate::text::{self, WordList, code, sections};

/// The most lines in a definition that is shown for the sake of one of them.
pub const MAX_DEFINITION_LINES: usize = 200;

/// Words that begin or qualify a definition, and so are not its name.
const KEYWORDS: WordList = WordList(
    "function func class struct enum union interface trait module namespace static const public private \
    protected internal void return while switch else unless until case when catch",
);

/// Words that the name of a definition follows.
pub const DECLARING_WORDS: WordList =
    WordList("def fn func fun function class struct enum interface trait impl mod module const");

const MAX_SIGNATURE_LINES: usize = 20;
const MIN_NAME_CHARS: usize = 4;
const QUOTES: [char; 3] = ['\'', '"', '`'];

/// The lines of a file, in which to look for definitions. Lines are counted from 1.
pub struct SourceLines<'a>(Vec<&'a str>);

impl<'a> SourceLines<'a> {
    pub fn of(source: &'a str) -> Self {
        Self(source.lines().collect())
    }

    /// The outermost block that holds `line` and is not too long, with the comments above it.
    pub fn definition_around(&self, line: u32) -> Option<RangeInclusive<u32>> {
        let (heading, end) = self.outermost_block(line)?;
        let is_a_preamble = |row: &usize| {
            let text = self.0[*row].trim_start();
            code::comment_text(text).is_some() || text.starts_with(['@', '#', '*'])
        };
        let start = (0..heading)
            .rev()
            .take(MAX_DEFINITION_LINES)
            .take_while(is_a_preamble)
            .last()
            .unwrap_or(heading);
        Some(start as u32 + 1..=end as u32 + 1)
    }

    /// The name of the definition that holds `line`.
    pub fn name_around(&self, line: u32) -> Option<&'a str> {
        defined_name(self.0[self.outermost_block(line)?.0])
    }

    /// A digest of the name of each function, class or the like that holds `line`, the innermost first.
    pub fn enclosure_of(&self, line: u32) -> Vec<String> {
        self.named_headings_around(line)
            .into_iter()
            .map(|(_, name)| text::digest(name, 8))
            .collect()
    }

    /// Whether the function that `enclosure` names uses the name that has the digest `name`.
    pub fn uses_within(&self, enclosure: &[String], name: &str) -> bool {
        self.0.iter().zip(1..).any(|(text, line)| {
            code::names(text).any(|used| text::digest(used, 8) == name)
                && self.enclosure_of(line).ends_with(enclosure)
        })
    }

    /// A digest of the label of each branch, record or table that holds `line` in the file at `path`. What
    /// [has a name](Self::enclosure_of) is left out, since it stays the same when its heading is edited.
    pub fn sections_of(&self, path: &str, line: u32) -> Vec<String> {
        let named = self.named_headings_around(line);
        let around = sections::around(path, &self.0, (line as usize).saturating_sub(1));
        let unnamed =
            around.iter().filter(|section| named.iter().all(|(row, _)| *row != section.label));
        // In markdown, what begins with `#` is no comment.
        let label = |row: usize| code::unformatted(path, self.0[row].trim_start_matches('#'));
        unnamed.map(|section| text::digest(label(section.label), 8)).collect()
    }

    /// A digest of the whole heading of the innermost function that holds `line`, which tells it from
    /// an overload of the same name.
    pub fn signature_around(&self, line: u32) -> Option<String> {
        self.named_headings_around(line).first().map(|(row, _)| self.signature_at(*row))
    }

    /// Whether a function with this signature is defined directly in the blocks that `outer` names.
    pub fn defines(&self, signature: &str, outer: &[String]) -> bool {
        (0..self.0.len()).any(|row| {
            self.0[row].contains('(')
                && self.signature_at(row) == signature
                && self.enclosure_of(row as u32 + 1) == outer
        })
    }

    fn signature_at(&self, heading: usize) -> String {
        let mut signature = String::new();
        for text in self.0[heading..].iter().take(MAX_SIGNATURE_LINES) {
            signature.extend(text.split_whitespace());
            if signature.matches('(').count() <= signature.matches(')').count() {
                break;
            }
        }
        text::digest(signature, 8)
    }

    /// The row and the name of each named block that holds `line`, the innermost first.
    fn named_headings_around(&self, line: u32) -> Vec<(usize, String)> {
        let Some(at) = (line as usize).checked_sub(1).filter(|at| *at < self.0.len()) else {
            return Vec::new();
        };
        let mut shallowest = indent_of(self.0[at]);
        let mut enclosure = Vec::new();
        for row in (0..at).rev() {
            let text = self.0[row];
            if shallowest == 0 {
                break;
            }
            if is_no_heading(text)
                || indent_of(text) >= shallowest
                || !may_open_a_block(text.trim())
            {
                continue;
            }
            shallowest = indent_of(text);
            let next = if row + 1 < at { self.0[row + 1] } else { "" };
            enclosure.extend(block_name(text.trim(), next.trim()).map(|name| (row, name)));
        }
        enclosure
    }

    /// The first and the last row of the block, counted from 0.
    fn outermost_block(&self, line: u32) -> Option<(usize, usize)> {
        let at = (line as usize).checked_sub(1).filter(|at| *at < self.0.len())?;
        let mut block = None;
        let mut shallowest = usize::MAX;
        for row in (0..=at).rev().take(MAX_DEFINITION_LINES) {
            let text = self.0[row];
            if is_no_heading(text) || indent_of(text) >= shallowest {
                continue;
            }
            shallowest = indent_of(text);
            let Some(end) = self.end_of_block(row) else { break };
            if end >= at && end > row {
                block = Some((row, end));
            }
        }
        block
    }

    /// The last row of the block that `heading` opens. `None` if that is too long.
    fn end_of_block(&self, heading: usize) -> Option<usize> {
        let indent = indent_of(self.0[heading]);
        let mut end = heading;
        for (row, text) in self.0.iter().enumerate().skip(heading + 1) {
            if row - heading >= MAX_DEFINITION_LINES {
                return None;
            } else if is_neutral(text) {
                continue;
            } else if indent_of(text) > indent
                || indent_of(text) == indent && continues_a_block(text)
            {
                end = row;
            } else {
                return Some(if indent_of(text) == indent && closes_a_block(text) {
                    row
                } else {
                    end
                });
            }
        }
        Some(end)
    }
}

fn is_no_heading(text: &str) -> bool {
    is_neutral(text) || continues_a_block(text) || closes_a_block(text)
}

/// False for a line that is only less indented, as one inside a long string can be.
fn may_open_a_block(line: &str) -> bool {
    line.ends_with([':', '{', '(', ')', '[', ',', '|', '>']) && !line.starts_with(QUOTES)
        || line.starts_with(QUOTES) && line.ends_with([':', '{'])
        || line.ends_with(" do")
        || line.starts_with(['(', '-'])
        || code::opens_control_flow(line)
        || line.split(' ').any(|word| DECLARING_WORDS.has(word))
}

/// What names the block that `heading` opens, whatever its modifiers and parameters. A route or a test is
/// named by its string, which may be on the `next` line. `None` for a branch, a list's item, a callback or
/// the start of a long expression.
fn block_name(heading: &str, next: &str) -> Option<String> {
    if heading.starts_with('(') {
        return defined_name(heading).filter(|_| heading.contains("def")).map(Into::into);
    }
    if heading.starts_with("- ") || code::opens_control_flow(heading) {
        return None;
    }
    let (start, inside) = heading.split_once('(').unwrap_or((heading, ""));
    if start == "func " {
        let receiver_and_method: Vec<&str> = code::names(inside).skip(1).take(2).collect();
        return Some(receiver_and_method.join(" "));
    }
    let mut words = code::names(start).skip_while(|word| !DECLARING_WORDS.has(word));
    match words.next() {
        Some("impl") => return words.filter(|word| word.len() > 1).last().map(Into::into),
        Some(_) => return words.find(|word| !DECLARING_WORDS.has(word)).map(Into::into),
        None => {}
    }
    let name = code::names(start).last()?;
    let argument = if heading.ends_with('(') { next } else { inside };
    if let Some(string) = argument.strip_prefix(QUOTES).and_then(|rest| rest.split(QUOTES).next()) {
        return Some(format!("{name} {string}"));
    }
    let is_an_expression = start.contains(['.', '=']) || heading.ends_with('[');
    (!is_an_expression).then(|| name.into())
}

/// The name that the first line of a definition gives it, if it is one that is worth a search.
pub fn defined_name(heading: &str) -> Option<&str> {
    let heading = heading.trim();
    let name = match heading.strip_prefix('(') {
        Some(lisp_form) => lisp_form.split_whitespace().nth(1)?,
        None => {
            let start = heading.split(['(', '{', '=', '<']).next()?;
            let start = start.split(": ").next()?.split(" extends ").next()?;
            code::names(start).filter(|name| *name != "do").last()?
        }
    };
    let is_a_name =
        name.len() >= MIN_NAME_CHARS && name.starts_with(code::is_in_a_name) && !KEYWORDS.has(name);
    is_a_name.then_some(name)
}

/// Whether the line says nothing of where a block begins or ends.
fn is_neutral(text: &str) -> bool {
    text.trim().is_empty() || code::comment_text(text).is_some() || text.starts_with('#')
}

/// Whether the line belongs to the block above though it is not indented: the end of a long
/// signature, a brace on a line of its own, or `} else {`.
fn continues_a_block(text: &str) -> bool {
    let text = text.trim();
    text.starts_with([')', '{']) || text == "where" || text.starts_with('}') && text.ends_with('{')
}

fn closes_a_block(text: &str) -> bool {
    let text = text.trim();
    text.starts_with(['}', ']']) || text.starts_with("</") || WordList("end fi done esac").has(text)
}

fn indent_of(text: &str) -> usize {
    text.len() - text.trim_start().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_is_found_whole_in_any_style() {
        for (source, line, lines, name) in [
            (
                "a = 1\n\n@cached\ndef total(x):\n    if x:\n        go()\n\n    stop()\nb = 2\n",
                6,
                3..=8,
                "total",
            ),
            ("// Why.\nint total(\n  int a\n)\n{\n  go();\n}\nint b;\n", 6, 1..=7, "total"),
            ("(defun cart-total (a)\n  (go a))\n\n(defvar b)\n", 2, 1..=2, "cart-total"),
            ("x\ndefmodule Cart do\n  def a, do: 1\nend\n", 3, 2..=4, "Cart"),
        ] {
            let source = SourceLines::of(source);
            assert_eq!(source.definition_around(line), Some(lines));
            assert_eq!(source.name_around(line), Some(name));
        }
    }

    #[test]
    fn a_function_is_known_through_edits_of_its_heading_and_told_from_its_like() {
        let enclosure = |heading: &str| {
            let source = format!("{heading}\n        work()\n");
            SourceLines::of(&source).enclosure_of(source.lines().count() as u32)
        };
        for [heading, edited, another] in [
            ["def run():", "async def run(db):\n    sql = '''\nSELECT 1\n'''", "def walk():"],
            ["class Dao {", "public class Dao implements Closeable {", "class Api {"],
            ["impl Store {", "impl<'a> Store<'a> {", "impl Cache {"],
            [
                "func (s Server) Get() {",
                "func (s *Server) Get(id int) {",
                "func (s Server) Put() {",
            ],
            ["app.get('/a', () => {", "app.get(\n  \"/a\",\n  () => {", "app.get('/b', () => {"],
            [
                "const avg = () => {",
                "const avg = async (x) => {\n  x.map((y) => {",
                "const run = () => {",
            ],
            ["(defun mean (x)", "(defun mean (x y)\n  (when y", "(defun total (x)"],
        ] {
            assert_eq!(enclosure(heading), enclosure(edited), "{edited}");
            assert_ne!(enclosure(heading), enclosure(another), "{another}");
        }
    }

    #[test]
    fn of_a_class_that_is_too_long_the_method_is_taken() {
        let methods = "    def total(self):\n        go()\n".repeat(MAX_DEFINITION_LINES);
        let source = format!("class Cart:\n{methods}");
        assert_eq!(SourceLines::of(&source).definition_around(5), Some(4..=5));
        assert_eq!(SourceLines::of("a = 1\nb = 2\n").definition_around(2), None);
    }
}
