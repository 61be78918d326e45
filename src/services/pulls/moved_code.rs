//! Finding the file that a thread's code has gone to, by a rename or because it was cut and pasted.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::files::MAX_FILE_BYTES;
use crate::blocking::blocking;
use crate::code_graph::OutlinedText;
use crate::diff::{Diff, FileDiff, FileStatus};
use crate::git::Git;
use crate::pull::paths::{ending_of, likeliest_new_path, name_of, stem_of};
use crate::pull::rounds::{Round, RoundThread, ThreadOrigin};
use crate::text;

/// How many of the latest rounds are searched for a move, since each costs a call of git.
const ROUNDS_SEARCHED: usize = 8;

/// Why a file is taken to have the code of some threads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileSuccession {
    HasItsPath,
    IsRenamed,
    HasTheDefinition,
    /// It has a definition with the same first line, which may be the old one edited or a namesake.
    HasItsHeading,
}

/// The changes between earlier heads and later ones. Git is asked once for each pair.
pub struct MovesSince<'a> {
    git: &'a Git,
    head: &'a str,
    rounds: &'a [Round],
    /// By the earlier head and the later one.
    diffs: HashMap<(String, String), Diff>,
}

impl<'a> MovesSince<'a> {
    pub fn new(git: &'a Git, head: &'a str, rounds: &'a [Round]) -> Self {
        Self { git, head, rounds, diffs: HashMap::new() }
    }

    /// The new name of a thread's file, whose text was `then`.
    pub async fn renamed_file(&mut self, origin: &ThreadOrigin, then: &str) -> Option<String> {
        let git = self.git;
        let diff = self.diff(&origin.head_sha, self.head).await;
        let files_with = |statuses: [FileStatus; 2]| {
            diff.files.iter().filter(move |file| statuses.contains(&file.status))
        };
        let gone = files_with([FileStatus::Renamed, FileStatus::Deleted]).map(FileDiff::base_path);
        let namesakes: Vec<&str> = gone
            .filter(|path| *path != origin.path && name_of(path) == name_of(&origin.path))
            .collect();
        let namesakes = git.files_at(&origin.head_sha, &namesakes, MAX_FILE_BYTES).await.ok()?;
        if namesakes.values().any(|file| Some(&file.blob) == origin.blob.as_ref()) {
            let new = files_with([FileStatus::Renamed, FileStatus::Added]);
            let new_paths: Vec<&str> = new.map(|file| file.path.as_str()).collect();
            return likeliest_new_path(&origin.path, &new_paths).map(Into::into);
        }
        let mut files = diff.files_at(&origin.path).map(|(_, file)| file);
        let by_git = files.find(|file| file.status == FileStatus::Renamed);
        // Git pairs the files that are most alike, and a new sibling can be more so than the edited file.
        let keeps_its_stem = |file: &&FileDiff| stem_of(&file.path) == stem_of(&origin.path);
        let mut added = files_with([FileStatus::Added; 2])
            .filter(|it| keeps_its_stem(it) && has_most_of(it, then));
        let by_its_stem = added.next().filter(|_| added.next().is_none());
        by_git.filter(keeps_its_stem).or(by_its_stem).or(by_git).map(|file| file.path.clone())
    }

    /// The other file that has the top-level definition around a thread's lines, if their own file
    /// has lost it. `then` and `now` are the texts of their own file.
    pub async fn file_with_the_definition(
        &mut self,
        thread: &RoundThread,
        then: &str,
        now: &str,
    ) -> Option<(String, FileSuccession)> {
        let origin = &thread.origin;
        let definition = definition_around(then, origin.lines.as_ref()?.start)?;
        if !has_lost(then, now, &definition) {
            return None;
        }
        let home = match self.new_home_of(&definition, thread).await {
            Some(path) => (path, FileSuccession::HasTheDefinition),
            None => {
                let path = self.only_file_that_gained(&definition[..1], origin, self.head).await?;
                (path, FileSuccession::HasItsHeading)
            }
        };
        // In prose and data, what passes for a definition may be a few lines that a section repeats.
        let (path, lines) = (origin.path.clone(), origin.lines.clone()?);
        let (then, now) = (then.to_owned(), now.to_owned());
        let has_stayed = move || {
            OutlinedText::new(&path, &then)
                .track_one(lines, &OutlinedText::new(&path, &now))
                .is_certain
        };
        (!blocking(has_stayed).await.ok()?).then_some(home)
    }

    async fn new_home_of(&mut self, definition: &[&str], thread: &RoundThread) -> Option<String> {
        let origin = &thread.origin;
        if let Some(path) = self.only_file_that_gained(definition, origin, self.head).await {
            return Some(path);
        }
        // It may have moved as it was in one round, and been edited in the next.
        let later_rounds = self.rounds.iter().rev().filter(|round| round.id > thread.round);
        for round in later_rounds.take(ROUNDS_SEARCHED) {
            let home = self.only_file_that_gained(definition, origin, &round.head_sha).await;
            let Some(path) = home else { continue };
            let mut files = self.diff(&origin.head_sha, self.head).await.files.iter();
            let has_its_heading =
                files.any(|file| file.path == path && has_gained(file, &definition[..1]));
            return has_its_heading.then_some(path);
        }
        None
    }

    /// The one other file of the same language that has gained all the lines of `definition` by `head`.
    async fn only_file_that_gained(
        &mut self,
        definition: &[&str],
        origin: &ThreadOrigin,
        head: &str,
    ) -> Option<String> {
        let may_have_it = |file: &&FileDiff| {
            file.base_path() != origin.path && ending_of(&file.path) == ending_of(&origin.path)
        };
        let files = self.diff(&origin.head_sha, head).await.files.iter().filter(may_have_it);
        let mut homes = files.filter(|file| has_gained(file, definition));
        let home = homes.next()?;
        homes.next().is_none().then(|| home.path.clone())
    }

    /// The diff is empty if a snapshot has been pruned.
    async fn diff(&mut self, earlier: &str, later: &str) -> &Diff {
        match self.diffs.entry((earlier.into(), later.into())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                unknown.insert(self.git.diff_of_trees(earlier, later).await.unwrap_or_default())
            }
        }
    }
}

/// A new file with all the lines that the file at `path` had `then`, some of which that file lacks
/// `now`. It may be that file under a new name or only a copy, which nothing tells apart.
pub fn new_file_with_its_old_text<'d>(
    diff: &'d Diff,
    path: &str,
    then: &str,
    now: &str,
) -> Option<&'d str> {
    if text::has_every_line_of(now, then) {
        return None;
    }
    let line_counts = then.lines().count()..=2 * then.lines().count();
    let has_it = |file: &&FileDiff| {
        let lines = || file.hunks().iter().flat_map(|hunk| hunk.lines()).map(|line| line.text());
        file.status == FileStatus::Added
            && file.path != path
            && ending_of(&file.path) == ending_of(path)
            && line_counts.contains(&lines().count())
            && text::has_every_line_of(&lines().collect::<Vec<_>>().join("\n"), then.trim_end())
    };
    diff.files.iter().find(has_it).map(|file| file.path.as_str())
}

/// The trimmed lines with words of the top-level definition around `row`. `None` for a lone line, such as an
/// import, which can be anywhere.
fn definition_around(text: &str, row: usize) -> Option<Vec<&str>> {
    let lines: Vec<&str> = text.lines().collect();
    let is_a_heading = |line: &&str| line.starts_with(char::is_alphabetic);
    let first = lines.get(..=row)?.iter().rposition(is_a_heading)?;
    let body = lines[first + 1..].iter().copied().take_while(|line| !is_a_heading(line));
    let mut definition = vec![lines[first].trim()];
    definition.extend(body.filter(|line| line.contains(char::is_alphanumeric)).map(str::trim));
    (definition.len() > 1).then_some(definition)
}

/// Whether a file has lost the heading of `definition` and some of its body. One that was only renamed or
/// wrapped has left all of its body behind, and a sibling that has taken its place has most of it.
fn has_lost(then: &str, now: &str, definition: &[&str]) -> bool {
    let count =
        |text: &str, wanted: &str| text.lines().filter(|line| line.trim() == wanted).count();
    let is_lost = |line: &&str| count(now, line) < count(then, line);
    is_lost(&definition[0]) && definition[1..].iter().any(is_lost)
}

fn has_gained(file: &FileDiff, definition: &[&str]) -> bool {
    let added = added_lines(file);
    definition.iter().all(|line| added.contains(line))
}

fn has_most_of(file: &FileDiff, text: &str) -> bool {
    let added = added_lines(file);
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    2 * lines.iter().filter(|line| added.contains(**line)).count() >= lines.len().max(1)
}

fn added_lines(file: &FileDiff) -> HashSet<&str> {
    let lines = file.hunks().iter().flat_map(|hunk| hunk.lines());
    lines.filter(|line| line.old.is_none()).map(|line| line.text().trim()).collect()
}
