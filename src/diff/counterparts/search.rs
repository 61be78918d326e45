//! The search for some commented lines: through the blocks around them, the outermost first.

use std::ops::Range;

use super::choice::Choice;
use super::index::{WordKind, holds, overlap};
use super::moves::PossibleMove;
use super::{Counterpart, Scope};
use crate::diff::follow::heading_name;
use crate::text::blocks::Block;
use crate::text::code;

/// The number of blocks at each end of a long range that are looked for.
const PIECES_AT_EACH_END: usize = 3;

/// How far a search has come.
#[derive(Clone)]
pub struct Search<'a> {
    commented: Range<usize>,
    /// The innermost block that has been found, or the whole file.
    scope: Scope<'a>,
    /// The scopes around that, the outermost first.
    outer_scopes: Vec<Scope<'a>>,
    /// The outermost block inside the scope that has not been found.
    lost: Option<Range<usize>>,
    /// The number of the innermost scopes that are branches or loops of one function.
    branches_entered: usize,
    /// Whether the scope has its old heading, and that has a name.
    has_a_sure_heading: bool,
    /// Whether the condition of one of those branches has been edited. It may have been inverted.
    has_an_edited_branch: bool,
    /// Whether a block is gone or has another heading and other names, as if a sibling had its place.
    has_a_renamed_block: bool,
    is_in_doubt: bool,
    keeps_its_blocks: bool,
}

/// Nothing in the scope is like a block any more.
struct NotFound {
    /// Whether something outside it is.
    has_a_rival: bool,
}

impl<'a> Search<'a> {
    pub fn new(whole_file: Scope<'a>, commented: Range<usize>) -> Self {
        Self {
            commented,
            scope: whole_file,
            outer_scopes: Vec::new(),
            lost: None,
            branches_entered: 0,
            has_a_sure_heading: true,
            has_an_edited_branch: false,
            has_a_renamed_block: false,
            is_in_doubt: false,
            keeps_its_blocks: true,
        }
    }

    /// Goes on inside a block that had the `old` rows, and has the `new` ones.
    pub fn enter(&mut self, old: Range<usize>, new: Range<usize>) {
        let inner = self.scope.narrowed(old, new);
        self.outer_scopes.push(std::mem::replace(&mut self.scope, inner));
        self.lost = None;
    }

    /// What `range`, which is all or a part of the commented lines, has become.
    pub fn find(mut self, range: &Range<usize>) -> Counterpart {
        let entered = self.outer_scopes.last().map(|_| self.scope.old.rows.clone());
        for block in self.scope.old.blocks() {
            if block.rows == *range {
                return self.find_block(block);
            }
            let is_inside =
                holds(&self.scope.old.rows, &block.rows) && Some(&block.rows) != entered.as_ref();
            if !is_inside || !self.is_around(block, range) {
                continue;
            }
            if let Ok(choice) = self.choose(block) {
                self.enter_block(block, &choice);
            } else {
                self.keeps_its_blocks &= self.is_kept(block, None);
                self.lost.get_or_insert(block.rows.clone());
            }
        }
        self.find_in_pieces(range)
    }

    fn enter_block(&mut self, block: &Block, choice: &Choice) {
        let Scope { old, new } = &self.scope;
        let has_its_heading =
            old.text.line_word(block.heading) == new.text.line_word(choice.block.heading);
        let has_a_name =
            old.text.names_at(block.heading).iter().any(|it| it.kind == WordKind::Name);
        let is_a_branch = self.is_a_branch(block);
        self.has_a_renamed_block |= self.lost.is_some()
            || !has_its_heading && !choice.is_evident && old.has_a_sibling_of(block);
        self.has_a_sure_heading = has_its_heading && has_a_name;
        self.branches_entered = if is_a_branch { self.branches_entered + 1 } else { 0 };
        let is_edited = !has_its_heading && !self.commented.contains(&block.heading);
        self.has_an_edited_branch = is_a_branch && (self.has_an_edited_branch || is_edited);
        self.keeps_its_blocks &= self.is_kept(block, Some(&choice.block));
        // A block that has lost a name may be a new sibling, with the lines that they all have.
        let may_be_a_sibling = !choice.is_evident && self.has_a_twin(&self.commented);
        self.is_in_doubt |= choice.is_in_doubt || may_be_a_sibling;
        self.enter(block.rows.clone(), self.with_its_preamble(block, &choice.block));
    }

    fn is_around(&self, block: &Block, range: &Range<usize>) -> bool {
        if range.is_empty() {
            return block.rows.start < range.start && range.end < block.rows.end;
        }
        if !holds(&block.rows, range) {
            return false;
        }
        // A comment above one statement may be about all those that follow.
        let statement = self.scope.old.text.excerpt(block.heading..block.rows.end).blocks().next();
        let only_adds_a_comment = block.heading > block.rows.start
            && statement.is_some_and(|it| it.rows.end == block.rows.end && holds(&it.rows, range));
        !only_adds_a_comment
    }

    /// The rows of `found`, with the comments and attributes above it if `block` has any.
    fn with_its_preamble(&self, block: &Block, found: &Block) -> Range<usize> {
        if block.heading == block.rows.start {
            return found.rows.clone();
        }
        let mut blocks = self.scope.new.text.whole().blocks();
        blocks.find(|largest| largest.heading == found.heading).unwrap_or(found).rows.clone()
    }

    fn find_block(&self, block: &Block) -> Counterpart {
        let choice = match self.choose(block) {
            Ok(choice) => choice,
            Err(NotFound { has_a_rival }) => {
                let mut replacement = self.replacement(&block.rows);
                replacement.is_in_doubt |=
                    has_a_rival || self.has_an_edited_branch || self.has_a_renamed_block;
                return replacement;
            }
        };
        let is_verbatim = self.scope.is_verbatim(&block.rows, &choice.block.rows);
        let is_only_unwrapped = self.keeps_its_blocks && is_verbatim;
        let may_be_in_a_sibling = self.lost.is_some() && !is_only_unwrapped
            || self.has_a_renamed_block && !is_verbatim
            || self.has_an_edited_branch
                && !(choice.is_evident && is_verbatim || self.is_alone_of_its_kind(block));
        Counterpart {
            lines: choice.block.rows,
            is_in_doubt: self.is_in_doubt || choice.is_in_doubt || may_be_in_a_sibling,
            keeps_its_blocks: self.keeps_its_blocks,
        }
    }

    /// Whether no other line around the branches that `block` is in is of its kind.
    fn is_alone_of_its_kind(&self, block: &Block) -> bool {
        let around = self.outer_scopes.iter().nth_back(self.branches_entered.saturating_sub(1));
        let old = &around.unwrap_or(&self.scope).old;
        let mut others = old.rows.clone().filter(|row| !block.rows.contains(row));
        !others.any(|row| old.text.is_of_the_kind_of(row, old.text, block.heading))
    }

    /// What several blocks that follow each other have become.
    fn find_in_pieces(&self, range: &Range<usize>) -> Counterpart {
        let mut pieces = self.scope.old.text.excerpt(range.clone()).outermost_blocks();
        if pieces.len() > 2 * PIECES_AT_EACH_END {
            pieces.drain(PIECES_AT_EACH_END..pieces.len() - PIECES_AT_EACH_END);
        }
        let all: Vec<Counterpart> = pieces.iter().map(|it| self.clone().find(&it.rows)).collect();
        let mut found: Vec<&Counterpart> = all.iter().filter(|it| !it.lines.is_empty()).collect();
        // While some of the lines are still in their block, the comment stays there.
        let has_stayed = |piece: &&Counterpart| overlap(&piece.lines, &self.scope.new.rows);
        if found.iter().any(has_stayed) {
            found.retain(has_stayed);
        }
        let Some(first) = found.first() else {
            return all.first().cloned().unwrap_or_else(|| self.replacement(range));
        };
        let hull = found.iter().fold(first.lines.clone(), |hull, piece| {
            hull.start.min(piece.lines.start)..hull.end.max(piece.lines.end)
        });
        let length: usize = found.iter().map(|piece| piece.lines.len()).sum();
        let is_scattered = hull.len() > 2 * (length + range.len());
        let is_in_order = found.is_sorted_by_key(|piece| piece.lines.start);
        Counterpart {
            lines: if is_scattered { first.lines.clone() } else { hull },
            is_in_doubt: is_scattered || !is_in_order || found.iter().any(|it| it.is_in_doubt),
            keeps_its_blocks: all.iter().all(|piece| piece.keeps_its_blocks),
        }
    }

    fn replacement(&self, range: &Range<usize>) -> Counterpart {
        let found = self.scope.replacement(range, self.lost.as_ref().unwrap_or(range));
        let has_its_text = self.scope.is_verbatim(range, &found.lines);
        let is_blank = self.scope.old.text.without_blank_ends(range.clone()).is_empty();
        let may_be_a_twin = (self.lost.is_some() || has_its_text && !is_blank)
            && !found.lines.is_empty()
            && self.has_a_twin(range);
        Counterpart {
            is_in_doubt: self.is_in_doubt || found.is_in_doubt || may_be_a_twin,
            lines: found.lines,
            keeps_its_blocks: false,
        }
    }

    /// What `block` has become in the scope or, if it has been moved out of that, in one around it.
    fn choose(&self, block: &Block) -> Result<Choice, NotFound> {
        let new = &self.scope.new;
        // In a block that is gone, nothing tells a repeated line from the same line of a sibling.
        let can_be_told = self.lost.is_none()
            || !self.has_a_twin(&block.rows)
            || self.scope.undisturbed(block).is_some();
        let inside = can_be_told.then(|| self.scope.choose(block, &self.commented)).flatten();
        let is_verbatim = |choice: &Choice| self.scope.is_verbatim(&block.rows, &choice.block.rows);
        let moved =
            if inside.as_ref().is_some_and(is_verbatim) { None } else { self.move_of(block) };
        let Some(moved) = moved else { return inside.ok_or(NotFound { has_a_rival: false }) };

        let in_its_place = match &inside {
            Some(inside) => inside.block.rows.clone(),
            None => self.replacement(&block.rows).lines,
        };
        let keeps_its_names = moved.is_outweighed_by(&new.text.excerpt(in_its_place.clone()));
        if keeps_its_names && !in_its_place.is_empty() {
            return inside.ok_or(NotFound { has_a_rival: false });
        }
        let is_a_definition = block.rows.len() > 1 && !self.is_a_branch(block);
        if is_a_definition && inside.is_none() || moved.is_called_from(&self.scope) {
            return Ok(moved.choice);
        }
        if in_its_place.is_empty() || moved.is_in_its_function && !self.has_a_sure_heading {
            let depth_at = |row: usize| new.text.depth_at(row);
            let is_hoisted = depth_at(moved.choice.block.heading) <= depth_at(new.rows.start);
            let is_in_doubt = moved.choice.is_in_doubt
                || !is_hoisted
                || inside.is_some()
                || self.has_a_twin(&block.rows);
            return Ok(Choice { is_in_doubt, ..moved.choice });
        }
        let inside = inside.map(|inside| Choice { is_in_doubt: true, ..inside });
        inside.ok_or(NotFound { has_a_rival: true })
    }

    /// The place outside the scope, the nearest, to which `block` may have been moved.
    fn move_of(&self, block: &Block) -> Option<PossibleMove> {
        // A heading does not leave its own block.
        if block.rows.start == self.scope.old.rows.start {
            return None;
        }
        self.outer_scopes.iter().rev().enumerate().find_map(|(level, outer)| {
            let is_in_its_function = level < self.branches_entered;
            outer.move_out_of(&self.scope, block, &self.commented, is_in_its_function)
        })
    }

    /// Whether `block` has its name or, under another, all its other lines. A branch has no name, so
    /// it matters only where the commented lines have a twin in another.
    fn is_kept(&self, block: &Block, found: Option<&Block>) -> bool {
        let Scope { old, new } = &self.scope;
        let heading = old.text.lines[block.heading];
        let heading_now = found.map(|found| new.text.lines[found.heading]);
        if self.is_a_branch(block) {
            return !self.has_a_twin(&self.commented)
                || heading_now.map(str::trim) == Some(heading.trim());
        }
        let body = |block: &Block| block.heading + 1..block.rows.end;
        heading_now.map(heading_name) == Some(heading_name(heading))
            || found.is_some_and(|found| self.scope.is_verbatim(&body(block), &body(found)))
    }

    fn is_a_branch(&self, block: &Block) -> bool {
        let heading = self.scope.old.text.lines[block.heading];
        let heading = heading.trim_start_matches([' ', '\t', '}']);
        code::opens_control_flow(heading)
            || ["case ", "when ", "default:"].iter().any(|it| heading.starts_with(it))
    }

    /// Whether each line of `range` is somewhere else in the old version too.
    fn has_a_twin(&self, range: &Range<usize>) -> bool {
        let text = self.scope.old.text;
        range.clone().all(|row| text.whole().rows_with_line(text, row).len() != 1)
    }
}
