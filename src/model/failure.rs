//! Why a run or a model call gave no answer.

use std::fmt;

/// Why a run, or its model call, did not give an answer.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Failure {
    pub stage: Stage,
    /// The cause and the fix.
    pub message: String,
    /// What the model said, for the call log.
    pub(crate) raw: Option<String>,
    /// Whether the model or its provider declined to answer, so that asking again proves nothing.
    pub(crate) is_refusal: bool,
}

/// How far a failed run got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    Input,
    Feature,
    ClientInit,
    Request,
    HttpStatus,
    Decode,
    EmptyResponse,
    Parse,
    ExitStatus,
    Timeout,
    Cancelled,
}

impl Failure {
    pub fn new(stage: Stage, message: impl Into<String>) -> Self {
        Self { stage, message: message.into(), raw: None, is_refusal: false }
    }

    pub(crate) fn with_raw(self, raw: &str) -> Self {
        Self { raw: Some(raw.to_owned()), ..self }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Input => "input",
            Self::Feature => "feature",
            Self::ClientInit => "client-init",
            Self::Request => "request",
            Self::HttpStatus => "http-status",
            Self::Decode => "decode",
            Self::EmptyResponse => "empty-response",
            Self::Parse => "parse",
            Self::ExitStatus => "exit-status",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
        })
    }
}
