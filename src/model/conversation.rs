//! A prompt as the messages of a hosted model's API, in terms that fit every provider.

use serde_json::Value;

use super::prompt::{AnswerForm, EarlierReply, Prompt, PromptPart, ToolResult};
use super::providers::RequestFeatures;
use super::tools::{ABOUT_TOOLS, Tool};

/// How many of the last user messages are marked for the cache. The one before the last is where the
/// previous turn wrote its entry, and some providers look only where there is a mark.
const TURNS_MARKED: usize = 2;

/// What one request to a hosted model holds.
pub struct Conversation<'a> {
    pub system: String,
    /// The messages, of which the first and the last are the user's.
    pub messages: Vec<Message<'a>>,
    /// The tools to declare natively. They stay the same in every turn, since a cache begins with them.
    pub tools: &'a [Tool],
    pub may_call_tools: bool,
    pub schema: Option<&'a Value>,
    /// A name for the cached start of the conversation. `None` if nothing is marked.
    pub cache_key: Option<String>,
}

/// One side's turn.
pub enum Message<'a> {
    User(UserMessage<'a>),
    Assistant(&'a str),
    /// A message with native tool calls, as the provider sent it.
    NativeAssistant(&'a Value),
}

/// The results of native tool calls, and then text.
#[derive(Default)]
pub struct UserMessage<'a> {
    pub results: Vec<NativeResult<'a>>,
    pub blocks: Vec<TextBlock>,
}

/// The answer to one native tool call.
pub struct NativeResult<'a> {
    pub id: Option<&'a str>,
    pub tool_name: &'a str,
    pub is_error: bool,
    pub content: TextBlock,
}

/// Some text of a user message.
pub struct TextBlock {
    pub text: String,
    /// Whether the provider should cache the request up to the end of this text.
    pub is_marked: bool,
}

impl<'a> Conversation<'a> {
    pub fn of(prompt: &'a Prompt, features: RequestFeatures) -> Self {
        let has_native_tools = features.native_tools && !prompt.tools.is_empty();
        let about_tools = if has_native_tools { ABOUT_TOOLS } else { &prompt.tools_in_words };
        let mut conversation = Self {
            system: format!("{}{about_tools}", prompt.instructions),
            messages: Vec::new(),
            tools: if has_native_tools { &prompt.tools } else { &[] },
            may_call_tools: prompt.may_call_tools,
            schema: match &prompt.answer_form {
                // Under a schema, a model could not write a tool call.
                AnswerForm::Json(schema) if features.schema && !prompt.may_call_tools => {
                    Some(schema)
                }
                _ => None,
            },
            cache_key: None,
        };
        let mut user = UserMessage::default();
        for part in &prompt.parts {
            match part {
                PromptPart::Given(text) | PromptPart::Remark(text) => user.add_text(text),
                PromptPart::EndOfShared if features.cache_marks => user.mark_end(),
                PromptPart::EndOfShared => {}
                PromptPart::ToolResult(result) => user.add_result(result, has_native_tools),
                PromptPart::Reply(reply) => {
                    if let Some(message) = Message::of(reply, has_native_tools) {
                        conversation.add_user_message(std::mem::take(&mut user));
                        conversation.messages.push(message);
                    }
                }
            }
        }
        conversation.add_user_message(user);
        if features.cache_marks {
            conversation.mark_for_the_cache(prompt);
        }
        conversation
    }

    fn add_user_message(&mut self, mut message: UserMessage<'a>) {
        // No provider takes an empty message, and a feature's prompt may be all instructions.
        if message.results.is_empty() && message.blocks.is_empty() {
            message.add_text("Go ahead.");
        }
        self.messages.push(Message::User(message));
    }

    /// Marks the last turns of a conversation that may go on. Writing to a cache costs more than not
    /// using one, so a single call gets no mark.
    fn mark_for_the_cache(&mut self, prompt: &Prompt) {
        self.cache_key = prompt.shared_digest();
        if prompt.tools.is_empty() {
            return;
        }
        let mut of_the_user: Vec<&mut UserMessage<'_>> = (self.messages.iter_mut())
            .filter_map(|message| match message {
                Message::User(message) => Some(message),
                _ => None,
            })
            .collect();
        if let (None, Some(first)) = (&self.cache_key, of_the_user.first()) {
            self.cache_key = Some(crate::text::digest(first.text(), 32));
        }
        for message in of_the_user.iter_mut().rev().take(TURNS_MARKED) {
            message.mark_end();
        }
    }
}

impl<'a> Message<'a> {
    /// The message for an earlier reply. `None` if there would be nothing in it.
    fn of(reply: &'a EarlierReply, has_native_tools: bool) -> Option<Self> {
        match &reply.native {
            Some(native) if has_native_tools => Some(Self::NativeAssistant(native)),
            _ if reply.text.trim().is_empty() => None,
            _ => Some(Self::Assistant(&reply.text)),
        }
    }
}

impl<'a> UserMessage<'a> {
    /// The text of all blocks together.
    pub fn text(&self) -> String {
        self.blocks.iter().map(|block| block.text.as_str()).collect()
    }

    fn add_text(&mut self, text: &str) {
        match self.blocks.last_mut() {
            Some(block) if !block.is_marked => block.text += text,
            _ => self.blocks.push(TextBlock { text: text.into(), is_marked: false }),
        }
    }

    fn add_result(&mut self, result: &'a ToolResult, has_native_tools: bool) {
        match &result.call.native {
            Some(call) if has_native_tools => self.results.push(NativeResult {
                id: call.id.as_deref(),
                tool_name: &call.name,
                is_error: result.is_error,
                content: TextBlock { text: result.quoted_result.clone(), is_marked: false },
            }),
            _ => self.add_text(&result.in_words()),
        }
    }

    fn mark_end(&mut self) {
        let last_result = self.results.last_mut().map(|result| &mut result.content);
        if let Some(block) = self.blocks.last_mut().or(last_result) {
            block.is_marked = true;
        }
    }
}
