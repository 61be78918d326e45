//! The web client: leading to one of its pages, and keeping what is half typed in them.

use std::path::PathBuf;
use std::sync::Weak;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::web_opener::{WebEntrance, WebPlace};
use crate::diff::Side;
use crate::error::{Error, Result};
use crate::protocol::params::Acknowledgement;
use crate::protocol::table::{MethodCall, MethodTable, PullCall};
use crate::services::half_typed::HalfTypedText;

pub fn add_to(table: &mut MethodTable) {
    table.add(open_web);
    table.about_pull(
        |PullCall { app, target, .. }, KeepHalfTyped { id, text, purpose }| async move {
            let purpose = purpose.unwrap_or_default();
            app.half_typed.keep(&target, HalfTypedText { id, text, purpose }).await?;
            Ok(Acknowledgement::OKAY)
        },
    );
    table.about_pull(|PullCall { app, target, .. }, GetHalfTyped {}| async move {
        Ok(HalfTypedList { texts: app.half_typed.of(&target).await? })
    });
}

/// Starts this daemon's web server if it is not running, and gives the way to one of its pages. The
/// pages may from then on show that target, also if it is local.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct OpenWeb {
    /// What to show, in any spelling. By default, the list.
    target: Option<String>,
    /// The folder in which a local target is looked for.
    dir: Option<PathBuf>,
    /// Shows this feature's report.
    feature: Option<String>,
    /// Shows only this commit.
    commit: Option<String>,
    /// Shows only what the author changed since this head.
    from: Option<String>,
    /// The head that `From` is compared with.
    to: Option<String>,
    /// Shows only the changes since the user's last review.
    since: Option<bool>,
    /// Leaves out the changes of white space.
    ignore_whitespace: Option<bool>,
    /// Groups the files by cohort.
    by_cohort: Option<bool>,
    /// Shows the diff, at this file.
    filename: Option<String>,
    /// The line of that file.
    line: Option<u32>,
    /// The side that `Line` is counted on. The default is `RIGHT`.
    side: Option<Side>,
    /// The diff that `Line` is counted in. In any other, the page goes to the file.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
}

/// Keeps a text that the user is still typing. No other client is told of it, and it is never sent.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct KeepHalfTyped {
    /// An id of the client's choosing. The text that had it is replaced.
    #[serde(rename = "ID")]
    id: String,
    /// What has been typed. An empty text removes it.
    text: String,
    /// The client's own record of what the text is for.
    purpose: Option<String>,
}

/// Gives the texts that `KeepHalfTyped` has kept.
#[derive(Deserialize, JsonSchema)]
struct GetHalfTyped {}

/// The half-typed texts on one target.
#[derive(Serialize, JsonSchema)]
struct HalfTypedList {
    /// The texts, in the order of their ids.
    texts: Vec<HalfTypedText>,
}

async fn open_web(MethodCall { app, .. }: MethodCall, params: OpenWeb) -> Result<WebEntrance> {
    let opener = app.web_opener.get().and_then(Weak::upgrade).ok_or_else(|| {
        Error::usage("This process serves no pages", "ask `crs serve`, or run `crs web`")
    })?;
    let target = match &params.target {
        Some(text) => Some(app.repositories.resolve_target(text, params.dir.as_deref()).await?),
        None => None,
    };
    let place = WebPlace {
        target,
        feature: params.feature,
        commit: params.commit,
        from: params.from,
        to: params.to,
        is_since: params.since == Some(true),
        ignores_whitespace: params.ignore_whitespace == Some(true),
        is_by_cohort: params.by_cohort == Some(true),
        path: params.filename,
        line: params.line,
        side: params.side,
        diff_id: params.diff_id,
    };
    opener.entrance_to(place).await
}
