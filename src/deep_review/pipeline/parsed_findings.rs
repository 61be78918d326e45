//! Reading a reviewer's answer, in which any field may be missing or nonsense.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::answer_prose;
use crate::config::review::FindingCategory;
use crate::deep_review::types::finding::{
    FindingClaim, FindingKind, FixEffort, Priority, ProposedFix, ProposedTest,
};
use crate::diff::Side;
use crate::model::{Answer, Failure, schema};
use crate::text;
use crate::text::Keyword;

const MAX_TITLE_CHARS: usize = 200;
const MAX_PROSE_CHARS: usize = 3000;
const MAX_CODE_BYTES: usize = 16_000;
const MAX_PATH_CHARS: usize = 1000;

/// The most words after an answer that are taken for politeness, with the end of its code block.
const WORDS_OF_A_FAREWELL: usize = 4;

/// A key that a finding has once, with its value if that is a priority.
static FINDING_KEY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r#"(?i)\b(failure_path|reasoning|title|priority|severity)["']?\s*:\s*["']?(P[0-3]\b)?"#,
    )
    .ok()
});

/// What models write in place of P0 or P1.
const GRAVE_PRIORITIES: [&str; 5] = ["critical", "blocker", "high", "major", "severe"];

/// The findings in one reviewer's answer: those that could be read, and those that could not.
#[derive(Debug, Default)]
pub struct ParsedFindings {
    pub claims: Vec<FindingClaim>,
    pub malformed: Vec<MalformedFinding>,
    /// Whether the list is empty and the reviewer has gone on in prose, which may name a defect.
    pub has_an_afterthought: bool,
}

/// A finding in a reviewer's answer that could not be read.
#[derive(Debug)]
pub struct MalformedFinding {
    /// Which finding it is, and what is wrong with it.
    pub fault: String,
    /// The finding's priority, or `None` if that cannot be read either.
    priority: Option<Priority>,
}

impl ParsedFindings {
    pub fn read(answer: &Answer) -> Result<Self, Failure> {
        let mut parsed = Self::default();
        let mut listed = answer.list("findings")?;
        listed.retain(|value| !is_quoted_data(value));
        let objects = answer.objects();
        listed.extend(objects.iter().flat_map(grave_strays).cloned());
        let plans = objects.iter().filter_map(|object| object["plan"].as_str());
        let remarks: Vec<String> = plans.map(String::from).chain([answer.prose()]).collect();
        if listed.is_empty() && remarks.iter().any(|remark| answer_prose::is_a_refusal(remark)) {
            return Err(answer.unreadable("review: it says that it could not read the change"));
        }
        if listed.is_empty() && answer.only_mentions("findings") {
            return Err(answer.unreadable("list of findings, but for an empty one that it quotes"));
        }
        parsed.has_an_afterthought = listed.is_empty()
            && answer.said_after("findings").split_whitespace().count() > WORDS_OF_A_FAREWELL;
        for (index, value) in listed.iter().enumerate() {
            match claim(value) {
                Ok(claim) => parsed.claims.push(claim),
                Err(why) => {
                    let title = text::excerpt(value["title"].as_str().unwrap_or("no title"), 80);
                    parsed.malformed.push(MalformedFinding {
                        fault: format!("finding {} ({title}): {why}", index + 1),
                        priority: priority_meant(value),
                    });
                }
            }
        }
        let turns = answer.turns_before();
        let earlier: Vec<Value> = turns.iter().flat_map(findings_in_turn).collect();
        parsed.keep_grave_claims(earlier.iter().filter_map(|value| claim(value).ok()).collect());
        let has_a_grave_one = parsed.priorities().into_iter().any(|it| it < Some(Priority::P2));
        if !has_a_grave_one && has_reported_a_grave_finding(&turns, &remarks) {
            let fault = "finding: the text beside the JSON reports a P0 or P1 that the list lacks";
            parsed.malformed.push(MalformedFinding { fault: fault.into(), priority: None });
        }
        Ok(parsed)
    }

    /// Adds each P0 and P1 of an earlier turn that this answer has not repeated.
    fn keep_grave_claims(&mut self, earlier: Vec<FindingClaim>) {
        for claim in earlier {
            let is_repeated = |later: &FindingClaim| {
                later.priority <= claim.priority && later.is_same_defect_as(&claim)
            };
            if claim.priority <= Priority::P1 && !self.claims.iter().any(is_repeated) {
                self.claims.push(claim);
            }
        }
    }

    /// Checks this repaired answer against the first, since a repair mends only the form and cannot
    /// take back a P0 or a P1. Such a finding is kept if it could be read the first time. If it
    /// could not, and the repair lacks it, it counts as malformed.
    pub fn checked_against_first_answer(mut self, first_text: &str, first: Option<Self>) -> Self {
        let expected =
            first.as_ref().map_or_else(|| priorities_begun_in(first_text), Self::priorities);
        let was_a_refusal = first.is_none() && answer_prose::is_a_refusal(first_text);
        self.keep_grave_claims(first.map(|first| first.claims).unwrap_or_default());
        let filed = self.priorities();
        let at_least = |priorities: &[Option<Priority>], limit: Priority| {
            priorities.iter().flatten().filter(|priority| **priority <= limit).count()
        };
        let has_lost_a_grave_one = [Priority::P0, Priority::P1]
            .into_iter()
            .any(|limit| at_least(&filed, limit) < at_least(&expected, limit));
        // One whose priority could not be read may come back as a minor one, but it must come back.
        let has_lost_an_unknown_one = expected.contains(&None) && filed.len() < expected.len();
        if has_lost_a_grave_one || has_lost_an_unknown_one {
            let fault = "finding that may be a P0 or P1, which its repaired answer left out".into();
            self.malformed.push(MalformedFinding { fault, priority: None });
        } else if was_a_refusal && filed.is_empty() {
            let fault = "answer: it said that it had not reviewed the change".into();
            self.malformed.push(MalformedFinding { fault, priority: None });
        }
        self
    }

    fn priorities(&self) -> Vec<Option<Priority>> {
        let of_claims = self.claims.iter().map(|claim| Some(claim.priority));
        of_claims.chain(self.malformed.iter().map(|one| one.priority)).collect()
    }
}

impl MalformedFinding {
    /// Whether the finding says P2 or P3, so that losing it cannot have changed the verdict.
    pub fn is_minor(&self) -> bool {
        self.priority >= Some(Priority::P2)
    }
}

/// The schema of a reviewer's answer, with the keys in the prompt's order.
pub fn answer_schema() -> Value {
    fn keyword<T: Keyword>() -> Value {
        schema::one_of(T::ALL.iter().map(|choice| choice.word()))
    }
    let optional_text = || schema::optional(schema::text());
    let fix = schema::object([
        ("replacement", optional_text()),
        ("diff", optional_text()),
        ("prompt", optional_text()),
    ]);
    let test = schema::object([("path", schema::text()), ("content", schema::text())]);
    let finding = schema::object([
        ("failure_path", schema::text()),
        ("kind", keyword::<FindingKind>()),
        ("priority", keyword::<Priority>()),
        ("category", keyword::<FindingCategory>()),
        ("effort", keyword::<FixEffort>()),
        ("confidence", schema::number()),
        ("path", optional_text()),
        ("line", schema::optional(schema::integer())),
        ("end_line", schema::optional(schema::integer())),
        ("side", schema::one_of(["RIGHT", "LEFT"])),
        ("evidence", schema::text()),
        ("title", schema::text()),
        ("body", schema::text()),
        ("fix", schema::optional(fix)),
        ("test", schema::optional(test)),
    ]);
    schema::object([("plan", schema::text()), ("findings", schema::list(finding))])
}

/// The priority of each finding that an unreadable answer had begun, as far as it can be made out.
fn priorities_begun_in(text: &str) -> Vec<Option<Priority>> {
    let keys: Vec<_> = FINDING_KEY.iter().flat_map(|key| key.captures_iter(text)).collect();
    let count =
        |name: &str| keys.iter().filter(|found| found[1].eq_ignore_ascii_case(name)).count();
    let begun =
        (count("failure_path") + count("reasoning")).max(count("title")).max(count("priority"));
    if begun > 0 {
        let stated =
            keys.iter().filter_map(|found| Priority::parse_word(found.get(2)?.as_str()).ok());
        return stated.map(Some).chain(std::iter::repeat(None)).take(begun).collect();
    }
    let claims_one = answer_prose::mentions_a_grave_finding(text);
    let has_opened_one = text.split_whitespace().collect::<String>().contains("\"findings\":[{");
    if has_opened_one || claims_one { vec![None] } else { Vec::new() }
}

/// Whether an object is data that the prose quotes. The answer's list takes in any that has an id.
fn is_quoted_data(value: &Value) -> bool {
    let keys_of_a_finding = ["title", "priority", "body", "failure_path", "reasoning"];
    value.get("id").is_some() && keys_of_a_finding.iter().all(|key| value[key].is_null())
}

/// Whether the reviewer speaks of a P0 or a P1 in an earlier turn, or in `remarks` beside its list.
fn has_reported_a_grave_finding(turns: &[Answer], remarks: &[String]) -> bool {
    turns.iter().any(|turn| states_a_grave_priority(&turn.text()))
        || remarks.iter().any(|remark| states_a_grave_priority(remark))
        || turns.iter().any(|turn| answer_prose::reports_a_grave_finding(&turn.prose()))
        || remarks.iter().any(|remark| answer_prose::reports_a_grave_finding(remark))
}

/// Whether a text gives anything the priority P0 or P1, in whatever shape, and even in broken JSON
/// or in JSON inside a string.
fn states_a_grave_priority(text: &str) -> bool {
    let text = text.replace('\\', "");
    let mut keys = FINDING_KEY.iter().flat_map(|key| key.captures_iter(&text));
    keys.any(|found| {
        let stated = found.get(2).and_then(|word| Priority::parse_word(word.as_str()).ok());
        stated.is_some_and(|priority| priority <= Priority::P1)
    })
}

/// The findings that the reviewer filed in a turn in which it also called a tool. Its last
/// answer can lack one that it still means.
fn findings_in_turn(turn: &Answer) -> Vec<Value> {
    let objects = turn.objects();
    // A model may hand its findings to a tool that it has made up.
    let with_arguments = objects.iter().flat_map(|object| [object, &object["arguments"]]);
    let in_one = |object: &Value| -> Vec<Value> {
        let listed = object["findings"].as_array().into_iter().flatten();
        listed.chain(grave_strays(object)).cloned().collect()
    };
    with_arguments.flat_map(in_one).collect()
}

/// The P0s and P1s that an object of the answer is, or has under another key than `findings`.
fn grave_strays(object: &Value) -> Vec<&Value> {
    let members = object.as_object().into_iter().flatten();
    let others = members.filter(|(key, _)| *key != "findings");
    let inside = others.flat_map(|(_, value)| objects_in(value));
    // One that stands alone with an id is in the answer's list already.
    let itself = Some(object).filter(|object| object.get("id").is_none());
    let is_grave = |value: &&Value| {
        value["title"].is_string()
            && priority_meant(value).is_some_and(|priority| priority <= Priority::P1)
    };
    inside.chain(itself).filter(is_grave).collect()
}

/// The objects in a value at any depth, itself included.
fn objects_in(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(objects_in).collect(),
        Value::Object(members) => members.values().flat_map(objects_in).chain([value]).collect(),
        _ => Vec::new(),
    }
}

fn priority_meant(value: &Value) -> Option<Priority> {
    let given = value["priority"].as_str()?;
    let is_grave = GRAVE_PRIORITIES.iter().any(|grave| grave.eq_ignore_ascii_case(given));
    Priority::parse_word(given).ok().or(is_grave.then_some(Priority::P1))
}

fn claim(value: &Value) -> Result<FindingClaim, String> {
    let title = text::excerpt(value["title"].as_str().unwrap_or_default(), MAX_TITLE_CHARS);
    if title.is_empty() {
        return Err("\"title\" is missing".into());
    }
    let priority = word(value, "priority")?;
    let kind = word(value, "kind")?;
    let category = category(value)?;
    let confidence =
        number(&value["confidence"]).filter(|confidence| (0.0..=1.0).contains(confidence));
    let path = value["path"].as_str().map(|path| path.strip_prefix("./").unwrap_or(path));
    let line = line_number(&value["line"]);
    let is_left = value["side"].as_str().is_some_and(|side| side.eq_ignore_ascii_case("left"));
    Ok(FindingClaim {
        confidence: confidence.ok_or("\"confidence\" must be a number from 0 to 1")?,
        effort: word(value, "effort").ok(),
        path: path
            .filter(|path| !path.is_empty())
            .map(|path| text::shortened(path, MAX_PATH_CHARS)),
        end_line: line.map(|line| line_number(&value["end_line"]).unwrap_or(line)),
        side: if is_left { Side::Left } else { Side::Right },
        evidence: prose(&value["evidence"]),
        // Some models refuse a prompt that asks for their "reasoning", so it is asked for by
        // another name.
        reasoning: prose(value.get("failure_path").unwrap_or(&value["reasoning"])),
        body: prose(&value["body"]),
        fix: fix(&value["fix"]),
        test: test(&value["test"]),
        title,
        priority,
        kind,
        category,
        line,
    })
}

fn word<T: Keyword>(value: &Value, key: &str) -> Result<T, String> {
    let word = value[key].as_str().ok_or_else(|| format!("\"{key}\" is missing"))?;
    T::parse_word(&text::excerpt(word, 40)).map_err(|why| format!("\"{key}\" {why}"))
}

/// Reads the category, also from another form of the word, such as `testing` or `perf`.
fn category(value: &Value) -> Result<FindingCategory, String> {
    let given = value["category"].as_str().unwrap_or_default().trim().to_lowercase();
    let has_its_stem = |known: &FindingCategory| known.word().get(..4) == given.get(..4);
    let by_stem = FindingCategory::ALL.iter().copied().find(has_its_stem);
    word(value, "category").or_else(|why| by_stem.ok_or(why))
}

/// Reads a number, also one in quotes, as models often write it.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn line_number(value: &Value) -> Option<u32> {
    number(value).filter(|line| *line >= 1.0).map(|line| line as u32)
}

pub fn prose(value: &Value) -> String {
    text::shortened(value.as_str().unwrap_or_default().trim_end(), MAX_PROSE_CHARS)
}

/// Reads a piece of code. One that is too long is left out whole, since cut code would be wrong.
fn code(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|code| !code.trim().is_empty() && code.len() <= MAX_CODE_BYTES)
        .map(Into::into)
}

fn fix(value: &Value) -> Option<ProposedFix> {
    let prompt = Some(prose(value.get("prompt").unwrap_or(value)))
        .filter(|prompt| !prompt.trim().is_empty());
    let fix = ProposedFix {
        replacement: code(&value["replacement"]),
        diff: code(&value["diff"]),
        prompt,
        exact: false,
    };
    (fix != ProposedFix::default()).then_some(fix)
}

fn test(value: &Value) -> Option<ProposedTest> {
    Some(ProposedTest {
        path: text::shortened(value["path"].as_str()?, MAX_PATH_CHARS),
        content: code(&value["content"])?,
    })
}
