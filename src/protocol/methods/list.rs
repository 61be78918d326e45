//! The review list, and working through it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::protocol::table::{MethodCall, MethodTable, PullCall};
use crate::pull::Target;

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

/// Gives the next pull request in the list. From one that is not listed, it gives the first.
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
