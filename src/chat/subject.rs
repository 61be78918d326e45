//! Saying what a new chat is about, in a form that outlasts a push.

use std::fmt::Write;

use super::types::{ChatSubject, ChatSubjectKind};
use crate::deep_review::types::finding::Finding;
use crate::diff::{Anchor, Diff};
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{HeadCheck, Metadata, Pull};
use crate::text;

const MAX_TEXT_BYTES: usize = 40_000;

impl ChatSubject {
    pub fn pull() -> Self {
        Self { label: "the pull request".into(), ..Self::default() }
    }

    pub fn code(diff: &Diff, anchor: &Anchor) -> Self {
        let span = anchor.span();
        let start = span.and_then(|span| span.start);
        let lines = match (start, span) {
            (Some(start), Some(span)) => format!(":{}–{}", start.line, span.end.line),
            (None, Some(span)) => format!(":{}", span.end.line),
            (_, None) => String::new(),
        };
        Self {
            kind: ChatSubjectKind::Code,
            label: format!("{}{lines}", text::one_line(anchor.path())),
            path: Some(anchor.path().into()),
            line: span.map(|span| span.end.line),
            side: span.map(|span| span.end.side),
            start_line: start.map(|start| start.line),
            start_side: start.map(|start| start.side),
            text: text::first_bytes(&diff.code(anchor), MAX_TEXT_BYTES).into(),
            ..Self::default()
        }
    }

    pub fn thread(pull: &Pull, id: &str) -> Result<Self> {
        let thread = pull.discussion.thread(id).ok_or_else(|| {
            let cause = format!("The pull request has no thread \"{}\"", text::excerpt(id, 60));
            Error::new(ErrorKind::NotFound, cause, "refresh it, or ask about the line instead")
        })?;
        let mut said = format!("{}\n", text::first_bytes(&thread.diff_hunk, MAX_TEXT_BYTES / 4));
        for comment in thread.comments() {
            write!(said, "\n{} wrote:\n{}\n", comment.author, comment.body).ok();
        }
        Ok(Self {
            kind: ChatSubjectKind::Thread,
            label: format!(
                "the thread of {} on {}",
                thread.root.author,
                text::one_line(&thread.path)
            ),
            path: Some(thread.path.clone()),
            line: thread.line,
            side: thread.line.map(|_| thread.side),
            thread_id: Some(thread.id.clone()),
            comment_id: Some(thread.root.id.clone()),
            text: text::first_bytes(&said, MAX_TEXT_BYTES).into(),
            ..Self::default()
        })
    }

    /// `is_current` says whether the finding's lines are counted at the head that the chat begins at.
    pub fn finding(
        Finding { claim, fingerprint, role, votes, .. }: &Finding,
        is_current: bool,
    ) -> Self {
        let mut said = format!(
            "{} {}, filed by the model reviewer {role}: {}\n",
            claim.priority, claim.kind, claim.title
        );
        let fix = claim
            .fix
            .as_ref()
            .and_then(|fix| fix.replacement.as_ref().or(fix.diff.as_ref()).or(fix.prompt.as_ref()));
        let details = [
            ("Why", Some(&claim.body)),
            ("Failure path", Some(&claim.reasoning)),
            ("Code", Some(&claim.evidence)),
            ("Proposed fix", fix),
        ];
        for (name, detail) in details {
            if let Some(detail) = detail.filter(|detail| !detail.is_empty()) {
                writeln!(said, "{name}: {detail}").ok();
            }
        }
        for vote in votes {
            writeln!(said, "The vote of {} is {}: {}", vote.role, vote.vote, vote.reason).ok();
        }
        let line = if is_current { claim.end_line } else { None };
        let start_line = claim.line.filter(|first| line.is_some_and(|last| *first < last));
        Self {
            kind: ChatSubjectKind::Finding,
            label: format!("the finding “{}”", text::excerpt(&claim.title, 60)),
            path: claim.path.clone(),
            line,
            side: line.map(|_| claim.side),
            start_line,
            start_side: start_line.map(|_| claim.side),
            fingerprint: Some(fingerprint.clone()),
            text: said,
            ..Self::default()
        }
    }

    /// `excerpt` is the part of the check's log that tells what failed.
    pub fn check(check: &HeadCheck, excerpt: Result<String>) -> Self {
        let name = text::excerpt(&check.name, 200);
        let mut said = format!("The check {name} is {}.\n", check.state);
        if !check.summary.is_empty() {
            writeln!(
                said,
                "\nIts summary:\n{}",
                text::first_bytes(&check.summary, MAX_TEXT_BYTES / 8)
            )
            .ok();
        }
        let notes = check.annotations.iter().map(|note| {
            format!("\n{}:{}: {}", note.path, note.line, text::excerpt(&note.message, 500))
        });
        said += text::first_bytes(&notes.collect::<String>(), MAX_TEXT_BYTES / 8);
        said += &match excerpt {
            Ok(lines) => format!(
                "\n\nPart of its log:\n{}",
                &lines[lines.ceil_char_boundary(lines.len().saturating_sub(MAX_TEXT_BYTES / 2))..]
            ),
            Err(error) => format!("\n\nIts log is not available: {}.", error.cause),
        };
        Self {
            kind: ChatSubjectKind::Check,
            label: format!("the check {name}"),
            check: Some(check.name.clone()),
            text: said,
            ..Self::default()
        }
    }

    /// A check of which only the name is known, as when there is no network.
    pub fn unlisted_check(metadata: &Metadata, name: &str) -> Self {
        let is_failing = metadata.failing_checks.iter().any(|failing| failing == name);
        let state = if is_failing { "fails" } else { "is not among the failing ones" };
        let name_shown = text::excerpt(name, 200);
        Self {
            kind: ChatSubjectKind::Check,
            label: format!("the check {name_shown}"),
            check: Some(name.into()),
            text: format!("The check {name_shown} {state}. Its log is not available."),
            ..Self::default()
        }
    }
}
