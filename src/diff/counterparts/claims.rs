//! Ruling out the candidates that other code has become. Without this, a deleted block would be
//! found again in any sibling that was there all along.

use std::ops::Range;

use super::Scope;
use super::choice::CLEAR_LEAD;
use super::index::overlap;
use super::ranking::{Candidate, Ranking};
use crate::text::blocks::Block;

/// The number of candidates that may turn out to be other code before the search is given up.
const MAX_TAKEN: usize = 8;

/// How well another block of the old version can claim to have become a candidate.
#[derive(PartialEq)]
pub enum OtherClaim {
    None,
    AsGood,
    Better,
}

impl<'a> Scope<'a> {
    /// Whether `block` of the new version is what some old block outside `own` has become.
    pub fn is_taken(&self, block: &Block, own: &Range<usize>) -> bool {
        self.other_claim_to(block, own) == OtherClaim::Better
    }

    /// The first of `candidates` that no other block than `own` has surely become.
    pub fn first_free<'c>(
        &self,
        candidates: impl Iterator<Item = &'c Candidate<'a>>,
        own: &Block,
    ) -> Option<(&'c Candidate<'a>, OtherClaim)> {
        let mut taken_headings = Vec::new();
        for candidate in candidates {
            let heading = candidate.block.heading;
            if taken_headings.contains(&heading) {
                continue;
            }
            match self.other_claim_to(candidate.block, &own.rows) {
                OtherClaim::Better if taken_headings.len() < MAX_TAKEN => {
                    taken_headings.push(heading)
                }
                OtherClaim::Better => return None,
                claim => return Some((candidate, claim)),
            }
        }
        None
    }

    /// A claim holds only if the two blocks are each other's likeliest.
    fn other_claim_to(&self, candidate: &Block, own: &Range<usize>) -> OtherClaim {
        // A block around `own` is another one, unless all of it has been put on one line.
        let is_own = |source: &Block| {
            overlap(&source.rows, own) && (source.heading >= own.start || candidate.rows.len() == 1)
        };
        let reversed = Scope { old: self.new.clone(), new: self.old.clone() };
        if let Some(source) = reversed.undisturbed(candidate) {
            return if is_own(&source) { OtherClaim::None } else { OtherClaim::Better };
        }
        let sources = Ranking::new(&reversed, candidate, &(0..0)).candidates;
        let own_score = sources.iter().find(|it| is_own(it.block)).map_or(0.0, |it| it.score);
        let Some(other) = sources.iter().find(|it| !is_own(it.block)) else {
            return OtherClaim::None;
        };
        let lead = other.score - own_score;
        let has_become_it = || {
            let ranking = Ranking::new(self, other.block, &(0..0));
            ranking.best().is_some_and(|best| best.block.heading == candidate.heading)
        };
        if lead <= -CLEAR_LEAD / 2.0 || !has_become_it() {
            OtherClaim::None
        } else if lead <= CLEAR_LEAD / 2.0 {
            OtherClaim::AsGood
        } else {
            OtherClaim::Better
        }
    }
}
