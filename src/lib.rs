//! Code review in Emacs and the browser, with AI that can be trusted.
//!
//! The public items are what it takes to write a [`Feature`] and to build a `crs` that offers it.
//! Their serialized forms belong to the database and are not promised. `serde_json` 1 and `jiff` 1
//! are public dependencies.

mod agent;
mod app;
mod blocking;
mod chat;
mod cli;
mod code_graph;
mod config;
mod deep_review;
mod demo;
mod desktop;
mod diff;
mod env;
mod error;
mod features;
#[cfg(test)]
mod fuzz;
mod git;
mod github;
mod home;
mod http;
mod image_diff;
mod keyed_semaphore;
mod model;
mod openapi_diff;
mod plugins;
mod process;
mod protocol;
mod pull;
mod rich_text;
mod runs;
mod sandbox;
mod server;
mod services;
mod store;
mod text;
mod verify;
mod web;

pub use async_trait::async_trait;
pub use cli::main;
pub use config::Mode;
pub use diff::{Content, Diff, FileDiff, FileStatus, Hunk, Line, Side};
pub use features::{Annotation, Body, Feature, Given, Place, Registry, Report, Severity};
pub use model::{Answer, Failure, Model, Prompt, Stage, Tool};
pub use pull::{
    Author, Ci, Comment, Commit, Discussion, Listing, Metadata, Pull, Reaction, Review,
    ReviewState, State, Thread,
};
pub use text::markdown;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
