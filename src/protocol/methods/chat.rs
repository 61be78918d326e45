//! Asking a model about a pull request, and the chats that this leaves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::chat::ChatQuestion;
use crate::chat::types::ChatView;
use crate::protocol::table::{MethodTable, PullCall};
use crate::pull::Target;

pub fn add_to(table: &mut MethodTable) {
    table.about_pull(|PullCall { app, client, target }, Ask { question }| async move {
        let chat = app.chats.ask(&client, &target, question, app.chats.enabled_settings()?).await?;
        Ok(AskedChat { target, chat })
    });
    table.about_pull(|PullCall { app, target, .. }, GetChats {}| async move {
        let chats = app.chats.views(&target).await?;
        let disabled_because = app.chats.enabled_settings().err().map(|error| error.to_string());
        Ok(ChatList { target, chats, disabled_because })
    });
    table.about_pull(|PullCall { app, target, .. }, StopChat { chat }| async move {
        Ok(StoppedChat { okay: app.chats.stop(&target, &chat).await })
    });
    table.about_pull(|PullCall { app, client, target }, DeleteChat { chat }| async move {
        app.chats.delete(&client, &target, &chat).await?;
        Ok(DeletedChat { okay: true })
    });
}

/// Stores a question and starts to answer it. `ChatProgress` and then `ChatFinished` follow, and may
/// come before the reply.
#[derive(Deserialize, JsonSchema)]
struct Ask {
    #[serde(flatten)]
    question: ChatQuestion,
}

/// The chat that a question went into.
#[derive(Serialize, JsonSchema)]
struct AskedChat {
    /// The pull request, in its canonical spelling.
    target: Target,
    /// The chat's id.
    chat: String,
}

/// Gives the chats about a pull request. It calls no model.
#[derive(Deserialize, JsonSchema)]
struct GetChats {}

/// The chats about one pull request.
#[derive(Serialize, JsonSchema)]
struct ChatList {
    /// The pull request, in its canonical spelling.
    target: Target,
    /// The chats, oldest first.
    chats: Vec<ChatView>,
    /// Why the config allows no question, and how to change that, ready to show. Null if it does.
    disabled_because: Option<String>,
}

/// Stops the answer that is being written. The question stays, and can be asked again.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct StopChat {
    /// The chat's id.
    chat: String,
}

/// What came of stopping a chat.
#[derive(Serialize, JsonSchema)]
struct StoppedChat {
    /// False if no answer was being written.
    okay: bool,
}

/// Deletes a chat, and stops its answer.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct DeleteChat {
    /// The chat's id.
    chat: String,
}

/// What came of deleting a chat.
#[derive(Serialize, JsonSchema)]
struct DeletedChat {
    /// Always true.
    okay: bool,
}
