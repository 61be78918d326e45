//! The params and handlers of the methods for writing a review.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::params::Nothing;
use crate::app::{App, CommentPlace, TrustScope};
use crate::error::Result;
use crate::pull::Target;

/// An id as a string, or as the number that a client may have made of it.
#[derive(Debug)]
pub struct Id(pub String);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct NewComment {
    #[serde(flatten)]
    place: CommentPlace,
    #[serde(rename = "ReplyToID")]
    reply_to: Option<Id>,
    body: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct CheckedPlace {
    #[serde(flatten)]
    place: CommentPlace,
    suggestion: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Edit {
    #[serde(rename = "ID")]
    id: Id,
    #[serde(flatten)]
    place: CommentPlace,
    body: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct One {
    #[serde(rename = "ID")]
    pub id: Id,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Text {
    pub body: String,
}

#[derive(Debug, Deserialize)]
pub struct Shown {
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Merge {
    #[serde(rename = "HeadSHA")]
    head_sha: String,
    method: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Resolve {
    #[serde(rename = "ThreadID")]
    thread_id: String,
    resolved: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct React {
    #[serde(rename = "ID")]
    id: Id,
    emoji: String,
    on: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Viewed {
    keys: Option<Vec<String>>,
    filename: Option<String>,
    viewed: Option<bool>,
    #[serde(flatten)]
    shown: Shown,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct File {
    filename: String,
    #[serde(flatten)]
    shown: Shown,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Lines {
    #[serde(flatten)]
    file: File,
    from: u32,
    to: u32,
    since: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Trust {
    scope: TrustScope,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Direction {
    previous: Option<bool>,
}

/// Has no `Debug`, so that it cannot end up in a log.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Token {
    host: String,
    token: String,
}

pub async fn add_comment(
    app: Arc<App>,
    target: Target,
    params: NewComment,
) -> Result<impl Serialize> {
    let reply_to = params.reply_to.map(|id| id.0).filter(|id| !matches!(id.as_str(), "" | "0"));
    app.add_draft(&target, params.place, reply_to, params.body).await
}

pub async fn check_comment(app: Arc<App>, target: Target, params: CheckedPlace) -> Result<Value> {
    Ok(
        json!({"code": app.check_place(&target, params.place, params.suggestion == Some(true)).await?}),
    )
}

pub async fn edit_comment(
    app: Arc<App>,
    target: Target,
    Edit { id, place, body }: Edit,
) -> Result<impl Serialize> {
    app.edit_comment(&target, &id.0, place, body).await
}

pub async fn delete_comment(
    app: Arc<App>,
    target: Target,
    One { id }: One,
) -> Result<impl Serialize> {
    app.delete_comment(&target, &id.0).await
}

pub async fn remove_comments(app: Arc<App>, target: Target, _: Nothing) -> Result<Value> {
    Ok(json!({"okay": true, "removed": app.remove_drafts(&target).await?}))
}

pub async fn set_feedback(app: Arc<App>, target: Target, Text { body }: Text) -> Result<Value> {
    app.set_feedback(&target, body.clone()).await.map(|()| json!({"okay": true, "feedback": body}))
}

pub async fn get_drafts(app: Arc<App>, target: Target, Shown { diff_id }: Shown) -> Result<Value> {
    let mut state = json!(app.reviewer_state_in(&target, diff_id).await?);
    state["target"] = json!(target);
    Ok(state)
}

pub async fn merge(
    app: Arc<App>,
    target: Target,
    Merge { head_sha, method }: Merge,
) -> Result<Value> {
    app.merge(&target, &head_sha, method).await.map(|()| json!({"okay": true}))
}

pub async fn post_comment(
    app: Arc<App>,
    target: Target,
    Text { body }: Text,
) -> Result<impl Serialize> {
    app.post_comment(&target, body).await
}

pub async fn resolve_thread(
    app: Arc<App>,
    target: Target,
    params: Resolve,
) -> Result<impl Serialize> {
    app.resolve_thread(&target, params.thread_id, params.resolved != Some(false)).await
}

pub async fn set_reaction(
    app: Arc<App>,
    target: Target,
    React { id, emoji, on }: React,
) -> Result<impl Serialize> {
    app.react(&target, &id.0, &emoji, on != Some(false)).await
}

pub async fn get_outbox(app: Arc<App>, _: Nothing) -> Result<Value> {
    Ok(json!({"items": app.outbox().await?}))
}

pub async fn retry_outbox(app: Arc<App>, _: Nothing) -> Result<Value> {
    app.retry_outbox().await?;
    get_outbox(app, Nothing {}).await
}

pub async fn set_viewed(app: Arc<App>, target: Target, params: Viewed) -> Result<impl Serialize> {
    let Viewed { keys, filename, viewed, shown } = params;
    app.set_viewed(
        &target,
        keys.unwrap_or_default(),
        filename.as_deref(),
        viewed != Some(false),
        shown.diff_id,
    )
    .await
}

pub async fn get_context(
    app: Arc<App>,
    target: Target,
    Lines { file, from, to, since }: Lines,
) -> Result<impl Serialize> {
    app.context(&target, &file.filename, from..=to, file.shown.diff_id, since == Some(true)).await
}

pub async fn get_file_versions(
    app: Arc<App>,
    target: Target,
    file: File,
) -> Result<impl Serialize> {
    app.file_versions(&target, &file.filename, file.shown.diff_id).await
}

pub async fn set_trust(app: Arc<App>, target: Target, Trust { scope }: Trust) -> Result<Value> {
    Ok(json!({"trusted": app.set_trust(&target, scope).await?}))
}

pub async fn get_adjacent(
    app: Arc<App>,
    target: Target,
    Direction { previous }: Direction,
) -> Result<Value> {
    let (target, title) = app.adjacent(&target, previous == Some(true)).await?.unzip();
    Ok(json!({"target": target, "title": title}))
}

pub async fn set_token(app: Arc<App>, Token { host, token }: Token) -> Result<Value> {
    app.offer_token(&host, token).map(|()| json!({"okay": true}))
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(id) => Ok(Self(id)),
            Value::Number(id) => Ok(Self(id.to_string())),
            _ => Err(serde::de::Error::custom("an id must be a string")),
        }
    }
}
