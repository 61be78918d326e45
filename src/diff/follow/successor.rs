//! Which file of another diff of the same pull request a file has become.

use std::collections::HashSet;

use crate::diff::{Diff, FileDiff, FileStatus};
use crate::text::similarity::has_another_subject;

impl Diff {
    /// The file of `other` that `file` of this diff has become, under whatever name.
    pub(crate) fn successor<'a>(&self, file: &FileDiff, other: &'a Self) -> Option<&'a FileDiff> {
        let was_in_base =
            |file: &FileDiff| !matches!(file.status, FileStatus::Added | FileStatus::Copied);
        let same_origin = |candidate: &&FileDiff| {
            was_in_base(file) && was_in_base(candidate) && candidate.base_path() == file.base_path()
        };
        let same_path = |candidate: &&FileDiff| candidate.path == file.path;
        let files_in_other =
            |path: &str| other.files_at(path).map(|(_, candidate)| candidate).collect::<Vec<_>>();
        let by_origin = files_in_other(file.base_path()).into_iter().find(same_origin);
        let by_name = by_origin.or_else(|| files_in_other(&file.path).into_iter().rfind(same_path));
        if by_name.is_some_and(|namesake| self.may_have_lost_its_name(file, namesake, other)) {
            return None;
        }
        by_name.or_else(|| {
            // Git sees no rename where the pull request added the file, or the base renamed it.
            let may_be_successor = |candidate: &&FileDiff| {
                candidate.status == file.status
                    && self.files_at(&candidate.path).all(|(_, known)| known.path != candidate.path)
                    && if was_in_base(file) {
                        file.has_the_base_of(candidate)
                    } else {
                        self.is_the_likeliest_source(file, candidate, other)
                    }
            };
            let mut candidates = other.files.iter().filter(may_be_successor);
            let first = candidates.next()?;
            if candidates.next().is_some() {
                return None;
            }
            Some(first)
        })
    }

    /// Whether `namesake` may be another file, which has taken the name of `file`. So it is if
    /// `file` is more like one that has turned up at another path, or `namesake` is more like one
    /// that has gone.
    fn may_have_lost_its_name(&self, file: &FileDiff, namesake: &FileDiff, other: &Self) -> bool {
        if file.content == namesake.content || file.hunks().is_empty() {
            return false;
        }
        let is_a_new_copy = |copy: &FileDiff| {
            copy.path != namesake.path
                && ends_as_the_same_file(file, copy)
                && !self.files_at(&copy.path).any(|(_, known)| ends_as_the_same_file(file, known))
        };
        if file.status != FileStatus::Added {
            return other.files.iter().any(is_a_new_copy);
        }
        let lines = lines_of(file);
        let namesakes_lines = lines_of(namesake);
        let shared = lines.intersection(&namesakes_lines).count();
        let has_one_more_like = |lines: &HashSet<&str>, with_it: &Self, without_it: &Self| {
            with_it.files.iter().any(|rival| {
                rival.status == FileStatus::Added
                    && without_it.files_at(&rival.path).next().is_none()
                    && lines_of(rival).intersection(lines).count() > shared
            })
        };
        let has_lost_lines = shared < lines.len();
        has_lost_lines
            && (other.files.iter().any(is_a_new_copy) || has_one_more_like(&lines, other, self))
            || has_one_more_like(&namesakes_lines, self, other)
    }

    /// Whether `renamed`, which is new in `other`, has most of the lines of `file`, and more of
    /// them than of any other file that has gone or is the same. A push may drop one file and
    /// rename its twin.
    fn is_the_likeliest_source(&self, file: &FileDiff, renamed: &FileDiff, other: &Self) -> bool {
        let lines = lines_of(renamed);
        let shared_with = |source: &FileDiff| lines_of(source).intersection(&lines).count();
        let shared = shared_with(file);
        let may_be_its_source = |rival: &&FileDiff| {
            rival.path != file.path
                && (other.files_at(&rival.path).next().is_none()
                    || ends_as_the_same_file(rival, renamed)
                        && !ends_as_the_same_file(file, renamed))
        };
        let texts = [file, renamed].map(|it| Vec::from_iter(lines_of(it)).join("\n"));
        shared * 2 > lines.len().max(lines_of(file).len())
            && !has_another_subject([&file.path, &renamed.path], [&texts[0], &texts[1]])
            && self.files.iter().filter(may_be_its_source).all(|rival| shared_with(rival) < shared)
    }
}

/// Whether two diffs are known to leave the same text at their heads.
fn ends_as_the_same_file(first: &FileDiff, second: &FileDiff) -> bool {
    let are_added = [first, second].iter().all(|file| file.status == FileStatus::Added);
    are_added && first.content == second.content
        || head_blob(first).is_some_and(|blob| head_blob(second) == Some(blob))
}

fn head_blob(file: &FileDiff) -> Option<&str> {
    let (_, after) = file.index.as_ref()?.split_once("..")?;
    after.split(' ').next().filter(|blob| blob.contains(|digit| digit != '0'))
}

fn lines_of(file: &FileDiff) -> HashSet<&str> {
    file.hunks().iter().flat_map(|hunk| hunk.text.lines()).collect()
}
