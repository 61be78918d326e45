//! The author's side: the user's own checkout, and the threads and suggestions in it.

use std::collections::HashMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::App;
use crate::error::{Error, Result};
use crate::protocol::params::{IdParam, UsersFolder};
use crate::protocol::spelling::UnknownParamPolicy;
use crate::protocol::table::{MethodCall, MethodTable, PullCall};
use crate::pull::Target;
use crate::services::checkouts::suggestions::Suggestion;

pub fn add_to(table: &mut MethodTable) {
    table.about_pull(|PullCall { app, target, .. }, FindCheckout { here }| async move {
        app.checkouts.find(&target, here.dir.as_deref()).await
    });
    table
        .about_pull(|PullCall { app, target, .. }, CheckOutBranch { here }| async move {
            app.checkouts.check_out_branch(&target, here.dir.as_deref()).await
        })
        .with(UnknownParamPolicy::WritesToGithub);
    table.about_pull(|PullCall { app, client, target }, params: LocateLine| async move {
        let commit = match params.commit {
            Some(commit) => commit,
            None => app.pulls.shown_diff(&client, &target, params.diff_id).await?.head_sha,
        };
        let place = (commit.as_str(), params.filename.as_str(), params.line);
        app.checkouts.locate_line(&target, params.here.dir.as_deref(), place, params.text).await
    });
    table
        .about_pull(|PullCall { app, target, .. }, ApplySuggestion { named, here }| async move {
            let suggestion = named.resolve(&app, &target).await?;
            app.checkouts.apply(&target, here.dir.as_deref(), suggestion).await
        })
        .with(UnknownParamPolicy::WritesToGithub);
    table.about_pull(
        |PullCall { app, target, .. }, PreviewSuggestion { named, here, texts }| async move {
            let suggestion = named.resolve(&app, &target).await?;
            app.checkouts
                .preview(&target, here.dir.as_deref(), suggestion, texts.unwrap_or_default())
                .await
        },
    );
    table.add(|MethodCall { app, .. }, GetFileThreads { file, text }| async move {
        app.checkouts.threads_on_file(&app.env.resolve(&file), text).await
    });
}

/// Finds the user's clone that has the branch checked out. It changes nothing.
#[derive(Deserialize, JsonSchema)]
struct FindCheckout {
    #[serde(flatten)]
    here: UsersFolder,
}

/// Checks the pull request's branch out in the user's clone. It is refused if that would overwrite
/// any file, and a branch that is there already is not moved.
#[derive(Deserialize, JsonSchema)]
struct CheckOutBranch {
    #[serde(flatten)]
    here: UsersFolder,
}

/// Finds a line of the review in the user's own file, which may have changed since.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct LocateLine {
    #[serde(flatten)]
    here: UsersFolder,
    /// The file's path.
    filename: String,
    /// The line, counted in the new file.
    line: u32,
    /// The `diff_id` that the client shows. By default, the last that was served to it.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
    /// The full hash of the commit that `Line` is counted in, in place of `DiffID`.
    commit: Option<String>,
    /// The file's text, if the editor has a newer one than the disk.
    text: Option<String>,
}

/// Applies a comment's suggestion or a finding's fix to the user's checkout, if its lines are still
/// as they were quoted, wherever they have moved. Otherwise it changes nothing. It commits nothing.
#[derive(Deserialize, JsonSchema)]
struct ApplySuggestion {
    #[serde(flatten)]
    named: SuggestionParams,
    #[serde(flatten)]
    here: UsersFolder,
}

/// Gives the edits that `ApplySuggestion` would make, for an editor to make in its buffers.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct PreviewSuggestion {
    #[serde(flatten)]
    named: SuggestionParams,
    #[serde(flatten)]
    here: UsersFolder,
    /// The texts that the editor has of files, by their absolute names. They count in place of the disk's.
    texts: Option<HashMap<PathBuf, String>>,
}

/// A suggestion or a fix.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct SuggestionParams {
    /// The comment that has the suggestion.
    #[serde(rename = "ID")]
    id: Option<IdParam>,
    /// Which of the comment's suggestions, counted from 0. It is needed only if there are several.
    index: Option<usize>,
    /// The finding that has the fix, in place of `ID`.
    fingerprint: Option<String>,
}

/// Gives the open threads on one of the user's files: those of the branch's rounds, and of its pull
/// request. Outside a repository there are none.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetFileThreads {
    /// The file's absolute name.
    file: PathBuf,
    /// The file's text, if the editor has a newer one than the disk.
    text: Option<String>,
}

impl SuggestionParams {
    async fn resolve(self, app: &App, target: &Target) -> Result<Suggestion> {
        match (self.id, self.fingerprint) {
            (Some(IdParam(id)), None) => Ok(Suggestion::Comment { id, index: self.index }),
            (None, Some(fingerprint)) => app.deep_reviews.fix_of(target, &fingerprint).await,
            _ => Err(Error::usage(
                "The request names no one suggestion",
                "give either ID or Fingerprint",
            )),
        }
    }
}
