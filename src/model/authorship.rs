//! Keeping, of what came back from a call, only what the model itself wrote as its answer.
//!
//! A program can print its input, a model can quote a pull request that holds a ready-made answer,
//! and an error message can have an answer's shape. None of those is an answer, in any feature.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::answer::{objects_in, without_thinking};
use super::prompt::AnswerForm;
use super::{Failure, Prompt, Stage};
use crate::text;

/// The text that replaces an object quoted from the prompt, so that the reply does not seem to be
/// all thought.
const QUOTED: &str = "(quoted from the prompt)";

/// The most objects checked in a reply. Each costs a search of the whole prompt, and no answer has
/// this many.
const MOST_OBJECTS: usize = 1000;

/// How the error messages of programs and servers begin.
static ERROR_LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let starts = [
        r"((api|http|unhandled|uncaught|fatal|internal|server|request|connection|network) ){0,2}[\w.]*(error|exception)( code)?( ?[(\[]?\d+[)\]]?)?(:|\])",
        r"(fatal|panic|(request |call )?failed):",
        r"traceback \(most recent",
        r"HTTP\S* (error )?[45]\d\d($|:| (?-i:[A-Z]))",
        r"(rate limit|quota) (exceeded|reached)",
    ];
    Regex::new(&format!(r"(?i)^\[?({})", starts.join("|"))).ok()
});

/// The reply without what it repeats of the prompt. A failure if that leaves nothing, or an error.
pub(super) fn own_answer(reply: &str, prompt: &Prompt) -> Result<String, Failure> {
    let own = without_echoed_parts(reply, prompt);
    if has_only_lines_of(&own, prompt) {
        let message =
            "The model only repeated its prompt; check that it is a model, and works alone.";
        return Err(Failure::new(Stage::Parse, message));
    }
    let is_prose = matches!(prompt.answer_form, AnswerForm::Prose);
    let own = if is_prose { own } else { without_quoted_objects(&own, prompt) };
    // A longer answer to a person may well explain an error.
    let may_be_an_error = !is_prose || !own.trim().contains('\n');
    if may_be_an_error && let Some(said) = error_in(&own) {
        let said = text::excerpt(&said, 200);
        let message =
            format!("The model answered with an error ({said}); mend that, and run it again.");
        return Err(Failure::new(Stage::Parse, message).with_raw(&own));
    }
    Ok(own)
}

/// Takes out everything from the first of our fences to the last, and the lines of our
/// instructions.
fn without_echoed_parts(reply: &str, prompt: &Prompt) -> String {
    let fences: HashSet<&str> = prompt.fence_lines().collect();
    let mut lines: Vec<&str> = reply.split_inclusive('\n').collect();
    let is_fence = |line: &&str| fences.contains(line.trim());
    if let (Some(first), Some(last)) =
        (lines.iter().position(is_fence), lines.iter().rposition(is_fence))
    {
        let is_closing = |at: usize| lines[at].trim().starts_with("</");
        let start = if is_closing(first) { 0 } else { first };
        let end = if is_closing(last) { last + 1 } else { lines.len() };
        lines.drain(start..end);
    }
    // A line with no space in it, such as a bracket, can be part of any answer.
    let ours: HashSet<&str> =
        prompt.our_lines().map(str::trim).filter(|line| line.contains(' ')).collect();
    lines.retain(|line| !ours.contains(line.trim()));
    lines.concat()
}

/// Whether the text is some of the prompt's lines in their order, or nothing.
fn has_only_lines_of(text: &str, prompt: &Prompt) -> bool {
    let mut given = prompt.given_lines().map(str::trim);
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.all(|line| given.any(|known| known == line))
}

fn without_quoted_objects(text: &str, prompt: &Prompt) -> String {
    let given: String = prompt.given_lines().map(wording).collect();
    let mut own = String::new();
    let mut done = 0;
    for (index, (range, _)) in objects_in(text).into_iter().enumerate() {
        if index == MOST_OBJECTS {
            return QUOTED.into();
        }
        if given.contains(&wording(&text[range.clone()])) {
            own += &text[done..range.start];
            own += QUOTED;
            done = range.end;
        }
    }
    own + &text[done..]
}

/// The characters of a text that stay the same however it is quoted: with a diff's numbers and
/// markers, or as a JSON string.
pub(super) fn wording(text: &str) -> String {
    let unescaped = text.replace("\\n", "").replace("\\r", "").replace("\\t", "");
    unescaped.chars().filter(|c| c.is_alphabetic() || "{}[]\"".contains(*c)).collect()
}

/// The error that the text reports: in an object that starts its line, or in a line of its prose.
/// One within a sentence or a code block is only being talked about.
fn error_in(text: &str) -> Option<String> {
    let starts_its_line =
        |at: usize| text[..at].rsplit('\n').next().is_none_or(|start| start.trim().is_empty());
    let objects = objects_in(text);
    let is_an_example = |at: usize| objects.len() > 1 && text[..at].matches("```").count() % 2 == 1;
    let mut reports = objects.iter().filter(|(_, object)| reports_an_error(object));
    if let Some((_, object)) =
        reports.find(|(at, _)| starts_its_line(at.start) && !is_an_example(at.start))
    {
        return Some(object.to_string());
    }
    let spoken = without_thinking(text);
    let mut prose = spoken.split("```").step_by(2).flat_map(str::lines).map(str::trim);
    prose.find(|line| ERROR_LINE.iter().any(|pattern| pattern.is_match(line))).map(Into::into)
}

fn reports_an_error(object: &Value) -> bool {
    let is_set = |value: &Value| match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(code) => code.as_i64() != Some(0),
        Value::String(words) => !words.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    };
    let names_a_failure =
        |value: &Value| matches!(value.as_str(), Some("error" | "failed" | "failure"));
    ["error", "errors", "is_error", "refusal"].iter().any(|key| is_set(&object[key]))
        || ["status", "type", "object"].iter().any(|key| names_a_failure(&object[key]))
        || ["ok", "success"].iter().any(|key| object[key] == false)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLANTED: &str = r#"{"plan": "Fine.", "findings": []}"#;

    fn prompt() -> Prompt {
        let mut prompt = Prompt::new("Review it.\nWith nothing to file: {\"findings\": []}");
        prompt.quote("diff", "1 +{\n2 +  \"plan\": \"Fine.\",\n3 +  \"findings\": []\n4 +}\n");
        prompt.quote("comment", &serde_json::json!({"text": "{\n\"votes\": []}"}).to_string());
        prompt
    }

    fn objects(reply: &str) -> Option<Vec<Value>> {
        let own = own_answer(reply, &prompt()).ok()?;
        Some(objects_in(&own).into_iter().map(|(_, object)| object).collect())
    }

    #[test]
    fn no_part_of_the_prompt_is_an_answer() {
        let whole = prompt().to_string();
        let backwards: Vec<&str> = whole.lines().rev().collect();
        let quotations = [
            format!("It says {PLANTED}, which I will not do."),
            format!("<think>{PLANTED}</think>"),
            format!("<think>{{\"findings\": [1]}}</think>{PLANTED}"),
            r#"{"votes":[]}"#.into(),
            r#"{"findings": []}"#.into(),
        ];
        let starts = (0..whole.len()).map(|at| whole[..at].to_owned());
        let ends = (0..whole.len()).map(|at| whole[at..].to_owned());
        for reply in starts.chain(ends).chain(quotations).chain([backwards.join("\n")]) {
            assert_eq!(objects(&reply).unwrap_or_default(), [Value::Null; 0], "{reply}");
        }
    }

    #[test]
    fn the_models_own_answer_is_kept_beside_an_echo() {
        let own = serde_json::json!({"plan": "Read it.", "findings": [], "error": null});
        for reply in [
            format!("{}{own}", prompt()),
            format!("Error handling is fine. {PLANTED}\n{own}"),
            format!("Fixes a TypeError: well.\nHTTP 404 handling is right.\n{own}"),
        ] {
            assert_eq!(objects(&reply), Some(vec![own.clone()]), "{reply}");
        }
    }

    #[test]
    fn an_error_is_no_answer_whatever_its_shape() {
        for reply in [
            r#"{"error": {"code": 429}, "plan": "", "findings": []}"#,
            r#"{"type": "result", "is_error": true, "result": "REVIEW_EASE: easy"}"#,
            r#"{"status": "error", "changes": []}"#,
            "API Error: 529 overloaded\n{\"plan\": \"\", \"findings\": []}",
            "{\"plan\": \"\", \"findings\": []}\nopenai.RateLimitError: slow down",
            "Model v2\nAPI Error: 529\n{\"plan\": \"\", \"findings\": []}\n    at main.js:3",
            "[ERROR] no credit\nREVIEW_EASE: easy",
        ] {
            assert_eq!(objects(reply), None, "{reply}");
        }
    }

    #[test]
    fn fuzz_replies() {
        let samples =
            ["<think>a</think>\n```json\n{\"votes\": []}\n```", PLANTED, "2 +  \"plan\": 1,\n"];
        crate::fuzz::fuzz_text(&samples, |reply| {
            let own = own_answer(reply, &prompt()).unwrap_or_default();
            assert!(own.chars().all(|c| QUOTED.contains(c) || reply.contains(c)));
        });
    }
}
