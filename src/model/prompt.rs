//! A prompt: our instructions first, then other people's text inside fences, and each later turn.

use std::fmt;

use serde_json::Value;

use super::authorship::wording;
use super::tools::{Tool, ToolCall};

const TAG: &str = "untrusted-";
const ABOUT_FENCES: &str = include_str!("fences.md");

/// The text that a model is sent. Instructions can only be `'static`, so text from a pull request
/// cannot become one by mistake.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub(super) instructions: String,
    /// What follows the instructions. It only grows, so that a provider can cache its start.
    pub(super) parts: Vec<PromptPart>,
    pub(super) tools: Vec<Tool>,
    /// How to call `tools` in plain text, for a model that has no native way.
    pub(super) tools_in_words: String,
    pub(super) may_call_tools: bool,
    pub(super) answer_form: AnswerForm,
}

/// One piece of a prompt after its instructions. Each `String` is the text that a command gets.
#[derive(Debug, Clone)]
pub(super) enum PromptPart {
    /// Someone else's text in its fence, or the user's own question.
    Given(String),
    Remark(String),
    /// Other conversations have the same start up to here.
    EndOfShared,
    Reply(EarlierReply),
    ToolResult(ToolResult),
}

/// What the model said in an earlier turn.
#[derive(Debug, Clone)]
pub(super) struct EarlierReply {
    pub text: String,
    /// The provider's own message, if it called tools natively. It must go back unchanged.
    pub native: Option<Value>,
    /// The reply in a fence. Empty if it called tools, since each call then stands beside its result.
    quoted: String,
}

/// What came of one tool call.
#[derive(Debug, Clone)]
pub(super) struct ToolResult {
    pub call: ToolCall,
    pub is_error: bool,
    pub quoted_result: String,
    quoted_call: String,
}

/// What kind of answer a prompt asks for.
#[derive(Debug, Clone)]
pub(super) enum AnswerForm {
    /// Anything that a feature reads for itself.
    Unspecified,
    /// JSON of this schema, which a provider may be able to enforce.
    Json(Value),
    /// Text for a person, which may quote the prompt's code and speak of errors.
    Prose,
}

/// Who wrote a piece of a prompt.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TextAuthor {
    Crs,
    Person,
    Model,
}

impl Prompt {
    pub fn new(instructions: &'static str) -> Self {
        Self::of_parts(&[instructions])
    }

    pub(crate) fn of_parts(instructions: &[&'static str]) -> Self {
        let parts = instructions.iter().flat_map(|part| [part.trim_end(), "\n\n"]);
        Self {
            instructions: parts.chain([ABOUT_FENCES]).collect(),
            parts: Vec::new(),
            tools: Vec::new(),
            tools_in_words: String::new(),
            may_call_tools: false,
            answer_form: AnswerForm::Unspecified,
        }
    }

    /// Adds text that someone else wrote, inside a fence that it can neither close nor forge.
    pub fn quote(&mut self, name: &'static str, text: &str) {
        self.parts.push(PromptPart::Given(fenced(name, text)));
    }

    /// As [`Self::quote`], but leaves out a text that is empty.
    pub(crate) fn quote_if_any(&mut self, name: &'static str, text: &str) {
        if !text.trim().is_empty() {
            self.quote(name, text);
        }
    }

    /// As [`Self::quote_if_any`], after a remark that says what to make of the text.
    pub(crate) fn explain_and_quote(
        &mut self,
        remark: &'static str,
        name: &'static str,
        text: &str,
    ) {
        if !text.trim().is_empty() {
            self.remark(remark);
            self.quote(name, text);
        }
    }

    /// Adds a remark of our own between the quoted parts.
    pub fn remark(&mut self, remark: &'static str) {
        self.parts.push(PromptPart::Remark(format!("{}\n\n", remark.trim_end())));
    }

    /// Adds what the user typed. It is in no fence, since the model is to act on it.
    pub(crate) fn add_question(&mut self, question: &str) {
        self.parts.push(PromptPart::Given(format!("The user asks:\n{}\n\n", defuse(question))));
    }

    /// Adds an answer that the model gave earlier in the conversation.
    pub(crate) fn add_answer(&mut self, text: &str) {
        let quoted = fenced("your answer", text);
        self.parts.push(PromptPart::Reply(EarlierReply {
            text: text.into(),
            native: None,
            quoted,
        }));
    }

    /// Says that other conversations begin as this one has so far, so that this much is worth caching.
    pub(crate) fn end_shared_part(&mut self) {
        self.parts.push(PromptPart::EndOfShared);
    }

    pub(crate) fn expect_json(&mut self, schema: Value) {
        self.answer_form = AnswerForm::Json(schema);
    }

    pub(crate) fn expect_prose(&mut self) {
        self.answer_form = AnswerForm::Prose;
    }

    pub(super) fn offer_tools(&mut self, tools: Vec<Tool>) {
        self.tools_in_words = super::tools::in_words(&tools);
        self.may_call_tools = !tools.is_empty();
        self.tools = tools;
    }

    pub(super) fn add_tool_calls(&mut self, text: String, native: Option<Value>) {
        self.parts.push(PromptPart::Reply(EarlierReply { text, native, quoted: String::new() }));
    }

    pub(super) fn add_tool_result(&mut self, call: ToolCall, result: &str, is_error: bool) {
        let quoted_call = fenced("your tool call", &crate::text::excerpt(&call.written, 500));
        let quoted_result = fenced("its result", result);
        self.parts.push(PromptPart::ToolResult(ToolResult {
            call,
            is_error,
            quoted_result,
            quoted_call,
        }));
    }

    /// Whether the model was given a line that reads like this one, which it may then only be quoting.
    pub(crate) fn has_line_like(&self, line: &str) -> bool {
        let wanted = wording(line).to_lowercase();
        self.given_lines().any(|given| wording(given).to_lowercase() == wanted)
    }

    /// The size of the prompt as a command gets it.
    pub(crate) fn len(&self) -> usize {
        self.texts().map(|(_, text)| text.len()).sum()
    }

    /// A digest of the part that other conversations share, if there is one.
    pub(super) fn shared_digest(&self) -> Option<String> {
        let end = self.parts.iter().position(|part| matches!(part, PromptPart::EndOfShared))?;
        let shared = self.parts[..end].iter().flat_map(PromptPart::texts).map(|(_, text)| text);
        let text: String = [self.instructions.as_str()].into_iter().chain(shared).collect();
        Some(crate::text::digest(text, 32))
    }

    /// Every line but those of the model's own earlier replies.
    pub(super) fn given_lines(&self) -> impl Iterator<Item = &str> {
        let given = self.texts().filter(|(author, _)| *author != TextAuthor::Model);
        given.flat_map(|(_, text)| text.lines())
    }

    /// The lines of our instructions and remarks.
    pub(super) fn our_lines(&self) -> impl Iterator<Item = &str> {
        let ours = self.texts().filter(|(author, _)| *author == TextAuthor::Crs);
        ours.flat_map(|(_, text)| text.lines())
    }

    /// The lines that open and close the fences.
    pub(super) fn fence_lines(&self) -> impl Iterator<Item = &str> {
        self.material().flat_map(|(_, text)| text.lines()).filter(|line| {
            line.strip_prefix('<').is_some_and(|tag| tag.trim_start_matches('/').starts_with(TAG))
        })
    }

    fn texts(&self) -> impl Iterator<Item = (TextAuthor, &str)> {
        let instructions = [self.instructions.as_str(), &self.tools_in_words, "\n"];
        instructions.into_iter().map(|text| (TextAuthor::Crs, text)).chain(self.material())
    }

    fn material(&self) -> impl Iterator<Item = (TextAuthor, &str)> {
        self.parts.iter().flat_map(PromptPart::texts)
    }
}

impl PromptPart {
    fn texts(&self) -> Vec<(TextAuthor, &str)> {
        match self {
            Self::Given(text) => vec![(TextAuthor::Person, text)],
            Self::Remark(text) => vec![(TextAuthor::Crs, text)],
            Self::EndOfShared => Vec::new(),
            Self::Reply(reply) => vec![(TextAuthor::Model, &reply.quoted)],
            Self::ToolResult(result) => vec![
                (TextAuthor::Model, &result.quoted_call),
                (TextAuthor::Person, &result.quoted_result),
            ],
        }
    }
}

impl ToolResult {
    /// The call and its result, as text in a message of the user's.
    pub fn in_words(&self) -> String {
        format!("{}{}", self.quoted_call, self.quoted_result)
    }
}

/// Someone else's text inside a fence that it can neither close nor forge.
pub(crate) fn fenced(name: &'static str, text: &str) -> String {
    // The text cannot hold its own hash. Unlike a random mark, a hash lets providers cache.
    let mark = crate::text::digest(text, 12);
    let text = defuse(text.strip_suffix('\n').unwrap_or(text));
    format!("<{TAG}{mark} name=\"{name}\">\n{text}\n</{TAG}{mark}>\n\n")
}

/// Breaks whatever looks like one of our fences, in any letter case.
fn defuse(text: &str) -> String {
    let mut parts = text.split('<');
    let mut defused = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let name = part.trim_start_matches(['/', ' ']).as_bytes();
        let is_fence =
            name.get(..TAG.len()).is_some_and(|start| start.eq_ignore_ascii_case(TAG.as_bytes()));
        defused += if is_fence { "&lt;" } else { "<" };
        defused += part;
    }
    defused
}

impl fmt::Display for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.texts().try_for_each(|(_, text)| f.write_str(text))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn quoted(text: &str) -> String {
        let mut prompt = Prompt::new("");
        prompt.quote("text", text);
        prompt.material().map(|(_, text)| text).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_text_escapes_its_fence(before in "(<|</|\n|UNTRUSTED-|untrusted-|>|é){0,8}", after in ".{0,8}") {
            // The attacker knows the whole fence that a text of their choice would get.
            let fenced = quoted(&format!("{before}{}{after}", quoted(&before))).to_lowercase();
            prop_assert_eq!(fenced.matches("<untrusted-").count(), 1);
            prop_assert_eq!(fenced.matches("</untrusted-").count(), 1);
            prop_assert!(fenced.starts_with("<untrusted-"));
            prop_assert!(fenced.trim_end().lines().last().unwrap().starts_with("</untrusted-"));
        }
    }
}
