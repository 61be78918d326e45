//! The AI features that this program has, and what the config allows each of them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::base::ServiceBase;
use super::config::LiveConfig;
use crate::config::{FeatureSettings, Mode};
use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::features::{Feature, Registry};
use crate::git::UserClone;
use crate::pull::Target;
use crate::text;

/// The registry of features, joined with the config that is in force.
pub struct FeatureCatalog {
    env: Environment,
    config: Arc<LiveConfig>,
    pub registry: Registry,
}

/// An AI feature, with what the config says of it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct FeatureView {
    /// The name to give as `Feature`, such as `comments-addressed`.
    pub id: &'static str,
    /// The name to show.
    name: &'static str,
    /// What the feature does, ready to show.
    pub description: &'static str,
    /// Whether the config lets it run.
    pub enabled: bool,
    /// Whether it runs unasked, when a sync finds a new pull request or push and when one is
    /// opened.
    pub automatic: bool,
    /// The mode in which it runs.
    mode: Mode,
    /// The modes that it supports.
    modes: &'static [Mode],
    /// The name of the provider that it uses, such as `gemini` or `command`.
    provider: String,
    /// True if it has no report to open, because its result shows in the list or the diff.
    applied: bool,
    /// True if it makes many model calls. Start it only when the user names it.
    costly: bool,
}

/// A feature with what the config says of it.
pub type ConfiguredFeature = (Arc<dyn Feature>, FeatureSettings);

impl FeatureCatalog {
    pub fn new(base: &ServiceBase, registry: Registry) -> Arc<Self> {
        Arc::new(Self { env: base.env.clone(), config: Arc::clone(&base.config), registry })
    }

    pub fn views(&self) -> Vec<FeatureView> {
        let view = |(feature, settings): ConfiguredFeature| FeatureView {
            id: feature.id(),
            name: feature.name(),
            description: feature.description(),
            enabled: settings.enabled,
            automatic: settings.automatic,
            mode: settings.mode,
            modes: feature.modes(),
            provider: settings.provider_name,
            applied: feature.applied(),
            costly: feature.costly(),
        };
        self.configured().into_iter().map(view).collect()
    }

    fn configured(&self) -> Vec<ConfiguredFeature> {
        let settings = self.config.current();
        let pair = |feature: &Arc<dyn Feature>| {
            Some((Arc::clone(feature), settings.config.ai.feature(feature.id())?.clone()))
        };
        self.registry.all().iter().filter_map(pair).collect()
    }

    pub fn enabled(&self) -> Vec<ConfiguredFeature> {
        self.configured().into_iter().filter(|(_, settings)| settings.enabled).collect()
    }

    pub fn feature(&self, id: &str) -> Result<ConfiguredFeature> {
        self.configured()
            .into_iter()
            .find(|(feature, _)| feature.id().eq_ignore_ascii_case(id))
            .ok_or_else(|| {
                let ids: Vec<&str> =
                    self.registry.all().iter().map(|feature| feature.id()).collect();
                let cause = format!("There is no feature \"{}\"", text::excerpt(id, 60));
                Error::usage(cause, format!("choose from {}", ids.join(", ")))
            })
    }

    pub fn ensure_enabled(&self, settings: &FeatureSettings) -> Result<()> {
        self.config.ensure_loaded()?;
        if settings.enabled {
            return Ok(());
        }
        let id = settings.id;
        let file = self.config.file.path.display();
        let hint = format!("add [[AIFeatures]] with ID = \"{id}\" and Enabled = true to {file}");
        Err(Error::new(ErrorKind::Config, format!("{id} is not enabled"), hint))
    }

    /// Fails if the provider is only the last resort. A command line is consent to use a model, but
    /// not to send the code to one that the user never named.
    pub fn ensure_provider_is_chosen(&self, settings: &FeatureSettings) -> Result<()> {
        if settings.provider_is_named {
            return Ok(());
        }
        let hint = "pass --provider or --command, or set AI.DefaultProvider in the config";
        Err(Error::new(
            ErrorKind::Config,
            format!("No provider is chosen for {}", settings.id),
            hint,
        ))
    }

    /// Fails unless `AI.Repos` lets the target's code go to a model. A local range is judged by the
    /// remotes of its clone.
    pub async fn ensure_allowed(&self, target: &Target) -> Result<()> {
        let settings = self.config.current();
        let names = match target {
            _ if !settings.config.ai.limits_repos() => return Ok(()),
            Target::Pull(pull) => vec![pull.repo.to_string()],
            Target::Range(range) => {
                let remotes = UserClone::at(&range.dir, &self.env).remotes().await;
                let folder = range.dir.file_name().unwrap_or_default().to_string_lossy();
                let local = remotes.is_empty().then(|| format!("local/{folder}"));
                remotes.into_iter().map(|(_, name)| name).chain(local).collect()
            }
        };
        // Every name must be allowed, since a private fork of an allowed repository has that one as
        // a remote too.
        let Some(name) = names.iter().find(|name| !settings.config.ai.allows(name)) else {
            return Ok(());
        };
        Err(Error::new(
            ErrorKind::Config,
            format!("AI.Repos does not let the code of {name} go to a model"),
            "add it there to allow that",
        ))
    }
}
