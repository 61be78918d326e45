//! The words of some lines, each weighted by how well it tells those lines from the others.
//!
//! A word weighs less the more lines have it, in either version. So what siblings share counts for
//! little, and the name that tells them apart counts for much.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Scope;
use super::index::{Excerpt, Word, WordKind, within};

/// The weight of a whole line, and of a keyword or a number, beside that of a name.
const LINE_WEIGHT: f64 = 0.6;
const STOCK_WEIGHT: f64 = 0.3;

/// What is left of the weight of a word that its block has only in the commented lines. A comment
/// asks for its lines to change, so they say less about which block it is.
const COMMENTED_WEIGHT: f64 = 0.3;

/// The number of words, the heaviest, by which a large block is looked for.
const MAX_WORDS: usize = 120;

/// The most rows that have a rare word.
const RARE_ROWS: usize = 12;

pub struct WeightedWords(Vec<(Word, f64)>);

/// The rows that have each of some words, with that word's share of their weight.
pub struct LocatedWords<'a>(Vec<(&'a [usize], f64)>);

impl WeightedWords {
    /// The words in `rows` of the old version.
    pub fn of(scope: &Scope<'_>, rows: &Range<usize>, commented: &Range<usize>) -> Self {
        let has_other_lines = rows.clone().any(|row| !commented.contains(&row));
        let weighted = |word: Word| {
            let inside = within(scope.old.rows_with(word), rows);
            let counts = [&scope.old, &scope.new].map(|excerpt| excerpt.rows_with(word).len());
            let weight = weight_of(word, inside.len(), counts);
            let is_commented = has_other_lines && within(inside, commented).len() == inside.len();
            (word, if is_commented { weight * COMMENTED_WEIGHT } else { weight })
        };
        let words: BTreeSet<Word> = scope.old.text.words_in(rows).collect();
        Self::heaviest_of(words.into_iter().map(weighted).collect())
    }

    /// The words of one line, without those that the new version has nowhere if one as heavy is left.
    /// A rename or a formatter changes every line, and leaves each as easy to tell from the others.
    pub fn of_neighbor(scope: &Scope<'_>, row: usize) -> Self {
        let mut words = Self::of(scope, &(row..row + 1), &(0..0));
        words.0.retain(|(word, _)| word.kind != WordKind::Line || scope.new.has(*word));
        let left = Self(words.0.iter().filter(|(word, _)| scope.new.has(*word)).copied().collect());
        if left.heaviest() >= words.heaviest() { left } else { words }
    }

    /// The words of a heading. Only the lines of its depth count against them, since a function's
    /// name is also in each call of it.
    pub fn of_heading(scope: &Scope<'_>, heading: usize) -> Self {
        let depth = scope.old.text.depth_at(heading);
        let weighted = |word: Word| {
            let count = |excerpt: &Excerpt<'_>| {
                let rows = excerpt.rows_with(word).iter();
                rows.filter(|row| excerpt.text.depth_at(**row) == depth).count()
            };
            (word, weight_of(word, 1, [&scope.old, &scope.new].map(count)))
        };
        Self(scope.old.text.words_in(&(heading..heading + 1)).map(weighted).collect())
    }

    /// The names in `rows` of `excerpt` that the fewest of its other lines have.
    pub fn rarest_names(excerpt: &Excerpt<'_>, rows: &Range<usize>) -> Self {
        let names = excerpt.text.words_in(rows);
        let names: BTreeSet<Word> = names.filter(|name| name.kind == WordKind::Name).collect();
        let other_lines = |name: &Word| {
            let all = excerpt.rows_with(*name);
            all.len() - within(all, rows).len()
        };
        let fewest = names.iter().map(other_lines).min();
        let rarest = names.into_iter().filter(|name| Some(other_lines(name)) == fewest);
        Self::heaviest_of(rarest.map(|name| (name, 1.0)).collect())
    }

    fn heaviest_of(mut words: Vec<(Word, f64)>) -> Self {
        words.sort_by(|first, second| second.1.total_cmp(&first.1));
        words.truncate(MAX_WORDS);
        Self(words)
    }

    pub fn words(&self) -> impl Iterator<Item = Word> {
        self.0.iter().map(|(word, _)| *word)
    }

    /// The weight of the heaviest word, which is 1 for a name that no other line has.
    pub fn heaviest(&self) -> f64 {
        self.0.iter().map(|(_, weight)| *weight).fold(0.0, f64::max)
    }

    pub fn located_in<'a>(&self, excerpt: &Excerpt<'a>) -> LocatedWords<'a> {
        let total: f64 = self.0.iter().map(|(_, weight)| weight).sum();
        let located =
            self.0.iter().map(|(word, weight)| (excerpt.rows_with(*word), weight / total));
        LocatedWords(located.filter(|(rows, _)| !rows.is_empty()).collect())
    }
}

impl LocatedWords<'_> {
    /// The rows that have one of the words which few rows have.
    pub fn rows_of_the_rare(&self) -> impl Iterator<Item = usize> {
        let rare = self.0.iter().filter(|(rows, _)| rows.len() <= RARE_ROWS);
        rare.flat_map(|(rows, _)| rows.iter().copied())
    }

    pub fn share_in(&self, range: &Range<usize>) -> f64 {
        let present = self.0.iter().filter(|(rows, _)| !within(rows, range).is_empty());
        present.map(|(_, share)| share).sum()
    }
}

/// The weight of a word that is in `inside` lines of a block, and in `counts` lines of the two versions.
fn weight_of(word: Word, inside: usize, counts: [usize; 2]) -> f64 {
    let [old, new] = counts.map(|count| (count.saturating_sub(inside) + 1) as f64);
    let weight = match word.kind {
        WordKind::Name => 1.0,
        WordKind::Line => LINE_WEIGHT,
        WordKind::Stock => STOCK_WEIGHT,
    };
    weight / (old * new)
}
