//! The search for some commented lines: through the blocks around them, the outermost first.

use std::ops::Range;

use super::choice::Choice;
use super::index::{WordKind, holds, overlap};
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
    is_in_doubt: bool,
    keeps_its_blocks: bool,
}

impl<'a> Search<'a> {
    pub fn new(whole_file: Scope<'a>, commented: Range<usize>) -> Self {
        Self {
            commented,
            scope: whole_file,
            outer_scopes: Vec::new(),
            lost: None,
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
            if let Some(choice) = self.choose(block) {
                self.keeps_its_blocks &= self.is_kept(block, Some(&choice.block));
                // A block that has lost a name may be a new sibling, with the lines that they all have.
                self.is_in_doubt |=
                    choice.is_in_doubt || !choice.is_evident && self.has_a_twin(&self.commented);
                let rows = self.with_its_preamble(block, &choice.block);
                self.enter(block.rows.clone(), rows);
            } else {
                self.keeps_its_blocks &= self.is_kept(block, None);
                self.lost.get_or_insert(block.rows.clone());
            }
        }
        self.find_in_pieces(range)
    }

    fn is_around(&self, block: &Block, range: &Range<usize>) -> bool {
        if range.is_empty() {
            return block.rows.start < range.start && range.end < block.rows.end;
        }
        // A comment above one statement may be about all those that follow.
        let statement = self.scope.old.text.excerpt(block.heading..block.rows.end).blocks().next();
        let only_adds_a_comment = block.heading > block.rows.start
            && statement.is_some_and(|it| it.rows.end == block.rows.end && holds(&it.rows, range));
        holds(&block.rows, range) && !only_adds_a_comment
    }

    /// The rows of `found`, with the comments and attributes above it if `block` has any.
    fn with_its_preamble(&self, block: &Block, found: &Block) -> Range<usize> {
        let mut blocks = self.scope.new.text.whole().blocks();
        let largest = blocks.find(|largest| largest.heading == found.heading);
        largest.filter(|_| block.heading > block.rows.start).unwrap_or(found).rows.clone()
    }

    fn find_block(&self, block: &Block) -> Counterpart {
        let Some(choice) = self.choose(block) else {
            let mut replacement = self.replacement(&block.rows);
            replacement.is_in_doubt |= self.copy_outside(block).is_some();
            return replacement;
        };
        let Scope { old, new } = &self.scope;
        let is_only_unwrapped = self.keeps_its_blocks
            && old.text.has_the_lines_of(block.rows.clone(), new.text, choice.block.rows.clone());
        let may_be_in_a_sibling = self.lost.is_some() && !is_only_unwrapped;
        Counterpart {
            lines: choice.block.rows,
            is_in_doubt: self.is_in_doubt || choice.is_in_doubt || may_be_in_a_sibling,
            keeps_its_blocks: self.keeps_its_blocks,
        }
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
        let Scope { old, new } = &self.scope;
        let has_its_text = old.text.has_the_lines_of(range.clone(), new.text, found.lines.clone());
        let is_blank = old.text.without_blank_ends(range.clone()).is_empty();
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
    fn choose(&self, block: &Block) -> Option<Choice> {
        // In a block that is gone, nothing tells a repeated line from the same line of a sibling.
        let can_be_told = self.lost.is_none()
            || !self.has_a_twin(&block.rows)
            || self.scope.undisturbed(block).is_some();
        if can_be_told && let Some(choice) = self.scope.choose(block, &self.commented) {
            return Some(choice);
        }
        let mut copy = self.copy_outside(block)?;
        let replacement = self.replacement(&block.rows).lines;
        let is_named = block.rows.len() > 1 && !self.is_a_branch(block);
        if is_named || self.is_called_from(&replacement, &copy.block) {
            return Some(copy);
        }
        let depth_at = |row: usize| self.scope.new.text.depth_at(row);
        copy.is_in_doubt |= depth_at(copy.block.heading) > depth_at(self.scope.new.rows.start);
        replacement.is_empty().then_some(copy)
    }

    /// The same lines as `block` in the nearest scope around this one, if no other code has become them.
    fn copy_outside(&self, block: &Block) -> Option<Choice> {
        let Scope { old, new } = &self.scope;
        self.outer_scopes.iter().rev().find_map(|outer| {
            let copy = outer.choose(block, &self.commented)?;
            let rows = &copy.block.rows;
            let is_the_same = old.text.has_the_lines_of(block.rows.clone(), new.text, rows.clone());
            (is_the_same && !overlap(rows, &new.rows)).then_some(copy)
        })
    }

    /// Whether `lines` have a new name that heads a block around `moved`. So it is when code has been
    /// taken out into a function.
    fn is_called_from(&self, lines: &Range<usize>, moved: &Block) -> bool {
        let Scope { old, new } = &self.scope;
        let caller = new.text.excerpt(lines.clone());
        let around = new.text.whole().blocks().filter(|block| {
            holds(&block.rows, &moved.rows)
                && block.heading < moved.rows.start
                && !overlap(&block.rows, lines)
        });
        let mut names = around.flat_map(|block| new.text.names_at(block.heading));
        names.any(|name| {
            name.kind == WordKind::Name && caller.has(*name) && !old.text.whole().has(*name)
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
            || found
                .is_some_and(|found| old.text.has_the_lines_of(body(block), new.text, body(found)))
    }

    fn is_a_branch(&self, block: &Block) -> bool {
        let heading = self.scope.old.text.lines[block.heading];
        code::opens_control_flow(heading.trim_start_matches([' ', '\t', '}']))
    }

    /// Whether each line of `range` is somewhere else in the old version too.
    fn has_a_twin(&self, range: &Range<usize>) -> bool {
        let text = self.scope.old.text;
        range.clone().all(|row| text.whole().rows_with_line(text, row).len() != 1)
    }
}
