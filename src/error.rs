//! The one error that users see: a kind, a cause and what to do next.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of failure an error is. A client decides by this, and not by the message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// The request or the command line is wrong.
    Usage,
    /// The config is wrong, or lacks something.
    Config,
    /// A token or key is missing, or is not accepted.
    Auth,
    /// What was named does not exist, or cannot be seen.
    NotFound,
    /// A server could not be reached.
    Network,
    /// A rate limit is used up.
    RateLimit,
    /// GitHub failed, or gave an answer that cannot be used.
    Github,
    /// GitHub will not take a write, however often it is tried.
    Refused,
    /// A git command failed.
    Git,
    /// The database or a file cannot be read or written.
    Storage,
    /// What the request refers to is no longer kept or has changed. Read it again.
    Expired,
    /// A fault of crs itself.
    Internal,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    pub hint: String,
}

impl Error {
    /// Shown as one sentence, `cause; hint.`, so neither part ends with a full stop.
    pub fn new(kind: ErrorKind, cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), hint: hint.into() }
    }

    /// The error that a stored sentence was printed from. The outbox keeps only the sentence, since
    /// another process may be the one to report it.
    pub fn from_sentence(kind: ErrorKind, sentence: &str) -> Self {
        match sentence.trim_end_matches('.').rsplit_once("; ") {
            Some((cause, hint)) => Self::new(kind, cause, hint),
            None => Self::new(kind, sentence, "try again"),
        }
    }

    pub fn usage(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, cause, hint)
    }

    pub fn file(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(
            ErrorKind::Storage,
            format!("Cannot use {} ({cause})", path.display()),
            "check its permissions and the free disk space",
        )
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(
            ErrorKind::Internal,
            format!("crs met a fault of its own ({cause})"),
            "please report it, with crs.log from the home folder",
        )
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}.", self.cause, self.hint)
    }
}

impl std::error::Error for Error {}

/// The innermost cause, which says "connection refused" where the outer ones say "request failed".
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// The `data` of an error in the protocol.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ErrorData {
    /// The part of the world that the failure comes from.
    pub kind: ErrorKind,
    /// The fix alone. An error about the message itself has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}
