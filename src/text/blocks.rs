//! Every run of lines that can be moved, copied or deleted as one, in any language: a line, a clause,
//! a statement, the same with the comments above it, and a titled section. Rows are counted from 0.

use std::cmp::Reverse;
use std::ops::Range;

use super::sections::{self, Section, indentation};
use super::{WordList, code};

/// The words that begin a further clause of the statement above.
const CLAUSE_WORDS: WordList = WordList("else elif elsif except catch finally rescue ensure");

/// The words that end the statement above.
const CLOSING_WORDS: WordList = WordList("end fi done esac");

/// The most blank lines and comments in a row that a block goes on after.
const MAX_ASIDE_LINES: usize = 50;

/// How far the other one of a pair of brackets is looked for.
const MAX_ROWS_TO_A_BRACKET: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub struct Block {
    pub rows: Range<usize>,
    /// Its first row below the comments and attributes.
    pub heading: usize,
    pub extent: Extent,
}

/// How much of a statement a block is.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Extent {
    FirstLine,
    FirstClause,
    Whole,
}

/// The blocks of the file at `path` from the top, each before those inside it.
pub fn all(path: &str, lines: &[&str]) -> Vec<Block> {
    in_order([titled_sections(path, lines), statements(lines)].concat())
}

/// The same without the titled sections.
pub fn statements(lines: &[&str]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for row in (0..lines.len()).filter(|row| depth_of(lines[*row]).is_some()) {
        let block = |(rows, extent)| Block { rows, heading: row, extent };
        blocks.extend(headed_by(lines, row).into_iter().map(block));
    }
    in_order(blocks)
}

fn in_order(mut blocks: Vec<Block>) -> Vec<Block> {
    blocks.sort_by_key(|block| (block.rows.start, Reverse(block.rows.end)));
    blocks.dedup_by(|later, earlier| later.rows == earlier.rows);
    blocks
}

fn titled_sections(path: &str, lines: &[&str]) -> Vec<Block> {
    let mut sections = Vec::new();
    for Section { label, rows } in sections::titled(path, lines) {
        let last = rows.clone().rfind(|row| depth_of(lines[*row]).is_some()).unwrap_or(label);
        sections.push(Block { rows: rows.start..last + 1, heading: label, extent: Extent::Whole });
    }
    sections
}

/// The blocks whose heading is at `row`, the largest first.
fn headed_by(lines: &[&str], row: usize) -> Vec<(Range<usize>, Extent)> {
    let line = row..row + 1;
    if closes_a_statement(lines, row) || is_a_preamble(lines[row]) || lines[row].starts_with('#') {
        return vec![(line, Extent::Whole)];
    }
    let clause = row..end_of_clause(lines, row);
    if begins_a_further_clause(lines[row]) {
        return vec![(clause, Extent::Whole), (line, Extent::FirstLine)];
    }
    let depth = depth_of(lines[row]);
    let mut end = clause.end;
    while let Some(next) = next_with_text(lines, end)
        && depth_of(lines[next]) == depth
        && begins_a_further_clause(lines[next])
    {
        end = end_of_clause(lines, next);
    }
    vec![
        (start_of_preamble(lines, row)..end, Extent::Whole),
        (row..end, Extent::Whole),
        (clause, Extent::FirstClause),
        (line, Extent::FirstLine),
    ]
}

/// The first row of the comments, decorators and attributes right above `heading`, or else `heading`.
pub fn start_of_preamble(lines: &[&str], heading: usize) -> usize {
    let depth = lines.get(heading).and_then(|line| depth_of(line));
    let mut start = heading;
    while let Some(above) = start.checked_sub(1).filter(|above| depth_of(lines[*above]) >= depth) {
        // A formatter may have wrapped a decorator, whose last line then only closes it.
        let is_wrapped = lines[above].trim_start().starts_with([')', '}']);
        let mut rows_above = (0..above).rev().take(MAX_ROWS_TO_A_BRACKET);
        let opening = if is_wrapped {
            let opening =
                rows_above.find(|row| depth_of(lines[*row]).is_some_and(|it| Some(it) <= depth));
            opening.filter(|row| {
                ["@", "#["].iter().any(|mark| lines[*row].trim_start().starts_with(mark))
            })
        } else {
            Some(above)
        };
        match opening.filter(|opening| is_a_preamble(lines[*opening])) {
            Some(opening) => start = opening,
            None => break,
        }
    }
    start
}

/// The row after the last one that is indented below `heading`, or that closes it.
fn end_of_clause(lines: &[&str], heading: usize) -> usize {
    let depth = depth_of(lines[heading]);
    let mut end = heading + 1;
    // A comment or a directive such as `#ifdef` may stand at the margin in the midst of a block.
    let can_end_it = |row: &usize| {
        let line = lines[*row];
        let is_an_aside = line.trim_start().starts_with('#') || code::comment_text(line).is_some();
        depth_of(line) > depth || depth_of(line).is_some() && !is_an_aside
    };
    while let Some(next) = (end..lines.len()).take(MAX_ASIDE_LINES).find(can_end_it) {
        let closes_it = depth_of(lines[next]) == depth && closes_a_statement(lines, next);
        if depth_of(lines[next]) > depth || closes_it {
            end = next + 1;
        } else if let Some(closing) = row_of_the_missing_brace(lines, heading..end, next) {
            end = closing + 1;
        } else {
            break;
        }
    }
    end
}

/// The row that closes the brace which `clause` has left open, if `next` is no further clause. A
/// label, or a line of a long string, may stand at the margin before that.
fn row_of_the_missing_brace(lines: &[&str], clause: Range<usize>, next: usize) -> Option<usize> {
    let depth = depth_of(lines[clause.start]);
    let last_at_its_depth =
        clause.rev().find(|row| depth_of(lines[*row]) == depth && !lines[*row].starts_with('#'))?;
    if !lines[last_at_its_depth].trim_end().ends_with('{') || begins_a_further_clause(lines[next]) {
        return None;
    }
    let mut rows = (next..lines.len())
        .take(MAX_ROWS_TO_A_BRACKET)
        .filter(|row| depth_of(lines[*row]) == depth);
    let first_with_a_brace = rows.find(|row| lines[*row].contains(['{', '}']))?;
    ["}", "};"].contains(&lines[first_with_a_brace].trim()).then_some(first_with_a_brace)
}

fn next_with_text(lines: &[&str], first: usize) -> Option<usize> {
    (first..lines.len()).find(|row| depth_of(lines[*row]).is_some())
}

/// Whether a line only closes, or goes on with, the statement that began as far indented above it.
fn closes_a_statement(lines: &[&str], row: usize) -> bool {
    let line = lines[row].trim();
    if line == "{" {
        // Below a heading it is that heading's. Below a comma it begins the next record of a list.
        return row.checked_sub(1).is_some_and(|above| {
            depth_of(lines[above]) >= depth_of(lines[row])
                && !lines[above].trim_end().ends_with([',', ';', '}'])
        });
    }
    let is_a_closing_mark = line.starts_with([')', ']', '}', '>']) || line.starts_with("</");
    (is_a_closing_mark || line.starts_with("/>") || CLOSING_WORDS.has(line))
        && !begins_a_further_clause(line)
}

fn begins_a_further_clause(line: &str) -> bool {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '}');
    CLAUSE_WORDS.has(line.split(|c: char| !code::is_in_a_name(c)).next().unwrap_or_default())
}

/// Whether a line is a comment, a decorator or an attribute.
fn is_a_preamble(line: &str) -> bool {
    // At the margin, the brackets of a C# attribute are those of a table's title.
    let is_indented = line.starts_with(char::is_whitespace);
    let line = line.trim();
    let in_brackets = line.strip_prefix('[').filter(|rest| is_indented && rest.ends_with(']'));
    code::comment_text(line).is_some()
        || in_brackets.is_some_and(|name| name.starts_with(char::is_uppercase))
        || line.starts_with("#[")
        || line.starts_with("*/")
        || line == "*"
        || line.starts_with('@')
            && !line.ends_with(" {")
            && !line.split('(').next().is_some_and(|name| name.contains(" = "))
}

/// A line's indentation. YAML lets an item of a list stand right below its key, and it is still inside.
fn depth_of(line: &str) -> Option<usize> {
    indentation(line).map(|width| width + usize::from(line[width..].starts_with("- ")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_block_runs_from_its_heading_to_what_closes_it() {
        for (path, text, expected) in [
            ("a.py", "@login\ndef f(\n  a,\n):\n  x\n\n  y\n\nz", &[0..7, 1..7][..]),
            ("a.py", "try:\n  a\nexcept E:\n  b\nc", &[0..4, 0..2, 2..4]),
            ("a.js", "if (a) {\n  b\n} else {\n  c\n}\nd", &[0..5, 0..2, 2..5]),
            ("a.jsx", "<A\n  b\n/>\n<C\n  d\n>\n  e\n</C>", &[0..3, 3..8]),
            ("a.cs", "void F()\n{\n  a;\n}\nvoid G()\n{\n}", &[0..4, 4..7]),
            ("a.json", "[\n {\n  1\n },\n {\n  2\n }\n]", &[0..8, 1..4, 4..7]),
            ("a.yml", "steps:\n- a: 1\n  b: 2\n- c: 3\n  d: 4\ne: 5", &[0..5, 1..3, 3..5]),
            ("a.c", "f() {\n  a;\n#ifdef B\n  b;\n#endif\n}\ng() {\n}", &[0..6, 6..8]),
            ("a.ini", "[a]\nb = 1\n\n[c]\nd = 2", &[0..2, 3..5]),
        ] {
            let lines: Vec<&str> = text.lines().collect();
            let rows = all(path, &lines).into_iter().map(|block| block.rows);
            assert_eq!(rows.filter(|rows| rows.len() > 1).collect::<Vec<_>>(), expected, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_line_with_text_is_a_block_and_every_block_is_within_the_file(
            lines in prop::collection::vec(r" {0,3}(\{|\}|\} else \{|\[a\]|# b|- c:|@d|e|)", 0..12),
        ) {
            let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
            let blocks = all("a.toml", &lines);
            let single_lines = blocks.iter().filter(|block| block.rows.len() == 1).count();
            prop_assert_eq!(single_lines, lines.iter().filter(|line| !line.trim().is_empty()).count());
            for block in blocks {
                prop_assert!(block.rows.end <= lines.len() && block.rows.contains(&block.heading));
            }
        }
    }
}
