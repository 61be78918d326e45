//! One GitHub server: its token, its limits, and reading from it.

mod checks;
mod contents;
mod diff;
mod document;
mod download;
mod expiring_map;
mod graphql;
mod images;
mod limits;
mod merging;
mod names;
mod part;
mod past;
mod permission;
mod pull;
mod remote;
mod rest_writes;
mod search;
mod terms;
mod token;
mod transport;
mod wire;
mod write;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use download::Download;
use expiring_map::ExpiringMap;
pub use limits::RateBudget;
pub use merging::MergeReadiness;
pub use names::{NameKind, OfferedName};
use parking_lot::Mutex;
pub use past::PastComment;
pub use remote::Remote;
pub use search::{SEARCH_LIMIT, SearchMatches};
pub use terms::SearchTerms;
use transport::GithubTransport;
pub use write::{GithubWriteResult, Mutation, is_barred_from_approving, known_emoji};

use crate::env::Environment;
use crate::error::Result;
use crate::home::HomeFolder;
use crate::pull::GithubHost;

/// The token for `host` that the environment or `gh` has. `all` is every server in the config.
pub async fn discover_token(
    host: &GithubHost,
    all: &[GithubHost],
    env: &Environment,
) -> Result<String> {
    Ok(token::discover(host, &token::environment_for(host, all, env)).await?.secret)
}

/// How long a reduced page size is kept. Then the full size is tried again, since the overload may
/// have passed.
const PAGE_SIZES_KEPT: Duration = Duration::from_secs(3600);
const PERMISSIONS_KEPT: Duration = Duration::from_secs(600);

/// The client for one GitHub server.
pub struct Github {
    transport: GithubTransport,
    home: HomeFolder,
    /// Fields that this server or token does not have, which are not asked for twice.
    absent_fields: Mutex<BTreeSet<String>>,
    /// Whether the server has only the search with no operators, as Enterprise Server 3.17 and
    /// earlier do.
    lacks_advanced_search: AtomicBool,
    /// The page size that worked after a larger one failed, keyed by the query's subject.
    page_sizes: ExpiringMap<u32>,
    /// Whether a user may write to a repository, keyed by the REST path that was asked.
    permissions: ExpiringMap<Option<bool>>,
}

impl Github {
    /// Creates the client for `host`. `all` is every server in the config, including this one.
    pub fn new(host: GithubHost, all: &[GithubHost], home: &HomeFolder, env: &Environment) -> Self {
        let env = &token::environment_for(&host, all, env);
        Self {
            transport: GithubTransport::new(host, env),
            home: home.clone(),
            absent_fields: Mutex::default(),
            lacks_advanced_search: AtomicBool::new(false),
            page_sizes: ExpiringMap::kept_for(PAGE_SIZES_KEPT),
            permissions: ExpiringMap::kept_for(PERMISSIONS_KEPT),
        }
    }

    /// What is left of each rate limit, as the server last told us.
    pub fn budgets(&self) -> Vec<RateBudget> {
        self.transport.budgets()
    }

    /// The token's secret, for git to authenticate with.
    pub async fn token(&self) -> Result<String> {
        Ok(self.transport.token().await?.secret)
    }

    /// Keeps a token from the client, to use when no other is found.
    pub fn offer_token(&self, secret: String) {
        self.transport.offer_token(secret);
    }
}
