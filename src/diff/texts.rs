//! Lines of one whole text in another. Ranges are of indices, counted from 0.

use std::ops::Range;

use super::compare::changed_ranges;
use super::{FileDiff, Line, LineSpan, Side};

/// The most lines that a change can have, and still be taken whole for the replacement of one of them.
const SMALL_CHANGE: usize = 6;

/// How alike a line must be to another, to be taken for its new wording within a larger change.
const ALIKE: f64 = 0.6;

/// The lines of `new` that stand where `range` of `old` did. It is empty if they were only deleted.
pub(super) fn replacement_of(old: &[&str], new: &[&str], range: &Range<usize>) -> Range<usize> {
    let changes = changed_ranges(old, new);
    let of_line = |index: usize| {
        let last_begun = changes.iter().rfind(|(before, _)| before.start <= index);
        let Some((before, after)) = last_begun else { return index..index + 1 };
        if index >= before.end {
            let moved = after.end + (index - before.end);
            return moved..moved + 1;
        }
        if before.len() == 1 && after.len() <= SMALL_CHANGE {
            return after.clone();
        }
        let likeness =
            |candidate: &usize| strsim::sorensen_dice(old[index].trim(), new[*candidate].trim());
        let most_alike = after.clone().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        match most_alike.filter(|candidate| likeness(candidate) >= ALIKE) {
            Some(reworded) => reworded..reworded + 1,
            None => after.clone(),
        }
    };
    let within_new = |range: Range<usize>| range.start.min(new.len())..range.end.min(new.len());
    if range.is_empty() {
        // What was put in at a gap between two lines is what stands there now.
        let start = range.start.checked_sub(1).map_or(0, |above| of_line(above).end);
        return within_new(start..of_line(range.start).start.max(start));
    }
    let first = of_line(range.start);
    let last = of_line(range.end - 1);
    within_new(first.start.min(last.start)..first.end.max(last.end))
}

impl FileDiff {
    /// The lines of the new file that `span` covers, with those that replace its deleted ones.
    pub(crate) fn new_lines_of(&self, span: LineSpan) -> Option<Range<usize>> {
        if span.is_all_on(Side::Right) {
            return Some((span.first().line as usize).checked_sub(1)?..span.end.line as usize);
        }
        let hunk = self.hunk_at(span.end.side, span.end.line)?;
        let rows: Vec<Line<'_>> =
            hunk.lines().filter(|row| row.old.or(row.new).is_some()).collect();
        let first = span.first().row_in(&rows)?;
        let mut end = span.end.row_in(&rows)? + 1;
        if rows[end - 1].new.is_none() {
            end += rows[end..].iter().take_while(|row| row.is_change()).count();
        }
        let new_lines_before = |row: usize| {
            hunk.lines_before(Side::Right)
                + rows[..row].iter().filter(|row| row.new.is_some()).count()
        };
        Some(new_lines_before(first)..new_lines_before(end))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn replaced(old: &str, new: &str, range: Range<usize>) -> String {
        let new: Vec<&str> = new.split(' ').collect();
        new[replacement_of(&old.split(' ').collect::<Vec<_>>(), &new, &range)].join(" ")
    }

    #[test]
    fn lines_are_replaced_by_what_stands_in_their_place() {
        assert_eq!(replaced("a b c", "x a b c", 1..2), "b");
        assert_eq!(replaced("a b c", "a x y c", 1..2), "x y");
        assert_eq!(replaced("a b c", "a c", 1..2), "");
        assert_eq!(replaced("a b c", "a b x c", 1..3), "b x c");
        assert_eq!(replaced("a c", "a b c", 1..1), "b");
        assert_eq!(
            replaced("a total=price*2 y c", "a p q total=price*3 r c", 1..2),
            "total=price*3"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_replacement_is_within_the_new_text(
            old in prop::collection::vec("[a-c]{0,2}", 0..9),
            new in prop::collection::vec("[a-c]{0,2}", 0..9),
            ends in (0..9usize, 0..9usize),
        ) {
            let old: Vec<&str> = old.iter().map(String::as_str).collect();
            let new: Vec<&str> = new.iter().map(String::as_str).collect();
            let range = ends.0.min(ends.1).min(old.len())..ends.0.max(ends.1).min(old.len());
            prop_assert!(new.get(replacement_of(&old, &new, &range)).is_some());
            prop_assert_eq!(replacement_of(&old, &old, &range), range);
        }
    }
}
