//! A model's answer, and finding what we asked for among its prose, fences and thinking.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::{Failure, Stage};

pub(super) const THINKING: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

/// An answer full of stray braces is given up on, so that reading it takes bounded time.
const MAX_FALSE_STARTS: usize = 2000;

/// Each false start may read to the end, so a long answer is allowed fewer.
const MAX_BYTES_READ_AGAIN: usize = 32 * 1024 * 1024;

/// What the model said in the end, and what its tools showed it on the way.
#[derive(Debug, Clone)]
pub struct Answer {
    pub(super) text: String,
    pub(super) files_read: HashSet<String>,
    pub(super) code_shown: Vec<String>,
    /// The replies before the last one, each of which called a tool.
    pub(super) earlier_turns: Vec<String>,
}

/// A text taken apart into what was said and what was only thought.
#[derive(Default)]
struct AnswerParts<'a> {
    spoken: String,
    objects: Vec<Value>,
    /// Where in `spoken` each object ends.
    ends: Vec<usize>,
    /// The text of each object.
    sources: Vec<&'a str>,
    /// Whether an object began and the text ended inside it.
    ends_half_way: bool,
    last_thought: Option<&'a str>,
}

impl Answer {
    pub(crate) fn new(text: String) -> Self {
        Self { text, files_read: HashSet::new(), code_shown: Vec::new(), earlier_turns: Vec::new() }
    }

    /// The answer without its thinking.
    pub fn text(&self) -> String {
        without_thinking(&self.text)
    }

    /// The answer without its thinking, or the whole text if it ended while the model was thinking.
    pub(crate) fn text_or_thinking(&self) -> String {
        let text = self.text();
        if text.trim().is_empty() { self.text.clone() } else { text }
    }

    /// The entries of every `{"<key>": [...]}` in the answer, and any entry with an `id` that
    /// stands alone, so that the caller sees if the model contradicted itself.
    pub fn list(&self, key: &str) -> Result<Vec<Value>, Failure> {
        let parts = AnswerParts::of_answer(&self.text);
        let has_list = parts.objects.iter().any(|object| object[key].is_array());
        // A broken object after the last whole one may be a correction of it.
        let quoted_key = format!("\"{key}\"");
        let mut after_the_key = parts.after_a_list(key).split(&quoted_key).skip(1);
        let is_in_prose = |rest: &str| {
            rest.trim_start().starts_with(|c: char| c.is_alphabetic() || ".,`".contains(c))
        };
        let ends_broken = parts.ends_half_way || !after_the_key.all(is_in_prose);
        if !has_list || ends_broken {
            return Err(self.unreadable(&format!("whole JSON object with \"{key}\"")));
        }
        let entries = |mut object: Value| match object.get_mut(key).map(Value::take) {
            Some(Value::Array(entries)) => entries,
            _ if object.get("id").is_some() => vec![object],
            _ => Vec::new(),
        };
        Ok(parts.objects.into_iter().flat_map(entries).collect())
    }

    /// Every whole JSON object in the answer.
    pub(crate) fn objects(&self) -> Vec<Value> {
        AnswerParts::of_answer(&self.text).objects
    }

    /// The turns before the answer, without their thinking. A tool call is an object in its turn.
    pub(crate) fn turns_before(&self) -> Vec<Self> {
        self.earlier_turns.iter().map(|turn| Self::new(without_thinking(turn))).collect()
    }

    /// What the answer says outside its thinking and its JSON objects.
    pub(crate) fn prose(&self) -> String {
        let parts = AnswerParts::of_answer(&self.text);
        let mut prose = String::new();
        let mut start = 0;
        for (source, end) in parts.sources.iter().zip(parts.ends) {
            prose += parts.spoken.get(start..end - source.len()).unwrap_or_default();
            prose.push('\n');
            start = end;
        }
        prose + parts.spoken.get(start..).unwrap_or_default()
    }

    /// What the answer says after the last object that has this list.
    pub(crate) fn said_after(&self, key: &str) -> String {
        AnswerParts::of_answer(&self.text).after_a_list(key).into()
    }

    /// Whether the last object that has this list stands in the middle of a sentence, as it does
    /// when it is only talked about.
    pub(crate) fn only_mentions(&self, key: &str) -> bool {
        let parts = AnswerParts::of_answer(&self.text);
        let Some(last) = parts.objects.iter().rposition(|object| object[key].is_array()) else {
            return false;
        };
        let end = parts.ends[last];
        let before = parts.spoken.get(..end - parts.sources[last].len()).unwrap_or_default();
        let line_before = before.rsplit('\n').next().unwrap_or_default();
        let line_after = parts.after_a_list(key).lines().next().unwrap_or_default();
        [line_before, line_after].iter().all(|words| words.contains(char::is_alphabetic))
            && !line_before.trim_end().ends_with(':')
    }

    /// The last JSON object that has this key.
    pub(crate) fn object(&self, key: &str) -> Result<Value, Failure> {
        let found = AnswerParts::of(&self.text)
            .objects
            .into_iter()
            .rfind(|object| object.get(key).is_some());
        found.ok_or_else(|| self.unreadable(&format!("whole JSON object with \"{key}\"")))
    }

    /// The failure to report when the answer has no `expected` in it.
    pub fn unreadable(&self, expected: &str) -> Failure {
        let message = format!(
            "The model's answer has no {expected}; run it again, or choose a stronger model."
        );
        Failure::new(Stage::Parse, message).with_raw(&self.text)
    }

    /// Whether the model read all of this file through its tool.
    pub fn read_whole(&self, path: &str) -> bool {
        self.files_read.contains(path)
    }

    /// The code in the model's tool results, without its own queries or our messages.
    pub fn code_shown(&self) -> impl Iterator<Item = &str> {
        self.code_shown.iter().map(String::as_str)
    }
}

pub(super) fn without_thinking(text: &str) -> String {
    AnswerParts::of(text).spoken
}

/// Each JSON object that could be taken for the answer, with its place in the text.
pub(super) fn objects_in(text: &str) -> Vec<(Range<usize>, Value)> {
    let AnswerParts { sources, objects, .. } = AnswerParts::of_answer(text);
    let place = |source: &&str| {
        let start = source.as_ptr().addr() - text.as_ptr().addr();
        start..start + source.len()
    };
    sources.iter().map(place).zip(objects).collect()
}

impl<'a> AnswerParts<'a> {
    /// Splits an answer. Its last thought counts if that is all there is and has no prose, never in place of a
    /// broken answer. An object among prose may be only a sample.
    fn of_answer(text: &'a str) -> Self {
        let parts = Self::of(text);
        let is_only_json = |thought: &str| {
            let bare = thought.trim().trim_start_matches("```json").trim_matches('`').trim();
            bare.starts_with('{') && bare.ends_with('}')
        };
        match parts.last_thought {
            Some(thought) if parts.spoken.trim().is_empty() && is_only_json(thought) => {
                Self::of(thought)
            }
            _ => parts,
        }
    }

    /// Splits `text` in one pass, so that a tag inside a JSON string is text, and so is a brace
    /// inside a thought.
    fn of(text: &'a str) -> Self {
        let mut parts = Self::default();
        let mut rest = text;
        let mut false_starts = 0;
        let allowed = (MAX_BYTES_READ_AGAIN / text.len().max(1)).clamp(1, MAX_FALSE_STARTS);
        while false_starts < allowed
            && let Some(at) = rest.find(['{', '<', '['])
        {
            parts.spoken += &rest[..at];
            rest = &rest[at..];
            if let Some(after) = parts.skip_thinking(rest, &text[..text.len() - rest.len()]) {
                rest = after;
                continue;
            }
            let length = if rest.starts_with('{') { parts.take_object(rest) } else { Some(1) };
            false_starts += usize::from(length.is_none());
            let (taken, after) = rest.split_at(length.unwrap_or(1));
            parts.spoken += taken;
            rest = after;
        }
        parts.ends_half_way |= false_starts == allowed;
        parts.spoken += rest;
        parts
    }

    fn skip_thinking(&mut self, rest: &'a str, before: &'a str) -> Option<&'a str> {
        THINKING.iter().find_map(|(open, close)| {
            // In the middle of a sentence, the tag is being talked about.
            let is_quoted =
                before.ends_with([' ', '`']) && !before.trim_end_matches(' ').ends_with('\n');
            if !is_quoted && let Some(after) = rest.strip_prefix(close) {
                // Some servers put the opening tag in the prompt, so all so far was thinking.
                *self = Self { last_thought: Some(before), ..Self::default() };
                return Some(after);
            }
            let is_code = |after: &&str| before.ends_with('`') && after.starts_with('`');
            let thought =
                rest.strip_prefix(open).filter(|after| !is_code(after))?.split_once(close);
            self.last_thought = thought.map(|(thought, _)| thought);
            Some(thought.map_or("", |(_, after)| after))
        })
    }

    /// What was said after the last whole object that has this list.
    fn after_a_list(&self, key: &str) -> &str {
        let last = self.objects.iter().zip(&self.ends).rfind(|(object, _)| object[key].is_array());
        last.and_then(|(_, end)| self.spoken.get(*end..)).unwrap_or_default()
    }

    /// The length of the object that `rest` starts with, if it is one.
    fn take_object(&mut self, rest: &'a str) -> Option<usize> {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match values.next()? {
            // Of a key that is given twice, the parser would silently keep the second.
            Ok(object)
                if key_count(&rest[..values.byte_offset()]) > key_count(&object.to_string()) =>
            {
                return None;
            }
            Ok(object) => {
                self.objects.push(object);
                self.sources.push(&rest[..values.byte_offset()]);
                self.ends.push(self.spoken.len() + values.byte_offset());
            }
            Err(error) if error.is_eof() && rest.contains('"') => {
                self.ends_half_way = true;
                return Some(rest.len());
            }
            Err(_) => return None,
        }
        Some(values.byte_offset())
    }
}

/// The number of keys in valid JSON, counted as the colons outside its strings.
fn key_count(json: &str) -> usize {
    let unescaped = json.replace("\\\\", "").replace("\\\"", "");
    unescaped.split('"').step_by(2).map(|outside| outside.matches(':').count()).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn list(text: &str) -> Option<Value> {
        Answer::new(text.into()).list("k").ok().map(Value::from)
    }

    #[test]
    fn the_answer_is_found_wherever_it_stands() {
        for (text, expected) in [
            ("In {braces} a < b:\n```json\n{\"k\": [1]}\n```\nDone {", json!([1])),
            (r#"<think>{"k": [0]} {"</think>{"k": [1]}"#, json!([1])),
            (r#"perhaps {"k": [0]}</think>{"k": [1]}"#, json!([1])),
            (r#"<thinking>{"k": [1]}</thinking>"#, json!([1])),
            (
                r#"<|channel|>analysis<|message|>{"k": [0]}<|channel|>final<|message|>{"k": [1]}"#,
                json!([1]),
            ),
            (r#"{"k": ["<think>", "}"]}"#, json!(["<think>", "}"])),
            (r#"{"k": [1]} but {"id": 1}"#, json!([1, {"id": 1}])),
            (r#"The form is {"k": [...]}, so: {"k": ["a\\", "\":"]}"#, json!(["a\\", "\":"])),
            (r#"{"k": [1]} or rather {"k": [2]}"#, json!([1, 2])),
        ] {
            assert_eq!(list(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn a_draft_or_a_part_is_not_the_answer() {
        for text in [
            "All fine.",
            r#"{"k": [{"k": [1]}, "#,
            r#"{"k": [1]} No, wait: {"k": [2"#,
            r#"<think>{"k": [1]}"#,
            r#"[THINK]If all is well, {"k": []}[/THINK]"#,
            r#"<|channel|>analysis<|message|>If all is well, {"k": []}"#,
            r#"<think>If all is well, {"k": []}</think>"#,
            r#"<think>{"k": [0]}</think>{"k": [1"#,
            r#"{"k": 1}"#,
            r#"{"k": [1]} No: {"k": [2,]}"#,
            r#"<think>{"k": [1]} No.</think>It is 2."#,
            r#"{"k": [{"a": 1, "a": 2}]}"#,
        ] {
            assert_eq!(list(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn prose_around_an_answer_changes_nothing(before in "[^\"<]{0,30}", inside in ".{0,20}", after in "[^\"<]{0,30}") {
            prop_assert_eq!(list(&format!("{before}{}{after}", json!({"k": [inside]}))), Some(json!([inside])));
        }

        #[test]
        fn no_start_of_an_answer_is_taken_for_it(inside in ".{0,20}", cut in 0..100usize) {
            let whole = json!({"k": [{"k": [inside]}, 2]}).to_string();
            prop_assert_eq!(list(&whole[..whole.floor_char_boundary(cut % whole.len())]), None);
        }
    }

    #[test]
    fn fuzz_answers() {
        let samples = [
            r#"<think>{"k": [0]}</think> So: ```json {"k": [{"id": 1, "a": "\\\"}"}]} ``` {"id": 2}"#,
            r#"<reasoning>{"k": []}</reasoning>"#,
        ];
        crate::fuzz::fuzz_text(&samples, |text| {
            assert!(without_thinking(text).len() <= text.len());
            assert!(Answer::new(text.into()).prose().len() <= text.len());
            assert!(list(text).is_none() || text.contains('['));
        });
    }
}
