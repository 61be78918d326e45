//! A review as a report, a GitHub review, a CI comment, SARIF or a score. Nothing here sends anything.

pub mod ci_comment;
pub mod comment;
pub mod publication;
pub mod report;
pub mod sarif;
pub mod score;
pub mod sections;
