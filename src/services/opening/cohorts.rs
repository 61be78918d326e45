//! A pull request's files in groups that belong together. It needs a clone, and no model.

use std::sync::Arc;

use super::PullOpener;
use crate::blocking::blocking;
use crate::code_graph::{CodeIndex, Cohort};
use crate::diff::FileDiff;
use crate::error::Result;
use crate::pull::{Pull, Target};

impl PullOpener {
    /// The cohorts of the pull request's files. If there is no code graph, the files are grouped by
    /// path, and a sentence that says why is returned too.
    pub async fn cohorts(
        &self,
        target: &Target,
        pull: &Pull,
    ) -> Result<(Vec<Cohort>, Option<String>)> {
        let build_index = async {
            let git = self.worktrees.repository_for_review(target, &pull.metadata).await?;
            CodeIndex::build(&git, &pull.metadata.head_sha, &self.repositories.cache_folder(target))
                .await
        };
        let index = build_index.await;
        let diff = Arc::clone(&pull.diff);
        let group = move || {
            let files: Vec<&FileDiff> = diff.files.iter().collect();
            match index {
                Ok(index) => (index.cohorts(&files), None),
                Err(error) => (
                    Cohort::by_path(&files),
                    Some(format!(
                        "The files are grouped by path, since there is no code graph. {error}"
                    )),
                ),
            }
        };
        blocking(group).await
    }
}
