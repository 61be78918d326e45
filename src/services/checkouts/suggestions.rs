//! Applying a suggestion or a fix to the user's own files, if its lines are still as they were quoted.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::own_file::{OwnFile, cannot_edit};
use super::{OwnCheckouts, QuotedLines};
use crate::blocking::blocking;
use crate::code_graph::OutlinedText;
use crate::diff::{Side, changed_ranges, has_escaped_byte};
use crate::error::{Error, ErrorKind, Result};
use crate::pull::rounds::CommentedText;
use crate::pull::{Metadata, Target, Thread};
use crate::verify::{FixEdit, patch};
use crate::{pull, rich_text, text};

/// What is to be applied.
pub enum Suggestion {
    /// A comment's suggestion, with its position if the comment has several.
    Comment { id: String, index: Option<usize> },
    /// A finding's fix to the code at `commit`. `path` is the file of a patch that names none.
    Fix { commit: String, path: String, edit: FixEdit },
}

/// The edits that a suggestion makes.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SuggestedEdits {
    /// Always true, since a refusal is an error.
    okay: bool,
    /// The edits. Those of one file go from its last line to its first.
    edits: Vec<FileEdit>,
}

/// A replacement of whole lines in a file of the user's.
#[derive(Debug, Serialize, JsonSchema)]
struct FileEdit {
    /// The file's path in the repository.
    path: String,
    /// The file's absolute name.
    file: PathBuf,
    /// The first line that is replaced.
    start_line: usize,
    /// The last line that is replaced.
    end_line: usize,
    /// The lines that go, each ended by a newline.
    old_text: String,
    /// The lines that come, each ended by a newline.
    new_text: String,
}

/// Replacements in one file, counted in the text that they were made for.
struct QuotedFile {
    path: String,
    text: String,
    replacements: Vec<(Range<usize>, String)>,
}

impl OwnCheckouts {
    pub async fn apply(
        &self,
        target: &Target,
        dir: Option<&Path>,
        suggestion: Suggestion,
    ) -> Result<SuggestedEdits> {
        let planned = self.plan(target, dir, suggestion, HashMap::new()).await?;
        blocking(move || {
            planned.iter().try_for_each(|(file, _)| file.ensure_writable())?;
            for (file, edits) in &planned {
                let edits: Vec<_> = edits
                    .iter()
                    .map(|edit| (edit.start_line - 1..edit.end_line, edit.new_text.as_str()))
                    .collect();
                file.replace_with(&file.edited(&edits))?;
            }
            Ok(SuggestedEdits::of(planned))
        })
        .await?
    }

    /// The edits that [`Self::apply`] would make, if the files in `unsaved` had those texts.
    pub async fn preview(
        &self,
        target: &Target,
        dir: Option<&Path>,
        suggestion: Suggestion,
        unsaved: HashMap<PathBuf, String>,
    ) -> Result<SuggestedEdits> {
        Ok(SuggestedEdits::of(self.plan(target, dir, suggestion, unsaved).await?))
    }

    async fn plan(
        &self,
        target: &Target,
        dir: Option<&Path>,
        suggestion: Suggestion,
        unsaved: HashMap<PathBuf, String>,
    ) -> Result<Vec<(OwnFile, Vec<FileEdit>)>> {
        let root = self.checkout_to_edit(target, dir).await?;
        let quoted = match suggestion {
            Suggestion::Comment { id, index } => {
                vec![self.quoted_by_comment(target, &root, &id, index).await?]
            }
            Suggestion::Fix { commit, path, edit } => {
                self.quoted_by_fix(target, &root, &commit, &path, edit).await?
            }
        };
        blocking(move || {
            let real_name =
                |(name, text): (PathBuf, String)| (name.canonicalize().unwrap_or(name), text);
            let mut unsaved: HashMap<PathBuf, String> =
                unsaved.into_iter().map(real_name).collect();
            let plan = |quoted: &QuotedFile| {
                let file = OwnFile::read(&root, &quoted.path)?;
                let now = unsaved.remove(&file.location).unwrap_or_else(|| file.text());
                quoted.ensure_not_renamed(&file, &now)?;
                let edits = quoted.edits_of(&file, &now)?;
                Ok((file, edits))
            };
            quoted.iter().map(plan).collect()
        })
        .await?
    }

    /// The checkout with the branch or else, under any other name, the one at `dir` if that builds on
    /// the pull request's head. Beside a branch of the right name, another one is work that is stacked on it.
    async fn checkout_to_edit(&self, target: &Target, dir: Option<&Path>) -> Result<PathBuf> {
        let with_the_branch = self.checkout_of(target, dir).await;
        if let (Target::Pull(pull), Some(_)) = (target, dir)
            && let Ok(root) = self.repositories.git_in(dir).root().await
            && with_the_branch.is_err()
            && !self.worktrees.is_ours(&root)
        {
            let clone = self.repositories.clone_in(Some(&root));
            let snapshot = self.pulls.snapshot(target).await?;
            let Metadata { head_sha, head_ref, .. } = &snapshot.pull.metadata;
            let has_the_work =
                clone.git().merge_base(head_sha, "HEAD").await.is_ok_and(|base| base == *head_sha);
            let is_stacked = clone.git().has_branch(head_ref).await?;
            if has_the_work && !is_stacked && clone.remote_for(&pull.repo).await.is_some() {
                return Ok(root);
            }
        }
        with_the_branch
    }

    async fn quoted_by_comment(
        &self,
        target: &Target,
        root: &Path,
        id: &str,
        index: Option<usize>,
    ) -> Result<QuotedFile> {
        let pull = self.pulls.snapshot(target).await?.pull;
        let with_its_thread =
            |thread| Some((thread, Thread::comments(thread).find(|comment| comment.id == id)?));
        let (thread, comment) =
            pull.discussion.threads.known().iter().find_map(with_its_thread).ok_or_else(|| {
                let cause =
                    format!("{target} has no comment \"{}\" on its code", text::excerpt(id, 40));
                Error::new(ErrorKind::NotFound, cause, "refresh it")
            })?;
        let replacement = chosen_suggestion(comment, index)?;
        let found = match &thread.local {
            Some(_) if thread.lines_at_replies.contains_key(id) => {
                self.lines_at_the_head(target, root, &pull, thread).await
            }
            Some(facts) if facts.is_place_in_doubt() => {
                return Err(lines_have_changed(&thread.path));
            }
            Some(_) => self.origin_in_a_round(target, &thread.id).await?,
            None => self.lines_of_thread(target, root, &pull, thread).await,
        };
        let QuotedLines { text, lines } = found
            .ok_or_else(|| cannot_edit("The lines that the suggestion is for cannot be read"))?;
        // GitHub keeps a thread on a line that has only been indented.
        let in_the_file = OutlinedText::new(&thread.path, &text).text_of(&lines);
        let is_as_quoted =
            |quoted: String| quoted.trim_start_matches('\u{feff}').lines().eq(in_the_file.lines());
        if !thread.lines_for(comment).is_none_or(|quoted| {
            quoted.contains(char::REPLACEMENT_CHARACTER) || is_as_quoted(quoted)
        }) {
            return Err(lines_have_changed(&thread.path));
        }
        Ok(QuotedFile { path: thread.path.clone(), text, replacements: vec![(lines, replacement)] })
    }

    /// The file that a thread of a round was written on, and its lines there.
    async fn origin_in_a_round(
        &self,
        target: &Target,
        thread: &str,
    ) -> Result<Option<QuotedLines>> {
        let mut rounds = self.rounds.of(target).await?;
        let Some(origin) = rounds.thread_mut(thread).map(|thread| thread.origin.clone()) else {
            return Ok(None);
        };
        let CommentedText(text) = self.store.document(origin.blob.unwrap_or_default()).await?;
        let is_on_new_lines = origin.span.is_some_and(|span| span.is_all_on(Side::Right));
        if !is_on_new_lines {
            return Ok(None);
        }
        Ok(text.zip(origin.lines).map(|(text, lines)| QuotedLines { text, lines }))
    }

    async fn quoted_by_fix(
        &self,
        target: &Target,
        root: &Path,
        commit: &str,
        path: &str,
        edit: FixEdit,
    ) -> Result<Vec<QuotedFile>> {
        match edit {
            FixEdit::Lines { path, first, last, replacement } => {
                let text = self.text_to_fix(target, root, commit, &path).await?;
                let lines = (first as usize).saturating_sub(1)..last as usize;
                Ok(vec![QuotedFile { path, text, replacements: vec![(lines, replacement)] }])
            }
            FixEdit::Patch(text) => self.quoted_by_patch(target, root, commit, path, &text).await,
        }
    }

    /// `default_path` is the file of a patch that names none.
    async fn quoted_by_patch(
        &self,
        target: &Target,
        root: &Path,
        commit: &str,
        default_path: &str,
        patch_text: &str,
    ) -> Result<Vec<QuotedFile>> {
        // A patch may name a file twice, so its text so far is kept beside the old one.
        let mut versions: BTreeMap<&str, (String, String)> = BTreeMap::new();
        for file in patch::parse(patch_text, default_path) {
            let path = file.path_in(|path| root.join(path).exists());
            let (old, patched) = match versions.remove(path) {
                Some(both) => both,
                None => {
                    let old = self.text_to_fix(target, root, commit, path).await?;
                    (old.clone(), old)
                }
            };
            let patched = file
                .apply(Some(&patched))
                .map_err(|why| cannot_edit(format!("The fix's patch of {path} {why}")))?
                .ok_or_else(|| cannot_edit(format!("The fix deletes {path}")))?;
            versions.insert(path, (old, patched));
        }
        if versions.is_empty() {
            return Err(cannot_edit("The fix changes no line"));
        }
        Ok(versions
            .into_iter()
            .map(|(path, (old, new))| QuotedFile::between(path, old, &new))
            .collect())
    }

    async fn text_to_fix(
        &self,
        target: &Target,
        root: &Path,
        commit: &str,
        path: &str,
    ) -> Result<String> {
        self.text_at(target, root, commit, path).await.ok_or_else(|| {
            cannot_edit(format!(
                "The fix is for {path}, which the reviewed code does not have as text"
            ))
        })
    }
}

impl QuotedFile {
    /// The replacements that turn `old` into `new`. One that only adds lines takes in a line beside
    /// them, by which its place is found.
    fn between(path: &str, old: String, new: &str) -> Self {
        let old_lines: Vec<&str> = old.lines().collect();
        let new_lines: Vec<&str> = new.lines().collect();
        let mut changes: Vec<(Range<usize>, Range<usize>)> = Vec::new();
        for (mut before, mut after) in changed_ranges(&old_lines, &new_lines) {
            if before.is_empty() && before.start > 0 {
                before.start -= 1;
                after.start -= 1;
            } else if before.is_empty() && !old_lines.is_empty() {
                before.end += 1;
                after.end += 1;
            }
            match changes.last_mut().filter(|(above, _)| above.end > before.start) {
                Some((above, its_replacement)) => {
                    (above.end, its_replacement.end) = (before.end, after.end)
                }
                None => changes.push((before, after)),
            }
        }
        let with_text = |(before, after): (Range<usize>, Range<usize>)| {
            (before, new_lines[after].iter().flat_map(|line| [*line, "\n"]).collect())
        };
        let replacements = changes.into_iter().map(with_text).collect();
        Self { path: path.into(), text: old, replacements }
    }

    /// Refuses if `file` has lost quoted lines, and another of its kind beside it has them all. A
    /// look-alike may then have taken the name of the file that was meant.
    fn ensure_not_renamed(&self, file: &OwnFile, now: &str) -> Result<()> {
        let has_every_line = |other: &str| text::has_every_line_of(other, &self.text);
        if has_every_line(now) {
            return Ok(());
        }
        let sizes = self.text.len() as u64..=2 * self.text.len() as u64;
        let has_the_quoted_text = |other: &PathBuf| {
            *other != file.location
                && other.extension() == file.location.extension()
                && other
                    .symlink_metadata()
                    .is_ok_and(|found| found.is_file() && sizes.contains(&found.len()))
                && std::fs::read_to_string(other).is_ok_and(|text| has_every_line(&text))
        };
        let folder = file.location.parent().and_then(|folder| folder.read_dir().ok());
        let mut beside_it = folder.into_iter().flatten().flatten().map(|entry| entry.path());
        match beside_it.find(has_the_quoted_text) {
            None => Ok(()),
            Some(other) => Err(Error::usage(
                format!(
                    "{} has changed, and {} has the text that it had",
                    self.path,
                    other.display()
                ),
                "make the change by hand, in the file that it was meant for",
            )),
        }
    }

    /// The same replacements in `now`, the file's text today.
    fn edits_of(&self, file: &OwnFile, now: &str) -> Result<Vec<FileEdit>> {
        let then = OutlinedText::new(&self.path, &self.text);
        let now = OutlinedText::new(&self.path, now);
        let mut edits = Vec::new();
        for (quoted, replacement) in &self.replacements {
            edits.push(self.edit_of(file, &then, &now, quoted, replacement)?);
        }
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.start_line));
        if edits.windows(2).any(|pair| pair[1].end_line >= pair[0].start_line) {
            return Err(lines_have_changed(&self.path));
        }
        Ok(edits)
    }

    /// The edit that puts `replacement` where the `quoted` lines of `then` are in `now`.
    fn edit_of<'a>(
        &self,
        file: &OwnFile,
        then: &OutlinedText<'a>,
        now: &OutlinedText<'a>,
        quoted: &Range<usize>,
        replacement: &str,
    ) -> Result<FileEdit> {
        let path = &self.path;
        let new_lines = replacement.trim_start_matches('\u{feff}').lines();
        let new_text: String = new_lines.flat_map(|line| [line, "\n"]).collect();
        let tracked = then.track_one(quoted.clone(), now);
        if !tracked.is_certain || tracked.lines.is_empty() || tracked.lines.len() != quoted.len() {
            return Err(lines_have_changed(path));
        }
        let old_text = now.text_of(&tracked.lines);
        // A suggestion that keeps its lines and adds others would still find them.
        let added = new_text.lines().count().saturating_sub(quoted.len());
        let has_it_around = |version: &OutlinedText<'_>, lines: &Range<usize>| {
            let mut starts = lines.start.saturating_sub(added)..=lines.start;
            starts.any(|start| version.text_of(&(start..start + quoted.len() + added)) == new_text)
        };
        if old_text == new_text
            || has_it_around(now, &tracked.lines) && !has_it_around(then, quoted)
        {
            return Err(Error::usage(
                format!("{path} has that change already"),
                "there is nothing to do",
            ));
        }
        if !file.is_utf8() && (!new_text.is_ascii() || has_escaped_byte(&new_text)) {
            return Err(cannot_edit(format!(
                "{path} is not UTF-8, and the change is not plain ASCII"
            )));
        }
        Ok(FileEdit {
            path: path.clone(),
            file: file.location.clone(),
            start_line: tracked.lines.start + 1,
            end_line: tracked.lines.end,
            old_text,
            new_text,
        })
    }
}

impl SuggestedEdits {
    fn of(planned: Vec<(OwnFile, Vec<FileEdit>)>) -> Self {
        Self { okay: true, edits: planned.into_iter().flat_map(|(_, edits)| edits).collect() }
    }
}

fn chosen_suggestion(comment: &pull::Comment, index: Option<usize>) -> Result<String> {
    let mut offered = rich_text::suggestions(&comment.body);
    match (offered.len(), index) {
        (0, _) => {
            Err(Error::usage("That comment suggests no code", "choose one with a suggestion"))
        }
        (1, None) => Ok(offered.remove(0)),
        (count, Some(index)) if index < count => Ok(offered.remove(index)),
        (count, _) => {
            let cause = format!("That comment has {}", text::count(count, "suggestion"));
            Err(Error::usage(cause, "choose one with Index, counted from 0"))
        }
    }
}

fn lines_have_changed(path: &str) -> Error {
    let cause = format!(
        "The lines of {path} are no longer as they were quoted, or cannot be told from others like them"
    );
    Error::usage(cause, "nothing was changed, so make the change by hand")
}
