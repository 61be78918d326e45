//! Serving clients: JSON-RPC messages in, calls of the protocol's methods, and notifications out.
//!
//! A transport only moves frames. [`connection::Connection`] does the rest, for any number of clients.

mod backlog;
mod connection;
mod dialect;
mod framing;
mod stdio;
#[cfg(test)]
mod tests;

pub use connection::Connection;
pub use dialect::{OutboundMessage, RequestGuard};
pub use stdio::serve_stdio;
