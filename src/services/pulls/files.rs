//! Whole files at a head: more context, and both sides for ediff.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Serialize;

use super::Pulls;
use crate::diff::{Content, Diff, FileDiff, Side, decode_text};
use crate::error::{Error, ErrorKind, Result};
use crate::git::PathContent;
use crate::pull::{DiffVersion, Target};
use crate::text::inside_repository;

pub const MAX_FILE_BYTES: usize = 8 * 1024 * 1024;

/// Unchanged lines of a file, to show around a hunk.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ContextLines {
    /// The number of the first line in the old file, or 0 if it is not in that file. With `Since`
    /// it belongs to no real file.
    old: u32,
    /// The number of the first line in the new file.
    new: u32,
    /// The lines, each starting with a space and ending in a newline. They stop at the file's end
    /// and, unless `Since` is true, before the first changed line.
    text: String,
    /// The number of lines in the whole new file.
    total: usize,
}

/// The whole text of a changed file on each side of the diff.
#[derive(Debug, Serialize, JsonSchema)]
pub struct FileVersions {
    /// The text before the change, or empty for an added file.
    old: String,
    /// The text at the head, or empty for a deleted file.
    new: String,
}

impl Pulls {
    /// The `lines` of the new file, up to the first that the pull request changes. With `is_since`
    /// they do not stop there, because what was changed before my last review is context too.
    pub async fn context_lines(
        &self,
        target: &Target,
        version: &DiffVersion,
        path: &str,
        lines: RangeInclusive<u32>,
        is_since: bool,
    ) -> Result<ContextLines> {
        let from = (*lines.start()).max(1);
        let file = if is_since { None } else { Some(changed_file(version, path)?) };
        let new = self.new_text(target, version, path).await?;
        let old_number = |number| file.map_or(Some(number), |file| file.old_number(number));
        let first_old = old_number(from).unwrap_or(0);
        let numbered = new.split_terminator('\n').skip(from as usize - 1).zip(from..=*lines.end());
        let unchanged = numbered
            .take_while(|(_, number)| old_number(*number) == first_old.checked_add(number - from));
        Ok(ContextLines {
            old: first_old,
            new: from,
            text: unchanged.flat_map(|(line, _)| [" ", line, "\n"]).collect(),
            total: new.lines().count(),
        })
    }

    pub async fn file_versions(
        &self,
        target: &Target,
        version: &DiffVersion,
        path: &str,
    ) -> Result<FileVersions> {
        let file = changed_file(version, path)?;
        let new = self.new_text(target, version, path).await?;
        let mismatch = || {
            Error::new(
                ErrorKind::Github,
                format!("{path} at the head does not match its diff"),
                "look at it in the worktree",
            )
        };
        Ok(FileVersions { old: file.base_text(&new).ok_or_else(mismatch)?, new })
    }

    /// A text file at a head, or `None` if it is not there. It is kept, for working offline.
    pub async fn head_text(
        &self,
        target: &Target,
        head: &str,
        path: &str,
    ) -> Result<Option<String>> {
        if let Some(stored) = self.store.head_file(target, head, path).await? {
            return Ok(stored);
        }
        let path = inside_repository(path).ok_or_else(|| {
            Error::usage("That is no path in the repository", "give one from the diff")
        })?;
        let text = match self.repositories.at_commit(target, head).await.entry(path).await? {
            PathContent::File(bytes) if bytes.len() <= MAX_FILE_BYTES => Some(decode_text(&bytes)),
            PathContent::Absent => None,
            PathContent::File(_) | PathContent::Other => {
                return Err(Error::usage(
                    format!("{path} is over 8 MiB, or is not a plain file"),
                    "look at it in the worktree",
                ));
            }
        };
        self.store.save_head_file(target, head, path, text.clone()).await?;
        Ok(text)
    }

    /// `version` with only the file at `path`, and all of its lines as context. `None` if the diff
    /// has no text of that file.
    pub async fn with_whole_file(
        &self,
        target: &Target,
        version: &DiffVersion,
        path: &str,
    ) -> Result<Option<DiffVersion>> {
        let Ok(file) = changed_file(version, path) else { return Ok(None) };
        let whole =
            file.with_whole_context(Side::Right, &self.new_text(target, version, path).await?);
        Ok(whole.map(|file| DiffVersion {
            diff: Diff::new(vec![file], None).into(),
            ..version.clone()
        }))
    }

    /// The text of a file at the head. It is taken from the diff if that holds all of it.
    pub async fn new_text(
        &self,
        target: &Target,
        version: &DiffVersion,
        path: &str,
    ) -> Result<String> {
        let changed = version.diff.files.iter().rfind(|file| file.path == path);
        match changed.and_then(|file| file.whole_text(Side::Right)) {
            Some(text) => Ok(text),
            None => Ok(self.head_text(target, &version.head_sha, path).await?.unwrap_or_default()),
        }
    }
}

fn changed_file<'a>(version: &'a DiffVersion, path: &str) -> Result<&'a FileDiff> {
    let file = version
        .diff
        .files
        .iter()
        .rfind(|file| file.path == path && matches!(file.content, Content::Text(_)));
    file.ok_or_else(|| {
        Error::usage(format!("{path} has no text in this diff"), "choose a changed text file")
    })
}
