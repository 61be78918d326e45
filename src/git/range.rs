//! A local range of commits, read as a pull request that nobody has commented on.

use std::sync::Arc;

use jiff::Timestamp;

use super::Git;
use crate::diff::FileDiff;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{Author, Commit, Discussion, LocalRange, Metadata, Pull, State};

const COMMIT_FORMAT: &str = "--format=%H%x00%an%x00%at%x00%s%x00%b%x00%P";

impl Git {
    /// Reads the range as a pull request. If neither end has moved, `known` is returned with a new
    /// fetch time.
    pub async fn read_range(&self, range: &LocalRange, known: Option<&Pull>) -> Result<Pull> {
        let fetched_at = Timestamp::now();
        let (base, head) =
            tokio::try_join!(self.end_of_range(&range.base), self.end_of_range(&range.head))?;
        if let Some(known) = known
            && known.metadata.base_sha == base
            && known.metadata.head_sha == head
            // A copy that crs 0.1.0 stored has no parents.
            && known.commits.known().last().is_none_or(|last| !last.parents.is_empty())
        {
            return Ok(Pull { fetched_at, ..known.clone() });
        }
        let (diff, commits) = tokio::try_join!(self.diff(&base, &head), self.log(&base, &head))?;
        let (title, body) = match &commits[..] {
            [only] => (only.subject.clone(), only.body.clone()),
            _ => (format!("{}..{}", range.base, range.head), String::new()),
        };
        let metadata = Metadata {
            title,
            body,
            author: commits.last().map(|last| Author::named(&last.author)).unwrap_or_default(),
            state: State::Local,
            base_ref: range.base.clone(),
            base_sha: base,
            head_ref: range.head.clone(),
            head_sha: head,
            additions: diff.files.iter().map(FileDiff::additions).sum(),
            deletions: diff.files.iter().map(FileDiff::deletions).sum(),
            changed_files: diff.paths().len(),
            created_at: commits.first().map_or(fetched_at, |first| first.authored_at),
            updated_at: commits.last().map_or(fetched_at, |last| last.authored_at),
            ..Metadata::default()
        };
        Ok(Pull {
            metadata,
            commits: commits.into(),
            discussion: Discussion::default(),
            diff: Arc::new(diff),
            fetched_at,
        })
    }

    async fn end_of_range(&self, revision: &str) -> Result<String> {
        if let Some(commit) = self.commit(revision).await? {
            return Ok(commit);
        }
        let cause = format!("{} has no branch or commit \"{revision}\"", self.dir.display());
        let error =
            Error::new(ErrorKind::NotFound, cause, "check the name with `git branch --all`");
        Err(self.with_hint_if_shallow(error).await)
    }

    /// The commits from `base` to `head`, oldest first.
    async fn log(&self, base: &str, head: &str) -> Result<Vec<Commit>> {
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
