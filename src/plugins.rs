//! Running one plugin: a program of the user's that reads a pull request and prints a result.

use schemars::JsonSchema;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::process::Command;

use crate::config::PluginConfig;
use crate::diff::Side;
use crate::env::Environment;
use crate::process;

const DEADLINE: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: usize = 4 * 1024 * 1024;

/// The longest argument that can be passed. Linux refuses one of 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 128 * 1024 - 1;

/// What a plugin is told of a pull request.
pub struct PluginInputs {
    pub owner: String,
    pub repo: String,
    pub number: u32,
    pub branch: String,
    pub diff: String,
    /// The pull request's headers as JSON. `comments` is JSON too.
    pub headers: String,
    pub comments: String,
}

/// Why a plugin is run, as its `--call-type` argument says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallType {
    Automatic,
    /// The first run of an on-demand plugin on this head.
    Explicit,
    Rerun,
}

/// What one run of a plugin produced.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PluginResult {
    pub failed: bool,
    /// The plugin's stdout, or why it failed.
    pub result: String,
    pub body_type: String,
    pub body_content: String,
    pub annotations: Vec<PluginAnnotation>,
}

/// A plugin's remark on one line of the diff.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PluginAnnotation {
    /// The file's path.
    pub filename: String,
    /// The line, at the head that the plugin read.
    pub line: u32,
    /// The side of the diff that `line` is counted on.
    #[serde(default)]
    pub side: Side,
    /// The plugin's word for how much the remark matters, such as `info`, or empty.
    #[serde(default)]
    pub severity: String,
    /// The remark.
    pub content: String,
}

pub async fn run(
    plugin: &PluginConfig,
    inputs: &PluginInputs,
    call_type: CallType,
    env: &Environment,
) -> PluginResult {
    let mut notes = Vec::new();
    let outcome =
        tokio::time::timeout(DEADLINE, execute(plugin, inputs, call_type, env, &mut notes)).await;
    let mut result = match outcome.unwrap_or_else(|_| Err("took more than five minutes".into())) {
        Ok(stdout) => PluginResult::parse(env.mask_secrets(&stdout)),
        Err(why) => {
            let message =
                format!("The plugin {} {why}; check its Command in a terminal.", plugin.name());
            PluginResult::failure(env.mask_secrets(&message))
        }
    };
    for note in notes {
        result.body_content += &format!("\n\n{note}");
        result.result += &format!("\n\n{note}");
    }
    result
}

async fn execute(
    plugin: &PluginConfig,
    inputs: &PluginInputs,
    call_type: CallType,
    env: &Environment,
    notes: &mut Vec<String>,
) -> Result<String, String> {
    let name = plugin.words.first().map_or("", String::as_str);
    let program = env.find_program(name).ok_or_else(|| format!("has no program \"{name}\""))?;
    let folder = tempfile::tempdir().map_err(|why| format!("has no folder to run in ({why})"))?;
    let mut command = process::users_command(program, env);
    command.args(plugin.words.iter().skip(1)).current_dir(folder.path()).env("PWD", folder.path());
    pass_small_inputs(&mut command, plugin, inputs, call_type);
    *notes = pass_large_inputs(&mut command, plugin, inputs, folder.path())
        .map_err(|why| format!("could not be given its input ({why})"))?;
    let output =
        process::run(command, b"", MAX_OUTPUT_BYTES).await.map_err(|why| why.to_string())?;
    if !output.status.success() {
        return Err(format!("failed ({})", output.complaint(env)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn pass_small_inputs(
    command: &mut Command,
    plugin: &PluginConfig,
    inputs: &PluginInputs,
    call_type: CallType,
) {
    let call_type = match call_type {
        CallType::Automatic => "automatic",
        CallType::Explicit => "explicit",
        CallType::Rerun => "rerun",
    };
    command.args([
        "--owner",
        &inputs.owner,
        "--repo",
        &inputs.repo,
        "--number",
        &inputs.number.to_string(),
    ]);
    command.args(["--call-type", call_type]);
    if plugin.entry.include_branch {
        command.args(["--branch", &inputs.branch]);
    }
    for (variable, value) in
        [("CRS_LLM_PROVIDER", &plugin.entry.provider), ("CRS_LLM_MODEL", &plugin.entry.model)]
    {
        if let Some(value) = value {
            command.env(variable, value);
        }
    }
}

/// Gives each large input as a file, and as an argument too if that is asked for and possible.
/// Returns a note for each argument that had to be left out.
fn pass_large_inputs(
    command: &mut Command,
    plugin: &PluginConfig,
    inputs: &PluginInputs,
    folder: &Path,
) -> std::io::Result<Vec<String>> {
    let mut notes = Vec::new();
    for (name, value, is_included) in [
        ("diff", &inputs.diff, plugin.entry.include_diff),
        ("headers", &inputs.headers, plugin.entry.include_headers),
        ("comments", &inputs.comments, plugin.entry.include_comments),
    ] {
        let variable = format!("CRS_{}_FILE", name.to_uppercase());
        let file = folder.join(name);
        std::fs::write(&file, value)?;
        command.env(&variable, file);
        if !is_included {
            continue;
        }
        let obstacle = if value.len() > MAX_ARGUMENT_BYTES {
            Some("is too long")
        } else if value.contains('\0') {
            Some("holds a NUL, which is not possible")
        } else {
            None
        };
        if let Some(why) = obstacle {
            notes.push(format!("`--{name}` was not passed: it {why} for an argument. It is whole in the file that `{variable}` names."));
        } else {
            command.arg(format!("--{name}")).arg(value);
        }
    }
    Ok(notes)
}

impl PluginResult {
    pub fn failure(why: String) -> Self {
        Self { failed: true, ..Self::text(why) }
    }

    pub fn text(text: String) -> Self {
        Self {
            body_type: "markdown".into(),
            body_content: text.clone(),
            result: text,
            ..Self::default()
        }
    }

    /// Parses a plugin's stdout. Output that is not the agreed JSON is taken as markdown. A
    /// malformed annotation is skipped, and the rest is kept.
    fn parse(stdout: String) -> Self {
        let json: Value = serde_json::from_str(&stdout).unwrap_or_default();
        let content = json["body"]["body_content"].as_str();
        let annotations = json["annotations"].as_array();
        if content.is_none() && (annotations.is_none() || !json["body"].is_null()) {
            return Self::text(stdout);
        }
        Self {
            failed: false,
            body_type: json["body"]["body_type"].as_str().unwrap_or("markdown").into(),
            body_content: content.unwrap_or_default().into(),
            annotations: annotations
                .into_iter()
                .flatten()
                .filter_map(|entry| PluginAnnotation::deserialize(entry).ok())
                .collect(),
            result: stdout,
        }
    }
}
