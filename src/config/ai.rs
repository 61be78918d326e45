//! `[AI]` and `[[AIFeatures]]`: what each feature resolves to.

use std::collections::BTreeMap;
use std::time::Duration;

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::Serialize;

use super::provider::{ProviderChoice, ProviderRequest, setting};
use super::raw::{RawAi, RawConfig, RawFeature, RawRepo, RawRole};
use super::read::ConfigReader;
use super::refuse_repeats;
use super::review::{self, ReviewLevel, ReviewSettings};
use crate::pull::Target;
use crate::text;
use crate::text::choose;

/// How a feature talks to its model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Mode {
    /// One call.
    Oneshot,
    /// A few turns, in which the model may use tools that read the repository.
    Agent,
}

/// What the config must know of a feature. The first mode is its default.
#[derive(Debug, Clone)]
pub struct FeatureOffer {
    pub id: &'static str,
    pub modes: &'static [Mode],
}

/// The checked settings of `[AI]` and of every feature.
#[derive(Debug, Clone)]
pub struct AiSettings {
    pub max_automatic_runs: usize,
    /// The repositories whose code may be sent to a model. `None` allows every repository.
    repos: Option<Vec<GlobMatcher>>,
    features: Vec<FeatureSettings>,
}

/// The checked settings of one AI feature.
#[derive(Debug, Clone)]
pub struct FeatureSettings {
    pub id: &'static str,
    pub enabled: bool,
    pub automatic: bool,
    pub mode: Mode,
    pub timeout: Option<Duration>,
    pub provider_name: String,
    /// Whether the user chose the provider, so that it is not merely the last resort.
    pub provider_is_named: bool,
    /// The provider, or the mistake in its settings. A mistake never falls back to another
    /// provider, which the user did not choose.
    pub provider: Result<ProviderChoice, String>,
    /// The roles that have a provider of their own.
    roles: Vec<(&'static str, Result<ProviderChoice, String>)>,
    /// The `[Review]` settings. Only the deep review has them.
    pub review: Option<ReviewSettings>,
    repo_tables: BTreeMap<String, RawRepo>,
    request: ProviderRequest,
}

/// What the command line says, which outranks the file.
#[derive(Debug, Clone, Default)]
pub struct CliOverrides {
    pub provider: Option<String>,
    pub command: Option<String>,
    pub model: Option<String>,
    pub level: Option<ReviewLevel>,
    /// A ticket or a log for the deep review's reviewers.
    pub context: Option<String>,
    pub is_unattended: bool,
}

/// A feature of the Go program that crs does not have.
const NOT_SUPPORTED: &str = "change-diagram";

/// The id of the entry that enables chat. Chat has a model like a feature, and no report.
pub const CHAT: &str = "chat";

impl AiSettings {
    pub(super) fn resolve(
        raw: &RawConfig,
        offers: &[FeatureOffer],
        reader: &mut ConfigReader<'_>,
    ) -> Self {
        let mut offers = offers.to_vec();
        if offers.iter().all(|offer| offer.id != CHAT) {
            offers.push(FeatureOffer { id: CHAT, modes: &[Mode::Agent, Mode::Oneshot] });
        }
        // An entry that is turned off gives way to one that is on, so that an entry can be pasted
        // into the default file.
        let is_enabled = |id| entry_for(id, raw).is_some_and(|(_, entry)| entry.enabled);
        let ids_in_force = raw.features.iter().map(|entry| {
            if entry.enabled || !is_enabled(&entry.id) { entry.id.as_str() } else { "" }
        });
        refuse_repeats("AIFeatures", "ID", ids_in_force, reader);
        let ids: Vec<(&str, ())> = offers.iter().map(|offer| (offer.id, ())).collect();
        for (index, entry) in raw.features.iter().enumerate() {
            let place = format!("AIFeatures[{index}].ID");
            if entry.id.eq_ignore_ascii_case(NOT_SUPPORTED) && choose(&entry.id, &ids).is_err() {
                let why = format!("\"{}\" is not supported by crs, and is ignored", entry.id);
                reader.warning(&place, &why);
                continue;
            }
            if let Err(why) = choose(&entry.id, &ids) {
                reader.mistake(&place, &why);
            }
            ProviderRequest::of_entry(index, entry).report_misspellings(reader);
        }
        ProviderRequest::of_defaults(&raw.ai).report_misspellings(reader);
        Self {
            max_automatic_runs: raw.ai.max_automatic_runs,
            repos: raw.ai.repos.as_ref().map(|globs| compile_globs(globs, reader)),
            features: offers.iter().map(|offer| resolve_feature(offer, raw, reader)).collect(),
        }
    }

    pub fn feature(&self, id: &str) -> Option<&FeatureSettings> {
        self.features.iter().find(|feature| feature.id == id)
    }

    pub fn features(&self) -> &[FeatureSettings] {
        &self.features
    }

    pub fn is_enabled(&self, id: &str) -> bool {
        self.feature(id).is_some_and(|feature| feature.enabled)
    }

    pub fn limits_repos(&self) -> bool {
        self.repos.is_some()
    }

    /// Whether the code of `owner/repo` may be sent to a model.
    pub fn allows(&self, full_name: &str) -> bool {
        self.repos.as_ref().is_none_or(|globs| globs.iter().any(|glob| glob.is_match(full_name)))
    }
}

impl FeatureSettings {
    pub fn provider_of(&self, role: &str) -> &Result<ProviderChoice, String> {
        self.roles.iter().find(|(name, _)| *name == role).map_or(&self.provider, |(_, own)| own)
    }

    /// The feature's provider, then the providers of the roles that have their own.
    pub fn providers(&self) -> impl Iterator<Item = &Result<ProviderChoice, String>> {
        std::iter::once(&self.provider).chain(self.roles.iter().map(|(_, own)| own))
    }

    /// The key that names a model which Gemini ignores, if there is one.
    pub fn ignored_model_key(&self) -> Option<&str> {
        self.request.ignored_model_key()
    }

    /// These settings with `choice` as the only provider.
    pub fn with_provider(&self, choice: &ProviderChoice) -> Self {
        Self { provider: Ok(choice.clone()), roles: Vec::new(), ..self.clone() }
    }

    /// A digest of the settings that a stored result must share. Only the deep review has any.
    pub fn digest(&self, target: &Target) -> Option<String> {
        let model =
            |role: &'static str| self.provider_of(role).as_ref().ok().map(ProviderChoice::identity);
        let terms = serde_json::json!([
            self.review.as_ref()?.affecting_results(),
            self.mode,
            review::ROLES.map(model),
            self.tables_for(target)
        ]);
        Some(text::digest(terms.to_string(), 32))
    }

    /// Every `[RepoConfigs]` table that could be the target's. Telling which one is would take git,
    /// and a clone is named after its repository.
    fn tables_for(&self, target: &Target) -> Vec<(&String, &RawRepo)> {
        let could_be = |key: &str| match target {
            Target::Pull(pull) => key
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .is_some_and(|name| name.eq_ignore_ascii_case(&pull.repo.name)),
            Target::Range(_) => true,
        };
        self.repo_tables.iter().filter(|(key, _)| could_be(key)).collect()
    }

    pub fn overridden(&self, overrides: &CliOverrides, raw: &RawConfig) -> Self {
        let flag = |name, value: &Option<String>| setting(value, format!("--{name}"));
        let CliOverrides { provider, command, model, .. } = overrides;
        let review = self.review.clone().map(|review| review.overridden(overrides));
        let mut given = ProviderRequest::new(
            flag("provider", provider),
            flag("command", command),
            flag("model", model),
            "This run",
        );
        given.gemini_model = model.clone();
        if given.provider.is_none() && given.model.is_none() {
            return Self { review, ..self.clone() };
        }
        let roles = if given.provider.is_some() { Vec::new() } else { self.roles.clone() };
        let request = given.or(self.request.clone());
        Self {
            provider_name: request.provider_name(),
            provider_is_named: self.provider_is_named || request.provider.is_some(),
            provider: request.check(&raw.ai).map_err(|(place, why)| format!("{place} {why}")),
            roles,
            review,
            request,
            ..self.clone()
        }
    }
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Oneshot => "oneshot",
            Self::Agent => "agent",
        }
    }
}

/// The entry that counts for a feature, with its index: the one that enables it, or else the first.
fn entry_for<'a>(id: &str, raw: &'a RawConfig) -> Option<(usize, &'a RawFeature)> {
    let entries = raw.features.iter().enumerate();
    entries
        .filter(|(_, entry)| entry.id.eq_ignore_ascii_case(id))
        .min_by_key(|(_, entry)| !entry.enabled)
}

fn resolve_feature(
    offer: &FeatureOffer,
    raw: &RawConfig,
    reader: &mut ConfigReader<'_>,
) -> FeatureSettings {
    let (entry, request) = match entry_for(offer.id, raw) {
        Some((index, entry)) => (
            entry.clone(),
            ProviderRequest::of_entry(index, entry).or(ProviderRequest::of_defaults(&raw.ai)),
        ),
        None => legacy_entry(offer.id, raw)
            .unwrap_or_else(|| (RawFeature::default(), ProviderRequest::of_defaults(&raw.ai))),
    };
    let modes: Vec<(&str, Mode)> = offer.modes.iter().map(|mode| (mode.name(), *mode)).collect();
    let mode = entry.mode.as_ref().map(|name| choose(name, &modes)).transpose();
    let mode = mode.map_err(|why| reader.mistake(&format!("{}.Mode", request.entry), &why));
    let provider = request.check(&raw.ai).map_err(|(place, why)| {
        if entry.enabled { reader.mistake(&place, &why) } else { reader.describe(&place, &why) }
    });
    let mut review = None;
    let mut roles = Vec::new();
    if offer.id == review::FEATURE {
        review = Some(ReviewSettings::resolve(&raw.review, reader));
        for role in &raw.review.roles {
            roles.extend(resolve_role(role, &request, &raw.ai, reader));
        }
    }
    FeatureSettings {
        roles,
        review,
        repo_tables: raw.repo_configs.clone(),
        id: offer.id,
        enabled: entry.enabled,
        automatic: entry.enabled && entry.automatic,
        mode: mode.clone().ok().flatten().or(offer.modes.first().copied()).unwrap_or(Mode::Oneshot),
        timeout: entry.timeout_seconds.map(|seconds| Duration::from_secs(seconds.into())),
        provider_name: request.provider_name(),
        provider_is_named: entry.enabled || request.provider.is_some(),
        provider: mode.and(provider),
        request,
    }
}

fn resolve_role(
    (name, role): (&String, &RawRole),
    of_feature: &ProviderRequest,
    ai: &RawAi,
    reader: &mut ConfigReader<'_>,
) -> Option<(&'static str, Result<ProviderChoice, String>)> {
    let place = format!("Review.Roles.{name}");
    let name = choose(name, &review::ROLES.map(|role| (role, role)));
    let name = name.map_err(|why| reader.mistake(&place, &why)).ok()?;
    let own = ProviderRequest::of_table(&place, role);
    let provider = own.or(of_feature.clone()).check(ai);
    Some((name, provider.map_err(|(place, why)| reader.mistake(&place, &why))))
}

/// The entry that one of the Go program's root keys stands for. `[AI]` does not reach it.
fn legacy_entry(id: &str, raw: &RawConfig) -> Option<(RawFeature, ProviderRequest)> {
    let key = match id {
        "file-ordering" if raw.older_file_ordering => "ExperimentalLLMFileOrdering",
        "review-ease" if raw.older_review_ease => "ExperimentalLLMReviewEase",
        _ => return None,
    };
    let provider = setting(&raw.older_provider, "ExperimentalLLMProvider".into());
    let model = setting(&raw.older_model, "ExperimentalLLMModel".into());
    let entry = RawFeature { enabled: true, automatic: true, ..RawFeature::default() };
    Some((entry, ProviderRequest::new(provider, None, model, key)))
}

fn compile_globs(globs: &[String], reader: &mut ConfigReader<'_>) -> Vec<GlobMatcher> {
    let mut matchers = Vec::new();
    for text in globs {
        match GlobBuilder::new(text).case_insensitive(true).build() {
            Ok(glob) => matchers.push(glob.compile_matcher()),
            Err(why) => reader.error("AI.Repos", &format!("has a bad pattern: {why}")),
        }
    }
    matchers
}
