//! What is remembered of one commit: its build cache, and the commands that passed on it.
//!
//! Only runs of the unchanged commit write here, and only runs of that commit read it. So a fix
//! cannot reach the next one, and a pull request cannot reach another.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use super::checkout::CommandResult;
use crate::sandbox::TarArchive;

/// How many commits keep their cache: enough for two pull requests, each with its base.
const KEPT_COMMITS: usize = 4;
const BUILD: &str = "build.tar";

/// The folder that holds one commit's build and the results of its commands.
pub struct BuildCache(PathBuf);

impl BuildCache {
    pub fn open(cache_dir: &Path, sha: &str) -> io::Result<Self> {
        let commits = cache_dir.join("commits");
        let folder = commits.join(sha);
        fs::create_dir_all(&folder)?;
        File::open(&folder)?.set_modified(SystemTime::now())?;
        forget_oldest(&commits)?;
        Ok(Self(folder))
    }

    pub fn build(&self) -> Option<TarArchive> {
        File::open(self.0.join(BUILD)).and_then(TarArchive::kept).ok()
    }

    /// A temporary file in the cache's folder, which others see only once it is whole.
    pub fn draft(&self) -> Option<NamedTempFile> {
        fs::create_dir_all(&self.0).ok()?;
        NamedTempFile::new_in(&self.0).ok()
    }

    pub fn keep_build(&self, draft: NamedTempFile) {
        if draft.as_file().metadata().is_ok_and(|file| file.len() > 0) {
            draft.persist(self.0.join(BUILD)).ok();
        }
    }

    pub fn run(&self, script: &str) -> Option<CommandResult> {
        serde_json::from_slice(&fs::read(self.run_file(script)).ok()?).ok()
    }

    /// Remembers the result of `script` if it passed, and else forgets it, since installing a
    /// dependency can mend a failure.
    pub fn record(&self, script: &str, run: Option<&CommandResult>) -> Option<()> {
        let Some(run) = run.filter(|run| run.is_ok()) else {
            return fs::remove_file(self.run_file(script)).ok();
        };
        let mut draft = self.draft()?;
        draft.write_all(&serde_json::to_vec(run).ok()?).ok()?;
        draft.persist(self.run_file(script)).ok().map(drop)
    }

    fn run_file(&self, script: &str) -> PathBuf {
        self.0.join(crate::text::digest(script, 32) + ".json")
    }
}

fn forget_oldest(commits: &Path) -> io::Result<()> {
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut folders: Vec<_> = commits.read_dir()?.flatten().filter_map(dated).collect();
    folders.sort();
    for (_, folder) in folders.iter().rev().skip(KEPT_COMMITS) {
        fs::remove_dir_all(folder).ok();
    }
    Ok(())
}
