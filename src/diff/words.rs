//! The words in which two lines differ.

use std::ops::Range;

use imara_diff::{Algorithm, InternedInput};

use crate::text::code::is_in_a_name;

/// Longer lines are not compared. They are data, which nobody reads word by word.
const MAX_LINE_BYTES: usize = 2000;

/// The byte ranges that only the old line has, and those that only the new one has.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct ChangedWords {
    pub removed: Vec<Range<usize>>,
    pub added: Vec<Range<usize>>,
}

/// What differs between two lines. Nothing is marked if they have too little in common to be an edit
/// of one another.
pub(crate) fn changed_words(old: &str, new: &str) -> ChangedWords {
    if old.len().max(new.len()) > MAX_LINE_BYTES {
        return ChangedWords::default();
    }
    let old_bounds = word_bounds(old);
    let new_bounds = word_bounds(new);
    let mut input = InternedInput::default();
    input.update_before(old_bounds.windows(2).map(|word| &old[word[0]..word[1]]));
    input.update_after(new_bounds.windows(2).map(|word| &new[word[0]..word[1]]));
    let mut changed = ChangedWords::default();
    for hunk in imara_diff::Diff::compute(Algorithm::Myers, &input).hunks() {
        add_words(&mut changed.removed, &old_bounds, hunk.before);
        add_words(&mut changed.added, &new_bounds, hunk.after);
    }
    let removed: usize = changed.removed.iter().map(|bytes| visible_len(&old[bytes.clone()])).sum();
    let kept = visible_len(old) - removed;
    let is_an_edit = 4 * kept > visible_len(old).min(visible_len(new));
    if is_an_edit { changed } else { ChangedWords::default() }
}

/// Where each word starts, and where the last ends. A word is a name, a run of blanks, or any other
/// character.
fn word_bounds(line: &str) -> Vec<usize> {
    let mut bounds = Vec::new();
    let mut previous = None;
    for (at, c) in line.char_indices() {
        let continues_a_word = previous.is_some_and(|previous: char| {
            is_in_a_name(previous) && is_in_a_name(c)
                || previous.is_whitespace() && c.is_whitespace()
        });
        if !continues_a_word {
            bounds.push(at);
        }
        previous = Some(c);
    }
    bounds.push(line.len());
    bounds
}

/// One character between two changes is a chance match, and does not part them.
fn add_words(ranges: &mut Vec<Range<usize>>, bounds: &[usize], words: Range<u32>) {
    let bytes = bounds[words.start as usize]..bounds[words.end as usize];
    match ranges.last_mut() {
        _ if bytes.is_empty() => {}
        Some(last) if bytes.start <= last.end + 1 => last.end = bytes.end,
        _ => ranges.push(bytes),
    }
}

fn visible_len(text: &str) -> usize {
    text.chars().filter(|c| !c.is_whitespace()).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts<'a>(line: &'a str, ranges: &[Range<usize>]) -> Vec<&'a str> {
        ranges.iter().map(|bytes| &line[bytes.clone()]).collect()
    }

    #[test]
    fn an_edit_has_its_words_marked_and_a_rewrite_has_none() {
        let (old, new) = ("total = prix_é * count(a)", "total = price * count(a, b)");
        let changed = changed_words(old, new);
        assert_eq!(texts(old, &changed.removed), ["prix_é"]);
        assert_eq!(texts(new, &changed.added), ["price", ", b"]);
        assert_eq!(changed_words("return total", "import os"), ChangedWords::default());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_ranges_are_whole_characters_in_order(old in "[ab é(,]{0,20}", new in "[ab é(,]{0,20}") {
            let changed = changed_words(&old, &new);
            for (line, ranges) in [(&old, changed.removed), (&new, changed.added)] {
                prop_assert!(ranges.windows(2).all(|pair| pair[0].end < pair[1].start));
                prop_assert!(ranges.into_iter().all(|bytes| line.get(bytes).is_some_and(|word| !word.is_empty())));
            }
        }
    }
}
