//! The lines beside a finding that the file has only once. They show that its code has moved to another
//! statement, stage or record, in a format whose structure crs does not know.

use std::collections::HashMap;

use super::source::CommitContents;
use crate::deep_review::types::finding::FindingClaim;
use crate::deep_review::types::trace::NeighborLines;
use crate::diff::Side;
use crate::text;

/// How many are kept on each side, since some may be edited by the next head.
const KEPT_A_SIDE: usize = 3;

/// The nearest of them around a claim's lines today.
pub fn nearest(claim: &FindingClaim, head: &CommitContents) -> Option<NeighborLines> {
    around(claim, head, KEPT_A_SIDE)
}

/// Whether the claim has passed one of the lines that were beside an earlier one, and has neither of the
/// two nearest still beside it. A block that moves as a whole takes one of those along.
pub fn has_moved_past(then: &NeighborLines, claim: &FindingClaim, head: &CommitContents) -> bool {
    let Some(now) = around(claim, head, usize::MAX) else { return false };
    let begin_alike = |a: &[String], b: &[String]| !a.is_empty() && a.first() == b.first();
    let share_one = |a: &[String], b: &[String]| a.iter().any(|line| b.contains(line));
    let has_kept_one = begin_alike(&then.above, &now.above) || begin_alike(&then.below, &now.below);
    !has_kept_one && (share_one(&then.above, &now.below) || share_one(&then.below, &now.above))
}

fn around(claim: &FindingClaim, head: &CommitContents, limit: usize) -> Option<NeighborLines> {
    let source = head.text(claim.path()).filter(|_| claim.side == Side::Right)?;
    let first = claim.line? as usize;
    let last = claim.end_line.map_or(first, |last| last as usize);
    let lines: Vec<&str> = source.lines().map(str::trim).collect();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for line in &lines {
        *counts.entry(line).or_default() += 1;
    }
    let digest_if_unique = |line: &&str| {
        (counts.get(line) == Some(&1) && line.contains(char::is_alphanumeric))
            .then(|| text::digest(line, 8))
    };
    let above = lines.get(..first.checked_sub(1)?)?.iter().rev();
    let below = lines.get(last..)?.iter();
    Some(NeighborLines {
        above: above.filter_map(digest_if_unique).take(limit).collect(),
        below: below.filter_map(digest_if_unique).take(limit).collect(),
    })
}
