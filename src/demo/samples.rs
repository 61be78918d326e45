//! Reading the samples in `fixtures/demo`, and making commits of them.

use std::collections::BTreeMap;
use std::path::Path;

use include_dir::{Dir, DirEntry};
use jiff::Timestamp;
use serde::Deserialize;

use super::remote::{RecordedPull, VIEWER};
use super::{FIXTURES, REPO_URL, write};
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::pull::{
    Author, CheckState, Ci, Comment, Commit, Discussion, ForcePush, HeadCheck, Metadata, Pull,
    Review, ReviewState, State, Thread, Timeline,
};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SamplePull {
    #[serde(skip)]
    number: u32,
    pub title: String,
    author: String,
    branch: String,
    /// The branch of the sample that this one is stacked on.
    onto: Option<String>,
    body: String,
    labels: Vec<String>,
    draft: bool,
    conflicts: bool,
    ci: Ci,
    checks: Vec<HeadCheck>,
    requested: Vec<String>,
    opened_hours_ago: i64,
    pushed_hours_ago: i64,
    /// The commits before the last, which has the folder `files`.
    commits: Vec<SampleCommit>,
    /// The last commit's message, if it is not the title.
    last_commit: Option<String>,
    force_push: Option<SampleForcePush>,
    threads: Vec<SampleThread>,
    comments: Vec<SampleComment>,
    reviews: Vec<SampleComment>,
    pub model: ScriptedAnswers,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SampleCommit {
    /// The folder that has the files which the commit writes.
    folder: String,
    message: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SampleForcePush {
    /// The folders that make up the head that was replaced.
    replaced: Vec<String>,
    hours_ago: i64,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SampleThread {
    path: String,
    /// Some text of the line that the thread is on. With neither this nor a hunk, the thread is on
    /// the file.
    at: Option<String>,
    outdated_hunk: Option<String>,
    resolved_by: Option<String>,
    comments: Vec<SampleComment>,
    verdict: Option<ScriptedVerdict>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SampleComment {
    by: String,
    hours_ago: i64,
    body: String,
    state: Option<ReviewState>,
    verdict: Option<ScriptedVerdict>,
}

/// The scripted model's status and rationale.
pub type ScriptedVerdict = (String, String);

/// What the scripted model says of the code.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScriptedAnswers {
    pub ease: String,
    pub order: Vec<String>,
    pub search: String,
    /// The answer to any first question.
    pub chat: String,
    /// The status, the flag and the rationale of the change to each path.
    pub flags: BTreeMap<String, (String, String, String)>,
}

pub fn all() -> Result<Vec<SamplePull>> {
    let read = |folder: &Dir<'_>| {
        let text = folder
            .get_file(folder.path().join("pull.toml"))
            .map_or(&[][..], |file| file.contents());
        let number = folder
            .path()
            .file_name()
            .and_then(|name| name.to_str()?.parse().ok())
            .unwrap_or_default();
        toml::from_slice(text)
            .map(|sample| SamplePull { number, ..sample })
            .map_err(Error::internal)
    };
    FIXTURES.get_dir("pulls").into_iter().flat_map(Dir::dirs).map(read).collect()
}

/// Makes a repository at `dir` with a branch for each sample.
pub async fn commit_all(dir: &Path, env: &Environment) -> Result<Vec<RecordedPull>> {
    let git = Git::create(dir, env).await?;
    unpack("base", dir)?;
    git.run(&["remote", "add", "origin", REPO_URL]).await?;
    git.commit_everything("Open the shop").await?;
    let mut recorded = Vec::new();
    for sample in all()? {
        let base = sample.onto.as_deref().unwrap_or("main");
        let unpack_folder =
            |folder: &str| unpack(&format!("pulls/{}/{folder}", sample.number), dir);
        let mut replaced_head = None;
        if let Some(force_push) = &sample.force_push {
            git.run(&["switch", "--quiet", "--detach", base]).await?;
            force_push.replaced.iter().try_for_each(|folder| unpack_folder(folder))?;
            git.commit_everything(&sample.title).await?;
            replaced_head = git.commit("HEAD").await?;
        }
        git.run(&["switch", "--quiet", "--create", &sample.branch, base]).await?;
        for commit in &sample.commits {
            unpack_folder(&commit.folder)?;
            git.commit_everything(&commit.message).await?;
        }
        unpack_folder("files")?;
        git.commit_everything(sample.last_commit.as_ref().unwrap_or(&sample.title)).await?;
        let mut pull = git.read_range(base, &sample.branch, None).await?;
        pull.metadata.local = None;
        recorded.push(sample.record(pull, replaced_head));
    }
    git.run(&["switch", "--quiet", "main"]).await?;
    Ok(recorded)
}

pub fn unpack(fixture: &str, into: &Path) -> Result<()> {
    let mut entries: Vec<&DirEntry<'_>> =
        FIXTURES.get_dir(fixture).into_iter().flat_map(Dir::entries).collect();
    while let Some(entry) = entries.pop() {
        entries.extend(entry.children());
        if let (Some(file), Ok(path)) = (entry.as_file(), entry.path().strip_prefix(fixture)) {
            write(&into.join(path), file.contents())?;
        }
    }
    Ok(())
}

/// The time that many hours ago, in whole seconds as GitHub's times are.
fn hours_ago(hours: i64) -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second() - hours * 3600).unwrap_or_default()
}

impl SamplePull {
    /// The scripted verdicts, by the id of the comment that each is about.
    pub fn verdicts(&self) -> impl Iterator<Item = (String, &ScriptedVerdict)> {
        let threads = self
            .threads
            .iter()
            .enumerate()
            .map(|(index, thread)| (self.id(index + 2, 0), &thread.verdict));
        let comments = self
            .comments
            .iter()
            .enumerate()
            .map(|(index, sample)| (self.id(0, index), &sample.verdict));
        threads.chain(comments).filter_map(|(id, verdict)| Some((id, verdict.as_ref()?)))
    }

    /// The sample's folder among the fixtures.
    pub fn folder(&self) -> String {
        format!("pulls/{}", self.number)
    }

    /// The id of a comment. Group 0 is the conversation, 1 the reviews, and each thread has its own
    /// after that.
    fn id(&self, group: usize, index: usize) -> String {
        format!("{}{group:02}{index:02}", self.number)
    }

    fn url(&self) -> String {
        format!("{REPO_URL}/pull/{}", self.number)
    }

    /// The branch as a pull request. Its force-push has replaced `replaced_head` by all its commits but
    /// the last.
    fn record(&self, branch: Pull, replaced_head: Option<String>) -> RecordedPull {
        let commit = |commit: &Commit| {
            let hours = if commit.sha == branch.metadata.head_sha {
                self.pushed_hours_ago
            } else {
                self.opened_hours_ago
            };
            Commit { author: self.author.clone(), authored_at: hours_ago(hours), ..commit.clone() }
        };
        let commits: Vec<Commit> = branch.commits.known().iter().map(commit).collect();
        let review = |(comment, sample): (Comment, &SampleComment)| {
            let reviewed = commits.iter().rfind(|commit| commit.authored_at < comment.created_at);
            Review {
                comment,
                state: sample.state.unwrap_or(ReviewState::Commented),
                commit: reviewed.map(|commit| commit.sha.clone()),
            }
        };
        let threads = self
            .threads
            .iter()
            .enumerate()
            .map(|(index, thread)| self.thread(index, thread, &branch));
        let force_push = self.force_push.as_ref().map(|push| ForcePush {
            at: hours_ago(push.hours_ago),
            before: replaced_head.map(|sha| (sha, hours_ago(self.opened_hours_ago))),
            after: commits.iter().nth_back(1).map(|commit| commit.sha.clone()),
        });
        let failing = self.checks.iter().filter(|check| check.state == CheckState::Failing);
        let with_page = |check: &HeadCheck| HeadCheck {
            url: format!("{}/checks/{}", self.url(), check.id),
            ..check.clone()
        };
        RecordedPull {
            checks: self.checks.iter().map(with_page).collect(),
            discussion: Discussion {
                threads: threads.collect::<Vec<_>>().into(),
                conversation: self.comments(0, &self.comments).collect::<Vec<_>>().into(),
                reviews: self
                    .comments(1, &self.reviews)
                    .zip(&self.reviews)
                    .map(review)
                    .collect::<Vec<_>>()
                    .into(),
                pending: None,
            },
            commits,
            metadata: Metadata {
                node_id: self.url(),
                owner: "acme".into(),
                repo: "shop".into(),
                number: self.number,
                url: self.url(),
                title: self.title.clone(),
                body: self.body.clone(),
                author: Author::named(&self.author),
                state: State::Open,
                draft: self.draft,
                merge_methods: vec!["SQUASH".into(), "MERGE".into()],
                labels: self.labels.clone(),
                merge_conflicts: self.conflicts,
                ci: self.ci,
                failing_checks: failing.map(|check| check.name.clone()).collect(),
                mine: self.author == VIEWER,
                is_on_trunk: self.onto.is_none(),
                timeline: Timeline {
                    force_pushes: force_push.into_iter().collect(),
                    ..Timeline::default()
                },
                requested_reviewers: self.requested.clone(),
                created_at: hours_ago(self.opened_hours_ago),
                updated_at: hours_ago(self.pushed_hours_ago),
                ..branch.metadata
            },
        }
    }

    fn thread(&self, index: usize, thread: &SampleThread, branch: &Pull) -> Thread {
        let hunks = branch
            .diff
            .files
            .iter()
            .filter(|file| file.path == thread.path)
            .flat_map(|file| file.hunks());
        let lines: Vec<_> = hunks.flat_map(|hunk| hunk.lines()).collect();
        let at = thread
            .at
            .as_ref()
            .and_then(|text| lines.iter().position(|line| line.raw.contains(text)));
        let line = at.and_then(|at| lines[at].new);
        let hunk = at.map(|at| lines[..=at].iter().map(|line| line.raw).collect());
        let mut comments = self.comments(index + 2, &thread.comments);
        Thread {
            id: format!("thread-{}", self.id(index + 2, 0)),
            path: thread.path.clone(),
            line,
            original_line: line
                .or(thread.outdated_hunk.as_ref().and_then(|hunk| {
                    crate::diff::parse_hunks(hunk).ok()?.pop()?.lines().last()?.new
                })),
            resolved: Some(thread.resolved_by.is_some()),
            resolved_by: thread.resolved_by.clone(),
            outdated: thread.outdated_hunk.is_some(),
            diff_hunk: thread.outdated_hunk.clone().or(hunk).unwrap_or_default(),
            root: comments.next().unwrap_or_default(),
            replies: comments.collect(),
            ..Thread::default()
        }
    }

    fn comments(&self, group: usize, samples: &[SampleComment]) -> impl Iterator<Item = Comment> {
        samples.iter().enumerate().map(move |(index, sample)| Comment {
            id: self.id(group, index),
            node_id: self.id(group, index),
            author: Author::named(&sample.by),
            body: sample.body.clone(),
            created_at: hours_ago(sample.hours_ago),
            url: format!("{}#comment-{}", self.url(), self.id(group, index)),
            mine: sample.by == VIEWER,
            ..Comment::default()
        })
    }
}
