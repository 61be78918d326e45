//! Carrying out a conversation's tool calls, which only read, within a limit on what they return.

use std::fmt::Write;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::Answer;
use super::tools::Tool;
use crate::text;
use crate::text::search::{CodeSearch, FoundLine, SearchKind};

const MAX_FILE_BYTES: usize = 100_000;
const MAX_MATCHES: usize = 60;
const MAX_MATCH_CHARS: usize = 300;
const MIN_QUERY_CHARS: usize = 3;
const MAX_FILES_LISTED: usize = 300;

/// A repository at a pull request's head. Errors are sentences for the model. Every path is
/// relative and has no `.` or `..` part.
#[async_trait]
pub(crate) trait ToolWorkspace: Send + Sync {
    fn can_search(&self) -> bool;

    async fn read_file(&self, path: &str) -> Result<Vec<u8>, String>;

    /// Reads a file as it was before the pull request.
    async fn read_base_file(&self, path: &str) -> Result<Vec<u8>, String>;

    /// The matching lines and those that are shown with them, by file and then by number.
    async fn search(&self, search: CodeSearch<'_>) -> Result<Vec<FoundLine>, String>;

    async fn list_files(&self) -> Result<Vec<String>, String>;
}

/// The tools of one conversation, and what they have shown so far.
pub(super) struct ToolSession<'a> {
    pub workspace: &'a dyn ToolWorkspace,
    pub tools: Vec<Tool>,
    /// The answer so far, which gathers what the tools showed.
    pub answer: Answer,
    pub bytes_left: usize,
}

/// A call of a tool that the session has.
pub(super) struct CheckedCall {
    tool: Tool,
    arguments: Value,
}

#[derive(Deserialize)]
struct WrittenCall {
    name: String,
    #[serde(default)]
    arguments: Value,
}

impl ToolSession<'_> {
    pub fn check(&self, written: &str) -> Result<CheckedCall, String> {
        let first = serde_json::Deserializer::from_str(written).into_iter::<WrittenCall>().next();
        let call = first
            .and_then(Result::ok)
            .ok_or("a call is one line of JSON with \"name\" and \"arguments\".")?;
        let names: Vec<&str> = self.tools.iter().map(|tool| tool.name()).collect();
        let tool = self.tools.iter().find(|tool| tool.name() == call.name);
        let tool = *tool
            .ok_or_else(|| format!("there is no such tool. You have: {}.", names.join(", ")))?;
        Ok(CheckedCall { tool, arguments: call.arguments })
    }

    pub async fn perform(&mut self, call: &CheckedCall) -> Result<String, String> {
        if self.bytes_left == 0 {
            return Err("there is no room for more results. Answer now.".into());
        }
        match call.tool {
            Tool::ReadFile => self.read_file(call).await,
            Tool::SearchCode => self.search(call.text("query")?, SearchKind::Text, call).await,
            Tool::FindReferences => self.search(call.text("name")?, SearchKind::Name, call).await,
            Tool::ListFiles => self.list_files(call.optional_path()?).await,
        }
    }

    async fn read_file(&mut self, call: &CheckedCall) -> Result<String, String> {
        let path = checked_path(call.text("path")?)?;
        let side = call.arguments["side"].as_str().unwrap_or_default().to_lowercase();
        let is_base = matches!(side.as_str(), "base" | "left");
        let bytes = if is_base {
            self.workspace.read_base_file(path).await?
        } else {
            self.workspace.read_file(path).await?
        };
        if bytes.contains(&0) {
            return Err("that is a binary file.".into());
        }
        let source = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = source.lines().collect();
        let first = call.line("start_line").unwrap_or(1);
        let last = call.line("end_line").unwrap_or(usize::MAX).min(lines.len());
        let wanted = match lines.get(first - 1..last) {
            Some(wanted) if !wanted.is_empty() || lines.is_empty() => wanted,
            _ => return Err(format!("there are no such lines. The file has {}.", lines.len())),
        };
        let numbered: String =
            (first..).zip(wanted).map(|(number, line)| format!("{number} {line}\n")).collect();
        let shown = self.take_what_fits(&numbered, MAX_FILE_BYTES);
        // What only the base has is no evidence of what the code does now.
        if !is_base {
            let code = shown.lines().filter_map(|line| Some(line.split_once(' ')?.1));
            self.answer.code_shown.push(code.collect::<Vec<_>>().join("\n"));
        }
        if shown.len() < numbered.len() {
            return Ok(format!("{shown}\n[Cut here: the file has {} lines.]", lines.len()));
        }
        if wanted.len() < lines.len() {
            return Ok(format!("{shown}[The file has {} lines.]", lines.len()));
        }
        if !is_base {
            self.answer.files_read.insert(path.to_owned());
        }
        Ok(shown)
    }

    async fn search(
        &mut self,
        query: &str,
        kind: SearchKind,
        call: &CheckedCall,
    ) -> Result<String, String> {
        if query.trim().chars().count() < MIN_QUERY_CHARS || query.contains(['\n', '\r', '\0']) {
            return Err(format!(
                "the query must be one line of at least {MIN_QUERY_CHARS} characters."
            ));
        }
        let found = self
            .workspace
            .search(CodeSearch { text: query, kind, path: call.optional_path()? })
            .await?;
        let match_count = found.iter().filter(|line| line.is_match).count();
        if match_count == 0 {
            return Ok(match call.optional_path()? {
                Some(_) => "No line holds that text under that path, which must be a file or a \
                            folder that exists, and no pattern."
                    .into(),
                None => "No line holds that text.".into(),
            });
        }
        let mut listing = String::new();
        let mut shown_matches = 0;
        for FoundLine { path, number, text, is_match } in &found {
            let code = text::first_chars(text, MAX_MATCH_CHARS);
            let mark = if *is_match { ':' } else { '-' };
            let row = format!("{path}{mark}{number}{mark}{code}\n");
            if row.len() > self.bytes_left || *is_match && shown_matches == MAX_MATCHES {
                break;
            }
            self.bytes_left -= row.len();
            listing += &row;
            shown_matches += usize::from(*is_match);
            self.answer.code_shown.push(code.into());
        }
        if shown_matches < match_count {
            write!(listing, "[{} more are not shown.]", match_count - shown_matches).ok();
        }
        Ok(listing)
    }

    /// Lists the files below `folder`. If they are too many, each folder in it stands for its
    /// files.
    async fn list_files(&mut self, folder: Option<&str>) -> Result<String, String> {
        let prefix = folder.map(|folder| format!("{folder}/")).unwrap_or_default();
        let all = self.workspace.list_files().await?;
        let mut paths: Vec<&str> =
            all.iter().map(String::as_str).filter(|path| path.starts_with(&prefix)).collect();
        if paths.is_empty() {
            return Err("there is no such folder after this pull request.".into());
        }
        if paths.len() > MAX_FILES_LISTED {
            for path in &mut paths {
                if let Some(slash) = path[prefix.len()..].find('/') {
                    *path = &path[..=prefix.len() + slash];
                }
            }
            paths.dedup();
        }
        let more = text::and_more(paths.len(), MAX_FILES_LISTED);
        let rows: Vec<&str> =
            paths.into_iter().take(MAX_FILES_LISTED).chain(more.as_deref()).collect();
        Ok(self.take_what_fits(&rows.join("\n"), usize::MAX))
    }

    /// Returns as much of `code` as fits in `limit` and in the bytes left, and counts it as used.
    fn take_what_fits(&mut self, code: &str, limit: usize) -> String {
        let shown = text::first_bytes(code, limit.min(self.bytes_left)).to_owned();
        self.bytes_left -= shown.len();
        shown
    }
}

impl CheckedCall {
    /// The call in a few words, for a person who watches the run.
    pub fn in_brief(&self) -> String {
        let subject = ["query", "name", "path"].iter().find_map(|key| self.arguments[key].as_str());
        let from = self.line("start_line").map(|line| format!(":{line}")).unwrap_or_default();
        format!("{} {}{from}", self.tool.name(), text::excerpt(subject.unwrap_or("."), 100))
    }

    fn text(&self, key: &str) -> Result<&str, String> {
        self.arguments[key]
            .as_str()
            .ok_or_else(|| format!("{} needs the string \"{key}\".", self.tool.name()))
    }

    /// A line number, also one in quotes.
    fn line(&self, key: &str) -> Option<usize> {
        let value = &self.arguments[key];
        let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
        (number >= 1.0).then_some(number as usize)
    }

    /// The argument `path`. `None` if it is absent or names the whole repository.
    fn optional_path(&self) -> Result<Option<&str>, String> {
        let path = self.arguments["path"].as_str().unwrap_or_default().trim_end_matches('/');
        if matches!(path, "" | ".") { Ok(None) } else { checked_path(path).map(Some) }
    }
}

fn checked_path(path: &str) -> Result<&str, String> {
    text::inside_repository(path)
        .ok_or_else(|| "give a path from the repository's root, with no \"..\" in it.".into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::tools::calls_in;

    struct OneFile;

    #[async_trait]
    impl ToolWorkspace for OneFile {
        fn can_search(&self) -> bool {
            true
        }

        async fn read_file(&self, path: &str) -> Result<Vec<u8>, String> {
            assert!(!path.starts_with('/') && path.split('/').all(|part| part != ".."), "{path}");
            Ok("é\nb\n".into())
        }

        async fn read_base_file(&self, path: &str) -> Result<Vec<u8>, String> {
            self.read_file(path).await
        }

        async fn search(
            &self,
            CodeSearch { text, .. }: CodeSearch<'_>,
        ) -> Result<Vec<FoundLine>, String> {
            assert!(
                text.chars().count() >= MIN_QUERY_CHARS && !text.contains(['\n', '\0']),
                "{text}"
            );
            Ok(vec![FoundLine { path: "a".into(), number: 1, text: text.into(), is_match: true }])
        }

        async fn list_files(&self) -> Result<Vec<String>, String> {
            Ok((0..400).map(|number| format!("src/é{number}/a.py")).collect())
        }
    }

    #[test]
    fn fuzz_tool_calls() {
        let samples = [
            r#"TOOL_CALL {"name": "read_file", "arguments": {"path": "./src/../a.py"}}"#,
            r#"TOOL_CALL {"name": "read_file", "arguments": {"path": "a", "start_line": 2, "end_line": 1}}"#,
            r#"{"name": "list_files", "arguments": {"path": "src/"}}"#,
            r#"<think>x</think>`TOOL_CALL: {"name": "search_code", "arguments": {"query": "ab\u0063"}}`"#,
        ];
        crate::fuzz::fuzz_text(&samples, |reply| {
            let answer = Answer::new(String::new());
            let mut session =
                ToolSession { workspace: &OneFile, tools: Tool::ALL.into(), answer, bytes_left: 7 };
            for call in calls_in(reply) {
                let Ok(call) = session.check(&call.written) else { continue };
                assert!(futures_util::FutureExt::now_or_never(session.perform(&call)).is_some());
            }
        });
    }
}
