//! The review list, and working through it.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::protocol::params::Acknowledgement;
use crate::protocol::table::{MethodCall, MethodTable, PullCall};
use crate::pull::Target;
use crate::services::finder::KnownPull;

pub fn add_to(table: &mut MethodTable) {
    table.add(|MethodCall { app, .. }, GetAllReviews { items }| async move {
        let mut list = app.sync.review_list().await?;
        if items == Some(false) {
            list.rows.items = Arc::default();
        }
        Ok(list)
    });
    table.add(|MethodCall { app, .. }, SyncReviews {}| async move {
        let errors = app.sync.sync_and_fetch_ahead().await?;
        Ok(SyncOutcome { okay: errors.is_empty(), errors })
    });
    table.about_pull(|PullCall { app, target, .. }, GetAdjacentPR { previous }| async move {
        let (target, title) = app.list.adjacent(&target, previous == Some(true)).await?.unzip();
        Ok(AdjacentPull { target, title })
    });
    table.add(|MethodCall { app, .. }, FetchQueue {}| async move { app.sync.fetch_queue().await });
    table.about_pull(|PullCall { app, target, .. }, SnoozePR { on }| async move {
        if on == Some(false) {
            app.list.wake(&target).await?;
        } else {
            app.list.snooze(&target).await?;
        }
        Ok(Acknowledgement::OKAY)
    });
    table.add(|MethodCall { app, .. }, SearchPRs { query, host }| async move {
        app.finder.search(&query, host.as_deref()).await
    });
    table.add(|MethodCall { app, .. }, ListKnownPRs {}| async move {
        Ok(KnownPulls { pulls: app.finder.known().await? })
    });
    table.add(|MethodCall { app, .. }, FindBranchPR { dir }| async move {
        app.finder.of_current_branch(dir.as_deref()).await
    });
}

/// Gives the review list, from the store only.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetAllReviews {
    /// False leaves `items` empty, for a client that needs only the org text.
    items: Option<bool>,
}

/// Syncs the list with GitHub, and answers when that is done.
#[derive(Deserialize, JsonSchema)]
struct SyncReviews {}

/// How a sync went.
#[derive(Serialize, JsonSchema)]
struct SyncOutcome {
    /// Whether there were no errors.
    okay: bool,
    /// What went wrong. Rows that could not be renewed are kept.
    errors: Vec<String>,
}

/// Gives the next pull request in the list. From one that is not listed, or that has just
/// been reviewed, it gives the one stacked on it, the one that followed it in its section, or else
/// the first. It passes over snoozed ones.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GetAdjacentPR {
    /// True gives the one before instead.
    previous: Option<bool>,
}

/// A neighbour in the review list.
#[derive(Serialize, JsonSchema)]
struct AdjacentPull {
    /// The neighbour, or null at the end of the list.
    target: Option<Target>,
    /// The neighbour's title.
    title: Option<String>,
}

/// Syncs, then stores every listed pull request for offline work. It notifies `FetchProgress`.
#[derive(Deserialize, JsonSchema)]
struct FetchQueue {}

/// Moves a pull request to the section Snoozed until there is news.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct SnoozePR {
    /// False wakes it.
    on: Option<bool>,
}

/// Runs a search on GitHub, and gives its first 100 pull requests. The list is left as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct SearchPRs {
    /// The search, in GitHub's syntax.
    query: String,
    /// A `name` from `ListHosts`. The default is the first.
    host: Option<String>,
}

/// Lists the pull requests that are listed or stored, for completing a target. It needs no network.
#[derive(Deserialize, JsonSchema)]
struct ListKnownPRs {}

/// The pull requests that crs knows of.
#[derive(Serialize, JsonSchema)]
struct KnownPulls {
    /// Those of the list in its order, and then the others, the last fetched first.
    pulls: Vec<KnownPull>,
}

/// Finds the pull request of the branch that is checked out in a clone.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct FindBranchPR {
    /// A folder of the clone. The default is the daemon's own.
    dir: Option<PathBuf>,
}
