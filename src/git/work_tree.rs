//! A working tree, read as a pull request that nobody has commented on.

use std::sync::Arc;

use jiff::Timestamp;

use super::Git;
use super::snapshot::{SnapshotFolder, WrittenTree};
use super::status::RepositoryFolders;
use crate::diff::Diff;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{Author, DETACHED_BRANCH, LocalFacts, Metadata, Pull};

/// How often a snapshot is tried. Git fails on a file that changes while it is read.
const ATTEMPTS: usize = 4;

/// The commit that a working tree is compared with.
struct WorkTreeBase {
    name: String,
    sha: String,
    /// The commit that is checked out. `None` before the first one.
    head: Option<String>,
    note: Option<String>,
}

impl Git {
    /// Takes a snapshot of the working tree, which must be on `branch`, and reads it as a pull
    /// request against `base` or else the trunk.
    pub async fn read_work_tree(
        &self,
        base: Option<&str>,
        branch: &str,
        folder: &SnapshotFolder,
        known: Option<&Pull>,
    ) -> Result<Pull> {
        let fetched_at = Timestamp::now();
        let (folders, ()) = tokio::try_join!(self.folders(), self.ensure_is_on(branch))?;
        folder.prepare(&folders)?;
        let git = Self { git_dir: Some(folders.own.clone()), ..self.writing_to(folder) };
        let (base, tree) = tokio::try_join!(
            git.base_of_work_tree(base, branch),
            self.write_settled_work_tree(&folders, folder)
        )?;
        let head_sha = git.commit_snapshot(&tree.id, Some(&base.sha)).await?;
        let known = known.filter(|known| known.metadata.head_sha == head_sha);
        let (diff, commits, ()) = tokio::try_join!(
            git.diff_of_snapshot(&base.sha, &head_sha, &tree, known),
            git.log(&base.sha, base.head.as_deref().unwrap_or(&base.sha)),
            // A switch during the snapshot would file one branch's code under another.
            self.ensure_is_on(branch)
        )?;

        let operation = folders.unfinished_operation();
        let operation = operation
            .map(|name| format!("A {name} is in progress, so files may hold conflict markers."));
        let submodules = tree.changed_submodules.iter();
        let submodules = submodules
            .map(|path| format!("The uncommitted changes in the submodule {path} are left out."));
        let local = LocalFacts {
            repository: folders.holding(branch),
            branch: branch.into(),
            is_work_tree: true,
            notes: base.note.into_iter().chain(operation).chain(submodules).collect(),
            ..LocalFacts::default()
        };
        let updated_at = known.map_or(fetched_at, |known| known.metadata.updated_at);
        let metadata = Metadata {
            title: format!("Changes on {}", branch_in_words(branch)),
            author: Author::named("you"),
            base_ref: base.name,
            base_sha: base.sha,
            head_ref: branch.into(),
            head_sha,
            created_at: commits.first().map_or(updated_at, |first| first.authored_at),
            updated_at,
            local: Some(local),
            ..Metadata::default()
        };
        Ok(super::range::local_pull(metadata, commits, diff, fetched_at))
    }

    async fn ensure_is_on(&self, branch: &str) -> Result<()> {
        let current = self.checked_out_branch().await?;
        if current == branch {
            return Ok(());
        }
        if self.new_name_of(branch).await.as_ref() == Some(&current) {
            let cause = format!("The branch {branch} is called {current} now");
            return Err(Error::new(ErrorKind::Git, cause, "refresh, and go on under that name"));
        }
        let cause = format!(
            "{} is on {} now, and not on {}",
            self.dir.display(),
            branch_in_words(&current),
            branch_in_words(branch)
        );
        Err(Error::new(ErrorKind::Git, cause, "switch back, or open :work again for the other"))
    }

    async fn write_settled_work_tree(
        &self,
        folders: &RepositoryFolders,
        folder: &SnapshotFolder,
    ) -> Result<WrittenTree> {
        for _ in 1..ATTEMPTS {
            if let Ok(tree) = self.write_work_tree(folders, folder).await {
                return Ok(tree);
            }
        }
        self.write_work_tree(folders, folder).await.map_err(|error| match error.kind {
            ErrorKind::Git => Error {
                hint: "if a file is still being written, try again once it is whole".into(),
                ..error
            },
            _ => error,
        })
    }

    async fn base_of_work_tree(&self, named: Option<&str>, branch: &str) -> Result<WorkTreeBase> {
        let Some(head) = self.commit("HEAD").await? else {
            let nothing = self.line(&["hash-object", "-w", "-t", "tree", "--stdin"]).await?;
            let sha = self.commit_snapshot(&nothing, None).await?;
            return Ok(WorkTreeBase { name: "no commit".into(), sha, head: None, note: None });
        };
        let name = match named {
            Some(name) => Some(name.to_owned()),
            None => self.trunk_for(branch).await?,
        };
        let Some(name) = name else {
            let note = "There is no other trunk to compare with, so only uncommitted changes are shown. \
                Name a base for more, as in HEAD~3..:work.";
            return Ok(WorkTreeBase {
                name: "HEAD".into(),
                sha: head.clone(),
                head: Some(head),
                note: Some(note.into()),
            });
        };
        let tip = self.end_of_range(&name).await?;
        let Ok(sha) = self.merge_base(&tip, &head).await else {
            let cause = format!("{} has no commit in common with {name}", branch_in_words(branch));
            let error = Error::new(ErrorKind::Git, cause, "name another base, as in HEAD..:work");
            return Err(self.with_hint_if_shallow(error).await);
        };
        Ok(WorkTreeBase { name, sha, head: Some(head), note: None })
    }

    /// The snapshot's diff, with the files that were not read. `known` is of the same snapshot.
    async fn diff_of_snapshot(
        &self,
        base: &str,
        head: &str,
        tree: &WrittenTree,
        known: Option<&Pull>,
    ) -> Result<Arc<Diff>> {
        let gap = (!tree.unreadable_folders.is_empty())
            .then(|| format!("git {}.", tree.unreadable_folders.join(", and ")));
        if let Some(known) = known
            && known.diff.is_whole()
            && gap.is_none()
            && tree.unread.is_empty()
        {
            return Ok(Arc::clone(&known.diff));
        }
        let mut files = self.diff_of_trees(base, head).await?.files;
        for unread in &tree.unread {
            files.retain(|file| file.path != unread.path);
            files.insert(files.partition_point(|file| file.path < unread.path), unread.clone());
        }
        Ok(Arc::new(Diff::new(files, gap)))
    }
}

fn branch_in_words(branch: &str) -> &str {
    if branch == DETACHED_BRANCH { "a detached head" } else { branch }
}
