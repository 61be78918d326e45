//! The parts of a text file that a line is in, in any language: indented blocks, records of data,
//! the tables of a config file and the sections of a document. Rows are counted from 0.

use std::collections::HashMap;
use std::ops::Range;

use super::code;

/// A part of a file, with the line that tells it from its siblings.
#[derive(Debug, Clone, PartialEq)]
pub struct Section {
    /// The row of its heading or, for a record that opens with a bare bracket, of its first field.
    pub label: usize,
    pub rows: Range<usize>,
}

/// The sections that `row` of the file at `path` is in, the outermost first.
pub fn around(path: &str, lines: &[&str], row: usize) -> Vec<Section> {
    let Some(line) = lines.get(row) else { return Vec::new() };
    let under_a_title = titled_section(path, lines, row);
    let top = under_a_title.as_ref().map_or(0, |section| section.rows.start);
    let mut sections = Vec::new();
    let mut depth = indentation(line).unwrap_or(0);
    for opening in (top..row).rev() {
        let text = lines[opening].trim();
        let may_open = !text.starts_with([')', ']']) && code::comment_text(text).is_none();
        let Some(outer) = indentation(lines[opening]).filter(|outer| may_open && *outer < depth)
        else {
            continue;
        };
        depth = outer;
        sections.extend(indented_section(lines, opening).filter(|section| section.label != row));
    }
    sections.extend(under_a_title);
    sections.reverse();
    sections
}

/// The sections of the file at `path` that a title begins, from the top.
pub fn titled(path: &str, lines: &[&str]) -> Vec<Section> {
    let titles: Vec<usize> = titles(path, lines).into_iter().map(|(row, _)| row).collect();
    let first_document = is_yaml(path).then_some(0).filter(|_| titles.first() > Some(&0));
    let starts: Vec<usize> = first_document.into_iter().chain(titles).collect();
    let ends = starts.iter().skip(1).copied().chain([lines.len()]);
    let section = |(start, end): (&usize, usize)| {
        let rows = *start..end;
        let label = if is_yaml(path) {
            name_of_yaml_object(lines, &rows)?
        } else {
            // All the tables of an array have one title.
            start + usize::from(lines[*start].starts_with("[[") && rows.len() > 1)
        };
        Some(Section { label, rows })
    };
    starts.iter().zip(ends).filter_map(section).collect()
}

/// What `rows` are a part of where no indentation shows it: the section that they are the title of, a
/// statement of SQL, a form of Lisp, or a paragraph of prose.
pub fn unindented_whole(path: &str, lines: &[&str], rows: Range<usize>) -> Range<usize> {
    if rows.is_empty() {
        return rows;
    }
    let titles = titles(path, lines);
    if let Some(own) = titles.iter().position(|(row, _)| *row == rows.start) {
        let next = titles[own + 1..].iter().find(|(_, level)| *level <= titles[own].1);
        let mut section = rows.start..next.map_or(lines.len(), |(row, _)| *row);
        let last = section.rfind(|row| indentation(lines[*row]).is_some());
        return rows.start..rows.end.max(last.map_or(0, |last| last + 1));
    }
    let is_sql = path.ends_with(".sql") && lines.iter().any(|line| line.contains(';'));
    let is_lisp = [".el", ".lisp", ".clj", ".scm"].iter().any(|ending| path.ends_with(ending));
    let goes_on_from_above = |row: &usize| {
        let last_with_text = lines[..*row].iter().rfind(|line| indentation(line).is_some());
        let Some(above) = last_with_text else { return false };
        if is_sql {
            return !code::without_comment(above).trim_end().ends_with(';');
        }
        if is_lisp {
            // A docstring goes on at the margin, where only a parenthesis begins another form.
            return !lines[*row].starts_with(['(', ';']) && !above.starts_with(';');
        }
        let [above, line] = [row - 1, *row].map(|row| lines[row].trim());
        let ends_a_paragraph =
            above.is_empty() || above.starts_with('#') || above.starts_with("```");
        let begins_one =
            line.is_empty() || line.starts_with(['#', '-', '*', '|']) || line.starts_with("```");
        is_markdown(path) && !ends_a_paragraph && !begins_one
    };
    let above = (1..=rows.start).rev().take_while(goes_on_from_above).count();
    let below = (rows.end..lines.len()).take_while(goes_on_from_above).count();
    let mut added_below = rows.end..rows.end + below;
    let last = added_below.rfind(|row| indentation(lines[*row]).is_some());
    rows.start - above..last.map_or(rows.end, |last| last + 1)
}

/// The row of each line with words that is only once among `lines`, by its trimmed text.
pub fn rows_of_unique_lines<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
) -> HashMap<&'a str, usize> {
    let mut found: HashMap<&str, Option<usize>> = HashMap::new();
    for (row, line) in lines.filter(|(_, line)| line.contains(char::is_alphanumeric)) {
        found.entry(line.trim()).and_modify(|only| *only = None).or_insert(Some(row));
    }
    found.into_iter().filter_map(|(line, only)| Some((line, only?))).collect()
}

/// The width of a line's indentation. `None` for a blank line.
pub fn indentation(line: &str) -> Option<usize> {
    line.find(|c: char| !c.is_whitespace())
}

fn is_markdown(path: &str) -> bool {
    [".md", ".markdown", ".mdx"].iter().any(|ending| path.ends_with(ending))
}

fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

/// The row and the level of each title. A `#` in a block of code begins a comment, and no title.
fn titles(path: &str, lines: &[&str]) -> Vec<(usize, usize)> {
    let mut is_in_code = false;
    let title = |row: usize| {
        is_in_code ^= is_markdown(path) && lines[row].trim_start().starts_with("```");
        Some((row, title_level(path, lines, row).filter(|_| !is_in_code)?))
    };
    (0..lines.len()).filter_map(title).collect()
}

/// The level, from 1 for the outermost, of a document's heading, a `[table]`, a Dockerfile's `FROM`, or
/// the start of a document in YAML.
fn title_level(path: &str, lines: &[&str], row: usize) -> Option<usize> {
    let line = lines[row].trim_end();
    let leading = |mark: char| line.len() - line.trim_start_matches(mark).len();
    let level = if is_yaml(path) {
        usize::from(line == "---")
    } else if is_markdown(path) {
        leading('#')
    } else if path.ends_with(".adoc") {
        leading('=')
    } else if path.ends_with(".tex") {
        let commands = ["\\chapter", "\\section", "\\subsection", "\\subsubsection"];
        commands.iter().position(|command| line.starts_with(command))? + 1
    } else if path.ends_with(".rst") {
        let below = lines.get(row + 1).filter(|_| has_words(line))?;
        ["===", "---", "~~~"].iter().position(|underline| below.starts_with(underline))? + 1
    } else if path.contains("Dockerfile") {
        usize::from(line.starts_with("FROM "))
    } else {
        usize::from(line.starts_with('[') && line.ends_with(']'))
    };
    (level > 0).then_some(level)
}

/// The row with the `name` of a YAML document, if that has a `kind` too.
fn name_of_yaml_object(lines: &[&str], document: &Range<usize>) -> Option<usize> {
    let fields = &lines[document.clone()];
    // The `name` of a Kubernetes object is in its `metadata`. A deeper one is of something in it.
    let is_its_name = |line: &&str| line.starts_with("name:") || line.starts_with("  name:");
    let name = document.start + fields.iter().position(is_its_name)?;
    fields.iter().any(|line| line.starts_with("kind:")).then_some(name)
}

/// The titled section that `row` is in. No line is in a section that it is the label or the title of.
fn titled_section(path: &str, lines: &[&str], row: usize) -> Option<Section> {
    let mut section =
        titled(path, lines).into_iter().find(|section| section.rows.contains(&row))?;
    if section.label == row && !is_yaml(path) {
        section.label = section.rows.start;
    }
    (section.label != row && (row > section.rows.start || is_yaml(path))).then_some(section)
}

/// The block that the line at `opening` begins. `None` if nothing names it.
fn indented_section(lines: &[&str], opening: usize) -> Option<Section> {
    let depth = indentation(lines[opening])?;
    let is_inside = |line: &&&str| {
        indentation(line).is_none_or(|inner| inner > depth) || line.trim_start().starts_with(')')
    };
    let end = opening + 1 + lines[opening + 1..].iter().take_while(is_inside).count();
    if has_words(lines[opening]) {
        return Some(Section { label: opening, rows: opening..end });
    }
    // A brace on a line of its own belongs to the heading above it.
    let above = opening.checked_sub(1).filter(|above| {
        indentation(lines[*above]) == Some(depth)
            && has_words(lines[*above])
            && !lines[*above].trim_end().ends_with(',')
    });
    match above {
        Some(heading) => Some(Section { label: heading, rows: heading..end }),
        None => {
            let first_field = Some(opening + 1).filter(|first| has_words(lines[*first]))?;
            // The first of a list's items does not name the list.
            let names_the_record = !lines[opening].trim_end().ends_with('[');
            names_the_record.then_some(Section { label: first_field, rows: opening..end })
        }
    }
}

fn has_words(line: &str) -> bool {
    line.contains(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_line_is_known_by_the_labels_of_what_it_is_in() {
        for (path, text, labels) in [
            ("a.ini", "[dev]\na = 1\n[prod]\nb = 2\nHERE\n[test]", &["[prod]"][..]),
            ("a.toml", "[[bucket]]\nname = 'db'\nHERE", &["name = 'db'"]),
            (
                "a.yml",
                "- name: docs\n  a: 1\n- name: db\n  env:\n    HERE",
                &["- name: db", "env:"],
            ),
            ("a.json", "[\n {\n  \"id\": 1\n },\n {\n  \"id\": 2,\n  HERE\n }\n]", &["\"id\": 2,"]),
            (
                "a.yaml",
                "kind: Pod\nname: a\n---\nkind: Pod\nspec:\n  HERE\nname: b",
                &["name: b", "spec:"],
            ),
            ("Dockerfile", "FROM a AS dev\nRUN x\nFROM b\nHERE", &["FROM b"]),
            ("a.md", "# One\n\n## Two\n\nHERE\n", &["## Two"]),
            (
                "a.py",
                "def f(\n  a,\n):\n  if a:\n    x\n  elif b:\n    HERE",
                &["def f(", "elif b:"],
            ),
            ("a.cs", "class A\n{\n  void Go()\n  {\n    HERE\n  }\n}", &["class A", "void Go()"]),
        ] {
            let lines: Vec<&str> = text.lines().collect();
            let row = lines.iter().position(|line| line.contains("HERE")).unwrap();
            let sections = around(path, &lines, row);
            let found: Vec<&str> = sections.iter().map(|it| lines[it.label].trim()).collect();
            assert_eq!(found, labels, "{path}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_section_is_within_the_file(
            lines in prop::collection::vec(r" {0,3}(\{|\}|\)|\[|\[\[a\]\]|# b|c:|d,|)", 0..12),
            row in 0..13usize,
        ) {
            let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
            for section in around("a.toml", &lines, row) {
                prop_assert!(lines.get(section.rows.clone()).is_some() && section.rows.contains(&section.label));
            }
        }
    }
}
