//! Findings on a working tree whose code has left the diff only because it was committed or pushed.

use super::context::ReviewContext;
use crate::deep_review::code::anchor::squeeze;
use crate::deep_review::code::follow;
use crate::deep_review::types::finding::{Finding, FindingClaim};
use crate::deep_review::types::review::ReviewResult;
use crate::diff::{FileStatus, Side};

/// Gives the earlier findings the new names of their files, where the diff may no longer show the rename.
pub async fn follow_renames(earlier: &mut ReviewResult, context: &ReviewContext<'_>) {
    let Ok(git) = &context.inputs.git else { return };
    if !has_base_moved(earlier, context) {
        return;
    }
    // The earlier snapshot may have been pruned.
    let Ok(since) = git.diff_of_trees(&earlier.head_sha, &context.pull.metadata.head_sha).await
    else {
        return;
    };
    for file in since.files.iter().filter(|file| file.status == FileStatus::Renamed) {
        let findings = earlier.findings.iter_mut();
        for finding in findings.filter(|finding| finding.claim.path() == file.base_path()) {
            finding.claim.path = Some(file.path.clone());
        }
    }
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
        let hunks = context.pull.diff.files_at(claim.path()).flat_map(|(_, file)| file.hunks());
        let added = hunks.flat_map(|hunk| hunk.lines()).filter(|line| line.old.is_none());
        let added: Vec<&str> = added.map(|line| line.text()).collect();
        return trace.is_on_a_deletion && !squeeze(&added.join("\n")).contains(&code);
    }
    let lines: Vec<&str> = source.lines().collect();
    let places = lines.windows(trace.code.lines().count().max(1)).zip(1..);
    let mut copies =
        places.filter(|(place, _)| squeeze(&place.join("\n")) == code).map(|(_, line)| line);
    let is_in_its_function = |line: u32| {
        let there = FindingClaim { line: Some(line), ..claim.clone() };
        follow::enclosure_of(&there, &context.head) == trace.enclosure
    };
    let has_a_function = trace.enclosure.as_ref().is_some_and(|names| !names.is_empty());
    copies.clone().count() > trace.twins.len() || has_a_function && copies.any(is_in_its_function)
}

fn has_base_moved(earlier: &ReviewResult, context: &ReviewContext<'_>) -> bool {
    let metadata = &context.pull.metadata;
    metadata.is_work_tree() && earlier.history.base_sha != metadata.base_sha
}
