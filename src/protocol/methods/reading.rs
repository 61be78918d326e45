//! Reading closely: marks, more context, whole files, moved code, names and the worktree.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diff::MovedLines;
use crate::protocol::params::UsersFolder;
use crate::protocol::spelling::UnknownParamPolicy;
use crate::protocol::table::{MethodTable, PullCall};
use crate::services::worktrees::TrustScope;

pub fn add_to(table: &mut MethodTable) {
    table
        .about_pull(|PullCall { app, client, target }, params: SetViewed| async move {
            let keys = params.keys.unwrap_or_default();
            let viewed = params.viewed != Some(false);
            app.outbox
                .set_viewed(
                    &client,
                    &target,
                    keys,
                    params.filename.as_deref(),
                    viewed,
                    params.diff_id,
                )
                .await
        })
        .with(UnknownParamPolicy::WritesToGithub);
    table.about_pull(|PullCall { app, client, target }, params: GetHunkContext| async move {
        let shown = app.pulls.shown_diff(&client, &target, params.diff_id).await?;
        let is_since = params.since == Some(true);
        app.pulls
            .context_lines(&target, &shown, &params.filename, params.from..=params.to, is_since)
            .await
    });
    table.about_pull(|PullCall { app, client, target }, params: GetFileVersions| async move {
        let shown = app.pulls.shown_diff(&client, &target, params.diff_id).await?;
        app.pulls.file_versions(&target, &shown, &params.filename).await
    });
    table.about_pull(
        |PullCall { app, client, target }, GetMovedCode { diff_id, since }| async move {
            let shown = app.pulls.shown_diff(&client, &target, diff_id).await?;
            Ok(MovedCode {
                moves: app.pulls.moved_lines(&target, &shown, since == Some(true)).await?,
            })
        },
    );
    table.about_pull(|PullCall { app, target, .. }, FindDefinitions { named }| async move {
        app.navigator.definitions(&target, &named.name, named.filename.zip(named.line)).await
    });
    table.about_pull(|PullCall { app, target, .. }, FindReferences { named }| async move {
        app.navigator.references(&target, &named.name, named.filename.zip(named.line)).await
    });
    table.about_pull(|PullCall { app, target, .. }, GetWorktree { here }| async move {
        app.checkouts.folder_to_visit(&target, here.dir.as_deref()).await
    });
    table.about_pull(|PullCall { app, target, .. }, SetTrust { scope }| async move {
        Ok(TrustState { trusted: app.worktrees.set_trust(&target, scope).await? })
    });
}

/// Marks hunks as reviewed. It needs no network: a whole file is marked on GitHub behind the reply.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct SetViewed {
    /// The `key` of each hunk, or of a file without hunks.
    keys: Option<Vec<String>>,
    /// A file, to mark all of it.
    filename: Option<String>,
    /// False takes the marks off.
    viewed: Option<bool>,
    /// The `diff_id` that the client shows. By default, the last that was served to it.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
}

/// Gives lines of the new file that the diff leaves out. It stops at the file's end and, unless
/// `Since` is true, before the first changed line.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetHunkContext {
    /// The file's path.
    filename: String,
    /// The first line, counted in the new file.
    from: u32,
    /// The last line.
    to: u32,
    /// True if the client shows `GetChangesSince`.
    since: Option<bool>,
    /// The `diff_id` that the client shows. By default, the last that was served to it.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
}

/// Gives the whole text of a changed file on each side.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetFileVersions {
    /// The file's path.
    filename: String,
    /// The `diff_id` that the client shows. By default, the last that was served to it.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
}

/// Finds the code that a diff only moves.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetMovedCode {
    /// The `diff_id` that the client shows. By default, the last that was served to it.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
    /// True if the client shows `GetChangesSince`.
    since: Option<bool>,
}

/// The code that a diff only moves.
#[derive(Serialize, JsonSchema)]
struct MovedCode {
    /// The moved lines. No line is in two of them.
    moves: Vec<MovedLines>,
}

/// Finds where a name is defined at the head: by the code graph or, where that has no answer, by a
/// search. The first call may have to clone the repository.
#[derive(Deserialize, JsonSchema)]
struct FindDefinitions {
    #[serde(flatten)]
    named: NameParams,
}

/// Finds the lines that have a name at the head, less those where it is known to mean something else.
#[derive(Deserialize, JsonSchema)]
struct FindReferences {
    #[serde(flatten)]
    named: NameParams,
}

/// A name in the code, and where it stands.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct NameParams {
    /// The name, without any qualifier.
    name: String,
    /// The file that the name stands in. With `Line`, it tells the name from its namesakes.
    filename: Option<String>,
    /// The line of that file at the head. Leave it out for a line that the head does not have.
    line: Option<u32>,
}

/// Makes the pull request's worktree, or moves it to the stored head. For a working tree, and for
/// the user's own pull request if its branch is checked out, it gives the user's own folder instead.
#[derive(Deserialize, JsonSchema)]
struct GetWorktree {
    #[serde(flatten)]
    here: UsersFolder,
}

/// Records whether the code in a pull request's worktree may run.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct SetTrust {
    /// What to trust: this pull request, all of its author, or neither.
    scope: TrustScope,
}

/// Whether a pull request's code may run.
#[derive(Serialize, JsonSchema)]
struct TrustState {
    /// Null until the user has said.
    trusted: Option<bool>,
}
