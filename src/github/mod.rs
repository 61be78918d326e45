//! One GitHub server: its token, its limits, and reading from it.

mod contents;
mod diff;
mod document;
mod graphql;
mod limits;
mod past;
mod pull;
mod search;
mod token;
mod transport;
mod wire;
mod write;

use std::collections::BTreeSet;
use std::sync::Mutex;

pub use limits::Budget;
pub use past::PastComment;
pub use search::{Found, SEARCH_LIMIT};
pub use write::{Mutation, Written, known_emoji};

use crate::env::Environment;
use crate::error::Result;
use crate::home::Home;
use crate::pull::Host;
use transport::Transport;

pub struct Github {
    transport: Transport,
    home: Home,
    /// Fields that this server or token does not have, which are not asked for twice.
    absent_fields: Mutex<BTreeSet<String>>,
}

impl Github {
    /// `all` are the servers in the config, this one among them.
    pub fn new(host: Host, all: &[Host], home: &Home, env: &Environment) -> Self {
        let env = &token::environment_for(&host, all, env);
        Self {
            transport: Transport::new(host, env),
            home: home.clone(),
            absent_fields: Mutex::default(),
        }
    }

    /// What is left of each rate limit, as the server last told us.
    pub fn budgets(&self) -> Vec<Budget> {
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
