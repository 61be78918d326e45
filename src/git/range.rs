//! A local range of commits, read as a pull request that nobody has commented on.

use std::sync::Arc;

use jiff::Timestamp;

use super::Git;
use crate::diff::{Diff, FileDiff};
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{Author, Commit, Discussion, LocalFacts, Metadata, Pull, State};
use crate::text;

const COMMIT_FORMAT: &str = "--format=%H%x00%an%x00%at%x00%s%x00%b%x00%P";

impl Git {
    /// Reads what `head` adds to `base` as a pull request. If neither end has moved, the diff of
    /// `known` is used again.
    pub async fn read_range(&self, base: &str, head: &str, known: Option<&Pull>) -> Result<Pull> {
        let fetched_at = Timestamp::now();
        let (base_sha, head_sha) =
            tokio::try_join!(self.end_of_range(base), self.end_of_range(head))?;
        let known = known.filter(|known| {
            known.metadata.base_sha == base_sha && known.metadata.head_sha == head_sha
        });
        let diff = async {
            match known {
                Some(known) => Ok(Arc::clone(&known.diff)),
                None => self.diff(&base_sha, &head_sha).await.map(Arc::new),
            }
        };
        let (diff, commits, local) =
            tokio::try_join!(diff, self.log(&base_sha, &head_sha), self.facts_of_range(head))?;
        let (title, body) = match &commits[..] {
            [only] => (only.subject.clone(), only.body.clone()),
            _ => (format!("{base}..{head}"), String::new()),
        };
        let undated = known.map_or(fetched_at, |known| known.metadata.created_at);
        let metadata = Metadata {
            title,
            body,
            author: commits.last().map(|last| Author::named(&last.author)).unwrap_or_default(),
            base_ref: base.into(),
            base_sha,
            head_ref: head.into(),
            head_sha,
            created_at: commits.first().map_or(undated, |first| first.authored_at),
            updated_at: commits.last().map_or(undated, |last| last.authored_at),
            local: Some(local),
            ..Metadata::default()
        };
        Ok(local_pull(metadata, commits, diff, fetched_at))
    }

    async fn facts_of_range(&self, head: &str) -> Result<LocalFacts> {
        let full_name =
            ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", head];
        let (folders, checked_out, reference) = tokio::try_join!(
            self.folders(),
            self.checked_out_branch(),
            self.line_if_any(&full_name)
        )?;
        let branch =
            reference.as_deref().and_then(|name| name.strip_prefix("refs/heads/")).unwrap_or(head);
        let mut notes = Vec::new();
        // A bare repository has no status.
        if branch == checked_out
            && let Ok(status) = self.without_filters().await.status().await
            && !status.entries.is_empty()
        {
            let files = text::count(status.entries.len(), "file");
            notes.push(format!(
                "Uncommitted changes to {files} are left out. Review :work to see them too."
            ));
        }
        Ok(LocalFacts {
            repository: folders.holding(branch),
            branch: branch.into(),
            leaves_changes_out: !notes.is_empty(),
            notes,
            ..LocalFacts::default()
        })
    }

    pub(super) async fn end_of_range(&self, revision: &str) -> Result<String> {
        if let Some(commit) = self.commit(revision).await? {
            return Ok(commit);
        }
        let cause = format!("{} has no branch or commit \"{revision}\"", self.dir.display());
        let error =
            Error::new(ErrorKind::NotFound, cause, "check the name with `git branch --all`");
        Err(self.with_hint_if_shallow(error).await)
    }

    /// The commits from `base` to `head`, oldest first.
    pub(super) async fn log(&self, base: &str, head: &str) -> Result<Vec<Commit>> {
        let span = format!("{base}..{head}");
        let log = self
            .run(&["log", "-z", "--reverse", "--no-show-signature", COMMIT_FORMAT, &span, "--"])
            .await?;
        let log = String::from_utf8_lossy(&log);
        let fields: Vec<&str> = log.split('\0').collect();
        let mut commits = Vec::new();
        for [sha, author, time, subject, body, parents] in fields.as_chunks::<6>().0 {
            let authored_at = time
                .parse()
                .ok()
                .and_then(|time| Timestamp::from_second(time).ok())
                .unwrap_or_default();
            commits.push(Commit {
                sha: (*sha).into(),
                subject: (*subject).into(),
                author: (*author).into(),
                authored_at,
                body: body.trim().into(),
                parents: parents.split_whitespace().take(2).map(Into::into).collect(),
            });
        }
        Ok(commits)
    }
}

/// A pull request of local work, with the size of its diff filled in.
pub(super) fn local_pull(
    metadata: Metadata,
    commits: Vec<Commit>,
    diff: Arc<Diff>,
    fetched_at: Timestamp,
) -> Pull {
    let metadata = Metadata {
        state: State::Local,
        additions: diff.files.iter().map(FileDiff::additions).sum(),
        deletions: diff.files.iter().map(FileDiff::deletions).sum(),
        changed_files: diff.paths().len(),
        ..metadata
    };
    Pull { metadata, commits: commits.into(), discussion: Discussion::default(), diff, fetched_at }
}
