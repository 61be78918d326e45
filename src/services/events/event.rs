//! What clients are told without asking.

use std::mem::discriminant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ProgressStep;
use crate::pull::DeliveryState;
use crate::runs::AiOutput;
use crate::services::plugin_output::PluginOutput;

/// The most thread ids in one `PRUpdated`. With more, `threads` is null and the client reloads all.
pub const MAX_THREADS_NAMED: usize = 200;

/// A notification, which the daemon sends without being asked.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params")]
pub enum Event {
    /// A run of this daemon's took a step: it was queued or started, or it made a model turn or a
    /// tool call.
    #[serde(rename = "AIRunProgress")]
    RunProgress {
        /// The canonical target.
        target: String,
        /// The feature's id.
        feature: String,
        #[serde(flatten)]
        step: ProgressStep,
    },
    /// A feature's output changed with no run, as when a finding is dismissed, in any process on
    /// this home.
    #[serde(rename = "AIOutputChanged")]
    OutputChanged {
        /// The canonical target.
        target: String,
        /// The feature's id.
        feature: String,
        /// The output as it is now.
        output: Box<AiOutput>,
    },
    /// A run ended or was cancelled, in any process on this home. Its result is stored, and a new
    /// run can start.
    #[serde(rename = "AIRunFinished")]
    RunFinished {
        /// The canonical target.
        target: String,
        /// The feature's id.
        feature: String,
        /// The output as it is now.
        output: Box<AiOutput>,
    },
    /// The stored state of a pull request changed. `GetPROutline` gives the new state.
    #[serde(rename = "PRUpdated")]
    PullUpdated {
        /// The canonical target.
        target: String,
        /// The head that is stored now.
        head_sha: String,
        /// The parts that changed.
        changed: Vec<ChangedPart>,
        /// The ids of the threads that were added, changed or removed. Null if they are over 200.
        threads: Option<Vec<String>>,
    },
    /// The list, its ratings, briefs or draft counts, or its sync state may have changed.
    /// `GetAllReviews` gives the new list.
    ReviewsUpdated {},
    /// An agent has asked for a review of local work, which is now in the list.
    ReviewRequested {
        /// The canonical target.
        target: String,
        /// The first line of the agent's summary, or else the work's title.
        title: String,
    },
    /// A write has to wait, or was sent, stopped or taken back. It is not sent for a write that is
    /// refused at once, since the request's error says that.
    OutboxUpdated {
        /// The canonical target.
        target: String,
        /// The id of the outbox item.
        id: String,
        state: DeliveryState,
        /// The write in one line, ready to show.
        summary: String,
        /// Why the write waits or was stopped, or empty.
        message: String,
    },
    /// `FetchQueue` has stored another pull request, or failed to.
    FetchProgress {
        /// The number of pull requests that have been tried so far.
        done: usize,
        /// The number of pull requests to fetch.
        total: usize,
    },
    /// A plugin's run ended, in any process on this home.
    PluginFinished {
        /// The canonical target.
        target: String,
        /// The plugin's name.
        plugin: String,
        output: Box<PluginOutput>,
    },
    /// A model of this daemon's has written more of an answer, or taken a step towards it.
    ChatProgress {
        /// The canonical target.
        target: String,
        /// The chat's id.
        chat: String,
        /// The new text, which has not been checked. May be empty.
        delta: String,
        /// How many characters of this answer came before `delta`, counted in code points.
        offset: usize,
        /// A tool call or a wait, in a few words, or null.
        step: Option<String>,
    },
    /// An answer has ended and is stored, in any process on this home.
    ChatFinished {
        /// The canonical target.
        target: String,
        /// The chat's id.
        chat: String,
        /// The whole answer, which replaces what was streamed. After an error, what was written of it.
        text: String,
        /// Why there is no whole answer, ready to show, or null.
        error: Option<String>,
    },
    /// Another client has asked a question or deleted a chat. `GetChats` gives the new state.
    ChatsChanged {
        /// The canonical target.
        target: String,
    },
    /// The config file was read again.
    ConfigChanged {
        /// Whether the file loaded. If it did not, the last good config stays in use.
        okay: bool,
        /// The errors in the file, ready to show.
        errors: Vec<String>,
        /// The lesser problems in the file, ready to show.
        warnings: Vec<String>,
    },
    /// The client did not read for so long that notifications were dropped. It should read again
    /// all that it shows.
    EventsMissed {},
}

/// A part of a pull request's stored state that can change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ChangedPart {
    /// The head commit, as after a push.
    Head,
    /// The diff, which has a new `diff_id`.
    Diff,
    /// The `metadata`, including `worktree_path`, or the `commits`.
    Metadata,
    /// The conversation, the threads or the reviews.
    Discussion,
    /// The reading order of the files.
    Order,
    /// The rating in `review_ease`.
    Rating,
    /// The `refresh_error`: a refresh failed, or one worked again.
    Freshness,
    /// The reviewer's state, which `GetDrafts` gives.
    Reviewer,
}

impl Event {
    /// Merges `older` into this event, if both are of one kind and about the same thing. Returns
    /// whether they are, so that `older` can be dropped.
    pub fn absorb(&mut self, older: &Self) -> bool {
        let has_text_of_its_own = matches!(self, Self::ChatProgress { .. });
        if has_text_of_its_own
            || discriminant(self) != discriminant(older)
            || self.subject() != older.subject()
        {
            return false;
        }
        if let Self::PullUpdated { changed, threads, .. } = self
            && let Self::PullUpdated { changed: older_changed, threads: older_threads, .. } = older
        {
            add_missing(changed, older_changed);
            match (threads.as_mut(), older_threads) {
                (Some(ids), Some(older_ids)) => add_missing(ids, older_ids),
                _ => *threads = None,
            }
            threads.take_if(|ids| ids.len() > MAX_THREADS_NAMED);
        }
        true
    }

    /// The names that tell this event from others of its kind.
    fn subject(&self) -> [&str; 3] {
        match self {
            Self::RunProgress { target, feature, step } => {
                [target, feature, step.stream.as_deref().unwrap_or_default()]
            }
            Self::OutputChanged { target, feature: name, .. }
            | Self::RunFinished { target, feature: name, .. }
            | Self::PluginFinished { target, plugin: name, .. }
            | Self::ChatProgress { target, chat: name, .. }
            | Self::ChatFinished { target, chat: name, .. }
            | Self::OutboxUpdated { target, id: name, .. } => [target, name, ""],
            Self::PullUpdated { target, .. }
            | Self::ReviewRequested { target, .. }
            | Self::ChatsChanged { target } => [target, "", ""],
            Self::ReviewsUpdated {}
            | Self::FetchProgress { .. }
            | Self::ConfigChanged { .. }
            | Self::EventsMissed {} => [""; 3],
        }
    }
}

fn add_missing<T: PartialEq + Clone>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
