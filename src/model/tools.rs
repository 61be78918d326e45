//! The tools that a model can call: their names and arguments, and how a call is written.

use serde_json::{Value, json};

use super::answer::{objects_in, without_thinking};

pub const MARKER: &str = "TOOL_CALL";
pub const ABOUT_TOOLS: &str = include_str!("tools.md");
const ABOUT_TOOL_LINES: &str = include_str!("tool_lines.md");

/// What a feature can let its model do in agent mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tool {
    ReadFile,
    /// Searching the code. Like those below, it is offered only where there is a local clone.
    SearchCode,
    ListFiles,
    FindReferences,
}

/// A model's request to use a tool. Neither the tool nor its arguments have been checked.
#[derive(Debug, Clone)]
pub struct ToolCall {
    /// The call as JSON text, with `name` and `arguments`.
    pub written: String,
    pub native: Option<NativeCall>,
}

/// What a provider needs to match a result to a call that was made through its API.
#[derive(Debug, Clone)]
pub struct NativeCall {
    pub id: Option<String>,
    pub name: String,
}

impl Tool {
    pub(crate) const ALL: [Self; 4] =
        [Self::ReadFile, Self::SearchCode, Self::ListFiles, Self::FindReferences];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::ReadFile => "read_file",
            Self::SearchCode => "search_code",
            Self::ListFiles => "list_files",
            Self::FindReferences => "find_references",
        }
    }

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::ReadFile => {
                "A file with line numbers, as it is after this pull request, or before it with side \
                 \"base\". start_line and end_line are optional."
            }
            Self::SearchCode => {
                "Up to 60 lines that hold an exact text of 3 characters or more, each with two lines \
                 around it. path, a file or a folder, is optional."
            }
            Self::ListFiles => {
                "The files in a folder and below it. Without path, the whole repository."
            }
            Self::FindReferences => {
                "The lines that have a name as a whole word, each below the first line of the \
                 definition that it is in. path is optional."
            }
        }
    }

    /// The JSON schema of the arguments.
    pub(super) fn parameters(self) -> Value {
        let text = json!({"type": "string"});
        let line = json!({"type": "integer"});
        let side = json!({"type": "string", "enum": ["head", "base"]});
        let (properties, required) = match self {
            Self::ReadFile => (
                json!({"path": text, "start_line": line, "end_line": line, "side": side}),
                vec!["path"],
            ),
            Self::SearchCode => (json!({"query": text, "path": text}), vec!["query"]),
            Self::ListFiles => (json!({"path": text}), Vec::new()),
            Self::FindReferences => (json!({"name": text, "path": text}), vec!["name"]),
        };
        json!({"type": "object", "properties": properties, "required": required})
    }

    fn example_arguments(self) -> &'static str {
        match self {
            Self::ReadFile => r#"{"path": "src/example.py", "start_line": 40, "end_line": 90}"#,
            Self::SearchCode => r#"{"query": "example(", "path": "src"}"#,
            Self::ListFiles => r#"{"path": "src/example"}"#,
            Self::FindReferences => r#"{"name": "example"}"#,
        }
    }
}

impl ToolCall {
    pub fn native(id: Option<&str>, name: &Value, arguments: &Value) -> Self {
        let name = name.as_str().unwrap_or_default();
        Self {
            written: json!({"name": name, "arguments": arguments}).to_string(),
            native: Some(NativeCall { id: id.map(Into::into), name: name.into() }),
        }
    }
}

/// The instructions for calling `tools` by writing lines of text. Empty if there are none.
pub fn in_words(tools: &[Tool]) -> String {
    if tools.is_empty() {
        return String::new();
    }
    let describe = |tool: &Tool| {
        let call =
            format!(r#"{{"name": "{}", "arguments": {}}}"#, tool.name(), tool.example_arguments());
        format!("- {} {MARKER} {call}\n", tool.description())
    };
    format!("{ABOUT_TOOLS}{ABOUT_TOOL_LINES}{}", tools.iter().map(describe).collect::<String>())
}

/// The tool calls that a reply's text has: what follows the marker on each line that starts with it,
/// or else any object in the form of a call.
pub fn calls_in(reply: &str) -> Vec<ToolCall> {
    let spoken = without_thinking(reply);
    let mut written: Vec<String> = spoken.lines().filter_map(marked_call).collect();
    if written.is_empty() {
        let is_a_call = |object: &Value| {
            Tool::ALL.iter().any(|tool| object["name"] == tool.name())
                && object["arguments"].is_object()
        };
        let objects = objects_in(&spoken).into_iter().map(|(_, object)| object);
        written = objects.filter(is_a_call).map(|object| object.to_string()).collect();
    }
    written.into_iter().map(|written| ToolCall { written, native: None }).collect()
}

/// The call on `line`, if the line starts with the marker.
fn marked_call(line: &str) -> Option<String> {
    let call = line.trim().trim_matches('`').strip_prefix(MARKER)?;
    Some(call.trim_start_matches([':', ' ']).to_owned())
}
