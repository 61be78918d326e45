//! Opening a pull request, whole or in parts, and refreshing it.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::protocol::table::{MethodCall, MethodTable, PullCall};
use crate::pull::{DiffScope, Target};
use crate::services::opening::screens::{FIRST_SCREEN_LINES, OpenedPull, ViewOptions};
use crate::services::opening::visits::VisitKind;
use crate::services::pulls::partial::VersionView;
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
    table.about_pull(open_pull);
    table.about_pull(|call, GetChangesSince { screen }| {
        screen.open(call, ViewOptions { since_my_review: true, ..ViewOptions::default() })
    });
    table.add(|MethodCall { app, .. }, GetPRPart { view, cursor, lines }| async move {
        app.opener.part(&view, cursor, lines.unwrap_or(PART_LINES)).await
    });
    table.about_pull(
        |PullCall { app, client, target }, GetPROutline { threads, diff_id, since }| async move {
            app.views
                .outline(
                    &client,
                    &target,
                    threads.as_deref(),
                    diff_id.as_deref(),
                    since == Some(true),
                )
                .await
        },
    );
    table.about_pull(|PullCall { app, target, .. }, ListVersions {}| async move {
        Ok(PullVersions { versions: app.pulls.versions(&target).await? })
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
/// follows behind the reply, unless only a commit or two versions are asked for. Each such view has a
/// `diff_id` of its own, and does not change what a request with no `DiffID` means.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct OpenPR {
    #[serde(flatten)]
    screen: ScreenParams,
    /// Shows only this commit, against its first parent.
    commit: Option<String>,
    /// Shows only what the author changed since this head, without what a rebase brought in.
    from: Option<String>,
    /// The head that `From` is compared with. The default is the current one.
    to: Option<String>,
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
    /// True if the client shows the pull request already, and only draws it anew. The `news` then stays.
    keep_news: Option<bool>,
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

/// Gives the outline as it is stored now, with its threads. It refreshes and starts nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetPROutline {
    /// The ids of the only threads to give. With this the reply has no `files`.
    threads: Option<Vec<String>>,
    /// The `diff_id` of a commit or of two versions, if the client shows those. Any other is ignored.
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
    /// True if the client shows `GetChangesSince`.
    since: Option<bool>,
}

/// Lists the heads that the pull request has had: those that crs has seen or the user has reviewed,
/// and those of GitHub's force-push events.
#[derive(Deserialize, JsonSchema)]
struct ListVersions {}

/// The heads that a pull request has had.
#[derive(Serialize, JsonSchema)]
struct PullVersions {
    /// The heads, oldest first. The last is the current one.
    versions: Vec<VersionView>,
}

async fn open_pull(
    call: PullCall,
    OpenPR { screen, commit, from, to }: OpenPR,
) -> Result<OpenedPull> {
    let PullCall { app, client, target } = &call;
    let scope = match (commit, from, to) {
        (None, None, None) => return screen.open(call, ViewOptions::default()).await,
        (Some(sha), None, None) => DiffScope::Commit(sha),
        (None, Some(from), Some(to)) => DiffScope::Versions { from, to },
        (None, Some(from), None) => {
            DiffScope::Versions { from, to: app.pulls.snapshot(target).await?.version.head_sha }
        }
        _ => {
            return Err(Error::usage(
                "Those params name no one view",
                "give Commit, or From with or without To",
            ));
        }
    };
    let options = screen.applied_to(ViewOptions::default());
    app.opener
        .open_partial(client, target, &scope, screen.lines.unwrap_or(FIRST_SCREEN_LINES), options)
        .await
}

impl ScreenParams {
    async fn open(
        self,
        PullCall { app, client, target }: PullCall,
        options: ViewOptions,
    ) -> Result<OpenedPull> {
        let lines = self.lines.unwrap_or(FIRST_SCREEN_LINES);
        app.opener.open_first_screen(&client, &target, lines, self.applied_to(options)).await
    }

    fn applied_to(&self, options: ViewOptions) -> ViewOptions {
        ViewOptions {
            ignore_whitespace: self.ignore_whitespace == Some(true),
            by_cohort: self.by_cohort == Some(true),
            visit: if self.keep_news == Some(true) { VisitKind::Continued } else { VisitKind::New },
            ..options
        }
    }
}
