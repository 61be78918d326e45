//! Agent mode: a few turns of plain text in which any model can call tools that only read.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::answer::{Answer, objects_in, without_thinking};
use super::{BYTES_A_TOKEN, Failure, Model, ModelUsage, Prompt, Stage};
use crate::text;

const MAX_TURNS: usize = 6;
const CALLS_PER_TURN: usize = 4;
const MAX_FILE_BYTES: usize = 100_000;
/// The limit on all tool results together, so that the prompt stays within what models read well.
const MAX_RESULT_BYTES: usize = 300_000;
const MAX_MATCHES: usize = 60;
const MAX_MATCH_CHARS: usize = 300;
const MIN_QUERY_CHARS: usize = 3;

const MARKER: &str = "TOOL_CALL";
const ABOUT_TOOLS: &str = include_str!("tools.md");
const LAST_TURN: &str = "You have used all your turns for tools. Give your final answer now.";

/// What a feature can let its model do in agent mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tool {
    ReadFile,
    /// Searching the code, which is offered only where there is a local clone.
    SearchCode,
}

/// A repository at one commit. Errors are sentences for the model.
#[async_trait]
pub(crate) trait ToolWorkspace: Send + Sync {
    fn can_search(&self) -> bool;

    /// Reads the file at `path`, which is relative and has no `.` or `..` part.
    async fn read_file(&self, path: &str) -> Result<Vec<u8>, String>;

    /// Every matching line, as `path:line:text`.
    async fn search(&self, text: &str) -> Result<Vec<String>, String>;
}

#[derive(Deserialize)]
struct ToolCall {
    name: String,
    #[serde(default)]
    arguments: Value,
}

struct ToolSession<'a> {
    workspace: &'a dyn ToolWorkspace,
    tools: Vec<Tool>,
    /// The answer so far, which gathers what the tools showed.
    answer: Answer,
    bytes_left: usize,
}

pub(super) async fn converse(
    model: &Model,
    prompt: &mut Prompt,
    workspace: &dyn ToolWorkspace,
    tools: &[Tool],
) -> Result<Answer, Failure> {
    let tools: Vec<Tool> = tools
        .iter()
        .copied()
        .filter(|tool| *tool != Tool::SearchCode || workspace.can_search())
        .collect();
    prompt.instruct(ABOUT_TOOLS);
    for tool in &tools {
        prompt.instruct(tool.description());
    }
    let bytes_left = model.allowance.map_or(MAX_RESULT_BYTES, |allowance| {
        (allowance.tokens_a_call * BYTES_A_TOKEN).saturating_sub(prompt.len()).min(MAX_RESULT_BYTES)
    });
    let mut session =
        ToolSession { workspace, tools, answer: Answer::new(String::new()), bytes_left };
    for turn in 1..=MAX_TURNS {
        let is_last = turn == MAX_TURNS || turn > 1 && is_allowance_spent(model);
        if is_last {
            prompt.remark(LAST_TURN);
        }
        model.stream.report_message(format!("Turn {turn} of at most {MAX_TURNS}"));
        session.answer.text = model.call(prompt).await?;
        let calls = calls_in(&session.answer.text);
        if calls.is_empty() || is_last {
            break;
        }
        session.answer.earlier_turns.push(session.answer.text.clone());
        for call in calls.iter().take(CALLS_PER_TURN) {
            model.spend(&ModelUsage { tool_calls: 1, ..ModelUsage::default() });
            let result =
                session.perform(call, model).await.unwrap_or_else(|why| format!("Error: {why}"));
            model.stream.show("The tool answered", &result);
            prompt.quote_reply("your tool call", &text::excerpt(call, 500));
            prompt.quote("its result", &result);
        }
        if calls.len() > CALLS_PER_TURN {
            prompt.remark("Only the first four calls of that reply were made.");
        }
    }
    ensure_final(session.answer)
}

/// Refuses a last reply that still calls a tool. Whatever stands beside the call was written before the
/// model had seen what it wanted to.
pub(super) fn ensure_final(answer: Answer) -> Result<Answer, Failure> {
    if calls_in(&answer.text).is_empty() {
        return Ok(answer);
    }
    let message = "The model was still calling tools in its last turn; run it again, or choose a stronger model.";
    Err(Failure::new(Stage::Parse, message).with_raw(&answer.text))
}

fn is_allowance_spent(model: &Model) -> bool {
    model
        .allowance
        .is_some_and(|allowance| model.usage().estimated_tokens() >= allowance.tokens_a_run)
}

/// The tool calls in a reply: what follows the marker on each line that starts with it, or else any
/// object in the form of a call.
fn calls_in(reply: &str) -> Vec<String> {
    let spoken = without_thinking(reply);
    let marked: Vec<String> = spoken.lines().filter_map(marked_call).collect();
    if !marked.is_empty() {
        return marked;
    }
    let is_a_call = |object: &Value| {
        [Tool::ReadFile, Tool::SearchCode].iter().any(|tool| object["name"] == tool.name())
            && object["arguments"].is_object()
    };
    let objects = objects_in(&spoken).into_iter().map(|(_, object)| object);
    objects.filter(is_a_call).map(|object| object.to_string()).collect()
}

/// The call on `line`, if the line starts with the marker.
fn marked_call(line: &str) -> Option<String> {
    let call = line.trim().trim_matches('`').strip_prefix(MARKER)?;
    Some(call.trim_start_matches([':', ' ']).to_owned())
}

impl Tool {
    fn name(self) -> &'static str {
        match self {
            Self::ReadFile => "read_file",
            Self::SearchCode => "search_code",
        }
    }

    fn argument(self) -> &'static str {
        match self {
            Self::ReadFile => "path",
            Self::SearchCode => "query",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::ReadFile => {
                "- A whole file as it is after this pull request: \
                 TOOL_CALL {\"name\": \"read_file\", \"arguments\": {\"path\": \"src/example.py\"}}\n"
            }
            Self::SearchCode => {
                "- Up to 60 lines that hold an exact text of 3 characters or more: \
                 TOOL_CALL {\"name\": \"search_code\", \"arguments\": {\"query\": \"example(\"}}\n"
            }
        }
    }
}

impl ToolSession<'_> {
    async fn perform(&mut self, call: &str, model: &Model) -> Result<String, String> {
        let (tool, argument) = self
            .parse(call)
            .inspect_err(|_| model.stream.report_message("A tool call was not valid"))?;
        model.stream.report_message(format!("{} {}", tool.name(), text::excerpt(&argument, 100)));
        self.use_tool(tool, &argument).await
    }

    async fn use_tool(&mut self, tool: Tool, argument: &str) -> Result<String, String> {
        if self.bytes_left == 0 {
            return Err("there is no room for more results. Answer now.".into());
        }
        match tool {
            Tool::ReadFile => self.read_file(argument).await,
            Tool::SearchCode => self.search(argument).await,
        }
    }

    fn parse(&self, call: &str) -> Result<(Tool, String), String> {
        let first = serde_json::Deserializer::from_str(call).into_iter::<ToolCall>().next();
        let call = first
            .and_then(Result::ok)
            .ok_or("a call is one line of JSON with \"name\" and \"arguments\".")?;
        let names: Vec<&str> = self.tools.iter().map(|tool| tool.name()).collect();
        let tool = self.tools.iter().find(|tool| tool.name() == call.name);
        let tool = *tool
            .ok_or_else(|| format!("there is no such tool. You have: {}.", names.join(", ")))?;
        let argument = call.arguments[tool.argument()].as_str();
        let argument = argument
            .ok_or_else(|| format!("{} needs the string \"{}\".", tool.name(), tool.argument()))?;
        Ok((tool, argument.to_owned()))
    }

    async fn read_file(&mut self, path: &str) -> Result<String, String> {
        let path = text::inside_repository(path)
            .ok_or("give a path from the repository's root, with no \"..\" in it.")?;
        let bytes = self.workspace.read_file(path).await?;
        if bytes.contains(&0) {
            return Err("that is a binary file.".into());
        }
        let whole = String::from_utf8_lossy(&bytes);
        let shown = self.take_what_fits(&whole, MAX_FILE_BYTES);
        self.answer.code_shown.push(shown.clone());
        if shown.len() < whole.len() {
            return Ok(format!("{shown}\n[Cut here: the file has {} bytes.]", whole.len()));
        }
        self.answer.files_read.insert(path.to_owned());
        Ok(shown)
    }

    async fn search(&mut self, query: &str) -> Result<String, String> {
        if query.trim().chars().count() < MIN_QUERY_CHARS || query.contains(['\n', '\r', '\0']) {
            return Err(format!(
                "the query must be one line of at least {MIN_QUERY_CHARS} characters."
            ));
        }
        let matches = self.workspace.search(query).await?;
        if matches.is_empty() {
            return Ok("No line holds that text.".into());
        }
        let lines: Vec<&str> = matches
            .iter()
            .take(MAX_MATCHES)
            .map(|line| text::clip(line, MAX_MATCH_CHARS).unwrap_or(line))
            .collect();
        let shown = self.take_what_fits(&lines.join("\n"), usize::MAX);
        // A file's name is not code.
        self.answer
            .code_shown
            .extend(shown.lines().filter_map(|line| line.splitn(3, ':').nth(2)).map(Into::into));
        Ok(match matches.len().saturating_sub(shown.lines().count()) {
            0 => shown,
            more => format!("{shown}\n[{more} more are not shown.]"),
        })
    }

    /// Returns as much of `code` as fits in `limit` and in the bytes left, and counts it as used.
    fn take_what_fits(&mut self, code: &str, limit: usize) -> String {
        let shown = text::first_bytes(code, limit.min(self.bytes_left)).to_owned();
        self.bytes_left -= shown.len();
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Unreadable;

    #[async_trait]
    impl ToolWorkspace for Unreadable {
        fn can_search(&self) -> bool {
            true
        }

        async fn read_file(&self, path: &str) -> Result<Vec<u8>, String> {
            assert!(!path.starts_with('/') && path.split('/').all(|part| part != ".."), "{path}");
            Err("no such file".into())
        }

        async fn search(&self, text: &str) -> Result<Vec<String>, String> {
            assert!(
                text.chars().count() >= MIN_QUERY_CHARS && !text.contains(['\n', '\0']),
                "{text}"
            );
            Ok(vec![format!("a:1:{text}")])
        }
    }

    #[test]
    fn fuzz_tool_calls() {
        let samples = [
            "TOOL_CALL {\"name\": \"read_file\", \"arguments\": {\"path\": \"./src/../a.py\"}}\n",
            "<think>x</think>`TOOL_CALL: {\"name\": \"search_code\", \"arguments\": {\"query\": \"ab\\u0063\"}}`",
        ];
        crate::fuzz::fuzz_text(&samples, |reply| {
            let tools = vec![Tool::ReadFile, Tool::SearchCode];
            let mut session = ToolSession {
                workspace: &Unreadable,
                tools,
                answer: Answer::new(String::new()),
                bytes_left: 7,
            };
            for call in calls_in(reply) {
                let Ok((tool, argument)) = session.parse(&call) else { continue };
                assert!(
                    futures_util::FutureExt::now_or_never(session.use_tool(tool, &argument))
                        .is_some()
                );
            }
        });
    }
}
