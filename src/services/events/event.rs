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

/// Serialized, each is a notification of the protocol.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params")]
pub enum Event {
    #[serde(rename = "AIRunProgress")]
    RunProgress {
        target: String,
        feature: String,
        #[serde(flatten)]
        step: ProgressStep,
    },
    #[serde(rename = "AIOutputChanged")]
    OutputChanged {
        target: String,
        feature: String,
        output: Box<AiOutput>,
    },
    #[serde(rename = "AIRunFinished")]
    RunFinished {
        target: String,
        feature: String,
        output: Box<AiOutput>,
    },
    #[serde(rename = "PRUpdated")]
    PullUpdated {
        target: String,
        head_sha: String,
        changed: Vec<ChangedPart>,
        /// Those that were added, changed or removed, unless they are many.
        threads: Option<Vec<String>>,
    },
    ReviewsUpdated {},
    OutboxUpdated {
        target: String,
        id: String,
        state: DeliveryState,
        summary: String,
        message: String,
    },
    FetchProgress {
        done: usize,
        total: usize,
    },
    PluginFinished {
        target: String,
        plugin: String,
        output: Box<PluginOutput>,
    },
    ConfigChanged {
        okay: bool,
        errors: Vec<String>,
        warnings: Vec<String>,
    },
    /// The client did not read for so long that notifications were dropped. It should read again
    /// all that it shows.
    EventsMissed {},
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ChangedPart {
    Head,
    Diff,
    Metadata,
    Discussion,
    Order,
    Rating,
    Freshness,
    Reviewer,
}

impl Event {
    /// Takes in what an older event says, if this one can stand for both. Returns whether it can.
    pub fn absorb(&mut self, older: &Self) -> bool {
        if discriminant(self) != discriminant(older) || self.subject() != older.subject() {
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
            | Self::OutboxUpdated { target, id: name, .. } => [target, name, ""],
            Self::PullUpdated { target, .. } => [target, "", ""],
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
