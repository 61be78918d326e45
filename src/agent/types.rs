//! What a coding agent is asked for and given, on the command line and over MCP alike.

use schemars::JsonSchema;
use serde::Serialize;

use crate::pull::{ReviewEvent, Target};
use crate::services::views::comments::PlainComment;

/// A review that has been asked for.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RequestedReview {
    /// The work that is in the user's list now.
    pub target: Target,
    /// The number of files that it changes.
    pub changed_files: usize,
    /// A sentence for each thing that the user will not see.
    pub warnings: Vec<String>,
    /// A round that was handed back before this request and never waited for, or null. No later wait gives it.
    pub missed_round: Option<HandedBackRound>,
}

/// What came of waiting for a round.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum WaitOutcome {
    HandedBack(Box<HandedBackRound>),
    StillWaiting(StillWaiting),
}

/// A round that the user has handed back.
#[derive(Debug, Serialize, JsonSchema)]
pub struct HandedBackRound {
    /// The id of the last round that this tells of.
    #[serde(skip)]
    pub id: u64,
    /// The verdict. `APPROVE` says that the work is done.
    pub event: ReviewEvent,
    /// The review's summary, or empty.
    pub summary: String,
    #[serde(flatten)]
    pub open: OpenThreads,
}

/// The time is up, and nothing is ready yet. Ask again.
#[derive(Debug, Serialize, JsonSchema)]
pub struct StillWaiting {
    /// Always true.
    pub waiting: bool,
    /// Why waiting again may not help. It is left out if nothing speaks against that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// The threads that the user has not resolved.
#[derive(Debug, Serialize, JsonSchema)]
pub struct OpenThreads {
    /// The work or the pull request that they are on.
    pub target: Target,
    /// For a pull request, a sentence that says whose text the comments are. Null for local work.
    pub notice: Option<&'static str>,
    /// A sentence for each reason why the threads may be incomplete or out of date.
    pub warnings: Vec<String>,
    /// The threads, oldest first.
    pub threads: Vec<AgentThread>,
}

/// An open thread.
#[derive(Debug, Serialize, JsonSchema)]
pub struct AgentThread {
    /// The id to reply to.
    pub id: String,
    /// The file, from the top of the repository.
    pub path: String,
    /// The line that the thread stands by now. Null if it is on the whole file, or has no line there.
    pub line: Option<u32>,
    /// The lines that were commented on.
    pub code_then: String,
    /// The lines that stand in their place now. Empty if nothing does, or that is not known.
    pub code_now: String,
    /// The first comment, and then the replies.
    pub comments: Vec<PlainComment>,
    /// Whether the agent has said that it is done, and the user has not written since.
    pub claimed_done: bool,
    /// Whether the user has resolved it. Such a thread comes only with a round, for a new reply in it.
    pub resolved: bool,
    /// Whether its lines, or the definition around them, have changed.
    pub code_changed: bool,
    /// What the user is told beside the thread, such as that a claim has no change behind it.
    pub remarks: Vec<String>,
    /// Whether one of `remarks` speaks against its being done.
    #[serde(skip)]
    pub has_a_warning: bool,
}

/// A reply that is stored.
#[derive(Debug, Serialize, JsonSchema)]
pub struct StoredReply {
    /// Whether it is only a draft, which the user has to read and send. It is, on a pull request.
    pub is_draft: bool,
    /// The thread as it is now.
    pub thread: AgentThread,
}
