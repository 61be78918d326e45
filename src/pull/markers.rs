//! Recognising a CI job's comment, and a comment that gives a command about findings.

use super::{Comment, footer};

/// How the comment that a CI job keeps up to date begins.
pub const CI_HEADING: &str = "## crs deep review";

pub const COMMAND_VERBS: [&str; 3] = ["/dismiss", "/undismiss", "/accept"];

/// Whether a text is a CI job's comment, whoever wrote it.
pub fn is_ci_comment(body: &str) -> bool {
    body.trim_start().starts_with(CI_HEADING)
}

/// Whether a comment has an effect on findings only if a maintainer wrote it.
pub fn needs_a_maintainer(comment: &Comment) -> bool {
    COMMAND_VERBS.iter().any(|verb| comment.body.contains(verb))
        || !footer::citations(&comment.body).is_empty()
}
