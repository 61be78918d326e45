//! Runs of like steps, in which a line belongs to the one above it: a request and its check, or a call
//! and its error handler. When a check is corrected and a new request gets the old one, the check's
//! own words lead to the wrong step.

use super::Scope;
use super::index::{WordKind, overlap};
use super::ranking::Ranking;
use crate::text::blocks::{Block, Extent};

/// The most rows of a block that may only be the end of a step.
const MAX_END_ROWS: usize = 4;

/// The number of lines, the likeliest, that are considered for the start of a step.
const MAX_STARTS: usize = 8;

/// What has become of the line that begins a step.
enum StepStart {
    /// It is the line above the found block, or nothing tells it from its twins.
    NoEvidence,
    Gone,
    At(usize),
    /// It is the line above the found block, or else the one at this row.
    PerhapsAt(usize),
}

impl<'a> Scope<'a> {
    /// `Some` if `found` may end another step than `block` did. It is what ends that step now, if that
    /// is of the block's kind, and else `found`.
    pub fn end_of_its_own_step(&self, block: &Block, found: &'a Block) -> Option<&'a Block> {
        let Self { old, new } = self;
        let start = old.named_row_above(block.rows.start)?;
        let above_found = new.named_row_above(found.rows.start)?;
        // In a list of like entries, none belongs to the one above it.
        let is_a_step = block.rows.len() <= MAX_END_ROWS
            && old.text.is_of_the_kind_of(start, new.text, above_found)
            && old.text.kinship(start, new.text, above_found)
                > old.text.kinship(start, old.text, block.heading);
        if !is_a_step {
            return self.stands_before_its_step(block, start, found).then_some(found);
        }
        let end_below = |start_now: usize| {
            let end = new.text.excerpt(start_now + 1..new.rows.end).blocks().next()?;
            let is_apart = !overlap(&end.rows, &(above_found..found.rows.end));
            (is_apart && !self.is_taken(end, &block.rows)).then_some(end)
        };
        let is_of_its_kind =
            |end: &&Block| old.text.is_of_the_kind_of(block.heading, new.text, end.heading);
        let (end, is_surely_its_step) = match self.step_start(start, above_found) {
            StepStart::NoEvidence => return None,
            StepStart::Gone => (None, false),
            StepStart::At(row) => (end_below(row), true),
            StepStart::PerhapsAt(row) => (end_below(row), false),
        };
        if end.is_none() && old.is_distinct(&block.rows) {
            return None;
        }
        Some(end.filter(|end| is_surely_its_step && is_of_its_kind(end)).unwrap_or(found))
    }

    /// Whether `block` has no name of its own, as an error check has not, and the line at `start` that
    /// it followed is now below `found`.
    fn stands_before_its_step(&self, block: &Block, start: usize, found: &Block) -> bool {
        let is_nameless =
            self.old.text.words_in(&block.rows).all(|word| word.kind != WordKind::Name);
        let is_below = |start_now| matches!(start_now, StepStart::At(row) if row >= found.rows.end);
        block.rows.len() <= MAX_END_ROWS
            && is_nameless
            && is_below(self.step_start(start, found.heading))
    }

    fn step_start(&self, start: usize, above_found: usize) -> StepStart {
        let line = Block { rows: start..start + 1, heading: start, extent: Extent::FirstLine };
        let ranking = Ranking::new(self, &line, &(0..0));
        if !ranking.is_distinct {
            return StepStart::NoEvidence;
        }
        let lines = ranking.candidates.iter().filter(|it| it.block.rows.len() == 1);
        let mut likeliest = lines.filter(|it| ranking.is_plausible(it)).take(MAX_STARTS);
        let Some(best) = likeliest.next() else { return StepStart::Gone };
        if best.block.heading != above_found {
            return StepStart::At(best.block.heading);
        }
        let rival = likeliest.find(|it| self.is_a_rival(&ranking, it, best));
        rival.map_or(StepStart::NoEvidence, |rival| StepStart::PerhapsAt(rival.block.heading))
    }
}
