//! The scripted stand-in for a model. It is a `command` provider like any other, and it judges
//! nothing: it recognises a sample by its title and recites that sample's script.

use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use super::FIXTURES;
use super::round::SampleRound;
use super::samples::{self, ScriptedAnswers, ScriptedVerdict};
use crate::app::doctor::PROBE_PROMPT;
use crate::config::CHAT;
use crate::env::Environment;
use crate::error::{Error, Result};

const PAUSE: Duration = Duration::from_millis(900);
const PAUSE_AFTER_A_WORD: Duration = Duration::from_millis(30);

/// All that the model says of one sample.
struct SampleScript {
    model: ScriptedAnswers,
    /// The verdicts of `comments-addressed`, by the id of each item.
    verdicts: Vec<(String, ScriptedVerdict)>,
    /// The fixtures' folder that has what the deep review's reviewers, peers and lead say.
    folder: String,
}

impl SampleScript {
    fn for_prompt(prompt: &str) -> Result<Option<Self>> {
        if let Some(sample) =
            samples::all()?.into_iter().find(|sample| prompt.contains(&sample.title))
        {
            let verdicts = sample.verdicts().map(|(id, verdict)| (id, verdict.clone())).collect();
            return Ok(Some(Self { verdicts, folder: sample.folder(), model: sample.model }));
        }
        let round = SampleRound::load()?;
        let is_about_it = prompt.contains(&round.title);
        Ok(is_about_it.then(|| Self {
            verdicts: round.verdicts(prompt),
            folder: "round".into(),
            model: round.model,
        }))
    }
}

/// Reads a prompt from stdin, and prints the scripted answer for the sample that it is about.
pub fn answer_stdin(env: &Environment, pause: bool) -> Result<()> {
    let prompt = std::io::read_to_string(std::io::stdin()).map_err(Error::internal)?;
    let sample = SampleScript::for_prompt(&prompt)?;
    let feature = env.get("CRS_FEATURE").unwrap_or_default();
    let answer = sample.as_ref().and_then(|sample| match env.get("CRS_ROLE") {
        Some(role) => deep_review_answer(sample, role, &prompt),
        None => feature_answer(sample, feature, &prompt),
    });
    let answer = answer.or_else(|| prompt.contains(PROBE_PROMPT).then(|| "Ready".into()));
    let answer = answer.ok_or_else(|| {
        Error::usage(
            "The demo's scripted model knows only the samples",
            "start the demo with --provider or --command",
        )
    })?;
    if pause {
        std::thread::sleep(PAUSE);
    }
    let mut stdout = std::io::stdout();
    for word in answer.split_inclusive(' ') {
        stdout.write_all(word.as_bytes()).map_err(Error::internal)?;
        if pause && feature == CHAT {
            stdout.flush().map_err(Error::internal)?;
            std::thread::sleep(PAUSE_AFTER_A_WORD);
        }
    }
    stdout.flush().map_err(Error::internal)
}

fn feature_answer(sample: &SampleScript, feature: &str, prompt: &str) -> Option<String> {
    let script = &sample.model;
    Some(match feature {
        "comments-addressed" => {
            let items = sample
                .verdicts
                .iter()
                .map(|(id, (status, why))| json!({"id": id, "status": status, "rationale": why}));
            json!({"items": items.collect::<Vec<_>>()}).to_string()
        }
        "feature-flags" if may_call("search_code", prompt) => search(script),
        "feature-flags" => json!({"changes": flag_verdicts(sample, prompt)}).to_string(),
        CHAT if prompt.contains("name=\"your answer\"") => {
            "That is all that I have: in the demo my answers are a script. With `crs demo --command` or \
             `--provider`, your own model answers any question."
                .into()
        }
        CHAT if may_call("search_code", prompt) => search(script),
        CHAT => format!("*The demo's model recites a script, whatever you ask.*\n\n{}", script.chat),
        "file-ordering" => script.order.join("\n"),
        "review-ease" => format!("REVIEW_EASE: {}", script.ease),
        _ => return None,
    })
}

fn search(script: &ScriptedAnswers) -> String {
    tool_call("search_code", &json!({"query": script.search}))
}

/// Whether the prompt offers `tool`, and has no result of a tool yet.
fn may_call(tool: &str, prompt: &str) -> bool {
    prompt.contains(tool) && !prompt.contains("name=\"its result\"")
}

fn tool_call(tool: &str, arguments: &Value) -> String {
    format!("TOOL_CALL {}", json!({"name": tool, "arguments": arguments}))
}

fn deep_review_answer(sample: &SampleScript, role: &str, prompt: &str) -> Option<String> {
    let file = FIXTURES.get_file(format!("{}/review.json", sample.folder))?;
    let script: Value = serde_json::from_slice(file.contents()).ok()?;
    let answer = match role.split_once(':') {
        Some(("reviewer", role)) => {
            let reviewer = &script["reviewers"][role];
            if reviewer["read"].is_string() && may_call("read_file", prompt) {
                return Some(tool_call("read_file", &json!({"path": reviewer["read"]})));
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

fn flag_verdicts(sample: &SampleScript, prompt: &str) -> Vec<Value> {
    let judge = |change: &str| {
        let (id, rest) = change.split_once('\n')?;
        let (status, flag, why) =
            sample.model.flags.get(rest.lines().next()?.rsplit_once(" b/")?.1)?;
        Some(json!({"id": id, "status": status, "flag": flag, "rationale": why}))
    };
    prompt.split("\n# Change ").skip(1).filter_map(judge).collect()
}
