//! One GitHub server: its token, its limits, and reading from it.

mod contents;
mod diff;
mod document;
mod graphql;
mod limits;
mod part;
mod past;
mod permission;
mod pull;
mod recent;
mod search;
mod terms;
mod token;
mod transport;
mod wire;
mod write;

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use limits::RateBudget;
pub use past::PastComment;
pub use search::{SEARCH_LIMIT, SearchMatches};
pub use terms::SearchTerms;
pub use write::{Mutation, MutationResult, is_barred_from_approving, known_emoji};

use crate::env::Environment;
use crate::error::Result;
use crate::home::HomeFolder;
use crate::pull::GithubHost;
use recent::ExpiringMap;
use transport::GithubTransport;

/// After this long a page of the full size is tried again, since the overload may have passed.
const PAGE_SIZES_KEPT: Duration = Duration::from_secs(3600);
const PERMISSIONS_KEPT: Duration = Duration::from_secs(600);

pub struct Github {
    transport: GithubTransport,
    home: HomeFolder,
    /// Fields that this server or token does not have, which are not asked for twice.
    absent_fields: Mutex<BTreeSet<String>>,
    /// Enterprise Server 3.17 and earlier have only the search with no operators.
    lacks_advanced_search: AtomicBool,
    /// The size of page that worked after a larger one failed, by what the query asks for.
    page_sizes: ExpiringMap<u32>,
    /// Whether a user may write to a repository, by the address that says so.
    permissions: ExpiringMap<Option<bool>>,
}

impl Github {
    /// `all` are the servers in the config, this one among them.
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

    /// For git.
    pub async fn token(&self) -> Result<String> {
        Ok(self.transport.token().await?.secret)
    }

    /// A token from the client, for when no other is found.
    pub fn offer_token(&self, secret: String) {
        self.transport.offer_token(secret);
    }
}
