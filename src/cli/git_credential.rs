//! `crs git-credential`, the credential helper of our own clones. They are partial, so `git log -p` or
//! `git blame` in a worktree has to fetch, and no file may hold the token for that.

use std::collections::HashMap;
use std::path::Path;
use std::process::ExitCode;

use super::print_and_succeed;
use crate::config::ConfigFile;
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::features::Registry;
use crate::github::discover_token;
use crate::pull::GithubHost;

/// Answers git's request on stdin. For any server but `server` it says nothing, and git asks its other
/// helpers.
pub async fn run(
    server: &str,
    action: &str,
    config: Option<&Path>,
    env: &Environment,
    registry: &Registry,
) -> Result<ExitCode> {
    let request = std::io::read_to_string(std::io::stdin()).map_err(Error::internal)?;
    let fields: HashMap<&str, &str> =
        request.lines().filter_map(|line| line.split_once('=')).collect();
    let asked = fields
        .get("protocol")
        .zip(fields.get("host"))
        .map(|(protocol, host)| format!("{protocol}://{host}"));
    if action != "get" || asked.as_deref() != Some(server) {
        return Ok(ExitCode::SUCCESS);
    }
    let hosts: Vec<GithubHost> = ConfigFile::locate(config, env, registry.offers())
        .load()
        .config
        .map(|config| config.hosts)
        .unwrap_or_default();
    let Some(host) = hosts.iter().find(|host| host.web() == server) else {
        return Ok(ExitCode::SUCCESS);
    };
    Ok(print_and_succeed(&format!(
        "username=x-access-token\npassword={}\n",
        discover_token(host, &hosts, env).await?
    )))
}
