//! Drafts and the review's summary. Editing and deleting also reach the user's posted comments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::protocol::params::IdParam;
use crate::protocol::spelling::UnknownParamPolicy;
use crate::protocol::table::{MethodTable, PullCall};
use crate::pull::Target;
use crate::pull::draft::check_body;
use crate::rich_text::{RichText, TextContext};
use crate::services::drafts::CommentPlace;
use crate::services::drafts::view::{DraftView, draft_id, draft_name};
use crate::services::outbox::item::WriteReply;
use crate::services::views::reviewer::MyDraftsAndMarks;

pub fn add_to(table: &mut MethodTable) {
    table
        .about_pull(|PullCall { app, client, target }, params: AddComment| async move {
            // The Go program's clients send these for "no reply".
            let reply_to =
                params.reply_to.map(|id| id.0).filter(|id| !matches!(id.as_str(), "" | "0"));
            app.drafts.add(&client, &target, params.place, reply_to, params.body).await
        })
        .with(UnknownParamPolicy::ShapesAWrite);
    table.about_pull(|PullCall { app, client, target }, params: CheckComment| async move {
        let is_suggestion = params.suggestion == Some(true);
        let code = app.drafts.check_place(&client, &target, params.place, is_suggestion).await?;
        Ok(CheckedPlace { code })
    });
    table.about_pull(|PullCall { app, client, target }, QuotePlace { place }| async move {
        app.drafts.quote(&client, &target, place).await
    });
    table.about_pull(edit_comment).with(UnknownParamPolicy::WritesToGithub);
    table.about_pull(delete_comment).with(UnknownParamPolicy::WritesToGithub);
    table.about_pull(|PullCall { app, client, target }, RemovePRComments {}| async move {
        let removed = app.drafts.remove_all(&client, &target).await?;
        app.stored_reviews.release_adopted(&target, &removed).await?;
        Ok(RemovedDrafts { okay: true, removed })
    });
    table.about_pull(
        |PullCall { app, client, target }, SetFeedback { body, old_body }| async move {
            app.drafts.set_feedback(&client, &target, body.clone(), old_body).await?;
            Ok(SavedFeedback {
                okay: true,
                rendered_feedback: TextContext::of(&target).render(&body),
                feedback: body,
            })
        },
    );
    table.about_pull(|PullCall { app, client, target }, GetDrafts { diff_id }| async move {
        let snapshot = app.pulls.snapshot(&target).await?;
        let shown = app.pulls.shown_diff(&client, &target, diff_id).await?;
        let state = app.views.reviewer_state(&target, &snapshot, &shown).await?;
        Ok(DraftsAndMarksOfPull { state, target })
    });
}

/// Adds a draft at a place, or as a reply, and answers once it is on disk. A place with no line is
/// the whole file.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct AddComment {
    #[serde(flatten)]
    place: CommentPlace,
    /// Any comment of the thread to reply in, instead of a place.
    #[serde(rename = "ReplyToID")]
    reply_to: Option<IdParam>,
    /// The text, in markdown.
    body: String,
}

/// Refuses a place as `AddComment` would, before the user has typed anything.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct CheckComment {
    #[serde(flatten)]
    place: CommentPlace,
    /// True if the comment will hold a suggestion.
    suggestion: Option<bool>,
}

/// A place that can take a comment.
#[derive(Serialize, JsonSchema)]
struct CheckedPlace {
    /// The lines at the place, without their markers.
    code: String,
}

/// Begins a comment on a whole file that quotes and links some lines. Offer it where `CheckComment` or
/// `AddComment` refuses those lines.
#[derive(Deserialize, JsonSchema)]
struct QuotePlace {
    #[serde(flatten)]
    place: CommentPlace,
}

/// Changes a draft's text, its place or both. With the id of one's own posted comment it is a
/// write.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct EditComment {
    /// The draft or the posted comment.
    #[serde(rename = "ID")]
    id: IdParam,
    #[serde(flatten)]
    place: CommentPlace,
    /// The new text.
    body: Option<String>,
    /// The text that the user has read. If the comment has another, nothing is changed and the error is
    /// of the kind `refused`. For a posted comment the default is the text last served to this client.
    old_body: Option<String>,
}

/// The draft as it is now, or what came of the write.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum EditedComment {
    Draft(Box<DraftView>),
    Posted(WriteReply),
}

/// Deletes a draft. With the id of one's own posted comment it is a write.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct DeleteComment {
    /// The draft or the posted comment.
    #[serde(rename = "ID")]
    id: IdParam,
    /// The text that the user has read. If the comment has another, nothing is changed and the error is
    /// of the kind `refused`. For a posted comment the default is the text last served to this client.
    old_body: Option<String>,
}

/// The draft that was deleted, or what came of the write.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum DeletedComment {
    Draft(DeletedDraft),
    Posted(WriteReply),
}

/// A draft that is gone.
#[derive(Serialize, JsonSchema)]
struct DeletedDraft {
    /// Always true.
    okay: bool,
    /// The draft's id.
    id: String,
}

/// Removes every draft that is not queued.
#[derive(Deserialize, JsonSchema)]
struct RemovePRComments {}

/// The drafts that are gone.
#[derive(Serialize, JsonSchema)]
struct RemovedDrafts {
    /// Always true.
    okay: bool,
    /// The ids of the drafts.
    removed: Vec<String>,
}

/// Saves the review's summary so far.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct SetFeedback {
    /// The summary, in markdown.
    body: String,
    /// The summary that this replaces. If another client has saved a different one, it is refused. By default
    /// nothing is compared.
    old_body: Option<String>,
}

/// A review's summary that is on disk.
#[derive(Serialize, JsonSchema)]
struct SavedFeedback {
    /// Always true.
    okay: bool,
    /// The summary.
    feedback: String,
    /// The `feedback`, parsed.
    rendered_feedback: RichText,
}

/// Gives the reviewer's state, with lines counted in one diff.
#[derive(Deserialize, JsonSchema)]
struct GetDrafts {
    /// The `diff_id` that the client shows. By default, the last that was served to it.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
}

/// The reviewer's state, and the pull request that it is of.
#[derive(Serialize, JsonSchema)]
struct DraftsAndMarksOfPull {
    #[serde(flatten)]
    state: MyDraftsAndMarks,
    /// The pull request, in its canonical spelling.
    target: Target,
}

async fn edit_comment(
    PullCall { app, client, target }: PullCall,
    EditComment { id: IdParam(id), place, body, old_body }: EditComment,
) -> Result<EditedComment> {
    if draft_id(&id).is_some() {
        app.drafts.ensure_was_read(&target, &id, old_body, body.as_deref()).await?;
        let draft = app.drafts.edit(&client, &target, &id, place, body).await?;
        return Ok(EditedComment::Draft(draft.into()));
    }
    let body =
        body.ok_or_else(|| Error::usage("A posted comment cannot be moved", "give a new Body"))?;
    check_body(&body)?;
    if target.is_local() {
        return Ok(EditedComment::Posted(app.rounds.edit_comment(&target, id, body).await?));
    }
    let old_body = old_body.or_else(|| client.served_comment(&target, &id));
    let reply = app.outbox.edit_posted(&target, &id, old_body, body.clone()).await?;
    client.revise_served(&target, |served| drop(served.my_comments.insert(id, body)));
    Ok(EditedComment::Posted(reply))
}

async fn delete_comment(
    PullCall { app, client, target }: PullCall,
    DeleteComment { id: IdParam(id), old_body }: DeleteComment,
) -> Result<DeletedComment> {
    let Some(number) = draft_id(&id) else {
        if target.is_local() {
            return Ok(DeletedComment::Posted(app.rounds.delete_comment(&target, id).await?));
        }
        let old_body = old_body.or_else(|| client.served_comment(&target, &id));
        return Ok(DeletedComment::Posted(app.outbox.delete_posted(&target, &id, old_body).await?));
    };
    app.drafts.ensure_was_read(&target, &id, old_body, None).await?;
    app.drafts.delete(&client, &target, &id).await?;
    app.stored_reviews.release_adopted(&target, &[draft_name(number)]).await?;
    Ok(DeletedComment::Draft(DeletedDraft { okay: true, id }))
}
