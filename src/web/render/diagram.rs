//! Where the boxes and arrows of a cohort's diagram go. Callers stand left of what they call.

use std::collections::VecDeque;

use minijinja::Value;
use minijinja::value::Serde;
use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

use crate::text;

/// The sizes are in pixels, for the font that `pull.css` gives a diagram.
const CHARACTER_WIDTH: f32 = 7.3;
const BOX_PADDING: f32 = 16.0;
const BOX_HEIGHT: f32 = 24.0;
const ROW_HEIGHT: f32 = 34.0;
const COLUMN_GAP: f32 = 48.0;
const MAX_LABEL_CHARS: usize = 44;

/// One definition calling another, as the protocol gives it.
#[derive(Deserialize)]
pub struct DefinitionCall {
    from: String,
    to: String,
}

#[derive(Serialize)]
struct CallDiagram {
    width: f32,
    height: f32,
    boxes: Vec<DefinitionBox>,
    /// The `d` of each arrow's path.
    arrows: Vec<String>,
}

#[derive(Serialize)]
struct DefinitionBox {
    label: String,
    x: f32,
    y: f32,
    width: f32,
    height: f32,
}

pub fn lay_out(Serde(calls): Serde<Vec<DefinitionCall>>) -> Value {
    let mut names: Vec<&str> = Vec::new();
    let mut index_of = |name| {
        names.iter().position(|known| *known == name).unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        })
    };
    let edges: Vec<(usize, usize)> = calls
        .iter()
        .map(|call| (index_of(call.from.as_str()), index_of(call.to.as_str())))
        .collect();
    let boxes = place_boxes(&names, &columns_of(names.len(), &edges));
    let arrows = edges
        .iter()
        .filter(|(from, to)| from != to)
        .map(|(from, to)| arrow(&boxes[*from], &boxes[*to]));
    Serde(CallDiagram {
        width: boxes.iter().map(|drawn| drawn.x + drawn.width).fold(0.0, f32::max)
            + COLUMN_GAP / 2.0,
        height: boxes.iter().map(|drawn| drawn.y + ROW_HEIGHT).fold(0.0, f32::max),
        arrows: arrows.collect(),
        boxes,
    })
    .into()
}

/// The column of each definition: one right of its rightmost caller. A cycle is entered at its
/// first member.
fn columns_of(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let mut columns = vec![0; count];
    let mut unplaced: VecDeque<usize> = (0..count).collect();
    while !unplaced.is_empty() {
        let waits = |callee: &usize| {
            edges.iter().any(|(from, to)| to == callee && from != to && unplaced.contains(from))
        };
        let next = unplaced.iter().position(|definition| !waits(definition)).unwrap_or(0);
        let Some(caller) = unplaced.remove(next) else { break };
        for (_, callee) in
            edges.iter().filter(|(from, to)| *from == caller && unplaced.contains(to))
        {
            columns[*callee] = columns[*callee].max(columns[caller] + 1);
        }
    }
    columns
}

fn place_boxes(names: &[&str], columns: &[usize]) -> Vec<DefinitionBox> {
    let unplaced = |name: &&str| {
        let label = text::excerpt(name, MAX_LABEL_CHARS);
        let width = (label.width() as f32 * CHARACTER_WIDTH + BOX_PADDING).ceil();
        DefinitionBox { label, x: 0.0, y: 0.0, width, height: BOX_HEIGHT }
    };
    let mut boxes: Vec<DefinitionBox> = names.iter().map(unplaced).collect();
    let mut left = 1.0;
    for column in 0..=columns.iter().copied().max().unwrap_or(0) {
        let mut widest: f32 = 0.0;
        let in_column =
            boxes.iter_mut().zip(columns).filter(|(_, its_column)| **its_column == column);
        for (row, (drawn, _)) in in_column.enumerate() {
            drawn.x = left;
            drawn.y = 1.0 + row as f32 * ROW_HEIGHT;
            widest = widest.max(drawn.width);
        }
        left += widest + COLUMN_GAP;
    }
    boxes
}

/// A curve from the caller's right edge to the callee's left edge, or to its right edge in a cycle.
fn arrow(from: &DefinitionBox, to: &DefinitionBox) -> String {
    let (start_x, start_y) = (from.x + from.width, from.y + BOX_HEIGHT / 2.0);
    let end_y = to.y + BOX_HEIGHT / 2.0;
    let bend = COLUMN_GAP / 2.0;
    let (end_x, bend_x) =
        if to.x > from.x { (to.x, to.x - bend) } else { (to.x + to.width, to.x + to.width + bend) };
    format!("M{start_x} {start_y}C{} {start_y} {bend_x} {end_y} {end_x} {end_y}", start_x + bend)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_callee_stands_right_of_all_its_callers_and_a_cycle_ends() {
        let edges = [(1, 2), (0, 1), (0, 2), (3, 4), (4, 3), (2, 2)];
        assert_eq!(super::columns_of(5, &edges), [0, 1, 2, 0, 1]);
    }
}
