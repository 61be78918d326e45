//! Findings on a working tree whose code has left the diff only because it was committed or pushed.

use std::ops::Range;

use super::context::ReviewContext;
use crate::deep_review::code::anchor::{MIN_EVIDENCE_CHARS, squeeze};
use crate::deep_review::code::{follow, same_code};
use crate::deep_review::types::finding::{Finding, FindingClaim};
use crate::deep_review::types::review::ReviewResult;
use crate::diff::{Diff, FileDiff, FileStatus, Side};

/// The file that has the finding's code now, going by `since`, the diff between the two snapshots.
pub fn file_with_the_code_of<'a>(finding: &Finding, since: &'a Diff) -> Option<&'a FileDiff> {
    let own = since.files.iter().find(|file| file.base_path() == finding.claim.path())?;
    if own.status == FileStatus::Renamed {
        return Some(own);
    }
    let code = squeeze(&finding.trace.code);
    let has_lost_it = code.len() >= MIN_EVIDENCE_CHARS && changes(own, Side::Left).contains(&code);
    let has_gained_it =
        |file: &&FileDiff| has_lost_it && changes(file, Side::Right).contains(&code);
    Some(own).filter(has_gained_it).or_else(|| since.files.iter().find(has_gained_it))
}

/// The lines that are only on this side of the file's diff, squeezed.
pub fn changes(file: &FileDiff, side: Side) -> String {
    let lines = file.hunks().iter().flat_map(|hunk| hunk.lines());
    let changed = lines
        .filter(|line| if side == Side::Left { line.new.is_none() } else { line.old.is_none() });
    squeeze(&changed.map(|line| line.text()).collect::<Vec<_>>().join("\n"))
}

/// Whether the files still have what `finding`, as `earlier` stored it, is about.
pub fn still_holds(finding: &Finding, earlier: &ReviewResult, context: &ReviewContext<'_>) -> bool {
    let Finding { claim, trace, .. } = finding;
    let had_left_before = context.pull.metadata.is_work_tree() && claim.line.is_none();
    let code = squeeze(&trace.code);
    let Some(source) = context.head.text(claim.path()) else { return false };
    if code.is_empty() || !had_left_before && !has_base_moved(earlier, context) {
        return false;
    }
    if claim.side == Side::Left {
        let mut files = context.pull.diff.files_at(claim.path());
        let is_put_back = files.any(|(_, file)| changes(file, Side::Right).contains(&code));
        return trace.is_on_a_deletion && !is_put_back;
    }
    let copies = same_code::rows_in_the_file(source, &trace.code);
    let is_in_its_function = |rows: &Range<usize>| {
        let there = FindingClaim { line: Some(rows.start as u32 + 1), ..claim.clone() };
        follow::enclosure_of(&there, &context.head) == trace.enclosure
    };
    let has_a_function = trace.enclosure.as_ref().is_some_and(|names| !names.is_empty());
    copies.len() > trace.twins.len() || has_a_function && copies.iter().any(is_in_its_function)
}

pub fn has_base_moved(earlier: &ReviewResult, context: &ReviewContext<'_>) -> bool {
    let metadata = &context.pull.metadata;
    metadata.is_work_tree() && earlier.history.base_sha != metadata.base_sha
}
