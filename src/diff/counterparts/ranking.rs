//! Ranking the blocks of the new version by how much each is like one of the old, in its words and
//! in its place. Every share and score here is from 0 to 1.

use std::ops::Range;

use super::Scope;
use super::index::{Word, within};
use super::neighbors::{KeptNeighbors, Neighbors};
use super::weights::WeightedWords;
use crate::text::blocks::{Block, Extent};

/// The share of a block's likeness that its heading gives, where that has a name of its own and
/// where it has not.
const NAMED_HEADING_SHARE: f64 = 0.55;
const COMMON_HEADING_SHARE: f64 = 0.15;

/// The weight of the lesser evidence: the place of a block that its words tell from all others, and
/// the words of one that has twins.
const LESSER_WEIGHT: f64 = 0.35;

/// What is left of the score of a block that stands at another depth, or has been commented out.
const OTHER_ROLE_WEIGHT: f64 = 0.65;

/// The likeness below which a block is not taken for an edit of another, and that from which it is
/// wherever it stands.
pub const SOMEWHAT_ALIKE: f64 = 0.22;
pub const ALIKE: f64 = 0.45;

/// The shares of a block's rarest names that are some of them, and nearly all.
const SOME_NAMES: f64 = 0.3;
const MOST_NAMES: f64 = 0.9;

/// The share of its neighbours at which a block stands in another's place.
const IN_PLACE: f64 = 0.4;

/// The share at which it does, whatever it says itself.
const SURELY_IN_PLACE: f64 = 0.7;

/// The most rows of a scope in which every block is scored. In a larger one, a block must have a rare
/// word of the old one, or stand beside one of a neighbour's.
const SMALL_SCOPE_ROWS: usize = 100;

/// The number of a block's lines, from its top, that are looked for in a rival.
const MAX_OWN_LINES: usize = 20;

pub struct Ranking<'a> {
    /// The likeliest first.
    pub candidates: Vec<Candidate<'a>>,
    /// Whether the old block has a word that no other line of its scope has.
    pub is_distinct: bool,
    rarest_names: Vec<Word>,
    /// The old block's lines, but for the commented ones, that its scope has only once.
    own_lines: Vec<Word>,
    /// Whether the old block has the commented lines and others, and its rarest names only in those.
    is_named_by_the_comment: bool,
}

#[derive(Debug)]
pub struct Candidate<'a> {
    pub block: &'a Block,
    /// The share of the old block's words that it has.
    pub likeness: f64,
    /// The share of the old block's rarest names that it has.
    names: f64,
    /// Whether it has all of the old block's heading, and that has a name of its own.
    pub has_its_heading: bool,
    /// The share of that heading's words that its own has.
    pub of_the_heading: f64,
    /// Whether it stands as deep, and is as much a comment.
    pub keeps_its_role: bool,
    pub neighbors: KeptNeighbors,
    pub score: f64,
}

impl<'a> Ranking<'a> {
    pub fn new(scope: &Scope<'a>, block: &Block, commented: &Range<usize>) -> Self {
        let Scope { old, new } = scope;
        let is_distinct = old.is_distinct(&block.rows);
        let words = WeightedWords::of(scope, &block.rows, commented).located_in(new);
        let rarest = WeightedWords::rarest_names(old, &block.rows);
        let rarest_names: Vec<Word> = rarest.words().collect();
        let names = rarest.located_in(new);
        let heading = WeightedWords::of_heading(scope, block.heading);
        let has_a_name = old.text.has_a_name(block.heading) && heading.heaviest() > 0.5;
        let heading_share = match block.rows.len() {
            1 => 0.0,
            _ if has_a_name => NAMED_HEADING_SHARE,
            _ => COMMON_HEADING_SHARE,
        };
        let heading = heading.located_in(new);
        let neighbors = Neighbors::of(scope, block);
        let role = old.role_of(block.heading);
        let size = old.text.word_count(&block.rows) as f64;

        let candidate = |found: &'a Block| {
            // A large block has many words by chance.
            let tightness = (size / new.text.word_count(&found.rows) as f64).min(1.0).powf(0.25);
            let of_the_heading = heading.share_in(&(found.heading..found.heading + 1));
            let likeness = heading_share * of_the_heading
                + (1.0 - heading_share) * tightness * words.share_in(&found.rows);
            let has_its_heading = has_a_name && of_the_heading >= MOST_NAMES;
            let has_all_names = has_its_heading || rarest_names.is_empty();
            let names = if has_all_names { 1.0 } else { names.share_in(&found.rows) };
            let neighbors = neighbors.kept_by(found);
            let (greater, lesser) =
                if is_distinct { (likeness, neighbors.all) } else { (neighbors.all, likeness) };
            let mut score = (greater + LESSER_WEIGHT * lesser) / (1.0 + LESSER_WEIGHT);
            // A new block around the very line is not what that has become.
            let only_wraps_it = block.rows.len() == 1
                && found.rows.len() > 1
                && !within(new.rows_with_line(old.text, block.heading), &found.rows).is_empty();
            let keeps_its_role = new.role_of(found.heading) == role && !only_wraps_it;
            if !keeps_its_role {
                score *= OTHER_ROLE_WEIGHT;
            }
            Candidate {
                block: found,
                likeness,
                names,
                has_its_heading,
                of_the_heading,
                keeps_its_role,
                neighbors,
                score,
            }
        };
        // Several lines do not become the first line or the first clause of a longer statement.
        let least_extent = if block.rows.len() > 1 { block.extent } else { Extent::FirstLine };
        let mut hints = neighbors.rows_beside_them();
        hints.extend(words.rows_of_the_rare());
        hints.sort_unstable();
        let tries_all = new.rows.len() <= SMALL_SCOPE_ROWS || hints.is_empty();
        let blocks = new.blocks().filter(|found| {
            found.extent >= least_extent && (tries_all || !within(&hints, &found.rows).is_empty())
        });
        let mut candidates: Vec<Candidate<'a>> = blocks.map(candidate).collect();
        candidates.sort_by(|first, second| second.score.total_cmp(&first.score));
        let is_commented = |name: &Word| {
            within(old.rows_with(*name), &block.rows) == within(old.rows_with(*name), commented)
        };
        let is_named_by_the_comment = block.rows.len() > commented.len()
            && !commented.is_empty()
            && rarest_names.iter().all(is_commented);
        let uncommented =
            block.rows.clone().filter(|row| !commented.contains(row) && old.text.has_a_name(*row));
        let lines = uncommented.filter_map(|row| old.text.line_word(row));
        let own_lines =
            lines.filter(|line| old.rows_with(*line).len() == 1).take(MAX_OWN_LINES).collect();
        Self { candidates, is_distinct, own_lines, rarest_names, is_named_by_the_comment }
    }

    /// The names and the whole lines that told the old block from the rest of its scope.
    pub fn telling_words(&self) -> impl Iterator<Item = Word> {
        self.rarest_names.iter().chain(&self.own_lines).copied()
    }

    /// The likeliest candidate, if that can be the old block at all.
    pub fn best(&self) -> Option<&Candidate<'a>> {
        self.candidates.first().filter(|best| self.is_plausible(best))
    }

    pub fn is_plausible(&self, candidate: &Candidate<'_>) -> bool {
        let Candidate { likeness, names, neighbors, .. } = *candidate;
        let is_in_place = candidate.is_in_place();
        if !self.is_distinct {
            return likeness >= SOMEWHAT_ALIKE && is_in_place || neighbors.above >= SURELY_IN_PLACE;
        }
        // Its only name may have been in the commented lines.
        let is_between_its_neighbors =
            self.is_named_by_the_comment && neighbors.all >= SURELY_IN_PLACE;
        let has_its_names = candidate.has_its_names() && !self.rarest_names.is_empty();
        likeness >= SOMEWHAT_ALIKE
            && (has_its_names
                || is_between_its_neighbors
                || names >= SOME_NAMES && (likeness >= ALIKE || is_in_place))
    }
}

impl Candidate<'_> {
    pub fn has_its_names(&self) -> bool {
        self.names >= MOST_NAMES
    }

    pub fn is_in_place(&self) -> bool {
        self.neighbors.all >= IN_PLACE
    }
}
