//! A chat as it is stored, and as clients get it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::deep_review::types::usage::UsageTotals;
use crate::diff::Side;
use crate::store::StoredDocument;

/// The chats about one pull request, oldest first.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StoredChats(pub Vec<Chat>);

/// A conversation between the user and a model about one pull request.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Chat {
    /// The chat's id, to give as `Chat`.
    pub id: String,
    /// The head at which the chat began.
    pub head_sha: String,
    /// The diff in which the lines of `about` are counted.
    pub diff_id: String,
    /// The pull request's head at the last question, if that was about one commit or two versions. Otherwise null.
    #[serde(default)]
    pub whole_head_sha: Option<String>,
    /// What the chat is about.
    pub about: ChatSubject,
    /// The questions and the whole answers, oldest first. A last question may have no answer.
    pub messages: Vec<ChatMessage>,
    /// Why the last question has no answer, ready to show. Null if it has one, or is being answered.
    pub error: Option<String>,
    /// What the model has written of an answer that is not whole. It has not been checked. May be empty.
    pub partial_answer: String,
    /// What the answers have cost together.
    pub usage: UsageTotals,
    /// When the chat began.
    #[schemars(with = "crate::text::TimeText")]
    pub created_at: Timestamp,
}

/// The part of a pull request that a chat is about.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ChatSubject {
    /// What sort of thing it is.
    pub kind: ChatSubjectKind,
    /// The subject in a few words, ready to show.
    pub label: String,
    /// The file, or null.
    pub path: Option<String>,
    /// The line, or the last line of a range, or null.
    pub line: Option<u32>,
    /// The side that `line` is counted on, or null.
    pub side: Option<Side>,
    /// The first line of a range, or null.
    pub start_line: Option<u32>,
    /// The side that `start_line` is counted on, or null.
    pub start_side: Option<Side>,
    /// The id of the thread, or null.
    pub thread_id: Option<String>,
    /// The id of the thread's first comment, which `ReplyToID` takes, or null.
    pub comment_id: Option<String>,
    /// The fingerprint of the finding, or null.
    pub fingerprint: Option<String>,
    /// The name of the check, or null.
    pub check: Option<String>,
    /// The code, the comments or the finding, as they were when the chat began. May be empty.
    pub text: String,
}

/// The sort of thing that a chat is about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ChatSubjectKind {
    /// The whole pull request.
    #[default]
    Pull,
    /// A file or some of its lines.
    Code,
    /// A review thread.
    Thread,
    /// A finding of the deep review.
    Finding,
    /// A check of the head.
    Check,
}

/// One question or answer.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ChatMessage {
    /// Who wrote it.
    pub role: ChatRole,
    /// The text. An answer is markdown.
    pub text: String,
    /// The head that it was written at.
    pub head_sha: String,
    /// The places in the code that an answer names as `path:line`.
    pub places: Vec<NamedPlace>,
}

/// The writer of a chat's message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ChatRole {
    User,
    Assistant,
}

/// A line of the new code that an answer names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NamedPlace {
    /// The words in the answer, such as `cart.py:10`.
    pub text: String,
    /// The file's path in the repository.
    pub path: String,
    /// The line, at the message's head.
    pub line: u32,
    /// Whether the diff shows that line. If not, it is only in the file itself.
    pub is_in_diff: bool,
}

/// A chat with how it stands now.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ChatView {
    #[serde(flatten)]
    pub chat: Chat,
    /// The parsed text of each of the `messages`, in their order. A question is plain text, and has none.
    pub rendered: Vec<crate::rich_text::RichText>,
    /// Whether a model is at work on the last question, in any process on this home.
    pub answering: bool,
    /// Whether the pull request has had a push since the last message.
    pub outdated: bool,
}

impl StoredDocument for StoredChats {
    const KIND: &'static str = "chats";
}

impl StoredChats {
    pub fn find(&mut self, id: &str) -> Option<&mut Chat> {
        self.0.iter_mut().find(|chat| chat.id == id)
    }
}

impl Chat {
    /// Adds a question. If it is the one that got no answer, that is only asked again.
    pub fn add_question(&mut self, text: String, head_sha: String) {
        self.messages.pop_if(|last| last.role == ChatRole::User && last.text == text);
        self.messages.push(ChatMessage {
            role: ChatRole::User,
            text,
            head_sha,
            places: Vec::new(),
        });
        self.error = None;
        self.partial_answer.clear();
    }

    /// Whether the last question has neither an answer nor an error.
    pub fn awaits_an_answer(&self) -> bool {
        self.error.is_none() && self.messages.last().is_some_and(|last| last.role == ChatRole::User)
    }
}
