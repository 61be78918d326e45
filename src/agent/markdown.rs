//! What an agent is told, as markdown for a model to read.

use super::types::{
    AgentThread, HandedBackRound, OpenThreads, RequestedReview, StoredReply, WaitOutcome,
};
use crate::model::fenced;
use crate::pull::ReviewEvent;
use crate::pull::rounds::REVIEWER;
use crate::text::{self, markdown};

/// How the reader of a text can act on it.
#[derive(Debug, Clone, Copy)]
pub enum AgentInterface {
    CommandLine,
    Mcp,
}

impl AgentInterface {
    fn request(self) -> &'static str {
        match self {
            Self::CommandLine => "run `crs agent request --summary \"WHAT CHANGED\"`",
            Self::Mcp => "call `request_review`",
        }
    }

    fn wait(self) -> &'static str {
        match self {
            Self::CommandLine => "run `crs agent wait`",
            Self::Mcp => "call `wait_for_review`",
        }
    }

    fn reply(self) -> &'static str {
        match self {
            Self::CommandLine => {
                "`crs agent reply ID \"TEXT\"`, adding `--done` once the change is made"
            }
            Self::Mcp => "`reply`, with `done` once the change is made",
        }
    }

    pub fn requested(self, requested: &RequestedReview) -> String {
        let files = text::count(requested.changed_files, "changed file");
        let asked = format!("The user has been asked to review {files}. Next, {}.", self.wait());
        let missed = requested.missed_round.iter().flat_map(|round| {
            let notice = "Before this request the user had handed back the review below, which you have not \
                waited for. Act on whatever of it you have not yet, and then request again.";
            [notice.into()].into_iter().chain(round_text(round))
        });
        paragraphs(requested.warnings.iter().cloned().chain(missed).chain([asked]))
    }

    pub fn waited(self, outcome: &WaitOutcome) -> String {
        let round = match outcome {
            WaitOutcome::HandedBack(round) => round,
            WaitOutcome::StillWaiting(waiting) => {
                let sentence = format!(
                    "Still waiting: the user has not handed a review back yet. To go on waiting, {} again.",
                    self.wait()
                );
                return paragraphs([sentence].into_iter().chain(waiting.warning.clone()));
            }
        };
        let next = match (round.event, round.open.threads.is_empty()) {
            (ReviewEvent::Approve, true) => None,
            (ReviewEvent::Approve, false) => {
                let end = if round.open.warnings.is_empty() {
                    "No further round is needed. "
                } else {
                    ""
                };
                Some(format!("{end}Answer the open threads with {}.", self.reply()))
            }
            (_, true) => Some(format!("When you have acted on this, {}.", self.request())),
            (_, false) => {
                Some(format!("Answer each thread with {}. Then {}.", self.reply(), self.request()))
            }
        };
        paragraphs(round_text(round).into_iter().chain(next))
    }

    pub fn threads(self, open: &OpenThreads) -> String {
        if open.threads.is_empty() {
            return paragraphs(open.warnings.iter().cloned().chain(["No thread is open.".into()]));
        }
        let heading = format!("# {}", text::count(open.threads.len(), "open thread"));
        let next = match open.notice {
            Some(_) => {
                "A reply to one of these is only a draft, which the user reads and sends.".into()
            }
            None => format!("Answer each thread with {}.", self.reply()),
        };
        paragraphs([heading].into_iter().chain(threads_text(open)).chain([next]))
    }
}

pub fn replied(StoredReply { is_draft, thread }: &StoredReply) -> String {
    let stored = if *is_draft {
        format!("Your reply to thread {} is a draft. The user will read it and send it.", thread.id)
    } else if thread.resolved {
        format!("Replied to thread {}, which the user has resolved already.", thread.id)
    } else if thread.claimed_done {
        format!("Replied to thread {}, which you have marked as done.", thread.id)
    } else {
        format!("Replied to thread {}.", thread.id)
    };
    let advice = (thread.claimed_done && thread.has_a_warning)
        .then(|| "Make the change if you have not, or reply with where it is.".into());
    paragraphs([stored].into_iter().chain(remarks_text(thread)).chain(advice))
}

/// A round for an agent that is given it in a chat, and answers there.
pub fn prompt(round: &HandedBackRound) -> String {
    let ask = "For each thread, make the change or say why not. Then list the threads by id, with what you did.";
    paragraphs(
        round_text(round).into_iter().chain((!round.open.threads.is_empty()).then(|| ask.into())),
    )
}

fn round_text(round: &HandedBackRound) -> Vec<String> {
    let heading = match round.event {
        ReviewEvent::Approve => "# Review: approved, the work is done",
        ReviewEvent::RequestChanges => "# Review: changes requested",
        ReviewEvent::Comment => "# Review: comments",
    };
    let summary = (!round.summary.is_empty()).then(|| quoted(&round.summary));
    [heading.into()].into_iter().chain(summary).chain(threads_text(&round.open)).collect()
}

fn threads_text(open: &OpenThreads) -> Vec<String> {
    let mut parts: Vec<String> =
        open.warnings.iter().cloned().chain(open.notice.map(Into::into)).collect();
    for thread in &open.threads {
        let place = thread
            .line
            .map_or_else(|| thread.path.clone(), |line| format!("{}:{line}", thread.path));
        parts.push(format!("## Thread {}: {}", thread.id, markdown::code(&place)));
        parts.extend(code_text(thread));
        for comment in &thread.comments {
            let author = if open.notice.is_none() && comment.author == REVIEWER {
                "The user"
            } else {
                &comment.author
            };
            let body = match open.notice {
                Some(_) => fenced("comment", &comment.body).trim_end().into(),
                None => quoted(&comment.body),
            };
            parts.push(format!("**{}** wrote:\n{body}", markdown::literal(author)));
        }
        if thread.resolved {
            parts.push("The user has resolved this thread. It needs nothing more, unless their last reply asks for it.".into());
        } else if thread.claimed_done {
            parts.push("You have marked this as done.".into());
        }
        parts.extend(remarks_text(thread));
    }
    parts
}

fn code_text(thread: &AgentThread) -> Vec<String> {
    let block = |code: &str| markdown::block("", code).join("\n");
    match (thread.code_then.as_str(), thread.code_now.as_str()) {
        ("", _) => Vec::new(),
        (then, now) if then == now => vec![block(then)],
        (then, "") => {
            vec![format!("On these lines, which the file no longer has:\n{}", block(then))]
        }
        (then, now) => vec![format!("Then:\n{}", block(then)), format!("Now:\n{}", block(now))],
    }
}

fn remarks_text(thread: &AgentThread) -> impl Iterator<Item = String> {
    thread.remarks.iter().map(|remark| format!("The user is told: \"{}\"", text::one_line(remark)))
}

/// The text as a quotation, so that no line of it can pass for a heading or another thread.
fn quoted(text: &str) -> String {
    text.trim_end()
        .replace("\r\n", "\n")
        .split(['\n', '\r'])
        .map(|line| format!("> {line}"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn paragraphs(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join("\n\n") + "\n"
}
