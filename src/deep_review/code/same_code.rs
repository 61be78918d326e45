//! Finding code again, whatever a formatter or a comment has made of it.

use std::ops::Range;

use super::anchor::HunkSide;
use crate::text::{code, secrets};

/// The rows of each place in `hunk_side` that has the code `wanted`, also where it has been
/// commented out.
pub fn rows_with(hunk_side: &HunkSide<'_>, wanted: &str) -> Vec<Range<usize>> {
    let as_code = rows_read_by(|line| line, hunk_side, wanted);
    if !as_code.is_empty() {
        return as_code;
    }
    rows_read_by(|line| code::comment_text(line).unwrap_or(line), hunk_side, wanted)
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
            if equals(&joined, &wanted) || is_behind_a_condition && !wanted.is_empty() {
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
