//! Everything that is sent to GitHub, and the outbox that it waits in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::protocol::params::IdParam;
use crate::protocol::spelling::UnknownParamPolicy;
use crate::protocol::table::{MethodCall, MethodTable, PullCall};
use crate::pull::ReviewEvent;
use crate::services::client::DiffRef;
use crate::services::outbox::item::OutboxItem;
use crate::services::outbox::merge::{MergeKind, MergeRequest};
use crate::services::outbox::submission::ReviewSubmission;
use crate::services::outbox::update::PullUpdate;

pub fn add_to(table: &mut MethodTable) {
    table.about_pull(
        |PullCall { app, client, target }, PreviewReview { seen, event }| async move {
            if target.is_local() {
                return app.rounds.preview(&client, &target, seen, event).await;
            }
            app.outbox.preview_review(&client, &target, seen, event).await
        },
    );
    table
        .about_pull(|PullCall { app, client, target }, SubmitReview { submission }| async move {
            app.drafts.ensure_feedback_was_read(&target, submission.old_body.as_deref()).await?;
            if target.is_local() {
                return app.rounds.hand_back(&client, &target, submission).await;
            }
            app.outbox.submit_review(&client, &target, submission).await
        })
        .with(UnknownParamPolicy::WritesToGithub);
    table.about_pull(|PullCall { app, client, target }, PreviewMerge { head_sha }| async move {
        app.outbox.preview_merge(&client, &target, &head_sha).await
    });
    table
        .about_pull(|PullCall { app, client, target }, MergePR { request }| async move {
            Ok(MergeOutcome {
                okay: true,
                merge: app.outbox.merge(&client, &target, request).await?,
            })
        })
        .with(UnknownParamPolicy::WritesToGithub);
    table
        .about_pull(|PullCall { app, client, target }, UpdatePR { update }| async move {
            app.outbox.update_pull(&client, &target, update).await
        })
        .with(UnknownParamPolicy::WritesToGithub);
    table
        .about_pull(
            |PullCall { app, client, target }, PostReply { thread_id, body, resolve, diff_id }| async move {
                if target.is_local() {
                    return app
                        .rounds
                        .reply(&client, &target, diff_id, thread_id, body, resolve == Some(true))
                        .await;
                }
                app.outbox.post_reply(&target, thread_id, body, resolve == Some(true)).await
            },
        )
        .with(UnknownParamPolicy::WritesToGithub);
    table
        .about_pull(|PullCall { app, target, .. }, PostComment { body }| async move {
            app.outbox.post_comment(&target, body).await
        })
        .with(UnknownParamPolicy::WritesToGithub);
    table
        .about_pull(
            |PullCall { app, target, .. }, ResolveThread { thread_id, resolved }| async move {
                if target.is_local() {
                    return app.rounds.resolve(&target, thread_id, resolved != Some(false)).await;
                }
                app.outbox.resolve_thread(&target, thread_id, resolved != Some(false)).await
            },
        )
        .with(UnknownParamPolicy::WritesToGithub);
    table
        .about_pull(|PullCall { app, target, .. }, SetReaction { id, emoji, on }| async move {
            app.outbox.react(&target, &id.0, &emoji, on != Some(false)).await
        })
        .with(UnknownParamPolicy::WritesToGithub);
    table.add(|MethodCall { app, .. }, GetOutbox {}| async move {
        Ok(OutboxContents { items: app.outbox.items().await? })
    });
    table
        .add(|MethodCall { app, .. }, RetryOutbox {}| async move {
            app.outbox.retry_all().await?;
            Ok(OutboxContents { items: app.outbox.items().await? })
        })
        .with(UnknownParamPolicy::WritesToGithub);
    table
        .add(|MethodCall { app, .. }, CancelOutbox { id }| async move { app.outbox.cancel(&id.0).await })
        .with(UnknownParamPolicy::WritesToGithub);
}

/// Fetches if it can, and gives what `SubmitReview` would send.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct PreviewReview {
    #[serde(flatten)]
    seen: DiffRef,
    /// The verdict, if it is chosen already.
    event: Option<ReviewEvent>,
}

/// Sends one review, with every draft and any pending review. For local work it hands a round back,
/// and nothing leaves the machine.
#[derive(Deserialize, JsonSchema)]
struct SubmitReview {
    #[serde(flatten)]
    submission: ReviewSubmission,
}

/// Fetches, and says what a merge would do and what is against it.
#[derive(Deserialize, JsonSchema)]
struct PreviewMerge {
    /// The head that was read.
    #[serde(rename = "HeadSHA")]
    head_sha: String,
}

/// Merges the pull request. It never waits in the outbox, and is refused if the head has moved or a
/// new base has changed the diff.
#[derive(Deserialize, JsonSchema)]
struct MergePR {
    #[serde(flatten)]
    request: MergeRequest,
}

/// What came of a merge.
#[derive(Serialize, JsonSchema)]
struct MergeOutcome {
    /// Always true, since a failure is an error.
    okay: bool,
    /// Without `Later` it is always `merged`.
    merge: MergeKind,
}

/// Changes the reviewers, labels, assignees, state, title or description, through the outbox.
#[derive(Deserialize, JsonSchema)]
struct UpdatePR {
    #[serde(flatten)]
    update: PullUpdate,
}

/// Sends one reply at once, and leaves the drafts as they are. It is refused while the user has a
/// pending review on GitHub, which would take it in.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct PostReply {
    /// The thread's `id`.
    #[serde(rename = "ThreadID")]
    thread_id: String,
    /// The text, in markdown.
    body: String,
    /// True resolves the thread once the reply is there.
    resolve: Option<bool>,
    /// The `diff_id` that was on screen when the reply was begun. In a round, a suggestion is for the thread's
    /// lines there. By default, the last that was served to this client.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
}

/// Sends a comment to the conversation at once.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct PostComment {
    /// The text, in markdown.
    body: String,
}

/// Resolves a review thread, or opens it again.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct ResolveThread {
    /// The thread's `id`.
    #[serde(rename = "ThreadID")]
    thread_id: String,
    /// False opens it again.
    resolved: Option<bool>,
}

/// Adds a reaction to a comment, or takes it off.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct SetReaction {
    /// The comment.
    #[serde(rename = "ID")]
    id: IdParam,
    /// One of 👍 👎 😄 🎉 😕 ❤ 🚀 👀.
    emoji: String,
    /// False takes it off.
    on: Option<bool>,
}

/// Lists the writes that wait or were stopped.
#[derive(Deserialize, JsonSchema)]
struct GetOutbox {}

/// The writes that GitHub does not have.
#[derive(Serialize, JsonSchema)]
struct OutboxContents {
    /// The writes of every pull request, oldest first.
    items: Vec<OutboxItem>,
}

/// Tries each waiting write now, and lists what is left. It waits up to 15 seconds for one whose
/// reply was lost.
#[derive(Deserialize, JsonSchema)]
struct RetryOutbox {}

/// Takes a write back, or clears one that was stopped.
#[derive(Deserialize, JsonSchema)]
struct CancelOutbox {
    /// The outbox item.
    #[serde(rename = "ID")]
    id: IdParam,
}
