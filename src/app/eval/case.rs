//! A labelled case: a change, and the defects that are known to be in it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::deep_review::output::score::LabelledDefect;
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::git::Git;

pub const FILE: &str = "case.toml";

/// One case of an evaluation, as its `case.toml` has it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvalCase {
    #[serde(skip)]
    pub folder: PathBuf,
    /// A range or a pull request. Without it the change is from the folder `base` to `head`.
    pub target: Option<String>,
    /// The clone that a range is in, relative to the case's folder.
    pub repository: Option<PathBuf>,
    /// The title of a change that is given as the folders `base` and `head`.
    pub title: Option<String>,
    /// The description of such a change.
    pub description: Option<String>,
    pub labelled_by: Option<String>,
    pub defects: Vec<LabelledDefect>,
}

/// The cases in `dir` and in the folders directly below it. All are read first, so that a bad one
/// is found before any model is called.
pub fn read_all(dir: &Path) -> Result<Vec<EvalCase>> {
    let entries = dir.read_dir().map_err(|why| {
        Error::usage(format!("Cannot read {} ({why})", dir.display()), "name a folder of cases")
    })?;
    let mut folders: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.path())
        .chain([dir.into()])
        .filter(|folder| folder.join(FILE).is_file())
        .collect();
    folders.sort();
    if folders.is_empty() {
        return Err(Error::usage(
            format!("No folder in {} has a {FILE}", dir.display()),
            "write some, or make them with `crs eval --mine`",
        ));
    }
    folders.into_iter().map(read).collect()
}

fn read(folder: PathBuf) -> Result<EvalCase> {
    let path = folder.join(FILE);
    let not_a_case = |why: String| {
        Error::usage(
            format!("{} is not a case ({})", path.display(), crate::text::one_line(&why)),
            "see docs/evaluation.md",
        )
    };
    let bytes = std::fs::read(&path).map_err(|why| Error::file(&path, why))?;
    let case: EvalCase = toml::from_str(&crate::config::decode(&bytes).map_err(not_a_case)?)
        .map_err(|why| not_a_case(why.to_string()))?;
    if case.target.is_none() && !folder.join("head").is_dir() {
        return Err(not_a_case("it has neither a target nor a folder `head`".into()));
    }
    Ok(EvalCase { folder, ..case })
}

impl EvalCase {
    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Returns the case's target and the folder to resolve it in. A case that is given as files is
    /// made into a repository at `scratch`.
    pub async fn prepare(&self, scratch: &Path, env: &Environment) -> Result<(String, PathBuf)> {
        if let Some(target) = &self.target {
            let repository = self.repository.as_deref().unwrap_or(Path::new("."));
            let dir = if repository.starts_with("~") {
                env.resolve(repository)
            } else {
                self.folder.join(repository)
            };
            return Ok((target.clone(), dir));
        }
        let git = Git::create(scratch, env).await?;
        let title = self.title.clone().unwrap_or_else(|| "Change".into());
        let messages = [
            "Before".into(),
            format!("{title}\n\n{}", self.description.as_deref().unwrap_or_default()),
        ];
        for (side, message) in ["base", "head"].into_iter().zip(messages) {
            copy(&self.folder.join(side), scratch).map_err(|why| Error::file(&self.folder, why))?;
            git.commit_everything(&message).await?;
        }
        Ok(("HEAD~1..HEAD".into(), scratch.into()))
    }
}

/// Copies the folders and regular files below `from`. Leaves out `.git`, whose config could run a
/// program.
fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(to)?;
    for entry in from.read_dir().into_iter().flatten() {
        let entry = entry?;
        let kind = entry.file_type()?;
        let into = to.join(entry.file_name());
        if entry.file_name().eq_ignore_ascii_case(".git") {
            continue;
        } else if kind.is_dir() {
            copy(&entry.path(), &into)?;
        } else if kind.is_file() {
            std::fs::copy(entry.path(), into)?;
        }
    }
    Ok(())
}
