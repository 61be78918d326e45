//! Which file has an earlier finding's code, after files have been renamed, split or copied.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::json;

use crate::deep_review::code::anchor::{LineIndex, MIN_EVIDENCE_CHARS, squeeze};
use crate::deep_review::code::{follow, neighbors};
use crate::deep_review::pipeline::committed;
use crate::deep_review::pipeline::context::ReviewContext;
use crate::deep_review::types::finding::Finding;
use crate::deep_review::types::review::{ReviewHistory, ReviewResult};
use crate::diff::{Diff, FileDiff, FileStatus, Side};
use crate::pull::paths::{ending_of, likeliest_new_path, name_of};
use crate::text;

/// The signs that a new file is a finding's file under another name, the strongest first.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct SignsOfARename {
    has_its_changes: bool,
    has_its_code_in_a_like_place: bool,
    has_its_name_in_another_folder: bool,
}

/// Puts each earlier finding in the file that has its code now, and returns the diff between the two
/// heads. That shows what the reviewed diff cannot: the rename of a file that the base does not have,
/// and a move that has been committed. It is empty if no file can have moved.
pub async fn follow_files(earlier: &mut ReviewResult, context: &ReviewContext<'_>) -> Diff {
    let Ok(git) = &context.inputs.git else { return Diff::default() };
    let has_base_moved = committed::has_base_moved(earlier, context);
    let has_findings = !earlier.findings.is_empty() || !earlier.history.fixed.is_empty();
    if !has_findings || !has_base_moved && !has_lost_a_name(&earlier.history, &context.pull.diff) {
        return Diff::default();
    }
    // The clone may no longer have the earlier head.
    let head = &context.pull.metadata.head_sha;
    let since = git.diff_of_trees(&earlier.head_sha, head).await.unwrap_or_default();
    if has_base_moved {
        follow_committed_moves(earlier, &since, &context.pull.diff.paths());
    }
    follow_renames(earlier, &since, &context.pull.diff.paths());
    since
}

/// Whether a file has left the diff, or has been deleted or renamed, since the earlier review.
fn has_lost_a_name(history: &ReviewHistory, diff: &Diff) -> bool {
    let paths: HashSet<&str> = diff.paths().into_iter().collect();
    let is_newly_gone =
        |file: &FileDiff| is_gone(file) && history.files.get(&file.path) != Some(&digest_of(file));
    history.files.keys().any(|path| !paths.contains(path.as_str()))
        || diff.files.iter().any(is_newly_gone)
}

fn is_gone(file: &FileDiff) -> bool {
    matches!(file.status, FileStatus::Deleted | FileStatus::Renamed)
}

fn follow_committed_moves(earlier: &mut ReviewResult, since: &Diff, paths: &[&str]) {
    let renamed = since.files.iter().filter(|file| file.status == FileStatus::Renamed);
    let new_paths: Vec<&str> = renamed.map(|file| file.path.as_str()).collect();
    for finding in &mut earlier.findings {
        let path = finding.claim.path();
        let Some(file) = committed::file_with_the_code_of(finding, since) else { continue };
        let is_paired_at_random = file.status == FileStatus::Renamed
            && has_left_with_a_twin(path, &earlier.history.files, paths);
        let likeliest =
            if is_paired_at_random { likeliest_new_path(path, &new_paths) } else { None };
        finding.claim.path = Some(likeliest.unwrap_or(&file.path).into());
    }
}

/// Gives each finding whose file has left the diff, which now has `paths`, that file's new name.
fn follow_renames(earlier: &mut ReviewResult, since: &Diff, paths: &[&str]) {
    let ReviewHistory { files, fixed, .. } = &mut earlier.history;
    let mut left_behind: Vec<&mut Finding> = earlier.findings.iter_mut().chain(fixed).collect();
    left_behind.retain(|finding| {
        files.contains_key(finding.claim.path()) && !paths.contains(&finding.claim.path())
    });
    if left_behind.is_empty() || since.files.is_empty() {
        return;
    }
    let is_a_rename = |file: &&FileDiff| {
        file.status == FileStatus::Renamed && paths.contains(&file.path.as_str())
    };
    let renames: HashMap<&str, &str> = since
        .files
        .iter()
        .filter(is_a_rename)
        .map(|file| (file.base_path(), &*file.path))
        .collect();
    let new_paths: Vec<&str> =
        paths.iter().copied().filter(|path| !files.contains_key(*path)).collect();
    for finding in left_behind {
        let path = finding.claim.path();
        let renamed = if has_left_with_a_twin(path, files, paths) {
            likeliest_new_path(path, &new_paths)
        } else {
            renames.get(path).copied()
        };
        if let Some(renamed) = renamed {
            finding.claim.path = Some(renamed.into());
        }
    }
    // A file that has only moved is no new one, so it cannot be another finding's file. It gets no
    // digest, since it must be read again under its new name.
    for (old, new) in renames {
        if files.contains_key(old) {
            files.entry(new.into()).or_default();
        }
    }
}

/// Whether another file with the same changes has left the diff too. Git pairs identical files with
/// their new names at random. `files` has the earlier digests, and `paths` are in the diff now.
fn has_left_with_a_twin(path: &str, files: &BTreeMap<String, String>, paths: &[&str]) -> bool {
    let is_its_twin = |(other, digest): (&String, &String)| {
        other != path && Some(digest) == files.get(path) && !paths.contains(&other.as_str())
    };
    files.iter().any(is_its_twin)
}

/// The file that the finding's file was renamed to, where [`follow_renames`] has found none. That is
/// the one new file which is most like it.
pub fn renamed_file<'a>(
    finding: &Finding,
    history: &ReviewHistory,
    lines: &LineIndex<'a>,
    context: &ReviewContext<'_>,
) -> Option<&'a FileDiff> {
    let files = &lines.diff.files;
    let path = finding.claim.path();
    if files.iter().any(|file| file.path == path) {
        return None;
    }
    if let Some(renamed) = files.iter().find(|file| file.base_path() == finding.trace.origin) {
        return Some(renamed);
    }
    if has_left_with_a_twin(path, &history.files, &lines.diff.paths()) {
        return None;
    }
    let is_telling = finding.trace.code.trim().len() >= MIN_EVIDENCE_CHARS;
    let mut candidates = Vec::new();
    let has_the_name_of_another = |file: &FileDiff| {
        let name = name_of(&file.path);
        name != name_of(path) && history.files.keys().any(|known| name_of(known) == name)
    };
    let is_new = |file: &&FileDiff| !history.files.contains_key(&file.path);
    for file in files.iter().filter(is_new) {
        let has_its_changes = history.files.get(path) == Some(&digest_of(file));
        if has_its_changes || is_telling && follow::is_in(&file.path, finding, lines) {
            let signs = SignsOfARename {
                has_its_changes,
                has_its_code_in_a_like_place: follow::has_its_like(
                    &file.path,
                    finding,
                    lines,
                    &context.head,
                ),
                has_its_name_in_another_folder: name_of(&file.path) == name_of(path),
            };
            // Any file can have one of its lines.
            let is_like_it = signs != SignsOfARename::default();
            if has_its_changes || is_like_it && !has_the_name_of_another(file) {
                candidates.push((signs, file));
            }
        }
    }
    candidates.sort_by(|(first, _), (second, _)| second.cmp(first));
    match &candidates[..] {
        // Of exact copies any will do, since each has the defect.
        [(best, _), (next, _), ..] if best == next && !best.has_its_changes => None,
        _ => candidates.first().map(|(_, file)| *file),
    }
}

/// The files that have come into the diff with the like of a finding's code, while its own file has changed. Any of
/// them may be that file under a new name, or only a copy.
pub fn look_alikes<'a>(
    finding: &Finding,
    history: &ReviewHistory,
    lines: &LineIndex<'a>,
    context: &ReviewContext<'_>,
) -> Vec<&'a FileDiff> {
    let mut files = new_files_beside(finding, history, lines);
    files.retain(|file| follow::has_its_like(&file.path, finding, lines, &context.head));
    files
}

/// Whether the finding's file may have been renamed, and another given its name. It counts even if
/// the finding's code was mended in the same push, so that only the lines around it are left.
pub fn may_have_another_name(
    finding: &Finding,
    history: &ReviewHistory,
    lines: &LineIndex<'_>,
    context: &ReviewContext<'_>,
) -> bool {
    let has_its_neighbors = |file: &FileDiff| {
        let source = context.head.text(&file.path).filter(|_| file.status == FileStatus::Added);
        let then = finding.trace.neighbors.as_ref();
        then.zip(source).is_some_and(|(then, source)| neighbors::are_all_in(then, source))
    };
    new_files_beside(finding, history, lines).into_iter().any(|file| {
        follow::has_its_like(&file.path, finding, lines, &context.head) || has_its_neighbors(file)
    })
}

/// Whether the finding's file may have taken in a look-alike: it has changed, and another file with
/// the same code has gone. `since` is the diff between the two heads.
pub fn may_have_taken_in_a_copy(finding: &Finding, since: &Diff) -> bool {
    let path = finding.claim.path();
    let code = squeeze(&finding.trace.code);
    let had_a_copy = |file: &FileDiff| {
        file.path != path && is_gone(file) && committed::changes(file, Side::Left).contains(&code)
    };
    let has_gained_lines = since.files_at(path).any(|(_, file)| file.additions() > 0);
    code.len() >= MIN_EVIDENCE_CHARS && has_gained_lines && since.files.iter().any(had_a_copy)
}

/// The files that have come into the diff, or have taken over the changes of the finding's file.
/// There are none while that file's changes are as they were.
fn new_files_beside<'a>(
    finding: &Finding,
    history: &ReviewHistory,
    lines: &LineIndex<'a>,
) -> Vec<&'a FileDiff> {
    let path = finding.claim.path();
    let then = history.files.get(path);
    if lines.diff.files_at(path).any(|(_, file)| Some(&digest_of(file)) == then) {
        return Vec::new();
    }
    let is_new_there = |file: &&FileDiff| match history.files.get(&file.path) {
        None => true,
        Some(known) => Some(known) != then && Some(&digest_of(file)) == then,
    };
    lines.diff.files.iter().filter(|file| file.path != path).filter(is_new_there).collect()
}

/// The finding in one of its [`look_alikes`], for when its own file no longer has its code. If that file still has
/// its function, the code was mended there, unless the whole file has only changed its name.
pub fn moved_into(
    look_alikes: &[&FileDiff],
    finding: &Finding,
    history: &ReviewHistory,
    lines: &LineIndex<'_>,
    context: &ReviewContext<'_>,
) -> Option<Finding> {
    let first = look_alikes.first()?;
    let path = finding.claim.path();
    let is_the_same_file = |file: &&FileDiff| {
        ending_of(&file.path) == ending_of(path)
            && history.files.get(path) == Some(&digest_of(file))
    };
    if !look_alikes.iter().any(is_the_same_file)
        && follow::still_has_its_function(finding, &context.head)
    {
        return None;
    }
    let mut moved = finding.clone();
    moved.claim.path = Some(first.path.clone());
    let has_its_file_gone = lines.diff.files_at(path).next().is_none();
    if look_alikes.len() > 1 || !has_its_file_gone {
        moved.demoted.get_or_insert("Its code is in another file now".into());
        moved.claim.fix = None;
    }
    let is_there = follow::follow(&mut moved, lines, &context.head);
    if look_alikes.len() > 1 {
        moved.claim.line = None;
        moved.claim.end_line = None;
    }
    is_there.then_some(moved)
}

/// A digest of a file's changes without their line numbers, which merging the base can move.
pub fn digest_of(file: &FileDiff) -> String {
    let hunks: Vec<&str> = file.hunks().iter().map(|hunk| hunk.text.as_str()).collect();
    text::digest(
        json!([hunks, file.new_mode.as_ref().filter(|mode| *mode != "100644")]).to_string(),
        12,
    )
}
