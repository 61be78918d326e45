//! Reading code for a review: listing it for a model, and finding the lines that a finding quotes.

pub mod anchor;
pub mod blocks;
pub mod follow;
pub mod listing;
pub mod neighbors;
pub mod same_code;
pub mod source;
