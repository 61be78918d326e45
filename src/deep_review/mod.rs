//! The deep review: what is wrong with this pull request?
//!
//! Its modules depend on each other in this order, from the top: `service`, `pipeline`, `output`,
//! `history`, `code`, `types`.

pub mod code;
pub mod history;
pub mod output;
pub mod pipeline;
pub mod service;
pub mod types;
