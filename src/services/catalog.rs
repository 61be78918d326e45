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

#[derive(Debug, Serialize, JsonSchema)]
pub struct FeatureView {
    id: &'static str,
    name: &'static str,
    description: &'static str,
    enabled: bool,
    automatic: bool,
    mode: Mode,
    modes: &'static [Mode],
    provider: String,
    applied: bool,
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
        let (id, file) = (settings.id, self.config.file.path.display());
        let hint = || format!("add [[AIFeatures]] with ID = \"{id}\" and Enabled = true to {file}");
        if settings.enabled {
            Ok(())
        } else {
            Err(Error::new(ErrorKind::Config, format!("{id} is not enabled"), hint()))
        }
    }

    /// Whether `AI.Repos` lets this code go to a model. A local range goes by its remotes.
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
        // A private fork of an allowed repository has that one as a remote too.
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
