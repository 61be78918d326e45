//! Every method that a client can call. Nothing here knows how a message travels.
//!
//! A method is a type for its params, named as the method is, and a handler in the `add_to` of the
//! same file. Its schema, its entry in the manual and the check of its params' spelling all come from
//! those two, so their doc comments are written for the authors of clients.

mod methods;
mod params;
mod schema;
mod spelling;
mod table;

pub use params::IdParam;
pub use schema::schema;
pub use table::{MethodCall, MethodTable};

/// Goes up only when a client of the last one would break.
const PROTOCOL_VERSION: u32 = 1;

pub use methods::all_methods;
