//! The use cases, as services that each own their state and name the others that they use.
//!
//! A service uses only those that `App::build` builds before it. Where a lower one has to reach a
//! higher one, it declares a small trait and knows nothing of what implements it.

pub mod ai;
pub mod applied_results;
pub mod automatic_work;
pub mod background;
pub mod base;
pub mod catalog;
pub mod checkouts;
pub mod checks;
pub mod client;
pub mod config;
pub mod drafts;
pub mod events;
pub mod finder;
pub mod half_typed;
pub mod images;
pub mod list;
pub mod locks;
pub mod names;
pub mod navigation;
pub mod opening;
pub mod outbox;
pub mod plugin_output;
pub mod plugins;
pub mod pulls;
pub mod remotes;
pub mod repositories;
pub mod rounds;
pub mod sync;
pub mod tidying;
pub mod views;
pub mod watches;
pub mod workspace;
pub mod worktrees;
