//! Reading a reviewer's answer, in which any field may be missing or nonsense.

use std::str::FromStr;

use serde_json::Value;

use super::finding::{Claim, Fix, Priority, Test};
use crate::diff::Side;
use crate::model::{Answer, Failure};
use crate::text;

const MAX_TITLE_CHARS: usize = 200;
const MAX_PROSE_CHARS: usize = 3000;
const MAX_CODE_BYTES: usize = 16_000;
const MAX_PATH_CHARS: usize = 1000;

#[derive(Debug, Default)]
pub struct Filing {
    pub claims: Vec<Claim>,
    pub malformed: Vec<Malformed>,
}

#[derive(Debug)]
pub struct Malformed {
    /// Which finding it is, and what is wrong with it.
    pub fault: String,
    /// It says P2 or P3, so losing it cannot have changed the verdict.
    pub is_minor: bool,
}

impl Filing {
    pub fn read(answer: &Answer) -> Result<Self, Failure> {
        let mut filing = Self::default();
        for (index, said) in answer.list("findings")?.iter().enumerate() {
            match claim(said) {
                Ok(claim) => filing.claims.push(claim),
                Err(why) => {
                    let title = text::excerpt(said["title"].as_str().unwrap_or("no title"), 80);
                    let is_minor = word(said, "priority")
                        .is_ok_and(|priority: Priority| priority >= Priority::P2);
                    filing.malformed.push(Malformed {
                        fault: format!("finding {} ({title}): {why}", index + 1),
                        is_minor,
                    });
                }
            }
        }
        Ok(filing)
    }
}

fn claim(said: &Value) -> Result<Claim, String> {
    let title = text::excerpt(said["title"].as_str().unwrap_or_default(), MAX_TITLE_CHARS);
    if title.is_empty() {
        return Err("\"title\" is missing".into());
    }
    let (priority, kind, category) =
        (word(said, "priority")?, word(said, "kind")?, word(said, "category")?);
    let confidence =
        number(&said["confidence"]).filter(|confidence| (0.0..=1.0).contains(confidence));
    let path = said["path"].as_str().map(|path| path.strip_prefix("./").unwrap_or(path));
    let line = line_number(&said["line"]);
    let is_left = said["side"].as_str().is_some_and(|side| side.eq_ignore_ascii_case("left"));
    Ok(Claim {
        confidence: confidence.ok_or("\"confidence\" must be a number from 0 to 1")?,
        effort: word(said, "effort").ok(),
        path: path.filter(|path| !path.is_empty()).map(|path| clipped(path, MAX_PATH_CHARS)),
        end_line: line.map(|line| line_number(&said["end_line"]).unwrap_or(line)),
        side: if is_left { Side::Left } else { Side::Right },
        evidence: prose(&said["evidence"]),
        reasoning: prose(&said["reasoning"]),
        body: prose(&said["body"]),
        fix: fix(&said["fix"]),
        test: test(&said["test"]),
        title,
        priority,
        kind,
        category,
        line,
    })
}

fn word<T: FromStr<Err = String>>(said: &Value, key: &str) -> Result<T, String> {
    let word = said[key].as_str().ok_or_else(|| format!("\"{key}\" is missing"))?;
    text::excerpt(word, 40).parse().map_err(|why| format!("\"{key}\" {why}"))
}

/// Models often put a number in quotes.
pub fn number(said: &Value) -> Option<f64> {
    said.as_f64().or_else(|| said.as_str()?.trim().parse().ok())
}

fn line_number(said: &Value) -> Option<u32> {
    number(said).filter(|line| *line >= 1.0).map(|line| line as u32)
}

pub fn prose(said: &Value) -> String {
    clipped(said.as_str().unwrap_or_default().trim_end(), MAX_PROSE_CHARS)
}

fn clipped(text: &str, chars: usize) -> String {
    text::clip(text, chars).map_or_else(|| text.to_owned(), |start| format!("{start}…"))
}

/// Cut code would be wrong code, so what is too long is left out whole.
fn code(said: &Value) -> Option<String> {
    said.as_str()
        .filter(|code| !code.trim().is_empty() && code.len() <= MAX_CODE_BYTES)
        .map(Into::into)
}

fn fix(said: &Value) -> Option<Fix> {
    let prompt =
        Some(prose(said.get("prompt").unwrap_or(said))).filter(|prompt| !prompt.trim().is_empty());
    let fix = Fix {
        replacement: code(&said["replacement"]),
        diff: code(&said["diff"]),
        prompt,
        exact: false,
    };
    (fix != Fix::default()).then_some(fix)
}

fn test(said: &Value) -> Option<Test> {
    Some(Test {
        path: clipped(said["path"].as_str()?, MAX_PATH_CHARS),
        content: code(&said["content"])?,
    })
}
