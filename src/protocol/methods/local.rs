//! What only local work has. A round is handed back with `SubmitReview`, like any review.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::protocol::params::Acknowledgement;
use crate::protocol::table::{MethodCall, MethodTable, PullCall};

pub fn add_to(table: &mut MethodTable) {
    table.add(|MethodCall { app, .. }, FindTrunk { dir, branch }| async move {
        let git = app.repositories.git_in(dir.as_deref());
        git.root().await?;
        Ok(FoundTrunk { trunk: git.trunk_for(branch.as_deref().unwrap_or("HEAD")).await? })
    });
    table.about_pull(|PullCall { client, target, .. }, ClosePR {}| async move {
        client.release_watch(&target);
        Ok(Acknowledgement::OKAY)
    });
    table.about_pull(|PullCall { app, target, .. }, GetRoundPrompt {}| async move {
        Ok(RoundPrompt { text: app.agent.round_as_prompt(&target).await? })
    });
    table.about_pull(|PullCall { app, target, .. }, DropRequest {}| async move {
        app.rounds.drop_request(&target).await?;
        Ok(Acknowledgement::OKAY)
    });
}

/// Finds the branch to compare a local one with: the remote's default branch, or else a local one.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct FindTrunk {
    /// A folder of the repository.
    dir: Option<PathBuf>,
    /// The branch that is to be reviewed. The default is the one that is checked out.
    branch: Option<String>,
}

/// The trunk of a repository.
#[derive(Serialize, JsonSchema)]
struct FoundTrunk {
    /// Its short name, such as `origin/main`. Null if there is none but the branch itself.
    trunk: Option<String>,
}

/// Says that this client no longer shows the target. A working tree is watched from its opening until
/// every client has closed it or gone.
#[derive(Deserialize, JsonSchema)]
struct ClosePR {}

/// Gives the last round as a prompt, for an agent that can run no command.
#[derive(Deserialize, JsonSchema)]
struct GetRoundPrompt {}

/// A round, to paste into an agent's chat.
#[derive(Serialize, JsonSchema)]
struct RoundPrompt {
    /// The verdict, the summary and the open threads, in markdown.
    text: String,
}

/// Takes an agent's request out of the list, with no round. The threads stay.
#[derive(Deserialize, JsonSchema)]
struct DropRequest {}
