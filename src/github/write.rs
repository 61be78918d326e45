//! Writing to GitHub. Each write is sent once: after a lost reply it may have happened, and only
//! the caller can find out.

use graphql_parser::query::{Definition, OperationDefinition};
use serde_json::{Value, json};

use super::Github;
use super::wire::EMOJI;
use crate::diff::Anchor;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{PostedComment, PullChange, PullRef, RepoRef, ReviewEvent};

const MUTATIONS: &str = include_str!("queries/mutations.graphql");

/// Errors after which GitHub has certainly done nothing, and will do nothing if asked again.
const REFUSALS: [&str; 4] = ["UNPROCESSABLE", "FORBIDDEN", "NOT_FOUND", "INSUFFICIENT_SCOPES"];

/// One write to GitHub. The fields `pull`, `review` and `thread` are node ids.
#[derive(Debug, Clone)]
pub enum Mutation<'a> {
    /// Makes a pending review. Its threads must be on lines.
    BeginReview {
        pull: &'a str,
        commit: &'a str,
        threads: Vec<(&'a Anchor, &'a str)>,
    },
    AddThread {
        review: &'a str,
        anchor: &'a Anchor,
        body: &'a str,
    },
    Reply {
        review: &'a str,
        thread: &'a str,
        body: &'a str,
    },
    SubmitReview {
        review: &'a str,
        event: ReviewEvent,
        body: &'a str,
    },
    DiscardReview {
        review: &'a str,
    },
    AddComment {
        pull: &'a str,
        body: &'a str,
    },
    Edit {
        comment: &'a PostedComment,
        body: &'a str,
    },
    Delete {
        comment: &'a PostedComment,
    },
    Resolve {
        thread: &'a str,
        resolved: bool,
    },
    React {
        comment: &'a PostedComment,
        emoji: &'a str,
        on: bool,
    },
    View {
        pull: &'a str,
        path: &'a str,
        viewed: bool,
    },
    Merge {
        pull: &'a str,
        head: &'a str,
        method: &'a str,
    },
    /// Merges a layer of one of GitHub's own stacks, with the open layers below it.
    MergeStack {
        of: &'a PullRef,
        head: &'a str,
        method: &'a str,
    },
    Enqueue {
        pull: &'a str,
        head: &'a str,
    },
    EnableAutoMerge {
        pull: &'a str,
        head: &'a str,
        method: &'a str,
    },
    /// Publishes a reply with no review around it. `root_comment` is the thread's first comment's id.
    PostReply {
        on: &'a PullRef,
        root_comment: &'a str,
        body: &'a str,
    },
    Change {
        pull: &'a str,
        of: &'a PullRef,
        change: &'a PullChange,
    },
    RerunFailedJobs {
        repo: &'a RepoRef,
        run: &'a str,
    },
}

/// The object that a write created. The fields are empty if it created nothing.
#[derive(Debug, Clone, Default)]
pub struct GithubWriteResult {
    pub id: String,
    pub url: String,
    /// The number of comments in a new review.
    pub comments: usize,
}

impl Github {
    /// Sends one write. An error of the kind `Refused` is final. After any other error the write
    /// may have happened.
    pub async fn write(&self, mutation: &Mutation<'_>) -> Result<GithubWriteResult> {
        let made_nothing = |()| GithubWriteResult::default();
        let (name, variables) = match *mutation {
            Mutation::BeginReview { pull, commit, ref threads } => {
                let threads: Vec<Value> =
                    threads.iter().map(|(anchor, body)| new_thread(anchor, body)).collect();
                ("BeginReview", json!({"pull": pull, "commit": commit, "threads": threads}))
            }
            Mutation::AddThread { review, anchor, body } => {
                let mut input = new_thread(anchor, body);
                input["pullRequestReviewId"] = review.into();
                ("AddThread", json!({"input": input}))
            }
            Mutation::Reply { review, thread, body } => {
                ("Reply", json!({"review": review, "thread": thread, "body": body}))
            }
            Mutation::SubmitReview { review, event, body } => {
                ("SubmitReview", json!({"review": review, "event": event, "body": body}))
            }
            Mutation::DiscardReview { review } => ("DiscardReview", json!({"review": review})),
            Mutation::AddComment { pull, body } => {
                ("AddComment", json!({"pull": pull, "body": body}))
            }
            Mutation::Edit { comment, body } => (
                if comment.in_thread { "EditThreadComment" } else { "EditComment" },
                json!({"comment": comment.node_id, "body": body}),
            ),
            Mutation::Delete { comment } => (
                if comment.in_thread { "DeleteThreadComment" } else { "DeleteComment" },
                json!({"comment": comment.node_id}),
            ),
            Mutation::Resolve { thread, resolved } => {
                (if resolved { "Resolve" } else { "Unresolve" }, json!({"thread": thread}))
            }
            Mutation::React { comment, emoji, on } => {
                let content = EMOJI.iter().find(|(_, known)| *known == emoji).map(|(name, _)| name);
                (
                    if on { "React" } else { "Unreact" },
                    json!({"comment": comment.node_id, "content": content}),
                )
            }
            Mutation::View { pull, path, viewed } => (
                if viewed { "MarkViewed" } else { "UnmarkViewed" },
                json!({"pull": pull, "path": path}),
            ),
            Mutation::Merge { pull, head, method } => {
                ("Merge", json!({"pull": pull, "head": head, "method": method}))
            }
            Mutation::Enqueue { pull, head } => ("Enqueue", json!({"pull": pull, "head": head})),
            Mutation::EnableAutoMerge { pull, head, method } => {
                ("EnableAutoMerge", json!({"pull": pull, "head": head, "method": method}))
            }
            Mutation::MergeStack { of, head, method } => {
                return self.merge_stack(of, head, method).await.map(made_nothing);
            }
            Mutation::PostReply { on, root_comment, body } => {
                return self.post_reply(on, root_comment, body).await;
            }
            Mutation::RerunFailedJobs { repo, run } => {
                return self.rerun_failed_jobs(repo, run).await.map(made_nothing);
            }
            Mutation::Change { pull, of, change } => {
                return self.change_pull(pull, of, change).await.map(made_nothing);
            }
        };
        self.mutate(name, variables).await
    }

    async fn change_pull(&self, node_id: &str, pull: &PullRef, change: &PullChange) -> Result<()> {
        match change {
            PullChange::Body { new, .. } => self.set_text(pull, "body", new).await,
            PullChange::Title { new, .. } => self.set_text(pull, "title", new).await,
            PullChange::Add(list, names) => self.add_names(pull, *list, names).await,
            PullChange::Remove(list, names) => self.remove_names(pull, *list, names).await,
            PullChange::Draft(is_draft) => {
                let name = if *is_draft { "MakeDraft" } else { "MarkReady" };
                self.mutate(name, json!({"pull": node_id})).await.map(drop)
            }
        }
    }

    /// Sends the mutation of that name in [`MUTATIONS`].
    async fn mutate(&self, name: &str, variables: Value) -> Result<GithubWriteResult> {
        let query = mutation_text(name)?;
        let reply = self.transport.write(&json!({"query": query, "variables": variables})).await?;
        let answer: Value = self.transport.json(&reply, "the write").map_err(|error| {
            if reply.status.is_client_error() {
                Error { kind: ErrorKind::Refused, ..error }
            } else {
                error
            }
        })?;
        let made = &answer["data"]["done"]["made"];
        if made.is_null() {
            return Err(self.write_error(&answer));
        }
        let made = made.get("node").unwrap_or(made);
        let text = |field: &str| made[field].as_str().unwrap_or_default().to_owned();
        let comments =
            made["comments"]["totalCount"].as_u64().and_then(|count| count.try_into().ok());
        Ok(GithubWriteResult { id: text("id"), url: text("url"), comments: comments.unwrap_or(0) })
    }

    fn write_error(&self, answer: &Value) -> Error {
        let error = &answer["errors"][0];
        if error.is_null() && !answer["data"]["done"].is_object() {
            return Error::new(
                ErrorKind::Github,
                "GitHub did not say what came of the write",
                "it will be asked what it has",
            );
        }
        // For a place that it does not accept, GitHub makes no thread and gives no error.
        let Some(message) = error["message"].as_str() else {
            return Error::new(
                ErrorKind::Refused,
                "GitHub did not accept a comment's place",
                "refresh the pull request and check your drafts",
            );
        };
        let said = self.transport.quote(message);
        if REFUSALS.iter().any(|kind| error["type"] == *kind)
            || error["extensions"]["code"].is_string()
        {
            Error::new(
                ErrorKind::Refused,
                format!("GitHub refused it ({said})"),
                "refresh the pull request, and check that your token may write to it",
            )
        } else {
            Error::new(
                ErrorKind::Github,
                format!("GitHub failed on it ({said})"),
                "try again in a moment",
            )
        }
    }
}

/// Whether GitHub refused an approval because the repository lets no job of Actions approve.
pub fn is_barred_from_approving(refusal: &Error) -> bool {
    refusal.cause.to_lowercase().contains("not permitted to approve")
}

fn new_thread(anchor: &Anchor, body: &str) -> Value {
    let mut thread = json!({"path": anchor.path(), "body": body});
    let Some(span) = anchor.span() else {
        thread["subjectType"] = "FILE".into();
        return thread;
    };
    thread["line"] = span.end.line.into();
    thread["side"] = json!(span.end.side);
    if let Some(start) = span.start {
        thread["startLine"] = start.line.into();
        thread["startSide"] = json!(start.side);
    }
    thread
}

/// The reaction that GitHub has for this emoji, spelled as we give it out.
pub fn known_emoji(emoji: &str) -> Option<&'static str> {
    EMOJI.iter().map(|(_, known)| *known).find(|known| *known == emoji.trim_end_matches('\u{fe0f}'))
}

/// The text of one mutation in [`MUTATIONS`].
fn mutation_text(name: &str) -> Result<String> {
    let document = graphql_parser::parse_query::<&str>(MUTATIONS).map_err(Error::internal)?;
    for definition in &document.definitions {
        if let Definition::Operation(OperationDefinition::Mutation(mutation)) = definition
            && mutation.name == Some(name)
        {
            return Ok(definition.to_string());
        }
    }
    Err(Error::internal(format!("no mutation is called {name}")))
}
