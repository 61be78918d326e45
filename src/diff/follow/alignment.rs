//! Whether pairing two places fits the smallest edit of the block that they are in.

use super::row_index::DiffRowSpan;
use crate::text::code;

/// The number of rows on each side of a place that are compared. The work grows with the square of
/// this.
const REACH: usize = 40;

/// Whether no edit of the block keeps more of its lines than one that turns `original` into `found`.
pub fn is_on_a_shortest_edit(original: DiffRowSpan<'_>, found: DiffRowSpan<'_>) -> bool {
    let [old_above, old_below] = texts_around(original);
    let [new_above, new_below] = texts_around(found);
    let kept_with_the_pair = common_lines(&old_above, &new_above)
        + original.length
        + common_lines(&old_below, &new_below);
    let old_block = [old_above, texts_of(original), old_below].concat();
    let new_block = [new_above, texts_of(found), new_below].concat();
    kept_with_the_pair == common_lines(&old_block, &new_block)
}

fn texts_of(place: DiffRowSpan<'_>) -> Vec<&str> {
    place.rows().iter().map(|row| row.text).collect()
}

/// The lines above a place and those below it, each from the top, as far as its function goes.
fn texts_around(place: DiffRowSpan<'_>) -> [Vec<&str>; 2] {
    let headings = &place.index.headings;
    let function = place.headings().find(|index| !code::opens_control_flow(headings[*index].text));
    let is_in_the_function = |row: &DiffRowSpan<'_>| {
        function.is_none_or(|function| row.headings().any(|index| index == function))
    };
    let [mut above, below] = place.neighbours(REACH).map(|rows| {
        let lines = rows.into_iter().map(|start| DiffRowSpan { start, length: 1, ..place });
        lines.take_while(is_in_the_function).map(|line| line.first().text).collect::<Vec<_>>()
    });
    above.reverse();
    [above, below]
}

/// The length of the longest common subsequence of `old` and `new`.
fn common_lines(old: &[&str], new: &[&str]) -> usize {
    let mut lengths = vec![0; new.len() + 1];
    for old_line in old {
        let mut without_both = 0;
        for (at, new_line) in new.iter().enumerate() {
            let with_this_pair = without_both + usize::from(old_line == new_line);
            without_both = lengths[at + 1];
            lengths[at + 1] = with_this_pair.max(lengths[at + 1]).max(lengths[at]);
        }
    }
    lengths[new.len()]
}
