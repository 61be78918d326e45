//! How much of what stood around a block of the old version stands around one of the new.

use super::Scope;
use super::weights::{LocatedWords, WeightedWords};
use crate::text::blocks::Block;

/// The number of lines on each side that may be neighbours, and the number of all those that are kept.
const REACH: usize = 12;
const KEPT: usize = 6;

/// How many lines nearer or further a neighbour may have come, and still count.
const MAX_SHIFT: usize = 3;

/// What is left of a neighbour's weight for each line between, and for each line that it has shifted.
const PER_LINE: f64 = 0.7;
const PER_SHIFT: f64 = 0.5;

/// What is left of it past a blank line, or outside the block around.
const PER_BOUNDARY: f64 = 0.3;

/// A check or an error handler follows the step that it is about, so a line below weighs less.
const BELOW_WEIGHT: f64 = 0.5;

/// The lines around an old block that say most about its place, located in the new version.
pub struct Neighbors<'a> {
    /// The rows of the new version that have a name. Distances count only these.
    named_rows: &'a [usize],
    heaviest: Vec<Neighbor<'a>>,
}

/// The share of some neighbours that a block has, from 0 to 1.
#[derive(Debug, Clone, Copy)]
pub struct KeptNeighbors {
    pub all: f64,
    pub above: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Above,
    Below,
}

struct Neighbor<'a> {
    direction: Direction,
    /// The number of named rows between it and the block.
    distance: usize,
    weight: f64,
    /// `None` for the start or the end of the scope.
    words: Option<LocatedWords<'a>>,
}

impl<'a> Neighbors<'a> {
    pub fn of(scope: &Scope<'a>, block: &Block) -> Self {
        let Scope { old, new } = scope;
        let above = (old.rows.start..block.rows.start).rev();
        let mut neighbors = along(scope, block, Direction::Above, above);
        neighbors.extend(along(scope, block, Direction::Below, block.rows.end..old.rows.end));
        neighbors.sort_by(|first, second| second.weight.total_cmp(&first.weight));
        neighbors.truncate(KEPT);
        Self { named_rows: new.named_rows(), heaviest: neighbors }
    }

    /// The rows that are near a rare word of a neighbour, on the side where the block would be.
    pub fn rows_beside_them(&self) -> Vec<usize> {
        let mut rows = Vec::new();
        for Neighbor { direction, distance, words, .. } in &self.heaviest {
            for row in words.iter().flat_map(LocatedWords::rows_of_the_rare) {
                let reach = 2 * (distance + MAX_SHIFT) + 1;
                rows.extend(match direction {
                    Direction::Above => row..row + reach,
                    Direction::Below => row.saturating_sub(reach)..row,
                });
            }
        }
        rows
    }

    pub fn kept_by(&self, block: &Block) -> KeptNeighbors {
        let (above, rest) = self
            .named_rows
            .split_at(self.named_rows.partition_point(|row| *row < block.rows.start));
        let below = &rest[rest.partition_point(|row| *row < block.rows.end)..];
        let mut kept = [0.0; 2];
        let mut total = [0.0; 2];
        for neighbor in &self.heaviest {
            let share_at = |distance: usize| {
                let (row, rows_there) = match neighbor.direction {
                    Direction::Above => (above.iter().nth_back(distance), above.len()),
                    Direction::Below => (below.get(distance), below.len()),
                };
                let share: f64 = match &neighbor.words {
                    Some(words) => words.share_in(&row.map(|row| *row..row + 1)?),
                    None => (distance == rows_there).then_some(1.0)?,
                };
                let shift = distance.abs_diff(neighbor.distance);
                // Squared, the words that a sibling shares with it count for next to nothing.
                Some(share.powi(2) * PER_SHIFT.powi(shift as i32))
            };
            let distances =
                neighbor.distance.saturating_sub(MAX_SHIFT)..=neighbor.distance + MAX_SHIFT;
            let best = distances.filter_map(share_at).fold(0.0, f64::max);
            kept[neighbor.direction as usize] += neighbor.weight * best;
            total[neighbor.direction as usize] += neighbor.weight;
        }
        let share = |kept: f64, total: f64| if total > 0.0 { kept / total } else { 0.0 };
        KeptNeighbors {
            all: share(kept[0] + kept[1], total[0] + total[1]),
            above: share(kept[0], total[0]),
        }
    }
}

/// The neighbours of `block` in `rows`, which lead away from it.
fn along<'a>(
    scope: &Scope<'a>,
    block: &Block,
    direction: Direction,
    rows: impl Iterator<Item = usize>,
) -> Vec<Neighbor<'a>> {
    let text = scope.old.text;
    let mut neighbors = Vec::new();
    let mut closeness = if direction == Direction::Above { 1.0 } else { BELOW_WEIGHT };
    let mut depth = text.depth_at(block.heading);
    let mut follows_a_blank = false;
    for row in rows {
        if neighbors.len() == REACH {
            return neighbors;
        }
        let leaves_a_block = !text.is_blank(row) && text.depth_at(row) < depth;
        if leaves_a_block && direction == Direction::Below || text.is_blank(row) && !follows_a_blank
        {
            closeness *= PER_BOUNDARY;
        }
        follows_a_blank = text.is_blank(row);
        if text.has_a_name(row) {
            let words = WeightedWords::of_neighbor(scope, row);
            let weight = closeness * words.heaviest();
            let distance = neighbors.len();
            neighbors.push(Neighbor {
                direction,
                distance,
                weight,
                words: Some(words.located_in(&scope.new)),
            });
            closeness *= PER_LINE;
        }
        // The line that opens a block is still close to all that is inside.
        if leaves_a_block && direction == Direction::Above {
            closeness *= PER_BOUNDARY;
        }
        if leaves_a_block {
            depth = text.depth_at(row);
        }
    }
    let weight = closeness * PER_BOUNDARY;
    neighbors.push(Neighbor { direction, distance: neighbors.len(), weight, words: None });
    neighbors
}
