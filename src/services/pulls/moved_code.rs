//! Finding the file that a thread's code has gone to, by a rename or because it was cut and pasted.

use std::collections::{HashMap, HashSet};

use crate::diff::{Diff, FileDiff, FileStatus};
use crate::git::Git;
use crate::pull::paths::ending_of;
use crate::pull::rounds::ThreadOrigin;

/// The changes between earlier heads and the current one. Git is asked once for each head.
pub struct MovesSince<'a> {
    git: &'a Git,
    head: &'a str,
    diffs: HashMap<String, Diff>,
}

impl<'a> MovesSince<'a> {
    pub fn new(git: &'a Git, head: &'a str) -> Self {
        Self { git, head, diffs: HashMap::new() }
    }

    /// The new name of a thread's file.
    pub async fn renamed_file(&mut self, origin: &ThreadOrigin) -> Option<String> {
        let mut files = self.diff_since(origin).await.files_at(&origin.path).map(|(_, file)| file);
        files.find(|file| file.status == FileStatus::Renamed).map(|file| file.path.clone())
    }

    /// The one other file of the same language that has gained the top-level definition around a thread's
    /// lines, if their own file has lost it. One that differs in any line may be a sibling, and does not count.
    /// `then` and `now` are the texts of their own file.
    pub async fn file_with_the_definition(
        &mut self,
        origin: &ThreadOrigin,
        then: &str,
        now: &str,
    ) -> Option<String> {
        let definition = definition_around(then, origin.lines.as_ref()?.start)?;
        if !has_lost(then, now, &definition) {
            return None;
        }
        let may_have_it = |file: &&FileDiff| {
            file.base_path() != origin.path && ending_of(&file.path) == ending_of(&origin.path)
        };
        let files = self.diff_since(origin).await.files.iter().filter(may_have_it);
        let mut homes = files.filter(|file| has_gained(file, &definition));
        let home = homes.next()?;
        homes.next().is_none().then(|| home.path.clone())
    }

    /// The diff is empty if the thread's snapshot has been pruned.
    async fn diff_since(&mut self, origin: &ThreadOrigin) -> &Diff {
        let then = &origin.head_sha;
        if !self.diffs.contains_key(then) {
            let diff = self.git.diff_of_trees(then, self.head).await.unwrap_or_default();
            self.diffs.insert(then.clone(), diff);
        }
        self.diffs.entry(then.clone()).or_default()
    }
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
    let lines = file.hunks().iter().flat_map(|hunk| hunk.lines());
    let added: HashSet<&str> =
        lines.filter(|line| line.old.is_none()).map(|line| line.text().trim()).collect();
    definition.iter().all(|line| added.contains(line))
}
