//! Any program as a model: the prompt on stdin, the answer on stdout.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::Value;
use tokio::process::Command;

use super::{Completion, MAX_ANSWER_BYTES, Provider, ProviderCall, StopCause, anthropic};
use crate::env::Environment;
use crate::model::{Failure, Stage, TokenCounts};
use crate::process::{self, RunError};

const ABOUT_ESCAPES: &str = "Below, a backslash stands before every at sign. It is not part of the \
    code or the text: leave it out, and do not remark on it.";

/// A program that the user configured to answer as the model.
pub(super) struct ModelProgram {
    path: PathBuf,
    words: Vec<String>,
    env: Environment,
}

impl ModelProgram {
    pub fn find(words: &[String], env: &Environment) -> Result<Self, Failure> {
        let name = words.first().map_or("", String::as_str);
        let path = env.find_program(name).ok_or_else(|| {
            let message = format!("The model's program \"{name}\" was not found; install it, or give its full path in Command.");
            Failure::new(Stage::ClientInit, message)
        })?;
        Ok(Self { path, words: words.to_vec(), env: env.clone() })
    }

    fn command_for(&self, call: &ProviderCall<'_>, folder: &Path) -> Command {
        let mut command = process::users_command(&self.path, &self.env);
        command.args(self.words.iter().skip(1)).current_dir(folder).env("PWD", folder);
        command.env("CRS_FEATURE", call.feature).env_remove("CRS_ROLE");
        if let Some(role_name) = call.role_name {
            command.env("CRS_ROLE", role_name);
        }
        // `claude` and `gemini` replace `@path` in a prompt with that file, so a comment could read
        // the user's files.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        command
    }

    /// A failure in which `why` follows the program's name.
    fn failure(&self, stage: Stage, why: String) -> Failure {
        let name = self.model_name();
        let why = self.env.mask_secrets(&why);
        let message =
            format!("The model's program {name} {why}; check that it works in a terminal.");
        Failure::new(stage, message)
    }
}

#[async_trait]
impl Provider for ModelProgram {
    /// The program's file name, without the arguments, which may hold a key.
    fn model_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn caches_prompts(&self) -> bool {
        false
    }

    async fn complete(&self, call: &ProviderCall<'_>) -> Result<Completion, Failure> {
        // Inside a checkout, an agent CLI would load the pull request's own settings.
        let empty_dir = tempfile::tempdir().map_err(|why| {
            self.failure(Stage::ClientInit, format!("has no folder to run in ({why})"))
        })?;
        let command = self.command_for(call, empty_dir.path());
        let escapes_at_signs = known_cli(&self.words) == Some("gemini");
        let mut input = call.prompt.to_string();
        if escapes_at_signs {
            input = format!("{ABOUT_ESCAPES}\n\n{}", escape_at_signs(&input));
        }
        let mut decoder = encoding_rs::UTF_8.new_decoder();
        let on_output = |bytes: &[u8]| {
            let Some(on_text) = call.on_text else { return };
            let mut piece =
                String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
            let _ = decoder.decode_to_string(bytes, &mut piece, false);
            on_text(&piece);
        };
        let output =
            process::run_watching(command, input.as_bytes(), MAX_ANSWER_BYTES, on_output).await;
        let mut output = output.map_err(|why| match why {
            RunError::Start(_) => self.failure(Stage::ClientInit, why.to_string()),
            RunError::TooMuchOutput(_) | RunError::Read(_) => {
                self.failure(Stage::Decode, why.to_string())
            }
        })?;
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        let envelope: Value = serde_json::from_str(&text).unwrap_or_default();
        let reported = error_in_envelope(&envelope);
        if !output.status.success() || reported.is_some() {
            // `claude` says why on stdout, as JSON or as plain text, and stderr may hold only
            // warnings.
            let said = reported.or(envelope["error"]["message"].as_str()).unwrap_or(&text);
            output.stderr += &format!("\n{said}");
            let why = format!("failed ({})", output.complaint(&self.env));
            return Err(self.failure(Stage::ExitStatus, why).with_raw(&text));
        }
        let mut answer = answer_in_envelope(&envelope).map_or(text, str::to_owned);
        if escapes_at_signs {
            answer = unescape_at_signs(&answer);
        }
        Ok(Completion {
            text: answer,
            stopped: stop_in_envelope(&envelope),
            tokens: tokens_in_envelope(&envelope),
            ..Completion::default()
        })
    }
}

/// Puts one backslash before each `@`. Any that is there already is dropped, since it would cancel
/// ours.
fn escape_at_signs(text: &str) -> String {
    let mut parts: Vec<&str> = text.split('@').collect();
    let last = parts.pop().unwrap_or_default();
    parts.iter().flat_map(|part| [part.trim_end_matches('\\'), "\\@"]).chain([last]).collect()
}

/// Removes the backslash before each `@`. The model copies it with the code, and doubles it inside
/// a JSON string.
fn unescape_at_signs(text: &str) -> String {
    text.replace("\\\\@", "@").replace("\\@", "@")
}

/// The answer inside the JSON that `claude` and `gemini` print when asked for that format.
fn answer_in_envelope(envelope: &Value) -> Option<&str> {
    if envelope["is_error"] == false {
        envelope["result"].as_str()
    } else if envelope["stats"].is_object() {
        envelope["response"].as_str()
    } else {
        None
    }
}

/// The error in the JSON that `claude` or `gemini` printed. They can report one with an exit status
/// of 0.
fn error_in_envelope(envelope: &Value) -> Option<&str> {
    let claude_failed = envelope["is_error"] == true
        || envelope["subtype"].as_str().is_some_and(|kind| kind.starts_with("error"));
    let gemini_failed = envelope["stats"].is_object() && !envelope["error"].is_null();
    let reasons = [
        &envelope["error"]["message"],
        &envelope["result"],
        &envelope["errors"][0],
        &envelope["subtype"],
    ];
    if !claude_failed && !gemini_failed {
        return None;
    }
    Some(reasons.into_iter().find_map(Value::as_str).unwrap_or("no reason given"))
}

/// Why the model did not finish, which `claude` reports beside a success.
fn stop_in_envelope(envelope: &Value) -> Option<StopCause> {
    let cause = anthropic::stop_cause(envelope, false);
    cause.filter(|cause| matches!(cause, StopCause::OutputLimit | StopCause::Refused(_)))
}

/// The tokens and cost that `claude` reports for the call.
fn tokens_in_envelope(envelope: &Value) -> TokenCounts {
    if envelope["is_error"] != false {
        return TokenCounts::default();
    }
    TokenCounts {
        cost: envelope["total_cost_usd"].as_f64(),
        ..anthropic::tokens(&envelope["usage"])
    }
}

/// The agent CLI that a command line starts, also through `env`, `npx`, `sh -c` or the like.
fn known_cli(words: &[String]) -> Option<&'static str> {
    const NAMES: [(&str, &str); 6] = [
        ("claude", "claude"),
        ("claude-code", "claude"),
        ("gemini", "gemini"),
        ("gemini-cli", "gemini"),
        ("codex", "codex"),
        ("llm", "llm"),
    ];
    words.iter().flat_map(|word| word.split_whitespace()).find_map(|word| {
        let name = Path::new(word).file_name()?.to_str()?.split('@').next()?;
        NAMES.iter().find(|(known, _)| *known == name).map(|(_, cli)| *cli)
    })
}

/// For a known agent CLI that would run with its tools on: its name, and how to turn them off.
pub fn tools_left_on(words: &[String]) -> Option<(&'static str, &'static str)> {
    let has = |flag: &str| words.iter().any(|word| word.split('=').next() == Some(flag));
    let has_empty = |flag: &str| {
        words.windows(2).any(|pair| pair == [flag, ""]) || words.contains(&format!("{flag}="))
    };
    let cli = known_cli(words)?;
    let fix = match cli {
        "claude" if !(has_empty("--tools") && has("--strict-mcp-config")) => {
            "add --tools \"\" --strict-mcp-config --safe-mode --disable-slash-commands"
        }
        "gemini" if !has("--policy") => {
            "add -e none and --policy with a file that denies every tool"
        }
        "codex" => "it has no switch for all of them, so choose another program",
        "llm" if has("-T") || has("--tool") || has("--functions") => "remove -T and --functions",
        _ => return None,
    };
    Some((cli, fix))
}
