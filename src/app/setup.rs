//! Setting up a model: finding what this machine has, writing the config, and trying it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::App;
use super::doctor::HealthStatus;
use crate::config::CHAT;
use crate::error::{Error, ErrorKind, Result};
use crate::features::review_ease;
use crate::services::catalog::FeatureView;
use crate::text;

/// A way to reach a model that crs knows how to set up.
struct KnownSource {
    id: &'static str,
    label: &'static str,
    /// Who gets the code.
    recipient: &'static str,
    requirement: SourceRequirement,
    provider: &'static str,
    /// The value of `DefaultCommand`, or of `OpenAIURL`.
    address: Option<&'static str>,
    needs_a_model: bool,
}

enum SourceRequirement {
    Program(&'static str),
    Key(&'static str),
}

/// The CLIs `codex` and `gemini` are missing, since no flag alone turns their tools off.
const SOURCES: [KnownSource; 7] = [
    KnownSource {
        id: "claude",
        label: "The program claude, with its tools off",
        recipient: "the service that your claude is signed in to",
        requirement: SourceRequirement::Program("claude"),
        provider: "command",
        address: Some(
            "claude -p --output-format json --tools \"\" --strict-mcp-config --safe-mode --disable-slash-commands --no-session-persistence",
        ),
        needs_a_model: false,
    },
    KnownSource {
        id: "llm",
        label: "The program llm, with its default model",
        recipient: "whoever runs the default model of llm",
        requirement: SourceRequirement::Program("llm"),
        provider: "command",
        address: Some("llm -n"),
        needs_a_model: false,
    },
    KnownSource {
        id: "ollama",
        label: "Ollama on this machine",
        recipient: "Ollama on this machine, which passes it on only for a cloud model",
        requirement: SourceRequirement::Program("ollama"),
        provider: "openai",
        address: Some("http://localhost:11434/v1"),
        needs_a_model: true,
    },
    KnownSource {
        id: "anthropic",
        label: "Anthropic's API",
        recipient: "Anthropic",
        requirement: SourceRequirement::Key("ANTHROPIC_API_KEY"),
        provider: "anthropic",
        address: None,
        needs_a_model: true,
    },
    KnownSource {
        id: "gemini",
        label: "Google's Gemini API",
        recipient: "Google",
        requirement: SourceRequirement::Key("GEMINI_API_KEY"),
        provider: "gemini",
        address: None,
        needs_a_model: false,
    },
    KnownSource {
        id: "openai",
        label: "OpenAI's API",
        recipient: "OpenAI",
        requirement: SourceRequirement::Key("OPENAI_API_KEY"),
        provider: "openai",
        address: Some("https://api.openai.com/v1"),
        needs_a_model: true,
    },
    KnownSource {
        id: "openrouter",
        label: "OpenRouter",
        recipient: "OpenRouter and the model's vendor",
        requirement: SourceRequirement::Key("OPENROUTER_API_KEY"),
        provider: "openrouter",
        address: None,
        needs_a_model: true,
    },
];

/// The id of the source that is a command of the user's own.
const OWN_COMMAND: &str = "command";

/// What there is to choose from in setting up a model.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SetupChoices {
    /// The programs and keys that were found, and last `command`, which is any other program.
    pub sources: Vec<ModelSource>,
    /// The programs and the variables of keys that were looked for and not found.
    pub not_found: Vec<&'static str>,
    pub features: Vec<FeatureChoice>,
    /// The config file that would be written.
    pub path: PathBuf,
}

/// One way to reach a model.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ModelSource {
    /// The name to give `SetUpModel` as `Source`.
    pub id: &'static str,
    /// What it is, ready to show.
    pub label: String,
    /// The parameter that `SetUpModel` needs with it: `Model`, `Command` or null.
    pub needs: Option<&'static str>,
    /// Sentences that say what will leave the machine, and for whom. Show them before asking.
    pub disclosure: String,
}

/// A feature that can be enabled.
#[derive(Debug, Serialize, JsonSchema)]
pub struct FeatureChoice {
    pub id: &'static str,
    /// What the feature does, ready to show.
    pub description: &'static str,
    /// Whether it is enabled now.
    pub enabled: bool,
    /// Whether, once enabled, it runs unasked for each new pull request and push.
    pub automatic: bool,
}

/// What the user has chosen.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ModelSetup {
    /// The `id` of a source.
    pub source: String,
    /// The model's name, for a source that needs one.
    pub model: Option<String>,
    /// The command line, for the source `command`.
    pub command: Option<String>,
    /// The ids of the features to enable. Every other is disabled.
    pub features: Vec<String>,
}

/// What came of setting up a model. The config is written in either case.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SetupOutcome {
    /// Whether the model answered a test, which has none of the user's code.
    pub okay: bool,
    /// Sentences that say how the test went.
    pub message: String,
    /// The config file.
    pub path: PathBuf,
}

impl App {
    pub fn setup_choices(&self) -> SetupChoices {
        let (found, missing): (Vec<_>, Vec<_>) =
            SOURCES.iter().partition(|source| self.is_available(source));
        let settings = self.config.current();
        let raw = &settings.config.raw.ai;
        let exceptions =
            exceptions_to_the_default(&settings.config.raw.parts_with_their_own_model());
        let describe = |source: &KnownSource| {
            let configured_url = match source.provider {
                "anthropic" => Some(&raw.anthropic_url),
                "gemini" => Some(&raw.gemini_url),
                "openrouter" => Some(&raw.openrouter_url),
                _ => None,
            };
            let at = configured_url.map(|url| format!(", at {url}")).unwrap_or_default();
            ModelSource {
                id: source.id,
                label: match source.requirement {
                    SourceRequirement::Program(_) => source.label.into(),
                    SourceRequirement::Key(variable) => {
                        format!("{}, with {variable}", source.label)
                    }
                },
                needs: source.needs_a_model.then_some("Model"),
                disclosure: disclosure(&format!("{}{at}", source.recipient)) + &exceptions,
            }
        };
        let own_command = ModelSource {
            id: OWN_COMMAND,
            label: "Another program, which reads a prompt on stdin and answers on stdout".into(),
            needs: Some("Command"),
            disclosure: disclosure("that program, and wherever it sends them") + &exceptions,
        };
        let feature = |view: FeatureView| FeatureChoice {
            id: view.id,
            description: view.description,
            enabled: view.enabled,
            automatic: view.automatic || self.is_new_and_only_automatic(view.id),
        };
        let chat = settings.config.ai.feature(CHAT).map(|chat| FeatureChoice {
            id: chat.id,
            description: "Answers your questions about a line, a thread, a finding or a check.",
            enabled: chat.enabled,
            automatic: false,
        });
        SetupChoices {
            sources: found.into_iter().map(describe).chain([own_command]).collect(),
            not_found: missing.into_iter().map(|source| source.requirement.name()).collect(),
            features: self.catalog.views().into_iter().map(feature).chain(chat).collect(),
            path: self.config.file.path.clone(),
        }
    }

    pub async fn set_up_model(&self, setup: ModelSetup) -> Result<SetupOutcome> {
        self.config.ensure_loaded()?;
        let mut changes = Map::new();
        changes.insert("AI".into(), provider_keys(&setup)?);
        changes.insert("AIFeatures".into(), self.feature_entries(&setup.features)?);
        let updated = self.config.update(changes).await?;
        if !updated.okay {
            let cause = format!(
                "The config was not written ({})",
                updated.errors.join(" ").trim_end_matches('.')
            );
            return Err(Error::new(ErrorKind::Config, cause, "mend that, and set up again"));
        }
        let probes = self.probe_models().await;
        let sentences =
            probes.iter().map(|probe| format!("{}.", probe.message.trim_end_matches('.')));
        Ok(SetupOutcome {
            okay: probes.iter().all(|probe| probe.health == HealthStatus::Okay),
            message: sentences.collect::<Vec<_>>().join(" "),
            path: self.config.file.path.clone(),
        })
    }

    fn is_available(&self, source: &KnownSource) -> bool {
        match source.requirement {
            SourceRequirement::Program(name) => self.env.find_program(name).is_some(),
            SourceRequirement::Key(variable) => self.env.get(variable).is_some(),
        }
    }

    /// Whether the config has no entry for a feature that is of use only if it runs unasked.
    fn is_new_and_only_automatic(&self, id: &str) -> bool {
        let has_entry = self
            .config
            .current()
            .config
            .raw
            .features
            .iter()
            .any(|entry| entry.id.eq_ignore_ascii_case(id));
        id == review_ease::ID && !has_entry
    }

    /// The config's `[[AIFeatures]]` with only `wanted` enabled, and all their other keys as they are.
    fn feature_entries(&self, wanted: &[String]) -> Result<Value> {
        let choices = self.setup_choices().features;
        let is_wanted = |id: &str| wanted.iter().any(|wanted| wanted.eq_ignore_ascii_case(id));
        let unknown = wanted
            .iter()
            .find(|id| choices.iter().all(|choice| !choice.id.eq_ignore_ascii_case(id)));
        if unknown.is_some() || wanted.is_empty() {
            let cause = unknown.map_or("No feature is chosen".into(), |id| {
                format!("There is no feature \"{}\"", text::excerpt(id, 60))
            });
            let ids: Vec<&str> = choices.iter().map(|choice| choice.id).collect();
            return Err(Error::usage(cause, format!("choose from {}", ids.join(", "))));
        }
        let mut entries = self.config.file.entries_as_typed("AIFeatures");
        let key_in = |entry: &Map<String, Value>, name: &str| {
            entry.keys().find(|key| key.eq_ignore_ascii_case(name)).cloned()
        };
        let id_of = |entry: &Map<String, Value>| {
            Some(entry.get(&key_in(entry, "ID")?)?.as_str()?.to_lowercase())
        };
        for choice in &choices {
            match entries.iter_mut().find(|entry| id_of(entry).as_deref() == Some(choice.id)) {
                Some(entry) => {
                    let key = key_in(entry, "Enabled").unwrap_or("Enabled".into());
                    entry.insert(key, is_wanted(choice.id).into());
                }
                None if is_wanted(choice.id) || choice.enabled => {
                    let mut entry = Map::new();
                    entry.insert("ID".into(), choice.id.into());
                    entry.insert("Enabled".into(), is_wanted(choice.id).into());
                    entry.extend(choice.automatic.then(|| ("Automatic".into(), true.into())));
                    entries.push(entry);
                }
                None => {}
            }
        }
        Ok(json!(entries))
    }
}

impl SourceRequirement {
    fn name(&self) -> &'static str {
        match self {
            Self::Program(name) | Self::Key(name) => name,
        }
    }
}

fn disclosure(recipient: &str) -> String {
    format!(
        "When a feature runs on a pull request, its title, description, diff and comments go to {recipient}. \
        The deep review and chat also send files of the repository, and chat the logs that you ask about."
    )
}

/// A sentence, after a space, on the parts of the config that name a model of their own. Setting up
/// leaves those alone, so their code goes elsewhere. Empty if there are none.
fn exceptions_to_the_default(names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    format!(" The config gives another model to {}, and that stays so.", names.join(", "))
}

/// The keys of `[AI]` for a source. A null takes out what an earlier setup has left.
fn provider_keys(setup: &ModelSetup) -> Result<Value> {
    let given = |value: &Option<String>| {
        value.as_deref().map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned)
    };
    if setup.source == OWN_COMMAND {
        let command = given(&setup.command)
            .ok_or_else(|| Error::usage("No command is given", "give its whole line"))?;
        return Ok(
            json!({"DefaultProvider": "command", "DefaultCommand": command, "DefaultModel": null}),
        );
    }
    let source = SOURCES.iter().find(|source| source.id == setup.source).ok_or_else(|| {
        let ids: Vec<&str> = SOURCES.iter().map(|source| source.id).chain([OWN_COMMAND]).collect();
        Error::usage(
            format!("There is no source \"{}\"", text::excerpt(&setup.source, 60)),
            format!("choose from {}", ids.join(", ")),
        )
    })?;
    let model = given(&setup.model);
    if source.needs_a_model && model.is_none() {
        return Err(Error::usage(
            format!("{} needs a model", source.label),
            "give the model's name",
        ));
    }
    let mut keys =
        json!({"DefaultProvider": source.provider, "DefaultCommand": null, "DefaultModel": null});
    match source.provider {
        "command" => keys["DefaultCommand"] = source.address.into(),
        "gemini" => keys["GeminiModel"] = model.into(),
        _ => keys["DefaultModel"] = model.into(),
    }
    if source.provider == "openai" {
        keys["OpenAIURL"] = source.address.into();
    }
    Ok(keys)
}
