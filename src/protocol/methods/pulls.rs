//! Opening a pull request, whole or in parts, and refreshing it.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::protocol::table::{MethodCall, MethodTable, PullCall};
use crate::pull::Target;
use crate::services::opening::screens::{FIRST_SCREEN_LINES, OpenedPull, ViewOptions};
use crate::services::views::pull::WholePull;

const PART_LINES: usize = 2000;

pub fn add_to(table: &mut MethodTable) {
    table.about_pull(|PullCall { app, client, target }, GetPR {}| async move {
        app.opener.open_whole(&client, &target).await
    });
    table.about_pull(|PullCall { app, client, target }, SyncPR {}| async move {
        let (snapshot, updated) = app.opener.refresh(&target, SignedDuration::ZERO).await?;
        let pull = app.opener.show_whole(&client, &target, snapshot).await?;
        Ok(SyncedPull { pull, updated })
    });
    table.about_pull(|PullCall { app, target, .. }, RefreshPR { max_age }| async move {
        let max_age = SignedDuration::from_secs(max_age.unwrap_or(0).into());
        let (_, updated) = app.opener.refresh(&target, max_age).await?;
        Ok(RefreshOutcome { target, updated })
    });
    table.about_pull(|call, OpenPR { screen }| screen.open(call, ViewOptions::default()));
    table.about_pull(|call, GetChangesSince { screen }| {
        screen.open(call, ViewOptions { since_my_review: true, ..ViewOptions::default() })
    });
    table.add(|MethodCall { app, .. }, GetPRPart { view, cursor, lines }| async move {
        app.opener.part(&view, cursor, lines.unwrap_or(PART_LINES)).await
    });
    table.about_pull(|PullCall { app, target, .. }, GetPROutline { threads }| async move {
        app.views.outline(&target, threads.as_deref()).await
    });
}

/// Gives the whole pull request, from the store if it is there. A refresh follows behind the reply.
#[derive(Deserialize, JsonSchema)]
struct GetPR {}

/// Fetches the pull request, and gives all of it.
#[derive(Deserialize, JsonSchema)]
struct SyncPR {}

/// The whole pull request after a fetch.
#[derive(Serialize, JsonSchema)]
struct SyncedPull {
    #[serde(flatten)]
    pull: WholePull,
    /// Whether the fetch changed anything.
    updated: bool,
}

/// Fetches the pull request, unless the stored copy is young enough.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct RefreshPR {
    /// The age in seconds up to which the stored copy will do. The default is 0.
    max_age: Option<u32>,
}

/// What came of a refresh.
#[derive(Serialize, JsonSchema)]
struct RefreshOutcome {
    /// The pull request, in its canonical spelling.
    target: Target,
    /// Whether anything changed.
    updated: bool,
}

/// Gives the outline and the first blocks of the diff, from the store if it is there. A refresh
/// follows behind the reply.
#[derive(Deserialize, JsonSchema)]
struct OpenPR {
    #[serde(flatten)]
    screen: ScreenParams,
}

/// As `OpenPR`, but gives only what the author changed since my last submitted review.
#[derive(Deserialize, JsonSchema)]
struct GetChangesSince {
    #[serde(flatten)]
    screen: ScreenParams,
}

/// How much of a diff to give at first, and how to show it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct ScreenParams {
    /// About how many lines of the diff to give. The default is 100.
    lines: Option<usize>,
    /// Shows lines that differ only in white space as unchanged. All line numbers stay true.
    ignore_whitespace: Option<bool>,
    /// Puts the files in the order of their cohorts. That needs a clone, and no model.
    by_cohort: Option<bool>,
}

/// Gives more blocks of a view that `OpenPR` or `GetChangesSince` began.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetPRPart {
    /// The `view` of the first reply.
    view: String,
    /// The `next` of the last reply.
    cursor: usize,
    /// About how many lines to give. The default is 2,000.
    lines: Option<usize>,
}

/// Gives the outline as it is stored now, with its threads. It fetches and starts nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetPROutline {
    /// The ids of the only threads to give. With this the reply has no `files`.
    threads: Option<Vec<String>>,
}

impl ScreenParams {
    async fn open(
        self,
        PullCall { app, client, target }: PullCall,
        mut options: ViewOptions,
    ) -> Result<OpenedPull> {
        options.ignore_whitespace = self.ignore_whitespace == Some(true);
        options.by_cohort = self.by_cohort == Some(true);
        let lines = self.lines.unwrap_or(FIRST_SCREEN_LINES);
        app.opener.open_first_screen(&client, &target, lines, options).await
    }
}
