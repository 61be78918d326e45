//! The config file, read and checked into settings that are ready to use.

mod ai;
mod edit;
mod globs;
mod keys;
mod plugins;
mod provider;
mod raw;
mod read;
mod repository;
pub mod review;
mod sandbox;
mod watch;
mod workflows;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use ai::{AiSettings, CHAT, CliOverrides, FeatureOffer, FeatureSettings, Mode};
pub use globs::PathPatterns;
pub use plugins::PluginConfig;
pub use provider::{HostedApi, HostedModel, PROVIDER_NAMES, ProviderChoice};
use raw::RawConfig;
use read::ConfigReader;
pub use read::{ConfigProblems, decode};
pub use repository::{RepositoryRules, ReviewScope};
pub use sandbox::{RepoNames, SandboxCommands, SandboxPolicy};
pub use watch::ConfigWatcher;
pub use workflows::{SortOrder, Workflow, WorkflowSource};

use crate::env::Environment;
use crate::error::{Error, ErrorKind};
use crate::pull::GithubHost;

pub const DEFAULT_TEXT: &str = include_str!("default.toml");

const MAX_BYTES: u64 = 1024 * 1024;

/// The checked settings of a config file.
#[derive(Debug, Clone)]
pub struct Config {
    /// The GitHub servers. The first is `GithubURL`.
    pub hosts: Vec<GithubHost>,
    pub username: Option<String>,
    pub repo_location: Option<PathBuf>,
    pub sync_interval: Duration,
    /// The workflows, in the order of their sections.
    pub workflows: Vec<Workflow>,
    pub ai: AiSettings,
    pub plugins: Vec<PluginConfig>,
    pub raw: RawConfig,
}

/// Where the config is, and what is needed to check it.
#[derive(Clone)]
pub struct ConfigFile {
    pub path: PathBuf,
    env: Environment,
    offers: Vec<FeatureOffer>,
}

/// The outcome of reading the config file. There is a config exactly if `problems` has no errors.
pub struct LoadedConfig {
    pub config: Option<Config>,
    pub problems: ConfigProblems,
}

impl ConfigFile {
    pub fn locate(named: Option<&Path>, env: &Environment, offers: Vec<FeatureOffer>) -> Self {
        let folder = env.path("XDG_CONFIG_HOME").unwrap_or_else(|| env.user_home().join(".config"));
        let path = named.map(|path| env.resolve(path)).or_else(|| env.path("CRS_CONFIG"));
        Self {
            path: path.unwrap_or_else(|| folder.join("codereviewserver.toml")),
            env: env.clone(),
            offers,
        }
    }

    pub fn load(&self) -> LoadedConfig {
        match self.text() {
            Ok(text) => self.check(&text),
            Err(error) => LoadedConfig::refused(error),
        }
    }

    /// The text of the file. A file that does not exist reads as empty.
    pub fn text(&self) -> Result<String, String> {
        let name = self.path.display();
        let mut bytes = Vec::new();
        let read = std::fs::File::open(&self.path)
            .and_then(|f| f.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        match read {
            Err(why) if why.kind() != io::ErrorKind::NotFound => {
                Err(format!("{name}: cannot be read: {why}"))
            }
            Ok(size) if size as u64 > MAX_BYTES => Err(format!("{name}: is larger than 1 MiB")),
            _ => read::decode(&bytes).map_err(|why| format!("{name}:{why}")),
        }
    }

    pub fn check(&self, text: &str) -> LoadedConfig {
        let mut reader = ConfigReader::new(&self.path, text);
        let config = reader.read(&raw::CONFIG_KEYS).map(|raw| self.resolve(raw, &mut reader));
        let problems = reader.problems;
        let config = if problems.errors.is_empty() { config } else { None };
        LoadedConfig { config, problems }
    }

    /// Settings that do nothing, for a file that has never loaded. Knowing the server, we can
    /// still find what is stored.
    pub fn idle(&self, github_url: Option<String>) -> Config {
        let mut raw = RawConfig { workflows: Vec::new(), ..RawConfig::default() };
        raw.github_url = github_url.unwrap_or(raw.github_url);
        self.resolve(raw, &mut ConfigReader::new(&self.path, ""))
    }

    fn resolve(&self, mut raw: RawConfig, reader: &mut ConfigReader<'_>) -> Config {
        // In a GitHub Actions job, the server that started it is the one to ask.
        let job_server = self.env.get("GITHUB_EVENT_PATH").and(self.env.get("GITHUB_SERVER_URL"));
        if let Some(server) = job_server
            && raw.github_url == RawConfig::default().github_url
        {
            raw.github_url = server.into();
        }
        let others = raw.github_hosts.iter().map(|url| ("GithubHosts", url));
        let mut hosts: Vec<GithubHost> = Vec::new();
        for (key, url) in [("GithubURL", &raw.github_url)].into_iter().chain(others) {
            match GithubHost::parse(url, key == "GithubURL") {
                Ok(host) if hosts.iter().any(|known| known.name() == host.name()) => {}
                Ok(host) => hosts.push(host),
                Err(why) => reader.error(key, &why),
            }
        }
        Config {
            username: raw.github_username.clone(),
            repo_location: raw.repo_location.as_ref().map(|folder| self.env.resolve(folder)),
            sync_interval: Duration::from_secs(u64::from(raw.sleep_duration) * 60),
            workflows: workflows::resolve(&raw, &hosts, reader),
            ai: AiSettings::resolve(&raw, &self.offers, reader),
            plugins: plugins::resolve(&raw.plugins, reader),
            hosts,
            raw,
        }
    }
}

impl LoadedConfig {
    fn refused(error: String) -> Self {
        Self {
            config: None,
            problems: ConfigProblems { errors: vec![error], ..ConfigProblems::default() },
        }
    }
}

impl ConfigProblems {
    /// Why the file does not load, as one sentence.
    pub fn failure(&self) -> Option<Error> {
        let first = self.errors.first()?;
        Some(Error::new(
            ErrorKind::Config,
            first,
            "correct the file (`crs config check` lists every problem)",
        ))
    }

    /// The mistakes and warnings, which do not stop the file from loading.
    pub fn non_fatal(&self) -> Vec<String> {
        [&self.mistakes[..], &self.warnings].concat()
    }
}

/// Splits a command line as a shell would.
fn command_words(line: &str) -> Result<Vec<String>, String> {
    match shell_words::split(line) {
        Ok(words) if words.is_empty() => Err("names no program".into()),
        Ok(words) => Ok(words),
        Err(_) => Err("has a quote that is never closed".into()),
    }
}

/// Refuses the second of two entries that share a name.
fn refuse_repeats<'a>(
    table: &str,
    key: &str,
    names: impl Iterator<Item = &'a str>,
    reader: &mut ConfigReader<'_>,
) {
    let mut seen = std::collections::HashSet::new();
    for (index, name) in names.enumerate() {
        if !name.is_empty() && !seen.insert(name.to_lowercase()) {
            reader.error(
                &format!("{table}[{index}].{key}"),
                &format!("\"{name}\" is repeated: keep one entry"),
            );
        }
    }
}
