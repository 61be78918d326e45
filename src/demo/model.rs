//! The scripted stand-in for a model. It is a `command` provider like any other, and it judges
//! nothing: it recognises a sample by its title and recites that sample's script.

use std::time::Duration;

use serde_json::{Value, json};

use super::samples::{self, SamplePull};
use crate::env::Environment;
use crate::error::{Error, Result};

const PAUSE: Duration = Duration::from_millis(900);

/// Reads a prompt from stdin, and returns the scripted answer for the sample that it is about.
pub fn answer_stdin(env: &Environment, pause: bool) -> Result<String> {
    let prompt = std::io::read_to_string(std::io::stdin()).map_err(Error::internal)?;
    let samples = samples::all()?;
    let sample = samples.iter().find(|sample| prompt.contains(&sample.title));
    let answer = sample.and_then(|sample| match env.get("CRS_ROLE") {
        Some(role) => deep_review_answer(sample, role, &prompt),
        None => feature_answer(sample, env.get("CRS_FEATURE")?, &prompt),
    });
    if pause {
        std::thread::sleep(PAUSE);
    }
    answer.ok_or_else(|| {
        Error::usage(
            "The demo's scripted model knows only the samples",
            "start the demo with --provider or --command",
        )
    })
}

fn feature_answer(sample: &SamplePull, feature: &str, prompt: &str) -> Option<String> {
    let script = &sample.model;
    Some(match feature {
        "comments-addressed" => {
            let items = sample
                .verdicts()
                .map(|(id, (status, why))| json!({"id": id, "status": status, "rationale": why}));
            json!({"items": items.collect::<Vec<_>>()}).to_string()
        }
        "feature-flags"
            if prompt.contains("search_code") && !prompt.contains("name=\"its result\"") =>
        {
            format!(
                "TOOL_CALL {}",
                json!({"name": "search_code", "arguments": {"query": script.search}})
            )
        }
        "feature-flags" => json!({"changes": flag_verdicts(sample, prompt)}).to_string(),
        "file-ordering" => script.order.join("\n"),
        "review-ease" => format!("REVIEW_EASE: {}", script.ease),
        _ => return None,
    })
}

fn deep_review_answer(sample: &SamplePull, role: &str, prompt: &str) -> Option<String> {
    let script = sample.review_script()?;
    let answer = match role.split_once(':') {
        Some(("reviewer", role)) => {
            let reviewer = &script["reviewers"][role];
            if reviewer["read"].is_string()
                && prompt.contains("read_file")
                && !prompt.contains("name=\"its result\"")
            {
                return Some(format!(
                    "TOOL_CALL {}",
                    json!({"name": "read_file", "arguments": {"path": reviewer["read"]}})
                ));
            }
            json!({"plan": reviewer["plan"], "findings": reviewer["findings"].as_array().cloned().unwrap_or_default()})
        }
        Some((_, role)) => {
            let shown = prompt.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let vote = |finding: Value| {
                let scripted = script["votes"][role].get(finding["title"].as_str()?)?;
                Some(json!({"id": finding.get("id")?, "vote": scripted[0], "reason": scripted[1]}))
            };
            json!({"votes": shown.filter_map(vote).collect::<Vec<_>>()})
        }
        None => script.get(role)?.clone(),
    };
    serde_json::to_string_pretty(&answer).ok()
}

fn flag_verdicts(sample: &SamplePull, prompt: &str) -> Vec<Value> {
    let judge = |change: &str| {
        let (id, rest) = change.split_once('\n')?;
        let (status, flag, why) =
            sample.model.flags.get(rest.lines().next()?.rsplit_once(" b/")?.1)?;
        Some(json!({"id": id, "status": status, "flag": flag, "rationale": why}))
    };
    prompt.split("\n# Change ").skip(1).filter_map(judge).collect()
}
