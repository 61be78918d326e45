//! Cases from a repository's own history: a commit whose lines a later fix changed had a defect there.

use std::collections::BTreeMap;
use std::path::Path;

use super::case;
use super::case::EvalCase;
use crate::app::App;
use crate::deep_review::output::score::LabelledDefect;
use crate::diff::{FileDiff, FileStatus};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::pull::paths;
use crate::text;
use crate::text::similarity;

const COMMITS_SEARCHED: usize = 2000;
const MAX_CASES: usize = 50;

/// The most changed lines of a fix that is used. A larger one also changes much that was not wrong.
const MAX_FIX_LINES: usize = 60;
/// The most changed lines of a commit that becomes a case. A larger one is likely to be an import
/// or a mechanical change.
const MAX_COMMIT_LINES: usize = 1000;

const FIX_WORDS: [&str; 8] =
    ["fix", "fixes", "fixed", "bugfix", "hotfix", "bug", "regression", "crash"];
const TIDYING_WORDS: [&str; 11] = [
    "typo",
    "typos",
    "lint",
    "format",
    "formatting",
    "style",
    "comment",
    "docs",
    "warning",
    "warnings",
    "clippy",
];

impl App {
    /// Writes cases for the repository that we are in, and returns how many are new. A case that is
    /// there already may have been corrected by hand, and is left alone.
    pub async fn mine_cases(&self, dir: &Path) -> Result<usize> {
        let root = Git::new(&self.env.cwd, &self.env).root().await?;
        let git = Git::new(&root, &self.env);
        if git.commit("HEAD").await?.is_none() {
            return Ok(0);
        }
        let mut found: BTreeMap<String, Vec<LabelledDefect>> = BTreeMap::new();
        let subjects = git.subjects("HEAD", COMMITS_SEARCHED).await?;
        for (fix, subject) in subjects.into_iter().filter(|(_, subject)| is_a_fix(subject)) {
            for (origin, defect) in defects_fixed_by(&git, &fix, &subject).await? {
                let has_room = found.len() < MAX_CASES && !found.contains_key(&origin);
                if has_room && changes_of(&git, &origin, MAX_COMMIT_LINES).await?.is_some() {
                    found.insert(origin.clone(), Vec::new());
                }
                // One fix is one defect, in however many places.
                if let Some(defects) = found
                    .get_mut(&origin)
                    .filter(|defects| defects.iter().all(|known| known.note != defect.note))
                {
                    defects.push(defect);
                }
            }
        }
        found.retain(|origin, _| !dir.join(&origin[..12]).join(case::FILE).exists());
        for (origin, defects) in &found {
            let mined = EvalCase {
                target: Some(format!("{origin}~1..{origin}")),
                repository: Some(root.clone()),
                labelled_by: Some("history".into()),
                defects: defects.clone(),
                ..EvalCase::default()
            };
            write(&dir.join(&origin[..12]), &mined)?;
        }
        Ok(found.len())
    }
}

fn is_a_fix(subject: &str) -> bool {
    let has = |known: &[&str]| {
        similarity::parts(subject).iter().any(|word| known.contains(&word.as_str()))
    };
    has(&FIX_WORDS) && !has(&TIDYING_WORDS)
}

/// The code that a commit changed. `None` for a first commit, and for one that changed more than
/// `max_lines`.
async fn changes_of(git: &Git, commit: &str, max_lines: usize) -> Result<Option<Vec<FileDiff>>> {
    let Some(parent) = git.commit(&format!("{commit}~1")).await? else { return Ok(None) };
    let mut files = git.diff(&parent, commit).await?.files;
    files.retain(|file| paths::category(&file.path).is_none());
    let lines = files.iter().map(|file| file.additions() + file.deletions()).sum::<usize>();
    Ok((lines <= max_lines).then_some(files))
}

/// The defects that the commit `fix` removed, each with the commit that wrote its lines. The line
/// numbers are those of that commit.
async fn defects_fixed_by(
    git: &Git,
    fix: &str,
    subject: &str,
) -> Result<Vec<(String, LabelledDefect)>> {
    let mut defects: Vec<(String, LabelledDefect)> = Vec::new();
    let changes = changes_of(git, fix, MAX_FIX_LINES).await?;
    for file in changes.iter().flatten().filter(|file| file.status == FileStatus::Modified) {
        let lines = file.hunks().iter().flat_map(|hunk| hunk.lines());
        let removed: Vec<u32> = lines
            .filter(|line| line.new.is_none() && line.text().contains(char::is_alphanumeric))
            .filter_map(|line| line.old)
            .collect();
        for origin in git.blame(&format!("{fix}~1"), &file.path, &removed).await? {
            match defects.last_mut().filter(|(commit, last)| {
                *commit == origin.commit
                    && last.path == origin.path
                    && last.end_line == origin.line.checked_sub(1)
            }) {
                Some((_, last)) => last.end_line = Some(origin.line),
                None => {
                    let note = Some(format!("Fixed by {fix:.12}: {}", text::excerpt(subject, 200)));
                    let defect = LabelledDefect {
                        path: origin.path,
                        line: origin.line,
                        end_line: Some(origin.line),
                        priority: None,
                        description: None,
                        note,
                    };
                    defects.push((origin.commit, defect));
                }
            }
        }
    }
    Ok(defects)
}

fn write(folder: &Path, case: &EvalCase) -> Result<()> {
    let text = toml::to_string_pretty(case).map_err(Error::internal)?;
    std::fs::create_dir_all(folder)
        .and_then(|()| std::fs::write(folder.join(case::FILE), text))
        .map_err(|why| Error::file(folder, why))
}
