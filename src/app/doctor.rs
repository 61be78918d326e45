//! Checking that all that crs depends on is in place, with the fix for what is not.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use tokio::time::Instant;

use super::App;
use crate::config::{FeatureSettings, HostedApi, PluginConfig, ProviderChoice};
use crate::model::providers::{self, command};
use crate::model::{Model, Prompt};
use crate::pull::GithubHost;
use crate::sandbox::Sandbox;
use crate::{process, text};

const OLDEST_GIT: (u32, u32) = (2, 32);
const OLDEST_EMACS: (u32, u32) = (28, 1);
const PROBE_DEADLINE: Duration = Duration::from_secs(60);
pub const PROBE_PROMPT: &str = "This is a test of the connection. Answer with one word.";
const VERSION_DEADLINE: Duration = Duration::from_secs(20);

#[derive(Debug, Serialize)]
pub struct HealthCheck {
    pub subject: String,
    pub health: HealthStatus,
    /// What was found and, for a problem, its fix.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HealthStatus {
    Okay,
    Off,
    Warning,
    Problem,
}

impl HealthCheck {
    fn new(subject: &str, health: HealthStatus, message: impl Into<String>) -> Self {
        Self { subject: subject.into(), health, message: message.into() }
    }
}

impl App {
    /// Checks the config file, and says what each feature resolves to. Uses no network.
    pub fn check_config(&self) -> Vec<HealthCheck> {
        let settings = self.config.current();
        let path = &self.config.file.path;
        let problems = &settings.problems;
        let by_health = [
            (HealthStatus::Problem, &problems.errors),
            (HealthStatus::Problem, &problems.mistakes),
            (HealthStatus::Warning, &problems.warnings),
        ];
        let mut checks: Vec<HealthCheck> = by_health
            .into_iter()
            .flat_map(|(health, all)| {
                all.iter().map(move |text| HealthCheck::new("config", health, text))
            })
            .collect();
        if settings.load_error.is_some() {
            return checks;
        }
        if checks.is_empty() {
            let absent = if path.exists() { "" } else { " does not exist, so the defaults apply" };
            checks.push(HealthCheck::new(
                "config",
                HealthStatus::Okay,
                format!("{}{absent}", path.display()),
            ));
        }
        for feature in settings.config.ai.features() {
            checks.push(check_feature(feature));
            if feature.enabled
                && let Some(key) = feature.ignored_model_key()
            {
                let message = format!(
                    "{key} is ignored, since the provider is gemini; set GeminiModel to choose its model."
                );
                checks.push(HealthCheck::new(feature.id, HealthStatus::Warning, message));
            }
        }
        checks
    }

    pub async fn doctor(&self) -> Vec<HealthCheck> {
        let mut checks = self.check_config();
        let settings = self.config.current();
        for feature in settings.config.ai.features().iter().filter(|feature| feature.enabled) {
            checks.extend(
                feature.providers().filter_map(|choice| self.check_provider(feature.id, choice)),
            );
        }
        for plugin in &settings.config.plugins {
            checks.push(self.check_plugin(plugin));
        }
        if let Some(folder) =
            settings.config.repo_location.as_ref().filter(|folder| !folder.is_dir())
        {
            let message =
                format!("{} is not a folder; point RepoLocation at your clones.", folder.display());
            checks.push(HealthCheck::new("clones", HealthStatus::Warning, message));
        }
        if settings.load_error.is_none() {
            for host in &settings.config.hosts {
                checks.push(self.check_token(host).await);
            }
        }
        checks.push(self.check_program("git", OLDEST_GIT, HealthStatus::Problem).await);
        // A missing Emacs is only a warning, since the command line works without it.
        checks.push(self.check_program("emacs", OLDEST_EMACS, HealthStatus::Warning).await);
        checks.push(self.check_sandbox().await);
        checks
    }

    /// Makes one tiny call, with none of the user's code, to each model that an enabled feature uses.
    pub async fn probe_models(&self) -> Vec<HealthCheck> {
        let settings = self.config.current();
        let mut distinct: Vec<FeatureSettings> = Vec::new();
        for feature in settings.config.ai.features().iter().filter(|feature| feature.enabled) {
            for choice in feature.providers().flatten() {
                if distinct.iter().all(|known| known.provider.as_ref() != Ok(choice)) {
                    distinct.push(feature.with_provider(choice));
                }
            }
        }
        if distinct.is_empty() {
            return vec![HealthCheck::new(
                "probe",
                HealthStatus::Off,
                "No enabled feature has a model to call.",
            )];
        }
        join_all(distinct.iter().map(|settings| self.probe(settings))).await
    }

    async fn probe(&self, settings: &FeatureSettings) -> HealthCheck {
        let began = Instant::now();
        // A deadline that has passed allows no retry, so a refusal shows at once.
        let model = Model::new(settings, &self.env, began, Arc::new(drop));
        let name = model.name().unwrap_or_else(|_| format!("The model of {}", settings.id));
        let answer =
            tokio::time::timeout(PROBE_DEADLINE, model.ask(Prompt::new(PROBE_PROMPT))).await;
        let (health, message) = match answer {
            Ok(Ok(_)) => (
                HealthStatus::Okay,
                format!("{name} answered in {:.1} s", began.elapsed().as_secs_f64()),
            ),
            Ok(Err(failure)) => (HealthStatus::Problem, format!("{name}: {}", failure.message)),
            Err(_) => (
                HealthStatus::Problem,
                format!("{name} did not answer in a minute; check that it works alone."),
            ),
        };
        HealthCheck::new("probe", health, message)
    }

    fn check_plugin(&self, plugin: &PluginConfig) -> HealthCheck {
        let program = plugin.words.first().map_or("", String::as_str);
        let Some(path) = self.env.find_program(program) else {
            let message = format!(
                "\"{program}\" was not found; install it, or give its full path in Command."
            );
            return HealthCheck::new(plugin.name(), HealthStatus::Problem, message);
        };
        HealthCheck::new(plugin.name(), HealthStatus::Okay, format!("plugin, {}", path.display()))
    }

    async fn check_sandbox(&self) -> HealthCheck {
        match Sandbox::probe(&self.env).await {
            Ok(_) => HealthCheck::new("sandbox", HealthStatus::Okay, "bubblewrap starts"),
            Err(why) => HealthCheck::new(
                "sandbox",
                HealthStatus::Warning,
                format!("Fixes cannot be tried: {why}."),
            ),
        }
    }

    fn check_provider(
        &self,
        feature: &'static str,
        provider: &Result<ProviderChoice, String>,
    ) -> Option<HealthCheck> {
        // A mistake in the file has been named already.
        let choice = provider.as_ref().ok()?;
        if let Err(failure) = providers::check(provider, &self.env) {
            return Some(HealthCheck::new(feature, HealthStatus::Problem, failure.message));
        }
        let ProviderChoice::Command { words } = choice else { return None };
        let (cli, fix) = command::tools_left_on(words)?;
        let message = format!(
            "{cli} runs with its tools on, so a pull request's text could use them; {fix}."
        );
        Some(HealthCheck::new(feature, HealthStatus::Warning, message))
    }

    async fn check_token(&self, host: &GithubHost) -> HealthCheck {
        match async { self.remotes.for_host(host)?.viewer().await }.await {
            Ok((login, source)) => HealthCheck::new(
                "token",
                HealthStatus::Okay,
                format!("{login} on {}, from {source}", host.name()),
            ),
            Err(error) => HealthCheck::new("token", HealthStatus::Problem, error.to_string()),
        }
    }

    async fn check_program(
        &self,
        name: &str,
        oldest: (u32, u32),
        if_unfit: HealthStatus,
    ) -> HealthCheck {
        let mut command = process::command(name, &self.env);
        command.arg("--version");
        let output =
            tokio::time::timeout(VERSION_DEADLINE, process::run(command, b"", 64 * 1024)).await;
        let printed = output
            .ok()
            .and_then(Result::ok)
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
        let first_line = text::excerpt(
            printed.as_deref().and_then(|printed| printed.lines().next()).unwrap_or_default(),
            80,
        );
        let fix = format!("install {name} {}.{} or later and put it on PATH.", oldest.0, oldest.1);
        match version_in(&first_line) {
            Some(version) if version >= oldest => {
                HealthCheck::new(name, HealthStatus::Okay, first_line)
            }
            Some(_) => HealthCheck::new(name, if_unfit, format!("{first_line} is too old; {fix}")),
            None => HealthCheck::new(name, if_unfit, format!("{name} was not found; {fix}")),
        }
    }
}

/// The check that says whether a feature is on, and which mode and model it uses.
fn check_feature(feature: &FeatureSettings) -> HealthCheck {
    let model = match &feature.provider {
        Ok(ProviderChoice::Hosted(model)) if model.api == HostedApi::OpenAi => {
            format!(" ({} at {})", model.name, model.url.origin().ascii_serialization())
        }
        Ok(ProviderChoice::Hosted(model)) => format!(" ({})", model.name),
        Ok(ProviderChoice::Command { words }) => {
            format!(" ({})", words.first().map_or("", String::as_str))
        }
        Err(_) => String::new(),
    };
    let (health, state) = match (feature.enabled, feature.automatic, feature.provider.is_ok()) {
        (false, ..) => (HealthStatus::Off, "off"),
        (true, _, false) => (HealthStatus::Problem, "enabled, but it has no model"),
        (true, true, true) => (HealthStatus::Okay, "enabled, automatic"),
        (true, false, true) => (HealthStatus::Okay, "enabled"),
    };
    HealthCheck::new(
        feature.id,
        health,
        format!("{state}: {} on {}{model}", feature.mode.name(), feature.provider_name),
    )
}

fn version_in(line: &str) -> Option<(u32, u32)> {
    line.split(' ').find_map(|word| {
        let mut numbers = word.split('.').map(str::parse);
        numbers.next()?.ok().zip(numbers.next()?.ok())
    })
}
