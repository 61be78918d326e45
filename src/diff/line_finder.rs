//! Finding runs of lines in a whole file without reading all of it for each.

use std::collections::HashMap;

/// The lines of a file, indexed by their text.
pub(crate) struct LineFinder<'a> {
    /// The file's lines, each with its line end.
    pub lines: Vec<&'a str>,
    positions: HashMap<&'a str, Vec<usize>>,
}

impl<'a> LineFinder<'a> {
    pub fn new(text: &'a str) -> Self {
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let mut positions: HashMap<&str, Vec<usize>> = HashMap::new();
        for (position, line) in lines.iter().enumerate() {
            positions.entry(line).or_default().push(position);
        }
        Self { lines, positions }
    }

    /// The index of the first line of each run that equals `wanted`, from the top.
    pub fn starts<'s>(&'s self, wanted: &'s [&str]) -> impl Iterator<Item = usize> + 's {
        let (offset, positions) = self.rarest(wanted);
        let starts = positions.iter().filter_map(move |position| position.checked_sub(offset));
        starts.filter(|start| self.lines[*start..].starts_with(wanted))
    }

    /// The start of the run nearest to `expected`, among those that equal `wanted` and start at
    /// `from` or later.
    pub fn nearest(&self, wanted: &[&str], from: usize, expected: usize) -> Option<usize> {
        let (offset, positions) = self.rarest(wanted);
        let allowed = &positions[positions.partition_point(|position| *position < from + offset)..];
        let (above, below) =
            allowed.split_at(allowed.partition_point(|position| *position < expected + offset));
        let start_if_equal = |position: &usize| {
            let start = position - offset;
            self.lines[start..].starts_with(wanted).then_some(start)
        };
        let nearest =
            [above.iter().rev().find_map(start_if_equal), below.iter().find_map(start_if_equal)];
        nearest.into_iter().flatten().min_by_key(|start| start.abs_diff(expected))
    }

    /// The index in `wanted` of the line that the file has least often, and where the file has it.
    fn rarest(&self, wanted: &[&str]) -> (usize, &[usize]) {
        let positions_of_lines =
            wanted.iter().map(|line| self.positions.get(*line).map_or(&[][..], Vec::as_slice));
        positions_of_lines
            .enumerate()
            .min_by_key(|(_, positions)| positions.len())
            .unwrap_or_default()
    }
}
