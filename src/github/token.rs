//! Finding the token for a server. A token goes only to the server that it belongs to.

use std::time::Duration;

use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::process;
use crate::pull::GithubHost;

const GH_DEADLINE: Duration = Duration::from_secs(20);

/// A token and its source. It has no `Debug`, so that it cannot end up in a log.
#[derive(Clone)]
pub struct GithubToken {
    pub secret: String,
    /// Where the token came from, for messages.
    pub source: &'static str,
}

pub async fn discover(host: &GithubHost, env: &Environment) -> Result<GithubToken> {
    let names = variables(host, env);
    let found = names
        .iter()
        .find_map(|name| Some(GithubToken { secret: env.get(name)?.into(), source: name }));
    match found {
        Some(token) => Ok(token),
        None => ask_gh(host, env).await.ok_or_else(|| {
            let hint = format!("run `{}`, or set {}", login_command(host), names[0]);
            Error::new(
                ErrorKind::Auth,
                format!("There is no GitHub token for {}", host.name()),
                hint,
            )
        }),
    }
}

/// The environment as `host` may see it. `gh` has one variable for every Enterprise Server, but
/// its token is one server's: that of `GH_HOST`, or else the first that has no other token.
pub fn environment_for(host: &GithubHost, all: &[GithubHost], env: &Environment) -> Environment {
    let servers = || all.iter().filter(|server| !server.is_cloud());
    let owner = match env
        .get("GH_HOST")
        .filter(|name| *name != "github.com" && !name.ends_with(".ghe.com"))
    {
        Some(named) => servers().find(|server| server.name().eq_ignore_ascii_case(named)),
        None => {
            servers().find(|server| !server.is_default || env.get("CRS_GITHUB_TOKEN").is_none())
        }
    };
    if owner == Some(host) {
        env.clone()
    } else {
        env.clone().with("GH_ENTERPRISE_TOKEN", "").with("GITHUB_ENTERPRISE_TOKEN", "")
    }
}

pub fn login_command(host: &GithubHost) -> String {
    match host.name() {
        "github.com" => "gh auth login".into(),
        name => format!("gh auth login --hostname {name}"),
    }
}

/// The variables that may hold the token for `host`, in order. As in `gh`, `GH_TOKEN` and
/// `GITHUB_TOKEN` are for GitHub's own servers.
fn variables(host: &GithubHost, env: &Environment) -> Vec<&'static str> {
    let crs_variable = host.is_default.then_some("CRS_GITHUB_TOKEN");
    // An Actions job on an Enterprise Server says whose `GITHUB_TOKEN` it has.
    let issued_by_host =
        env.get("GITHUB_SERVER_URL").is_some_and(|url| url.trim_end_matches('/') == host.web());
    let gh_variables = match (host.is_cloud(), issued_by_host) {
        (true, _) => &["GH_TOKEN", "GITHUB_TOKEN"][..],
        (false, true) => &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_TOKEN"],
        (false, false) => &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
    };
    crs_variable.into_iter().chain(gh_variables.iter().copied()).collect()
}

async fn ask_gh(host: &GithubHost, env: &Environment) -> Option<GithubToken> {
    // An Emacs started from a desktop often has a shorter PATH than the shell.
    let gh = ["gh", "/opt/homebrew/bin/gh", "/usr/local/bin/gh"]
        .iter()
        .find_map(|gh| env.find_program(gh))?;
    let mut command = process::command(gh, env);
    command.args(["auth", "token", "--hostname", host.name()]);
    let output = tokio::time::timeout(GH_DEADLINE, process::run(command, b"", 64 * 1024))
        .await
        .ok()?
        .ok()?;
    let secret = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    (output.status.success() && !secret.is_empty())
        .then_some(GithubToken { secret, source: "`gh auth token`" })
}
