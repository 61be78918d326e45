//! Where pull requests come from and writes go: a GitHub server with its token and limits, or the
//! demo's samples.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use super::base::ServiceBase;
use super::config::LiveConfig;
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::github::{Github, RateBudget, Remote};
use crate::home::HomeFolder;
use crate::pull::GithubHost;
use crate::text;

/// The connection to each GitHub server, made when it is first needed.
pub struct Remotes {
    env: Environment,
    home: HomeFolder,
    config: Arc<LiveConfig>,
    stand_in: Option<GithubStandIn>,
    connected: Mutex<HashMap<GithubHost, Arc<dyn Remote>>>,
}

/// Something that takes GitHub's place, and the line that tells the user so.
pub struct GithubStandIn {
    pub remote: Arc<dyn Remote>,
    pub notice: String,
}

/// What is left of GitHub's rate limits.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RateLimits {
    /// Each limit, as GitHub last reported it to this process.
    budgets: Vec<RateBudget>,
    /// A sentence to show if less than a tenth of a limit is left, or null.
    pub warning: Option<String>,
}

/// A GitHub server that the config names.
#[derive(Debug, Serialize, JsonSchema)]
pub struct HostView {
    /// The server's name, to give `SetToken` as `Host`.
    name: String,
    /// The host name of its API, such as `api.github.com`.
    api: String,
    /// Whether a token for it was found. That does not say that the server accepts the token.
    has_token: bool,
}

impl Remotes {
    pub fn new(base: &ServiceBase, stand_in: Option<GithubStandIn>) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            home: base.home.clone(),
            config: Arc::clone(&base.config),
            stand_in,
            connected: Mutex::default(),
        })
    }

    /// The connection to `host`. Fails while no config has loaded, since we cannot know then which
    /// server a token is for.
    pub fn for_host(&self, host: &GithubHost) -> Result<Arc<dyn Remote>> {
        self.config.ensure_loaded()?;
        if let Some(stand_in) = &self.stand_in {
            return Ok(Arc::clone(&stand_in.remote));
        }
        let connect = || {
            Arc::new(Github::new(
                host.clone(),
                &self.config.current().config.hosts,
                &self.home,
                &self.env,
            )) as _
        };
        Ok(Arc::clone(self.connected.lock().entry(host.clone()).or_insert_with(connect)))
    }

    pub fn rate_limits(&self) -> RateLimits {
        let budgets: Vec<RateBudget> =
            self.connected.lock().values().flat_map(|remote| remote.budgets()).collect();
        let warning = budgets
            .iter()
            .filter(|budget| budget.remaining * 10 < budget.limit)
            .min_by_key(|budget| budget.remaining)
            .map(|low| {
                let left = low.remaining;
                let wait = text::age(Timestamp::now(), low.resets_at);
                format!("The rate limit on {} is low: {left} left for the next {wait}.", low.host)
            });
        RateLimits { budgets, warning }
    }

    /// Whether enough of each limit is left to spend some on what nobody asked for.
    pub fn can_spare_requests(&self, host: &GithubHost) -> bool {
        self.for_host(host).is_ok_and(|remote| {
            remote.budgets().iter().all(|budget| budget.remaining * 2 > budget.limit)
        })
    }

    pub async fn hosts(&self) -> Result<Vec<HostView>> {
        let mut hosts = Vec::new();
        if self.config.ensure_loaded().is_err() {
            return Ok(hosts);
        }
        for host in &self.config.current().config.hosts {
            let api =
                if host.is_cloud() { format!("api.{}", host.name()) } else { host.name().into() };
            hosts.push(HostView {
                name: host.name().into(),
                api,
                has_token: self.for_host(host)?.token().await.is_ok(),
            });
        }
        Ok(hosts)
    }

    pub fn offer_token(&self, name: &str, token: String) -> Result<()> {
        let host = self.configured_host(Some(name))?;
        self.for_host(&host)?.offer_token(token);
        Ok(())
    }

    /// The config's server that has this name or, with no name, the default one.
    pub fn configured_host(&self, name: Option<&str>) -> Result<GithubHost> {
        let settings = self.config.current();
        let mut hosts = settings.config.hosts.iter();
        let host = hosts.find(|host| name.is_none_or(|name| host.name() == name));
        host.cloned().ok_or_else(|| {
            Error::usage("That server is not in the config", "give a name from ListHosts")
        })
    }

    /// The line that tells the user that something stands in for GitHub.
    pub fn notice(&self) -> Option<String> {
        self.stand_in.as_ref().map(|stand_in| stand_in.notice.clone())
    }
}
