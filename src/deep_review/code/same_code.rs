//! Finding code again, whatever a formatter or a comment has made of it.

use std::ops::Range;

use super::anchor::{HunkSide, squeeze};
use super::blocks::DECLARING_WORDS;
use crate::text::{code, secrets};

/// The most lines that may have come between two lines of a finding's code.
const MAX_LINES_BETWEEN: usize = 30;

/// The rows of each place in `hunk_side` that has the code `wanted`, also where it has been
/// commented out.
pub fn rows_with(hunk_side: &HunkSide<'_>, wanted: &str) -> Vec<Range<usize>> {
    let as_code = rows_read_by(|line| line, hunk_side, wanted);
    if !as_code.is_empty() {
        return as_code;
    }
    rows_read_by(|line| code::comment_text(line).unwrap_or(line), hunk_side, wanted)
}

/// The rows of each place in a whole file that has the lines `wanted`, apart from white space.
pub fn rows_in_the_file(source: &str, wanted: &str) -> Vec<Range<usize>> {
    let count = wanted.lines().count().max(1);
    let wanted = squeeze(wanted);
    let lines: Vec<&str> = source.lines().collect();
    let places = lines.windows(count).enumerate();
    let copies = places.filter(|(_, place)| squeeze(&place.join("\n")) == wanted);
    copies.map(|(row, _)| row..row + count).collect()
}

/// The rows of each place that has all the lines of `wanted` in their order, with others between them.
pub fn rows_with_lines_between(hunk_side: &HunkSide<'_>, wanted: &str) -> Vec<Range<usize>> {
    let unformatted = |line: &str| code::unformatted(hunk_side.path, line);
    let wanted: Vec<String> = wanted.lines().map(unformatted).filter(|it| !it.is_empty()).collect();
    let [first, later @ ..] = &wanted[..] else { return Vec::new() };
    if later.is_empty() {
        return Vec::new();
    }
    let rows: Vec<String> = hunk_side.rows.iter().map(|row| unformatted(row.text)).collect();
    let end_from = |start: usize| {
        later.iter().try_fold(start + 1, |next, line| {
            let mut candidates = rows[next..].iter().take(MAX_LINES_BETWEEN + 1);
            Some(next + candidates.position(|row| is_same_line(row, line))? + 1)
        })
    };
    let starts = (0..rows.len()).filter(|start| is_same_line(&rows[*start], first));
    starts.filter_map(|start| Some(start..end_from(start)?)).collect()
}

/// Whether two lines of the file at `path` are the same code, apart from the name of a function that they define.
pub fn is_same_but_for_a_name(path: &str, line: &str, other: &str) -> bool {
    let without_its_name = |line: &str| {
        let (start, parameters) = line.split_once('(')?;
        let defines =
            code::names(start).any(|word| DECLARING_WORDS.has(word)) && !start.contains('=');
        defines.then(|| code::unformatted(path, parameters))
    };
    equals(&code::unformatted(path, line), &code::unformatted(path, other))
        || without_its_name(line).is_some_and(|rest| Some(rest) == without_its_name(other))
}

/// Whether `line` is one item of a list or of a call's arguments, and `row` has that item among others.
pub fn lists_the_item(path: &str, row: &str, line: &str) -> bool {
    let item = code::unformatted(path, line);
    let mut items = row.split([',', '(', '[', ']', '{']);
    line.trim_end().ends_with(',')
        && items.any(|other| equals(&code::unformatted(path, other), &item))
}

/// Whether an unformatted row is the wanted line, also if it has gained a type annotation.
fn is_same_line(row: &str, wanted: &str) -> bool {
    let without_its_type = || {
        let (declared, value) = row.split_once('=')?;
        let (name, _) = declared.split_once(':')?;
        Some(format!("{name}={value}"))
    };
    equals(row, wanted) || without_its_type().is_some_and(|row| equals(&row, wanted))
}

/// The rows of each place that has the code `wanted`, where `read` gives the part of a line that
/// counts.
fn rows_read_by(
    read: fn(&str) -> &str,
    hunk_side: &HunkSide<'_>,
    wanted: &str,
) -> Vec<Range<usize>> {
    let unformatted = |line: &str| code::unformatted(hunk_side.path, read(line));
    let wanted: String = wanted.lines().map(unformatted).collect();
    let rows: Vec<String> = hunk_side.rows.iter().map(|row| unformatted(row.text)).collect();
    let before_a_mask = wanted.split(secrets::MASK).next().unwrap_or_default();
    let end_from = |start: usize| {
        let mut joined = String::new();
        for (at, row) in rows.iter().enumerate().skip(start) {
            joined += row;
            let is_behind_a_condition =
                joined.strip_suffix(&wanted).is_some_and(|start| start.ends_with(':'));
            if is_same_line(&joined, &wanted) || is_behind_a_condition && !wanted.is_empty() {
                return Some(at + 1);
            }
            let may_become_it = wanted.starts_with(&joined)
                || before_a_mask.len() < wanted.len()
                    && joined.starts_with(before_a_mask)
                    && joined.len() < 2 * wanted.len();
            if !may_become_it {
                break;
            }
        }
        None
    };
    let starts = (0..rows.len()).filter(|start| !rows[*start].is_empty());
    starts.filter_map(|start| Some(start..end_from(start)?)).collect()
}

/// Whether `text` contains `quote`. What a CI job remembers has its secrets masked, so a mask in
/// the quote stands for any text.
pub fn holds(text: &str, quote: &str) -> bool {
    quote.split(secrets::MASK).try_fold(text, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

pub fn equals(text: &str, quote: &str) -> bool {
    match quote.split_once(secrets::MASK).zip(quote.rsplit_once(secrets::MASK)) {
        Some(((start, _), (_, end))) => {
            text.starts_with(start) && text.ends_with(end) && holds(text, quote)
        }
        None => text == quote,
    }
}
