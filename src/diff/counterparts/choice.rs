//! Choosing the one block of a scope that a block of the old version has become, and saying if
//! another could be it as well.

use std::ops::Range;

use super::Scope;
use super::claims::OtherClaim;
use super::index::{Word, overlap};
use super::ranking::{ALIKE, Candidate, Ranking, SOMEWHAT_ALIKE};
use crate::text::blocks::Block;

/// The lead in score without which a choice is in doubt.
pub const CLEAR_LEAD: f64 = 0.12;

pub struct Choice {
    pub block: Block,
    pub is_in_doubt: bool,
    /// Whether it has the old block's rarest names, and its first line or its place too.
    pub is_evident: bool,
}

impl<'a> Scope<'a> {
    /// What `block` has become in here. `None` if it is gone, or has been rewritten beyond recognition.
    pub fn choose(&self, block: &Block, commented: &Range<usize>) -> Option<Choice> {
        if let Some(block) = self.undisturbed(block) {
            return Some(Choice { block, is_in_doubt: false, is_evident: true });
        }
        let ranking = Ranking::new(self, block, commented);
        let plausible = ranking.candidates.iter().filter(|it| ranking.is_plausible(it));
        let (best, claim) = self.first_free(plausible, block)?;
        let is_of_its_kind =
            self.old.text.is_of_the_kind_of(block.heading, self.new.text, best.block.heading);
        if best.likeness < SOMEWHAT_ALIKE && !is_of_its_kind {
            return None;
        }
        if let Some(block) = self.end_of_its_own_step(block, best.block) {
            return Some(Choice { block: block.clone(), is_in_doubt: true, is_evident: false });
        }
        let rivals = ranking.candidates.iter().filter(|it| self.is_a_rival(&ranking, it, best));
        let may_be_a_new_sibling = ranking.is_distinct
            && !best.has_its_names()
            && !best.is_in_place()
            && self.old.has_a_sibling_of(block);
        let is_in_doubt = claim == OtherClaim::AsGood
            || may_be_a_new_sibling
            || self.first_free(rivals, block).is_some();
        let has_its_first_line =
            self.old.text.line_word(block.heading) == self.new.text.line_word(best.block.heading);
        let is_evident = best.has_its_names() && (has_its_first_line || best.is_in_place());
        Some(Choice { block: best.block.clone(), is_in_doubt, is_evident })
    }

    /// The place of `block`, if nothing has changed between lines around it that each version has
    /// once. That finds one of a hundred identical rows, which nothing else would.
    pub fn undisturbed(&self, block: &Block) -> Option<Block> {
        let Self { old, new } = self;
        let landmark = |row: usize| {
            let [row_now] = new.rows_with_line(old.text, row) else { return None };
            let is_unique = old.rows_with_line(old.text, row) == [row];
            (is_unique && old.text.has_a_name(row)).then_some((row, *row_now))
        };
        // The nearest may have been edited, with its old text left only in a copy.
        let above = (old.rows.start..block.rows.start).rev().filter_map(landmark).nth(1);
        let below = (block.rows.end..old.rows.end).find_map(landmark);
        let (start, start_now) = above.unwrap_or((old.rows.start, new.rows.start));
        let (end, end_now) = below.unwrap_or((old.rows.end, new.rows.end));
        let shifted = |row: usize| row - start + start_now;
        self.is_verbatim(&(start..end), &(start_now..end_now)).then(|| Block {
            rows: shifted(block.rows.start)..shifted(block.rows.end),
            heading: shifted(block.heading),
            extent: block.extent,
        })
    }

    /// Whether `rival` has nearly the score of `best`, or is its sibling and has some evidence that it lacks.
    pub fn is_a_rival(
        &self,
        ranking: &Ranking<'_>,
        rival: &Candidate<'_>,
        best: &Candidate<'_>,
    ) -> bool {
        let text = self.new.text;
        if rival.likeness < SOMEWHAT_ALIKE / 2.0 || overlap(&rival.block.rows, &best.block.rows) {
            return false;
        }
        // Between twins, the place is all the evidence that there is.
        let lead = if rival.likeness == best.likeness {
            (best.score - rival.score).max(best.neighbors.all - rival.neighbors.all)
        } else {
            best.score - rival.score
        };
        if ranking.is_plausible(rival) && lead < CLEAR_LEAD {
            return true;
        }
        if best.has_its_heading && rival.of_the_heading < SOMEWHAT_ALIKE / 2.0 {
            return false;
        }
        let has_a_word_more = |with: &Candidate<'_>, without: &Candidate<'_>| {
            let has =
                |it: &Candidate<'_>, word: Word| text.excerpt(it.block.rows.clone()).has(word);
            ranking.telling_words().any(|word| has(with, word) && !has(without, word))
        };
        let has_taken_its_place = ranking.is_plausible(rival)
            && rival.likeness >= ALIKE
            && rival.neighbors.above > best.neighbors.above
            && !has_a_word_more(best, rival);
        let is_its_edit =
            rival.keeps_its_role && !best.keeps_its_role && !has_a_word_more(best, rival);
        (is_its_edit || text.depth_at(rival.block.heading) == text.depth_at(best.block.heading))
            && text.is_of_the_kind_of(rival.block.heading, text, best.block.heading)
            && (has_a_word_more(rival, best) || has_taken_its_place || is_its_edit)
    }
}
