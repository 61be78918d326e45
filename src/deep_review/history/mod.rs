//! What has happened since a review ran: commands, replies, and what a repository has taught.

pub mod current;
pub mod current_axes;
pub mod feedback;
pub mod replies;
mod same_cause;
pub mod shown;
pub mod stacked;
