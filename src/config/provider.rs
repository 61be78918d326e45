//! Which provider and model a feature or a role uses, from the keys that say so at each level.

use serde_json::{Map, Value};
use url::Url;

use super::command_words;
use super::raw::{RawAi, RawFeature, RawRole};
use super::read::ConfigReader;
use crate::text::choose;

pub const PROVIDER_NAMES: [&str; 5] = ["anthropic", "gemini", "openrouter", "openai", "command"];

const DEFAULT_GEMINI_MODEL: &str = "gemini-flash-latest";

/// A checked provider, with what is needed to call it.
#[derive(Debug, Clone, PartialEq)]
pub enum ProviderChoice {
    Hosted(HostedModel),
    Command { words: Vec<String> },
}

/// A model that is asked over HTTP.
#[derive(Debug, Clone, PartialEq)]
pub struct HostedModel {
    pub api: HostedApi,
    pub url: Url,
    pub name: String,
    pub max_output_tokens: Option<usize>,
    /// What the user wants merged into each request.
    pub extra_body: Map<String, Value>,
}

/// The API that a hosted model is asked through.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HostedApi {
    Anthropic,
    Gemini,
    OpenAi,
    OpenRouter,
}

/// A value with the key that gave it, so that a message can name the right line.
#[derive(Debug, Clone)]
pub(super) struct KeyedValue {
    value: String,
    place: String,
}

/// The keys that won by precedence, before they are checked.
#[derive(Debug, Clone, Default)]
pub(super) struct ProviderRequest {
    pub provider: Option<KeyedValue>,
    command: Option<KeyedValue>,
    pub model: Option<KeyedValue>,
    /// Apart from `model`, so that a name that is meant for another provider cannot reach Gemini.
    pub gemini_model: Option<String>,
    max_output_tokens: Option<usize>,
    extra_body: Option<Map<String, Value>>,
    /// The place at which to report a missing key.
    pub entry: String,
}

/// A key's place and what is wrong with it.
type ProviderKeyError = (String, String);

impl ProviderChoice {
    /// What a stored result must have been made with. A key that is not set adds nothing, so that the
    /// results of earlier releases stay current.
    pub(super) fn identity(&self) -> String {
        let model = match self {
            Self::Command { words } => return shell_words::join(words),
            Self::Hosted(model) => model,
        };
        let mut identity = model.url.to_string();
        if model.api != HostedApi::Gemini || model.name != DEFAULT_GEMINI_MODEL {
            identity += &format!(" {}", model.name);
        }
        if !model.extra_body.is_empty() {
            identity += &format!(" {}", Value::from(model.extra_body.clone()));
        }
        identity
    }
}

pub(super) fn setting(value: &Option<String>, place: String) -> Option<KeyedValue> {
    value.clone().map(|value| KeyedValue { value, place })
}

impl ProviderRequest {
    /// Builds a request in which a command with no provider beside it means the provider `command`.
    pub fn new(
        provider: Option<KeyedValue>,
        command: Option<KeyedValue>,
        model: Option<KeyedValue>,
        entry: &str,
    ) -> Self {
        let implied =
            command.clone().map(|command| KeyedValue { value: "command".into(), ..command });
        Self {
            provider: provider.or(implied),
            command,
            model,
            entry: entry.to_owned(),
            ..Self::default()
        }
    }

    pub fn of_entry(index: usize, entry: &RawFeature) -> Self {
        let keys = RawRole {
            provider: entry.provider.clone(),
            command: entry.command.clone(),
            model: entry.model.clone(),
            gemini_model: entry.gemini_model.clone(),
            max_output_tokens: entry.max_output_tokens,
            extra_body: entry.extra_body.clone(),
        };
        Self::of_table(&format!("AIFeatures[{index}]"), &keys)
    }

    pub fn of_table(place: &str, keys: &RawRole) -> Self {
        let key = |name, value| setting(value, format!("{place}.{name}"));
        Self {
            gemini_model: keys.gemini_model.clone(),
            max_output_tokens: keys.max_output_tokens,
            extra_body: keys.extra_body.clone(),
            ..Self::new(
                key("Provider", &keys.provider),
                key("Command", &keys.command),
                key("Model", &keys.model),
                place,
            )
        }
    }

    pub fn of_defaults(ai: &RawAi) -> Self {
        let key = |name, value| setting(value, format!("AI.Default{name}"));
        Self {
            gemini_model: ai.gemini_model.clone(),
            max_output_tokens: ai.max_output_tokens,
            extra_body: ai.extra_body.clone(),
            ..Self::new(
                key("Provider", &ai.default_provider),
                key("Command", &ai.default_command),
                key("Model", &ai.default_model),
                "AI",
            )
        }
    }

    /// Fills in what is not set from `lower`, which has all the levels below.
    pub fn or(self, mut lower: Self) -> Self {
        // One provider refuses the fields and limits of another.
        if self.provider.is_some() && self.provider_name() != lower.provider_name() {
            lower.max_output_tokens = None;
            lower.extra_body = None;
        }
        Self {
            provider: self.provider.or(lower.provider),
            command: self.command.or(lower.command),
            model: self.model.or(lower.model),
            gemini_model: self.gemini_model.or(lower.gemini_model),
            max_output_tokens: self.max_output_tokens.or(lower.max_output_tokens),
            extra_body: self.extra_body.or(lower.extra_body),
            entry: self.entry,
        }
    }

    /// The key that names a model which Gemini ignores, if no `GeminiModel` says what to use instead.
    pub fn ignored_model_key(&self) -> Option<&str> {
        let is_ignored = self.provider_name() == "gemini" && self.gemini_model.is_none();
        if is_ignored { Some(&self.model.as_ref()?.place) } else { None }
    }

    pub fn provider_name(&self) -> String {
        self.provider.as_ref().map_or("gemini".into(), |provider| provider.value.to_lowercase())
    }

    fn known_provider(&self) -> Result<(), ProviderKeyError> {
        let check = |name: &KeyedValue| {
            choose(&name.value, &PROVIDER_NAMES.map(|name| (name, ())))
                .map_err(|why| (name.place.clone(), why))
        };
        self.provider.as_ref().map_or(Ok(()), check)
    }

    fn words(&self) -> Result<Option<Vec<String>>, ProviderKeyError> {
        let split =
            |line: &KeyedValue| command_words(&line.value).map_err(|why| (line.place.clone(), why));
        self.command.as_ref().map(split).transpose()
    }

    /// Reports an unknown provider or a malformed command. These are mistakes even where no enabled
    /// feature uses them.
    pub fn report_misspellings(&self, reader: &mut ConfigReader<'_>) {
        for (place, why) in [self.known_provider().err(), self.words().err()].into_iter().flatten()
        {
            reader.mistake(&place, &why);
        }
    }

    pub fn check(&self, ai: &RawAi) -> Result<ProviderChoice, ProviderKeyError> {
        self.known_provider()?;
        let provider = self.provider_name();
        let lacks = |what: &str| {
            (self.entry.clone(), format!("uses the provider {provider}, which needs {what}"))
        };
        let api = match provider.as_str() {
            "command" => {
                let words = self
                    .words()?
                    .ok_or_else(|| lacks("a command: set Command or AI.DefaultCommand"))?;
                return Ok(ProviderChoice::Command { words });
            }
            "anthropic" => HostedApi::Anthropic,
            "openrouter" => HostedApi::OpenRouter,
            "openai" => HostedApi::OpenAi,
            _ => HostedApi::Gemini,
        };
        let name = match &self.model {
            _ if api == HostedApi::Gemini => {
                self.gemini_model.as_deref().unwrap_or(DEFAULT_GEMINI_MODEL)
            }
            Some(model) => &model.value,
            None => return Err(lacks("a model: set Model or AI.DefaultModel")),
        };
        let url = match (api, &ai.openai_url) {
            (HostedApi::Anthropic, _) => base_url("AnthropicURL", &ai.anthropic_url)?,
            (HostedApi::Gemini, _) => base_url("GeminiURL", &ai.gemini_url)?,
            (HostedApi::OpenRouter, _) => base_url("OpenRouterURL", &ai.openrouter_url)?,
            (HostedApi::OpenAi, Some(url)) => base_url("OpenAIURL", url)?,
            (HostedApi::OpenAi, None) => return Err(lacks("a server: set AI.OpenAIURL")),
        };
        Ok(ProviderChoice::Hosted(HostedModel {
            api,
            url,
            name: name.into(),
            max_output_tokens: self.max_output_tokens,
            extra_body: self.extra_body.clone().unwrap_or_default(),
        }))
    }
}

fn base_url(key: &str, text: &str) -> Result<Url, ProviderKeyError> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        (format!("AI.{key}"), "must be a URL that starts with https:// or http://".into())
    })
}
