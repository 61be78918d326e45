//! One GitHub server: its token, its limits, and reading from it.

mod contents;
mod diff;
mod document;
mod graphql;
mod pull;
mod search;
mod token;
mod transport;
mod wire;

use std::collections::BTreeSet;
use std::sync::Mutex;

pub use search::{Found, SEARCH_LIMIT};

use crate::env::Environment;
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
    pub fn new(host: Host, home: &Home, env: &Environment) -> Self {
        Self {
            transport: Transport::new(host, env),
            home: home.clone(),
            absent_fields: Mutex::default(),
        }
    }

    /// Whether enough of the hourly budget is left to spend some on what nobody asked for.
    pub fn can_spare_requests(&self) -> bool {
        self.transport.can_spare_requests()
    }
}
