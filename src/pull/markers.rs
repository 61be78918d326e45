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
    bears_on_findings(&comment.body)
}

/// Whether all that a comment says about findings is to take dismissals back.
pub fn only_reopens(body: &str) -> bool {
    let mut orders = body.lines().filter(|line| bears_on_findings(line));
    orders.all(|line| line.trim_start().starts_with("/undismiss"))
}

fn bears_on_findings(text: &str) -> bool {
    COMMAND_VERBS.iter().any(|verb| text.contains(verb)) || !footer::citations(text).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_that_could_clear_a_finding_does_more_than_reopen() {
        assert!(only_reopens("It is real.\n/undismiss 0123456789abcdef"));
        assert!(!only_reopens("/undismiss 0123456789abcdef\n/dismiss fedcba9876543210 No."));
        assert!(!only_reopens("/undismiss 0123456789abcdef\nid:fedcba9876543210 is fine."));
    }
}
