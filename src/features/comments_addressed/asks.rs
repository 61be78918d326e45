//! "My asks": what I need to see of a thread that I opened, to decide whether it is settled.

use schemars::JsonSchema;
use serde::Serialize;

use crate::diff::{Diff, Line};
use crate::pull::Thread;
use crate::text;

const CODE_LINES: usize = 4;
const MAX_LINE_CHARS: usize = 200;
const REPLY_CHARS: usize = 300;

/// The code and the last reply of a thread that I opened.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MyThread {
    /// The lines that I commented on, with their markers.
    pub code_then: String,
    /// The commented lines as they are today or, if they have changed, those near where they were.
    pub code_now: String,
    /// The author and an excerpt of the last reply by someone else, or null if there is none.
    pub reply: Option<(String, String)>,
    /// Whether someone else resolved the thread, with no reply and no change to its lines.
    pub resolved_silently: bool,
}

impl MyThread {
    pub fn new(thread: &Thread, diff: &Diff) -> Self {
        let reply = thread.replies.iter().rfind(|reply| !reply.mine);
        let by_another =
            thread.resolved_by.as_ref().is_some_and(|who| !thread.root.author.has_login(who));
        let then: Vec<&str> = thread
            .diff_hunk
            .lines()
            .filter(|line| !line.starts_with("@@") && thread.original_line.is_some())
            .collect();
        let as_context = |code: &str| {
            let rows: Vec<String> = code.lines().map(|line| format!(" {line}")).collect();
            last_lines(&rows.iter().map(String::as_str).collect::<Vec<_>>(), 2 * CODE_LINES)
        };
        let (code_then, code_now) = match &thread.local {
            Some(facts) if !facts.changes_around.is_empty() => {
                (as_context(&facts.code_then), facts.changes_around.trim_end().into())
            }
            Some(facts) => (as_context(&facts.code_then), as_context(&facts.code_now)),
            None => (last_lines(&then, CODE_LINES), code_now(thread, diff).unwrap_or_default()),
        };
        Self {
            code_then,
            code_now,
            reply: reply.map(|reply| {
                (reply.author.to_string(), text::markdown::excerpt(&reply.body, REPLY_CHARS))
            }),
            // Of a thread on a whole file, GitHub does not say whether that has changed.
            resolved_silently: thread.resolved == Some(true)
                && by_another
                && reply.is_none()
                && thread.line.is_some(),
        }
    }
}

fn code_now(thread: &Thread, diff: &Diff) -> Option<String> {
    let wanted = thread.line.or(thread.original_line)?;
    let hunks =
        diff.files.iter().filter(|file| file.is_at(&thread.path)).flat_map(|file| file.hunks());
    let distance = |line: &Line<'_>| {
        line.number(thread.side).map_or(u32::MAX, |number| number.abs_diff(wanted))
    };
    let lines: Vec<Line<'_>> =
        hunks.min_by_key(|hunk| hunk.lines().map(|line| distance(&line)).min())?.lines().collect();
    let (at, _) = lines.iter().enumerate().min_by_key(|(_, line)| distance(line))?;
    // What took the place of changed lines is likely to reach below them.
    let below = if thread.line.is_some() { 0 } else { CODE_LINES };
    let shown: Vec<&str> =
        lines.iter().take(at + 1 + below).map(|line| line.raw.trim_end_matches('\n')).collect();
    Some(last_lines(&shown, CODE_LINES + below))
}

fn last_lines(lines: &[&str], count: usize) -> String {
    let last = lines[lines.len().saturating_sub(count)..].iter();
    last.map(|line| text::first_chars(line, MAX_LINE_CHARS).trim_end_matches('\r'))
        .collect::<Vec<_>>()
        .join("\n")
}
