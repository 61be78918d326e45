//! The one error that users see: a kind, a cause and what to do next.

use std::fmt;
use std::path::Path;

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    Usage,
    Config,
    Auth,
    NotFound,
    Network,
    RateLimit,
    Github,
    /// GitHub will not take a write, however often it is tried.
    Refused,
    Git,
    Storage,
    Expired,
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
